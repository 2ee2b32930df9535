/** One side of a trial: a namespace, a pool of nodes of its own, their kubelets, and all that the watches show of it. */
import { type ApiClient, isServing, type KubeObject, node } from '../test/support/index.ts';
import type { Heartbeat } from './heartbeat.ts';
import { type Fate, type NodeHealth, nextWrite, removePod, reportHealth } from './kubelet.ts';

const OWNERS = ['deployments', 'daemonsets', 'statefulsets', 'replicasets', 'controllerrevisions'];

const awaitsScheduler = ({ spec, status }: KubeObject): boolean => !spec.nodeName && !status.conditions;

export class Side {
  readonly api: ApiClient;
  /** Also the value of its nodes' label `pool`. */
  readonly namespace: string;
  readonly nodes = new Map<string, NodeHealth>();
  /** What becomes of a bound pod on a healthy node. It is asked again at each beat. */
  fateOf: (pod: KubeObject) => Fate = () => 'ready';
  /** Off while a trial is being set up, when pods may turn ready at once. */
  isStepping = false;
  /** Called after each change to one of its objects. */
  onChange: (object: KubeObject, isGone: boolean) => void = () => {};

  readonly #heartbeat: Heartbeat;
  /** By uid. */
  readonly #objects = new Map<string, KubeObject>();
  /** The versions of pods that a kubelet has answered. */
  readonly #answered = new WeakSet<KubeObject>();
  #changedInBeat = 0;
  #restingBeats = 0;
  #nodesMade = 0;

  constructor(api: ApiClient, heartbeat: Heartbeat, namespace: string) {
    this.api = api;
    this.#heartbeat = heartbeat;
    this.namespace = namespace;
  }

  all(kind: string): KubeObject[] {
    return [...this.#objects.values()].filter((object) => object.kind === kind);
  }

  get pods(): KubeObject[] {
    return this.all('Pod');
  }

  get readyPods(): KubeObject[] {
    return this.pods.filter(isServing);
  }

  /** Neither the controllers, the scheduler nor the kubelets have anything to do. */
  get isAtRest(): boolean {
    return this.#restingBeats > 0;
  }

  /** To be called after a write, whose echo the watch may be slow to bring. */
  touch(): void {
    this.#changedInBeat = this.#heartbeat.count;
    this.#restingBeats = 0;
  }

  note(object: KubeObject, isGone: boolean): void {
    if (isGone) this.#objects.delete(object.metadata.uid);
    else this.#objects.set(object.metadata.uid, object);
    this.touch();
    this.onChange(object, isGone);
    if (object.kind === 'Pod' && !isGone) this.#tend(object, ['ready', 'rejected', 'creating']);
  }

  /**
   * A real pod takes longer to start than a controller takes to act. So none turns ready until the side has come to
   * rest, and a gap shows however fast the machine is.
   */
  endBeat(mayReject: boolean): void {
    const { pods } = this;
    const isStill =
      this.#changedInBeat < this.#heartbeat.count &&
      !pods.some((pod) => awaitsScheduler(pod) || this.#answered.has(pod));
    this.#restingBeats = isStill ? this.#restingBeats + 1 : 0;
    const waiting: Fate[] = isStill ? (mayReject ? [] : ['rejected']) : ['ready', 'rejected', 'creating'];
    for (const pod of pods) this.#tend(pod, waiting);
  }

  async addNode(capacity: Record<string, string>): Promise<string> {
    const name = `${this.namespace}-${++this.#nodesMade}`;
    this.nodes.set(name, 'healthy');
    await this.api.create(node({ name, capacity, labels: { pool: this.namespace } }));
    this.touch();
    return name;
  }

  /** Its pods go with it, as the pod garbage collector sees to after a minute. */
  async removeNode(name: string): Promise<void> {
    await this.api.delete(`/api/v1/nodes/${name}`);
    this.nodes.delete(name);
    this.touch();
  }

  async setHealth(name: string, health: NodeHealth): Promise<void> {
    // A kubelet reports pressure before it evicts, and admits pods before it reports the end.
    if (health === 'healthy') this.nodes.set(name, health);
    await reportHealth(this.api, name, health);
    this.nodes.set(name, health);
    this.touch();
  }

  /** The empty namespace stays: deleting one costs more than a trial. */
  async clear(): Promise<void> {
    const within = `namespaces/${this.namespace}`;
    for (const resource of OWNERS) await this.api.delete(`/apis/apps/v1/${within}/${resource}`);
    await this.api.delete(`/api/v1/${within}/pods`, { query: { gracePeriodSeconds: '0' } });
    const rest = [...this.all('PodDisruptionBudget'), ...this.all('ResourceQuota')];
    for (const target of [...rest, ...[...this.nodes.keys()].map((name) => `/api/v1/nodes/${name}`)]) {
      await this.api.delete(target);
    }
  }

  #tend(pod: KubeObject, waiting: readonly Fate[]): void {
    if (!pod.spec.nodeName || this.#answered.has(pod)) return;
    const health = this.nodes.get(pod.spec.nodeName);
    const fate = health === 'healthy' ? this.fateOf(pod) : health === 'dead' ? 'unreachable' : 'rejected';
    if (this.isStepping && health && !pod.metadata.deletionTimestamp && waiting.includes(fate)) return;
    const write = health ? nextWrite(this.api, pod, fate) : () => removePod(this.api, pod);
    if (!write) return;
    this.#answered.add(pod);
    this.touch();
    write().catch(() => this.#answered.delete(pod));
  }
}
