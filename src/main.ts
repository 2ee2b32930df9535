#!/usr/bin/env node
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { refuseRepeatedFlags } from './commands/flags.ts';
import { print, printable } from './terminal/text.ts';
import { EXIT, UserError } from './workload/user-error.ts';

/** Each is a chunk of the bundle, so that `fix` never loads the server or the cluster client. */
const COMMANDS = new Map<string, () => Promise<(program: Command) => void>>([
  ['serve', async () => (await import('./commands/serve.ts')).registerServe],
  ['guard', async () => (await import('./commands/guard.ts')).registerGuard],
  ['policy', async () => (await import('./commands/policy.ts')).registerPolicy],
  ['fix', async () => (await import('./commands/fix/command.ts')).registerFix],
  ['audit', async () => (await import('./commands/audit/command.ts')).registerAudit],
  ['explain', async () => (await import('./commands/explain/command.ts')).registerExplain],
  ['adopt', async () => (await import('./commands/adopt-revert/adopt.ts')).registerAdopt],
  ['revert', async () => (await import('./commands/adopt-revert/revert.ts')).registerRevert],
]);

/** Commander cannot wait for a write, so its help and version are printed once it is done. */
const helpText: string[] = [];

/** kubectl runs a plugin by this name, which package.json links to the same file. */
const isPlugin = basename(process.argv[1] ?? '') === 'kubectl-steadyroll';

const program = new Command(isPlugin ? 'kubectl steadyroll' : 'steadyroll')
  .description('Surge, spread and shutdown timings for Kubernetes workloads whose authors left them out.')
  .version(manifest.version)
  .showHelpAfterError('(add --help for usage)')
  .configureOutput({ writeOut: (text) => helpText.push(text) })
  .exitOverride();

// The help, and the hint for a mistyped name, need them all.
const named = COMMANDS.get(process.argv[2] ?? '');
for (const load of named ? [named] : COMMANDS.values()) (await load())(program);
refuseRepeatedFlags(program);

// When nobody reads the messages any more, as after `2>&1 | head`, the work still ends in good order.
process.stderr.on('error', () => {});

try {
  await program.parseAsync().finally(() => print(helpText, process.stdout));
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.badInput;
  } else if (error instanceof UserError) {
    process.stderr.write(`${error.message.split('\n').map(printable).join('\n')}\n`);
    process.exitCode = error.exitCode;
  } else {
    throw error;
  }
}
