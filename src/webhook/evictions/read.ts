/** Reads what `model/hold` needs to judge one eviction. It keeps nothing, so any replica says the same. */
import { readHasClusterAutoscaler } from '../../cluster/autoscalers.ts';
import { absentOn, type ClusterClient, type Page } from '../../cluster/client.ts';
import { type Address, addressOf, BUDGETS, NODES, PODS, pathOf, QUOTAS, SERVICES } from '../../cluster/discovery.ts';
import { readLabelsNow } from '../../cluster/namespaces.ts';
import { readControllers } from '../../cluster/owners.ts';
import { listAllPods, selectorText } from '../../cluster/pods.ts';
import { workloadOf } from '../../cluster/workloads.ts';
import { inputAsWritten } from '../../engine/plan.ts';
import { resolveFor } from '../../engine/scope.ts';
import { type Budget, budgetOf, countsMoreThan } from '../../model/budget.ts';
import { hasNodeFor } from '../../model/fit.ts';
import { type Eviction, type HoldState, type HoldTerms, holdTermsOf, isJustHandedBack } from '../../model/hold.ts';
import { Placement } from '../../model/placement.ts';
import { originOf } from '../../model/state/hold-mark.ts';
import { isLeaving, isRemovedByAutoscaler, type NodeState, nodeStateOf } from '../../model/state/node.ts';
import { type Pod, type PodState, podStateOf } from '../../model/state/pod.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import { getIn } from '../../workload/json.ts';
import { DEPLOYMENT } from '../../workload/kinds.ts';
import { selects } from '../../workload/label-selector.ts';
import { MODE_LABEL } from '../../workload/names.ts';
import type { PodSpec, PodTemplate } from '../../workload/pod.ts';
import { readUsedQuota, whyQuotaRefuses } from '../../workload/quota.ts';
import type { KubeObject, StringMap } from '../../workload/types.ts';
import { controllerOf, readWorkload } from '../../workload/workload.ts';
import { SharedReads } from './shared-reads.ts';

export interface Reading {
  readonly pod: Pod;
  readonly deployment: KubeObject;
  readonly isEnforced: boolean;
  readonly state: HoldState & { readonly terms: HoldTerms };
  readonly eviction: Omit<Eviction, 'waitingSince'>;
}

/** The client's answer does not wait for this. */
const READ_MILLISECONDS = 30_000;
/** Among more nodes than this, one is taken to fit, and the scheduler has the last word. */
const MAX_NODES = 100;
const DEPLOYMENTS = { ...addressOf(DEPLOYMENT), kind: DEPLOYMENT, shortNames: [] };

export class EvictionReader {
  readonly #client: ClusterClient;
  readonly #shared = new SharedReads();

  constructor(client: ClusterClient) {
    this.#client = client;
  }

