/** The real OpenTofu and its providers. Each run is slow, so the tests are the steps of one folder's history. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { RECORD_ANNOTATION } from '../../src/workload/names.ts';
import {
  type ControlPlane,
  createNamespace,
  installWebhook,
  type KubeObject,
  labelNamespace,
  observed,
  ourEvents,
  POD_RULE,
  podSpecOf,
  podsOf,
  policyText,
  revisionsOf,
  rolledOut,
  runCli,
  type SimulatedNodes,
  simulateNodes,
  startControlPlane,
  startGuard,
  strategyOf,
  tempDir,
  WORKLOAD_KINDS,
  type WorkloadKind,
  waitFor,
  workload,
} from '../support/index.ts';
import { addressOf, manifestResource, OpenTofu, type Resource, typedResource } from '../support/opentofu.ts';
import { builtRelease, RELEASES } from '../support/releases.ts';
import { describeWith } from '../support/suite.ts';

const at = (namespace: string, name: string, kind: WorkloadKind = 'Deployment', replicas = 2) =>
  workload(kind, { namespace, name, replicas });
const eachKind = (namespace: string, name: string) => WORKLOAD_KINDS.map((kind) => at(namespace, name, kind));

/** Under the built-in policy. */
const FRESH = [...eachKind('fresh', 'manifest'), ...eachKind('fresh', 'typed'), at('fresh', 'manager-terraform-shop')];
const [MANIFEST, , , TYPED] = FRESH;
/** Nothing tells its field manager from any other client's. */
const UNKNOWN = at('fresh', 'manager-shop');
const CHART = at('fresh', 'chart');
/** Under `target: pod`. */
const VIA_PODS = [at('pods', 'manifest'), at('pods', 'typed', 'StatefulSet'), at('pods', 'manager-shop')];
/** Created under a release that gave them values. */
const OLD_MANIFESTS = [at('old', 'manifest', 'Deployment', 4), at('old', 'manifest', 'StatefulSet')];
const OLD_TYPED = eachKind('old', 'typed');
const [KEPT, REVERTED] = OLD_MANIFESTS;

const imageOf = (version: number) => `example.com/app:${version}`;

function withImage(object: KubeObject, version: number): KubeObject {
  const copy = structuredClone(object);
  podSpecOf(copy).containers[0].image = imageOf(version);
  return copy;
}

function resourceOf(object: KubeObject, version: number): Resource {
  const manifest = withImage(object, version);
  const { name } = object.metadata;
  if (name === 'typed') return typedResource(manifest);
  // With no webhook too, the provider fails on a DaemonSet's generation annotation, unless its annotations change.
  if (object.kind === 'DaemonSet') manifest.metadata.annotations = { version: `${version}` };
  const manager = /^manager-(.*)/.exec(name)?.[1];
  return manifestResource(manifest, { field_manager: { name: manager, force_conflicts: true } });
}

function releaseOf(version: number): Resource {
  const chart = tempDir({
    'Chart.yaml': `apiVersion: v2\nname: chart\nversion: ${version}.0.0\n`,
    'templates/workload.yaml': JSON.stringify(withImage(CHART, version)),
  });
  return { type: 'helm_release', name: 'chart', body: { name: 'chart', namespace: 'fresh', chart, wait: false } };
}

const timingsOf = (spec: KubeObject) => [spec.containers[0].lifecycle?.preStop, spec.terminationGracePeriodSeconds];
const OURS = [{ sleep: { seconds: 5 } }, 35];
const NONE = [undefined, 30];
const SUCCESS = { code: 0, errors: [] };
const EMPTY = { ...SUCCESS, planned: [] };

