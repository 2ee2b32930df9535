/** Carries a confirmed plan out: write, wait for the rollout, and stop at the first that fails. */
import { ClusterError, hasStatus } from '../../cluster/client.ts';
import { type LiveWorkload, readAgain, retryOnConflict, workloadOf } from '../../cluster/workloads.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import { StepError } from './operation.ts';
import { inParallel, type PlannedStep, type Planner, restartEntry } from './plan.ts';
import { waitForRollout } from './wait.ts';

export interface StepEvent {
  readonly step: PlannedStep;
  readonly state: 'progress' | 'done' | 'skipped' | 'failed';
  readonly detail: string;
}

export interface Run extends Planner {
  readonly concurrency: number;
  readonly timeoutSeconds: number;
  readonly report: (event: StepEvent) => void;
}

export type StepCounts = Record<'done' | 'skipped' | 'failed' | 'notStarted', number>;
type Ending = Omit<StepEvent, 'step'> & { readonly state: keyof StepCounts };

export async function carryOut(run: Run, steps: readonly PlannedStep[]): Promise<StepCounts> {
  const tally: StepCounts = { done: 0, skipped: 0, failed: 0, notStarted: 0 };
  await inParallel(steps, run.concurrency, async (step) => {
    if (tally.failed > 0) {
      tally.notStarted++;
      return;
    }
    const ending = await takeStep(run, step).catch(endingFromError);
    tally[ending.state]++;
    run.report({ step, ...ending });
  });
  return tally;
}

async function takeStep(run: Run, step: PlannedStep): Promise<Ending> {
  const { client, timeoutSeconds } = run;
  const onProgress = (detail: string): void => run.report({ step, state: 'progress', detail });
  let workload = await readAgain(client, step.workload);
  if (step.write) {
    const written = await retryOnConflict(client, workload, (current) => writeAsPlanned(run, step, current));
    if ('state' in written) return written;
    workload = written;
  }
  const startsRollout = step.write?.changesTemplate === true;
  if (!startsRollout && !step.unfinished) return { state: 'done', detail: 'changed, with no restart' };
  onProgress(startsRollout ? 'changed, waiting for its rollout' : 'waiting for its unfinished rollout');
  const rollout = { workload, referrers: step.referrers, justWritten: startsRollout, pods: step.pods };
  await waitForRollout(client, rollout, { timeoutSeconds, onProgress });
  return {
    state: 'done',
    detail: startsRollout && step.pods?.length === 0 ? 'changed, with no restart' : 'rolled out',
  };
}

/** The plan may be hours old by now, so the workload is assessed again just before the write. */
async function writeAsPlanned(run: Run, step: PlannedStep, workload: LiveWorkload): Promise<LiveWorkload | Ending> {
  const proposal = await run.operation.assess(workload);
  if (proposal.action === 'none') return workload;
  if (proposal.action !== 'write') {
    return { state: proposal.action === 'leave' ? 'skipped' : 'failed', detail: proposal.reason };
  }
  if (proposal.changesTemplate && !step.write?.changesTemplate) {
    return { state: 'failed', detail: 'it has changed since the plan, and would now restart pods' };
  }
  if (proposal.changesTemplate && workload.object.metadata?.generation !== step.workload.object.metadata?.generation) {
    const entry = await restartEntry(run, workload, step.referrers, proposal);
    if (entry.action === 'leave') return { state: 'skipped', detail: entry.reason };
  }
  return workloadOf(workload.served, await proposal.send());
}

function endingFromError(error: unknown): Ending {
  if (hasStatus(error, 404)) return { state: 'skipped', detail: 'it has been deleted' };
  const isKnown = error instanceof StepError || error instanceof ClusterError || error instanceof MalformedObjectError;
  if (!isKnown) throw error;
  return { state: 'failed', detail: error.message };
}
