/** Holds as the chart installs them, with two replicas and the guard: how each begins, and how it ends. */
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { HELD_LABEL, HOLD_ANNOTATION, HOSTNAME_KEY, OWN_FIELD_MANAGER } from '../../src/workload/names.ts';
import { pathOf } from '../support/api-client.ts';
import { DrainCluster, EVICTED, GUARD, podPath, WAITS } from '../support/chart-drains.ts';
import type { Replica } from '../support/chart-replica.ts';
import {
  admissionSettled,
  type ControlPlane,
  isReady,
  revisionsOf,
  rolledOut,
  setMode,
  sleep,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

// The cases mostly wait, for a retry or for a replacement to settle.
vi.setConfig({ maxConcurrency: 12 });

const BRIEF_SECONDS = 8;
const POLICY = {
  defaults: { eviction: { holdSeconds: 90 } },
  overrides: [
    { match: { names: ['brief'] }, eviction: { holdSeconds: BRIEF_SECONDS } },
    { match: { names: ['impatient'] }, eviction: { handBackSeconds: 3 } },
    { match: { names: ['patient'] }, eviction: { handBackSeconds: 10 } },
    { match: { names: ['unheld'] }, eviction: { holdSeconds: 0 } },
  ],
};
const HELD = { status: 429, text: expect.stringContaining(WAITS) };
const WARNING = 'would start a replacement';
const BUDGET_REFUSES = "violate the pod's disruption budget";
const REGISTRATION = 'admissionregistration.k8s.io/v1';
const APART = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOSTNAME_KEY, labelSelector: {} }],
  },
};
const NEW_IMAGE = { spec: { template: { spec: { containers: [{ name: 'app', image: 'example.com/app:2' }] } } } };

const says = (kubectl, words) =>
  waitFor(`kubectl to say "${words}"`, () => kubectl.output.includes(words), { giveUp: kubectl.whyDead });
const ends = async (kubectl) => expect(await kubectl.exited, kubectl.output).toBe(0);
const nodesOf = async (pool) => (await pool.pods()).map(({ spec }) => spec.nodeName);

