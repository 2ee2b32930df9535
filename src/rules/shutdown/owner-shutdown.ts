/** The shutdown that an owner has arranged, by hooks, drain timeouts and sidecars, and what is wrong with it. */

import { type Container, type Hook, hasHook, nativeSidecars } from '../../workload/pod.ts';
import { excerpt } from '../../workload/wording.ts';
import { labelsOfNamespace, type RuleInput } from '../rule.ts';
import { parseSeconds } from './duration.ts';
import { MAX_GUESSED_SECONDS, type OwnerDrain, readOwnerDrain } from './owner-drain.ts';
import type { ShutdownRuling } from './rulings.ts';
import type { ShutdownSettings } from './settings.ts';
import { expectedSidecars, type Sidecar } from './sidecars.ts';

export interface OwnerHooks {
  /** The longest plain sleep, or 0. */
  readonly sleep: number;
  /** A container whose hook is more than a sleep, and so takes an unknown time. */
  readonly customHookOn?: string | undefined;
  /** A container that sleeps 0 s, which is how an owner says "no sleep". */
  readonly zeroSleepOn?: string | undefined;
  /** The longest plain sleep of an injected container. Its hook says nothing of what the owner wants for the app. */
  readonly injectedSleep: number;
}

function readHooks(containers: readonly Container[], { isInjected }: RuleInput): OwnerHooks {
  let sleep = 0;
  let injectedSleep = 0;
  let customHookOn: string | undefined;
  let zeroSleepOn: string | undefined;
  for (const container of containers) {
    if (!hasHook(container)) continue;
    const seconds = sleepOf(container);
    if (isInjected(container.name)) injectedSleep = Math.max(injectedSleep, seconds ?? 0);
    else if (seconds === undefined) customHookOn ??= container.name;
    else if (seconds === 0) zeroSleepOn ??= container.name;
    else sleep = Math.max(sleep, seconds);
  }
  return { sleep, customHookOn, zeroSleepOn, injectedSleep };
}

const SLEEP_COMMAND = /^(?:(?:\S*\/)?(?:ba|a|da)?sh -\w*c )?(?:exec )?(?:\S*\/)?sleep (\S+?);?$/;

/** Undefined unless the container's hook is a plain sleep. */
export function sleepOf({ lifecycle }: Container): number | undefined {
  const hook: Hook = lifecycle?.preStop ?? {};
  if (hook.sleep) return Number(hook.sleep.seconds ?? 0);
  const command = hook.exec?.command;
  const line = Array.isArray(command) ? command.join(' ').trim() : '';
  const duration = line.length < 100 ? SLEEP_COMMAND.exec(line)?.[1] : undefined;
  return duration === undefined ? undefined : parseSeconds(duration);
}

export interface OwnerShutdown {
  readonly hooks: OwnerHooks;
  readonly drains: ReadonlyMap<string, OwnerDrain>;
  /** The longest drain that can be read. */
  readonly drain: number | undefined;
  /** The name of a drain that cannot. */
  readonly unreadableDrain: string | undefined;
  readonly sidecars: readonly Sidecar[];
}

export function readOwnerShutdown(input: RuleInput, settings: ShutdownSettings): OwnerShutdown {
  const { template, writtenGrace, facts, namespace } = input;
  const containers = [...template.spec.containers, ...nativeSidecars(template.spec)];
  const setting = settings.drain === 'none' ? undefined : settings.drain;
  const chosenGrace = writtenGrace ?? (settings.graceSeconds === 'auto' ? undefined : settings.graceSeconds);
  const drains = new Map<string, OwnerDrain>();
  let drain: number | undefined;
  let unreadableDrain: string | undefined;
  for (const container of containers) {
    const own = readOwnerDrain(container, setting, chosenGrace);
    if (!own) continue;
    drains.set(container.name, own);
    unreadableDrain ??= own.unreadable;
    if (own.seconds !== undefined) drain = Math.max(drain ?? 0, own.seconds);
  }
  const knowsLabels = facts.namespaceLabels ?? facts.assumedNamespaceLabels;
  const sidecars = expectedSidecars(template, knowsLabels && labelsOfNamespace(facts, namespace));
  return { hooks: readHooks(containers, input), drains, drain, unreadableDrain, sidecars };
}

