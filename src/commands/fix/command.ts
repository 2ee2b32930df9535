import { type Command, Option } from 'commander';
import { DEFAULT_NAMESPACE } from '../../manifests/manifest.ts';
import { EXIT, UserError } from '../../workload/user-error.ts';
import { addFileFactFlags, type FactFlags, factsFromFlags, parseNamespace } from '../flags.ts';
import { readPolicyFile } from '../policy-file.ts';
import { PATCH_FORMATS, type PatchFormat } from './patch-list.ts';
import { type FixOptions, runFix } from './run.ts';

interface FixFlags extends FactFlags {
  readonly policy?: string;
  readonly namespace: string;
  readonly write?: boolean;
  readonly diff?: boolean;
  readonly check?: boolean;
  readonly format?: PatchFormat;
  readonly verbose?: boolean;
}

const HELP = `
Only the needed lines are added; comments and layout stay. It contacts no cluster, and assumes
one zone, and no quota or Karpenter unless the manifests show them.

Examples:
  steadyroll fix k8s/ --diff                 see what would change
  steadyroll fix k8s/ --write                change the files
  steadyroll fix k8s/ --check                fail a CI job when something would change
  helm template web ./chart | steadyroll fix -n shop | kubectl apply -n shop -f -
  helm template web ./chart | steadyroll fix -n shop --format flux

Exit status: 0 done; 1 --check found changes; 2 bad flags, or a file that could not be read,
edited or written (the other files are still handled).`;

export function registerFix(program: Command): void {
  const command = program
    .command('fix')
    .description('add surge, spread and shutdown timings to manifests, and print them')
    .argument('[paths...]', 'YAML or JSON files, folders, or - for standard input (the default)')
    .option('--policy <file>', 'the policy (default: the built-in one)')
    .addOption(new Option('--write', 'change the files in place').conflicts(['diff', 'check']))
    .option('--diff', 'print a unified diff, and change nothing')
    .option('--check', 'change nothing, and exit with 1 if something would change')
    .addOption(
      new Option('--format <tool>', 'print patches for a kustomization or a HelmRelease, in place of manifests')
        .choices(PATCH_FORMATS)
        .conflicts(['write', 'diff', 'check']),
    )
    .option('-n, --namespace <name>', 'the namespace of objects that name none', parseNamespace, DEFAULT_NAMESPACE);
  addFileFactFlags(command)
    .option('-v, --verbose', 'give the reason for every change, made or withheld')
    .addHelpText('after', HELP)
    .action(fix);
}

async function fix(paths: string[], flags: FixFlags): Promise<void> {
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UserError(
      'Name the files or folders to fix, or pipe manifests in. For example: steadyroll fix k8s/ --diff',
    );
  }
  if (flags.write && (paths.length === 0 || paths.includes('-'))) {
    throw new UserError('--write needs files or folders: standard input cannot be changed in place.');
  }
  const facts = factsFromFlags(flags);
  const policy = readPolicyFile(flags.policy);
  const { namespace, verbose = false } = flags;
  const { changed, failed } = await runFix({ paths, policy, facts, namespace, verbose, output: outputOf(flags) });
  if (failed) process.exitCode = EXIT.badInput;
  else if (changed && flags.check) process.exitCode = EXIT.failed;
}

function outputOf({ write, diff, check, format }: FixFlags): FixOptions['output'] {
  if (write) return 'write';
  if (diff) return 'diff';
  return check ? 'none' : (format ?? 'manifests');
}
