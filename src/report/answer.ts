/** The answer that opens a report: how many workloads survive, today and with steadyroll, and what the rest need. */
import type { Outlooks } from '../outlook/outlook.ts';
import { type Disruption, OUTLOOKS, type Outlook, RISKS, type RiskCode, survives } from '../outlook/risks.ts';
import type { WorkloadReport } from './report.ts';
import { gravestFirst, mergedRisks } from './risks.ts';

export type OutlookCounts = Record<Outlook, number>;

/** Counts of workloads. An event that the report is not about is absent. */
export interface Tally extends Readonly<Partial<Record<Disruption, OutlookCounts>>> {
  /** Through every event, some pod stays ready and nothing sticks. */
  readonly survive: number;
  /** Of those, the ones with no risk at all. */
  readonly safe: number;
}

export interface Need {
  readonly code: RiskCode;
  readonly outlook: Outlook;
  readonly need: string;
  workloads: number;
}

/** With the policy's values in place. */
export interface Answer extends Tally {
  /** Those that have an outlook. */
  readonly workloads: number;
  readonly today: Tally;
  /** Those that would survive a drain too, if the policy had evictions held. */
  readonly gainFromHold: number;
  /** The commonest first. A workload counts under each of its risks. */
  readonly needs: readonly Need[];
}

function tally(all: readonly Outlooks[], events: readonly Disruption[]): Tally {
  const count = (test: (outlooks: Outlooks) => boolean): number =>
    all.reduce((sum, outlooks) => sum + Number(test(outlooks)), 0);
  const byOutlook = (event: Disruption): object =>
    Object.fromEntries(OUTLOOKS.map((outlook) => [outlook, count((outlooks) => outlooks[event] === outlook)]));
  return {
    survive: count((outlooks) => events.every((event) => survives(outlooks[event]))),
    safe: count((outlooks) => events.every((event) => (outlooks[event] ?? 'safe') === 'safe')),
    ...Object.fromEntries(events.map((event) => [event, byOutlook(event)])),
  };
}

export const needKey = ({ outlook, code }: Pick<Need, 'outlook' | 'code'>): string => `${code} (${outlook})`;

function needsOf(workloads: readonly WorkloadReport[], events: readonly Disruption[]): Need[] {
  const needs = new Map<string, Need>();
  for (const workload of workloads) {
    for (const [key, { code, outlook }] of new Map(
      mergedRisks(workload, events).map((risk) => [needKey(risk), risk]),
    )) {
      const need = needs.get(key) ?? { code, outlook, need: RISKS[code][1], workloads: 0 };
      need.workloads++;
      needs.set(key, need);
    }
  }
  return [...needs.values()].sort((left, right) => right.workloads - left.workloads || gravestFirst(left, right));
}

export function answerOf(workloads: readonly WorkloadReport[], events: readonly Disruption[]): Answer {
  const outlooks = workloads.flatMap(({ outlook }) => outlook ?? []);
  const today = outlooks.map((outlook) => outlook.today);
  return {
    workloads: outlooks.length,
    ...tally(outlooks, events),
    today: tally(today, events),
    gainFromHold: outlooks.filter(({ gainsFromHold }) => gainsFromHold).length,
    needs: needsOf(workloads, events),
  };
}
