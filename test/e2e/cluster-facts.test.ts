/** The cluster client, the facts, and the server's life beside a real API server. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { type ClusterClient, connect } from '../../src/cluster/client.ts';
import { readClusterFacts } from '../../src/cluster/facts.ts';
import { readZones } from '../../src/cluster/zones.ts';
import { METRIC_NAMES } from '../../src/webhook/server/metrics.ts';
import { KNOWN_KINDS } from '../../src/workload/kinds.ts';
import {
  CLONE_SET_KIND,
  type ControlPlane,
  cloneSet,
  createNamespace,
  deployment,
  freePort,
  installCrds,
  node,
  podSpecOf,
  policyText,
  ROLLOUT_RULE,
  registerWebhook,
  rollout,
  rolloutCrd,
  startControlPlane,
  startWebhook,
  tempDir,
  Webhook,
  waitFor,
} from '../support/index.ts';
import { metricValue, patchOf, post, reviewOf } from '../support/reviews.ts';
import { describeWith } from '../support/suite.ts';

const RBAC = 'rbac.authorization.k8s.io';
const quota = (namespace, name = 'limits', hard: object = { pods: '9' }) => ({
  apiVersion: 'v1',
  kind: 'ResourceQuota',
  metadata: { name, namespace },
  spec: { hard },
});

describeWith(['control-plane'], 'beside a real API server', () => {
  let plane: ControlPlane;
  let client: ClusterClient;
  beforeAll(async () => {
    plane = await startControlPlane({ users: ['reader', 'tenant'] });
    client = await connect({ kubeconfig: plane.kubeconfig });
  });
  afterAll(() => plane?.stop());

  async function grant(user, rules, namespace?) {
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { name: user, namespace };
    await plane.api.apply({ apiVersion: `${RBAC}/v1`, kind, metadata, rules });
    const binding = {
      roleRef: { apiGroup: RBAC, kind, name: user },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    };
    await plane.api.apply({ apiVersion: `${RBAC}/v1`, kind: `${kind}Binding`, metadata, ...binding });
  }

  async function started(options?) {
    const webhook = await startWebhook({ kubeconfig: plane.kubeconfig, ...options });
    onTestFinished(() => webhook.dispose());
    return webhook;
  }

  async function codes(webhook, namespace) {
    const { body } = await post(webhook, '/mutate', reviewOf(deployment(), { namespace }));
    return body.response.auditAnnotations.findings.split(',');
  }

  describe('the client', () => {
    async function connectAs(dir, user) {
      const cluster = { server: plane.url, 'certificate-authority': 'ca.crt' };
      const contexts = [{ name: 'c', context: { cluster: 'c', user: 'u' } }];
      const config = {
        'current-context': 'c',
        contexts,
        clusters: [{ name: 'c', cluster }],
        users: [{ name: 'u', user }],
      };
      writeFileSync(join(dir, 'ca.crt'), plane.ca);
      writeFileSync(join(dir, 'config'), JSON.stringify(config));
      return connect({ kubeconfig: join(dir, 'config') });
    }
    async function tokenOf(name) {
      await plane.api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: 'default' } });
      return plane.serviceAccountToken('default', name);
    }
    const whoIs = async (other) =>
      (await other.request('/apis/authentication.k8s.io/v1/selfsubjectreviews', { method: 'POST', body: {} })).status
        .userInfo.username;

    it('writes, patches, and pages through a list', async () => {
      const path = `/api/v1/namespaces/${await createNamespace(plane)}/configmaps`;
      for (const name of ['a', 'b', 'c'])
        await client.request(path, { method: 'POST', body: { metadata: { name }, data: { name } } });
      const { metadata } = await client.patch(`${path}/c`, { data: { k: 'é' } }, 'patcher');
      expect(metadata.managedFields.map(({ manager }) => manager)).toContain('patcher');
      const items = [];
      for await (const item of client.list(path, { pageSize: 2 })) items.push(item);
      expect(items).toMatchObject([
        { metadata: { name: 'a' } },
        {},
        {
          apiVersion: 'v1',
          kind: 'ConfigMap',

          data: { k: 'é' },
        },
      ]);
    });

    it("fails with the API server's status and reason, or at the deadline", async () => {
      await expect(client.request('/api/v1/nodes/absent')).rejects.toMatchObject({ status: 404, reason: 'NotFound' });
      const endless = { query: { watch: true }, timeoutMs: 200 };
      await expect(client.request('/api/v1/nodes', endless)).rejects.toMatchObject({ status: 0, reason: 'Timeout' });
      await expect(client.watch('/api/v1/nodes', endless).next()).rejects.toMatchObject({
        status: 0,
        reason: 'Timeout',
      });
    });

    it('lives on when a watch is left early', async () => {
      for await (const { type } of client.watch('/api/v1/namespaces', { query: { resourceVersion: '0' } })) {
        expect(type).toBe('ADDED');
        break;
      }
      // The aborted response reports its error a moment later, and an unhandled one would fail this run.
      expect((await client.request('/version')).major).toBe('1');
    });

    it('reads a token file again when its token is refused', async () => {
      const dir = tempDir({ token: 'expired\n' });
      const other = await connectAs(dir, { tokenFile: 'token' });
      await expect(whoIs(other)).rejects.toMatchObject({ status: 401 });
      writeFileSync(join(dir, 'token'), `${await tokenOf('rotated')}\n`);
      expect(await whoIs(other)).toBe('system:serviceaccount:default:rotated');
    });

    it('runs a credential plugin', async () => {
      const credential = JSON.stringify({ status: { token: await tokenOf('plugged') } });
      const exec = { command: process.execPath, args: ['-p', JSON.stringify(credential)] };
      expect(await whoIs(await connectAs(tempDir(), { exec }))).toBe('system:serviceaccount:default:plugged');
    });
  });

  describe('reading the facts once', () => {
    const tainted = (name, key) => ({ ...node({ name }), spec: { taints: [{ key, effect: 'NoSchedule' }] } });
    const zoned = ['a', 'a', 'b', 'c'].map((zone, i) => node({ name: `zoned-${i}`, zone }));

    it.each([
      ['no nodes', [], 0, false],
      ['no labels', [node({ name: 'bare' })], 0, true],
      ['three zones', zoned, 3, false],
      ['a node with no label among them', [...zoned, node({ name: 'bare' })], 3, true],
      ['such a node, cordoned', [...zoned, node({ name: 'bare', unschedulable: true })], 3, false],
      ['a control plane with no label', [...zoned, tainted('bare', 'node-role.kubernetes.io/control-plane')], 3, false],
      ['a dedicated node with no label', [...zoned, tainted('bare', 'example.com/gpu')], 3, true],
      [
        "a drain of a zone's only node",
        [zoned[0], node({ name: 'drained', zone: 'b', unschedulable: true })],
        2,
        false,
      ],
    ])('tells the zones of %s', async (_name, nodes, zoneCount, hasUnzonedNodes) => {
      onTestFinished(() => plane.api.delete('/api/v1/nodes'));
      for (const one of nodes) await plane.api.create(one);
      expect(await readZones(client)).toEqual({ zoneCount, hasUnzonedNodes });
    });

    it("names what RBAC denies, and reads a tenant's own quotas", async () => {
      const [own, other] = [await createNamespace(plane), await createNamespace(plane)];
      await Promise.all([own, other].map((namespace) => plane.api.create(quota(namespace))));
      expect(await readClusterFacts(client, [], KNOWN_KINDS)).toMatchObject({
        facts: {
          minorVersion: 34,
          quotas: new Map([own, other].map((name) => [name, [{ hard: [['pods', 9]], scopes: [] }]])),
        },
        denied: [],
      });

      await grant('tenant', [{ apiGroups: [''], resources: ['resourcequotas'], verbs: ['list'] }], own);
      const tenant = await connect({ kubeconfig: plane.kubeconfigForUser('tenant') });
      await waitFor('the role', () => tenant.request(`/api/v1/namespaces/${own}/resourcequotas`));
      const { facts, denied } = await readClusterFacts(tenant, [own, other], KNOWN_KINDS);
      expect([...facts.quotas.keys()]).toEqual([own]);
      expect(denied).toEqual([
        'may not list nodes: assuming one zone',
        `may not list resourcequotas in ${other}: assuming none`,
      ]);
    });
  });

  describe('serve', () => {
    it('is unready, and patches nothing, until it may read the facts', async () => {
      const webhook = new Webhook(
        { kubeconfig: plane.kubeconfigForUser('reader') },
        await freePort(),
        await freePort(),
      );
      onTestFinished(() => webhook.dispose());
      const ready = webhook.start();
      await waitFor('the complaint', () =>
        webhook.logs().some(({ fact, problem }) => fact === 'nodes' && /forbidden/.test(problem)),
      );
      const { body } = await waitFor('an answer', () => post(webhook, '/mutate', reviewOf(deployment())));
      expect(body.response).toEqual({
        uid: 'uid-1',
        allowed: true,
        auditAnnotations: { mode: 'enforce', result: 'error', error: 'not-ready' },
      });
      expect(await (await fetch(`${webhook.metricsUrl}/readyz`)).text()).toBe('waiting for the cluster facts\n');

      await grant('reader', [
        { apiGroups: [''], resources: ['nodes'], verbs: ['list'] },
        { apiGroups: [''], resources: ['resourcequotas'], verbs: ['list', 'watch'] },
      ]);
      await ready;
      expect(await codes(webhook, 'default')).toContain('sleep-added');
    });

    it('learns of quotas by its watch, long before the next reading', async () => {
      const webhook = await started({ args: ['--facts-interval=3600'] });
      const [namespace, later] = [await createNamespace(plane), await createNamespace(plane)];
      const hasQuota = async (name) => (await codes(webhook, name)).includes('surge-quota');
      expect(await hasQuota(namespace)).toBe(false);
      for (const name of ['one', 'two']) await plane.api.create(quota(namespace, name));
      await plane.api.delete(quota(namespace, 'one'));
      await plane.api.create(quota(later));
      await waitFor('the last quota', () => hasQuota(later));
      expect(await hasQuota(namespace)).toBe(true);
      await plane.api.delete(quota(namespace, 'two'));
      await waitFor('the quota to go', async () => !(await hasQuota(namespace)));
    });

    it("surges under GKE's quota, until an edit makes it a budget", async () => {
      const namespace = await createNamespace(plane);
      const hard = {
        pods: '1500',
        services: '500',
        'count/jobs.batch': '5k',
        'count/ingresses.networking.k8s.io': '100',
      };
      const gke = await plane.api.create(quota(namespace, 'gke-resource-quotas', hard));
      const webhook = await started({ args: ['--facts-interval=3600'] });
      expect(await codes(webhook, namespace)).toContain('surge-added');
      await plane.api.patch(gke, { spec: { hard: { 'requests.cpu': '4' } } });
      await waitFor('the edit', async () => (await codes(webhook, namespace)).includes('surge-quota'));
    });

    it("learns a new CRD's schema at its first object, and a changed one at the next reading", async () => {
      const webhook = await started({ args: ['--facts-interval=3600'] });
      onTestFinished(await registerWebhook(plane, webhook, { extraRules: [ROLLOUT_RULE] }));
      const namespace = await createNamespace(plane, 'enforce');
      const preview = async () => podSpecOf(await plane.api.create(rollout({ namespace }), { dryRun: true }));
      const sleepOf = async () => (await preview()).containers[0].lifecycle;
      await installCrds(plane, rolloutCrd());
      await waitFor('the schema', async () =>
        (await plane.api.request('GET', '/openapi/v3')).text.includes('argoproj.io/v1alpha1'),
      );
      expect(await sleepOf()).toEqual({ preStop: { sleep: { seconds: 5 } } });

      await webhook.restart({ args: ['--facts-interval=1'] });
      await installCrds(plane, rolloutCrd({ pruning: true }));
      // With the old schema in mind, the webhook would leave an empty hook behind.
      await waitFor('no hook at all', async () => (await sleepOf()) === undefined);
    });

    it('risks no recent field on a kind whose schema is not published', async () => {
      const webhook = await started({ policy: policyText({ kinds: [CLONE_SET_KIND] }) });
      const patch = JSON.stringify(patchOf(await post(webhook, '/mutate', reviewOf(cloneSet()))));
      expect(patch).toContain('topologySpreadConstraints');
      expect(patch).not.toMatch(/preStop|matchLabelKeys/);
    });

    it('loses no call at SIGTERM while the API server holds kept-alive connections', async () => {
      const webhook = await started({ args: ['--shutdown-delay=5'] });
      onTestFinished(await registerWebhook(plane, webhook));
      const namespace = await createNamespace(plane, 'enforce');
      const write = async () =>
        podSpecOf(await plane.api.create(deployment({ namespace }), { dryRun: true })).terminationGracePeriodSeconds;
      const burst = () => Promise.all(Array.from({ length: 8 }, write));
      await burst();

      // Calls go on, as they do until the Service's endpoints have caught up with the readiness probe.
      const during = burst();
      const exited = webhook.stop('SIGTERM');
      await waitFor('the probe to fail', async () => (await fetch(`${webhook.metricsUrl}/readyz`)).status === 503, {
        intervalMs: 10,
      });
      expect((await Promise.all([during, burst()])).flat()).toEqual(Array(16).fill(35));
      expect(await exited).toBe(0);
    });

    it('keeps the last known facts while the API server is away, and then catches up', async () => {
      const [before, after] = [await createNamespace(plane), await createNamespace(plane)];
      await plane.api.create(quota(before));
      const webhook = await started({ args: ['--facts-interval=1'] });
      const metric = async (name, labels?) => metricValue(await webhook.metrics(), name, labels);

      await plane.stopApiServer();
      await waitFor('the facts to age', async () => (await metric(METRIC_NAMES.factsAge)) > 2);
      await waitFor('an error', () => metric(METRIC_NAMES.errors, { reason: 'cluster-facts' }));
      expect(await codes(webhook, before)).toContain('surge-quota');
      expect((await fetch(`${webhook.metricsUrl}/readyz`)).status).toBe(200);

      await plane.startApiServer();
      await plane.api.create(quota(after));
      for (const zone of ['a', 'b']) await plane.api.create(node({ name: zone, zone }));
      await waitFor('the new quota', async () => (await codes(webhook, after)).includes('surge-quota'));
      await waitFor('the new zones', async () => (await codes(webhook, after)).includes('spread-zone-added'));
      await waitFor('fresh facts', async () => (await metric(METRIC_NAMES.factsAge)) < 2);
    });
  });
});
