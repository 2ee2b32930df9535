/**
 * Which nodes can take a pod, and why not the others. Mirrors the scheduler's filter plugins: NodeUnschedulable,
 * TaintToleration, NodeAffinity, VolumeBinding, NodePorts, NodeResourcesFit, PodTopologySpread and InterPodAffinity.
 * It does not preempt, and knows no limit on attached volumes.
 */
import { groupBy } from '../workload/json.ts';
import { type LabelRequirement, meetsRequirement } from '../workload/label-selector.ts';
import type { NodeSelectorTerm, Toleration } from '../workload/pod.ts';
import type { SelectorRequirement, StringMap } from '../workload/types.ts';
import type { Placed, Placement } from './placement.ts';
import type { HardSpread, HostPort, Needs } from './state/needs.ts';
import { CORDON, type NodeState, type Taint } from './state/node.ts';

/** Why the node cannot take the pod, or undefined. */
export type Filter = (node: NodeState) => string | undefined;

export interface BoundVolume {
  readonly claim: string;
  readonly nodeTerms: readonly NodeSelectorTerm[] | undefined;
}

/** It counts the other pods once, and so holds only until the placement changes. */
export function fit(pod: Placed, placement: Placement, volumes: readonly BoundVolume[] = []): Filter {
  const { needs } = pod;
  // Counting looks at every node, and in a full cluster none gets that far.
  let byOtherPods: Filter[] | undefined;
  return (node) => {
    const reason = whyNotAdmitted(needs, node) ?? whyNoVolume(volumes, node) ?? whyNoRoom(needs, node, placement);
    if (reason) return reason;
    byOtherPods ??= [
      ...needs.spreads.map((spread) => spreadFilter(spread, pod, placement)),
      ...affinityFilters(pod, placement),
    ];
    return byOtherPods.find((filter) => filter(node))?.(node);
  };
}

function whyNoVolume(volumes: readonly BoundVolume[], node: NodeState): string | undefined {
  const volume = volumes.find(({ nodeTerms }) => !matchesTerms(nodeTerms, node));
  return volume && `cannot reach the volume of the claim ${volume.claim}`;
}

/** The reasons of all the nodes, the commonest first. */
export function whyNoNode(filter: Filter, nodes: Iterable<NodeState>): string {
  const counts = [...groupBy(nodes, filter)].sort(([, left], [, right]) => right.length - left.length);
  return counts.map(([reason, { length }]) => `${length} ${length === 1 ? 'node' : 'nodes'}: ${reason}`).join('; ');
}

/** What the pod and the node alone decide. */
export function whyNotAdmitted(needs: Needs, node: NodeState): string | undefined {
  const taint = untolerated(needs, node);
  if (taint) return taint.key === CORDON.key ? 'cordoned' : `untolerated taint ${taint.key}`;
  return selectsNode(needs, node) ? undefined : 'excluded by its nodeSelector or node affinity';
}

const untolerated = ({ tolerations }: Needs, { taints }: NodeState): Taint | undefined =>
  taints.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerations.some((each) => tolerates(each, taint)));

function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if ((key && key !== taint.key) || (effect && effect !== taint.effect)) return false;
  return operator === 'Exists' || (compares(operator, taint.value, value) ?? value === (taint.value ?? ''));
}

/** Undefined for an operator that compares no numbers. */
function compares(
  operator: string | undefined,
  actual: string | undefined,
  bound: string | undefined,
): boolean | undefined {
  const above = Number(actual || Number.NaN) - Number(bound);
  if (operator === 'Gt') return above > 0;
  return operator === 'Lt' ? above < 0 : undefined;
}

function selectsNode({ nodeSelector, nodeTerms }: Needs, node: NodeState): boolean {
  for (const key in nodeSelector) if (node.labels[key] !== nodeSelector[key]) return false;
  return matchesTerms(nodeTerms, node);
}

const isMet = (term: SelectorRequirement, facts: StringMap): boolean =>
  compares(term.operator, facts[term.key], term.values?.[0]) ??
  meetsRequirement(facts, { ...term, values: term.values ?? [] } as LabelRequirement);

