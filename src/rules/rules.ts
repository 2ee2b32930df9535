/** The one list of rules, in the order that they run and are shown. Settings, schema, plans and reports derive from it. */
import { heal } from './heal.ts';
import type { Rule } from './rule.ts';
import { shutdown } from './shutdown/shutdown.ts';
import { spread } from './spread.ts';
import { surge } from './surge/surge.ts';

export const RULES = [surge, spread, shutdown, heal] as const;

type Listed = (typeof RULES)[number];
type ValueOf<Each> = Each extends Rule<string, infer _Settings, infer _Codes, infer Value> ? Value : never;

export type RuleName = Listed['name'];
export type RuleSettings = { readonly [Each in Listed as Each['name']]: Each['defaults'] };
export type RuleCode = { [Each in Listed as Each['name']]: keyof Each['codes'] }[RuleName];

/** Any value that a rule can add. Only these, our record and `heal` ever change a workload. */
export type Injection = ValueOf<Listed>;

export const RULE_NAMES: readonly RuleName[] = RULES.map(({ name }) => name);
export const ADDING_RULES: readonly RuleName[] = RULES.filter(({ adds }) => adds).map(({ name }) => name);
export const POD_RULES: readonly RuleName[] = RULES.filter(({ adds }) => adds?.toPods).map(({ name }) => name);
/** It can withhold a value of any rule, so the engine looks for it. */
export const ARGO_DIFF_HAZARD = 'argoDiff';
export const ALLOWABLE_HAZARDS: readonly string[] = [...RULES.flatMap(({ hazards }) => hazards), ARGO_DIFF_HAZARD];

export const isAddingRule = (name: string): boolean => ADDING_RULES.some((rule) => rule === name);
export const ruleNamed = (name: string): Listed | undefined => RULES.find((rule) => rule.name === name);
