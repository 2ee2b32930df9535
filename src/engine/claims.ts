/**
 * Finds the fields that the owner sets in an update, so that they stay theirs, even at the default or at our value.
 * An apply leaves evidence of its own. Any other write shows only in the update that makes it, so it is noted as a claim.
 */
import type { Defaulted } from '../fields/field.ts';
import {
  byPlace,
  defaultedFields,
  fieldOf,
  holds,
  inStrategy,
  isAtDefault,
  isInList,
  isPlausible,
  managedPathOf,
  placeOf,
} from '../fields/fields.ts';
import { defaultedGrace } from '../fields/grace.ts';
import type { Policy } from '../policy/policy.ts';
import type { Injection } from '../rules/rules.ts';
import { isGrace } from '../rules/shutdown/rulings.ts';
import { deepEqual } from '../workload/json.ts';
import { mergesListsByKey } from '../workload/kinds.ts';
import { fieldsAt, owns, ownsEnclosingList } from '../workload/managed-fields.ts';
import { allContainers } from '../workload/pod.ts';
import { type Editable, isZero, sameSurge } from '../workload/workload.ts';
import { isTrackedByArgo } from './argo-diff.ts';
import { type Authorship, declarerOf, isDeclared, split, type Update } from './authorship.ts';
import type { Comparison } from './revision.ts';

export interface UpdateAuthorship extends Authorship {
  /** Whether the API server had merged an entry of the owner's with one of ours. */
  readonly merged: boolean;
}

export function readUpdateAuthorship(update: Update, policy: Policy): UpdateAuthorship {
  const { incoming, write } = update;
  const recorded = recordedValues(update, policy);
  const parts = unmerge(update, incoming, recorded);
  const noted = new Set(write.hasFreshRecord ? incoming.record.claims : []);

  const claims = new Set<string>();
  for (const field of defaultedFields(incoming.kind)) {
    if (claimsField(update, field, noted)) claims.add(field.place);
  }
  if (keptZeroInEditor(update)) claims.add('maxUnavailable');
  for (const value of recorded) {
    const place = placeOf(value);
    if (!isInList(place) || !(noted.has(place) || isWrittenWhole(update, value))) continue;
    if (holds(parts, value, incoming) && !isDeclared(incoming, value)) claims.add(place);
  }
  const authorship = split(
    incoming,
    parts,
    recorded,
    { claims, graceDeferred: isGraceDeferred(update) },
    update.before,
  );
  return Object.assign(authorship, { merged: parts !== incoming });
}

/**
 * What was ours in the old object, and what a different incoming record adds: our own on reinvocation, or an earlier
 * revision's. Any other than our own cannot make ours a value that the old object shows to be the owner's.
 */
function recordedValues(update: Update, policy: Policy): readonly Injection[] {
  const { incoming, old, before, write } = update;
  const stored = [...before.ours, ...inNewContainers(update)];
  if (write.carriesRecords) return stored;
  const known = byPlace(stored);
  const wasOwners = (value: Injection): boolean =>
    holds(before.authored, value, old) && !isAtDefault({ ...old, ...before.authored }, value);
  const added = (listed: readonly Injection[], isOurAnswer: boolean): Injection[] =>
    listed.filter(
      (value) =>
        isPlausible(value, policy) &&
        (isOurAnswer || !wasOwners(value)) &&
        !deepEqual(known.get(placeOf(value)), value),
    );
  const { strategy, history } = incoming.record;
  return [
    ...(incoming.recordText === old.recordText ? [] : added(strategy, write.hasFreshRecord)),
    ...(incoming.templateRecordText === old.templateRecordText
      ? []
      : added(incoming.listed, write.hasFreshRecord && deepEqual(history[0]?.given, incoming.listed))),
    ...stored,
  ];
}

/** An edit in place can rename or copy a container with our values in it, so each new container may hold them. */
function inNewContainers({ incoming, old, before, write }: Update): Injection[] {
  if (write.sendsManifest || !write.mergesIntoStored || incoming.template === old.template) return [];
  const [then, now] = [containerNames(old), containerNames(incoming)];
  const added = [...now].filter((name) => !then.has(name));
  const gone = [...then].filter((name) => !now.has(name));
  const origins = gone.length > 0 ? gone : [...then];
  // All containers are given the same value of a field. Where it may as well have come from the owner's, it is theirs.
  const samples = new Map(before.ours.filter((value) => 'container' in value).map((value) => [value.field, value]));
  return [...samples.values()]
    .filter((value) => !origins.some((container) => holds(before.authored, { ...value, container }, old)))
    .flatMap((value) => added.map((container) => ({ ...value, container })));
}

const containerNames = ({ template }: Editable): Set<string> =>
  new Set(allContainers(template.spec).map(({ name }) => name));

/** When an owner writes a list entry where ours is, the API server merges the two. This leaves theirs alone. */
export function unmerge({ incoming, write }: Update, parts: Editable, values: readonly Injection[]): Editable {
  if (!write.mergesIntoStored) return parts;
  return values.reduce((rest, value) => {
    const field = fieldOf(value);
    if (!field.unmerge) return rest;
    const owners = incoming.appliers.flatMap((entry) => fieldsAt(entry, field.managedPath(value, incoming)) ?? []);
    const owned = owners.length === 0 ? undefined : Object.assign({}, ...owners);
    return field.unmerge(
      rest,
      value,
      { applied: write.justApplied, owned, isWhole: write.sendsWholeEntries },
      incoming,
    );
  }, parts);
}

