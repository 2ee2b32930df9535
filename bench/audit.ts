/**
 * `audit --cluster` beside `kubectl get -A -o json` of the same kinds, on one real API server, taking turns.
 *
 *     npm run bench:audit [-- --workloads 1000 --rounds 3 --json-only]
 *
 * Exits 1 when a format takes longer than kubectl, or needs 256 MiB or more; past 10,000 workloads, 600 MiB.
 * With `--json-only`, it runs that format alone, and judges only memory: kubectl needs gigabytes for the largest clusters.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, statSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { FORMATS } from '../src/report/write.ts';
import { alignColumns } from '../src/terminal/text.ts';
import {
  type ControlPlane,
  createNamespace,
  type KubeObject,
  PROGRAM,
  reapOnExit,
  startControlPlane,
  tool,
} from '../test/support/index.ts';
import { copyFirstNamespace, FIRST, WORKLOADS_PER_NAMESPACE } from './copies.ts';
import { neighboursOf, sample } from './sample.ts';

const maxMebibytes = (workloads: number): number => (workloads > 10_000 ? 600 : 256);
const KINDS = 'deployments,daemonsets,statefulsets,services,poddisruptionbudgets';
const KUBECTL = 'kubectl get -A -o json';

/** The process reports its own peak, which the kernel keeps exactly. */
const REPORT_PEAK = `data:text/javascript,process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))`;

/** CPU time tells the two apart even where a busy machine blurs the wall time. */
const TIMED = 'LC_ALL=C TIMEFORMAT="cpu %U %S"; time "$@"';

interface Run {
  readonly seconds: number;
  readonly cpuSeconds: number;
  /** Not measured for kubectl. */
  readonly mebibytes: number | undefined;
}

async function populate(plane: ControlPlane, count: number): Promise<void> {
  // No webhook runs, so every workload also takes the path of `missed-by-webhook`.
  await createNamespace(plane, 'enforce', { name: FIRST });
  for (let index = 0; index < WORKLOADS_PER_NAMESPACE; index++) {
    const object = sample(index, FIRST);
    for (const each of [object, ...neighboursOf(object)]) await plane.api.create(each);
  }
  await copyFirstNamespace(plane, count / WORKLOADS_PER_NAMESPACE);
}

async function measure(plane: ControlPlane, command: string[], outputFile: string): Promise<Run> {
  const output = openSync(outputFile, 'w');
  const env = { ...process.env, KUBECONFIG: plane.kubeconfig, KUBECACHEDIR: join(plane.dir, 'cache') };
  const started = performance.now();
  const child = spawn('bash', ['-c', TIMED, 'bash', ...command], { env, stdio: ['ignore', output, 'pipe'] });
  reapOnExit(child);
  let errors = '';
  child.stderr?.on('data', (text) => {
    errors += text;
  });
  const [code] = await once(child, 'close');
  const seconds = (performance.now() - started) / 1000;
  closeSync(output);
  if (code !== 0) throw new Error(`${command[0]} exited with ${code}: ${errors}`);
  const kibibytes = /^peak (\d+)$/m.exec(errors)?.[1];
  const [, user, system] = /^cpu (\S+) (\S+)$/m.exec(errors) ?? [];
  return {
    seconds,
    cpuSeconds: Number(user) + Number(system),
    mebibytes: kibibytes === undefined ? undefined : Number(kibibytes) / 1024,
  };
}

function median(values: number[]): number {
  return values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)] ?? Number.NaN;
}

async function compare(plane: ControlPlane, count: number, rounds: number, jsonOnly: boolean): Promise<boolean> {
  const audit = [process.execPath, '--import', REPORT_PEAK, PROGRAM, 'audit', '--cluster', '--format'];
  const contenders = [
    ...(jsonOnly ? [] : [{ name: KUBECTL, command: [tool('kubectl'), 'get', KINDS, '-A', '-o', 'json'] }]),
    ...(jsonOnly ? ['json'] : FORMATS).map((format) => ({
      name: `audit --format ${format}`,
      command: [...audit, format],
    })),
  ].map((contender, index) => ({ ...contender, file: join(plane.dir, `output-${index}`), runs: [] as Run[] }));

  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const { command, file, runs } of contenders) runs.push(await measure(plane, command, file));
  }
  const json = contenders.find(({ name }) => name.endsWith('--format json'))?.file ?? '';
  const audited = JSON.parse(readFileSync(json, 'utf8')).workloads.filter(({ changes }: KubeObject) => changes.length);
  if (audited.length !== count) throw new Error(`The audit has changes for ${audited.length} of ${count} workloads`);
  // Only its Service makes a deploy lossy, and only its budget makes a drain stick.
  const matched = audited.filter(
    ({ kind, outlook }: KubeObject) =>
      outlook.today.deploy === 'lossy' && (kind === 'DaemonSet' || outlook.drain === 'stuck'),
  );
  if (matched.length !== count) throw new Error(`The audit matched the neighbours of ${matched.length} of ${count}`);

  const results = contenders.map(({ name, file, runs }) => ({
    name,
    seconds: median(runs.map((run) => run.seconds)),
    cpuSeconds: median(runs.map((run) => run.cpuSeconds)),
    mebibytes: Math.max(...runs.map((run) => run.mebibytes ?? Number.NaN)),
    output: statSync(file).size / 2 ** 20,
  }));
  const baseline = results.find(({ name }) => name === KUBECTL)?.seconds;
  const rows = results.map(({ name, seconds, cpuSeconds, mebibytes, output }) => [
    name,
    `${seconds.toFixed(2)} s`,
    baseline ? (seconds / baseline).toFixed(2) : '',
    `${cpuSeconds.toFixed(2)} s`,
    name === KUBECTL ? '' : `${mebibytes.toFixed(0)} MiB`,
    `${output.toFixed(1)} MiB`,
  ]);
  console.log(`${count} workloads, ${rounds} rounds, Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}`);
  console.log(
    alignColumns([['', 'median time', 'of kubectl', 'median CPU', 'highest RSS', 'output'], ...rows]).join('\n'),
  );
  return results.every(
    ({ name, seconds, mebibytes }) =>
      name === KUBECTL || (seconds <= (baseline ?? Infinity) && mebibytes < maxMebibytes(count)),
  );
}

const { values } = parseArgs({
  options: {
    workloads: { type: 'string', default: '10000' },
    rounds: { type: 'string', default: '3' },
    'json-only': { type: 'boolean', default: false },
  },
});
const [count = 0, rounds = 0] = [values.workloads, values.rounds].map(Number);
if (![count / WORKLOADS_PER_NAMESPACE, rounds].every((value) => Number.isInteger(value) && value > 0)) {
  throw new Error(`--workloads must be a multiple of ${WORKLOADS_PER_NAMESPACE}, and --rounds a whole number above 0`);
}

const plane = await startControlPlane();
try {
  console.error(`Creating ${count} workloads, and as many Services and budgets`);
  await populate(plane, count);
  const holds = await compare(plane, count, rounds, values['json-only']);
  console.log(
    `Target, ${values['json-only'] ? '' : 'no slower than kubectl and '}under ${maxMebibytes(count)} MiB: ${holds ? 'met' : 'MISSED'}`,
  );
  process.exitCode = holds ? 0 : 1;
} finally {
  await plane.stop();
}
