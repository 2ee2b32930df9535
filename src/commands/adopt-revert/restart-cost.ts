/** What the roll that a write starts would cost, and when that is a reason to skip the workload. */

import type { Session } from '../../cluster/session.ts';
import { decideLive, type LiveWorkload, workloadOf } from '../../cluster/workloads.ts';
import type { ClusterState } from '../../model/state/cluster.ts';
import { gainsNothing } from '../../outlook/gains.ts';
import { outlookOf } from '../../outlook/outlook.ts';
import { profileOf } from '../../outlook/profile.ts';
import type { Risk } from '../../outlook/risks.ts';
import { isGrave } from '../../report/risks.ts';
import { getIn, setIn } from '../../workload/json.ts';
import type { KubeObject } from '../../workload/types.ts';
import { outlookRequest, readState, weighedFindings } from '../live-outlook.ts';
import type { Operation } from './operation.ts';

export interface Restart {
  readonly workload: LiveWorkload;
  /** The workload as the write will leave it. */
  readonly result: KubeObject;
  /** The workload, its referrers or both: those that have pods to replace. */
  readonly rolling: readonly LiveWorkload[];
}

export interface RestartCost {
  /** How the restart will leave a workload with no ready pod, or never end. */
  readonly graveRisks: readonly Risk[];
  /** Why the restart is not worth it. Absent: go ahead. */
  readonly whySkipped: string | undefined;
}

export interface IncludeFlags {
  readonly includeOutages?: boolean;
  readonly includeNoGain?: boolean;
}

/** The rest of the cluster is read once, and only when something would restart. */
export function restartJudge(
  session: Session,
  { mode }: Operation,
  flags: IncludeFlags,
): (restart: Restart) => Promise<RestartCost> {
  let reading: Promise<ClusterState> | undefined;
  async function judge(workload: LiveWorkload, result: KubeObject) {
    reading ??= readState(session);
    const request = outlookRequest(session, await reading, workload, {
      ...decideLive(session, workload, mode),
      result,
    });
    const profile = profileOf({ ...request, isNow: true });
    const risks = profile ? outlookOf(profile).risks : [];
    return {
      risks: risks.filter(({ event, outlook }) => event === 'deploy' && isGrave(outlook)),
      isIdle: mode === 'enforce' && gainsNothing(weighedFindings(request)),
    };
  }

  /** It rolls to the Deployment's template by its own strategy and replica count. */
  async function judgeRollout({ object, served, name }: LiveWorkload, template: unknown) {
    const whole = setIn(object, served.kind.template, template);
    const { risks } = await judge(workloadOf(served, whole), whole);
    return {
      risks: risks.map((risk) => ({ ...risk, message: `in the Rollout ${name}, ${risk.message}` })),
      isIdle: false,
    };
  }

  return async ({ workload, result, rolling }) => {
    const template = getIn(result, workload.served.kind.template);
    const each = await Promise.all(
      rolling.map((one) => (one === workload ? judge(workload, result) : judgeRollout(one, template))),
    );
    const graveRisks = each.flatMap(({ risks }) => risks);
    return {
      graveRisks,
      whySkipped: whySkipped(
        graveRisks[0],
        each.every(({ isIdle }) => isIdle),
        flags,
      ),
    };
  };
}

function whySkipped(risk: Risk | undefined, isIdle: boolean, flags: IncludeFlags): string | undefined {
  const anyway = (flag: string): string => `To restart it anyway, name it or pass ${flag}`;
  if (risk && !flags.includeOutages) return `${risk.outlook}: ${risk.message}. ${anyway('--include-outages')}`;
  if (!isIdle || flags.includeNoGain) return undefined;
  return `its new values change nothing at its replica count. ${anyway('--include-no-gain')}`;
}
