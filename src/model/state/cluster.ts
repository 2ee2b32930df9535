/** A cluster as small digests, from files or an API server. A command fills it once, and the guard keeps it current. */
import { groupBy } from '../../workload/json.ts';
import { requirementsOf, selects } from '../../workload/label-selector.ts';
import type { UsedQuota } from '../../workload/quota.ts';
import type { KubeObject, LabelSelector, Optional, StringMap } from '../../workload/types.ts';
import { type Budget, needsReplicaCount, statusFor, withHealthy } from '../budget.ts';
import type { BoundVolume } from '../fit.ts';
import { Placement } from '../placement.ts';
import type { LoadBalancer } from './load-balancers.ts';
import {
  type Autoscaler,
  type Claim,
  type Neighbour,
  type NeighbourResource,
  neighbourOf,
  type PodWebhook,
  type Service,
  type ServiceName,
} from './neighbours.ts';
import { isActive, type PodState } from './pod.ts';
import { SelectorIndex } from './selector-index.ts';

export type Readable = NeighbourResource | 'pods' | 'nodes';

/** The pods that a budget selects. `unscaled`: some have a controller with no replica count, such as a Job. */
export interface Tally {
  total: number;
  ready: number;
  unscaled: boolean;
}

/** A pod, or the template of one in a file, which has no `owner`. */
interface Labelled {
  readonly labels: Optional<StringMap>;
  readonly owner?: string;
}

/** What is worked out from one namespace's objects when it is first asked for, and dropped when they change. */
interface Derived {
  services?: SelectorIndex<Service>;
  poddisruptionbudgets?: SelectorIndex<Budget>;
  tallies?: Map<Budget, Tally>;
  /** By `KEY=VALUE`. */
  byLabel?: Map<string, { readonly pod: Labelled }[]>;
  balancers?: Map<unknown, LoadBalancer>;
  autoscalers?: Map<string, Autoscaler>;
}

class PodsBy<Key> {
  readonly #pods = new Map<Key, Set<PodState>>();

  change(key: Key, pod: PodState, isAdded: boolean): void {
    const pods = this.#pods.get(key) ?? new Set<PodState>();
    if (isAdded) this.#pods.set(key, pods.add(pod));
    else if (pods.delete(pod) && pods.size === 0) this.#pods.delete(key);
  }

