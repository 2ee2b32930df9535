/** `steadyroll explain`: reads one workload and prints the engine's view of it. */

import type { Command } from 'commander';
import { absentOn } from '../../cluster/client.ts';
import { discoverKinds } from '../../cluster/discovery.ts';
import { listEvents } from '../../cluster/events.ts';
import { EVENT_TYPES } from '../../cluster/notices.ts';
import type { Session } from '../../cluster/session.ts';
import { decideLive, type LiveWorkload } from '../../cluster/workloads.ts';
import { fieldAuthors } from '../../engine/field-authors.ts';
import type { ClusterState } from '../../model/state/cluster.ts';
import { NodeDrains, outlookOf } from '../../outlook/outlook.ts';
import { profileOf } from '../../outlook/profile.ts';
import { coloursFor, printable, printLines } from '../../terminal/text.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import { UserError } from '../../workload/user-error.ts';
import { addConnectionFlags, type ConnectionFlags } from '../flags.ts';
import { outlookRequest, readState, weighedFindings } from '../live-outlook.ts';
import { getWorkload, namesPod, parseReference, workloadOfPod, workloadTitle } from '../select.ts';
import { sessionLines, withSession } from '../session.ts';
import { type Explanation, explanationLines } from './text.ts';

const EXAMPLES = `
Examples:
  steadyroll explain deploy/web -n shop
  steadyroll explain pod/db-0 -n shop                    a Pod is explained through its workload
  steadyroll explain ds/agent -n ops --policy next.yaml  what another policy would do`;

export function registerExplain(program: Command): void {
  const command = program
    .command('explain')
    .summary('show what steadyroll adds to one running workload, and why')
    .description('Show which policy entries match a workload, who wrote each field, and how its grace period is spent.')
    .argument('<KIND/NAME>', 'the workload or Pod, spelled as for kubectl')
    .argument('[NAME]', 'the name, when the first argument is only the kind')
    .addHelpText('after', EXAMPLES);
  addConnectionFlags(command).action(async (first: string, name: string | undefined, flags: ConnectionFlags) => {
    await runExplain(name === undefined ? first : `${first}/${name}`, flags);
  });
}

async function runExplain(word: string, flags: ConnectionFlags): Promise<void> {
  const reference = parseReference(word);
  await withSession(flags, async (session) => {
    const served = await discoverKinds(session.client, session.policy.kinds);
    const pod = namesPod(reference) ? reference.name : undefined;
    const workload = await (pod ? workloadOfPod(session, served, pod) : getWorkload(session, served, reference));
    const colours = coloursFor(process.stdout);
    const explanation = {
      ...explain(session, await readState(session), workload, pod),
      events: await ourEvents(session, workload),
    };
    const lines = [...sessionLines(session, colours), ...explanationLines(explanation, colours)];
    await printLines(lines, process.stdout);
  });
}

/** Undefined when they may not be listed. */
async function ourEvents(
  { client }: Session,
  { served, namespace, name }: LiveWorkload,
): Promise<Explanation['events']> {
  const events = await listEvents(client, namespace, { kind: served.kind.kind, name }).catch(absentOn(403));
  return events?.filter(({ reason = '' }) => Object.hasOwn(EVENT_TYPES, reason));
}

function explain(
  session: Session,
  cluster: ClusterState,
  workload: LiveWorkload,
  pod: string | undefined,
): Omit<Explanation, 'events'> {
  const mode = session.modeOf(workload.namespace);
  try {
    const decision = decideLive(session, workload, mode === 'withdraw' ? 'withdraw' : 'enforce');
    const request = outlookRequest(session, cluster, workload, decision);
    const profile = profileOf(request);
    return {
      workload,
      pod,
      mode,
      // The other workloads on its nodes are taken to replace their pods, and no more.
      outlook: profile && outlookOf(profile, new NodeDrains(cluster, new Map([[profile.key, profile]])).ofCluster()),
      decision: { ...decision, findings: weighedFindings(request) },
      authors: fieldAuthors(workload.object, workload.served.kind, session.policy),
    };
  } catch (error) {
    if (!(error instanceof MalformedObjectError)) throw error;
    throw new UserError(printable(`${workloadTitle(workload)} cannot be read, and is left alone: ${error.message}`));
  }
}
