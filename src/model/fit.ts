/**
 * Which nodes can take a pod, and why not the others. Mirrors the scheduler's filter plugins: NodeUnschedulable,
 * TaintToleration, NodeAffinity, VolumeBinding, NodePorts, NodeResourcesFit, PodTopologySpread and InterPodAffinity.
 * It does not preempt, and knows no limit on attached volumes. What runs for each node uses loops, since a callback would be
 * allocated each time.
 */
import { type LabelRequirement, meetsRequirement } from '../workload/label-selector.ts';
import type { NodeSelectorTerm, Toleration } from '../workload/pod.ts';
import type { SelectorRequirement, StringMap } from '../workload/types.ts';
import { type Counts, freeOn, type Placed, type Placement } from './placement.ts';
import type { HardSpread, HostPort, Needs, PodTerm } from './state/needs.ts';
import { CORDON, isLeaving, type NodeState, replacementFor, type Taint } from './state/node.ts';

/** Why the node cannot take the pod, or undefined. */
export type Filter = (node: NodeState) => string | undefined;

export interface BoundVolume {
  readonly claim: string;
  readonly nodeTerms: readonly NodeSelectorTerm[] | undefined;
}

/** It counts the other pods once, and so holds only until the placement changes. */
export function fit(pod: Placed, placement: Placement, volumes: readonly BoundVolume[] = []): Filter {
  const { needs } = pod;
  // In a full cluster, no node gets as far as these.
  let byOtherPods: Filter[] | undefined;
  return (node) => {
    const reason = whyNotAdmitted(needs, node) ?? whyNoVolume(volumes, node) ?? whyNoRoom(needs, node, placement);
    if (reason) return reason;
    byOtherPods ??= otherPodFilters(pod, placement);
    return firstReason(byOtherPods, node);
  };
}

function firstReason(filters: readonly Filter[], node: NodeState): string | undefined {
  for (const filter of filters) {
    const reason = filter(node);
    if (reason) return reason;
  }
  return undefined;
}

/** Whether a node that stays can take a replacement beside the old pod. An autoscaler brings one like the pod's own. */
export function hasNodeFor(pod: Placed, placement: Placement, own: NodeState, hasAutoscaler: boolean): boolean {
  const whyNot = fit(pod, placement);
  const [found] = placement.findNodes(pod.needs, (node) => !isLeaving(node) && !whyNot(node));
  return !!found || (hasAutoscaler && fitsOnNewNode(pod, placement, own));
}

/** Whether an added node like this one can take the pod, once `daemonPods` run there. */
export function fitsOnNewNode(
  pod: Placed,
  placement: Placement,
  like: NodeState,
  daemonPods: readonly Placed[] = [],
  volumes: readonly BoundVolume[] = [],
): boolean {
  // No real node can have this name.
  const node = replacementFor(like, 'new node');
  placement.nodes.set(node.name, node);
  for (const each of daemonPods) placement.add(each, node.name);
  const whyNot = fit(pod, placement, volumes)(node);
  for (const each of daemonPods) placement.remove(each, node.name);
  placement.nodes.delete(node.name);
  return !whyNot;
}

function whyNoVolume(volumes: readonly BoundVolume[], node: NodeState): string | undefined {
  for (const { claim, nodeTerms } of volumes)
    if (!matchesTerms(nodeTerms, node)) return `cannot reach the volume of the claim ${claim}`;
  return undefined;
}

/** The reasons of all the nodes, the commonest first. */
export function whyNoNode(filter: Filter, nodes: Iterable<NodeState>): string {
  const counts = new Map<string | undefined, number>();
  for (const node of nodes) {
    const reason = filter(node);
    counts.set(reason, (counts.get(reason) ?? 0) + 1);
  }
  return [...counts]
    .sort(([, left], [, right]) => right - left)
    .map(([reason, count]) => `${count} ${count === 1 ? 'node' : 'nodes'}: ${reason}`)
    .join('; ');
}

/** What the pod and the node alone decide. */
export function whyNotAdmitted(needs: Needs, node: NodeState): string | undefined {
  const taint = untolerated(needs, node);
  if (taint) return taint.key === CORDON.key ? 'cordoned' : `untolerated taint ${taint.key}`;
  return selectsNode(needs, node) ? undefined : 'excluded by its nodeSelector or node affinity';
}

