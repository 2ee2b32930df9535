/**
 * One drain, step by step: mark the nodes, evict what the Eviction API lets go, place the replacements, let them turn
 * ready, and go on until the nodes are empty or nothing moves. Whatever can be evicted is, before anything turns ready.
 */
import { groupBy } from '../../workload/json.ts';
import { ZONE_KEY } from '../../workload/names.ts';
import { type Budget, countsMoreThan, evictionAnswer } from '../budget.ts';
import { hasNodeFor } from '../fit.ts';
import { type HoldTerms, type HoldVerdict, judgeEviction, leastHoldSeconds, longestHoldSeconds } from '../hold.ts';
import type { ClusterState } from '../state/cluster.ts';
import { isUnreachable, type NodeState } from '../state/node.ts';
import type { PodState, Trouble } from '../state/pod.ts';
import type { Choices } from './choices.ts';
import { Draft, type Slot } from './draft.ts';
import { goesWithNode, isBare, isDrained, isPostgresPrimary, MARKS, standbyAmong, whyLeftAlone } from './drainers.ts';
import type { DrainedWorkload, DrainPlan, Incident, IncidentKind } from './plan.ts';
import type { Preemptions } from './preemption.ts';
import { Replacements, type Run } from './replacements.ts';

export interface Played {
  readonly incidents: readonly Incident[];
  /** How many pods each batch had to evict. */
  readonly evictions: readonly number[];
  /** Besides the spare ones. */
  readonly addedNodes: number;
  /** A replacement with no room can preempt. */
  readonly preempts: boolean;
}

/** What the plays of one question share. */
export interface Shared {
  /** An incident whose key is in here may come without its detail. */
  readonly met?: ReadonlyMap<string, unknown>;
  readonly preemptions?: Preemptions;
}

/** Which holds have run out of time. */
type Expired = 'none' | 'slow' | 'all';

/** The clock stands still, long after any pod became ready. */
const NOW = 8.64e15;

export function play(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  choices: Choices,
  shared: Shared = {},
): Played {
  // An autoscaler finds out beforehand that a pod has nowhere to go, and then evicts nothing from its node.
  let keeping: Incident[] = [];
  for (;;) {
    const played = playOnce(state, plan, workloadOf, choices, shared, new Set(keeping.map(({ node }) => node)));
    const found = played.incidents.filter(({ is, blocks }) => is === 'pending' && blocks);
    if (found.length === 0) return { ...played, incidents: [...keeping, ...played.incidents] };
    keeping = [...keeping, ...found];
  }
}

function playOnce(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  choices: Choices,
  { met, preemptions }: Shared,
  leftAlone: ReadonlySet<string>,
): Played {
  const draft = new Draft(state);
  const incidents = new Map<string, Incident>();
  const batches = plan.batches.map((names) => names.filter((name) => !leftAlone.has(name)));
  const note: Run['note'] = ({ owner, name }, node, { is, blocks = false, detail, budgets }) => {
    const key = keyOf({ owner, is, blocks, node });
    if (incidents.has(key)) return;
    const said = typeof detail !== 'function' ? detail : met?.has(key) ? undefined : detail();
    incidents.set(key, { is, owner, pod: name.replace(/\+.*/, ''), node, blocks, detail: said, budgets });
  };
  const run = {
    draft,
    plan,
    choices,
    workloadOf,
    note,
    draining: new Set<string>(),
    toDrain: new Set(batches.flat()),
  };
  try {
    const replacements = new Replacements(run);
    replacements.admitPending();
    const models = modelsForSpares(state, plan);
    for (let index = 0; index < plan.spare; index++)
      replacements.addNodeLike(models[index % models.length] as NodeState);
    replacements.settle();
    let preempts = false;
    const noteUnplaced = (unplaced: readonly Slot[]): void => {
      if (preemptions?.note(run, unplaced)) preempts = true;
    };
    const evictions = batches.map((names) => new Batch(run, replacements, names).drain(noteUnplaced));
    const addedNodes = replacements.addedNodes - plan.spare;
    return { incidents: [...incidents.values()], evictions, addedNodes, preempts };
  } finally {
    draft.undo();
  }
}

/** Incidents with the same key are one. */
export const keyOf = ({ owner, is, blocks, node }: Pick<Incident, 'owner' | 'is' | 'blocks' | 'node'>): string =>
  `${owner} ${is} ${blocks ? node : ''}`;

/** The drained nodes, one of each zone first. */
function modelsForSpares({ nodes }: ClusterState, { batches, spare }: DrainPlan): NodeState[] {
  const drained = spare > 0 ? batches.flat().flatMap((name) => nodes.get(name) ?? []) : [];
  return [...groupBy(drained, ({ labels }) => labels[ZONE_KEY]).values()]
    .flatMap((inZone) => inZone.map((node, turn) => ({ node, turn })))
    .sort((left, right) => left.turn - right.turn)
    .map(({ node }) => node);
}

