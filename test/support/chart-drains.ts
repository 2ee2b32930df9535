/** The chart on a real control plane, and pools of nodes that one test can drain while others run. */
import assert from 'node:assert/strict';
import { HELD_LABEL, HOLD_ANNOTATION, type Mode } from '../../src/workload/names.ts';
import type { ApiResponse, KubeObject, RequestOptions } from './api-client.ts';
import { CHART_DIR } from './chart-render.ts';
import { type Replica, startReplicaOf } from './chart-replica.ts';
import { LOOPBACK_SERVICES, proxyService } from './chart-service.ts';
import { type ControlPlane, startControlPlane } from './control-plane.ts';
import { node, type SimulatedNodes, simulateNodes } from './nodes.ts';
import type { Daemon } from './process.ts';
import { admissionSettled, createNamespace } from './registration.ts';
import { rolledOut } from './rollouts.ts';
import { freePort } from './scratch.ts';
import { waitFor } from './wait.ts';
import { type WorkloadKind, type WorkloadOptions, workload } from './workloads.ts';

export const OWN_NAMESPACE = 'steadyroll-system';
const NAME = 'steadyroll';
export const GUARD = 'steadyroll-guard';

export const WAITS = 'until its replacement is ready';
export const EVICTED = { status: 201, warnings: [] };

