/** The names by which Karpenter shows itself, in a cluster and in manifests. */
import { getIn, isObject, listAt, type Path } from './json.ts';
import type { KubeObject } from './types.ts';

export const KARPENTER_GROUP = 'karpenter.sh';
/** On every node that it makes. */
export const KARPENTER_NODE_LABEL = `${KARPENTER_GROUP}/nodepool`;

/** Its own API group and label prefix, and those of its cloud providers, such as `karpenter.k8s.aws`. */
const KARPENTER_PREFIX = /^karpenter\.(sh|k8s\.[a-z]+|azure\.com)\//;

/** In a Pod or an operator's resource, a workload, and a CronJob. */
const POD_SPEC_PATHS: readonly Path[] = [
  ['spec'],
  ['spec', 'template', 'spec'],
  ['spec', 'jobTemplate', 'spec', 'template', 'spec'],
];

/** Whether the object is one of Karpenter's, such as a NodePool, or places pods by its labels. It may have any shape. */
export function showsKarpenter(object: KubeObject): boolean {
  const names = [object.apiVersion, ...POD_SPEC_PATHS.flatMap((path) => nodeLabelsUsedBy(getIn(object, path)))];
  return names.some((name) => typeof name === 'string' && KARPENTER_PREFIX.test(name));
}

function nodeLabelsUsedBy(podSpec: unknown): unknown[] {
  const nodeSelector = getIn(podSpec, ['nodeSelector']);
  const affinity = getIn(podSpec, ['affinity', 'nodeAffinity']);
  const terms = [
    ...listAt(affinity, ['requiredDuringSchedulingIgnoredDuringExecution', 'nodeSelectorTerms']),
    ...listAt(affinity, ['preferredDuringSchedulingIgnoredDuringExecution']).map((term) => getIn(term, ['preference'])),
  ];
  return [
    ...(isObject(nodeSelector) ? Object.keys(nodeSelector) : []),
    ...terms.flatMap((term) => listAt(term, ['matchExpressions'])).map((expression) => getIn(expression, ['key'])),
    ...listAt(podSpec, ['topologySpreadConstraints']).map((constraint) => getIn(constraint, ['topologyKey'])),
  ];
}
