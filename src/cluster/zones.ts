/** Counts zones without reading every node: a realistic Node is 10 kB or more, and a cluster may have 5,000. */
import { CORDON, type NodeState, nodeStateOf } from '../model/state/node.ts';
import type { ClusterFacts } from '../rules/rule.ts';
import { ZONE_KEY } from '../workload/names.ts';
import { type ClusterClient, METADATA_LIST } from './client.ts';
import { NODES, pathOf } from './discovery.ts';

export type ZoneFacts = Pick<ClusterFacts, 'zoneCount' | 'hasUnzonedNodes'>;

/** The rules only ask whether there are two or more, and each zone costs a request. */
const MAX_COUNTED_ZONES = 8;
/** The first node usually settles the question. */
const UNZONED_PAGE_SIZE = 10;

/** Nodes that take no ordinary pod: the control plane, and new ones that the cloud has yet to label. */
const CLOSING_TAINTS = new Set([
  CORDON.key,
  'node-role.kubernetes.io/control-plane',
  'node-role.kubernetes.io/master',
  'node.cloudprovider.kubernetes.io/uninitialized',
  'karpenter.sh/unregistered',
]);

export async function readZones(client: ClusterClient, signal?: AbortSignal): Promise<ZoneFacts> {
  return { zoneCount: await countZones(client, signal), hasUnzonedNodes: await hasUnzonedNodes(client, signal) };
}

/** Asks for one node outside the zones seen so far, until there is none. A cordon is no reason to forget a zone. */
async function countZones(client: ClusterClient, signal?: AbortSignal): Promise<number> {
  const zones: string[] = [];
  while (zones.length < MAX_COUNTED_ZONES) {
    const query = { labelSelector: `${ZONE_KEY},${ZONE_KEY} notin (${['', ...zones].join(',')})` };
    const { value: node } = await client
      .list(pathOf(NODES), { query, accept: METADATA_LIST, pageSize: 1, signal })
      .next();
    const zone = node?.metadata?.labels?.[ZONE_KEY];
    if (zone === undefined) break;
    zones.push(zone);
  }
  return zones.length;
}

async function hasUnzonedNodes(client: ClusterClient, signal?: AbortSignal): Promise<boolean> {
  const query = { labelSelector: `!${ZONE_KEY}`, fieldSelector: 'spec.unschedulable=false' };
  for await (const node of client.list(pathOf(NODES), { query, pageSize: UNZONED_PAGE_SIZE, signal })) {
    if (takesPods(nodeStateOf(node))) return true;
  }
  return false;
}

const takesPods = ({ taints }: NodeState): boolean =>
  !taints.some(({ key, effect }) => CLOSING_TAINTS.has(key) && effect !== 'PreferNoSchedule');

/** For whoever follows every node anyway. */
export function zonesAmong(nodes: readonly NodeState[]): ZoneFacts {
  const zoneCount = new Set(nodes.flatMap(({ labels }) => labels[ZONE_KEY] || [])).size;
  return { zoneCount, hasUnzonedNodes: nodes.some((node) => !(ZONE_KEY in node.labels) && takesPods(node)) };
}
