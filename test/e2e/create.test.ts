/** Workloads that a webhook can easily get wrong, as first deploys through a real API server. */
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { HOSTNAME_KEY, RECORD_ANNOTATION } from '../../src/workload/names.ts';
import {
  bodyOf,
  builtInSettings,
  type ControlPlane,
  collectionPath,
  container,
  createNamespace,
  daemonSet,
  deployment,
  findingsInAuditLog,
  installWebhook,
  type KubeObject,
  kubernetesDefaults,
  pathOf,
  podSpecOf,
  podsOf,
  policyText,
  rolledOut,
  rule,
  setMode,
  settingsOf,
  simulateNodes,
  sleepHook,
  startControlPlane,
  strategyOf,
  tempDir,
  WORKLOAD_KINDS,
  waitFor,
  workload,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

/** With fewer replicas the default `maxUnavailable` rounds to 0, and anti-affinity stalls a roll even with no webhook. */
const NODES = 4;
const POLICY = policyText({
  overrides: [{ match: { names: ['draining'] }, shutdown: { drain: { env: 'DRAIN_SECONDS' } } }],
});

const inNamespace = (namespace: string, manifest: KubeObject): KubeObject => ({
  ...manifest,
  metadata: { ...manifest.metadata, namespace },
});

describeWith(['control-plane', 'helm3', 'helm4'], 'first deploys', () => {
  let plane: ControlPlane;

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true, auditLog: true });
    await simulateNodes(plane, NODES);
    // Wider than the chart's rules, to show that the other kinds would be left alone even so.
    const extraRules = [rule('batch', ['jobs', 'cronjobs']), rule('apps', ['replicasets'])];
    await installWebhook(plane, { policy: POLICY, extraRules });
  });
  afterAll(() => plane?.stop());

  /** Creates the manifest in a new enforcing namespace. Only a test that rolls pods asks for one on each node. */
  async function admit(manifest: KubeObject, verb: 'tryCreate' | 'tryApply' = 'tryCreate') {
    if (manifest.spec.replicas && manifest.spec.replicas !== NODES) manifest.spec.replicas = 0;
    const response = await plane.api[verb](inNamespace(await createNamespace(plane, 'enforce'), manifest));
    const live = bodyOf(response);
    return {
      live,
      settings: settingsOf(live),
      warnings: response.warnings,
      codes: await findingsInAuditLog(plane, response),
    };
  }

  async function rollsToNewImage(live: KubeObject): Promise<void> {
    await rolledOut(plane.api, live);
    const image = 'example.com/app:2';
    await plane.api.patch(live, { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } });
    await rolledOut(plane.api, live);
    const images = (await podsOf(plane.api, live)).map((pod) => pod.spec.containers[0].image);
    expect(images.filter((running) => running === image)).toHaveLength(NODES);
  }

  describe.concurrent.each(['tryCreate', 'tryApply'] as const)('by %s', (verb) => {
    it.each(WORKLOAD_KINDS)('a %s with no annotations, lifecycle or env', async (kind) => {
      const { live, settings, warnings } = await admit(workload(kind, { name: 'draining' }), verb);
      expect(settings).toEqual({ ...builtInSettings(live), grace: 60, env: { 'app.DRAIN_SECONDS': '30' } });
      expect(warnings).toEqual([]);
    });

    it('postStart stays', async () => {
      const postStart = { exec: { command: ['/warm-up'] } };
      const { live } = await admit(deployment({ container: { lifecycle: { postStart } } }), verb);
      expect(podSpecOf(live).containers[0].lifecycle).toEqual({ postStart, preStop: sleepHook(5) });
    });

    it('a native sidecar is untouched', async () => {
      const initContainers = [container({ name: 'proxy', restartPolicy: 'Always', ports: [{ containerPort: 15001 }] })];
      const manifest = deployment({ name: 'draining', pod: { initContainers } });
      const { live, settings } = await admit(manifest, verb);
      const withoutUs = await plane.api.create(inNamespace('default', manifest), { dryRun: true });
      expect(podSpecOf(live).initContainers).toEqual(podSpecOf(withoutUs).initContainers);
      expect(settings.preStop).toEqual({ app: sleepHook(5) });
    });

    it('a hard hostname spread gets no second entry', async () => {
      const labelSelector = { matchLabels: { app: 'web' } };
      const hard = [{ maxSkew: 1, topologyKey: HOSTNAME_KEY, whenUnsatisfiable: 'DoNotSchedule', labelSelector }];
      const { settings, codes } = await admit(deployment({ pod: { topologySpreadConstraints: hard } }), verb);
      expect(settings.spread).toEqual(hard);
      expect(codes).toEqual(expect.arrayContaining(['spread-owner-set', 'surge-anti-affinity']));
    });

    it('our own output, sent back, is the same', async () => {
      const first = await admit(deployment({ name: 'draining' }), verb);
      const { name, annotations } = first.live.metadata;
      const second = await admit({ ...first.live, metadata: { name, annotations }, status: undefined }, verb);
      expect(second.settings).toEqual(first.settings);
    });

    it('a DaemonSet with only maxSurge, which the API server alone refuses', async () => {
      const manifest = daemonSet({ spec: { updateStrategy: { rollingUpdate: { maxSurge: 1 } } } });
      expect((await plane.api[verb](inNamespace('default', manifest), { dryRun: true })).status).toBe(422);
      const { settings, codes } = await admit(manifest, verb);
      expect(settings.rollingUpdate).toEqual({ maxSurge: 1, maxUnavailable: 0 });
      expect(codes).toContain('surge-completed');
    });

    it('a Deployment with a volume claim', async () => {
      const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
      const { live, settings, warnings } = await admit(deployment({ pod: { volumes } }), verb);
      expect(settings).toMatchObject({ rollingUpdate: kubernetesDefaults(live).rollingUpdate, spread: [] });
      expect(warnings).toEqual([expect.stringContaining('Recreate')]);
    });

    it('a Deployment under Recreate', async () => {
      const { live, settings } = await admit(deployment({ spec: { strategy: { type: 'Recreate' } } }), verb);
      expect(strategyOf(live)).toEqual({ type: 'Recreate' });
      expect(settings).toEqual({
        ...kubernetesDefaults(live),
        rollingUpdate: undefined,
        spread: builtInSettings(live).spread,
      });
    });

    it.each(['DaemonSet', 'StatefulSet'] as const)('OnDelete on a %s', async (kind) => {
      const { live } = await admit(workload(kind, { spec: { updateStrategy: { type: 'OnDelete' } } }), verb);
      expect(strategyOf(live)).toEqual({ type: 'OnDelete' });
    });

    it('a selector that has pod-template-hash', async () => {
      const manifest = deployment({ replicas: 0 });
      manifest.spec.selector.matchLabels['pod-template-hash'] = 'abc';
      manifest.spec.template.metadata.labels['pod-template-hash'] = 'abc';
      const { live, settings } = await admit(manifest, verb);
      expect(settings.spread).toEqual([{ ...builtInSettings(live).spread[0], matchLabelKeys: undefined }]);
    });

    it.each([
      { container: { image: 'gcr.io/distroless/static:nonroot' } },
      { pod: { os: { name: 'windows' }, nodeSelector: { 'kubernetes.io/os': 'windows' } } },
    ])('no shell in %j', async (options) => {
      expect((await admit(deployment(options), verb)).settings.preStop).toEqual({ app: sleepHook(5) });
    });

    it.each([0, 3])('a grace of %i', async (grace) => {
      const { settings, warnings } = await admit(deployment({ pod: { terminationGracePeriodSeconds: grace } }), verb);
      expect([settings.grace, settings.preStop]).toEqual([grace, {}]);
      expect(warnings).toEqual([expect.stringContaining(`of ${grace}s leaves no time to stop`)]);
    });

    it('an app and its portless database proxy sleep equally', async () => {
      const containers = [container(), container({ name: 'sql-proxy', ports: undefined })];
      const { settings } = await admit(deployment({ pod: { containers } }), verb);
      expect(settings.preStop).toEqual({ app: sleepHook(5), 'sql-proxy': sleepHook(5) });
    });

    it('a drain that fills the grace', async () => {
      const env = [{ name: 'TYPHA_SHUTDOWNTIMEOUTSECS', value: '300' }];
      const pod = { terminationGracePeriodSeconds: 300, containers: [container({ env }), container({ name: 'log' })] };
      const { settings } = await admit(deployment({ pod }), verb);
      expect([settings.grace, settings.preStop]).toEqual([300, {}]);
    });

    it('one container whose hook runs `kong quit`', async () => {
      const preStop = { exec: { command: ['/bin/bash', '-c', 'kong quit'] } };
      const containers = [container(), container({ name: 'kong', lifecycle: { preStop } })];
      expect((await admit(deployment({ pod: { containers } }), verb)).settings.preStop).toEqual({ kong: preStop });
    });
  });

  describe.concurrent('whatever the client', () => {
    it('annotations stay, and ours is added', async () => {
      const annotations = { 'example.com/note': 'a~b/c~0~1', plain: '' };
      const manifest = deployment({ annotations });
      manifest.spec.template.metadata.annotations = annotations;
      const { live } = await admit(manifest);
      for (const { metadata } of [live, live.spec.template]) {
        expect(metadata.annotations).toEqual({ ...annotations, [RECORD_ANNOTATION]: expect.any(String) });
      }
    });

    it('a key with ~ is refused by the API server itself, and not over our patch', async () => {
      const manifest = deployment({ annotations: { 'example.com/a~b': 'x' } });
      const withUs = await plane.api.tryCreate(inNamespace(await createNamespace(plane, 'enforce'), manifest));
      const withoutUs = await plane.api.tryCreate(inNamespace('default', manifest), { dryRun: true });
      expect([withUs.status, withUs.body.message]).toEqual([422, withoutUs.body.message]);
    });

    it('an integer past 2^53 keeps its digits, through an update too', async () => {
      const digits = '9007199254740993';
      const namespace = await createNamespace(plane, 'enforce');
      const tolerations = [{ key: 'slow', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 'DIGITS' }];
      const manifest = deployment({ namespace, pod: { tolerations } });
      const text = JSON.stringify(manifest).replace('"DIGITS"', digits);
      for (const [method, path] of [
        ['POST', collectionPath(manifest)],
        ['PUT', pathOf(manifest)],
      ] as const) {
        const response = await plane.api.request(method, path, text);
        expect(settingsOf(bodyOf(response)).grace).toBe(35);
        expect(response.text).toContain(`"tolerationSeconds":${digits}`);
      }
    });

    it('a DaemonSet with a host port gets no surge, and its roll finishes', async () => {
      const { live, settings, codes } = await admit(
        daemonSet({ container: { ports: [{ containerPort: 80, hostPort: 80 }] } }),
      );
      expect(settings.rollingUpdate).toEqual(kubernetesDefaults(live).rollingUpdate);
      expect(codes).toContain('surge-host-port');
      await rollsToNewImage(live);
    });

    it('required anti-affinity with a replica on every node keeps its strategy, and its roll finishes', async () => {
      const term = { topologyKey: HOSTNAME_KEY, labelSelector: { matchLabels: { app: 'web' } } };
      const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } };
      const { live, settings } = await admit(deployment({ replicas: NODES, pod: { affinity } }));
      expect(settings.rollingUpdate).toEqual(kubernetesDefaults(live).rollingUpdate);
      await rollsToNewImage(live);
    });

    it('a Job, a CronJob and a ReplicaSet get no patch', async () => {
      const namespace = await createNamespace(plane, 'enforce');
      const { metadata, spec } = deployment({ namespace, replicas: 0 });
      const job = { suspend: true, template: { spec: { ...spec.template.spec, restartPolicy: 'Never' } } };
      const manifests = [
        { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: job },
        {
          apiVersion: 'batch/v1',
          kind: 'CronJob',
          metadata,
          spec: { schedule: '@yearly', jobTemplate: { spec: job } },
        },
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata, spec },
      ];
      for (const manifest of manifests) {
        const response = await plane.api.tryCreate(manifest);
        expect(bodyOf(response).kind).toBe(manifest.kind);
        expect(response.text).not.toMatch(/steadyroll|preStop|topologySpread/);
        expect(response.text).toContain('"terminationGracePeriodSeconds":30');
      }
    });

    it('a finalizer is removed from an object being deleted, with no patch', async () => {
      const namespace = await createNamespace(plane);
      const manifest = deployment({ namespace, replicas: 0 });
      manifest.metadata.finalizers = ['example.com/first', 'example.com/second'];
      await plane.api.create(manifest);
      await plane.api.delete(manifest);
      await setMode(plane, namespace, 'enforce');
      const template = { metadata: { labels: { changed: 'true' } } };
      const change = { metadata: { finalizers: ['example.com/second'] }, spec: { template } };
      const dying = await plane.api.patch(manifest, change, { type: 'merge' });
      expect(settingsOf(dying)).toEqual(kubernetesDefaults(dying));
      await plane.api.patch(manifest, { metadata: { finalizers: null } }, { type: 'merge' });
      await waitFor('the deletion', async () => (await plane.api.request('GET', pathOf(manifest))).status === 404);
    });
  });

  describe.concurrent('what people see', () => {
    const apply = (manifest: KubeObject) => plane.kubectl(['apply', '-f', '-'], { stdin: JSON.stringify(manifest) });

    it('in audit mode kubectl warns of each change, briefly, and nothing changes', async () => {
      const manifest = deployment({ name: 'draining', namespace: await createNamespace(plane, 'audit') });
      const warnings = (await apply(manifest)).stderr.trim().split('\n');
      expect(warnings).toHaveLength(1);
      for (const change of ['maxSurge 25%', 'spread', 'sleep 5s', 'grace period 60s', 'DRAIN_SECONDS']) {
        expect(warnings).toContainEqual(expect.stringMatching(`^Warning: steadyroll \\(audit.*${change}`));
      }
      for (const warning of warnings) expect(warning.length, warning).toBeLessThan(256);
      const live = await plane.api.get(manifest);
      expect(settingsOf(live)).toEqual(kubernetesDefaults(live));
      expect(JSON.stringify(live)).not.toContain(RECORD_ANNOTATION);
    });

    it.each([3, 4] as const)('Helm %i shows one line for each workload, with its kind and name', async (major) => {
      const annotations = { 'steadyroll.dev/grace-seconds': 'soon' };
      const manifests = WORKLOAD_KINDS.flatMap((kind) =>
        ['a', 'b'].map((name) => workload(kind, { name, annotations, pod: { nodeSelector: { pool: 'empty' } } })),
      );
      const chart = tempDir({
        'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
        'templates/all.yaml': manifests.map((manifest) => JSON.stringify(manifest)).join('\n---\n'),
      });
      const namespace = await createNamespace(plane, 'audit');
      const { stderr } = await plane.helm(major, [
        'install',
        'app',
        chart,
        '-n',
        namespace,
        '--disable-openapi-validation',
      ]);
      const lines = stderr.split('\n').filter((line) => line.includes('steadyroll'));
      const named = lines.map(
        (line) => /not applied\): (\S+): \S+grace-seconds is ignored.* \| .*sleep 5s/.exec(line)?.[1],
      );
      expect(named.sort(), stderr).toEqual(manifests.map(({ kind, metadata }) => `${kind}/${metadata.name}`).sort());
    });

    it('in enforce mode kubectl warns only of what the owner should act on', async () => {
      const namespace = await createNamespace(plane, 'enforce');
      expect((await apply(deployment({ namespace }))).stderr).toBe('');
      const annotations = { 'steadyroll.dev/grace-seconds': '1e6' };
      const { stderr } = await apply(deployment({ namespace, name: 'other', annotations }));
      expect(stderr).toMatch(/^Warning: steadyroll: .*grace-seconds.*out of range.*\n$/);
    });

    it.each(['enforce', 'audit'] as const)(
      "the API server's audit log has the finding codes in %s mode",
      async (mode) => {
        const response = await plane.api.tryCreate(
          deployment({ name: 'draining', namespace: await createNamespace(plane, mode) }),
        );
        const codes = await findingsInAuditLog(plane, response);
        expect(codes.sort()).toEqual(['drain-added', 'grace-set', 'sleep-added', 'spread-added', 'surge-added']);
      },
    );

    it('an unlabelled namespace is left alone', async () => {
      const response = await plane.api.tryCreate(deployment({ namespace: await createNamespace(plane) }));
      expect(settingsOf(response.body)).toEqual(kubernetesDefaults(response.body));
      expect(await findingsInAuditLog(plane, response)).toEqual([]);
    });
  });
});

describeWith(['etcd', 'kube-apiserver-1.29'], 'on Kubernetes 1.29', () => {
  let plane: ControlPlane;

  beforeAll(async () => {
    plane = await startControlPlane({ version: '1.29', auditLog: true });
    await installWebhook(plane);
  });
  afterAll(() => plane?.stop());

  it('a native sleep would be refused', async () => {
    const manifest = deployment({ namespace: 'default', container: { lifecycle: { preStop: sleepHook(5) } } });
    expect((await plane.api.tryCreate(manifest)).body.message).toContain('must specify a handler type');
  });

  it.each(WORKLOAD_KINDS)('a %s gets all but the sleep, and a finding says why', async (kind) => {
    const response = await plane.api.tryCreate(workload(kind, { namespace: await createNamespace(plane, 'enforce') }));
    const live = bodyOf(response);
    expect(settingsOf(live)).toEqual({ ...builtInSettings(live), grace: 30, preStop: {} });
    expect(await findingsInAuditLog(plane, response)).toContain('sleep-unsupported');
  });
});
