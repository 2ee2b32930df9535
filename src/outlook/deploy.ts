/** What a change of the pod template does: whether a pod stays ready, and whether the roll can end. */

import { fit, whyNoNode } from '../model/fit.ts';
import { isPaused, limitsOf, type Pace, paceOf } from '../model/pace.ts';
import { Placement } from '../model/placement.ts';
import { type NodeState, nodeStateOf } from '../model/state/node.ts';
import { fixedAddressAnnotation } from '../rules/surge/fixed-addresses.ts';
import { writableHostVolume } from '../rules/surge/hazards.ts';
import { getIn } from '../workload/json.ts';
import { ANNOTATIONS, HOSTNAME_KEY } from '../workload/names.ts';
import { isPinned } from '../workload/pod.ts';
import { whyQuotaRefuses } from '../workload/quota.ts';
import * as advice from './advice.ts';
import { type PartialRisk, risk } from './risks.ts';
import { atMinimum, type WorkloadState } from './workload-state.ts';

const IN_PLACE = 'maxSurge: 0 and maxUnavailable: 1';

export function deployRisks(workload: WorkloadState): PartialRisk[] {
  const { object, kind, fewest } = workload;
  const pace = paceOf(object, kind, fewest);
  if (pace.strategy === 'OnDelete') {
    const todo = 'delete its pods one at a time, in the order that the program needs';
    return [risk('manual-rollout', `under OnDelete no pod changes until you delete it`, todo)];
  }
  if (isPaused(object)) return [risk('manual-rollout', 'it is paused, so no pod changes', 'set spec.paused to false')];
  if (paceOf(object, kind, workload.replicas).partition >= workload.replicas)
    return [risk('manual-rollout', 'its partition keeps every pod as it is', 'lower it')];
  if (pace.strategy === 'Recreate') {
    return [risk('recreate', `under Recreate every pod stops before a new one starts`, advice.rollingUpdate(workload))];
  }
  const isDark = pace.maxUnavailable >= fewest;
  const perNode = kind.behavesLike === 'DaemonSet';
  return [
    isDark ? stopsFirst(workload) : undefined,
    perNode && pace.maxSurge === 0 && !isDark
      ? risk('node-gap', `each node is without a ready pod for a time`, advice.surge(workload))
      : undefined,
    (perNode ? deadlockOnNode(workload, pace) : deadlockInPool(workload, pace)) ?? fullQuota(workload, pace),
    sharedVolume(workload, pace),
    sharedHost(workload, pace),
    resetReplicas(workload),
  ].filter((found) => found !== undefined);
}

/** Only a file shows this: in a cluster, the field holds the autoscaler's own count. */
function resetReplicas({ object, kind, autoscaler, pods }: WorkloadState): PartialRisk | undefined {
  const stated = kind.replicas && getIn(object, kind.replicas);
  if (pods || !autoscaler || typeof stated !== 'number' || stated === 0 || stated >= autoscaler.min) return undefined;
  return risk(
    'replicas-reset',
    `applying replicas: ${stated} can scale it down to ${stated}, though the autoscaler ${autoscaler.name} keeps at least ${autoscaler.min}`,
    `set replicas to ${autoscaler.min}; or leave it out, after kubectl apply edit-last-applied, since its removal alone scales to 1 once`,
  );
}

function stopsFirst(workload: WorkloadState): PartialRisk {
  const { kind, fewest } = workload;
  const fact = `${fewest === 1 ? 'its only pod stops' : 'all its pods may stop'} before a new one is ready${atMinimum(workload)}`;
  return risk('stops-first', fact, kind.strategy ? advice.surge(workload) : advice.secondReplica(workload.subject));
}

function surgeDeadlock({ kind, fewest }: WorkloadState, cause: string): PartialRisk {
  const values = kind.behavesLike === 'DaemonSet' ? IN_PLACE : 'maxUnavailable: 1';
  const cost = fewest === 1 ? ', and the only pod is then down during a deploy' : '';
  return risk('surge-deadlock', `${cause}, and no old pod may stop first`, `set ${values}${cost}`);
}

function heldAddress(workload: WorkloadState, { maxUnavailable }: Pace): PartialRisk | undefined {
  const annotation = maxUnavailable === 0 && fixedAddressAnnotation(workload.template.metadata?.annotations);
  return annotation ? surgeDeadlock(workload, `the new pod needs the address in ${annotation}`) : undefined;
}

/** A file does not say what is used, so there only the workload's own pods count. */
function fullQuota(workload: WorkloadState, { maxUnavailable }: Pace): PartialRisk | undefined {
  const { cluster, namespace, kind, replicas, template } = workload;
  if (maxUnavailable > 0) return undefined;
  const own = kind.behavesLike === 'DaemonSet' ? 0 : replicas;
  const cause = whyQuotaRefuses(cluster.quotasOf(namespace), template.spec, own);
  return cause ? surgeDeadlock(workload, cause) : undefined;
}

