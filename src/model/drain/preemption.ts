/**
 * Whose pods the scheduler may preempt for replacements that have no room. Which it picks is not modelled, so each is named.
 * They can be most of a cluster, so the drains only note the nodes, and the pods are named once, at the end.
 */
import { groupBy } from '../../workload/json.ts';
import type { Budget } from '../budget.ts';
import { fit, whyNotAdmitted } from '../fit.ts';
import type { ClusterState } from '../state/cluster.ts';
import type { NodeState } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import type { Slot } from './draft.ts';
import { isDrained } from './drainers.ts';
import type { Incident } from './plan.ts';
import type { Run } from './replacements.ts';

const priorityOf = ({ eviction }: PodState): number => eviction.priority;

/** It may keep the other pod off its node by more than the room that it takes. */
function isInTheWay(victim: PodState, pod: PodState, { placement }: ClusterState): boolean {
  const { hostPorts, antiAffinity, spreads } = pod.needs;
  return (
    hostPorts.some(({ port }) => victim.needs.hostPorts.some((other) => other.port === port)) ||
    [...antiAffinity, ...spreads].some((term) => placement.selects(term, victim)) ||
    victim.needs.antiAffinity.some((term) => placement.selects(term, pod))
  );
}

/** Whether a node could take the pod once those of lower priority there are gone. */
function usableBy(pod: PodState, state: ClusterState): (node: NodeState) => boolean {
  const whyNot = fit({ ...pod, needs: { ...pod.needs, requests: {} } }, state.placement, state.volumesOf(pod));
  const isObstacle = (other: PodState): boolean => priorityOf(other) < priorityOf(pod) && isInTheWay(other, pod, state);
  return (node) => !whyNot(node) || (!whyNotAdmitted(pod.needs, node) && state.podsOn(node.name).some(isObstacle));
}

export class Preemptions {
  /** By node: its pods below this priority can be preempted, in the drain of that other node. */
  readonly #threats = new Map<string, { readonly priority: number; readonly drained: string }>();
  /** The nodes whose drain preempts. In an upgrade, the later ones too, since a preempted pod may move there. */
  readonly #drained = new Set<string>();
  #mostPreemptors = 0;
  #mostAtOnce = 0;
  #hasSteps = false;

  /** `unplaced` are the replacements for which no node had room. Returns whether any of them can preempt. */
  note({ draft, plan, draining, toDrain }: Run, unplaced: readonly Slot[]): boolean {
    const { state } = draft;
    const lowest = state.lowestPriority();
    const urgent = unplaced.filter(({ pod }) => pod.eviction.preempts && priorityOf(pod) > lowest);
    const preemptors = draft.without(urgent, () =>
      urgent.filter(({ pod, replaces }) => {
        const threat = { priority: priorityOf(pod), drained: replaces?.node as string };
        const isNew = (name: string): boolean => (this.#threats.get(name)?.priority ?? -Infinity) < threat.priority;
        const isUsable = usableBy(pod, state);
        const nodes = [...state.nodes.values()];
        if (!nodes.some(isUsable)) return false;
        // The pods of a node that has been drained may be anywhere by now.
        const moved = new Set(plan.batches.flat().filter((name) => !toDrain.has(name)));
        for (const node of nodes)
          if (isNew(node.name) && (moved.has(node.name) || isUsable(node))) this.#threats.set(node.name, threat);
        return true;
      }),
    );
    if (preemptors.length === 0) return false;
    for (const name of [...draining, ...toDrain]) this.#drained.add(name);
    this.#mostPreemptors = Math.max(this.#mostPreemptors, preemptors.length);
    this.#mostAtOnce = Math.max(this.#mostAtOnce, draining.size);
    this.#hasSteps ||= plan.batches.length > 1;
    return true;
  }

  /** Of the cluster as it is before any drain. */
  incidents(state: ClusterState): Incident[] {
    const victims = [...this.#threats].flatMap(([node, { priority }]) =>
      state.podsOn(node).filter((pod) => isDrained(pod) && priorityOf(pod) < priority),
    );
    // A victim's own replacement may preempt in turn.
    const chainedBelow = victims.reduce(
      (most, pod) => (pod.eviction.preempts ? Math.max(most, priorityOf(pod)) : most),
      -Infinity,
    );
    const samples = [...groupBy(victims, ({ owner }) => owner).values()].map(([first]) => first as PodState);
    const preempted = samples.map((pod): Incident => {
      // In an upgrade, its pods may have come together on one node.
      const mayLoseAll = this.#hasSteps || priorityOf(pod) < chainedBelow || !this.#outlasts(state.podsOf(pod.owner));
      const node = this.#threats.get(pod.node as string)?.drained as string;
      return {
        is: mayLoseAll ? 'preempted' : 'partly-preempted',
        owner: pod.owner,
        pod: pod.name,
        node,
        blocks: false,
      };
    });
    return [...preempted, ...this.#blocks(samples, state)];
  }

  /** Each preemptor clears one node, while the pods that the drain evicts are still starting. */
  #outlasts(pods: readonly PodState[]): boolean {
    const nodes = [...new Set(pods.filter(({ trouble }) => !trouble).map(({ node }) => node as string))];
    const drained = Math.min(nodes.filter((node) => this.#drained.has(node)).length, this.#mostAtOnce);
    return nodes.length > drained + this.#mostPreemptors;
  }

  /** A preempted pod may find no other node, or move to one that is drained later. Either way its budget can block. */
  #blocks(victims: readonly PodState[], state: ClusterState): Incident[] {
    const budgetsOf = ({ namespace, labels }: PodState): readonly Budget[] => state.budgetsOf(namespace, labels);
    const budgeted = victims.filter((pod) => budgetsOf(pod).length > 0);
    const spent = new Set(budgeted.flatMap(budgetsOf));
    const found = new Map<string, Incident>();
    function block(pod: PodState | undefined, node: NodeState | undefined): void {
      if (!pod || !node) return;
      const where = { owner: pod.owner, pod: pod.name, node: node.name };
      found.set(`${pod.owner} ${node.name}`, {
        is: 'budget-preempted',
        ...where,
        blocks: true,
        budgets: budgetsOf(pod),
      });
    }
    const nodes = [...state.nodes.values()].filter(({ name }) => this.#drained.has(name));
    const admits = (node: NodeState, { needs }: PodState): boolean => !whyNotAdmitted(needs, node);
    // One node for each pod and one pod for each node, since all the pairs would be too many to list.
    if (this.#hasSteps) {
      for (const pod of budgeted)
        block(
          pod,
          nodes.find((node) => admits(node, pod)),
        );
      for (const node of nodes)
        block(
          budgeted.find((pod) => admits(node, pod)),
          node,
        );
    }
    for (const node of nodes) {
      const evicted = state.podsOn(node.name).filter(isDrained);
      for (const pod of evicted) if (budgetsOf(pod).some((budget) => spent.has(budget))) block(pod, node);
    }
    return [...found.values()];
  }
}
