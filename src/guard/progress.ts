/** The clock of a stall. Progress means that more updated pods are available, and nothing else restarts it. */
import { isUnderWay, podsByRevision } from '../model/roll.ts';
import { isAvailable, type PodState } from '../model/state/pod.ts';
import type { GuardedWorkload } from './digest.ts';

export interface Progress {
  /** The digest of the template that it is about. */
  readonly revision: string;
  /** The most updated pods that have been available at once, so that a pod that comes and goes counts once. */
  readonly available: number;
  /** When that last rose, or the roll began. Absent while nothing rolls. */
  readonly at?: number;
}

export function trackProgress(
  earlier: Progress | undefined,
  { roll, surge: { revision } }: GuardedWorkload,
  pods: readonly PodState[],
  now: number,
): Progress | undefined {
  // Any edit of a Deployment, an annotation too, goes unobserved for a moment.
  if (!roll.isObserved) return earlier;
  if (!isUnderWay(roll, pods)) return { revision, available: 0 };
  const { newPods } = podsByRevision(roll, pods);
  const available = newPods.filter((pod) => isAvailable(pod, roll.minReadySeconds, now)).length;
  if (!earlier) {
    // The guard has just started, in the middle of this roll.
    const latest = newPods.reduce((time, pod) => Math.max(time, pod.readySince ?? pod.created), 0);
    return { revision, available, at: latest || now };
  }
  const standsStill = earlier.revision === revision && earlier.at !== undefined && available <= earlier.available;
  return standsStill ? earlier : { revision, available, at: now };
}
