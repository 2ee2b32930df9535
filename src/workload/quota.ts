/**
 * Whether a ResourceQuota can be what refuses one more pod. Only its spec counts: its usage changes from one moment to
 * the next, and the same manifest must give the same answer. What cannot be read, or is decided later, may refuse.
 */

import { getIn, groupBy, isObject, type JsonObject, listAt } from './json.ts';
import { type PodSpec, podAffinityTerms, podAmount, type Resources, resourcesAskedFor } from './pod.ts';
import { parseQuantity, thousandths } from './quantity.ts';
import type { KubeObject } from './types.ts';

/** A limit of this many pods guards the control plane, and is no tenant's budget. GKE's is 1,500 or more. */
const ROOMY_POD_COUNT = 1000;

interface QuotaScope {
  readonly scopeName?: unknown;
  readonly operator?: unknown;
  readonly values?: unknown;
}

/** What is kept of a ResourceQuota. */
export interface Quota {
  /** Each limited resource, with its amount if that is a quantity. */
  readonly hard: readonly (readonly [resource: string, amount: number | undefined])[];
  /** A pod counts when it is in all of them. */
  readonly scopes: readonly QuotaScope[];
}

export function readQuota({ spec }: KubeObject): Quota {
  const written = (isObject(spec) ? spec.hard : spec) ?? {};
  // In a file, a placeholder may stand for the whole map.
  const hard = isObject(written) ? written : { pods: undefined };
  return {
    hard: Object.entries(hard).map(([resource, amount]) => [resource, parseQuantity(amount)]),
    scopes: [
      ...listAt(spec, ['scopes']).map((scopeName) => ({ scopeName, operator: 'Exists' })),
      ...listAt(spec, ['scopeSelector', 'matchExpressions']).filter(isObject),
    ],
  };
}

export interface UsedQuota extends Quota {
  readonly name: string;
  /** By resource. A file says nothing of it. */
  readonly used: JsonObject;
}

export function readUsedQuota(object: KubeObject): UsedQuota {
  return { ...readQuota(object), name: String(object.metadata?.name), used: Object(getIn(object, ['status', 'used'])) };
}

/** Which quota has no room for one more such pod now. At least `ownPods` of them are using it. */
export function whyQuotaRefuses(quotas: readonly UsedQuota[], spec: PodSpec, ownPods = 0): string | undefined {
  const full = exceededQuota(quotas, spec, ownPods, 1);
  return full && `${full} has no room for one more pod`;
}

/** Which quota has been lowered under its usage, so that it refuses such a pod even in place of another. */
export function whyOverQuota(quotas: readonly UsedQuota[], spec: PodSpec): string | undefined {
  const over = exceededQuota(quotas, spec, 0, 0);
  return over && `${over} is over its limit`;
}

function exceededQuota(
  quotas: readonly UsedQuota[],
  spec: PodSpec,
  ownPods: number,
  morePods: number,
): string | undefined {
  const perPod = (resource: string): number => {
    if (resource === 'pods' || resource === 'count/pods') return thousandths(1);
    const [, of = 'requests', name = resource] = /^(requests|limits)\.(.*)$/.exec(resource) ?? [];
    return podAmount(spec, of as keyof Resources, name);
  };
  for (const { name, hard, used } of quotas.filter((quota) => mayRefusePod([quota], spec, Infinity))) {
    const isFull = ([resource, amount]: Quota['hard'][number]): boolean => {
      const taken = Math.max(thousandths(used[resource]), ownPods * perPod(resource));
      return amount !== undefined && perPod(resource) > 0 && taken + morePods * perPod(resource) > thousandths(amount);
    };
    const [full] = hard.find(isFull) ?? [];
    if (full) return `${full} in the ResourceQuota ${name}`;
  }
  return undefined;
}

export function quotasByNamespace(quotas: Iterable<readonly [string, Quota]>): Map<string, Quota[]> {
  const groups = groupBy(quotas, ([namespace]) => namespace);
  return new Map([...groups].map(([namespace, placed]) => [namespace, placed.map(([, quota]) => quota)]));
}

/** A LimitRange or an injected sidecar can make a pod use these, whatever its template says. */
const COMPUTE = /^(?:requests\.|limits\.)?(?:cpu|memory|ephemeral-storage)$/;
const VOLUME_CLAIMS = /(?:^|\/)(?:persistentvolumeclaims|requests\.storage)$/;
const RESOURCE_CLAIMS = /^count\/resourceclaims\.resource\.k8s\.io$|\.deviceclass\.resource\.k8s\.io\/devices$/;

export function mayRefusePod(quotas: readonly Quota[], spec: PodSpec, replicas: number): boolean {
  const asked = resourcesAskedFor(spec);
  const makesVolumeClaim = spec.volumes?.some((volume) => volume.ephemeral) ?? false;

  function limitsPod([resource, amount = 0]: Quota['hard'][number]): boolean {
    if (resource === 'pods' || resource === 'count/pods') return amount < Math.max(ROOMY_POD_COUNT, 2 * replicas);
    if (VOLUME_CLAIMS.test(resource)) return makesVolumeClaim;
    if (RESOURCE_CLAIMS.test(resource)) return Boolean(spec.resourceClaims?.length);
    return COMPUTE.test(resource) || asked.has(resource.replace(/^requests\./, ''));
  }

  function mayBeIn(scope: QuotaScope): boolean {
    switch (scope.scopeName) {
      case 'Terminating':
        return spec.activeDeadlineSeconds != null;
      case 'BestEffort':
        return !asked.has('cpu') && !asked.has('memory');
      case 'PriorityClass':
        return mayHaveClass(scope, spec.priorityClassName);
      case 'CrossNamespacePodAffinity':
        return podAffinityTerms(spec).some((term) => term?.namespaces?.length || term?.namespaceSelector);
      default:
        return true;
    }
  }

  return quotas.some(({ hard, scopes }) => hard.some(limitsPod) && scopes.every(mayBeIn));
}

/** A pod that names no class gets the cluster's default, which can be any but Kubernetes' own two. */
function mayHaveClass({ operator, values }: QuotaScope, name: string | undefined): boolean {
  const listed = Array.isArray(values) ? values.map(String) : [];
  if (!name) return operator !== 'In' || listed.some((value) => !value.startsWith('system-'));
  if (operator === 'In' || operator === 'NotIn') return listed.includes(name) === (operator === 'In');
  return operator !== 'DoesNotExist';
}
