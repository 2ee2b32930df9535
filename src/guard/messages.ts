/** The words for a stall and a rejection loop: in the guard's Events, and in `audit --cluster` and `adopt`. */
import type { GuardOrder } from '../engine/guard-order.ts';
import type { PodState } from '../model/state/pod.ts';
import { counted, listed } from '../terminal/text.ts';
import { ANNOTATIONS } from '../workload/names.ts';
import { nodesOf, type Stall, type TroubledPod } from './stall.ts';

const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
const NO_SURGE = `the annotation ${ANNOTATIONS.maxSurge}: "0"`;

export function rolloutStalled(stall: Stall, why: string, now: number): string {
  return `${sentence(describeStall(stall, now))} ${sentence(adviceOn(stall))} No automatic action was taken: ${why}.`;
}

export function surgeMoved(stall: Stall, order: GuardOrder, now: number): string {
  const done =
    'maxSurge' in order
      ? `raised maxSurge to ${order.maxSurge}, so that the other pods are updated`
      : "removed its surge, so Kubernetes' default strategy applies";
  return `${sentence(describeStall(stall, now))} For the rest of this rollout, steadyroll ${done}.`;
}

function describeLoop(nodes: readonly string[], pods: readonly PodState[]): string {
  const reason = pods.findLast(({ trouble, node = '' }) => trouble?.is === 'failed' && nodes.includes(node))?.trouble
    ?.detail;
  const fact = `The kubelet on ${listed(nodes)} keeps rejecting this DaemonSet's pods${reason ? ` (${reason})` : ''}.`;
  return `${fact} With maxSurge, Kubernetes creates new ones without backing off.`;
}

export function surgeSuspended(nodes: readonly string[], pods: readonly PodState[]): string {
  return `${describeLoop(nodes, pods)} steadyroll set maxSurge to 0 until the node takes pods again. Check the node's conditions.`;
}

export function podsRejected(
  nodes: readonly string[],
  pods: readonly PodState[],
  isOurs: boolean,
  why: string,
): string {
  const wayOut = isOurs ? NO_SURGE : 'maxSurge: 0 and maxUnavailable: 1';
  return `${describeLoop(nodes, pods)} Fix the node, or set ${wayOut}. No automatic action was taken: ${why}.`;
}

/** How far the roll has come, and what holds it. */
export function describeStall({ roll, stuck, quota, oldPods, newPods }: Stall, now: number): string {
  const [first] = stuck;
  const otherCause = quota ? `the ResourceQuota ${quota.name} refuses the new pod` : 'no new pod has become available';
  const cause = first ? describePod(first, now) : otherCause;
  if (roll.behavesLike === 'DaemonSet') {
    const behind = nodesOf(oldPods);
    const updated = [...nodesOf(newPods)].filter((node) => !behind.has(node)).length;
    const where = first ? ` on ${listed([...nodesOf(stuck)])}` : '';
    return `the roll is stuck${where}, with ${updated} of ${counted(roll.desired, 'node')} updated: ${cause}`;
  }
  const state = (first ? first.trouble.is === 'unschedulable' : quota) ? 'waits for room' : 'is stuck';
  return `the roll ${state}, with ${counted(oldPods.length, 'old pod')} left: ${cause}`;
}

/** What a person can do about it. */
export function adviceOn({ roll, stuck: [first], quota, oldPods, newPods }: Stall): string {
  if (!first && !quota) return "check the workload's Events";
  if (first?.trouble.is === 'unpulled') return 'check the image name and the access to its registry, or roll back';
  if (first?.trouble.is === 'unconfigured') return 'create the missing ConfigMap or Secret, or roll back';
  if (first && waitsForVolume(first)) return 'check that claim and its volume';
  if (first && first.trouble.is !== 'unschedulable')
    return first.node ? 'check that pod and its node' : 'check that pod';
  const room = first ? 'make room' : 'raise the quota';
  if (roll.behavesLike === 'DaemonSet') {
    const isDoubled = !first || nodesOf(oldPods).has(first.node ?? '');
    return isDoubled ? `${room}, or roll in place with ${NO_SURGE}` : room;
  }
  const isSurging = roll.behavesLike === 'Deployment' && oldPods.length > 0;
  const hasAll = oldPods.length + newPods.filter(({ trouble }) => !trouble).length >= roll.desired;
  return isSurging && hasAll ? `${room}, or set maxUnavailable to 1 or more in the manifest` : room;
}

const waitsForVolume = ({ claims, trouble: { detail = '' } }: TroubledPod): boolean =>
  claims.length > 0 && /volume|mount/i.test(detail);

function describePod(pod: TroubledPod, now: number): string {
  const { is, since, detail } = pod.trouble;
  const time = duration(now - since);
  const states: Partial<Record<typeof is, string>> = {
    unschedulable: `has been unschedulable for ${time}`,
    terminating: `is still terminating ${time} after its grace period`,
    unready: `has not been ready for ${time}`,
    failed: 'has failed, and Kubernetes has yet to delete it',
  };
  const state = states[is] ?? `has been unable to start for ${time}`;
  const uses = waitsForVolume(pod) ? 'waits for' : is === 'unstarted' && pod.claims.length > 0 && 'mounts';
  const claim = uses ? `, and ${uses} the PersistentVolumeClaim ${listed(pod.claims)}` : '';
  return `the pod ${pod.name} ${state}${detail ? ` (${detail})` : ''}${claim}`;
}

function duration(milliseconds: number): string {
  const seconds = Math.max(Math.floor(milliseconds / 1000), 0);
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}
