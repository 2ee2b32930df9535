/** What is kept of a Node. */
import { getIn, listAt } from '../../workload/json.ts';
import type { KubeObject, StringMap } from '../../workload/types.ts';
import type { Condition } from './pod.ts';

export interface Taint {
  readonly key: string;
  readonly value?: string | undefined;
  readonly effect: string;
}

export interface NodeState {
  readonly name: string;
  readonly labels: StringMap;
  /** A cordon is among them. */
  readonly taints: readonly Taint[];
  /** When its kubelet last stopped rejecting pods for want of disk or process ids. Infinite while it still does. */
  readonly pressureUntil: number;
}

export const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** Under memory pressure, the kubelet still admits a DaemonSet's pods. */
const REJECTING_CONDITIONS: readonly unknown[] = ['DiskPressure', 'PIDPressure'];

export function nodeStateOf(node: KubeObject): NodeState {
  const taints = (listAt(node, ['spec', 'taints']) as Taint[]).map(({ key, value, effect }) => ({
    key,
    value,
    effect,
  }));
  const pressureEnds = (listAt(node, ['status', 'conditions']) as Condition[])
    .filter(({ type }) => REJECTING_CONDITIONS.includes(type))
    .map(({ status, lastTransitionTime = '' }) => (status === 'True' ? Infinity : Date.parse(lastTransitionTime) || 0));
  return {
    name: node.metadata?.name ?? '',
    labels: node.metadata?.labels ?? {},
    taints: getIn(node, ['spec', 'unschedulable']) ? [...taints, CORDON] : taints,
    pressureUntil: Math.max(0, ...pressureEnds),
  };
}
