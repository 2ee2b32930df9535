/** Referrers: the Argo Rollouts that take their template from a Deployment (`workloadRef`): a change to it rolls their pods. */
import { type ClusterClient, hasStatus } from '../../cluster/client.ts';
import { pathOf, type ServedKind } from '../../cluster/discovery.ts';
import { type LiveWorkload, workloadOf } from '../../cluster/workloads.ts';
import { getIn } from '../../workload/json.ts';
import type { KubeObject } from '../../workload/types.ts';

export type FindReferrers = (deployment: LiveWorkload) => Promise<LiveWorkload[]>;

/** Lists each namespace once. */
export function referrerFinder(client: ClusterClient, served: readonly ServedKind[]): FindReferrers {
  const rollouts = served.find(({ kind }) => kind.group === 'argoproj.io' && kind.kind === 'Rollout');
  const byNamespace = new Map<string, Promise<LiveWorkload[]>>();
  return async ({ namespace, name, object }) => {
    if (!rollouts) return [];
    const all = byNamespace.get(namespace) ?? listReferrers(client, rollouts, namespace);
    byNamespace.set(namespace, all);
    return (await all).filter(
      (rollout) => referenceOf(rollout.object, 'kind') === object.kind && referenceOf(rollout.object, 'name') === name,
    );
  };
}

/** Its own generation stays still when the template that it refers to changes. */
export function hasObservedTemplate(referrer: KubeObject, deployment: KubeObject): boolean {
  return Number(getIn(referrer, ['status', 'workloadObservedGeneration'])) >= (deployment.metadata?.generation ?? 0);
}

async function listReferrers(client: ClusterClient, rollouts: ServedKind, namespace: string): Promise<LiveWorkload[]> {
  const found: LiveWorkload[] = [];
  try {
    for await (const object of client.list(pathOf(rollouts, namespace))) {
      if (referenceOf(object, 'name') !== undefined) found.push(workloadOf(rollouts, object));
    }
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  return found;
}

function referenceOf(rollout: KubeObject, key: 'kind' | 'name'): unknown {
  return getIn(rollout, ['spec', 'workloadRef', key]);
}
