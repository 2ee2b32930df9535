/** The marks on a held pod, and the patches that put them there and take them away. */
import { parseEmbeddedJson } from '../../workload/bounded-json.ts';
import { DEPLOYMENT } from '../../workload/kinds.ts';
import { annotationPath, managersOf, owns } from '../../workload/managed-fields.ts';
import {
  GUARD_FIELD_MANAGER,
  HELD_LABEL,
  HOLD_ANNOTATION,
  OWN_FIELD_MANAGER,
  REFUSED_FIELD_MANAGER,
} from '../../workload/names.ts';
import type { KubeObject, OwnerReference } from '../../workload/types.ts';
import { controllerOf } from '../../workload/workload.ts';
import { kindOf, type Owner } from '../owner.ts';

/** Times are in milliseconds. */
export interface Hold {
  readonly since: number;
  /** When a client last asked for the eviction, to within a quarter of `handBackSeconds`. */
  readonly asked: number;
  /** How many other pods must be ready: as many as were ready with it, up to the replica count. */
  readonly needs: number;
}

const HOLD_VERSION = 1;
const REVISION_LABEL = DEPLOYMENT.revisionLabel as string;
/** Its time is up, and its client is gone. */
const OVER: Hold = { since: 0, asked: 0, needs: 1 };

/** A tenant can write any JSON in a mark, and not all of it can be made a string. */
const millisecondsOf = (time: unknown): number => (typeof time === 'string' && Date.parse(time)) || 0;

/** By the prefix that a ReplicaSet gives its pods' names, which is all that still shows it once a pod is detached. */
export function originOf(pod: KubeObject): (Owner & { readonly replicaSet: string }) | undefined {
  const [, replicaSet, name, revision] = /^((.+)-([^-]+))-$/.exec(pod.metadata?.generateName ?? '') ?? [];
  return replicaSet && name ? { kind: DEPLOYMENT.kind, name, revision, replicaSet } : undefined;
}

/**
 * Undefined unless we detached the pod. Its Deployment may have been deleted with orphans since.
 * The chart's hand-back fence has to accept every pod that has a hold.
 */
export function holdOn(pod: KubeObject): Hold | undefined {
  const ours = managersOf(pod).find(({ manager }) => manager === OWN_FIELD_MANAGER);
  const controller = controllerOf(pod);
  // An orphan that has its revision is one that a ReplicaSet would adopt, whatever we did to it in the past.
  const isDetached = controller ? kindOf(controller, [DEPLOYMENT]) : !pod.metadata?.labels?.[REVISION_LABEL];
  if (!isDetached || !originOf(pod)) return undefined;
  // With its managedFields cleared, only the label shows that it was held.
  if (!ours) return managersOf(pod).length === 0 && pod.metadata?.labels?.[HELD_LABEL] ? OVER : undefined;
  // Whoever edits a mark becomes its manager. Such a mark holds nothing, and the pod still has to go back.
  if (!owns(ours, annotationPath(HOLD_ANNOTATION)) || !pod.metadata?.labels?.[HELD_LABEL]) return OVER;
  const { v, since, asked = since, needs } = parseEmbeddedJson(pod.metadata.annotations?.[HOLD_ANNOTATION] ?? '') ?? {};
  if (v !== HOLD_VERSION || typeof needs !== 'number') return OVER;
  return { since: millisecondsOf(since), asked: millisecondsOf(asked), needs };
}

/** managedFields keeps these times, with no mark to clean up. */
export interface HandBackTimes {
  /** When it was last handed back, or was marked to make way for a pod that was. */
  readonly handedBackAt?: number | undefined;
  /** When it was handed back because something else refused its eviction. */
  readonly refusedAt?: number | undefined;
}

export function handBackTimesOf(pod: KubeObject): HandBackTimes {
  const timeOf = (name: string): number =>
    millisecondsOf(managersOf(pod).find(({ manager }) => manager === name)?.time);
  const refusedAt = timeOf(REFUSED_FIELD_MANAGER);
  return {
    handedBackAt: Math.max(timeOf(GUARD_FIELD_MANAGER), refusedAt) || undefined,
    refusedAt: refusedAt || undefined,
  };
}

const referenceTo = (kind: string, { metadata }: KubeObject): OwnerReference => ({
  apiVersion: 'apps/v1',
  kind,
  name: String(metadata?.name),
  uid: String(metadata?.uid),
  controller: true,
});

/** A merge patch, which fails if the pod has changed. */
function patchOf(pod: KubeObject, controller: object, labels: object, mark: string | null): object {
  const { resourceVersion, ownerReferences } = pod.metadata ?? {};
  const others = ownerReferences?.filter((owner) => !owner.controller) ?? [];
  const annotations = { [HOLD_ANNOTATION]: mark };
  return { metadata: { resourceVersion, labels, annotations, ownerReferences: [...others, controller] } };
}

/**
 * Takes the pod out of its ReplicaSet, which then starts another. It stays in its Services and budgets, and keeps a
 * controller, so that it goes with its Deployment and `kubectl drain` needs no `--force`. It also renews a mark.
 */
export function detachment(pod: KubeObject, deployment: KubeObject, { since, asked, needs }: Hold): object {
  const controller = referenceTo(DEPLOYMENT.kind, deployment);
  const times = { since: new Date(since).toISOString(), asked: new Date(asked).toISOString() };
  const mark = JSON.stringify({ v: HOLD_VERSION, deployment: controller.name, ...times, needs });
  return patchOf(pod, controller, { [REVISION_LABEL]: null, [HELD_LABEL]: 'true' }, mark);
}

/** The garbage collector deletes a pod whose controller does not exist, as it would have done when that went. */
const NO_SUCH_UID = '00000000-0000-0000-0000-000000000000';

/** Puts a held pod back into its ReplicaSet, which then does what it would have done. */
export function handBack(pod: KubeObject, replicaSet: KubeObject | undefined): object {
  const { replicaSet: name, revision } = originOf(pod) ?? {};
  const controller = referenceTo('ReplicaSet', replicaSet ?? { metadata: { name, uid: NO_SUCH_UID } });
  return patchOf(
    pod,
    { ...controller, blockOwnerDeletion: true },
    { [REVISION_LABEL]: revision, [HELD_LABEL]: null },
    null,
  );
}

/** The labels that a pod has while it is detached. */
export function withoutRevision<Labels extends object>(labels: Labels): Labels {
  return { ...labels, [REVISION_LABEL]: undefined };
}
