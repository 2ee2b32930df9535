/** Requests lost and processes killed during a rollout, for programs that stop in different ways. */
import { node } from '../../../test/support/index.ts';
import type { Row, Table } from '../results.ts';
import { inEachWay, installWays, withControlPlane } from '../ways.ts';
import { STARTUP_SECONDS } from './kubelet.ts';
import { REQUESTS_PER_SECOND } from './load.ts';
import { REPLICAS, rollUnderLoad, type Service } from './rollout.ts';

const LAG_SECONDS = 2;
/** The variable that server.mjs reads. */
const DRAIN_ENV = 'SHUTDOWN_TIMEOUT_SECONDS';

interface Case extends Partial<Service> {
  readonly label: string;
  readonly passesDrain?: boolean;
}

const CASES: readonly Case[] = [
  { label: 'Exits at once on SIGTERM', program: { abrupt: true } },
  { label: 'Finishes its requests, then exits' },
  { label: 'The same, with a lag of 8 s', lagSeconds: 8 },
  {
    label: 'Drains for its full 30 s timeout, then needs 2 s; the policy passes a drain',
    program: { workSeconds: 600, timeoutSeconds: 30, cleanupSeconds: 2 },
    passesDrain: true,
  },
  {
    label: 'The owner wrote a grace of 20 s and a drain timeout of 17 s',
    program: { workSeconds: 600 },
    manifest: { pod: { terminationGracePeriodSeconds: 20 }, container: { env: [{ name: DRAIN_ENV, value: '17' }] } },
  },
  {
    label: 'The owner wrote a grace of 30 s; the program needs 27 s, and the manifest does not show it',
    program: { workSeconds: 27 },
    manifest: { pod: { terminationGracePeriodSeconds: 30 } },
  },
];

/** Two runs of the very same rollout can differ by about a second's worth of requests. */
const chance = { lost: (baseline: number): number => baseline + REQUESTS_PER_SECOND };

export function traffic(): Promise<Table> {
  return withControlPlane(async (plane) => {
    for (let index = 0; index < REPLICAS; index++) await plane.api.create(node({ name: `node-${index}` }));
    const builtIn = await installWays(plane);
    const draining = await installWays(plane, {
      name: 'drain',
      defaults: { shutdown: { drain: { env: DRAIN_ENV } } },
      peer: { drainEnv: DRAIN_ENV },
    });
    const rows: Row[] = [];
    for (const { label, passesDrain, ...service } of CASES) {
      const outcomes = await inEachWay(plane, passesDrain ? draining : builtIn, (namespace) =>
        rollUnderLoad(plane.api, namespace, { program: {}, lagSeconds: LAG_SECONDS, ...service }),
      );
      rows.push({ label, chance, outcomes });
    }
    const caption =
      `One rollout of ${REPLICAS} replicas under ${REQUESTS_PER_SECOND} requests a second: requests lost, processes that took SIGKILL, and the longest time ` +
      `for a pod to stop. Each pod is a real server process that is Ready after ${STARTUP_SECONDS} s, and is stopped in the kubelet's order: hook, ` +
      `SIGTERM, SIGKILL at the grace. A proxy follows the real EndpointSlices ${LAG_SECONDS} s late. No request is retried.`;
    return { title: 'Requests lost and processes killed (a simulation)', caption, rows };
  });
}
