/** What a workload's spec and status say of its latest roll, and which of its pods that roll has yet to replace. */
import type { Behaviour, Kind } from '../workload/kinds.ts';
import { REVISION_ANNOTATION } from '../workload/names.ts';
import type { Condition, KubeObject } from '../workload/types.ts';
import { desiredPods, isPaused, type Pace, paceOf } from './pace.ts';
import { isActive, type PodState } from './state/pod.ts';

export interface Roll extends Pace {
  readonly behavesLike: Behaviour;
  /** Its controller has seen the latest spec. Until then, the status is about an earlier one. */
  readonly isObserved: boolean;
  /** Nothing is meant to roll by itself: it is paused, being deleted, or under `OnDelete`. */
  readonly isPaused: boolean;
  /** Differs from one roll of the workload to the next, a rollback too. */
  readonly id: string;
  readonly desired: number;
  /** By its status. A roll with old pods is under way whatever that says. */
  readonly isUnfinished: boolean;
  /** The hash of the new pods, where the status gives it. */
  readonly revision: string | undefined;
  /** Its ReplicaSet cannot create pods, for whatever reason. */
  readonly isRefusedPods: boolean;
  /** The ResourceQuota that refuses a new pod. */
  readonly quota: Refusal | undefined;
}

export interface Refusal {
  readonly name: string;
  /** In milliseconds. */
  readonly since: number;
}

interface RollStatus {
  readonly observedGeneration?: number | string;
  readonly updatedNumberScheduled?: number;
  readonly replicas?: number;
  readonly updatedReplicas?: number;
  readonly currentRevision?: string;
  readonly updateRevision?: string;
  /** Of an Argo Rollout. */
  readonly currentPodHash?: string;
  readonly conditions?: readonly Condition[];
}

const ROLL_ANNOTATIONS = [REVISION_ANNOTATION, 'deprecated.daemonset.template.generation'];

/** No pod has it. */
const NO_POD_YET = '';

export function rollOf(object: KubeObject, kind: Kind): Roll {
  const { metadata } = object;
  const status: RollStatus = object.status ?? {};
  const pace = paceOf(object, kind);
  const conditions = Array.isArray(status.conditions) ? status.conditions : [];
  const [progress, failure] = ['Progressing', 'ReplicaFailure'].map((type) =>
    conditions.find((each: Condition | null) => each?.type === type),
  );
  const desired = desiredPods(object, kind);
  // After a rollback, the condition goes on telling of the last roll until the first pod is made.
  const isComplete = progress?.reason === 'NewReplicaSetAvailable';
  const isOutdated = isComplete && Number(status.replicas) > (status.updatedReplicas ?? 0);
  const named = isOutdated ? undefined : /[Rr]eplica ?[Ss]et "[^"]*-(\w+)"/.exec(progress?.message ?? '')?.[1];
  const revision = status.updateRevision ?? status.currentPodHash ?? named;
  const unfinished: Record<Behaviour, boolean> = {
    Deployment: progress !== undefined && (!isComplete || isOutdated),
    DaemonSet: (status.updatedNumberScheduled ?? 0) < desired,
    StatefulSet: status.currentRevision !== status.updateRevision,
  };
  return {
    behavesLike: kind.behavesLike,
    isObserved: !(Number(status.observedGeneration) < (metadata?.generation ?? 0)),
    isPaused: pace.strategy === 'OnDelete' || isPaused(object) || !!metadata?.deletionTimestamp,
    id: ROLL_ANNOTATIONS.map((key) => metadata?.annotations?.[key]).find(Boolean) ?? revision ?? '',
    desired,
    isUnfinished: unfinished[kind.behavesLike],
    // After a pause, the condition names no ReplicaSet until the roll moves.
    revision: revision ?? (unfinished.Deployment && !status.updatedReplicas ? NO_POD_YET : undefined),
    isRefusedPods: failure?.status === 'True',
    quota: failure?.status === 'True' ? refusalIn(failure.message, Date.parse(failure.lastTransitionTime)) : undefined,
    ...pace,
  };
}

/** Only the quota's name: the rest of such a message may come from another webhook, and quote anything. */
export function refusalIn(message: string | undefined, since: number): Refusal | undefined {
  const name = /exceeded quota: ([a-z0-9.-]+)/.exec(message ?? '')?.[1];
  return name === undefined ? undefined : { name, since: since || 0 };
}

/** A Deployment counts neither a held pod nor a failed one. A DaemonSet passes over a node until its failed pods are gone. */
export function podsByRevision(roll: Roll, all: readonly PodState[]): { oldPods: PodState[]; newPods: PodState[] } {
  const pods = all.filter(
    ({ hold, trouble }) => !hold && (trouble?.is !== 'failed' || roll.behavesLike === 'DaemonSet'),
  );
  const revision = roll.revision ?? guessRevision(pods, roll);
  return {
    oldPods: pods.filter((pod) => pod.revision !== revision),
    newPods: pods.filter((pod) => pod.revision === revision),
  };
}

/** Otherwise a pod in trouble is only an unhealthy pod. A DaemonSet's status is also unfinished while a node joins. */
export function isUnderWay(roll: Roll, pods: readonly PodState[]): boolean {
  if (roll.isPaused) return false;
  const { oldPods } = podsByRevision(roll, pods);
  if (roll.behavesLike === 'DaemonSet') return oldPods.some(({ trouble }) => trouble?.is !== 'failed');
  return roll.isUnfinished || oldPods.filter(isActive).length > roll.partition;
}

function guessRevision(pods: readonly PodState[], { id, isUnfinished }: Roll): string | undefined {
  // After a rollback, pods of an earlier generation have the same hash, and count as new.
  const ofThisRoll = pods.find(({ generation }) => generation === id);
  if (ofThisRoll || (isUnfinished && pods.some(({ generation }) => generation))) return ofThisRoll?.revision;
  // Times are whole seconds. Within one, a pod that does not serve yet is the later.
  const age = ({ created, trouble }: PodState): number => -created - Number(trouble !== undefined);
  return pods.filter(isActive).toSorted((left, right) => age(left) - age(right))[0]?.revision;
}
