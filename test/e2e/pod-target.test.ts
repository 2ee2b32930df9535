/** `target: pod`, with the real controllers making the pods. */
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { METRIC_NAMES } from '../../src/webhook/server/metrics.ts';
import { ANNOTATIONS, HOSTNAME_KEY } from '../../src/workload/names.ts';
import {
  admissionSettled,
  type ControlPlane,
  container,
  createNamespace,
  daemonSet,
  deployment,
  installCrds,
  installWebhook,
  isReady,
  POD_RULE,
  podSpecOf,
  podsOf,
  policyText,
  ROLLOUT_RULE,
  revisionsOf,
  rolledOut,
  rollout,
  rolloutCrd,
  simulateNodes,
  sleep,
  startControlPlane,
  statefulSet,
  type Webhook,
  waitFor,
  webhookConfiguration,
} from '../support/index.ts';
import { metricValue } from '../support/reviews.ts';
import { describeWith } from '../support/suite.ts';

const POLICY = policyText({
  defaults: { target: 'pod' },
  overrides: [
    { match: { names: ['templated*'] }, target: 'workload' },
    { match: { names: ['draining', 'templated-drain'] }, shutdown: { drain: { env: 'DRAIN_SECONDS' } } },
  ],
});
const SLEEP = { preStop: { sleep: { seconds: 5 } } };
const spreadBy = (app) => ({
  maxSkew: 1,
  topologyKey: HOSTNAME_KEY,
  whenUnsatisfiable: 'ScheduleAnyway',
  labelSelector: { matchLabels: { app } },
});
const settingsOf = ({ spec }) => ({
  grace: spec.terminationGracePeriodSeconds,
  hooks: spec.containers.map(({ lifecycle }) => lifecycle),
  spread: spec.topologySpreadConstraints,
});
const UNTOUCHED = { grace: 30, hooks: [undefined], spread: undefined };
const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  apiVersion,
  kind,
  name,
  uid,
  controller: true,
});

/** A pod as `owner`'s controller would make it. */
function podOf(owner, metadata = {}) {
  const { namespace, name } = owner.metadata;
  const own = { namespace, generateName: `${name}-`, ownerReferences: [referenceTo(owner)] };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...owner.spec.template.metadata, ...own, ...metadata },
    spec: podSpecOf(owner),
  };
}

