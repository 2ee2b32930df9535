/** Causes that no status shows, only Events: a slow pull, a volume that does not mount, a quota that refuses a DaemonSet. */
import { type Roll, refusalIn } from '../model/roll.ts';
import type { PodState, Trouble } from '../model/state/pod.ts';
import type { GuardedWorkload } from './digest.ts';

export interface LastEvent {
  /** In milliseconds. */
  readonly readAt: number;
  /** Both are absent for an object that has no Event. */
  readonly reason?: string | undefined;
  readonly message?: string | undefined;
}

/** By the uid of the pod or workload that each is about. */
export type LastEvents = ReadonlyMap<string, LastEvent>;

interface Subject {
  readonly workload: GuardedWorkload;
  readonly pods: readonly PodState[];
  readonly events: LastEvents;
}

/** A cause can begin or end with no change to its object. */
export const REREAD_MILLISECONDS = 60_000;
/** A large image takes minutes, and is then worth telling of. */
const PULL_MILLISECONDS = 300_000;
const MISSING_SOURCE = /(configmap|secret) "[-.a-z0-9]+" not found|references non-existent \w+ key/;

export function eventsToRead({ workload, pods, events }: Subject, now: number): string[] {
  const unstarted = pods.filter(({ trouble }) => trouble?.is === 'unstarted');
  return [...(workload.roll.behavesLike === 'DaemonSet' ? [workload] : []), ...unstarted]
    .map(({ uid = '' }) => uid)
    .filter((uid) => now - (events.get(uid)?.readAt ?? -Infinity) >= REREAD_MILLISECONDS);
}

export function withCauses({ workload, pods, events }: Subject): { roll: Roll; pods: PodState[] } {
  const { roll, uid = '' } = workload;
  return {
    roll: { ...roll, quota: roll.quota ?? refusalIn(events.get(uid)?.message, 0) },
    pods: pods.map((pod) =>
      pod.trouble?.is === 'unstarted' ? { ...pod, trouble: whyUnstarted(pod.trouble, events.get(pod.uid ?? '')) } : pod,
    ),
  };
}

/** It quotes only what it recognises, since an Event may hold anything. */
function whyUnstarted(trouble: Trouble, event: LastEvent | undefined): Trouble {
  const { reason, message = '' } = event ?? {};
  const { since } = trouble;
  if (reason === 'Pulling')
    return { is: 'unpulled', since, extraMilliseconds: PULL_MILLISECONDS, detail: 'still pulling its image' };
  if (reason !== 'FailedMount' && reason !== 'FailedAttachVolume') return trouble;
  const missing = MISSING_SOURCE.exec(message)?.[0];
  return missing ? { is: 'unconfigured', since, detail: missing } : { ...trouble, detail: reason };
}
