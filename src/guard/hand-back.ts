/** Hands held pods back to their ReplicaSets. In any namespace, since one may opt out during a hold. */
import {
  absentOn,
  type ClusterClient,
  CONTENT_TYPES,
  hasStatus,
  METADATA_LIST,
  type RequestOptions,
} from '../cluster/client.ts';
import { PODS, pathOf, REPLICA_SETS } from '../cluster/discovery.ts';
import { retryWhile } from '../cluster/retry.ts';
import { inputAsWritten } from '../engine/plan.ts';
import { resolveFor } from '../engine/scope.ts';
import { type HoldTerms, holdTermsOf, judgeHeldPod } from '../model/hold.ts';
import { type Hold, handBack, holdOn, originOf } from '../model/state/hold-mark.ts';
import type { PodState } from '../model/state/pod.ts';
import { surplusAmong } from '../model/surplus.ts';
import { deepEqual, getIn } from '../workload/json.ts';
import { DEPLOYMENT } from '../workload/kinds.ts';
import {
  DELETION_COST_ANNOTATION,
  GUARD_FIELD_MANAGER,
  REFUSED_FIELD_MANAGER,
  SURPLUS_COST,
} from '../workload/names.ts';
import type { KubeObject } from '../workload/types.ts';
import { controllerOf, readWorkload } from '../workload/workload.ts';
import { Lanes, throttle } from './lanes.ts';
import type { LoopOptions } from './loop.ts';

const RECHECK_MILLISECONDS = 1000;
const RETRY_MILLISECONDS = 15_000;
const PODS_PER_SECOND = 20;

const mergePatch = (body: object, fieldManager: string): RequestOptions => ({
  method: 'PATCH',
  contentType: CONTENT_TYPES.mergePatch,
  query: { fieldManager },
  body,
});

/** The mark goes with the pod, which its ReplicaSet removes a moment later. */
async function markSurplus(client: ClusterClient, returning: KubeObject, replicaSet: KubeObject): Promise<void> {
  const { namespace, uid } = replicaSet.metadata ?? {};
  const query = { labelSelector: `${DEPLOYMENT.revisionLabel}=${originOf(returning)?.revision}` };
  const siblings: KubeObject[] = [];
  for await (const pod of client.list(pathOf(PODS, namespace), { query })) {
    if (controllerOf(pod)?.uid === uid) siblings.push(pod);
  }
  const mark = { metadata: { annotations: { [DELETION_COST_ANNOTATION]: SURPLUS_COST } } };
  for (const name of surplusAmong(siblings, returning, Number(getIn(replicaSet, ['spec', 'replicas'])))) {
    await client.request(pathOf(PODS, namespace, name), mergePatch(mark, GUARD_FIELD_MANAGER));
  }
}

/** Returns whether it did. With `judged`, it leaves a pod whose mark has changed since. */
async function handPodBack(
  client: ClusterClient,
  namespace: string,
  name: string,
  judged?: Hold,
  fieldManager: string = GUARD_FIELD_MANAGER,
): Promise<boolean> {
  const path = pathOf(PODS, namespace, name);
  const pod = await client.request(path).catch(absentOn(404));
  const hold = pod && holdOn(pod);
  if (!hold || !deepEqual(hold, judged ?? hold)) return false;
  const replicaSet = await client
    .request(pathOf(REPLICA_SETS, namespace, originOf(pod)?.replicaSet))
    .catch(absentOn(404));
  // The pod must go back even where its replacement cannot be marked.
  if (replicaSet) await markSurplus(client, pod, replicaSet).catch(() => {});
  const patch = mergePatch(handBack(pod, replicaSet), fieldManager);
  return (await client.request(path, patch).catch(absentOn(404))) !== undefined;
}

/** For when holds are switched off. A pod that cannot be handed back keeps no other from it. */
export async function handAllBack(client: ClusterClient): Promise<{ pod: string; problem?: string }[]> {
  const results: { pod: string; problem?: string }[] = [];
  for await (const listed of client.list(pathOf(PODS), { accept: METADATA_LIST })) {
    if (!holdOn(listed)) continue;
    const { namespace = '', name = '' } = listed.metadata ?? {};
    const pod = `${namespace}/${name}`;
    await retryWhile(409, () => handPodBack(client, namespace, name)).then(
      (isDone) => isDone && results.push({ pod }),
      (error) => results.push({ pod, problem: error.message }),
    );
  }
  return results;
}

export class HeldPods {
  readonly #options: LoopOptions;
  readonly #lanes = new Lanes();
  readonly #turn = throttle(PODS_PER_SECOND);
  readonly #dueAt = new WeakMap<PodState, number>();

  constructor(options: LoopOptions) {
    this.#options = options;
  }

  tick(): void {
    const { inventory, dryRun, failed } = this.#options;
    if (dryRun || !inventory.isCaughtUp()) return;
    for (const pod of inventory.heldPods) {
      const { hold, namespace, name, trouble } = pod;
      if (!hold || trouble?.is === 'terminating' || Date.now() < (this.#dueAt.get(pod) ?? 0)) continue;
      this.#dueAt.set(pod, Date.now() + RECHECK_MILLISECONDS);
      this.#lanes.add(namespace, name, () =>
        this.#look(pod, hold).catch((error) => {
          if (hasStatus(error, 409)) return;
          this.#dueAt.set(pod, Date.now() + RETRY_MILLISECONDS);
          failed('held-pod', error.message, { kind: DEPLOYMENT, namespace, name });
        }),
      );
    }
  }

  async #look(pod: PodState, hold: Hold): Promise<void> {
    const { client, inventory, tell } = this.#options;
    const { namespace, name, owner = '', node = '' } = pod;
    const about = inventory.workloads.get(owner);
    const object = about && (await inventory.objectOf(about));
    const deployment = object && readWorkload(object, DEPLOYMENT);
    let terms: HoldTerms | undefined;
    if (deployment) {
      const around = { ...inventory.basis, namespace };
      const { settings } = resolveFor(deployment, around);
      terms = holdTermsOf(object, inputAsWritten(deployment, around, settings), settings);
      if (inventory.modeOf(namespace) !== 'enforce') terms = { ...terms, holdSeconds: 0 };
    }
    const { state } = inventory;
    const verdict = judgeHeldPod(
      { pod, terms, pods: state.podsOf(owner), node: state.nodes.get(node) },
      hold,
      Date.now(),
    );
    if (verdict.is !== 'handBack') return;
    await this.#turn();
    const manager = verdict.isRefused ? REFUSED_FIELD_MANAGER : GUARD_FIELD_MANAGER;
    if (!(await handPodBack(client, namespace, name, hold, manager)) || !about || !inventory.modeOf(namespace)) return;
    const message = `Pod ${name} is no longer held, and is back in its ReplicaSet: ${verdict.why}.`;
    tell({ about, reason: 'HandedBack', topic: `${pod.uid} ${hold.since}`, message });
  }
}
