/** A CPU profile of steadyroll under each kind of write: saved for DevTools, and summed up by function. */
import { readFileSync } from 'node:fs';
import type { Profiler } from 'node:inspector';
import { basename, dirname, resolve } from 'node:path';
import { checkReviews, drive, warmUp } from './load.ts';
import { corpusReviews, WRITES } from './reviews.ts';
import type { Rig } from './rig.ts';

const TOP = 25;
const SAMPLE_MICROSECONDS = 250;

/** The profiler's clock. */
const nowMicroseconds = (): number => Number(process.hrtime.bigint() / 1000n);

export async function profile(rig: Rig, fileName: string): Promise<string> {
  const { bodies } = await corpusReviews(rig);
  const { rounds, seconds } = rig.options;
  const file = resolve(fileName);
  const place = [`--cpu-prof-dir=${dirname(file)}`, `--cpu-prof-name=${basename(file)}`];
  const server = await rig.steadyroll({
    nodeArgs: ['--cpu-prof', `--cpu-prof-interval=${SAMPLE_MICROSECONDS}`, ...place],
  });
  const spans = [];
  for (const write of WRITES) {
    const script = await checkReviews(rig, server, bodies[write]);
    await warmUp(rig, script);
    const from = nowMicroseconds();
    await drive(rig, script, rounds * seconds);
    spans.push({ write, from, to: nowMicroseconds() });
  }
  // Node writes the profile as it exits.
  await server.stop('SIGINT');
  const recorded: Profiler.Profile = JSON.parse(readFileSync(file, 'utf8'));
  const sections = spans.map(({ write, from, to }) => `### ${write}\n\n${topFunctions(recorded, from, to)}`);
  return [...sections, `The whole profile is in ${fileName}.`].join('\n\n');
}

function topFunctions({ nodes, samples = [], timeDeltas = [], startTime }: Profiler.Profile, from: number, to: number) {
  const names = new Map(nodes.map(({ id, callFrame }) => [id, nameOf(callFrame)]));
  const parents = new Map(nodes.flatMap(({ id, children = [] }) => children.map((child) => [child, id] as const)));
  const [own, withCallees] = [new Map<string, number>(), new Map<string, number>()];
  const count = (counts: Map<string, number>, name = '') => counts.set(name, (counts.get(name) ?? 0) + 1);
  let [time, busy] = [startTime, 0];
  for (const [index, sampled] of samples.entries()) {
    time += timeDeltas[index] ?? 0;
    if (time < from || time > to || names.get(sampled) === '(idle)') continue;
    busy++;
    count(own, names.get(sampled));
    const stack = new Set<string | undefined>();
    for (let id: number | undefined = sampled; id !== undefined; id = parents.get(id)) stack.add(names.get(id));
    for (const name of stack) count(withCallees, name);
  }
  const share = (samplesIn = 0): string => `${((100 * samplesIn) / busy).toFixed(1)}%`;
  const rows = [...own]
    .sort(([, left], [, right]) => right - left)
    .slice(0, TOP)
    .map(([name, samplesIn]) => `| ${share(samplesIn)} | ${share(withCallees.get(name))} | \`${name}\` |`);
  return ['| Itself | With callees | Function |', '| --- | --- | --- |', ...rows].join('\n');
}

function nameOf({ functionName, url, lineNumber }: Profiler.ProfileNode['callFrame']): string {
  const name = functionName || '(anonymous)';
  return url ? `${name} ${url.startsWith('node:') ? url : basename(url)}:${lineNumber + 1}` : name;
}
