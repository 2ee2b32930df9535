/** `revert` takes our values and records out in one write, and then gives up the ownership that this write gave it. */
import type { Command } from 'commander';
import jsonPatch from 'fast-json-patch';
import { type ClusterClient, ClusterError, CONTENT_TYPES, hasStatus } from '../../cluster/client.ts';
import { CONTROLLER_REVISIONS, pathOf, REPLICA_SETS } from '../../cluster/discovery.ts';
import { selectorOf } from '../../cluster/pods.ts';
import type { Session } from '../../cluster/session.ts';
import {
  decideLive,
  type LiveWorkload,
  readAgain,
  retryOnConflict,
  workloadOf,
  workloadPath,
} from '../../cluster/workloads.ts';
import type { Decision } from '../../engine/decision.ts';
import { isPaused } from '../../model/pace.ts';
import { listed } from '../../terminal/text.ts';
import { getIn, isObject } from '../../workload/json.ts';
import { hasKnownController } from '../../workload/kinds.ts';
import { MODE_LABEL, OWN_FIELD_MANAGER, RECORD_ANNOTATION } from '../../workload/names.ts';
import type { KubeObject, ManagedFieldsEntry } from '../../workload/types.ts';
import { controllerOf } from '../../workload/workload.ts';
import { addChangeFlags, type ChangeFlags, runChangeCommand } from './command.ts';
import { differenceOf, type Operation, type Proposal, stampPath } from './operation.ts';

const EXAMPLES = `
Examples:
  steadyroll revert deploy/web -n shop      show the plan, ask, revert one Deployment
  steadyroll revert -A --dry-run            only show what would change, and which pods would restart
  steadyroll revert -A --yes                the whole cluster, one at a time, unless it would cause an outage or get stuck`;

export function registerRevert(program: Command): void {
  const command = program
    .command('revert')
    .summary("take steadyroll's values out of running workloads")
    .description("Take steadyroll's values out of running workloads, whether the webhook is still on or already gone.")
    .addHelpText('after', EXAMPLES);
  addChangeFlags(command, { policy: 'the policy that declares your custom kinds (default: the installed one)' }).action(
    (words: string[], flags: ChangeFlags) => runChangeCommand(revertOperation, words, flags),
  );
}

function revertOperation(session: Session): Operation {
  return {
    command: 'revert',
    settled: 'with nothing to revert',
    mode: 'withdraw',
    covers: () => true,
    notesOn: (workloads) => stillEnforcing(session, workloads),
    assess: (workload) => assess(session, workload),
    mayHaveStarted: (workload) => hasRevisionOfOurs(session.client, workload),
  };
}

function stillEnforcing(session: Session, workloads: readonly LiveWorkload[]): string[] {
  const namespaces = [...new Set(workloads.map(({ namespace }) => namespace))];
  const enforcing = namespaces.filter((namespace) => session.modeOf(namespace) === 'enforce');
  if (enforcing.length === 0) return [];
  return [
    `${listed(enforcing)} still ${enforcing.length === 1 ? 'has' : 'have'} ${MODE_LABEL}=enforce: while the webhook runs, each next rollout gets the values again`,
  ];
}

async function assess(session: Session, workload: LiveWorkload): Promise<Proposal> {
  const { client } = session;
  const { object, served } = workload;
  const decision = decideLive(session, workload, 'withdraw');
  // Removing a record that we cannot read would lose the only list of what is ours.
  const unreadable = decision.findings.find(({ code }) => code === 'record-unreadable');
  if (unreadable) return { action: 'refuse', reason: unreadable.message };
  if (decision.patch.length === 0 && !hasOwnEntry(object)) return proposalWithoutValues(decision);
  if (isPaused(object)) return { action: 'leave', reason: 'it is paused' };
  if (decision.patch.length === 0) {
    const notes = ['an interrupted run left its entry in managedFields, which is removed'];
    return { action: 'write', ...differenceOf(workload, object), notes, send: () => removeOwnEntry(client, workload) };
  }

  const sameVersion = { op: 'replace', path: '/metadata/resourceVersion', value: versionOf(workload) };
  const patch = [sameVersion, ...decision.patch, ...stampRemoval(decision, workload)];
  const dryRunResult = await sendPatch(client, workload, patch, 'All');
  const difference = differenceOf(workload, dryRunResult);
  return {
    action: 'write',
    ...difference,
    notes: [
      ...(difference.changes.length === 0 ? [`only the ${RECORD_ANNOTATION} record is removed`] : []),
      ...decision.findings.filter(({ code }) => code === 'surge-completed').map(({ message }) => message),
    ],
    send: async () => removeOwnEntry(client, workloadOf(served, await sendPatch(client, workload, patch))),
  };
}

