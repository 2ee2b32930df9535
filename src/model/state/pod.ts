/** The little that is kept of a Pod: whose it is, where it runs, and what keeps it from serving. No I/O. */

import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import type { PodSpec, Volume } from '../../workload/pod.ts';
import { nodeTermsOf } from '../../workload/pod.ts';
import type { Condition, KubeObject, StringMap } from '../../workload/types.ts';
import { ownerOf, workloadKey } from '../owner.ts';
import { type HandBackTimes, type Hold, handBackTimesOf, holdOn, originOf } from './hold-mark.ts';
import { type Needs, needsOf } from './needs.ts';
import { CLUSTER_AUTOSCALER_PREFIX, type OptOuts, optOutsOf } from './node.ts';
import { shared } from './shared.ts';

export interface ContainerStatus {
  readonly name: string;
  readonly restartCount?: number;
  readonly state?: {
    readonly waiting?: { readonly reason?: string };
    readonly running?: object;
    readonly terminated?: { readonly exitCode?: number; readonly reason?: string; readonly finishedAt?: string | null };
  };
}

export interface Pod extends KubeObject {
  readonly spec?: PodSpec;
  readonly status?: {
    readonly phase?: string;
    readonly reason?: string;
    readonly conditions?: readonly Condition[];
    readonly containerStatuses?: readonly ContainerStatus[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
  };
}

/**
 * The most telling first. `unconfigured`: it waits for a ConfigMap or Secret. `unpulled`: for its image. `unready`: it has
 * run. `failed`: it has ended for good, as when its kubelet rejects it.
 */
export const TROUBLES = [
  'unconfigured',
  'unpulled',
  'unschedulable',
  'unstarted',
  'terminating',
  'unready',
  'failed',
] as const;

export interface Trouble {
  readonly is: (typeof TROUBLES)[number];
  /** In milliseconds. For a terminating pod, the end of its grace period. */
  readonly since: number;
  /** How much longer than its kind it may last, as while an image is still being pulled. */
  readonly extraMilliseconds?: number;
  /** The scheduler's or the kubelet's reason, or a finalizer that a terminating pod waits for. */
  readonly detail?: string | undefined;
}

/** What a drainer or a preemption goes by. */
export interface EvictionFacts {
  readonly hasEmptyDir: boolean;
  /** A hostPath, or an emptyDir that is not in memory, unless cluster-autoscaler is told that it can go. */
  readonly hasLocalData: boolean;
  readonly isSafeToEvict: boolean;
  readonly optOuts: OptOuts;
  readonly priority: number;
  readonly preempts: boolean;
}

export interface PodState extends HandBackTimes {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string | undefined;
  /** The `workloadKey` of its workload, or else of its controller, or else of the pod itself. */
  readonly owner: string;
  /** Where it runs; or, for a DaemonSet's pod, where it is meant to. */
  readonly node: string | undefined;
  readonly created: number;
  /** The hash of its template. */
  readonly revision: string | undefined;
  /** Of a DaemonSet's template. */
  readonly generation: string | undefined;
  readonly labels: StringMap;
  readonly needs: Needs;
  readonly eviction: EvictionFacts;
  readonly phase: string;
  /** The names of the PersistentVolumeClaims that it mounts. */
  readonly claims: readonly string[];
  /** Absent while it serves. */
  readonly trouble: Trouble | undefined;
  /** Present while it serves. */
  readonly readySince: number | undefined;
  /** It is detached from its ReplicaSet, and waits to be evicted. */
  readonly hold: Hold | undefined;
}

export const ownerKindOf = ({ owner }: PodState): string => owner.slice(owner.indexOf('/') + 1, owner.lastIndexOf('/'));

/** Its controller counts it among its pods. */
export const isActive = ({ trouble }: PodState): boolean => trouble?.is !== 'terminating' && trouble?.is !== 'failed';

export const hasStarted = ({ trouble }: PodState): boolean => !trouble || trouble.is === 'unready';

export const isAvailable = ({ readySince }: PodState, minReadySeconds: number, now: number): boolean =>
  readySince !== undefined && readySince + minReadySeconds * 1000 <= now;

const NONE: readonly string[] = [];

export const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export function containerStatuses({ status }: Pod): ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

export function podStateOf(pod: Pod, kinds: readonly Kind[]): PodState {
  const { name = '', namespace = '', uid, labels, creationTimestamp } = pod.metadata ?? {};
  const created = Date.parse(creationTimestamp ?? '');
  const hold = holdOn(pod);
  const owner = hold ? originOf(pod) : ownerOf(pod, kinds);
  const trouble = troubleOf(pod, created);
  const claims = pod.spec?.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  const key = workloadKey(namespace, owner?.kind ?? 'Pod', owner?.name ?? name);
  const own = { namespace, owner: key, revision: owner?.revision };
  const common = shared(own) ?? own;
  return {
    namespace: common.namespace,
    name,
    uid,
    owner: common.owner,
    node: pod.spec?.nodeName ?? intendedNode(pod),
    created,
    revision: common.revision,
    generation: labels?.['pod-template-generation'],
    ...labelsAndNeedsOf(pod, owner?.kind === 'DaemonSet'),
    eviction: shared(evictionFactsOf(pod)) as EvictionFacts,
    phase: pod.status?.phase ?? 'Pending',
    claims: claims?.length ? claims : NONE,
    trouble,
    readySince: trouble ? undefined : sinceOf(conditionOf(pod, 'Ready'), created),
    hold,
    ...handBackTimesOf(pod),
  };
}

function labelsAndNeedsOf(
  { metadata, spec = { containers: [] } }: Pod,
  isPerNode: boolean,
): Pick<PodState, 'labels' | 'needs'> {
  const labels = shared(metadata?.labels ?? {});
  const all = needsOf(spec, metadata?.namespace ?? '', labels ?? {});
  // A DaemonSet's pod names its own node, and is never placed on another.
  const needs = labels && shared(isPerNode ? { ...all, nodeTerms: undefined } : all);
  if (needs) return { labels, needs };
  const { pods = 0, cpu = 0, memory = 0 } = all.requests;
  const unknown = 'its labels or scheduling rules are too large to keep';
  return {
    labels: labels ?? {},
    needs: { ...needsOf({ containers: [] }, '', {}), requests: { pods, cpu, memory }, unknown },
  };
}

function evictionFactsOf(pod: Pod): EvictionFacts {
  const { volumes, priority, preemptionPolicy } = pod.spec ?? {};
  const annotation = (key: string): string =>
    String(pod.metadata?.annotations?.[CLUSTER_AUTOSCALER_PREFIX + key] ?? '');
  const mayGo = annotation('safe-to-evict-local-volumes').split(',');
  const isLocal = ({ name, hostPath, emptyDir }: Volume): boolean =>
    !mayGo.includes(name) && !!(hostPath || (emptyDir && getIn(emptyDir, ['medium']) !== 'Memory'));
  return {
    hasEmptyDir: !!volumes?.some((volume) => 'emptyDir' in volume),
    hasLocalData: !!volumes?.some(isLocal),
    isSafeToEvict: annotation('safe-to-evict') === 'true',
    optOuts: optOutsOf(pod, 'safe-to-evict', 'false'),
    priority: Number(priority) || 0,
    preempts: preemptionPolicy !== 'Never',
  };
}

/** The DaemonSet controller ties each pod to its node by an affinity on the node's name. */
function intendedNode({ spec }: Pod): string | undefined {
  const terms = spec && nodeTermsOf(spec);
  return terms?.[0]?.matchFields?.find(({ key, operator }) => key === 'metadata.name' && operator === 'In')
    ?.values?.[0];
}

const MAX_DETAIL_CHARACTERS = 200;
/** Every Job's pod has it, and the Job controller removes it at once. */
const JOB_FINALIZER = 'batch.kubernetes.io/job-tracking';
/** The kubelet's reasons for an image that cannot be had, and for env from a ConfigMap or Secret that is not there. */
const UNPULLED = /Image|^RegistryUnavailable$|^SignatureValidationFailed$/;
const UNCONFIGURED = 'CreateContainerConfigError';
/** With no readiness probe, a crashing pod is Ready for a moment at each start, which must not reset its clock. */
const LOOPING_RESTARTS = 2;

const conditionOf = ({ status }: Pod, type: string): Condition | undefined =>
  status?.conditions?.find((other) => other.type === type);
const sinceOf = (from: Condition | undefined, created: number): number =>
  Date.parse(from?.lastTransitionTime ?? '') || created;

function troubleOf(pod: Pod, created: number): Trouble | undefined {
  const { metadata, status } = pod;
  if (metadata?.deletionTimestamp) {
    const detail = metadata.finalizers?.find((name) => name !== JOB_FINALIZER);
    return { is: 'terminating', since: Date.parse(metadata.deletionTimestamp), detail };
  }

  if (isFinished(pod)) return { is: 'failed', since: created, detail: status?.reason?.slice(0, MAX_DETAIL_CHARACTERS) };
  const since = (from: Condition | undefined): number => sinceOf(from, created);
  const [scheduled, ready] = [conditionOf(pod, 'PodScheduled'), conditionOf(pod, 'Ready')];
  if (ready?.status === 'True') return undefined;
  if (scheduled?.status === 'False' && scheduled.reason === 'Unschedulable') {
    // The first sentence says what the nodes lack. The rest is about preemption.
    const detail = scheduled.message?.split(/\.(?: |$)/)[0]?.slice(0, MAX_DETAIL_CHARACTERS);
    return { is: 'unschedulable', since: since(scheduled), detail };
  }

  const containers = containerStatuses(pod);
  const reasons = containers.flatMap(({ state }) => state?.waiting?.reason ?? []);
  if (reasons.includes(UNCONFIGURED)) return { is: 'unconfigured', since: since(ready), detail: UNCONFIGURED };
  const unpulled = reasons.find((reason) => UNPULLED.test(reason));
  if (unpulled) return { is: 'unpulled', since: since(ready), detail: unpulled };
  const [detail = scheduled?.reason] = reasons;
  const hasRun = containers.some(({ state, restartCount }) => !state?.waiting || restartCount);
  if (pod.spec?.nodeName && status?.phase === 'Pending' && !hasRun) {
    return { is: 'unstarted', since: since(scheduled), detail };
  }
  const loops = containers.some(({ restartCount = 0 }) => restartCount >= LOOPING_RESTARTS);
  return { is: 'unready', since: since(loops ? scheduled : ready), detail };
}
