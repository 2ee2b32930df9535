/** Certificates that the replicas look after together, with no leader: each takes the next step that it sees. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterClient, hasStatus } from '../../cluster/client.ts';
import { UserError } from '../../workload/user-error.ts';
import { type CertificateSource, followPair, type Reporting } from './live-pair.ts';
import { nextStep, nextStore, noteTrust, pairToServe, type Served, type TrustedSince, type View } from './next-step.ts';
import type { ServingPair } from './pair.ts';
import { readShared, type SharedNames, watchConfiguration } from './shared-objects.ts';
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

/** Gives a function that takes steps until none is due, and then gives the pair to serve. */
function reconciler(names: SharedNames, timing: Timing, deps: SelfManagedDeps, signal: AbortSignal) {
  const host = `${names.service}.${names.namespace}.svc`;
  let held: Served | undefined;
  let trustedSince: TrustedSince = new Map();

  return async (): Promise<Served> => {
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const { store, bundles, publish, save } = await readShared(deps.client, names, signal);
      const now = deps.now().getTime();
      trustedSince = noteTrust(trustedSince, bundles, now);
      const view = { store, bundles, trustedSince, held, host, timing, now };
      const step = nextStep(view);
      if (step.action === 'wait') {
        held = requirePair(view, names);
        return held;
      }
      try {
        await (step.action === 'publish' ? publish(step.bundle) : save(await nextStore(step, view)));
        deps.log.info({ step: step.action }, DONE[step.action]);
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
    throw new Error('something else keeps changing the Secret or caBundle');
  };
}

/** A pair from a Secret that we may not write is served for as long as it lasts, and reported once it is due. */
function requirePair(view: View, { namespace, secret }: SharedNames): Served {
  const { readOnly } = view.store;
  const pair = pairToServe(view);
  const cannotRenew = readOnly && view.held?.certificate.fingerprint256 === pair?.certificate.fingerprint256;
  if (!pair || (cannotRenew && isPastHalfLife(pair.certificate, view.now))) {
    throw new Error(`Secret ${namespace}/${secret} needs a new certificate, but ${readOnly}. Delete it to get one`);
  }
  return pair;
}

function toServingPair({ certificate, key, issuer }: Served): ServingPair {
  const [notAfter, caNotAfter] = [new Date(expiresAt(certificate)), new Date(expiresAt(issuer))];
  return { cert: certificate.toString(), key, notAfter, caNotAfter };
}

async function firstPair(reconcile: () => Promise<Served>, { log, now }: SelfManagedDeps): Promise<Served> {
  const deadline = now().getTime() + START_DEADLINE_MS;
  let lastProblem: string | undefined;
  for (;;) {
    try {
      const pair = await reconcile();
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
  const reconcile = reconciler(names, timing, deps, stopping.signal);
  const first = await firstPair(reconcile, deps);
  let dueAt = 0;

  async function look(): Promise<ServingPair | undefined> {
    if (performance.now() < dueAt) return undefined;
    dueAt = performance.now() + timing.pollMs;
    return toServingPair(await reconcile());
  }

  // Calls fail for as long as `caBundle` is wrong, so a change to it does not wait for the next poll.
  watchConfiguration(deps.client, names.webhookConfiguration, stopping.signal, () => (dueAt = 0));
  const source = followPair(toServingPair(first), look, TICK_MS, deps);
  return {
    ...source,
    stop() {
      source.stop();
      stopping.abort();
    },
  };
}
