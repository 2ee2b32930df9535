/** Which pods are on which nodes, indexed for the questions that the scheduler asks. */
import { type LabelRequirement, meetsRequirement } from '../workload/label-selector.ts';
import { NAMESPACE_NAME_LABEL } from '../workload/names.ts';
import type { StringMap } from '../workload/types.ts';
import { type Entry, SortedNodes, WatchedNodes } from './sorted-nodes.ts';
import type { HostPort, Needs, PodTerm } from './state/needs.ts';
import type { NodeState } from './state/node.ts';
import type { PodState } from './state/pod.ts';

export type Placed = Pick<PodState, 'namespace' | 'labels' | 'needs'>;

export interface Used {
  readonly requests: Record<string, number>;
  readonly hostPorts: HostPort[];
}

/** Pods by node. */
export type Counts = Map<string, number>;

/** The pods of one namespace that have the same labels, so that a selector is tried once for them all. */
interface Siblings extends Pick<Placed, 'namespace' | 'labels'> {
  readonly byNode: Counts;
}

/** As the scheduler does in a large cluster, a search ends early once it has found some node. */
const ENOUGH_TRIED = 100;
const SEVERAL_NAMESPACES = '*';
const NOTHING_USED: Used = { requests: {}, hostPorts: [] };

function count(counts: Counts, node: string, change: number): void {
  const total = (counts.get(node) ?? 0) + change;
  if (total === 0) counts.delete(node);
  else counts.set(node, total);
}

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  const known = map.get(key);
  if (known) return known;
  const made = make();
  map.set(key, made);
  return made;
}

function meetsAll(labels: StringMap, requirements: readonly LabelRequirement[] | undefined): boolean {
  if (!requirements) return false;
  for (const requirement of requirements) if (!meetsRequirement(labels, requirement)) return false;
  return true;
}

export const freeOn = ({ allocatable }: NodeState, { requests }: Used, resource: string): number =>
  (allocatable[resource] ?? 0) - (requests[resource] ?? 0);

