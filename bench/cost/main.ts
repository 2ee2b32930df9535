/** `npm run bench`. It exits with 1 when a target is missed. Only ratios within one run carry over to other machines. */
import { availableParallelism, cpus } from 'node:os';
import { CORPUS_DIR, hasCorpus, runOk } from '../../test/support/index.ts';
import { whyNoReleases } from '../../test/support/releases.ts';
import { CONNECTIONS } from './load.ts';
import { type Options, readOptions } from './options.ts';
import { PEPR_VERSION } from './pepr.ts';
import { profile } from './profile.ts';
import { Rig } from './rig.ts';
import { hostile } from './rows/hostile.ts';
import { latency } from './rows/latency.ts';
import { manyNodes, manyOverrides } from './rows/scale.ts';
import { size } from './rows/size.ts';
import { soak } from './rows/soak.ts';
import { start } from './rows/start.ts';
import { memory, release, throughput } from './rows/throughput.ts';
import { wrk } from './rows/wrk.ts';
import { markdownTable, note, type Result } from './table.ts';

const ROWS = {
  throughput,
  release,
  wrk,
  latency,
  memory,
  nodes: manyNodes,
  overrides: manyOverrides,
  size,
  hostile,
  start,
  soak,
};

async function conditions({ plane, options }: Rig): Promise<string> {
  const node = (await runOk(options.node, ['--version'])).stdout.trim();
  const { gitVersion } = await plane.api.get('/version');
  return [
    `${availableParallelism()} cores (${cpus()[0]?.model}), Node ${node}, Kubernetes ${gitVersion}, Pepr ${PEPR_VERSION}.`,
    `Medians of ${options.rounds} interleaved rounds; under load, ${options.seconds} s each on ${CONNECTIONS} connections.`,
  ].join('\n');
}

async function run(options: Options): Promise<boolean> {
  const rig = await Rig.start(options);
  const results: Result[] = [];
  try {
    console.log(`${await conditions(rig)}\n`);
    for (const [name, measure] of Object.entries(ROWS).filter(([name]) => options.rows.includes(name))) {
      const started = performance.now();
      note(`${name} ...`);
      results.push(...(await measure(rig)));
      await rig.stopServers();
      note(`${name} took ${Math.round((performance.now() - started) / 1000)} s`);
    }
    if (options.profile) console.log(`${await profile(rig, options.profile)}\n`);
  } finally {
    // What was measured before a fault is still worth having.
    if (results.length > 0) console.log(markdownTable(results));
    await rig.stopServers();
    await rig.plane.stop();
  }
  return results.every(({ met }) => met !== false);
}

const options = readOptions(Object.keys(ROWS));
const noRelease = options.rows.some((row) => row === 'release' || row === 'wrk') && whyNoReleases();
if (process.platform !== 'linux') {
  note('The benchmark reads memory and CPU time from /proc, so it needs Linux.');
  process.exitCode = 2;
} else if (!hasCorpus()) {
  note(`No workloads in ${CORPUS_DIR}. Set STEADYROLL_CORPUS to a folder of YAML files that hold some.`);
  process.exitCode = 2;
} else if (noRelease) {
  note(noRelease);
  process.exitCode = 2;
} else {
  process.exitCode = (await run(options)) ? 0 : 1;
}
