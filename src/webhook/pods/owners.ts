/** Finds the workload that a Pod belongs to, through its ReplicaSet where it has one. */

import type { Logger } from 'pino';
import type { ClusterClient } from '../../cluster/client.ts';
import { readControllers } from '../../cluster/owners.ts';
import { decidePod, podController } from '../../engine/decide-pod.ts';
import { CONTROLLER_REVISION_LABEL, isReplicaSet, kindOf } from '../../model/owner.ts';
import type { Kind } from '../../workload/kinds.ts';
import type { KubeObject, OwnerReference } from '../../workload/types.ts';
import type { Admitter } from '../admission/admit.ts';
import { BriefCache } from './brief-cache.ts';

/** Long enough for a burst of siblings. An edit of the workload's annotations can go unseen for this long. */
export const OWNER_CACHE_MILLISECONDS = 1000;
const MAX_CACHED_OWNERS = 256;

type Owner =
  | { readonly is: 'workload'; readonly workload: KubeObject }
  /** The chain of owners leads to no kind in the table. */
  | { readonly is: 'none' }
  | { readonly is: 'unknown'; readonly problem: string };

const NONE: Owner = { is: 'none' };

interface OwnerOptions {
  readonly client: Pick<ClusterClient, 'request'> | undefined;
  readonly deadlineMilliseconds: number;
  readonly now: () => number;
  readonly onLookup: (result: 'cached' | 'fetched' | 'failed') => void;
}

/** Joins the look-up to the engine's decision about the Pod. */
export function podTarget(owners: Owners, log: Pick<Logger, 'warn'>): Admitter['decidePod'] {
  return async (request) => {
    const { pod, namespace, policy } = request;
    const controller = podController(pod);
    if (!controller) return undefined;
    const owner = await owners.find(pod, controller, namespace, policy.kinds);
    if (owner.is === 'none') return undefined;
    if (owner.is === 'unknown')
      log.warn({ namespace, problem: owner.problem }, "a Pod's owner cannot be read: nothing is added to the Pod");
    return decidePod({ ...request, owner: owner.is === 'workload' ? owner.workload : undefined });
  };
}

export class Owners {
  readonly #options: OwnerOptions;
  readonly #cache: BriefCache<Owner>;

  constructor(options: OwnerOptions) {
    this.#options = options;
    this.#cache = new BriefCache(OWNER_CACHE_MILLISECONDS, MAX_CACHED_OWNERS, options.now);
  }

  /** Never rejects. */
  async find(pod: KubeObject, controller: OwnerReference, namespace: string, kinds: readonly Kind[]): Promise<Owner> {
    const kind = kindOf(controller, kinds);
    if (!kind && !isReplicaSet(controller)) return NONE;
    // With uid and revision in the key, a re-created owner or a new template never meets an older answer.
    const labels = pod.metadata?.labels;
    const revisions = [labels?.[CONTROLLER_REVISION_LABEL], labels?.[kind?.revisionLabel ?? CONTROLLER_REVISION_LABEL]];
    const key = JSON.stringify([namespace, controller.kind, controller.name, controller.uid, revisions]);
    const cached = this.#cache.get(key);
    try {
      const owner = await (cached ?? this.#cache.set(key, this.#fetch(controller, namespace, kinds)));
      this.#options.onLookup(cached ? 'cached' : 'fetched');
      return owner;
    } catch (error) {
      this.#options.onLookup('failed');
      return { is: 'unknown', problem: (error as Error).message };
    }
  }

  async #fetch(controller: OwnerReference, namespace: string, kinds: readonly Kind[]): Promise<Owner> {
    const { client, deadlineMilliseconds, now } = this.#options;
    if (!client) throw new Error('there is no cluster to ask');
    const deadline = now() + deadlineMilliseconds;
    const timeLeft = (): number => Math.max(Math.ceil(deadline - now()), 1);
    const { workload } = await readControllers(client, controller, namespace, kinds, timeLeft);
    return workload ? { is: 'workload', workload } : NONE;
  }
}
