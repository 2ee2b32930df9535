/** A policy file's text to a checked `Policy`. It loads zod and yaml, which resolving a policy does not need. */
import { RULE_NAMES } from '../rules/rules.ts';
import type { DrainSetting } from '../rules/shutdown/settings.ts';
import { getIn, isObject, type Path, setIn } from '../workload/json.ts';
import { KNOWN_KINDS } from '../workload/kinds.ts';
import { crossFaults } from './cross-checks.ts';
import { BUILT_IN_POLICY, type Override, type Policy } from './policy.ts';
import { formatKey, PolicyError } from './policy-error.ts';
import { mildestOutlook } from './risk-codes.ts';
import { documentSchema, type PolicyDocument } from './schema/document.ts';
import { findFaults } from './schema/faults.ts';
import { toKind } from './schema/kinds.ts';
import { toMatch } from './schema/match.ts';
import type { WrittenSettings } from './schema/settings.ts';
import { BUILT_IN_SETTINGS, mergeSettings, SECTIONS, type SettingsLayer } from './settings.ts';
import { readYaml, type YamlSource } from './yaml-source.ts';

const TOP_SECTIONS: readonly Path[] = [['defaults'], ['overrides'], ['kinds'], ['accepted']];

function withoutNulls(value: unknown, paths: readonly Path[]): unknown {
  if (!isObject(value)) return value;
  return paths.reduce((map, path) => (getIn(map, path) === null ? setIn(map, path, undefined) : map), value);
}

/** A section whose keys are all commented out says nothing. An empty `match` stays an error, as it would match all. */
function withoutEmptySections(value: unknown): unknown {
  const document = withoutNulls(value, TOP_SECTIONS);
  if (!isObject(document)) return document;
  const { defaults, overrides } = document;
  return {
    ...document,
    defaults: withoutNulls(defaults, SECTIONS),
    overrides: Array.isArray(overrides) ? overrides.map((entry) => withoutNulls(entry, SECTIONS)) : overrides,
  };
}

/** Gives each meaning one spelling: `all` becomes every rule, and `0%` becomes 0. */
function toLayer({ skip, ...rest }: WrittenSettings = {}): SettingsLayer {
  let layer: SettingsLayer = rest;
  if (skip)
    layer = {
      ...layer,
      skip: RULE_NAMES.filter((rule) => [skip].flat().some((word) => word === rule || word === 'all')),
    };
  for (const key of ['daemonSet', 'deployment'] as const) {
    if (layer.surge?.[key] === '0%') layer = setIn(layer, ['surge', key], 0);
  }
  return layer;
}

function distinctDrains(layers: readonly SettingsLayer[]): DrainSetting[] {
  const drains = layers.map((layer) => layer.shutdown?.drain).filter((drain) => typeof drain === 'object');
  const identity = ({ env, arg, profile, containers }: DrainSetting) => JSON.stringify([env, arg, profile, containers]);
  return [...new Map(drains.map((drain) => [identity(drain), drain])).values()];
}

function compile(document: PolicyDocument, source: YamlSource): Policy {
  const defaults = mergeSettings(BUILT_IN_SETTINGS, toLayer(document.defaults));
  const overrides = (document.overrides ?? []).map(
    ({ match, ...settings }, index): Override => ({
      index,
      line: source.lineOf(['overrides', index]),
      match: toMatch(match),
      settings: toLayer(settings),
    }),
  );
  const layers = [defaults, ...overrides.map((override) => override.settings)];
  return {
    defaults,
    overrides,
    accepted: (document.accepted ?? []).map((entry, index) => ({
      ...entry,
      index,
      line: source.lineOf(['accepted', index]),
      match: toMatch(entry.match),
      outlook: entry.outlook ?? mildestOutlook(entry.risk),
    })),
    kinds: [...(document.kinds ?? []).map(toKind), ...KNOWN_KINDS],
    drains: distinctDrains(layers),
    usesPodTarget: layers.some((layer) => layer.target === 'pod'),
    usesNamespaceLabels: overrides.some(({ match }) => match.namespaceLabels !== undefined),
  };
}

/**
 * Throws a `PolicyError` that lists every problem. `fileName` is only for its messages. A file with no content, and no
 * other, gives `BUILT_IN_POLICY` itself.
 */
export function parsePolicy(text: string, fileName: string): Policy {
  const source = readYaml(text, fileName);
  if (source.value === null) return BUILT_IN_POLICY;
  const document = withoutEmptySections(source.value);
  const faults = [...findFaults(documentSchema, document), ...crossFaults(document)];
  const problems = [
    ...source.problems,
    ...faults.map(({ path, message }) => ({ line: source.lineOf(path), key: formatKey(path), message })),
  ];
  if (problems.length > 0) throw new PolicyError(fileName, problems);
  return compile(document as PolicyDocument, source);
}
