/**
 * Checks that span several keys. They run even when the schema found faults, so that all is reported at once, and
 * therefore take nothing about the document's shape on trust.
 */

import { BUDGET_KEYS, budgetConflict } from '../rules/shutdown/budget.ts';
import type { ShutdownSettings } from '../rules/shutdown/settings.ts';
import { getIn, listAt, type Path } from '../workload/json.ts';
import { type Kind, KNOWN_KINDS } from '../workload/kinds.ts';
import { didYouMean, oneOf, quote } from '../workload/wording.ts';
import type { KeyPath } from '../workload/yaml/tree.ts';
import type { Fault } from './policy-error.ts';
import { kindName, kindSchema, toKind } from './schema/kinds.ts';
import { settingsSchema } from './schema/settings.ts';
import { BUILT_IN_SETTINGS } from './settings.ts';

/** The timings that a layer writes. Undefined when one of them is itself at fault. */
function timingsOf(layer: unknown): Partial<ShutdownSettings> | undefined {
  const written = BUDGET_KEYS.map((key) => [key, getIn(layer, ['shutdown', key])]).filter(
    ([, value]) => value !== undefined,
  );
  return settingsSchema.shape.shutdown.safeParse(Object.fromEntries(written)).data;
}

function layerBudgetFaults(
  base: ShutdownSettings,
  timings: Partial<ShutdownSettings> | undefined,
  path: KeyPath,
): Fault[] {
  const conflict = timings && budgetConflict({ ...base, ...timings });
  if (!conflict) return [];
  if (conflict.key in timings) return [{ path: [...path, 'shutdown', conflict.key], message: conflict.message }];
  // What no longer fits is inherited, so the blame goes to a key that this layer wrote.
  const culprit = BUDGET_KEYS.find((key) => key in timings);
  if (!culprit || budgetConflict(base)) return [];
  const message = `with ${timings[culprit]} here, the inherited ${conflict.key} ${conflict.message}`;
  return [{ path: [...path, 'shutdown', culprit], message }];
}

function budgetFaults(document: unknown): Fault[] {
  const timings = timingsOf(getIn(document, ['defaults']));
  if (!timings) return [];
  const defaults = { ...BUILT_IN_SETTINGS.shutdown, ...timings };
  return [
    ...layerBudgetFaults(BUILT_IN_SETTINGS.shutdown, timings, ['defaults']),
    ...listAt(document, ['overrides']).flatMap((override, index) =>
      layerBudgetFaults(defaults, timingsOf(override), ['overrides', index]),
    ),
  ];
}

function matchedKindFaults(document: unknown): Fault[] {
  const declared = listAt(document, ['kinds']).flatMap(
    (entry) => kindName.safeParse(getIn(entry, ['kind'])).data ?? [],
  );
  const known = new Set([...KNOWN_KINDS.map((row) => row.kind), ...declared]);
  // A message stays one line however many kinds are declared.
  const offered = [...known].slice(0, 12);
  return listAt(document, ['overrides']).flatMap((override, index) =>
    listAt(override, ['match', 'kinds']).flatMap((written, position) => {
      const name = kindName.safeParse(written).data;
      if (name === undefined || known.has(name)) return [];
      const message = `${quote(name)} is not a known kind${didYouMean(name, offered)}: it must be ${oneOf([...offered, 'one declared under kinds'])}`;
      return [{ path: ['overrides', index, 'match', 'kinds', position], message }];
    }),
  );
}

const isWithin = (inner: Path, outer: Path): boolean => outer.every((segment, depth) => inner[depth] === segment);

/** A write to one of these paths must never land in another. */
function overlapFaults(row: Kind, path: KeyPath): Fault[] {
  const places: [KeyPath, Path | undefined][] = [
    [['template'], row.template],
    [['selector'], row.selector],
    [['replicas'], row.replicas],
    [['strategy', 'typePath'], row.strategy?.typePath],
    [['strategy', 'path'], row.strategy?.path],
  ];
  return places.flatMap(([key, place], position) => {
    const outer = places.slice(0, position).find(([, other]) => place && other && isWithin(place, other));
    return outer
      ? [{ path: [...path, ...key], message: `must lie outside ${outer[0].join('.')} (${outer[1]?.join('.')})` }]
      : [];
  });
}

function declaredKindFaults(document: unknown): Fault[] {
  const versionsSeen = new Map<string, Set<string>>();
  return listAt(document, ['kinds']).flatMap((entry, index) => {
    const written = kindSchema.safeParse(entry).data;
    if (!written) return [];
    const faults = overlapFaults(toKind(written), ['kinds', index]);
    const name = `${written.kind}.${written.group}`;
    const seen = versionsSeen.get(name) ?? new Set();
    const versions = written.versions ?? ['*'];
    // An entry for all versions may follow ones for particular versions, since the first match wins.
    if (seen.has('*') || versions.some((version) => seen.has(version))) {
      faults.push({
        path: ['kinds', index, 'kind'],
        message: `${name} is already declared: give each entry its own versions`,
      });
    }
    for (const version of versions) seen.add(version);
    versionsSeen.set(name, seen);
    return faults;
  });
}

export function crossFaults(document: unknown): Fault[] {
  return [...budgetFaults(document), ...matchedKindFaults(document), ...declaredKindFaults(document)];
}
