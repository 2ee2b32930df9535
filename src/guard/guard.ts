/** Wires the guard's parts together, and runs them until it is told to stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import manifest from '../../package.json' with { type: 'json' };
import { connect } from '../cluster/client.ts';
import { type Involved, writeNotice } from '../cluster/notices.ts';
import type { Policy } from '../policy/policy.ts';
import { buildProbes, listen } from '../webhook/server/listener.ts';
import { followPolicy } from '../webhook/server/live-policy.ts';
import { GUARD_FIELD_MANAGER } from '../workload/names.ts';
import { HeldPods } from './hand-back.ts';
import { Inventory } from './inventory.ts';
import { reportShutdown } from './kills.ts';
import { Loop, type LoopOptions } from './loop.ts';
import { GuardMetrics } from './metrics.ts';
import { followNeighbours } from './neighbours.ts';
import { outbox } from './outbox.ts';
import { Outlooks } from './outlooks.ts';

export interface GuardFlags {
  readonly policy?: string;
  readonly kubeconfig?: string;
  readonly host: string;
  readonly metricsPort: number;
  readonly dryRun: boolean;
  readonly excludeNamespace?: readonly string[];
  readonly logLevel: string;
}

interface GuardOptions extends GuardFlags {
  readonly readPolicy: (file: string | undefined) => Policy;
  readonly signal: AbortSignal;
}

/** A rejection loop makes a pod or two in this time. */
const TICK_MILLISECONDS = 100;

const placeOf = ({ kind, namespace, name }: Involved) => ({ kind: kind.kind, namespace, name });

export async function guard(options: GuardOptions, log: Logger): Promise<void> {
  const { dryRun, signal, excludeNamespace: excluded = [] } = options;
  const metrics = new GuardMetrics();
  const policy = followPolicy(options.policy, options.readPolicy, log, (good) => good || metrics.failed('policy'));
  const client = await connect({ kubeconfig: options.kubeconfig, inCluster: true });

  const failed: LoopOptions['failed'] = (reason, problem, about) => {
    metrics.failed(reason);
    log.warn({ ...(about && placeOf(about)), reason, problem }, 'failed');
  };
  const send = outbox(
    (notice) => writeNotice(client, GUARD_FIELD_MANAGER, notice),
    ({ about }, problem) => failed('event', problem, about),
  );
  const tell: LoopOptions['tell'] = (notice) => {
    log.info({ ...placeOf(notice.about), reason: notice.reason }, notice.message);
    send(notice);
  };
  const inventory: Inventory = new Inventory({
    client,
    policy: policy.current,
    excluded,
    signal,
    log,
    onError: (reason) => metrics.failed(reason),
    onNode: (name) => outlooks.takeNode(name),
    onPod: (before, after) => {
      outlooks.takePod(before, after);
      if (after) reportShutdown(parts, policy.current().kinds, before?.uid === after.uid ? before : undefined, after);
    },
  });
  const parts = { client, inventory, metrics, log, dryRun, tell, failed };
  const heldPods = new HeldPods(parts);
  const loop = new Loop(parts);
  const outlooks = new Outlooks(parts);
  const hasNeighbours = followNeighbours({
    client,
    signal,
    state: inventory.state,
    onChange: (change) => outlooks.takeNeighbour(change),
    onProblem: (problem, isNew) => {
      metrics.failed('watch');
      if (isNew) log.warn({ problem }, 'cannot read an object that outlooks depend on, so they are not updated');
    },
    onUnreadable: (key, problem, isNew) => {
      metrics.failed('internal');
      if (isNew) log.warn({ key, problem }, 'cannot read this object, so the outlooks that depend on it are unknown');
    },
  });
  let hasFacts = false;
  void outlooks.run(() => hasFacts && inventory.isCaughtUp() && hasNeighbours(), signal);

  const isSynced = (): boolean => inventory.missing().length === 0;
  function scrape(): Promise<string> {
    metrics.setNamespaces(inventory.optedIn());
    metrics.take(isSynced(), loop.memories.values(), outlooks.judged.values());
    return metrics.registry.metrics();
  }
  // Once ready it stays so: an unready pod is not scraped, and the metrics are what tell of a lost watch.
  let hasSynced = false;
  const whyUnready = (): string | undefined => (hasSynced ? undefined : `reading ${inventory.missing().join(', ')}`);
  const source = { metrics: scrape, contentType: metrics.registry.contentType };
  const probeServer = buildProbes(source, whyUnready, 'the guard takes no reviews');
  const probes = await listen(probeServer, options.host, options.metricsPort, '--metrics-port');
  log.info(
    { metricsPort: probes.port, policy: options.policy ?? 'built-in', dryRun, version: manifest.version },
    'listening',
  );

  // Every action can be repeated, so none is waited for at the end.
  while (!signal.aborted) {
    if (!hasSynced && isSynced()) log.info({ workloads: inventory.workloads.size }, 'ready');
    hasSynced ||= isSynced();
    if (inventory.isCaughtUp()) {
      const changed = inventory.takeChanges();
      hasFacts = true;
      loop.tick(changed);
      outlooks.touch(changed);
    }
    heldPods.tick();
    await sleep(TICK_MILLISECONDS);
  }
  log.info('stopped');
}
