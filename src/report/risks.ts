/** A workload's risks, as the formats show them. */
import { DISRUPTIONS, type Disruption, OUTLOOKS, type Outlook } from '../outlook/risks.ts';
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
