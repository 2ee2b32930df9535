/** What every rule is given, what it answers, and what it says about itself. */
import type { Path } from '../workload/json.ts';
import type { Kind, SurgeValues } from '../workload/kinds.ts';
import { NAMESPACE_NAME_LABEL } from '../workload/names.ts';
import type { PodTemplate } from '../workload/pod.ts';
import type { Quota } from '../workload/quota.ts';
import type { LabelSelector, StringMap } from '../workload/types.ts';
import type * as SchemaParts from './schema-parts.ts';

/** The few things about a cluster that the rules need. */
export interface ClusterFacts {
  /** 34 for Kubernetes 1.34. */
  readonly minorVersion: number;
  /** Distinct zone labels among the nodes, cordoned ones too, so that a drain does not change it. */
  readonly zoneCount: number;
  /** Whether some schedulable node has no zone label. */
  readonly hasUnzonedNodes: boolean;
  /** Whether Karpenter makes nodes here. */
  readonly hasKarpenter?: boolean;
  /** By namespace. */
  readonly quotas: ReadonlyMap<string, readonly Quota[]>;
  /** By namespace. */
  readonly namespaceLabels?: ReadonlyMap<string, StringMap>;
  /** From `--namespace-label`: every namespace has these, over its own. */
  readonly assumedNamespaceLabels?: StringMap;
  /** The fields that a custom resource's schema would drop, by `apiVersion/kind`. */
  readonly prunedFields?: ReadonlyMap<string, ReadonlySet<string>>;
}

/** What is assumed with no cluster to ask: a current version, one zone, no Karpenter and no quota. */
export const ASSUMED_FACTS: ClusterFacts = {
  minorVersion: 34,
  zoneCount: 1,
  hasUnzonedNodes: false,
  quotas: new Map(),
};

export function labelsOfNamespace(facts: ClusterFacts, namespace: string): StringMap {
  return {
    ...facts.namespaceLabels?.get(namespace),
    ...facts.assumedNamespaceLabels,
    [NAMESPACE_NAME_LABEL]: namespace,
  };
}

/** A workload as its owner wrote it: none of our values is in it. */
export interface RuleInput {
  readonly kind: Kind;
  readonly namespace: string;
  readonly template: PodTemplate;
  /** In a write that starts a rollout: the template of the pods that it replaces. */
  readonly running?: PodTemplate | undefined;
  readonly selector: LabelSelector | undefined;
  readonly replicas: number;
  readonly strategyType: string | undefined;
  readonly rolling: boolean;
  /** Its controller keeps new pods off the nodes of old ones. */
  readonly controllerRepels: boolean;
  /** Only what the owner wrote; a value that the API server filled in is absent. */
  readonly writtenSurge: SurgeValues;
  readonly writtenGrace: number | undefined;
  /** The hazards that the policy or an annotation accepts. */
  readonly allow: readonly string[];
  readonly facts: ClusterFacts;
  readonly prunedFields: ReadonlySet<string> | undefined;
  /** What the rules before this one have planned. */
  readonly planned: readonly FieldValue[];
  /** The values go into each Pod, where they also reach what other webhooks add. */
  readonly onPod?: true;
  /** Whether another webhook added this container. */
  isInjected(container: string): boolean;
}

/** `warning`: the owner should act. `error`: the workload is broken or stuck as it stands. */
export const LEVELS = ['info', 'warning', 'error'] as const;
export type Level = (typeof LEVELS)[number];

/** `applied` is a change that the object already has; `waiting` is one held back until the next rollout. */
export type Outcome = 'changed' | 'applied' | 'waiting' | 'withheld' | 'notice';

/** Codes are a public interface: add new ones, and never rename or reuse one. The summary says when a code appears. */
export type CodeTable = Readonly<Record<string, readonly [outcome: Outcome, level: Level, summary: string]>>;

/** One value that steadyroll can write. Its `field` names the file in `fields/` that handles it. */
export interface FieldValue {
  readonly field: string;
}

/** Why something is added or withheld. With `values`, it is a change. Any rule may give the two general codes. */
export interface Ruling<Codes extends CodeTable = Record<never, never>, Value extends FieldValue = never> {
  readonly code: (keyof Codes & string) | 'schema-lacks-field' | 'value-still-needed';
  /** One line that says what happened and what to do. It may quote names from the object, never env values. */
  readonly message: string;
  /** In place of the code's own. */
  readonly level?: Level;
  readonly values?: readonly Value[];
}

/** The schema's building blocks come as an argument, so that only reading a policy file loads their library. */
export type PolicyKeys<Settings> = (parts: typeof SchemaParts) => {
  readonly [Key in keyof Settings]-?: SchemaParts.KeyOf<Settings[Key]>;
};

export interface Rule<Name extends string, Settings, Codes extends CodeTable, Value extends FieldValue = never> {
  /** Its section in the policy, its word in `skip`, and its column in reports. */
  readonly name: Name;
  readonly summary: string;
  readonly defaults: Settings;
  readonly keys: PolicyKeys<Settings>;
  readonly codes: Codes;
  /** Those that `allow` can accept. */
  readonly hazards: readonly string[];
  /** Where in a manifest the owner would act on a finding. */
  sectionOf(kind: Kind, code: string): Path;
  /** Absent for a rule that adds nothing. */
  readonly adds?: {
    /** A few words, for the report page. */
    readonly purpose: string;
    /** What a single Pod can gain from it, in words. Absent when it writes to the workload's strategy. */
    readonly toPods?: string;
    plan(input: RuleInput, settings: Settings): readonly Ruling<Codes, Value>[];
    /** When the rule is skipped: those of our earlier values that the workload would be invalid without. */
    keep?(input: RuleInput, had: readonly FieldValue[]): readonly Ruling<Codes, Value>[];
  };
}

export function schemaLacks(input: RuleInput, field: string): Ruling | undefined {
  if (!input.prunedFields?.has(field)) return undefined;
  const message = `no ${field}: this cluster's ${input.kind.kind} schema lacks the field; upgrade the CRD`;
  return { code: 'schema-lacks-field', message };
}

export function stillNeeded(value: string, owners: string): Ruling {
  const message = `${value} stays, since the owner's ${owners} is invalid without it; add it to the manifest`;
  return { code: 'value-still-needed', message };
}

/**
 * Whether a list has a merge key twice, with something else between. `kubectl apply` and Helm 3 regroup such a list as
 * soon as it has an entry that they did not write, which restarts the pods and can change what `$(NAME)` expands to.
 */
export function repeatsApart(keys: readonly string[]): boolean {
  const runs = keys.filter((key, index) => key !== keys[index - 1]);
  return new Set(runs).size < runs.length;
}
