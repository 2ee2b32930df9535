/** The workloads whose outlook the changes to their neighbours can alter. It does no I/O. */
import type { ClusterState } from '../model/state/cluster.ts';
import { groupBy } from '../workload/json.ts';
import { selects } from '../workload/label-selector.ts';
import type { NeighbourChange } from './neighbours.ts';

/** Past this many in one namespace, trying each on every pod costs more than judging its workloads again. */
const MAX_SELECTORS = 50;

export interface Touched {
  /** By `workloadKey`. */
  readonly workloads: string[];
  /** All of their workloads. */
  readonly namespaces: Set<string>;
}

export function touchedBy(changes: readonly NeighbourChange[], state: ClusterState): Touched {
  const touched: Touched = { workloads: [], namespaces: new Set() };
  for (const [namespace, inNamespace] of groupBy(changes, (change) => change.namespace)) {
    const versions = inNamespace.flatMap((change) => change.versions);
    const selectors = versions.flatMap((version) => ('selector' in version ? [version.selector] : []));
    const targets = versions.flatMap((version) => ('target' in version ? `${namespace}/${version.target}` : []));
    // A claim, a quota or an Ingress does not name the workloads that it bears on.
    const isUnnamed = selectors.length + targets.length < versions.length;
    const isUnread = inNamespace.some((change) => change.versions.length === 0);
    if (isUnnamed || isUnread || selectors.length > MAX_SELECTORS) {
      touched.namespaces.add(namespace);
      continue;
    }
    const selected = state
      .podsIn(namespace)
      .filter(({ labels }) => selectors.some((selector) => selects(selector, labels)));
    touched.workloads.push(...targets, ...new Set(selected.map(({ owner }) => owner)));
  }
  return touched;
}
