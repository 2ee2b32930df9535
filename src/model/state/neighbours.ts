/** The objects around workloads, cut down to what a deploy or a drain depends on. They come from files or a cluster. */
import { getIn, isEmpty, isObject, listAt } from '../../workload/json.ts';
import { ZONE_KEY } from '../../workload/names.ts';
import type { NodeSelectorTerm } from '../../workload/pod.ts';
import { readUsedQuota } from '../../workload/quota.ts';
import { anyMap, enforce, list, listOfMaps, map, number, scalar } from '../../workload/shape.ts';
import type { KubeObject, LabelSelector, StringMap } from '../../workload/types.ts';
import { type Budget, budgetOf } from '../budget.ts';
import { balancerIn, type LoadBalancer } from './load-balancers.ts';

/** A load balancer, and the Services behind it. */
export interface Balanced {
  readonly balancer: LoadBalancer | undefined;
  readonly services: readonly unknown[];
}

export interface Service extends Balanced {
  readonly name: string;
  /** Absent where something else keeps its endpoints. */
  readonly selector: LabelSelector | undefined;
  /** By number or by name. */
  readonly targetPorts: readonly unknown[];
}

export interface Claim {
  /** How widely its volume can be mounted at one time. */
  readonly sharedBy: 'pod' | 'node' | 'all';
  readonly volume: string | undefined;
}

export interface Autoscaler {
  readonly name: string;
  /** `KIND/NAME`. */
  readonly target: string;
  readonly min: number;
  readonly max: number;
  /** KEDA scales up from zero, where Kubernetes' own autoscaler leaves the workload alone. */
  readonly wakes: boolean;
}

export interface ServiceName {
  readonly namespace: string;
  readonly name: string;
}

/** An admission webhook without which no pod that it selects can be created. */
export interface PodWebhook {
  readonly name: string;
  readonly service: ServiceName;
  readonly namespaceSelector: LabelSelector;
  readonly objectSelector: LabelSelector;
}

/** KEDA's own default. */
const UNSTATED_MAX_REPLICAS = 100;

const stringMap = (value: unknown) =>
  anyMap(value) ?? (Object.values(value ?? {}).some(scalar) ? ' must be a map of strings' : undefined);
const amount = (value: unknown) =>
  typeof value === 'string' && /^\d+%$/.test(value) ? undefined : number(value) && ' must be a number or a percentage';

/** Of what is read. Whatever an API server has stored passes, so that nobody's neighbour can stop a cluster's audit. */
const SHAPE = map({
  metadata: map({ name: scalar, annotations: stringMap }),
  spec: map({
    scaleTargetRef: map({ kind: scalar, name: scalar }),
    minReplicas: number,
    maxReplicas: number,
    minReplicaCount: number,
    maxReplicaCount: number,
    minAvailable: amount,
    maxUnavailable: amount,
  }),
});
const SELECTOR = map({ matchLabels: stringMap, matchExpressions: listOfMaps({ key: scalar, values: list(scalar) }) });

function serviceOf(object: KubeObject): Service {
  const matchLabels = getIn(object, ['spec', 'selector']);
  enforce(stringMap, matchLabels, ['spec', 'selector']);
  return {
    ...balancerIn(object),
    name: String(object.metadata?.name),
    selector: isObject(matchLabels) && !isEmpty(matchLabels) ? { matchLabels: matchLabels as StringMap } : undefined,
    targetPorts: listAt(object, ['spec', 'ports']).map((port) => getIn(port, ['targetPort']) ?? getIn(port, ['port'])),
  };
}

function checkedBudgetOf(object: KubeObject): Budget {
  enforce(SELECTOR, getIn(object, ['spec', 'selector']), ['spec', 'selector']);
  return budgetOf(object);
}

function claimOf({ spec }: KubeObject): Claim {
  const modes = [getIn(spec, ['accessModes'])].flat();
  const isShared = modes.includes('ReadWriteMany') || modes.includes('ReadOnlyMany');
  const sharedBy = modes.includes('ReadWriteOncePod') ? 'pod' : 'node';
  return { sharedBy: isShared ? 'all' : sharedBy, volume: getIn(spec, ['volumeName']) as string | undefined };
}

/** The nodes that can reach a PersistentVolume. Older provisioners give the zones in a label alone. */
function volumeOf({ metadata, spec }: KubeObject): { readonly nodeTerms: readonly NodeSelectorTerm[] | undefined } {
  const terms = getIn(spec, ['nodeAffinity', 'required', 'nodeSelectorTerms']) as NodeSelectorTerm[] | undefined;
  const zones = metadata?.labels?.[ZONE_KEY]?.split('__');
  return { nodeTerms: terms ?? (zones && [{ matchExpressions: [{ key: ZONE_KEY, operator: 'In', values: zones }] }]) };
}

function autoscalerOf({ kind, metadata, spec }: KubeObject): Autoscaler {
  const { scaleTargetRef, minReplicas, minReplicaCount, maxReplicas, maxReplicaCount } = Object(spec);
  return {
    name: String(metadata?.name),
    target: `${scaleTargetRef?.kind ?? 'Deployment'}/${scaleTargetRef?.name}`,
    min: Number(minReplicas ?? minReplicaCount) || 1,
    max: Number(maxReplicas ?? maxReplicaCount) || UNSTATED_MAX_REPLICAS,
    wakes: kind === 'ScaledObject',
  };
}

