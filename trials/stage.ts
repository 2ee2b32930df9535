/** One control plane with the built webhook and guard, on which many trials run side by side. */
import {
  type ControlPlane,
  createNamespace,
  type Guard,
  installWebhook,
  type KubeObject,
  PROGRAM,
  policyText,
  startControlPlane,
  startGuard,
  type Webhook,
} from '../test/support/index.ts';
import { follow } from './follow.ts';
import { HEARTBEAT_NAMESPACE, Heartbeat } from './heartbeat.ts';
import { Side } from './side.ts';

export interface StageOptions {
  /** The policy's `defaults`. */
  readonly defaults: object;
  readonly overrides?: readonly object[];
  /** Besides those of the workloads, budgets and quotas. */
  readonly controllers?: readonly string[];
  /** Whether the webhook is called for evictions. */
  readonly evictions?: boolean;
  /** How many guards run side by side. One by default. */
  readonly guards?: number;
}

/** `ours` is in a namespace that has opted in. */
export interface Twins<Each = Side> {
  readonly ours: Each;
  readonly twin: Each;
}

const CONTROLLERS = ['deployment', 'replicaset', 'daemonset', 'statefulset', 'disruption', 'resourcequota'].map(
  (name) => `${name}-controller`,
);
/** A quota is charged even for a pod whose creation then fails, until it is counted again: by default in five minutes. */
const QUOTA_RECOUNT = '--resource-quota-sync-period=5s';
const WATCHED = [
  '/api/v1/pods',
  '/api/v1/resourcequotas',
  '/apis/policy/v1/poddisruptionbudgets',
  ...['deployments', 'replicasets', 'daemonsets', 'statefulsets'].map((resource) => `/apis/apps/v1/${resource}`),
];

export async function startStage(options: StageOptions, program = PROGRAM): Promise<Stage> {
  const controllers = [...CONTROLLERS, ...(options.controllers ?? [])];
  const plane = await startControlPlane({
    controllerManager: true,
    controllers,
    controllerManagerArgs: [QUOTA_RECOUNT],
    scheduler: true,
  });
  try {
    const policy = policyText({ defaults: options.defaults, overrides: options.overrides });
    const newGuards = (): Promise<Guard[]> =>
      Promise.all(Array.from({ length: options.guards ?? 1 }, () => startGuard(plane, { policy, program })));
    // It fails open, as in the chart.
    const registration = { failurePolicy: 'Ignore', evictions: options.evictions ?? false } as const;
    const [webhook, guards] = await Promise.all([
      installWebhook(plane, { policy, program, ...registration }),
      newGuards(),
    ]);
    const stage = new Stage(plane, webhook, guards, newGuards);
    await stage.start();
    return stage;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}

export class Stage {
  readonly plane: ControlPlane;
  readonly #webhook: Webhook;
  #guards: Guard[];
  readonly #newGuards: () => Promise<Guard[]>;
  readonly #heartbeat: Heartbeat;
  readonly #sides = new Map<string, Side>();
  readonly #stopped = new AbortController();
  readonly #writes = new Set<Promise<unknown>>();
  #beat: Promise<void> = Promise.resolve();
  #restart: Promise<void> | undefined;
  #failure: unknown;
  #opened = 0;

  constructor(plane: ControlPlane, webhook: Webhook, guards: Guard[], newGuards: () => Promise<Guard[]>) {
    this.plane = plane;
    this.#webhook = webhook;
    this.#guards = guards;
    this.#newGuards = newGuards;
    this.#heartbeat = new Heartbeat(plane.api);
  }

  async start(): Promise<void> {
    const { signal } = this.#stopped;
    await this.#heartbeat.start();
    const watches = WATCHED.map((path) => follow(this.plane.api, path, signal, this.#note));
    Promise.all([...watches, this.#keepBeating()]).catch((error) => {
      this.#failure = error;
    });
  }

  stop(): Promise<void> {
    this.#stopped.abort();
    return this.plane.stop();
  }

  /** Ends with the beat that is under way. It throws once the stage cannot be trusted. */
  async nextBeat(): Promise<void> {
    if (this.#failure) throw this.#failure;
    const running = this.#restart ? [] : [...this.#guards, this.#webhook];
    const death = running.map(({ daemon }) => daemon.whyDead()).find(Boolean);
    if (death) throw new Error(death);
    await this.#beat;
  }

  async until(what: string, holds: () => boolean, seconds = 120): Promise<void> {
    const deadline = Date.now() + seconds * 1000;
    while (!holds()) {
      if (Date.now() > deadline) throw new Error(`Timed out after ${seconds} s waiting for ${what}`);
      await this.nextBeat();
    }
  }

  /** Runs `trial` on two new sides, and deletes their objects afterwards. */
  async withTwins<Result>(trial: (twins: Twins) => Promise<Result>): Promise<Result> {
    const number = ++this.#opened;
    const [ours, twin] = await Promise.all([this.#open(`ours${number}`, 'enforce'), this.#open(`twin${number}`)]);
    try {
      return await trial({ ours, twin });
    } finally {
      for (const side of [ours, twin]) this.#sides.delete(side.namespace);
      await Promise.all([ours.clear(), twin.clear()]);
    }
  }

  /** The same for a trial that has no twin. */
  async withSide<Result>(mode: 'enforce' | undefined, trial: (side: Side) => Promise<Result>): Promise<Result> {
    const side = await this.#open(`alone${++this.#opened}`, mode);
    try {
      return await trial(side);
    } finally {
      this.#sides.delete(side.namespace);
      await side.clear();
    }
  }

  /** All trials share the two programs. An owner's write waits for a restart, so that it does not miss the webhook by chance. */
  async write<Result>(send: () => Promise<Result>): Promise<Result> {
    while (this.#restart) await this.#restart;
    const sent = send();
    this.#writes.add(sent);
    return sent.finally(() => this.#writes.delete(sent));
  }

  /** Kills every replica of it, and starts them again. */
  async restart(program: 'guard' | 'webhook'): Promise<void> {
    while (this.#restart) await this.#restart;
    this.#restart = Promise.allSettled(this.#writes)
      .then(async () => {
        if (program === 'webhook') return this.#webhook.restart();
        await Promise.all(this.#guards.map(({ daemon }) => daemon.stop()));
        this.#guards = await this.#newGuards();
      })
      .finally(() => {
        this.#restart = undefined;
      });
    await this.#restart;
  }

  async #open(name: string, mode?: 'enforce'): Promise<Side> {
    const side = new Side(this.plane.api, this.#heartbeat, await createNamespace(this.plane, mode, { name }));
    this.#sides.set(name, side);
    return side;
  }

  readonly #note = (object: KubeObject, isGone: boolean): void => {
    const { namespace } = object.metadata;
    if (namespace === HEARTBEAT_NAMESPACE) this.#heartbeat.note(object);
    else this.#sides.get(namespace)?.note(object, isGone);
  };

  async #keepBeating(): Promise<void> {
    while (!this.#stopped.signal.aborted) {
      this.#beat = this.#heartbeat.beat().then(() => {
        // Nothing can end a loop of rejections during a restart, which is most likely another trial's.
        for (const side of this.#sides.values()) side.endBeat(!this.#restart);
      });
      await this.#beat;
    }
  }
}
