/** What the guard does about one workload, now. It does no I/O. */
import type { Notice } from '../cluster/notices.ts';
import { formatOrder, type GuardOrder, MAX_REJECTING_NODES } from '../engine/guard-order.ts';
import { isUnderWay, podsByRevision } from '../model/roll.ts';
import type { NodeState } from '../model/state/node.ts';
import type { PodState } from '../model/state/pod.ts';
import { BUILT_IN_SETTINGS } from '../policy/settings.ts';
import { deepEqual } from '../workload/json.ts';
import { eventsToRead, type LastEvents, withCauses } from './causes.ts';
import type { GuardedWorkload } from './digest.ts';
import * as messages from './messages.ts';
import type { Progress } from './progress.ts';
import { rejectingNodes } from './rejections.ts';
import { type Remedy, remedyFor } from './remedy.ts';
import { findStall, nodesOf, type Stall, samePatience } from './stall.ts';

export interface GuardState {
  readonly workload: GuardedWorkload;
  readonly pods: readonly PodState[];
  readonly nodes: ReadonlyMap<string, NodeState>;
  readonly progress: Progress | undefined;
  readonly events: LastEvents;
  /** Why no order can be given now: the namespace's mode, a dry run, or a write that has just failed. */
  readonly whyNoOrder: string | undefined;
}

export type Report = Omit<Notice, 'about'>;

export type Action =
  /** `report` follows once the webhook has carried it out. */
  | { readonly do: 'order'; readonly order: GuardOrder; readonly report?: Report }
  /** Given again at each look for as long as it holds. */
  | { readonly do: 'report'; readonly report: Report }
  | { readonly do: 'readEvents'; readonly uid: string };

export function decide(state: GuardState, now: number): Action[] {
  const { workload, pods, nodes } = state;
  const { roll, surge } = workload;
  const known = surge.order && 'rejecting' in surge.order ? surge.order.rejecting : undefined;
  const mayLoop = roll.behavesLike === 'DaemonSet' && (roll.maxSurge > 0 || surge.isOurs);
  const rejecting = mayLoop ? rejectingNodes(pods, nodes, known ?? [], workload.daemonNodes) : [];
  if (rejecting.length > 0) return endRejectionLoop(state, rejecting.slice(0, MAX_REJECTING_NODES));

  const isOver = roll.isObserved && !roll.isPaused && !isUnderWay(roll, pods);
  const isSpent = surge.order && (isOver || !('revision' in surge.order));
  if (isSpent && !state.whyNoOrder) return [{ do: 'order', order: closingOrder(state) }];
  return freeStall(state, now);
}

/** A node that was updated in place takes up no surge, so surge would take a release that may be bad to one more node. */
function closingOrder({ workload: { roll, surge }, pods }: GuardState): GuardOrder {
  const isUnproven = isUnderWay(roll, pods) && podsByRevision(roll, pods).newPods.every(({ trouble }) => trouble);
  const wasInPlace = surge.order && 'rejecting' in surge.order;
  return wasInPlace && isUnproven ? { revision: surge.revision, yield: true } : { lift: true };
}

const whyNotOurs = ({ surge }: GuardedWorkload): string =>
  surge.order && 'yield' in surge.order
    ? "Kubernetes' default strategy applies already"
    : 'steadyroll did not add a surge to it';

function whyNoAction({ workload, whyNoOrder }: GuardState): string | undefined {
  if (!workload.surge.isOurs) return whyNotOurs(workload);
  return workload.settings.stalledSeconds === 0 ? 'guard.stalledSeconds is 0' : whyNoOrder;
}

/** A node with no ready pod uses up `maxUnavailable`, so the other nodes need one more to go on. */
function endRejectionLoop(state: GuardState, rejecting: readonly string[]): Action[] {
  const { workload, pods } = state;
  const serving = nodesOf(pods.filter(({ trouble }) => !trouble));
  const order = { rejecting, maxUnavailable: 1 + rejecting.filter((node) => !serving.has(node)).length };
  if (workload.surge.isOurs && deepEqual(order, workload.surge.order) && !workload.surge.isOrderMissed) return [];
  const why = whyNoAction(state);
  if (!why) {
    const message = messages.surgeSuspended(rejecting, pods);
    return [{ do: 'order', order, report: { reason: 'SurgeSuspended', topic: rejecting.join(), message } }];
  }
  if (workload.roll.maxSurge === 0) return [];
  const message = messages.podsRejected(rejecting, pods, workload.surge.isOurs, why);
  return [{ do: 'report', report: { reason: 'PodsRejected', topic: why, message } }];
}

function freeStall(state: GuardState, now: number): Action[] {
  const { workload, progress } = state;
  const { roll, surge, settings } = workload;
  // With 0 the guard takes no action, but still reports the stall.
  const stalled = settings.stalledSeconds || BUILT_IN_SETTINGS.guard.stalledSeconds;
  const unready = settings.unreadySeconds || BUILT_IN_SETTINGS.guard.unreadySeconds;
  const waited = (now - (progress?.at ?? now)) / 1000;
  if (waited < stalled) return [];
  const unread = eventsToRead(state, now);
  if (unread.length > 0) return unread.map((uid) => ({ do: 'readEvents', uid }));

  // Pods that are replaced or flap never wait long, and the roll stands still all the same.
  const isOverdue = waited >= 2 * Math.max(stalled, unready) + roll.minReadySeconds;
  const explained = withCauses(state);
  const stall = findStall(explained.roll, explained.pods, {
    now,
    seconds: { ...samePatience(stalled), unready },
    isOverdue,
  });
  if (!stall) return [];
  const missed = surge.isOrderMissed && surge.order && { order: surge.order };
  const remedy = surge.isOurs ? missed || remedyFor(stall, workload) : { why: whyNotOurs(workload) };
  return remedy ? [actionOn(stall, remedy, whyNoAction(state), now)] : [];
}

function actionOn(stall: Stall, remedy: Remedy, whyNot: string | undefined, now: number): Action {
  const { id } = stall.roll;
  if ('why' in remedy) {
    const topic = `${id} ${stall.stuck[0]?.trouble.is} ${remedy.why}`;
    const message = messages.rolloutStalled(stall, remedy.why, now);
    return { do: 'report', report: { reason: 'RolloutStalled', topic, message } };
  }
  if (whyNot) return actionOn(stall, { why: whyNot }, undefined, now);
  const { order } = remedy;
  const reason = 'yield' in order ? 'SurgeYielded' : 'SurgeWidened';
  const message = messages.surgeMoved(stall, order, now);
  return { do: 'order', order, report: { reason, topic: `${id} ${formatOrder(order)}`, message } };
}
