/** Who wrote this? The one place that weighs the evidence and the claims, and splits an object into theirs and ours. */

import type { Defaulted } from '../fields/field.ts';
import { defaultedFields, fieldOf, holds, isPlausible, managedPathOf, placeOf, withdraw } from '../fields/fields.ts';
import { defaultedGrace } from '../fields/grace.ts';
import type { Policy } from '../policy/policy.ts';
import type { Injection } from '../rules/rules.ts';
import { deepEqual } from '../workload/json.ts';
import { mayPruneFields } from '../workload/kinds.ts';
import { owns, podSpecPath } from '../workload/managed-fields.ts';
import { KUBERNETES_GRACE_SECONDS } from '../workload/pod.ts';
import type { IntOrPercent } from '../workload/types.ts';
import { type Editable, sameSurge } from '../workload/workload.ts';
import type { Evidence } from './evidence.ts';
import { digestOf } from './history.ts';
import type { Revision } from './record.ts';
import type { Write } from './write.ts';

/** What the owner is known to have written, where the object alone does not show it. */
export interface Claims {
  /** Places that they set by a write that was no apply. */
  readonly claims: ReadonlySet<string>;
  /** Their manifest has said grace 30 all along: that counts from the next rollout, and causes none. */
  readonly graceDeferred: boolean;
}

export interface Authorship extends Claims {
  readonly evidence: Evidence;
  /** The owner's parts: ours withdrawn, the record annotation still on the template. */
  readonly authored: Editable;
  /** Our values that the object holds, and that the owner has not written since. */
  readonly ours: readonly Injection[];
}

export interface StoredAuthorship extends Authorship {
  /** What the template's record lists, as far as it can be trusted. */
  readonly listed: readonly Injection[];
  /** All that this revision's template was given, including what the owner has taken over since. */
  readonly given: readonly Injection[];
}

/** An update, with who wrote what in the object that it replaces. */
export interface Update {
  readonly incoming: Evidence;
  readonly old: Evidence;
  readonly before: StoredAuthorship;
  readonly write: Write;
}

/** A value is ours while a record lists it, `parts` hold exactly it, and the owner has not written it too. */
export function split(
  evidence: Evidence,
  parts: Editable,
  recorded: readonly Injection[],
  { claims, graceDeferred }: Claims,
  before?: Authorship,
): Authorship {
  const ours = recorded.filter(
    (value) => holds(parts, value, evidence) && !claims.has(placeOf(value)) && !isDeclared(evidence, value),
  );
  // Most updates leave both parts alone, and the work for the old object then serves the new one.
  const isAsBefore =
    parts.template === before?.evidence.template &&
    sameSurge(parts.surge, before.evidence.surge) &&
    deepEqual(ours, before.ours);
  return {
    evidence,
    authored: isAsBefore ? before.authored : withdraw(parts, ours, evidence),
    ours,
    claims,
    graceDeferred,
  };
}

/** With an empty `history`, as for an object being created, the template's record is not checked against it. */
export function readAuthorship(evidence: Evidence, policy: Policy, history: readonly Revision[]): StoredAuthorship {
  const { record, kind } = evidence;
  const listed = trustedValues(evidence, policy, history);
  const claims = { claims: new Set(record.claims), graceDeferred: record.graceDeferred };
  // A schema that pruned some of what the template was given will do so again.
  const given = mayPruneFields(kind) ? listed : listed.filter((value) => holds(evidence, value, evidence));
  return Object.assign(split(evidence, evidence, [...record.strategy, ...listed], claims), { listed, given });
}

/** A manifest in a file is all the owner's. */
export function fileAuthorship(evidence: Evidence): Authorship {
  return split(evidence, evidence, [], { claims: new Set(), graceDeferred: false });
}

/**
 * The template's record, checked against the history. Where the two disagree, the record was edited or lost while the
 * webhook was away, and a revision with the template's digest knows better.
 */
export function trustedValues(evidence: Evidence, policy: Policy, history: readonly Revision[]): readonly Injection[] {
  const { listed, template } = evidence;
  const plausible = listed.filter((value) => isPlausible(value, policy));
  if (history.length === 0 || (plausible.length === listed.length && deepEqual(listed, history[0]?.given)))
    return plausible;
  const digest = digestOf(template);
  const revisions = history.filter((revision) => revision.digest === digest);
  return (revisions.find((revision) => deepEqual(revision.given, listed)) ?? revisions[0])?.given ?? plausible;
}

/** Whether an apply wrote this very value. */
export function isDeclared(evidence: Evidence, value: Injection): boolean {
  const { applied, appliers } = evidence;
  if (applied && holds(applied, value, evidence)) return true;
  return !fieldOf(value).isInAtomicList && appliers.some((entry) => owns(entry, managedPathOf(value, evidence)));
}

/** Which kind of apply wrote the field: with `value`, that very value, and otherwise any. */
export function declarerOf(
  { applied, appliers }: Evidence,
  field: Defaulted,
  value?: IntOrPercent,
): 'server-side' | 'client-side' | undefined {
  if (appliers.some((entry) => owns(entry, field.managedPath))) return 'server-side';
  const written = applied && field.read(applied);
  return written !== undefined && (value === undefined || written === value) ? 'client-side' : undefined;
}

/** What shows that the owner wrote a defaulted field. Undefined when nothing does. */
export function proofOfOwner(
  { evidence, claims, graceDeferred }: Authorship,
  field: Defaulted,
  value?: IntOrPercent,
): ReturnType<typeof declarerOf> | 'claim' {
  const isClaimed = claims.has(field.place) || (field.place === 'grace' && graceDeferred);
  return declarerOf(evidence, field, value) ?? (isClaimed ? 'claim' : undefined);
}

/** Whether some apply wrote the pod, so that a field which it did not declare is known to be omitted. */
export function showsOmissions({ applied, appliers, kind }: Evidence): boolean {
  return applied?.hasPod === true || appliers.some((entry) => owns(entry, podSpecPath(kind)));
}

/** The owner's values in the defaulted fields, by place. Without `assumeOmitted`, an unproven default is theirs. */
export function writtenValues(authorship: Authorship, assumeOmitted: boolean): Partial<Record<string, IntOrPercent>> {
  const { evidence, authored } = authorship;
  const canBeOmitted = assumeOmitted || showsOmissions(evidence);
  const written: Partial<Record<string, IntOrPercent>> = {};
  for (const field of defaultedFields(evidence.kind)) {
    const value = field.read(authored);
    if (value !== field.fallback || !canBeOmitted || proofOfOwner(authorship, field)) written[field.place] = value;
  }
  return written;
}

/** Whether the template holds the default grace period because the owner wrote it. */
export function claimsDefaultGrace(authorship: Authorship): boolean {
  const field = defaultedGrace(authorship.evidence.kind);
  if (field.read(authorship.evidence) !== KUBERNETES_GRACE_SECONDS || authorship.graceDeferred) return false;
  return proofOfOwner(authorship, field) !== undefined;
}
