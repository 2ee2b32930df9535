/** The short words that the terminal table and the page share. */

import { DISRUPTIONS, type Disruption, OUTLOOKS, type Outlook, survives } from '../outlook/risks.ts';
import type { Finding, FindingCode } from '../rules/finding.ts';
import { isAddingRule, type RuleName } from '../rules/rules.ts';
import type { Answer, Need, Tally } from './answer.ts';
import { type Report, STATUSES, type Status, type WorkloadReport } from './report.ts';
import { type Effect, type Gain, isPending, ruleEffect, type Summary } from './summary.ts';

const FIGURES = new Intl.NumberFormat('en-US');
export const figure = (count: number): string => FIGURES.format(count);

export const OUTLOOK_WORDS: Readonly<Record<Outlook, string>> = {
  safe: 'no known risk',
  lossy: 'pods stay ready, but requests or work can be lost',
  unknown: 'something that decides it could not be read',
  outage: 'for a time no pod is ready',
  stuck: 'it does not finish',
};

/** Those that some workload has, today or with steadyroll. */
export function outlooksIn(answer: Answer): Outlook[] {
  return OUTLOOKS.filter((outlook) =>
    DISRUPTIONS.some((event) => answer[event]?.[outlook] || answer.today[event]?.[outlook]),
  );
}

/** The answer in sentences. The headline comes first, and says what steadyroll changes. */
export function answerWords({ workloads: all }: Report, answer: Answer): string[] {
  const { workloads, today, safe, gainFromHold } = answer;
  const share = `${figure(safe)} of ${figure(workloads)} ${workloads === 1 ? 'workload' : 'workloads'}`;
  const surviveDrain = ({ drain }: Tally): number => (drain ? drain.safe + drain.lossy : 0);
  const saved = surviveDrain(answer) - surviveDrain(today);
  const headline = [
    `With steadyroll, ${share} ${safe === 1 ? 'loses' : 'lose'} no request in a deploy or a node drain (${figure(today.safe)} today).`,
    saved > 0 && `${figure(saved)} more ${saved === 1 ? 'survives' : 'survive'} a drain.`,
    gainFromHold > 0 && `With holds, ${figure(gainFromHold)} more would survive a drain.`,
  ];
  const unjudged = all.length - workloads;
  return [
    headline.filter(Boolean).join(' '),
    ...(gainFromHold > 0 ? ['To switch holds on, set eviction.holdSeconds in the policy.'] : []),
    ...(unjudged > 0 ? [`Not counted: ${figure(unjudged)} with no pod template to judge.`] : []),
  ];
}

/** What steadyroll cannot give: first to survive, then to lose nothing. */
export function needGroups({ needs }: Answer): { title: string; needs: Need[] }[] {
  return [
    { title: 'What workloads need to survive', needs: needs.filter(({ outlook }) => !survives(outlook)) },
    {
      title: 'What workloads need to lose no request or work',
      needs: needs.filter(({ outlook }) => survives(outlook)),
    },
  ].filter((group) => group.needs.length > 0);
}

/** `today` is absent where steadyroll makes no difference. */
export function outlookCell(
  { outlook }: WorkloadReport,
  event: Disruption,
): { today?: Outlook; planned: Outlook } | undefined {
  const [today, planned] = [outlook?.today[event], outlook?.[event]];
  return planned && (today && today !== planned ? { today, planned } : { planned });
}

export const GAIN_WORDS: Readonly<Record<Gain, string>> = { real: 'with a real gain', idle: 'with only idle values' };
export const IDLE_MEANING = 'added, but no gain until it scales up';

export const STATUS_WORDS: Readonly<Record<Status, string>> = {
  'would-change': 'would change',
  waiting: 'waiting for the next rollout',
  'pod-target': 'set on each Pod',
  unchanged: 'unchanged',
};

/** The one line that stands for every workload that is not named. */
export function totalWords({ workloads, byStatus, byGain }: Summary): string {
  const statuses = STATUSES.filter((status) => byStatus[status] > 0);
  const counts = statuses.map((status) => `${figure(byStatus[status])} ${STATUS_WORDS[status]}`).join(', ');
  const idle = byGain.idle > 0 ? ` ${figure(byGain.idle)} would gain nothing until scaled up.` : '';
  return `${figure(workloads)} ${workloads === 1 ? 'workload' : 'workloads'}: ${counts}.${idle}`;
}

export const EFFECT_WORDS: Readonly<Record<Effect, string>> = {
  changed: 'would change',
  waiting: 'waiting',
  idle: 'idle',
  applied: 'in place',
  withheld: 'withheld',
};

/** So that no meaning rests on colour alone. */
export const EFFECT_SIGNS: Readonly<Record<Effect, string>> = {
  changed: '+',
  waiting: '~',
  idle: 'o',
  applied: '=',
  withheld: 'x',
};

export const NO_NAMESPACE = '(no namespace)';

export function modeWords([first]: readonly WorkloadReport[]): string | undefined {
  return first?.excluded ? 'cannot opt in' : first?.mode;
}

interface Cell {
  readonly effect: Effect;
  readonly text: string;
}

/** What one rule does to a workload, in a few words: the values that it sets, or else why it sets none. */
export function ruleCell(workload: WorkloadReport, rule: RuleName): Cell | undefined {
  const effect = ruleEffect(workload.findings, rule);
  if (!effect) return undefined;
  const findings = workload.findings.filter(
    (found) => found.rule === rule && (effect === 'idle' ? isPending(found) : found.outcome === effect),
  );
  const words = [...new Set(findings.map(({ code }) => shortWords(code, workload)))];
  const isCut = effect === 'withheld' && words.length > 1;
  return { effect, text: isCut ? `${words[0]} +${words.length - 1}` : words.join(', ') };
}

function shortWords(code: FindingCode, { maxSurge, timeline }: WorkloadReport): string {
  switch (code) {
    case 'surge-added':
      return maxSurge === undefined ? 'surge' : `surge ${maxSurge}`;
    case 'surge-completed':
      return 'maxUnavailable 0';
    case 'spread-added':
      return 'nodes';
    case 'spread-zone-added':
      return 'zones';
    case 'sleep-added':
      return withSeconds('sleep', timeline?.sleep);
    case 'grace-set':
      return withSeconds('grace', timeline?.grace);
    case 'drain-added':
      return withSeconds('drain', timeline?.drain);
    default:
      return code.replace(/^(surge|spread|sleep)-/, '');
  }
}

function withSeconds(word: string, seconds: number | undefined): string {
  return seconds === undefined ? word : `${word} ${seconds}s`;
}

/** The findings that the rule columns do not show, or that ask for action. One of each code. */
export function remarks({ findings }: WorkloadReport): Finding[] {
  const shown = findings.filter(
    ({ rule, outcome, level }) => !isAddingRule(rule) || outcome === 'notice' || level !== 'info',
  );
  return [...new Map(shown.map((found) => [found.code, found])).values()];
}

export function workloadName({ kind, name }: WorkloadReport): string {
  return `${kind}/${name}`;
}