  get(key: Key): PodState[] {
    return [...(this.#pods.get(key) ?? [])];
  }

  keys(): Key[] {
    return [...this.#pods.keys()];
  }
}

export class ClusterState {
  readonly namespaceLabels = new Map<string, StringMap>();
  /** Without the pods that are terminating, since their room is about to be free. */
  readonly placement = new Placement([], this.namespaceLabels);
  readonly nodes = this.placement.nodes;
  /** Something adds a node for a pod that fits on none. */
  hasAutoscaler = false;
  /** steadyroll's own Service, while it is registered for evictions and has a ready endpoint. */
  holdService: ServiceName | undefined;
  readonly #byOwner = new PodsBy<string>();
  readonly #byNode = new PodsBy<string>();
  readonly #terminating = new PodsBy<string | undefined>();
  readonly #byNamespace = new PodsBy<string>();
  readonly #byPriority = new PodsBy<number>();
  /** By `RESOURCE/NAMESPACE`, then by name. */
  readonly #neighbours = new Map<string, Map<string, unknown>>();
  readonly #derived = new Map<string, Derived>();
  readonly #declared = new Map<string, Labelled[]>();
  readonly #denied = new Set<string>();

  addPod(pod: PodState): void {
    this.#changePod(pod, true);
  }

  removePod(pod: PodState): void {
    this.#changePod(pod, false);
  }

  /** By `workloadKey`. */
  podsOf(owner: string): PodState[] {
    return this.#byOwner.get(owner);
  }

  /** Those that take up room there. */
  podsOn(node: string): PodState[] {
    return this.#byNode.get(node);
  }

  terminatingOn(node: string): PodState[] {
    return this.#terminating.get(node);
  }

  podsIn(namespace: string): PodState[] {
    return this.#byNamespace.get(namespace);
  }

  /** Among the pods on a node. */
  lowestPriority(): number {
    return Math.min(...this.#byPriority.keys());
  }

  /** Those that wait for a node. */
  pendingPods(): PodState[] {
    return this.#byNode.get('');
  }

  /** Throws a `MalformedObjectError`. What is cluster-wide has the namespace `''`. */
  add(resource: NeighbourResource, namespace: string, object: KubeObject): void {
    const neighbour = neighbourOf(resource, object);
    this.set(resource, namespace, String(object.metadata?.name), neighbour);
  }

  set<Resource extends NeighbourResource>(
    resource: Resource,
    namespace: string,
    name: string,
    value: Neighbour<Resource> | undefined,
  ): void {
    const key = `${resource}/${namespace}`;
    const byName = this.#neighbours.get(key) ?? new Map<string, unknown>();
    if (value) this.#neighbours.set(key, byName.set(name, value));
    else if (byName.delete(name) && byName.size === 0) this.#neighbours.delete(key);
    this.#derived.delete(namespace);
  }

  get<Resource extends NeighbourResource>(
    resource: Resource,
    namespace: string,
    name: string,
  ): Neighbour<Resource> | undefined {
    return this.#neighbours.get(`${resource}/${namespace}`)?.get(name) as Neighbour<Resource> | undefined;
  }

  all<Resource extends NeighbourResource>(resource: Resource, namespace: string): Neighbour<Resource>[] {
    return [...(this.#neighbours.get(`${resource}/${namespace}`)?.values() ?? [])] as Neighbour<Resource>[];
  }

  /** With no namespace, everywhere. */
  deny(resource: string, namespace = ''): void {
    this.#denied.add(`${resource}/${namespace}`).add(`${resource}/*`);
  }

  /** Takes back a denial in that namespace. Whether one was ever made still shows under `*`. */
  allow(resource: NeighbourResource, namespace: string): void {
    this.#denied.delete(`${resource}/${namespace}`);
  }

  /** The namespace `*` asks whether it is denied anywhere. */
  isDenied(resource: Readable, namespace: string): boolean {
    return this.#denied.has(`${resource}/${namespace}`) || this.#denied.has(`${resource}/`);
  }

  servicesOf(namespace: string, labels: Optional<StringMap>): readonly Service[] {
    const derived = this.#derivedOf(namespace);
    derived.services ??= indexOf(this.all('services', namespace));
    return derived.services.matching(labels);
  }

  budgetsOf(namespace: string, labels: Optional<StringMap>): readonly Budget[] {
    const derived = this.#derivedOf(namespace);
    derived.poddisruptionbudgets ??= indexOf(this.all('poddisruptionbudgets', namespace));
    return derived.poddisruptionbudgets.matching(labels);
  }

  /** Counts pods that files describe. Add every neighbour first. */
  declarePods(namespace: string, labels: Optional<StringMap>, count: number | 'unscaled'): void {
    if (!this.#declared.get(namespace)?.push({ labels })) this.#declared.set(namespace, [{ labels }]);
    for (const budget of this.budgetsOf(namespace, labels)) {
      const tally = this.tallyOf(namespace, budget);
      if (count === 'unscaled') tally.unscaled = true;
      else Object.assign(tally, { total: tally.total + count, ready: tally.ready + count });
    }
  }

  /** One entry for each pod, or declared template, that the selector selects. */
  ownersSelectedBy(namespace: string, selector: Optional<LabelSelector>): (string | undefined)[] {
    const all = (): Labelled[] => this.#declared.get(namespace) ?? this.podsIn(namespace);
    const pairsOf = (labels: Optional<StringMap>): string[] =>
      Object.entries(labels ?? {}).map((pair) => pair.join('='));
    const derived = this.#derivedOf(namespace);
    derived.byLabel ??= groupBy(
      all().flatMap((pod) => pairsOf(pod.labels).map((pair) => ({ pair, pod }))),
      ({ pair }) => pair,
    );
    const [rarest] = pairsOf(selector?.matchLabels)
      .map((pair) => derived.byLabel?.get(pair) ?? [])
      .sort((left, right) => left.length - right.length);
    return (rarest?.map(({ pod }) => pod) ?? all())
      .filter(({ labels }) => selects(selector, labels))
      .map(({ owner }) => owner);
  }

  tallyOf(namespace: string, budget: Budget): Tally {
    const derived = this.#derivedOf(namespace);
    if (!derived.tallies) {
      derived.tallies = new Map(this.all('poddisruptionbudgets', namespace).map((each) => [each, noPods()]));
      for (const { labels, trouble } of this.podsIn(namespace).filter(isActive)) {
        for (const each of this.budgetsOf(namespace, labels)) {
          const tally = derived.tallies.get(each) as Tally;
          tally.total++;
          tally.ready += Number(!trouble);
        }
      }
    }
    return derived.tallies.get(budget) ?? noPods();
  }

  /** With the status that it has, or that its controller is about to give it. */
  observed(namespace: string, budget: Budget): Budget {
    if (budget.status) return budget;
    const { total, ready, unscaled } = this.tallyOf(namespace, budget);
    const cannotCount = budget.cannotCount || (unscaled && needsReplicaCount(budget));
    // With no count, its controller writes no status, and so not even a pod that is not ready goes free.
    const counted = { ...budget, cannotCount, status: cannotCount ? undefined : statusFor(budget, total, ready) };
    return withHealthy(counted, ready);
  }

  quotasOf(namespace: string): UsedQuota[] {
    return this.all('resourcequotas', namespace);
  }

  balancerOf(namespace: string, service: string): LoadBalancer | undefined {
    const derived = this.#derivedOf(namespace);
    derived.balancers ??= new Map(
      (['services', 'ingresses', 'targetgroupbindings'] as const)
        .flatMap((resource) => this.all(resource, namespace))
        .flatMap(({ balancer, services }) => (balancer ? services.map((name) => [name, balancer] as const) : [])),
    );
    return derived.balancers.get(service);
  }

  autoscalerOf(namespace: string, kind: string, name: string): Autoscaler | undefined {
    const derived = this.#derivedOf(namespace);
    derived.autoscalers ??= new Map(
      [...this.all('horizontalpodautoscalers', namespace), ...this.all('scaledobjects', namespace)].map((each) => [
        each.target,
        each,
      ]),
    );
    return derived.autoscalers.get(`${kind}/${name}`);
  }

  /** One that the files do not hold is taken for the usual kind, ReadWriteOnce. */
  claimOf(namespace: string, name: string): Claim {
    return this.get('persistentvolumeclaims', namespace, name) ?? { sharedBy: 'node', volume: undefined };
  }

  volumesOf({ namespace, claims }: Pick<PodState, 'namespace' | 'claims'>): BoundVolume[] {
    return claims.map((claim) => ({
      claim,
      nodeTerms: this.get('persistentvolumes', '', this.claimOf(namespace, claim).volume ?? '')?.nodeTerms,
    }));
  }

  podWebhooks(): PodWebhook[] {
    return [
      ...this.all('mutatingwebhookconfigurations', ''),
      ...this.all('validatingwebhookconfigurations', ''),
    ].flat();
  }

  #derivedOf(namespace: string): Derived {
    const derived = this.#derived.get(namespace) ?? {};
    this.#derived.set(namespace, derived);
    return derived;
  }

  #changePod(pod: PodState, isAdded: boolean): void {
    this.#byOwner.change(pod.owner, pod, isAdded);
    this.#byNamespace.change(pod.namespace, pod, isAdded);
    delete this.#derived.get(pod.namespace)?.tallies;
    delete this.#derived.get(pod.namespace)?.byLabel;
    if (pod.trouble?.is === 'terminating') this.#terminating.change(pod.node, pod, isAdded);
    if (!isActive(pod)) return;
    const node = pod.trouble?.is === 'unschedulable' ? '' : (pod.node ?? '');
    this.#byNode.change(node, pod, isAdded);
    if (!node) return;
    this.#byPriority.change(pod.eviction.priority, pod, isAdded);
    this.placement[isAdded ? 'add' : 'remove'](pod, node);
  }
}

const noPods = (): Tally => ({ total: 0, ready: 0, unscaled: false });

function indexOf<Item extends { readonly selector: Optional<LabelSelector> }>(
  items: readonly Item[],
): SelectorIndex<Item> {
  const index = new SelectorIndex<Item>();
  for (const item of items) if (item.selector) index.add(requirementsOf(item.selector), item);
  return index;
}
