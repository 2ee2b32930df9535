/** Answers an eviction as `model/hold` judges it, and detaches the pod. Our own slowness delays an eviction, and ends no hold. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterClient, ClusterError, hasStatus } from '../../cluster/client.ts';
import { PODS, pathOf } from '../../cluster/discovery.ts';
import { type Notice, writeNotice } from '../../cluster/notices.ts';
import { evictionAnswer } from '../../model/budget.ts';
import { type HoldVerdict, judgeEviction } from '../../model/hold.ts';
import { detachment } from '../../model/state/hold-mark.ts';
import type { Policy } from '../../policy/policy.ts';
import { getIn, listAt } from '../../workload/json.ts';
import { DEPLOYMENT } from '../../workload/kinds.ts';
import { OWN_FIELD_MANAGER } from '../../workload/names.ts';
import type { Admitter } from '../admission/admit.ts';
import type { ReviewRequest } from '../admission/review.ts';
import { EvictionReader, type Reading } from './read.ts';
import { type Wait, Waits } from './waits.ts';

/** `would-hold` is `held` in audit mode, and in a dry run. `delayed` is a 429 with nothing started. */
export const EVICTION_RESULTS = ['allowed', 'held', 'would-hold', 'delayed', 'released', 'expired', 'error'] as const;

export interface EvictionVerdict {
  readonly result: (typeof EVICTION_RESULTS)[number];
  /** For `held` and `delayed`, why; for `would-hold`, the warning; for `error`, the problem. */
  readonly message?: string;
}

export interface EvictorOptions extends Pick<Admitter, 'policy' | 'facts'> {
  readonly client: ClusterClient;
  readonly onLostEvent: (problem: string) => void;
}

/** Well within the chart's timeout, after which the API server would go ahead without us. */
export const EVICTION_MILLISECONDS = 4000;
/** A conflict means that the pod's status was just written, or that another replica has detached it. */
const MAX_ATTEMPTS = 3;
const OBJECT_NAME = /^[a-z0-9][-.a-z0-9]*$/;
export const ALLOWED: EvictionVerdict = { result: 'allowed' };

export const isEviction = ({ subResource, operation }: ReviewRequest): boolean =>
  subResource === 'eviction' && operation === 'CREATE';

function longestWait({ defaults, overrides }: Policy): Wait['limits'] {
  const seconds = overrides.map(({ settings }) => settings.eviction?.holdSeconds ?? 0);
  return { ...defaults.eviction, holdSeconds: Math.max(defaults.eviction.holdSeconds, ...seconds) };
}

export class Evictor {
  readonly #options: EvictorOptions;
  readonly #reader: EvictionReader;
  readonly #waits = new Waits();
  /** A client that tries again joins the work that its last try began. */
  readonly #working = new Map<string, Promise<EvictionVerdict>>();

  constructor(options: EvictorOptions) {
    this.#options = options;
    this.#reader = new EvictionReader(options.client);
  }

  /** Never rejects. */
  async answer(request: ReviewRequest, isAudited: boolean): Promise<EvictionVerdict> {
    const { namespace, name, object } = request;
    const { uid, resourceVersion } = Object(getIn(object, ['deleteOptions', 'preconditions']));
    // Detaching changes the version, so the client's next try could never succeed.
    if (!OBJECT_NAME.test(name) || resourceVersion) return ALLOWED;
    // `kubectl drain --dry-run=server` says so only inside the Eviction.
    const onlyWarns = isAudited || request.dryRun || listAt(object, ['deleteOptions', 'dryRun']).length > 0;
    const key = JSON.stringify([namespace, name, uid, onlyWarns]);
    const work =
      this.#working.get(key) ?? this.#judge(request, uid, onlyWarns).finally(() => this.#working.delete(key));
    this.#working.set(key, work);
    const late = sleep(EVICTION_MILLISECONDS, undefined, { ref: false });
    let problem = `no answer from the API server within ${EVICTION_MILLISECONDS / 1000}s`;
    try {
      const verdict = await Promise.race([work, late]);
      if (verdict) return verdict;
    } catch (error) {
      // An unforeseen error's message may quote the object.
      if (!(error instanceof ClusterError)) return { result: 'error', message: (error as Error).name };
      if (!error.isTransient && error.status !== 409) return { result: 'error', message: error.message };
      problem = error.message;
    }
    return (!onlyWarns && this.#delay(request)) || { result: 'error', message: problem };
  }

  #delay({ namespace, name }: ReviewRequest): EvictionVerdict | undefined {
    const [key, now] = [`${namespace}/${name}`, Date.now()];
    const { since, limits } =
      this.#waits.find(key, now) ?? this.#waits.note(key, longestWait(this.#options.policy()), now);
    if (now - since >= limits.holdSeconds * 1000) return undefined;
    return { result: 'delayed', message: `still checking whether pod ${name} needs a replacement first. Try again` };
  }

