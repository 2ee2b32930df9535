/** The workload on one side: what its owner has asked for, and what its pods have done. */
import { GUARD_ANNOTATION } from '../../src/workload/names.ts';
import { isServing, type KubeObject, strategyOf } from '../../test/support/index.ts';
import { hasFailed, isRunning } from '../kubelet.ts';
import type { Side } from '../side.ts';
import { Fates } from './fates.ts';
import { manifestOf, qualityOf, type Release, releaseOf } from './objects.ts';
import type { RollTrial } from './trial.ts';

const isLeaving = (pod: KubeObject): boolean => pod.metadata.deletionTimestamp !== undefined;

function stateOf(pod: KubeObject): string {
  if (isLeaving(pod)) return 'terminating';
  if (hasFailed(pod)) return 'failed';
  if (isRunning(pod)) return isServing(pod) ? 'ready' : 'unready';
  return pod.spec.nodeName ? 'unstarted' : 'unscheduled';
}

function stopSecondsOf({ spec }: KubeObject): number {
  return spec.terminationGracePeriodSeconds - (spec.containers[0].lifecycle?.preStop?.sleep?.seconds ?? 0);
}

export class App {
  readonly side: Side;
  readonly trial: RollTrial;
  readonly fates: Fates;
  release: Release = '1-good';
  replicas: number;
  /** As the API server stored it at the creation. */
  firstStrategy: KubeObject;

  /** These two count from `startCounting`. */
  fewestReady = 0;
  mostBad = 0;
  /** The nodes of a DaemonSet that have no ready pod through no fault of the latest release. */
  uncovered = new Set<string>();
  /** The API server has let in more pods than the quota allows, as it can while the quota is being counted again. */
  hasPassedQuota = false;
  leastStopSeconds = Number.POSITIVE_INFINITY;
  readonly podsMade = new Set<string>();
  readonly revisions = new Set<string>();
  /** Each value that the strategy and the guard's annotation have had. */
  readonly strategies = new Set<string>();
  readonly orders = new Set<string>();

  constructor(side: Side, trial: RollTrial) {
    this.side = side;
    this.trial = trial;
    this.replicas = trial.replicas;
    this.fates = new Fates(side, this.isPerNode);
    side.fateOf = (pod) => this.fates.of(pod);
    side.onChange = (object) => this.#note(object);
  }

  get isPerNode(): boolean {
    return this.trial.kind === 'DaemonSet';
  }

  get manifest(): KubeObject {
    return manifestOf(this.trial, this.side.namespace, this.release, this.replicas);
  }

  get live(): KubeObject {
    return this.side.all(this.trial.kind)[0];
  }

  get order(): string | undefined {
    return this.live.metadata.annotations?.[GUARD_ANNOTATION];
  }

  /** The pods of the latest release that are ready. */
  get updated(): number {
    return this.side.readyPods.filter((pod) => releaseOf(pod) === this.release).length;
  }

  get hasSickNode(): boolean {
    return [...this.side.nodes.values()].some((health) => health !== 'healthy');
  }

  /** A DaemonSet's pods on a dead or rejecting node, and any that cannot end there, are beyond every controller's help. */
  get pods(): KubeObject[] {
    return this.side.pods.filter((pod) => {
      const isOnSickNode = (this.side.nodes.get(pod.spec.nodeName) ?? 'healthy') !== 'healthy';
      return !(this.isPerNode ? isOnSickNode : hasFailed(pod) || (isOnSickNode && isLeaving(pod)));
    });
  }

  /** Every pod that should run is updated and ready, and no other runs or waits. */
  get isFinished(): boolean {
    const healthyNodes = [...this.side.nodes.values()].filter((health) => health === 'healthy');
    const desired = this.isPerNode ? healthyNodes.length : this.replicas;
    return this.updated === desired && this.pods.filter((pod) => !hasFailed(pod)).length === desired;
  }

  /** In one line, which changes whenever the roll moves. */
  get picture(): string {
    const states = this.pods.map((pod) => `${releaseOf(pod)} ${stateOf(pod)}`).sort();
    const pods = [...new Set(states)].map((state) => `${states.filter((each) => each === state).length} × ${state}`);
    const { type, rollingUpdate } = strategyOf(this.live);
    const pace =
      rollingUpdate?.maxSurge === undefined ? type : `+${rollingUpdate.maxSurge} -${rollingUpdate.maxUnavailable}`;
    return `${pods.join(', ') || 'no pods'}; ${pace}${this.order ? ` ${this.order}` : ''}`;
  }

  async apply(): Promise<KubeObject> {
    const stored = await this.side.api.apply(this.manifest);
    this.firstStrategy ??= strategyOf(stored);
    this.side.touch();
    return stored;
  }

  deploy(release: Release): Promise<KubeObject> {
    const covered = new Set(this.side.readyPods.map(({ spec }) => spec.nodeName));
    this.uncovered = new Set([...this.side.nodes.keys()].filter((node) => !covered.has(node)));
    this.release = release;
    return this.apply();
  }

  startCounting(): void {
    this.fewestReady = this.side.readyPods.length;
    this.mostBad = 0;
  }

  #note(object: KubeObject): void {
    if (object.kind === this.trial.kind) {
      this.strategies.add(JSON.stringify(strategyOf(object)));
      const order = object.metadata.annotations?.[GUARD_ANNOTATION];
      if (order) this.orders.add(order);
    }
    if (object.kind !== 'Pod') return;
    const { uid, labels } = object.metadata;
    this.podsMade.add(uid);
    this.hasPassedQuota ||=
      this.side.pods.filter((pod) => !hasFailed(pod) && !isLeaving(pod)).length > (this.trial.quota ?? Infinity);
    this.revisions.add(`${releaseOf(object)} ${labels['pod-template-hash'] ?? labels['controller-revision-hash']}`);
    this.leastStopSeconds = Math.min(this.leastStopSeconds, stopSecondsOf(object));
    this.fewestReady = Math.min(this.fewestReady, this.side.readyPods.length);
    if (qualityOf(this.release) !== 'never-ready') return;
    const bad = this.side.pods
      .filter((pod) => releaseOf(pod) === this.release && isRunning(pod) && !isLeaving(pod))
      .filter(({ spec }) => !(this.isPerNode && this.uncovered.has(spec.nodeName)));
    this.mostBad = Math.max(this.mostBad, bad.length);
  }
}
