/** The findings that a workload's pods show. */

import { adviceOn, describeStall } from '../../guard/messages.ts';
import { findStall, type Patience } from '../../guard/stall.ts';
import { rollOf } from '../../model/roll.ts';
import type { PodState } from '../../model/state/pod.ts';
import type { WorkloadReport } from '../../report/report.ts';
import { type Finding, finding } from '../../rules/finding.ts';
import type { Kind } from '../../workload/kinds.ts';
import type { KubeObject } from '../../workload/types.ts';

/** `rollout-stalled`: a roll that is under way, and a pod or a quota that holds it up. */
export function stalledRollout(
  object: KubeObject,
  kind: Kind,
  pods: readonly PodState[],
  patience: Patience,
): Finding | undefined {
  const stall = findStall(rollOf(object, kind), pods, patience);
  return stall && finding('rollout-stalled', `${describeStall(stall, patience.now)}; ${adviceOn(stall)}`);
}

export interface Placement {
  readonly kind: Kind;
  /** What the workload asks for. One replica and its surge pod are not two replicas. */
  readonly replicas: unknown;
  readonly pods: readonly PodState[];
}

/** `replicas-on-one-node`: a workload with several replicas that one node's failure would take down whole. */
export function replicasOnOneNode({ kind, replicas, pods }: Placement, entry: WorkloadReport): Finding | undefined {
  const nodes = pods.flatMap(({ node, trouble }) => (trouble?.is === 'terminating' ? [] : (node ?? [])));
  if (kind.behavesLike === 'DaemonSet' || nodes.length < 2 || new Set(nodes).size > 1) return undefined;
  if (kind.replicas && !(typeof replicas === 'number' && replicas >= 2)) return undefined;
  if (entry.findings.some(({ code }) => code === 'spread-pinned')) return undefined;
  const fact = `all ${nodes.length} running replicas are on the node ${nodes[0]}, and would go down with it`;
  return finding('replicas-on-one-node', `${fact}: ${advice(entry)}`);
}

function advice({ findings, status }: WorkloadReport): string {
  const spread = findings.find(({ code }) => code === 'spread-added');
  if (status === 'pod-target' && spread?.outcome === 'applied')
    return 'new Pods get a spread, so delete these one at a time';
  if (spread?.outcome === 'waiting') return 'the next rollout adds a spread, and steadyroll adopt starts one';
  if (spread?.outcome === 'changed') return 'a spread would move them apart at the next rollout';
  if (findings.some(({ code }) => code === 'spread-karpenter'))
    return 'Karpenter packs pods together. To spread them, set spread.hostname: always in the policy, which can cost a node for each replica';
  return 'Kubernetes does not move running pods, so restart them once another node has room';
}
