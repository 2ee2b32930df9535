/** A drawn cluster at work on the real control plane: its kubelets, its operator, and which of its apps have gone dark. */
import { groupBy } from '../../src/workload/json.ts';
import { isReady, type KubeObject } from '../../test/support/index.ts';
import type { Fate } from '../kubelet.ts';
import type { Side } from '../side.ts';
import type { Stage } from '../stage.ts';
import { appName, budgetFor, nodeFor, objectFor, volumesFor } from './objects.ts';
import type { DrawnNode, RehearsalTrial } from './trial.ts';

/** No beat goes through the scheduler, which may yet try a Pending pod again. */
const BEATS_FOR_SCHEDULER = 5;
/** It backs off from a pod for 10 s at most. */
const BACKOFF_MS = 11_000;

/** A budget can list an evicted pod as disrupted for two minutes, and a StatefulSet's new pod has the same name. */
const LONGEST_REST_SECONDS = 180;

export const appOf = (pod: KubeObject): string => pod.metadata.labels.app;
export const isHeld = (pod: KubeObject): boolean => !!pod.metadata.annotations?.['steadyroll.dev/hold'];

export class Cluster {
  readonly side: Side;
  /** The apps that have lost their last ready pod. */
  readonly dark = new Set<string>();
  hasHeld = false;
  hasPreempted = false;
  readonly #stage: Stage;
  readonly #trial: RehearsalTrial;
  readonly #volumes: KubeObject[] = [];
  /** By uid, the pods that have been let start. */
  readonly #fates = new Map<string, Fate>();
  readonly #serving = new Set<string>();
  readonly #replaced = new Set<string>();
  readonly #unreadyApps = new Set<string>();
  readonly #creations: Promise<unknown>[] = [];

  constructor(stage: Stage, side: Side, trial: RehearsalTrial) {
    this.#stage = stage;
    this.side = side;
    this.#trial = trial;
    side.fateOf = (pod) => this.#fates.get(pod.metadata.uid) ?? 'creating';
    side.onChange = (object) => {
      if (object.kind === 'Pod') this.#notePod(object);
    };
  }

  /** Without the scheduler's message on a Pending pod, which changes whenever another trial adds a node. */
  get snapshot(): string {
    const pods = this.side.pods.map((pod) => {
      const { uid, deletionTimestamp } = pod.metadata;
      return [uid, deletionTimestamp, pod.spec.nodeName, pod.status.nominatedNodeName, isReady(pod), isHeld(pod)];
    });
    return JSON.stringify([pods, this.#budgets.map(({ status }) => status)]);
  }

  /** Its pods are where the real scheduler puts them, and those that fit nowhere are Pending. */
  async build(): Promise<void> {
    const { api, namespace } = this.side;
    const trial = this.#trial;
    const createAll = (objects: KubeObject[]) => Promise.all(objects.map((each) => api.create(each)));
    await Promise.all(trial.nodes.map((each, index) => this.#addNode(index, each, index < trial.drained)));
    this.#volumes.push(...trial.apps.flatMap((_, index) => volumesFor(namespace, index, trial)));
    await createAll(this.#volumes);
    // A DaemonSet's pods come first, as they do by their priority.
    for (const isAgent of [true, false]) {
      const objects = trial.apps.flatMap(({ kind, replicas }, index) => {
        const copies = (kind === 'DaemonSet') === isAgent ? (kind === 'Cache' ? replicas : 1) : 0;
        return Array(copies).fill(objectFor(namespace, index, trial));
      });
      await createAll(objects);
      if (objects.length > 0) await this.#settle();
    }
    await createAll(trial.budgets.map((each, index) => budgetFor(namespace, index, each)));
    await this.#stage.until('the budgets', () => this.#budgets.length === trial.budgets.length);
    if (trial.isOverQuota) await this.#lowerQuota();
    await this.rest();
    // A pod that was preempted on the way is not the drain's doing.
    for (const app of this.dark) if (!this.#isUp(app)) this.#serving.delete(app);
    this.dark.clear();
    this.hasPreempted = false;
  }

  async #lowerQuota(): Promise<void> {
    const metadata = { name: 'lowered', namespace: this.side.namespace };
    await this.side.api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: '0' } } });
    await this.#stage.until('the quota', () => this.side.all('ResourceQuota')[0]?.status.used);
  }

  #isUp(app: string): boolean {
    return this.side.readyPods.some((each) => appOf(each) === app);
  }

  /** Like the drained nodes, and in as many of their zones as can be. */
  async addSpares(): Promise<void> {
    const { nodes, drained, spare } = this.#trial;
    if (spare === 0) return;
    const byZone = [...groupBy(nodes.slice(0, drained), ({ zone }) => zone).values()];
    const models = nodes.flatMap((_, turn) => byZone.flatMap((inZone) => inZone[turn] ?? []));
    for (let index = 0; index < spare; index++) {
      await this.#addNode(nodes.length + index, models[index % models.length] as DrawnNode, false);
    }
    await this.settleOnNewRoom();
  }

