/**
 * Whether an eviction is held, released or handed back. The webhook, the guard and the outlook all ask here.
 *
 * A hold makes an eviction go as the Deployment's own rollout would: the replacement first.
 */
import type { EvictionSettings, Settings } from '../policy/settings.ts';
import type { RuleInput } from '../rules/rule.ts';
import { hazardsAmong } from '../rules/surge/hazards.ts';
import { findHazards } from '../rules/surge/surge.ts';
import { DEPLOYMENT } from '../workload/kinds.ts';
import { selects } from '../workload/label-selector.ts';
import type { KubeObject, LabelSelector, Optional } from '../workload/types.ts';
import { isZero } from '../workload/workload.ts';
import { allowsNoEviction, type Budget } from './budget.ts';
import { podsByRevision, type Roll, rollOf } from './roll.ts';
import { type Hold, withoutRevision } from './state/hold-mark.ts';
import { isLeaving, type NodeState } from './state/node.ts';
import { isAvailable, type PodState } from './state/pod.ts';

/** What a Deployment and the policy say about holding its pods. */
export interface HoldTerms extends EvictionSettings {
  readonly roll: Roll;
  /** Why it must not have an extra pod on another node, if so. */
  readonly whyNoExtraPod: string | undefined;
}

/** What the webhook reads besides, while a client waits for its answer. */
export interface Eviction {
  /** Those that select the pod. */
  readonly budgets: readonly Budget[];
  /** One of them counts other workloads' ready pods too. */
  readonly sharesBudget: boolean;
  readonly serviceSelectors: readonly LabelSelector[];
  /** Whether a node and the quotas can take a replacement, as far as is known. */
  readonly hasRoom: boolean;
  readonly hasAutoscaler: boolean;
  /** When this pod's eviction was first made to wait. */
  readonly waitingSince: number | undefined;
}

export interface HoldState {
  readonly pod: PodState;
  /** Absent for a pod of no Deployment. In a namespace that does not enforce, `holdSeconds` is 0. */
  readonly terms: HoldTerms | undefined;
  /** All of the Deployment's, this one among them. */
  readonly pods: readonly PodState[];
  readonly node: NodeState | undefined;
}

export type HoldVerdict =
  /** The pod is, or gets, detached. `ready` of the `needs` other pods are there. */
  | { readonly is: 'held'; readonly hold: Hold; readonly ready: number }
  /** The client must wait, and nothing is started for it. */
  | { readonly is: 'refused'; readonly why: string }
  /** A held pod goes back to its ReplicaSet. An eviction goes on to the pod's budget, as it does in the cases below. */
  | { readonly is: 'handBack'; readonly why: string; readonly isRefused?: true }
  | { readonly is: 'notHeld' | 'released'; readonly why: string }
  | { readonly is: 'expired' };

/** Pod times are whole seconds, and endpoints follow a moment later. */
const SETTLE_SECONDS = 2;
/** The clocks of two replicas may differ. A mark from further in the future was not made by one. */
const SKEW_MILLISECONDS = 5000;
/** How long a ReplicaSet and a budget get to catch up with a hand-back. */
const CATCH_UP_MILLISECONDS = 5000;
/** While something else refuses a pod's eviction, each new hold starts a replacement for nothing. */
const REFUSAL_MILLISECONDS = 3_600_000;
/** The other hazards concern two pods on one node, or room, of which `fit` and the scheduler are the judges. */
const HAZARDS_ON_ANY_NODE: readonly string[] = ['volumeClaim', 'fixedAddress', 'quota'];

/** `input` takes every value of `object` for the owner's. */
export function holdTermsOf(object: KubeObject, input: RuleInput, settings: Settings): HoldTerms {
  return {
    ...settings.eviction,
    roll: rollOf(object, input.kind),
    whyNoExtraPod: whyNoExtraPod(object, input, settings),
  };
}

function whyNoExtraPod(object: KubeObject, input: RuleInput, { skip, surge }: Settings): string | undefined {
  if (input.kind !== DEPLOYMENT) return 'it is not a Deployment';
  if (object.metadata?.deletionTimestamp) return 'its Deployment is being deleted';
  if (!input.rolling || isZero(input.writtenSurge.maxSurge)) return 'its strategy never runs an extra pod';
  if (isZero(surge.deployment) || skip.includes('surge')) return 'surge is switched off for it';
  const { nodeName, resourceClaims } = input.template.spec;
  if (nodeName) return 'its nodeName allows no other node';
  const hazard = hazardsAmong(findHazards(input, surge)).find(
    ({ name }) => HAZARDS_ON_ANY_NODE.includes(name) || (name === 'device' && resourceClaims?.length),
  );
  return hazard && `it has the hazard ${hazard.name}`;
}

