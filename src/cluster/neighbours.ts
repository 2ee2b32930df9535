/** Reads from a cluster what the outlook needs. What RBAC denies is noted, and the rest is read all the same. */

import { evictionAnswer } from '../model/budget.ts';
import { ClusterState } from '../model/state/cluster.ts';
import { podStateOf } from '../model/state/pod.ts';
import { NEIGHBOUR_KINDS, Neighbours } from '../outlook/neighbours.ts';
import { absentOn, hasStatus } from './client.ts';
import { NODES, PODS, pathOf, UNFINISHED_PODS } from './discovery.ts';
import type { Session } from './session.ts';
import { type Denial, listInScope } from './workloads.ts';

/** A real Node is 10 kB or more. */
const NODE_PAGE_SIZE = 100;

export interface Blocker {
  readonly namespace: string;
  readonly name: string;
  readonly node: string | undefined;
  readonly budget: string;
}

export interface Neighbourhood {
  readonly neighbours: Neighbours;
  readonly state: ClusterState;
  readonly denials: readonly Denial[];
  /** Running pods of no known workload, such as an operator's own, whose eviction a budget refuses now. */
  readonly blockers: readonly Blocker[];
}

type OnProgress = (kind: string, count: number) => void;

export async function readNeighbourhood(session: Session, onProgress?: OnProgress): Promise<Neighbourhood> {
  const { kinds } = session.policy;
  const [neighbours, state] = [new Neighbours(), new ClusterState()];
  const denials: Denial[] = [];
  const blockers: Blocker[] = [];
  const onDenied = (denial: Denial): void => {
    denials.push(denial);
    neighbours.deny(denial.resource, denial.namespace);
  };

  for (const row of NEIGHBOUR_KINDS) {
    if (!('resource' in row) || ('isCustom' in row && !(await isServed(session, row.apiVersion)))) continue;
    let count = 0;
    for await (const object of listInScope(session, row, { onDenied })) {
      neighbours.add(object, object.metadata?.namespace ?? '');
      onProgress?.(row.kind, ++count);
    }
  }
  await readNodes(session, neighbours);
  let count = 0;
  for await (const pod of listInScope(session, PODS, { query: UNFINISHED_PODS, onDenied })) {
    const digest = podStateOf(pod, kinds);
    state.addPod(digest);
    const { name, node, owner, trouble } = digest;
    const { namespace = '', labels } = pod.metadata ?? {};
    if (trouble?.is !== 'terminating') neighbours.addPods(namespace, labels, 1, Number(!trouble));
    const isOfWorkload = kinds.some(({ kind }) => kind === owner?.split('/')[1]);
    const budgets = isOfWorkload ? [] : neighbours.budgetsOf(namespace, labels);
    if (budgets[0] && evictionAnswer(digest, budgets) !== 'allowed')
      blockers.push({ namespace, name, node, budget: budgets[0].name });
    onProgress?.('pod', ++count);
  }
  return { neighbours, state, denials, blockers };
}

/** RBAC answers a list before the API server looks for the kind, while discovery is open to all. */
async function isServed({ client }: Session, apiVersion: string): Promise<boolean> {
  return !!(await client.request(`/apis/${apiVersion}`).catch(absentOn(404)));
}

async function readNodes({ client }: Session, neighbours: Neighbours): Promise<void> {
  try {
    for await (const node of client.list(pathOf(NODES), { pageSize: NODE_PAGE_SIZE })) neighbours.addNode(node);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    neighbours.deny(NODES.resource);
  }
}
