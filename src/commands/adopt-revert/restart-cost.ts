/** What the roll that a write starts would cost, and when that is a reason to pass the workload over. */

import type { Session } from '../../cluster/session.ts';
import { decideLive, type LiveWorkload, workloadOf } from '../../cluster/workloads.ts';
import type { ClusterState } from '../../model/state/cluster.ts';
import { gainsNothing } from '../../outlook/gains.ts';
import { outlookOf } from '../../outlook/outlook.ts';
import { profileOf } from '../../outlook/profile.ts';
import type { Risk } from '../../outlook/risks.ts';
import { getIn, setIn } from '../../workload/json.ts';
import type { KubeObject } from '../../workload/types.ts';
import { outlookRequest, readState, weighedFindings } from '../live-outlook.ts';
import type { Operation } from './operation.ts';

export interface Restart {
  readonly workload: LiveWorkload;
  /** The workload as the write will leave it. */
  readonly result: KubeObject;
  /** The workload, its borrowers or both: those that have pods to replace. */
  readonly rolling: readonly LiveWorkload[];
}

export interface RestartCost {
  /** How the restart will leave a workload with no ready pod, or never end. */
  readonly dangers: readonly Risk[];
  readonly gainsNothing: boolean;
}

export interface IncludeFlags {
  readonly includeOutages?: boolean;
  readonly includeNoGain?: boolean;
}

const isDanger = ({ event, outlook }: Risk): boolean =>
  event === 'deploy' && (outlook === 'outage' || outlook === 'stuck');

/** The neighbours are read once, and only when something would restart. */
export function restartJudge(session: Session, { mode }: Operation): (restart: Restart) => Promise<RestartCost> {
  let reading: Promise<ClusterState> | undefined;
  async function judge(workload: LiveWorkload, result: KubeObject): Promise<RestartCost> {
    reading ??= readState(session);
    const decision = { ...decideLive(session, workload, mode), result };
    const request = outlookRequest(session, await reading, workload, decision);
    const profile = profileOf({ ...request, isNow: true });
    const dangers = profile ? outlookOf(profile).risks.filter(isDanger) : [];
    return { dangers, gainsNothing: mode === 'enforce' && gainsNothing(weighedFindings(request)) };
  }

  /** It rolls to the lender's template by its own strategy and replica count. */
  async function judgeBorrower({ object, served, name }: LiveWorkload, template: unknown): Promise<RestartCost> {
    const whole = setIn(object, served.kind.template, template);
    const { dangers } = await judge(workloadOf(served, whole), whole);
    const named = (risk: Risk): Risk => ({ ...risk, message: `in the Rollout ${name}, ${risk.message}` });
    return { dangers: dangers.map(named), gainsNothing: false };
  }

  return async ({ workload, result, rolling }) => {
    const template = getIn(result, workload.served.kind.template);
    const costs = await Promise.all(
      rolling.map((one) => (one === workload ? judge(workload, result) : judgeBorrower(one, template))),
    );
    return { dangers: costs.flatMap((cost) => cost.dangers), gainsNothing: costs.every((cost) => cost.gainsNothing) };
  };
}

/** For a workload that was not named. Undefined when it is to restart. */
export function whyPassedOver(
  { dangers: [danger], gainsNothing }: RestartCost,
  flags: IncludeFlags,
): string | undefined {
  const anyway = (flag: string): string => `To restart it anyway, name it or pass ${flag}`;
  if (danger && !flags.includeOutages) return `${danger.outlook}: ${danger.message}. ${anyway('--include-outages')}`;
  if (!gainsNothing || flags.includeNoGain) return undefined;
  return `its new values change nothing at its replica count. ${anyway('--include-no-gain')}`;
}
