/** The flags of `audit`. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { DRAINERS, type Drainer } from '../../model/drain/plan.ts';
import { OUTLOOKS, type Outlook } from '../../outlook/risks.ts';
import { FORMATS, type Format } from '../../report/write.ts';
import { UserError } from '../../workload/user-error.ts';
import { oneOf } from '../../workload/wording.ts';
import {
  addClusterFlags,
  addFileFactFlags,
  type ClusterFlags,
  type FactFlags,
  numberFrom,
  repeatable,
} from '../flags.ts';
import { FAIL_LEVELS, type FailLevel } from './gates.ts';

export interface AuditFlags extends ClusterFlags, FactFlags {
  readonly cluster?: boolean;
  readonly format: Format;
  readonly failOn: FailLevel;
  readonly failOnOutlook?: readonly Outlook[];
  readonly verbose?: boolean;
  readonly node?: readonly string[];
  readonly pool?: string;
  readonly atOnce: number;
  readonly spare: number;
  readonly drainer: Drainer;
  readonly stalledAfter: number;
}

/** Long enough for a slow image pull, and half of a Deployment's default progress deadline. */
const STALLED_AFTER_SECONDS = 300;
/** The most that Kubernetes supports in one cluster. */
const MOST_NODES = 5000;
const CLUSTER_ONLY_FLAGS = [
  '--all-namespaces',
  '--kubeconfig',
  '--context',
  '--selector',
  '--node',
  '--pool',
  '--stalled-after',
];

const EXAMPLES = `
Examples:
  steadyroll audit manifests/                        what would change, and what is withheld
  helm template web ./chart | steadyroll audit - -v  every finding, and the diffs
  steadyroll audit manifests/ --format sarif --fail-on warning > audit.sarif
  steadyroll audit manifests/ --format accept        a policy that accepts today's outage and stuck risks
  steadyroll audit --cluster --format html > report.html
  steadyroll audit --cluster --node node-3 --fail-on-outlook outage,stuck
  steadyroll audit --cluster --pool pool=blue --at-once 2 --spare 1
  steadyroll audit --cluster -n shop --policy next.yaml

Exit status: 0 the report is written; 1 --fail-on or --fail-on-outlook was reached; 2 bad input, or no answer from the cluster.`;

function parseSeconds(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of seconds, such as 300.');
}

function parseOutlooks(text: string): Outlook[] {
  const failing = OUTLOOKS.filter((outlook) => outlook !== 'safe');
  const words = text.split(',').map((word) => word.trim());
  const outlooks = failing.filter((outlook) => words.includes(outlook));
  if (outlooks.length === new Set(words).size) return outlooks;
  throw new InvalidArgumentError(`Name one or more of ${oneOf(failing)}, with commas between.`);
}

function withNode(name: string, earlier: readonly string[] = []): string[] {
  if (!/^[^\s,]+$/.test(name) || name.startsWith('-'))
    throw new InvalidArgumentError('Name one node, and repeat the flag for more.');
  return [...new Set([...earlier, name])];
}

/** An empty one, as from an unset shell variable, would select every node. */
function parsePool(selector: string): string {
  if (selector.trim() !== '') return selector;
  throw new InvalidArgumentError("Give a selector of the nodes' labels, such as pool=blue.");
}

export function auditCommand(program: Command): Command {
  const command = program
    .command('audit')
    .description(
      'Say what a deploy and a node drain will do to each workload, and what steadyroll would change. It only reads.',
    )
    .argument('[paths...]', 'files or folders; - for standard input')
    .option('--cluster', 'audit a live cluster in place of files')
    .addOption(new Option('--format <format>', 'the form of the report').choices(FORMATS).default('table'))
    .addOption(
      new Option('--fail-on <level>', 'exit 1 if a workload reaches this level; each level includes those before it')
        .choices(FAIL_LEVELS)
        .default('never'),
    )
    .option(
      '--fail-on-outlook <outlooks>',
      'exit 1 if a workload has a risk of one of these, such as outage,stuck, that the policy does not accept',
      parseOutlooks,
    )
    .option('-v, --verbose', 'in the table, show every workload, with its risks, findings and diff');
  addClusterFlags(addRehearsalFlags(command), {
    namespace:
      'with --cluster, only this namespace (default: all); for files, the namespace of manifests that name none',
    policy: 'the policy to judge by (default: the built-in one; with --cluster, the installed one)',
  });
  return addFileFactFlags(command)
    .addOption(
      new Option('-A, --all-namespaces', 'with --cluster, every namespace (the default)').conflicts('namespace'),
    )
    .option(
      '--stalled-after <seconds>',
      'how long a pod may be unready or terminating before its roll counts as stalled',
      parseSeconds,
      STALLED_AFTER_SECONDS,
    )
    .addHelpText('after', EXAMPLES);
}

export function checkFlags(command: Command, paths: readonly string[], flags: AuditFlags): void {
  const isGiven = (name: string): boolean => command.getOptionValueSource(name) === 'cli';
  if (isGiven('atOnce') && flags.pool === undefined)
    throw new UserError('--at-once needs --pool. The nodes that --node names are all drained together.');
  const stray = (['spare', 'drainer'] as const).find(isGiven);
  if (stray && !isRehearsal(flags)) throw new UserError(`--${stray} is for a rehearsal: add --node or --pool.`);
  if (flags.cluster) {
    if (paths.length > 0) throw new UserError('Give either paths or --cluster, not both. To pick a namespace, use -n.');
    return;
  }
  const clusterOnly = command.options.find(
    (option) => CLUSTER_ONLY_FLAGS.includes(option.long ?? '') && isGiven(option.attributeName()),
  );
  if (clusterOnly) throw new UserError(`${clusterOnly.long} is for a live cluster: add --cluster.`);
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UserError('Nothing to audit: name files or folders, pipe manifests in, or add --cluster.');
  }
}

function addRehearsalFlags(command: Command): Command {
  const node = new Option('--node <name>', 'with --cluster, rehearse a drain that removes this node');
  return command
    .addOption(repeatable(node, withNode))
    .addOption(
      new Option('--pool <selector>', 'with --cluster, rehearse an upgrade of the nodes with these labels')
        .argParser(parsePool)
        .conflicts('node'),
    )
    .option('--at-once <nodes>', 'how many nodes of the pool are drained at a time', numberFrom(1, MOST_NODES), 1)
    .option('--spare <nodes>', 'how many empty nodes, like those drained, to add first', numberFrom(0, MOST_NODES), 0)
    .addOption(new Option('--drainer <name>', 'whose rules the drain follows').choices(DRAINERS).default('kubectl'));
}

export const isRehearsal = ({ node, pool }: AuditFlags): boolean => node !== undefined || pool !== undefined;

/** Checking a remedy's patches takes time, which the other formats are spared. */
export const showsPatches = ({ format }: AuditFlags): boolean => ['json', 'markdown'].includes(format);

/** They are most of what a workload's entry holds, so a cluster's are kept only for a format that shows them. */
export const showsChanges = ({ format, verbose }: AuditFlags): boolean =>
  format === 'table' ? verbose === true : ['json', 'html'].includes(format);
