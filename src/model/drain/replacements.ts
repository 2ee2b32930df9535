/** The pods that replace evicted ones, from their creation until they are ready. */
import { selects } from '../../workload/label-selector.ts';
import { type Filter, fit, fitsOnNewNode, whyNoNode } from '../fit.ts';
import type { PodWebhook } from '../state/neighbours.ts';
import { isUnreachable, type NodeState, replacementFor } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import type { Choices } from './choices.ts';
import type { Draft, Slot } from './draft.ts';
import { isDrained } from './drainers.ts';
import { afterUpgrade, daemonPodsOf, freedByDrain, pendingDaemonPodsOf } from './other-pods.ts';
import type { DrainedWorkload, DrainPlan, Incident } from './plan.ts';

export interface Run {
  readonly draft: Draft;
  readonly plan: DrainPlan;
  readonly choices: Choices;
  readonly workloadOf: (owner: string) => DrainedWorkload;
  /** The nodes that are being drained now, and those that still will be. */
  readonly draining: Set<string>;
  readonly toDrain: Set<string>;
  readonly note: (pod: PodState, node: string, incident: Noted) => void;
}

interface Noted extends Pick<Incident, 'is' | 'budgets'> {
  readonly blocks?: boolean;
  /** A function, where it is costly to work out. */
  readonly detail?: string | (() => string) | undefined;
}

type Obstacle = Pick<Incident, 'is' | 'detail'>;

/** As the scheduler does in a large cluster, it stops looking once it has enough to choose from. */
const NODES_TO_CHOOSE_FROM = 24;
const UNCREATED = { is: 'unstarted', since: 0 } as const;
const UNSCHEDULABLE = { is: 'unschedulable', since: 0 } as const;
const NEW_POD = {
  node: undefined,
  phase: 'Pending',
  trouble: UNCREATED,
  readySince: undefined,
  hold: undefined,
  refusedAt: undefined,
};

const ordinalOf = ({ name }: PodState): number => Number(/\d+$/.exec(name)?.[0]);

export class Replacements {
  /** Not yet on a node, each with what keeps it. */
  readonly waiting = new Map<Slot, Obstacle | undefined>();
  /** On a node, and not yet ready. */
  readonly starting = new Map<Slot, Obstacle | undefined>();
  addedNodes = 0;
  readonly #run: Run;
  readonly #webhooks: readonly PodWebhook[];
  /** The nodes to drain, as they were before it. */
  readonly #drained: ReadonlyMap<string, NodeState | undefined>;
  /** Those that have started, by the name of each claim. */
  readonly #byClaim = new Map<string, Set<Slot>>();
  /** The nodes that an autoscaler adds for Pending pods, and the pods that no other node has room for. */
  readonly #lateNodes = new Set<string>();
  readonly #waitedForNode: Slot[] = [];
  #count = 0;

  constructor(run: Run) {
    this.#run = run;
    this.#webhooks = run.draft.state.podWebhooks();
    this.#drained = new Map(run.plan.batches.flat().map((name) => [name, run.draft.state.nodes.get(name)]));
  }

