/** Looks at each workload that has changed or is rolling, and carries out what `decide` returns. */
import { type ClusterClient, hasStatus } from '../cluster/client.ts';
import { addressOf, pathOf } from '../cluster/discovery.ts';
import { readLastEvent } from '../cluster/events.ts';
import type { Involved, Notice } from '../cluster/notices.ts';
import { formatOrder } from '../engine/guard-order.ts';
import { deepEqual } from '../workload/json.ts';
import { GUARD_ANNOTATION, GUARD_FIELD_MANAGER } from '../workload/names.ts';
import { type LastEvent, REREAD_MILLISECONDS } from './causes.ts';
import { type Action, decide, type Report } from './decide.ts';
import { digestWorkload, type GuardedWorkload } from './digest.ts';
import type { Inventory } from './inventory.ts';
import { Lanes, throttle } from './lanes.ts';
import type { GuardError, GuardMetrics } from './metrics.ts';
import { type Progress, trackProgress } from './progress.ts';

export interface LoopOptions {
  readonly client: ClusterClient;
  readonly inventory: Inventory;
  readonly metrics: GuardMetrics;
  /** It only observes. */
  readonly dryRun: boolean;
  /** Logs it, and writes it as an Event. */
  readonly tell: (notice: Notice) => void;
  /** Logs and counts a failure. */
  readonly failed: (reason: GuardError, problem: string, about?: Involved) => void;
}

/** What the loop remembers of a workload between looks. Losing it costs a request, and repeats nothing. */
export interface Memory {
  workload: GuardedWorkload;
  progress?: Progress | undefined;
  /** What `decide` reported at the last look, and when that was last written as an Event. */
  reports: (Report & { readonly writtenAt: number })[];
  /** Until then a roll may only be catching up with the last order, which is no new stall. */
  settlesAt?: number;
  events?: Map<string, LastEvent>;
  failure?: { readonly why: string; readonly until: number; readonly count: number } | undefined;
}

const REQUESTS_PER_SECOND = 20;
/** How often a workload is looked at while time alone can change the decision. */
const RECHECK_MILLISECONDS = 1000;
const FIRST_RETRY_MILLISECONDS = 2000;
const LAST_RETRY_MILLISECONDS = 120_000;
/** A cluster keeps an Event for an hour. */
export const RENEW_MILLISECONDS = 1_800_000;
const NO_EVENTS: ReadonlyMap<string, LastEvent> = new Map();

export class Loop {
  /** Of the workloads in namespaces that have opted in, by `workloadKey`. */
  readonly memories = new Map<string, Memory>();
  readonly #options: LoopOptions;
  readonly #lanes = new Lanes();
  readonly #turn = throttle(REQUESTS_PER_SECOND);
  readonly #stale = new Set<string>();
  readonly #dueAt = new Map<string, number>();

  constructor(options: LoopOptions) {
    this.#options = options;
  }