/** An empty term matches no node. */
function matchesTerm({ matchExpressions, matchFields }: NodeSelectorTerm, { name, labels }: NodeState): boolean {
  return (
    !!(matchExpressions?.length || matchFields?.length) &&
    (matchExpressions ?? []).every((each) => isMet(each, labels)) &&
    (matchFields ?? []).every((each) => isMet(each, { 'metadata.name': name }))
  );
}

const matchesTerms = (terms: readonly NodeSelectorTerm[] | undefined, node: NodeState): boolean =>
  terms?.some((term) => matchesTerm(term, node)) ?? true;

const clash = (left: HostPort, right: HostPort): boolean =>
  left.port === right.port &&
  left.protocol === right.protocol &&
  (!left.address || !right.address || left.address === right.address);

function whyNoRoom({ requests, hostPorts }: Needs, node: NodeState, placement: Placement): string | undefined {
  const used = placement.usedOn(node.name);
  const taken = hostPorts.find((port) => used.hostPorts.some((other) => clash(port, other)));
  if (taken) return `host port ${taken.port} is taken`;
  for (const resource in requests) {
    const free = (node.allocatable[resource] ?? 0) - (used.requests[resource] ?? 0);
    if ((requests[resource] as number) > free)
      return resource === 'pods' ? 'too many pods' : `insufficient ${resource}`;
  }
  return undefined;
}

function spreadFilter(spread: HardSpread, pod: Placed, placement: Placement): Filter {
  const { needs } = pod;
  const { topologyKey, maxSkew, minDomains, honoursAffinity, honoursTaints, selector } = spread;
  const isCounted = (node: NodeState): boolean =>
    needs.spreads.every((each) => each.topologyKey in node.labels) &&
    (!honoursAffinity || selectsNode(needs, node)) &&
    (!honoursTaints || !untolerated(needs, node));
  // The scheduler counts no pod for an empty selector.
  const byNode = selector?.length ? placement.countByNode(spread) : new Map<string, number>();
  const counts = new Map<string | undefined, number>();
  for (const node of placement.nodes.values()) {
    const domain = node.labels[topologyKey];
    if (isCounted(node)) counts.set(domain, (counts.get(domain) ?? 0) + (byNode.get(node.name) ?? 0));
  }
  const fewest = counts.size < minDomains ? 0 : Math.min(...counts.values());
  const itself = Number(placement.selects(spread, pod));
  return ({ labels }) => {
    const isWithinSkew = topologyKey in labels && (counts.get(labels[topologyKey]) ?? 0) + itself - fewest <= maxSkew;
    return isWithinSkew ? undefined : `its topology spread over ${topologyKey} is not met`;
  };
}

function affinityFilters(pod: Placed, placement: Placement): Filter[] {
  const { affinity, antiAffinity } = pod.needs;
  const domainsOf = (topologyKey: string, nodes: Iterable<string>): Set<string | undefined> =>
    new Set([...nodes].flatMap((name) => placement.nodes.get(name)?.labels[topologyKey] ?? []));
  const keepOut = (topologyKey: string, nodes: Iterable<string>, reason: string): Filter => {
    const taken = domainsOf(topologyKey, nodes);
    return ({ labels }) => (taken.has(labels[topologyKey]) ? reason : undefined);
  };

  // One pod has to match every term. The first of a set of pods that want each other may start anywhere.
  const partners = affinity.length > 0 ? placement.nodesWith(affinity) : [];
  const wanted = affinity.map(({ topologyKey }) => ({ topologyKey, domains: domainsOf(topologyKey, partners) }));
  const isFirst =
    wanted.every(({ domains }) => domains.size === 0) && affinity.every((term) => placement.selects(term, pod));
  const join = ({ topologyKey, domains }: (typeof wanted)[number]): Filter => {
    return ({ labels }) =>
      (isFirst ? topologyKey in labels : domains.has(labels[topologyKey]))
        ? undefined
        : 'its required pod affinity is not met';
  };
  return [
    ...wanted.map(join),
    ...antiAffinity.map((term) =>
      keepOut(term.topologyKey, placement.nodesWith([term]), 'excluded by its required anti-affinity'),
    ),
    ...placement
      .repelling(pod)
      .map(([{ topologyKey }, nodes]) => keepOut(topologyKey, nodes, "excluded by another pod's anti-affinity")),
  ];
}
