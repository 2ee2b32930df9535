/** What `--fail-on` and `--fail-on-outlook` fail on. */
import type { Outlook } from '../../outlook/risks.ts';
import type { Report, WorkloadReport } from '../../report/report.ts';
import { eventsOf, mergedRisks } from '../../report/risks.ts';
import { counted } from '../../terminal/text.ts';

/** Each level takes in those before it. */
export const FAIL_LEVELS = ['never', 'error', 'warning', 'change', 'info'] as const;
export type FailLevel = (typeof FAIL_LEVELS)[number];

const FAIL_TESTS: Readonly<Record<FailLevel, (workload: WorkloadReport) => boolean>> = {
  never: () => false,
  error: ({ findings }) => findings.some(({ level }) => level === 'error'),
  warning: ({ findings }) => findings.some(({ level }) => level === 'warning'),
  change: ({ status }) => status === 'would-change' || status === 'waiting',
  info: ({ findings }) => findings.length > 0,
};

export function countFailing(workloads: readonly WorkloadReport[], level: FailLevel): number {
  const levels = FAIL_LEVELS.slice(0, FAIL_LEVELS.indexOf(level) + 1);
  return workloads.filter((workload) => levels.some((each) => FAIL_TESTS[each](workload))).length;
}

/** By each risk, so that a graver one does not hide the one that is asked for. Undefined where the gate passes. */
export function whyAtRisk(report: Report, outlooks: readonly Outlook[]): string | undefined {
  const { rehearsal, gaps } = report;
  const judged = (rehearsal ?? report).workloads.filter((workload) =>
    mergedRisks(workload, eventsOf(report)).some(({ outlook, accepted }) => !accepted && outlooks.includes(outlook)),
  );
  const unjudged = rehearsal ? [] : gaps.filter(({ outlook }) => outlook && outlooks.includes(outlook));
  const failed = judged.length + unjudged.length;
  if (failed > 0) return `${counted(failed, 'workload')} failed`;
  const isBlocked = rehearsal?.blocked.some(({ isAccepted }) => !isAccepted);
  const met = outlooks.findLast(
    (outlook) => (outlook === 'stuck' && isBlocked) || gaps.some((gap) => gap.outlook === outlook),
  );
  return met && `the drain is ${met}`;
}
