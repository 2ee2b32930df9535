/** Removes a held pod whose eviction nobody came back for. In any mode, since a namespace may leave during a hold. */
import { hasStatus } from '../cluster/client.ts';
import { PODS, pathOf } from '../cluster/discovery.ts';
import { countReplacements, sparePods } from '../cluster/held-pods.ts';
import { DEPLOYMENT, type Hold } from '../engine/hold.ts';
import { type Roll, rollOf } from '../model/roll.ts';
import type { PodState } from '../model/state/pod.ts';
import type { StoredWorkload } from './inventory.ts';
import { Lanes } from './lanes.ts';
import type { LoopOptions } from './loop.ts';

/** A client that is still there comes back within this, and its eviction keeps its own options. */
const CLIENT_SECONDS = 10;
const RETRY_MILLISECONDS = 15_000;

/** When a pod that is still held is worth a warning. Few replacements take this long. */
const LINGERING_MILLISECONDS = 600_000;

/**
 * `unwanted`: it serves nobody, or the Deployment itself would have stopped it, which no budget prevents.
 * `roll` is absent once the Deployment was deleted with orphans.
 */
export function fateOf(
  pod: PodState,
  { needs, revision }: Hold,
  roll: Roll | undefined,
  pods: readonly PodState[],
  now: number,
): 'stays' | 'replaced' | 'unwanted' {
  const { trouble } = pod;
  if (trouble?.is === 'terminating') return 'stays';
  const hasFailed = trouble?.is === 'failed' || (trouble && now - trouble.since >= CLIENT_SECONDS * 1000);
  if (hasFailed || roll?.strategy === 'Recreate') return 'unwanted';
  const { desired: replicas = needs, maxUnavailable = 0, minReadySeconds = 0 } = roll ?? {};
  const replacements = countReplacements(pod, pods, now, minReadySeconds + CLIENT_SECONDS);
  const isOutdated = roll?.isObserved && !roll.isPaused && revision !== undefined && roll.id !== revision;
  if (isOutdated ? replacements >= replicas - maxUnavailable : replicas < needs && replacements >= replicas)
    return 'unwanted';
  return replacements >= Math.max(needs, 1) ? 'replaced' : 'stays';
}

export class Leftovers {
  readonly #parts: LoopOptions;
  readonly #lanes = new Lanes();
  readonly #dueAt = new WeakMap<PodState, number>();
  readonly #told = new WeakSet<PodState>();

  constructor(parts: LoopOptions) {
    this.#parts = parts;
  }

  tick(): void {
    const { inventory, failed } = this.#parts;
    for (const pod of inventory.heldPods) {
      const { hold, namespace } = pod;
      if (!hold || Date.now() < (this.#dueAt.get(pod) ?? 0) || inventory.excludes(namespace) || !inventory.isCaughtUp())
        continue;
      this.#dueAt.set(pod, Date.now() + 1000);
      this.#lanes.add(namespace, pod.name, () =>
        this.#look(pod, hold).catch((error) => {
          if (!hasStatus(error, 404, 409))
            failed('held-pod', error.message, { kind: DEPLOYMENT, namespace, name: hold.deployment });
        }),
      );
    }
  }

  async #look(pod: PodState, hold: Hold): Promise<void> {
    const { inventory, dryRun } = this.#parts;
    const { owner = '', namespace } = pod;
    const stored = inventory.workloads.get(owner);
    const deployment = stored && (await inventory.objectOf(stored));
    if (stored && Date.now() - hold.since >= LINGERING_MILLISECONDS) this.#warn(pod, stored);
    const fate = fateOf(
      pod,
      hold,
      deployment && rollOf(deployment, DEPLOYMENT),
      inventory.state.podsOf(owner),
      Date.now(),
    );
    if (fate === 'stays' || dryRun) return;
    this.#dueAt.set(pod, Date.now() + RETRY_MILLISECONDS);
    await this.#remove(pod, namespace, fate);
  }

  #warn(pod: PodState, about: StoredWorkload): void {
    const { inventory, tell } = this.#parts;
    if (this.#told.has(pod) || pod.trouble || !inventory.modeOf(about.namespace)) return;
    this.#told.add(pod);
    const message =
      `Pod ${pod.name} is still held for an eviction that was never finished, and runs beside the Deployment's own pods. ` +
      'It stays until its replacement is ready and its budget allows. If it is in the way of that, delete it.';
    tell({ about, reason: 'HeldPodStays', topic: String(pod.uid), message });
  }

  /** By a delete, since a fence cannot see which pod an eviction is for. So the budgets are asked here. */
  async #remove({ name, uid, trouble }: PodState, namespace: string, fate: 'replaced' | 'unwanted'): Promise<void> {
    const { client } = this.#parts;
    const path = pathOf(PODS, namespace, name);
    if (fate === 'replaced' && !trouble) {
      const spare = await sparePods(client, namespace, (await client.request(path)).metadata?.labels);
      if (spare.some((count) => count < 1)) return;
    }
    await client.request(path, { method: 'DELETE', body: { preconditions: { uid } } });
  }
}
