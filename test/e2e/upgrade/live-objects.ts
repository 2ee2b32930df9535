/**
 * A release is installed by its own chart, and admits workloads. Its policy is then edited, so that anything planned
 * anew would show, and `helm upgrade --reset-then-reuse-values` brings this build.
 */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CHART_DIR, renderChart } from '../../support/chart-render.ts';
import { type Replica, startReplicaOf } from '../../support/chart-replica.ts';
import { LOOPBACK_SERVICES, proxyService } from '../../support/chart-service.ts';
import {
  admissionSettled,
  type ControlPlane,
  createNamespace,
  freePort,
  type KubeObject,
  kubernetesDefaults,
  PROGRAM,
  podSpecOf,
  settingsOf,
  startControlPlane,
  WORKLOAD_KINDS,
  waitFor,
  workload,
} from '../../support/index.ts';
import type { Release } from '../../support/releases.ts';
import { App, type Edit, image, inContainer, inPod, label, mainContainer } from '../updates/app.ts';
import {
  type Client,
  clientSideApply,
  helm3,
  helm4,
  helm4ServerSide,
  patch,
  replace,
  serverSideApply,
} from '../updates/clients.ts';
import { expectNoDrift } from '../updates/no-drift.ts';
import { expectRevision, helmRollback, redeploy, undo } from '../updates/rollbacks.ts';
import { expectKept, fieldsOf, keysOf, outputOf } from './promises.ts';

const OWN = 'steadyroll-system';
const HOST = `steadyroll.${OWN}.svc`;
const CONFIGURATION = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/steadyroll';
const SECRET = `/api/v1/namespaces/${OWN}/secrets/steadyroll-certificates`;

/** Of the workloads' own container. The name is what makes a flag safe to append for that profile. */
const ARGS = ['sidekiq'];
const OWN_HOOK = { exec: { command: ['/quit'] } };
/** Differs from the release's first policy in every value. */
const EDITED_POLICY = {
  defaults: {
    surge: { deployment: 2, daemonSet: 2 },
    spread: { maxSkew: 2 },
    shutdown: { graceSeconds: 90, preStopSeconds: 10, drain: { env: 'STOP_SECONDS' } },
  },
};
const longerGrace: Edit = ({ metadata }) => {
  metadata.annotations = { 'steadyroll.dev/grace-seconds': '70' };
};

const HISTORIES = [
  { client: clientSideApply, way: 'kubectl rollout undo', rollBack: undo },
  { client: serverSideApply, way: 'the old manifest', rollBack: redeploy },
  { client: replace, way: 'the old manifest', rollBack: redeploy },
  { client: helm3, way: 'helm rollback', rollBack: helmRollback(3) },
  { client: helm4, way: 'helm rollback', rollBack: helmRollback(4) },
];
/** Those that merge the owner's hook with our sleep. */
const MERGING_CLIENTS = [clientSideApply, serverSideApply, helm3];

/** The release's ways to pass a drain: a variable, a flag, and each of its profiles. */
async function drainsOf({ program }: Release): Promise<Record<string, KubeObject>> {
  const prefix = '.defaults.shutdown.drain.profile: ';
  const keys = keysOf(JSON.parse(await outputOf(program, 'policy', 'schema')));
  const values = keys.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  const profiles = values.filter((value) => value !== 'string');
  expect(profiles).not.toEqual([]);
  return {
    env: { env: 'DRAIN_SECONDS' },
    arg: { arg: '--drain={seconds}s' },
    ...Object.fromEntries(profiles.map((profile) => [profile, { profile }])),
  };
}