  /** Only while the inventory is caught up. */
  tick(changed: readonly string[]): void {
    const { inventory, failed } = this.#options;
    for (const key of changed) {
      this.#stale.add(key);
      this.#dueAt.set(key, 0);
    }
    for (const [key, dueAt] of this.#dueAt) {
      if (dueAt > Date.now()) continue;
      this.#dueAt.delete(key);
      const stored = inventory.workloads.get(key);
      if (!stored || !inventory.modeOf(stored.namespace)) {
        this.memories.delete(key);
        this.#stale.delete(key);
        continue;
      }
      this.#lanes.add(stored.namespace, key, () =>
        this.#look(key).catch((error) => {
          failed('internal', error.message, stored);
          this.#dueAt.set(key, Date.now() + FIRST_RETRY_MILLISECONDS);
        }),
      );
    }
  }

  async #recall(key: string): Promise<Memory | undefined> {
    const { inventory } = this.#options;
    const [stored, earlier] = [inventory.workloads.get(key), this.memories.get(key)];
    if (!stored || !this.#stale.delete(key)) return stored && earlier;
    const object = await inventory.objectOf(stored).catch((error) => {
      this.#stale.add(key);
      throw error;
    });
    if (!object) return undefined;
    const workload = digestWorkload(object, stored.kind, inventory.basis);
    const memory: Memory = earlier && earlier.workload.uid === workload.uid ? earlier : { workload, reports: [] };
    const { order, isOrderMissed } = workload.surge;
    const isMoved = memory.workload.surge.isOrderMissed || !deepEqual(order, memory.workload.surge.order);
    if (order && isMoved && !isOrderMissed) memory.settlesAt = Date.now() + workload.settings.stalledSeconds * 1000;
    memory.workload = workload;
    this.memories.set(key, memory);
    return memory;
  }

  async #look(key: string): Promise<void> {
    const { inventory } = this.#options;
    const memory = await this.#recall(key);
    if (!memory) return;
    if (!inventory.isCaughtUp()) return void this.#dueAt.set(key, 0);
    const { workload, events = NO_EVENTS } = memory;
    const [pods, now] = [inventory.state.podsOf(key), Date.now()];
    if (!inventory.knowsNodesOf(pods)) return void this.#dueAt.set(key, now + RECHECK_MILLISECONDS);
    const progress = trackProgress(memory.progress, workload, pods, now);
    memory.progress = progress;
    const whyNoOrder = this.#whyNoOrder(memory, now);
    const actions = decide({ workload, pods, nodes: inventory.state.nodes, progress, events, whyNoOrder }, now);

    const needsEvents = actions.some((action) => action.do === 'readEvents');
    if (!needsEvents && workload.roll.isObserved) this.#report(memory, actions, now);
    for (const action of actions) {
      if (action.do === 'readEvents') await this.#readEvents(memory, action.uid);
      if (action.do === 'order') await this.#order(memory, action);
    }
    // A change of a node, or of the time, touches no workload by itself.
    const mayChange = progress?.at !== undefined || workload.surge.order || memory.failure || actions.length > 0;
    if (mayChange && !this.#dueAt.has(key)) this.#dueAt.set(key, needsEvents ? 0 : now + RECHECK_MILLISECONDS);
    if (actions.length === 0 && (memory.failure?.until ?? now) < now) memory.failure = undefined;
  }

  #whyNoOrder({ workload, failure }: Memory, now: number): string | undefined {
    const { inventory, dryRun } = this.#options;
    const mode = inventory.modeOf(workload.namespace);
    if (dryRun || mode !== 'enforce') return `the guard only observes in ${dryRun ? 'a dry run' : `${mode} mode`}`;
    return failure && failure.until > now ? failure.why : undefined;
  }

  #report(memory: Memory, actions: readonly Action[], now: number): void {
    const { tell, metrics } = this.#options;
    const { workload, reports: earlier, settlesAt = 0 } = memory;
    memory.reports = actions.flatMap((action) => {
      if (action.do !== 'report') return [];
      const { report } = action;
      if (report.reason === 'RolloutStalled' && now < settlesAt) return [];
      const alike = earlier.filter(({ reason }) => reason === report.reason);
      const written = alike.find(({ topic }) => topic === report.topic);
      if (written && now - written.writtenAt < RENEW_MILLISECONDS) return written;
      if (alike.length === 0) metrics.countEvent(report.reason, workload.namespace);
      tell({ ...report, about: workload, occurrence: `${Math.floor(now / RENEW_MILLISECONDS)}` });
      return { ...report, writtenAt: now };
    });
  }

  async #readEvents(memory: Memory, uid: string): Promise<void> {
    await this.#turn();
    const { reason, message } = (await readLastEvent(this.#options.client, memory.workload.namespace, uid)) ?? {};
    const readAt = Date.now();
    const recent = [...(memory.events ?? [])].filter(([, event]) => readAt - event.readAt < REREAD_MILLISECONDS);
    memory.events = new Map([...recent, [uid, { readAt, reason, message }]]);
  }

  /** The version makes the write conditional, so that it fails for a second guard, or on a picture that is out of date. */
  async #order(memory: Memory, { order, report }: Extract<Action, { do: 'order' }>): Promise<void> {
    const { client, inventory, metrics, tell, failed } = this.#options;
    const { workload } = memory;
    const { kind, namespace, name, resourceVersion } = workload;
    const giveUpForNow = (reason: 'patch' | 'order-missed', why: string, problem = why): void => {
      failed(reason, problem, workload);
      const count = memory.failure?.count ?? 0;
      const pause = Math.min(FIRST_RETRY_MILLISECONDS * 2 ** count, LAST_RETRY_MILLISECONDS);
      memory.failure = { why, until: Date.now() + pause, count: count + 1 };
    };
    try {
      await this.#turn();
      const patch = { metadata: { resourceVersion, annotations: { [GUARD_ANNOTATION]: formatOrder(order) } } };
      const stored = await client.patch(pathOf(addressOf(kind), namespace, name), patch, GUARD_FIELD_MANAGER);
      const { surge } = digestWorkload(stored, kind, inventory.basis);
      const isMissed = surge.isOrderMissed || !deepEqual(surge.order, 'lift' in order ? undefined : order);
      if (isMissed)
        return giveUpForNow('order-missed', 'the webhook did not change the strategy, so check that it is up');
      memory.failure = undefined;
      if (!report) return;
      metrics.countEvent(report.reason, namespace);
      tell({ ...report, about: workload, occurrence: resourceVersion });
    } catch (error) {
      if (!hasStatus(error, 404, 409)) giveUpForNow('patch', "the guard's write failed", (error as Error).message);
    }
  }
}