/** Whether a webhook's rules take in the creation of this core resource. */
export function interceptsCreation(webhook: unknown, resource: 'pods' | 'pods/eviction'): boolean {
  const wildcard = resource === 'pods' ? '*' : 'pods/*';
  const names = (rule: unknown, key: string, ...wanted: string[]): boolean =>
    listAt(rule, [key]).some((name) => wanted.includes(String(name)));
  return listAt(webhook, ['rules']).some(
    (rule) =>
      names(rule, 'apiGroups', '', '*') &&
      names(rule, 'operations', 'CREATE', '*') &&
      names(rule, 'resources', resource, wildcard, '*/*'),
  );
}

function podWebhooksOf(configuration: KubeObject): PodWebhook[] {
  return listAt(configuration, ['webhooks']).flatMap((webhook) => {
    const { name, failurePolicy, clientConfig, namespaceSelector = {}, objectSelector = {} } = Object(webhook);
    const failsClosed = failurePolicy !== 'Ignore' && interceptsCreation(webhook, 'pods');
    return failsClosed && clientConfig?.service
      ? [{ name, service: clientConfig.service, namespaceSelector, objectSelector }]
      : [];
  });
}

const REGISTRATION = 'admissionregistration.k8s.io/v1';

/** By resource. `custom`: a cluster may not serve it. `files`: in a cluster, a ScaledObject has an autoscaler. */
// biome-ignore format: a table, one kind a line
export const NEIGHBOURS = {
  services: { kind: 'Service', apiVersion: 'v1', is: 'namespaced', digest: serviceOf },
  persistentvolumeclaims: { kind: 'PersistentVolumeClaim', apiVersion: 'v1', is: 'namespaced', digest: claimOf },
  resourcequotas: { kind: 'ResourceQuota', apiVersion: 'v1', is: 'namespaced', digest: readUsedQuota },
  poddisruptionbudgets: { kind: 'PodDisruptionBudget', apiVersion: 'policy/v1', is: 'namespaced', digest: checkedBudgetOf },
  horizontalpodautoscalers: { kind: 'HorizontalPodAutoscaler', apiVersion: 'autoscaling/v1', is: 'namespaced', digest: autoscalerOf },
  ingresses: { kind: 'Ingress', apiVersion: 'networking.k8s.io/v1', is: 'namespaced', digest: balancerIn },
  targetgroupbindings: { kind: 'TargetGroupBinding', apiVersion: 'elbv2.k8s.aws/v1beta1', is: 'custom', digest: balancerIn },
  scaledobjects: { kind: 'ScaledObject', apiVersion: 'keda.sh/v1alpha1', is: 'files', digest: autoscalerOf },
  persistentvolumes: { kind: 'PersistentVolume', apiVersion: 'v1', is: 'cluster-wide', digest: volumeOf },
  mutatingwebhookconfigurations: { kind: 'MutatingWebhookConfiguration', apiVersion: REGISTRATION, is: 'cluster-wide', digest: podWebhooksOf },
  validatingwebhookconfigurations: { kind: 'ValidatingWebhookConfiguration', apiVersion: REGISTRATION, is: 'cluster-wide', digest: podWebhooksOf },
} as const;

export type NeighbourResource = keyof typeof NEIGHBOURS;
export type Neighbour<Resource extends NeighbourResource> = ReturnType<(typeof NEIGHBOURS)[Resource]['digest']>;
export const NEIGHBOUR_RESOURCES = Object.keys(NEIGHBOURS) as NeighbourResource[];

const groupOf = (apiVersion: unknown) => typeof apiVersion === 'string' && apiVersion.replace(/\/?v\d\w*$/, '');

/** For a manifest. What belongs to no namespace says nothing without the nodes and pods. */
export function neighbourResourceOf({ kind, apiVersion }: KubeObject): NeighbourResource | undefined {
  return NEIGHBOUR_RESOURCES.find((resource) => {
    const row = NEIGHBOURS[resource];
    return row.kind === kind && groupOf(row.apiVersion) === groupOf(apiVersion) && row.is !== 'cluster-wide';
  });
}

/** Throws a `MalformedObjectError`. */
export function neighbourOf<Resource extends NeighbourResource>(
  resource: Resource,
  object: KubeObject,
): Neighbour<Resource> {
  enforce(SHAPE, object, []);
  const { kind, digest } = NEIGHBOURS[resource];
  return digest({ ...object, kind }) as Neighbour<Resource>;
}

/** How many pods a workload has that asks for `stated`, and how few its autoscaler may leave it. */
export function replicaRange(stated: number, autoscaler: Autoscaler | undefined): { now: number; fewest: number } {
  if (!autoscaler || (stated === 0 && !autoscaler.wakes)) return { now: stated, fewest: stated };
  return {
    now: Math.min(Math.max(stated, autoscaler.min), autoscaler.max),
    fewest: Math.min(autoscaler.min, autoscaler.max),
  };
}
