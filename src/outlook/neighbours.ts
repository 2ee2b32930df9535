/** The objects around workloads, cut down to what the outlook asks of them. They come from files or from a cluster. */

import { type Budget, budgetOf } from '../model/budget.ts';
import { whyNotAdmitted } from '../model/fit.ts';
import { needsOf } from '../model/state/needs.ts';
import { type NodeState, nodeStateOf } from '../model/state/node.ts';
import { SelectorIndex } from '../model/state/selector-index.ts';
import { getIn, isEmpty, isObject, type JsonObject, listAt } from '../workload/json.ts';
import { requirementsOf } from '../workload/label-selector.ts';
import type { PodSpec } from '../workload/pod.ts';
import { readUsedQuota, type UsedQuota } from '../workload/quota.ts';
import { anyMap, enforce, list, listOfMaps, map, number, scalar } from '../workload/shape.ts';
import type { KubeObject, LabelSelector, Optional, StringMap } from '../workload/types.ts';
import { balancerIn, type LoadBalancer } from './load-balancers.ts';

/** `isCustom`: a cluster may not have it. A ScaledObject is read from files alone: in a cluster it has an autoscaler. */
// biome-ignore format: a table, one kind a line
export const NEIGHBOUR_KINDS = [
  { kind: 'Service', apiVersion: 'v1', resource: 'services' },
  { kind: 'PersistentVolumeClaim', apiVersion: 'v1', resource: 'persistentvolumeclaims' },
  { kind: 'ResourceQuota', apiVersion: 'v1', resource: 'resourcequotas' },
  { kind: 'PodDisruptionBudget', apiVersion: 'policy/v1', resource: 'poddisruptionbudgets' },
  { kind: 'HorizontalPodAutoscaler', apiVersion: 'autoscaling/v1', resource: 'horizontalpodautoscalers' },
  { kind: 'Ingress', apiVersion: 'networking.k8s.io/v1', resource: 'ingresses' },
  { kind: 'TargetGroupBinding', apiVersion: 'elbv2.k8s.aws/v1beta1', resource: 'targetgroupbindings', isCustom: true },
  { kind: 'ScaledObject', apiVersion: 'keda.sh/v1alpha1' },
] as const;

export type NeighbourResource =
  Extract<(typeof NEIGHBOUR_KINDS)[number], { resource: string }>['resource'] | 'pods' | 'nodes';

const groupOf = (apiVersion: unknown) => typeof apiVersion === 'string' && apiVersion.replace(/\/?v\d\w*$/, '');

export const isNeighbour = ({ kind, apiVersion }: KubeObject): boolean =>
  NEIGHBOUR_KINDS.some((row) => row.kind === kind && groupOf(row.apiVersion) === groupOf(apiVersion));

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

export interface Service {
  readonly name: string;
  /** By number or by name. */
  readonly targetPorts: readonly unknown[];
}

export interface CountedBudget extends Budget {
  /** Of all the workloads that it selects. `unscaled`: some have an owner with no replica count, such as a Job. */
  readonly pods: { total: number; ready: number; unscaled: boolean };
}

export interface Autoscaler {
  readonly name: string;
  readonly min: number;
  readonly max: number;
  /** KEDA scales up from zero, where Kubernetes' own autoscaler leaves the workload alone. */
  readonly wakes: boolean;
}

/** KEDA's own default. */
const UNSTATED_MAX_REPLICAS = 100;

export class Neighbours {
  readonly #services = new SelectorIndex<Service>();
  readonly #budgets = new SelectorIndex<CountedBudget>();
  /** These three are by `NAMESPACE/NAME`, or `NAMESPACE/KIND/NAME`. */
  readonly #balancers = new Map<string, LoadBalancer>();
  readonly #accessModes = new Map<string, readonly unknown[]>();
  readonly #autoscalers = new Map<string, Autoscaler>();
  readonly #quotas = new Map<string, UsedQuota[]>();
  readonly #denied = new Set<string>();
  readonly #hosts: NodeState[] = [];
  readonly #hostsByPlacement = new Map<string, readonly NodeState[]>();

