/** The Deployment on one side, with its nodes: what its owner has asked for, and what its pods have done. */
import { HELD_LABEL, HOLD_ANNOTATION } from '../../src/workload/names.ts';
import { isReady, isServing, type KubeObject, pathOf } from '../../test/support/index.ts';
import { type Fate, isRunning } from '../kubelet.ts';
import { roomFor } from '../rolls/objects.ts';
import type { Side } from '../side.ts';
import type { Stage } from '../stage.ts';
import { limitsOf, manifestOf, type Release, releaseOf } from './objects.ts';
import { type DrainTrial, sum } from './trial.ts';

const DAY_MS = 86_400_000;

export const isTerminating = (pod: KubeObject): boolean => pod.metadata.deletionTimestamp !== undefined;

/** It bears any trace of a hold. */
export const isDetached = ({ metadata: { labels, annotations, ownerReferences } }: KubeObject): boolean =>
  ownerReferences?.[0].kind !== 'ReplicaSet' ||
  !labels['pod-template-hash'] ||
  HELD_LABEL in labels ||
  HOLD_ANNOTATION in (annotations ?? {});

function stateOf(pod: KubeObject): string {
  if (isTerminating(pod)) return 'terminating';
  if (isRunning(pod)) return isServing(pod) ? 'ready' : 'unready';
  return pod.spec.nodeName ? 'unstarted' : 'unscheduled';
}

export class App {
  readonly side: Side;
  readonly trial: DrainTrial;
  release: Release = 'first';
  replicas: number;
  /** Those of the layout. */
  readonly nodes: string[] = [];
  readonly spares: string[] = [];
  /** Whether new pods may turn ready. */
  startsPods = true;
  failsProbe = false;
  hasAutoscaler = false;
  /** Its budget's status is out of date, and would let an eviction through by chance. */
  isBudgetBehind = false;

  /** These count from the end of `install`. */
  fewestReady = 0;
  mostPods = 0;
  mostBad = 0;
  leastStopSeconds = Number.POSITIVE_INFINITY;
  readonly podsMade = new Set<string>();
  readonly podsHeld = new Set<string>();

  /** The names of the pods that it had then. */
  #first: string[] | undefined;
  readonly #givenNode = new Set<string>();
  readonly #taints = new Map<string, Set<string>>();

  constructor(side: Side, trial: DrainTrial) {
    this.side = side;
    this.trial = trial;
    this.replicas = sum(trial.layout);
    side.fateOf = (pod) => this.#fateOf(pod);
  }

  /** The nodes are as large as the layout says, and the spare ones come later, so the scheduler has no choice. */
  async install(stage: Stage): Promise<void> {
    const { side, trial } = this;
    for (const limit of limitsOf(trial, side.namespace)) await side.api.create(limit);
    for (const pods of trial.layout) this.nodes.push(await side.addNode(roomFor(pods)));
    await stage.until('the quota', () => !trial.quota || side.all('ResourceQuota')[0]?.status.used !== undefined);
    await stage.write(() => this.apply());
    await stage.until('the first release', () => this.isRolledOut);
    for (const pod of side.pods) await this.#age(pod);
    for (const node of this.nodes) await this.#setTaints(node, []);
    for (let index = 0; index < trial.spare; index++) this.spares.push(await side.addNode(roomFor(1)));
    side.touch();
    // A quota that was counted while the pods were being made may be too low, until it is counted again.
    const isCounted = (): boolean =>
      side.all('ResourceQuota').every(({ status }) => status.used.pods === `${this.replicas}`);
    await stage.until('the pool', () => side.isAtRest && isCounted());
    this.#first = side.pods.map(({ metadata }) => metadata.name);
    this.fewestReady = this.mostPods = this.replicas;
    this.startsPods = false;
    side.isStepping = true;
    side.onChange = (object) => object.kind === 'Pod' && this.#note(object);
  }

  get live(): KubeObject {
    return this.side.all('Deployment')[0];
  }

