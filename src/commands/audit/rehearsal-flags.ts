/** The flags that ask `audit` to rehearse a drain. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { DRAINERS, type Drainer } from '../../model/drain/plan.ts';
import { UserError } from '../../workload/user-error.ts';
import { numberFrom, repeatable } from '../flags.ts';

export interface RehearsalFlags {
  readonly node?: readonly string[];
  readonly pool?: string;
  readonly atOnce: number;
  readonly spare: number;
  readonly drainer: Drainer;
}

/** The most that Kubernetes supports in one cluster. */
const MOST_NODES = 5000;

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

export function addRehearsalFlags(command: Command): Command {
  const node = new Option('--node <name>', 'with --cluster, rehearse a drain of this node, which stays out');
  return command
    .addOption(repeatable(node, withNode))
    .addOption(
      new Option('--pool <selector>', 'with --cluster, rehearse an upgrade of the nodes with these labels')
        .argParser(parsePool)
        .conflicts('node'),
    )
    .option('--at-once <nodes>', 'how many nodes of the pool are drained at a time', numberFrom(1, MOST_NODES), 1)
    .option('--spare <nodes>', 'empty nodes, like those drained, that are added first', numberFrom(0, MOST_NODES), 0)
    .addOption(new Option('--drainer <name>', 'whose rules the drain follows').choices(DRAINERS).default('kubectl'));
}

export const isRehearsal = ({ node, pool }: RehearsalFlags): boolean => node !== undefined || pool !== undefined;

export function checkRehearsalFlags(command: Command, flags: RehearsalFlags): void {
  const isGiven = (name: keyof RehearsalFlags): boolean => command.getOptionValueSource(name) === 'cli';
  if (isGiven('atOnce') && flags.pool === undefined)
    throw new UserError('--at-once needs --pool. The nodes that --node names are all drained together.');
  const stray = (['spare', 'drainer'] as const).find(isGiven);
  if (stray && !isRehearsal(flags)) throw new UserError(`--${stray} is for a rehearsal: add --node or --pool.`);
}