/** How long a hold lasts at the least, where a new pod takes `readySeconds` to turn ready. */
export const leastHoldSeconds = ({ roll }: HoldTerms, readySeconds: number): number =>
  readySeconds + Math.max(roll.minReadySeconds, SETTLE_SECONDS);

/** While a budget refuses the eviction, a late replacement may still satisfy it. But no extra pod stays for ever. */
export const longestHoldSeconds = ({ holdSeconds, handBackSeconds }: HoldTerms): number =>
  holdSeconds + handBackSeconds;

/** Held pods leave in the order in which they were held, so no two count on each other. */
function countReplacements({ pod, pods }: HoldState, terms: HoldTerms, readySeconds: number, now: number): number {
  const outlasts = ({ hold, name }: PodState): boolean =>
    !hold || (!!pod.hold && (hold.since === pod.hold.since ? name > pod.name : hold.since > pod.hold.since));
  const seconds = leastHoldSeconds(terms, readySeconds);
  return pods.filter((other) => other.name !== pod.name && outlasts(other) && isAvailable(other, seconds, now)).length;
}

const hasUnschedulable = (pods: readonly PodState[]): boolean =>
  pods.some(({ trouble }) => trouble?.is === 'unschedulable');

/**
 * After a hand-back, the ReplicaSet removes a pod that the budget, and any other held pod, still count on. An eviction
 * in that moment could take the last ready pod. The time is by the API server's clock, which may be ahead.
 */
export const isJustHandedBack = ({ handedBackAt = Infinity }: PodState, now: number): boolean =>
  Math.abs(now - handedBackAt) < CATCH_UP_MILLISECONDS;

/**
 * Why an eviction goes through, where a hand-back at that same moment would have the ReplicaSet remove the ready pod
 * that the eviction counts on. So the client goes first. The mark is no longer renewed, and in time looks abandoned.
 */
function whyNoLongerNeeded(state: HoldState, terms: HoldTerms, now: number): string | undefined {
  if (terms.holdSeconds === 0) return 'holds are switched off for it';
  const { desired } = terms.roll;
  const isSurplus =
    desired > 0 && desired < (state.pod.hold?.needs ?? 0) && countReplacements(state, terms, 0, now) >= desired;
  return isSurplus ? 'its Deployment was scaled down' : undefined;
}

/** Why a hold neither starts nor goes on. */
function whyNoHold(state: HoldState, terms: HoldTerms, now: number): string | undefined {
  const { pod, pods, node } = state;
  const { roll } = terms;
  if (!node || !isLeaving(node)) return 'its node is not being drained';
  if (pod.trouble) return 'it is not ready';
  if (terms.whyNoExtraPod) return terms.whyNoExtraPod;
  // A ReplicaSet that is refused tries again ever more rarely, so each second of waiting would prolong the gap.
  if (roll.isRefusedPods) return 'its ReplicaSet cannot create pods';

  if (pod.hold && roll.desired === 0) return 'its Deployment was scaled to zero';
  const { oldPods, newPods } = podsByRevision(
    roll,
    pods.map((each) => (each.hold ? { ...each, hold: undefined } : each)),
  );
  const isOutdated = !roll.isPaused && oldPods.some(({ name }) => name === pod.name);
  const updated = countReplacements({ ...state, pods: newPods }, terms, 0, now);
  const isInTheWay = isOutdated && (updated >= roll.desired - roll.maxUnavailable || hasUnschedulable(newPods));
  return isInTheWay ? 'it is in the way of a rollout' : undefined;
}

/** For a held pod that no client is asking about at this moment. */
export function judgeHeldPod(state: HoldState, hold: Hold, now: number): HoldVerdict {
  const { terms } = state;
  if (!terms) return { is: 'handBack', why: 'its Deployment is gone' };
  const { handBackSeconds, roll } = terms;
  const isAbandoned = now - hold.asked > handBackSeconds * 1000 || hold.asked > now + SKEW_MILLISECONDS;
  const held = { is: 'held', hold, ready: countReplacements(state, terms, 0, now) } as const;
  const unneeded = whyNoLongerNeeded(state, terms, now);
  if (unneeded) return isAbandoned ? { is: 'handBack', why: unneeded } : held;
  const why = whyNoHold(state, terms, now);
  if (why) return { is: 'handBack', why };
  if (isAbandoned) return { is: 'handBack', why: `no client has asked to evict it for ${handBackSeconds}s` };
  if (countReplacements(state, terms, handBackSeconds, now) >= Math.min(hold.needs, roll.desired)) {
    return {
      is: 'handBack',
      why: 'its replacement is ready, and something else refuses its eviction',
      isRefused: true,
    };
  }
  if (now - hold.since > longestHoldSeconds(terms) * 1000) {
    return {
      is: 'handBack',
      why: 'eviction.holdSeconds have passed, and something else refuses its eviction',
      isRefused: true,
    };
  }
  return held;
}

