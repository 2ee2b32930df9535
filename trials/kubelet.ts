/** What a simulated kubelet writes: the status that brings a pod to its fate, and the conditions of its node. */
import { type ApiClient, isReady, type KubeObject, pathOf } from '../test/support/index.ts';

/** `creating` never starts. `unreachable` is a pod on a dead node: it is marked unready, and never ends. */
export type Fate = 'ready' | 'unready' | 'creating' | 'unpullable' | 'rejected' | 'unreachable';
export type NodeHealth = 'healthy' | 'dead' | 'rejecting';

export const hasFailed = (pod: KubeObject): boolean => pod.status.phase === 'Failed';
export const isRunning = (pod: KubeObject): boolean => pod.status.phase === 'Running';

function readiness(ready: boolean): KubeObject[] {
  const condition = { status: ready ? 'True' : 'False', lastTransitionTime: new Date().toISOString() };
  return ['ContainersReady', 'Ready'].map((type) => ({ type, ...condition }));
}

function statusFor(pod: KubeObject, fate: Fate): KubeObject | undefined {
  const containersIn = (state: object, ready = false): KubeObject[] =>
    pod.spec.containers.map(({ name }: KubeObject) => ({ name, ready, state }));
  if (fate === 'unreachable') return isReady(pod) ? { conditions: readiness(false) } : undefined;
  if (hasFailed(pod)) return undefined;
  if (fate === 'rejected') return { phase: 'Failed', reason: 'Evicted', conditions: readiness(false) };
  if (fate === 'ready' || fate === 'unready') {
    const ready = fate === 'ready';
    if (isRunning(pod) && isReady(pod) === ready) return undefined;
    return { phase: 'Running', conditions: readiness(ready), containerStatuses: containersIn({ running: {} }, ready) };
  }
  const reason = fate === 'creating' ? 'ContainerCreating' : 'ImagePullBackOff';
  if (isRunning(pod) || pod.status.containerStatuses?.[0].state.waiting?.reason === reason) return undefined;
  return { conditions: readiness(false), containerStatuses: containersIn({ waiting: { reason } }) };
}

/** The kubelet's next write for a bound pod, if it has one to make. */
export function nextWrite(api: ApiClient, pod: KubeObject, fate: Fate): (() => Promise<unknown>) | undefined {
  // The uid spares a StatefulSet's new pod of the same name.
  const { uid, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp && fate !== 'unreachable') return () => removePod(api, pod);
  const status = statusFor(pod, fate);
  return status && (() => api.patch(`${pathOf(pod)}/status`, { metadata: { uid }, status }));
}

export function removePod(api: ApiClient, pod: KubeObject): Promise<unknown> {
  return api.request('DELETE', pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } });
}

const TAINTS: Record<NodeHealth, KubeObject[]> = {
  healthy: [],
  dead: ['NoSchedule', 'NoExecute'].map((effect) => ({ key: 'node.kubernetes.io/unreachable', effect })),
  rejecting: [{ key: 'node.kubernetes.io/disk-pressure', effect: 'NoSchedule' }],
};

/** The conditions, and the taints that the node lifecycle controller would make of them. */
export async function reportHealth(api: ApiClient, node: string, health: NodeHealth): Promise<void> {
  const lastTransitionTime = new Date().toISOString();
  const conditions = [
    { type: 'Ready', status: health === 'dead' ? 'Unknown' : 'True', lastTransitionTime },
    { type: 'DiskPressure', status: health === 'rejecting' ? 'True' : 'False', lastTransitionTime },
  ];
  await api.patch(`/api/v1/nodes/${node}/status`, { status: { conditions } });
  await api.patch(`/api/v1/nodes/${node}`, { spec: { taints: TAINTS[health] } }, { type: 'merge' });
}
