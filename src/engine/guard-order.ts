/**
 * The `steadyroll.dev/guard` annotation. The guard only asks, and the webhook moves the strategy, so that the record has
 * one writer. An order reaches no value of the owner's, and one with a `revision` holds for that pod template alone.
 */

import { isCount, isName } from '../fields/field.ts';
import { inTemplate } from '../fields/fields.ts';
import { surgeFromRecord } from '../fields/surge.ts';
import type { Policy } from '../policy/policy.ts';
import { type Finding, finding } from '../rules/finding.ts';
import type { Injection } from '../rules/rules.ts';
import { MAX_SURGE_COUNT } from '../rules/surge/settings.ts';
import { parseEmbeddedJson } from '../workload/bounded-json.ts';
import { isObject } from '../workload/json.ts';
import type { SurgeValues } from '../workload/kinds.ts';
import { GUARD_ANNOTATION } from '../workload/names.ts';
import type { PodTemplate } from '../workload/pod.ts';
import type { KubeObject } from '../workload/types.ts';
import { sameSurge, type Workload } from '../workload/workload.ts';
import { annotationOf, withAnnotation } from './annotation.ts';
import { readAuthorship } from './authorship.ts';
import { digestOf } from './history.ts';
import type { Plan } from './plan.ts';
import { readStored } from './read-evidence.ts';

export type GuardOrder =
  /** `maxSurge` is the whole new value, which has room for `widenedBy` stuck nodes. */
  | { readonly revision: string; readonly maxSurge: number; readonly widenedBy: number }
  | { readonly revision: string; readonly yield: true }
  /** No surge while these nodes reject a DaemonSet's pods. */
  | { readonly rejecting: readonly string[]; readonly maxUnavailable: number }
  /** Back to the policy's surge. The webhook removes it, so one that is still there was missed. */
  | { readonly lift: true };

/** Keeps the annotation small. */
export const MAX_REJECTING_NODES = 100;

export const formatOrder = (order: GuardOrder): string => JSON.stringify(order);

/** The order on `object`, if it is one for `template`. */
export function orderFor(object: KubeObject, template: PodTemplate): GuardOrder | undefined {
  const text = annotationOf(object, GUARD_ANNOTATION);
  const order = text === undefined ? undefined : parseEmbeddedJson(text);
  if (!isObject(order)) return undefined;
  const { revision, maxSurge, widenedBy, rejecting, maxUnavailable } = order;
  if (order.lift === true) return { lift: true };
  if (Array.isArray(rejecting) && isCount(maxUnavailable) && maxUnavailable <= MAX_REJECTING_NODES + 1) {
    return { rejecting: rejecting.slice(0, MAX_REJECTING_NODES).filter(isName), maxUnavailable };
  }
  if (typeof revision !== 'string' || revision !== digestOf(template)) return undefined;
  if (order.yield === true) return { revision, yield: true };
  return isCount(maxSurge) && maxSurge <= MAX_SURGE_COUNT && isCount(widenedBy)
    ? { revision, maxSurge, widenedBy }
    : undefined;
}

export const withOrder = (object: KubeObject, order: GuardOrder | undefined): KubeObject =>
  withAnnotation(object, GUARD_ANNOTATION, order && formatOrder(order));

const isMaxSurge = (value: Injection): boolean => value.field === 'surge' && value.name === 'maxSurge';

/** The strategy that an order asks for. A yield asks for no values of ours, and a lift for no particular ones. */
function valuesOf(order: GuardOrder): SurgeValues {
  if ('rejecting' in order) return { maxSurge: 0, maxUnavailable: order.maxUnavailable };
  return 'maxSurge' in order ? { maxSurge: order.maxSurge, maxUnavailable: 0 } : {};
}

/** Our `maxUnavailable` beside a `maxSurge` of the owner's is no surge of ours, and stays. */
export function followOrder(values: readonly Injection[], order: GuardOrder): readonly Injection[] {
  if (!values.some(isMaxSurge)) return values;
  return [...(surgeFromRecord(valuesOf(order)) ?? []), ...values.filter(inTemplate)];
}

function findingOf(order: GuardOrder): Finding {
  if ('rejecting' in order) return finding('surge-suspended', "no surge while a node rejects this DaemonSet's pods");
  return 'maxSurge' in order
    ? finding('surge-widened', `maxSurge ${order.maxSurge} for the rest of this rollout, to pass stuck nodes`)
    : finding('surge-yielded', 'no surge for the rest of this rollout, because the surge stalled it');
}

export function planUnderOrder({ items, values }: Plan, order: GuardOrder): Plan {
  const instead = findingOf(order);
  return {
    items: items.map((item) => ({
      finding: item.finding.code === 'surge-added' ? instead : item.finding,
      values: followOrder(item.values, order),
    })),
    values: followOrder(values, order),
  };
}

/** What the guard may move in a stored workload. */
export interface MovableSurge {
  /** Names the running template in an order. */
  readonly revision: string;
  /** After a yield it is Kubernetes' own again. */
  readonly isOurs: boolean;
  readonly order: GuardOrder | undefined;
  /** The order was stored while the webhook was away, and so moved nothing. */
  readonly isOrderMissed: boolean;
}

export function movableSurge(workload: Workload, policy: Policy): MovableSurge {
  const { object, template, surge } = workload;
  const evidence = readStored(workload);
  const isOurs = readAuthorship(evidence, policy, evidence.record.history).ours.some(isMaxSurge);
  const order = orderFor(object, template);
  const isOrderMissed = !!order && ('lift' in order || (isOurs && !sameSurge(surge, valuesOf(order))));
  return { revision: digestOf(template), isOurs, order, isOrderMissed };
}
