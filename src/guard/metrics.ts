/** The guard's Prometheus metrics. The label is `workload_namespace`, since a scrape sets `namespace` to the guard's own. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Notice } from '../cluster/notices.ts';
import { DISRUPTIONS, gravest } from '../outlook/risks.ts';
import { type GuardedWorkload, VALUE_STATES } from './digest.ts';
import type { Judged } from './outages.ts';

/** A public interface, which the docs, the chart's alerts and the dashboard are held to. */
export const GUARD_METRIC_NAMES = {
  workloads: 'steadyroll_guard_workloads',
  graceRatio: 'steadyroll_guard_shutdown_grace_ratio',
  kills: 'steadyroll_guard_kills_total',
  stalled: 'steadyroll_guard_stalled_rollouts',
  stalls: 'steadyroll_guard_stalls_total',
  widenings: 'steadyroll_guard_widenings_total',
  yields: 'steadyroll_guard_yields_total',
  loops: 'steadyroll_guard_rejection_loops',
  suspensions: 'steadyroll_guard_suspensions_total',
  risks: 'steadyroll_guard_risks',
  outages: 'steadyroll_guard_outages_total',
  blocked: 'steadyroll_guard_blocked_drains',
  blocks: 'steadyroll_guard_drain_blocks_total',
  errors: 'steadyroll_guard_errors_total',
  synced: 'steadyroll_guard_synced',
} as const;

export const GUARD_ERRORS = ['watch', 'patch', 'order-missed', 'event', 'held-pod', 'policy', 'internal'] as const;
export type GuardError = (typeof GUARD_ERRORS)[number];

/** Further namespaces share one value of the label, which no namespace can have. */
export const MAX_NAMESPACES = 500;
const OTHER = '(other)';
const LABEL = 'workload_namespace';
const FORETOLD = ['true', 'false'];
const RATIO_BUCKETS = [0.25, 0.5, 0.75, 0.9, 1];

type MetricKey = keyof typeof GUARD_METRIC_NAMES;
type ByReason = Partial<Record<Notice['reason'], readonly [key: MetricKey, help: string]>>;

const COUNTERS: ByReason = {
  KilledAtGrace: ['kills', 'Containers killed at the end of their grace period.'],
  RolloutStalled: ['stalls', 'Stalls that the guard could only report.'],
  SurgeWidened: ['widenings', 'Times that our surge was widened.'],
  SurgeYielded: ['yields', 'Times that our surge was taken back.'],
  SurgeSuspended: ['suspensions', 'Times that our surge was set to 0 because a node rejects pods.'],
  DrainBlocked: ['blocks', 'Times that a workload kept a leaving node from emptying.'],
};

const GAUGES: ByReason = {
  RolloutStalled: ['stalled', 'Rolls that are stalled now.'],
  PodsRejected: ['loops', 'DaemonSets that create pods in a loop now, because a node rejects them.'],
  DrainBlocked: ['blocked', 'Workloads that keep a leaving node from emptying now.'],
};

/** A workload, and what the guard reports of it now. */
export interface Counted {
  readonly workload: GuardedWorkload;
  readonly reports: readonly Pick<Notice, 'reason'>[];
}

export class GuardMetrics {
  readonly registry = new Registry();
  readonly #labels = new Set<string>();
  readonly #counters = new Map(
    Object.entries(COUNTERS).map(([reason, [key, help]]) => [reason, new Counter(this.#about(key, help))]),
  );
  readonly #gauges = new Map(
    Object.entries(GAUGES).map(([reason, [key, help]]) => [reason, new Gauge(this.#about(key, help))]),
  );
  readonly #ratio = new Histogram({
    ...this.#about('graceRatio', 'How long a deleted pod took to end, as a share of its grace period.'),
    buckets: RATIO_BUCKETS,
  });
  readonly #workloads = new Gauge(this.#about('workloads', 'Workloads, by what they have of ours.', [LABEL, 'state']));
  readonly #risks = new Gauge(
    this.#about('risks', 'Workloads, by their gravest risk that is not accepted.', [LABEL, 'event', 'outlook']),
  );
  readonly #outages = new Counter(
    this.#about('outages', 'Times that a roll or a drain left a workload with no ready pod.', [LABEL, 'foretold']),
  );
  readonly #errors = new Counter(this.#about('errors', 'Failures of the guard itself.', ['reason']));
  readonly #synced = new Gauge(this.#about('synced', '1 while the watches that it acts on are current, else 0.', []));

