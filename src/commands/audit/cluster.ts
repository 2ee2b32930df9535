/** The audit of a live cluster. It only reads, a page at a time, and keeps each workload's entry and nothing else. */

import { PODS } from '../../cluster/discovery.ts';
import { type ClusterReading, readClusterState } from '../../cluster/read-state.ts';
import type { Session } from '../../cluster/session.ts';
import { type Denial, groupDenials, type LiveWorkload, listWorkloads } from '../../cluster/workloads.ts';
import { decide } from '../../engine/decide.ts';
import type { Decision, DecisionRequest } from '../../engine/decision.ts';
import { staleEnv } from '../../engine/healing.ts';
import type { Patience } from '../../guard/stall.ts';
import { isDrained } from '../../model/drain/drainers.ts';
import { workloadKey } from '../../model/owner.ts';
import { isActive } from '../../model/state/pod.ts';
import { asWorkload } from '../../outlook/other-pods.ts';
import { type Drains, NodeDrains, outlookOf, risksOf } from '../../outlook/outlook.ts';
import { type Profile, profileOf } from '../../outlook/profile.ts';
import { type Rehearsal, type RehearsalRequest, rehearsalOf } from '../../outlook/rehearsal.ts';
import { type Trial, trialsOf, withPatches } from '../../outlook/remedies.ts';
import type { Settings } from '../../policy/settings.ts';
import { type Gap, keyOf, type Report, type WorkloadReport } from '../../report/report.ts';
import { type Finding, finding } from '../../rules/finding.ts';
import { isAddingRule } from '../../rules/rules.ts';
import { listed } from '../../terminal/text.ts';
import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { MODES } from '../../workload/names.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import type { KubeObject } from '../../workload/types.ts';
import { keepHeapSmall } from '../heap.ts';
import { appraise } from '../live-outlook.ts';
import { assess } from './assess.ts';
import { Entries } from './entries.ts';
import { clusterHistory, type History, missedByWebhook } from './missed.ts';
import { replicasOnOneNode, stalledRollout } from './pods.ts';
import { helmReleaseOf } from './release.ts';

export interface ClusterAuditOptions extends Patience {
  readonly selector?: string | undefined;
  /** Only the workloads that this drain would move or meet. */
  readonly rehearsal?: RehearsalRequest | undefined;
  /** Whether the format shows them. They are most of what a workload's entry holds. */
  readonly keepsChanges: boolean;
  readonly showsPatches?: boolean;
  /** Called for each object read, with the count so far. */
  readonly onProgress: (what: string, count: number) => void;
  /** Called when all is read. */
  readonly onPlay: () => void;
}

export interface ClusterAudit extends Pick<Report, 'workloads' | 'gaps'> {
  readonly played?: Rehearsal;
  /** The indexes of the policy's accepted risks that some workload has. */
  readonly usedAcceptances: ReadonlySet<number>;
  /** Why the holds that the policy asks for do not count. */
  readonly whyNoHolds: string | undefined;
}

interface Context extends ClusterAuditOptions, ClusterReading {
  readonly session: Session;
  readonly history: History;
}

/** A page this small is collected while young. With kubectl's 500, dead pages pile up and the peak is a third higher. */
const PAGE_SIZE = 100;

export async function auditCluster(session: Session, options: ClusterAuditOptions): Promise<ClusterAudit> {
  keepHeapSmall();
  const denials: Denial[] = [];
  const onDenied = (denial: Denial): void => void denials.push(denial);

  const reading = await readClusterState(session, options.onProgress);
  const { state } = reading;
  const context = { ...options, ...reading, session, history: clusterHistory(session) };

  const entries = new Entries();
  const profiles = new Map<string, Profile>();
  /** Those with running pods wait until every workload that shares their nodes is known. */
  const waiting: Audited[] = [];
  let asksForHolds = false;
  const usedAcceptances = new Set<number>();
  function list({ entry, profile, trials }: Audited, drains?: Drains): void {
    const outlook = profile && withPatches(outlookOf(profile, drains), trials);
    entries.add({ ...entry, outlook });
    if (!outlook || profile.acceptances.length === 0) return;
    // The guard goes by today's risks, so an entry for one that our values will remove is still of use.
    const codes = new Set([...outlook.risks, ...risksOf(profile, 'today', drains)].map(({ code }) => code));
    for (const { index, risk } of profile.acceptances) if (codes.has(risk)) usedAcceptances.add(index);
  }
  function take({ entry, profile, trials, holdSeconds }: Audited): void {
    asksForHolds ||= !!holdSeconds;
    const small = options.keepsChanges ? entry : { ...entry, changes: [] };
    if (profile?.hasPods || (options.rehearsal && state.podsOf(keyOf(entry)).length > 0)) {
      if (profile) profiles.set(profile.key, profile);
      waiting.push({ entry: small, profile, trials });
    } else if (!options.rehearsal) list({ entry: small, profile, trials });
  }
  const unreadable: Gap[] = [];
  let count = 0;
  for await (const workload of listWorkloads(session, { selector: options.selector, pageSize: PAGE_SIZE, onDenied })) {
    try {
      const audited = await auditWorkload(workload, context);
      if (audited) take(audited);
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      const { namespace, served, name } = workload;
      const message = `${served.kind.kind}/${name} in ${namespace}: ${error.message}`;
      unreadable.push({ reason: 'unreadable', hidesWorkloads: true, namespaces: [namespace], message });
    }
    options.onProgress('workload', ++count);
  }
  for (const audited of otherPods(context)) take(audited);

  options.onPlay();
  const played = options.rehearsal && rehearsalOf(state, profiles, options.rehearsal);
  const drains = played?.drains ?? new NodeDrains(state, profiles).of;
  for (const audited of waiting) {
    if (played?.affected.has(keyOf(audited.entry)) ?? true) list(audited, drains);
  }
  const workloads = entries.all.sort(byNamespaceAndName);
  const gaps = [...deniedGaps(denials, reading.denials), ...unreadable];
  const whyNoHolds = asksForHolds ? reading.whyNoHolds : undefined;
  if (!played) return { workloads, gaps, whyNoHolds, usedAcceptances };
  const unjudged = [...played.affected].filter((key) => !profiles.has(key));
  return { workloads, gaps: rehearsalGaps(gaps, unjudged, context), whyNoHolds, usedAcceptances, played };
}

