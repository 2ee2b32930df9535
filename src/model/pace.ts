/**
 * How many pods a roll may add and take. Mirrors `ResolveFenceposts` of the Deployment controller, `SurgeCount` and
 * `UnavailableCount` of the DaemonSet controller, and `getStatefulSetMaxUnavailable`.
 */
import { getIn } from '../workload/json.ts';
import { type Behaviour, type Kind, KNOWN_KINDS, type SurgeValues } from '../workload/kinds.ts';
import type { IntOrPercent, KubeObject } from '../workload/types.ts';
import { isRolling, scaledCount, surgeValuesOf } from '../workload/workload.ts';

/** In pods. */
export interface Limits {
  readonly maxSurge: number;
  readonly maxUnavailable: number;
}

export interface Pace extends Limits {
  readonly strategy: 'RollingUpdate' | 'Recreate' | 'OnDelete';
  /** How many pods stay on the old revision. */
  readonly partition: number;
  readonly minReadySeconds: number;
}

/** Kubernetes and OpenKruise keep these settings in the strategy or in its `rollingUpdate`. */
function strategySetting(object: KubeObject, key: string): unknown {
  return ['strategy', 'updateStrategy']
    .map((name) => getIn(object, ['spec', name]))
    .flatMap((strategy) => [getIn(strategy, [key]), getIn(strategy, ['rollingUpdate', key])])
    .find((value) => value != null);
}

export const isPaused = (object: KubeObject): boolean =>
  getIn(object, ['spec', 'paused']) === true || strategySetting(object, 'paused') === true;

export function desiredPods(object: KubeObject, kind: Kind): number {
  if (kind.behavesLike === 'DaemonSet') return Number(getIn(object, ['status', 'desiredNumberScheduled']) ?? 0);
  const replicas = getIn(object, kind.replicas ?? ['spec', 'replicas']);
  return typeof replicas === 'number' ? replicas : 1;
}

/** With no values, it is Kubernetes' default. What a later tool fills in counts as 0. */
export function limitsOf(behaviour: Behaviour, pods: number, values: SurgeValues = {}): Limits {
  const defaults = KNOWN_KINDS.find(({ kind }) => kind === behaviour)?.strategy?.defaults;
  const scaled = (name: keyof SurgeValues, rounding: 'up' | 'down'): number =>
    scaledCount(values[name] ?? defaults?.[name] ?? 0, pods, rounding) || 0;
  const isPerNode = behaviour === 'DaemonSet';
  const maxSurge = scaled('maxSurge', 'up');
  const maxUnavailable = scaled('maxUnavailable', isPerNode ? 'up' : 'down');
  if (maxSurge === 0) return { maxSurge, maxUnavailable: Math.max(maxUnavailable, 1) };
  return { maxSurge, maxUnavailable: isPerNode ? 0 : maxUnavailable };
}

export function paceOf(object: KubeObject, kind: Kind, pods: number = desiredPods(object, kind)): Pace {
  const type = strategySetting(object, 'type');
  const strategy = type === 'Recreate' || type === 'OnDelete' ? type : 'RollingUpdate';
  return {
    strategy,
    ...(strategy === 'RollingUpdate'
      ? rollingLimits(object, kind, pods)
      : { maxSurge: 0, maxUnavailable: strategy === 'Recreate' ? pods : 0 }),
    partition: scaledCount((strategySetting(object, 'partition') ?? 0) as IntOrPercent, pods, 'up') || 0,
    minReadySeconds: Number(getIn(object, ['spec', 'minReadySeconds'])) || 0,
  };
}

function rollingLimits(object: KubeObject, kind: Kind, pods: number): Limits {
  const { behavesLike, strategy } = kind;
  if (!strategy) {
    return limitsOf(behavesLike, pods, { maxUnavailable: strategySetting(object, 'maxUnavailable') as IntOrPercent });
  }
  // Blue-green and routed traffic keep every old pod until the new ones serve.
  if (behavesLike === 'Deployment' && !isRolling(object, kind)) return { maxSurge: pods, maxUnavailable: 0 };
  const { maxSurge = strategy.defaults?.maxSurge, maxUnavailable = strategy.defaults?.maxUnavailable } = surgeValuesOf(
    object,
    kind,
  );
  return limitsOf(behavesLike, pods, { maxSurge, maxUnavailable });
}
