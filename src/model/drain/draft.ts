/** The cluster as a rehearsal has changed it so far: its pods, their budgets and its nodes. `undo` puts it all back. */
import { selects } from '../../workload/label-selector.ts';
import { type Budget, type BudgetStatus, withHealthy } from '../budget.ts';
import type { ClusterState } from '../state/cluster.ts';
import type { ServiceName } from '../state/neighbours.ts';
import type { NodeState } from '../state/node.ts';
import { isActive, type PodState } from '../state/pod.ts';

/** A pod as it is now. */
export interface Slot {
  pod: PodState;
  /** For a replacement: the node whose drain it is for. */
  readonly replaces?: { readonly node: string };
  /** For a pod that is yet to start: whether it will then turn ready. */
  isHealthy?: boolean;
}

const placedOn = ({ node, trouble }: PodState): string | undefined =>
  trouble?.is === 'unschedulable' ? undefined : node;

export class Draft {
  readonly state: ClusterState;
  readonly #byOwner = new Map<string, Set<Slot>>();
  /** Undefined for a pod that is gone. */
  readonly #slots = new Map<PodState, Slot | undefined>();
  readonly #arrivals = new Map<string, Set<Slot>>();
  readonly #budgets = new Map<Budget, Budget>();
  readonly #backends = new Map<string, readonly string[]>();
  readonly #undos: (() => void)[] = [];

  constructor(state: ClusterState) {
    this.state = state;
  }

  undo(): void {
    for (const undo of this.#undos.splice(0).reverse()) undo();
  }

  setNode(node: NodeState): void {
    const { nodes } = this.state;
    const before = nodes.get(node.name);
    this.#undos.push(() => (before ? nodes.set(node.name, before) : nodes.delete(node.name)));
    nodes.set(node.name, node);
  }

  /** Room alone is taken, by a pod that no drain moves. */
  reserve(pod: PodState, node: string): void {
    const { placement } = this.state;
    placement.add(pod, node);
    this.#undos.push(() => placement.remove(pod, node));
  }

  /** By `workloadKey`. */
  slotsOf(owner: string): Set<Slot> {
    let slots = this.#byOwner.get(owner);
    if (!slots) {
      slots = new Set(
        this.state
          .podsOf(owner)
          .filter(isActive)
          .map((pod) => ({ pod })),
      );
      for (const slot of slots) this.#slots.set(slot.pod, slot);
      this.#byOwner.set(owner, slots);
    }
    return slots;
  }

  /** Of a pod that the cluster had at the start. */
  slotOf(pod: PodState): Slot | undefined {
    const slots = this.slotsOf(pod.owner);
    const slot = this.#slots.get(pod);
    return slot && slots.has(slot) ? slot : undefined;
  }

  slotsOn(node: string, isWanted: (pod: PodState) => boolean = () => true): Slot[] {
    const originals = this.state.podsOn(node).flatMap((pod) => (isWanted(pod) && this.slotOf(pod)) || []);
    return [...new Set([...originals, ...(this.#arrivals.get(node) ?? [])])].filter(
      ({ pod }) => placedOn(pod) === node,
    );
  }

  readyOf(owner: string): number {
    let ready = 0;
    for (const { pod } of this.slotsOf(owner)) ready += Number(!pod.trouble);
    return ready;
  }

  /** Those that select the pod, with the status that they have by now. */
  budgetsOf({ namespace, labels }: PodState): Budget[] {
    return this.state
      .budgetsOf(namespace, labels)
      .map((budget) => this.#budgets.get(budget) ?? this.state.observed(namespace, budget));
  }

  /** A Service with no selector counts as up, since we cannot see what is behind it. */
  isUp({ namespace, name }: ServiceName): boolean {
    const selector = this.state.get('services', namespace, name)?.selector;
    if (!selector) return true;
    const key = `${namespace}/${name}`;
    const isBehind = (pod: PodState): boolean => selects(selector, pod.labels);
    const owners = this.#backends.get(key) ?? [
      ...new Set(
        this.state
          .podsIn(namespace)
          .filter(isBehind)
          .map(({ owner }) => owner),
      ),
    ];
    this.#backends.set(key, owners);
    return owners.some((owner) => [...this.slotsOf(owner)].some(({ pod }) => !pod.trouble && isBehind(pod)));
  }

  add(slot: Slot): void {
    this.slotsOf(slot.pod.owner).add(slot);
    this.#count(slot, 1);
  }

  remove(slot: Slot): void {
    this.#count(slot, -1);
    this.slotsOf(slot.pod.owner).delete(slot);
  }

  update(slot: Slot, changes: Partial<PodState>): void {
    this.#count(slot, -1);
    slot.pod = { ...slot.pod, ...changes };
    this.#count(slot, 1);
  }

  #count(slot: Slot, change: 1 | -1): void {
    const { pod } = slot;
    const { placement } = this.state;
    for (const original of pod.trouble ? [] : this.state.budgetsOf(pod.namespace, pod.labels)) {
      const budget = this.#budgets.get(original) ?? this.state.observed(pod.namespace, original);
      this.#budgets.set(original, withHealthy(budget, (budget.status as BudgetStatus).currentHealthy + change));
    }
    const node = placedOn(pod);
    if (!node) return;
    const [verb, opposite] = change > 0 ? (['add', 'remove'] as const) : (['remove', 'add'] as const);
    placement[verb](pod, node);
    this.#undos.push(() => placement[opposite](pod, node));
    const arrivals = this.#arrivals.get(node) ?? new Set<Slot>();
    if (change > 0) this.#arrivals.set(node, arrivals.add(slot));
    else arrivals.delete(slot);
  }
}