function untolerated({ tolerations }: Needs, { taints }: NodeState): Taint | undefined {
  for (const taint of taints)
    if (taint.effect !== 'PreferNoSchedule' && !tolerations.some((each) => tolerates(each, taint))) return taint;
  return undefined;
}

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

function matchesTerms(terms: readonly NodeSelectorTerm[] | undefined, node: NodeState): boolean {
  if (!terms) return true;
  for (const term of terms) if (matchesTerm(term, node)) return true;
  return false;
}

const clash = (left: HostPort, right: HostPort): boolean =>
  left.port === right.port &&
  left.protocol === right.protocol &&
  (!left.address || !right.address || left.address === right.address);

/** The usual ones are ready-made, since a full cluster gives them by the million. */
const LACKS = new Map([
  ['pods', 'too many pods'],
  ['cpu', 'insufficient cpu'],
  ['memory', 'insufficient memory'],
]);

function whyNoRoom({ requests, hostPorts }: Needs, node: NodeState, placement: Placement): string | undefined {
  const used = placement.usedOn(node.name);
  for (const port of hostPorts)
    if (used.hostPorts.some((other) => clash(port, other))) return `host port ${port.port} is taken`;
  for (const resource in requests) {
    if ((requests[resource] as number) > freeOn(node, used, resource))
      return LACKS.get(resource) ?? `insufficient ${resource}`;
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
  const counts = new Map<string | undefined, number>();
  for (const [name, pods] of selector?.length ? placement.countByNode([spread]) : []) {
    const node = placement.nodes.get(name);
    const domain = node?.labels[topologyKey];
    if (node && isCounted(node)) counts.set(domain, (counts.get(domain) ?? 0) + pods);
  }
  const hasEmptyDomain = counts.size < minDomains || placement.hasOtherDomain(topologyKey, counts, isCounted);
  const fewest = hasEmptyDomain ? 0 : Math.min(...counts.values());
  const itself = Number(placement.selects(spread, pod));
  return ({ labels }) => {
    const isWithinSkew = topologyKey in labels && (counts.get(labels[topologyKey]) ?? 0) + itself - fewest <= maxSkew;
    return isWithinSkew ? undefined : `its topology spread over ${topologyKey} is not met`;
  };
}

function otherPodFilters(pod: Placed, placement: Placement): Filter[] {
  const { spreads, affinity, antiAffinity } = pod.needs;
  const keepOut = ({ topologyKey }: PodTerm, pods: Counts, reason: string): Filter => {
    const taken = domainsOf(pods, topologyKey, placement);
    return ({ labels }) => (taken.has(labels[topologyKey]) ? reason : undefined);
  };

  const filters = spreads.map((spread) => spreadFilter(spread, pod, placement));
  if (affinity.length > 0) filters.push(...partnerFilters(pod, placement));
  for (const term of antiAffinity)
    filters.push(keepOut(term, placement.countByNode([term]), 'excluded by its required anti-affinity'));
  for (const [term, pods] of placement.repelling(pod))
    filters.push(keepOut(term, pods, "excluded by another pod's anti-affinity"));
  return filters;
}

/** One pod has to match every term. The first of a set of pods that want each other may start anywhere. */
function partnerFilters(pod: Placed, placement: Placement): Filter[] {
  const { affinity } = pod.needs;
  const partners = placement.countByNode(affinity);
  const wanted = affinity.map(({ topologyKey }) => ({
    topologyKey,
    domains: domainsOf(partners, topologyKey, placement),
  }));
  const isFirst =
    wanted.every(({ domains }) => domains.size === 0) && affinity.every((term) => placement.selects(term, pod));
  return wanted.map(({ topologyKey, domains }) => ({ labels }) => {
    const isMet = isFirst ? topologyKey in labels : domains.has(labels[topologyKey]);
    return isMet ? undefined : 'its required pod affinity is not met';
  });
}

function domainsOf(pods: Counts, topologyKey: string, { nodes }: Placement): Set<string | undefined> {
  const domains = new Set<string | undefined>();
  for (const name of pods.keys()) {
    const domain = nodes.get(name)?.labels[topologyKey];
    if (domain !== undefined) domains.add(domain);
  }
  return domains;
}
