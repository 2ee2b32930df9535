/** `adopt` writes no value itself. It makes a write that the webhook plans, and learns the result from a dry run. */

import type { Command } from 'commander';
import type { Session } from '../../cluster/session.ts';
import { decideLive, type LiveWorkload, workloadPath } from '../../cluster/workloads.ts';
import { recordTextsOf } from '../../engine/annotation.ts';
import { isPaused } from '../../model/pace.ts';
import { listChanges } from '../../report/field-changes.ts';
import { listed } from '../../terminal/text.ts';
import { getIn, setIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { ADOPT_FIELD_MANAGER, MODE_LABEL } from '../../workload/names.ts';
import type { KubeObject } from '../../workload/types.ts';
import { EXIT, UserError } from '../../workload/user-error.ts';
import { controllerOf } from '../../workload/workload.ts';
import { addChangeFlags, type ChangeFlags, runChangeCommand } from './command.ts';
import { differenceOf, type Operation, type PlannedWrite, type Proposal, StepError, stampPath } from './operation.ts';

const EXAMPLES = `
Examples:
  steadyroll adopt deploy/web -n shop       show the plan, ask, restart one Deployment
  steadyroll adopt -n shop --dry-run        only show what would change, and which pods would restart
  steadyroll adopt -A -l tier=edge --yes    every enforcing namespace, one workload at a time`;

export function registerAdopt(program: Command): void {
  const command = program
    .command('adopt')
    .summary('bring running workloads up to the policy')
    .description('Bring running workloads up to the policy: restart each, so that the webhook adds its values.')
    .option('--include-no-gain', 'also restart those whose new values change nothing at their replica count')
    .addHelpText('after', EXAMPLES);
  addChangeFlags(command, { policy: 'print the plan under this policy, and change nothing' }).action(
    async (words: string[], flags: ChangeFlags) => {
      const isWhatIf = flags.policy !== undefined;
      if (isWhatIf && flags.yes) {
        throw new UserError('--policy only asks "what if": the webhook follows the installed policy. Drop --yes.');
      }
      await runChangeCommand(adoptOperation, words, { ...flags, dryRun: flags.dryRun || isWhatIf });
    },
  );
}

/** Throws a `UserError` where it is plain from the start that the webhook would not act. */
function adoptOperation(session: Session): Operation {
  const isWhatIf = session.policySource === 'file';
  const covers = (namespace: string): boolean => isWhatIf || ['enforce', 'unknown'].includes(session.modeOf(namespace));
  const inScope = [...session.namespaces.modes.keys()];
  const skipped = inScope.filter((namespace) => !covers(namespace));
  if (!isWhatIf && session.installation.state === 'dry-run') {
    throw new UserError('Cannot adopt: steadyroll is installed as a dry run, so it changes nothing.', EXIT.failed);
  }
  if (session.namespaces.complete && skipped.length === inScope.length) throw notEnforcing(session);
  return {
    command: 'adopt',
    settled: 'up to date',
    mode: 'enforce',
    covers,
    notesOn: () =>
      skipped.length > 0 ? [`skipped these namespaces, which are not enforcing: ${listed(skipped)}`] : [],
    assess: (workload) => assess(session, workload, new Date()),
    mayHaveStarted: async ({ object, served }) => getIn(object, stampPath(served.kind)) !== undefined,
  };
}

function notEnforcing({ namespace, modeOf }: Session): UserError {
  if (namespace && modeOf(namespace) === 'excluded') {
    return new UserError(`Cannot adopt: the webhook's namespaceSelector leaves ${namespace} out.`, EXIT.failed);
  }
  const why = namespace
    ? `the namespace ${namespace} is not enforcing (${modeOf(namespace)})`
    : 'no namespace enforces';
  const remedy = `kubectl label namespace ${namespace ?? 'NAME'} ${MODE_LABEL}=enforce --overwrite`;
  return new UserError(`Cannot adopt: ${why}, so a restart would add nothing. To opt in:\n  ${remedy}`, EXIT.failed);
}

async function assess(session: Session, workload: LiveWorkload, now: Date): Promise<Proposal> {
  const { object, served } = workload;
  const decision = decideLive(session, workload, 'enforce');
  const owner = controllerOf(object);
  if (owner) return { action: 'leave', reason: `${owner.kind} ${owner.name} owns it, and would undo a restart` };
  const terraform = decision.findings.find(({ code }) => code === 'terraform-managed');
  if (terraform) return { action: 'leave', reason: terraform.message };
  const expected = listChanges(object, decision.result, served.kind);
  if (decision.resolution?.settings.target === 'pod' && expected.length === 0) {
    return { action: 'leave', reason: 'the policy says target: pod, so each new pod gets the values by itself' };
  }
  if (getIn(object, served.kind.template) === undefined) {
    return { action: 'leave', reason: 'it has no pod template of its own' };
  }
  const proposal =
    session.policySource === 'file'
      ? predicted(expected, decision.result)
      : await askWebhook(session, workload, expected, now);
  if (proposal.action !== 'none' && isPaused(object)) return { action: 'leave', reason: 'it is paused' };
  return proposal;
}

function predicted(changes: PlannedWrite['changes'], result: KubeObject): Proposal {
  if (changes.length === 0) return { action: 'none' };
  const send = () => Promise.reject(new StepError('the webhook follows the installed policy, not --policy'));
  const changesTemplate = changes.some((change) => change.inTemplate);
  return { action: 'write', result, changes, changesTemplate, notes: [], send };
}

async function askWebhook(session: Session, workload: LiveWorkload, expected: PlannedWrite['changes'], now: Date) {
  const restart = await tryPatch(session, workload, setIn({}, stampPath(workload.served.kind), now.toISOString()));
  if (!restart) {
    const reason = 'the webhook did not answer a dry run: check that it is running and covers this namespace and kind';
    return (expected.length === 0 ? { action: 'none' } : { action: 'refuse', reason }) satisfies Proposal;
  }
  if (restart.changes.length === 0) return { action: 'none' } satisfies Proposal;
  if (restart.changes.some((change) => change.inTemplate)) return restart;
  // An empty write under adopt's name makes the webhook plan the strategy alone, which restarts nothing.
  const touch = await tryPatch(session, workload, {});
  return touch && touch.changes.length > 0 ? touch : restart;
}

/** Undefined when the webhook took no part. Other webhooks may change values too, but only ours writes the records. */
async function tryPatch(session: Session, workload: LiveWorkload, patch: object): Promise<PlannedWrite | undefined> {
  const { object, served } = workload;
  const body = setIn(patch, ['metadata', 'resourceVersion'], object.metadata?.resourceVersion);
  const send = (dryRun?: 'All'): Promise<KubeObject> =>
    session.client.patch(workloadPath(workload), body, ADOPT_FIELD_MANAGER, { query: { dryRun } });
  const wasPlanned = (result: KubeObject): boolean => recordsOf(result, served.kind) !== recordsOf(object, served.kind);

  const dryRunResult = await send('All');
  if (!wasPlanned(dryRunResult)) return undefined;
  return {
    action: 'write',
    ...differenceOf(workload, dryRunResult),
    notes: [],
    async send() {
      const stored = await send();
      if (wasPlanned(stored)) return stored;
      throw new StepError('the webhook answered the dry run but missed the write, which went through without values');
    },
  };
}

const recordsOf = (object: KubeObject, kind: Kind): string => JSON.stringify(recordTextsOf(object, kind));
