/** What the outlook needs to know of a workload, for `audit`, `explain`, `adopt` and `revert`. */

import { readClusterState } from '../cluster/read-state.ts';
import type { Session } from '../cluster/session.ts';
import type { LiveWorkload } from '../cluster/workloads.ts';
import type { Decision } from '../engine/decision.ts';
import { workloadKey } from '../model/owner.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import { isActive } from '../model/state/pod.ts';
import { reportedName } from '../outlook/acceptance.ts';
import { type WeighedFinding, weigh } from '../outlook/gains.ts';
import type { OutlookRequest } from '../outlook/profile.ts';
import { progressOn } from '../terminal/progress.ts';

/** Reading a large cluster's pods takes a while, so a terminal is shown how far it is. */
export async function readState(session: Session): Promise<ClusterState> {
  const progress = progressOn(process.stderr);
  return (await readClusterState(session, progress.count).finally(progress.clear)).state;
}

export function outlookRequest(
  { facts, policy, modeOf, policySource }: Session,
  cluster: ClusterState,
  { object, served, namespace, name }: LiveWorkload,
  decision: Decision,
): OutlookRequest {
  const pods = cluster.podsOf(workloadKey(namespace, served.kind.kind, name)).filter(isActive);
  const mode = modeOf(namespace);
  const reach = {
    isEnforced: mode === 'enforce',
    isOutOfReach: mode === 'withdraw' || mode === 'excluded',
    isInstalled: policySource === 'installed',
  };
  return { object, decision, namespace, facts, cluster, pods, policy, now: Date.now(), ...reach };
}

/** The decision's findings, with the idle ones marked. */
export function weighedFindings({ object, decision, namespace, cluster }: OutlookRequest): readonly WeighedFinding[] {
  const { kind, findings } = decision;
  return kind
    ? weigh(findings, object, kind, cluster.autoscalerOf(namespace, kind.kind, reportedName(object)))
    : findings;
}
