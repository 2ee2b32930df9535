/** A soft entry at the end of `topologySpreadConstraints`. */
import type { SpreadInjection } from '../rules/spread.ts';
import { deepEqual, withKey } from '../workload/json.ts';
import { selects } from '../workload/label-selector.ts';
import { podSpecPath } from '../workload/managed-fields.ts';
import { HOSTNAME_KEY, ZONE_KEY } from '../workload/names.ts';
import type { SpreadConstraint } from '../workload/pod.ts';
import type { LabelSelector } from '../workload/types.ts';
import type { Editable } from '../workload/workload.ts';
import { dropLast, type Field, inPod, isCount, isName, type Merge, type Site, withPodKey } from './field.ts';

const KEY = 'topologySpreadConstraints';
const SOFT = 'ScheduleAnyway';

const entriesOf = ({ template }: Editable): readonly SpreadConstraint[] => template.spec[KEY] ?? [];

function constraintOf(ours: SpreadInjection, labelSelector: LabelSelector | undefined): SpreadConstraint {
  const { maxSkew, topologyKey, revisionLabel } = ours;
  const constraint = { maxSkew, topologyKey, whenUnsatisfiable: SOFT, labelSelector };
  return revisionLabel ? Object.assign(constraint, { matchLabelKeys: [revisionLabel] }) : constraint;
}

function isOurs({ template }: Editable, entry: SpreadConstraint, ours: SpreadInjection, site: Site): boolean {
  if (entry.topologyKey !== ours.topologyKey) return false;
  const wasPruned = site.mayBePruned && !entry.matchLabelKeys;
  const expected = wasPruned ? withKey(ours, 'revisionLabel', undefined) : ours;
  const copied = site.mayBeCopy && !selects(entry.labelSelector, template.metadata?.labels) && entry.labelSelector;
  return [site.selector, copied || site.formerSelector].some((selector) =>
    deepEqual(entry, constraintOf(expected, selector)),
  );
}

export const spreadField: Field<SpreadInjection> = {
  inTemplate: true,
  needs: {
    spread: (kind) =>
      ['maxSkew', 'topologyKey', 'whenUnsatisfiable', 'labelSelector'].map((key) => inPod(kind, KEY, key)),
    matchLabelKeys: (kind) => [inPod(kind, KEY, 'matchLabelKeys')],
  },
  place: ({ topologyKey }) => `spread/${topologyKey}`,
  topic: ({ topologyKey }) => (topologyKey === ZONE_KEY ? 'zone spread' : 'spread'),
  describe: ({ topologyKey, maxSkew }) => ({ field: `spread ${topologyKey}`, value: `maxSkew ${maxSkew}, ${SOFT}` }),
  list: (parts) =>
    entriesOf(parts).map(({ topologyKey, maxSkew, whenUnsatisfiable, matchLabelKeys: keys }) => [
      `spread on ${topologyKey} (${whenUnsatisfiable})`,
      `maxSkew ${maxSkew}${keys?.length ? `, by ${keys.join(', ')}` : ''}`,
    ]),
  managedPath: ({ topologyKey }, { kind }) => [
    ...podSpecPath(kind),
    `f:${KEY}`,
    `k:{"topologyKey":"${topologyKey}","whenUnsatisfiable":"${SOFT}"}`,
  ],

  parse({ topologyKey, maxSkew, revisionLabel }) {
    if ((topologyKey !== HOSTNAME_KEY && topologyKey !== ZONE_KEY) || !isCount(maxSkew)) return undefined;
    if (revisionLabel === undefined) return { field: 'spread', topologyKey, maxSkew };
    return isName(revisionLabel) ? { field: 'spread', topologyKey, maxSkew, revisionLabel } : undefined;
  },

  holds: (parts, ours, site) => entriesOf(parts).some((entry) => isOurs(parts, entry, ours, site)),

  put(parts, ours, { selector }) {
    const entries = entriesOf(parts);
    if (entries.some((entry) => entry.topologyKey === ours.topologyKey)) return parts;
    return withPodKey(parts, KEY, [...entries, constraintOf(ours, selector)]);
  },

  takeOut(parts, ours, site) {
    const rest = dropLast(entriesOf(parts), (entry) => isOurs(parts, entry, ours, site));
    return withPodKey(parts, KEY, rest);
  },

  /** A patch merges entries by their topology key alone, and a server-side apply those that are soft too. */
  unmerge(parts, ours, merge, site) {
    const entries = entriesOf(parts);
    const onKey = (entry: SpreadConstraint): boolean => entry.topologyKey === ours.topologyKey;
    const first = entries.findIndex(onKey);
    if (first < 0) return parts;

    const applied = merge.applied?.[KEY]?.filter(onKey) ?? [];
    // Where ours is still intact, nothing was merged into it.
    const isUnmerged = merge.isWhole || entries.some((entry) => isOurs(parts, entry, ours, site));
    const theirs =
      applied.length > 0
        ? entries.filter((entry) => !onKey(entry)).toSpliced(first, 0, ...applied)
        : entries.map((entry) =>
            onKey(entry) ? withoutOurKeys(entry, constraintOf(ours, site.selector), merge, isUnmerged) : entry,
          );
    return deepEqual(theirs, entries) ? parts : withPodKey(parts, KEY, theirs);
  },

  collision: (sent, { topologyKey }) =>
    entriesOf(sent).filter((entry) => entry.topologyKey === topologyKey).length > 1
      ? 'a spread constraint remains beside your own'
      : undefined,
};

function withoutOurKeys(
  entry: SpreadConstraint,
  constraint: SpreadConstraint,
  merge: Merge,
  isUnmerged: boolean,
): SpreadConstraint {
  const drop = (from: SpreadConstraint, key: 'labelSelector' | 'matchLabelKeys'): SpreadConstraint =>
    deepEqual(from[key], constraint[key]) ? withKey(from, key, undefined) : from;
  const owned = entry.whenUnsatisfiable === SOFT ? merge.owned : undefined;
  if (owned)
    return (['labelSelector', 'matchLabelKeys'] as const).filter((key) => !owned[`f:${key}`]).reduce(drop, entry);
  return isUnmerged ? entry : drop(entry, 'matchLabelKeys');
}
