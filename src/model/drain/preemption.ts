/** Whose pods the scheduler may preempt for replacements that have no room. Which it picks is not modelled, so each is named. */
import { groupBy } from '../../workload/json.ts';
import type { Budget } from '../budget.ts';
import { type Filter, fit, whyNotAdmitted } from '../fit.ts';
import type { ClusterState } from '../state/cluster.ts';
import type { NodeState } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import type { Slot } from './draft.ts';
import { isDrained } from './drainers.ts';
import type { IncidentKind } from './plan.ts';
import type { Run } from './replacements.ts';

export const PREEMPTIONS: readonly IncidentKind[] = ['preempted', 'partly-preempted'];

const priorityOf = ({ pod }: Slot): number => pod.eviction.priority;
const highestOf = (slots: readonly Slot[]): number =>
  slots.reduce((most, slot) => Math.max(most, priorityOf(slot)), -Infinity);

/** It may keep the other pod off its node by more than the room that it takes. */
function isInTheWay(victim: PodState, pod: PodState, { placement }: ClusterState): boolean {
  const { hostPorts, antiAffinity, spreads } = pod.needs;
  return (
    hostPorts.some(({ port }) => victim.needs.hostPorts.some((other) => other.port === port)) ||
    [...antiAffinity, ...spreads].some((term) => placement.selects(term, victim)) ||
    victim.needs.antiAffinity.some((term) => placement.selects(term, pod))
  );
}

/** For each of `lower`, a preemptor that its node could take once the pods of lower priority there are gone. */
function threatsTo(lower: readonly Slot[], preemptors: readonly Slot[], state: ClusterState): Map<Slot, Slot> {
  const threats = new Map<Slot, Slot>();
  const filters = preemptors.map(({ pod }) =>
    fit({ ...pod, needs: { ...pod.needs, requests: {} } }, state.placement, state.volumesOf(pod)),
  );
  for (const [name, slots] of groupBy(lower, ({ pod }) => pod.node)) {
    const node = state.nodes.get(name as string);
    const below = (preemptor: Slot): Slot[] => slots.filter((slot) => priorityOf(slot) < priorityOf(preemptor));
    const canUse = (preemptor: Slot, index: number): boolean =>
      !(filters[index] as Filter)(node as NodeState) ||
      (!whyNotAdmitted(preemptor.pod.needs, node as NodeState) &&
        below(preemptor).some(({ pod }) => isInTheWay(pod, preemptor.pod, state)));
    const preemptor = node && preemptors.find(canUse);
    for (const slot of preemptor ? below(preemptor) : []) threats.set(slot, preemptor as Slot);
  }
  return threats;
}

/** `unplaced` are the replacements for which no node had room, and `evicted` the pods that were to leave. */
export function notePreemptions(run: Run, unplaced: readonly Slot[], evicted: readonly PodState[]): void {
  const { draft, draining, toDrain, note } = run;
  const preemptors = unplaced
    .filter(({ pod }) => pod.eviction.preempts)
    .sort((left, right) => priorityOf(right) - priorityOf(left));
  const lower = draft.slotsBelow(highestOf(preemptors)).filter(({ pod }) => isDrained(pod));
  const threats = draft.without(preemptors, () => threatsTo(lower, preemptors, draft.state));
  // A victim's own replacement may preempt in turn.
  const chainedBelow = highestOf([...threats.keys()].filter(({ pod }) => pod.eviction.preempts));
  const victims = [...groupBy(lower, ({ pod }) => pod.owner).values()].flatMap((slots) => {
    const slot = slots.find((each) => threats.has(each));
    if (!slot) return [];
    // Each preemptor clears one node, while the pods that this drain evicts are still starting.
    const serving = slots.filter(({ pod, replaces }) => !pod.trouble && !draining.has(replaces?.node as string));
    const cleared = preemptors.filter((each) => priorityOf(each) > priorityOf(slot)).length;
    const isOnFewNodes = new Set(serving.map(({ pod }) => pod.node)).size <= cleared;
    // It may also move beside its sibling, on a node that is drained later.
    const mayLoseAll = isOnFewNodes || priorityOf(slot) < chainedBelow || toDrain.size > 0;
    const drained = threats.get(slot)?.replaces?.node as string;
    note(slot.pod, drained, { is: mayLoseAll ? 'preempted' : 'partly-preempted' });
    return slot.pod;
  });
  if (victims.length > 0) noteBudgets(run, victims, evicted);
}

/** A preempted pod may find no other node, or move to one that is drained later. Either way its budget can block. */
function noteBudgets({ draft, toDrain, note }: Run, victims: readonly PodState[], evicted: readonly PodState[]): void {
  const { state } = draft;
  const budgetsOf = ({ namespace, labels }: PodState): readonly Budget[] => state.budgetsOf(namespace, labels);
  const block = (pod: PodState, node: string): void =>
    note(pod, node, { is: 'budget-preempted', blocks: true, budgets: budgetsOf(pod) });
  const budgeted = victims.filter((pod) => budgetsOf(pod).length > 0);
  const spent = new Set(budgeted.flatMap(budgetsOf));
  for (const pod of evicted) if (budgetsOf(pod).some((budget) => spent.has(budget))) block(pod, pod.node as string);

  // One node for each pod and one pod for each node, since all the pairs would be too many to list.
  const later = [...toDrain].flatMap((name) => state.nodes.get(name) ?? []);
  for (const pod of budgeted) {
    const node = later.findLast((each) => !whyNotAdmitted(pod.needs, each));
    if (node) block(pod, node.name);
  }
  for (const node of later) {
    const pod = budgeted.find(({ needs }) => !whyNotAdmitted(needs, node));
    if (pod) block(pod, node.name);
  }
}
