/** The "plan" step: what the current policy gives the workload that the owner wrote. */
import { fieldOf, inTemplate, placeOf, tryInject } from '../fields/fields.ts';
import type { Settings } from '../policy/settings.ts';
import { type Finding, finding } from '../rules/finding.ts';
import { type RuleInput, schemaLacks } from '../rules/rule.ts';
import { type Injection, POD_RULES, RULE_NAMES, RULES, type RuleName } from '../rules/rules.ts';
import { getIn } from '../workload/json.ts';
import { type Kind, mayPruneFields } from '../workload/kinds.ts';
import { fieldsAt, managersOf, namedItem, podSpecPath } from '../workload/managed-fields.ts';
import type { IntOrPercent, KubeObject } from '../workload/types.ts';
import { isRolling, strategyTypeOf, type Workload } from '../workload/workload.ts';
import { findDrift } from './argo-diff.ts';
import { type Authorship, fileAuthorship, writtenValues } from './authorship.ts';
import type { DecisionRequest } from './decision.ts';
import { readStored } from './read-evidence.ts';
import type { Scope } from './scope.ts';

/** A finding, with the values that it is about when it is a change. */
export interface Planned {
  readonly finding: Finding;
  readonly values: readonly Injection[];
}

export interface Plan {
  /** In the order of the rules. */
  readonly items: readonly Planned[];
  readonly values: readonly Injection[];
}

export function ruleInput(
  { source, namespace, facts }: Pick<DecisionRequest, 'source' | 'namespace' | 'facts'>,
  authorship: Authorship,
  { allow, assumeOmitted }: Settings,
): RuleInput {
  const { object, kind, selector } = authorship.evidence;
  const { template, surge } = authorship.authored;
  // Nothing has filled in a file's defaults.
  const written: Partial<Record<string, IntOrPercent | null>> =
    source === 'file'
      ? { ...surge, grace: template.spec.terminationGracePeriodSeconds }
      : writtenValues(authorship, assumeOmitted);
  const replicas = kind.replicas && getIn(object, kind.replicas);
  let containers: ReadonlySet<string> | undefined;
  return {
    kind,
    namespace,
    template,
    selector,
    replicas: typeof replicas === 'number' ? replicas : 1,
    strategyType: strategyTypeOf(object, kind),
    rolling: isRolling(object, kind),
    controllerRepels: kind.strategy?.antiAffinity !== undefined && getIn(object, kind.strategy.antiAffinity) != null,
    writtenSurge: { maxSurge: written.maxSurge ?? undefined, maxUnavailable: written.maxUnavailable ?? undefined },
    writtenGrace: written.grace == null ? undefined : Number(written.grace),
    allow,
    facts,
    prunedFields: mayPruneFields(kind) ? facts.prunedFields?.get(`${object.apiVersion}/${object.kind}`) : undefined,
    planned: [],
    isInjected: (container) => {
      containers ??= source === 'file' ? new Set() : writtenContainers(object, kind);
      return containers.size > 0 && !containers.has(namedItem(container));
    },
  };
}

/** The workload as the rules would read it if every value in it were the owner's. */
export function inputAsWritten(
  workload: Workload,
  { namespace, facts }: Pick<DecisionRequest, 'namespace' | 'facts'>,
  settings: Settings,
): RuleInput {
  return ruleInput({ source: 'file', namespace, facts }, fileAuthorship(readStored(workload)), settings);
}

/** Ownership is worked out before admission, so nobody owns a container that a webhook added. Empty when nothing shows. */
function writtenContainers(object: KubeObject, kind: Kind): Set<string> {
  const keys = new Set<string>();
  for (const list of ['f:containers', 'f:initContainers']) {
    const path = [...podSpecPath(kind), list];
    for (const entry of managersOf(object)) {
      for (const key in fieldsAt(entry, path)) if (key.startsWith('k:')) keys.add(key);
    }
  }
  return keys;
}

/** `had` is what was ours until now. Where the workload is valid only thanks to such a value, the value stays. */
function plan(input: RuleInput, settings: Settings, skip: readonly RuleName[], had: readonly Injection[]): Plan {
  const items: Planned[] = [];
  const all: Injection[] = [];
  const soFar = { ...input, planned: all };
  for (const { name, adds } of RULES) {
    // The compiler cannot see that each rule is given its own section.
    const rulings = skip.includes(name) ? adds?.keep?.(input, had) : adds?.plan(soFar, settings[name] as never);
    for (const { code, message, level, values = [] } of rulings ?? []) {
      items.push({ finding: finding(code, message, level), values });
      all.push(...values);
    }
  }
  return { items, values: all };
}

/**
 * The rules know how to do without a field that a schema would drop, and one that would drift is no different. So they
 * plan again without it, and what depended on it follows: a grace sized for a drain, a sleep that needs a surge.
 */
function planWithoutDrift(input: RuleInput, authorship: Authorship, planFor: (input: RuleInput) => Plan): Plan {
  const planned = planFor(input);
  const drift = findDrift(authorship, planned.values, input.prunedFields);
  if (!drift) return planned;

  const narrowed: RuleInput = { ...input, prunedFields: new Set([...(input.prunedFields ?? []), drift.lacking]) };
  const { items, values } = planWithoutDrift(narrowed, authorship, planFor);
  // A value that the workload is invalid without stays.
  if (values.some(({ field }) => field === drift.field)) return { items, values };
  const blamesSchema = schemaLacks(narrowed, drift.lacking)?.message;
  const reasons = [
    ...items.filter((item) => item.finding.message !== blamesSchema),
    { finding: drift.finding, values: [] },
  ];
  const position = (item: Planned): number => (RULE_NAMES as readonly string[]).indexOf(item.finding.rule);
  return { items: reasons.sort((left, right) => position(left) - position(right)), values };
}

export function planWorkload(input: RuleInput, scope: Scope, authorship: Authorship, had: readonly Injection[]): Plan {
  const { settings } = scope.resolution;
  const planFor = (given: RuleInput): Plan => plan(given, settings, scope.skip, had);
  const planned = scope.avoidsArgoDrift ? planWithoutDrift(input, authorship, planFor) : planFor(input);
  if (!scope.keepsCopies || authorship.ours.length === 0) return planned;

  const { evidence, authored, ours } = authorship;
  const needed = new Set(planned.values.map(placeOf));
  const wouldFind = plan(input, settings, settings.skip, []).items.map((item) => item.finding);
  const values = ours.filter(
    (value) =>
      !needed.has(placeOf(value)) &&
      (inTemplate(value) || !settings.skip.includes('surge')) &&
      !fieldOf(value).collision?.(evidence, value, wouldFind) &&
      tryInject(authored, [value], evidence),
  );
  if (values.length === 0) return planned;
  const copied = finding('values-copied', "the client's write already contains steadyroll's values, so they stay");
  return { items: [...planned.items, { finding: copied, values }], values: [...values, ...planned.values] };
}

/** What a single Pod is given. */
export function planPod(input: RuleInput, settings: Settings): Plan {
  const skip = RULE_NAMES.filter((name) => settings.skip.includes(name) || !POD_RULES.includes(name));
  return plan({ ...input, onPod: true }, settings, skip, []);
}
