/** How a deleted pod used its grace period, read from one version of it after another. It does no I/O. */

import { recordTextOf } from '../engine/annotation.ts';
import { parseTemplateRecord } from '../engine/record.ts';
import { containerStatuses, isFinished, type Pod } from '../model/state/pod.ts';
import { ANNOTATIONS } from '../workload/names.ts';

export interface Kill {
  readonly container: string;
  /** The grace, our sleep, and what to set. */
  readonly message: string;
}

export interface Shutdown {
  /** When SIGKILL is due, in milliseconds. The pod's last versions overwrite this and the grace. */
  readonly deadline: number;
  readonly graceSeconds: number;
  readonly kills: readonly Kill[];
  /** Of the grace, once every container has ended. Absent if none ran. */
  readonly share?: number | undefined;
}

const SIGKILL_EXIT_CODE = 137;
/** The deadline is by the API server's clock and a container's end by its node's, both in whole seconds. */
const CLOCK_SKEW_SECONDS = 3;

/** Undefined for a pod that is not being deleted, is deleted by force, or shows its grace no more. */
export function shutdownOf(pod: Pod, earlier: Shutdown | undefined): Shutdown | undefined {
  const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata ?? {};
  const deadline = earlier?.deadline ?? Date.parse(deletionTimestamp ?? '');
  const graceSeconds = earlier?.graceSeconds ?? deletionGracePeriodSeconds;
  if (!deadline || !graceSeconds) return undefined;

  const start = deadline - graceSeconds * 1000;
  const ends = containerStatuses(pod)
    .map(({ name, state }) => ({ name, ...state?.terminated, at: Date.parse(state?.terminated?.finishedAt ?? '') }))
    .filter(({ at }) => at >= start);
  // A program may exit with 137 by itself. Only the time tells.
  const earliest = deadline - Math.min(CLOCK_SKEW_SECONDS, graceSeconds / 2) * 1000;
  const killed = ends.filter(
    ({ exitCode, reason, at }) => exitCode === SIGKILL_EXIT_CODE && reason !== 'OOMKilled' && at >= earliest,
  );
  const isOver = isFinished(pod) && ends.length > 0;
  return {
    deadline,
    graceSeconds,
    kills: killed.map(({ name }) => ({ container: name, message: describeKill(pod, name, graceSeconds) })),
    share: isOver ? (Math.max(...ends.map(({ at }) => at)) - start) / (graceSeconds * 1000) : undefined,
  };
}

function describeKill(pod: Pod, container: string, grace: number): string {
  const ours = parseTemplateRecord(recordTextOf(pod) ?? '')?.given ?? [];
  const sleep = ours.find((value) => value.field === 'sleep' && value.container === container);
  const sleeps = sleep?.field === 'sleep' ? `, of which steadyroll's sleep took ${sleep.seconds}s` : '';
  const fact = `Container ${container} was killed at the end of its grace period of ${grace}s${sleeps}.`;
  const own = pod.spec?.terminationGracePeriodSeconds ?? grace;
  if (grace < own) return `${fact} Whoever deleted the pod allowed less than its own ${own}s.`;
  const isOurGrace = ours.some(({ field }) => field === 'grace');
  const raise = isOurGrace ? `the annotation ${ANNOTATIONS.graceSeconds}` : 'terminationGracePeriodSeconds';
  const unsleep = sleep && !isOurGrace ? `, or ${ANNOTATIONS.sleepSeconds}: "0"` : '';
  return `${fact} Check that it exits on SIGTERM. If it needs longer, set ${raise} above ${grace}${unsleep}.`;
}
