/** One workload, as it is or as the policy would leave it, with what its cluster says of it: all that a risk may ask. */
import { inputAsWritten } from '../engine/plan.ts';
import { whyNotAdmitted } from '../model/fit.ts';
import { workloadKey } from '../model/owner.ts';
import { desiredPods } from '../model/pace.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import { type Autoscaler, replicaRange } from '../model/state/neighbours.ts';
import { type PodState, podStateOf } from '../model/state/pod.ts';
import type { Settings } from '../policy/settings.ts';
import type { Finding } from '../rules/finding.ts';
import type { ClusterFacts, RuleInput } from '../rules/rule.ts';
import { isClaimed } from '../rules/surge/hazards.ts';
import { HOSTNAME_KEY } from '../workload/names.ts';
import { allContainers, checkScheduling } from '../workload/pod.ts';
import type { Workload } from '../workload/workload.ts';
import { whySingleWriter, whyStateful } from './single-writer.ts';

export interface Context {
  readonly namespace: string;
  readonly facts: ClusterFacts;
  readonly cluster: ClusterState;
  /** Its Service may be in a file that we were not given, so a port must stand for one. */
  readonly servicesUnknown?: boolean;
  /** A kustomization gives it another replica count. */
  readonly isRescaled?: boolean;
  /** In a cluster, those that are not being deleted. */
  readonly pods?: readonly PodState[] | undefined;
  /** The question is a drain of given nodes, as things stand. Otherwise of whichever node hurts most, at the worst time. */
  readonly isRehearsed?: boolean;
  /** The deploy that starts now, whatever an autoscaler may do later. */
  readonly isNow?: boolean;
}

/** What the words of a drain's risk depend on. It holds nothing of the object, and so can be kept. */
export interface Subject {
  readonly kind: string;
  /** Its pods are those of a Job or an operator, so it has no `replicas` to set. */
  readonly isOperated: boolean;
  /** The name of a budget that selects its pods. */
  readonly budget: string | undefined;
  /** Why its pods can only run on one node together, so that a budget would block a drain for good. */
  readonly whyTogether: string | undefined;
  readonly autoscaler: Autoscaler | undefined;
  /** How many pods it has now, and at the autoscaler's minimum. */
  readonly replicas: number;
  readonly fewest: number;
  readonly whyStateful: string | undefined;
  readonly whySingleWriter: string | undefined;
}

export interface WorkloadState extends Context, Workload, Pick<Subject, 'autoscaler' | 'replicas' | 'fewest'> {
  readonly subject: Subject;
  readonly settings: Settings;
  /** Why steadyroll adds or withholds each value. */
  readonly findings: readonly Finding[];
  /** The workload as the rules would read it if it were all the owner's. */
  readonly input: RuleInput;
  /** A ready pod of its next revision, on no node. */
  readonly pod: PodState;
  /** How many nodes admit that pod, counted up to 2. None: they are not known, or have yet to be made. */
  readonly nodes: number;
  /** A volume that takes one node at a time, or one pod. */
  readonly claim: { readonly volume: string; readonly takesOnePod: boolean } | undefined;
}

/** Stands for the pod count of a DaemonSet that has none yet, as in a file. */
const SOME_NODES = 100;
const NEXT_REVISION = 'next';

export function workloadStateOf(
  workload: Workload,
  context: Context,
  { onPod, ...given }: Pick<WorkloadState, 'settings' | 'findings'> & { readonly onPod: boolean },
): WorkloadState {
  const { namespace, cluster } = context;
  const { object, kind } = workload;
  const written = inputAsWritten(workload, context, given.settings);
  const autoscaler = cluster.autoscalerOf(namespace, kind.kind, String(object.metadata?.name));
  const stated = kind.behavesLike === 'DaemonSet' ? desiredPods(object, kind) || SOME_NODES : written.replicas;
  const { now: replicas, fewest } = replicaRange(stated, autoscaler);
  const counts = { autoscaler, replicas, fewest: context.isRehearsed || context.isNow ? replicas : fewest };
  const pod = nextPodOf(workload, namespace);
  const claim = exclusiveClaim(workload, context);
  let nodes = 0;
  for (const node of cluster.nodes.values()) if (!whyNotAdmitted(pod.needs, node) && ++nodes === 2) break;
  // In Node 20, an object that starts with a spread and then gains a key gets a hidden class of its own, which is slow.
  return {
    claim,
    ...context,
    ...workload,
    ...given,
    ...counts,
    subject: {
      kind: kind.kind,
      ...counts,
      isOperated: !kind.resource,
      budget: cluster.budgetsOf(namespace, (context.pods?.[0] ?? pod).labels)[0]?.name,
      // An operator gives each pod a claim of its own.
      whyTogether: whyTogether(pod, kind.resource ? claim : undefined, cluster),
      whyStateful: whyStateful(workload),
      whySingleWriter: whySingleWriter(workload),
    },
    input: onPod ? { ...written, onPod: true } : written,
    pod,
    nodes,
  };
}

function whyTogether(pod: PodState, claim: WorkloadState['claim'], { placement }: ClusterState): string | undefined {
  if (claim) return `volume ${claim.volume}`;
  const attracts = pod.needs.affinity.some((term) => term.topologyKey === HOSTNAME_KEY && placement.selects(term, pod));
  return attracts ? 'their required pod affinity' : undefined;
}

function nextPodOf({ object, kind, template }: Workload, namespace: string): PodState {
  checkScheduling(template, kind.template);
  const name = String(object.metadata?.name);
  const labels = { ...template.metadata?.labels, ...(kind.revisionLabel && { [kind.revisionLabel]: NEXT_REVISION }) };
  const metadata = { name, namespace, labels, annotations: template.metadata?.annotations };
  const pod = podStateOf({ metadata, spec: template.spec }, []);
  const running = { phase: 'Running', trouble: undefined, readySince: 0, created: 0, node: undefined };
  return { ...pod, ...running, owner: workloadKey(namespace, kind.kind, name), revision: NEXT_REVISION };
}

function exclusiveClaim({ template: { spec } }: Workload, { cluster, namespace }: Context): WorkloadState['claim'] {
  const mounted = new Set(
    allContainers(spec)
      .flatMap(({ volumeMounts, volumeDevices }) => [...(volumeMounts ?? []), ...(volumeDevices ?? [])])
      .map(({ name }) => name),
  );
  for (const { name, persistentVolumeClaim: claim } of spec.volumes?.filter(isClaimed) ?? []) {
    if (claim && cluster.isDenied('persistentvolumeclaims', namespace)) continue;
    const { sharedBy } = cluster.claimOf(namespace, String(claim?.claimName));
    if (sharedBy === 'pod' || (sharedBy === 'node' && mounted.has(name)))
      return { volume: name, takesOnePod: sharedBy === 'pod' };
  }
  return undefined;
}

/** ` at the minimum of its autoscaler`, where that is the count in question. */
export function atMinimum({
  autoscaler,
  fewest,
  replicas,
}: Pick<Subject, 'autoscaler' | 'fewest' | 'replicas'>): string {
  return autoscaler && fewest < replicas ? ` at the minimum of the autoscaler ${autoscaler.name}` : '';
}
