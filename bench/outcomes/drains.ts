/** A node upgrade: the real `kubectl drain` on every node in turn, with evictions held. */
import { deployment, type KubeObject, simulateNodes } from '../../test/support/index.ts';
import type { Options } from './options.ts';
import { NO_WEBHOOK, type Outcome, type Row, STEADYROLL, type Table } from './results.ts';
import { rowsOf, type Stage } from './roll.ts';
import { DRAIN_TIMEOUT_SECONDS, deployFleet, drainInTurn, type Member, START_SECONDS } from './rolling-drain.ts';
import { inEachWay, installWays, withControlPlane } from './ways.ts';

const NODES = 3;
const FLEET = 6;
/** Below the 90 that the docs suggest, so that a run is quick. */
const HOLD_SECONDS = 20;

interface Case {
  readonly label: string;
  readonly member: Omit<Member, 'workload'> & { readonly replicas: number; readonly spec?: KubeObject };
  /** Its pods all start on the first node. */
  readonly isPacked?: boolean;
  readonly beforeDrain?: (stage: Stage) => unknown;
}

function noNewPodTurnsReady({ nodes, namespace }: Stage): unknown {
  const old = new Set(nodes.pods.keys());
  return nodes.keepUnready(({ metadata }) => metadata.namespace === namespace && !old.has(metadata.uid));
}

const CASES: readonly Case[] = [
  { label: 'One replica', member: { replicas: 1 } },
  { label: 'One replica under `minAvailable: 1`', member: { replicas: 1, budget: { minAvailable: 1 } } },
  { label: 'Two replicas, both on one node', member: { replicas: 2 }, isPacked: true },
  { label: 'Two replicas under `maxUnavailable: 1`', member: { replicas: 2, budget: { maxUnavailable: 1 } } },
  {
    label: 'One replica under `Recreate`, which is never held',
    member: { replicas: 1, spec: { strategy: { type: 'Recreate' } } },
  },
  {
    label: 'One replica whose replacement never turns Ready',
    member: { replicas: 1 },
    beforeDrain: noNewPodTurnsReady,
  },
];

async function trial(stage: Stage, { member, isPacked, beforeDrain }: Case): Promise<Outcome> {
  const { budget, ...options } = member;
  const fleet = Array.from({ length: FLEET }, (_, index) => ({
    workload: deployment({ name: `web-${index}`, ...options }),
    budget,
  }));
  const pool = await deployFleet(stage, fleet, NODES, isPacked ? 1 : NODES);
  beforeDrain?.(stage);
  const { dark, unfinished, seconds } = await drainInTurn(stage, pool);
  return {
    text: `${dark} dark, ${unfinished} never ended, ${seconds} s`,
    harm: { 'went dark': dark, 'never ended': unfinished },
  };
}

export function drains(options: Options): Promise<Table> {
  const eviction = { holdSeconds: HOLD_SECONDS };
  return withControlPlane(
    async (plane) => {
      const nodes = await simulateNodes(plane, 0);
      const all = await installWays(plane, { defaults: { eviction }, evictions: true });
      // An admission policy has no say in an eviction.
      const ways = { [NO_WEBHOOK]: all[NO_WEBHOOK], [STEADYROLL]: all[STEADYROLL] };
      const rowFor = async (each: Case): Promise<Row> => ({
        label: each.label,
        outcomes: await inEachWay(plane, ways, (namespace) => trial({ plane, nodes, namespace }, each)),
      });
      return {
        title: 'A rolling drain of every node',
        caption:
          `${FLEET} Deployments on ${NODES} nodes, under \`holdSeconds: ${HOLD_SECONDS}\`: those that had no Ready pod at some moment, ` +
          `drains that had not ended after ${DRAIN_TIMEOUT_SECONDS} s, and the time for all ${NODES}. A pod takes ${START_SECONDS} s to turn Ready.`,
        rows: await rowsOf(CASES, options, rowFor),
      };
    },
    { ...options, eviction },
  );
}
