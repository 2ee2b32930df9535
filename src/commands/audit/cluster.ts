/** The audit of a live cluster. It only reads, a page at a time, and keeps each workload's entry and nothing else. */

import { PODS } from '../../cluster/discovery.ts';
import { readClusterState } from '../../cluster/read-state.ts';
import type { Session } from '../../cluster/session.ts';
import { type Denial, groupDenials, listWorkloads } from '../../cluster/workloads.ts';
import { NodeDrains } from '../../outlook/outlook.ts';
import type { Profile } from '../../outlook/profile.ts';
import { rehearsalOf } from '../../outlook/rehearsal.ts';
import { type Audit, type Gap, keyOf, type WorkloadReport } from '../../report/report.ts';
import { noHoldsWords } from '../../report/verdict.ts';
import type { ProgressLine } from '../../terminal/progress.ts';
import { counted, listed } from '../../terminal/text.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import { factsFromFlags } from '../flags.ts';
import { keepHeapSmall } from '../heap.ts';
import { withSession } from '../session.ts';
import { type Audited, auditOtherPods, auditWorkload, type ClusterContext } from './cluster-workload.ts';
import { Entries } from './entries.ts';
import { type AuditFlags, isRehearsal } from './flags.ts';
import { clusterHistory } from './missed.ts';
import { describeFacts, staleAcceptanceNotes } from './notes.ts';
import { listingFilter, rehearsalGaps, rehearsalRequest } from './rehearsal.ts';

/** A page this small is collected while young. With kubectl's 500, dead pages pile up and the peak is a third higher. */
const PAGE_SIZE = 100;

const LABEL_ONLY =
  'namespaces have opted in, but no install of the chart was found, so each mode shown is only the label';

export function auditCluster(flags: AuditFlags, progress: ProgressLine): Promise<Audit> {
  // A bad flag is reported before any cluster is contacted.
  factsFromFlags(flags);
  keepHeapSmall();
  progress.show('Connecting');
  const namespace = isRehearsal(flags) ? undefined : flags.namespace;
  return withSession({ ...flags, namespace, allNamespaces: true }, (session) =>
    reportOn({ ...session, facts: factsFromFlags(flags, session.facts) }, flags, progress),
  );
}

async function reportOn(session: Session, flags: AuditFlags, progress: ProgressLine): Promise<Audit> {
  const request = isRehearsal(flags) ? await rehearsalRequest(session, flags) : undefined;
  const isListed = request ? await listingFilter(session, flags) : () => true;
  const now = Date.now();
  const reading = await readClusterState(session, progress.count);
  const context = { ...reading, session, flags, history: clusterHistory(session), now };
  const { state } = reading;

  const entries = new Entries();
  const profiles = new Map<string, Profile>();
  /** Those with running pods wait until every workload that shares their nodes is known. */
  const waiting: Audited[] = [];
  let asksForHolds = false;
  const gaps = await auditEach(context, progress, (audited) => {
    const { entry, profile, holdSeconds } = audited;
    asksForHolds ||= !!holdSeconds;
    if (profile?.hasPods || (request && state.podsOf(keyOf(entry)).length > 0)) {
      if (profile) profiles.set(profile.key, profile);
      waiting.push(audited);
    } else if (!request) entries.add(audited);
  });

  progress.show(`Rehearsing the drain of ${request ? counted(request.nodes.length, 'node') : 'each node'}`);
  const played = request && rehearsalOf(state, profiles, request);
  const drains = played?.drains ?? new NodeDrains(state, profiles).ofCluster();
  for (const audited of waiting) {
    if (!played || played.affected.has(keyOf(audited.entry))) entries.add(audited, drains);
  }

  const workloads = entries.all.sort(byNamespaceAndName);
  const whyNoHolds = asksForHolds ? reading.whyNoHolds : undefined;
  const isWhole = !played && flags.namespace === undefined && flags.selector === undefined && gaps.length === 0;
  const unjudged = [...(played?.affected ?? [])].filter((key) => !profiles.has(key));
  return {
    source: 'cluster',
    subject: describeScope(session.client.context, flags),
    takenAt: new Date(now).toISOString(),
    notes: [
      ...sessionNotes(session, flags, workloads),
      ...(whyNoHolds && !played && session.policySource === 'installed' ? [noHoldsWords(whyNoHolds)] : []),
      ...staleAcceptanceNotes(session.policy, now, isWhole ? entries.usedAcceptances : undefined),
    ],
    workloads: workloads.filter(isListed),
    gaps: played ? rehearsalGaps(gaps, unjudged, context) : gaps,
    rehearsal: played && { ...played, pool: flags.pool, workloads, whyNoHolds, connection: kubectlConnection(flags) },
  };
}

