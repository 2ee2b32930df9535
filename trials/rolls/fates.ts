/**
 * What becomes of each pod on one side. The controllers and the scheduler choose among nodes by chance, so a fault is
 * bound to a place in the roll, which both sides share, and never to a name.
 */
import { isReady, type KubeObject } from '../../test/support/index.ts';
import { type Fate, hasFailed, isRunning } from '../kubelet.ts';
import type { Side } from '../side.ts';
import { qualityOf, type Release, releaseOf } from './objects.ts';

interface Fault {
  readonly fate: 'creating' | 'unpullable';
  readonly at: number;
  /** The uids of the pods that have been placed since it began. */
  readonly since: Set<string>;
  /** The nodes on which one of those has been ready. A surge pod that a yield deletes has updated no node. */
  readonly updated: Set<string>;
  /** Of a DaemonSet, once the roll has come to it. */
  node?: string;
  /** The uids of the pods that it keeps from starting. */
  readonly stuck: Set<string>;
}

const uidOf = (pod: KubeObject): string => pod.metadata.uid;

export class Fates {
  /** The uids of pods that have turned unready for good. */
  readonly unready = new Set<string>();
  readonly #side: Side;
  readonly #isPerNode: boolean;
  readonly #placed = new Set<string>();
  readonly #held = new Set<string>();
  #faults: Fault[] = [];
  #gate: { readonly release: Release; readonly pods: number; readonly passed: Set<string> } | undefined;

  constructor(side: Side, isPerNode: boolean) {
    this.#side = side;
    this.#isPerNode = isPerNode;
  }

  addFault(fate: Fault['fate'], at: number): void {
    this.#faults.push({ fate, at, since: new Set(), updated: new Set(), stuck: new Set() });
  }

  /** The next roll would come to a bad node sooner on one side, by chance. So each fault finds its place again. */
  rebind(): void {
    for (const { fate, at } of this.#faults.splice(0)) this.addFault(fate, at);
  }

  heal(): void {
    this.#faults = [];
  }

  isFaulty(node: string): boolean {
    return this.#faults.some((fault) => fault.node === node);
  }

  /** Until `openGate`, only so many pods of the release turn ready. */
  closeGate(release: Release, pods: number): void {
    this.#gate = { release, pods, passed: new Set() };
  }

  openGate(): void {
    this.#gate = undefined;
  }

  /** Some pod waits for nothing but the gate. */
  get isHolding(): boolean {
    return this.#side.pods.some(
      (pod) => this.#held.has(uidOf(pod)) && releaseOf(pod) === this.#gate?.release && !isReady(pod),
    );
  }

  of(pod: KubeObject): Fate {
    const uid = uidOf(pod);
    if (!this.#placed.has(uid)) this.#place(pod);
    for (const { since, updated } of this.#faults) if (since.has(uid) && isReady(pod)) updated.add(pod.spec.nodeName);
    const fault = this.#faults.find(({ stuck }) => stuck.has(uid));
    if (fault) return fault.fate;
    const quality = qualityOf(releaseOf(pod));
    if (quality === 'no-image') return 'unpullable';
    if (quality === 'never-ready' || this.unready.has(uid)) return 'unready';
    if (isReady(pod)) return 'ready';
    const holdsLock = (other: KubeObject): boolean =>
      uidOf(other) !== uid && other.spec.nodeName === pod.spec.nodeName && isRunning(other);
    if (quality === 'locking' && this.#side.pods.some(holdsLock)) return 'unready';
    if (this.#passesGate(pod)) return 'ready';
    this.#held.add(uid);
    return 'creating';
  }

  #place(pod: KubeObject): void {
    const { nodeName } = pod.spec;
    const peers = this.#side.pods
      .filter((other) => releaseOf(other) === releaseOf(pod) && !other.metadata.deletionTimestamp && !hasFailed(other))
      .map(uidOf)
      .filter((uid) => this.#placed.has(uid));
    this.#placed.add(uidOf(pod));
    for (const fault of this.#faults) {
      const { at, since, updated, stuck } = fault;
      since.add(uidOf(pod));
      if (this.#isPerNode && updated.size >= at - 1 && !updated.has(nodeName)) fault.node ??= nodeName;
      // Whether the scheduler sends a second pod to a bad node is chance, so each release has one there.
      const isHit = this.#isPerNode
        ? fault.node === nodeName
        : peers.length >= at - 1 && !peers.some((uid) => stuck.has(uid));
      if (isHit) stuck.add(uidOf(pod));
    }
  }

  #passesGate(pod: KubeObject): boolean {
    if (this.#gate?.release !== releaseOf(pod)) return true;
    const { passed, pods } = this.#gate;
    // One that is deleted, as at a yield, gives up its place.
    const through = this.#side.pods.filter((other) => passed.has(uidOf(other)) && !other.metadata.deletionTimestamp);
    if (through.length < pods) passed.add(uidOf(pod));
    return passed.has(uidOf(pod));
  }
}