/** A hold that began before the rehearsal is given its whole time again, and a refusal is taken to be recent. */
function asOfNow(pod: PodState): PodState {
  const held = pod.hold && pod.hold.since !== NOW ? { ...pod, hold: { ...pod.hold, since: NOW } } : pod;
  return pod.refusedAt ? { ...held, refusedAt: NOW } : held;
}

class Batch {
  readonly #run: Run;
  readonly #replacements: Replacements;
  readonly #nodes: readonly NodeState[];
  readonly #toEvict = new Set<Slot>();

  constructor(run: Run, replacements: Replacements, names: readonly string[]) {
    this.#run = run;
    this.#replacements = replacements;
    this.#nodes = names.flatMap((name) => run.draft.state.nodes.get(name) ?? []);
  }

  drain(noteUnplaced: (unplaced: readonly Slot[]) => void): number {
    const { draft, plan, draining, toDrain } = this.#run;
    for (const { name } of this.#nodes) toDrain.delete(name);
    const taken = this.#nodes.filter((node) => this.#isTaken(node));
    for (const node of taken) {
      draining.add(node.name);
      draft.setNode({ ...node, taints: [...node.taints, MARKS[plan.drainer]] });
      for (const slot of draft.slotsOn(node.name, isDrained)) this.#toEvict.add(slot);
      this.#noteLingering(node);
    }
    const evictions = this.#toEvict.size;
    while (this.#settle('none') || this.#settle('slow') || this.#replacements.start() || this.#settle('all'));
    noteUnplaced(this.#replacements.report());
    for (const { pod } of this.#toEvict) this.#noteRefusal(pod);

    draining.clear();
    if (!plan.comesBack) return evictions;
    // A node that did not empty is given up, so that the rest of the pool is rehearsed too.
    for (const node of taken) this.#replacements.bringBack(node);
    this.#replacements.settle();
    return evictions;
  }

  /** No kubelet ends a pod on an unreachable node. kubectl also waits for the pods that are Terminating already. */
  #noteLingering(node: NodeState): void {
    const { draft, plan, note } = this.#run;
    const { name } = node;
    const terminating = plan.drainer === 'kubectl' ? draft.state.terminatingOn(name).filter(isDrained) : [];
    if (isUnreachable(node)) {
      const pods = [...draft.slotsOn(name, isDrained).map(({ pod }) => pod), ...terminating];
      for (const pod of pods) note(pod, name, { is: 'unreachable', blocks: true });
    }
    for (const pod of terminating) {
      const { detail } = pod.trouble as Trouble;
      if (detail) note(pod, name, { is: 'finalizer', blocks: true, detail });
    }
  }

  /** An autoscaler does not start on a node unless it could evict every pod at once. */
  #isTaken(node: NodeState): boolean {
    const { draft, plan, note } = this.#run;
    if (plan.drainer === 'kubectl') return true;
    const refused = draft.slotsOn(node.name).filter(({ pod }) => {
      const refusal = whyLeftAlone(plan.drainer, pod, node, draft.budgetsOf(pod));
      if (refusal === 'budget') this.#noteRefusal(pod);
      else if (refusal) note(pod, node.name, { ...refusal, blocks: true });
      return refusal;
    });
    return refused.length === 0;
  }

  #switchOver(primary: Slot): void {
    const { draft, draining, note } = this.#run;
    const { labels, owner, node = '' } = primary.pod;
    const replicas = [...draft.slotsOf(owner)].filter((slot) => slot !== primary);
    const promoted = standbyAmong(
      replicas.map(({ pod }) => pod),
      draining,
    );
    const standby = replicas.find(({ pod }) => pod === promoted);
    if (!standby) return;
    draft.update(primary, { labels: standby.pod.labels });
    draft.update(standby, { labels });
    note(primary.pod, node, { is: 'switchover' });
  }

  /** Returns whether anything moved. */
  #settle(expired: Expired): boolean {
    for (const slot of this.#toEvict) if (isPostgresPrimary(slot.pod)) this.#switchOver(slot);
    const moved = this.#run.choices.order(this.#toEvict).filter((slot) => this.#evict(slot, expired)).length > 0;
    return (expired === 'none' && this.#replacements.place()) || moved;
  }

  #evict(slot: Slot, expired: Expired): boolean {
    const { draft, plan } = this.#run;
    const { pod } = slot;
    const { node = '' } = pod;
    const own = draft.state.nodes.get(node) as NodeState;
    if (goesWithNode(plan.drainer, pod, own)) {
      if (expired !== 'all') return false;
      draft.setNode({ ...own, allocatable: {} });
      this.#remove(slot);
      return true;
    }
    const budgets = draft.budgetsOf(pod);
    const verdict = this.#judgeHold(pod, budgets, expired);
    if (verdict?.is === 'held' && !pod.hold) {
      draft.update(slot, { hold: verdict.hold });
      this.#replacements.replace(pod, node);
      return true;
    }
    if (verdict?.is === 'held' || verdict?.is === 'refused' || evictionAnswer(pod, budgets) !== 'allowed') return false;
    this.#remove(slot, verdict?.is === 'expired' ? 'eviction.holdSeconds pass first' : verdict?.why);
    return true;
  }

  #remove(slot: Slot, whyNotHeld?: string): void {
    const { draft, plan, note } = this.#run;
    const { pod } = slot;
    const { node = '' } = pod;
    this.#toEvict.delete(slot);
    this.#replacements.forget(slot);
    draft.remove(slot);
    if (isBare(pod)) note(pod, node, { is: 'bare', blocks: plan.drainer === 'kubectl' });
    else if (!pod.hold) this.#replacements.replace(pod, node);
    if (!pod.trouble && !isBare(pod)) this.#noteLoss(pod, whyNotHeld);
  }

