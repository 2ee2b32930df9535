/** The pods that replace evicted ones, from their creation until they are ready. */
import { selects } from '../../workload/label-selector.ts';
import { NAMESPACE_NAME_LABEL } from '../../workload/names.ts';
import { type Filter, fit, whyNoNode, whyNotAdmitted } from '../fit.ts';
import { type NodeState, replacementFor } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';
import type { Choices } from './choices.ts';
import type { Draft, Slot } from './draft.ts';
import { isDrained } from './drainers.ts';
import { agentsOf, freedByDrain, pendingAgentsOf } from './newcomers.ts';
import type { DrainedWorkload, DrainPlan, Incident } from './plan.ts';

export interface Run {
  readonly draft: Draft;
  readonly plan: DrainPlan;
  readonly choices: Choices;
  readonly workloadOf: (owner: string) => DrainedWorkload;
  /** The nodes that are being drained now, and those that still will be. */
  readonly draining: Set<string>;
  readonly toDrain: Set<string>;
  readonly note: (pod: PodState, node: string, incident: Pick<Incident, 'is'> & Partial<Incident>) => void;
}

type Obstacle = Pick<Incident, 'is' | 'detail'>;

/** As the scheduler does in a large cluster, it stops looking once it has enough to choose from. */
const ENOUGH_FITTING = 24;
const ENOUGH_TRIED = 100;
const UNCREATED = { is: 'unstarted', since: 0 } as const;
const UNBORN = {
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
  /** The names of the nodes, the emptiest last. */
  readonly #nodes: string[];
  #count = 0;

  constructor(run: Run) {
    this.#run = run;
    this.#nodes = [...run.draft.state.nodes.keys()];
  }

  addNodeLike(node: NodeState): NodeState {
    const added = replacementFor(node, `new-node-${++this.addedNodes}`);
    this.#run.draft.setNode(added);
    for (const pod of agentsOf(node, this.#run.draft.state)) this.#run.draft.reserve(pod, added.name);
    this.#nodes.push(added.name);
    return added;
  }

  /** The scheduler tries an empty node first. */
  cameBack(name: string): void {
    const { draft } = this.#run;
    for (const pod of pendingAgentsOf(name, draft.state)) draft.reserve(pod, name);
    this.#nodes.push(...this.#nodes.splice(this.#nodes.indexOf(name), 1));
  }

  /** Pods that are Pending already take room as soon as the drain gives them a place. */
  admitPending(): void {
    const { draft, plan, choices } = this.#run;
    const { state } = draft;
    for (const pod of freedByDrain(state, plan)) {
      // Where we see a place and the scheduler saw none, it knows of an obstacle that we do not.
      const whyNot = this.#filterFor(pod);
      if (pod.trouble?.is === 'unschedulable' && [...state.nodes.values()].some((node) => !whyNot(node))) continue;
      const slot = draft.slotOf(pod) as Slot;
      slot.isHealthy = choices.cures();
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
    this.#create({ pod: { ...pod, ...UNBORN, name }, replaces: { node }, isHealthy: !pod.trouble || choices.cures() });
  }

  /** Why its controller cannot create it now. */
  whyNotCreated(pod: PodState): Obstacle | undefined {
    const { draft, workloadOf } = this.#run;
    const { isRefusedPods, podManagement } = workloadOf(pod.owner);
    if (isRefusedPods) return { is: 'refused', detail: 'its controller cannot create pods' };
    const namespaceLabels = {
      [NAMESPACE_NAME_LABEL]: pod.namespace,
      ...draft.state.namespaceLabels.get(pod.namespace),
    };
    const webhook = draft.state
      .podWebhooks()
      .find(
        (each) =>
          selects(each.namespaceSelector, namespaceLabels) &&
          selects(each.objectSelector, pod.labels) &&
          !draft.isUp(each.service),
      );
    if (webhook) return { is: 'webhook-down', detail: webhook.name };
    const before = podManagement === 'OrderedReady' ? [...draft.slotsOf(pod.owner)] : [];
    const awaited = before.find((other) => other.pod.trouble && ordinalOf(other.pod) < ordinalOf(pod));
    return awaited && { is: 'refused', detail: `its controller waits for the pod ${awaited.pod.name} to be ready` };
  }

  /** Returns whether it placed any. */
  place(slots: Iterable<Slot> = this.waiting.keys()): boolean {
    const { draft, choices, draining, note } = this.#run;
    const before = this.waiting.size;
    for (const slot of choices.order(slots)) {
      const found = (slot.pod.trouble === UNCREATED && this.whyNotCreated(slot.pod)) || this.#nodeFor(slot);
      if ('is' in found) {
        this.waiting.set(slot, found);
        if (found.is === 'pending') draft.update(slot, { trouble: { is: 'unschedulable', since: 0 } });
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
    this.#create({ pod: { ...pod, ...UNBORN, name, claims }, isHealthy: true });
  }

  #create(slot: Slot): void {
    this.#run.draft.add(slot);
    this.waiting.set(slot, undefined);
    if (this.#run.choices.placesAtOnce()) this.place([slot]);
  }

  forget(slot: Slot): void {
    this.starting.delete(slot);
  }

  /** Notes what keeps each that has not come, once nothing moves. */
  report(): void {
    const { note, draft } = this.#run;
    for (const [{ pod, replaces }, obstacle] of [...this.waiting, ...this.starting]) {
      if (!replaces || !obstacle) continue;
      const detail =
        obstacle.is === 'pending' ? whyNoNode(this.#filterFor(pod), draft.state.nodes.values()) : obstacle.detail;
      note(pod, replaces.node, { is: obstacle.is, detail });
      if (obstacle.is === 'pending') this.#reportVictims(pod, replaces.node);
    }
  }

  /** Which pods the scheduler preempts is not modelled, so each that it may is named. */
  #reportVictims({ needs, eviction }: PodState, drained: string): void {
    const { draft, note } = this.#run;
    for (const node of eviction.preempts ? draft.state.nodes.values() : []) {
      if (whyNotAdmitted(needs, node)) continue;
      for (const pod of draft.state.podsOn(node.name)) {
        if (pod.eviction.priority < eviction.priority && isDrained(pod)) note(pod, drained, { is: 'preempted' });
      }
    }
  }

  #filterFor(pod: PodState): Filter {
    const { state } = this.#run.draft;
    return fit(pod, state.placement, state.volumesOf(pod));
  }

  #nodeFor({ pod, replaces }: Slot): NodeState | Obstacle {
    const { draft, plan, choices, workloadOf } = this.#run;
    const { nodes, placement } = draft.state;
    const named = nodes.get(workloadOf(pod.owner).nodeName ?? '');
    if (named) return named;
    const whyNot = this.#filterFor(pod);
    const worst = choices.seeksTrouble ? this.#worstNodesFor(pod).find((node) => !whyNot(node)) : undefined;
    const fitting: NodeState[] = [];
    for (let tried = 1; !worst && tried <= this.#nodes.length; tried++) {
      // The few emptiest first, then onward from a place that moves, so that every node gets its turn.
      const index =
        tried <= ENOUGH_FITTING / 2 ? -tried : (tried + this.#count * 7) % (this.#nodes.length - ENOUGH_FITTING / 2);
      const node = nodes.get(this.#nodes.at(index) as string) as NodeState;
      if (!whyNot(node)) fitting.push(node);
      if (fitting.length >= ENOUGH_FITTING || (fitting.length > 0 && tried >= ENOUGH_TRIED)) break;
    }
    const chosen = worst ?? choices.pick(fitting, placement);
    if (chosen) return chosen;
    const own = plan.addsNodes && nodes.get(replaces?.node ?? '');
    return own && hasRoomOnNew(pod, own, this.#run) ? this.addNodeLike(own) : { is: 'pending' };
  }

  #worstNodesFor({ owner }: PodState): NodeState[] {
    const { draft, draining, toDrain } = this.#run;
    const withSiblings = [...draft.slotsOf(owner)].flatMap(({ pod }) =>
      pod.node && toDrain.has(pod.node) ? pod.node : [],
    );
    return [...draining, ...withSiblings].flatMap((name) => draft.state.nodes.get(name) ?? []);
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
      return sharedBy !== 'all' && others.some(blocks);
    });
  }
}

function hasRoomOnNew(pod: PodState, like: NodeState, { draft: { state } }: Run): boolean {
  const node = replacementFor(like, 'new-node');
  const agents = agentsOf(like, state);
  state.nodes.set(node.name, node);
  for (const agent of agents) state.placement.add(agent, node.name);
  const whyNot = fit(pod, state.placement, state.volumesOf(pod))(node);
  for (const agent of agents) state.placement.remove(agent, node.name);
  state.nodes.delete(node.name);
  return !whyNot;
}