export function liveObjects(build: () => Release): void {
  let plane: ControlPlane;
  let replica: Replica;
  let guard: Replica;
  let drains: Record<string, KubeObject>;
  let before: { certificates: KubeObject; report: string[] };
  /** Each test has workloads of its own, so that it meets them as the release left them. */
  const preparations: (() => Promise<unknown>)[] = [];

  function itAfter<Left>(title: string, prepare: () => Promise<Left>, check: (left: Left) => Promise<void>): void {
    let left: Left;
    preparations.push(async () => {
      left = await prepare();
    });
    it.concurrent(title, () => check(left));
  }

  const helmUpgrade = (chart: string, flags: string[], values = {}) =>
    plane.helm(4, ['upgrade', 'steadyroll', chart, '-n', OWN, ...flags, '-f', '-'], { stdin: JSON.stringify(values) });

  /** As a rollout does: the new replica is ready before the old one stops. */
  async function rollTo(program: string): Promise<void> {
    const next = await startReplicaOf(plane, OWN, 'steadyroll', program);
    await replica?.daemon.stop();
    replica = next;
    await admissionSettled(plane);
  }

  async function certificates() {
    const bundles = (await plane.api.get(CONFIGURATION)).webhooks.map(({ clientConfig }) => clientConfig.caBundle);
    const served = await replica.servedCertificate(HOST, Buffer.from(bundles[0], 'base64').toString());
    const { metadata, data } = await plane.api.get(SECRET);
    return { uid: metadata.uid, data, bundles: new Set(bundles), served: served.fingerprint256 };
  }

  const reportBy = async (program: string) =>
    fieldsOf(
      JSON.parse(await outputOf(program, 'audit', '--cluster', '--format=json', '--kubeconfig', plane.kubeconfig)),
    );

  /** One workload for each drain, of each kind in turn. With no node and no replica, none has a pod. */
  async function deploy(client: Client, { optedIn = true, pod = {} } = {}): Promise<App> {
    const namespace = await createNamespace(plane, optedIn ? 'enforce' : undefined);
    const manifests = Object.keys(drains).map((name, index) => {
      const kind = WORKLOAD_KINDS[index % WORKLOAD_KINDS.length];
      return workload(kind, { name, namespace, replicas: 0, pod, container: { args: ARGS } });
    });
    const app = new App(plane, client, namespace, manifests);
    await app.deploy();
    if (optedIn) await expectDrains(app);
    return app;
  }

  async function expectDrains(app: App): Promise<void> {
    for (const object of await app.live()) {
      const { env = [], args } = mainContainer(object);
      expect(env.length + args.length, `the release's drain in ${object.metadata.name}`).toBe(ARGS.length + 1);
    }
  }

  async function expectNothingOfOurs(app: App): Promise<void> {
    await app.expectSettings(kubernetesDefaults);
    for (const object of await app.live()) expect(mainContainer(object).args).toEqual(ARGS);
    expect(JSON.stringify(await app.templates())).not.toContain('steadyroll');
  }

  async function expectGrace(app: App, seconds: number): Promise<void> {
    for (const object of await app.live()) expect(settingsOf(object).grace, object.metadata.name).toBe(seconds);
  }

  beforeAll(async () => {
    const release = build();
    drains = await drainsOf(release);
    plane = await startControlPlane({ controllerManager: true, apiServerArgs: [LOOPBACK_SERVICES] });
    const overrides = Object.entries(drains).map(([name, drain]) => ({
      match: { names: [name] },
      shutdown: { drain },
    }));
    const values = {
      webhook: { failurePolicy: 'Fail', timeoutSeconds: 30 },
      listen: { port: await freePort(), metricsPort: await freePort() },
      service: { port: await freePort() },
    };
    await helmUpgrade(release.chart, ['--install', '--create-namespace'], { ...values, policy: { overrides } });
    await proxyService(plane, `/api/v1/namespaces/${OWN}/services/steadyroll`, () => (replica ? [replica] : []));
    await rollTo(release.program);
    await Promise.all(preparations.map((prepare) => prepare()));

    await helmUpgrade(release.chart, [], { ...values, policy: EDITED_POLICY });
    before = { certificates: await certificates(), report: await reportBy(release.program) };
    await helmUpgrade(CHART_DIR, ['--reset-then-reuse-values']);
    await rollTo(PROGRAM);
    guard = await startReplicaOf(plane, OWN, 'steadyroll-guard');
  });
  afterAll(() => plane?.stop());

  it('every field of the JSON report on the cluster', async () => expectKept(before.report, await reportBy(PROGRAM)));

  it('the guard is on, with its defaults and behind its fence', async () => {
    const { args, resources } = guard.pod.spec.containers[0];
    expect(args).not.toContain('--dry-run');
    expect(resources).toEqual(podSpecOf((await renderChart()).guard.one('Deployment')).containers[0].resources);
    expect(await guard.metric('steadyroll_guard_workloads{')).toBeGreaterThan(0);
    const target = `/apis/apps/v1/namespaces/${OWN}/deployments/steadyroll`;
    const api = plane.clientFor(await plane.serviceAccountToken(OWN, 'steadyroll-guard'));
    plane.onStop(() => api.close());
    const isFenced = (error) => error.message.includes('ValidatingAdmissionPolicy');
    await waitFor('the fence', () => api.patch(target, {}, { dryRun: true }).then(() => false, isFenced));
  });

  for (const { client, way, rollBack } of HISTORIES) {
    itAfter(
      `${client.name}: no restart, and an exact rollback to each revision by ${way}`,
      // Revision n runs image n. The first is older than the opt-in, and the other two have different values of ours.
      async () => {
        const app = await deploy(client, { optedIn: false });
        const history = [await app.templates()];
        await app.setMode('enforce');
        for (const edits of [[image(2)], [image(3), longerGrace]]) {
          await app.revisions();
          await app.deploy(...edits);
          await expectDrains(app);
          history.push(await app.templates());
        }
        await expectGrace(app, 70);
        return { app, history };
      },
      async ({ app, history }) => {
        if (client === serverSideApply) await expectNoDrift(app);
        await app.expectNoRestart(() => app.deploy());
        await app.expectNoRestart(() => app.deploy(label('a')));
        for (const revision of [2, 1, 3]) {
          await expectRevision(app, history[revision - 1], () => rollBack(app, revision));
        }
      },
    );
  }

  itAfter(
    'the next rollout follows the reused policy, with nothing left of the earlier one',
    () => deploy(serverSideApply),
    async (app) => {
      await app.deploy(image(2));
      await expectGrace(app, EDITED_POLICY.defaults.shutdown.graceSeconds);
      for (const object of await app.live()) {
        expect(mainContainer(object)).toMatchObject({ args: ARGS, env: [{ name: 'STOP_SECONDS' }] });
      }
    },
  );

  for (const client of MERGING_CLIENTS) {
    itAfter(
      `${client.name}: the owner's hook replaces its sleep`,
      () => deploy(client),
      async (app) => {
        await app.deploy(inContainer({ lifecycle: { preStop: OWN_HOOK } }));
        for (const object of await app.live()) expect(settingsOf(object).preStop).toEqual({ app: OWN_HOOK });
      },
    );
  }

  itAfter(
    'a claim that it noted outlasts the next rollout',
    async () => {
      const app = await deploy(patch);
      await app.deploy(inPod({ terminationGracePeriodSeconds: 30 }));
      return app;
    },
    async (app) => {
      await app.deploy(image(2));
      await expectGrace(app, 30);
    },
  );

  itAfter(
    "a Helm 3 chart's grace that it deferred still waits for the next rollout",
    async () => {
      const app = await deploy(helm3, { pod: { terminationGracePeriodSeconds: 30 } });
      app.client = helm4ServerSide;
      await app.deploy();
      return app;
    },
    async (app) => {
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.deploy(image(2));
      await expectGrace(app, 30);
    },
  );

  itAfter(
    'withdraw mode takes its values out at the next rollout',
    () => deploy(serverSideApply),
    async (app) => {
      await app.setMode('withdraw');
      await app.expectNoRestart(() => app.touch());
      await app.deploy(image(2));
      await expectNothingOfOurs(app);
    },
  );

  itAfter(
    'revert takes out its values and its records',
    () => deploy(clientSideApply),
    async (app) => {
      await outputOf(PROGRAM, 'revert', '-n', app.namespace, '--yes', '--kubeconfig', plane.kubeconfig);
      await expectNothingOfOurs(app);
      expect(JSON.stringify(await app.live())).not.toContain('steadyroll');
    },
  );

  // Last, when the new replica has had time to replace it.
  it('the certificate Secret is kept, trusted and served', async () => {
    expect(await certificates()).toEqual(before.certificates);
  });
}