/** Our sleep reaches a sidecar only where it is in the template, or where we are given the Pod. */
const sleepsToo = (input: RuleInput, sidecar: Sidecar): boolean => sidecar.present || input.onPod === true;

/** When the last sidecar that was told how long to stay leaves, in seconds from the delete. */
export function sidecarStay(input: RuleInput, owner: OwnerShutdown, ourSleep: number): number {
  let latest = owner.hooks.injectedSleep;
  for (const sidecar of owner.sidecars) {
    const start = sleepsToo(input, sidecar) && !sidecar.staysByHook ? ourSleep : 0;
    if (sidecar.stayIsSet) latest = Math.max(latest, start + (sidecar.staySeconds ?? 0));
  }
  return latest;
}

/** The outlook words the same trouble as a risk, and so needs the two halves of the message. */
export interface AdvisedRuling extends ShutdownRuling {
  readonly fact: string;
  readonly advice: string;
}

/** `needed` is how long after the delete the app may still use the network. */
export function findEarlySidecar(input: RuleInput, owner: OwnerShutdown, needed: number): AdvisedRuling | undefined {
  const early = owner.sidecars.find(
    (sidecar) => !sidecar.outlastsApp && !sleepsToo(input, sidecar) && (sidecar.staySeconds ?? needed) < needed,
  );
  if (!early) return undefined;
  const fact = `${early.mesh}'s classic sidecar gets no sleep and leaves after ${early.staySeconds}s`;
  const advice = `use a native sidecar, target: pod in the policy, or the pod annotation ${early.remedy(needed)}`;
  return { code: 'sidecar-leaves-early', message: `${fact}: ${advice}`, fact, advice };
}

/** Each container's own sleep and drain run one after the other, whatever the other containers do. */
export function findContradiction(input: RuleInput, owner: OwnerShutdown, grace: number): AdvisedRuling | undefined {
  const killed = (who: string, sum: string): AdvisedRuling => {
    const fact = `${who} is killed before it can exit: ${sum} does not fit in a grace of ${grace}s`;
    const advice = 'raise the grace';
    return { code: 'timings-contradict', message: `${fact}; ${advice}`, fact, advice };
  };
  const stay = sidecarStay(input, owner, 0);
  if (stay > 0 && stay >= grace) return killed('a sidecar', `a wait of ${stay}s`);
  if (owner.hooks.sleep === 0 && owner.drain === undefined) return undefined;
  for (const container of input.template.spec.containers) {
    const sleep = sleepOf(container) ?? 0;
    const drain = owner.drains.get(container.name)?.seconds ?? 0;
    if (sleep + drain <= grace && (sleep === 0 || sleep < grace)) continue;
    const parts = [sleep > 0 && `sleep ${sleep}s`, drain > 0 && `drain ${drain}s`];
    return killed(container.name, parts.filter(Boolean).join(' + '));
  }
  return undefined;
}

/** A setting's name is user text of any length. */
export const settingName = (name: string): string => excerpt(name, 80);

export function findSuspectDrain({ drains }: OwnerShutdown): ShutdownRuling | undefined {
  for (const [container, { zero }] of drains) {
    if (!zero) continue;
    const message = `${settingName(zero)} is 0 on ${container}: open requests get no time to finish, unless the program reads 0 as no limit; set a time`;
    return { code: 'drain-zero', message };
  }
  for (const [container, { doubtful }] of drains) {
    if (!doubtful) continue;
    const message = `${settingName(doubtful)} on ${container} is over ${MAX_GUESSED_SECONDS}s and may not be a drain timeout; if it is, set a grace period longer than it`;
    return { code: 'drain-doubtful', message };
  }
  return undefined;
}
