/** A workload's risks, as the formats show them. */

import { DISRUPTIONS, type Disruption, OUTLOOKS, type Outlook } from '../outlook/risks.ts';
import { counted, listed } from '../terminal/text.ts';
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

/** Such as `deploy and drain lossy`. */
export const riskLabel = ({ events, outlook }: MergedRisk): string => `${events.join(' and ')} ${outlook}`;

/** Such as `2 workloads can lose requests (no-sleep).`, from the risks of each workload. Nothing if none has any. */
export function countWords(risksByWorkload: readonly (readonly MergedRisk[])[], words: string): string[] {
  const affected = risksByWorkload.filter((risks) => risks.length > 0);
  const codes = new Set(affected.flat().map(({ code }) => code));
  return affected.length > 0 ? [`${counted(affected.length, 'workload')} ${words} (${listed([...codes])}).`] : [];
}

/** The `outage` and `stuck` risks that the policy does not accept. */
export function openGraveRisks(report: Report, workload: WorkloadReport): MergedRisk[] {
  return mergedRisks(workload, eventsOf(report)).filter(({ outlook, accepted }) => isGrave(outlook) && !accepted);
}
