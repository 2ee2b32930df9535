/** A drain of a workload whose pods cannot be seen, or that may scale down: the same model, on the cluster that we assume. */
import { needsReplicaCount, statusFor } from '../model/budget.ts';
import { type DrainedWorkload, drainOfOneNode } from '../model/drain/plan.ts';
import { type Foreseen, rehearse } from '../model/drain/rehearse.ts';
import { ClusterState } from '../model/state/cluster.ts';
import { nodeStateOf } from '../model/state/node.ts';
import { HOSTNAME_KEY } from '../workload/names.ts';
import { isPinned } from '../workload/pod.ts';
import type { WorkloadState } from './workload-state.ts';

const [DRAINED, SPARE] = ['drained', 'spare'];
/** More pods than this show nothing further. */
const MAX_PODS = 20;

/** It has one pod on the drained node, unless something keeps them together, and a spare node unless it is pinned. */
export function assumedDrain(workload: WorkloadState, drained: DrainedWorkload): readonly Foreseen[] {
  const { template, fewest, claim, pod, findings } = workload;
  const hasOneNode = isPinned(template.spec) || workload.nodes === 1;
  const state = new ClusterState();
  for (const name of hasOneNode ? [DRAINED] : [DRAINED, SPARE]) {
    state.nodes.set(name, nodeStateOf({ metadata: { name, labels: { [HOSTNAME_KEY]: name } } }));
  }
  copyNeighbours(workload, state);

  const affinity = pod.needs.affinity.filter(
    (term) => term.topologyKey === HOSTNAME_KEY && state.placement.selects(term, pod),
  );
  const needs = {
    ...pod.needs,
    requests: {},
    hostPorts: [],
    nodeSelector: undefined,
    nodeTerms: undefined,
    affinity,
    antiAffinity: [],
    spreads: [],
    unknown: undefined,
  };
  const parts = pod.needs.antiAffinity.length + pod.needs.spreads.length + pod.needs.hostPorts.length > 0;
  const isPacked = !parts && findings.some(({ code }) => code === 'spread-karpenter');
  const areTogether = hasOneNode || !!claim || affinity.length > 0 || isPacked;
  for (let index = 0; index < Math.min(fewest, MAX_PODS); index++) {
    const node = index === 0 || areTogether ? DRAINED : SPARE;
    state.addPod({ ...pod, name: `${pod.name}-${index}`, node, needs, claims: claim ? [claim.volume] : [] });
  }
  const hold = drained.hold && {
    ...drained.hold,
    roll: { ...drained.hold.roll, desired: fewest, revision: pod.revision },
  };
  const assumed = { ...drained, hold, nodeName: drained.nodeName && DRAINED };
  return rehearse(state, drainOfOneNode(DRAINED, false), () => assumed, 0).incidents;
}

function copyNeighbours({ namespace, fewest, claim, pod, pods, cluster }: WorkloadState, state: ClusterState): void {
  for (const service of cluster.servicesOf(namespace, pod.labels))
    state.set('services', namespace, service.name, service);
  for (const budget of cluster.budgetsOf(namespace, pod.labels)) {
    // A budget may select other workloads too.
    const { total, unscaled } = cluster.tallyOf(namespace, budget);
    const expected = fewest + Math.max(total - (pods?.length ?? fewest), 0);
    const cannotCount = budget.cannotCount || (unscaled && needsReplicaCount(budget));
    state.set('poddisruptionbudgets', namespace, budget.name, {
      ...budget,
      cannotCount,
      status: statusFor(budget, expected, expected),
    });
  }
  if (claim)
    state.set('persistentvolumeclaims', namespace, claim.volume, {
      sharedBy: claim.takesOnePod ? 'pod' : 'node',
      volume: undefined,
    });
}
