/** The flags of `audit`. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { OUTLOOKS, type Outlook } from '../../outlook/risks.ts';
import { FORMATS, type Format } from '../../report/write.ts';
import { UserError } from '../../workload/user-error.ts';
import { oneOf } from '../../workload/wording.ts';
import { addClusterFlags, addFileFactFlags, type ClusterFlags, type FactFlags } from '../flags.ts';
import { FAIL_LEVELS, type FailLevel } from './gates.ts';
import { addRehearsalFlags, checkRehearsalFlags, type RehearsalFlags } from './rehearsal-flags.ts';

export interface AuditFlags extends ClusterFlags, FactFlags, RehearsalFlags {
  readonly cluster?: boolean;
  readonly format: Format;
  readonly failOn: FailLevel;
  readonly failOnOutlook?: readonly Outlook[];
  readonly verbose?: boolean;
  readonly stalledAfter: number;
}

/** Long enough for a slow image pull, and half of a Deployment's default progress deadline. */
const STALLED_AFTER_SECONDS = 300;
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
  steadyroll audit manifests/ --format accept        a policy that accepts today's grave risks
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
      new Option('--fail-on <level>', 'exit 1 if a workload reaches this level; each takes in those before it')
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
    namespace: 'with --cluster, only this namespace (default: all); for files, that of manifests that name none',
    policy: 'the policy to judge by (default: the built-in one; with --cluster, the installed one)',
  });
  return addFileFactFlags(command)
    .addOption(
      new Option('-A, --all-namespaces', 'with --cluster, every namespace, as without it').conflicts('namespace'),
    )
    .option(
      '--stalled-after <seconds>',
      'how long a pod may be unready or terminating before its roll counts as stalled',
      parseSeconds,
      STALLED_AFTER_SECONDS,
    )
    .addHelpText('after', EXAMPLES);
}

export function checkSource(command: Command, paths: readonly string[], flags: AuditFlags): void {
  checkRehearsalFlags(command, flags);
  if (flags.cluster) {
    if (paths.length > 0) throw new UserError('Give either paths or --cluster, not both. To pick a namespace, use -n.');
    return;
  }
  const stray = command.options.find(
    (option) =>
      CLUSTER_ONLY_FLAGS.includes(option.long ?? '') && command.getOptionValueSource(option.attributeName()) === 'cli',
  );
  if (stray) throw new UserError(`${stray.long} is for a live cluster: add --cluster.`);
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UserError('Nothing to audit: name files or folders, pipe manifests in, or add --cluster.');
  }
}
