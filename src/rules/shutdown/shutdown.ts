/**
 * shutdown: the sleep, the drain and the grace period add up.
 *
 * An omitted grace is sized to fit what the pod needs. A written grace is kept, and we add only what is known to fit.
 */
import { allContainers, type Container, KUBERNETES_GRACE_SECONDS } from '../../workload/pod.ts';
import { listNames } from '../../workload/wording.ts';
import { type FieldValue, type Rule, type RuleInput, schemaLacks, stillNeeded } from '../rule.ts';
import { autoGraceSeconds, describeDrain, drainSeconds, graceForDrain, reserveSeconds } from './budget.ts';
import { channelName, channelOf, type DrainTargets, drainInjection, findDrainTargets } from './drain.ts';
import { profileOf } from './owner-drain.ts';
import {
  findContradiction,
  findEarlySidecar,
  findSuspectDrain,
  type OwnerShutdown,
  readOwnerShutdown,
  sidecarStay,
} from './owner-shutdown.ts';
import { probeGraceOf, WRITTEN_GRACE, whyPodHasNoRoom, whyProbeHasNoRoom } from './room.ts';
import { isGrace, SHUTDOWN_CODES, type ShutdownInjection, type ShutdownRuling } from './rulings.ts';
import { type DrainSetting, SHUTDOWN_DEFAULTS, type ShutdownSettings, shutdownKeys } from './settings.ts';
import { findSleepers, type Sleepers, sleepInjection } from './sleep.ts';

export const shutdown: Rule<'shutdown', ShutdownSettings, typeof SHUTDOWN_CODES, ShutdownInjection> = {
  name: 'shutdown',
  summary: 'The shutdown budget, in seconds: drain = grace - preStop - stop - margin.',
  defaults: SHUTDOWN_DEFAULTS,
  keys: shutdownKeys,
  codes: SHUTDOWN_CODES,
  hazards: ['envFrom', 'inPlace', WRITTEN_GRACE],
  sectionOf: (kind, code) => [
    ...kind.template,
    'spec',
    /^grace-|-no-room$|-written-grace$|^timings-/.test(code) ? 'terminationGracePeriodSeconds' : 'containers',
  ],
  adds: { purpose: 'Time to finish requests', toPods: 'shutdown timings', plan, keep },
};

function plan(input: RuleInput, settings: ShutdownSettings): ShutdownRuling[] {
  const drain = settings.drain === 'none' ? undefined : settings.drain;
  const owner = readOwnerShutdown(input, settings);
  const sleepers: Sleepers = settings.preStopSeconds > 0 ? findSleepers(input, owner.hooks) : { containers: [] };
  const targets = drainTargets(input, drain, owner);

  const probeGrace = targets.containers.reduce((least, each) => Math.min(least, probeGraceOf(each)), Infinity);
  const leastForDrain = (ours: number): number =>
    graceForDrain(settings, settings.minDrainSeconds, Math.max(ours, owner.hooks.sleep));
  const fixedGrace = input.writtenGrace ?? (input.prunedFields?.has('grace') ? KUBERNETES_GRACE_SECONDS : undefined);
  const fitsSleepAndDrain = Math.min(fixedGrace ?? Infinity, probeGrace) >= leastForDrain(settings.preStopSeconds);
  const drained = fitsSleepAndDrain ? targets.containers : [];
  const wanted = { input, settings, owner, sleepers: sleepers.containers, drained };

  // What a probe's own grace has no room for must not size the pod's.
  const withheldSleep = sleepers.withheld ?? whyProbeHasNoRoom(wanted);
  const wantedSleep = sleepers.containers.length > 0 && !withheldSleep ? settings.preStopSeconds : 0;
  const passesDrain = targets.containers.length > 0 && probeGrace >= leastForDrain(wantedSleep);
  const grace = fixedGrace ?? sizeGrace(input, settings, owner, wantedSleep, passesDrain);

  const noSleep = wantedSleep > 0 ? whyPodHasNoRoom(wanted, grace) : withheldSleep;
  const ourSleep = noSleep ? 0 : wantedSleep;
  const sleep = Math.max(ourSleep, owner.hooks.sleep);
  const passed = drain && passDrain(settings, drain, targets.containers, grace, probeGrace, sleep);
  const ourDrain = passed?.values ? drainSeconds(settings, Math.min(grace, probeGrace), sleep) : 0;
  // No longer than leaves the sidecar its own stop time, so that following the advice does not move the grace.
  const busyFor = Math.min(
    sleep + Math.max(settings.stopSeconds, owner.drain ?? 0, ourDrain),
    grace - settings.stopSeconds,
  );
  return [
    ...targets.withheld,
    ourSleep > 0 ? addSleep(sleepers.containers, ourSleep) : noSleep,
    graceRuling(input, settings, grace, sleep),
    passed,
    findContradiction(input, owner, grace),
    findSuspectDrain(owner),
    sleep > 0 ? findEarlySidecar(input, owner, busyFor) : undefined,
  ].filter((ruling) => ruling !== undefined);
}

