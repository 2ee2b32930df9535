/** What to do about a risk, where that depends on whether two pods can run at once. None of it may cost data. */
import { hazardsAmong } from '../rules/surge/hazards.ts';
import { findHazards } from '../rules/surge/surge.ts';
import { ANNOTATIONS } from '../workload/names.ts';
import { whyNoOverlap } from './single-writer.ts';
import type { Subject, WorkloadState } from './workload-state.ts';

const IF_TWO_CAN_RUN = 'if two of its pods can run at once';

const plannedGap = (why: string): string =>
  `${why}, so a second pod is safe only with the program's own replication or leader election; without that, plan for the gap`;

const cannotStart = (hazard: string): string =>
  `a second pod cannot start beside the old one (${hazard}), so plan for the gap`;

export const WAIT_FOR_JOB = 'wait for the Job to finish';

/** A second budget would make the API server refuse every eviction. */
export const oneAtATime = ({ budget }: Subject): string =>
  budget ? `change the budget ${budget} to maxUnavailable: 1` : 'add a PodDisruptionBudget with maxUnavailable: 1';

export function secondReplica({ kind, isOperated, whySingleWriter, autoscaler }: Subject): string {
  if (isOperated)
    return `if its operator can run a standby, ask for one in the ${kind}; without that, plan for the gap`;
  const field = autoscaler ? `minReplicas of ${autoscaler.name}` : 'replicas';
  return whySingleWriter ? plannedGap(whySingleWriter) : `${IF_TWO_CAN_RUN}, set ${field} to 2 or more`;
}

export function rollingUpdate(workload: WorkloadState): string {
  const why = whyNoOverlap(workload);
  if (why) return `keep Recreate: ${plannedGap(why)}`;
  const hazards = hazardsAmong(findHazards(workload.input, workload.settings.surge));
  if (hazards.some(({ name }) => name === 'fixedAddress')) return `keep Recreate: ${cannotStart('fixedAddress')}`;
  const room = hazards.length > 0 ? ', and another node has room for one' : '';
  return `${IF_TWO_CAN_RUN}${room}, set strategy.type to RollingUpdate`;
}

/** `allow` reaches only a surge that steadyroll withheld, and never one that the owner wrote. */
export function surge(workload: WorkloadState): string {
  const { kind, input, settings, findings } = workload;
  const why = whyNoOverlap(workload);
  if (why) return plannedGap(why);
  const isPerNode = kind.behavesLike === 'DaemonSet';
  const hazards = hazardsAmong(findHazards(input, settings.surge));
  const blocker = hazards.find(({ name, deadlocks }) => deadlocks && (isPerNode || name === 'fixedAddress'));
  if (blocker) return cannotStart(blocker.name);
  const condition = `${IF_TWO_CAN_RUN}${isPerNode ? ' on one node' : ''}${hazards.length > 0 ? ', and there is room for one more' : ''}`;
  const withheld = hazardsAmong(findings).map(({ name }) => name);
  return withheld.length > 0 && !withheld.includes('hostPort')
    ? `${condition}, set the annotation ${ANNOTATIONS.allow}: ${withheld.join(',')}`
    : `${condition}, set maxSurge: 1 and maxUnavailable: 0`;
}

/** For a budget that allows no eviction. */
export function looserBudget(subject: Subject, hasMinAvailable: boolean): string {
  if (subject.kind === 'Job') return WAIT_FOR_JOB;
  if (subject.isOperated && subject.kind !== 'Pod') {
    const loosen = `loosen the budget, in the ${subject.kind} if its operator writes it`;
    return subject.fewest > 1
      ? `have every other pod ready on a node that stays; or ${loosen}`
      : `${secondReplica(subject)} and ${loosen}`;
  }
  const change = hasMinAvailable ? 'replace its minAvailable with maxUnavailable: 1' : 'set its maxUnavailable to 1';
  if (subject.fewest > 1) return change;
  const gap = `${change}, and the only pod is then down during a drain`;
  return hasMinAvailable && !subject.whySingleWriter ? `${secondReplica(subject)}; or ${gap}` : gap;
}
