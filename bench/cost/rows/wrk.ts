/** Memory under wrk, which leaves the server more of the machine than our own load generator does, and so loads it harder. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runOk, tempDir, tool } from '../../../test/support/index.ts';
import { builtRelease } from '../../../test/support/releases.ts';
import { CONNECTIONS, checkReviews, rotated } from '../load.ts';
import { corpusReviews } from '../reviews.ts';
import type { Rig } from '../rig.ts';
import type { Server } from '../server.ts';
import { judged, median, type Result, whole } from '../table.ts';
import { BASELINE, OF_THE_BASELINE } from './throughput.ts';

const ROUNDS = 4;
const FLAGS = ['-t1', `-c${CONNECTIONS}`, '-d4s'];
const MOST_MEBIBYTES = 100;
const SCRIPT = `wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = io.open("review.json", "rb"):read("*a")
`;

async function perSecond({ name, port, path }: Server, cwd: string): Promise<number> {
  const { stdout } = await runOk(tool('wrk'), [...FLAGS, '-s', 'post.lua', `https://127.0.0.1:${port}${path}`], {
    cwd,
  });
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`${name} failed requests:\n${stdout}`);
  return Number(/Requests\/sec:\s+(\S+)/.exec(stdout)?.[1]);
}

/** The CREATE of median size among those that get a patch. */
async function typicalReview(rig: Rig): Promise<Buffer> {
  const server = await rig.steadyroll();
  const patched: Buffer[] = [];
  for (const body of (await corpusReviews(rig)).bodies.CREATE) {
    if ((await checkReviews(rig, server, [body])).patched > 0) patched.push(body);
  }
  await rig.stopServers();
  return patched.sort((left, right) => left.length - right.length)[patched.length >> 1] as Buffer;
}

export async function wrk(rig: Rig): Promise<Result[]> {
  const dir = tempDir();
  writeFileSync(join(dir, 'review.json'), await typicalReview(rig));
  writeFileSync(join(dir, 'post.lua'), SCRIPT);
  const { program } = builtRelease(BASELINE);
  const ours = { server: await rig.steadyroll(), rates: [] as number[] };
  const earlier = { server: await rig.steadyroll({ name: `release ${BASELINE}`, program }), rates: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const { server, rates } of rotated([ours, earlier], round)) rates.push(await perSecond(server, dir));
  }
  const [peak, earlierPeak] = [ours.server.mebibytes('VmHWM'), earlier.server.mebibytes('VmHWM')];
  const [rate, earlierRate] = [median(ours.rates), median(earlier.rates)];
  return [
    {
      measure: 'Peak memory under wrk',
      ours: `${whole(peak)} MiB`,
      other: `${earlier.server.name} ${whole(earlierPeak)} MiB`,
      ratio: peak / earlierPeak,
      target: `at most ${MOST_MEBIBYTES} MiB`,
      met: peak <= MOST_MEBIBYTES,
    },
    {
      measure: 'Reviews a second under wrk',
      ours: whole(rate),
      other: `${earlier.server.name} ${whole(earlierRate)}`,
      ...judged(rate / earlierRate, OF_THE_BASELINE),
    },
  ];
}
