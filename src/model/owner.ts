/** The workload of a pod. Mirrors how Kubernetes' controllers, Argo Rollouts and OpenKruise own and label their pods. */
import { findKind, type Kind } from '../workload/kinds.ts';
import type { KubeObject, OwnerReference } from '../workload/types.ts';
import { controllerOf } from '../workload/workload.ts';

/** Set by the StatefulSet and DaemonSet controllers, and by OpenKruise. */
export const CONTROLLER_REVISION_LABEL = 'controller-revision-hash';

export interface Owner {
  readonly kind: string;
  readonly name: string;
  /** The hash of the pod's template. */
  readonly revision: string | undefined;
}

export const workloadKey = (namespace: string, kind: string, name: string): string => `${namespace}/${kind}/${name}`;

export const isReplicaSet = ({ apiVersion, kind }: OwnerReference): boolean =>
  kind === 'ReplicaSet' && apiVersion === 'apps/v1';

export const kindOf = ({ apiVersion, kind }: OwnerReference, kinds: readonly Kind[]): Kind | undefined =>
  findKind(kinds, { apiVersion, kind });

/** A ReplicaSet is named after its workload and revision, which spares reading it. Any other controller is the owner. */
export function ownerOf(pod: KubeObject, kinds: readonly Kind[]): Owner | undefined {
  const controller = controllerOf(pod);
  if (!controller) return undefined;
  const labels = pod.metadata?.labels;
  for (const { kind, revisionLabel } of isReplicaSet(controller) ? kinds : []) {
    const revision = revisionLabel && labels?.[revisionLabel];
    if (revision && controller.name.endsWith(`-${revision}`)) {
      return { kind, name: controller.name.slice(0, -revision.length - 1), revision };
    }
  }
  return { kind: controller.kind, name: controller.name, revision: labels?.[CONTROLLER_REVISION_LABEL] };
}
