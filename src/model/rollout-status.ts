/** Whether a rollout is done, by the workload's status. Mirrors `kubectl rollout status`. */
import { isObject } from '../workload/json.ts';
import { hasKnownController, type Kind } from '../workload/kinds.ts';
import type { KubeObject } from '../workload/types.ts';
import { desiredPods, paceOf } from './pace.ts';

export interface RolloutStatus {
  /** `unreported`: a custom kind whose status does not say which generation it describes. */
  readonly state: 'done' | 'rolling' | 'failed' | 'unreported';
  readonly detail: string;
}

interface Status {
  readonly conditions?: readonly { type?: string; reason?: string; lastUpdateTime?: string }[];
  readonly [field: string]: unknown;
}

const DONE: RolloutStatus = { state: 'done', detail: 'rolled out' };

/** `written` is the object as our write left it: a failure that it already showed belongs to an earlier rollout. */
export function rolloutStatusOf(object: KubeObject, kind: Kind, written?: KubeObject): RolloutStatus {
  const status = statusOf(object);
  if (!hasKnownController(kind) && status.observedGeneration === undefined) {
    return { state: 'unreported', detail: 'its status does not report on rollouts' };
  }
  // Argo Rollouts gives the generation as a string.
  if (!(Number(status.observedGeneration) >= (object.metadata?.generation ?? 0))) {
    return rolling('waiting for its controller to see the change');
  }
  const missed = missedDeadline(status);
  if (missed && missed !== (written && missedDeadline(statusOf(written)))) {
    return { state: 'failed', detail: 'the rollout passed its progressDeadlineSeconds' };
  }
  if (!hasKnownController(kind) && typeof status.phase === 'string' && Object.hasOwn(PHASES, status.phase))
    return phaseProgress(status);
  const { strategy, partition } = paceOf(object, kind);
  return strategy === 'OnDelete' ? DONE : podProgress(podCounts(status, kind), desiredPods(object, kind), partition);
}

/** Argo Rollouts sums its state up in a phase. `Paused` is a step of the rollout, which may go on by itself. */
const PHASES: Readonly<Record<string, RolloutStatus['state']>> = {
  Healthy: 'done',
  Degraded: 'failed',
  Progressing: 'rolling',
  Paused: 'rolling',
};

function phaseProgress({ phase, message }: Status): RolloutStatus {
  const state = PHASES[String(phase)] ?? 'rolling';
  return state === 'done' ? DONE : { state, detail: message ? `${phase}: ${message}` : String(phase) };
}

interface PodCounts {
  readonly total: number;
  readonly updated: number;
  readonly available: number;
}

function podCounts(status: Status, kind: Kind): PodCounts {
  if (kind.behavesLike === 'DaemonSet') {
    const updated = count(status, 'updatedNumberScheduled');
    return { total: count(status, 'currentNumberScheduled'), updated, available: count(status, 'numberAvailable') };
  }
  const available = count(
    status,
    'availableReplicas' in status || hasKnownController(kind) ? 'availableReplicas' : 'readyReplicas',
  );
  return { total: count(status, 'replicas'), updated: count(status, 'updatedReplicas'), available };
}

function podProgress({ total, updated, available }: PodCounts, desired: number, partition: number): RolloutStatus {
  const toUpdate = Math.max(desired - partition, 0);
  const pods = (count: number): string => (count === 1 ? 'pod' : 'pods');
  if (updated < toUpdate) return rolling(`${updated} of ${toUpdate} ${pods(toUpdate)} updated`);
  if (total > desired) return rolling(`${total - desired} old ${pods(total - desired)} still running`);
  if (available < desired) return rolling(`${available} of ${desired} ${pods(desired)} available`);
  return DONE;
}

/** When the controller gave up on the rollout, if it has. */
function missedDeadline({ conditions }: Status): string | undefined {
  const found = Array.isArray(conditions) && conditions.find((each) => each?.reason === 'ProgressDeadlineExceeded');
  return found ? String(found.lastUpdateTime) : undefined;
}

function statusOf(object: KubeObject): Status {
  return isObject(object.status) ? object.status : {};
}

/** A status leaves zeros out. */
function count(status: Status, field: string): number {
  return Number(status[field] ?? 0);
}

function rolling(detail: string): RolloutStatus {
  return { state: 'rolling', detail };
}
