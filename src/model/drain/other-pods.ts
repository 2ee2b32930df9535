/** The pods that take room in a drain although it evicts none of them. */
import { whyNotAdmitted } from '../fit.ts';
import type { ClusterState } from '../state/cluster.ts';
import { type NodeState, replacementFor } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import { isDrained } from './drainers.ts';
import type { DrainPlan } from './plan.ts';

/** It keeps its hostname label, which need not be its name. */
export const afterUpgrade = (node: NodeState): NodeState => ({
  ...replacementFor(node, node.name),
  labels: node.labels,
});

/** A DaemonSet's pods that have found no room on that node so far. */
export const pendingDaemonPodsOf = (node: string, state: ClusterState): PodState[] =>
  state.pendingPods().filter((pod) => !isDrained(pod) && pod.node === node);

/** The DaemonSets' and static pods, which a new node like this one runs too. */
export const daemonPodsOf = ({ name }: NodeState, state: ClusterState): PodState[] => [
  ...state.podsOn(name).filter((pod) => !isDrained(pod)),
  ...pendingDaemonPodsOf(name, state),
];

/** The Pending pods that may find a place: on an empty node, or once the pods that their rules count have moved. */
export function freedByDrain(state: ClusterState, { batches, comesBack, spare }: DrainPlan): PodState[] {
  const pending = state.pendingPods().filter(isDrained);
  if (pending.length === 0) return [];
  const drained = batches.flat().flatMap((name) => state.nodes.get(name) ?? []);
  const emptied = comesBack || spare > 0 ? drained.map(afterUpgrade) : [];
  const namespaces = new Set(drained.flatMap(({ name }) => state.podsOn(name).map(({ namespace }) => namespace)));
  return pending.filter(
    ({ namespace, needs }) =>
      emptied.some((node) => !whyNotAdmitted(needs, node)) ||
      (namespaces.has(namespace) && needs.affinity.length + needs.antiAffinity.length + needs.spreads.length > 0),
  );
}
