/** Works out what `adopt` or `revert` would do to each workload, and which pods that would restart. Read-only. */
import { type ClusterClient, hasStatus } from '../../cluster/client.ts';
import { listPods } from '../../cluster/pods.ts';
import { type LiveWorkload, retryOnConflict } from '../../cluster/workloads.ts';
import { desiredPods, isPaused, paceOf } from '../../model/pace.ts';
import type { PodState } from '../../model/state/pod.ts';
import type { Risk } from '../../outlook/risks.ts';
import { getIn } from '../../workload/json.ts';
import { hasKnownController } from '../../workload/kinds.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import { workloadTitle } from '../select.ts';
import type { Operation, PlannedWrite, Proposal } from './operation.ts';
import type { Restart, RestartCost } from './restart-cost.ts';
import { combinedProgress } from './wait.ts';
import type { FindReferrers } from './workload-ref.ts';

export interface PlannedStep {
  readonly workload: LiveWorkload;
  /** The Argo Rollouts whose pods come from its template. */
  readonly referrers: readonly LiveWorkload[];
  /** Absent: there is only a rollout to wait for. */
  readonly write: PlannedWrite | undefined;
  /** How far a rollout has come that an earlier run may have started. */
  readonly unfinished: string | undefined;
  /** Those that will be replaced. Absent: they cannot be listed. */
  readonly pods: readonly PodState[] | undefined;
  /** How the restart will leave it with no ready pod, or never end. */
  readonly graveRisks?: readonly Risk[];
}

export interface Omission {
  readonly workload: LiveWorkload;
  readonly reason: string;
}

export interface CommandPlan {
  /** Unfinished rollouts come first. */
  readonly steps: readonly PlannedStep[];
  readonly left: readonly Omission[];
  readonly refused: readonly Omission[];
  /** How many need nothing. */
  readonly settled: number;
}

export interface Planner {
  readonly client: ClusterClient;
  readonly operation: Operation;
  readonly findReferrers: FindReferrers;
  readonly costOf: (restart: Restart) => Promise<RestartCost>;
}

type Entry = (PlannedStep & { action: 'step' }) | (Exclude<Proposal, PlannedWrite> & { workload: LiveWorkload });

/** Dry runs in flight at once: enough to hide the round trips, too few to be felt. */
const PLANNING_CONCURRENCY = 8;

export async function makePlan(planner: Planner, workloads: AsyncIterable<LiveWorkload>): Promise<CommandPlan> {
  const steps: PlannedStep[] = [];
  const omitted = { leave: [] as Omission[], refuse: [] as Omission[] };
  let settled = 0;
  await inParallel(workloads, PLANNING_CONCURRENCY, async (workload) => {
    const entry = await planOne(planner, workload);
    if (entry.action === 'step') steps.push(entry);
    else if (entry.action === 'none') settled++;
    else omitted[entry.action].push(entry);
  });
  const byTitle = (left: { workload: LiveWorkload }, right: { workload: LiveWorkload }): number =>
    workloadTitle(left.workload).localeCompare(workloadTitle(right.workload), 'en');
  steps.sort((left, right) => Number(!left.unfinished) - Number(!right.unfinished) || byTitle(left, right));
  return { steps, left: omitted.leave.sort(byTitle), refused: omitted.refuse.sort(byTitle), settled };
}

async function planOne(planner: Planner, listed: LiveWorkload): Promise<Entry> {
  try {
    return await retryOnConflict(planner.client, listed, (workload) => entryFor(planner, workload));
  } catch (error) {
    if (hasStatus(error, 404)) return { action: 'leave', workload: listed, reason: 'it has been deleted' };
    // 500 is how the API server reports a webhook that fails closed.
    if (!(error instanceof MalformedObjectError || hasStatus(error, 400, 403, 409, 422, 500))) throw error;
    return { action: 'refuse', workload: listed, reason: error.message };
  }
}

async function entryFor(planner: Planner, workload: LiveWorkload): Promise<Entry> {
  const { operation, findReferrers } = planner;
  if (workload.object.metadata?.deletionTimestamp) return { action: 'leave', workload, reason: 'it is being deleted' };
  const proposal = await operation.assess(workload);
  if (proposal.action !== 'write' && proposal.action !== 'none') return { ...proposal, workload };
  const write = proposal.action === 'write' ? proposal : undefined;
  const referrers = await findReferrers(workload);
  const paused = [workload, ...referrers].find(({ object }) => isPaused(object));
  if (paused) {
    const reason = `the Rollout ${paused.name}, which uses its template, is paused`;
    return write ? { action: 'leave', workload, reason } : { action: 'none', workload };
  }
  if (write?.changesTemplate) return restartEntry(planner, workload, referrers, write);
  const { state, detail } = combinedProgress(workload, referrers);
  const isUnfinished = (state === 'rolling' || state === 'failed') && (await operation.mayHaveStarted(workload));
  if (!write && !isUnfinished) return { action: 'none', workload };
  return { action: 'step', workload, referrers, write, unfinished: isUnfinished ? detail : undefined, pods: [] };
}

export async function restartEntry(
  { client, costOf }: Planner,
  workload: LiveWorkload,
  referrers: readonly LiveWorkload[],
  write: PlannedWrite,
): Promise<Entry> {
  const all = [workload, ...referrers];
  const podsOfEach = await Promise.all(all.map((one) => podsToReplace(client, one)));
  const pods = podsOfEach.every((own) => own !== undefined) ? podsOfEach.flat() : undefined;
  const step = { action: 'step', workload, referrers, write, unfinished: undefined, pods } as const;
  const rolling = all.filter((_, index) => podsOfEach[index]?.length !== 0);
  if (rolling.length === 0) return step;
  const { graveRisks, whySkipped } = await costOf({ workload, result: write.result, rolling });
  return whySkipped ? { action: 'leave', workload, reason: whySkipped } : { ...step, graveRisks };
}

async function podsToReplace(client: ClusterClient, workload: LiveWorkload): Promise<PlannedStep['pods']> {
  const { object, served } = workload;
  const { strategy, partition } = paceOf(object, served.kind);
  if (strategy === 'OnDelete' || (hasKnownController(served.kind) && desiredPods(object, served.kind) === 0)) return [];
  const pods = await listPods(client, workload);
  // A StatefulSet's partition counts ordinals. Other kinds choose for themselves which pods stay.
  const first = Number(getIn(object, ['spec', 'ordinals', 'start']) ?? 0) + partition;
  const stays = ({ name }: PodState): boolean => Number(/\d+$/.exec(name)?.[0]) < first;
  return served.kind.behavesLike === 'StatefulSet' ? pods?.filter((pod) => !stays(pod)) : pods;
}

/** Runs `work` on each item, `limit` at a time. After a failure it starts no more, and lets the rest end first. */
export async function inParallel<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  limit: number,
  work: (item: Item) => Promise<void>,
): Promise<void> {
  const running = new Set<Promise<unknown>>();
  const failures: unknown[] = [];
  try {
    for await (const item of items) {
      if (running.size >= limit) await Promise.race(running);
      if (failures.length > 0) break;
      const task: Promise<unknown> = work(item)
        .catch((error) => failures.push(error))
        .finally(() => running.delete(task));
      running.add(task);
    }
  } finally {
    await Promise.all(running);
  }
  if (failures.length > 0) throw failures[0];
}