/** The API server rejects a sleep that is longer than the grace period. */
function keep({ template, writtenGrace }: RuleInput, had: readonly FieldValue[]): ShutdownRuling[] {
  const grace = had.find(isGrace);
  const outlastsDefault = ({ lifecycle }: Container): boolean =>
    (lifecycle?.preStop?.sleep?.seconds ?? 0) > KUBERNETES_GRACE_SECONDS;
  if (!grace || writtenGrace !== undefined || !allContainers(template.spec).some(outlastsDefault)) return [];
  return [{ ...stillNeeded(`grace period ${grace.seconds}s`, 'sleep'), values: [grace] }];
}

function drainTargets(input: RuleInput, drain: DrainSetting | undefined, owner: OwnerShutdown): DrainTargets {
  if (!drain) return { containers: [], withheld: [] };
  const { customHookOn } = owner.hooks;
  if (customHookOn === undefined) return findDrainTargets(input, drain, owner.drains);
  const message = `no drain timeout: the owner's preStop hook on ${customHookOn} takes an unknown part of the grace period`;
  return { containers: [], withheld: [{ code: 'drain-owner-hook', message }] };
}

function sizeGrace(
  input: RuleInput,
  settings: ShutdownSettings,
  owner: OwnerShutdown,
  ourSleep: number,
  passesDrain: boolean,
): number {
  const stay = sidecarStay(input, owner, ourSleep);
  const forSidecars = stay > 0 ? stay + settings.stopSeconds : 0;
  // The cap never takes a pod below what it had.
  const cap = Math.max(settings.maxGraceSeconds, KUBERNETES_GRACE_SECONDS);
  return Math.min(Math.max(graceForApp(settings, owner, ourSleep, passesDrain), forSidecars), cap);
}

function graceForApp(settings: ShutdownSettings, owner: OwnerShutdown, ourSleep: number, passesDrain: boolean): number {
  const sleep = Math.max(ourSleep, owner.hooks.sleep);
  const addsNothing = ourSleep === 0 && !passesDrain;
  const defaultIsEnough = sleep + (owner.drain ?? reserveSeconds(settings)) <= KUBERNETES_GRACE_SECONDS;
  const ownerNeedsNothing = sleep === 0 && owner.drain === undefined;
  const { graceSeconds } = settings;
  if (graceSeconds === 'auto' && addsNothing && (defaultIsEnough || ownerNeedsNothing)) return KUBERNETES_GRACE_SECONDS;

  const needs = [
    graceSeconds === 'auto' ? autoGraceSeconds(settings, sleep, passesDrain) : graceSeconds,
    graceForDrain(settings, Math.max(owner.drain ?? 0, passesDrain ? settings.minDrainSeconds : 0), sleep),
  ];
  // What cannot be measured keeps at least the time that it had without us.
  if (owner.unreadableDrain || owner.hooks.customHookOn) needs.push(sleep + KUBERNETES_GRACE_SECONDS);
  return Math.max(...needs);
}

function addSleep(containers: readonly Container[], seconds: number): ShutdownRuling {
  const names = listNames(containers.map((container) => container.name));
  return {
    code: 'sleep-added',
    message: `preStop sleep ${seconds}s on ${names}: endpoints drain before SIGTERM`,
    values: containers.map((container) => sleepInjection(container, seconds)),
  };
}

function graceRuling(
  input: RuleInput,
  settings: ShutdownSettings,
  grace: number,
  sleep: number,
): ShutdownRuling | undefined {
  if (input.writtenGrace !== undefined) {
    const asked = settings.graceSeconds;
    if (asked === 'auto' || asked === grace) return undefined;
    return { code: 'grace-owner-set', message: `grace period not set to ${asked}s: the owner's ${grace}s stays` };
  }
  if (grace === KUBERNETES_GRACE_SECONDS) return schemaLacks(input, 'grace');
  const after = sleep > 0 ? `: ${grace - sleep}s are left after the ${sleep}s sleep` : '';
  return {
    code: 'grace-set',
    message: `grace period ${grace}s${after}`,
    values: [{ field: 'grace', seconds: grace }],
  };
}

function passDrain(
  settings: ShutdownSettings,
  drain: DrainSetting,
  containers: readonly Container[],
  podGrace: number,
  probeGrace: number,
  sleep: number,
): ShutdownRuling | undefined {
  if (containers.length === 0) return undefined;
  const grace = Math.min(podGrace, probeGrace);
  const seconds = drainSeconds(settings, grace, sleep);
  const sum = describeDrain(settings, grace, sleep);
  const { minDrainSeconds } = settings;
  if (seconds < minDrainSeconds) {
    const enough = graceForDrain(settings, minDrainSeconds, sleep);
    const advice = `raise the ${probeGrace < enough ? "probe's grace" : 'grace'} to ${enough}`;
    return {
      code: 'drain-no-room',
      message: `no drain timeout: ${sum}, and it needs ${minDrainSeconds}s or more; ${advice}`,
    };
  }
  const channel = channelOf(drain);
  const names = containers.map(({ name }) => name);
  const accepted = Math.min(seconds, profileOf(drain)?.maxSeconds ?? seconds);
  return {
    code: 'drain-added',
    message: `${channelName(channel)} on ${listNames(names)}: ${sum}${accepted < seconds ? `, capped at the program's limit of ${accepted}s` : ''}`,
    values: names.map((name) => drainInjection(channel, name, accepted)),
  };
}
