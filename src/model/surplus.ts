/**
 * A ReplicaSet that gets a pod back has one too many. It removes an unready pod first, then the one with the lowest
 * deletion cost, then one that shares its node or has restarted. Those last rules would take the old pods, which a policy
 * or a budget may protect.
 */
import { DELETION_COST_ANNOTATION } from '../workload/names.ts';
import { isActive, type Pod, podStateOf } from './state/pod.ts';

const nameOf = ({ metadata }: Pod): string => String(metadata?.name);

/**
 * The `siblings` that need the lowest cost, so that they go in place of older pods: the unready first, then the newest.
 * Another guard may be handing back the other `held` pods at this moment. So each held pod has a replacement of its own, by
 * the order of their names, and the answer does not depend on what that guard has done so far.
 */
export function surplusAmong(
  siblings: readonly Pod[],
  held: readonly Pod[],
  returning: Pod,
  replicas: number,
): string[] {
  const isBack = (pod: Pod): boolean => siblings.some((each) => nameOf(each) === nameOf(pod));
  const ahead = held.filter((pod) => nameOf(pod) < nameOf(returning) && !isBack(pod) && isActive(podStateOf(pod, [])));
  const old = [...ahead, returning];
  const ranked = [...siblings, ...old.filter((pod) => !isBack(pod))]
    .map((pod) => ({ ...podStateOf(pod, []), cost: pod.metadata?.annotations?.[DELETION_COST_ANNOTATION] }))
    .filter(isActive)
    .sort((left, right) => Number(!!left.trouble) - Number(!!right.trouble) || left.created - right.created);
  return ranked
    .slice(replicas, ranked.length - ahead.length)
    .filter(({ name, cost }) => !old.map(nameOf).includes(name) && cost === undefined)
    .map(({ name }) => name);
}
