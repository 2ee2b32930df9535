/** The outlook of a workload in a cluster, for `audit`, `explain`, `adopt` and `revert`. */
import type { Session } from '../cluster/session.ts';
import type { LiveWorkload } from '../cluster/workloads.ts';
import type { Decision } from '../engine/decision.ts';
import { workloadKey } from '../model/owner.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import { isActive } from '../model/state/pod.ts';
import { type WeighedFinding, weigh } from '../outlook/gains.ts';
import { NodeDrains, outlookOf, type WorkloadOutlook } from '../outlook/outlook.ts';
import { type OutlookRequest, type Profile, profileOf } from '../outlook/profile.ts';

export interface Appraisal {
  readonly request: OutlookRequest;
  readonly profile: Profile | undefined;
  readonly findings: readonly WeighedFinding[];
}

export function appraise(
  { facts, policy, modeOf, policySource }: Session,
  cluster: ClusterState,
  { object, served: { kind }, namespace, name }: LiveWorkload,
  decision: Decision,
  when: Partial<Pick<OutlookRequest, 'isRehearsed' | 'isNow' | 'now'>> = {},
): Appraisal {
  const pods = cluster.podsOf(workloadKey(namespace, kind.kind, name)).filter(isActive);
  const mode = modeOf(namespace);
  const reach = {
    isEnforced: mode === 'enforce',
    isOutOfReach: mode === 'withdraw' || mode === 'excluded',
    isInstalled: policySource === 'installed',
  };
  const request = { object, decision, namespace, facts, cluster, pods, policy, now: Date.now(), ...reach, ...when };
  return {
    request,
    profile: profileOf(request),
    findings: weigh(decision.findings, object, kind, cluster.autoscalerOf(namespace, kind.kind, name)),
  };
}

/** For a command about one workload. The others on its nodes are taken to replace their pods, and no more. */
export function outlookAlone(cluster: ClusterState, profile: Profile | undefined): WorkloadOutlook | undefined {
  return profile && outlookOf(profile, new NodeDrains(cluster, new Map([[profile.key, profile]])).of);
}
