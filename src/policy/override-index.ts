/**
 * Which overrides match a workload. Each override is filed under its most telling condition, so a request tests a
 * handful of them however many the policy has.
 */
import { type LabelRequirement, meetsRequirement } from '../workload/label-selector.ts';
import type { StringMap } from '../workload/types.ts';
import { compileGlob, type TextTest } from './glob.ts';
import { type Bucket, GlobIndex } from './glob-index.ts';
import type { Match, Override } from './policy.ts';

export interface MatchSubject {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  /** The workload's own labels. */
  readonly labels: StringMap | null | undefined;
  /** Absent where the policy does not ask for them. */
  readonly namespaceLabels?: StringMap | undefined;
  /** Of the ordinary containers. */
  readonly images: readonly string[];
}

/** An override, or an accepted risk. */
type Matching = Pick<Override, 'index' | 'match'>;

interface Entry {
  readonly override: Matching;
  readonly matches: (subject: MatchSubject) => boolean;
}

/** A condition holds when one of its globs matches. Each glob comes with the buckets that it could be filed in. */
type Condition = Bucket<Entry>[][];

const GLOB_FIELDS = ['namespaces', 'kinds', 'names', 'images'] as const;
const LABEL_FIELDS = ['labels', 'namespaceLabels'] as const;

function anyOf(globs: readonly string[] | undefined): TextTest | undefined {
  const tests = globs?.map(compileGlob);
  return tests && ((text) => tests.some((test) => test(text)));
}

export function compileMatch(match: Match): (subject: MatchSubject) => boolean {
  const [namespace, kind, name, image] = GLOB_FIELDS.map((field) => anyOf(match[field]));
  const { labels = [], namespaceLabels = [] } = match;
  return (subject) =>
    (!namespace || namespace(subject.namespace)) &&
    (!kind || kind(subject.kind)) &&
    (!name || name(subject.name)) &&
    (!image || subject.images.some(image)) &&
    labels.every((requirement) => meetsRequirement(subject.labels, requirement)) &&
    namespaceLabels.every((requirement) => meetsRequirement(subject.namespaceLabels, requirement));
}

function least<Item>(items: readonly Item[], cost: (item: Item) => number): Item {
  return items.reduce((best, item) => (cost(item) < cost(best) ? item : best));
}

/** One bucket for each glob of the condition that shares its buckets with the fewest others. */
function quietestBuckets(conditions: readonly Condition[]): Bucket<Entry>[] | undefined {
  const choices = conditions
    .filter((condition) => condition.every((buckets) => buckets.length > 0))
    .map((condition) => condition.map((buckets) => least(buckets, (bucket) => bucket.demand)));
  if (choices.length === 0) return undefined;
  return least(choices, (buckets) => buckets.reduce((most, bucket) => Math.max(most, bucket.demand), 0));
}

/** Buckets by the keys and values of one set of labels. */
class LabelIndex {
  readonly #keys = new GlobIndex<Entry>();
  readonly #values = new Map<string, GlobIndex<Entry>>();

  conditionFor({ key, operator, values }: LabelRequirement): Condition | undefined {
    if (operator === 'Exists') return [this.#keys.bucketsFor(key)];
    if (operator !== 'In') return undefined;
    const index = this.#values.get(key) ?? new GlobIndex<Entry>();
    this.#values.set(key, index);
    return values.map((value) => index.bucketsFor(value));
  }

  collect(labels: MatchSubject['labels'], reached: Set<Bucket<Entry>>): void {
    for (const key in labels) {
      this.#keys.collect(key, reached);
      this.#values.get(key)?.collect(labels[key] as string, reached);
    }
  }

  compact(): void {
    for (const index of [this.#keys, ...this.#values.values()]) index.compact();
  }
}

export class OverrideIndex<Item extends Matching = Override> {
  readonly #fields = {
    namespaces: new GlobIndex<Entry>(),
    kinds: new GlobIndex<Entry>(),
    names: new GlobIndex<Entry>(),
    images: new GlobIndex<Entry>(),
    labels: new LabelIndex(),
    namespaceLabels: new LabelIndex(),
  };
  /** Overrides with nothing to file them under, such as a lone `NotIn`. Every request tests these. */
  readonly #unfiled: Bucket<Entry> = { demand: 0, items: [] };

  constructor(overrides: readonly Item[]) {
    // Demand is known only once every override has asked, hence two passes.
    const asked = overrides.map((override) => ({ override, conditions: this.#conditionsOf(override.match) }));
    for (const { override, conditions } of asked) {
      const entry = { override, matches: compileMatch(override.match) };
      for (const bucket of new Set(quietestBuckets(conditions) ?? [this.#unfiled])) bucket.items.push(entry);
    }
    for (const index of Object.values(this.#fields)) index.compact();
  }

  /** In file order. */
  matching(subject: MatchSubject): Item[] {
    const matched = new Set<Item>();
    for (const bucket of this.#bucketsReachedBy(subject)) {
      for (const entry of bucket.items) if (entry.matches(subject)) matched.add(entry.override as Item);
    }
    return [...matched].sort((left, right) => left.index - right.index);
  }

  #bucketsReachedBy({ namespace, kind, name, images, labels, namespaceLabels }: MatchSubject): Set<Bucket<Entry>> {
    const reached = new Set<Bucket<Entry>>().add(this.#unfiled);
    this.#fields.namespaces.collect(namespace, reached);
    this.#fields.kinds.collect(kind, reached);
    this.#fields.names.collect(name, reached);
    for (const image of images) this.#fields.images.collect(image, reached);
    this.#fields.labels.collect(labels, reached);
    this.#fields.namespaceLabels.collect(namespaceLabels, reached);
    return reached;
  }

  #conditionsOf(match: Match): Condition[] {
    const byField = GLOB_FIELDS.map((field) => match[field]?.map((glob) => this.#fields[field].bucketsFor(glob)));
    const byLabel = LABEL_FIELDS.flatMap((field) =>
      (match[field] ?? []).map((requirement) => this.#fields[field].conditionFor(requirement)),
    );
    return [...byField, ...byLabel].filter((condition) => condition !== undefined);
  }
}
