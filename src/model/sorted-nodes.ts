/** The nodes in the order of one key, such as their free CPU. Only those that have changed are sorted in again. */
import type { NodeState } from './state/node.ts';

export interface Entry<Key> {
  readonly key: Key;
  readonly node: NodeState;
}

export class SortedNodes<Key extends number | string> {
  /** The names of the nodes that have come, gone or changed since `refresh`. */
  readonly changed: Set<string>;
  /** By key, then by name, so that the order does not depend on what happened before. */
  readonly entries: Entry<Key>[] = [];
  readonly #byName = new Map<string, Entry<Key>>();
  readonly #nodes: ReadonlyMap<string, NodeState>;
  readonly #keyOf: (node: NodeState) => Key;

  constructor(nodes: ReadonlyMap<string, NodeState>, keyOf: (node: NodeState) => Key) {
    this.changed = new Set(nodes.keys());
    this.#nodes = nodes;
    this.#keyOf = keyOf;
  }

  refresh(): this {
    if (this.changed.size === 0) return this;
    for (const name of this.changed) {
      const [before, node] = [this.#byName.get(name), this.#nodes.get(name)];
      const from = before ? this.#placeOf(before) : this.entries.length;
      if (node) this.#move(from, { key: this.#keyOf(node), node });
      else if (this.#byName.delete(name)) this.entries.splice(from, 1);
    }
    this.changed.clear();
    return this;
  }

  /** How many nodes have this key or a lower one. */
  countUpTo(key: Key): number {
    return this.#countLeading((entry) => entry.key <= key);
  }

  /** Only the entries between its old place and its new one shift. */
  #move(from: number, entry: Entry<Key>): void {
    const { entries } = this;
    const place = this.#placeOf(entry);
    let gap = from;
    for (; gap > place; gap--) entries[gap] = entries[gap - 1] as Entry<Key>;
    for (; gap < place - 1; gap++) entries[gap] = entries[gap + 1] as Entry<Key>;
    entries[gap] = entry;
    this.#byName.set(entry.node.name, entry);
  }

  #placeOf({ key, node }: Entry<Key>): number {
    return this.#countLeading((entry) => (entry.key === key ? entry.node.name < node.name : entry.key < key));
  }

  #countLeading(isLeading: (entry: Entry<Key>) => boolean): number {
    let low = 0;
    let high = this.entries.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isLeading(this.entries[middle] as Entry<Key>)) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** The nodes by name. It tells of each that is set or deleted. */
export class WatchedNodes extends Map<string, NodeState> {
  readonly #onChange: (name: string) => void;

  constructor(onChange: (name: string) => void) {
    super();
    this.#onChange = onChange;
  }

  override set(name: string, node: NodeState): this {
    this.#onChange(name);
    return super.set(name, node);
  }

  override delete(name: string): boolean {
    this.#onChange(name);
    return super.delete(name);
  }
}
