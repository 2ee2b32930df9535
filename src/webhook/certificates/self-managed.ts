/** Certificates that the replicas look after together, with no leader: each takes the next step that it sees. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterClient, hasStatus } from '../../cluster/client.ts';
import { UserError } from '../../workload/user-error.ts';
import { type CertificateSource, followPair, type Reporting } from './live-pair.ts';
import { nextStep, nextStore, noteTrust, pairToServe, type Served, type TrustedSince, type View } from './next-step.ts';
import type { ServingPair } from './pair.ts';
import { type SharedNames, SharedObjects } from './shared-objects.ts';
import { expiresAt, isPastHalfLife, issuedAt, type Timing } from './timing.ts';

/** The soonest that a replica looks again, so that a quarrel with another controller over `caBundle` stays slow. */
const TICK_MS = 250;
/** A rotation's longest run of steps is three; the rest is for races lost to other replicas. */
const MAX_STEPS = 8;
/** Helm creates the webhook configuration after the Deployment, and a role takes a moment to work. */
const START_DEADLINE_MS = 60_000;
const START_RETRY_MS = 1000;
/** For API servers to see the very first `caBundle` before a replica says that it is ready. */
const FIRST_TRUST_MS = 2000;

const DONE = {
  'new-authority': 'made a new CA',
  renew: 'renewed the serving certificate',
  retire: 'retired the former CA',
  publish: 'wrote caBundle',
} as const;

interface SelfManagedDeps extends Reporting {
  readonly client: ClusterClient;
  readonly now: () => Date;
}

class Keeper {
  #held: Served | undefined;
  #trustedSince: TrustedSince = new Map();
  readonly #objects: SharedObjects;
  readonly #names: SharedNames;
  readonly #timing: Timing;
  readonly #deps: SelfManagedDeps;

  constructor(objects: SharedObjects, names: SharedNames, timing: Timing, deps: SelfManagedDeps) {
    this.#objects = objects;
    this.#names = names;
    this.#timing = timing;
    this.#deps = deps;
  }

  /** Takes steps until none is due, and gives the pair to serve. */
  async reconcile(): Promise<Served> {
    const { namespace, service } = this.#names;
    const host = `${service}.${namespace}.svc`;
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const { store, bundles, publish, save } = await this.#objects.read();
      const now = this.#deps.now().getTime();
      this.#trustedSince = noteTrust(this.#trustedSince, bundles, now);
      const view = {
        store,
        bundles,
        trustedSince: this.#trustedSince,
        held: this.#held,
        host,
        timing: this.#timing,
        now,
      };
      const step = nextStep(view);
      if (step.action === 'wait') return this.#conclude(view);
      try {
        await (step.action === 'publish' ? publish(step.bundle) : save(await nextStore(step, view)));
        this.#deps.log.info({ step: step.action }, DONE[step.action]);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
    throw new Error('something else keeps changing the Secret or caBundle');
  }

  #conclude(view: View): Served {
    const { readOnly } = view.store;
    const pair = pairToServe(view);
    // A pair from a Secret that we may not write is served for as long as it lasts, and reported once it is due.
    const overdue = readOnly && this.#held?.certificate.fingerprint256 === pair?.certificate.fingerprint256;
    if (!pair || (overdue && isPastHalfLife(pair.certificate, view.now))) {
      const { namespace, secret } = this.#names;
      throw new Error(`Secret ${namespace}/${secret} needs a new certificate, but ${readOnly}. Delete it to get one`);
    }
    this.#held = pair;
    return pair;
  }
}

function toServingPair({ certificate, key, issuer }: Served): ServingPair {
  const [notAfter, caNotAfter] = [new Date(expiresAt(certificate)), new Date(expiresAt(issuer))];
  return { cert: certificate.toString(), key, notAfter, caNotAfter };
}

async function firstPair(keeper: Keeper, { log, now }: SelfManagedDeps): Promise<Served> {
  const deadline = now().getTime() + START_DEADLINE_MS;
  let lastProblem: string | undefined;
  for (;;) {
    try {
      const pair = await keeper.reconcile();
      const ageMs = Math.max(0, now().getTime() - issuedAt(pair.issuer));
      await sleep(Math.max(0, FIRST_TRUST_MS - ageMs));
      return pair;
    } catch (error) {
      const problem = (error as Error).message;
      if (now().getTime() >= deadline)
        throw new UserError(`No certificate after ${START_DEADLINE_MS / 1000}s: ${problem}`);
      if (problem !== lastProblem) log.warn({ problem }, 'waiting for a certificate');
      lastProblem = problem;
      await sleep(START_RETRY_MS);
    }
  }
}

export async function startSelfManaged(
  names: SharedNames,
  timing: Timing,
  deps: SelfManagedDeps,
): Promise<CertificateSource> {
  const stopping = new AbortController();
  const objects = new SharedObjects(deps.client, names, stopping.signal);
  const keeper = new Keeper(objects, names, timing, deps);
  const first = await firstPair(keeper, deps);
  let dueAt = 0;

  async function look(): Promise<ServingPair | undefined> {
    if (performance.now() < dueAt) return undefined;
    dueAt = performance.now() + timing.pollMs;
    return toServingPair(await keeper.reconcile());
  }

  // Calls fail for as long as `caBundle` is wrong, so a change to it does not wait for the next poll.
  objects.followConfiguration(() => (dueAt = 0));
  const source = followPair(toServingPair(first), look, TICK_MS, deps);
  return {
    ...source,
    stop() {
      source.stop();
      stopping.abort();
    },
  };
}
