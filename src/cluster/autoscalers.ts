/** Whether something adds a node for a pod that fits on none: Karpenter, or cluster-autoscaler. */
import { KARPENTER_GROUP, KARPENTER_NODE_LABEL } from '../workload/karpenter.ts';
import { absentOn, type ClusterClient, hasStatus, METADATA_LIST } from './client.ts';
import { CONFIG_MAPS, NODES, pathOf } from './discovery.ts';

/** The API group comes first: every user may read it, and it is there before Karpenter's first node. */
export async function readHasKarpenter(client: ClusterClient, signal?: AbortSignal): Promise<boolean> {
  if (await client.request(`/apis/${KARPENTER_GROUP}`, { signal }).catch(absentOn(403, 404))) return true;
  const query = { labelSelector: KARPENTER_NODE_LABEL };
  const { done } = await client.list(pathOf(NODES), { query, accept: METADATA_LIST, pageSize: 1, signal }).next();
  return !done;
}

/** cluster-autoscaler keeps this ConfigMap, on managed clusters too. */
const STATUS_PATH = pathOf(CONFIG_MAPS, 'kube-system', 'cluster-autoscaler-status');

export async function readHasClusterAutoscaler(
  client: ClusterClient,
  onDenied?: (right: string) => void,
): Promise<boolean> {
  const status = await client.request(STATUS_PATH).catch((error) => {
    if (hasStatus(error, 403)) onDenied?.('get configmaps/cluster-autoscaler-status in kube-system');
    return absentOn(403, 404)(error);
  });
  return status !== undefined;
}
