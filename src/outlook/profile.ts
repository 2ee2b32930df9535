/** What a workload's own object says of its outlook. It is small, so a whole cluster's can be kept until the drains are played. */
import type { Decision } from '../engine/decision.ts';
import type { DrainedWorkload } from '../model/drain/plan.ts';
import { holdTermsOf } from '../model/hold.ts';
import { rollOf } from '../model/roll.ts';
import type { Readable } from '../model/state/cluster.ts';
import type { MatchedAcceptance } from '../policy/match.ts';
import type { Policy } from '../policy/policy.ts';
import { isClaimed } from '../rules/surge/hazards.ts';
import { getIn } from '../workload/json.ts';
import { allContainers } from '../workload/pod.ts';
import { whyOverQuota, whyQuotaRefuses } from '../workload/quota.ts';
import { MalformedObjectError } from '../workload/shape.ts';
import type { KubeObject } from '../workload/types.ts';
import { readWorkload } from '../workload/workload.ts';
import { acceptancesOf } from './acceptance.ts';
import { assumedDrain } from './assumed-drain.ts';
import { deployRisks } from './deploy.ts';
import { risksOfIncidents, standingRisks } from './drain.ts';
import { requestRisks } from './requests.ts';
import { type Disruption, type PartialRisk, risk } from './risks.ts';
import { type Context, type Subject, type WorkloadState, workloadStateOf } from './workload-state.ts';

export interface OutlookRequest extends Context {
  readonly object: KubeObject;
  readonly decision: Pick<Decision, 'kind' | 'resolution' | 'findings' | 'result' | 'podTemplate'>;
  /** For the risks that it accepts at the time `now`. */
  readonly policy: Policy;
  readonly now: number;
  /** The webhook acts on it already, so what it gives to Pods and evictions holds today. */
  readonly isEnforced?: boolean;
  /** Its namespace withdraws, or cannot opt in. */
  readonly isOutOfReach?: boolean;
  /** The policy is the installed one, so a hold counts only while the webhook really takes evictions. */
  readonly isInstalled?: boolean;
  /** Only the workload as it stands is in question. */
  readonly isToday?: boolean;
  /** It tries a remedy, so what holds would gain besides is not in question. */
  readonly isTrial?: boolean;
}

/** As things stand; with the policy's values in place; and with evictions held besides. */
export const VARIANTS = ['today', 'planned', 'withHolds'] as const;
export type Variant = (typeof VARIANTS)[number];

export interface VariantProfile {
  /** Absent for pods that are of no workload, since we do not know how those are deployed. */
  readonly deploy: readonly PartialRisk[] | undefined;
  /** What loses requests each time that a pod is replaced. */
  readonly requests: readonly PartialRisk[];
  /** Those that need no view of its pods. Absent for a DaemonSet, whose pods a drain leaves alone. */
  readonly drain: readonly PartialRisk[] | undefined;
  readonly drained: DrainedWorkload;
}

export interface Profile extends Readonly<Record<Variant, VariantProfile>> {
  /** Its `workloadKey`. */
  readonly key: string;
  readonly subject: Subject;
  /** The policy's accepted risks that match it. */
  readonly acceptances: readonly MatchedAcceptance[];
  /** Its running pods are to be drained too. */
  readonly hasPods: boolean;
  /** A spread is yet to move its pods apart. */
  readonly willSpread: boolean;
}

/** What the docs suggest. */
const USUAL_HOLD_SECONDS = 90;

/** Undefined for a workload with no pod template of its own, or none that can be read yet. */
export function profileOf(request: OutlookRequest): Profile | undefined {
  const { object, decision, cluster, isEnforced = false, isOutOfReach = false, isInstalled = false } = request;
  const { kind, resolution, findings } = decision;
  if (!kind || !resolution) return undefined;
  const { settings } = resolution;
  try {
    const now = stateOf(request, object, isEnforced);
    // Nodes are drained now, before any value that waits has come.
    const isToday = request.isRehearsed || request.isToday;
    const next = isToday ? now : plannedStateOf(request);
    if (!now || !next) return undefined;
    const { holdSeconds } = settings.eviction;
    const holdsWork = cluster.holdService !== undefined;
    const today = variantOf(now, isEnforced && holdsWork ? holdSeconds : 0);
    const plannedSeconds = isOutOfReach || (isInstalled && !holdsWork) ? 0 : holdSeconds;
    const planned = isToday ? today : variantOf(next, plannedSeconds);
    // Where the policy has holds on and the webhook is down, the report says that instead.
    const mayGain =
      !request.isToday && !request.isTrial && holdSeconds === 0 && !isOutOfReach && !next.subject.whySingleWriter;
    const spreads = findings.some(({ code, outcome }) => code === 'spread-added' && outcome === 'changed');
    return {
      key: next.pod.owner,
      subject: next.subject,
      acceptances: acceptancesOf(now, request.policy, request.now),
      today,
      planned,
      withHolds: mayGain ? { ...planned, ...drainOf(next, USUAL_HOLD_SECONDS) } : planned,
      hasPods: !!planned.drain && hasRunningPods(next),
      willSpread: spreads && !request.isRehearsed && next.nodes > 1,
    };
  } catch (error) {
    if (error instanceof MalformedObjectError) return undefined;
    throw error;
  }
}