  addNodeLike(node: NodeState): NodeState {
    // No real node can have this name.
    const added = replacementFor(node, `new node ${++this.addedNodes}`);
    this.#run.draft.setNode(added);
    for (const pod of daemonPodsOf(node, this.#run.draft.state)) this.#run.draft.reserve(pod, added.name);
    return added;
  }

  bringBack(node: NodeState): void {
    const { draft } = this.#run;
    draft.setNode(afterUpgrade(node));
    for (const pod of pendingDaemonPodsOf(node.name, draft.state)) draft.reserve(pod, node.name);
  }

  /** Pods that are Pending already take room as soon as the drain gives them a place. */
  admitPending(): void {
    const { draft, plan, choices } = this.#run;
    const { state } = draft;
    for (const pod of freedByDrain(state, plan)) {
      // Where we see a place and the scheduler saw none, it knows of an obstacle that we do not.
      if (pod.trouble?.is === 'unschedulable' && this.#fittingNodes(pod).length > 0) continue;
      const slot = draft.slotOf(pod) as Slot;
      slot.isHealthy = choices.turnsReady();
      this.waiting.set(slot, undefined);
    }
  }

  /** Until every pod that can run does. */
  settle(): void {
    while (this.place() || this.start());
  }

  replace(pod: PodState, node: string): void {
    const { choices, workloadOf } = this.#run;
    const name = workloadOf(pod.owner).podManagement ? pod.name : `${pod.name}+${++this.#count}`;
    this.#create({
      pod: { ...pod, ...NEW_POD, name },
      replaces: { node },
      isHealthy: !pod.trouble || choices.turnsReady(),
    });
  }

  /** Why its controller cannot create it now. */
  whyNotCreated(pod: PodState): Obstacle | undefined {
    const { draft, workloadOf } = this.#run;
    const { whyNoPods, podManagement } = workloadOf(pod.owner);
    if (whyNoPods) return { is: 'refused', detail: whyNoPods };
    for (const webhook of this.#webhooks) {
      const obstacle = this.#isCalledFor(pod, webhook) && this.#whyNoAnswer(webhook);
      if (obstacle) return obstacle;
    }
    if (podManagement !== 'OrderedReady') return undefined;
    const isEarlier = (other: PodState): boolean => ordinalOf(other) < ordinalOf(pod);
    const members = [...draft.slotsOf(pod.owner)].map((slot) => slot.pod);
    const awaited =
      members.find((other) => other.trouble && isEarlier(other)) ??
      draft.state.podsOf(pod.owner).find((other) => isEarlier(other) && this.#staysTerminating(other));
    return awaited && { is: 'refused', detail: `its controller waits for the pod ${awaited.name} to be ready` };
  }

  /** For good where no kubelet confirms its end, and perhaps where it has a finalizer. */
  #staysTerminating({ trouble, node }: PodState): boolean {
    const { draft, choices } = this.#run;
    if (trouble?.is !== 'terminating') return false;
    const own = draft.state.nodes.get(node as string);
    return (!!own && isUnreachable(own)) || (!!trouble.detail && !choices.turnsReady());
  }

  #whyNoAnswer({ name, service }: PodWebhook): Obstacle | undefined {
    const { draft } = this.#run;
    const { namespace } = service;
    if (draft.state.get('services', namespace, service.name) || draft.state.isDenied('services', namespace))
      return draft.isUp(service) ? undefined : { is: 'webhook-down', detail: name };
    const detail = `the admission webhook ${name} calls the Service ${namespace}/${service.name}, which does not exist`;
    return { is: 'refused', detail };
  }

