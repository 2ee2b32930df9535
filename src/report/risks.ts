/** A workload's risks, as the formats show them. */
import { DISRUPTIONS, type Disruption, OUTLOOKS, type Outlook, type RiskCode } from '../outlook/risks.ts';
import type { Path } from '../workload/json.ts';
import type { Kind } from '../workload/kinds.ts';
import type { Report, ReportedRisk, WorkloadReport } from './report.ts';

/** What the report is asked about. */
export const eventsOf = ({ rehearsal }: Pick<Report, 'rehearsal'>): readonly Disruption[] =>
  rehearsal === undefined ? DISRUPTIONS : ['drain'];

export interface MergedRisk extends Omit<ReportedRisk, 'event'> {
  readonly events: Disruption[];
}

export const isGrave = (outlook: Outlook): boolean => outlook === 'outage' || outlook === 'stuck';

export const gravestFirst = (left: { outlook: Outlook }, right: { outlook: Outlook }): number =>
  OUTLOOKS.indexOf(right.outlook) - OUTLOOKS.indexOf(left.outlook);

/** The gravest first, and once where a deploy and a drain say the same. */
export function mergedRisks(workload: WorkloadReport, events: readonly Disruption[]): MergedRisk[] {
  const merged: MergedRisk[] = [];
  for (const { event, ...found } of workload.outlook?.risks ?? []) {
    if (!events.includes(event)) continue;
    const same = merged.find(
      (risk) => risk.code === found.code && risk.outlook === found.outlook && risk.message === found.message,
    );
    if (same) same.events.push(event);
    else merged.push({ events: [event], ...found });
  }
  return merged.sort(gravestFirst);
}

/** Where the owner would act. What a neighbour must mend points at the selector or the count that it goes by. */
export function sectionOfRisk(code: RiskCode, { strategy, template, selector, replicas = ['spec'] }: Kind): Path {
  const pod = [...template, 'spec'];
  switch (code) {
    case 'recreate':
    case 'manual-rollout':
      return strategy?.typePath ?? ['spec'];
    case 'stops-first':
    case 'node-gap':
    case 'surge-deadlock':
    case 'shared-host':
      return strategy?.path ?? replicas;
    case 'single-writer-volume':
    case 'local-data':
      return [...pod, 'volumes'];
    case 'no-readiness-probe':
    case 'no-sleep':
    case 'hook-stops-first':
      return [...pod, 'containers'];
    case 'grace-too-short':
      return [...pod, 'terminationGracePeriodSeconds'];
    case 'sidecar-stops-first':
    case 'do-not-disrupt':
      return [...template, 'metadata', 'annotations'];
    case 'nowhere-to-go':
    case 'comes-back':
      return pod;
    case 'replicas-reset':
    case 'one-replica':
    case 'one-node':
    case 'budget-allows-nothing':
    case 'unready-pods-block':
    case 'unseen':
      return replicas;
    case 'no-budget':
    case 'budget-selects-nothing':
    case 'quorum':
    case 'budget-cannot-count':
    case 'budgets-overlap':
      return selector;
    default:
      return ['metadata'];
  }
}