function proposalWithoutValues({ resolution }: Decision): Proposal {
  if (resolution?.settings.target !== 'pod') return { action: 'none' };
  return { action: 'leave', reason: 'the policy says target: pod, so the values leave as its pods are replaced' };
}

/** `adopt`'s stamp goes only along with other changes to the template: it is not worth a restart of its own. */
function stampRemoval({ result, changesTemplate }: Decision, { served }: LiveWorkload): object[] {
  const path = stampPath(served.kind);
  const annotations = getIn(result, path.slice(0, -1));
  if (!changesTemplate || !isObject(annotations) || getIn(result, path) === undefined) return [];
  const removed = Object.keys(annotations).length === 1 ? path.slice(0, -1) : path;
  return [{ op: 'remove', path: `/${removed.map(jsonPatch.escapePathComponent).join('/')}` }];
}

const isOwnEntry = ({ manager }: ManagedFieldsEntry): boolean => manager === OWN_FIELD_MANAGER;

function hasOwnEntry(object: KubeObject): boolean {
  return object.metadata?.managedFields?.some(isOwnEntry) ?? false;
}

/** The defaults that took the place of our values would otherwise be ours, and conflict with the owner's next apply. */
function removeOwnEntry(client: ClusterClient, written: LiveWorkload): Promise<KubeObject> {
  return retryOnConflict(client, written, async (workload) => {
    const indexes = (workload.object.metadata?.managedFields ?? []).flatMap((entry, index) =>
      isOwnEntry(entry) ? index : [],
    );
    // The rollout has begun and keeps changing the resourceVersion, so the patch tests the entry itself.
    const patch = indexes.reverse().flatMap((index) => [
      { op: 'test', path: `/metadata/managedFields/${index}/manager`, value: OWN_FIELD_MANAGER },
      { op: 'remove', path: `/metadata/managedFields/${index}` },
    ]);
    return patch.length > 0 ? sendPatch(client, workload, patch) : workload.object;
  });
}

/** Fails with a 409 when the patch no longer fits, because the workload has changed since it was read. */
async function sendPatch(client: ClusterClient, workload: LiveWorkload, patch: readonly object[], dryRun?: 'All') {
  try {
    const options = { contentType: CONTENT_TYPES.jsonPatch, query: { dryRun } };
    return await client.patch(workloadPath(workload), patch, OWN_FIELD_MANAGER, options);
  } catch (error) {
    // A failed test, or a path that has since gone, is a 422 like any invalid object.
    if (!hasStatus(error, 422)) throw error;
    const isSame = versionOf(await readAgain(client, workload)) === versionOf(workload);
    throw isSame ? error : new ClusterError(error.message, 409, 'Conflict');
  }
}

function versionOf({ object }: LiveWorkload): string | undefined {
  return object.metadata?.resourceVersion;
}

/** A reverted workload shows no trace of us, but the revision that it rolls away from does. */
async function hasRevisionOfOurs(client: ClusterClient, workload: LiveWorkload): Promise<boolean> {
  const { kind } = workload.served;
  if (!hasKnownController(kind)) return true;
  const path = pathOf(kind.behavesLike === 'Deployment' ? REPLICA_SETS : CONTROLLER_REVISIONS, workload.namespace);
  try {
    for await (const revision of client.list(path, { query: { labelSelector: selectorOf(workload) } })) {
      const template = getIn(revision.data ?? revision, ['spec', 'template']);
      const record = getIn(template, ['metadata', 'annotations', RECORD_ANNOTATION]);
      if (record !== undefined && controllerOf(revision)?.uid === workload.object.metadata?.uid) return true;
    }
    return false;
  } catch (error) {
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