/** Hands each workload in scope to `take`, and returns what could not be audited. */
async function auditEach(
  context: ClusterContext,
  progress: ProgressLine,
  take: (audited: Audited) => void,
): Promise<Gap[]> {
  const { session, flags } = context;
  const selector = isRehearsal(flags) ? undefined : flags.selector;
  const denials: Denial[] = [];
  const onDenied = (denial: Denial): void => void denials.push(denial);
  const unreadable: Gap[] = [];
  let count = 0;
  for await (const workload of listWorkloads(session, { selector, pageSize: PAGE_SIZE, onDenied })) {
    try {
      const audited = await auditWorkload(workload, context);
      if (audited) take(audited);
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      const { namespace, served, name } = workload;
      const message = `${served.kind.kind}/${name} in ${namespace}: ${error.message}`;
      unreadable.push({ reason: 'unreadable', hidesWorkloads: true, namespaces: [namespace], message });
    }
    progress.count('workload', ++count);
  }
  if (selector === undefined) for (const audited of auditOtherPods(context)) take(audited);
  return [...deniedGaps(denials, context.denials), ...unreadable];
}

function sessionNotes(session: Session, flags: AuditFlags, workloads: readonly WorkloadReport[]): string[] {
  const isLabelOnly = session.installation.state === 'absent' && workloads.some(({ mode }) => mode);
  const isWhatIf = flags.kubeVersion !== undefined || flags.zones || flags.karpenter;
  return [
    `Policy: ${session.policyLine}.`,
    `${isWhatIf ? 'Assuming' : 'Cluster:'} ${describeFacts(session.facts)}.`,
    ...[...session.notes, ...(isLabelOnly ? [LABEL_ONLY] : [])].map((note) => `Note: ${note}.`),
  ];
}

function describeScope(context: string, { namespace, selector, node, pool }: AuditFlags): string {
  const parts = [
    `cluster ${context}`,
    namespace && `namespace ${namespace}`,
    selector && `labels ${selector}`,
    node && `drain of ${node.length > 1 ? 'nodes' : 'node'} ${listed(node, 3)}`,
    pool && `upgrade of the nodes with ${pool}`,
  ];
  return parts.filter(Boolean).join(', ');
}

function kubectlConnection(flags: AuditFlags): string[] {
  return (['kubeconfig', 'context'] as const).flatMap((flag) => (flags[flag] ? `--${flag}=${flags[flag]}` : []));
}

function byNamespaceAndName(left: WorkloadReport, right: WorkloadReport): number {
  const key = left.namespace === right.namespace ? 'name' : 'namespace';
  const [first = '', second = ''] = [left[key], right[key]];
  return Number(first > second) - Number(first < second);
}

function deniedGaps(ofWorkloads: readonly Denial[], ofNeighbours: readonly Denial[]): Gap[] {
  const isPods = ({ resource }: Denial): boolean => resource === PODS.resource;
  const gaps = (denials: readonly Denial[], cost: string, hides: (denial: Denial) => boolean): Gap[] =>
    groupDenials(denials).map(({ text, denials: alike }) => {
      const hidesWorkloads = alike.some(hides);
      const namespaces = [...new Set(alike.flatMap(({ namespace }) => namespace ?? []))];
      const outlook = hidesWorkloads ? 'unknown' : undefined;
      return {
        reason: 'denied',
        hidesWorkloads,
        outlook,
        namespaces,
        message: `You ${text}${hidesWorkloads ? '' : cost}.`,
      };
    });
  const unseen = ', so stalled rollouts and replicas on one node are not reported there';
  return [
    ...gaps([...ofNeighbours.filter(isPods), ...ofWorkloads], unseen, (denial) => !isPods(denial)),
    ...gaps(
      ofNeighbours.filter((denial) => !isPods(denial)),
      ', so each outlook there is unknown, unless a worse risk was seen',
      () => false,
    ),
  ];
}
