/** The verdict of a rehearsal. It covers the whole cluster, whichever workloads the report lists. */
import type { Step } from '../outlook/rehearsal.ts';
import { OUTLOOKS, type Outlook } from '../outlook/risks.ts';
import type { Gap, RehearsalReport } from './report.ts';
import { mergedRisks } from './risks.ts';

/** Accepted risks count too: they happen all the same. */
function outlooksMet({ workloads, blocked }: RehearsalReport, gaps: readonly Gap[]): Set<Outlook> {
  return new Set<Outlook>([
    ...workloads.flatMap((workload) => mergedRisks(workload, ['drain']).map(({ outlook }) => outlook)),
    ...blocked.map(() => 'stuck' as const),
    ...gaps.flatMap(({ outlook }) => outlook ?? []),
  ]);
}

export function verdictOf(rehearsal: RehearsalReport, gaps: readonly Gap[]): Outlook {
  const met = outlooksMet(rehearsal, gaps);
  return OUTLOOKS.findLast((outlook) => met.has(outlook)) ?? 'safe';
}

/** For a POSIX shell. */
const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Undefined where an autoscaler drains, or the nodes are not known. */
export function drainCommand({ drainer, connection }: RehearsalReport, step: Step | undefined): string | undefined {
  if (drainer !== 'kubectl' || !step) return undefined;
  return ['kubectl', 'drain', ...step.nodes, ...step.kubectlFlags, ...connection].map(quoted).join(' ');
}

export const noHoldsWords = (why: string): string => `The policy holds evictions, but no hold counts: ${why}.`;
