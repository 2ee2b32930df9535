/** Wires the server's parts together, and takes them down in order. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import manifest from '../../../package.json' with { type: 'json' };
import { type ClusterClient, connect } from '../../cluster/client.ts';
import { isInCluster } from '../../cluster/kubeconfig.ts';
import { type FactSource, fixedFacts, LiveFacts } from '../../cluster/live-facts.ts';
import { decide } from '../../engine/decide.ts';
import type { Policy } from '../../policy/policy.ts';
import { ASSUMED_FACTS, type ClusterFacts } from '../../rules/rule.ts';
import type { Admitter } from '../admission/admit.ts';
import { type CertificateOptions, startCertificates } from '../certificates/source.ts';
import { Evictor } from '../evictions/evict.ts';
import { Owners, podTarget } from '../pods/owners.ts';
import { LOOKUP_MILLISECONDS, SHUTDOWN_FINISH_SECONDS } from './limits.ts';
import { buildProbes, listen } from './listener.ts';
import { followPolicy, type LivePolicy } from './live-policy.ts';
import { openLog } from './log.ts';
import { Metrics } from './metrics.ts';
import { buildWebhook, tlsOptions } from './webhook.ts';

/** The flags of `serve` that the server takes as they are. */
export interface ServerFlags extends Omit<CertificateOptions, 'hosts' | 'inCluster'> {
  readonly policy?: string;
  readonly host: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly kubeconfig?: string;
  readonly dryRun: boolean;
  readonly factsInterval: number;
  readonly logLevel: string;
}

interface ServerOptions extends ServerFlags {
  readonly readPolicy: (file: string | undefined) => Policy;
  /** Lets flags outrank what the cluster says, or what is assumed without one. */
  readonly adjustFacts: (facts: ClusterFacts) => ClusterFacts;
  /** Gives the seconds for which calls are still to be taken. */
  readonly stop: Promise<number>;
}

interface Parts {
  readonly options: ServerOptions;
  readonly log: Logger;
  readonly metrics: Metrics;
  readonly policy: LivePolicy;
  readonly client: ClusterClient | undefined;
}

/** Resolves when the server has stopped. */
export async function serve(options: ServerOptions): Promise<void> {
  const { log, close } = openLog(options.logLevel);
  try {
    await run(options, log);
  } finally {
    await close();
  }
}

async function run(options: ServerOptions, log: Logger): Promise<void> {
  const metrics = new Metrics();
  // A bad policy is refused before any cluster is contacted.
  const policy = followPolicy(options.policy, options.readPolicy, log, (good) => metrics.policyReloaded(good));
  const hasCluster = options.kubeconfig !== undefined || isInCluster();
  const client = hasCluster ? await connect({ kubeconfig: options.kubeconfig, inCluster: true }) : undefined;
  const parts = { options, log, metrics, policy, client };
  const facts = startFacts(parts);

  let phase: 'starting' | 'serving' | 'stopping' = 'starting';
  const whyUnready = (): string | undefined => {
    if (phase !== 'serving') return phase;
    return facts.current() ? undefined : 'waiting for the cluster facts';
  };
  const probeServer = buildProbes(metrics.registry, whyUnready, 'reviews go to the TLS port');
  const probes = await listen(probeServer, options.host, options.metricsPort, '--metrics-port');
  const webhook = await Promise.race([startWebhook(parts, facts, () => phase === 'stopping'), options.stop]);

  if (typeof webhook !== 'number') {
    phase = 'serving';
    const where = { port: webhook.port, metricsPort: probes.port, url: `https://${webhook.address}` };
    log.info(
      { ...where, policy: options.policy ?? 'built-in', dryRun: options.dryRun, version: manifest.version },
      'listening',
    );
    const delaySeconds = await options.stop;
    phase = 'stopping';
    log.info({ delaySeconds }, 'stopping');
    await sleep(delaySeconds * 1000);
    await webhook.close(SHUTDOWN_FINISH_SECONDS * 1000);
  }
  policy.stop();
  facts.stop();
  await probes.close(0);
  log.info('stopped');
}

function startFacts({ options, log, metrics, policy, client }: Parts): FactSource {
  if (!client) {
    const facts = options.adjustFacts(ASSUMED_FACTS);
    const zones = facts.zoneCount > 1 ? 'several zones' : 'one zone';
    log.info(`no cluster: assuming Kubernetes 1.${facts.minorVersion}, ${zones} and no quota`);
    return fixedFacts(facts);
  }
  const facts = new LiveFacts(client, {
    intervalSeconds: options.factsInterval,
    learnMilliseconds: LOOKUP_MILLISECONDS,
    kinds: () => policy.current().kinds,
    usesNamespaceLabels: () => policy.current().usesNamespaceLabels,
    adjust: options.adjustFacts,
    log,
    onError: () => metrics.failed('cluster-facts'),
  });
  metrics.factsAgeSeconds = () => facts.ageSeconds();
  return facts;
}

async function startWebhook(
  { options, log, metrics, policy, client }: Parts,
  facts: FactSource,
  isStopping: () => boolean,
) {
  const certificates = await startCertificates(
    { ...options, hosts: [options.host] },
    { client, log, onError: () => metrics.failed('certificate') },
  );
  const owners = new Owners({
    client,
    deadlineMilliseconds: LOOKUP_MILLISECONDS,
    now: () => performance.now(),
    onLookup: (result) => metrics.ownerLookedUp(result),
  });
  const admitter: Admitter = {
    policy: policy.current,
    facts: () => facts.current(),
    learnSchema: (apiVersion, kind) => facts.learnSchema(apiVersion, kind),
    namespaceLabels: (namespace) => facts.namespaceLabels(namespace),
    decide,
    decidePod: podTarget(owners, log),
  };
  const { dryRun } = options;
  const onLostEvent = (problem: string): void => log.warn({ problem }, 'an Event could not be written');
  const evictor = client && new Evictor({ ...admitter, client, onLostEvent });
  const app = buildWebhook({ pair: certificates.current(), dryRun, admitter, evictor, isStopping, log, metrics });
  const usePair = (): void => {
    const pair = certificates.current();
    app.server.setSecureContext(tlsOptions(pair));
    metrics.certificatesExpire(pair.notAfter, pair.caNotAfter);
  };
  usePair();
  certificates.onChange(usePair);
  await app.ready();
  const listener = await listen(app.server, options.host, options.port, '--port');
  app.server.once('close', () => certificates.stop());
  return listener;
}
