/** The few things to act on, which open the table and the page, and a count of the rest. */

import { riskWords } from '../outlook/acceptance.ts';
import type { Outlook } from '../outlook/risks.ts';
import type { Level } from '../rules/rule.ts';
import { counted } from '../terminal/text.ts';
import type { Report, WorkloadReport } from './report.ts';
import { countWords, eventsOf, type MergedRisk, mergedRisks, openGraveRisks, riskLabel } from './risks.ts';
import { countedCodes, type Summary } from './summary.ts';
import { workloadName } from './wording.ts';

const WORKLOADS_PER_OUTLOOK = 10;
const WORKLOADS_PER_FINDING = 3;

export interface Action {
  readonly name: string;
  readonly where: string;
  readonly messages: readonly string[];
}

export interface ActionGroup {
  readonly title: string;
  readonly severity: Outlook | Level;
  readonly actions: readonly Action[];
  /** The workloads that are left out. */
  readonly more: number;
}

/** Stuck workloads, outages, errors, then warnings. A rehearsal's verdict has already named the first two. */
export function actionGroups(report: Report, summary: Summary): ActionGroup[] {
  const groups = [...(report.rehearsal ? [] : riskGroups(report)), ...findingGroups(report, summary)];
  return groups.filter(({ actions }) => actions.length > 0);
}

function riskGroups(report: Report): ActionGroup[] {
  const messagesOf = (workload: WorkloadReport): string[] =>
    openGraveRisks(report, workload).map((risk) => `${riskLabel(risk)} (${risk.code}): ${riskWords(risk)}`);
  const titles = { stuck: 'A deploy or a drain gets stuck', outage: 'A deploy or a drain leaves no pod ready' };
  return (['stuck', 'outage'] as const).map((outlook) => {
    const affected = report.workloads.filter((workload) => openGraveRisks(report, workload)[0]?.outlook === outlook);
    return { severity: outlook, ...firstOf(affected, WORKLOADS_PER_OUTLOOK, titles[outlook], messagesOf) };
  });
}

function findingGroups({ workloads }: Report, summary: Summary): ActionGroup[] {
  return (['error', 'warning'] as const).flatMap((level) =>
    countedCodes(summary).map(([code]) => {
      const messagesOf = ({ findings }: WorkloadReport): string[] =>
        findings.filter((found) => found.code === code && found.level === level).map(({ message }) => message);
      const affected = workloads.filter((workload) => messagesOf(workload).length > 0);
      return { severity: level, ...firstOf(affected, WORKLOADS_PER_FINDING, `${level} ${code}`, messagesOf) };
    }),
  );
}

function firstOf(
  workloads: readonly WorkloadReport[],
  limit: number,
  title: string,
  messagesOf: (workload: WorkloadReport) => string[],
): Omit<ActionGroup, 'severity'> {
  const actions = workloads.slice(0, limit).map((workload) => {
    const { namespace, place } = workload;
    const where = [namespace && `in ${namespace}`, place && `at ${place.file}:${place.line}`].filter(Boolean).join(' ');
    return { name: workloadName(workload), where, messages: messagesOf(workload) };
  });
  return {
    title: `${title} (${counted(workloads.length, 'workload')})`,
    actions,
    more: workloads.length - actions.length,
  };
}

/** A sentence for each kind of risk that is not listed by name, so that none goes unsaid. */
export function otherRiskWords(report: Report): string[] {
  if (report.rehearsal) return [];
  const risksByWorkload = report.workloads.map((workload) => mergedRisks(workload, eventsOf(report)));
  const sentence = (words: string, matches: (risk: MergedRisk) => boolean): string[] =>
    countWords(
      risksByWorkload.map((risks) => risks.filter(matches)),
      words,
    );
  return [
    ...sentence('could not be fully judged', ({ outlook, accepted }) => outlook === 'unknown' && !accepted),
    ...sentence('can still lose requests or work', ({ outlook, accepted }) => outlook === 'lossy' && !accepted),
    ...sentence('with risks that the policy accepts', ({ accepted }) => accepted !== undefined),
  ];
}
