/**
 * The nodes whose kubelets keep rejecting a DaemonSet's pods. Without surge, its controller backs off before the next
 * pod. With any surge it makes the next at once, several a second, for as long as the node rejects them.
 */
import { type DaemonNodes, makesPodsOn } from '../model/daemon-nodes.ts';
import type { NodeState } from '../model/state/node.ts';
import { hasStarted, type PodState } from '../model/state/pod.ts';
import { groupBy } from '../workload/json.ts';

/** The controller deletes the first failed pod at once, so two side by side show the loop. */
const FAILURES_OF_A_LOOP = 2;

/** `known` are those that the standing order names. Between two tries, such a node has no failed pod to show. */
export function rejectingNodes(
  pods: readonly PodState[],
  nodes: ReadonlyMap<string, NodeState>,
  known: readonly string[],
  daemonNodes: DaemonNodes | undefined,
): string[] {
  const byNode = groupBy(pods, ({ node = '' }) => node);
  const rejects = (name: string): boolean => {
    const node = nodes.get(name);
    // A node that gets no more pods has no loop, however long its pressure lasts.
    if (!node || (daemonNodes && !makesPodsOn(daemonNodes, node))) return false;
    return isRejecting(node, byNode.get(name) ?? [], known.includes(name));
  };
  return [...new Set([...known, ...byNode.keys()])].filter(rejects).sort();
}

function isRejecting({ pressureUntil }: NodeState, pods: readonly PodState[], isKnown: boolean): boolean {
  const failed = pods.filter(({ trouble }) => trouble?.is === 'failed');
  if (pressureUntil === Infinity) return isKnown || failed.length > 0;
  // The node shows no cause, or shows one no longer. Failed pods linger, so only those since the last success count.
  const admitted = pods.filter(hasStarted).reduce((time, { created }) => Math.max(time, created), pressureUntil);
  const recent = failed.filter(({ created }) => created > admitted).length;
  if (!isKnown) return recent >= FAILURES_OF_A_LOOP;
  const isBeingTried = failed.length === 0 && pods.length > 0 && !pods.some(hasStarted);
  return recent > 0 || isBeingTried;
}
