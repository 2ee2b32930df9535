/**
 * A ReplicaSet that gets a pod back has one too many. It removes an unready pod first, then the one with the lowest
 * deletion cost, then one that shares its node. That last rule would take the old pods, which a policy may protect.
 */
import { DELETION_COST_ANNOTATION, SURPLUS_COST } from '../workload/names.ts';
import { type Pod, podStateOf } from './state/pod.ts';

/** The names of the newest of `siblings`, which need the lowest cost so that they go in place of older pods. */
export function surplusAmong(siblings: readonly Pod[], returning: Pod, replicas: number): string[] {
  return [...siblings, returning]
    .map((pod) => ({ ...podStateOf(pod, []), cost: pod.metadata?.annotations?.[DELETION_COST_ANNOTATION] }))
    .filter(({ trouble, cost }) => !trouble && cost !== SURPLUS_COST)
    .sort((left, right) => left.created - right.created)
    .slice(replicas)
    .filter(({ name, cost }) => name !== returning.metadata?.name && cost === undefined)
    .map(({ name }) => name);
}