export function judgeEviction(state: HoldState, eviction: Eviction, now: number): HoldVerdict {
  const { pod, pods, terms } = state;
  const forbidding = eviction.budgets.find(allowsNoEviction);
  // The replacement would satisfy such a budget, and get the pod past it.
  if (pod.hold && forbidding && !pod.trouble)
    return { is: 'refused', why: `the budget ${forbidding.name} allows no eviction` };
  const letGo = pod.hold ? 'handBack' : 'notHeld';
  if (!terms) return { is: letGo, why: 'it belongs to no Deployment' };
  if (terms.holdSeconds === 0) return { is: letGo, why: 'eviction.holdSeconds is 0' };
  const hasTime = now - (eviction.waitingSince ?? now) < longestHoldSeconds(terms) * 1000 + CATCH_UP_MILLISECONDS;
  if (hasTime && pods.some((each) => isJustHandedBack(each, now))) {
    return { is: 'refused', why: 'its ReplicaSet has just got a held pod back' };
  }
  const why = whyNoLongerNeeded(state, terms, now) ?? whyNoHold(state, terms, now);
  if (why) return { is: letGo, why };
  const obstacle = pod.hold ? undefined : whyNotStarted(state, terms, eviction, now);
  return obstacle ? { is: 'notHeld', why: obstacle } : judgeWait(state, terms, eviction, now);
}

function judgeWait(state: HoldState, terms: HoldTerms, eviction: Eviction, now: number): HoldVerdict {
  const { pod, pods } = state;
  const letGo = pod.hold ? 'released' : 'notHeld';
  const { desired } = terms.roll;
  const needs = Math.min(pod.hold?.needs ?? pods.filter(({ trouble }) => !trouble).length, desired);
  const ready = countReplacements(state, terms, 0, now);
  // A ReplicaSet with too many pods is about to remove one, which may be the one that this pod counts on.
  const siblings = pods.filter(({ hold, trouble, revision }) => !hold && !trouble && revision === pod.revision);
  const isShrinking = !pod.hold && desired > 0 && siblings.length > desired;
  if (ready >= needs && !isShrinking) return { is: letGo, why: 'enough other pods are ready' };
  if (hasUnschedulable(pods) && !eviction.hasAutoscaler) {
    return { is: letGo, why: 'no node can take its replacement' };
  }
  const since = Math.min(pod.hold?.since ?? now, eviction.waitingSince ?? Infinity);
  if (now - since >= terms.holdSeconds * 1000 || since > now + SKEW_MILLISECONDS) return { is: 'expired' };
  const unobserved = eviction.budgets.find(({ status }) => !status);
  if (unobserved && !pod.hold) return { is: 'refused', why: `the budget ${unobserved.name} has no current status yet` };
  return { is: 'held', hold: { since: pod.hold?.since ?? since, asked: now, needs }, ready };
}

function whyNotStarted({ pod }: HoldState, terms: HoldTerms, eviction: Eviction, now: number): string | undefined {
  const { labels, refusedAt = -Infinity } = pod;
  const { budgets, serviceSelectors, hasRoom } = eviction;
  const wouldLose = (selector: Optional<LabelSelector>): boolean =>
    selects(selector, labels) && !selects(selector, withoutRevision(labels));
  // Where one more ready pod would not do either, the answer is the budget's, and nothing need be started.
  const isHopeless = (budget: Budget): boolean =>
    allowsNoEviction(budget) ||
    budget.cannotCount ||
    (!!budget.status && budget.status.currentHealthy < budget.status.desiredHealthy);
  if (now - refusedAt < REFUSAL_MILLISECONDS) return 'something else refused its eviction during its last hold';
  if (terms.roll.desired > terms.maxReplicas) return 'it has more replicas than eviction.maxReplicas';
  if (budgets.length > 1 || budgets.some(isHopeless)) return 'a budget refuses its eviction either way';
  // The replacement would count for the other workloads under that budget too, and let their pods go.
  if (eviction.sharesBudget) return "its budget also counts other workloads' pods";
  if ([...serviceSelectors, ...budgets.map(({ selector }) => selector)].some(wouldLose)) {
    return `a Service or a budget selects it by ${DEPLOYMENT.revisionLabel}`;
  }
  return hasRoom ? undefined : 'there is no room for a replacement';
}