  constructor() {
    for (const reason of GUARD_ERRORS) this.#errors.inc({ reason }, 0);
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  countEvent(reason: Notice['reason'], namespace: string): void {
    this.#counters.get(reason)?.inc(this.#labelOf(namespace));
  }

  countOutage(namespace: string, isForetold: boolean): void {
    this.#outages.inc({ ...this.#labelOf(namespace), foretold: `${isForetold}` });
  }

  podEnded(namespace: string, shareOfGrace: number): void {
    this.#ratio.observe(this.#labelOf(namespace), shareOfGrace);
  }

  failed(reason: GuardError): void {
    this.#errors.inc({ reason });
  }

  /** Series begin when a namespace opts in, or `increase()` would miss their first event, and end when it leaves. */
  setNamespaces(optedIn: readonly string[]): void {
    const wanted = new Set([...optedIn, OTHER]);
    for (const value of this.#labels) {
      if (wanted.has(value)) continue;
      this.#labels.delete(value);
      for (const metric of [...this.#counters.values(), this.#ratio]) metric.remove({ [LABEL]: value });
      for (const foretold of FORETOLD) this.#outages.remove({ [LABEL]: value, foretold });
    }
    for (const namespace of optedIn) this.#labelOf(namespace);
  }

  /** Called before each scrape. */
  take(isSynced: boolean, workloads: Iterable<Counted>, outlooks: Iterable<Judged>): void {
    this.#synced.set(Number(isSynced));
    for (const gauge of [this.#workloads, this.#risks, ...this.#gauges.values()]) gauge.reset();
    for (const value of this.#labels) {
      for (const state of VALUE_STATES) this.#workloads.set({ [LABEL]: value, state }, 0);
      for (const gauge of this.#gauges.values()) gauge.set({ [LABEL]: value }, 0);
    }
    for (const { workload, reports } of workloads) {
      const label = this.#labelOf(workload.namespace);
      this.#workloads.inc({ ...label, state: workload.values });
      for (const { reason } of reports) this.#gauges.get(reason)?.inc(label);
    }
    for (const judged of outlooks) this.#takeOutlook(judged);
  }

  #takeOutlook({ namespace, hasDrain, risks, blocked }: Judged): void {
    if (!risks) return;
    const label = this.#labelOf(namespace);
    if (blocked) this.#gauges.get('DrainBlocked')?.inc(label);
    for (const event of hasDrain ? DISRUPTIONS : ['deploy']) {
      const all = risks.filter((risk) => risk.event === event);
      const open = all.filter(({ isAccepted }) => !isAccepted);
      // Accepting its risks does not make a workload safe.
      if (open.length > 0 || all.length === 0) this.#risks.inc({ ...label, event, outlook: gravest(open) });
    }
  }

  #labelOf(namespace: string): Record<string, string> {
    const value = this.#labels.has(namespace) || this.#labels.size < MAX_NAMESPACES ? namespace : OTHER;
    const label = { [LABEL]: value };
    if (!this.#labels.has(value)) {
      this.#labels.add(value);
      for (const counter of this.#counters.values()) counter.inc(label, 0);
      for (const foretold of FORETOLD) this.#outages.inc({ ...label, foretold }, 0);
      this.#ratio.zero(label);
    }
    return label;
  }

  #about(key: MetricKey, help: string, labelNames: string[] = [LABEL]) {
    return { name: GUARD_METRIC_NAMES[key], help, labelNames, registers: [this.registry] };
  }
}
