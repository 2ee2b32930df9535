/** Karpenter comes to a running cluster, as a node's label and as an API group. The tests run in order. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { HOSTNAME_KEY, ZONE_KEY } from '../../src/workload/names.ts';
import { crd } from '../support/crds.ts';
import { createNamespace, deployment, installCrds, podSpecOf, statefulSet, waitFor } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';
import { type LiveCluster, startLiveCluster } from './live-fixture.ts';

const NODE_POOLS = crd('karpenter.sh', 'NodePool', { name: 'v1', schema: { openAPIV3Schema: { type: 'object' } } });
const keysOf = (object) => podSpecOf(object).topologySpreadConstraints?.map(({ topologyKey }) => topologyKey) ?? [];

describeWith(['control-plane'], 'the spread on a live cluster', () => {
  let live: LiveCluster;
  let namespace: string;
  const label = (node, labels) => live.api.patch(`/api/v1/nodes/${node}`, { metadata: { labels } });
  const untilNewOnesGet = (...keys) =>
    waitFor(`a spread over ${keys}`, async () => {
      const trial = await live.api.create(deployment({ namespace, name: 'trial' }), { dryRun: true });
      return String(keysOf(trial)) === String(keys);
    });
  async function printed(args, user = 'operator') {
    const { code, stdout, stderr } = await live.cli([...args, '-n', namespace], user);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  beforeAll(async () => {
    live = await startLiveCluster();
    for (const node of ['node-1', 'node-2']) await label(node, { [ZONE_KEY]: node });
    await live.webhook.restart({ args: ['--facts-interval=1'] });
    namespace = await createNamespace(live.plane, 'enforce');
    await untilNewOnesGet(HOSTNAME_KEY, ZONE_KEY);
  });
  afterAll(() => live?.plane.stop());

  test('a single pod gets none, scaling restarts nothing, and the next rollout adds it', async () => {
    const manifest = (replicas, image) => statefulSet({ namespace, name: 'db', replicas, container: { image } });
    const first = await live.api.apply(manifest(1, 'db:1'));
    expect(keysOf(first)).toEqual([]);
    expect((await live.api.apply(manifest(3, 'db:1'))).spec.template).toEqual(first.spec.template);
    const second = await live.api.apply(manifest(3, 'db:2'));
    expect(keysOf(second)).toEqual([HOSTNAME_KEY, ZONE_KEY]);
    expect((await live.api.apply(manifest(1, 'db:2'))).spec.template).toEqual(second.spec.template);
    expect((await live.api.apply(manifest(1, 'db:2'), { dryRun: true })).spec.template).toEqual(second.spec.template);
    await live.api.delete(second);
  });

  test("the webhook follows a node's label, there and back", async () => {
    await label('node-2', { 'karpenter.sh/nodepool': 'default' });
    await untilNewOnesGet(ZONE_KEY);
    expect(await printed(['audit', '--cluster'])).toContain('several zones, Karpenter');
    await label('node-2', { 'karpenter.sh/nodepool': null });
    await untilNewOnesGet(HOSTNAME_KEY, ZONE_KEY);
  });

  test('with the API group, a running workload loses it at its next rollout, and a rollback is exact', async () => {
    const manifest = (image) => deployment({ namespace, container: { image } });
    const before = await live.settle(manifest('web:1'));
    expect(keysOf(before)).toEqual([HOSTNAME_KEY, ZONE_KEY]);
    await installCrds(live.plane, NODE_POOLS);
    await untilNewOnesGet(ZONE_KEY);

    expect((await live.api.apply(manifest('web:1'))).spec.template).toEqual(before.spec.template);
    expect(keysOf(await live.settle(manifest('web:2')))).toEqual([ZONE_KEY]);
    await live.plane.kubectl(['rollout', 'undo', 'deployment/web', '-n', namespace]);
    expect((await live.api.get(before)).spec.template).toEqual(before.spec.template);
  });

  test('explain, audit and adopt agree with the webhook, for a user who may not list nodes too', async () => {
    await live.grantTenant(namespace);
    expect(await printed(['explain', 'deployment/web'], 'viewer')).toContain('spread-karpenter');
    expect(await printed(['audit', '--cluster', '--format', 'json'])).toContain('spread-karpenter');
    expect(await printed(['audit', '--cluster', '--policy', '/dev/null'], 'tenant')).toContain('one zone, Karpenter');
    await printed(['adopt', '--yes']);
    expect(keysOf(await live.api.get(deployment({ namespace })))).toEqual([ZONE_KEY]);
  });
});
