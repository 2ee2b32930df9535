/** What a pod asks of its node, and of the pods beside it. */

import { type LabelRequirement, requirementsOf } from '../../workload/label-selector.ts';
import {
  type NodeSelectorTerm,
  nativeSidecars,
  nodeTermsOf,
  type PodAffinity,
  type PodAffinityTerm,
  type PodSpec,
  podAmount,
  resourcesAskedFor,
  type SpreadConstraint,
  type Toleration,
} from '../../workload/pod.ts';
import { thousandths } from '../../workload/quantity.ts';
import type { LabelSelector, Optional, StringMap } from '../../workload/types.ts';

/** The pods that an affinity term or a spread counts, and the node label that they are counted by. */
export interface PodTerm {
  readonly topologyKey: string;
  /** Absent, it selects no pod. */
  readonly selector: readonly LabelRequirement[] | undefined;
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: readonly LabelRequirement[] | undefined;
}

export interface HardSpread extends PodTerm {
  readonly maxSkew: number;
  readonly minDomains: number;
  readonly honoursAffinity: boolean;
  readonly honoursTaints: boolean;
}

export interface HostPort {
  readonly port: number;
  readonly protocol: string;
  /** Absent for every address. */
  readonly address: string | undefined;
}

export interface Needs {
  /** In thousandths, by resource. The pod itself takes one of `pods`. */
  readonly requests: Readonly<Record<string, number>>;
  readonly hostPorts: readonly HostPort[];
  readonly nodeSelector?: StringMap | undefined;
  /** Any one of them will do. */
  readonly nodeTerms?: readonly NodeSelectorTerm[] | undefined;
  readonly tolerations: readonly Toleration[];
  readonly affinity: readonly PodTerm[];
  readonly antiAffinity: readonly PodTerm[];
  readonly spreads: readonly HardSpread[];
  /** Why we cannot tell where it fits. */
  readonly unknown?: string | undefined;
}

export function needsOf(spec: PodSpec, namespace: string, labels: StringMap): Needs {
  const termOf = (term: PodAffinityTerm | SpreadConstraint): PodTerm => ({
    topologyKey: String(term.topologyKey),
    selector: selectorOf(term, labels),
    namespaces: [namespace],
  });
  const required = (rules: Optional<PodAffinity>): PodTerm[] =>
    (rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => {
      const { namespaces, namespaceSelector } = term;
      if (!namespaces?.length && !namespaceSelector) return termOf(term);
      const bySelector = namespaceSelector ? requirementsOf(namespaceSelector) : undefined;
      return { ...termOf(term), namespaces: [namespaces ?? []].flat(), namespaceSelector: bySelector };
    });
  return {
    requests: requestsOf(spec),
    hostPorts: hostPortsOf(spec),
    nodeSelector: spec.nodeSelector ?? undefined,
    nodeTerms: nodeTermsOf(spec),
    tolerations: spec.tolerations ?? [],
    affinity: required(spec.affinity?.podAffinity),
    antiAffinity: required(spec.affinity?.podAntiAffinity),
    spreads: (spec.topologySpreadConstraints ?? [])
      .filter(({ whenUnsatisfiable }) => whenUnsatisfiable !== 'ScheduleAnyway')
      .map((spread) => ({
        ...termOf(spread),
        maxSkew: spread.maxSkew ?? 1,
        minDomains: spread.minDomains ?? 1,
        honoursAffinity: spread.nodeAffinityPolicy !== 'Ignore',
        honoursTaints: spread.nodeTaintsPolicy === 'Honor',
      })),
    unknown: whyUnknown(spec),
  };
}

function whyUnknown({ schedulerName = 'default-scheduler', resourceClaims }: PodSpec): string | undefined {
  if (schedulerName !== 'default-scheduler') return `the scheduler ${schedulerName} places it`;
  return resourceClaims?.length ? 'it has a resource claim' : undefined;
}

/** Newer API servers merge the label keys into a Pod's selector themselves. Doing so twice changes nothing. */
function selectorOf(
  term: { labelSelector?: Optional<LabelSelector>; matchLabelKeys?: unknown; mismatchLabelKeys?: unknown },
  labels: StringMap,
): LabelRequirement[] | undefined {
  const byKeys = (keys: unknown, operator: 'In' | 'NotIn'): LabelRequirement[] =>
    [keys ?? []].flat().flatMap((key) => {
      const value = labels[String(key)];
      return value === undefined ? [] : [{ key: String(key), operator, values: [value] }];
    });
  if (!term.labelSelector) return undefined;
  return [
    ...requirementsOf(term.labelSelector),
    ...byKeys(term.matchLabelKeys, 'In'),
    ...byKeys(term.mismatchLabelKeys, 'NotIn'),
  ];
}

function requestsOf(spec: PodSpec): Needs['requests'] {
  const resources = [...resourcesAskedFor(spec), ...Object.keys(spec.overhead ?? {})];
  const amounts = resources.map((resource) => [resource, podAmount(spec, 'requests', resource)] as const);
  return { pods: thousandths(1), ...Object.fromEntries(amounts.filter(([, amount]) => amount > 0)) };
}

function hostPortsOf(spec: PodSpec): HostPort[] {
  return [...spec.containers, ...nativeSidecars(spec)]
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol = 'TCP', hostIP }) => {
      const port = hostPort || (spec.hostNetwork && containerPort);
      return port ? [{ port, protocol, address: hostIP && hostIP !== '0.0.0.0' ? hostIP : undefined }] : [];
    });
}
