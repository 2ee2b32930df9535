/** Plays one trial: each step comes when both sides are at rest, and every client has had an answer. */
import { MODE_LABEL } from '../../src/workload/names.ts';
import { labelNamespace, waitFor } from '../../test/support/index.ts';
import type { Outcome } from '../runner.ts';
import type { Stage, Twins } from '../stage.ts';
import { App, isDetached } from './app.ts';
import { Drain } from './drain.ts';
import { HOLDS, LONG_HOLDS, NO_HOLDS, PROTECTED, PROTECTION } from './objects.ts';
import { harms, leftovers, promisedPods, shortfalls } from './statements.ts';
import { type DrainTrial, isAutoscaler, type Step } from './trial.ts';

/** A client that is refused for so long with no pod held is blocked. It outlasts the real kubectl's pause. */
const QUIET_SECONDS = 7;
/** A hold that is still there after this waits for nothing but a budget. */
const HELD_SECONDS = HOLDS.holdSeconds + QUIET_SECONDS;
/** For how long our side may lag behind the twin. */
const DEADLINE_SECONDS = 2 * (HOLDS.holdSeconds + HOLDS.handBackSeconds);
const NAMESPACE_LABELS = {
  'no-holds': NO_HOLDS,
  audit: { [MODE_LABEL]: 'audit' },
  'opted-out': { [MODE_LABEL]: null },
};

/** The trials of a stage share its webhook. These count the starts and the ends of its restarts. */
const webhookRestarts = { begun: 0, ended: 0 };

const secondsSince = (time: number): number => (Date.now() - time) / 1000;

export class Play {
  readonly #stage: Stage;
  readonly #trial: DrainTrial;
  readonly #apps: Twins<App>;
  readonly #drains: Twins<Drain>[] = [];
  readonly #story: string[] = [];
  readonly #pictures = new Map<string, string>();
  readonly #began = Date.now();
  #changedAt = Date.now();
  /** The real kubectl does not wait for a restart, and the webhook fails open. */
  #missedWebhook = false;

  constructor(stage: Stage, { ours, twin }: Twins, trial: DrainTrial) {
    this.#stage = stage;
    this.#trial = trial;
    this.#apps = { ours: new App(ours, trial), twin: new App(twin, trial) };
  }

