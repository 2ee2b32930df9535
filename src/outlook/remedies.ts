/** Remedies that are checked: the model applies each proposal and judges the workload again, before any is offered. */
import type { Decision } from '../engine/decision.ts';
import { fit } from '../model/fit.ts';
import type { PodState } from '../model/state/pod.ts';
import { whyQuotaRefuses } from '../workload/quota.ts';
import type { KubeObject } from '../workload/types.ts';
import { NodeDrains, type Outlooks, outlookOf, type WorkloadOutlook } from './outlook.ts';
import { merged } from './patch.ts';
import { patchedCluster } from './patched-cluster.ts';
import { type OutlookRequest, type Profile, plannedStateOf, profileOf } from './profile.ts';
import { type Proposal, proposalsFor } from './proposals.ts';
import { DISRUPTIONS, OUTLOOKS, type Outlook, type Risk, type RiskCode } from './risks.ts';
import type { WorkloadState } from './workload-state.ts';

type Graded = Pick<Risk, 'code' | 'event' | 'outlook'>;

/** A proposal, and the outlook with it in place. It holds nothing else of the object, and so can be kept. */
export interface Trial extends Proposal {
  readonly risks: readonly Graded[];
  readonly today: Outlooks;
}

/** What the policy makes of the patched workload. */
type Decide = (object: KubeObject) => Decision;

/** `profile` is that of `request`. */
export function trialsOf(request: OutlookRequest, profile: Profile | undefined, decide: Decide): Trial[] {
  const { object, decision, isRehearsed } = request;
  const isUnfinished = !object.metadata?.name || decision.findings.some(({ code }) => code === 'value-unknown');
  if (!profile || profile.subject.isOperated || isRehearsed || isUnfinished) return [];
  const workload = plannedStateOf(request);
  if (!workload) return [];
  const { deploy = [], requests } = profile.planned;
  const known = new Set([...deploy, ...requests].map(({ code }) => code));
  return proposalsFor(workload, known).flatMap((proposal) => {
    const after = outlookWith(proposal, request, workload, decide);
    if (!after) return [];
    const risks = after.risks.map(({ code, event, outlook }) => ({ code, event, outlook }));
    return { ...proposal, risks, today: after.today };
  });
}

function outlookWith(
  { patches, addsPod }: Proposal,
  request: OutlookRequest,
  workload: WorkloadState,
  decide: Decide,
): WorkloadOutlook | undefined {
  const extra = addsPod ? extraPod(workload) : undefined;
  if (addsPod && !extra) return undefined;
  const added = extra ? [extra] : [];
  const cluster = patchedCluster(workload, patches, added);
  const ofWorkload = patches.find(({ kind }) => kind === workload.kind.kind);
  const object = ofWorkload ? (merged(request.object, ofWorkload) as KubeObject) : request.object;
  const decision = ofWorkload ? decide(object) : request.decision;
  const pods = request.pods && [...request.pods, ...added];
  if (extra) cluster.placement.add(extra, extra.node);
  try {
    const profile = profileOf({ ...request, object, decision, cluster, pods, isTrial: true });
    if (!profile) return undefined;
    const drains = new NodeDrains(cluster, new Map([[profile.key, profile]]), 0);
    return outlookOf(profile, drains.of);
  } finally {
    if (extra) cluster.placement.remove(extra, extra.node);
  }
}

/** Beside its sibling if it fits there, which is the worst place for a drain. Undefined where it has no room. */
function extraPod(workload: WorkloadState): (PodState & { node: string }) | undefined {
  const { cluster, namespace, template, pod, pods: [sibling = pod] = [] } = workload;
  if (whyQuotaRefuses(cluster.quotasOf(namespace), template.spec, 1)) return undefined;
  const whyNot = fit(sibling, cluster.placement, cluster.volumesOf(sibling));
  const nodes = [cluster.nodes.get(sibling.node ?? ''), ...cluster.nodes.values()];
  const node = nodes.find((each) => each && !whyNot(each));
  return node && { ...sibling, name: `${sibling.name}-second`, uid: undefined, node: node.name };
}

/** The drain of a trial moves no other workload, so it cannot tell how these turn out once a budget waits for them. */
const LOST_REPLACEMENTS: readonly RiskCode[] = ['nowhere-to-go', 'not-replaced', 'webhook-down', 'preempted'];

const rank = (outlook: Outlook = 'safe'): number => OUTLOOKS.indexOf(outlook);

/** The risk is gone, and whatever is new is milder than it was: with the policy's values, and as things stand. */
function cures(trial: Trial, risk: Risk, before: WorkloadOutlook): boolean {
  if (!trial.mends.includes(risk.code) || trial.risks.some(({ code }) => code === risk.code)) return false;
  const has = (codes: readonly RiskCode[]): boolean =>
    [...before.risks, ...trial.risks].some(({ code }) => codes.includes(code));
  if (has(['unseen']) || (trial.mends.includes('budget-allows-nothing') && has(LOST_REPLACEMENTS))) return false;
  const isBearable = (now: Outlook | undefined, then: Outlook | undefined): boolean =>
    rank(now) <= rank(then) || rank(now) < rank(risk.outlook);
  const formerly = ({ code, event }: Graded): Outlook | undefined =>
    before.risks.find((each) => each.code === code && each.event === event)?.outlook;
  return (
    trial.risks.every((each) => isBearable(each.outlook, formerly(each))) &&
    DISRUPTIONS.every((event) => isBearable(trial.today[event], before.today[event]))
  );
}

/** The outlook, with patches on each risk that a trial has cured. */
export function withPatches(outlook: WorkloadOutlook, trials: readonly Trial[] = []): WorkloadOutlook {
  const risks = outlook.risks.map((risk) => {
    const patches = trials.find((trial) => cures(trial, risk, outlook))?.patches;
    return patches ? { ...risk, remedy: { ...risk.remedy, patches } } : risk;
  });
  return { ...outlook, risks };
}
