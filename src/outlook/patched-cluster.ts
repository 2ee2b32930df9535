/**
 * The cluster as one workload would see it after a patch. It reads through to the real state, which it leaves as it is.
 * A drain of it moves that workload's pods alone, which keeps the check of every workload cheap.
 */
import { type Budget, budgetOf } from '../model/budget.ts';
import { ClusterState, type Tally } from '../model/state/cluster.ts';
import type { Autoscaler } from '../model/state/neighbours.ts';
import type { PodState } from '../model/state/pod.ts';
import { getIn, groupBy } from '../workload/json.ts';
import { selects } from '../workload/label-selector.ts';
import type { Patch } from './patch.ts';
import type { WorkloadState } from './workload-state.ts';

/** `added` are new pods. With those, or a patch of its budget, that budget must select no other workload. */
export function patchedCluster(
  { cluster, namespace, pod: { owner }, pods = [], subject }: WorkloadState,
  patches: readonly Patch[],
  added: readonly PodState[],
): ClusterState {
  const ofBudget = patches.find(({ kind }) => kind === 'PodDisruptionBudget');
  const ofAutoscaler = patches.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const min = getIn(ofAutoscaler, ['spec', 'minReplicas']);
  const autoscaler = (min ? { ...subject.autoscaler, min } : subject.autoscaler) as Autoscaler | undefined;
  const existing = cluster.get('poddisruptionbudgets', namespace, subject.budget ?? '');
  const recounted = existing && { ...existing, ...Object(ofBudget?.spec), status: undefined };
  const budget: Budget | undefined =
    ofBudget || added.length > 0 ? (recounted ?? (ofBudget && budgetOf(ofBudget))) : undefined;
  const own = [...pods, ...added];
  const tally: Tally = { total: own.length, ready: readyOf(own), unscaled: false };
  const byNode = [
    ...groupBy(
      own.filter(({ trouble }) => trouble?.is !== 'unschedulable'),
      ({ node }) => node,
    ),
  ];
  // With no budget, the real drains have moved every pod already. A new one is tried where it has the most to hold back.
  const drained = new Map(
    existing ? byNode : byNode.sort(([, left], [, right]) => readyOf(right) - readyOf(left)).slice(0, 1),
  );

  const patched: Partial<ClusterState> = {
    autoscalerOf: () => autoscaler,
    budgetsOf: (...asked) => {
      const isOwn = asked[0] === namespace && !!budget && selects(budget.selector, asked[1]);
      return isOwn ? [budget] : cluster.budgetsOf(...asked);
    },
    tallyOf: (...asked) => (asked[1] === budget ? tally : cluster.tallyOf(...asked)),
    observed: ClusterState.prototype.observed,
    podsOf: (key) => (key === owner ? own : cluster.podsOf(key)),
    podsOn: (node) => drained.get(node) ?? [],
    lowestPriority: () => Infinity,
  };
  return Object.assign(readThrough(cluster), patched);
}

const readyOf = (pods: readonly PodState[]): number => pods.filter(({ trouble }) => !trouble).length;

const METHODS = Object.getOwnPropertyNames(ClusterState.prototype) as (keyof ClusterState)[];

function readThrough(cluster: ClusterState): ClusterState {
  const methods = METHODS.map((name) => [name, (cluster[name] as () => unknown).bind(cluster)]);
  return { ...cluster, ...Object.fromEntries(methods) };
}
