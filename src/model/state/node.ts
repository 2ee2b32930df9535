/** What is kept of a Node. */
import { getIn, listAt } from '../../workload/json.ts';
import { HOSTNAME_KEY } from '../../workload/names.ts';
import { thousandths } from '../../workload/quantity.ts';
import type { Condition, KubeObject, StringMap } from '../../workload/types.ts';

export interface Taint {
  readonly key: string;
  readonly value?: string | undefined;
  readonly effect: string;
}

/** By autoscaler: the annotation that keeps it from removing a node. */
export type OptOuts = Readonly<Partial<Record<'karpenter' | 'cluster-autoscaler', string | undefined>>>;

export interface NodeState {
  readonly name: string;
  readonly labels: StringMap;
  /** A cordon is among them. */
  readonly taints: readonly Taint[];
  /** In thousandths, by resource. */
  readonly allocatable: Readonly<Record<string, number>>;
  readonly optOuts: OptOuts;
  /** When its kubelet last stopped rejecting pods for want of disk or process ids. Infinite while it still does. */
  readonly pressureUntil: number;
}

export const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** Under memory pressure, the kubelet still admits a DaemonSet's pods. */
const REJECTING_CONDITIONS: readonly unknown[] = ['DiskPressure', 'PIDPressure'];

export const CLUSTER_AUTOSCALER_PREFIX = 'cluster-autoscaler.kubernetes.io/';
const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';

/** Of a node or a pod. Karpenter's is the same on both, and newer releases also take a duration for it. */
export function optOutsOf({ metadata }: KubeObject, key: string, value: string): OptOuts {
  const annotations = metadata?.annotations ?? {};
  const name = CLUSTER_AUTOSCALER_PREFIX + key;
  return {
    karpenter: /^(true|\d.*)$/.test(annotations[DO_NOT_DISRUPT] ?? '') ? DO_NOT_DISRUPT : undefined,
    'cluster-autoscaler': annotations[name] === value ? `${name}: "${value}"` : undefined,
  };
}

export function nodeStateOf(node: KubeObject): NodeState {
  const taints = (listAt(node, ['spec', 'taints']) as Taint[]).map(({ key, value, effect }) => ({
    key,
    value,
    effect,
  }));
  const pressureEnds = (listAt(node, ['status', 'conditions']) as Condition[])
    .filter(({ type }) => REJECTING_CONDITIONS.includes(type))
    .map(({ status, lastTransitionTime = '' }) => (status === 'True' ? Infinity : Date.parse(lastTransitionTime) || 0));
  const allocatable = Object.entries(getIn(node, ['status', 'allocatable']) ?? {});
  return {
    name: node.metadata?.name ?? '',
    labels: node.metadata?.labels ?? {},
    taints: getIn(node, ['spec', 'unschedulable']) ? [...taints, CORDON] : taints,
    allocatable: Object.fromEntries(allocatable.map(([resource, amount]) => [resource, thousandths(amount)])),
    optOuts: optOutsOf(node, 'scale-down-disabled', 'true'),
    pressureUntil: Math.max(0, ...pressureEnds),
  };
}

/** Neither autoscaler cordons. */
export const KARPENTER_TAINT = 'karpenter.sh/disrupted';
export const CLUSTER_AUTOSCALER_TAINT = 'ToBeDeletedByClusterAutoscaler';
/** The second is Karpenter's before 1.0. */
const REMOVAL_TAINTS = [KARPENTER_TAINT, 'karpenter.sh/disruption', CLUSTER_AUTOSCALER_TAINT];
const marksRemoval = ({ key }: Taint): boolean => REMOVAL_TAINTS.includes(key);
const marksLeaving = (taint: Taint): boolean => taint.key === CORDON.key || marksRemoval(taint);

export const isRemovedByAutoscaler = ({ taints }: NodeState): boolean => taints.some(marksRemoval);

export const isLeaving = ({ taints }: NodeState): boolean => taints.some(marksLeaving);

export const isUnreachable = ({ taints }: NodeState): boolean =>
  taints.some(({ key }) => key === 'node.kubernetes.io/unreachable');

/** A healthy node like this one, which is not leaving. Kubernetes' own taints tell of the old node's condition. */
export function replacementFor(node: NodeState, name: string): NodeState {
  const taints = node.taints.filter((taint) => !marksRemoval(taint) && !taint.key.startsWith('node.kubernetes.io/'));
  // A driver of local volumes labels each node with its name, and ties a volume to that label.
  const namesOld = (key: string, value: string): boolean =>
    !key.includes('kubernetes.io/') && (value === node.name || value === node.labels[HOSTNAME_KEY]);
  const labels = Object.entries(node.labels).map(([key, value]) => [key, namesOld(key, value) ? name : value]);
  return { ...node, name, labels: { ...Object.fromEntries(labels), [HOSTNAME_KEY]: name }, taints, pressureUntil: 0 };
}
