/**
 * What each drainer refuses before it evicts anything. Mirrors Karpenter's `pkg/utils/pdb` and `pkg/utils/pod`, and
 * cluster-autoscaler's `simulator/drainability/rules` with its default flags.
 */
import { type Budget, evictionAnswer } from '../budget.ts';
import { whyNotAdmitted } from '../fit.ts';
import { CLUSTER_AUTOSCALER_TAINT, CORDON, KARPENTER_TAINT, type NodeState, type Taint } from '../state/node.ts';
import { ownerKindOf, type PodState } from '../state/pod.ts';
import type { Drainer, Incident } from './plan.ts';

export type Refusal = Pick<Incident, 'is' | 'detail'>;

export const MARKS: Readonly<Record<Drainer, Taint>> = {
  kubectl: CORDON,
  karpenter: { key: KARPENTER_TAINT, effect: 'NoSchedule' },
  'cluster-autoscaler': { key: CLUSTER_AUTOSCALER_TAINT, effect: 'NoSchedule' },
};

/** A DaemonSet's pod and a static pod stay with their node. */
export const isDrained = (pod: PodState): boolean => !['DaemonSet', 'Node'].includes(ownerKindOf(pod));

export const isBare = (pod: PodState): boolean => ownerKindOf(pod) === 'Pod';

const KNOWN_TO_CLUSTER_AUTOSCALER = [
  'Deployment',
  'Rollout',
  'ReplicaSet',
  'ReplicationController',
  'StatefulSet',
  'Job',
];

/** Why an autoscaler does not choose the node of this pod. `budget` stands for any refusal by one. */
export function whyLeftAlone(
  drainer: Drainer,
  pod: PodState,
  node: NodeState,
  budgets: readonly Budget[],
): Refusal | 'budget' | undefined {
  if (drainer === 'kubectl') return undefined;
  if (node.optOuts[drainer]) return { is: 'opt-out', detail: `its node has ${node.optOuts[drainer]}` };
  const { optOuts, isSafeToEvict, hasLocalData } = pod.eviction;
  if (optOuts[drainer] && (drainer === 'karpenter' || isDrained(pod)))
    return { is: 'opt-out', detail: `it has ${optOuts[drainer]}` };
  if (isKeptByBudget(drainer, pod, node, budgets)) return 'budget';
  if (!isDrained(pod)) return undefined;
  if (drainer === 'karpenter' || isSafeToEvict) return undefined;
  if (!KNOWN_TO_CLUSTER_AUTOSCALER.includes(ownerKindOf(pod)) || pod.hold) {
    return { is: 'unmovable', detail: 'it has no controller that cluster-autoscaler knows' };
  }
  if (pod.namespace === 'kube-system' && budgets.length === 0)
    return { is: 'unmovable', detail: 'it is in kube-system, with no budget' };
  return hasLocalData ? { is: 'unmovable', detail: 'it has a hostPath or an emptyDir' } : undefined;
}

/** Karpenter evicts no pod that tolerates its taint. It ends when the node does, whatever its budget says. */
export function goesWithNode(drainer: Drainer, { needs }: PodState, node: NodeState): boolean {
  if (drainer !== 'karpenter') return false;
  const anywhere = { ...needs, nodeSelector: undefined, nodeTerms: undefined };
  return !whyNotAdmitted(anywhere, { ...node, taints: [MARKS.karpenter] });
}

/** Both read `disruptionsAllowed` themselves, and so refuse some pods that the Eviction API would let go. */
function isKeptByBudget(drainer: Drainer, pod: PodState, node: NodeState, budgets: readonly Budget[]): boolean {
  if (goesWithNode(drainer, pod, node)) return false;
  if (isDrained(pod) && evictionAnswer(pod, budgets) !== 'allowed') return true;
  const spent = budgets.filter(({ status, cannotCount }) => cannotCount || !status?.disruptionsAllowed);
  if (spent.length === 0) return false;
  if (drainer === 'cluster-autoscaler') return isDrained(pod) && !pod.eviction.isSafeToEvict;
  // Karpenter evicts a DaemonSet's pods too.
  return ownerKindOf(pod) !== 'Node' && spent.some(({ evictsUnready }) => !(evictsUnready && pod.trouble));
}

/**
 * CloudNativePG promotes a replica only once all are ready and off the leaving nodes, or one cannot be scheduled. Mirrors
 * its `internal/controller/replicas.go`.
 */
export function standbyAmong(replicas: readonly PodState[], leaving: ReadonlySet<string>): PodState | undefined {
  const fit = replicas.filter(({ trouble, node = '' }) => !trouble && !leaving.has(node));
  const hasFailed = replicas.some(({ trouble }) => trouble?.is === 'unschedulable');
  return hasFailed || fit.length === replicas.length ? fit[0] : undefined;
}

/** CloudNativePG moves the primary off a cordoned node by promoting a replica, whose labels then change with it. */
export const isPostgresPrimary = ({ labels }: PodState): boolean =>
  'cnpg.io/cluster' in labels && (labels['cnpg.io/instanceRole'] ?? labels.role) === 'primary';
