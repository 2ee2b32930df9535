/** The audit of a live cluster. It only reads, a page at a time, and keeps each workload's entry and nothing else. */

import { PODS } from '../../cluster/discovery.ts';
import { type Blocker, type Neighbourhood, readNeighbourhood } from '../../cluster/neighbours.ts';
import type { Session } from '../../cluster/session.ts';
import { type Denial, groupDenials, type LiveWorkload, listWorkloads } from '../../cluster/workloads.ts';
import { decide } from '../../engine/decide.ts';
import type { DecisionRequest } from '../../engine/decision.ts';
import { staleEnv } from '../../engine/healing.ts';
import type { Patience } from '../../guard/stall.ts';
import { workloadKey } from '../../model/owner.ts';
import type { Settings } from '../../policy/settings.ts';
import type { Gap, Report, WorkloadReport } from '../../report/report.ts';
import { type Finding, finding } from '../../rules/finding.ts';
import { isAddingRule } from '../../rules/rules.ts';
import { listed, printable } from '../../terminal/text.ts';
import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { MODES } from '../../workload/names.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import type { KubeObject } from '../../workload/types.ts';
import { UserError } from '../../workload/user-error.ts';
import { keepHeapSmall } from '../heap.ts';
import { appraise } from '../live-outlook.ts';
import { assess } from './assess.ts';
import { Entries } from './entries.ts';
import { clusterHistory, type History, missedByWebhook } from './missed.ts';
import { replicasOnOneNode, stalledRollout } from './pods.ts';

export interface ClusterAuditOptions extends Patience {
  readonly selector?: string | undefined;
  /** Only the workloads that a drain of this node would move. */
  readonly node?: string | undefined;
  /** Whether the format shows them. They are most of what a workload's entry holds. */
  readonly keepsChanges: boolean;
  /** Called for each object read, with the count so far. */
  readonly onProgress: (what: string, count: number) => void;
}

interface Context extends ClusterAuditOptions, Neighbourhood {
  readonly session: Session;
  readonly history: History;
}

/** A page this small is collected while young. With kubectl's 500, dead pages pile up and the peak is a third higher. */
const PAGE_SIZE = 100;

export async function auditCluster(
  session: Session,
  options: ClusterAuditOptions,
): Promise<Pick<Report, 'workloads' | 'gaps'>> {
  keepHeapSmall();
  const denials: Denial[] = [];
  const onDenied = (denial: Denial): void => void denials.push(denial);

  const neighbourhood = await readNeighbourhood(session, options.onProgress);
  const { node } = options;
  if (node !== undefined && !neighbourhood.neighbours.mayHaveNode(node)) {
    throw new UserError(printable(`There is no node ${node} in the cluster at ${session.client.server}.`));
  }
  const context = { ...options, ...neighbourhood, session, history: clusterHistory(session) };
  const entries = new Entries();
  const unreadable: Gap[] = [];
  for await (const workload of listWorkloads(session, { selector: options.selector, pageSize: PAGE_SIZE, onDenied })) {
    try {
      const entry = await auditWorkload(workload, context);
      if (entry) entries.add(options.keepsChanges ? entry : { ...entry, changes: [] });
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      const { namespace, served, name } = workload;
      const message = `${served.kind.kind}/${name} in ${namespace}: ${error.message}`;
      unreadable.push({ reason: 'unreadable', hidesWorkloads: true, namespaces: [namespace], message });
    }
    options.onProgress('workload', entries.all.length);
  }
  const blocked = neighbourhood.blockers.filter((pod) => node !== undefined && pod.node === node);
  return {
    workloads: entries.all.sort(byNamespaceAndName),
    gaps: [...deniedGaps(denials, neighbourhood.denials), ...unreadable, ...blocked.map(blockerGap)],
  };
}