describeWith(['control-plane'], 'target: pod', () => {
  let plane: ControlPlane;
  let webhook: Webhook;
  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    await simulateNodes(plane, 3);
    await installCrds(plane, rolloutCrd());
    webhook = await installWebhook(plane, { policy: POLICY, extraRules: [POD_RULE, ROLLOUT_RULE] });
  });
  afterAll(() => plane?.stop());

  const enforcing = () => createNamespace(plane, 'enforce');
  const preview = (pod) => plane.api.tryCreate(pod, { dryRun: true });
  const lookups = async (labels?) => metricValue(await webhook.metrics(), METRIC_NAMES.ownerLookups, labels);
  async function runningPods(manifest) {
    const live = await rolledOut(plane.api, await plane.api.apply(manifest));
    return (await podsOf(plane.api, live)).filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  it("gives an operator's pods the defaults, and never starts a fight or a restart", async () => {
    const namespace = await enforcing();
    const cluster = await plane.api.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'cluster', namespace },
    });
    const wanted = statefulSet({ name: 'db', namespace, replicas: 3 });
    wanted.metadata.ownerReferences = [referenceTo(cluster)];
    const created = await plane.api.create(wanted);
    const operator = { passes: 0, running: true };
    const loop = (async () => {
      for (; operator.running; await sleep(50)) {
        const { metadata } = await plane.api.get(wanted);
        // A conflict with the StatefulSet controller's status is retried at the next pass.
        if (
          (
            await plane.api.request('PUT', `/apis/apps/v1/namespaces/${namespace}/statefulsets/db`, {
              ...wanted,
              metadata,
            })
          ).ok
        )
          operator.passes++;
      }
    })();
    onTestFinished(() => {
      operator.running = false;
      return loop;
    });

    await rolledOut(plane.api, created);
    const revisions = await revisionsOf(plane.api, created);
    const uids = async () =>
      Object.fromEntries(
        (await podsOf(plane.api, created)).filter(isReady).map(({ metadata }) => [metadata.name, metadata.uid]),
      );
    for (const drained of ['db-0', 'db-2']) {
      const before = await uids();
      await plane.api.delete(`/api/v1/namespaces/${namespace}/pods/${drained}`);
      await waitFor('the new member', async () => ![undefined, before[drained]].includes((await uids())[drained]));
      const { passes } = operator;
      await waitFor('more passes', () => operator.passes > passes + 3);
      expect(await uids()).toEqual({ ...before, [drained]: expect.any(String) });
    }

    const live = await rolledOut(plane.api, created);
    expect(live.metadata.generation).toBe(1);
    expect(live.metadata.annotations).toBeUndefined();
    expect(settingsOf(live.spec.template)).toEqual(UNTOUCHED);
    expect(revisions).toHaveLength(1);
    expect(await revisionsOf(plane.api, created)).toEqual(revisions);
    // The selector is the workload's: each member's own labels would match that member alone.
    expect((await podsOf(plane.api, created)).map(settingsOf)).toEqual(
      Array(3).fill({ grace: 35, hooks: [SLEEP], spread: [spreadBy('db')] }),
    );
  });

  it("gives a DaemonSet's pods no spread, and timings only where it surges", async () => {
    const inPlace = await runningPods(daemonSet({ namespace: await enforcing() }));
    expect(inPlace.map(settingsOf)).toEqual(Array(3).fill(UNTOUCHED));
    const spec = { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } };
    const pods = await runningPods(daemonSet({ namespace: await enforcing(), spec }));
    expect(pods.map(settingsOf)).toEqual(Array(3).fill({ grace: 35, hooks: [SLEEP], spread: undefined }));
  });

  it("keeps a Deployment's revisions apart, and follows each one's annotations", async () => {
    const namespace = await enforcing();
    const hashes = [];
    for (const grace of [50, 60]) {
      const annotations = { [ANNOTATIONS.graceSeconds]: `${grace}` };
      const pods = await runningPods(
        deployment({ namespace, annotations, container: { image: `example.com/app:${grace}` } }),
      );
      expect(pods).toHaveLength(2);
      const hash = pods[0].metadata.labels['pod-template-hash'];
      hashes.push(hash);
      // The API server merges `matchLabelKeys` into a Pod's selector.
      const labelSelector = {
        matchLabels: { app: 'web' },
        matchExpressions: [{ key: 'pod-template-hash', operator: 'In', values: [hash] }],
      };
      for (const pod of pods)
        expect(settingsOf(pod)).toMatchObject({ grace, hooks: [SLEEP], spread: [{ labelSelector }] });
    }
    expect(hashes[0]).not.toBe(hashes[1]);
    expect(settingsOf((await plane.api.get(deployment({ namespace }))).spec.template)).toEqual(UNTOUCHED);
  });

  it('keeps a grace that the owner wrote, even at the default', async () => {
    const [pod] = await runningPods(
      statefulSet({ namespace: await enforcing(), replicas: 2, pod: { terminationGracePeriodSeconds: 30 } }),
    );
    expect(settingsOf(pod)).toEqual({ grace: 30, hooks: [undefined], spread: [spreadBy('web')] });
  });

  it("follows a just-created owner's annotations, and never those of an earlier owner of that name", async () => {
    const namespace = await enforcing();
    const owners = [];
    for (const [skip, expected] of [
      ['spread', { grace: 35, hooks: [SLEEP] }],
      ['all', UNTOUCHED],
      ['shutdown', { ...UNTOUCHED, spread: [spreadBy('web')] }],
    ]) {
      await plane.api.delete(statefulSet({ namespace }));
      owners.push(
        await plane.api.create(statefulSet({ namespace, replicas: 0, annotations: { [ANNOTATIONS.skip]: skip } })),
      );
      expect(settingsOf((await preview(podOf(owners.at(-1)))).body)).toEqual(expected);
    }
    const orphan = await preview(podOf(owners[0], { labels: { app: 'web', 'controller-revision-hash': 'unseen' } }));
    expect(settingsOf(orphan.body)).toEqual(UNTOUCHED);
    expect(orphan.warnings).toHaveLength(1);
  });

  it.each([['absent'], ['../../../../../api/v1/nodes']])(
    'withholds everything when the owner %s cannot be read',
    async (name) => {
      const owner = statefulSet({ namespace: await enforcing() });
      const failed = await lookups({ result: 'failed' });
      const { body, warnings } = await preview(
        podOf(owner, { ownerReferences: [{ ...referenceTo(owner), name, uid: 'u-1' }] }),
      );
      expect(settingsOf(body)).toEqual(UNTOUCHED);
      expect(warnings).toHaveLength(1);
      expect(await lookups({ result: 'failed' })).toBe(failed + 1);
      await waitFor('the log', () =>
        webhook
          .logs()
          .some((line) => line.namespace === owner.metadata.namespace && line.codes?.includes('pod-owner-unknown')),
      );
    },
  );

  it('leaves Job, bare and mirror pods, and those of a bare ReplicaSet, alone', async () => {
    const namespace = await enforcing();
    const { spec } = deployment();
    const metadata = { name: 'web', namespace };
    const before = await lookups();
    const template = { ...spec.template, spec: { ...spec.template.spec, restartPolicy: 'Never' } };
    await plane.api.create({ apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { template } });
    const jobPod = await waitFor("the Job's pod", async () => (await podsOf(plane.api, { metadata, spec }))[0]);
    const bare = { apiVersion: 'v1', kind: 'Pod', metadata, spec: spec.template.spec };
    const node = await plane.api.get('/api/v1/nodes/node-1');
    const mirrored = {
      ...metadata,
      annotations: { 'kubernetes.io/config.mirror': 'abc' },
      ownerReferences: [referenceTo(node)],
    };
    const mirror = { ...bare, metadata: mirrored, spec: { ...bare.spec, nodeName: 'node-1' } };
    const answers = [await preview(bare), await preview(mirror)];
    expect(await lookups()).toBe(before);

    const replicaSet = await plane.api.create({
      apiVersion: 'apps/v1',
      kind: 'ReplicaSet',
      metadata,
      spec: { ...spec, replicas: 0 },
    });
    answers.push(await preview(podOf(replicaSet)));
    expect([jobPod, ...answers.map(({ body }) => body)].map(settingsOf)).toEqual(Array(4).fill(UNTOUCHED));
    expect(answers.flatMap(({ warnings }) => warnings)).toEqual([]);
  });

  it('adds nothing to pods whose template it has handled', async () => {
    const namespace = await enforcing();
    const manifest = statefulSet({ name: 'templated', namespace, replicas: 2 });
    const [pod] = await runningPods(manifest);
    expect(settingsOf(pod)).toEqual({ grace: 35, hooks: [SLEEP], spread: [spreadBy('templated')] });
    const line = await waitFor('the log', () =>
      webhook.logs().find((one) => one.namespace === namespace && one.kind === 'Pod'),
    );
    expect(line.result).toBe('ignored');
  });

  it("reaches a Rollout's pods through their ReplicaSet", async () => {
    const namespace = await enforcing();
    const owner = await plane.api.create(rollout({ namespace }));
    const labels = { app: 'web', 'rollouts-pod-template-hash': 'abc' };
    const spec = {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: podSpecOf(owner) },
    };
    const metadata = { name: 'web-abc', namespace, ownerReferences: [referenceTo(owner)] };
    await plane.api.create({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata, spec });
    const pod = await waitFor('the pod', async () => (await podsOf(plane.api, owner))[0]);
    expect(settingsOf(owner.spec.template).hooks).toEqual([undefined]);
    expect(settingsOf(pod)).toMatchObject({
      grace: 35,
      hooks: [SLEEP],
      spread: [{ matchLabelKeys: ['rollouts-pod-template-hash'] }],
    });
  });

  it('only warns in audit mode, and does nothing in withdraw mode', async () => {
    const answerIn = async (mode) =>
      preview(
        podOf(await plane.api.create(statefulSet({ namespace: await createNamespace(plane, mode), replicas: 0 }))),
      );
    const [audited, withdrawn] = [await answerIn('audit'), await answerIn('withdraw')];
    expect([settingsOf(audited.body), settingsOf(withdrawn.body)]).toEqual([UNTOUCHED, UNTOUCHED]);
    expect(audited.warnings).toEqual([
      expect.stringMatching(/^steadyroll \(audit, not applied\): Pod\/.*spread.*sleep.*grace/),
    ]);
    expect(withdrawn.warnings).toEqual([]);
  });

  it("covers another webhook's sidecar on reinvocation, with a budget that still adds up", async () => {
    const [cert, key] = ['tls.crt', 'tls.key'].map((name) => readFileSync(join(webhook.certDir, name)));
    let sidecar = {};
    let path = '/spec/containers/-';
    const injector = createServer({ cert, key }, async (request, response) => {
      const { request: review, ...envelope } = await json(request);
      const patch = Buffer.from(JSON.stringify([{ op: 'add', path, value: sidecar }])).toString('base64');
      response.setHeader('content-type', 'application/json');
      response.end(
        JSON.stringify({ ...envelope, response: { uid: review.uid, allowed: true, patchType: 'JSONPatch', patch } }),
      );
    });
    await new Promise((resolve) => injector.listen(0, '127.0.0.1', resolve).unref());
    const clientConfig = {
      url: `https://127.0.0.1:${injector.address().port}`,
      caBundle: Buffer.from(webhook.ca).toString('base64'),
    };
    const entry = {
      name: 'mesh.example.com',
      clientConfig,
      rules: [POD_RULE, { ...POD_RULE, apiGroups: ['apps'], resources: ['deployments'] }],
      namespaceSelector: { matchLabels: { mesh: 'on' } },
    };
    // Its name sorts after ours, so it is called after us.
    await plane.api.apply(webhookConfiguration('z-mesh', [entry]));
    await admissionSettled(plane);
    const namespace = await createNamespace(plane, 'enforce', { labels: { mesh: 'on' } });
    const owner = await plane.api.create(statefulSet({ name: 'draining', namespace, replicas: 0 }));
    async function podWith(fields) {
      sidecar = container({ name: 'proxy', ports: undefined, ...fields });
      const { body } = await preview(podOf(owner));
      return { ...settingsOf(body), env: body.spec.containers[0].env };
    }

    const env = [{ name: 'DRAIN_SECONDS', value: '30' }];
    expect(await podWith({})).toEqual({ grace: 60, hooks: [SLEEP, SLEEP], spread: [spreadBy('draining')], env });

    const slow = await podWith({ env: [{ name: 'PROXY_SHUTDOWN_TIMEOUT', value: '100s' }] });
    expect(slow.hooks).toEqual([SLEEP, SLEEP]);
    expect(slow.grace).toBeGreaterThanOrEqual(5 + 100);
    expect(5 + 10 + Number(slow.env[0].value) + 15).toBeLessThanOrEqual(slow.grace);

    // The sidecar's hook is not the owner's design: the app keeps all that it was given.
    const lifecycle = { preStop: { exec: { command: ['drain'] } } };
    expect(await podWith({ lifecycle })).toMatchObject({ grace: 60, hooks: [SLEEP, lifecycle], env });
    const waits = { preStop: { exec: { command: ['/bin/sleep', '70'] } } };
    expect(await podWith({ lifecycle: waits })).toMatchObject({ grace: 80, hooks: [SLEEP, waits] });

    path = '/spec/initContainers';
    sidecar = [container({ name: 'istio-proxy', restartPolicy: 'Always', lifecycle })];
    const native = (await preview(podOf(owner))).body.spec;
    expect(native).toMatchObject({ terminationGracePeriodSeconds: 60, containers: [{ lifecycle: SLEEP, env }] });

    const envOf = ({ containers }) => containers.map((each) => [each.name, each.env]);
    const onlyTheApp = [
      ['proxy', undefined],
      ['app', env],
    ];
    path = '/spec/containers/0';
    sidecar = container({ name: 'proxy' });
    expect(envOf((await preview(podOf(owner))).body.spec)).toEqual(onlyTheApp);
    // In a template, only field ownership shows which container the owner wrote.
    path = '/spec/template/spec/containers/0';
    const templated = await preview(deployment({ name: 'templated-drain', namespace }));
    expect(envOf(podSpecOf(templated.body))).toEqual(onlyTheApp);
  });
});
