/** Reads the workload that a Pod belongs to, through its ReplicaSet where it has one. */
import { isReplicaSet, kindOf } from '../model/owner.ts';
import type { Kind } from '../workload/kinds.ts';
import type { KubeObject, OwnerReference } from '../workload/types.ts';
import { controllerOf } from '../workload/workload.ts';
import { type ClusterClient, ClusterError } from './client.ts';
import { pathOf, REPLICA_SETS } from './discovery.ts';

export interface Controllers {
  readonly replicaSet?: KubeObject | undefined;
  /** Absent where the chain of owners leads to none of `kinds`. */
  readonly workload?: KubeObject | undefined;
}

const PATH_SEGMENT = /^[a-z0-9][-a-z0-9.]{0,252}$/;

/** Throws a 404 for an owner that is gone, or has been replaced by another of its name. */
export async function readControllers(
  client: Pick<ClusterClient, 'request'>,
  controller: OwnerReference,
  namespace: string,
  kinds: readonly Kind[],
  timeoutMs: () => number,
): Promise<Controllers> {
  async function read({ apiVersion, kind, name, uid }: OwnerReference, resource: string): Promise<KubeObject> {
    // Whoever creates a Pod writes its references, and they must not steer the request to another path.
    const segments = [...apiVersion.split('/'), namespace, name];
    if (
      segments.length > 4 ||
      !segments.every((segment) => typeof segment === 'string' && PATH_SEGMENT.test(segment))
    ) {
      throw new Error('the owner reference names no valid object');
    }
    const object = await client.request(pathOf({ apiVersion, resource }, namespace, name), { timeoutMs: timeoutMs() });
    if (object.metadata?.uid === uid) return object;
    throw new ClusterError(`${kind} ${name} has been replaced by another of that name`, 404, 'NotFound');
  }
  const replicaSet = isReplicaSet(controller) ? await read(controller, REPLICA_SETS.resource) : undefined;
  const reference = replicaSet ? controllerOf(replicaSet) : controller;
  const kind = reference && kindOf(reference, kinds);
  return { replicaSet, workload: kind && (await read(reference, kind.resource)) };
}
