/** The settings of one workload: the defaults, its overrides and its annotations, merged. */
import { BUDGET_KEYS, budgetConflict } from '../rules/shutdown/budget.ts';
import { applyAnnotations, hasSettingAnnotation, type Resolution, type Subject } from './annotations.ts';
import { compileMatches } from './match.ts';
import type { Override, Policy } from './policy.ts';
import { mergeSettings, type Settings } from './settings.ts';

/** Distinct sets of matching overrides to remember. A miss costs only a merge. */
export const MAX_CACHED_RESOLUTIONS = 1024;

const setsTimings = ({ settings }: Override): boolean =>
  BUDGET_KEYS.some((key) => settings.shutdown?.[key] !== undefined);

function mergeOverrides(defaults: Settings, matched: readonly Override[]): Resolution {
  const settings = matched.reduce((merged, override) => mergeSettings(merged, override.settings), defaults);
  const overrides = matched.map(({ index, line }) => ({ index, line }));
  const conflict = budgetConflict(settings.shutdown);
  const last = matched.findLast(setsTimings);
  if (!conflict || !last) return { settings, overrides, annotations: [], problems: [] };

  // Each override was checked on top of the defaults, so the strongest one's timings are sound by themselves.
  const shutdown = { ...mergeSettings(defaults, last.settings).shutdown, drain: settings.shutdown.drain };
  const problem =
    `the policy's override at line ${last.line} clashes with an earlier one, whose timings are ignored: ` +
    `together, ${conflict.key} ${conflict.message}`;
  return { settings: { ...settings, shutdown }, overrides, annotations: [], problems: [problem] };
}

function createResolver({ defaults, overrides }: Policy): (subject: Subject) => Resolution {
  const unmatched = mergeOverrides(defaults, []);
  if (overrides.length === 0) return () => unmatched;
  const matching = compileMatches(overrides);
  const cache = new Map<string, Resolution>();
  return (subject) => {
    const matched = matching(subject);
    if (matched.length === 0) return unmatched;
    const key = matched.map((override) => override.index).join();
    let resolution = cache.get(key);
    if (!resolution) {
      if (cache.size >= MAX_CACHED_RESOLUTIONS) cache.clear();
      resolution = mergeOverrides(defaults, matched);
      cache.set(key, resolution);
    }
    return resolution;
  };
}

/** Kept apart so that a policy stays plain data. Each goes with its policy on a reload. */
const resolvers = new WeakMap<Policy, (subject: Subject) => Resolution>();

/** The defaults, then the matching overrides in file order, then the annotations. The result is shared: do not mutate it. */
export function resolveSettings(policy: Policy, subject: Subject): Resolution {
  let resolver = resolvers.get(policy);
  if (!resolver) {
    resolver = createResolver(policy);
    resolvers.set(policy, resolver);
  }
  const resolution = resolver(subject);
  const annotated = hasSettingAnnotation(subject.annotations) || hasSettingAnnotation(subject.templateAnnotations);
  return annotated ? applyAnnotations(resolution, subject, policy.kinds) : resolution;
}
