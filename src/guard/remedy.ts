/**
 * What the guard does about a stall: widen our surge, give way to Kubernetes' default, or only report.
 *
 * Widening costs no old pod, so it comes first. When in doubt it yields, since the default is what no webhook would have.
 */
import type { GuardOrder } from '../engine/guard-order.ts';
import { limitsOf } from '../model/pace.ts';
import { isActive, type PodState, type Trouble } from '../model/state/pod.ts';
import type { GuardedWorkload } from './digest.ts';
import { nodesOf, type Stall } from './stall.ts';

/** `why` says why no action is taken. */
export type Remedy = { readonly order: GuardOrder } | { readonly why: string };

const NO_HELP: Remedy = { why: 'removing an old pod would not help' };

/** Until one new pod has been ready, the release itself may be bad, and must not reach many more nodes than one. */
const UNPROVEN_NODES = 1;

/** How a roll uses its surge. */
interface SurgeUse {
  /** The new pods that take up surge, and have waited too long. */
  readonly stuck: readonly PodState[];
  /** Whether another that takes up surge may yet turn ready. */
  readonly isUnderWay: boolean;
  /** The `maxSurge` that gets past the stuck ones. Absent where a wider one would start no further pod. */
  readonly wider: number | undefined;
}

const hasTrouble = (pods: readonly PodState[], ...kinds: Trouble['is'][]): boolean =>
  pods.some(({ trouble }) => trouble !== undefined && kinds.includes(trouble.is));

/** For a workload whose surge is ours. Undefined while the roll may yet go on by itself. */
export function remedyFor(stall: Stall, workload: GuardedWorkload): Remedy | undefined {
  const { roll, newPods, oldPods, quota, isOverdue } = stall;
  const { settings, surge } = workload;
  const { revision } = surge;
  const isProven = newPods.some(({ trouble }) => !trouble);
  if (!oldPods.some(isActive) || (!isProven && hasTrouble(newPods, 'unconfigured'))) return NO_HELP;

  const policySurge = roll.maxSurge - (surge.order && 'widenedBy' in surge.order ? surge.order.widenedBy : 0);
  const useOf = roll.behavesLike === 'DaemonSet' ? useOnNodes : useInPool;
  const { stuck, isUnderWay, wider } = useOf(stall, policySurge, settings.widenBy, isProven);
  const isUnready = hasTrouble(stuck, 'unready');
  if (settings.unreadySeconds === 0 && (isUnready || (stuck.length === 0 && !quota))) {
    return { why: 'guard.unreadySeconds is 0' };
  }
  if (wider !== undefined && wider > roll.maxSurge && !quota && (isProven || !isUnready)) {
    return { order: { revision, maxSurge: wider, widenedBy: wider - policySurge } };
  }
  if (isUnderWay) return undefined;

  const mayWaitForOldPod = hasTrouble(stuck, 'unschedulable', 'unstarted', 'unready');
  const isUnexplained = isOverdue && stuck.length === 0;
  if (!quota && !mayWaitForOldPod && !isUnexplained) return NO_HELP;
  if (!defaultStopsOldPod(stall)) return { why: "Kubernetes' default strategy would wait just the same" };
  return { order: { revision, yield: true } };
}

/** A DaemonSet's node with no ready pod uses up `maxUnavailable`. A yield would then only remove the pods that are starting. */
function defaultStopsOldPod({ roll, oldPods, newPods }: Stall): boolean {
  const { maxUnavailable } = limitsOf(roll.behavesLike, roll.desired);
  if (roll.behavesLike !== 'DaemonSet') return maxUnavailable > 0;
  // An old pod that is not ready goes at no cost.
  if (oldPods.some((pod) => pod.trouble && isActive(pod))) return true;
  const pods = [...oldPods, ...newPods];
  const served = nodesOf(pods.filter(({ trouble }) => !trouble));
  // A node that is no longer to have a pod may still have one.
  return maxUnavailable > Math.min(nodesOf(pods).size, roll.desired) - served.size;
}

/** In a DaemonSet, a node takes up surge while it has two pods, a failed one included. */
function useOnNodes(
  { stuck, oldPods, newPods }: Stall,
  policySurge: number,
  widenBy: number,
  isProven: boolean,
): SurgeUse {
  const reached = nodesOf(newPods.filter(({ trouble }) => trouble?.is !== 'terminating'));
  const behind = nodesOf(oldPods.filter(isActive));
  const isNew = new Set(newPods);
  const surging = stuck.filter(
    (pod) => pod.trouble.is === 'failed' || (isNew.has(pod) && isActive(pod) && behind.has(pod.node ?? '')),
  );
  const stuckNodes = nodesOf(surging);
  const others = [...behind].filter((node) => !stuckNodes.has(node));
  const passable = Math.min(stuckNodes.size, widenBy, isProven ? Infinity : UNPROVEN_NODES);
  return {
    stuck: surging,
    isUnderWay: others.some((node) => reached.has(node)),
    wider: others.some((node) => !reached.has(node)) ? policySurge + passable : undefined,
  };
}

/** Kubernetes' default starts `maxSurge + maxUnavailable` pods at once, so a roll that widens starts at least as many. */
function useInPool({ roll, stuck, newPods }: Stall, policySurge: number, widenBy: number, isProven: boolean): SurgeUse {
  const active = newPods.filter(isActive);
  const surging = stuck.filter(isActive);
  const { maxSurge, maxUnavailable } = limitsOf(roll.behavesLike, roll.desired);
  const hasRoom = surging.length > 0 && !hasTrouble(active, 'unschedulable');
  const passing = isProven ? policySurge + Math.min(surging.length, widenBy) : 0;
  return {
    stuck: surging,
    isUnderWay: active.filter(({ trouble }) => trouble).length > surging.length,
    wider:
      hasRoom && widenBy > 0 && active.length < roll.desired ? Math.max(maxSurge + maxUnavailable, passing) : undefined,
  };
}
