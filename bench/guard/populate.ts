/** A large cluster at rest: nodes, and workloads that have been through the webhook, with their running pods, Services and budgets. */
import { randomBytes } from 'node:crypto';
import {
  type ControlPlane,
  createNamespace,
  installWebhook,
  type KubeObject,
  node,
  pathOf,
} from '../../test/support/index.ts';
import { copyFirstNamespace, FIRST, WORKLOADS_PER_NAMESPACE } from '../copies.ts';
import { neighboursOf, sample } from '../sample.ts';
import { podOf, REVISION, runningStatus } from './pod.ts';

export const PODS_PER_WORKLOAD = 5;
export const NODES = 500;
export const LARGE_PODS = 250;

function settledStatus({ kind, metadata }: KubeObject): KubeObject {
  const all = (...fields: string[]) => Object.fromEntries(fields.map((field) => [field, PODS_PER_WORKLOAD]));
  const replicas = all('replicas', 'updatedReplicas', 'readyReplicas', 'availableReplicas');
  const message = `ReplicaSet "${metadata.name}-${REVISION}" has successfully progressed.`;
  const conditions = [
    { type: 'Available', status: 'True', reason: 'MinimumReplicasAvailable' },
    { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable', message },
  ];
  const byKind: KubeObject = {
    Deployment: { ...replicas, conditions },
    StatefulSet: { ...replicas, currentRevision: REVISION, updateRevision: REVISION },
    DaemonSet: all('desiredNumberScheduled', 'currentNumberScheduled', 'updatedNumberScheduled', 'numberReady'),
  };
  return { observedGeneration: metadata.generation, ...byKind[kind] };
}

async function writeWorkload({ api }: ControlPlane, index: number): Promise<void> {
  const manifest = sample(index, FIRST, PODS_PER_WORKLOAD);
  for (const neighbour of neighboursOf(manifest)) await api.create(neighbour);
  const controller = { fieldManager: 'kube-controller-manager' };
  const stored = await api.create(manifest, { fieldManager: 'kubectl-client-side-apply' });
  await api.patch(`${pathOf(stored)}/status`, { status: settledStatus(stored) }, controller);
  for (let each = 0; each < PODS_PER_WORKLOAD; each++) {
    const pod = await api.create(podOf(stored, `node-${index * PODS_PER_WORKLOAD + each}`), controller);
    await api.patch(`${pathOf(pod)}/status`, { status: runningStatus(pod) }, { fieldManager: 'kubelet' });
  }
}

/** Side by side in one namespace, so that they would all be in one page. Most of each is an env value. */
export async function addLargePods(plane: ControlPlane, count: number): Promise<void> {
  const namespace = await createNamespace(plane, undefined, { name: 'large-pods' });
  for (let index = 0; index < count; index++) {
    const env = [{ name: 'DATA', value: randomBytes(500_000).toString('hex') }];
    const spec = { containers: [{ name: 'app', image: 'example.com/app:1', env }] };
    await plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata: { name: `large-${index}`, namespace }, spec });
  }
}

export async function populate(plane: ControlPlane, namespaces: number): Promise<void> {
  for (let index = 0; index < NODES; index++) {
    await plane.api.create(node({ name: `node-${index}`, zone: `zone-${index % 3}` }));
  }
  const webhook = await installWebhook(plane);
  await createNamespace(plane, 'enforce', { name: FIRST });
  await Promise.all(Array.from({ length: WORKLOADS_PER_NAMESPACE }, (_, index) => writeWorkload(plane, index)));
  await webhook.stop();
  await copyFirstNamespace(plane, namespaces);
}
