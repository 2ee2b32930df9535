/** Keeps each workload's outlook current, and tells of the outages and blocked drains that really happen. */
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { decide } from '../engine/decide.ts';
import { digestOf } from '../engine/history.ts';
import type { Foreseen } from '../model/drain/rehearse.ts';
import { type Roll, rollOf } from '../model/roll.ts';
import { isLeaving } from '../model/state/node.ts';
import { isActive, type PodState } from '../model/state/pod.ts';
import { shared } from '../model/state/shared.ts';
import { type Drains, NodeDrains, risksOf, withVictims } from '../outlook/outlook.ts';
import { type Profile, profileOf } from '../outlook/profile.ts';
import type { PartialRisk } from '../outlook/risks.ts';
import { getIn } from '../workload/json.ts';
import type { PodTemplate } from '../workload/pod.ts';
import { blockIn, describeBlock } from './blocks.ts';
import type { StoredWorkload } from './inventory.ts';
import { type LoopOptions, RENEW_MILLISECONDS } from './loop.ts';
import type { NeighbourChange } from './neighbours.ts';
import { describeOutage, isLastDeleted, type Judged, type Loss, lossOf, outageOf, revise } from './outages.ts';
import { touchedBy } from './touched.ts';

/** Changes are gathered for this long, which also lets a workload's watch catch up with that of its pods. */
const ROUND_MILLISECONDS = 1000;
/** Any pod or node changes the room for every other. That is worked out for all workloads together, this much later. */
const ROOM_MILLISECONDS = { node: 30_000, pod: 300_000 };
const DAY_MILLISECONDS = 86_400_000;

export class Outlooks {
  /** Of the workloads in namespaces that have opted in, by `workloadKey`. */
  readonly judged = new Map<string, Judged>();
  readonly #options: LoopOptions;
  readonly #profiles = new Map<string, Profile>();
  readonly #touched = new Set<string>();
  readonly #changes: NeighbourChange[] = [];
  readonly #losses = new Map<string, Loss>();
  readonly #leavingSince = new Map<string, number>();
  readonly #dueAt = new Map<string, number>();
  /** The pods that may be preempted. They depend on the room on every node, and so are found only when all workloads are due. */
  #victims = new Map<string, Foreseen[]>();
  #allDueAt = 0;

  constructor(options: LoopOptions) {
    this.#options = options;
  }

  touch(keys: Iterable<string>): void {
    const { workloads } = this.#options.inventory;
    // The owners of other pods, such as Jobs, would pile up while no round can run.
    for (const key of keys) if (workloads.has(key) || this.judged.has(key)) this.#touched.add(key);
  }

  takeNeighbour(change: NeighbourChange): void {
    if (!change.namespace) this.#allDueBy(change.resource === 'persistentvolumes' ? ROOM_MILLISECONDS.node : 0);
    else if (this.#allDueAt > Date.now() && this.#options.inventory.modeOf(change.namespace))
      this.#changes.push(change);
  }

  takeNode(name: string): void {
    const { state } = this.#options.inventory;
    const node = state.nodes.get(name);
    if (!node || !isLeaving(node)) this.#leavingSince.delete(name);
    else if (!this.#leavingSince.has(name)) this.#leavingSince.set(name, Date.now());
    this.touch(state.podsOn(name).map(({ owner }) => owner));
    this.#allDueBy(ROOM_MILLISECONDS.node);
  }

  takePod(before: PodState | undefined, after: PodState | undefined): void {
    const { inventory } = this.#options;
    if (before?.node !== after?.node) this.#allDueBy(ROOM_MILLISECONDS.pod);
    // Every hold depends on a ready pod of the webhook.
    const isBesideWebhook = (after ?? before)?.namespace === inventory.state.holdService?.namespace;
    if (isBesideWebhook && before?.readySince !== after?.readySince) this.#allDueBy(ROOM_MILLISECONDS.node);
    const risks = before && !before.trouble && this.judged.get(before.owner)?.risks;
    // A list shows pods in no order of time.
    if (!risks || !inventory.isCaughtUp() || !isLastDeleted(before, after, inventory.state.podsOf(before.owner)))
      return;
    this.#losses.set(before.owner, lossOf(before, inventory.state.nodes.get(before.node ?? ''), risks));
  }

  async run(isReady: () => boolean, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const losses = new Map(this.#losses);
      await sleep(ROUND_MILLISECONDS);
      if (isReady()) await this.#round(losses);
    }
  }

  #forget(key: string): undefined {
    this.judged.delete(key);
    this.#profiles.delete(key);
  }

  #allDueBy(milliseconds: number): void {
    this.#allDueAt = Math.min(this.#allDueAt, Date.now() + milliseconds);
  }

