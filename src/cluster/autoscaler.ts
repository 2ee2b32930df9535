/** Whether something adds a node for a pod that fits on none. */
import { absentOn, type ClusterClient } from './client.ts';

/** cluster-autoscaler keeps this ConfigMap, on managed clusters too. */
const STATUS_PATH = '/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status';

export async function readHasClusterAutoscaler(client: ClusterClient): Promise<boolean> {
  return (await client.request(STATUS_PATH).catch(absentOn(403, 404))) !== undefined;
}
