/** A policy once it has been read, and the bounds of its file. */
import type { DrainSetting } from '../rules/shutdown/settings.ts';
import { type Kind, KNOWN_KINDS } from '../workload/kinds.ts';
import type { LabelRequirement } from '../workload/label-selector.ts';
import type { Outlook, RiskCode } from './risk-codes.ts';
import { BUILT_IN_SETTINGS, type Settings, type SettingsLayer } from './settings.ts';

/** Every condition that is present must hold. Within a list, one item is enough, but all of a selector must hold. */
export interface Match {
  readonly namespaces?: readonly string[] | undefined;
  readonly kinds?: readonly string[] | undefined;
  readonly names?: readonly string[] | undefined;
  readonly images?: readonly string[] | undefined;
  readonly labels?: readonly LabelRequirement[] | undefined;
  readonly namespaceLabels?: readonly LabelRequirement[] | undefined;
}

export interface Override {
  /** Position in `overrides`, from 0. */
  readonly index: number;
  readonly line: number;
  readonly match: Match;
  readonly settings: SettingsLayer;
}

/** An entry of `accepted`. */
export interface Acceptance extends Pick<Override, 'index' | 'line' | 'match'> {
  readonly risk: RiskCode;
  /** The gravest that it accepts. */
  readonly outlook: Outlook;
  readonly reason: string;
  /** Its last day, in UTC. */
  readonly until?: string | undefined;
}

/** A checked policy, ready for matching. */
export interface Policy {
  readonly defaults: Settings;
  /** In file order. */
  readonly overrides: readonly Override[];
  /** In file order. Admission never reads them. */
  readonly accepted: readonly Acceptance[];
  /** The kinds that the policy declares, then the known ones. */
  readonly kinds: readonly Kind[];
  /** Every distinct drain setting in the policy, whatever it matches. */
  readonly drains: readonly DrainSetting[];
  /** Whether the defaults or any override say `target: pod`. */
  readonly usesPodTarget: boolean;
  /** Whether any override has `match.namespaceLabels`. */
  readonly usesNamespaceLabels: boolean;
}

export const POLICY_API_VERSION = 'steadyroll.dev/v1alpha1';
export const POLICY_KIND = 'Policy';

/** What a ConfigMap holds, which is where an installed policy lives. */
export const MAX_POLICY_BYTES = 1024 * 1024;
/** The format itself goes 8 levels deep. */
export const MAX_POLICY_DEPTH = 32;
/** Counted with every alias expanded. 1,000 overrides come to about 10,000. */
export const MAX_POLICY_VALUES = 200_000;
/** A long text counts as several values, or its aliases could multiply the work unseen. */
export const CHARACTERS_PER_VALUE = 16;

export const BUILT_IN_POLICY: Policy = {
  defaults: BUILT_IN_SETTINGS,
  overrides: [],
  accepted: [],
  kinds: KNOWN_KINDS,
  drains: [],
  usesPodTarget: false,
  usesNamespaceLabels: false,
};
