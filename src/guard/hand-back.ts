/** Hands held pods back to their ReplicaSets. In any namespace, since one may opt out during a hold. */
import { absentOn, type ClusterClient, hasStatus, METADATA_LIST } from '../cluster/client.ts';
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
  HELD_LABEL,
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
const COST_FAILED = "cannot set its replacement's deletion cost, so the ReplicaSet may remove either pod";

async function findSurplus(client: ClusterClient, returning: KubeObject, replicaSet: KubeObject): Promise<string[]> {
  const { namespace, name, uid } = replicaSet.metadata ?? {};
  const list = (labelSelector: string) => client.listAll(pathOf(PODS, namespace), { query: { labelSelector } });
  // In this order, a pod that is handed back in between is in both lists, and not in neither.
  const held = (await list(HELD_LABEL)).filter((pod) => originOf(pod)?.replicaSet === name);
  const pods = await list(`${DEPLOYMENT.revisionLabel}=${originOf(returning)?.revision}`);
  const siblings = pods.filter((pod) => controllerOf(pod)?.uid === uid);
  return surplusAmong(siblings, held, returning, Number(getIn(replicaSet, ['spec', 'replicas'])));
}

interface HandBackOptions {
  /** A pod whose mark has changed since this was judged is left alone. */
  readonly judged?: Hold;
  readonly fieldManager?: string;
  /** The pod goes back even where its replacement cannot be given a deletion cost. */
  readonly onCostError: (error: Error) => undefined;
}

/** Returns whether it did. */
async function handPodBack(
  client: ClusterClient,
  namespace: string,
  name: string,
  { judged, fieldManager = GUARD_FIELD_MANAGER, onCostError }: HandBackOptions,
): Promise<boolean> {
  const path = pathOf(PODS, namespace, name);
  const pod = await client.request(path).catch(absentOn(404));
  const hold = pod && holdOn(pod);
  if (!hold || !deepEqual(hold, judged ?? hold)) return false;
  const replicaSet = await client
    .request(pathOf(REPLICA_SETS, namespace, originOf(pod)?.replicaSet))
    .catch(absentOn(404));
  const surplus = (replicaSet && (await findSurplus(client, pod, replicaSet).catch(onCostError))) ?? [];
  async function setCost(cost: string | null): Promise<void> {
    const patch = { metadata: { annotations: { [DELETION_COST_ANNOTATION]: cost } } };
    for (const each of surplus) {
      await client
        .patch(pathOf(PODS, namespace, each), patch, GUARD_FIELD_MANAGER)
        .catch(absentOn(404))
        .catch(onCostError);
    }
  }
  await setCost(SURPLUS_COST);
  try {
    await client.patch(path, handBack(pod, replicaSet), fieldManager);
    return true;
  } catch (error) {
    // Another guard may have handed it back, or this write may have landed. The cost is then still needed.
    const current = await client.request(path).catch(absentOn(404));
    // Otherwise the replacement stays after all, and must not be the first to go in a later scale down.
    if (!current || holdOn(current)) await setCost(null);
    return absentOn(404)(error) ?? false;
  }
}

/** For when holds are switched off. A pod that cannot be handed back keeps no other from it. */
export async function handAllBack(
  client: ClusterClient,
  warn: (message: string) => void,
): Promise<{ pod: string; problem?: string }[]> {
  const results: { pod: string; problem?: string }[] = [];
  for await (const listed of client.list(pathOf(PODS), { accept: METADATA_LIST })) {
    if (!holdOn(listed)) continue;
    const { namespace = '', name = '' } = listed.metadata ?? {};
    const pod = `${namespace}/${name}`;
    const onCostError = ({ message }: Error): undefined => void warn(`pod ${pod}: ${COST_FAILED}: ${message}`);
    await retryWhile(409, () => handPodBack(client, namespace, name, { onCostError })).then(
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
    const { client, inventory, tell, failed } = this.#options;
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
    const isBack = await handPodBack(client, namespace, name, {
      judged: hold,
      fieldManager: verdict.isRefused ? REFUSED_FIELD_MANAGER : GUARD_FIELD_MANAGER,
      onCostError: ({ message }) =>
        void failed('held-pod', `${COST_FAILED}: ${message}`, { kind: DEPLOYMENT, namespace, name }),
    });
    if (!isBack || !about || !inventory.modeOf(namespace)) return;
    const message = `Pod ${name} is no longer held, and is back in its ReplicaSet: ${verdict.why}.`;
    tell({ about, reason: 'HandedBack', topic: `${pod.uid} ${hold.since}`, message });
  }
}
