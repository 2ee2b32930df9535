/** On which nodes a DaemonSet's controller makes pods. Mirrors its `NodeShouldRunDaemonPod`. */
import type { PodSpec, Toleration } from '../workload/pod.ts';
import { whyNotAdmitted } from './fit.ts';
import { type Needs, needsOf } from './state/needs.ts';
import type { NodeState } from './state/node.ts';
import { shared } from './state/shared.ts';

export interface DaemonNodes {
  readonly nodeName: string | undefined;
  readonly needs: Needs;
}

const tolerating =
  (effect: string) =>
  (name: string): Toleration => ({ key: `node.kubernetes.io/${name}`, operator: 'Exists', effect });

/** The controller adds these to its pods, in `AddOrUpdateDaemonPodTolerations`. */
const ADDED = [
  ...['not-ready', 'unreachable'].map(tolerating('NoExecute')),
  ...['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'].map(tolerating('NoSchedule')),
];
const ADDED_ON_HOST_NETWORK = [...ADDED, tolerating('NoSchedule')('network-unavailable')];

/** Of its template. Undefined where that is too large to keep. */
export function daemonNodesOf(spec: PodSpec): DaemonNodes | undefined {
  const { nodeName, nodeSelector, affinity, hostNetwork } = spec;
  const tolerations = [...(spec.tolerations ?? []), ...(hostNetwork ? ADDED_ON_HOST_NETWORK : ADDED)];
  const choice = { containers: [], nodeSelector, affinity: { nodeAffinity: affinity?.nodeAffinity }, tolerations };
  return shared({ nodeName, needs: needsOf(choice, '', {}) });
}

/** A pod that it has there may stay all the same, as under a `NoSchedule` taint. */
export function makesPodsOn({ nodeName, needs }: DaemonNodes, node: NodeState): boolean {
  return (!nodeName || nodeName === node.name) && !whyNotAdmitted(needs, node);
}
