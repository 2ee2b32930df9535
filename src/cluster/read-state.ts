/** Reads from a cluster what the model needs. What RBAC denies is noted, and the rest is read all the same. */

import { ClusterState } from '../model/state/cluster.ts';
import { NEIGHBOUR_RESOURCES, NEIGHBOURS } from '../model/state/neighbours.ts';
import { nodeStateOf } from '../model/state/node.ts';
import { isFinished, ownerKindOf, type Pod, podStateOf } from '../model/state/pod.ts';
import type { KubeObject } from '../workload/types.ts';
import { readHasClusterAutoscaler } from './autoscalers.ts';
import { hasStatus } from './client.ts';
import { type Address, isServed, NODES, PODS, pathOf } from './discovery.ts';
import { readWhyNoHolds } from './installation.ts';
import type { Session } from './session.ts';
import { type Denial, listInScope } from './workloads.ts';

/** A real Node is 10 kB or more. */
const NODE_PAGE_SIZE = 100;

export interface ClusterReading {
  readonly state: ClusterState;
  readonly denials: readonly Denial[];
  /** Those that are no list of a namespace in scope, such as `list nodes`. */
  readonly missingRights: readonly string[];
  readonly whyNoHolds: string | undefined;
  /** One pod of each controller that is no workload of the policy's, such as a Job or an operator, by `workloadKey`. */
  readonly samples: ReadonlyMap<string, Pod>;
}

type OnProgress = (kind: string, count: number) => void;

export async function readClusterState(session: Session, onProgress?: OnProgress): Promise<ClusterReading> {
  const { client, policy, installation, facts, namespaces } = session;
  const state = new ClusterState();
  const denials: Denial[] = [];
  const samples = new Map<string, Pod>();
  const onDenied = (denial: Denial): void => {
    denials.push(denial);
    state.deny(denial.resource, denial.namespace);
  };
  const missingRights: string[] = [];
  const lacks = (right: string): void => void missingRights.push(right);
  async function* listClusterWide(address: Address): AsyncGenerator<KubeObject> {
    try {
      yield* client.list(pathOf(address), { pageSize: NODE_PAGE_SIZE });
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      state.deny(address.resource);
      lacks(`list ${address.resource}`);
    }
  }
  async function read(
    kind: string,
    objects: AsyncIterable<KubeObject>,
    take: (object: KubeObject) => void,
  ): Promise<void> {
    let count = 0;
    for await (const object of objects) {
      take(object);
      onProgress?.(kind, ++count);
    }
  }
  // Pods of any namespace take up room and serve webhooks, so these two are read whatever the scope.
  const everywhere = {
    ...session,
    namespace: undefined,
    namespaces: { ...namespaces, complete: namespaces.complete && !session.namespace },
  };

  for (const resource of NEIGHBOUR_RESOURCES) {
    const { kind, apiVersion, is } = NEIGHBOURS[resource];
    if (is === 'files' || (is === 'custom' && !(await isServed(client, apiVersion)))) continue;
    const address = { apiVersion, resource };
    const objects =
      is === 'cluster-wide'
        ? listClusterWide(address)
        : listInScope(resource === 'services' ? everywhere : session, address, { onDenied });
    await read(kind, objects, (object) => state.add(resource, object.metadata?.namespace ?? '', object));
  }
  await read('node', listClusterWide(NODES), (node) => state.nodes.set(String(node.metadata?.name), nodeStateOf(node)));
  const known = new Set(['Node', ...policy.kinds.map(({ kind }) => kind)]);
  await read('pod', listInScope(everywhere, PODS, { onDenied }), (object) => {
    // A pod that has ended takes no room, but kubectl waits for one that cannot be deleted.
    if (isFinished(object) && !object.metadata?.deletionTimestamp) return;
    const pod = podStateOf(object, policy.kinds);
    state.addPod(pod);
    if (!known.has(ownerKindOf(pod)) && !samples.has(pod.owner)) samples.set(pod.owner, sampleOf(object));
  });
  for (const [name, labels] of namespaces.labels) state.namespaceLabels.set(name, labels);
  state.hasAutoscaler = !!facts.hasKarpenter || (await readHasClusterAutoscaler(client, lacks));
  const whyNoHolds = await readWhyNoHolds(client, installation, lacks);
  state.holdService = whyNoHolds ? undefined : installation.evictionService;
  return { state, denials, missingRights, whyNoHolds, samples };
}

function sampleOf({ metadata, spec }: Pod): Pod {
  const { name, namespace, labels, annotations, ownerReferences } = metadata ?? {};
  return { metadata: { name, namespace, labels, annotations, ownerReferences }, spec };
}