export class Placement {
  readonly nodes: Map<string, NodeState> = new WatchedNodes((name) => this.#noteChange(name));
  readonly #namespaceLabels: ReadonlyMap<string, StringMap>;
  readonly #used = new Map<string, Used>();
  readonly #siblings = new Map<string, Map<StringMap, Siblings>>();
  /** Where the pods with each anti-affinity term are, by the namespace that the term looks at. */
  readonly #repellers = new Map<string, Map<PodTerm, Counts>>();
  /** Each is made when it is first asked for. */
  readonly #byRoom = new Map<string, SortedNodes<number>>();
  readonly #byLabel = new Map<string, SortedNodes<string>>();

  constructor(nodes: Iterable<[string, NodeState]> = [], namespaceLabels: ReadonlyMap<string, StringMap> = new Map()) {
    for (const [name, node] of nodes) this.nodes.set(name, node);
    this.#namespaceLabels = namespaceLabels;
  }

  add(pod: Placed, node: string): void {
    this.#change(pod, node, 1);
  }

  remove(pod: Placed, node: string): void {
    this.#change(pod, node, -1);
  }

  usedOn(node: string): Used {
    return this.#used.get(node) ?? NOTHING_USED;
  }

  /**
   * Up to `most` nodes that `accepts` takes, of those that have enough of the scarcest resource that the pod asks for. The
   * emptiest come first. The rest are tried from the place `turn`, so that every node gets its turn.
   */
  findNodes({ requests }: Needs, accepts: (node: NodeState) => boolean, most = 1, turn = 0): NodeState[] {
    let { entries } = this.#emptiestFirst('pods');
    let { length } = entries;
    for (const resource in requests) {
      const sorted = this.#emptiestFirst(resource);
      const withRoom = sorted.countUpTo(-(requests[resource] as number));
      if (withRoom <= length) [entries, length] = [sorted.entries, withRoom];
    }
    const emptiest = Math.ceil(most / 2);
    const found: NodeState[] = [];
    for (let tried = 0; tried < length && found.length < most; tried++) {
      if (tried >= ENOUGH_TRIED && found.length > 0) break;
      const index = tried < emptiest ? tried : emptiest + ((tried - emptiest + turn) % (length - emptiest));
      const { node } = entries[index] as Entry<number>;
      if (accepts(node)) found.push(node);
    }
    return found;
  }

  /** Whether `accepts` takes a node whose value of that label is none of `known`. */
  hasOtherDomain(label: string, known: ReadonlyMap<unknown, unknown>, accepts: (node: NodeState) => boolean): boolean {
    const sorted = entryOf(
      this.#byLabel,
      label,
      () => new SortedNodes(this.nodes, ({ labels }) => labels[label] ?? ''),
    );
    const { entries } = sorted.refresh();
    for (let index = 0; index < entries.length; ) {
      const { key, node } = entries[index] as Entry<string>;
      if (known.has(key)) index = sorted.countUpTo(key);
      else if (accepts(node)) return true;
      else index++;
    }
    return false;
  }

  selects(
    { selector, namespaces, namespaceSelector }: PodTerm,
    { namespace, labels }: Pick<Placed, 'namespace' | 'labels'>,
  ): boolean {
    if (!meetsAll(labels, selector)) return false;
    if (namespaces.includes(namespace)) return true;
    return meetsAll(this.labelsOf(namespace), namespaceSelector);
  }

  labelsOf(namespace: string): StringMap {
    return { [NAMESPACE_NAME_LABEL]: namespace, ...this.#namespaceLabels.get(namespace) };
  }

  /** How many pods on each node all of the terms select. */
  countByNode(terms: readonly PodTerm[]): Counts {
    const counts: Counts = new Map();
    const first = terms[0] as PodTerm;
    for (const namespace of first.namespaceSelector ? this.#siblings.keys() : new Set(first.namespaces)) {
      for (const siblings of this.#siblings.get(namespace)?.values() ?? []) {
        if (!this.#selectsAll(terms, siblings)) continue;
        for (const [node, pods] of siblings.byNode) count(counts, node, pods);
      }
    }
    return counts;
  }

  /** The anti-affinity terms of placed pods that select this one, each with where those pods are. */
  repelling(pod: Placed): [PodTerm, Counts][] {
    const found: [PodTerm, Counts][] = [];
    for (const scope of [pod.namespace, SEVERAL_NAMESPACES]) {
      for (const entry of this.#repellers.get(scope) ?? []) if (this.selects(entry[0], pod)) found.push(entry);
    }
    return found;
  }

  #selectsAll(terms: readonly PodTerm[], siblings: Siblings): boolean {
    for (const term of terms) if (!this.selects(term, siblings)) return false;
    return true;
  }

  #emptiestFirst(resource: string): SortedNodes<number> {
    const sort = (): SortedNodes<number> =>
      new SortedNodes(this.nodes, (node) => -freeOn(node, this.usedOn(node.name), resource));
    return entryOf(this.#byRoom, resource, sort).refresh();
  }

  #noteChange(node: string): void {
    for (const { changed } of [...this.#byRoom.values(), ...this.#byLabel.values()]) changed.add(node);
  }

  #change({ namespace, labels, needs }: Placed, node: string, change: 1 | -1): void {
    for (const { changed } of this.#byRoom.values()) changed.add(node);
    const used = entryOf(this.#used, node, () => ({ requests: {}, hostPorts: [] }) as Used);
    for (const resource in needs.requests) {
      used.requests[resource] = (used.requests[resource] ?? 0) + change * (needs.requests[resource] as number);
    }
    for (const port of needs.hostPorts) {
      if (change > 0) used.hostPorts.push(port);
      else used.hostPorts.splice(used.hostPorts.indexOf(port), 1);
    }
    if (used.requests.pods === 0) this.#used.delete(node);

    const byLabels = entryOf(this.#siblings, namespace, () => new Map<StringMap, Siblings>());
    const { byNode } = entryOf(byLabels, labels, () => ({ namespace, labels, byNode: new Map() }));
    count(byNode, node, change);
    if (byNode.size === 0) byLabels.delete(labels);
    if (byLabels.size === 0) this.#siblings.delete(namespace);

    for (const term of needs.antiAffinity) {
      const [only = SEVERAL_NAMESPACES] = term.namespaceSelector || term.namespaces.length > 1 ? [] : term.namespaces;
      const terms = entryOf(this.#repellers, only, () => new Map<PodTerm, Counts>());
      const counts = entryOf(terms, term, () => new Map() as Counts);
      count(counts, node, change);
      if (counts.size === 0) terms.delete(term);
      if (terms.size === 0) this.#repellers.delete(only);
    }
  }
}
