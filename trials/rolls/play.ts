/** Plays one trial: each event comes when both sides have settled, or stand at the same gate in a roll. */
import { hasFailed } from '../kubelet.ts';
import type { Outcome } from '../runner.ts';
import type { Stage, Twins } from '../stage.ts';
import { App } from './app.ts';
import { fire, onBoth } from './events.ts';
import { limitsOf, type Release, roomFor } from './objects.ts';
import { type Allowances, harms, shortfalls } from './statements.ts';
import type { Event, RollTrial } from './trial.ts';

export const PATIENCE = { stalledSeconds: 3, unreadySeconds: 4 };
/** Longer than the guard waits before its last resort, which is twice its patience. */
const QUIET_SECONDS = 2 * PATIENCE.unreadySeconds + 2;
/** For how long our side may stand still behind the twin. It outlasts a grace period, and the controllers' backoffs. */
const DEADLINE_SECONDS = 75;
const LONGEST_STEP_SECONDS = 900;
const EDIT_EVERY_SECONDS = 2;

export class Play {
  readonly #stage: Stage;
  readonly #trial: RollTrial;
  readonly #apps: Twins<App>;
  readonly #allowances: Allowances;
  readonly #releases: Release[] = ['1-good'];
  readonly #story: string[] = [];
  readonly #began = Date.now();
  /** The last picture of each side, and when it first showed. */
  readonly #pictures = new Map<App, { picture: string; since: number }>();

  constructor(stage: Stage, { ours, twin }: Twins, trial: RollTrial) {
    this.#stage = stage;
    this.#trial = trial;
    this.#apps = { ours: new App(ours, trial), twin: new App(twin, trial) };
    this.#allowances = { rolledInPlace: false, rejections: 0, mostReplicas: trial.replicas };
  }

  /** One side has had a pod by chance, so the two cannot be compared. */
  get isSpoilt(): boolean {
    return this.#apps.ours.hasPassedQuota || this.#apps.twin.hasPassedQuota;
  }

