/**
 * surge: coverage never dips during a roll.
 *
 * Sets `maxSurge` and `maxUnavailable: 0` together, on a rolling update whose owner wrote neither, and only where no
 * hazard shows that the new pod might have to wait for the old one.
 */
import { deepEqual } from '../../workload/json.ts';
import { isValidated, type SurgeValues } from '../../workload/kinds.ts';
import type { IntOrPercent } from '../../workload/types.ts';
import { isZero } from '../../workload/workload.ts';
import {
  type CodeTable,
  type FieldValue,
  type Rule,
  type RuleInput,
  type Ruling,
  schemaLacks,
  stillNeeded,
} from '../rule.ts';
import { HAZARD_CODES, hostPort, SURGE_HAZARDS } from './hazards.ts';
import { SURGE_DEFAULTS, type SurgeSettings, surgeKeys } from './settings.ts';

export interface SurgeInjection {
  readonly field: 'surge';
  readonly name: keyof SurgeValues;
  readonly value: IntOrPercent;
}

// biome-ignore format: a table, one code a line
const CODES = {
  'surge-added': ['changed', 'info', '`maxSurge` and `maxUnavailable: 0` were set.'],
  'surge-completed': ['changed', 'info', 'A DaemonSet with only `maxSurge` got the `maxUnavailable: 0` that it needs.'],
  'surge-owner-set': ['withheld', 'info', 'The owner wrote `maxSurge` or `maxUnavailable`.'],
  'surge-not-rolling': ['withheld', 'info', 'The strategy is not a plain rolling update.'],
  'surge-disabled': ['withheld', 'info', 'The policy or an annotation sets the surge to 0.'],
  ...HAZARD_CODES,
} as const satisfies CodeTable;

type SurgeRuling = Ruling<typeof CODES, SurgeInjection>;

export const surge: Rule<'surge', SurgeSettings, typeof CODES, SurgeInjection> = {
  name: 'surge',
  summary: 'Start the new pod before the old one stops.',
  defaults: SURGE_DEFAULTS,
  keys: surgeKeys,
  codes: CODES,
  hazards: SURGE_HAZARDS.map(({ name }) => name).filter((name) => name !== 'hostPort'),
  sectionOf: (kind) => kind.strategy?.path ?? ['spec'],
  adds: { purpose: 'A new pod before the old one goes', plan, keep },
};

const NONE_UNAVAILABLE: SurgeInjection = { field: 'surge', name: 'maxUnavailable', value: 0 };

function plan(input: RuleInput, settings: SurgeSettings): SurgeRuling[] {
  const { kind, writtenSurge } = input;
  if (!kind.strategy) return [];
  if (!input.rolling) {
    const strategy =
      input.strategyType ?? 'a strategy that paces the roll itself, such as blue-green or routed traffic';
    return [{ code: 'surge-not-rolling', message: `no surge: maxSurge does not apply under ${strategy}` }];
  }
  if (needsZeroUnavailable(input)) return [completeOwnersSurge(input)];
  if (writtenSurge.maxSurge !== undefined || writtenSurge.maxUnavailable !== undefined) {
    return [{ code: 'surge-owner-set', message: "no surge: the owner's rolling update settings stay" }];
  }

  const value = kind.behavesLike === 'DaemonSet' ? settings.daemonSet : settings.deployment;
  if (isZero(value)) return [{ code: 'surge-disabled', message: 'no surge: it is set to 0 for this workload' }];
  const lacking = schemaLacks(input, 'surge');
  if (lacking) return [lacking];
  const hazards = findHazards(input, settings);
  if (hazards.length > 0) return hazards;
  const message = `maxSurge ${value}, maxUnavailable 0: a new pod is ready before an old one stops`;
  return [{ code: 'surge-added', message, values: [{ field: 'surge', name: 'maxSurge', value }, NONE_UNAVAILABLE] }];
}

function keep(input: RuleInput, had: readonly FieldValue[]): SurgeRuling[] {
  if (!had.some((value) => deepEqual(value, NONE_UNAVAILABLE)) || !needsZeroUnavailable(input)) return [];
  return [{ ...stillNeeded('maxUnavailable 0', 'maxSurge'), values: [NONE_UNAVAILABLE] }];
}

/** The API server fills in `maxUnavailable: 1` beside a DaemonSet's `maxSurge`, and then rejects the pair. */
function needsZeroUnavailable({ kind, rolling, writtenSurge }: RuleInput): boolean {
  const { maxSurge, maxUnavailable } = writtenSurge;
  const onlySurge = maxSurge !== undefined && !isZero(maxSurge) && maxUnavailable === undefined;
  return onlySurge && rolling && isValidated(kind) && kind.behavesLike === 'DaemonSet';
}

function completeOwnersSurge(input: RuleInput): SurgeRuling {
  // A rejected write is better than a roll that can never move.
  const port = hostPort(input);
  if (port)
    return { code: 'surge-host-port', message: `maxSurge cannot work: ${port}; remove maxSurge`, level: 'warning' };
  const message = "maxUnavailable 0, which the owner's maxSurge requires";
  return { code: 'surge-completed', message, values: [NONE_UNAVAILABLE] };
}

export function findHazards(input: RuleInput, { largePod }: SurgeSettings): SurgeRuling[] {
  // The old pods repel or block the new ones by their own template, whatever the new one says.
  const running = input.running && { ...input, template: input.running };
  const found: SurgeRuling[] = [];
  for (const { name, code, detect } of SURGE_HAZARDS) {
    if (input.allow.includes(name)) continue;
    const reason = detect(input, largePod);
    const ofOldPods = !reason && running && detect(running, largePod);
    const advice = reason && surge.hazards.includes(name) ? ` (to add it anyway, allow ${name})` : '';
    if (reason) found.push({ code, message: `no surge: ${reason}${advice}` });
    else if (ofOldPods) found.push({ code, message: `no surge until the old pods are gone: ${ofOldPods}` });
  }
  return found;
}

/** Whether a roll stops a pod before it starts its successor. It counts our surge, so it is for the later rules. */
export function replacesInPlace({ kind, strategyType, rolling, writtenSurge, planned }: RuleInput): boolean {
  if (strategyType === 'Recreate' && !rolling) return true;
  const ours = planned.find(
    (value): value is SurgeInjection => value.field === 'surge' && (value as SurgeInjection).name === 'maxSurge',
  );
  const maxSurge = ours?.value ?? writtenSurge.maxSurge ?? kind.strategy?.defaults?.maxSurge;
  // Where nothing says, only what behaves like a Deployment starts its new pod first.
  return rolling && maxSurge !== undefined ? isZero(maxSurge) : kind.behavesLike !== 'Deployment';
}
