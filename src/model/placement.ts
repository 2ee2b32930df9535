/** Which pods are on which nodes, indexed for the questions that the scheduler asks. */
import { type LabelRequirement, meetsRequirement } from '../workload/label-selector.ts';
import { NAMESPACE_NAME_LABEL } from '../workload/names.ts';
import type { StringMap } from '../workload/types.ts';
import type { HostPort, PodTerm } from './state/needs.ts';
import type { NodeState } from './state/node.ts';
import type { PodState } from './state/pod.ts';

export type Placed = Pick<PodState, 'namespace' | 'labels' | 'needs'> & Partial<Pick<PodState, 'trouble'>>;

export interface Used {
  readonly requests: Record<string, number>;
  readonly hostPorts: HostPort[];
}

/** Pods by node. */
type Counts = Map<string, number>;

/** The pods of one namespace that have the same labels, so that a selector is tried once for them all. */
interface Siblings extends Pick<Placed, 'namespace' | 'labels'> {
  readonly all: Counts;
  readonly notTerminating: Counts;
}

const SEVERAL_NAMESPACES = '*';
const NOTHING_USED: Used = { requests: {}, hostPorts: [] };

function count(counts: Counts, node: string, change: number): void {
  const total = (counts.get(node) ?? 0) + change;
  if (total === 0) counts.delete(node);
  else counts.set(node, total);
}

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key) as Value;
}

const meetsAll = (labels: StringMap, requirements: readonly LabelRequirement[] | undefined): boolean =>
  requirements?.every((requirement) => meetsRequirement(labels, requirement)) ?? false;

export class Placement {
  readonly nodes: Map<string, NodeState>;
  readonly #namespaceLabels: ReadonlyMap<string, StringMap>;
  readonly #used = new Map<string, Used>();
  readonly #siblings = new Map<string, Map<StringMap, Siblings>>();
  /** Where the pods with each anti-affinity term are, by the namespace that the term looks at. */
  readonly #repellers = new Map<string, Map<PodTerm, Counts>>();

  constructor(nodes = new Map<string, NodeState>(), namespaceLabels: ReadonlyMap<string, StringMap> = new Map()) {
    this.nodes = nodes;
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

  selects(
    { selector, namespaces, namespaceSelector }: PodTerm,
    { namespace, labels }: Pick<Placed, 'namespace' | 'labels'>,
  ): boolean {
    if (!meetsAll(labels, selector)) return false;
    if (namespaces.includes(namespace)) return true;
    return meetsAll({ [NAMESPACE_NAME_LABEL]: namespace, ...this.#namespaceLabels.get(namespace) }, namespaceSelector);
  }

  /** Of the pods that are not terminating, as a spread counts. */
  countByNode(term: PodTerm): Counts {
    const counts: Counts = new Map();
    for (const { notTerminating } of this.#selectedBy(term)) {
      for (const [node, pods] of notTerminating) count(counts, node, pods);
    }
    return counts;
  }

  /** The nodes with a pod that every one of the terms selects. */
  nodesWith([first, ...rest]: readonly PodTerm[]): string[] {
    return (first ? this.#selectedBy(first) : [])
      .filter((siblings) => rest.every((term) => this.selects(term, siblings)))
      .flatMap(({ all }) => [...all.keys()]);
  }

  /** The anti-affinity terms of placed pods that select this one, each with the nodes of those pods. */
  repelling(pod: Placed): [term: PodTerm, nodes: string[]][] {
    const found: [PodTerm, string[]][] = [];
    for (const scope of [pod.namespace, SEVERAL_NAMESPACES]) {
      for (const [term, counts] of this.#repellers.get(scope) ?? [])
        if (this.selects(term, pod)) found.push([term, [...counts.keys()]]);
    }
    return found;
  }

  #selectedBy(term: PodTerm): Siblings[] {
    const found: Siblings[] = [];
    for (const namespace of term.namespaceSelector ? this.#siblings.keys() : new Set(term.namespaces)) {
      for (const siblings of this.#siblings.get(namespace)?.values() ?? [])
        if (this.selects(term, siblings)) found.push(siblings);
    }
    return found;
  }

  #change({ namespace, labels, needs, trouble }: Placed, node: string, change: 1 | -1): void {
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
    const siblings = entryOf(byLabels, labels, () => ({
      namespace,
      labels,
      all: new Map(),
      notTerminating: new Map(),
    }));
    count(siblings.all, node, change);
    if (trouble?.is !== 'terminating') count(siblings.notTerminating, node, change);
    if (siblings.all.size === 0) byLabels.delete(labels);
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