  async run(): Promise<Outcome> {
    const { kind, events } = this.#trial;
    await onBoth(this.#apps, (app) => this.#install(app));
    let failures: string[] = [];
    for (const [index, event] of events.entries()) {
      failures = await this.#step(event, events[index + 1]);
      if (failures.length > 0) break;
    }
    const orders = [...this.#apps.ours.orders].map((order) => /yield|widened|rejecting|lift/.exec(order)?.[0]);
    const seen = [kind, ...events.map((event) => event.do), ...orders.map((order) => `guard: ${order}`)];
    return { failures, story: this.#story, seen };
  }

  /** Outside a DaemonSet a node holds one pod, so that a node's fate costs both sides the same. */
  async #install(app: App): Promise<void> {
    const { side, isPerNode } = app;
    const { replicas, room } = this.#trial;
    const limits = limitsOf(this.#trial, side.namespace);
    for (const limit of limits) await side.api.create(limit);
    for (let index = 0; index < replicas + (isPerNode ? 0 : room); index++) {
      await side.addNode(roomFor(isPerNode && index < room ? 3 : 1));
    }
    const hasQuota = (): boolean => !this.#trial.quota || side.all('ResourceQuota')[0]?.status.used !== undefined;
    await this.#stage.until('the pool', () => side.isAtRest && hasQuota());
    await this.#stage.write(() => app.apply());
    await this.#stage.until('the first release', () => side.isAtRest && app.isFinished);
    side.isStepping = true;
  }

  async #step(event: Event, next: Event | undefined): Promise<string[]> {
    const { ours, twin } = this.#apps;
    if (ours.isFinished && twin.isFinished) {
      // The sides are alike again, so an earlier dip of the twin's excuses nothing from here on.
      await onBoth(this.#apps, (app) => app.startCounting());
      this.#allowances.rolledInPlace = false;
      for (const { fates } of [ours, twin]) fates.rebind();
    }
    this.#tell(JSON.stringify(event));
    await fire(this.#stage, this.#apps, event, this.#releases);
    const heldAt = event.do === 'deploy' && next ? event.heldAt : undefined;
    await onBoth(this.#apps, ({ side, fates, release }) => {
      if (heldAt === undefined) fates.openGate();
      else fates.closeGate(release, heldAt);
      side.touch();
    });
    this.#allow(event);
    this.#pictures.clear();
    return this.#settle(event, heldAt, next);
  }

  #allow(event: Event): void {
    const { ours, twin } = this.#apps;
    const allowances = this.#allowances;
    if (event.do === 'reject-pods') allowances.rejections++;
    allowances.mostReplicas = Math.max(allowances.mostReplicas, ours.isPerNode ? ours.side.nodes.size : ours.replicas);
    const isRejecting = [...ours.side.nodes.values()].includes('rejecting');
    if (ours.isPerNode && isRejecting && !twin.isFinished) allowances.rolledInPlace = true;
  }

  async #settle(event: Event, heldAt: number | undefined, next: Event | undefined): Promise<string[]> {
    const { ours, twin } = this.#apps;
    const deadline = Date.now() + LONGEST_STEP_SECONDS * 1000;
    let editedAt = Date.now();
    while (Date.now() < deadline) {
      await this.#stage.nextBeat();
      const quiet = Math.min(this.#look('ours'), this.#look('twin'));
      // A flood never comes to rest.
      const flood = harms(this.#apps, this.#allowances).filter((harm) => harm.startsWith('Statement 4'));
      if (flood.length > 0) return flood;
      if (!ours.side.isAtRest || !twin.side.isAtRest) continue;
      if (heldAt !== undefined && this.#standAlike(heldAt, next)) return [];
      const behind = shortfalls(this.#apps);
      if (quiet >= this.#secondsToWait(behind.length > 0, !next))
        return [...behind, ...harms(this.#apps, this.#allowances)];
      if (Date.now() - editedAt > EDIT_EVERY_SECONDS * 1000) {
        await this.#stir(event);
        editedAt = Date.now();
      }
    }
    return [`The sides have not come to rest in ${LONGEST_STEP_SECONDS} s`];
  }

  /** After a quota's refusals a controller backs off for minutes, each side by chance. An edit makes it try again. */
  async #stir(event: Event): Promise<void> {
    if (event.do === 'edit') await fire(this.#stage, this.#apps, event, this.#releases);
    const { kind, quota } = this.#trial;
    if (!quota) return;
    const patch = { metadata: { annotations: { 'example.com/retried': `${Date.now()}` } } };
    const retry = ({ side, isFinished }: App): Promise<unknown> => {
      const hasRoom = Number(side.all('ResourceQuota')[0].status.used.pods) < quota;
      const makers = hasRoom && !isFinished ? side.all(kind === 'Deployment' ? 'ReplicaSet' : kind) : [];
      return Promise.all(makers.map((maker) => side.api.patch(maker, patch)));
    };
    await this.#stage.write(() => onBoth(this.#apps, retry));
  }

  /**
   * A node that is lost stops a DaemonSet's roll where it is, but lets the pod that is starting finish. So it comes
   * only when ours has such a pod too, and not while the guard is still waiting out its patience.
   */
  #standAlike(heldAt: number, next: Event | undefined): boolean {
    const { ours, twin } = this.#apps;
    const losesNode = ours.isPerNode && ['kill-node', 'turn-unready', 'wedge', 'break-pulls'].includes(next?.do ?? '');
    const lags = losesNode && twin.fates.isHolding && !ours.fates.isHolding;
    return ours.updated >= heldAt && twin.updated >= heldAt && !lags;
  }

  #secondsToWait(isBehind: boolean, isLast: boolean): number {
    const { ours, twin } = this.#apps;
    // The DaemonSet controller is backing off, and will go on.
    const isBackingOff = [ours, twin].some((app) => !app.isFinished && app.pods.some(hasFailed));
    if (isBehind || isBackingOff || harms(this.#apps, this.#allowances).length > 0) return DEADLINE_SECONDS;
    const isOver = ours.isFinished && twin.isFinished && !ours.hasSickNode;
    return isOver && !isLast ? 0 : QUIET_SECONDS;
  }

  /** For how many seconds the side has looked the same. */
  #look(name: keyof Twins): number {
    const app = this.#apps[name];
    const { picture } = app;
    const last = this.#pictures.get(app);
    if (last?.picture === picture) return (Date.now() - last.since) / 1000;
    this.#pictures.set(app, { picture, since: Date.now() });
    this.#tell(`  ${name}: ${picture}`);
    return 0;
  }

  #tell(line: string): void {
    this.#story.push(`${((Date.now() - this.#began) / 1000).toFixed(0).padStart(3)} s ${line}`);
  }
}
