/** The guard's picture of the cluster, kept current by watches alone. It notes which workloads each change touches. */
import type { Logger } from 'pino';
import { readHasKarpenter } from '../cluster/autoscalers.ts';
import type { ClusterClient } from '../cluster/client.ts';
import { type Address, addressOf, NAMESPACES, NODES, PODS, pathOf, QUOTAS } from '../cluster/discovery.ts';
import { placedQuota, readMinorVersion } from '../cluster/facts.ts';
import { type Followed, follow } from '../cluster/follow.ts';
import { labelsOf } from '../cluster/namespaces.ts';
import type { Involved } from '../cluster/notices.ts';
import { zonesAmong } from '../cluster/zones.ts';
import { workloadKey } from '../model/owner.ts';
import { ClusterState } from '../model/state/cluster.ts';
import { nodeStateOf } from '../model/state/node.ts';
import { type PodState, podStateOf } from '../model/state/pod.ts';
import type { Policy } from '../policy/policy.ts';
import { ASSUMED_FACTS, type ClusterFacts } from '../rules/rule.ts';
import { deepEqual } from '../workload/json.ts';
import { KARPENTER_NODE_LABEL } from '../workload/karpenter.ts';
import { type Kind, KNOWN_KINDS } from '../workload/kinds.ts';
import { MODE_LABEL, MODES, type Mode } from '../workload/names.ts';
import { quotasByNamespace } from '../workload/quota.ts';
import type { KubeObject } from '../workload/types.ts';
import { Packer } from './packer.ts';
import { type Shutdown, shutdownOf } from './shutdown.ts';

export interface InventoryOptions {
  readonly client: ClusterClient;
  readonly policy: () => Policy;
  readonly excluded: readonly string[];
  readonly signal: AbortSignal;
  readonly log: Pick<Logger, 'info' | 'warn'>;
  readonly onError: (reason: 'watch' | 'internal') => void;
  readonly onPod: (before: FollowedPod | undefined, after: FollowedPod | undefined) => void;
  readonly onNode: (name: string) => void;
}

export interface FollowedPod extends PodState {
  readonly shutdown: Shutdown | undefined;
}

export interface StoredWorkload extends Involved {
  /** Absent for a very large one, which is read when it is needed. */
  readonly packed: string | undefined;
  readonly resourceVersion: string | undefined;
}

/** Also the longest that a connection which died in silence goes unnoticed. */
export const WATCH_SECONDS = 300;
const FOLLOWED_KINDS = KNOWN_KINDS.filter(({ builtIn }) => builtIn);

export class Inventory {
  readonly state = new ClusterState();
  /** By `workloadKey`. */
  readonly workloads = new Map<string, StoredWorkload>();
  readonly heldPods = new Set<PodState>();
  readonly #options: InventoryOptions;
  readonly #packer = new Packer();
  readonly #missing = new Set<string>();
  /** By namespace, its objects that could not be read, as `RESOURCE KEY`. */
  readonly #unreadable = new Map<string, Set<string>>();
  readonly #unreadableNodes = new Set<string>();
  readonly #namespaces = this.state.namespaceLabels;
  readonly #quotas = new Map<string, ReturnType<typeof placedQuota>>();
  /** The keys of workloads, and the names of namespaces, since the last call of `takeChanges`. */
  readonly #changed = { workloads: new Set<string>(), namespaces: new Set<string>(), facts: true };
  #served = { minorVersion: ASSUMED_FACTS.minorVersion, hasKarpenter: false };
  #caughtUpAt = 0;
  #basis: { readonly policy: Policy; readonly facts: ClusterFacts };

