/** One workload of a live cluster: its entry, with what only a cluster can show, and its profile for the outlook. */

import type { ClusterReading } from '../../cluster/read-state.ts';
import type { Session } from '../../cluster/session.ts';
import type { LiveWorkload } from '../../cluster/workloads.ts';
import { decide } from '../../engine/decide.ts';
import type { Decision } from '../../engine/decision.ts';
import { staleEnv } from '../../engine/healing.ts';
import { samePatience } from '../../guard/stall.ts';
import { isDrained } from '../../model/drain/drainers.ts';
import { workloadKey } from '../../model/owner.ts';
import { isActive } from '../../model/state/pod.ts';
import { asWorkload } from '../../outlook/other-pods.ts';
import { type Profile, profileOf } from '../../outlook/profile.ts';
import { type Trial, trialsOf } from '../../outlook/remedies.ts';
import type { Settings } from '../../policy/settings.ts';
import type { WorkloadReport } from '../../report/report.ts';
import { type Finding, finding } from '../../rules/finding.ts';
import { isAddingRule } from '../../rules/rules.ts';
import { listed } from '../../terminal/text.ts';
import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { MODES } from '../../workload/names.ts';
import type { KubeObject } from '../../workload/types.ts';
import { outlookRequest } from '../live-outlook.ts';
import { entryOf, helmReleaseOf } from './entry.ts';
import { type AuditFlags, isRehearsal, showsChanges, showsPatches } from './flags.ts';
import { type History, missedByWebhook } from './missed.ts';
import { replicasOnOneNode, stalledRollout } from './pods.ts';

export interface ClusterContext extends ClusterReading {
  readonly session: Session;
  readonly flags: AuditFlags;
  readonly history: History;
  readonly now: number;
}

/** The entry has no outlook yet: that of a drain depends on the other workloads too. */
export interface Audited {
  readonly entry: WorkloadReport;
  readonly profile: Profile | undefined;
  readonly trials?: readonly Trial[] | undefined;
  readonly holdSeconds?: number | undefined;
}

/** Undefined for a workload that is being deleted. */
export async function auditWorkload(workload: LiveWorkload, context: ClusterContext): Promise<Audited | undefined> {
  const {
    object,
    namespace,
    name,
    served: { kind },
  } = workload;
  const { session, state, flags, now } = context;
  const { policy, facts } = session;
  const mode = MODES.find((known) => known === session.modeOf(namespace));
  const webhookActs = mode === 'enforce' || mode === 'withdraw';
  const decideOn = (one: KubeObject): Decision =>
    decide({ source: 'live', object: one, namespace, policy, facts, ...(webhookActs && { mode }) });
  const decision = decideOn(object);
  if (!decision.kind) return undefined;

  // A namespace that cannot opt in never gets our values, so its outlook goes by the workload as it is.
  const isExcluded = session.modeOf(namespace) === 'excluded';
  const inEffect = (made: Decision, on: KubeObject): Decision =>
    isExcluded ? { ...made, result: on, findings: [], podTemplate: undefined } : made;
  const request = {
    ...outlookRequest(session, state, workload, inEffect(decision, object)),
    isRehearsed: isRehearsal(flags),
    now,
  };
  const profile = profileOf(request);
  const trials = showsPatches(flags)
    ? trialsOf(request, profile, (patched) => inEffect(decideOn(patched), patched))
    : undefined;

  const planned = entryOf(request, decision, webhookActs);
  const entry = isExcluded ? excludedEntry(planned) : planned;
  const settings = decision.resolution?.settings;
  const pods = state.podsOf(workloadKey(namespace, kind.kind, name));
  const replicas = kind.replicas && getIn(object, kind.replicas);
  const mayBeMissed = mode === 'enforce' && entry.status === 'waiting' && lacksValues(entry);
  const seen = [
    stalledRollout(object, kind, pods, { now, seconds: { ...samePatience(flags.stalledAfter), unschedulable: 0 } }),
    replicasOnOneNode({ kind, replicas, pods }, entry),
    staleEnvFinding(object, kind, settings),
    mayBeMissed ? await missedByWebhook(object, kind, context.history) : undefined,
  ];
  const findings = [...seen.filter((found) => found !== undefined), ...entry.findings];
  const changes = showsChanges(flags) ? entry.changes : [];
  return {
    entry: { ...entry, namespace, mode, findings, changes },
    profile,
    trials,
    holdSeconds: settings?.eviction.holdSeconds,
  };
}

/** The pods of Jobs, of operators and of no controller are drained like any other. */
export function* auditOtherPods({ samples, state, session, flags, now }: ClusterContext): Generator<Audited> {
  for (const [key, sample] of samples) {
    const drained = state.podsOf(key).filter(isDrained);
    const active = drained.filter(isActive);
    // One that is only Terminating may still block its node.
    const pods = active.length === 0 && isRehearsal(flags) ? drained : active;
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
      isRehearsed: isRehearsal(flags),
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

/** Only what is wrong with the owner's own values holds without the webhook. */
function excludedEntry({ apiVersion, kind, name, release, findings }: WorkloadReport): WorkloadReport {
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
