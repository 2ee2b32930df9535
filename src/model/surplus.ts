/**
 * A ReplicaSet that gets a pod back has one too many. It removes an unready pod first, then the one with the lowest
 * deletion cost, then one that shares its node or has restarted. Those last rules would take the old pods, which a policy
 * or a budget may protect.
 */
import { DELETION_COST_ANNOTATION, SURPLUS_COST } from '../workload/names.ts';
import { isActive, type Pod, podStateOf } from './state/pod.ts';

/** The `siblings` that need the lowest cost, so that they go in place of older pods: the unready first, then the newest. */
export function surplusAmong(siblings: readonly Pod[], returning: Pod, replicas: number): string[] {
  // Another guard may have handed it back already, and counted twice it would push out an old pod.
  const others = siblings.filter(({ metadata }) => metadata?.name !== returning.metadata?.name);
  return [...others, returning]
    .map((pod) => ({ ...podStateOf(pod, []), cost: pod.metadata?.annotations?.[DELETION_COST_ANNOTATION] }))
    .filter((pod) => isActive(pod) && pod.cost !== SURPLUS_COST)
    .sort((left, right) => Number(!!left.trouble) - Number(!!right.trouble) || left.created - right.created)
    .slice(replicas)
    .filter(({ name, cost }) => name !== returning.metadata?.name && cost === undefined)
    .map(({ name }) => name);
}
