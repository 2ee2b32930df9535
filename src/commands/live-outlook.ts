/** The outlook of one workload in a cluster, for `audit`, `explain`, `adopt` and `revert`. */

import type { Neighbourhood } from '../cluster/neighbours.ts';
import type { Session } from '../cluster/session.ts';
import type { LiveWorkload } from '../cluster/workloads.ts';
import type { Decision } from '../engine/decision.ts';
import { workloadKey } from '../model/owner.ts';
import { isActive } from '../model/state/pod.ts';
import { type WeighedFinding, weigh } from '../outlook/gains.ts';
import { type Case, type Forecast, forecast } from '../outlook/outlook.ts';

export interface Appraisal {
  readonly outlook: Forecast | undefined;
  readonly findings: readonly WeighedFinding[];
}

export function appraise(
  { facts, modeOf }: Session,
  { neighbours, state }: Neighbourhood,
  { object, served: { kind }, namespace, name }: LiveWorkload,
  decision: Decision,
  when: Pick<Case, 'node' | 'isNow'> = {},
): Appraisal {
  const running = state.podsOf(workloadKey(namespace, kind.kind, name)).filter(isActive);
  const mode = modeOf(namespace);
  const reach = { isEnforced: mode === 'enforce', isOutOfReach: mode === 'withdraw' || mode === 'excluded' };
  return {
    outlook: forecast({ object, decision, namespace, facts, neighbours, pods: running, ...reach, ...when }),
    findings: weigh(decision.findings, object, kind, neighbours.autoscalerOf(namespace, kind.kind, name)),
  };
}
