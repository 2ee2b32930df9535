/** The counts that head every format. */

import { gainsNothing, type WeighedFinding } from '../outlook/gains.ts';
import type { Disruption } from '../outlook/risks.ts';
import type { Finding, FindingCode } from '../rules/finding.ts';
import { LEVELS, type Level, type Outcome } from '../rules/rule.ts';
import { isAddingRule, RULE_NAMES, type RuleName } from '../rules/rules.ts';
import { groupBy } from '../workload/json.ts';
import { type Answer, answerOf } from './answer.ts';
import { STATUSES, type Status, type WorkloadReport } from './report.ts';

/** What a rule does to one workload is the first of these among its findings. */
const RULE_OUTCOMES = ['changed', 'waiting', 'applied', 'withheld'] as const satisfies readonly Outcome[];
type RuleOutcome = (typeof RULE_OUTCOMES)[number];

/** The outcomes as people are shown them: a value to come that changes nothing yet is `idle`, and no gain. */
export const EFFECTS = ['changed', 'waiting', 'idle', 'applied', 'withheld'] as const;
export type Effect = (typeof EFFECTS)[number];

export const GAINS = ['real', 'idle'] as const;
export type Gain = (typeof GAINS)[number];

export interface Summary {
  readonly workloads: number;
  readonly byStatus: Readonly<Record<Status, number>>;
  /** Workloads, by their gravest finding. */
  readonly byLevel: Readonly<Record<Level, number>>;
  readonly byRule: Readonly<Record<RuleName, Readonly<Record<RuleOutcome, number>>>>;
  /** Workloads with each code, the commonest first. */
  readonly byCode: Readonly<Partial<Record<FindingCode, number>>>;
  /** As `byRule`, with the idle values taken out of `changed` and `waiting`. */
  readonly byEffect: Readonly<Record<RuleName, Readonly<Record<Effect, number>>>>;
  /** Workloads with values to come. */
  readonly byGain: Readonly<Record<Gain, number>>;
  readonly outlook: Answer;
}

function ruleOutcome(findings: readonly Finding[], rule: RuleName): RuleOutcome | undefined {
  return RULE_OUTCOMES.find((outcome) => findings.some((found) => found.rule === rule && found.outcome === outcome));
}

export const isPending = ({ outcome }: Finding): boolean => outcome === 'changed' || outcome === 'waiting';

export function ruleEffect(findings: readonly WeighedFinding[], rule: RuleName): Effect | undefined {
  return gainsNothing(findings.filter((found) => found.rule === rule)) ? 'idle' : ruleOutcome(findings, rule);
}

export function gainOf(findings: readonly WeighedFinding[]): Gain | undefined {
  if (gainsNothing(findings)) return 'idle';
  return findings.some((found) => isPending(found) && isAddingRule(found.rule)) ? 'real' : undefined;
}

export function gravestLevel(findings: readonly Finding[]): Level {
  return LEVELS.findLast((level) => findings.some((found) => found.level === level)) ?? 'info';
}

function recordOf<Key extends string, Value>(keys: readonly Key[], make: () => Value): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, make()])) as Record<Key, Value>;
}

export function summarise(workloads: readonly WorkloadReport[], events: readonly Disruption[]): Summary {
  const byStatus = recordOf(STATUSES, () => 0);
  const byLevel = recordOf(LEVELS, () => 0);
  const byRule = recordOf(RULE_NAMES, () => recordOf(RULE_OUTCOMES, () => 0));
  const byEffect = recordOf(RULE_NAMES, () => recordOf(EFFECTS, () => 0));
  const byGain = recordOf(GAINS, () => 0);
  const codes = new Map<FindingCode, number>();
  for (const { status, findings } of workloads) {
    byStatus[status]++;
    byLevel[gravestLevel(findings)]++;
    for (const rule of RULE_NAMES) {
      const outcome = ruleOutcome(findings, rule);
      if (outcome) byRule[rule][outcome]++;
      const effect = ruleEffect(findings, rule);
      if (effect) byEffect[rule][effect]++;
    }
    const gain = gainOf(findings);
    if (gain) byGain[gain]++;
    for (const code of new Set(findings.map((found) => found.code))) codes.set(code, (codes.get(code) ?? 0) + 1);
  }
  const byCode = Object.fromEntries([...codes].sort(([, left], [, right]) => right - left));
  const outlook = answerOf(workloads, events);
  return { workloads: workloads.length, byStatus, byLevel, byRule, byCode, byEffect, byGain, outlook };
}

export function countedCodes(summary: Summary): [FindingCode, number][] {
  return Object.entries(summary.byCode) as [FindingCode, number][];
}

/** In the order of their names. Manifests that name no namespace come first, under the empty name. */
export function groupByNamespace(workloads: readonly WorkloadReport[]): [string, WorkloadReport[]][] {
  const groups = groupBy(workloads, ({ namespace = '' }) => namespace);
  return [...groups].sort(([left], [right]) => (left < right ? -1 : 1));
}