  /** Those of its first pods that are still there. */
  get firstPods(): KubeObject[] {
    return this.side.pods.filter((pod) => this.#isFirst(pod));
  }

  get updated(): number {
    return this.side.readyPods.filter((pod) => releaseOf(pod) === this.release).length;
  }

  get isRolledOut(): boolean {
    return this.updated === this.replicas && this.side.pods.length === this.replicas;
  }

  podsOn(node: string): KubeObject[] {
    return this.side.pods.filter(({ spec }) => spec.nodeName === node);
  }

  /** In one line, which changes whenever a pod does. */
  get picture(): string {
    const describe = (pod: KubeObject): string =>
      [
        this.#isFirst(pod) ? 'old' : `new ${releaseOf(pod)}`,
        stateOf(pod),
        isDetached(pod) && 'held',
        pod.spec.nodeName?.replace(/.*-/, 'on '),
      ]
        .filter(Boolean)
        .join(' ');
    return this.side.pods.map(describe).sort().join(', ') || 'no pods';
  }

  async apply(): Promise<void> {
    await this.side.api.apply(manifestOf(this.trial, this.side.namespace, this.release, this.replicas));
    this.side.touch();
  }

  /** A cordon, or with `taint` an autoscaler's mark. */
  async mark(node: string, taint: string | undefined, isOn: boolean): Promise<void> {
    const keys = this.#taints.get(node) ?? new Set();
    this.#taints.set(node, keys);
    if (taint) keys[isOn ? 'add' : 'delete'](taint);
    await (taint ? this.#setTaints(node, [...keys]) : this.#patchNode(node, { unschedulable: isOn }));
  }

  /** Where a new pod fits on a node of the layout and on a spare one, both sides take the spare one. */
  #setTaints(node: string, keys: readonly string[]): Promise<void> {
    const avoided = this.nodes.includes(node) ? [{ key: 'layout', effect: 'PreferNoSchedule' }] : [];
    return this.#patchNode(node, { taints: [...avoided, ...keys.map((key) => ({ key, effect: 'NoSchedule' }))] });
  }

  async #patchNode(node: string, spec: object): Promise<void> {
    await this.side.api.patch(`/api/v1/nodes/${node}`, { spec }, { type: 'merge' });
    this.side.touch();
  }

  /** An autoscaler brings one node for each pod that fits on none. */
  async addNeededNodes(): Promise<void> {
    if (!this.hasAutoscaler || !this.side.isAtRest) return;
    for (const { metadata, spec } of this.side.pods) {
      if (spec.nodeName || this.#givenNode.has(metadata.name)) continue;
      this.#givenNode.add(metadata.name);
      this.spares.push(await this.side.addNode(roomFor(1)));
    }
  }

  /**
   * A ReplicaSet removes its youngest pod first, and goes by chance between pods of a like age. Real pods are far older
   * than their replacements. Those of each node get an age of their own, so that both sides choose alike.
   */
  async #age(pod: KubeObject): Promise<void> {
    const age = DAY_MS * 4 ** this.nodes.indexOf(pod.spec.nodeName);
    const conditions = [
      { type: 'Ready', status: 'True', lastTransitionTime: new Date(Date.now() - age).toISOString() },
    ];
    await this.side.api.patch(`${pathOf(pod)}/status`, { status: { conditions } });
  }

  #isFirst({ metadata }: KubeObject): boolean {
    return this.#first?.includes(metadata.name) ?? true;
  }

  #fateOf(pod: KubeObject): Fate {
    if (this.#isFirst(pod)) return this.failsProbe && pod.spec.nodeName === this.nodes[0] ? 'unready' : 'ready';
    const release = releaseOf(pod);
    if (release === 'never-ready' || (release === 'first' && this.trial.neverStarts)) return 'unready';
    return this.startsPods || isReady(pod) ? 'ready' : 'creating';
  }

  #note(pod: KubeObject): void {
    const { name, deletionGracePeriodSeconds } = pod.metadata;
    if (!this.#isFirst(pod)) this.podsMade.add(name);
    if (isDetached(pod)) this.podsHeld.add(name);
    // The kubelet's own last deletion has a grace period of 0.
    if (deletionGracePeriodSeconds) {
      const sleepSeconds = pod.spec.containers[0].lifecycle?.preStop?.sleep?.seconds ?? 0;
      this.leastStopSeconds = Math.min(this.leastStopSeconds, deletionGracePeriodSeconds - sleepSeconds);
    }
    const active = this.side.pods.filter((each) => !isTerminating(each));
    const bad = active.filter((each) => releaseOf(each) === 'never-ready' && isRunning(each));
    this.fewestReady = Math.min(this.fewestReady, this.side.readyPods.length);
    this.mostPods = Math.max(this.mostPods, active.length);
    this.mostBad = Math.max(this.mostBad, bad.length);
  }
}