describeWith(['control-plane', 'helm4', 'node24'], 'holding an eviction', () => {
  const cluster = new DrainCluster();
  let plane: ControlPlane;
  let replicas: Replica[];
  let guard: Replica;
  /** The namespaces whose drains were held to a good end. */
  const spared: string[] = [];

  const limitPods = (pool, index, pods) =>
    plane.api.patch(`/api/v1/nodes/${pool.nodeName(index)}/status`, { status: { allocatable: { pods } } });
  const taint = (pool, key) =>
    plane.api.patch(`/api/v1/nodes/${pool.nodeName(0)}`, { spec: { taints: [{ key, effect: 'NoSchedule' }] } });
  const evictUntilGone = (pool) =>
    waitFor('the eviction', async () => (await pool.evict()).status === 201, { intervalMs: 500 });
  const reasonForHandBack = async (pool) =>
    (await waitFor('the Event', async () => (await pool.events('HandedBack'))[0])).message;

  beforeAll(async () => {
    await cluster.start({ webhook: { failurePolicy: 'Fail', timeoutSeconds: 30 }, policy: POLICY });
    plane = cluster.plane;
    [guard, ...replicas] = await Promise.all([GUARD, undefined, undefined].map((name) => cluster.startReplica(name)));
    cluster.serveBy(...replicas);
    await admissionSettled(plane);
  });
  afterAll(() => cluster.plane?.stop());

  describe.concurrent('with both replicas', () => {
    describe('a client that keeps asking', () => {
      test.each([
        ['one replica', {}],
        ['three replicas on one node', { replicas: 3 }],
        ['one replica under minAvailable 1', { budgets: [{ minAvailable: 1 }] }],
        ['one replica with required anti-affinity by hostname', { pod: { affinity: APART } }],
        ['one replica with a host port', { container: { ports: [{ containerPort: 8080, hostPort: 8080 }] } }],
      ])('a drain of %s ends, with no endpoint lost and the Deployment as it was', async (_what, options) => {
        const pool = await cluster.leavingPool(options);
        const { before, manifest, originals } = pool;
        const revisions = await revisionsOf(plane.api, before);
        const drain = pool.drain();
        await ends(drain);
        await pool.settled();
        expect(pool.fewestEndpoints).toBe(originals.length);
        expect(drain.output).toMatch(new RegExp(`${WAITS}: .* Waiting \\d+s more at most`));
        expect(await revisionsOf(plane.api, before)).toEqual(revisions);
        for (const { spec, metadata } of [
          await plane.api.get(before),
          await plane.api.apply(manifest, { dryRun: true }),
        ]) {
          expect(spec).toEqual(before.spec);
          expect(metadata).toMatchObject({
            generation: before.metadata.generation,
            annotations: before.metadata.annotations,
          });
        }
        spared.push(before.metadata.namespace);
        const events = await pool.events('EvictionHeld');
        expect(events.map(({ involvedObject }) => involvedObject.uid)).toEqual(
          originals.map(() => before.metadata.uid),
        );
      });

      test('after holdSeconds the budget has the last word', async () => {
        const pool = await cluster.leavingPool({ name: 'brief', budgets: [{ minAvailable: 1 }] });
        const resume = pool.stallNewPods();
        const drain = pool.drain();
        await says(drain, BUDGET_REFUSES);
        expect(drain.output).toContain(WAITS);
        resume();
        await ends(drain);
        await pool.settled();
        expect(pool.fewestEndpoints).toBe(1);
      });

      test.each([
        ['still starting', false],
        ['just ready', true],
      ])('a second node is drained, with the replacement %s on it', async (_what, isUp) => {
        const pool = await cluster.pool({ spec: { minReadySeconds: 5 } });
        const onSecond = ({ spec }) => spec.nodeName === pool.nodeName(1);
        const resume = cluster.nodes.keepUnready(onSecond);
        const first = pool.drain();
        await waitFor('the replacement', async () => (await pool.pods()).some(onSecond));
        await pool.addNode();
        if (isUp) {
          resume();
          await waitFor('it to be ready', async () => (await pool.pods()).every(isReady));
        }
        const second = pool.drain(1);
        await Promise.all([ends(first), ends(second)]);
        await pool.settled();
        expect(second.output.includes(WAITS)).toBe(isUp);
        expect(await nodesOf(pool)).toEqual([pool.nodeName(2)]);
        expect(pool.fewestEndpoints).toBe(1);
      });

      test('an interrupted drain can be run again, without --force', async () => {
        const pool = await cluster.leavingPool();
        const drain = pool.drain();
        await says(drain, WAITS);
        await drain.stop('SIGINT');
        await ends(pool.drain());
        await pool.settled();
        expect(pool.fewestEndpoints).toBe(1);
      });

      test.each(['karpenter.sh/disrupted', 'ToBeDeletedByClusterAutoscaler'])(
        'under the taint %s, it waits for the node that is being brought',
        async (key) => {
          const pool = await cluster.pool({ spareNodes: 0 });
          await taint(pool, key);
          expect(await pool.evict()).toMatchObject(HELD);
          await waitFor('the scheduler', async () => JSON.stringify(await pool.pods()).includes('Unschedulable'));
          expect(await pool.evict()).toMatchObject(HELD);
          await pool.addNode();
          await evictUntilGone(pool);
          await pool.settled();
          expect(pool.fewestEndpoints).toBe(1);
        },
      );

      test('the hold ends once the scheduler finds no room, where nothing brings a node', async () => {
        const pool = await cluster.leavingPool();
        await limitPods(pool, 1, '1');
        const spec = { ...pool.manifest.spec.template.spec, nodeName: pool.nodeName(1) };
        await plane.api.create({
          apiVersion: 'v1',
          kind: 'Pod',
          metadata: { name: 'other', namespace: pool.namespace },
          spec,
        });
        expect(await pool.evict()).toMatchObject(HELD);
        await waitFor('the scheduler', async () => JSON.stringify(await pool.pods()).includes('Unschedulable'));
        expect(await pool.evict()).toMatchObject(EVICTED);
      });

      test('after holdSeconds with no replacement the pod goes, with a warning', async () => {
        const pool = await cluster.leavingPool({ name: 'brief' });
        pool.stallNewPods();
        const drain = pool.drain();
        await ends(drain);
        // kubectl asks every 5 s, so a third refusal would be after the time.
        expect([1, 2]).toContain(drain.output.split(WAITS).length - 1);
        const warning = await waitFor('the Event', async () => (await pool.events('HoldExpired'))[0]);
        expect(warning).toMatchObject({
          type: 'Warning',
          message: expect.stringContaining(pool.originals[0].metadata.name),
        });
      });

      test.each(['tenant', OWN_FIELD_MANAGER])(
        'a mark that is renewed as %s does not prolong a hold',
        async (fieldManager) => {
          const { pool } = await cluster.midHold({ name: 'brief' });
          const renew = async () => {
            const [since, asked] = [new Date(), new Date()];
            const annotations = {
              [HOLD_ANNOTATION]: JSON.stringify({ v: 1, deployment: 'brief', since, asked, needs: 1 }),
            };
            await plane.api.patch(podPath(pool.originals[0]), { metadata: { annotations } }, { fieldManager });
            return (await pool.evict()).status === 201;
          };
          await waitFor('the eviction', renew, { intervalMs: 1000, timeoutMs: 45_000 });
        },
      );
    });

    describe('the pod is handed back', () => {
      test.each([
        ['is not ready', false],
        ['is ready', true],
      ])('when no client comes back, and the replacement %s', async (_what, isUp) => {
        const { pool, resume } = await cluster.midHold({ name: 'impatient' });
        if (isUp) resume();
        await pool.handedBack();
        expect(await reasonForHandBack(pool)).toContain('no client has asked');
        expect(pool.fewestEndpoints).toBe(1);
      });

      test('when it fails its probe, though it is the only one under minAvailable 1', async () => {
        const { pool } = await cluster.midHold({ budgets: [{ minAvailable: 1 }] });
        const recover = cluster.nodes.keepUnready(pool.isOriginal);
        expect(await reasonForHandBack(pool)).toContain('it is not ready');
        recover();
        await pool.handedBack();
      });

      test('when it has the room that a rollout needs', async () => {
        const pod = { tolerations: [{ operator: 'Exists' }] };
        const pool = await cluster.leavingPool({ pod });
        await Promise.all([limitPods(pool, 0, '1'), limitPods(pool, 1, '1')]);
        expect(await pool.evict()).toMatchObject(HELD);
        await rolledOut(plane.api, await plane.api.patch(pool.before, NEW_IMAGE));
        await pool.settled();
        expect(await reasonForHandBack(pool)).toContain('in the way of a rollout');
        expect(pool.fewestEndpoints).toBe(1);
      });

      test('when its Deployment is scaled down, whatever its budget says', async () => {
        const pool = await cluster.leavingPool({ name: 'patient', replicas: 2, budgets: [{ minAvailable: 2 }] });
        pool.stallNewPods();
        expect(await pool.evict()).toMatchObject(HELD);
        await plane.api.patch(`${pathOf(pool.before)}/scale`, { spec: { replicas: 1 } });
        expect(await reasonForHandBack(pool)).toContain('scaled down');
        await waitFor('one pod', async () => (await pool.pods()).length === 1);
        expect(pool.fewestEndpoints).toBe(1);
      });

      test('when a validating policy forbids its eviction', async () => {
        const pool = await cluster.leavingPool({ name: 'patient' });
        const metadata = { name: pool.namespace };
        const resourceRules = [
          { apiGroups: [''], apiVersions: ['*'], resources: ['pods/eviction'], operations: ['CREATE'] },
        ];
        const validations = [{ expression: `request.namespace != "${pool.namespace}"`, message: 'it stays' }];
        for (const [kind, spec] of [
          ['ValidatingAdmissionPolicy', { matchConstraints: { resourceRules }, validations }],
          ['ValidatingAdmissionPolicyBinding', { policyName: metadata.name, validationActions: ['Deny'] }],
        ]) {
          await plane.api.request('POST', `/apis/${REGISTRATION}/${kind.toLowerCase().replace(/y$/, 'ie')}s`, {
            apiVersion: REGISTRATION,
            kind,
            metadata,
            spec,
          });
        }
        const isForbidden = (options?) => async () => (await pool.evict(undefined, options)).text.includes('it stays');
        await waitFor('the policy', isForbidden({ dryRun: true }));
        expect(await pool.evict()).toMatchObject(HELD);
        await waitFor('the refusal', isForbidden(), { intervalMs: 500 });
        // The client goes on asking, and no second hold starts.
        const isBack = async () => !(await plane.api.get(podPath(pool.originals[0]))).metadata.labels[HELD_LABEL];
        const askAgain = async () => {
          const wasBack = await isBack();
          expect(await isForbidden()()).toBe(true);
          return wasBack;
        };
        await waitFor('the hand-back', askAgain, { intervalMs: 200 });
        await pool.handedBack();
      });

      test.each([
        ['its node is uncordoned', (pool) => pool.cordon(0, false)],
        [
          'its held label is removed',
          ({ originals: [pod] }) => plane.api.patch(podPath(pod), { metadata: { labels: { [HELD_LABEL]: null } } }),
        ],
        [
          'its Deployment is deleted with orphans',
          ({ before }) => plane.api.delete(before, { query: { propagationPolicy: 'Orphan' } }),
        ],
        [
          'its Deployment becomes Recreate',
          ({ before }) => plane.api.patch(before, { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } }),
        ],
      ])('when %s', async (_what, interrupt) => {
        const { pool } = await cluster.midHold();
        await interrupt(pool);
        await pool.handedBack();
        expect(pool.fewestEndpoints).toBe(1);
      });

      test.each([
        ['moves to withdraw', 'withdraw'],
        ['opts out', undefined],
      ])('when its namespace %s, once the client has had a turn', async (_what, mode) => {
        const { pool } = await cluster.midHold({ name: 'patient' });
        await setMode(plane, pool.namespace, mode);
        await pool.handedBack();
        expect(pool.fewestEndpoints).toBe(1);
      });

      test('and the next eviction waits for the ReplicaSet and the budget', async () => {
        const { pool } = await cluster.midHold();
        await pool.cordon(0, false);
        await waitFor('the hand-back', async () => (await pool.pods(HELD_LABEL)).length === 0, { intervalMs: 50 });
        expect(await pool.evict()).toMatchObject({ status: 429, text: expect.stringContaining('got a held pod back') });
        await evictUntilGone(pool);
      });

      test.each([
        ['is scaled to zero', ({ before }) => plane.api.patch(`${pathOf(before)}/scale`, { spec: { replicas: 0 } })],
        ['is deleted', ({ before }) => plane.api.delete(before)],
      ])('and goes, when its Deployment %s', async (_what, change) => {
        const { pool } = await cluster.midHold();
        await change(pool);
        await waitFor('the pods to go', async () => (await pool.pods()).length === 0, { timeoutMs: 45_000 });
      });
    });

    describe('what starts a hold', () => {
      test('never held: a pod whose node is not leaving, as the descheduler evicts it', async () => {
        const pool = await cluster.pool({ replicas: 3 });
        expect(await pool.evict()).toMatchObject(EVICTED);
        await waitFor('its replacement', async () => (await pool.pods()).some((pod) => !pool.isOriginal(pod)));
        expect(await pool.pods()).toEqual(expect.arrayContaining(pool.originals.slice(1)));
        expect(await pool.events('EvictionHeld')).toEqual([]);
      });

      test("never held: a pod whose budget counts another workload's pod too", async () => {
        const pool = await cluster.leavingPool({ budgets: [{ minAvailable: 1, selector: {} }] });
        const wouldHold = async () => (await pool.evict(undefined, { dryRun: true })).warnings.length > 0;
        expect(await wouldHold()).toBe(true);
        const metadata = { name: 'other', namespace: pool.namespace };
        const spec = { nodeName: pool.nodeName(1), containers: [{ name: 'app', image: 'example.com/app:1' }] };
        await plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec });
        await waitFor('the budget to count it', async () => !(await wouldHold()));
        await evictUntilGone(pool);
        expect(await pool.events('EvictionHeld')).toEqual([]);
      });

      test('never held: a pod whose quota is full', async () => {
        const pool = await cluster.leavingPool({ annotations: { 'steadyroll.dev/allow': 'quota' } });
        const wouldHold = async () => (await pool.evict(undefined, { dryRun: true })).warnings.length > 0;
        expect(await wouldHold()).toBe(true);
        const metadata = { name: 'pods', namespace: pool.namespace };
        await plane.api.create({ apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: 1 } } });
        await waitFor('the quota to count', async () => !(await wouldHold()));
        await evictUntilGone(pool);
        expect(await pool.events('EvictionHeld')).toEqual([]);
      });

      test('an eviction with a stale resourceVersion changes nothing', async () => {
        const pool = await cluster.leavingPool();
        const answer = await pool.evict(undefined, undefined, { preconditions: { resourceVersion: '1' } });
        expect(answer.status).toBe(409);
        await pool.expectUntouched();
      });

      test.each([
        ['another pod', 1],
        ['the same pod', 0],
      ])('nothing is started while the budget counts an earlier eviction of %s', async (_which, index) => {
        const pool = await cluster.leavingPool({ replicas: 2, budgets: [{ minAvailable: 2 }] });
        const path = `/apis/policy/v1/namespaces/${pool.namespace}/poddisruptionbudgets/budget-0`;
        const disruptedPods = { [pool.originals[index].metadata.name]: new Date().toISOString() };
        await plane.api.patch(`${path}/status`, { status: { disruptedPods } });
        await waitFor('the budget', async () => (await plane.api.get(path)).status.currentHealthy === 1);
        expect((await pool.evict()).text).toContain(BUDGET_REFUSES);
        await pool.expectUntouched();
      });

      test('nothing is started for a pod that a Service selects by its revision', async () => {
        const pool = await cluster.leavingPool({ budgets: [{ minAvailable: 1 }] });
        const selector = pool.originals[0].metadata.labels;
        await plane.api.patch(`/api/v1/namespaces/${pool.namespace}/services/web`, { spec: { selector } });
        expect((await pool.evict()).text).toContain(BUDGET_REFUSES);
        await pool.expectUntouched();
      });

      test('several requests for one pod at once start one replacement', async () => {
        const pool = await cluster.leavingPool();
        pool.stallNewPods();
        for (const answer of await Promise.all([1, 2, 3, 4].map(() => pool.evict())))
          expect(answer).toMatchObject(HELD);
        await waitFor(
          'the replacement',
          async () => (await pool.pods()).length > 1 && (await pool.events('EvictionHeld')).length,
        );
        expect(await pool.events('EvictionHeld')).toHaveLength(1);
        expect(await pool.pods()).toHaveLength(2);
      });

      test('an address that the network gave the running pod is not a fixed one', async () => {
        const pool = await cluster.leavingPool();
        const annotations = { 'ovn.kubernetes.io/ip_address': pool.originals[0].status.podIP };
        await plane.api.patch(podPath(pool.originals[0]), { metadata: { annotations } });
        expect(await pool.evict()).toMatchObject(HELD);
      });

      const fixed = { template: { metadata: { annotations: { 'ovn.kubernetes.io/ip_address': '192.0.2.1' } } } };
      test.each([
        ['Recreate', { spec: { strategy: { type: 'Recreate' } } }],
        ['maxSurge 0', { spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } } }],
        ['no other node', { spareNodes: 0 }],
        ['surge skipped', { annotations: { 'steadyroll.dev/skip': 'surge' } }],
        ['more than maxReplicas', { replicas: 4 }],
        ['an override of 0', { name: 'unheld' }],
        ['a StatefulSet', { kind: 'StatefulSet' }],
        ['a namespace under withdraw', { mode: 'withdraw' }],
      ])('never held: %s', async (_what, options) => {
        const pool = await cluster.leavingPool(options);
        expect(await pool.evict()).toMatchObject(EVICTED);
        // The endpoints do show a loss, when there is one.
        await waitFor('an endpoint to go', () => pool.fewestEndpoints < pool.originals.length);
      });

      test('never held: a pod of an older revision that has a hazard', async () => {
        const pool = await cluster.pool({ spareNodes: 0 });
        await rolledOut(plane.api, await plane.api.patch(pool.before, { spec: fixed }));
        await pool.settled();
        await pool.countFromNow();
        await pool.addNode();
        await pool.cordon();
        await plane.api.patch(pool.before, { spec: { paused: true, template: { metadata: { annotations: null } } } });
        expect(await pool.evict()).toMatchObject(EVICTED);
      });

      test('never held: a pod that is not ready', async () => {
        const pool = await cluster.leavingPool();
        cluster.nodes.keepUnready(pool.isOriginal);
        await waitFor('the pod to fail', () => pool.fewestEndpoints === 0);
        expect(await pool.evict()).toMatchObject(EVICTED);
      });

      test.each([
        ['a budget that one more pod would not meet', [{ minAvailable: 2 }], BUDGET_REFUSES],
        ['maxUnavailable 0', [{ maxUnavailable: 0 }], BUDGET_REFUSES],
        ['minAvailable 100%', [{ minAvailable: '100%' }], BUDGET_REFUSES],
        ['two budgets', [{ minAvailable: 0 }, { minAvailable: 0 }], 'more than one PodDisruptionBudget'],
      ])('nothing is started under %s', async (_what, budgets, refusal) => {
        const pool = await cluster.leavingPool({ budgets });
        expect((await pool.evict()).text).toContain(refusal);
        await pool.expectUntouched();
      });

      test('nothing is started under a budget that detaching would take the pod out of', async () => {
        const selector = { matchExpressions: [{ key: 'pod-template-hash', operator: 'Exists' }] };
        const pool = await cluster.leavingPool({ budgets: [{ minAvailable: 1, selector }] });
        expect((await pool.evict()).text).toContain(BUDGET_REFUSES);
        await pool.expectUntouched();
      });

      test('in audit mode it only warns', async () => {
        const pool = await cluster.leavingPool({ mode: 'audit' });
        const drain = pool.drain();
        await ends(drain);
        expect(drain.output).toContain(WARNING);
        expect(drain.output).not.toContain(WAITS);
        expect(await pool.events('EvictionHeld')).toEqual([]);
      });

      test('neither kind of dry run changes anything', async () => {
        const pool = await cluster.leavingPool();
        const warnings = [expect.stringContaining(WARNING)];
        expect(await pool.evict(undefined, { dryRun: true })).toMatchObject({ status: 201, warnings });
        const drain = pool.drain(0, '--dry-run=server');
        await ends(drain);
        expect(drain.output).toContain(WARNING);
        await pool.expectUntouched();
      });
    });
  });

  test('the guard took no held drain for an outage', async () => {
    expect(spared).not.toEqual([]);
    for (const namespace of spared) {
      const outages = `steadyroll_guard_outages_total{workload_namespace="${namespace}"`;
      expect(await guard.metric(outages), namespace).toBe(0);
    }
  });

  test('neither program met an error', async () => {
    for (const replica of replicas)
      expect(await replica.metric('steadyroll_evictions_total{result="error"'), replica.daemon.output).toBe(0);
    expect(await guard.metric('steadyroll_guard_errors_total'), guard.daemon.output).toBe(0);
  });

  test('two drains at once, begun by different replicas, both end', async () => {
    const pool = await cluster.pool({ spareNodes: 0 });
    await pool.cordon();
    await pool.addNode();
    await rolledOut(plane.api, await plane.api.patch(pool.before, { spec: { replicas: 2 } }));
    await pool.cordon(1);
    await pool.addNode();
    await pool.countFromNow();
    const resume = pool.stallNewPods();
    const drains = [];
    for (const [index, replica] of replicas.entries()) {
      cluster.serveBy(replica);
      const held = () => replica.metric('steadyroll_evictions_total{result="held"');
      const earlier = await held();
      drains.push(pool.drain(index));
      await says(drains[index], WAITS);
      expect(await held()).toBeGreaterThan(earlier);
    }
    resume();
    await Promise.all(drains.map(ends));
    await pool.settled();
    expect(pool.fewestEndpoints).toBe(2);
  });

  test('where cluster-autoscaler keeps its status, a pod is held though no node can take its replacement', async () => {
    const pool = await cluster.leavingPool({ spareNodes: 0 });
    const metadata = { name: 'cluster-autoscaler-status', namespace: 'kube-system' };
    const status = await plane.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    expect(await pool.evict().finally(() => plane.api.delete(status))).toMatchObject(HELD);
  });

  test('a replica that has just started keeps the time of a hold', async () => {
    const { pool } = await cluster.midHold({ name: 'brief' });
    const heldBy = Date.now();
    await Promise.all(replicas.map((replica) => replica.daemon.stop()));
    const fresh = await cluster.startReplica();
    cluster.serveBy(fresh);
    await sleep(heldBy + BRIEF_SECONDS * 1000 - Date.now());
    expect(await pool.evict()).toMatchObject(EVICTED);
    expect(await fresh.metric('steadyroll_evictions_total{result="expired"')).toBe(1);
  });

  test('with no replica an eviction goes ahead, even under failurePolicy Fail', async () => {
    const [pool, { serving }] = [await cluster.leavingPool(), cluster];
    cluster.serveBy();
    const answer = await pool.evict().finally(() => cluster.serveBy(...serving));
    expect(answer).toMatchObject(EVICTED);
  });
});