  /** Takes what `isNeighbour` accepts. Throws a `MalformedObjectError`. */
  add(object: KubeObject, namespace: string): void {
    enforce(SHAPE, object, []);
    const name = String(object.metadata?.name);
    const spec = isObject(object.spec) ? object.spec : {};
    const { balancer, services } = balancerIn(object);
    for (const service of services)
      if (balancer && typeof service === 'string') this.#balancers.set(`${namespace}/${service}`, balancer);
    if (object.kind === 'Service') this.#addService(namespace, name, spec);
    if (object.kind === 'PodDisruptionBudget') this.#addBudget(namespace, budgetOf(object));
    if (object.kind === 'ResourceQuota') {
      this.#quotas.set(namespace, [...this.quotasOf(namespace), readUsedQuota(object)]);
    }
    if (object.kind === 'PersistentVolumeClaim')
      this.#accessModes.set(`${namespace}/${name}`, [spec.accessModes].flat());
    if (isObject(spec.scaleTargetRef)) {
      const { kind = 'Deployment', name: target } = spec.scaleTargetRef;
      const min = Number(spec.minReplicas ?? spec.minReplicaCount) || 1;
      const max = Number(spec.maxReplicas ?? spec.maxReplicaCount) || UNSTATED_MAX_REPLICAS;
      this.#autoscalers.set(`${namespace}/${kind}/${target}`, {
        name,
        min,
        max,
        wakes: object.kind === 'ScaledObject',
      });
    }
  }

  addNode(node: KubeObject): void {
    this.#hosts.push(nodeStateOf(node));
  }

  mayHaveNode(node: string): boolean {
    return this.isDenied('nodes', '') || this.#hosts.some(({ name }) => name === node);
  }

  /** Counts pods towards the budgets that select them, so add those first. */
  addPods(namespace: string, labels: Optional<StringMap>, total: number, ready: number): void {
    for (const { pods } of this.budgetsOf(namespace, labels)) {
      pods.total += total;
      pods.ready += ready;
    }
  }

  addUnscaledPods(namespace: string, labels: Optional<StringMap>): void {
    for (const { pods } of this.budgetsOf(namespace, labels)) pods.unscaled = true;
  }

  /** With no namespace, everywhere. */
  deny(resource: string, namespace?: string): void {
    this.#denied.add(`${resource}/${namespace ?? ''}`);
  }

  isDenied(resource: NeighbourResource, namespace: string): boolean {
    return this.#denied.has(`${resource}/${namespace}`) || this.#denied.has(`${resource}/`);
  }

  servicesOf(namespace: string, labels: Optional<StringMap>): Service[] {
    return this.#services.matching(namespace, labels);
  }

  budgetsOf(namespace: string, labels: Optional<StringMap>): CountedBudget[] {
    return this.#budgets.matching(namespace, labels);
  }

  quotasOf(namespace: string): readonly UsedQuota[] {
    return this.#quotas.get(namespace) ?? [];
  }

  balancerOf(namespace: string, service: string): LoadBalancer | undefined {
    return this.#balancers.get(`${namespace}/${service}`);
  }

  accessModesOf(namespace: string, claim: string): readonly unknown[] | undefined {
    return this.#accessModes.get(`${namespace}/${claim}`);
  }

  autoscalerOf(namespace: string, kind: string, name: string): Autoscaler | undefined {
    return this.#autoscalers.get(`${namespace}/${kind}/${name}`);
  }

  /** The nodes that could take this pod. Most workloads place alike, so each way is worked out once. */
  hostsFor(spec: PodSpec): readonly NodeState[] {
    const needs = needsOf(spec, '', {});
    const key = JSON.stringify([spec.nodeName, needs.nodeSelector, needs.nodeTerms, needs.tolerations]);
    const admits = (node: NodeState): boolean =>
      spec.nodeName ? node.name === spec.nodeName : !whyNotAdmitted(needs, node);
    const hosts = this.#hostsByPlacement.get(key) ?? this.#hosts.filter(admits);
    this.#hostsByPlacement.set(key, hosts);
    return hosts;
  }

  #addService(namespace: string, name: string, spec: JsonObject): void {
    const { selector: matchLabels } = spec;
    enforce(stringMap, matchLabels, ['spec', 'selector']);
    if (!isObject(matchLabels) || isEmpty(matchLabels)) return;
    const targetPorts = listAt(spec, ['ports']).map((port) => getIn(port, ['targetPort']) ?? getIn(port, ['port']));
    this.#services.add(namespace, requirementsOf({ matchLabels } as LabelSelector), { name, targetPorts });
  }

  #addBudget(namespace: string, budget: Budget): void {
    enforce(SELECTOR, budget.selector, ['spec', 'selector']);
    const pods = { total: 0, ready: 0, unscaled: budget.cannotCount };
    if (budget.selector) this.#budgets.add(namespace, requirementsOf(budget.selector), { ...budget, pods });
  }
}

/** How many pods a workload has that asks for `stated`, and how few its autoscaler may leave it. */
export function replicaRange(stated: number, autoscaler: Autoscaler | undefined): { now: number; fewest: number } {
  if (!autoscaler || (stated === 0 && !autoscaler.wakes)) return { now: stated, fewest: stated };
  return {
    now: Math.min(Math.max(stated, autoscaler.min), autoscaler.max),
    fewest: Math.min(autoscaler.min, autoscaler.max),
  };
}
