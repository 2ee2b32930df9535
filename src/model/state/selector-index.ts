/** Finds the selectors that match a set of labels, without trying each. */
import { type LabelRequirement, meetsRequirement } from '../../workload/label-selector.ts';
import type { Optional, StringMap } from '../../workload/types.ts';

interface Entry<Item> {
  readonly requirements: readonly LabelRequirement[];
  readonly item: Item;
}

/** For a selector that asks for no label to be there. It matches nearly everything anyway. */
const ANY = '';

export class SelectorIndex<Item> {
  readonly #buckets = new Map<string, Entry<Item>[]>();
  /** A workload's pods share one object of labels, and a rehearsal asks for it at every step. */
  #answers = new WeakMap<StringMap, Item[]>();

  /** It is filed under the one requirement that the fewest others share, since every match must meet that too. */
  add(requirements: readonly LabelRequirement[], item: Item): void {
    const choices = requirements.flatMap(({ key, operator, values }) => {
      if (operator === 'In') return [[...new Set(values)].map((value) => `${key}=${value}`)];
      return operator === 'Exists' ? [[key]] : [];
    });
    const load = (names: string[]): number =>
      names.reduce((sum, name) => sum + (this.#buckets.get(name)?.length ?? 0), 0);
    const [names = [ANY]] = choices.sort((left, right) => load(left) - load(right));
    this.#answers = new WeakMap();
    const entry = { requirements, item };
    for (const name of names) if (!this.#buckets.get(name)?.push(entry)) this.#buckets.set(name, [entry]);
  }

  matching(labels: Optional<StringMap>): readonly Item[] {
    if (!labels) return this.#search(labels);
    const known = this.#answers.get(labels);
    if (known) return known;
    const found = this.#search(labels);
    this.#answers.set(labels, found);
    return found;
  }

  #search(labels: Optional<StringMap>): Item[] {
    return [ANY, ...Object.entries(labels ?? {}).flatMap(([key, value]) => [key, `${key}=${value}`])]
      .flatMap((name) => this.#buckets.get(name) ?? [])
      .filter(({ requirements }) => requirements.every((requirement) => meetsRequirement(labels, requirement)))
      .map(({ item }) => item);
  }
}
