/** Holds under strain: a full node, a slow API server, and a budget whose controller lags. */
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { HELD_LABEL } from '../../src/workload/names.ts';
import { DrainCluster, GUARD, WAITS } from '../support/chart-drains.ts';
import { admissionSettled, type ControlPlane, deployment, waitFor } from '../support/index.ts';
import { isServing } from '../support/nodes.ts';
import { describeWith } from '../support/suite.ts';

/** The kubelet's default limit. */
const FULL_NODE = 110;
/** Without that of budgets. */
const CONTROLLERS = ['deployment', 'replicaset', 'endpointslice'].map((name) => `${name}-controller`);
const DELAYED = { status: 429, text: expect.stringContaining('still checking') };

/** In front of the real API server. While it is stalled, the answers wait. */
async function startProxy(plane: ControlPlane) {
  const { hostname, port } = new URL(plane.url);
  const upstreams = new Set<Socket>();
  let isStalled = false;
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host: hostname, port: Number(port), noDelay: true });
    upstreams.add(upstream);
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('data', (chunk) => client.write(chunk));
    upstream.on('error', () => undefined).on('close', () => client.destroy());
    if (isStalled) upstream.pause();
  });
  await once(server.listen(0, hostname), 'listening');
  plane.onStop(() => {
    server.close();
    for (const upstream of upstreams) upstream.destroy();
  });
  const stall = (isOn: boolean) => {
    isStalled = isOn;
    for (const upstream of upstreams) upstream[isOn ? 'pause' : 'resume']();
  };
  return { url: `https://${hostname}:${server.address().port}`, stall };
}

describeWith(['control-plane', 'helm4', 'node24'], 'holds under strain', () => {
  const cluster = new DrainCluster();
  let plane: ControlPlane;
  let stall: (isOn: boolean) => void;

  const evictUntilGone = (pool, pod?, intervalMs = 500) =>
    waitFor('the eviction', async () => (await pool.evict(pod)).status === 201, { intervalMs, timeoutMs: 150_000 });

  beforeAll(async () => {
    await cluster.start({ policy: { defaults: { eviction: { holdSeconds: 120 } } } }, undefined, CONTROLLERS);
    plane = cluster.plane;
    const proxy = await startProxy(plane);
    stall = proxy.stall;
    const [webhook] = await Promise.all([
      cluster.startReplica(undefined, undefined, proxy.url),
      cluster.startReplica(GUARD),
    ]);
    cluster.serveBy(webhook);
    await admissionSettled(plane);
  });
  afterAll(() => cluster.plane?.stop());

  test('a slow API server delays an eviction, and ends no hold', async () => {
    const [{ pool: held, resume }, fresh] = await Promise.all([cluster.midHold(), cluster.leavingPool()]);
    stall(true);
    const answers = await Promise.all([held.evict(), fresh.evict()]).finally(() => stall(false));
    expect(answers).toMatchObject([DELAYED, DELAYED]);
    await waitFor('the next answer', async () => (await held.evict()).text.includes(WAITS));
    resume();
    await Promise.all([held, fresh].map((pool) => evictUntilGone(pool).then(() => pool.settled())));
    expect([held.fewestEndpoints, fresh.fewestEndpoints]).toEqual([1, 1]);
  });

  test('nothing is started under a budget that its controller has not seen', async () => {
    const pool = await cluster.leavingPool();
    const [metadata, spec] = [
      { name: 'web', namespace: pool.namespace },
      { minAvailable: 1, selector: {} },
    ];
    await plane.api.create({ apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec });
    expect(await pool.evict()).toMatchObject({ status: 429, text: expect.stringContaining('no current status') });
    await pool.expectUntouched();
  });

  test(`of ${FULL_NODE} single replicas that are evicted at once, none goes dark`, async () => {
    const pool = await cluster.pool({ spareNodes: 0 });
    const { namespace } = pool;
    const pod = { nodeSelector: { pool: namespace } };
    for (let index = 1; index < FULL_NODE; index++)
      await plane.api.create(deployment({ name: `app${index}`, namespace, replicas: 1, pod }));
    const serving = () =>
      [...cluster.nodes.pods.values()].filter((each) => each.metadata.namespace === namespace && isServing(each));
    await waitFor('a full node', () => serving().length === FULL_NODE);
    const originals = serving();
    let fewestServing = FULL_NODE;
    cluster.nodes.onChange(() => {
      fewestServing = Math.min(fewestServing, new Set(serving().map(({ metadata }) => metadata.generateName)).size);
    });
    await pool.addNode();
    await pool.cordon();
    await Promise.all(originals.map((original) => evictUntilGone(pool, original, 5000)));
    await waitFor('the node to empty', () => serving().every(({ spec }) => spec.nodeName === pool.nodeName(1)));
    expect(fewestServing).toBe(FULL_NODE);
    expect(cluster.nodes.lapses).toBe(0);
    await waitFor('the held pods to go', async () => (await pool.pods(HELD_LABEL)).length === 0);
  });
});
