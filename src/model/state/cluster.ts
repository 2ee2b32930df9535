/** A cluster's nodes and pods, as digests. A command fills it once, and the guard keeps it current. */
import type { NodeState } from './node.ts';
import type { PodState } from './pod.ts';

export class ClusterState {
  readonly nodes = new Map<string, NodeState>();
  readonly #podsByOwner = new Map<string | undefined, Set<PodState>>();

  addPod(pod: PodState): void {
    this.#podsByOwner.set(pod.owner, (this.#podsByOwner.get(pod.owner) ?? new Set<PodState>()).add(pod));
  }

  removePod(pod: PodState): void {
    const siblings = this.#podsByOwner.get(pod.owner);
    siblings?.delete(pod);
    if (siblings?.size === 0) this.#podsByOwner.delete(pod.owner);
  }

  /** By `workloadKey`. */
  podsOf(owner: string): PodState[] {
    return [...(this.#podsByOwner.get(owner) ?? [])];
  }
}