  #noteLoss(pod: PodState, whyNotHeld: string | undefined): void {
    const { draft, workloadOf, note } = this.#run;
    const { owner, node = '' } = pod;
    const { podManagement, replicas = 0 } = workloadOf(owner);
    const [ready, members] = [draft.readyOf(owner), Math.max(draft.slotsOf(owner).size, replicas)];
    if (ready === 0) note(pod, node, { is: 'dark', detail: whyNotHeld });
    else if (podManagement && members >= 3 && ready <= members / 2) {
      note(pod, node, { is: 'minority', detail: `${ready} of its ${members}` });
    }
  }

  #judgeHold(pod: PodState, budgets: readonly Budget[], expired: Expired): HoldVerdict | undefined {
    const { draft, plan, workloadOf } = this.#run;
    const { state } = draft;
    const { hold, readySeconds = 0 } = workloadOf(pod.owner);
    if (!hold) return undefined;
    // Why a pod is not held is only told of the last that is ready.
    if (!pod.hold && hold.roll.desired > hold.maxReplicas && draft.readyOf(pod.owner) > 1) return undefined;
    if (state.holdService && !draft.isUp(state.holdService))
      return { is: 'notHeld', why: "steadyroll's own pods are all evicted" };
    const node = state.nodes.get(pod.node ?? '') as NodeState;
    const hasAutoscaler = plan.addsNodes || state.hasAutoscaler;
    const isRefused = this.#replacements.whyNotCreated(pod);
    const terms: HoldTerms = isRefused ? { ...hold, roll: { ...hold.roll, isRefusedPods: true } } : hold;
    const leastSeconds = leastHoldSeconds(terms, readySeconds);
    if (leastSeconds > longestHoldSeconds(terms)) return { is: 'expired' };
    const isSlow = leastSeconds > terms.holdSeconds;
    const hasRoom = !pod.hold && hasNodeFor(pod, state.placement, node, hasAutoscaler);
    const pods = [...draft.slotsOf(pod.owner)].map((slot) => asOfNow(slot.pod));
    const eviction = {
      budgets,
      sharesBudget: budgets.some((budget) => countsMoreThan(budget, pods)),
      serviceSelectors: state.servicesOf(pod.namespace, pod.labels).map(({ selector }) => selector ?? {}),
      hasRoom,
      hasAutoscaler,
      waitingSince: pod.hold && (expired === 'all' || (expired === 'slow' && isSlow)) ? 0 : undefined,
    };
    return judgeEviction({ pod: asOfNow(pod), pods, node, terms }, eviction, NOW);
  }

  #noteRefusal(pod: PodState): void {
    const { draft, note } = this.#run;
    const budgets = draft.budgetsOf(pod);
    note(pod, pod.node ?? '', { is: this.#whyRefused(budgets), blocks: true, budgets });
  }

  #whyRefused([budget, second]: readonly Budget[]): IncidentKind {
    if (second) return 'budgets-overlap';
    if (!budget?.status || budget.cannotCount) return 'budget-uncountable';
    const { waiting, starting } = this.#replacements;
    const isAwaited = ({ pod, replaces }: Slot): boolean =>
      !!replaces && this.#run.draft.budgetsOf(pod).some(({ selector }) => selector === budget.selector);
    if (budget.status.desiredHealthy >= budget.status.expectedPods) return 'budget-strict';
    return [...waiting.keys(), ...starting.keys()].some(isAwaited) ? 'budget-waits' : 'budget-unready';
  }
}
