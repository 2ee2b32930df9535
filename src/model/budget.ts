/**
 * What the Eviction API answers for one pod. Mirrors `pkg/registry/core/pod/storage/eviction.go`, and for a budget's
 * status `pkg/controller/disruption`.
 */
import { getIn, listAt } from '../workload/json.ts';
import type { IntOrPercent, KubeObject, LabelSelector, Optional } from '../workload/types.ts';
import { isZero, scaledCount } from '../workload/workload.ts';
import type { PodState } from './state/pod.ts';

export interface BudgetStatus {
  readonly expectedPods: number;
  readonly currentHealthy: number;
  readonly desiredHealthy: number;
  readonly disruptionsAllowed: number;
}

/** What is kept of a PodDisruptionBudget. */
export interface Budget {
  readonly name: string;
  /** An empty one selects every pod, and an absent one none. */
  readonly selector: Optional<LabelSelector>;
  readonly minAvailable: Optional<IntOrPercent>;
  readonly maxUnavailable: Optional<IntOrPercent>;
  /** `unhealthyPodEvictionPolicy: AlwaysAllow`. */
  readonly evictsUnready: boolean;
  /** Absent until its controller has seen the current spec, and so in a file. */
  readonly status: BudgetStatus | undefined;
  /** It selects a pod whose controller has no replica count, such as a Job, and needs that count. */
  readonly cannotCount: boolean;
}

export function budgetOf({ metadata, spec, status }: KubeObject): Budget {
  const count = (field: string): number => Number(getIn(status, [field])) || 0;
  const isObserved = count('observedGeneration') >= (metadata?.generation ?? 1);
  const { selector, minAvailable, maxUnavailable, unhealthyPodEvictionPolicy } = Object(spec);
  return {
    name: String(metadata?.name),
    selector,
    minAvailable,
    maxUnavailable,
    evictsUnready: unhealthyPodEvictionPolicy === 'AlwaysAllow',
    status: isObserved
      ? {
          expectedPods: count('expectedPods'),
          currentHealthy: count('currentHealthy'),
          desiredHealthy: count('desiredHealthy'),
          disruptionsAllowed: count('disruptionsAllowed'),
        }
      : undefined,
    cannotCount: listAt(status, ['conditions']).some((each) => getIn(each, ['reason']) === 'SyncFailed'),
  };
}

/** All but a whole number for `minAvailable` go by the replica counts of the pods' controllers. */
export const needsReplicaCount = ({ minAvailable }: Budget): boolean => typeof minAvailable !== 'number';

/** Its owner means "do not move this", however many pods there are. */
export function allowsNoEviction({ minAvailable, maxUnavailable }: Budget): boolean {
  return maxUnavailable == null ? (minAvailable ?? '100%') === '100%' : isZero(maxUnavailable);
}

/** It counts more ready pods than there are among these. */
export function countsMoreThan({ status }: Budget, pods: readonly PodState[]): boolean {
  return (status?.currentHealthy ?? 0) > pods.filter(({ trouble }) => !trouble).length;
}

/** The status that its controller gives it, where `expected` pods should exist and `currentHealthy` are ready. */
export function statusFor(
  { minAvailable, maxUnavailable }: Budget,
  expected: number,
  currentHealthy: number,
): BudgetStatus {
  const desiredHealthy =
    maxUnavailable == null
      ? scaledCount(minAvailable ?? '100%', expected, 'up')
      : Math.max(expected - scaledCount(maxUnavailable, expected, 'up'), 0);
  return statusOf(expected, desiredHealthy, currentHealthy);
}

function statusOf(expectedPods: number, desiredHealthy: number, currentHealthy: number): BudgetStatus {
  const disruptionsAllowed = expectedPods > 0 ? Math.max(currentHealthy - desiredHealthy, 0) : 0;
  return { expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed };
}

/** The budget once its controller has counted that many ready pods. */
export function withHealthy(budget: Budget, currentHealthy: number): Budget {
  const { expectedPods = 0, desiredHealthy = 0 } = budget.status ?? {};
  return { ...budget, status: statusOf(expectedPods, desiredHealthy, currentHealthy) };
}

/** `refused` is a 429, which clients try again. `overlap` is a 500, which fails `kubectl drain`. */
export type EvictionAnswer = 'allowed' | 'refused' | 'overlap';

/** `budgets` are those that select the pod. */
export function evictionAnswer(
  { phase, trouble }: Pick<PodState, 'phase' | 'trouble'>,
  budgets: readonly Pick<Budget, 'evictsUnready' | 'status' | 'cannotCount'>[],
): EvictionAnswer {
  const [budget, second] = budgets;
  if (!budget || phase !== 'Running' || trouble?.is === 'terminating') return 'allowed';
  if (second) return 'overlap';
  const { currentHealthy = 0, desiredHealthy = 0, disruptionsAllowed = 0 } = budget.status ?? {};
  const isMet = desiredHealthy > 0 && currentHealthy >= desiredHealthy;
  const goesFree = trouble !== undefined && (budget.evictsUnready || isMet);
  return goesFree || (disruptionsAllowed > 0 && !budget.cannotCount) ? 'allowed' : 'refused';
}
