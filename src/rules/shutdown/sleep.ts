/** Which containers should sleep before SIGTERM, leaving aside whether the grace period has room for it. */
import { isEmpty } from '../../workload/json.ts';
import { type Container, hasHook, nativeSidecars } from '../../workload/pod.ts';
import { type RuleInput, schemaLacks } from '../rule.ts';
import { replacesInPlace } from '../surge/surge.ts';
import type { OwnerHooks } from './owner-shutdown.ts';
import type { ShutdownRuling, SleepInjection } from './rulings.ts';

/** `preStop.sleep` is on by default from Kubernetes 1.30. Before that the write would be rejected. */
export const NATIVE_SLEEP_MINOR_VERSION = 30;

export interface Sleepers {
  readonly containers: readonly Container[];
  readonly withheld?: ShutdownRuling | undefined;
}

export function findSleepers(input: RuleInput, hooks: OwnerHooks): Sleepers {
  // All of them, so that a proxy does not leave before the program that uses it.
  const containers = input.template.spec.containers.filter((container) => !hasHook(container));
  const withheld = reasonToWithhold(input, hooks, containers.length === 0);
  return withheld ? { containers: [], withheld } : { containers };
}

function reasonToWithhold(input: RuleInput, hooks: OwnerHooks, allHaveHooks: boolean): ShutdownRuling | undefined {
  const { spec } = input.template;
  const hookOn = hooks.customHookOn ?? hooks.zeroSleepOn ?? (allHaveHooks ? spec.containers[0]?.name : undefined);
  if (hookOn !== undefined) {
    return { code: 'sleep-owner-hook', message: `no sleep: the owner wrote a preStop hook on ${hookOn}` };
  }
  if (!spec.containers.some(serves) && !nativeSidecars(spec).some(serves)) {
    return { code: 'sleep-not-serving', message: 'no sleep: no container declares a port or a readiness probe' };
  }
  if (input.strategyType === 'Recreate' && !input.rolling) {
    return { code: 'sleep-recreate', message: 'no sleep: under Recreate it would only make the outage longer' };
  }
  const gap = input.allow.includes('inPlace') ? undefined : whyInPlace(input);
  if (gap) {
    const message = `no sleep: ${gap}, so it would only make the gap longer (to add it anyway, allow inPlace)`;
    return { code: 'sleep-in-place', message };
  }
  const { minorVersion } = input.facts;
  if (minorVersion < NATIVE_SLEEP_MINOR_VERSION) {
    const needs = `preStop.sleep needs Kubernetes 1.${NATIVE_SLEEP_MINOR_VERSION}`;
    return { code: 'sleep-unsupported', message: `no sleep: ${needs}, and this cluster runs 1.${minorVersion}` };
  }
  return schemaLacks(input, 'sleep');
}

/** The sleep keeps a pod serving while traffic moves to another. Here there is none to move to. */
function whyInPlace(input: RuleInput): string | undefined {
  const { kind, replicas } = input;
  const perNode = kind.behavesLike === 'DaemonSet';
  if (!perNode && (replicas !== 1 || !kind.replicas)) return undefined;
  if (!replacesInPlace(input)) return undefined;
  return perNode
    ? "each node's pod stops before its successor starts"
    : 'the only pod stops before its successor starts';
}

export function serves(container: Container): boolean {
  return !!container.ports?.length || container.readinessProbe != null;
}

export function sleepInjection({ name, lifecycle }: Container, seconds: number): SleepInjection {
  const injection: SleepInjection = { field: 'sleep', container: name, seconds };
  return lifecycle && isEmpty(lifecycle) ? { ...injection, emptyLifecycle: true } : injection;
}
