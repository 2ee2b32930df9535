/** What a policy says about one workload, and how defaults, overrides and annotations are laid over each other. */
import { RULES, type RuleName, type RuleSettings } from '../rules/rules.ts';
import { isObject, type JsonObject, type Path } from '../workload/json.ts';

export interface GuardSettings {
  readonly stalledSeconds: number;
  readonly unreadySeconds: number;
  readonly widenBy: number;
  readonly drainBlockedSeconds: number;
}

export interface EvictionSettings {
  readonly holdSeconds: number;
  readonly handBackSeconds: number;
  readonly maxReplicas: number;
}

export interface Settings extends RuleSettings {
  readonly target: 'workload' | 'pod';
  readonly skip: readonly RuleName[];
  readonly allow: readonly string[];
  readonly assumeOmitted: boolean;
  readonly guard: GuardSettings;
  readonly eviction: EvictionSettings;
}

export const BUILT_IN_SETTINGS: Settings = {
  target: 'workload',
  skip: [],
  allow: [],
  assumeOmitted: true,
  ...(Object.fromEntries(RULES.map(({ name, defaults }) => [name, defaults])) as RuleSettings),
  guard: { stalledSeconds: 60, unreadySeconds: 600, widenBy: 3, drainBlockedSeconds: 300 },
  eviction: { holdSeconds: 0, handBackSeconds: 60, maxReplicas: 3 },
};

type Sparse<Value> = Value extends readonly unknown[] ? Value : { readonly [Key in keyof Value]?: Sparse<Value[Key]> };

/** What `defaults` or one override says. A key that it does not set is absent, never undefined. */
export type SettingsLayer = Sparse<Settings>;

function sectionsIn(section: object, path: Path): Path[] {
  return Object.entries(section).flatMap(([key, value]) =>
    isObject(value) ? [[...path, key], ...sectionsIn(value, [...path, key])] : [],
  );
}

/** The maps among the built-in settings. These merge by key, while any other value, `drain` too, replaces. */
export const SECTIONS: readonly Path[] = sectionsIn(BUILT_IN_SETTINGS, []);

function merge(base: JsonObject, layer: JsonObject, builtIn: JsonObject): JsonObject {
  const merged: Record<string, unknown> = { ...base };
  for (const [key, value] of Object.entries(layer)) {
    const section = builtIn[key];
    merged[key] = isObject(section) ? merge(base[key] as JsonObject, value as JsonObject, section) : value;
  }
  return merged;
}

export function mergeSettings(base: Settings, layer: SettingsLayer): Settings {
  return merge({ ...base }, layer, { ...BUILT_IN_SETTINGS }) as unknown as Settings;
}
