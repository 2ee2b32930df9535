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
  /** By the pod that the cluster had at the start. */
  readonly #slots = new Map<PodState, Slot>();
  readonly #arrivals = new Map<string | undefined, Set<Slot>>();
  readonly #budgets = new Map<Budget, Budget>();
  readonly #backends = new Map<string, readonly string[]>();
  readonly #undos: (() => void)[] = [];

  constructor(state: ClusterState) {
    this.state = state;
  }

  undo(): void {
    for (const slots of this.#byOwner.values()) {
      for (const { pod } of slots) if (!this.#slots.has(pod)) this.#place(pod, 'remove');
    }
    for (const [pod, slot] of this.#slots) if (slot.pod !== pod || !this.slotOf(pod)) this.#place(pod, 'add');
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
    const originals = this.state
      .podsOn(node)
      .filter(isWanted)
      .map((pod) => this.slotOf(pod));
    return [...new Set([...originals, ...(this.#arrivals.get(node) ?? [])])].filter(
      (slot): slot is Slot => !!slot && placedOn(slot.pod) === node,
    );
  }

  /** Answers a question as if these pods were on no node. */
  without<Answer>(slots: readonly Slot[], ask: () => Answer): Answer {
    for (const { pod } of slots) this.#place(pod, 'remove');
    const answer = ask();
    for (const { pod } of slots) this.#place(pod, 'add');
    return answer;
  }

  readyOf(owner: string): number {
    let ready = 0;
    for (const { pod } of this.slotsOf(owner)) ready += Number(!pod.trouble);
    return ready;
  }

  /** Those that select the pod, with the status that they have by now. */
  budgetsOf({ namespace, labels }: PodState): Budget[] {
    return this.state.budgetsOf(namespace, labels).map((budget) => this.#current(namespace, budget));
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
    this.#countReady(slot.pod, 1);
    this.#move(slot, 'add');
  }

  remove(slot: Slot): void {
    this.slotsOf(slot.pod.owner).delete(slot);
    this.#countReady(slot.pod, -1);
    this.#move(slot, 'remove');
  }

  update(slot: Slot, changes: Partial<PodState>): void {
    const [before, after] = [slot.pod, { ...slot.pod, ...changes }];
    const isMoved = placedOn(before) !== placedOn(after) || before.labels !== after.labels;
    if (isMoved) this.#move(slot, 'remove');
    slot.pod = after;
    if (isMoved) this.#move(slot, 'add');
    this.#countReady(before, -1);
    this.#countReady(after, 1);
  }

  #current(namespace: string, budget: Budget): Budget {
    return this.#budgets.get(budget) ?? this.state.observed(namespace, budget);
  }

  #countReady({ namespace, labels, trouble }: PodState, change: 1 | -1): void {
    for (const original of trouble ? [] : this.state.budgetsOf(namespace, labels)) {
      const budget = this.#current(namespace, original);
      this.#budgets.set(original, withHealthy(budget, (budget.status as BudgetStatus).currentHealthy + change));
    }
  }

  #move(slot: Slot, verb: 'add' | 'remove'): void {
    const node = this.#place(slot.pod, verb);
    const arrivals = this.#arrivals.get(node) ?? new Set<Slot>();
    if (verb === 'add') this.#arrivals.set(node, arrivals.add(slot));
    else arrivals.delete(slot);
  }

  /** Returns its node. */
  #place(pod: PodState, verb: 'add' | 'remove'): string | undefined {
    const node = placedOn(pod);
    if (node) this.state.placement[verb](pod, node);
    return node;
  }
}
