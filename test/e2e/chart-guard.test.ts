/** The guard as the chart installs it: its arguments, its account and the fence around that. The tests run in order. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { digestOf } from '../../src/engine/history.ts';
import { GUARD_ANNOTATION, GUARD_FIELD_MANAGER, HOSTNAME_KEY, MODE_LABEL, MODES } from '../../src/workload/names.ts';
import { type ApiClient, pathOf } from '../support/api-client.ts';
import { CHART_DIR, dashboardQueries, renderChart } from '../support/chart-render.ts';
import { type Replica, startReplicaOf } from '../support/chart-replica.ts';
import { LOOPBACK_SERVICES, proxyService } from '../support/chart-service.ts';
import {
  admissionSettled,
  type ControlPlane,
  createNamespace,
  daemonSet,
  deployment,
  freePort,
  type KubeObject,
  node,
  rolledOut,
  type SimulatedNodes,
  simulateNodes,
  startControlPlane,
  statefulSet,
  strategyOf,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const OWN = 'steadyroll-system';
const EXCLUDED = 'excluded';
const GUARD = 'steadyroll-guard';
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
const NO_NODE = { nodeSelector: { absent: 'label' } };

const annotating = (annotations) => ({ metadata: { annotations } });
const order = (object, what) =>
  annotating({ [GUARD_ANNOTATION]: JSON.stringify({ revision: digestOf(object.spec.template), ...what }) });
const withImage = (image) => ({ spec: { template: { spec: { containers: [{ name: 'app', image }] } } } });
const event = (namespace) => ({
  apiVersion: 'v1',
  kind: 'Event',
  metadata: { name: 'note', namespace },
  source: { component: GUARD },
  involvedObject: { kind: 'Deployment', namespace, name: 'web' },
});

describeWith(['control-plane', 'helm4', 'node24'], "the chart's guard", () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let webhook: Replica;
  let guard: Replica;
  let asGuard: ApiClient;
  let namespace: string;
  let web: KubeObject;
  let agent: KubeObject;

  async function upgrade(values) {
    const args = ['upgrade', '--install', 'steadyroll', CHART_DIR, '-n', OWN, '--reuse-values', '-f', '-'];
    await plane.helm(4, args, { stdin: JSON.stringify(values) });
    await admissionSettled(plane);
  }
  const tryPatch = (object, patch, api = asGuard) =>
    api.request('PATCH', pathOf(object), patch, {
      contentType: 'application/strategic-merge-patch+json',
      dryRun: true,
    });
  const fenced = (words) => ({ status: 403, text: expect.stringMatching(`ValidatingAdmissionPolicy.*${words}`) });
  const ungranted = { status: 403, text: expect.stringContaining('cannot patch resource') };

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true, apiServerArgs: [LOOPBACK_SERVICES] });
    nodes = await simulateNodes(plane, 3);
    const restricted = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await createNamespace(plane, 'enforce', { name: OWN, labels: restricted });
    await upgrade({
      webhook: { failurePolicy: 'Fail', timeoutSeconds: 30, excludeNamespaces: [EXCLUDED] },
      listen: { port: await freePort(), metricsPort: await freePort() },
      service: { port: await freePort() },
      policy: { defaults: { guard: { stalledSeconds: 1 } } },
    });
    await proxyService(plane, `/api/v1/namespaces/${OWN}/services/steadyroll`, () => [webhook]);
    webhook = await startReplicaOf(plane, OWN, 'steadyroll');
    asGuard = plane.clientFor(await plane.serviceAccountToken(OWN, GUARD));
    plane.onStop(() => asGuard.close());
    namespace = await createNamespace(plane, 'enforce');
    await admissionSettled(plane);
    const metadata = { namespace, labels: { team: 'a' }, annotations: { note: 'a' } };
    web = await plane.api.create(deployment({ ...metadata, replicas: 0 }));
    agent = await plane.api.create(daemonSet({ ...metadata, pod: NO_NODE }));
    await waitFor('the fences', async () => {
      const answers = [
        await tryPatch(web, withImage('other')),
        await asGuard.tryCreate(event('default'), { dryRun: true }),
      ];
      return answers.every(({ text }) => text.includes('ValidatingAdmissionPolicy'));
    });
  });
  afterAll(() => plane?.stop());

  test('its pod is admitted as restricted, and its fences have no type error', async () => {
    await rolledOut(plane.api, deployment({ name: GUARD, namespace: OWN }));
    for (const fence of await plane.api.list(POLICIES)) {
      const checked = async () => (await plane.api.get(`${POLICIES}/${fence.metadata.name}`)).status.typeChecking;
      expect(await waitFor('the type check', checked)).toEqual({});
    }
  });

  describe('its token', () => {
    const owner = { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'a' };
    test.each([
      ['an image', withImage('example.com/other:1'), 'spec'],
      ["the template's annotations", { spec: { template: annotating({ [GUARD_ANNOTATION]: 'a' }) } }, 'spec'],
      ['minReadySeconds', { spec: { minReadySeconds: 9 } }, 'spec'],
      ['a label', { metadata: { labels: { team: 'b' } } }, 'metadata'],
      ['the labels to none', { metadata: { labels: null } }, 'metadata'],
      ['owners', { metadata: { ownerReferences: [owner] } }, 'metadata'],
      ['finalizers', { metadata: { finalizers: ['example.com/hold'] } }, 'metadata'],
      ['another annotation', annotating({ note: 'b' }), 'metadata.annotations'],
      ['another annotation to none', annotating({ note: null }), 'metadata.annotations'],
      ['a setting of ours', annotating({ 'steadyroll.dev/skip': 'spread' }), 'metadata.annotations'],
    ])('cannot change %s, as anybody else still can', async (_what, patch, place) => {
      for (const object of [web, agent]) {
        expect(await tryPatch(object, patch)).toMatchObject(fenced(`nothing in ${place} but`));
        expect((await tryPatch(object, patch, plane.api)).status).toBe(200);
      }
    });

    test('cannot scale or pause a workload, or change the type of its strategy', async () => {
      for (const [object, spec] of [
        [web, { replicas: 3 }],
        [web, { paused: true }],
        [web, { strategy: { type: 'Recreate', rollingUpdate: null } }],
        [agent, { updateStrategy: { type: 'OnDelete' } }],
      ]) {
        expect(await tryPatch(object, { spec })).toMatchObject(fenced('nothing in spec'));
      }
    });

    test('cannot reach a subresource or a StatefulSet', async () => {
      const targets = [
        `${pathOf(web)}/scale`,
        `${pathOf(web)}/status`,
        statefulSet({ namespace }),
        `/api/v1/namespaces/${namespace}/pods/web/status`,
      ];
      for (const target of targets) expect(await tryPatch(target, {})).toMatchObject(ungranted);
    });

    test('can give an order, which the webhook carries out in the same write', async () => {
      const give = async (object, what) => {
        const options = { type: 'merge', fieldManager: GUARD_FIELD_MANAGER };
        return strategyOf(await asGuard.patch(object, order(object, what), options)).rollingUpdate;
      };
      expect(await give(agent, { maxSurge: 2, widenedBy: 1 })).toEqual({ maxSurge: 2, maxUnavailable: 0 });
      expect(await give(agent, { yield: true })).toEqual({ maxSurge: 0, maxUnavailable: 1 });
      expect(await give(web, { yield: true })).toEqual({ maxSurge: '25%', maxUnavailable: '25%' });
    });

    test("cannot write or take over another's Event", async () => {
      for (const source of [{ component: 'kubelet' }, undefined]) {
        const theirs = { ...event(namespace), source };
        expect((await asGuard.tryCreate(theirs)).text).toContain('ValidatingAdmissionPolicy');
        await plane.api.create(theirs);
        expect((await tryPatch(theirs, { source: { component: GUARD } })).text).toContain('ValidatingAdmissionPolicy');
        await plane.api.delete(theirs);
      }
    });

    test('gives orders only under enforce, and writes Events only where a namespace has opted in', async () => {
      await plane.kubectl(['label', 'namespace', 'kube-system', `${MODE_LABEL}=enforce`]);
      const closed = ['kube-system', OWN, await createNamespace(plane, 'enforce', { name: EXCLUDED })];
      closed.push(await createNamespace(plane), await createNamespace(plane, 'misspelt'));
      const optedIn = await Promise.all(MODES.map((mode) => createNamespace(plane, mode)));
      await admissionSettled(plane, optedIn.at(-1));
      for (const where of [...closed, ...optedIn]) {
        const object = await plane.api.create(deployment({ namespace: where, replicas: 0 }));
        const isEnforced = MODES[optedIn.indexOf(where)] === 'enforce';
        const ordered = await tryPatch(object, order(object, { yield: true }));
        expect(ordered, where).toMatchObject(isEnforced ? { ok: true } : fenced('only where'));

        const mayReport = optedIn.includes(where) ? { ok: true } : fenced('only where');
        expect(await asGuard.tryCreate(event(where), { dryRun: true }), where).toMatchObject(mayReport);
        expect(await tryPatch(await plane.api.create(event(where)), { count: 2 }), where).toMatchObject(mayReport);
      }
    });
  });

  test("the webhook's account cannot patch a workload", async () => {
    const api = plane.clientFor(await plane.serviceAccountToken(OWN, 'steadyroll'));
    plane.onStop(() => api.close());
    for (const object of [web, agent]) {
      expect(await tryPatch(object, order(object, { yield: true }), api)).toMatchObject(ungranted);
    }
  });

  /** Each node has room for one of its pods only, so our surge can place none. */
  async function stallRoll(name) {
    const resources = { requests: { cpu: '9' } };
    const annotations = { 'steadyroll.dev/allow': 'largePod' };
    const object = await plane.api.create(daemonSet({ name, namespace, annotations, container: { resources } }));
    await rolledOut(plane.api, object);
    const rolling = await plane.api.patch(object, withImage('example.com/app:2'));
    expect(strategyOf(rolling).rollingUpdate.maxUnavailable).toBe(0);
    return rolling;
  }
  const reported = (reason, { metadata }) =>
    waitFor(`the Event ${reason}`, async () => {
      const events = await plane.api.list(`/api/v1/namespaces/${namespace}/events`);
      return events.some((item) => item.reason === reason && item.involvedObject.uid === metadata.uid);
    });
  let stalled: KubeObject;

  test('it frees a stalled roll through the fence', async () => {
    guard = await startReplicaOf(plane, OWN, GUARD);
    stalled = await stallRoll('wide');
    const freed = await rolledOut(plane.api, stalled, { giveUp: guard.daemon.whyDead });
    expect(freed.spec.template).toEqual(stalled.spec.template);
    await reported('SurgeYielded', stalled);
    expect(await guard.metric(`steadyroll_guard_yields_total{workload_namespace="${namespace}"}`)).toBe(1);
    expect(await guard.metric('steadyroll_guard_errors_total')).toBe(0);
  });

  test("it suspends a DaemonSet's surge through the fence while a node rejects pods, and gives it back", async () => {
    const object = await plane.api.create(
      daemonSet({ name: 'logs', namespace, pod: { nodeSelector: { [HOSTNAME_KEY]: 'pressed' } } }),
    );
    const surgeIs = (maxSurge) =>
      waitFor(
        `maxSurge ${maxSurge}`,
        async () => strategyOf(await plane.api.get(object)).rollingUpdate.maxSurge === maxSurge,
      );
    await plane.api.delete(stalled);
    await plane.api.create(node({ name: 'pressed' }));
    await nodes.setDiskPressure('pressed', true);
    await surgeIs(0);
    await reported('SurgeSuspended', object);
    await nodes.setDiskPressure('pressed', false);
    await surgeIs(1);
    expect((await plane.api.get(object)).metadata.annotations).not.toHaveProperty([GUARD_ANNOTATION]);
    expect(await guard.metric('steadyroll_guard_errors_total{reason="patch"}')).toBe(0);
  });

  test('each metric that an alert or a panel reads is served by that job, with the labels that it groups by', async () => {
    const chart = await renderChart({ alerts: { enabled: true }, dashboard: { enabled: true } });
    const alerts = chart.one('PrometheusRule').spec.groups.flatMap(({ rules }) => rules.map(({ expr }) => expr));
    const served = { steadyroll: await webhook.metrics(), [GUARD]: await guard.metrics() };
    for (const query of [...dashboardQueries(chart), ...alerts.filter((expr) => expr.includes('steadyroll_'))]) {
      const [, name, job] = /(steadyroll_\w+)\{.*job="(.+?)"/.exec(query);
      const series = served[job].split('\n').find((line) => new RegExp(`^${name}[{ ]`).test(line));
      expect(series, query).toBeDefined();
      const labels = [...query.matchAll(/by \((.+?)\)/g)].flatMap(([, list]) => list.split(', '));
      for (const label of labels) expect(series, query).toMatch(new RegExp(`[{,]${label}="`));
    }
  });

  test('under dryRun it reports a stall, and has no right to do more', async () => {
    await guard.daemon.stop();
    stalled = await stallRoll('next');
    await upgrade({ dryRun: true });
    guard = await startReplicaOf(plane, OWN, GUARD);
    await reported('RolloutStalled', stalled);
    expect((await plane.api.get(stalled)).metadata.generation).toBe(stalled.metadata.generation);
    expect(await tryPatch(stalled, order(stalled, { yield: true }))).toMatchObject(ungranted);
    expect(await guard.metric('steadyroll_guard_errors_total')).toBe(0);
  });

  test('switched off, it leaves neither its account nor a fence', async () => {
    await upgrade({ guard: { enabled: false } });
    expect(await plane.api.list(POLICIES)).toEqual([]);
    expect((await plane.api.request('GET', `/api/v1/namespaces/${OWN}/serviceaccounts/${GUARD}`)).status).toBe(404);
  });
});
