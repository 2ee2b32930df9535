import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { connect } from '../../src/cluster/client.ts';
import { writeNotice } from '../../src/cluster/notices.ts';
import { findKind, KNOWN_KINDS } from '../../src/workload/kinds.ts';
import { RECORD_ANNOTATION } from '../../src/workload/names.ts';
import { WEBHOOK_CONFIGURATION, whileDryRun } from '../support/announce.ts';
import {
  createNamespace,
  Daemon,
  daemonSet,
  deployment,
  isReady,
  isRolledOut,
  type KubeObject,
  observed,
  PROGRAM,
  pathOf,
  podSpecOf,
  podsOf,
  policyText,
  revisionsOf,
  setMode,
  sleep,
  statefulSet,
  strategyOf,
  tempDir,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';
import { type LiveCluster, startLiveCluster } from './live-fixture.ts';

const graceOf = (object) => podSpecOf(object).terminationGracePeriodSeconds;
const managersOf = (object) => object.metadata.managedFields?.map(({ manager }) => manager) ?? [];
const hasSleep = (pod) => pod.spec.containers[0].lifecycle !== undefined;
const policyFile = (body) => join(tempDir({ 'policy.yaml': policyText(body) }), 'policy.yaml');
const OWNER = { apiVersion: 'example.com/v1', kind: 'Database', name: 'main', uid: 'c0ffee', controller: true };
const rollout = (options) => ({ ...deployment(options), apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });

describeWith(['control-plane'], 'commands on a live cluster', () => {
  let live: LiveCluster;
  beforeAll(async () => {
    live = await startLiveCluster();
  });
  afterAll(() => live?.plane.stop());

  const podIds = async (object) =>
    (await podsOf(live.api, object)).map(({ metadata }) => `${metadata.name} ${metadata.uid}`).sort();
  const enforcing = () => createNamespace(live.plane, 'enforce');
  const background = (args) =>
    new Daemon(process.execPath, [PROGRAM, ...args], { env: { KUBECONFIG: live.kubeconfigs.operator } });
  const printed = (daemon, text) => waitFor(text, () => daemon.output.includes(text), { giveUp: daemon.whyDead });
  async function succeeds(args, user?) {
    const { code, stdout, stderr } = await live.cli(args, user);
    expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: '' });
    return stdout;
  }

  describe.concurrent('explain', () => {
    it('names the matching entries, the authors and the arithmetic, also through a Pod', async () => {
      const namespace = await enforcing();
      const annotations = { 'steadyroll.dev/max-surge': '2' };
      const pod = { terminationGracePeriodSeconds: 90 };
      const stored = await live.settle(deployment({ namespace, name: 'draining', annotations, pod }));
      const [{ metadata }] = await podsOf(live.api, stored);
      const stdout = await succeeds(['explain', 'pod', metadata.name, '-n', namespace], 'viewer');
      expect(stdout).toContain('Policy:  installed (ConfigMap default/steadyroll-policy)\nMode:    enforce\n');
      expect(stdout).toContain(`${namespace} deployment/draining, the workload of pod/${metadata.name}`);
      expect(stdout).toMatch(/overrides\[0\] +line 5 of the policy/);
      expect(stdout).not.toContain('overrides[1]');
      expect(stdout).toMatch(/steadyroll.dev\/max-surge: 2 +annotation on the workload/);
      expect(stdout).toMatch(/shutdown.drain.env +DRAIN_SECONDS/);
      expect(stdout).toMatch(/terminationGracePeriodSeconds +90 +owner .*test-applier/);
      expect(stdout).toMatch(/maxSurge +2 +steadyroll/);
      expect(stdout).toContain('The next rollout changes\n  nothing\n');
      expect(stdout).toContain('grace 90 - sleep 5 - stop 10 - margin 15 = 60s');
    });

    it('shows an Event as it was stored, with control characters as escapes', async () => {
      const namespace = await enforcing();
      const stored = await live.api.apply(deployment({ namespace, replicas: 0 }));
      await writeNotice(await connect({ kubeconfig: live.plane.kubeconfig }), 'steadyroll-guard', {
        about: { kind: findKind(KNOWN_KINDS, stored), namespace, name: 'web' },
        reason: 'RolloutStalled',
        topic: 'image',
        message: 'app\u202e\u009b',
      });
      const events = await live.api.list(`/api/v1/namespaces/${namespace}/events`);
      expect(events.map(({ message }) => message)).toContain('app\\u{202e}\\u{9b}');
      expect(await succeeds(['explain', 'deploy/web', '-n', namespace], 'viewer')).toContain('app\\u{202e}\\u{9b}');
    });

    it('answers "what if", and says that the namespace has not opted in', async () => {
      const namespace = await createNamespace(live.plane);
      await live.api.apply(statefulSet({ namespace, replicas: 0 }));
      const policy = policyFile({ defaults: { shutdown: { graceSeconds: 120 } } });
      const stdout = await succeeds(['explain', 'sts/web', '-n', namespace, '--policy', policy], 'viewer');
      expect(stdout).toContain(`Policy:  ${policy} (from --policy)\nMode:    not opted in`);
      expect(stdout).toContain('~ terminationGracePeriodSeconds: 30 -> 120');
    });

    it('says what the pods of an operator get, or would gain', async () => {
      const namespace = await enforcing();
      for (const name of ['via-pods', 'plain']) {
        const object = statefulSet({ namespace, name, replicas: 0 });
        await live.api.create({ ...object, metadata: { ...object.metadata, ownerReferences: [OWNER] } });
      }
      const gains = await succeeds(['explain', 'statefulsets.apps/plain', '-n', namespace], 'viewer');
      expect(gains).toContain('owned by Database main');
      expect(gains).toContain('pod-target-suggested');
      const gets = await succeeds(['explain', 'sts/via-pods', '-n', namespace], 'viewer');
      expect(gets).toContain('nothing: the workload is never edited');
      expect(gets).toMatch(/sleep +5s +set by steadyroll/);
    });

    it.each([
      [['deploy/none'], 'viewer', 'There is no deployments/none in the namespace default'],
      [['job/x'], 'viewer', '"job" is not a kind that steadyroll handles'],
      [['deploy/x', '-n', 'nowhere'], 'viewer', 'There is no namespace nowhere'],
      [['deploy/x'], 'tenant', 'User "tenant" cannot get resource "deployments"'],
    ])('%j as %s fails with the cause', async (args, user, message) => {
      expect(await live.cli(['explain', ...args], user)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(message),
      });
    });
  });

  describe.concurrent('adopt and revert', () => {
    it('bring every kind up to the policy, and back to exactly what the owner wrote', async () => {
      const manifests = (namespace) => [
        deployment({ namespace, name: 'draining' }),
        daemonSet({ namespace, name: 'agent' }),
        statefulSet({ namespace, name: 'db' }),
      ];
      const { namespace, objects } = await live.olderThanOptIn(manifests);
      const now = () => Promise.all(objects.map((object) => live.api.get(object)));

      const unasked = await live.cli(['adopt', '-n', namespace]);
      expect(unasked).toMatchObject({ code: 2, stderr: expect.stringContaining('Nothing was changed') });
      expect(unasked.stdout).toContain('+ container app env DRAIN_SECONDS: 30');
      expect(unasked.stdout).toContain('restarts 2 pods: db-0, db-1');
      expect(unasked.stdout).toContain('3 workloads to change, 6 pods to restart.');
      expect((await now()).map(({ metadata }) => metadata.generation)).toEqual([1, 1, 1]);

      const stdout = await succeeds(['adopt', '-n', namespace, '--yes']);
      const order = [...stdout.matchAll(/^\[(\d)\/3\]/gm)].map(([, position]) => position);
      expect(order).toEqual(order.toSorted());
      expect((await now()).map(graceOf)).toEqual([60, 35, 35]);
      expect((await now()).map(isRolledOut)).toEqual([true, true, true]);
      expect(await succeeds(['adopt', '-n', namespace, '--yes'])).toContain('Nothing to change; 3 up to date.');

      expect(await succeeds(['revert', '-n', namespace, '-y', '--concurrency', '3'])).toContain('Finished: 3 done.');
      for (const [index, reverted] of (await now()).entries()) {
        expect(reverted.spec).toEqual(objects[index].spec);
        expect(JSON.stringify(reverted)).not.toContain('steadyroll');
        expect(isRolledOut(reverted)).toBe(true);
      }
      // An entry of ours in managedFields would make this a conflict.
      await live.api.apply(deployment({ namespace, name: 'draining', pod: { terminationGracePeriodSeconds: 77 } }));
    });

    it('restart nothing where only the strategy changes', async () => {
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [
        daemonSet({ namespace, container: { ports: undefined } }),
      ]);
      const [agent] = objects;
      const before = [await revisionsOf(live.api, agent), await podIds(agent)];
      expect(await succeeds(['adopt', 'ds/web', '-n', namespace, '-y'])).toContain('restarts no pod');
      expect(strategyOf(await live.api.get(agent)).rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
      expect(await succeeds(['revert', 'ds/web', '-n', namespace, '-y'])).toContain('restarts no pod');
      expect((await live.api.get(agent)).spec).toEqual(agent.spec);
      expect([await revisionsOf(live.api, agent), await podIds(agent)]).toEqual(before);
    });

    it('show each outage, and pass over what would go dark or gain nothing, unless asked', async () => {
      const { namespace } = await live.olderThanOptIn((namespace) => [
        deployment({ namespace, name: 'dark', replicas: 2, spec: { strategy: { type: 'Recreate' } } }),
        deployment({ namespace, name: 'worker', replicas: 1, container: { ports: undefined } }),
        deployment({ namespace }),
      ]);
      const plan = (...args: string[]) => succeeds(['adopt', '-n', namespace, '--dry-run', ...args]);
      expect(await plan()).toMatch(
        /Left alone\n.*dark\n +outage: under Recreate.*--include-outages\n.*worker\n.*change nothing.*--include-no-gain\n\n1 workload to change/,
      );
      expect(await plan('--include-no-gain')).toContain('2 workloads to change');
      expect(await plan('--include-outages')).toMatch(/2 workloads to change.*1 will have an outage or get stuck/);
      expect(await plan('deploy/dark', 'deploy/worker')).toMatch(
        /restarts 2 pods.*\n {2}outage: .*2 workloads to change/s,
      );
    });

    it('revert passes over what its own roll would take dark, unless asked', async () => {
      const namespace = await enforcing();
      const [node] = await live.api.list('/api/v1/nodes');
      const nodeSelector = { 'kubernetes.io/hostname': node.metadata.name };
      const [web, ...dark] = await Promise.all([
        live.settle(deployment({ namespace, replicas: 1 })),
        // Our surge keeps it up, but leaves in the same write that starts the roll.
        live.settle(daemonSet({ namespace, name: 'agent', pod: { nodeSelector } })),
        // It was given its values as one of two.
        live
          .settle(statefulSet({ namespace, name: 'db' }))
          .then(() => live.settle(statefulSet({ namespace, name: 'db', replicas: 1 }))),
        live.settle(deployment({ namespace, name: 'recreated', spec: { strategy: { type: 'Recreate' } } })),
      ]);
      expect(strategyOf(dark[0]).rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
      const state = () => Promise.all(dark.map(async (one) => [(await live.api.get(one)).spec, await podIds(one)]));
      const before = await state();
      const revert = (...args: string[]) => succeeds(['revert', '-n', namespace, '-y', ...args]);

      const stdout = await revert();
      expect(stdout).toMatch(/Left alone\n.*agent\n +outage: its only pod stops.*--include-outages\n/);
      expect(stdout).toMatch(/recreated\n +outage: under Recreate.*\n.*db\n +outage: .*--include-outages\n/);
      expect(stdout).toContain('1 workload to change, 1 pod to restart; 3 left alone.');
      expect(graceOf(await live.api.get(web))).toBe(30);
      expect(await state()).toEqual(before);

      expect(await revert('sts/db')).toContain('1 will have an outage or get stuck');
      expect(await revert('--include-outages', '--concurrency', '2')).toContain('2 will have an outage or get stuck');
      for (const one of dark) expect(JSON.stringify(await live.api.get(one))).not.toContain('steadyroll');
    });

    it('revert passes over a workload that has come to one replica since the plan', async () => {
      const namespace = await enforcing();
      const [, db] = await Promise.all([
        live.settle(deployment({ namespace, replicas: 1 })),
        live.settle(statefulSet({ namespace, name: 'db' })),
      ]);
      const release = live.nodes.keepUnready((pod) => pod.metadata.namespace === namespace && !hasSleep(pod));
      const revert = background(['revert', '-n', namespace, '-y']);
      await printed(revert, 'waiting for its rollout');
      await live.api.patch(db, { spec: { replicas: 1 } });
      release();
      expect(await revert.exited, revert.output).toBe(0);
      expect(revert.output).toContain('statefulset/db: skipped: outage: its only pod stops');
      expect(graceOf(await live.api.get(db))).toBe(35);
    });

    it('revert judges the roll of a Rollout that borrows the template', async () => {
      const namespace = await enforcing();
      await live.settle(deployment({ namespace, name: 'lender', replicas: 0 }));
      const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'lender' };
      const strategy = { canary: { maxSurge: 0, maxUnavailable: 1 } };
      const { apiVersion, kind, metadata } = await live.api.apply(
        rollout({ namespace, replicas: 1, spec: { template: undefined, workloadRef, strategy } }),
      );
      const ownerReferences = [{ apiVersion, kind, name: 'web', uid: metadata.uid, controller: true }];
      await live.api.create({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: 'only', namespace, labels: { app: 'web' }, ownerReferences },
        spec: podSpecOf(deployment()),
      });
      expect(await succeeds(['revert', '-n', namespace, '--dry-run'])).toMatch(
        /Left alone\n.*lender\n +outage: in the Rollout web, its only pod stops/,
      );
    });

    it('heed OnDelete, partitions, no replicas, pauses, operators and -l', async () => {
      const labels = { chosen: 'yes' };
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [
        daemonSet({
          namespace,
          labels,
          name: 'manual',
          annotations: { 'steadyroll.dev/allow': 'inPlace' },
          spec: { updateStrategy: { type: 'OnDelete' } },
        }),
        statefulSet({ namespace, labels, name: 'db', spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } }),
        deployment({ namespace, labels, name: 'idle', replicas: 0 }),
        deployment({ namespace, labels, name: 'paused', replicas: 0, spec: { paused: true } }),
        deployment({ namespace, labels, name: 'via-pods', replicas: 0 }),
        deployment({ namespace, labels, name: 'owned', replicas: 0 }),
        deployment({ namespace, name: 'other', replicas: 0 }),
      ]);
      const [manual, db] = objects;
      await live.api.patch(objects[5], { metadata: { ownerReferences: [OWNER] } });
      const [manualPods, dbPods] = [await podIds(manual), await podIds(db)];

      const stdout = await succeeds(['adopt', '-n', namespace, '-l', 'chosen', '-y']);
      expect(stdout).toContain('3 workloads to change, 1 pod to restart; 3 left alone.');
      expect(stdout).toContain('restarts 1 pod: db-1\n  its partition keeps 1 pod on the old revision');
      expect(stdout).toContain('deployment/paused\n    it is paused');
      const graces = await Promise.all(objects.map(async (object) => graceOf(await live.api.get(object))));
      expect(graces).toEqual([35, 35, 35, 30, 30, 30, 30]);
      expect(await podIds(manual)).toEqual(manualPods);
      expect((await podIds(db)).map((id) => dbPods.includes(id))).toEqual([true, false]);
    });

    it('adopt stops at the first rollout that fails, and waits for it when run again', async () => {
      const { namespace, objects } = await live.olderThanOptIn((namespace) =>
        ['a', 'b'].map((name) => deployment({ namespace, name, replicas: 1 })),
      );
      const release = live.nodes.keepUnready((pod) => pod.metadata.namespace === namespace && hasSleep(pod));
      const failed = await live.cli(['adopt', '-n', namespace, '-y', '--timeout', '1s']);
      expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('0 done, 1 failed, 1 not started') });

      const again = background(['adopt', '-n', namespace, '-y']);
      await printed(again, 'deployment/a: 1 old pod still running');
      expect(graceOf(await live.api.get(objects[1]))).toBe(30);
      release();
      expect(await again.exited, again.output).toBe(0);
      expect(graceOf(await live.api.get(objects[1]))).toBe(35);
      expect(await revisionsOf(live.api, objects[0])).toHaveLength(2);
    });

    it("an interrupted revert waits for its own rollout, not a stranger's, and heeds a later pause", async () => {
      const namespace = await enforcing();
      const [, next, paused] = await Promise.all([
        live.settle(daemonSet({ namespace, name: 'a' })),
        live.settle(deployment({ namespace, name: 'b', replicas: 1 })),
        live.settle(deployment({ namespace, name: 'c', replicas: 1 })),
      ]);
      const isHeld = (app) => (pod) => pod.metadata.namespace === namespace && pod.metadata.labels.app === app;
      live.nodes.keepUnready(isHeld('broken'));
      const annotations = { 'steadyroll.dev/skip': 'all' };
      await observed(live.api, await live.api.apply(deployment({ namespace, name: 'broken', annotations })));
      const release = live.nodes.keepUnready((pod) => isHeld('a')(pod) && !hasSleep(pod));

      const first = background(['revert', '-n', namespace, '-y']);
      await printed(first, 'waiting for its rollout');
      await first.stop('SIGINT');
      const again = background(['revert', '-n', namespace, '-y']);
      await printed(again, 'daemonset/a: 1 of 2 pods updated');
      expect(graceOf(await live.api.get(next))).toBe(35);
      await live.api.patch(paused, { spec: { paused: true } });
      release();
      expect(await again.exited, again.output).toBe(0);
      expect(again.output).toContain('deployment/c: skipped: it is paused');
      expect([graceOf(await live.api.get(next)), graceOf(await live.api.get(paused))]).toEqual([30, 35]);
    });

    it('revert removes the ownership that an interruption between its two writes left', async () => {
      const namespace = await createNamespace(live.plane);
      const stored = await live.settle(deployment({ namespace, replicas: 0 }));
      const patch = { spec: { template: { spec: { terminationGracePeriodSeconds: 31 } } } };
      expect(managersOf(await live.api.patch(stored, patch, { fieldManager: 'steadyroll' }))).toContain('steadyroll');
      await succeeds(['revert', '-n', namespace, '-y']);
      expect(managersOf(await live.api.get(stored)).sort()).toEqual(['kube-controller-manager', 'test-applier']);
    });

    it('revert removes the record that withdraw mode leaves, with no restart', async () => {
      const namespace = await enforcing();
      await live.settle(deployment({ namespace, replicas: 1 }));
      await setMode(live.plane, namespace, 'withdraw');
      const withdrawn = await live.settle(deployment({ namespace, replicas: 1, container: { image: 'app:2' } }));
      expect(await succeeds(['revert', '-n', namespace, '-y'])).toContain('record is removed\n  restarts no pod');
      const reverted = await live.api.get(withdrawn);
      expect(reverted.spec).toEqual(withdrawn.spec);
      expect(JSON.stringify(reverted)).not.toContain('steadyroll');
    });

    it('revert gets through while another writer keeps changing the workload', async () => {
      const namespace = await enforcing();
      const stored = await live.settle(statefulSet({ namespace, replicas: 0 }));
      let [writes, busy] = [0, true];
      const writer = (async () => {
        while (busy) {
          await live.api.patch(stored, { metadata: { labels: { count: `${++writes}` } } });
          // In bursts, as a controller writes.
          if (writes % 10 === 0) await sleep(400);
        }
      })();
      await succeeds(['revert', '-n', namespace, '-y']).finally(() => {
        busy = false;
      });
      await writer;
      const reverted = await live.api.get(stored);
      expect([graceOf(reverted), reverted.metadata.labels.count]).toEqual([30, `${writes}`]);
      expect(managersOf(reverted)).not.toContain('steadyroll');
    });

    it('revert keeps the maxUnavailable that a lone maxSurge needs, and refuses a record from the future', async () => {
      const namespace = await enforcing();
      const updateStrategy = { rollingUpdate: { maxSurge: 1 } };
      const agent = await live.settle(daemonSet({ namespace, spec: { updateStrategy } }));
      const future = await live.settle(deployment({ namespace, name: 'future', replicas: 0 }));
      const annotations = { [RECORD_ANNOTATION]: '{"v":99}' };
      await live.api.patch(future, { metadata: { annotations } }, { fieldManager: 'steadyroll' });

      const { code, stdout } = await live.cli(['revert', '-n', namespace, '-y']);
      expect(code).toBe(1);
      expect(stdout).toContain(`Cannot revert\n  ${namespace} deployment/future`);
      const reverted = await live.api.get(agent);
      expect([graceOf(reverted), strategyOf(reverted).rollingUpdate]).toEqual([30, { maxSurge: 1, maxUnavailable: 0 }]);
      expect(graceOf(await live.api.get(future))).toBe(35);
    });

    it('follow an Argo Rollout by its phase, also when it borrows a Deployment', async () => {
      const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'lender' };
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [
        rollout({ namespace, spec: { strategy: { canary: {} } } }),
        rollout({ namespace, name: 'borrower', spec: { template: undefined, workloadRef } }),
        deployment({ namespace, name: 'lender', replicas: 0 }),
      ]);
      const [own, borrower, lender] = objects;
      const report = (object, status) => live.api.patch(`${pathOf(object)}/status`, { status }, { type: 'merge' });
      await report(own, { observedGeneration: '1', phase: 'Healthy' });
      await report(borrower, { observedGeneration: '1', workloadObservedGeneration: '1', phase: 'Healthy' });

      const adopt = background(['adopt', '-n', namespace, '-y']);
      await printed(adopt, 'waiting for the Rollout borrower to see the change');
      await report(borrower, { workloadObservedGeneration: `${(await live.api.get(lender)).metadata.generation}` });
      await printed(adopt, 'rollout.argoproj.io/web: waiting for its controller');
      await report(own, { observedGeneration: '2', phase: 'Degraded', message: 'bad \u001b[2J canary' });
      expect(await adopt.exited).toBe(1);
      expect(adopt.output).toContain('failed: Degraded: bad \\u{1b}[2J canary');
      expect(graceOf(await live.api.get(own))).toBe(35);

      const revert = background(['revert', 'ro/web', '-n', namespace, '-y']);
      await printed(revert, 'waiting for its controller');
      await report(own, { observedGeneration: '3', phase: 'Healthy' });
      expect(await revert.exited, revert.output).toBe(0);
      expect((await live.api.get(own)).spec).toEqual(own.spec);
    });

    it('follow a custom kind with no status by its pods', async () => {
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [rollout({ namespace })]);
      const [{ apiVersion, kind, metadata, spec }] = objects;
      const ownerReferences = [{ apiVersion, kind, name: 'web', uid: metadata.uid, controller: true }];
      const pod = (name, more = { ownerReferences }) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name, namespace, labels: { app: 'web' }, ...more },
        spec: spec.template.spec,
      });
      await live.api.create(pod('lookalike', {}));
      const old = await live.api.create(pod('old'));
      await waitFor('the pod to be ready', async () => isReady(await live.api.get(old)));

      const adopt = background(['adopt', '-n', namespace, '-y']);
      await printed(adopt, '1 old pod still running');
      expect(adopt.output).toContain('restarts 1 pod: old\n');
      await live.api.delete(old);
      await printed(adopt, '0 of 1 pod ready');
      await live.api.create(pod('new'));
      expect(await adopt.exited, adopt.output).toBe(0);
    });

    it('finish, as explain does, when nobody reads their output', async () => {
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [deployment({ namespace, replicas: 0 })]);
      for (const [args, grace] of [
        [['explain'], 30],
        [['adopt', '-y'], 35],
        [['revert', '-y'], 30],
      ] as const) {
        const command = background([...args, 'deploy/web', '-n', namespace]);
        command.child.stdout.destroy();
        expect(await command.exited, command.output).toBe(0);
        expect(graceOf(await live.api.get(objects[0]))).toBe(grace);
      }
    });

    it('say where they looked when they find no workload', async () => {
      expect(await succeeds(['revert'])).toContain('No workloads found in the namespace default. Choose another');
      expect(await succeeds(['revert', '-A', '-l', 'app=typo'])).toContain(
        'No workloads found with the labels app=typo.',
      );
    });

    it('name a selector that cannot be read', async () => {
      const result = await live.cli(['revert', '-l', 'tier in (']);
      expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('"tier in (" is not a label selector') });
    });

    it('adopt refuses a namespace that does not enforce, and only looks under --policy', async () => {
      const namespace = await createNamespace(live.plane, 'audit');
      const stored = await live.api.apply(statefulSet({ namespace, replicas: 0 }));
      const refusal = await live.cli(['adopt', '-n', namespace, '-y']);
      expect(refusal).toMatchObject({ code: 1, stderr: expect.stringContaining('is not enforcing (audit)') });
      const policy = policyFile({ defaults: { shutdown: { graceSeconds: 99 } } });
      expect(await succeeds(['adopt', '-n', namespace, '--policy', policy])).toContain('30 -> 99');
      expect((await live.api.get(stored)).metadata.generation).toBe(1);
    });

    it('work for a user whose rights end at one namespace, and say what was hidden', async () => {
      const { namespace, objects } = await live.olderThanOptIn((namespace) => [
        deployment({ namespace, name: 'draining', replicas: 0 }),
      ]);
      await live.grantTenant(namespace);
      const kubeconfig = live.plane.kubeconfigForUser('tenant', namespace);
      const stdout = await succeeds(['adopt', '-y', '--kubeconfig', kubeconfig, '--context', 'test']);
      expect(stdout).toContain('Policy:  built-in (you may not list mutatingwebhookconfigurations');
      expect(stdout).toContain('may not list nodes');
      // The plan is the webhook's, though its policy is hidden.
      expect(stdout).toContain('terminationGracePeriodSeconds: 30 -> 60');

      const everywhere = await live.cli(['revert', '-A', '-y', '--kubeconfig', kubeconfig]);
      expect(everywhere).toMatchObject({ code: 1, stderr: expect.stringContaining('in any other namespace') });
      expect((await live.api.get(objects[0])).spec).toEqual(objects[0].spec);
    });
  });

  describe('as the install goes away', () => {
    const labels = { leaving: 'yes' };
    let older: KubeObject;
    let injected: KubeObject[];
    beforeAll(async () => {
      const plain = (namespace) => deployment({ namespace, labels, replicas: 1 });
      [older] = (await live.olderThanOptIn((namespace) => [plain(namespace)])).objects;
      injected = await Promise.all([1, 2].map(async () => live.settle(plain(await enforcing()))));
    });

    it('-A goes namespace by namespace, and names those that are denied', async () => {
      await live.grantTenant(older.metadata.namespace);
      await live.letTenantListNamespaces();
      const { code, stdout } = await live.cli(['adopt', '-A', '-l', 'leaving', '--dry-run'], 'tenant');
      expect(code).toBe(1);
      expect(stdout).toContain('1 workload to change');
      const [denied] = /may not list deployments, daemonsets, statefulsets, rollouts in .*/.exec(stdout);
      expect(denied).toContain(injected[0].metadata.namespace);
      expect(denied).not.toContain(older.metadata.namespace);
      // It does not enforce, so nothing was missed there.
      expect(denied).not.toContain('kube-system');
    });

    it('adopt refuses an install that only audits', async () => {
      const result = await whileDryRun(live.plane, () => live.cli(['adopt', '-A', '-l', 'leaving', '-y']));
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('installed as a dry run') });
    });

    it('explain and revert know that such an install adds nothing', async () => {
      const where = ['deploy/web', '-n', injected[0].metadata.namespace];
      const both = () => Promise.all([succeeds(['explain', ...where]), succeeds(['revert', ...where, '--dry-run'])]);
      const [explained, plan] = await whileDryRun(live.plane, both);
      expect(explained).toContain('Mode:    audit');
      expect(plan).toContain('1 workload to change');
      expect(plan).not.toContain('gets the values again');
      expect((await both())[1]).toContain('gets the values again');
    });

    it('adopt restarts nothing while the webhook is down', async () => {
      await live.webhook.stop();
      const { code, stdout } = await live.cli(['adopt', '-A', '-l', 'leaving', '-y']);
      expect(code).toBe(1);
      expect(stdout).toContain('the webhook did not answer a dry run');
      expect(stdout).toContain('Nothing to change; 2 up to date; 1 refused.');
      expect((await live.api.get(older)).metadata.generation).toBe(1);
    });

    it('revert works across namespaces after the uninstall', async () => {
      await live.api.delete(WEBHOOK_CONFIGURATION);
      const stdout = await succeeds(['revert', '-A', '-l', 'leaving', '-y']);
      expect(stdout).toContain('Policy:  built-in (steadyroll is not installed in this cluster)');
      for (const object of injected) {
        const reverted = await live.api.get(object);
        expect(reverted.spec).toEqual(older.spec);
        expect(JSON.stringify(reverted)).not.toContain('steadyroll');
      }
    });
  });
});