/** Why an old pod and its successor cannot share a node. */
function whyApart({ pod, kind: { revisionLabel = '' } }: WorkloadState): string | undefined {
  const keys = [HOSTNAME_KEY, ...pod.needs.antiAffinity.map(({ topologyKey }) => topologyKey)];
  const node = nodeStateOf({ metadata: { name: 'any', labels: Object.fromEntries(keys.map((key) => [key, 'any'])) } });
  const needs = {
    ...pod.needs,
    requests: {},
    nodeSelector: undefined,
    nodeTerms: undefined,
    affinity: [],
    spreads: [],
  };
  const placement = new Placement([[node.name, node]]);
  placement.add(
    { ...pod, labels: { ...pod.labels, [revisionLabel]: 'old' }, needs: { ...needs, antiAffinity: [] } },
    node.name,
  );
  return fit({ ...pod, needs }, placement)(node);
}

function deadlockOnNode(workload: WorkloadState, pace: Pace): PartialRisk | undefined {
  const why = pace.maxSurge > 0 && whyApart(workload);
  return why
    ? surgeDeadlock(workload, `the new pod cannot run beside the old one (${why})`)
    : heldAddress(workload, pace);
}

/** Why no node can take a pod of the next revision while every old one runs. */
function whyNoRoom(workload: WorkloadState): string | undefined {
  const { cluster, pod, pods = [], nodes, template } = workload;
  if (nodes === 0 || pods.length === 0) return nodes === 1 || isPinned(template.spec) ? whyApart(workload) : undefined;
  if (cluster.hasAutoscaler && !isPinned(template.spec)) return undefined;
  const whyNot = fit(pod, cluster.placement, cluster.volumesOf(pod));
  const fits = (node: NodeState): boolean => !whyNot(node);
  return cluster.placement.findNodes(pod.needs, fits).length > 0
    ? undefined
    : whyNoNode(whyNot, cluster.nodes.values());
}

function deadlockInPool(workload: WorkloadState, pace: Pace): PartialRisk | undefined {
  const { pods = [], findings, replicas } = workload;
  const pending = pods.find(({ trouble }) => trouble?.is === 'unschedulable');
  const why = (pending || pace.maxUnavailable === 0) && whyNoRoom(workload);
  if (!why) return heldAddress(workload, pace);
  if (pending)
    return risk(
      'surge-deadlock',
      `the pod ${pending.name} is Pending, and so will its successor be (${why})`,
      'add a node',
    );
  // The guard gives way to Kubernetes' default where that lets a pod stop first.
  const isFreed =
    findings.some(({ code }) => code === 'surge-added') && limitsOf('Deployment', replicas).maxUnavailable > 0;
  return isFreed ? undefined : surgeDeadlock(workload, `no node can take one more pod (${why})`);
}

function sharedVolume(
  { kind, claim, nodes }: WorkloadState,
  { maxSurge, maxUnavailable }: Pace,
): PartialRisk | undefined {
  if (!claim || maxSurge === 0) return undefined;
  const todo =
    kind.behavesLike === 'DaemonSet' ? `set ${IN_PLACE}` : 'set strategy.type to Recreate, and plan for the gap';
  const sharesNode = !claim.takesOnePod && (nodes === 1 || kind.behavesLike === 'DaemonSet');
  if (maxUnavailable === 0 && !sharesNode) {
    const when = claim.takesOnePod ? '' : ', unless it lands on the same node';
    return risk(
      'single-writer-volume',
      `the new pod waits for volume ${claim.volume}, which the old one keeps${when}`,
      todo,
    );
  }
  return risk(
    'single-writer-volume',
    `two pods may write to volume ${claim.volume}, or wait on its lock`,
    todo,
    'lossy',
  );
}

/** Whoever allows such a hazard knows that the program can take it. */
function sharedHost(workload: WorkloadState, { maxSurge }: Pace): PartialRisk | undefined {
  const { kind, settings } = workload;
  const { spec } = workload.template;
  const volume = !settings.allow.includes('hostPath') && writableHostVolume(spec);
  const network = !settings.allow.includes('hostNetwork') && spec.hostNetwork && kind.behavesLike === 'DaemonSet';
  if ((!volume && !network) || maxSurge === 0 || whyApart(workload)) return undefined;
  const [what, hazard] = volume ? [`host volume ${volume.name}`, 'hostPath'] : ["the host's network", 'hostNetwork'];
  const todo = `set ${IN_PLACE}; or, if the program is built for that, the annotation ${ANNOTATIONS.allow}: ${hazard}`;
  return risk('shared-host', `an old and a new pod may share ${what}, and any lock or port there`, todo);
}
