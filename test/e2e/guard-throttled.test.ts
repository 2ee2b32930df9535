/** The guard behind a proxy to the real API server, which expires its watches and throttles it. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { request } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { deployOnOwnNodes, isNew, withNewImage } from '../../bench/outcomes/roll.ts';
import { FILLS_NODE, isNewOn } from '../../bench/outcomes/troubles.ts';
import {
  type ControlPlane,
  createNamespace,
  daemonSet,
  installWebhook,
  ourEvents,
  policyText,
  rolledOut,
  type SimulatedNodes,
  simulateNodes,
  sleep,
  startControlPlane,
  startGuard,
  tempDir,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const POLICY = policyText({ defaults: { guard: { stalledSeconds: 1 } } });
const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired', message: 'too old' } };
/** One more than the client repeats by itself. */
const REFUSALS = 4;
/** Namespaces, nodes, quotas, pods and three kinds of workload; and the nine resources around them that the outlook needs. */
const WATCHED = 7 + 9;

async function startProxy(plane: ControlPlane) {
  const watches = [];
  /** By method and path, how many more requests get a 429. */
  const refusals = new Map<string, number>();
  /** By method and path, what an answer waits for. */
  const holds = new Map<string, () => Promise<void>>();
  const server = createServer((incoming, answer) => {
    const url = new URL(incoming.url, plane.url);
    const route = `${url.searchParams.has('watch') ? 'WATCH' : incoming.method} ${url.pathname}`;
    if (refusals.get(route)) {
      refusals.set(route, refusals.get(route) - 1);
      return answer.writeHead(429, { 'retry-after': '1' }).end('Too many requests');
    }
    const { host: _, ...headers } = incoming.headers;
    const onward = request(url, { method: incoming.method, headers, ca: plane.ca }, async (upstream) => {
      await holds.get(route)?.();
      answer.writeHead(upstream.statusCode, upstream.headers).flushHeaders();
      upstream.on('error', () => {}).pipe(answer);
      if (route.startsWith('WATCH')) watches.push({ upstream, answer });
    });
    incoming.pipe(onward.on('error', () => answer.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  plane.onStop(() => server.close().closeAllConnections());

  const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
  config.clusters[0].cluster = {
    server: `http://127.0.0.1:${server.address().port}`,
    'insecure-skip-tls-verify': true,
  };
  return { kubeconfig: join(tempDir({ config: JSON.stringify(config) }), 'config'), watches, refusals, holds };
}

describeWith(['control-plane'], 'the guard, throttled', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    nodes = await simulateNodes(plane, 0);
    await installWebhook(plane);
  });
  afterAll(() => plane?.stop());

  it('frees a roll that began while its watches expired, through 429s to its list, patch and Event', async () => {
    const namespace = await createNamespace(plane, 'enforce');
    const manifest = await deployOnOwnNodes({ plane, nodes, namespace }, daemonSet({ container: FILLS_NODE }), 1);
    const { kubeconfig, watches, refusals } = await startProxy(plane);
    const guard = await startGuard(plane, { kubeconfig, policy: POLICY });
    await waitFor('every watch', () => watches.length === WATCHED);

    // No watch tells of the roll, so only a new list can.
    for (const { upstream } of watches) upstream.unpipe();
    await plane.api.apply(withNewImage(manifest));
    await waitFor('the surge pod', () => [...nodes.pods.values()].some(isNew));
    refusals.set('GET /api/v1/pods', REFUSALS);
    refusals.set(`PATCH /apis/apps/v1/namespaces/${namespace}/daemonsets/web`, REFUSALS);
    refusals.set(`POST /api/v1/namespaces/${namespace}/events`, REFUSALS);
    for (const { answer } of watches) answer.end(`${JSON.stringify(EXPIRED)}\n`);

    await rolledOut(plane.api, manifest);
    const yields = async () =>
      (await ourEvents(plane.api, namespace)).filter(({ reason }) => reason === 'SurgeYielded');
    await waitFor('the Event', async () => (await yields()).length);
    expect(await yields()).toMatchObject([{ count: 1 }]);
    expect([...refusals.values()]).toEqual([0, 0, 0]);
    // An expired watch is routine, and no Event was lost.
    const errors = ['watch', 'patch', 'event'].map((reason) =>
      guard.metric(`steadyroll_guard_errors_total{reason="${reason}"}`),
    );
    expect(await Promise.all(errors)).toEqual([1, 1, 0]);
    expect(await guard.metric('steadyroll_guard_synced')).toBe(1);
    await guard.daemon.stop();
  });

  it('does not act on a list of pods that went out of date while it was read', async () => {
    const stage = { plane, nodes, namespace: await createNamespace(plane, 'enforce') };
    const manifest = await deployOnOwnNodes(stage, daemonSet(), 1);
    const release = nodes.keepWaiting('ContainerCreating', isNewOn(stage));
    await plane.api.apply(withNewImage(manifest));
    await waitFor('the surge pod', () => [...nodes.pods.values()].find(isNewOn(stage))?.status.containerStatuses);

    const { kubeconfig, watches, refusals, holds } = await startProxy(plane);
    holds.set('GET /api/v1/pods', async () => {
      release();
      await rolledOut(plane.api, manifest);
      await sleep(4000);
    });
    refusals.set('WATCH /api/v1/pods', 1);
    await startGuard(plane, { kubeconfig, policy: POLICY });
    await waitFor('every watch', () => watches.length === WATCHED);
    await sleep(1000);
    expect(await ourEvents(plane.api, stage.namespace)).toEqual([]);
  });
});
