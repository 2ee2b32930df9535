/** Node objects, and a loop that plays their kubelets: bound pods become Ready, and terminating ones go away. */
import { HOSTNAME_KEY, ZONE_KEY } from '../../src/workload/names.ts';
import type { ApiClient, KubeObject } from './api-client.ts';
import type { ControlPlane } from './control-plane.ts';
import { sleep } from './wait.ts';

export interface NodeSpec {
  name: string;
  zone?: string;
  labels?: Record<string, string>;
  capacity?: Record<string, string>;
  unschedulable?: boolean;
}

type PodTest = (pod: KubeObject) => boolean;

export function node({ name, zone, labels, capacity, unschedulable }: NodeSpec): KubeObject {
  const resources = { cpu: '16', memory: '64Gi', pods: '500', ...capacity };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { [HOSTNAME_KEY]: name, 'kubernetes.io/os': 'linux', [ZONE_KEY]: zone, ...labels } },
    spec: { unschedulable },
    status: { capacity: resources, allocatable: resources, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

/** Creates the nodes (a number gives `node-1` and so on) and runs their pods until the control plane stops. */
export async function simulateNodes(plane: ControlPlane, nodes: number | NodeSpec[]): Promise<SimulatedNodes> {
  const specs =
    typeof nodes === 'number' ? Array.from({ length: nodes }, (_, i) => ({ name: `node-${i + 1}` })) : nodes;
  await Promise.all(specs.map((spec) => plane.api.create(node(spec))));
  const simulation = new SimulatedNodes(plane.api);
  plane.onStop(() => simulation.stop());
  return simulation;
}

export const isReady: PodTest = (pod) =>
  pod.status?.conditions?.some(({ type, status }: KubeObject) => type === 'Ready' && status === 'True') ?? false;

export const isServing: PodTest = (pod) => isReady(pod) && !pod.metadata.deletionTimestamp;

const TICK_MS = 25;

export class SimulatedNodes {
  /** Every pod, by uid, as last seen. */
  readonly pods = new Map<string, KubeObject>();
  /** How often the watch failed, so that changes may have gone unseen. */
  lapses = 0;
  private readonly api: ApiClient;
  private readonly stopped = new AbortController();
  private readonly unready = new Set<PodTest>();
  private readonly terminating = new Set<PodTest>();
  private readonly waiting = new Map<PodTest, string>();
  private readonly rejecting = new Set<string>();
  private readonly listeners = new Set<(pod: KubeObject) => void>();
  /** Pod versions that were already acted on. */
  private readonly handled = new WeakSet<KubeObject>();

  constructor(api: ApiClient) {
    this.api = api;
    void this.follow();
    void this.act();
  }

  /** Matching pods are not Ready, until the returned function is called. */
  keepUnready(matches: PodTest): () => void {
    return addUntilReleased(this.unready, matches);
  }

  /** Matching new pods stay Pending, their containers waiting for `reason`, until the returned function is called. */
  keepWaiting(reason: string, matches: PodTest): () => void {
    this.waiting.set(matches, reason);
    return () => void this.waiting.delete(matches);
  }

  /** Matching pods never finish terminating, until the returned function is called. */
  keepTerminating(matches: PodTest): () => void {
    return addUntilReleased(this.terminating, matches);
  }

  /** Under disk pressure, a kubelet fails the pods that it has, and each that is bound to it. */
  async setDiskPressure(name: string, isOn: boolean): Promise<void> {
    if (!isOn) this.rejecting.delete(name);
    const lastTransitionTime = new Date().toISOString();
    const conditions = [{ type: 'DiskPressure', status: isOn ? 'True' : 'False', lastTransitionTime }];
    await this.api.patch(`/api/v1/nodes/${name}/status`, { status: { conditions } });
    if (isOn) this.rejecting.add(name);
  }

  /** Calls `listener` after each change to `pods`, until the returned function is called. */
  onChange(listener: (pod: KubeObject) => void): () => void {
    return addUntilReleased(this.listeners, listener);
  }

  stop(): void {
    this.stopped.abort();
  }

  private async follow(): Promise<void> {
    // The API server ends a watch that falls behind. The next goes on from there.
    let version = 0;
    while (!this.stopped.signal.aborted) {
      try {
        for await (const { type, object } of this.api.watch('/api/v1/pods', this.stopped.signal, version)) {
          version = Math.max(version, Number(object.metadata.resourceVersion));
          if (type === 'DELETED') this.pods.delete(object.metadata.uid);
          else this.pods.set(object.metadata.uid, object);
          for (const listener of this.listeners) listener(object);
        }
      } catch {
        await sleep(200); // The API server is restarting.
        this.lapses++;
        version = 0;
        this.pods.clear();
      }
    }
  }

  private async act(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      for (const pod of this.pods.values()) {
        const write = pod.spec.nodeName && !this.handled.has(pod) ? this.nextWrite(pod) : undefined;
        if (!write) continue;
        this.handled.add(pod);
        write.catch(() => this.handled.delete(pod));
      }
      await sleep(TICK_MS);
    }
  }

  private nextWrite(pod: KubeObject): Promise<unknown> | undefined {
    const { namespace, name, uid, deletionTimestamp } = pod.metadata;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    const isHeld = (tests: Set<PodTest>): boolean => [...tests].some((matches) => matches(pod));
    if (deletionTimestamp) {
      if (isHeld(this.terminating)) return undefined;
      // The uid spares a StatefulSet's new pod of the same name.
      return this.api.request('DELETE', path, { gracePeriodSeconds: 0, preconditions: { uid } });
    }
    if (pod.status.phase === 'Failed') return undefined;
    if (this.rejecting.has(pod.spec.nodeName)) {
      const status = { phase: 'Failed', reason: 'Evicted', conditions: [{ type: 'Ready', status: 'False' }] };
      return this.api.patch(`${path}/status`, { metadata: { uid }, status });
    }
    const reason = pod.status.phase === 'Pending' && [...this.waiting].find(([matches]) => matches(pod))?.[1];
    if (reason) {
      if (pod.status.containerStatuses) return undefined;
      const containerStatuses = pod.spec.containers.map(({ name }: KubeObject) => ({
        name,
        state: { waiting: { reason } },
      }));
      return this.api.patch(`${path}/status`, { metadata: { uid }, status: { containerStatuses } });
    }
    const ready = !isHeld(this.unready);
    if (pod.status.phase === 'Running' && isReady(pod) === ready) return undefined;
    const condition = { status: ready ? 'True' : 'False', lastTransitionTime: new Date().toISOString() };
    const conditions = ['ContainersReady', 'Ready'].map((type) => ({ type, ...condition }));
    return this.api.patch(`${path}/status`, {
      metadata: { uid },
      status: { phase: 'Running', conditions, containerStatuses: null },
    });
  }
}

function addUntilReleased<T>(set: Set<T>, item: T): () => void {
  set.add(item);
  return () => void set.delete(item);
}
