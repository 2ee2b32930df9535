/** The guard beside the real controllers. Each test has its own namespace and its own pool of nodes. */
import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { addNode, deployOnOwnNodes, isNew, nodeName, servingPods, withNewImage } from '../../bench/outcomes/roll.ts';
import {
  type ControlPlane,
  createNamespace,
  daemonSet,
  deployment,
  type Guard,
  installWebhook,
  ourEvents,
  pathOf,
  podsOf,
  policyText,
  revisionsOf,
  rolledOut,
  runCli,
  type SimulatedNodes,
  simulateNodes,
  sleep,
  startControlPlane,
  startGuard,
  statefulSet,
  strategyOf,
  type Webhook,
  waitFor,
} from '../support/index.ts';
import { builtRelease } from '../support/releases.ts';
import { describeWith } from '../support/suite.ts';

const POLICY = policyText({ defaults: { guard: { stalledSeconds: 3, unreadySeconds: 4 } } });
const ORDER = 'steadyroll.dev/guard';
const FILLS_NODE = { resources: { requests: { cpu: '600m' } } };

describeWith(['control-plane'], 'the guard', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let webhook: Webhook;
  let guard: Guard;
  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    nodes = await simulateNodes(plane, 0);
    webhook = await installWebhook(plane, { policy: POLICY, failurePolicy: 'Ignore' });
    guard = await startGuard(plane, { policy: POLICY, args: ['--exclude-namespace', 'left-out'] });
  });
  afterAll(() => plane?.stop());

  async function deployed(workload, nodeCount, { name } = {}) {
    const namespace = await createNamespace(plane, 'enforce', name ? { name } : {});
    const stage = { plane, nodes, namespace };
    const manifest = await deployOnOwnNodes(stage, workload, nodeCount);
    const next = withNewImage(manifest);
    const isOurNew = (pod) => pod.metadata.namespace === namespace && isNew(pod);
    const events = () => ourEvents(plane.api, namespace);
    const order = async () => (await plane.api.get(next)).metadata.annotations?.[ORDER];
    const made = new Set<string>();
    nodes.onChange(({ metadata }) => metadata.namespace === namespace && made.add(metadata.uid));
    return {
      ...stage,
      order,
      /** The uids of the pods that were made or changed since the first rollout. */
      made,
      updated: () => servingPods(stage).filter(isNew).length,
      lifted: () => waitFor('the annotation to go', async () => !(await order())),
      next,
      isOurNew,
      events,
      reasons: async () => (await events()).map(({ reason }) => reason),
      moves: async () => (await events()).map(({ reason }) => reason).filter((reason) => reason.startsWith('Surge')),
      event: (reason) => waitFor(reason, async () => (await events()).find((each) => each.reason === reason)),
      surge: async () => strategyOf(await plane.api.get(next)).rollingUpdate,
      metric: (name, more = '') => guard.metric(`steadyroll_guard_${name}{workload_namespace="${namespace}"${more}}`),
      roll: () => plane.api.apply(next),
    };
  }

  describe.concurrent('with everything up', () => {
    it('passes a stuck node fully covered, yields for it last, and leaves no drift', async () => {
      const app = await deployed(daemonSet(), 4);
      const { namespace, next } = app;
      // The controller takes nodes in no fixed order, so the first that it reaches is the one that cannot start it.
      let bad: string;
      const release = nodes.keepWaiting('ContainerCreating', (pod) => {
        if (!app.isOurNew(pod)) return false;
        bad ??= pod.spec.nodeName;
        return pod.spec.nodeName === bad && servingPods(app).some((old) => old.spec.nodeName === bad);
      });
      await app.roll();
      const revisions = await revisionsOf(plane.api, next);
      expect((await app.event('SurgeWidened')).message).toMatch(
        new RegExp(`stuck on ${bad}, with 0 of 4.*maxSurge to 2`),
      );
      expect((await app.event('SurgeYielded')).message).toContain('with 3 of 4 nodes updated');
      await rolledOut(plane.api, next);
      release();

      await app.lifted();
      const live = await plane.api.get(next);
      expect(strategyOf(live).rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
      const rehearsed = await plane.api.apply(next, { dryRun: true });
      expect([rehearsed.spec, rehearsed.metadata.annotations]).toEqual([live.spec, live.metadata.annotations]);
      expect(await revisionsOf(plane.api, next)).toEqual(revisions);
      expect(await app.reasons()).toEqual(['SurgeWidened', 'SurgeYielded']);
      expect([await app.metric('widenings_total'), await app.metric('yields_total')]).toEqual([1, 1]);

      const explained = await runCli(['explain', 'ds/web', '-n', namespace, '--kubeconfig', plane.kubeconfig]);
      expect(explained.stdout).toMatch(/Events from steadyroll\n.*SurgeWidened.*\n.*SurgeYielded/);
      expect((await plane.kubectl(['describe', 'ds/web', '-n', namespace])).stdout).toContain('SurgeYielded');
    });

    it('frees a Deployment in a full pool', async () => {
      const app = await deployed(deployment({ replicas: 4, container: FILLS_NODE }), 4);
      await app.roll();
      expect((await app.event('SurgeYielded')).message).toContain('Insufficient cpu');
      await rolledOut(plane.api, app.next);
      await app.lifted();
      expect(await app.surge()).toEqual({ maxSurge: '25%', maxUnavailable: 0 });
      await waitFor('the gauge', async () => (await app.metric('workloads', ',state="applied"')) === 1);
    });

    it('rolls the fix in a full pool whose old pods are all unready', async () => {
      const app = await deployed(deployment({ replicas: 8, container: FILLS_NODE }), 8);
      nodes.keepUnready((pod) => pod.metadata.namespace === app.namespace && !isNew(pod));
      await waitFor('the outage', () => servingPods(app).length === 0);
      await app.roll();
      await waitFor('the fix', () => app.updated() === 8);
      expect(await app.moves()).toEqual(['SurgeYielded']);
    });

    it('frees a stall while the workload is annotated and nodes come and go', async () => {
      const app = await deployed(deployment({ replicas: 4, container: FILLS_NODE }), 4);
      await app.roll();
      let round = 0;
      async function isFreedAfterNoise() {
        await plane.api.patch(app.next, { metadata: { annotations: { note: `${round++}` } } });
        await plane.api.delete(`/api/v1/nodes/${await addNode(app, 9, { cpu: '100m' })}`);
        return app.updated() === 4;
      }
      await waitFor('the roll', isFreedAfterNoise, { intervalMs: 700 });
      expect(await app.moves()).toEqual(['SurgeYielded']);
    });

    it('keeps a DaemonSet release that never turns ready on one node', async () => {
      const app = await deployed(daemonSet(), 8);
      nodes.keepUnready(app.isOurNew);
      await app.roll();
      await app.event('RolloutStalled');
      expect([...nodes.pods.values()].filter(app.isOurNew)).toHaveLength(1);
      expect(await app.reasons()).not.toContain('SurgeWidened');
    });

    it('takes a Deployment past the one pod whose node cannot pull, with every replica serving', async () => {
      const app = await deployed(deployment({ replicas: 4 }), 1);
      let first: string;
      nodes.keepWaiting('ImagePullBackOff', (pod) => {
        if (app.isOurNew(pod)) first ??= pod.metadata.uid;
        return pod.metadata.uid === first;
      });
      await app.roll();
      await waitFor('three new pods', () => app.updated() === 3);
      await app.event('RolloutStalled');
      expect(servingPods(app)).toHaveLength(4);
      expect(await app.reasons()).not.toContain('SurgeYielded');
    });

    it('names the claim that a roll waits for', async () => {
      const app = await deployed(deployment(), 1);
      app.next.spec.template.spec.volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'ledger' } }];
      await app.roll();
      expect((await app.event('RolloutStalled')).message).toContain('waits for the PersistentVolumeClaim ledger');
    });

    it.each([
      ['with no roll', false],
      ['and the other nodes are updated meanwhile', true],
    ])('ends the loop on a node under disk pressure, %s', async (_when, rolls) => {
      const app = await deployed(daemonSet(), 4);
      const bad = nodeName(app, 0);
      await nodes.setDiskPressure(bad, true);
      if (rolls) await app.roll();
      expect((await app.event('SurgeSuspended')).message).toContain(`${bad} keeps rejecting`);
      await waitFor('room for one more node', async () => (await app.surge()).maxUnavailable === 2);
      if (rolls) await waitFor('the other nodes', () => app.updated() === 3);

      // The controller's backoff begins at a second and doubles. The loop makes several pods a second.
      const before = app.made.size;
      await sleep(5000);
      expect(app.made.size - before).toBeLessThan(6);
      expect(app.made.size).toBeLessThan(50);
      expect(await app.surge()).toEqual({ maxSurge: 0, maxUnavailable: 2 });
      expect(await app.metric('suspensions_total')).toBeGreaterThan(0);

      await nodes.setDiskPressure(bad, false);
      await waitFor('a pod on every node', () => (rolls ? app.updated() : servingPods(app).length) === 4);
      await app.lifted();
      expect(await app.surge()).toEqual({ maxSurge: 1, maxUnavailable: 0 });
    });

    it('gives the surge back once the DaemonSet no longer runs on a node that is still under pressure', async () => {
      const app = await deployed(daemonSet(), 2);
      const bad = nodeName(app, 0);
      const taint = (...keys) => {
        const taints = keys.map((key) => ({ key, effect: 'NoSchedule' }));
        return plane.api.patch(`/api/v1/nodes/${bad}`, { spec: { taints } });
      };
      await taint('node.kubernetes.io/disk-pressure', 'node.kubernetes.io/pid-pressure');
      await nodes.setDiskPressure(bad, true);
      await waitFor('the suspension', async () => (await app.surge()).maxUnavailable === 2);

      await taint('node.kubernetes.io/disk-pressure', 'broken');
      await app.lifted();
      const before = app.made.size;
      await sleep(3000);
      expect([app.made.size, await app.surge()]).toEqual([before, { maxSurge: 1, maxUnavailable: 0 }]);
    });

    it("only reports the loop under the owner's surge, with a way out that works", async () => {
      const rollingUpdate = { maxSurge: 1, maxUnavailable: 0 };
      const app = await deployed(daemonSet({ spec: { updateStrategy: { rollingUpdate } } }), 1);
      await nodes.setDiskPressure(nodeName(app, 0), true);
      expect((await app.event('PodsRejected')).message).toContain('set maxSurge: 0 and maxUnavailable: 1');
      expect([await app.order(), await app.surge()]).toEqual([undefined, rollingUpdate]);
      expect(await app.metric('rejection_loops')).toBe(1);
      await plane.api.patch(app.next, {
        spec: { updateStrategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } },
      });
      await waitFor('the gauge to fall', async () => (await app.metric('rejection_loops')) === 0);
      await plane.api.delete(app.next);
    });

    it("frees a stall while another tenant rewrites a hold's mark and a quota's usage", async () => {
      const namespace = await createNamespace(plane);
      const metadata = { name: 'busy', namespace };
      const quota = await plane.api.create({
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata,
        spec: { hard: { pods: 999 } },
      });
      const spec = { containers: [{ name: 'app', image: 'example.com/app:1' }], nodeSelector: { absent: 'label' } };
      await waitFor('the quota', async () => (await plane.api.get(quota)).status?.used);
      // Named as a ReplicaSet would, so that only its field manager tells it from a held pod.
      const named = { namespace, generateName: 'web-5f-' };
      const pod = await waitFor('the pod', () =>
        plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata: named, spec }),
      );
      const app = await deployed(deployment({ replicas: 4, container: FILLS_NODE }), 4);
      await app.roll();
      let round = 0;
      async function isFreedAfterNoise() {
        const hold = JSON.stringify({ v: 1, deployment: 'web', since: new Date().toISOString(), needs: 1 });
        const marks = { labels: { 'steadyroll.dev/held': 'true' }, annotations: { 'steadyroll.dev/hold': hold } };
        await plane.api.patch(pod, { metadata: marks });
        await plane.api.patch(`${pathOf(quota)}/status`, { status: { used: { pods: `${round++ % 9}` } } });
        return app.updated() === 4;
      }
      await waitFor('the roll', isFreedAfterNoise, { intervalMs: 50 });
      await sleep(1500);
      expect((await plane.api.get(pod)).metadata).not.toHaveProperty('ownerReferences');
      expect(await ourEvents(plane.api, namespace)).toEqual([]);
    });

    it.each([
      ['DaemonSet', daemonSet, 2],
      ['Deployment', deployment, 4],
    ])('frees a %s from a quota that was allowed', async (_kind, make, pods) => {
      const app = await deployed(make({ replicas: pods, annotations: { 'steadyroll.dev/allow': 'quota' } }), pods);
      const quota = {
        apiVersion: 'v1',
        kind: 'ResourceQuota',
        metadata: { name: 'cap', namespace: app.namespace },
        spec: { hard: { pods } },
      };
      await plane.api.create(quota);
      await waitFor('the quota', async () => (await plane.api.get(quota)).status?.used);
      await app.roll();
      expect((await app.event('SurgeYielded')).message).toContain('ResourceQuota cap refuses');
      await waitFor('a new pod', () => servingPods(app).some(isNew));
    });

    it.each([
      ['an image that cannot be pulled', 'ImagePullBackOff', undefined, 'ImagePullBackOff', 2],
      [
        'a missing ConfigMap',
        'ContainerCreating',
        'MountVolume.SetUp failed for volume "v" : configmap "conf" not found',
        'configmap "conf" not found',
        '25%',
      ],
    ])('gives up no old pod for %s', async (_what, reason, failedMount, expected, maxSurge) => {
      const app = await deployed(deployment({ replicas: 4 }), 1);
      const release = nodes.keepWaiting(reason, app.isOurNew);
      await app.roll();
      if (failedMount) {
        const { metadata } = await waitFor('the new pod', () => [...nodes.pods.values()].find(app.isOurNew));
        const involvedObject = { kind: 'Pod', namespace: app.namespace, name: metadata.name, uid: metadata.uid };
        const event = {
          involvedObject,
          reason: 'FailedMount',
          message: failedMount,
          lastTimestamp: new Date().toISOString(),
        };
        await plane.api.create({
          apiVersion: 'v1',
          kind: 'Event',
          metadata: { name: 'mount', namespace: app.namespace },
          ...event,
        });
      }
      expect((await app.event('RolloutStalled')).message).toContain(expected);
      expect([servingPods(app).length, await app.surge()]).toEqual([4, { maxSurge, maxUnavailable: 0 }]);
      expect([await app.metric('stalled_rollouts'), await app.metric('stalls_total')]).toEqual([1, 1]);
      release();
      await waitFor('the gauge to fall', async () => (await app.metric('stalled_rollouts')) === 0);
      expect(await app.reasons()).toEqual([...(failedMount ? [] : ['SurgeWidened']), 'RolloutStalled']);
    });

    const OWN = { strategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } };
    it.each([
      ["the owner's surge", deployment({ replicas: 4, spec: OWN }), 'did not add a surge to it'],
      ['three replicas', deployment({ replicas: 3 }), 'would wait just the same'],
      ['a StatefulSet', statefulSet(), 'did not add a surge to it'],
      ['audit mode', deployment({ replicas: 4 }), 'only observes in audit mode'],
    ])('only reports a stall under %s', async (what, workload, why) => {
      const app = await deployed(workload, 1);
      nodes.keepUnready(app.isOurNew);
      const { metadata } = await app.roll();
      if (what === 'audit mode')
        await plane.kubectl(['label', 'ns', app.namespace, 'steadyroll.dev/mode=audit', '--overwrite']);
      expect((await app.event('RolloutStalled')).message).toMatch(new RegExp(`has not been ready.*${why}`));
      const live = await plane.api.get(app.next);
      expect(live.metadata.annotations).not.toHaveProperty([ORDER]);
      expect(live.metadata.generation).toBe(metadata.generation);
    });

    it('leaves a paused roll and an excluded namespace alone, and goes on when the pause ends', async () => {
      const stuck = deployment({ replicas: 4, container: FILLS_NODE });
      const [paused, excluded] = await Promise.all([deployed(stuck, 4), deployed(stuck, 4, { name: 'left-out' })]);
      await Promise.all([paused.roll(), excluded.roll()]);
      await waitFor('the surge pod', () => [...nodes.pods.values()].some(paused.isOurNew), { intervalMs: 10 });
      await plane.api.patch(paused.next, { spec: { paused: true } });
      await sleep(6000);
      expect([await paused.reasons(), await excluded.reasons()]).toEqual([[], []]);
      await plane.api.patch(paused.next, { spec: { paused: false } });
      await paused.event('SurgeYielded');
      expect(await excluded.surge()).toMatchObject({ maxUnavailable: 0 });
    });

    it('is the judge for adopt, which names a new pod that never turns ready', async () => {
      const namespace = await createNamespace(plane);
      await deployOnOwnNodes({ plane, nodes, namespace }, deployment(), 1);
      await plane.kubectl(['label', 'ns', namespace, 'steadyroll.dev/mode=enforce']);
      nodes.keepUnready((pod) => pod.metadata.namespace === namespace && pod.spec.containers[0].lifecycle);
      const adopted = await runCli([
        'adopt',
        '-n',
        namespace,
        '--yes',
        '--timeout',
        '4s',
        '--kubeconfig',
        plane.kubeconfig,
      ]);
      expect(adopted.stdout).toMatch(/not rolled out after 4s.*the pod web-.* has not been ready/);
    });
  });

  it('counts each killed pod once, in one Event, with two guards', async () => {
    const second = await startGuard(plane, { policy: POLICY });
    const app = await deployed(deployment({ replicas: 3 }), 1);
    nodes.keepTerminating(({ metadata }) => metadata.namespace === app.namespace);
    for (const { metadata } of await podsOf(plane.api, app.next)) {
      const path = `/api/v1/namespaces/${app.namespace}/pods/${metadata.name}`;
      await plane.api.delete(path);
      // The node's clock is not the API server's.
      const finishedAt = new Date(Date.parse((await plane.api.get(path)).metadata.deletionTimestamp) - 1000);
      const terminated = { exitCode: 137, reason: 'Error', finishedAt };
      const status = { phase: 'Failed', containerStatuses: [{ name: 'app', state: { terminated } }] };
      await plane.api.patch(`${path}/status`, { status });
    }
    await waitFor('three kills', async () => (await app.events())[0]?.count === 3);
    await sleep(1500);
    expect(await app.events()).toMatchObject([
      {
        reason: 'KilledAtGrace',
        count: 3,
        involvedObject: { kind: 'Deployment' },
        message: expect.stringContaining('took 5s'),
      },
    ]);
    expect(await app.metric('kills_total')).toBe(3);
    expect(await app.metric('shutdown_grace_ratio_sum')).toBeCloseTo((3 * 34) / 35);
    expect(await second.daemon.stop('SIGTERM')).toBe(0);
  });

  it('does nothing twice when it runs twice, is killed, and loses the webhook and the API server', async () => {
    const app = await deployed(daemonSet({ container: FILLS_NODE }), 3);
    await guard.daemon.stop();
    await app.roll();
    await webhook.stop();
    guard = await startGuard(plane, { policy: POLICY });
    expect((await app.event('RolloutStalled')).message).toContain('the webhook did not change the strategy');
    expect(await app.surge()).toEqual({ maxSurge: 1, maxUnavailable: 0 });
    await guard.daemon.stop();

    await webhook.start();
    const guards = [await startGuard(plane, { policy: POLICY }), await startGuard(plane, { policy: POLICY })];
    await app.event('SurgeWidened');
    await plane.stopApiServer();
    for (const each of guards)
      await waitFor('it to notice', async () => (await each.metric('steadyroll_guard_synced')) === 0);
    await plane.startApiServer();
    await rolledOut(plane.api, app.next, { timeoutMs: 150_000 });
    await app.event('SurgeYielded');

    const orders = (await app.events()).filter(({ reason }) => reason !== 'RolloutStalled');
    expect(orders.map(({ reason, count }) => `${reason} ${count}`)).toEqual(['SurgeWidened 1', 'SurgeYielded 1']);
    const yields = `steadyroll_guard_yields_total{workload_namespace="${app.namespace}"}`;
    expect((await guards[0].metric(yields)) + (await guards[1].metric(yields))).toBe(1);
    await guards[1].daemon.stop();
    [guard] = guards;
  });

  describeWith(['releases'], 'after an upgrade', () => {
    it("honours what 8785b6a's guard left in the middle of a roll, and lifts it at the end", async () => {
      await guard.daemon.stop();
      const earlier = await startGuard(plane, { policy: POLICY, program: builtRelease('8785b6a').program });
      const app = await deployed(deployment({ replicas: 4, container: FILLS_NODE }), 4);
      const release = nodes.keepTerminating(({ metadata }) => metadata.namespace === app.namespace);
      await app.roll();
      await app.event('SurgeYielded');
      await earlier.daemon.stop();
      const left = await app.order();
      expect(JSON.parse(left)).toMatchObject({ yield: true });

      guard = await startGuard(plane, { policy: POLICY });
      await waitFor('its first look', () => app.metric('workloads', ',state="waiting"'));
      await app.roll();
      expect([await app.order(), await app.surge()]).toEqual([left, { maxSurge: '25%', maxUnavailable: '25%' }]);
      release();
      await waitFor('the roll', () => app.updated() === 4);
      await app.lifted();
      expect(await app.surge()).toEqual({ maxSurge: '25%', maxUnavailable: 0 });
      expect(await app.metric('yields_total')).toBe(0);
    });
  });

  it('only observes under --dry-run, and follows an edit of the policy', async () => {
    await guard.daemon.stop();
    guard = await startGuard(plane, { args: ['--dry-run'] });
    const app = await deployed(daemonSet({ container: FILLS_NODE }), 1);
    await app.roll();
    writeFileSync(guard.policyFile, POLICY);
    expect((await app.event('RolloutStalled')).message).toMatch(
      new RegExp(`stuck on ${nodeName(app, 0)}.*in a dry run`),
    );
    expect(await app.surge()).toEqual({ maxSurge: 1, maxUnavailable: 0 });
  });
});
