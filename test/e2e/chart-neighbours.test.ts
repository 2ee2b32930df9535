/** Copied Pods and namespace labels, under the chart's own registration and role. The tests run in order. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MODES } from '../../src/workload/names.ts';
import { CHART_DIR } from '../support/chart-render.ts';
import { type Replica, startReplicaOf } from '../support/chart-replica.ts';
import { LOOPBACK_SERVICES, proxyService } from '../support/chart-service.ts';
import {
  admissionSettled,
  type ControlPlane,
  createNamespace,
  deployment,
  freePort,
  type KubeObject,
  podSpecOf,
  runCli,
  startControlPlane,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const OWN = 'steadyroll-system';
const HASH = 'pod-template-hash';
const REJECTED = 'exists in both matchLabelKeys and labelSelector';
const RBAC = 'rbac.authorization.k8s.io';

const spreadOf = (pod) => pod.spec.topologySpreadConstraints;
/** As a backup holds it. */
const restored = ({ apiVersion, kind, metadata: { namespace, annotations, labels }, spec }, changed = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'restored', namespace, annotations, labels: { ...labels, ...changed } },
  spec,
});

describeWith(['control-plane', 'helm4', 'node24'], 'the chart among its neighbours', () => {
  let plane: ControlPlane;
  let replica: Replica;
  let namespace: string;
  /** With our values in it. */
  let template: KubeObject;

  async function upgrade(values) {
    const args = ['upgrade', '--install', 'steadyroll', CHART_DIR, '-n', OWN, '--reuse-values', '-f', '-'];
    await plane.helm(4, args, { stdin: JSON.stringify(values) });
    await admissionSettled(plane);
  }
  const tryOut = (where) => plane.api.create(deployment({ name: 'trial', namespace: where }), { dryRun: true });
  const graceIn = async (where) => podSpecOf(await tryOut(where)).terminationGracePeriodSeconds;
  const podCalls = () => replica.daemon.output.split('"kind":"Pod"').length - 1;

  /** As the ReplicaSet controller would make it. */
  async function firstPod(where, spec = {}) {
    await plane.api.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'default', namespace: where },
    });
    const labels = { ...template.metadata.labels, [HASH]: 'abc' };
    const metadata = { ...template.metadata, name: 'first', namespace: where, labels };
    return plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { ...template.spec, ...spec } });
  }

  async function expectCopiesToWork(where) {
    const first = await firstPod(where);
    expect(spreadOf(first)[0].labelSelector.matchExpressions).toEqual([{ key: HASH, operator: 'In', values: ['abc'] }]);
    const debugCopy = async (name, ...flags) => {
      await plane.kubectl([
        'debug',
        'first',
        '-n',
        where,
        `--copy-to=${name}`,
        '--image=example.com/tools:1',
        ...flags,
      ]);
      return plane.api.get(`/api/v1/namespaces/${where}/pods/${name}`);
    };
    expect(spreadOf(await debugCopy('labelled', '--profile=general', '--keep-labels'))).toEqual(spreadOf(first));
    expect(spreadOf(await debugCopy('bare'))).toEqual(spreadOf(template));
    expect((await plane.api.create(restored(first))).spec).toEqual(first.spec);
  }

  beforeAll(async () => {
    plane = await startControlPlane({ apiServerArgs: [LOOPBACK_SERVICES], users: ['tenant'] });
    await createNamespace(plane, undefined, { name: OWN });
    await upgrade({
      webhook: { failurePolicy: 'Fail', timeoutSeconds: 30 },
      listen: { port: await freePort(), metricsPort: await freePort() },
      service: { port: await freePort() },
    });
    await proxyService(plane, `/api/v1/namespaces/${OWN}/services/steadyroll`, () => [replica]);
    replica = await startReplicaOf(plane, OWN, 'steadyroll');
    namespace = await createNamespace(plane, 'enforce');
    await admissionSettled(plane);
    ({ template } = (await tryOut(namespace)).spec);
  });
  afterAll(() => plane?.stop());

  test('no first Pod is sent, and with no mode label a copy is rejected', async () => {
    await firstPod(namespace);
    await firstPod(await createNamespace(plane, 'audit'), { topologySpreadConstraints: undefined });
    await expect(plane.api.create(restored(await firstPod(await createNamespace(plane))))).rejects.toThrow(REJECTED);
    expect(podCalls()).toBe(0);
  });

  test.each(MODES)('a debug copy and a restored Pod are accepted in %s mode', async (mode) => {
    await expectCopiesToWork(await createNamespace(plane, mode));
    expect(podCalls()).toBeGreaterThan(0);
  });

  test("our spread follows a copy's new label; the owner's is mended only to what it was", async () => {
    const first = await firstPod(await createNamespace(plane, 'enforce'));
    const relabelled = await plane.api.create(restored(first, { [HASH]: 'xyz' }));
    expect(spreadOf(relabelled)[0].labelSelector.matchExpressions[0].values).toEqual(['xyz']);

    const labelSelector = { matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] };
    const hard = { ...spreadOf(template)[0], whenUnsatisfiable: 'DoNotSchedule', labelSelector };
    const owners = await firstPod(await createNamespace(plane, 'enforce'), { topologySpreadConstraints: [hard] });
    await expect(plane.api.create(restored(owners, { [HASH]: 'xyz' }))).rejects.toThrow(REJECTED);
    expect(spreadOf(await plane.api.create(restored(owners)))).toEqual(spreadOf(owners));
  });

  test('a reloaded policy goes by namespace labels, however new they are', async () => {
    const overrides = [{ match: { namespaceLabels: { env: 'prod' } }, shutdown: { graceSeconds: 77 } }];
    await upgrade({ policy: { overrides } });
    await replica.syncVolumes();
    await waitFor('the watch', () => replica.daemon.output.includes('following namespace labels'));
    expect(await graceIn(await createNamespace(plane, 'enforce', { labels: { env: 'prod' } }))).toBe(77);
    for (const env of ['prod', 'test', 'prod', null, 'prod']) {
      await plane.api.patch(`/api/v1/namespaces/${namespace}`, { metadata: { labels: { env } } });
      expect(await graceIn(namespace)).toBe(env === 'prod' ? 77 : 35);
    }
  });

  test('explain shows that override, and says when the labels are hidden', async () => {
    await plane.api.create(deployment({ namespace }));
    const explain = async (kubeconfig) =>
      (await runCli(['explain', 'deploy/web', '-n', namespace, '--kubeconfig', kubeconfig])).stdout;
    const seen = await explain(plane.kubeconfig);
    expect(seen).toContain('overrides[0]');
    expect(seen).not.toContain('may match wrongly');

    const metadata = { name: 'tenant' };
    const rules = [
      { apiGroups: ['apps', 'admissionregistration.k8s.io'], resources: ['*'], verbs: ['get', 'list'] },
      { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] },
    ];
    await plane.api.create({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules });
    await plane.kubectl(['create', 'clusterrolebinding', 'tenant', '--clusterrole=tenant', '--user=tenant']);
    expect(await explain(plane.kubeconfigForUser('tenant'))).toContain('namespaceLabels may match wrongly');
  });

  test('when the right goes before the policy does, the last known labels hold', async () => {
    await upgrade({ policy: { overrides: [] } });
    await waitFor('a denied read', async () => {
      expect(await graceIn(namespace)).toBe(77);
      return replica.daemon.output.includes('using the last known labels');
    });
    await replica.syncVolumes();
    await waitFor('the reload', async () => (await graceIn(namespace)) === 35);
  });

  test('copies work under dryRun, and under target: pod', async () => {
    await upgrade({ dryRun: true });
    await expectCopiesToWork(await createNamespace(plane, 'enforce'));
    await upgrade({ dryRun: false, policy: { defaults: { target: 'pod' } } });
    await replica.syncVolumes();
    await waitFor('the reload', async () => (await graceIn(namespace)) === 30);
    await expectCopiesToWork(await createNamespace(plane, 'enforce'));
  });

  test('with the webhook down and failing closed, a Pod that meets the condition is not blocked', async () => {
    await upgrade({ policy: { defaults: { target: 'workload' } } });
    await replica.daemon.stop();
    const where = await createNamespace(plane, 'enforce');
    await expect(tryOut(where)).rejects.toThrow('failed calling webhook');
    const copy = restored(await firstPod(where));
    // With no such label nothing is merged again, so the API server itself takes it.
    await plane.api.create({ ...copy, metadata: { ...copy.metadata, labels: {} } });
  });
});
