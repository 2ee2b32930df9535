/** Full load for a long time, with one request in ten malformed. */
import { MAX_BODY_BYTES } from '../../../src/webhook/server/limits.ts';
import { httpPost } from '../connection.ts';
import { checkReviews, drive, type Exchange, open, warmUp } from '../load.ts';
import { allBodies, corpusReviews } from '../reviews.ts';
import type { Rig } from '../rig.ts';
import type { Server } from '../server.ts';
import { judged, median, note, type Result, whole } from '../table.ts';

/** The heap's size swings by a few percent as it is collected. */
const FLAT = { bound: 'at most', limit: 1.05 } as const;
const GOOD_FOR_EACH_BAD = 9;
const MIN_SAMPLES = 8;
const LONGEST_SAMPLE_SECONDS = 5;

const SPOILERS: readonly ((text: string) => [body: string, contentType?: string])[] = [
  (text) => [text.slice(0, text.length / 2)],
  () => [''],
  () => ['{"kind":"Pod"}'],
  () => ['['.repeat(10_000)],
  (text) => [text, 'text/plain'],
  (text) => [text.replace('admission.k8s.io/v1', 'admission.k8s.io/v0')],
  (text) => [text.replaceAll('"containers":', '"containers":7,"was":')],
];

export async function soak(rig: Rig): Promise<Result[]> {
  const reviews = await corpusReviews(rig);
  const { soakSeconds } = rig.options;
  const server = await rig.steadyroll();
  const bodies = allBodies(reviews);
  const good = (await checkReviews(rig, server, bodies)).exchanges;
  const bad = await checkMalformed(rig, server, bodies.slice(0, bodies.length / GOOD_FOR_EACH_BAD));
  const tooLarge = httpPost(server.path, Buffer.alloc(MAX_BODY_BYTES + 1, ' '));

  await warmUp(rig, { server, exchanges: good });

  const samples: number[] = [];
  const counts = { answers: 0, wrongGood: 0, wrongBad: 0 };
  const end = performance.now() + soakSeconds * 1000;
  while (performance.now() < end || samples.length < MIN_SAMPLES) {
    // Ever new namespaces would show a cache or a metric that grows with the names that it has seen.
    const namespace = `n${samples.length}`.padEnd(reviews.namespace.length, 'x');
    const exchanges = good.flatMap(({ request, expected }, index) => {
      const renamed = Buffer.from(request.toString('latin1').replaceAll(reviews.namespace, namespace), 'latin1');
      const spoiled = index % GOOD_FOR_EACH_BAD === 0 ? bad[index / GOOD_FOR_EACH_BAD] : undefined;
      return [{ request: renamed, expected }, ...(spoiled ? [spoiled] : [])];
    });
    const seconds = Math.min(soakSeconds / MIN_SAMPLES, LONGEST_SAMPLE_SECONDS);
    const [load, status] = await Promise.all([
      drive(rig, { server, exchanges }, seconds),
      statusOf(rig, server, tooLarge),
    ]);
    const wrongBad = load.wrong.filter((exchange) => bad.includes(exchange)).length;
    counts.answers += load.answers + 1;
    counts.wrongGood += load.wrong.length - wrongBad;
    counts.wrongBad += wrongBad + Number(status !== 413);
    samples.push(server.mebibytes());
    if (samples.length % 12 === 0) note(`  ${whole(counts.answers)} requests, ${whole(server.mebibytes())} MiB`);
  }

  // The first quarter is the heap finding its size.
  const quarter = Math.floor(samples.length / 4);
  const [early, late] = [median(samples.slice(quarter, 2 * quarter)), median(samples.slice(-quarter))];
  const length = `${soakSeconds} s of mixed requests`;
  return [
    {
      measure: `Wrong answers in ${length}`,
      ours: `${counts.wrongGood} to good ones, ${counts.wrongBad} to malformed ones`,
      other: `${whole(counts.answers)} requests`,
      target: 'none wrong',
      met: counts.wrongGood + counts.wrongBad === 0,
    },
    {
      measure: `Memory over ${length}`,
      ours: `${late.toFixed(1)} MiB in the last quarter, at most ${whole(server.mebibytes('VmHWM'))}`,
      other: `${early.toFixed(1)} MiB in the second`,
      ...judged(late / early, FLAT),
    },
  ];
}

/** What is no review must get a 4xx. A review of a mangled object must be allowed with no patch. */
async function checkMalformed(rig: Rig, server: Server, bodies: readonly Buffer[]): Promise<Exchange[]> {
  const connection = await open(rig, server);
  const exchanges: Exchange[] = [];
  for (const [index, body] of bodies.entries()) {
    const [text = '', contentType] = SPOILERS[index % SPOILERS.length]?.(body.toString()) ?? [];
    const request = httpPost(server.path, Buffer.from(text), contentType);
    const expected = await connection.send(request);
    const { response } = JSON.parse(expected.body.toString());
    const isRight =
      expected.status === 200 ? response.allowed && !response.patch : Math.floor(expected.status / 100) === 4;
    if (!isRight) throw new Error(`A malformed request got ${expected.status}: ${expected.body}`);
    exchanges.push({ request, expected });
  }
  connection.close();
  return exchanges;
}

async function statusOf(rig: Rig, server: Server, request: Buffer): Promise<number> {
  const connection = await open(rig, server);
  return (await connection.send(request).finally(() => connection.close())).status;
}