/** `isReached`: its Pods get what the policy gives to Pods. */
function stateOf(request: OutlookRequest, version: KubeObject, isReached: boolean): WorkloadState | undefined {
  const { kind, resolution, findings, podTemplate } = request.decision;
  const workload = kind && readWorkload(version, kind);
  if (!workload || !resolution) return undefined;
  const template = isReached && podTemplate;
  const given = { settings: resolution.settings, findings, onPod: !!template };
  return workloadStateOf(template ? { ...workload, template } : workload, request, given);
}

/** With the policy's values in place. */
export const plannedStateOf = (request: OutlookRequest): WorkloadState | undefined =>
  stateOf(request, request.decision.result, !request.isOutOfReach);

const hasRunningPods = ({ pods = [], cluster }: WorkloadState): boolean =>
  pods.some(({ node = '' }) => cluster.nodes.has(node));

function whyUncounted({ kind, object, isRescaled, autoscaler }: WorkloadState): PartialRisk | undefined {
  const count = kind.replicas && getIn(object, kind.replicas);
  const isCounted = (!isRescaled && (count == null || typeof count === 'number')) || !!autoscaler;
  return isCounted ? undefined : risk('unseen', 'a later tool fills in replicas', "audit that tool's output");
}

function variantOf(workload: WorkloadState, holdSeconds: number): VariantProfile {
  const uncounted = whyUncounted(workload);
  const isIdle = workload.replicas === 0;
  const deploy = (): PartialRisk[] =>
    isIdle ? [] : [...(uncounted ? [uncounted] : deployRisks(workload)), ...unseen(workload, 'deploy')];
  return {
    deploy: workload.kind.resource ? deploy() : undefined,
    requests: isIdle ? [] : requestRisks(workload),
    ...drainOf(workload, holdSeconds),
  };
}

function drainOf(workload: WorkloadState, holdSeconds: number): Pick<VariantProfile, 'drain' | 'drained'> {
  const { kind, replicas, fewest, subject, isRehearsed } = workload;
  const drained = drainedOf(workload, holdSeconds);
  if (kind.behavesLike === 'DaemonSet') return { drain: undefined, drained };
  if (replicas === 0) return { drain: [], drained };
  const uncounted = whyUncounted(workload);
  const isAssumed = !isRehearsed && (!hasRunningPods(workload) || fewest < replicas);
  const own = uncounted
    ? [uncounted]
    : [...(isAssumed ? risksOfIncidents(assumedDrain(workload, drained), subject) : []), ...standingRisks(workload)];
  return { drain: [...own, ...unseen(workload, 'drain')], drained };
}

function drainedOf(workload: WorkloadState, holdSeconds: number): DrainedWorkload {
  const { object, kind, template, input, settings, cluster, namespace, replicas } = workload;
  const { spec } = template;
  const delayOf = (probe: unknown): number => Number(getIn(probe, ['initialDelaySeconds'])) || 0;
  const delays = allContainers(spec).flatMap(({ readinessProbe, startupProbe }) => [
    delayOf(readinessProbe),
    delayOf(startupProbe),
  ]);
  const isParallel = getIn(object, ['spec', 'podManagementPolicy']) === 'Parallel';
  const terms = holdSeconds > 0 ? holdTermsOf(object, input, settings) : undefined;
  return {
    hold:
      terms && kind.kind === 'Deployment'
        ? {
            ...terms,
            holdSeconds,
            whyNoExtraPod: terms.whyNoExtraPod ?? whyQuotaRefuses(cluster.quotasOf(namespace), spec, replicas),
          }
        : undefined,
    replicas,
    readySeconds: Math.max(0, ...delays),
    nodeName: spec.nodeName,
    whyNoPods: rollOf(object, kind).isRefusedPods
      ? 'its controller cannot create pods'
      : whyOverQuota(cluster.quotasOf(namespace), spec),
    podManagement: kind.kind !== 'StatefulSet' ? undefined : isParallel ? 'Parallel' : 'OrderedReady',
  };
}

/** A neighbour that could not be read may hold any risk. */
function unseen({ cluster, namespace, kind, pod, pods, template }: WorkloadState, event: Disruption): PartialRisk[] {
  const isDrain = event === 'drain';
  const hasClaims = !!template.spec.volumes?.some(isClaimed) || !!pods?.some(({ claims }) => claims.length > 0);
  const needed: (Readable | false)[] = [
    'services',
    'ingresses',
    'targetgroupbindings',
    kind.behavesLike !== 'DaemonSet' && 'horizontalpodautoscalers',
    hasClaims && 'persistentvolumeclaims',
    hasClaims && isDrain && 'persistentvolumes',
    (isDrain || pod.needs.antiAffinity.length + pod.needs.hostPorts.length > 0) && 'nodes',
    isDrain && 'poddisruptionbudgets',
    'resourcequotas',
    isDrain && 'pods',
    isDrain && 'mutatingwebhookconfigurations',
    isDrain && 'validatingwebhookconfigurations',
  ];
  // The pods of every namespace take up room.
  const denied = needed
    .filter((resource) => resource && cluster.isDenied(resource, resource === 'pods' ? '*' : namespace))
    .join(', ');
  if (!denied) return [];
  return pods
    ? [risk('unseen', `you may not list ${denied}`, 'ask for that right')]
    : [risk('unseen', `the files do not settle its ${denied}`, 'audit one environment, as rendered')];
}
