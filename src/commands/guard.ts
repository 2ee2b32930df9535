import { type Command, Option } from 'commander';
import type { GuardFlags } from '../guard/guard.ts';
import { printable, printLines } from '../terminal/text.ts';
import { UserError } from '../workload/user-error.ts';
import { addLogLevel, parseNamespace, portNumber, refuseEmptyFlags, repeatable } from './flags.ts';
import { keepHeapSmall } from './heap.ts';

const EXAMPLES = `
Examples:
  steadyroll guard --kubeconfig ~/.kube/config --dry-run   report stalls and kills, and move nothing`;

export function registerGuard(program: Command): void {
  const command = program
    .command('guard')
    .description("Free rollouts that steadyroll's surge has stalled, and report pods killed at their grace period.")
    .option('--policy <file>', 'the policy, reloaded when it changes (default: the built-in one)')
    .option('--kubeconfig <file>', 'the cluster to guard (default: in-cluster credentials, then as kubectl)')
    .option('--host <address>', 'the address for health and metrics', '127.0.0.1')
    .option('--metrics-port <port>', 'the HTTP port for health and metrics', portNumber, 9090)
    .option('--dry-run', 'only observe: write Events, and change no workload', false)
    .addOption(new Option('--hand-back', 'put every held pod back into its ReplicaSet, and exit').conflicts('dryRun'))
    .addOption(
      repeatable(new Option('--exclude-namespace <name>', 'ignore this namespace, whatever its label'), withNamespace),
    );
  addLogLevel(command).addHelpText('after', EXAMPLES).action(run);
}

const withNamespace = (name: string, earlier: readonly string[] = []): string[] => [...earlier, parseNamespace(name)];

async function handBack({ kubeconfig }: GuardFlags): Promise<void> {
  const { connect } = await import('../cluster/client.ts');
  const { handAllBack } = await import('../guard/hand-back.ts');
  const results = await handAllBack(await connect({ kubeconfig }), (message) => console.error(printable(message)));
  const lines = results.map(({ pod, problem }) =>
    printable(problem ? `pod ${pod} is still held: ${problem}` : `pod ${pod} handed back`),
  );
  await printLines(lines, process.stdout);
  if (results.some(({ problem }) => problem))
    throw new UserError('Some pods could not be handed back. Fix the causes above, and run this again.');
  await printLines(['No pod is held.'], process.stdout);
}

async function run(flags: GuardFlags & { readonly handBack?: true }, command: Command): Promise<void> {
  refuseEmptyFlags(command);
  if (flags.handBack) return handBack(flags);
  keepHeapSmall();
  const stop = new AbortController();
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  const { guard } = await import('../guard/guard.ts');
  const { openLog } = await import('../webhook/server/log.ts');
  const { readPolicyFile } = await import('./policy-file.ts');
  const { log, close } = openLog(flags.logLevel);
  try {
    await guard({ ...flags, readPolicy: readPolicyFile, signal: stop.signal }, log);
  } finally {
    await close();
    // The watches and the port end with the process.
    setImmediate(() => process.exit());
  }
}
