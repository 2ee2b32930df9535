/** What the webhook and the guard both ask about a held pod: has it been replaced, and who selects it? */

import { DEPLOYMENT } from '../engine/hold.ts';
import { budgetOf } from '../model/budget.ts';
import type { PodState } from '../model/state/pod.ts';
import { getIn, withKey } from '../workload/json.ts';
import { selects } from '../workload/label-selector.ts';
import type { Optional, StringMap } from '../workload/types.ts';
import type { ClusterClient, RequestOptions } from './client.ts';
import { BUDGETS, pathOf, SERVICES } from './discovery.ts';

/** Pod times are whole seconds, and endpoints follow a moment later. */
const SETTLE_SECONDS = 2;

/**
 * Those of the Deployment's `pods` that have been ready for `seconds`, and will outlast `pod`. Held pods leave in the order
 * in which they were held, so no two count on each other, and the first need not wait for the last one's replacement.
 */
export function countReplacements(pod: PodState, pods: readonly PodState[], now: number, seconds: number): number {
  const readyBy = now - Math.max(seconds, SETTLE_SECONDS) * 1000;
  const outlasts = ({ hold, name }: PodState): boolean =>
    !hold || (!!pod.hold && (hold.since === pod.hold.since ? name > pod.name : hold.since > pod.hold.since));
  return pods.filter((other) => other.uid !== pod.uid && outlasts(other) && (other.readySince ?? Infinity) <= readyBy)
    .length;
}

const detached = (labels: Optional<StringMap>): StringMap =>
  withKey(labels ?? {}, DEPLOYMENT.revisionLabel as string, undefined);

/**
 * For each budget that selects these labels, how many more pods are ready than it wants.
 * One that a detached pod would slip out of has less than none to spare.
 */
export async function sparePods(
  client: ClusterClient,
  namespace: string,
  labels: Optional<StringMap>,
  options: RequestOptions = {},
): Promise<number[]> {
  const spare: number[] = [];
  for await (const budget of client.list(pathOf(BUDGETS, namespace), options)) {
    const { selector, status } = budgetOf(budget);
    const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
    if (selects(selector, labels))
      spare.push(selects(selector, detached(labels)) ? currentHealthy - desiredHealthy : -1);
  }
  return spare;
}

/** Whether a Service selects these labels by their revision, so that a detached pod would serve it no more. */
export async function wouldLeaveService(
  client: ClusterClient,
  namespace: string,
  labels: Optional<StringMap>,
  options: RequestOptions,
): Promise<boolean> {
  for await (const service of client.list(pathOf(SERVICES, namespace), options)) {
    const selector = { matchLabels: getIn(service, ['spec', 'selector']) as StringMap };
    if (selects(selector, labels) && !selects(selector, detached(labels))) return true;
  }
  return false;
}