  async #judge(request: ReviewRequest, uid: unknown, onlyWarns: boolean): Promise<EvictionVerdict> {
    const { namespace, name } = request;
    for (let attempt = 1; ; attempt++) {
      const waitingSince = onlyWarns ? undefined : this.#waits.find(`${namespace}/${name}`, Date.now())?.since;
      const facts = this.#options.facts();
      const reading = facts && (await this.#reader.read(namespace, name, this.#options.policy(), facts));
      if (!reading || (uid && uid !== reading.state.pod.uid)) return ALLOWED;
      const verdict = judgeEviction(reading.state, { ...reading.eviction, waitingSince }, Date.now());
      if (onlyWarns || !reading.isEnforced) {
        const message = `would start a replacement for pod ${name} first, and hold this eviction until it is ready`;
        return verdict.is === 'held' ? { result: 'would-hold', message } : ALLOWED;
      }
      try {
        return await this.#carryOut(verdict, reading);
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  async #carryOut(verdict: HoldVerdict, reading: Reading): Promise<EvictionVerdict> {
    const { pod, terms } = reading.state;
    const { namespace, name } = pod;
    const { holdSeconds, handBackSeconds } = terms;
    const now = Date.now();
    const hold = verdict.is === 'held' ? verdict.hold : pod.hold && { ...pod.hold, asked: now };
    const isDue = !pod.hold || now - pod.hold.asked >= (handBackSeconds * 1000) / 4;
    const isRefusedByBudget = evictionAnswer(pod, reading.eviction.budgets) !== 'allowed';
    // The mark is renewed to the last: a pod that is handed back just before its eviction costs its replacement too.
    const staysHeld = verdict.is === 'held' || verdict.is === 'released' || verdict.is === 'expired';
    if (verdict.is === 'held' || verdict.is === 'refused') this.#waits.note(`${namespace}/${name}`, terms, now);
    if (hold?.since && staysHeld && isDue) {
      const patch = detachment(reading.pod, reading.deployment, hold);
      await this.#options.client.patch(pathOf(PODS, namespace, name), patch, OWN_FIELD_MANAGER);
    }

    if (verdict.is === 'refused')
      return { result: 'delayed', message: `pod ${name} cannot be evicted now: ${verdict.why}` };
    if (verdict.is === 'expired' && !isRefusedByBudget) {
      const fact = `Pod ${name} is being evicted with no ready replacement: eviction.holdSeconds (${holdSeconds}s) have passed.`;
      this.#tell(reading, 'HoldExpired', `${fact} Check why the new pod is not ready, or raise eviction.holdSeconds.`);
    }
    if (verdict.is === 'expired') return { result: 'expired' };
    if (verdict.is !== 'held') return pod.hold ? { result: 'released' } : ALLOWED;
    const left = Math.ceil((verdict.hold.since - now) / 1000) + holdSeconds;
    const message =
      `pod ${name} keeps serving until its replacement is ready: ${verdict.ready} of ${verdict.hold.needs} replacement pods ` +
      `are ready. Waiting ${left}s more at most (eviction.holdSeconds is ${holdSeconds})`;
    if (!pod.hold) this.#tell(reading, 'EvictionHeld', `An eviction is held: ${message}.`);
    return { result: 'held', message };
  }

  #tell({ deployment: { metadata }, state: { pod } }: Reading, reason: Notice['reason'], message: string): void {
    const { client, onLostEvent } = this.#options;
    const about = { kind: DEPLOYMENT, namespace: pod.namespace, name: String(metadata?.name), uid: metadata?.uid };
    const notice = { about, reason, topic: String(pod.uid), message };
    writeNotice(client, OWN_FIELD_MANAGER, notice).catch((error) => onLostEvent(error.message));
  }
}