describeWith(['control-plane', 'tofu', 'releases'], 'OpenTofu', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let tofu: OpenTofu;
  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    nodes = await simulateNodes(plane, 2);
    tofu = new OpenTofu(plane);
    const webhooks = {
      fresh: {},
      pods: {
        policy: policyText({ defaults: { target: 'pod' } }),
        extraRules: [POD_RULE],
      },
      old: { program: builtRelease(RELEASES[0]).program },
    };
    for (const [name, options] of Object.entries(webhooks)) {
      await createNamespace(plane, 'enforce', { name, labels: { webhook: name } });
      await installWebhook(plane, { ...options, name, namespaceLabels: { webhook: name } });
    }
  });
  afterAll(() => plane?.stop());

  const ALL = [...FRESH, UNKNOWN, ...VIA_PODS, ...OLD_MANIFESTS, ...OLD_TYPED];
  const releases = { 1: releaseOf(1), 2: releaseOf(2) };
  function apply(version: 1 | 2) {
    const resources = ALL.map((object) => resourceOf(object, object === UNKNOWN ? 1 : version));
    return tofu.apply([...resources, releases[version]]);
  }
  /** Applies a third image to a few, and plans them again. */
  async function applyAndPlan(objects: KubeObject[]) {
    const resources = objects.map((object) => resourceOf(object, 3));
    return { applied: await tofu.apply(resources, resources), plan: await tofu.plan(resources) };
  }
  const live = (object: KubeObject) => plane.api.get(object);
  const timings = async (object: KubeObject) => timingsOf(podSpecOf(await live(object)));
  const cli = (...args: string[]) => runCli(args, { env: { KUBECONFIG: plane.kubeconfig } });
  const kubectlOn = ({ kind, metadata }: KubeObject, ...args: string[]) =>
    plane.kubectl([...args, `${kind}/${metadata.name}`, '-n', metadata.namespace]);

  async function expectNothingOfOurs(objects: KubeObject[]) {
    for (const object of objects) {
      const { metadata, spec } = await live(object);
      expect(timingsOf(spec.template.spec), addressOf(object)).toEqual(NONE);
      expect(JSON.stringify([metadata.annotations, spec]), addressOf(object)).not.toContain(RECORD_ANNOTATION);
    }
  }

  async function expectValuesInPods(objects: KubeObject[], expected = OURS) {
    for (const object of objects) {
      const pods = await podsOf(plane.api, await rolledOut(plane.api, await live(object)));
      const running = pods.filter(({ metadata }) => !metadata.deletionTimestamp);
      const given = running.map(({ spec }) => [...timingsOf(spec), spec.topologySpreadConstraints?.length]);
      expect(given, addressOf(object)).toEqual([
        [...expected, 1],
        [...expected, 1],
      ]);
    }
  }

  it('creates every kind, and only a chart and the Pods under target: pod get values', async () => {
    expect(await apply(1)).toMatchObject(SUCCESS);
    await expectNothingOfOurs([...FRESH, ...VIA_PODS]);
    await expectValuesInPods(VIA_PODS);
    for (const object of [CHART, ...OLD_MANIFESTS, ...OLD_TYPED]) expect(await timings(object)).toEqual(OURS);
  });

  it('says why, in the warning, audit and explain, and adopt restarts nothing', async () => {
    const [warned, audited, explained, adopted] = await Promise.all([
      kubectlOn(TYPED, 'patch', '-p', '{"metadata":{"labels":{"a":"b"}}}', '--dry-run=server'),
      cli('audit', '--cluster', '-n', 'fresh', '--format', 'json'),
      cli('explain', 'deploy/manifest', '-n', 'fresh'),
      cli('adopt', '-n', 'fresh', '--yes'),
    ]);
    for (const text of [warned.stderr, explained.stdout, adopted.stdout])
      expect(text.replace(/\s+/g, ' ')).toMatch(/Terraform would fail or show a diff; set target: pod/);
    const found = JSON.parse(audited.stdout).workloads.filter(({ findings }) =>
      findings.some(({ code }) => code === 'terraform-managed'),
    );
    expect(found.map(({ name }) => name).sort()).toEqual(FRESH.map(({ metadata }) => metadata.name).sort());
    for (const object of FRESH) expect((await live(object)).spec.template.metadata.annotations).toBeUndefined();
  });

  it('restarts nothing after an upgrade, though typed resources with our values still show a diff', async () => {
    await labelNamespace(plane, 'old', { webhook: 'fresh' });
    expect(await apply(1)).toEqual({ ...SUCCESS, planned: OLD_TYPED.map(addressOf).sort() });
    for (const object of OLD_TYPED) {
      expect(await timings(object)).toEqual(OURS);
      expect(await revisionsOf(plane.api, await observed(plane.api, await live(object)))).toHaveLength(1);
    }
  });

  it('changes every image, and then plans nothing', async () => {
    expect(await apply(2)).toMatchObject(SUCCESS);
    expect(await tofu.plan()).toEqual(EMPTY);
    await expectNothingOfOurs([...FRESH, ...VIA_PODS, ...OLD_TYPED]);
    for (const object of [CHART, ...OLD_MANIFESTS]) expect(await timings(object)).toEqual(OURS);
    expect(podSpecOf(await live(CHART)).containers[0].image).toBe(imageOf(2));
    await expectValuesInPods(VIA_PODS.slice(0, 2));
    // Under an unknown name, the default grace that the provider sends back counts as the author's, and so gets no sleep.
    await expectValuesInPods(VIA_PODS.slice(2), NONE);
  });

  it('adds and removes nothing at a rollout restart, and the guard moves only a surge that is still ours', async () => {
    const restarted = [MANIFEST, KEPT];
    for (const object of restarted) await rolledOut(plane.api, await live(object));
    await startGuard(plane, { policy: policyText({ defaults: { guard: { stalledSeconds: 1, unreadySeconds: 1 } } }) });
    const release = nodes.keepUnready(
      ({ metadata }) => 'kubectl.kubernetes.io/restartedAt' in (metadata.annotations ?? {}),
    );
    for (const object of restarted) await kubectlOn(object, 'rollout', 'restart');
    const event = (namespace: string, reason: string) =>
      waitFor(reason, async () =>
        (await ourEvents(plane.api, namespace)).find(
          (one) => one.reason === reason && one.involvedObject.name === 'manifest',
        ),
      );
    await event('fresh', 'RolloutStalled');
    await event('old', 'SurgeYielded');
    const maxUnavailable = async () => strategyOf(await live(KEPT)).rollingUpdate.maxUnavailable;
    expect(await maxUnavailable()).toBe('25%');
    release();
    await expectNothingOfOurs([MANIFEST]);
    expect(await timings(KEPT)).toEqual(OURS);
    await waitFor('the annotation to go', async () => !(await live(KEPT)).metadata.annotations['steadyroll.dev/guard']);
    // Nothing is added to a workload that OpenTofu manages, so the surge does not return.
    expect(await maxUnavailable()).toBe('25%');
  });

  it('lets revert take out the values that kubernetes_manifest has been sending back', async () => {
    expect(await cli('revert', 'sts/manifest', '-n', 'old', '--yes')).toMatchObject({ code: 0 });
    await expectNothingOfOurs([REVERTED]);
  });

  it('gives the values to a workload that moves to kubectl', async () => {
    const moves = [[MANIFEST, '--server-side', '--force-conflicts'], [TYPED]] as [KubeObject, ...string[]][];
    for (const [object, ...flags] of moves) {
      await plane.kubectl(['apply', '-f', '-', ...flags], { stdin: JSON.stringify(withImage(object, 9)) });
      expect(await timings(object)).toEqual(OURS);
    }
  });

  it('takes those back, and applies cleanly after the restart, the yield and the revert', async () => {
    const { applied, plan } = await applyAndPlan([MANIFEST, TYPED, KEPT, REVERTED]);
    expect([applied, plan]).toMatchObject([SUCCESS, EMPTY]);
    await expectNothingOfOurs([TYPED, REVERTED]);
    expect(await timings(MANIFEST)).toEqual(OURS);
  });

  it('stores the write but reports an error for a hook in place of our sleep, and under an unknown name', async () => {
    const hook = { exec: { command: ['quit'] } };
    const hooked = structuredClone(KEPT);
    podSpecOf(hooked).containers[0].lifecycle = { preStop: hook };
    const { applied, plan } = await applyAndPlan([hooked, UNKNOWN]);
    for (const object of [KEPT, UNKNOWN])
      expect(applied.errors).toContainEqual(expect.stringMatching(`inconsistent result.*${addressOf(object)}`));
    expect((await timings(KEPT))[0]).toEqual(hook);
    expect(podSpecOf(await live(UNKNOWN)).containers[0].image).toBe(imageOf(3));
    expect(plan).toEqual(EMPTY);
  });
});