export const podPath = ({ metadata }: KubeObject): string =>
  `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;

export class DrainCluster {
  plane!: ControlPlane;
  nodes!: SimulatedNodes;
  /** The replicas in the webhook's Service. */
  serving: Replica[] = [];
  /** The ready endpoints of each namespace's Service, by pod name, after each change. */
  readonly endpoints = new Map<string, string[][]>();
  private disconnect!: () => void;

  /** Installs the chart. No replica runs yet. */
  async start(values: object, chart = CHART_DIR, controllers?: string[]): Promise<void> {
    this.plane = await startControlPlane({
      controllerManager: true,
      scheduler: true,
      ...(controllers && { controllers }),
      apiServerArgs: [LOOPBACK_SERVICES],
    });
    this.nodes = await simulateNodes(this.plane, 0);
    this.giveAddresses();
    void this.followEndpoints();
    await createNamespace(this.plane, 'enforce', { name: OWN_NAMESPACE });
    const ports = {
      listen: { port: await freePort(), metricsPort: await freePort() },
      service: { port: await freePort() },
    };
    // Its own pods stay off the pools: the replicas are processes.
    await this.upgrade({ ...ports, nodeSelector: { absent: 'label' }, ...values }, chart);
    const service = `/api/v1/namespaces/${OWN_NAMESPACE}/services/${NAME}`;
    this.disconnect = await proxyService(this.plane, service, () => this.serving);
  }

  async upgrade(values: object, chart = CHART_DIR): Promise<void> {
    const args = ['upgrade', '--install', NAME, chart, '-n', OWN_NAMESPACE, '--reset-then-reuse-values', '-f', '-'];
    await this.plane.helm(4, args, { stdin: JSON.stringify(values) });
    await admissionSettled(this.plane);
  }

  startReplica(name = NAME, program?: string, apiUrl?: string): Promise<Replica> {
    return startReplicaOf(this.plane, OWN_NAMESPACE, name, program, apiUrl);
  }

  /** Only while no call is in flight. */
  serveBy(...replicas: Replica[]): void {
    this.serving = replicas;
    this.disconnect();
  }

  /** A namespace with nodes of its own, and a workload whose pods all start on the first, behind a Service. */
  async pool(options: PoolOptions = {}): Promise<Pool> {
    return new Pool(this, await createNamespace(this.plane, options.mode ?? 'enforce')).start(options);
  }

  /** One whose first node is cordoned. */
  async leavingPool(options?: PoolOptions): Promise<Pool> {
    const pool = await this.pool(options);
    await pool.cordon();
    return pool;
  }

  /** A drain that got one answer, and whose replacements are not ready until `resume` is called. */
  async midHold(options?: PoolOptions): Promise<{ pool: Pool; resume: () => void }> {
    const pool = await this.leavingPool(options);
    const resume = pool.stallNewPods();
    for (const pod of pool.originals) assert.match((await pool.evict(pod)).text, new RegExp(WAITS));
    return { pool, resume };
  }

  /** A pod without an address is in no EndpointSlice. These are reserved for documentation, and nothing is sent to them. */
  private giveAddresses(): void {
    let given = 0;
    this.nodes.keepUnready(({ status }) => !status.podIP);
    const seen = new Set<string>();
    this.nodes.onChange(({ metadata: { namespace, name, uid }, spec }) => {
      if (!spec.nodeName || seen.has(uid)) return;
      seen.add(uid);
      const podIP = `192.0.2.${(given++ % 254) + 1}`;
      const path = `/api/v1/namespaces/${namespace}/pods/${name}/status`;
      this.plane.api.patch(path, { status: { podIP, podIPs: [{ ip: podIP }] } }).catch(() => undefined);
    });
  }

  private async followEndpoints(): Promise<void> {
    const stopped = new AbortController();
    this.plane.onStop(() => stopped.abort());
    const slices = new Map<string, KubeObject>();
    try {
      for await (const { type, object } of this.plane.api.watch(
        '/apis/discovery.k8s.io/v1/endpointslices',
        stopped.signal,
      )) {
        const { namespace, uid } = object.metadata;
        if (type === 'DELETED') slices.delete(uid);
        else slices.set(uid, object);
        const ready = [...slices.values()]
          .flatMap(({ metadata, endpoints }) => (metadata.namespace === namespace && endpoints) || [])
          .filter(({ conditions }) => conditions.ready)
          .map(({ targetRef }) => targetRef.name);
        this.endpoints.get(namespace)?.push([...new Set(ready)].sort());
      }
    } catch (error) {
      if (!stopped.signal.aborted) throw error;
    }
  }
}

export interface PoolOptions extends WorkloadOptions {
  mode?: Mode;
  kind?: WorkloadKind;
  /** How many nodes there are besides the first. */
  spareNodes?: number;
  /** Each is the spec of a budget for the workload. */
  budgets?: object[];
}

export class Pool {
  readonly namespace: string;
  /** As its author wrote it, and as it ran before any eviction. */
  manifest: KubeObject;
  before: KubeObject;
  /** The pods that it started with. */
  originals: KubeObject[] = [];
  private readonly cluster: DrainCluster;
  private readonly plane: ControlPlane;
  private readonly seen: string[][] = [];
  private nodeCount = 0;

  constructor(cluster: DrainCluster, namespace: string) {
    this.cluster = cluster;
    this.plane = cluster.plane;
    this.namespace = namespace;
    cluster.endpoints.set(namespace, this.seen);
  }

  async start({
    kind = 'Deployment',
    replicas = 1,
    spareNodes = 1,
    budgets = [],
    ...options
  }: PoolOptions): Promise<this> {
    const { namespace, plane } = this;
    await this.addNode();
    const pod = { nodeSelector: { pool: namespace }, ...options.pod };
    this.manifest = workload(kind, { ...options, namespace, replicas, pod });
    const { selector } = this.manifest.spec;
    const service = { selector: selector.matchLabels, ports: [{ port: 8080 }] };
    await plane.api.create({ apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace }, spec: service });
    this.before = await rolledOut(plane.api, await plane.api.apply(this.manifest));
    for (let spare = 0; spare < spareNodes; spare++) await this.addNode();
    for (const [index, spec] of budgets.entries()) {
      const metadata = { name: `budget-${index}`, namespace };
      const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec: { selector, ...spec } };
      await plane.api.create(budget);
      await waitFor('the budget', async () => (await plane.api.get(budget)).status.currentHealthy === replicas);
    }
    // A ReplicaSet that has a pod too many keeps the older, but takes pods of much the same age for equals.
    const conditions = [{ type: 'Ready', lastTransitionTime: new Date(Date.now() - 3_600_000).toISOString() }];
    for (const each of await this.pods()) await plane.api.patch(`${podPath(each)}/status`, { status: { conditions } });
    await this.countFromNow();
    return this;
  }

  /** Takes the pods that there are now for the originals, and forgets the earlier endpoints. */
  async countFromNow(): Promise<void> {
    this.originals = await this.pods();
    await waitFor('the endpoints', () => this.seen.at(-1)?.length === this.originals.length);
    this.seen.splice(0, this.seen.length - 1);
  }

  /** The first is 0. */
  nodeName(index: number): string {
    return `${this.namespace}-${index}`;
  }

  async addNode(capacity?: Record<string, string>): Promise<void> {
    const name = this.nodeName(this.nodeCount++);
    await this.plane.api.create(node({ name, capacity, labels: { pool: this.namespace } }));
  }

  pods(labelSelector?: string): Promise<KubeObject[]> {
    return this.plane.api.list(`/api/v1/namespaces/${this.namespace}/pods`, labelSelector);
  }

  readonly isOriginal = ({ metadata }: KubeObject): boolean =>
    this.originals.some((pod) => pod.metadata.uid === metadata.uid);

  /** No new pod turns ready, until the returned function is called. */
  stallNewPods(): () => void {
    return this.cluster.nodes.keepUnready((pod) => pod.metadata.namespace === this.namespace && !this.isOriginal(pod));
  }

  async cordon(index = 0, unschedulable = true): Promise<void> {
    await this.plane.api.patch(`/api/v1/nodes/${this.nodeName(index)}`, { spec: { unschedulable } });
  }

  drain(index = 0, ...flags: string[]): Daemon {
    return this.plane.drain(this.nodeName(index), '--timeout=80s', ...flags);
  }

  /** One request, by a client that never tries again. */
  evict(
    { metadata: { name } } = this.originals[0],
    options?: RequestOptions,
    deleteOptions?: object,
  ): Promise<ApiResponse> {
    const { namespace } = this;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
    return this.plane.api.request('POST', `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction, options);
  }

  async events(reason: string): Promise<KubeObject[]> {
    const events = await this.plane.api.list(`/api/v1/namespaces/${this.namespace}/events`);
    return events.filter((event) => event.reason === reason);
  }

  async expectUntouched(): Promise<void> {
    assert.deepEqual(await this.pods(), this.originals);
    assert.deepEqual(await this.events('EvictionHeld'), []);
  }

  /** Waits until the original pods are all there is, each as its ReplicaSet made it. */
  async handedBack(): Promise<void> {
    const marksOf = ({ metadata: { uid, labels, annotations, ownerReferences } }: KubeObject) => ({
      uid,
      labels,
      ownerReferences,
      hold: annotations?.[HOLD_ANNOTATION],
    });
    const isBack = async () => {
      assert.deepEqual((await this.pods()).map(marksOf), this.originals.map(marksOf));
      return true;
    };
    await waitFor('the hand-back', isBack, { intervalMs: 400, timeoutMs: 45_000 });
  }

  /** Waits until the original pods and every held one are gone, and `count` others are all there is, in the Service too. */
  async settled(count = this.originals.length): Promise<void> {
    await waitFor(
      `${count} new pods alone`,
      async () => {
        const pods = await this.pods();
        const names = pods.map(({ metadata }) => metadata.name).sort();
        if (pods.some((pod) => this.isOriginal(pod) || pod.metadata.labels[HELD_LABEL]))
          throw new Error(`there are ${names}`);
        return names.length === count && `${names}` === `${this.seen.at(-1)}`;
      },
      { intervalMs: 400 },
    );
  }

  /** The fewest ready endpoints that its EndpointSlices have shown since the originals all served. */
  get fewestEndpoints(): number {
    return Math.min(...this.seen.map(({ length }) => length));
  }
}
