import { KUBERNETES_GRACE_SECONDS } from '../../workload/pod.ts';
import type { FieldValue, RuleInput } from '../rule.ts';
import { channelOf, secondsIn } from './drain.ts';
import { readOwnerShutdown } from './owner-shutdown.ts';
import { isDrain, isGrace } from './rulings.ts';
import type { ShutdownSettings } from './settings.ts';

/** How a pod spends its grace period, in seconds: the sleep, then stop, drain and margin, and SIGKILL at `grace`. */
export interface Timeline {
  readonly grace: number;
  readonly graceFrom: 'owner' | 'steadyroll' | 'default';
  /** The longest plain sleep of any container. */
  readonly sleep: number;
  /** `hook`: the owner has a hook that takes an unknown time. */
  readonly sleepFrom: 'owner' | 'steadyroll' | 'hook' | 'none';
  readonly stop: number;
  /** The longest drain timeout of any container. Absent when there is none, or it cannot be read. */
  readonly drain?: number | undefined;
  readonly drainFrom: 'owner' | 'steadyroll' | 'none';
  readonly margin: number;
}

/** The shutdown of the owner's pod, once it has the `planned` values. */
export function timelineOf(input: RuleInput, settings: ShutdownSettings, planned: readonly FieldValue[]): Timeline {
  const owner = readOwnerShutdown(input, settings);
  const passed = planned.find(isDrain);
  const ourDrain = passed && settings.drain !== 'none' ? secondsIn(channelOf(settings.drain), passed) : undefined;
  const ourGrace = planned.find(isGrace)?.seconds;
  const grace = input.writtenGrace ?? ourGrace ?? KUBERNETES_GRACE_SECONDS;
  const ourSleep = planned.some(({ field }) => field === 'sleep') ? settings.preStopSeconds : 0;
  const sleep = Math.max(ourSleep, owner.hooks.sleep);
  const sleeper = ourSleep > owner.hooks.sleep ? 'steadyroll' : sleep > 0 ? 'owner' : 'none';
  const sizedBy = ourGrace === undefined ? 'default' : 'steadyroll';
  const ownerDrains = owner.drain !== undefined || owner.unreadableDrain ? 'owner' : 'none';
  return {
    grace,
    graceFrom: input.writtenGrace === undefined ? sizedBy : 'owner',
    sleep,
    sleepFrom: owner.hooks.customHookOn === undefined ? sleeper : 'hook',
    stop: settings.stopSeconds,
    drain: ourDrain ?? owner.drain,
    drainFrom: passed ? 'steadyroll' : ownerDrains,
    margin: settings.marginSeconds,
  };
}