  /** With the taint that the node lifecycle controller would make of it. */
  async setCordon(name: string, unschedulable: boolean): Promise<void> {
    const [path, key] = [`/api/v1/nodes/${name}`, 'node.kubernetes.io/unschedulable'];
    const others = ((await this.side.api.get(path)).spec.taints ?? []).filter((taint: KubeObject) => taint.key !== key);
    const taints = unschedulable ? [...others, { key, effect: 'NoSchedule' }] : others;
    await this.side.api.patch(path, { spec: { unschedulable, taints } }, { type: 'merge' });
  }

  /** Those that a drain is to take off these nodes. */
  podsOn(nodes: readonly string[]): KubeObject[] {
    return this.side.pods.filter(
      ({ spec, metadata }) => nodes.includes(spec.nodeName) && metadata.ownerReferences?.[0].kind !== 'DaemonSet',
    );
  }

  /** Waits until no controller has anything to do. New pods stay unready meanwhile. */
  async rest(): Promise<void> {
    const { side } = this;
    side.touch();
    let beats = 0;
    const hasRested = (): boolean => {
      beats = side.isAtRest && this.#budgets.every((budget) => this.#isCounted(budget)) ? beats + 1 : 0;
      return beats >= (side.pods.some(({ spec }) => !spec.nodeName) ? BEATS_FOR_SCHEDULER : 1);
    };
    await this.#stage.until('the cluster to rest', hasRested, LONGEST_REST_SECONDS);
    await Promise.all(this.#creations);
  }

  /** Lets the new pods that have a node turn ready. Returns whether there were any. */
  startPods(): boolean {
    const starting = this.side.pods.filter(({ spec, metadata }) => spec.nodeName && !this.#fates.has(metadata.uid));
    for (const pod of starting) {
      const app = appOf(pod);
      const { unready } = this.#trial.apps.find((_, index) => appName(index) === app) ?? {};
      const isUnready = unready === 'all' || (unready === 'one' && !this.#unreadyApps.has(app));
      this.#unreadyApps.add(app);
      this.#fates.set(pod.metadata.uid, isUnready ? 'unready' : 'ready');
    }
    return starting.length > 0;
  }

  /** After nodes have come, or come back, for which Pending pods may be waiting. */
  async settleOnNewRoom(): Promise<void> {
    const retried = Date.now() + BACKOFF_MS;
    const isPlaced = (): boolean => this.side.pods.every(({ spec }) => spec.nodeName);
    await this.#stage.until('the scheduler', () => isPlaced() || Date.now() > retried);
    await this.#settle();
  }

  async #settle(): Promise<void> {
    do await this.rest();
    while (this.startPods());
  }

  /** One line for each node, and one for the Pending pods. */
  describe(): string[] {
    const byNode = groupBy(this.side.pods, ({ spec }) => spec.nodeName ?? 'Pending');
    const named = (pod: KubeObject): string => `${appOf(pod)}${isReady(pod) ? '' : '(unready)'}`;
    return [...byNode].map(([node, pods]) => `  ${node}: ${pods.map(named).sort().join(' ')}`).sort();
  }

  /** No controller is there to take off their finalizers. */
  async deleteVolumes(): Promise<void> {
    for (const each of this.#volumes) {
      await this.side.api.patch(each, { metadata: { finalizers: null } }, { type: 'merge' });
      await this.side.api.delete(each);
    }
  }

  get #budgets(): KubeObject[] {
    return this.side.all('PodDisruptionBudget');
  }

  /** The disruption controller has caught up, or has failed for good. */
  #isCounted({ spec, status }: KubeObject): boolean {
    const { values } = spec.selector.matchExpressions[0];
    const ready = this.side.readyPods.filter((pod) => values.includes(appOf(pod))).length;
    return (
      status.conditions?.[0].reason === 'SyncFailed' || (status.observedGeneration && status.currentHealthy === ready)
    );
  }

  async #addNode(index: number, drawn: DrawnNode, isDrained: boolean): Promise<void> {
    const node = nodeFor(this.side.namespace, index, drawn, isDrained);
    this.side.nodes.set(node.metadata.name, 'healthy');
    await this.side.api.create(node);
  }

  #notePod(pod: KubeObject): void {
    const app = appOf(pod);
    this.hasHeld ||= isHeld(pod);
    this.hasPreempted ||= !!pod.status.conditions?.some(({ reason }: KubeObject) => reason === 'PreemptionByScheduler');
    if (this.#isUp(app)) this.#serving.add(app);
    else if (this.#serving.has(app)) this.dark.add(app);

    // The operator replaces a pod as soon as it is told to stop.
    const { uid, deletionTimestamp, ownerReferences } = pod.metadata;
    if (!deletionTimestamp || ownerReferences?.[0].kind !== 'Cache' || this.#replaced.has(uid)) return;
    this.#replaced.add(uid);
    const index = this.#trial.apps.findIndex((_, each) => appName(each) === app);
    const creation = this.side.api.create(objectFor(this.side.namespace, index, this.#trial));
    // `rest` throws it.
    creation.catch(() => {});
    this.#creations.push(creation);
  }
}