  #takeDue(): { due: string[]; isAll: boolean } {
    const { inventory } = this.#options;
    const now = Date.now();
    const { workloads, namespaces } = touchedBy(this.#changes.splice(0), inventory.state);
    const isAll = this.#allDueAt <= now;
    // An acceptance expires at midnight.
    if (isAll) this.#allDueAt = (Math.floor(now / DAY_MILLISECONDS) + 1) * DAY_MILLISECONDS;
    for (const [key, { namespace }] of isAll || namespaces.size > 0 ? inventory.workloads : []) {
      if (isAll || namespaces.has(namespace)) workloads.push(key);
    }
    for (const [key, dueAt] of this.#dueAt) if (dueAt <= now && this.#dueAt.delete(key)) workloads.push(key);
    const keys = new Set([...this.#touched, ...workloads]);
    this.#touched.clear();
    return { due: [...keys], isAll };
  }

  async #round(losses: ReadonlyMap<string, Loss>): Promise<void> {
    const { inventory, failed } = this.#options;
    const { due, isAll } = this.#takeDue();
    const keys = [...new Set([...losses.keys(), ...due])];
    const rolls = new Map<string, Roll | undefined>();
    const each = async (work: (key: string, stored: StoredWorkload) => unknown): Promise<void> => {
      for (const key of keys) {
        const stored = inventory.workloads.get(key);
        try {
          if (stored && inventory.modeOf(stored.namespace)) await work(key, stored);
          else this.#forget(key);
        } catch (error) {
          if (stored) failed('internal', (error as Error).message, stored);
        }
        await nextTurn();
      }
    };
    // A node's drain depends on every workload there, so all are read before any is judged.
    await each(async (key, stored) => {
      const roll = await this.#read(key, stored);
      if (losses.has(key)) rolls.set(key, roll);
    });
    const nodeDrains = new NodeDrains(inventory.state, this.#profiles);
    if (isAll) await this.#findVictims(nodeDrains);
    const drains = withVictims(nodeDrains.of, this.#victims);
    await each((key, stored) => {
      this.#judge(key, drains);
      this.#tellBlocked(key, stored, drains);
      const [loss, roll] = [losses.get(key), rolls.get(key)];
      if (loss && roll) this.#tellOutage(key, stored, loss, roll);
    });
    for (const [key, loss] of losses) if (this.#losses.get(key) === loss) this.#losses.delete(key);
  }

  async #findVictims(drains: NodeDrains): Promise<void> {
    const { inventory, failed } = this.#options;
    try {
      for (const node of [...inventory.state.nodes.keys()]) {
        drains.findPreemptors(node);
        await nextTurn();
      }
      this.#victims = drains.victims();
    } catch (error) {
      failed('internal', (error as Error).message);
    }
  }

  async #read(key: string, stored: StoredWorkload): Promise<Roll | undefined> {
    const { inventory } = this.#options;
    const { namespace, kind } = stored;
    const object = await inventory.objectOf(stored);
    const cluster = inventory.state;
    const pods = cluster.podsOf(key).filter(isActive);
    const request = {
      ...inventory.basis,
      namespace,
      cluster,
      pods,
      isEnforced: inventory.modeOf(namespace) === 'enforce',
    };
    const decision = object && decide({ ...request, source: 'live', object });
    const profile = decision && profileOf({ ...request, object, decision, now: Date.now(), isToday: true });
    if (!profile) return this.#forget(key);

    // The words are not needed, and without them most workloads' risks are equal.
    const bare = (risks: readonly PartialRisk[]): PartialRisk[] =>
      risks.map((risk) => ({ ...risk, message: '', remedy: { summary: '' } }));
    const { deploy, drain, requests, drained } = profile.today;
    const small = { deploy: deploy && bare(deploy), drain: drain && bare(drain), requests: bare(requests) };
    const today = { ...(shared(small) ?? small), drained };
    this.#profiles.set(key, {
      ...profile,
      subject: shared(profile.subject) ?? profile.subject,
      today,
      planned: today,
      withHolds: today,
    });
    const earlier = this.judged.get(key);
    const roll = rollOf(object, kind);
    const template = digestOf(getIn(object, kind.template) as PodTemplate);
    const { drainBlockedSeconds } = (decision.resolution?.settings ?? inventory.basis.policy.defaults).guard;
    this.judged.set(key, {
      namespace,
      hasDrain: !!drain,
      revisions: revise(earlier?.revisions, template, roll.revision, Date.now()),
      risks: earlier?.risks,
      blocked: earlier?.blocked,
      drainBlockedSeconds,
    });
    return object.metadata?.deletionTimestamp ? undefined : roll;
  }

  #judge(key: string, drains: Drains): void {
    const [judged, profile] = [this.judged.get(key), this.#profiles.get(key)];
    if (!judged || !profile) return;
    const risks = risksOf(profile, 'today', drains).map(({ code, event, outlook, accepted }) => ({
      code,
      event,
      outlook,
      isAccepted: !!accepted,
    }));
    judged.risks = shared(risks) ?? risks;
  }

  #tellBlocked(key: string, about: StoredWorkload, drains: Drains): void {
    const [judged, profile] = [this.judged.get(key), this.#profiles.get(key)];
    if (!judged || !profile) return;
    const { inventory, metrics, tell } = this.#options;
    const { blocked: earlier, drainBlockedSeconds } = judged;
    const now = Date.now();
    const period = Math.floor(now / RENEW_MILLISECONDS);
    const lookAgainAt = (time: number) => this.#dueAt.set(key, Math.min(time, this.#dueAt.get(key) ?? time));
    const isOnLeavingNode = inventory.state.podsOf(key).some(({ node = '' }) => this.#leavingSince.has(node));
    judged.blocked = undefined;
    for (const incidents of isOnLeavingNode && profile.hasPods ? drains(key, 'today') : []) {
      const block = blockIn(incidents, profile.subject);
      const since = block && this.#leavingSince.get(block.node);
      if (!since) continue;
      const dueAt = since + drainBlockedSeconds * 1000;
      lookAgainAt(dueAt > now ? dueAt : (period + 1) * RENEW_MILLISECONDS);
      if (dueAt > now) continue;
      const topic = `${block.node} ${block.risk.code}`;
      judged.blocked = (judged.blocked ?? new Map<string, number>()).set(topic, period);
      if (!earlier?.has(topic)) metrics.countEvent('DrainBlocked', about.namespace);
      if (earlier?.get(topic) === period) continue;
      const message = describeBlock(block, drainBlockedSeconds);
      tell({ about, reason: 'DrainBlocked', topic, occurrence: `${period}`, message });
    }
  }

  #tellOutage(key: string, about: StoredWorkload, loss: Loss, roll: Roll): void {
    const { inventory, metrics, tell } = this.#options;
    const judged = this.judged.get(key);
    const outage =
      judged && outageOf(loss, { ...judged, risks: judged.risks ?? [], roll, pods: inventory.state.podsOf(key) });
    if (!outage) return;
    metrics.countOutage(about.namespace, outage.foretoldBy !== undefined);
    const topic = `${outage.event} ${outage.foretoldBy?.code}`;
    tell({ about, reason: 'WentDark', topic, occurrence: loss.pod.uid, message: describeOutage(loss.pod, outage) });
  }
}
