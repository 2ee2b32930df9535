/** Where a workload's pods can run, and how many at once. Free CPU and memory are left out: an autoscaler adds those. */

import type { NodeState } from '../model/state/node.ts';
import { hostPortOf } from '../rules/surge/hazards.ts';
import type { Kind } from '../workload/kinds.ts';
import { selects } from '../workload/label-selector.ts';
import { HOSTNAME_KEY } from '../workload/names.ts';
import type { PodAffinity, PodAffinityTerm, PodTemplate } from '../workload/pod.ts';
import { checkSelector } from '../workload/shape.ts';
import type { Optional, StringMap } from '../workload/types.ts';

/** A cap on the workload's pods in each topology domain. */
export interface Cap {
  readonly topologyKey: string;
  readonly pods: number;
  /** Whether old and new pods count together. A hard spread always has room for one more, while no node is cordoned. */
  readonly bindsRoll: boolean;
  readonly cause: string;
}

function termsOnItself(rules: Optional<PodAffinity>, labels: Optional<StringMap>): PodAffinityTerm[] {
  return (rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []).filter(({ labelSelector }) => {
    checkSelector(labelSelector, ['affinity', 'labelSelector']);
    return selects(labelSelector, labels);
  });
}

/** Whether each pod must join the others on their node. */
export const huddles = ({ metadata, spec }: PodTemplate): boolean =>
  termsOnItself(spec.affinity?.podAffinity, metadata?.labels).some(({ topologyKey }) => topologyKey === HOSTNAME_KEY);

export function capsOf({ metadata, spec }: PodTemplate, { revisionLabel = '' }: Kind, namespace: string): Cap[] {
  const port = hostPortOf(spec);
  const repelling = termsOnItself(spec.affinity?.podAntiAffinity, metadata?.labels).filter(
    ({ namespaces }) => !namespaces?.length || [namespaces].flat().includes(namespace),
  );
  const spreads = (spec.topologySpreadConstraints ?? []).filter(
    ({ labelSelector, whenUnsatisfiable, nodeTaintsPolicy }) =>
      whenUnsatisfiable !== 'ScheduleAnyway' &&
      nodeTaintsPolicy !== 'Honor' &&
      selects(labelSelector, metadata?.labels),
  );
  return [
    ...(port ? [{ topologyKey: HOSTNAME_KEY, pods: 1, bindsRoll: true, cause: `host port ${port}` }] : []),
    ...repelling.map(({ topologyKey = HOSTNAME_KEY, matchLabelKeys }) => ({
      topologyKey,
      pods: 1,
      bindsRoll: ![matchLabelKeys].flat().includes(revisionLabel),
      cause: 'required anti-affinity',
    })),
    ...spreads.map(({ topologyKey, maxSkew = 1 }) => ({
      topologyKey,
      pods: maxSkew,
      bindsRoll: false,
      cause: 'a hard spread',
    })),
  ];
}

export interface Domains {
  /** Infinite where a node lacks the label, since no cap holds there. */
  readonly count: number;
  /** Whether one drain can close a domain. */
  readonly hasLoneNode: boolean;
}

const knownDomains = new WeakMap<readonly NodeState[], Map<string, Domains>>();

export function domainsOf(hosts: readonly NodeState[], topologyKey: string): Domains {
  const known = knownDomains.get(hosts) ?? new Map<string, Domains>();
  knownDomains.set(hosts, known);
  let domains = known.get(topologyKey);
  if (!domains) {
    const sizes = new Map<string | undefined, number>();
    for (const { name, labels } of hosts) {
      const domain = topologyKey === HOSTNAME_KEY ? name : labels[topologyKey];
      sizes.set(domain, (sizes.get(domain) ?? 0) + 1);
    }
    domains = { count: sizes.has(undefined) ? Infinity : sizes.size, hasLoneNode: [...sizes.values()].includes(1) };
    known.set(topologyKey, domains);
  }
  return domains;
}
