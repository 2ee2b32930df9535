/** From a workload to its pods. */

import { workloadKey } from '../model/owner.ts';
import { type PodState, podStateOf } from '../model/state/pod.ts';
import { getIn } from '../workload/json.ts';
import { hasKnownController } from '../workload/kinds.ts';
import type { LabelSelector, Optional, SelectorRequirement } from '../workload/types.ts';
import { type ClusterClient, hasStatus } from './client.ts';
import { PODS, pathOf } from './discovery.ts';
import type { LiveWorkload } from './workloads.ts';

const UNFINISHED_PODS = { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };

/** As a `labelSelector` query. */
export const selectorText = (selector: Optional<LabelSelector>): string =>
  [
    ...Object.entries(selector?.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`),
    ...(selector?.matchExpressions ?? []).map(requirementText),
  ].join(',');

/** Empty when the workload has none. */
export function selectorOf({ object, served }: LiveWorkload): string {
  const selector = getIn(object, served.kind.selector) as LabelSelector | undefined;
  // A Rollout with `workloadRef` may have its selector only in its status.
  const reported = getIn(object, ['status', 'selector']);
  return selectorText(selector) || (typeof reported === 'string' ? reported : '');
}

function requirementText({ key, operator, values }: SelectorRequirement): string {
  if (operator === 'Exists') return key;
  if (operator === 'DoesNotExist') return `!${key}`;
  return `${key} ${operator.toLowerCase()} (${values?.join(',')})`;
}

/** Those that are not yet on their way out. Undefined when they cannot be known, for want of rights or a selector. */
export async function listPods(client: ClusterClient, workload: LiveWorkload): Promise<PodState[] | undefined> {
  return (await listAllPods(client, workload))?.filter(({ trouble, hold }) => !hold && trouble?.is !== 'terminating');
}

export async function listAllPods(client: ClusterClient, workload: LiveWorkload): Promise<PodState[] | undefined> {
  const query = { labelSelector: selectorOf(workload), ...UNFINISHED_PODS };
  if (!query.labelSelector) return undefined;
  const { kind } = workload.served;
  const pods: PodState[] = [];
  try {
    for await (const pod of client.list(pathOf(PODS, workload.namespace), { query })) {
      const state = podStateOf(pod, [kind]);
      // Selectors overlap: a chart's Job or second Deployment often carries the same labels. Another controller may own
      // its pods through objects that we do not know.
      const isUntraceable = !hasKnownController(kind) && kind.revisionLabel === undefined;
      if (isUntraceable || state.owner === workloadKey(workload.namespace, kind.kind, workload.name)) pods.push(state);
    }
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
  return pods.sort((left, right) => left.name.localeCompare(right.name, 'en', { numeric: true }));
}
