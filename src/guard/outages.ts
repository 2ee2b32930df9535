/** Whether a workload's outage was one of a roll or a drain, and whether the outlook foretold it. It does no I/O. */
import { isDrained } from '../model/drain/drainers.ts';
import { podsByRevision, type Roll } from '../model/roll.ts';
import { isLeaving, type NodeState } from '../model/state/node.ts';
import type { PodState } from '../model/state/pod.ts';
import type { Disruption, Risk } from '../outlook/risks.ts';

export type KnownRisk = Pick<Risk, 'code' | 'event' | 'outlook'> & { readonly isAccepted: boolean };

/** The deletion of a workload's last ready pod. */
export interface Loss {
  readonly pod: PodState;
  readonly wasDrained: boolean;
  /** The workload's, just before. */
  readonly risks: readonly KnownRisk[];
}

export interface Outage {
  readonly event: Disruption;
  readonly foretoldBy: KnownRisk | undefined;
}

/** A pod that crashes or fails its probe is not deleted. `pods` are the workload's, after the change. */
export function isLastDeleted(before: PodState, after: PodState | undefined, pods: readonly PodState[]): boolean {
  const isDeleted = after?.uid !== before.uid || after?.trouble?.is === 'terminating';
  return !before.trouble && isDeleted && pods.every(({ trouble }) => trouble);
}

export function lossOf(pod: PodState, node: NodeState | undefined, risks: readonly KnownRisk[]): Loss {
  return { pod, wasDrained: isDrained(pod) && !!node && isLeaving(node), risks };
}

/** Under `Recreate`, no status shows a roll while the old pods stop. Only the change of the template does. */
export interface Revisions {
  /** A digest. */
  readonly template: string;
  /** The hash of the pods that the status takes for new. */
  readonly named: string | undefined;
  /** What `named` was before the template last changed, and when that change was seen. */
  readonly replaced?: { readonly hash: string | undefined; readonly at: number } | undefined;
}

export function revise(
  earlier: Revisions | undefined,
  template: string,
  named: string | undefined,
  now: number,
): Revisions {
  const isChanged = earlier && earlier.template !== template;
  return { template, named, replaced: isChanged ? { hash: earlier.named, at: now } : earlier?.replaced };
}

export interface Aftermath {
  readonly roll: Roll;
  readonly pods: readonly PodState[];
  readonly revisions: Revisions;
  /** They know the new template, which the earlier ones may not. */
  readonly risks: readonly KnownRisk[];
}

/** A roll stops only the pods of an earlier template. */
function isRolledAway(pod: PodState, { roll, pods, revisions: { replaced } }: Aftermath): boolean {
  if (roll.isPaused) return false;
  if (replaced && replaced.hash === pod.revision && pod.created <= replaced.at) return true;
  return podsByRevision(roll, [pod, ...pods]).oldPods.includes(pod);
}

/** Undefined for a scale to zero, and for a pod that somebody just deleted. */
export function outageOf(loss: Loss, aftermath: Aftermath): Outage | undefined {
  const { roll, risks } = aftermath;
  if (roll.desired === 0 || !(loss.wasDrained || isRolledAway(loss.pod, aftermath))) return undefined;
  const event = loss.wasDrained ? 'drain' : 'deploy';
  const known = event === 'drain' ? loss.risks : [...risks, ...loss.risks];
  return { event, foretoldBy: known.find((risk) => risk.event === event && risk.outlook === 'outage') };
}

export function describeOutage({ name, node }: PodState, { event, foretoldBy }: Outage): string {
  const when = event === 'drain' ? `was evicted in the drain of ${node}` : 'was stopped by a rollout';
  const risk = foretoldBy && `the ${foretoldBy.isAccepted ? 'accepted ' : ''}risk ${foretoldBy.code}`;
  const outlook = risk ? `The outlook foretold this, as ${risk}` : 'No risk in the outlook foretold this';
  return `No pod was ready after the last one, ${name}, ${when}. ${outlook}. Run steadyroll explain on this workload to see what it needs.`;
}

/** What is remembered of a workload. */
export interface Judged {
  readonly namespace: string;
  readonly hasDrain: boolean;
  readonly revisions: Revisions;
  readonly drainBlockedSeconds: number;
  /** Undefined until it is first judged, so that it does not count as safe meanwhile. */
  risks: readonly KnownRisk[] | undefined;
  /** The topics of the `DrainBlocked` Events that hold now, if any, each with the period in which it was last written. */
  blocked: Map<string, number> | undefined;
}