async function auditWorkload(workload: LiveWorkload, around: Context): Promise<WorkloadReport | undefined> {
  const { object, namespace, name } = workload;
  const { policy, facts } = around.session;
  const mode = MODES.find((known) => known === around.session.modeOf(namespace));
  const request: DecisionRequest = {
    source: 'live',
    object,
    namespace,
    policy,
    facts,
    ...(mode && mode !== 'audit' && { mode }),
  };
  const pods = around.state.podsOf(workloadKey(namespace, workload.served.kind.kind, name));
  const { node } = around;
  const isDrained = workload.served.kind.behavesLike !== 'DaemonSet' && pods.some((pod) => pod.node === node);
  if (node !== undefined && !isDrained) return undefined;

  const isExcluded = around.session.modeOf(namespace) === 'excluded';
  const decision = decide(request);
  const reached = isExcluded ? { ...decision, result: object, findings: [], podTemplate: undefined } : decision;
  const { outlook, findings } = appraise(around.session, around, workload, reached, { node });
  const assessment = assess(request, isExcluded ? decision : { ...decision, findings });
  if (!assessment) return undefined;

  const { kind, settings } = assessment;
  const entry = isExcluded ? outOfReach(assessment.entry) : assessment.entry;
  const replicas = kind.replicas && getIn(object, kind.replicas);
  const isSuspect = mode === 'enforce' && entry.status === 'waiting' && lacksValues(entry);
  const seen = [
    stalledRollout(object, kind, pods, around),
    replicasOnOneNode({ kind, replicas, pods }, entry),
    staleEnvFinding(object, kind, settings),
    isSuspect ? await missedByWebhook(object, kind, around.history) : undefined,
  ];
  return {
    ...entry,
    namespace,
    mode,
    outlook,
    findings: [...seen.filter((found) => found !== undefined), ...entry.findings],
  };
}

/** Only what is wrong with the owner's own values holds without the webhook. */
function outOfReach({ apiVersion, kind, name, findings }: WorkloadReport): WorkloadReport {
  const excluded = finding(
    'namespace-excluded',
    "the namespace cannot opt in: the webhook's namespaceSelector leaves it out",
  );
  const notices = findings.filter(({ outcome, level }) => outcome === 'notice' && level !== 'info');
  return { apiVersion, kind, name, excluded: true, status: 'unchanged', findings: [excluded, ...notices], changes: [] };
}

/** A removal that waits is no sign of a missed call: it follows from a change of policy. */
function lacksValues({ findings }: WorkloadReport): boolean {
  return findings.some(({ outcome, rule }) => outcome === 'waiting' && isAddingRule(rule));
}

/** Variables that a former deploy tool left behind, and that no apply will ever remove. */
function staleEnvFinding(object: KubeObject, kind: Kind, settings: Settings | undefined): Finding | undefined {
  const stale = staleEnv(object, [kind]);
  if (stale.length === 0) return undefined;
  const managers = [...new Set(stale.flatMap((entry) => entry.managers))];
  const variables = listed(stale.map(({ name, container }) => `${name} in ${container}`));
  const unlisted = managers.filter((manager) => !settings?.heal.legacyManagers.includes(manager));
  const advice =
    unlisted.length > 0
      ? `remove it by hand, or add ${listed(unlisted)} to heal.legacyManagers`
      : 'heal removes it at the next apply that the webhook enforces, unless that rule is skipped';
  return finding(
    'stale-env',
    `${listed(managers)} left env that the current apply does not declare (${variables}): ${advice}`,
  );
}

function byNamespaceAndName(left: WorkloadReport, right: WorkloadReport): number {
  const key = left.namespace === right.namespace ? 'name' : 'namespace';
  const [first = '', second = ''] = [left[key], right[key]];
  return Number(first > second) - Number(first < second);
}

function blockerGap({ namespace, name, budget }: Blocker): Gap {
  const message = `The pod ${name} in ${namespace} is of no workload that the audit knows, and its budget ${budget} will block the drain.`;
  return { reason: 'skipped', hidesWorkloads: false, outlook: 'stuck', namespaces: [namespace], message };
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
  const unseen = ', so stalled rolls and replicas on one node go unseen there';
  return [
    ...gaps([...ofNeighbours.filter(isPods), ...ofWorkloads], unseen, (denial) => !isPods(denial)),
    ...gaps(
      ofNeighbours.filter((denial) => !isPods(denial)),
      ', so no outlook there is safe or lossy',
      () => false,
    ),
  ];
}