  async run(): Promise<Outcome> {
    const { steps, isProtected } = this.#trial;
    const { ours } = this.#apps;
    if (isProtected) await this.#protect();
    // Else the machine's speed would decide whether a replacement is in time.
    if (promisedPods(this.#trial) > 0) await this.#label(LONG_HOLDS);
    await this.#onBoth((app) => app.install(this.#stage));
    const failures: string[] = [];
    try {
      for (const step of [...steps, { do: 'start-pods' } as const]) await this.#step(step);
      failures.push(...(await this.#settle()));
    } finally {
      await this.#stopClients();
    }
    this.#tell('The clients have stopped');
    await this.#waitFor(() => leftovers(this.#apps).length === 0 && this.#isAtRest, DEADLINE_SECONDS);
    const promised = this.#missedWebhook ? 0 : promisedPods(this.#trial);
    failures.push(...leftovers(this.#apps), ...shortfalls(this.#apps, []), ...harms(this.#apps, promised));
    const seen = steps.map((step) => (step.do === 'drain' ? `client: ${step.client}` : step.do));
    if (ours.podsHeld.size > 0) seen.push('a hold');
    if (promised > 0) seen.push('the purpose checked');
    if (this.#missedWebhook) seen.push('kubectl during a restart');
    if (ours.fewestReady > 0 && this.#apps.twin.fewestReady === 0) seen.push('only the twin dark');
    return { failures: [...new Set(failures)], story: this.#story, seen };
  }

  get #clients(): Drain[] {
    return this.#drains.flatMap(({ ours, twin }) => [ours, twin]);
  }

  get #isAtRest(): boolean {
    return this.#apps.ours.side.isAtRest && this.#apps.twin.side.isAtRest;
  }

  get #isHolding(): boolean {
    return this.#apps.ours.side.pods.some(isDetached);
  }

  async #protect(): Promise<void> {
    const { plane } = this.#stage;
    for (const object of PROTECTION) await plane.api.apply(object);
    await this.#onBoth(async ({ side }) => {
      await labelNamespace(plane, side.namespace, PROTECTED);
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'none' } };
      const path = `/api/v1/namespaces/${side.namespace}/pods/none/eviction`;
      await waitFor('the policy', async () => (await plane.api.request('POST', path, eviction)).status === 403);
    });
  }

  async #step(step: Step): Promise<void> {
    this.#tell(JSON.stringify(step));
    await this.#fire(step);
    await this.#onBoth(({ side }) => side.touch());
    const isAnswered = (): boolean => this.#clients.every(({ isDraining, rounds }) => !isDraining || rounds > 0);
    if (!(await this.#waitFor(() => isAnswered() && this.#isAtRest, DEADLINE_SECONDS))) {
      throw new Error(`The sides have not come to rest after ${step.do}`);
    }
  }

  async #fire(step: Step): Promise<unknown> {
    const stage = this.#stage;
    switch (step.do) {
      case 'drain':
        return this.#drain(step);
      case 'abandon':
        await this.#stopClients();
        return step.uncordon && Promise.all(this.#clients.map((each) => each.unmark()));
      case 'await-hand-back':
        return this.#waitFor(() => !this.#isHolding, DEADLINE_SECONDS);
      case 'start-pods':
        return this.#onBoth((app) => Object.assign(app, { startsPods: true }));
      case 'deploy':
        return stage.write(() => this.#onBoth((app) => Object.assign(app, { release: step.release }).apply()));
      case 'scale':
        return stage.write(() => this.#onBoth((app) => Object.assign(app, { replicas: step.to }).apply()));
      case 'fail-probe':
        await this.#setProbe(true);
        await this.#waitFor(() => false, step.seconds);
        return this.#setProbe(false);
      case 'change-policy':
        return this.#changePolicy(step.to);
      case 'restart':
        if (step.program === 'guard') return stage.restart('guard');
        webhookRestarts.begun++;
        return stage.restart('webhook').finally(() => webhookRestarts.ended++);
    }
  }

  #drain({ client, node }: Extract<Step, { do: 'drain' }>): void {
    const start = (app: App): Drain => {
      app.hasAutoscaler ||= isAutoscaler(client);
      const spare = app.spares.find((name) => app.podsOn(name).length > 0) ?? app.spares[0];
      const name = node === 'spare' ? (this.#trial.spare > 0 && spare) || app.nodes[0] : app.nodes[node];
      return new Drain(this.#stage, app, client, name as string);
    };
    const drains = { ours: start(this.#apps.ours), twin: start(this.#apps.twin) };
    this.#drains.push(drains);
    const { ended } = webhookRestarts;
    const noteRestarts = (): void => {
      this.#missedWebhook ||= client === 'real-kubectl' && webhookRestarts.begun > ended;
    };
    drains.ours.ended.then(noteRestarts, noteRestarts);
  }

  async #setProbe(failsProbe: boolean): Promise<void> {
    await this.#onBoth((app) => Object.assign(app, { isBudgetBehind: true }));
    await this.#stage.nextBeat();
    await this.#onBoth((app) => Object.assign(app, { failsProbe }).side.touch());
    await this.#waitFor(() => this.#isAtRest, DEADLINE_SECONDS);
    await this.#onBoth((app) => Object.assign(app, { isBudgetBehind: false }));
  }

  #changePolicy(to: Extract<Step, { do: 'change-policy' }>['to']): Promise<unknown> {
    if (to !== 'no-surge') return this.#label(NAMESPACE_LABELS[to]);
    const { side, live } = this.#apps.ours;
    const metadata = { annotations: { 'steadyroll.dev/skip': 'surge' } };
    return this.#stage.write(() => side.api.patch(live, { metadata }));
  }

  #label(labels: object): Promise<unknown> {
    const { api, namespace } = this.#apps.ours.side;
    return api.patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels } });
  }

  /** Until ours has caught up, and every client has ended or is blocked. */
  async #settle(): Promise<string[]> {
    const began = Date.now();
    const isOver = (): boolean => {
      if (!this.#clients.some(({ isDraining }) => isDraining)) return secondsSince(this.#changedAt) > 1;
      return this.#isHolding ? secondsSince(began) > HELD_SECONDS : secondsSince(this.#changedAt) > QUIET_SECONDS;
    };
    const behind = (): string[] => shortfalls(this.#apps, this.#drains);
    await this.#waitFor(() => this.#isAtRest && isOver() && behind().length === 0, DEADLINE_SECONDS);
    return behind();
  }

  /** Returns whether it came to hold in time. Meanwhile it plays the autoscaler, and writes the story. */
  async #waitFor(holds: () => boolean, seconds: number): Promise<boolean> {
    for (const began = Date.now(); secondsSince(began) < seconds; ) {
      await this.#stage.nextBeat();
      await this.#onBoth((app) => app.addNeededNodes());
      this.#look('ours');
      this.#look('twin');
      if (holds()) return true;
    }
    return false;
  }

  #look(name: keyof Twins): void {
    const clients = this.#drains.map((each) => `${each[name].client} ${each[name].state}`);
    const picture = [this.#apps[name].picture, ...clients].join('; ');
    if (this.#pictures.get(name) === picture) return;
    this.#pictures.set(name, picture);
    this.#changedAt = Date.now();
    this.#tell(`  ${name}: ${picture}`);
  }

  #stopClients(): Promise<unknown> {
    return Promise.all(this.#clients.map((each) => each.stop()));
  }

  #onBoth(act: (app: App) => unknown): Promise<unknown> {
    return Promise.all([act(this.#apps.ours), act(this.#apps.twin)]);
  }

  #tell(line: string): void {
    this.#story.push(`${secondsSince(this.#began).toFixed(0).padStart(3)} s ${line}`);
  }
}