  /** Undefined as soon as it is plain that holds do not concern this pod. */
  async read(namespace: string, name: string, policy: Policy, known: ClusterFacts): Promise<Reading | undefined> {
    const client = this.#client;
    const pod = await client.request<Pod>(pathOf(PODS, namespace, name)).catch(absentOn(404));
    const controller = pod && controllerOf(pod);
    const state = pod && podStateOf(pod, [DEPLOYMENT]);
    // Without its origin, a pod could not be handed back.
    const origin = pod && originOf(pod);
    if (!controller || !state?.node || state.trouble || !origin || state.revision !== origin.revision) return undefined;
    const node = await this.#node(state.node);
    if (!node || !(isLeaving(node) || state.hold || isJustHandedBack(state, Date.now()))) return undefined;

    const [labels, { replicaSet, workload: object } = {}] = await Promise.all([
      this.#shared.read(`namespace ${namespace}`, () => readLabelsNow(client, namespace, READ_MILLISECONDS)),
      readControllers(client, controller, namespace, [DEPLOYMENT], () => READ_MILLISECONDS).catch(absentOn(404)),
    ]);
    const mode = labels[MODE_LABEL];
    const deployment = object && readWorkload(object, DEPLOYMENT);
    if (!deployment || object.metadata?.name !== origin.name || (mode !== 'enforce' && mode !== 'audit'))
      return undefined;
    const around = { namespace, policy, facts: { ...known, namespaceLabels: new Map([[namespace, labels]]) } };
    const { settings } = resolveFor(deployment, around);
    if (settings.eviction.holdSeconds === 0 && !state.hold) return undefined;
    // The pod may be of an older revision, or have had volumes injected. Its annotations come from its template, since a
    // network plugin notes on each running pod the address that it gave it, as an author would note a fixed one.
    const running = { ...(getIn(replicaSet, ['spec', 'template']) as PodTemplate), spec: pod.spec as PodSpec };
    const terms = holdTermsOf(object, { ...inputAsWritten(deployment, around, settings), running }, settings);

    const [pods = [], budgets, services, hasAutoscaler] = await Promise.all([
      listAllPods(client, workloadOf(DEPLOYMENTS, object)),
      this.#list(BUDGETS, namespace, budgetOf),
      state.hold ? [] : this.#list(SERVICES, namespace, (service) => getIn(service, ['spec', 'selector']) as StringMap),
      known.hasKarpenter ||
        isRemovedByAutoscaler(node) ||
        this.#shared.read('autoscaler', () => readHasClusterAutoscaler(client)),
    ]);
    const quotas = state.hold || !known.quotas.has(namespace) ? [] : await this.#list(QUOTAS, namespace, readUsedQuota);
    const hasRoom =
      !!state.hold ||
      (!whyQuotaRefuses(quotas, running.spec) && (await this.#hasNodeFor(state, pods, node, hasAutoscaler)));
    const selecting = budgets.filter(({ selector }) => selects(selector, state.labels));
    return {
      pod,
      deployment: object,
      isEnforced: mode === 'enforce',
      state: { pod: state, pods, node, terms },
      eviction: {
        budgets: selecting,
        sharesBudget: await this.#sharesBudget(state, pods, selecting),
        serviceSelectors: services.map((matchLabels) => ({ matchLabels })),
        hasRoom,
        hasAutoscaler,
      },
    };
  }

  /** A budget's count alone does not show that, since it lags behind the pods. */
  async #sharesBudget(
    { namespace, owner, hold }: PodState,
    pods: readonly PodState[],
    budgets: readonly Budget[],
  ): Promise<boolean> {
    const suspect = budgets.find((budget) => countsMoreThan(budget, pods));
    if (hold || !suspect) return false;
    const query = { labelSelector: selectorText(suspect.selector) };
    for await (const pod of this.#client.list(pathOf(PODS, namespace), { query })) {
      const other = podStateOf(pod, [DEPLOYMENT]);
      if (other.owner !== owner && !other.trouble) return true;
    }
    return false;
  }

  async #node(name: string): Promise<NodeState | undefined> {
    return (await this.#nodes({ fieldSelector: `metadata.name=${name}` }))?.[0];
  }

  /** Undefined where there are too many. */
  #nodes(selectors: Readonly<Record<string, string>>): Promise<NodeState[] | undefined> {
    return this.#shared.read(`nodes ${JSON.stringify(selectors)}`, async () => {
      const query = { ...selectors, limit: MAX_NODES };
      const { items, metadata } = await this.#client.request<Page<KubeObject>>(pathOf(NODES), { query });
      return metadata?.continue ? undefined : (items ?? []).map(nodeStateOf);
    });
  }

  /** It knows only the Deployment's own pods. What the others take up shows in the scheduler's verdict. */
  async #hasNodeFor(
    pod: PodState,
    pods: readonly PodState[],
    own: NodeState,
    hasAutoscaler: boolean,
  ): Promise<boolean> {
    if (pod.needs.unknown) return true;
    const labelSelector = Object.entries(pod.needs.nodeSelector ?? {})
      .map(([key, value]) => `${key}=${value}`)
      .join();
    const nodes = await this.#nodes({ labelSelector });
    if (!nodes) return true;
    const placement = new Placement(nodes.map((node) => [node.name, node]));
    for (const each of pods) if (each.node) placement.add(each, each.node);
    // Its partners, and the other pods that a spread counts, are not known here.
    return hasNodeFor({ ...pod, needs: { ...pod.needs, affinity: [], spreads: [] } }, placement, own, hasAutoscaler);
  }

  #list<Kept>(address: Address, namespace: string, keep: (object: KubeObject) => Kept): Promise<Kept[]> {
    return this.#shared.read(`${address.resource} ${namespace}`, async () => {
      const kept: Kept[] = [];
      for await (const object of this.#client.list(pathOf(address, namespace))) kept.push(keep(object));
      return kept;
    });
  }
}
