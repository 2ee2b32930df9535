/** `npm run bench:guard`: the guard in a large cluster at rest. The table goes to stdout, and progress to stderr. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { auditing } from '../../test/support/guard.ts';
import {
  type ControlPlane,
  findTool,
  freePort,
  howToGet,
  PROGRAM,
  reapOnExit,
  runOk,
  sleep,
  startControlPlane,
  tool,
  waitFor,
} from '../../test/support/index.ts';
import { namespaceName, startAndWarm, WORKLOADS_PER_NAMESPACE } from '../copies.ts';
import { Server } from '../cost/server.ts';
import { judged, markdownTable, note, type Result, whole } from '../cost/table.ts';
import { IMAGE_ENV } from '../image-env.ts';
import { addLargePods, LARGE_PODS, NODES, PODS_PER_WORKLOAD, populate } from './populate.ts';

const MAX_MEBIBYTES = 256;
const MAX_IDLE_PERCENT = 2;
const USER = 'guard';

async function startGuardOn(plane: ControlPlane, node: string): Promise<Server> {
  const port = await freePort();
  return Server.start({
    name: `Node ${(await runOk(node, ['--version'])).stdout.trim().slice(1)}`,
    node,
    args: [PROGRAM, 'guard', '--kubeconfig', plane.kubeconfigForUser(USER), '--metrics-port', `${port}`],
    env: IMAGE_ENV,
    port,
    path: '/metrics',
    isReady: async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok,
    pollMilliseconds: 100,
  });
}

async function sumOf({ port, path }: Server, series: RegExp): Promise<number> {
  const lines = (await (await fetch(`http://127.0.0.1:${port}${path}`)).text()).split('\n');
  return lines.filter((line) => series.test(line)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

const isSynced = async (guard: Server): Promise<boolean> => (await sumOf(guard, /^steadyroll_guard_synced /)) === 1;

const cpuSeconds = (guard: Server): Promise<number> => sumOf(guard, /^process_cpu_seconds_total /);

async function kubectlSeconds(plane: ControlPlane): Promise<number> {
  const flags = ['--kubeconfig', plane.kubeconfig, '--cache-dir', join(plane.dir, 'cache')];
  const started = performance.now();
  const child = spawn(tool('kubectl'), ['get', 'pods', '-A', '-o', 'json', ...flags], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  reapOnExit(child);
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`kubectl exited with ${code}`);
  return (performance.now() - started) / 1000;
}

/** The guards are scraped as Prometheus would, until `end`. */
async function scrapeUntil(guards: Server[], end: number, workloads: number): Promise<void> {
  do {
    await sleep(Math.min(15_000, Math.max(end - Date.now(), 0)));
    for (const guard of guards) {
      const seen = await sumOf(guard, /^steadyroll_guard_workloads\{.*"applied"/);
      if (seen !== workloads) throw new Error(`${guard.name} counts ${seen} of ${workloads} workloads with our values`);
    }
  } while (Date.now() < end);
}

async function listAgain(plane: ControlPlane, guards: Server[]): Promise<void> {
  note('Restarting the API server, so that everything is listed again');
  await plane.stopApiServer();
  for (const guard of guards) await waitFor('the guard to notice', async () => !(await isSynced(guard)));
  await startAndWarm(plane);
  for (const guard of guards)
    await waitFor('the guard to catch up', () => isSynced(guard), { intervalMs: 2000, timeoutMs: 300_000 });
}

/** The outlook comes after readiness. Each workload counts once under `deploy`. */
async function awaitOutlook(guard: Server, workloads: number): Promise<void> {
  const isWhole = async () => (await sumOf(guard, /^steadyroll_guard_risks\{.*"deploy"/)) === workloads;
  await waitFor('the outlook of every workload', isWhole, { intervalMs: 2000, timeoutMs: 900_000 });
}

interface Flags {
  readonly workloads: number;
  readonly quiet: number;
  readonly brief?: boolean;
}

async function measure(plane: ControlPlane, { workloads, quiet: quietSeconds, brief }: Flags): Promise<Result[]> {
  const guards: Server[] = [];
  const outlooks: Result[] = [];
  for (const node of new Set([...(brief ? [] : [process.execPath]), tool('node24')])) {
    const guard = await startGuardOn(plane, node);
    plane.onStop(() => guard.stop());
    guards.push(guard);
    note(`${guard.name}: ready in ${whole(guard.startMilliseconds)} ms, with ${whole(guard.mebibytes('VmHWM'))} MiB`);
    const readyAt = Date.now();
    await awaitOutlook(guard, workloads);
    const ours = `${whole((Date.now() - readyAt) / 1000)} s`;
    const other = `${whole(await cpuSeconds(guard))} s of CPU since the start`;
    outlooks.push({ measure: `Ready to a whole outlook, ${guard.name}`, ours, other });
    note(`${guard.name}: a whole outlook ${ours} later, with ${whole(guard.mebibytes('VmHWM'))} MiB`);
  }

  const [before, began] = [plane.auditEvents().length, Date.now()];
  if (before === 0) throw new Error("The audit log lacks the guards' lists");
  const kubectl = brief ? undefined : await kubectlSeconds(plane);
  note('Waiting while nothing changes');
  await scrapeUntil(guards, 0, workloads);
  const [cpuBefore, restBegan] = [await Promise.all(guards.map(cpuSeconds)), Date.now()];
  await scrapeUntil(guards, restBegan + quietSeconds * 1000, workloads);
  const idle = await Promise.all(
    guards.map(async (guard, index): Promise<Result> => {
      const percent = (100 * ((await cpuSeconds(guard)) - (cpuBefore[index] ?? 0))) / ((Date.now() - restBegan) / 1000);
      const target = `under ${MAX_IDLE_PERCENT}%`;
      const ours = `${percent.toFixed(1)}% of a core`;
      return { measure: `CPU with no change, ${guard.name}`, ours, other: '', target, met: percent < MAX_IDLE_PERCENT };
    }),
  );
  const requests = plane.auditEvents().slice(before);
  const others = requests.filter(({ verb }) => verb !== 'watch');
  for (const { verb, requestURI } of others.slice(0, 10)) note(`${verb} ${requestURI}`);
  const quiet = {
    measure: `Requests in ${whole((Date.now() - began) / 1000)} s with no change, watches aside`,
    ours: `${others.length}`,
    other: `${requests.length - others.length} watches renewed`,
    target: 'none at all',
    met: others.length === 0,
  };

  await listAgain(plane, guards);

  const rowsOf = (guard: Server): Result[] => [
    {
      measure: `Start to ready, ${guard.name}`,
      ours: `${(guard.startMilliseconds / 1000).toFixed(1)} s`,
      other: kubectl ? `kubectl ${kubectl.toFixed(1)} s` : '',
      ...(kubectl ? judged(guard.startMilliseconds / 1000 / kubectl, { bound: 'at most', limit: 1 }) : {}),
    },
    {
      measure: `Peak memory, ${guard.name}`,
      ours: `${whole(guard.mebibytes('VmHWM'))} MiB`,
      other: '',
      target: `under ${MAX_MEBIBYTES} MiB`,
      met: guard.mebibytes('VmHWM') < MAX_MEBIBYTES,
    },
  ];
  return [...guards.flatMap(rowsOf), ...outlooks, ...idle, quiet];
}

const multipleOf = (step: number) => (text: string) => {
  if (!(Number(text) > 0 && Number(text) % step === 0))
    throw new InvalidArgumentError(`Give ${step}, ${2 * step} or so on.`);
  return Number(text);
};

const command = new Command('npm run bench:guard --')
  .description('Measures the guard in a large cluster at rest. Exits with 1 when a target is missed. Needs Linux.')
  .option('--workloads <count>', `each has ${PODS_PER_WORKLOAD} pods`, multipleOf(WORKLOADS_PER_NAMESPACE), 10_000)
  .option('--quiet <seconds>', 'how long requests are counted; a watch lasts 300', multipleOf(1), 310)
  .option('--brief', "only the image's Node 24, with no kubectl to compare")
  .addHelpText('after', '\nExample:\n  $ npm run bench:guard -- --workloads 500 --quiet 10')
  .parse();
const flags = command.opts<Flags>();
const { workloads } = flags;

const missing = (['etcd', 'kube-apiserver', 'kubectl', 'node24'] as const).filter((name) => !findTool(name));
if (missing.length > 0) command.error(howToGet(missing), { exitCode: 2 });

const plane = await startControlPlane(auditing(USER));
try {
  await plane.kubectl(['create', 'clusterrolebinding', USER, '--clusterrole=cluster-admin', `--user=${USER}`]);
  note(`Storing ${whole(workloads)} workloads`);
  const namespaces = workloads / WORKLOADS_PER_NAMESPACE;
  await populate(plane, namespaces);
  note(`Storing ${LARGE_PODS} pods of 1 MB`);
  await addLargePods(plane, LARGE_PODS);
  const pods = await plane.api.list(`/api/v1/namespaces/${namespaceName(namespaces - 1)}/pods`);
  const kilobytes = (JSON.stringify(pods).length / pods.length / 1000).toFixed(1);
  console.log(
    `${whole(workloads)} workloads with a Service and a budget each, ${whole(pods.length * namespaces)} pods of ${kilobytes} kB, ${LARGE_PODS} of 1 MB, ${NODES} nodes\n`,
  );
  const results = await measure(plane, flags);
  console.log(markdownTable(results));
  process.exitCode = results.every(({ met }) => met !== false) ? 0 : 1;
} finally {
  await plane.stop();
}
