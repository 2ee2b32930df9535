/** Follows one rollout to its end. It polls, which needs no right beyond `get` and outlives a restart of the API server. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterClient, ClusterError } from '../../cluster/client.ts';
import { listAllPods, listPods } from '../../cluster/pods.ts';
import { type LiveWorkload, readAgain } from '../../cluster/workloads.ts';
import { describeStall } from '../../guard/messages.ts';
import { findStall, samePatience } from '../../guard/stall.ts';
import { isPaused } from '../../model/pace.ts';
import { rollOf } from '../../model/roll.ts';
import { type RolloutStatus, rolloutStatusOf } from '../../model/rollout-status.ts';
import type { PodState } from '../../model/state/pod.ts';
import { counted } from '../../terminal/text.ts';
import { StepError } from './operation.ts';
import { hasObservedTemplate } from './workload-ref.ts';

export interface Rollout {
  readonly workload: LiveWorkload;
  readonly referrers: readonly LiveWorkload[];
  /** Whether `workload` is what our write has just made of it. */
  readonly justWritten: boolean;
  /** The pods that it replaces, if they are known. */
  readonly pods: readonly PodState[] | undefined;
}

interface WaitOptions {
  /** 0: no limit. */
  readonly timeoutSeconds: number;
  readonly onProgress: (detail: string) => void;
}

const FIRST_POLL_MILLISECONDS = 100;
const SLOWEST_POLL_MILLISECONDS = 2000;

export function combinedProgress(
  workload: LiveWorkload,
  referrers: readonly LiveWorkload[],
  written?: LiveWorkload,
): RolloutStatus {
  const own = rolloutStatusOf(workload.object, workload.served.kind, written?.object);
  const theirs = referrers.map(({ object, served, name }): RolloutStatus => {
    if (hasObservedTemplate(object, workload.object)) return rolloutStatusOf(object, served.kind);
    return { state: 'rolling', detail: `waiting for the Rollout ${name} to see the change` };
  });
  return [own, ...theirs].find(({ state }) => state !== 'done') ?? own;
}

/** Throws a `StepError` when the rollout fails or takes too long. */
export async function waitForRollout(client: ClusterClient, rollout: Rollout, options: WaitOptions): Promise<void> {
  const deadline = performance.now() + (options.timeoutSeconds * 1000 || Number.POSITIVE_INFINITY);
  let shown = '';
  for (let pause = FIRST_POLL_MILLISECONDS; ; pause = Math.min(pause * 1.3, SLOWEST_POLL_MILLISECONDS)) {
    await sleep(Math.max(Math.min(pause, deadline - performance.now()), 0));
    const { state, detail } = await readProgress(client, rollout).catch(asStillRolling);
    if (state === 'done') return;
    const isLate = performance.now() >= deadline;
    if (state !== 'rolling' || isLate) {
      const failure = state === 'rolling' ? `not rolled out after ${options.timeoutSeconds}s: ${detail}` : detail;
      const cause = await stallCause(client, rollout.workload).catch(() => undefined);
      throw new StepError(cause ? `${failure}; ${cause}` : failure);
    }
    if (detail !== shown) options.onProgress(detail);
    shown = detail;
  }
}

/** The wait is over, so any pod in trouble counts. */
async function stallCause(client: ClusterClient, listed: LiveWorkload): Promise<string | undefined> {
  const workload = await readAgain(client, listed);
  const [roll, now] = [rollOf(workload.object, workload.served.kind), Date.now()];
  const stall = findStall(roll, (await listAllPods(client, workload)) ?? [], { now, seconds: samePatience(0) });
  return stall && describeStall(stall, now);
}

async function readProgress(client: ClusterClient, rollout: Rollout): Promise<RolloutStatus> {
  const workload = await readAgain(client, rollout.workload);
  const referrers = await Promise.all(rollout.referrers.map((referrer) => readAgain(client, referrer)));
  const progress = combinedProgress(workload, referrers, rollout.justWritten ? rollout.workload : undefined);
  if (progress.state === 'done') return progress;
  if ([workload, ...referrers].some(({ object }) => isPaused(object))) {
    return { state: 'failed', detail: 'somebody paused it during the rollout' };
  }
  return progress.state === 'unreported' ? progressOfPods(rollout.pods, await listPods(client, workload)) : progress;
}

/** For a kind whose status tells nothing: the old pods are gone, and as many are ready as were before. */
function progressOfPods(before: Rollout['pods'], now: Rollout['pods']): RolloutStatus {
  if (!before || !now) {
    return { state: 'failed', detail: 'its status does not report on rollouts, and its pods cannot be listed' };
  }
  const oldUids = new Set(before.map(({ uid }) => uid));
  const old = now.filter(({ uid }) => oldUids.has(uid)).length;
  if (old > 0) return { state: 'rolling', detail: `${counted(old, 'old pod')} still running` };
  const [wanted, ready] = [before, now].map((pods) => pods.filter((pod) => !pod.trouble).length) as [number, number];
  return { state: ready >= wanted ? 'done' : 'rolling', detail: `${ready} of ${counted(wanted, 'pod')} ready` };
}

/** The rollout goes on while the API server is away. */
function asStillRolling(error: unknown): RolloutStatus {
  if (!(error instanceof ClusterError && error.isTransient)) throw error;
  return { state: 'rolling', detail: error.message };
}
