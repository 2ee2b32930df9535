/** One workload, in one state, with what its neighbours say of it: all that a risk may ask. */
import { inputAsWritten } from '../engine/plan.ts';
import type { NodeState } from '../model/state/node.ts';
import type { PodState } from '../model/state/pod.ts';
import type { Settings } from '../policy/settings.ts';
import type { Finding } from '../rules/finding.ts';
import type { ClusterFacts, RuleInput } from '../rules/rule.ts';
import { isPinned } from '../rules/spread.ts';
import { isClaimed } from '../rules/surge/hazards.ts';
import { getIn } from '../workload/json.ts';
import { HOSTNAME_KEY } from '../workload/names.ts';
import { allContainers } from '../workload/pod.ts';
import type { Workload } from '../workload/workload.ts';
import { type Autoscaler, type Neighbours, replicaRange } from './neighbours.ts';
import { type Cap, capsOf } from './placement.ts';

export interface Surroundings {
  readonly namespace: string;
  readonly facts: ClusterFacts;
  readonly neighbours: Neighbours;
  /** Its Service may be in a file that we were not given, so a port must stand for one. */
  readonly mayLackServices?: boolean;
  /** A kustomization gives it another replica count. */
  readonly isRescaled?: boolean;
  /** In a cluster, those that are not being deleted. */
  readonly pods?: readonly PodState[] | undefined;
  /** The drain of this one node, as things stand. Absent: of whichever node hurts most, at the worst time. */
  readonly node?: string | undefined;
  /** The deploy that starts now, whatever an autoscaler may do later. */
  readonly isNow?: boolean;
}

export interface Scene extends Surroundings, Workload {
  readonly settings: Settings;
  /** Why steadyroll adds or withholds each value. */
  readonly findings: readonly Finding[];
  /** The workload as the rules would read it if it were all the owner's. */
  readonly input: RuleInput;
  readonly autoscaler: Autoscaler | undefined;
  /** How many pods it has now, and at the autoscaler's minimum. */
  readonly replicas: number;
  readonly fewest: number;
  /** How many of its pods its budgets were told of. */
  readonly counted: number;
  /** Undefined where the nodes are not known, or have yet to be made. */
  readonly hosts: readonly NodeState[] | undefined;
  readonly caps: readonly Cap[];
  /** A volume that takes one node at a time, or one pod. */
  readonly claim: { readonly volume: string; readonly takesOnePod: boolean } | undefined;
  /** A spread is yet to move its pods apart. */
  readonly willSpread: boolean;
  /** The policy has evictions held, and the webhook is asked. */
  readonly holdsEvictions: boolean;
}

/** Stands for the pod count of a DaemonSet that has none yet, as in a file. */
const SOME_NODES = 100;
const PINNED: readonly NodeState[] = [
  { name: '', labels: { [HOSTNAME_KEY]: '' }, taints: [], allocatable: {}, pressureUntil: 0 },
];

export function sceneOf(
  workload: Workload,
  around: Surroundings,
  given: Pick<Scene, 'settings' | 'findings' | 'willSpread' | 'holdsEvictions'> & { readonly onPod: boolean },
): Scene {
  const { namespace, neighbours } = around;
  const { object, kind, template } = workload;
  const written = inputAsWritten(workload, around, given.settings);
  const autoscaler = neighbours.autoscalerOf(namespace, kind.kind, String(object.metadata?.name));
  const stated =
    kind.behavesLike !== 'DaemonSet'
      ? written.replicas
      : Number(getIn(object, ['status', 'desiredNumberScheduled']) || SOME_NODES);
  const { now: replicas, fewest } = replicaRange(stated, autoscaler);
  const hosts = neighbours.hostsFor(template.spec);
  return {
    ...around,
    ...workload,
    ...given,
    input: given.onPod ? { ...written, onPod: true } : written,
    autoscaler,
    replicas,
    fewest: around.node || around.isNow ? replicas : fewest,
    counted: around.pods?.length ?? fewest,
    hosts: hosts.length > 0 ? hosts : isPinned(template.spec) ? PINNED : undefined,
    caps: capsOf(template, kind, namespace),
    claim: exclusiveClaim(workload, around),
  };
}

/** A claim that the files do not hold is taken for the usual kind, ReadWriteOnce. */
function exclusiveClaim({ template: { spec } }: Workload, { neighbours, namespace }: Surroundings): Scene['claim'] {
  const mounted = new Set(
    allContainers(spec)
      .flatMap(({ volumeMounts, volumeDevices }) => [...(volumeMounts ?? []), ...(volumeDevices ?? [])])
      .map(({ name }) => name),
  );
  for (const { name, persistentVolumeClaim: claim } of spec.volumes?.filter(isClaimed) ?? []) {
    if (claim && neighbours.isDenied('persistentvolumeclaims', namespace)) continue;
    const modes = neighbours.accessModesOf(namespace, String(claim?.claimName)) ?? [];
    const takesOnePod = modes.includes('ReadWriteOncePod');
    const isShared = modes.includes('ReadWriteMany') || modes.includes('ReadOnlyMany');
    if (!isShared && (takesOnePod || mounted.has(name))) return { volume: name, takesOnePod };
  }
  return undefined;
}

/** ` at the minimum of its autoscaler`, where that is the count in question. */
export function atMinimum({ autoscaler, fewest, replicas }: Scene): string {
  return autoscaler && fewest < replicas ? ` at the minimum of the autoscaler ${autoscaler.name}` : '';
}

/** The field that gives it more pods. */
export const replicasField = ({ autoscaler }: Scene): string =>
  autoscaler ? `minReplicas of ${autoscaler.name}` : 'replicas';
