/** Which containers can be told their drain timeout, and how. */
import { DEFAULT_CONTAINER_ANNOTATION } from '../../workload/names.ts';
import type { Container } from '../../workload/pod.ts';
import { listNames } from '../../workload/wording.ts';
import { type RuleInput, repeatsApart, schemaLacks } from '../rule.ts';
import { DRAIN_PROFILES, type DrainProfile, RETIRED_CHANNELS, SECONDS_PLACEHOLDER } from './drain-profiles.ts';
import { commandLine, flagName, HOLDS_SETTINGS, type OwnerDrain, profileOf } from './owner-drain.ts';
import { settingName } from './owner-shutdown.ts';
import type { ArgInjection, EnvInjection, ShutdownRuling } from './rulings.ts';
import type { DrainSetting } from './settings.ts';
import { isKnownSidecar } from './sidecars.ts';

export type DrainChannel = DrainProfile['pass'];

export function channelOf(drain: DrainSetting): DrainChannel {
  if (drain.profile) return DRAIN_PROFILES[drain.profile].pass;
  return drain.env ? { env: drain.env, value: SECONDS_PLACEHOLDER } : { arg: drain.arg as string };
}

export function channelName(channel: DrainChannel): string {
  return 'env' in channel ? channel.env : flagName(channel.arg);
}

export function drainInjection(channel: DrainChannel, container: string, seconds: number): EnvInjection | ArgInjection {
  const fill = (text: string): string => text.replace(SECONDS_PLACEHOLDER, String(seconds));
  return 'env' in channel
    ? { field: 'env', container, name: channel.env, value: fill(channel.value) }
    : { field: 'arg', container, value: fill(channel.arg) };
}

/** The inverse of `drainInjection`. */
export function secondsIn(channel: DrainChannel, { value }: EnvInjection | ArgInjection): number {
  const [before = '', after = ''] = ('env' in channel ? channel.value : channel.arg).split(SECONDS_PLACEHOLDER);
  return Number(value.slice(before.length, value.length - after.length));
}

export interface DrainTargets {
  readonly containers: readonly Container[];
  readonly withheld: readonly ShutdownRuling[];
}

export function findDrainTargets(
  input: RuleInput,
  drain: DrainSetting,
  ownerDrains: ReadonlyMap<string, OwnerDrain>,
): DrainTargets {
  const channel = channelOf(drain);
  const lacking = schemaLacks(input, 'env' in channel ? 'env' : 'args');
  if (lacking) return { containers: [], withheld: [lacking] };
  const wanted = wantedContainers(input, drain);
  if (wanted.length === 0) {
    const message = drain.containers
      ? `no drain timeout: the pod has no container named ${listNames(drain.containers)}; check drain.containers`
      : 'no drain timeout: it is unclear which container is the app; name it in drain.containers';
    return { containers: [], withheld: [{ code: 'drain-no-container', message }] };
  }

  const containers: Container[] = [];
  const withheld: ShutdownRuling[] = [];
  for (const container of wanted) {
    const own = ownerDrains.get(container.name);
    const obstacle = own
      ? ownerSet(container, own.name)
      : 'env' in channel
        ? envObstacle(container, channel.env, input)
        : argObstacle(container, flagName(channel.arg), profileOf(drain)?.program);
    if (obstacle) withheld.push(obstacle);
    else containers.push(container);
  }
  return { containers, withheld };
}

function wantedContainers({ template: { metadata, spec }, isInjected }: RuleInput, drain: DrainSetting): Container[] {
  const { containers } = drain;
  if (containers) return spec.containers.filter(({ name }) => containers.includes(name));
  const written = spec.containers.filter(({ name }) => !isInjected(name));
  const program = profileOf(drain)?.program;
  const chosen =
    written.find(({ name }) => name === metadata?.annotations?.[DEFAULT_CONTAINER_ANNOTATION]) ??
    written.find((container) => program !== undefined && runs(container, program));
  if (chosen) return [chosen];
  // A mesh's gateway has its proxy as the only container.
  const apps = written.filter(({ name }) => written.length === 1 || !isKnownSidecar(name));
  // One program's flag crashes any other, where a variable is only ignored.
  const isUnclear = apps.length > 1 && program !== undefined && 'arg' in channelOf(drain);
  return isUnclear ? [] : apps.slice(0, 1);
}

function runs(container: Container, program: string): boolean {
  const path = `/${program}`;
  return (
    [container.name, imageName(container.image)].includes(program) ||
    commandLine(container).some((word) => word === program || word.endsWith(path))
  );
}

