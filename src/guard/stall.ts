/** Whether a roll has stalled, and on what. The guard, `audit --cluster` and `adopt` all ask here. It does no I/O. */
import { isUnderWay, podsByRevision, type Refusal, type Roll } from '../model/roll.ts';
import { type PodState, TROUBLES, type Trouble } from '../model/state/pod.ts';

export interface Patience {
  /** In milliseconds. */
  readonly now: number;
  /** How long each trouble may last. A refusal by a quota gets as long as a pod that is unschedulable. */
  readonly seconds: Readonly<Record<Trouble['is'], number>>;
  /** The roll has stood still for so long that it has stalled, whatever its pods show. */
  readonly isOverdue?: boolean;
}

export const samePatience = (seconds: number): Patience['seconds'] =>
  Object.fromEntries(TROUBLES.map((is) => [is, seconds])) as Patience['seconds'];

export type TroubledPod = PodState & { readonly trouble: Trouble };

export interface Stall {
  readonly roll: Roll;
  /** The most telling first. Empty when no pod shows the cause. */
  readonly stuck: readonly TroubledPod[];
  readonly quota: Refusal | undefined;
  readonly isOverdue: boolean;
  readonly oldPods: readonly PodState[];
  readonly newPods: readonly PodState[];
}

export function findStall(roll: Roll, pods: readonly PodState[], patience: Patience): Stall | undefined {
  if (!roll.isObserved || !isUnderWay(roll, pods)) return undefined;
  const { now, seconds } = patience;
  const { oldPods, newPods } = podsByRevision(roll, pods);
  // An old pod that is on its way out may be about to make room. In a DaemonSet, only on its own node.
  const leaving = oldPods.filter(({ trouble }) => trouble?.is === 'terminating' && trouble.since > now);
  const mayWaitForIt = (is: Trouble['is']): boolean =>
    roll.behavesLike !== 'DaemonSet' && leaving.length > 0 && is !== 'unpulled' && is !== 'unconfigured';

  // A pod that is about to pull its image looks like any other that has not started.
  const isOverdue =
    !!patience.isOverdue && leaving.length === 0 && !newPods.some(({ trouble }) => trouble?.is === 'unpulled');
  const hasLasted = (since: number, is: Trouble['is']): boolean =>
    !mayWaitForIt(is) && (isOverdue || now - since >= seconds[is] * 1000);
  // A Deployment removes its unhealthy old pods first, so they hold nothing up.
  const suspects =
    roll.behavesLike !== 'Deployment' && oldPods.length > roll.partition ? [...newPods, ...oldPods] : newPods;
  const stuck = TROUBLES.flatMap((is) =>
    suspects.filter(
      (pod): pod is TroubledPod =>
        pod.trouble?.is === is && hasLasted(pod.trouble.since + (pod.trouble.extraMilliseconds ?? 0), is),
    ),
  );
  const quota = roll.quota && hasLasted(roll.quota.since, 'unschedulable') ? roll.quota : undefined;
  return stuck.length > 0 || quota || isOverdue ? { roll, stuck, quota, isOverdue, oldPods, newPods } : undefined;
}

export const nodesOf = (pods: readonly PodState[]): Set<string> => new Set(pods.map(({ node }) => node ?? '(unknown)'));
