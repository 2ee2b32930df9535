/** One client at work on one node: the real kubectl, or a replay of how a drainer marks a node, asks and tries again. */
import { type KubeObject, pathOf, sleep } from '../../test/support/index.ts';
import type { Stage } from '../stage.ts';
import { type App, isTerminating } from './app.ts';
import { TIME_SCALE } from './objects.ts';
import { type Client, isAutoscaler } from './trial.ts';

interface Pattern {
  /** Without one, it cordons. */
  readonly taint?: string;
  /** In real seconds, after so many refusals. */
  pause(refusals: number): number;
  /** It then gives up, and takes its mark away. */
  readonly mostRefusals?: number;
  /** The others fail at any refusal but a 429. */
  readonly retriesErrors?: true;
  readonly uncordons?: true;
}

const PATTERNS: Record<Exclude<Client, 'real-kubectl' | 'descheduler'>, Pattern> = {
  kubectl: { pause: () => 5 },
  kured: { pause: () => 0, uncordons: true },
  karpenter: {
    taint: 'karpenter.sh/disrupted',
    pause: (refusals) => Math.min(0.1 * 2 ** refusals, 10),
    retriesErrors: true,
  },
  'cluster-autoscaler': {
    taint: 'ToBeDeletedByClusterAutoscaler',
    pause: () => 10,
    mostRefusals: 12,
    retriesErrors: true,
  },
};

export class Drain {
  readonly client: Client;
  state: 'draining' | 'finished' | 'failed' | 'stopped' = 'draining';
  /** How often it has asked for all the pods, or has passed the node over. */
  rounds = 0;
  /** Rejects if the trial itself is at fault. */
  readonly ended: Promise<void>;
  readonly #stage: Stage;
  readonly #app: App;
  readonly #node: string;
  readonly #taint: string | undefined;

  constructor(stage: Stage, app: App, client: Client, node: string) {
    this.#stage = stage;
    this.#app = app;
    this.client = client;
    this.#node = node;
    this.#taint = (PATTERNS as Partial<Record<Client, Pattern>>)[client]?.taint;
    this.ended = this.#run().then((isDone) => {
      if (this.isDraining) this.state = isDone ? 'finished' : 'failed';
    });
    this.ended.catch(() => {
      this.state = 'failed';
    });
  }

  get isDraining(): boolean {
    return this.state === 'draining';
  }

  stop(): Promise<void> {
    if (this.isDraining) this.state = 'stopped';
    return this.ended;
  }

  unmark(): Promise<void> {
    return this.#app.mark(this.#node, this.#taint, false);
  }

  async #run(): Promise<boolean> {
    const { client } = this;
    if (client === 'descheduler') return this.#evictOne();
    while (isAutoscaler(client) && !this.#isRemovable()) {
      this.rounds++;
      await this.#pause(10);
      if (!this.isDraining) return false;
    }
    await this.#app.mark(this.#node, this.#taint, true);
    // Else the scheduler may hear of a replacement before it hears of the mark.
    await this.#stage.until('the mark', () => this.#app.side.isAtRest);
    return client === 'real-kubectl' ? this.#runKubectl() : this.#replay(PATTERNS[client]);
  }

  /** Neither autoscaler takes a node whose budget allows nothing. cluster-autoscaler also leaves one with a held pod. */
  #isRemovable(): boolean {
    const pods = this.#app.podsOn(this.#node);
    const isBlocked = this.#app.side.all('PodDisruptionBudget').some(({ status }) => !status.disruptionsAllowed);
    const hasStray = pods.some(({ metadata }) => metadata.ownerReferences[0].kind !== 'ReplicaSet');
    return pods.length === 0 || !(isBlocked || (hasStray && this.client === 'cluster-autoscaler'));
  }

  async #replay({ pause, mostRefusals = Infinity, retriesErrors, uncordons }: Pattern): Promise<boolean> {
    const listed = this.#app.podsOn(this.#node).map(({ metadata }) => metadata.name);
    const left = (): KubeObject[] =>
      this.#app.podsOn(this.#node).filter(({ metadata }) => listed.includes(metadata.name));
    let patientUntil = mostRefusals;
    for (let refusals = 0; left().length > 0; refusals++) {
      if (!this.isDraining) return false;
      // Its time starts when pods may start, so that the trial's own steps do not use it up.
      if (!this.#app.startsPods) patientUntil = refusals + mostRefusals;
      if (refusals > patientUntil) return this.unmark().then(() => false);
      await this.#stage.until('the budget', () => !this.#app.isBudgetBehind);
      const statuses = await Promise.all(
        left()
          .filter((pod) => !isTerminating(pod))
          .map((pod) => this.#evict(pod)),
      );
      this.rounds++;
      if (!retriesErrors && statuses.some((status) => ![201, 404, 429].includes(status))) return false;
      await this.#pause(pause(refusals));
    }
    if (uncordons) await this.unmark();
    return true;
  }

  /** The descheduler, with a limit of one pod. It marks no node, and a refusal does not count against its limit. */
  async #evictOne(): Promise<boolean> {
    for (const pod of this.#app.side.pods) if ((await this.#evict(pod)) === 201) return true;
    return false;
  }

  async #runKubectl(): Promise<boolean> {
    const kubectl = this.#stage.plane.drain(this.#node);
    while (this.isDraining && !kubectl.whyDead()) {
      this.rounds = kubectl.output.split('will retry').length - 1;
      await sleep(100);
    }
    return (await kubectl.stop()) === 0;
  }

  /** It waits for a restart of ours, as if a second replica answered meanwhile. */
  async #evict(pod: KubeObject): Promise<number> {
    const { side } = this.#app;
    const { name, namespace, uid } = pod.metadata;
    const deleteOptions = this.client === 'karpenter' ? { preconditions: { uid } } : undefined;
    const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
    const { status, text } = await this.#stage.write(() =>
      side.api.request('POST', `${pathOf(pod)}/eviction`, eviction),
    );
    // A busy machine has kept the webhook from deciding. The next step must not overtake that decision.
    if (this.isDraining && text.includes('still checking')) return this.#evict(pod);
    // The first answer may have detached the pod.
    if (status === 201 || this.rounds === 0) side.touch();
    return status;
  }

  /** At least until the next beat, which bounds the load of a client that makes no pause. */
  async #pause(seconds: number): Promise<void> {
    await Promise.all([sleep(seconds * TIME_SCALE * 1000), this.#stage.nextBeat()]);
  }
}
