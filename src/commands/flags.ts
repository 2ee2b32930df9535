/** The flags that several commands share: those that choose a cluster, as kubectl spells them, or stand in for one. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { ASSUMED_FACTS, type ClusterFacts } from '../rules/rule.ts';
import { isLabelKey, LABEL_VALUE } from '../workload/label-selector.ts';
import { NAMESPACE_NAME_LABEL } from '../workload/names.ts';
import type { StringMap } from '../workload/types.ts';
import { UserError } from '../workload/user-error.ts';

export interface ConnectionFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string | undefined;
  readonly policy?: string;
}

export interface ClusterFlags extends ConnectionFlags {
  readonly selector?: string;
  readonly allNamespaces?: boolean;
}

/** For a command whose `-n` or `--policy` means something else than usual. */
export interface FlagHelp {
  readonly namespace?: string;
  readonly policy?: string;
}

const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function parseNamespace(name: string): string {
  if (NAMESPACE_NAME.test(name)) return name;
  throw new InvalidArgumentError('A namespace is named by at most 63 lower-case letters, digits and inner dashes.');
}

/** `--kubeconfig`, `--context`, `-n` and `--policy`. */
export function addConnectionFlags(command: Command, help: FlagHelp = {}): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', "the kubeconfig's context to use (default: its current one)")
    .option('-n, --namespace <name>', help.namespace ?? "the namespace (default: the context's)", parseNamespace)
    .option('--policy <file>', help.policy ?? 'preview the result under this policy (default: the installed one)');
}

/** The connection flags, and `-l`. */
export function addClusterFlags(command: Command, help: FlagHelp = {}): Command {
  return addConnectionFlags(command, help).option(
    '-l, --selector <labels>',
    'only workloads that match this label selector, such as app=web,tier!=db',
  );
}

export interface FactFlags {
  readonly kubeVersion?: string | undefined;
  readonly zones?: boolean | undefined;
  readonly karpenter?: boolean | undefined;
  readonly namespaceLabel?: StringMap | undefined;
}

export function addFactFlags(command: Command): Command {
  return command
    .option(
      '--kube-version <version>',
      `Kubernetes version to assume (with no cluster: 1.${ASSUMED_FACTS.minorVersion})`,
    )
    .option('--zones', 'assume several zones, and a zone label on every node')
    .option('--karpenter', 'assume that Karpenter makes the nodes');
}

/** The fact flags, and `--namespace-label`: for the commands that read files. */
export function addFileFactFlags(command: Command): Command {
  const help = "assume that each namespace has this label, for the policy's namespaceLabels";
  return addFactFlags(command).addOption(repeatable(new Option('--namespace-label <key=value>', help), withLabel));
}

function withLabel(text: string, earlier: StringMap | undefined): StringMap {
  const [key = '', value, ...more] = text.split('=');
  if (value === undefined || more.length > 0 || !isLabelKey(key) || !LABEL_VALUE.test(value)) {
    throw new InvalidArgumentError('Write one label as KEY=VALUE, such as env=prod, and repeat the flag for more.');
  }
  if (key === NAMESPACE_NAME_LABEL)
    throw new InvalidArgumentError("That label is always the namespace's name: use -n.");
  if (earlier && Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`The label ${key} is given twice.`);
  return { ...earlier, [key]: value };
}

/** `base` with what the flags say. Throws a `UserError` for a bad version. */
export function factsFromFlags(flags: FactFlags, base: ClusterFacts = ASSUMED_FACTS): ClusterFacts {
  return {
    ...base,
    ...(flags.kubeVersion !== undefined && { minorVersion: parseMinorVersion(flags.kubeVersion) }),
    ...(flags.zones && { zoneCount: Math.max(base.zoneCount, 2), hasUnzonedNodes: false }),
    ...(flags.karpenter && { hasKarpenter: true }),
    ...(flags.namespaceLabel && { assumedNamespaceLabels: flags.namespaceLabel }),
  };
}

/** Takes what `kubectl version` prints too, such as v1.31.4-eks-2d5f260. */
function parseMinorVersion(version: string): number {
  const minor = /^v?1\.(\d{1,3})(?:\+|\.\d+(?:[-+][\w.+-]*)?)?$/.exec(version)?.[1];
  if (minor === undefined) {
    throw new UserError(`--kube-version ${JSON.stringify(version)} is not a Kubernetes version. Write it like 1.34.`);
  }
  return Number(minor);
}

/** As kubectl writes them: `90s`, `5m`, `1h30m`, or `0`. In seconds. */
export function parseDuration(text: string): number {
  const match = /^(?:(\d{1,4})h)?(?:(\d{1,6})m)?(?:(\d{1,8})s)?$/.exec(text === '0' ? '0s' : text);
  if (!match?.[0]) throw new InvalidArgumentError('Write a duration such as 90s, 5m or 1h30m, or 0 for no limit.');
  const [, hours = 0, minutes = 0, seconds = 0] = match;
  return Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
}

export function numberFrom(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };
}

export const portNumber = numberFrom(0, 65_535);

export function addLogLevel(command: Command): Command {
  const levels = ['info', 'warn', 'error'];
  return command.addOption(
    new Option('--log-level <level>', 'the lowest level to log').choices(levels).default('info'),
  );
}

const REPEATABLE = new WeakSet<Option>();

/** A flag that gathers its values. Any other may be given only once. */
export function repeatable<Value>(option: Option, gather: (text: string, earlier: Value | undefined) => Value): Option {
  option.description += '; may be repeated';
  REPEATABLE.add(option);
  return option.argParser(gather);
}

/** Commander would keep the last value, and say nothing. */
export function refuseRepeatedFlags(command: Command): void {
  for (const option of command.options.filter((each) => (each.required || each.optional) && !REPEATABLE.has(each))) {
    let isGiven = false;
    command.on(`option:${option.name()}`, () => {
      if (isGiven) throw new UserError(`${option.long} is given twice, and takes one value.`);
      isGiven = true;
    });
  }
  for (const subcommand of command.commands) refuseRepeatedFlags(subcommand);
}

/** As from an unset shell variable. Node would take an empty host to mean every interface. */
export function refuseEmptyFlags(command: Command): void {
  const empty = command.options.find((option) => String(command.getOptionValue(option.attributeName())).trim() === '');
  if (empty) throw new UserError(`${empty.long} must not be empty.`);
}
