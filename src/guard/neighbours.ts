/** Follows the objects around workloads, which only the outlook needs. The guard's other work does not wait for them. */
import { readHasClusterAutoscaler, readHasKarpenter } from '../cluster/autoscalers.ts';
import type { ClusterClient } from '../cluster/client.ts';
import { isServed, pathOf } from '../cluster/discovery.ts';
import { type Followed, follow, repeat, type Troubles } from '../cluster/follow.ts';
import { findInstallation } from '../cluster/installation.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import {
  NEIGHBOUR_RESOURCES,
  NEIGHBOURS,
  type Neighbour,
  type NeighbourResource,
  neighbourOf,
} from '../model/state/neighbours.ts';
import { WATCH_SECONDS } from './inventory.ts';

export interface NeighbourChange {
  readonly resource: NeighbourResource;
  /** Empty for what is cluster-wide. */
  readonly namespace: string;
  /** As it was and as it is, where it existed. Empty where it could not be read. */
  readonly versions: readonly Neighbour<NeighbourResource>[];
}

export interface NeighbourOptions extends Troubles, Pick<Followed<unknown>, 'onUnreadable'> {
  readonly client: ClusterClient;
  readonly signal: AbortSignal;
  readonly state: ClusterState;
  readonly onChange: (change: NeighbourChange) => void;
}

function placeOf(key: string): { name: string; namespace: string } {
  const [name = '', namespace = ''] = key.split('/').reverse();
  return { name, namespace };
}

/** Returns a function that says whether all of them are current. */
export function followNeighbours(options: NeighbourOptions): () => boolean {
  const { client, signal, state, onChange, onProblem } = options;
  const missing = new Set(NEIGHBOUR_RESOURCES.filter((resource) => NEIGHBOURS[resource].is !== 'files'));

  async function followOne(resource: NeighbourResource): Promise<void> {
    const { apiVersion, is } = NEIGHBOURS[resource];
    if (is === 'custom' && !(await isServed(client, apiVersion))) {
      missing.delete(resource);
      return new Promise(() => {});
    }
    const isOurs = resource === 'mutatingwebhookconfigurations';
    const unreadable = new Set<string>();
    /** An object that cannot be read leaves the outlook as blind there as a list that is denied. */
    function noteReadable(key: string): void {
      const { namespace } = placeOf(key);
      if ([...unreadable].some((other) => placeOf(other).namespace === namespace)) state.deny(resource, namespace);
      else state.allow(resource, namespace);
      onChange({ resource, namespace, versions: [] });
    }
    await follow(client, signal, {
      path: pathOf({ apiVersion, resource }),
      watchSeconds: WATCH_SECONDS,
      // Our own configuration says whether evictions come to us, which no digest of it keeps.
      keep: (object) => ({ value: neighbourOf(resource, object), version: isOurs && object.metadata?.generation }),
      onChange: (before, after, key) => {
        const { name, namespace } = placeOf(key);
        state.set(resource, namespace, name, after?.value);
        onChange({ resource, namespace, versions: [before, after].flatMap((each) => (each ? [each.value] : [])) });
        if (isOurs) changes++;
      },
      unreadable,
      onUnreadable: (key, problem, isNew) => {
        if (isNew) noteReadable(key);
        options.onUnreadable?.(`${resource} ${key}`, problem, isNew);
      },
      onReadable: noteReadable,
      onCurrent: () => missing.delete(resource),
      onProblem: (problem, isNew) => {
        missing.add(resource);
        onProblem?.(problem, isNew);
      },
    });
  }

  // The installation is read again after each change to a webhook configuration.
  let changes = 1;
  let readFor = 0;
  void repeat(signal, 1000, options, async () => {
    if (readFor === changes) return;
    const seen = changes;
    const installation = await findInstallation(client, []);
    state.hasAutoscaler = (await readHasKarpenter(client)) || (await readHasClusterAutoscaler(client));
    // Whether it has a ready pod shows in the pods that are followed.
    state.holdService = installation.state === 'installed' ? installation.evictionService : undefined;
    readFor = seen;
    onChange({ resource: 'mutatingwebhookconfigurations', namespace: '', versions: [] });
  });
  for (const resource of missing) void repeat(signal, 0, options, () => followOne(resource));
  return () => missing.size === 0 && readFor > 0;
}
