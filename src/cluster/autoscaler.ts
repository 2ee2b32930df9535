/** Whether something adds a node for a pod that fits on none. */
import { absentOn, type ClusterClient, hasStatus } from './client.ts';

/** cluster-autoscaler keeps this ConfigMap, on managed clusters too. */
const STATUS_PATH = '/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status';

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