  constructor(options: InventoryOptions) {
    this.#options = options;
    const { client, signal, policy } = options;
    this.#basis = { policy: policy(), facts: ASSUMED_FACTS };
    const onFactChange = (namespace?: string): void => {
      this.#changed.facts = true;
      if (namespace) this.#changed.namespaces.add(namespace);
    };
    this.#follow(NAMESPACES, {
      metadataOnly: true,
      keep: labelsOf,
      kept: this.#namespaces,
      onChange: (_before, _after, name) => onFactChange(name),
    });
    this.#follow(QUOTAS, {
      keep: placedQuota,
      kept: this.#quotas,
      onChange: (before, after) => onFactChange((after ?? before)?.[0]),
    });
    this.#follow(NODES, {
      keep: nodeStateOf,
      kept: this.state.nodes,
      unreadable: this.#unreadableNodes,
      onChange: (_before, _after, name) => {
        onFactChange();
        options.onNode(name);
      },
      // An upgrade of the API server ends every watch, so its version need not be polled.
      beforeList: async () => {
        const minorVersion = await readMinorVersion(client, signal);
        this.#served = { minorVersion, hasKarpenter: await readHasKarpenter(client, signal) };
        onFactChange();
      },
    });
    this.#follow<FollowedPod>(PODS, {
      keep: (pod, earlier) => {
        // A StatefulSet's new pod has the old one's name.
        const shutdown = shutdownOf(pod, earlier?.uid === pod.metadata?.uid ? earlier?.shutdown : undefined);
        return Object.assign(podStateOf(pod, policy().kinds), { shutdown });
      },
      onChange: (before, after) => this.#takePod(before, after),
    });
    for (const kind of FOLLOWED_KINDS) {
      this.#follow<StoredWorkload>(addressOf(kind), {
        keep: (object, earlier) =>
          earlier && earlier.resourceVersion === object.metadata?.resourceVersion ? earlier : this.#store(object, kind),
        onChange: (before, after) => this.#takeWorkload((after ?? before) as StoredWorkload, after),
      });
    }
  }

  /** The resources that are not known to be current. */
  missing(): string[] {
    return [...this.#missing];
  }

  /** A list shows the cluster as it was when the list began. Its watch gets as long again to bring the rest. */
  isCaughtUp(): boolean {
    return this.#missing.size === 0 && Date.now() >= this.#caughtUpAt;
  }

  /** False where one of them is on a node that could not be read. */
  knowsNodesOf(pods: readonly PodState[]): boolean {
    return !pods.some(({ node = '' }) => this.#unreadableNodes.has(node));
  }

  /**
   * Undefined for a namespace that has not opted in. Also for one with an object that could not be read: which workload
   * that concerns is unknown too, so all of them are left alone.
   */
  modeOf(namespace: string): Mode | undefined {
    if (this.#unreadable.has(namespace)) return undefined;
    const label = this.#namespaces.get(namespace)?.[MODE_LABEL];
    return this.excludes(namespace) ? undefined : MODES.find((mode) => mode === label);
  }

  excludes(namespace: string): boolean {
    return this.#options.excluded.includes(namespace);
  }

  optedIn(): string[] {
    return [...this.#namespaces.keys()].filter((namespace) => this.modeOf(namespace));
  }

  /** What the last call of `takeChanges` went by. */
  get basis(): { readonly policy: Policy; readonly facts: ClusterFacts } {
    return this.#basis;
  }

  /** The keys of the workloads that have changed, or whose pods, namespace, facts or policy have. */
  takeChanges(): string[] {
    const { workloads, namespaces } = this.#changed;
    const earlier = this.#basis;
    const facts = this.#changed.facts ? this.#readFacts() : earlier.facts;
    this.#basis = { policy: this.#options.policy(), facts };
    const clusterWide = ({ quotas: _quotas, namespaceLabels: _labels, ...rest }: ClusterFacts): object => rest;
    const touchesAll =
      this.#basis.policy !== earlier.policy || !deepEqual(clusterWide(facts), clusterWide(earlier.facts));
    for (const [key, { namespace }] of touchesAll || namespaces.size > 0 ? this.workloads : []) {
      if (touchesAll || namespaces.has(namespace)) workloads.add(key);
    }
    const keys = [...workloads];
    workloads.clear();
    namespaces.clear();
    this.#changed.facts = false;
    return keys;
  }

  /** Undefined once it is gone. */
  async objectOf({ kind, namespace, name, packed }: StoredWorkload): Promise<KubeObject | undefined> {
    if (packed !== undefined) return this.#packer.unpack(packed);
    const query = { fieldSelector: `metadata.name=${name}` };
    return (await this.#options.client.list(pathOf(addressOf(kind), namespace), { query }).next()).value;
  }

  /** `listed` may lack its `apiVersion` and `kind`. */
  #store(listed: KubeObject, kind: Kind): StoredWorkload {
    const { namespace = '', name = '', uid, resourceVersion } = listed.metadata ?? {};
    const packed = this.#packer.pack({ ...listed, apiVersion: addressOf(kind).apiVersion, kind: kind.kind });
    return { kind, namespace, name, uid, resourceVersion, packed };
  }

  #readFacts(): ClusterFacts {
    const nodes = [...this.state.nodes.values()];
    return {
      ...zonesAmong(nodes),
      minorVersion: this.#served.minorVersion,
      hasKarpenter: this.#served.hasKarpenter || nodes.some(({ labels }) => KARPENTER_NODE_LABEL in labels),
      quotas: quotasByNamespace(this.#quotas.values()),
      namespaceLabels: this.#namespaces,
    };
  }

  #takeWorkload({ namespace, kind, name }: Involved, after: StoredWorkload | undefined): void {
    const key = workloadKey(namespace, kind.kind, name);
    if (after) this.workloads.set(key, after);
    else this.workloads.delete(key);
    this.#changed.workloads.add(key);
  }

  #takePod(before: FollowedPod | undefined, after: FollowedPod | undefined): void {
    if (before) this.state.removePod(before);
    if (after) this.state.addPod(after);
    if (before) this.heldPods.delete(before);
    if (after?.hold) this.heldPods.add(after);
    for (const pod of [before, after]) if (pod) this.#changed.workloads.add(pod.owner);
    this.#options.onPod(before, after);
  }

  #noteReadable(address: Address, key: string, isReadable: boolean): void {
    if (address === NODES) return;
    // A namespace's own key is its name.
    const [namespace = ''] = key.split('/');
    const objects = this.#unreadable.get(namespace) ?? new Set<string>();
    objects[isReadable ? 'delete' : 'add'](`${address.resource} ${key}`);
    if (objects.size > 0) this.#unreadable.set(namespace, objects);
    else this.#unreadable.delete(namespace);
    this.#changed.namespaces.add(namespace);
  }

  #follow<Kept>(
    address: Address,
    followed: Pick<Followed<Kept>, 'metadataOnly' | 'keep' | 'kept' | 'unreadable' | 'onChange' | 'beforeList'>,
  ): void {
    const { client, signal, log, onError } = this.#options;
    const { resource } = address;
    let listedAt = 0;
    this.#missing.add(resource);
    void follow(client, signal, {
      ...followed,
      path: pathOf(address),
      watchSeconds: WATCH_SECONDS,
      beforeList: async () => {
        this.#missing.add(resource);
        listedAt = Date.now();
        await followed.beforeList?.();
      },
      onCurrent: () => {
        if (this.#missing.delete(resource)) this.#caughtUpAt = Math.max(this.#caughtUpAt, 2 * Date.now() - listedAt);
      },
      onProblem: (problem, isNew) => {
        this.#missing.add(resource);
        onError('watch');
        if (isNew)
          log.warn({ resource, problem }, 'cannot watch this resource: the guard takes no action until it can');
      },
      onUnreadable: (key, problem, isNew) => {
        this.#noteReadable(address, key, false);
        onError('internal');
        if (isNew)
          log.warn(
            { resource, key, problem },
            'cannot read this object: the guard leaves the workloads of its namespace or node alone',
          );
      },
      onReadable: (key) => this.#noteReadable(address, key, true),
      onRecovered: () => log.info({ resource }, 'watching this resource again'),
    });
  }
}
