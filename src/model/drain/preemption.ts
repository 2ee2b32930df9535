/** Whose pods the scheduler may preempt for replacements that have no room. Which it picks is not modelled, so each is named. */
import { groupBy } from '../../workload/json.ts';
import { type Filter, fit, whyNotAdmitted } from '../fit.ts';
import type { ClusterState } from '../state/cluster.ts';
import type { NodeState } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import type { Draft, Slot } from './draft.ts';
import { isDrained } from './drainers.ts';
import type { IncidentKind } from './plan.ts';

export interface Victim {
  readonly pod: PodState;
  readonly preemptor: Slot;
  readonly is: IncidentKind;
}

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

/** `unplaced` are the replacements for which no node had room when they were created. */
export function victimsOf(unplaced: readonly Slot[], draft: Draft, draining: ReadonlySet<string>): Victim[] {
  const preemptors = unplaced
    .filter(({ pod }) => pod.eviction.preempts)
    .sort((left, right) => priorityOf(right) - priorityOf(left));
  const lower = draft.slotsBelow(highestOf(preemptors)).filter(({ pod }) => isDrained(pod));
  const threats = draft.without(preemptors, () => threatsTo(lower, preemptors, draft.state));
  // A victim's own replacement may preempt in turn.
  const chainedBelow = highestOf([...threats.keys()].filter(({ pod }) => pod.eviction.preempts));
  return [...groupBy(lower, ({ pod }) => pod.owner).values()].flatMap((slots) => {
    const slot = slots.find((each) => threats.has(each));
    if (!slot) return [];
    // Each preemptor clears one node, while the pods that this drain evicts are still starting.
    const serving = slots.filter(({ pod, replaces }) => !pod.trouble && !draining.has(replaces?.node as string));
    const cleared = preemptors.filter((each) => priorityOf(each) > priorityOf(slot)).length;
    const mayLoseAll = priorityOf(slot) < chainedBelow || new Set(serving.map(({ pod }) => pod.node)).size <= cleared;
    return { pod: slot.pod, preemptor: threats.get(slot) as Slot, is: mayLoseAll ? 'preempted' : 'partly-preempted' };
  });
}