  #isCalledFor({ namespace, labels }: PodState, { namespaceSelector, objectSelector }: PodWebhook): boolean {
    const namespaceLabels = this.#run.draft.state.placement.labelsOf(namespace);
    return selects(namespaceSelector, namespaceLabels) && selects(objectSelector, labels);
  }

  /** Returns whether it placed any. */
  place(slots: Iterable<Slot> = this.waiting.keys()): boolean {
    const { draft, choices, draining, note } = this.#run;
    const before = this.waiting.size;
    for (const slot of choices.order(slots)) {
      const found = (slot.pod.trouble === UNCREATED && this.whyNotCreated(slot.pod)) || this.#nodeFor(slot);
      if ('is' in found) {
        this.waiting.set(slot, found);
        if (found.is === 'pending' && slot.pod.trouble !== UNSCHEDULABLE)
          draft.update(slot, { trouble: UNSCHEDULABLE });
        continue;
      }
      this.waiting.delete(slot);
      draft.update(slot, { node: found.name, trouble: { is: 'unstarted', since: 0 } });
      this.starting.set(slot, undefined);
      const blocks = this.#run.plan.drainer === 'kubectl';
      if (draining.has(found.name)) note(slot.pod, found.name, { is: 'comes-back', blocks });
      if (slot.replaces && slot.pod.needs.unknown)
        note(slot.pod, slot.replaces.node, { is: 'unknown', detail: slot.pod.needs.unknown });
    }
    return this.waiting.size < before;
  }

  /** Returns whether any changed. */
  start(): boolean {
    let hasChanged = false;
    for (const slot of [...this.starting.keys()]) {
      const claim = this.#claimInUse(slot);
      if (claim) {
        this.starting.set(slot, { is: 'volume-in-use', detail: claim });
        continue;
      }
      this.starting.delete(slot);
      hasChanged = true;
      for (const name of slot.pod.claims) this.#byClaim.set(name, (this.#byClaim.get(name) ?? new Set()).add(slot));
      const health = slot.isHealthy
        ? { trouble: undefined, readySince: 0 }
        : { trouble: { is: 'unready', since: 0 } as const };
      this.#run.draft.update(slot, { phase: 'Running', ...health });
      this.#createNextAfter(slot.pod);
    }
    return hasChanged;
  }

  /** A StatefulSet that has waited for a pod goes on to those that it has not created yet. */
  #createNextAfter(pod: PodState): void {
    const { draft, workloadOf } = this.#run;
    const { podManagement, replicas = 0 } = workloadOf(pod.owner);
    const slots = draft.slotsOf(pod.owner);
    if (podManagement !== 'OrderedReady' || slots.size >= replicas || draft.readyOf(pod.owner) < slots.size) return;
    const last = Math.max(...[...slots].map((each) => ordinalOf(each.pod)));
    const name = pod.name.replace(/\d+$/, `${last + 1}`);
    const claims = pod.claims.map((claim) => claim.replace(pod.name, name));
    this.#create({ pod: { ...pod, ...NEW_POD, name, claims }, isHealthy: true });
  }

  #create(slot: Slot): void {
    this.#run.draft.add(slot);
    this.waiting.set(slot, undefined);
    if (this.#run.choices.placesAtOnce()) this.place([slot]);
  }

  forget(slot: Slot): void {
    for (const name of slot.pod.claims) this.#byClaim.get(name)?.delete(slot);
    this.starting.delete(slot);
  }

  /** Notes what keeps each that has not come, once nothing moves. Returns those for which no node had room. */
  report(): Slot[] {
    const { note, draft } = this.#run;
    const unplaced = this.#waitedForNode.splice(0);
    for (const [slot, obstacle] of [...this.waiting, ...this.starting]) {
      const { pod, replaces } = slot;
      if (!replaces || !obstacle) continue;
      const isPending = obstacle.is === 'pending';
      const detail = isPending ? () => whyNoNode(this.#filterFor(pod), draft.state.nodes.values()) : obstacle.detail;
      // An autoscaler tries the pods on other nodes first, and leaves a node alone if one has nowhere to go.
      note(pod, replaces.node, { is: obstacle.is, detail, blocks: isPending && this.#run.plan.drainer !== 'kubectl' });
      if (isPending) unplaced.push(slot);
    }
    return unplaced;
  }

  #fittingNodes(pod: PodState): NodeState[] {
    const whyNot = this.#filterFor(pod);
    return this.#run.draft.state.placement.findNodes(
      pod.needs,
      (node) => !whyNot(node),
      NODES_TO_CHOOSE_FROM,
      this.#count * 7,
    );
  }

  #filterFor(pod: PodState): Filter {
    const { state } = this.#run.draft;
    return fit(pod, state.placement, state.volumesOf(pod));
  }

  #nodeFor(slot: Slot): NodeState | Obstacle {
    const { pod, replaces } = slot;
    const { draft, plan, choices, workloadOf } = this.#run;
    const { state } = draft;
    const { nodes, placement } = state;
    const named = nodes.get(workloadOf(pod.owner).nodeName ?? '');
    if (named) return named;
    const worst = choices.prefersWorstNode ? this.#worstNodeFor(pod) : undefined;
    if (worst) return worst;
    const fitting = this.#fittingNodes(pod);
    const own = plan.addsNodes && this.#drained.get(replaces?.node ?? '');
    const found = choices.pick(fitting, placement) ?? (own && this.#addNodeFor(pod, own));
    if (!found) return { is: 'pending' };
    // The scheduler preempts long before a new node is there. An autoscaler that drains has it ready beforehand.
    if (plan.drainer === 'kubectl' && fitting.every(({ name }) => this.#lateNodes.has(name)))
      this.#waitedForNode.push(slot);
    return found;
  }

  #addNodeFor(pod: PodState, own: NodeState): NodeState | undefined {
    const { state } = this.#run.draft;
    if (!fitsOnNewNode(pod, state.placement, own, daemonPodsOf(own, state), state.volumesOf(pod))) return undefined;
    const added = this.addNodeLike(own);
    this.#lateNodes.add(added.name);
    return added;
  }

  #worstNodeFor(pod: PodState): NodeState | undefined {
    const { draft, draining, toDrain } = this.#run;
    const withSiblings = [...draft.slotsOf(pod.owner)]
      .map(({ pod }) => pod.node ?? '')
      .filter((name) => toDrain.has(name));
    const whyNot = this.#filterFor(pod);
    return [...draining, ...withSiblings]
      .map((name) => draft.state.nodes.get(name))
      .find((node) => node && !whyNot(node));
  }

  /** A ReadWriteOnce volume stays attached to the node of any pod that has started with it. */
  #claimInUse(slot: Slot): string | undefined {
    const { draft } = this.#run;
    const { namespace, claims, node, owner } = slot.pod;
    if (claims.length === 0) return undefined;
    const others = [...draft.slotsOf(owner), ...draft.slotsOn(slot.replaces?.node ?? '', isDrained)];
    return claims.find((claim) => {
      const { sharedBy } = draft.state.claimOf(namespace, claim);
      const blocks = ({ pod }: Slot): boolean =>
        pod.phase === 'Running' &&
        pod.namespace === namespace &&
        pod.claims.includes(claim) &&
        (sharedBy === 'pod' || pod.node !== node);
      return sharedBy !== 'all' && [...others, ...(this.#byClaim.get(claim) ?? [])].some(blocks);
    });
  }
}
