/** Whether Karpenter makes this cluster's nodes. */
import { KARPENTER_GROUP, KARPENTER_NODE_LABEL } from '../workload/karpenter.ts';
import { absentOn, type ClusterClient, METADATA_LIST } from './client.ts';
import { NODES, pathOf } from './discovery.ts';

/** The API group comes first: every user may read it, and it is there before Karpenter's first node. */
export async function readHasKarpenter(client: ClusterClient, signal?: AbortSignal): Promise<boolean> {
  if (await client.request(`/apis/${KARPENTER_GROUP}`, { signal }).catch(absentOn(403, 404))) return true;
  const query = { labelSelector: KARPENTER_NODE_LABEL };
  const { done } = await client.list(pathOf(NODES), { query, accept: METADATA_LIST, pageSize: 1, signal }).next();
  return !done;
}
