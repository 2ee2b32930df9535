/** The outlook that the guard keeps, beside the real controllers. Each test has its own namespace and pool of nodes. */
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addNode, deployOnOwnNodes, isNew, nodeName, servingPods, withNewImage } from '../../bench/outcomes/roll.ts';
import { auditing } from '../support/guard.ts';
import {
  type ControlPlane,
  createNamespace,
  deployment,
  type Guard,
  ourEvents,
  policyText,
  type SimulatedNodes,
  simulateNodes,
  sleep,
  startControlPlane,
  startGuard,
  statefulSet,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const USER = 'guard';
const POLICY = policyText({ defaults: { guard: { drainBlockedSeconds: 1 } } });
const RECREATE = { strategy: { type: 'Recreate' } };
const single = (spec = {}) => deployment({ replicas: 1, spec });

describeWith(['control-plane'], "the guard's outlook", () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let guard: Guard;
  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true, ...auditing(USER) });
    nodes = await simulateNodes(plane, 0);
    await plane.kubectl(['create', 'clusterrolebinding', USER, '--clusterrole=cluster-admin', `--user=${USER}`]);
    guard = await startGuard(plane, { policy: POLICY, kubeconfig: plane.kubeconfigForUser(USER) });
  });
  afterAll(() => plane?.stop());

  /** All its pods are on the first of two nodes, and the guard has judged it. */
  async function deployed(workload) {
    const namespace = await createNamespace(plane, 'enforce');
    const stage = { plane, nodes, namespace };
    const manifest = await deployOnOwnNodes(stage, workload, 1);
    await addNode(stage, 1);
    const node = nodeName(stage, 0);
    const metric = (name, more = '') =>
      guard.metric(`steadyroll_guard_${name}{workload_namespace="${namespace}"${more}}`);
    const outlookIs = (event, outlook) =>
      waitFor(`the outlook ${outlook}`, () => metric('risks', `,event="${event}",outlook="${outlook}"`));
    const podPath = ({ metadata }) => `/api/v1/namespaces/${namespace}/pods/${metadata.name}`;
    const events = () => ourEvents(plane.api, namespace);

    /** Once a new workload shows in the gauge, the guard has been through a round that began after this call. */
    async function anotherRound() {
      const other = await createNamespace(plane, 'audit');
      await plane.api.create(deployment({ namespace: other, replicas: 0 }));
      const series = `steadyroll_guard_risks{workload_namespace="${other}",event="deploy",outlook="safe"}`;
      await waitFor('a round', () => guard.metric(series));
    }
    await anotherRound();
    return {
      ...stage,
      manifest,
      node,
      metric,
      outlookIs,
      podPath,
      event: (reason) => waitFor(reason, async () => (await events()).find((each) => each.reason === reason)),
      outages: async () => ({
        foretold: await metric('outages_total', ',foretold="true"'),
        not: await metric('outages_total', ',foretold="false"'),
      }),
      async cordon(unschedulable = true) {
        await plane.api.patch(`/api/v1/nodes/${node}`, { spec: { unschedulable } });
        await anotherRound();
      },
      evict: (pod) =>
        plane.api.request('POST', `${podPath(pod)}/eviction`, {
          apiVersion: 'policy/v1',
          kind: 'Eviction',
          metadata: { name: pod.metadata.name, namespace },
        }),
      budget: (maxUnavailable) =>
        plane.api.apply({
          apiVersion: 'policy/v1',
          kind: 'PodDisruptionBudget',
          metadata: { name: 'web', namespace },
          spec: { selector: manifest.spec.selector, maxUnavailable },
        }),
      /** A lost pod is judged one round after the one in which it was seen. */
      async expectSilence() {
        for (let round = 0; round < 3; round++) await anotherRound();
        expect([await events(), await this.outages()]).toEqual([[], { foretold: 0, not: 0 }]);
        expect(await metric('drain_blocks_total')).toBe(0);
      },
    };
  }

  describe.concurrent('while things change', () => {
    it('follows a change of replicas, and of a budget', async () => {
      const app = await deployed(single());
      await app.outlookIs('drain', 'outage');
      await app.cordon();
      await plane.api.patch(app.manifest, { spec: { replicas: 2 } });
      await waitFor('the second pod', () => servingPods(app).length === 2);
      await app.cordon(false);
      await app.outlookIs('drain', 'lossy');
      const budget = await app.budget(0);
      await app.outlookIs('drain', 'stuck');
      await plane.api.delete(budget);
      await app.outlookIs('drain', 'lossy');
      expect(await app.metric('risks', ',event="drain",outlook="stuck"')).toBeUndefined();
    });

    it('tells of a drain that takes the only pod, as foretold', async () => {
      const app = await deployed(single());
      await app.cordon();
      await app.evict(servingPods(app)[0]);
      expect((await app.event('WentDark')).message).toMatch(new RegExp(`drain of ${app.node}.*the risk one-replica`));
      expect(await app.outages()).toEqual({ foretold: 1, not: 0 });
    });

    it('tells of a drain that goes round the budget, as not foretold', async () => {
      const app = await deployed(deployment());
      await app.budget(0);
      await app.outlookIs('drain', 'stuck');
      nodes.keepUnready(({ metadata, spec }) => metadata.namespace === app.namespace && spec.nodeName !== app.node);
      await app.cordon();
      await Promise.all(servingPods(app).map((pod) => plane.api.delete(app.podPath(pod))));
      expect((await app.event('WentDark')).message).toMatch(/in the drain.*No risk in the outlook foretold/);
      expect(await app.outages()).toEqual({ foretold: 0, not: 1 });
    });

    it.each([
      ['Recreate', deployment({ spec: RECREATE }), 'recreate', false],
      ['Recreate, with pods that are slow to stop', single(RECREATE), 'recreate', true],
      ['a StatefulSet', statefulSet({ replicas: 1 }), 'stops-first', false],
    ])('tells of a deploy under %s, as foretold', async (_what, workload, code, isSlow) => {
      const app = await deployed(workload);
      if (isSlow) nodes.keepTerminating(({ metadata }) => metadata.namespace === app.namespace);
      await plane.api.apply(withNewImage(app.manifest));
      expect((await app.event('WentDark')).message).toMatch(new RegExp(`by a rollout.*the risk ${code}`));
      expect(await app.outages()).toEqual({ foretold: 1, not: 0 });
    });

    it('tells of a deploy that loses its last old pod, as not foretold', async () => {
      const app = await deployed(single());
      const isOurNew = (pod) => pod.metadata.namespace === app.namespace && isNew(pod);
      nodes.keepUnready(isOurNew);
      await plane.api.apply(withNewImage(app.manifest));
      await waitFor('the new pod', () => [...nodes.pods.values()].some(isOurNew));
      await plane.api.delete(app.podPath(servingPods(app)[0]));
      expect((await app.event('WentDark')).message).toMatch(/rollout.*No risk in the outlook foretold/);
      expect(await app.outages()).toEqual({ foretold: 0, not: 1 });
    });

    it.each([
      ['a crash', (app) => nodes.keepUnready(({ metadata }) => metadata.namespace === app.namespace)],
      ['a scale to zero', (app) => plane.api.patch(app.manifest, { spec: { replicas: 0 } })],
      ['a deleted workload', (app) => plane.api.delete(app.manifest)],
    ])('is silent about %s, even on a cordoned node', async (_what, act) => {
      const app = await deployed(single());
      await app.cordon();
      await act(app);
      await waitFor('the pod to stop serving', () => servingPods(app).length === 0);
      await app.expectSilence();
    });

    it('is silent about a roll with surge, and a plain delete of the pod that it made', async () => {
      const app = await deployed(single());
      await plane.api.apply(withNewImage(app.manifest));
      await waitFor('the roll', () => servingPods(app).length === 1 && servingPods(app).every(isNew));
      await plane.api.delete(app.podPath(servingPods(app)[0]));
      await app.expectSilence();
    });

    it('is silent about a node that is only cordoned', async () => {
      const app = await deployed(deployment());
      await app.budget(1);
      await app.cordon();
      await app.expectSilence();
    });

    it('says why a drain is blocked, until it is not', async () => {
      const app = await deployed(deployment());
      await app.budget(0);
      await app.outlookIs('drain', 'stuck');
      await app.cordon();
      expect((await app.evict(servingPods(app)[0])).status).toBe(429);
      expect((await app.event('DrainBlocked')).message).toMatch(
        new RegExp(`${app.node}.*budget-allows-nothing.*the budget web \\(maxUnavailable: 0\\)`),
      );
      expect([await app.metric('blocked_drains'), await app.metric('drain_blocks_total')]).toEqual([1, 1]);
      await app.cordon(false);
      await waitFor('the gauge to fall', async () => (await app.metric('blocked_drains')) === 0);
    });
  });

  it('makes no request while nothing changes, and has met no error', async () => {
    const requests = () => plane.auditEvents().filter(({ verb }) => verb !== 'watch');
    const before = requests().length;
    expect(before).toBeGreaterThan(0);
    await sleep(3000);
    expect(requests().slice(before)).toEqual([]);
    for (const reason of ['internal', 'watch', 'event'])
      expect(await guard.metric(`steadyroll_guard_errors_total{reason="${reason}"}`)).toBe(0);
  });
});
