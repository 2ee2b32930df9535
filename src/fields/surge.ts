/** `maxSurge` and `maxUnavailable`, in the workload's strategy. A change to them restarts nothing. */
import type { Injection } from '../rules/rules.ts';
import { hazardsAmong } from '../rules/surge/hazards.ts';
import type { SurgeInjection } from '../rules/surge/surge.ts';
import { isObject, type Path, withKey } from '../workload/json.ts';
import { isValidated, type Kind, type SurgeValues } from '../workload/kinds.ts';
import { fieldPath } from '../workload/managed-fields.ts';
import type { IntOrPercent } from '../workload/types.ts';
import { type Editable, isZero, SURGE_FIELDS, strategyTypeOf } from '../workload/workload.ts';
import { type Field, isCount } from './field.ts';

const pathIn = (kind: Kind, name: string): Path => [...(kind.strategy?.path ?? []), name];

function withSurge({ template, surge }: Editable, name: keyof SurgeValues, value: IntOrPercent | undefined): Editable {
  return { template, surge: withKey(surge, name, value) };
}

export const surgeField: Field<SurgeInjection> = {
  inTemplate: false,
  needs: { surge: (kind) => (kind.strategy ? SURGE_FIELDS.map((name) => pathIn(kind, name)) : []) },
  place: ({ name }) => name,
  topic: () => 'surge',
  describe: ({ name, value }) => ({ field: name, value: String(value) }),
  list: ({ surge }) =>
    SURGE_FIELDS.filter((name) => surge[name] !== undefined).map((name) => [name, String(surge[name])]),
  managedPath: ({ name }, { kind }) => fieldPath(pathIn(kind, name)),

  defaulted: (kind) =>
    (kind.strategy ? SURGE_FIELDS : []).map((name) => ({
      place: name,
      inTemplate: false,
      name,
      managedPath: fieldPath(pathIn(kind, name)),
      fallback: kind.strategy?.defaults?.[name],
      read: ({ surge }) => surge[name],
    })),

  parse({ name, value }) {
    const isPercent = name === 'maxSurge' && typeof value === 'string' && /^\d{1,10}%$/.test(value);
    const known = SURGE_FIELDS.find((field) => field === name);
    return known && (value === 0 || isCount(value) || isPercent) ? { field: 'surge', name: known, value } : undefined;
  },

  holds: ({ surge }, { name, value }) => surge[name] === value,
  put: (parts, { name, value }) => withSurge(parts, name, value),
  takeOut: (parts, { name }, { kind }) => withSurge(parts, name, kind.strategy?.defaults?.[name]),

  collision({ object, kind, surge: { maxSurge, maxUnavailable } }, _value, findings) {
    if (strategyTypeOf(object, kind) === 'Recreate') return 'surge settings collide with Recreate';
    if (isZero(maxSurge) && isZero(maxUnavailable)) return 'maxUnavailable 0 collides with your maxSurge 0';
    if (isValidated(kind) && kind.behavesLike === 'DaemonSet' && !isZero(maxSurge) && !isZero(maxUnavailable)) {
      return 'maxSurge collides with your maxUnavailable';
    }
    return hazardsAmong(findings).some(({ deadlocks }) => deadlocks) ? 'surge may deadlock this roll' : undefined;
  },
};

/** The workload's record keeps them as a map, like the strategy itself. */
export function surgeToRecord(values: readonly Injection[]): SurgeValues | undefined {
  const entries = values.filter((value) => value.field === 'surge').map(({ name, value }) => [name, value]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function surgeFromRecord(recorded: unknown): SurgeInjection[] | undefined {
  if (!isObject(recorded)) return undefined;
  const names = SURGE_FIELDS.filter((name) => recorded[name] !== undefined);
  const values = names.map((name) => surgeField.parse({ name, value: recorded[name] }));
  return values.every((value) => value !== undefined) ? values : undefined;
}
