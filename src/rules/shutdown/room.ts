/**
 * Whether a grace period has room for our sleep, whose time comes out of it.
 *
 * Hazard `writtenGrace`: a program may need all of a grace that its owner wrote. Only a known drain timeout shows that
 * it does not.
 */
import { type Container, KUBERNETES_GRACE_SECONDS, nativeSidecars } from '../../workload/pod.ts';
import type { RuleInput } from '../rule.ts';
import { type OwnerShutdown, settingName } from './owner-shutdown.ts';
import type { ShutdownRuling } from './rulings.ts';
import type { ShutdownSettings } from './settings.ts';

export const WRITTEN_GRACE = 'writtenGrace';

export interface WantedSleep {
  readonly input: RuleInput;
  readonly settings: ShutdownSettings;
  readonly owner: OwnerShutdown;
  readonly sleepers: readonly Container[];
  /** The containers that we pass a drain timeout, which is sized to follow the sleep. */
  readonly drained: readonly Container[];
}

/** A container that fails a probe is stopped within the probe's own grace period, where it has one. Its hook runs then too. */
export function probeGraceOf({ livenessProbe, startupProbe }: Container): number {
  return Math.min(
    livenessProbe?.terminationGracePeriodSeconds ?? Infinity,
    startupProbe?.terminationGracePeriodSeconds ?? Infinity,
  );
}

export function whyProbeHasNoRoom(wanted: WantedSleep): ShutdownRuling | undefined {
  for (const container of wanted.sleepers) {
    const grace = probeGraceOf(container);
    if (grace === Infinity) continue;
    const drain = wanted.owner.drains.get(container.name)?.seconds;
    const noRoom = whyNoRoom(wanted.settings, "probe's grace", grace, drain, mayNeedAllOfIt(wanted, container));
    if (noRoom) return noRoom;
  }
  return undefined;
}

export function whyPodHasNoRoom(wanted: WantedSleep, grace: number): ShutdownRuling | undefined {
  const { input, settings, owner, sleepers } = wanted;
  const isWritten = input.writtenGrace !== undefined;
  if (owner.unreadableDrain && (isWritten || grace - settings.preStopSeconds < KUBERNETES_GRACE_SECONDS)) {
    return {
      code: 'sleep-unknown-drain',
      message: `no sleep: the owner's drain timeout cannot be read (${settingName(owner.unreadableDrain)}), and a sleep might cut it short`,
    };
  }
  // A native sidecar is told to stop after the others have, so their sleep delays it too.
  const delayed = [...sleepers, ...nativeSidecars(input.template.spec)];
  const mayNeedAll = delayed.some((container) => mayNeedAllOfIt(wanted, container));
  if (mayNeedAll && !isWritten && input.prunedFields?.has('grace')) {
    const message = `no sleep: it would take ${settings.preStopSeconds}s of the default grace of ${grace}s, which steadyroll cannot raise here`;
    return { code: 'sleep-no-room', message };
  }
  return whyNoRoom(settings, 'grace', grace, owner.drain, isWritten && mayNeedAll);
}

/** The owner wrote the grace for their own containers, and not for one that a webhook injects. */
function mayNeedAllOfIt({ input, owner, drained }: WantedSleep, container: Container): boolean {
  if (input.allow.includes(WRITTEN_GRACE) || input.isInjected(container.name)) return false;
  return owner.drains.get(container.name)?.seconds === undefined && !drained.includes(container);
}

/** What must be left after the sleep: a known drain with its stop time, and never nothing. */
function neededAfterSleep({ stopSeconds }: ShutdownSettings, drain: number | undefined): number {
  return Math.max(drain === undefined ? 0 : stopSeconds + drain, 1);
}

/** The grace that holds a sleep, and still leaves a program the `had` seconds that it has today. */
export function graceWithSleep(settings: ShutdownSettings, sleep: number, had: number, drain?: number): number {
  return sleep + Math.max(had, neededAfterSleep(settings, drain));
}

function whyNoRoom(
  settings: ShutdownSettings,
  what: string,
  grace: number,
  drain: number | undefined,
  isHazard: boolean,
): ShutdownRuling | undefined {
  const { preStopSeconds: sleep, stopSeconds } = settings;
  const left = grace - sleep;
  const fits = left >= neededAfterSleep(settings, drain);
  if (fits && !isHazard) return undefined;

  const enough = graceWithSleep(settings, sleep, isHazard || drain === undefined ? grace : 0, drain);
  const advice = `raise the ${what} to ${enough}${isHazard ? ` and allow ${WRITTEN_GRACE}` : ''}`;
  if (fits) {
    const message = `no sleep: it would take ${sleep}s of the ${what} of ${grace}s that the owner wrote; ${advice}`;
    return { code: 'sleep-written-grace', message };
  }
  const result = left <= 0 ? 'no time to stop' : `too little to drain (${drain}s) and stop (${stopSeconds}s)`;
  const message = `no sleep: a ${sleep}s sleep in the ${what} of ${grace}s leaves ${result}; ${advice}`;
  return { code: 'sleep-no-room', message };
}