/** Any pod may take the room or the budget that another needs, so whatever is unseen leaves the verdict open. */
function rehearsalGaps(gaps: readonly Gap[], unjudged: readonly string[], { session, missingRights }: Context): Gap[] {
  const rights = [...missingRights, session.policyDenial, !session.namespaces.complete && 'list namespaces'].filter(
    Boolean,
  );
  const all = [...gaps];
  if (rights.length > 0)
    all.push({ reason: 'denied', hidesWorkloads: false, message: `You may not ${rights.join(', or ')}.` });
  if (unjudged.length > 0) {
    const message = `The drain meets pods of ${listed(unjudged)}, whose controller could not be found or read.`;
    all.push({ reason: 'skipped', hidesWorkloads: false, message });
  }
  return all.map((gap) => ({ ...gap, outlook: 'unknown' }));
}

interface Audited {
  readonly entry: WorkloadReport;
  readonly profile: Profile | undefined;
  readonly trials?: readonly Trial[] | undefined;
  readonly holdSeconds?: number | undefined;
}

/** The pods of Jobs, of operators and of no controller are drained like any other. */
function* otherPods({ samples, state, session, selector, rehearsal, now }: Context): Generator<Audited> {
  for (const [key, sample] of selector === undefined ? samples : []) {
    const pods = state.podsOf(key).filter((pod) => isActive(pod) && isDrained(pod));
    const namespace = pods[0]?.namespace;
    if (namespace === undefined || namespace !== (session.namespace ?? namespace)) continue;
    const { object, decision } = asWorkload(sample, pods, session.policy.defaults);
    const profile = profileOf({
      object,
      decision,
      namespace,
      facts: session.facts,
      policy: session.policy,
      now,
      cluster: state,
      pods,
      isRehearsed: !!rehearsal,
      isOutOfReach: true,
    });
    const named = {
      apiVersion: String(object.apiVersion),
      kind: String(object.kind),
      namespace,
      name: String(object.metadata?.name),
      release: helmReleaseOf(sample),
    };
    yield { entry: { ...named, status: 'unchanged', findings: [], changes: [] }, profile };
  }
}

async function auditWorkload(workload: LiveWorkload, around: Context): Promise<Audited | undefined> {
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
  const isExcluded = around.session.modeOf(namespace) === 'excluded';
  const decision = decide(request);
  const reached = (made: Decision, from: KubeObject): Decision =>
    isExcluded ? { ...made, result: from, findings: [], podTemplate: undefined } : made;
  const {
    profile,
    findings,
    request: asked,
  } = appraise(around.session, around.state, workload, reached(decision, object), {
    isRehearsed: !!around.rehearsal,
    now: around.now,
  });
  const decideAgain = (patched: KubeObject): Decision => reached(decide({ ...request, object: patched }), patched);
  const trials = around.showsPatches ? trialsOf(asked, profile, decideAgain) : undefined;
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
  const all = [...seen.filter((found) => found !== undefined), ...entry.findings];
  return {
    entry: { ...entry, namespace, mode, findings: all },
    profile,
    trials,
    holdSeconds: settings?.eviction.holdSeconds,
  };
}

/** Only what is wrong with the owner's own values holds without the webhook. */
function outOfReach({ apiVersion, kind, name, release, findings }: WorkloadReport): WorkloadReport {
  const excluded = finding(
    'namespace-excluded',
    "the namespace cannot opt in: the webhook's namespaceSelector leaves it out",
  );
  const notices = findings.filter(({ outcome, level }) => outcome === 'notice' && level !== 'info');
  return {
    apiVersion,
    kind,
    name,
    release,
    excluded: true,
    status: 'unchanged',
    findings: [excluded, ...notices],
    changes: [],
  };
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