/** `loki` for `docker.io/grafana/loki:3.5`. */
function imageName(image: string | undefined): string | undefined {
  const reference = String(image);
  return reference.slice(reference.lastIndexOf('/') + 1).split(/[:@]/, 1)[0];
}

function ownerSet(container: Container, name: string): ShutdownRuling {
  return {
    code: 'drain-owner-set',
    message: `no drain timeout for ${container.name}: the owner's ${settingName(name)} stays`,
  };
}

function envObstacle(container: Container, name: string, { allow }: RuleInput): ShutdownRuling | undefined {
  if (container.env?.some((entry) => entry.name === name)) return ownerSet(container, name);
  if (HOLDS_SETTINGS.test(name)) {
    const message = `no drain timeout for ${container.name}: setting ${name} would replace the image's value of it; use drain.arg`;
    return { code: 'drain-shared-env', message };
  }
  if (container.env && repeatsApart(container.env.map((entry) => entry.name))) {
    return {
      code: 'drain-repeated-env',
      message: `no drain timeout for ${container.name}: its env sets a name twice; remove one`,
    };
  }
  const maySetIt = container.envFrom?.some((source) => name.startsWith(source.prefix ?? ''));
  if (!maySetIt || allow.includes('envFrom')) return undefined;
  return {
    code: 'drain-env-from',
    message: `no drain timeout for ${container.name}: envFrom may set ${name} (to add it anyway, allow envFrom)`,
  };
}

const SHELL = /(^|[/\\])((ba|a|da|z|k)?sh|cmd|powershell|pwsh)(\.exe)?$/i;
// The first run excludes `c`, so that a word has one way to match: with two, a long `-ccc…` takes quadratic time.
const RUNS_SCRIPT = /^(-[abd-z]*c[a-z]*|\/c)$/i;
const INIT_WRAPPER = /(^|\/)(tini|tini-static|dumb-init|catatonit)$/;
/** One image often runs a server and its workers, and only the server knows the flag. */
const OTHER_PROGRAM = /(^|\/)(python[\d.]{0,5}|celery|rq|dramatiq|manage\.py|uvicorn|daphne|rails|rake|puma|nginx)$/;

function argObstacle(container: Container, flag: string, program: string | undefined): ShutdownRuling | undefined {
  const words = commandLine(container);
  if (words.some((word) => flagName(word) === flag)) return ownerSet(container, flag);
  // A `command` replaces the image's entry point, which alone could run the program without naming it.
  const runsAnother =
    program &&
    !words.some((word) => word.includes(program)) &&
    (container.command?.length || words.some((word) => OTHER_PROGRAM.test(word)));
  const reason = whyFlagIsUnsafe(container, words) ?? (runsAnother ? `it does not seem to run ${program}` : undefined);
  if (!reason) return undefined;
  const advice = program ? `give ${program}'s whole command in args` : 'use drain.env';
  return { code: 'drain-arg-unsafe', message: `no drain timeout for ${container.name}: ${reason}; ${advice}` };
}

function whyFlagIsUnsafe(container: Container, words: readonly string[]): string | undefined {
  if (words.length === 0) return "adding args would replace the image's CMD";
  const shell = words.findIndex((word) => SHELL.test(word));
  const behindShell = shell >= 0 && words.slice(shell + 1).some((word) => RUNS_SCRIPT.test(word));
  // With no `command`, a leading -c and a script show that the image's entry point is a shell.
  const behindEntryShell = !container.command?.length && words[0] === '-c' && /\s/.test(words[1] ?? '');
  if (behindShell || behindEntryShell) return 'a flag after sh -c would not reach the program';
  const endOfFlags = words.lastIndexOf('--');
  const wrapped = endOfFlags === words.indexOf('--') && INIT_WRAPPER.test(words[0] as string);
  return endOfFlags >= 0 && !wrapped ? 'a flag after -- would be read as an operand' : undefined;
}

const PROFILE_CHANNELS = [...Object.values(DRAIN_PROFILES).map(({ pass }) => pass), ...RETIRED_CHANNELS];

/** Whether some profile, or one of the policy's `drains`, passes or once passed the drain in a way that `fits`. */
export function someChannel(drains: readonly DrainSetting[], fits: (channel: DrainChannel) => boolean): boolean {
  return PROFILE_CHANNELS.some(fits) || drains.map(channelOf).some(fits);
}