/** Whether the write replaced the list that holds the value, so that the value can only have come from the owner. */
function isWrittenWhole({ incoming, old, write }: Update, value: Injection): boolean {
  if (write.replacesWithManifest) return true;
  const { isInAtomicList = false } = fieldOf(value);
  if (!write.applier || (mergesListsByKey(incoming.kind) && !isInAtomicList)) return false;
  // An unchanged template may be our own answer, coming round again on reinvocation.
  if (!write.carriesRecords || deepEqual(incoming.template, old.template)) return false;
  const path = managedPathOf(value, incoming);
  return ownsEnclosingList(write.applier, path) || (isInAtomicList && owns(write.applier, path));
}

const wasOurs = ({ before }: Update, place: string): boolean => before.ours.some((value) => placeOf(value) === place);

function claimsField(update: Update, field: Defaulted, noted: ReadonlySet<string>): boolean {
  const { incoming, old, before, write } = update;
  const value = field.read(incoming);
  if (value === undefined || declarerOf(incoming, field, value)) return false;
  if (noted.has(field.place)) return true;

  const oldValue = field.read(old);
  if (value === oldValue) {
    if (before.claims.has(field.place)) return true;
    // Only an apply takes back what an apply declared. A replacement or a reset of `managedFields` just hides it.
    if (!write.applier && !write.justApplied && declarerOf(old, field, value)) return true;
    return write.replacesWithManifest && value !== field.fallback && wasOurs(update, field.place);
  }
  if (value !== field.fallback || oldValue === undefined || !write.carriesRecords || write.isUndo) return false;

  // Back at the default: written so, or only dropped and filled in again?
  if (field.inTemplate ? replacesPodSpec(update) : resetsStrategy(update)) return false;
  const sender = write.senderOf(field.managedPath);
  return sender === 'hand' || (sender === 'tool' && wasOurs(update, field.place));
}

/** All of our list entries went in one write, so it sent the manifest's own pod spec in place of the stored one. */
function replacesPodSpec({ incoming, before }: Update): boolean {
  const entries = before.ours.filter((value) => isInList(placeOf(value)));
  return entries.length > 0 && !entries.some((value) => holds(incoming, value, incoming));
}

/**
 * A typed client that knows of no strategy sends `strategy: {}`, which arrives as both defaults. It may also have meant
 * them, so they stay until the next rollout. A person's patch to the defaults is a claim.
 */
export function resetsStrategy({ incoming, old, before, write }: Update): boolean {
  const { strategy } = incoming.kind;
  if (!strategy?.defaults || !sameSurge(incoming.surge, strategy.defaults)) return false;
  const lost = before.ours.find((value) => inStrategy(value) && !holds(incoming, value, incoming));
  if (!lost) return false;
  if (write.hasFreshRecord) return incoming.record.strategy.length === 0;
  return write.carriesRecords && write.senderOf(managedPathOf(lost, old)) === 'tool';
}

/** An owner who changes `maxSurge` in an editor sees our `maxUnavailable: 0` beside it, and saves both. */
function keptZeroInEditor(update: Update): boolean {
  const { maxSurge, maxUnavailable } = update.incoming.surge;
  if (!update.write.isFromEditor || !wasOurs(update, 'maxUnavailable')) return false;
  return maxUnavailable === 0 && !isZero(maxSurge) && maxSurge !== update.old.surge.maxSurge;
}

/**
 * A manifest may have said grace 30 all along, though we could not see it at creation. Taking that for a new claim
 * would restart pods on an unchanged chart, or at the first apply. It waits for the next rollout.
 */
function isGraceDeferred(update: Update): boolean {
  const { incoming, old, before, write } = update;
  const field = defaultedGrace(incoming.kind);
  if (field.fallback === undefined) return false;
  if (write.hasFreshRecord && incoming.record.graceDeferred) return true;
  const grace = field.read(incoming);
  if (grace === field.read(old)) return before.graceDeferred;
  if (grace !== field.fallback || !wasOurs(update, field.place)) return false;
  if (before.graceDeferred) return true;
  // Argo CD would take the wait for drift, and sync again and again.
  if (declarerOf(incoming, field)) return write.isFirstApply && !isTrackedByArgo(incoming.object);
  return write.mergesIntoStored && write.senderOf(field.managedPath) === 'chart';
}

/** The claims that the record keeps after this update. */
export function nextClaims({ incoming, before }: Update, authorship: Authorship, comparison: Comparison): string[] {
  const claims = new Set(authorship.claims);
  if (comparison.is === 'new') return [...claims].sort();
  if (comparison.is === 'unchanged') {
    for (const place of before.claims) if (isInList(place)) claims.add(place);
  }
  // The template's record may list a value that the owner has since written too.
  for (const value of comparison.is === 'unchanged' ? before.given : (comparison.revision?.given ?? [])) {
    if (holds(authorship.authored, value, incoming) && !isDeclared(incoming, value)) claims.add(placeOf(value));
  }
  return [...claims].sort();
}

/** Noted only where the next write would not show it again: a chart sends its 30 for as long as ours is in the way. */
export function staysDeferred(
  { incoming, before }: Update,
  authorship: Authorship,
  ours: readonly Injection[],
): boolean {
  if (!authorship.graceDeferred) return false;
  const isApplied = declarerOf(incoming, defaultedGrace(incoming.kind)) !== undefined;
  if (!ours.some(isGrace)) return !isApplied;
  return isApplied || before.graceDeferred || incoming.record.graceDeferred;
}
