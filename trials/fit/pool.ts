/**
 * A trial's nodes in the real cluster. To ask the scheduler about one node, a pod requests an extended resource that
 * only this node has. Unlike a selector or a taint, that changes nothing that a spread or an affinity counts.
 */
import { type ApiClient, container, type KubeObject, node, pathOf, waitFor } from '../../test/support/index.ts';
import { follow } from '../follow.ts';
import { type DrawnPod, OVERHEAD } from './trial.ts';

const ticketFor = (nodeName: string): string => `example.com/${nodeName}`;
/** The scheduler has not seen a claim or its volume yet, and will try again. */
const NO_VERDICT = /not found|non-existent/;

export class Pool {
  readonly #api: ApiClient;
  readonly #name: string;
  readonly #namespaces: readonly string[];
  readonly #nodes: KubeObject[] = [];
  /** By name. */
  readonly #pods = new Map<string, KubeObject>();
  readonly #closed = new AbortController();
  #failure: string | undefined;
  #podsMade = 0;

  constructor(api: ApiClient, name: string, namespaces: readonly string[]) {
    this.#api = api;
    this.#name = name;
    this.#namespaces = namespaces;
  }

  async open(): Promise<void> {
    const runtime = { metadata: { name: this.#name }, handler: 'sandbox', overhead: { podFixed: OVERHEAD } };
    await this.#api.create({ apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', ...runtime });
    for (const name of this.#namespaces) {
      await this.#api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels: { team: name } } });
      const note = (pod: KubeObject): void => void this.#pods.set(pod.metadata.name, pod);
      follow(this.#api, `/api/v1/namespaces/${name}/pods`, this.#closed.signal, note).catch((error) => {
        this.#failure = error.message;
      });
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    const query = { gracePeriodSeconds: '0' };
    for (const name of this.#namespaces) await this.#api.delete(`/api/v1/namespaces/${name}/pods`, { query });
    for (const each of this.#nodes) await this.#api.delete(each);
  }

  async addNode({ metadata, spec, status }: KubeObject): Promise<KubeObject> {
    const capacity = { ...status?.allocatable, [ticketFor(metadata.name)]: '1000' };
    const stored = await this.#api.create({ ...node({ ...metadata, capacity }), spec });
    this.#nodes.push(stored);
    return stored;
  }

  /** Bound, as the volume controller would leave it. */
  async addVolume(namespace: string, claim: string, nodeSelectorTerms: KubeObject[] | undefined): Promise<void> {
    const [name, accessModes, size] = [`${namespace}-${claim}`, ['ReadWriteMany'], { storage: '1Gi' }];
    const nodeAffinity = nodeSelectorTerms && { required: { nodeSelectorTerms } };
    await this.#api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: { accessModes, capacity: size, hostPath: { path: '/data' }, nodeAffinity },
    });
    await this.#api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: claim, namespace, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
      spec: { accessModes, resources: { requests: size }, volumeName: name },
    });
  }

  /** As its author would write it, for that node alone. */
  podFor({ namespace, labels, spec }: DrawnPod, nodeName: string): KubeObject {
    const ticket = container({ name: 'ticket', ports: [], resources: { limits: { [ticketFor(nodeName)]: '1' } } });
    const metadata = { name: `pod-${++this.#podsMade}`, namespace, labels };
    return { apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...spec, containers: [...spec.containers, ticket] } };
  }

  put(pod: KubeObject, nodeName: string): Promise<KubeObject> {
    return this.#api.create({ ...pod, spec: { ...pod.spec, nodeName } });
  }

  /** With no kubelet, one that is given time stays terminating. */
  async delete(pod: KubeObject, gracePeriodSeconds: number): Promise<KubeObject> {
    return (await this.#api.request('DELETE', pathOf(pod), { gracePeriodSeconds })).body;
  }

  /** The pod stays if it is bound. The scheduler counts it from then on, since it chose the node itself. */
  async offer(pod: KubeObject): Promise<{ stored: KubeObject; refusal: string | undefined }> {
    const stored = await this.#api.create(pod);
    const verdict = (): KubeObject => {
      const [condition] = this.#pods.get(pod.metadata.name)?.status.conditions ?? [];
      const isRefused = condition?.reason === 'Unschedulable' && !NO_VERDICT.test(condition.message);
      return (condition?.status === 'True' || isRefused) && condition;
    };
    const { message } = await this.#waitFor("the scheduler's verdict", verdict);
    if (message) await this.delete(pod, 0);
    return { stored, refusal: message };
  }

  /**
   * Returns once the scheduler has seen every write so far. It sees nodes in order, and bound pods in order. So it has,
   * when it binds a pod that must be beside the newest pod, on the newest node.
   */
  async awaitScheduler(): Promise<void> {
    const name = `${this.#name}-last`;
    const [namespace, labels] = [this.#namespaces[0] as string, { last: name }];
    const beside = [{ topologyKey: 'last', labelSelector: { matchLabels: labels } }];
    const affinity = { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: beside } };
    await this.addNode({ metadata: { name, labels } });
    await this.put(this.podFor({ namespace, labels, spec: { containers: [] } }, name), name);
    const { metadata } = await this.#api.create(
      this.podFor({ namespace, labels: {}, spec: { containers: [], affinity } }, name),
    );
    await this.#waitFor('the scheduler', () => this.#pods.get(metadata.name)?.spec.nodeName);
  }

  #waitFor(what: string, probe: () => KubeObject): Promise<KubeObject> {
    return waitFor(what, probe, { intervalMs: 20, giveUp: () => this.#failure });
  }
}
