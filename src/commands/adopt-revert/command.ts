/** The flags and the course that `adopt` and `revert` share: choose workloads, show the plan, ask, and carry it out. */

import { createInterface } from 'node:readline';
import { type Command, Option } from 'commander';
import { discoverKinds, type ServedKind } from '../../cluster/discovery.ts';
import type { Session } from '../../cluster/session.ts';
import { type Denial, groupDenials, type LiveWorkload, listWorkloads } from '../../cluster/workloads.ts';
import { coloursFor, counted, printLines } from '../../terminal/text.ts';
import { EXIT, UserError } from '../../workload/user-error.ts';
import { addClusterFlags, type ClusterFlags, type FlagHelp, numberFrom, parseDuration } from '../flags.ts';
import { getWorkload, parseReferences, type Reference, workloadTitle } from '../select.ts';
import { noteLines, sessionLines, withSession } from '../session.ts';
import { carryOut, type StepEvent } from './carry-out.ts';
import type { Operation } from './operation.ts';
import { type CommandPlan, makePlan, type Planner } from './plan.ts';
import { type IncludeFlags, restartJudge } from './restart-cost.ts';
import { eventLine, noWorkloadsLine, planLines, tallyText } from './text.ts';
import { referrerFinder } from './workload-ref.ts';

export interface ChangeFlags extends ClusterFlags, IncludeFlags {
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  /** In seconds. */
  readonly timeout: number;
  readonly concurrency: number;
}

const DEFAULT_TIMEOUT_MINUTES = 10;
const MAX_CONCURRENCY = 100;
/** A workload that the user names is never skipped for what its restart costs. */
const INCLUDE_ALL: IncludeFlags = { includeOutages: true, includeNoGain: true };

export function addChangeFlags(command: Command, help: FlagHelp): Command {
  return addClusterFlags(command, help)
    .argument('[KIND/NAME...]', 'the workloads (default: all in the namespace)')
    .addOption(new Option('-A, --all-namespaces', 'every namespace').conflicts('namespace'))
    .addOption(new Option('-y, --yes', 'act without asking').conflicts('dryRun'))
    .option('--dry-run', 'print the plan and stop')
    .option('--include-outages', 'also restart workloads that would have no ready pod, or never finish rolling')
    .addOption(
      new Option('--timeout <duration>', 'how long to wait for each rollout; 0 for no limit')
        .argParser(parseDuration)
        .default(DEFAULT_TIMEOUT_MINUTES * 60, `${DEFAULT_TIMEOUT_MINUTES}m`),
    )
    .option('--concurrency <count>', 'how many workloads may roll at once', numberFrom(1, MAX_CONCURRENCY), 1);
}

export async function runChangeCommand(
  operationFor: (session: Session) => Operation,
  words: readonly string[],
  flags: ChangeFlags,
): Promise<void> {
  const references = parseReferences(words);
  if (references.length > 0 && (flags.allNamespaces || flags.selector !== undefined)) {
    throw new UserError('Name workloads, or choose them with -A and -l, but not both.');
  }
  const colours = coloursFor(process.stdout);
  const print = (lines: readonly string[]): Promise<void> => printLines(lines, process.stdout);

  await withSession(flags, async (session) => {
    const { client } = session;
    await print(sessionLines(session, colours));
    const operation = operationFor(session);
    const served = await discoverKinds(client, session.policy.kinds);
    const denials: Denial[] = [];
    const workloads =
      references.length > 0
        ? named(session, served, references)
        : inScope(session, operation, { kinds: served, selector: flags.selector }, denials);
    const planner: Planner = {
      client,
      operation,
      findReferrers: referrerFinder(client, served),
      costOf: restartJudge(session, operation, references.length > 0 ? INCLUDE_ALL : flags),
    };
    const plan = await makePlan(planner, workloads);
    const denied = groupDenials(denials).map(({ text }) => text);
    const notes = [...denied, ...operation.notesOn(plan.steps.map((step) => step.workload))];
    const isEmpty = plan.steps.length + plan.left.length + plan.refused.length + plan.settled === 0;
    const lines = isEmpty ? ['', noWorkloadsLine(session, flags.selector)] : planLines(plan, operation, colours);
    await print([...noteLines(notes, colours), ...lines]);

    if (plan.steps.length > 0 && !flags.dryRun) {
      if (!flags.yes) await confirm(process);
      await print(['']);
      // Once writes have begun, a line that cannot be shown is no reason to stop half-way.
      const report = (event: StepEvent): void => void print([eventLine(event, plan.steps, colours)]).catch(() => {});
      const { concurrency, timeout: timeoutSeconds } = flags;
      const tally = await carryOut({ ...planner, concurrency, timeoutSeconds, report }, plan.steps);
      if (tally.failed > 0) {
        const advice = `Fix or undo what failed, then run ${operation.command} again to go on.`;
        throw new UserError(`Stopped: ${tallyText(tally)}. ${advice}`, EXIT.failed);
      }
      await print([colours.bold(`Finished: ${tallyText(tally)}.`)]);
    }
    failIfIncomplete(plan, denied, operation);
  });
}

/** All are read before any is planned, so that a mistyped name stops the command at once. */
async function* named(session: Session, served: readonly ServedKind[], references: readonly Reference[]) {
  const workloads = new Map<string, LiveWorkload>();
  for (const reference of references) {
    const workload = await getWorkload(session, served, reference);
    workloads.set(workloadTitle(workload), workload);
  }
  yield* workloads.values();
}

async function* inScope(
  session: Session,
  operation: Operation,
  choice: { kinds: readonly ServedKind[]; selector: string | undefined },
  denials: Denial[],
) {
  const onDenied = (denial: Denial): void => {
    if (denial.namespace === undefined || operation.covers(denial.namespace)) denials.push(denial);
  };
  for await (const workload of listWorkloads(session, { ...choice, onDenied })) {
    if (operation.covers(workload.namespace)) yield workload;
  }
}

function failIfIncomplete({ refused }: CommandPlan, denied: readonly string[], { command }: Operation): void {
  if (refused.length > 0) {
    throw new UserError(`Cannot ${command} ${counted(refused.length, 'workload')}: the plan says why.`, EXIT.failed);
  }
  if (denied.length > 0) {
    throw new UserError(`Some workloads may have been missed: you ${denied.join('; ')}.`, EXIT.failed);
  }
}

/** Returns only on a yes. The question goes to stderr, so that it shows when the plan is piped on. */
export async function confirm({ stdin, stderr }: Pick<NodeJS.Process, 'stdin' | 'stderr'>): Promise<void> {
  if (!stdin.isTTY) {
    throw new UserError('Nothing was changed: there is no terminal to ask. Pass --yes to act, or --dry-run to look.');
  }
  stderr.write('\nGo ahead? [y/N] ');
  const lines = createInterface({ input: stdin, terminal: false });
  const { value: answer = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError('Nothing was changed.', EXIT.failed);
}
