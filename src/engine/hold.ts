/** Holding an eviction: which Deployments may have a second pod for a while, and the mark on a pod that is held. */
import { isName } from '../fields/field.ts';
import type { Settings } from '../policy/settings.ts';
import type { RuleInput } from '../rules/rule.ts';
import { findHazards } from '../rules/surge/surge.ts';
import { parseEmbeddedJson } from '../workload/bounded-json.ts';
import { type Kind, KNOWN_KINDS } from '../workload/kinds.ts';
import { managersOf } from '../workload/managed-fields.ts';
import { HELD_LABEL, HOLD_ANNOTATION, OWN_FIELD_MANAGER } from '../workload/names.ts';
import type { KubeObject, OwnerReference } from '../workload/types.ts';
import { controllerOf, isZero } from '../workload/workload.ts';
import { annotationOf } from './annotation.ts';

export const DEPLOYMENT = KNOWN_KINDS.find(({ kind }) => kind === 'Deployment') as Kind;

/** Whether the workload's own rollout may start a pod before it stops one. `input` takes every value for the owner's. */
export function mayDouble(input: RuleInput, { skip, surge }: Settings): boolean {
  const surges = input.rolling && !isZero(input.writtenSurge.maxSurge) && !isZero(surge.deployment);
  return input.kind === DEPLOYMENT && surges && !skip.includes('surge') && findHazards(input, surge).length === 0;
}

export interface Hold {
  readonly deployment: string;
  /** In milliseconds. */
  readonly since: number;
  /** How many other pods must be ready: as many as were ready with it, up to the replica count. */
  readonly needs: number;
  /** The Deployment's revision that the pod is of, such as `3`. */
  readonly revision?: string | undefined;
}

const HOLD_VERSION = 1;

/** Undefined unless we detached the pod. A pod that only inherits the marks from a template has its ReplicaSet still. */
export function holdOn(pod: KubeObject): Hold | undefined {
  const controller = controllerOf(pod);
  if (pod.metadata?.labels?.[HELD_LABEL] === undefined || (controller && controller.kind !== DEPLOYMENT.kind))
    return undefined;
  if (!managersOf(pod).some(({ manager }) => manager === OWN_FIELD_MANAGER)) return undefined;
  const { v, deployment, since, needs, revision } = parseEmbeddedJson(annotationOf(pod, HOLD_ANNOTATION) ?? '') ?? {};
  if (v === HOLD_VERSION && typeof deployment === 'string' && typeof since === 'string' && typeof needs === 'number') {
    return { deployment, since: Date.parse(since) || 0, needs, revision: isName(revision) ? revision : undefined };
  }
  // A damaged mark holds nothing, and must not make the pod stay for ever.
  return controller && { deployment: controller.name, since: 0, needs: 1 };
}

/**
 * A merge patch that takes the pod out of its ReplicaSet, which then starts another. It stays in its Services and budgets,
 * and keeps a controller, so that it goes with its Deployment and `kubectl drain` needs no `--force`.
 */
export function detachment(pod: KubeObject, deployment: OwnerReference, { since, needs, revision }: Hold): object {
  const { resourceVersion, ownerReferences } = pod.metadata ?? {};
  const mark = { v: HOLD_VERSION, deployment: deployment.name, since: new Date(since).toISOString(), needs, revision };
  const { apiVersion, kind, name, uid } = deployment;
  const others = ownerReferences?.filter(({ controller }) => !controller) ?? [];
  return {
    metadata: {
      resourceVersion,
      labels: { [DEPLOYMENT.revisionLabel as string]: null, [HELD_LABEL]: 'true' },
      annotations: { [HOLD_ANNOTATION]: JSON.stringify(mark) },
      ownerReferences: [...others, { apiVersion, kind, name, uid, controller: true }],
    },
  };
}
