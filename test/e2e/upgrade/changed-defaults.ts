/**
 * A release admits workloads under its built-in policy, and gives them a value that this build withholds. This build then
 * takes its place: the value stays until the next rollout, and comes back with a rollback.
 */
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  builtInSettings,
  type ControlPlane,
  createNamespace,
  deployment,
  installWebhook,
  type KubeObject,
  kubernetesDefaults,
  type ManagedSettings,
  node,
  PROGRAM,
  settingsOf,
  sleepHook,
  startControlPlane,
  type WorkloadOptions,
} from '../../support/index.ts';
import type { Release } from '../../support/releases.ts';
import { App, image, label } from '../updates/app.ts';
import { type Client, clientSideApply, helm3, helm4, serverSideApply } from '../updates/clients.ts';
import { expectRevision, helmRollback, redeploy, undo } from '../updates/rollbacks.ts';

interface ChangedDefault {
  readonly title: string;
  readonly workload: WorkloadOptions;
  readonly before: Partial<ManagedSettings>;
  readonly after: Partial<ManagedSettings>;
  /** Where only some clients show what the change depends on. */
  readonly clients?: readonly Client[];
}

interface Cluster {
  readonly title: string;
  readonly nodeLabels: Record<string, string>;
  readonly changes: readonly ChangedDefault[];
}

const SLEEPS = { app: sleepHook(5) };
const { spread, rollingUpdate } = builtInSettings(deployment());
/** Argo CD's default sync is a client-side apply of a manifest with this annotation. */
const TRACKED = { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' };

const CLUSTERS: readonly Cluster[] = [
  {
    title: 'in any cluster',
    nodeLabels: {},
    changes: [
      {
        title: 'the sleep under a written grace',
        workload: { pod: { terminationGracePeriodSeconds: 45 } },
        before: { grace: 45, preStop: SLEEPS },
        after: { grace: 45, preStop: {} },
      },
      {
        title: 'the sleep under a written grace of 30',
        workload: { pod: { terminationGracePeriodSeconds: 30 } },
        before: { grace: 30, preStop: SLEEPS },
        after: { grace: 30, preStop: {} },
        clients: [clientSideApply, serverSideApply, helm4],
      },
      {
        title: "the sleep and our grace, beside a probe's own grace",
        workload: { container: { livenessProbe: { tcpSocket: { port: 8080 }, terminationGracePeriodSeconds: 40 } } },
        before: { grace: 35, preStop: SLEEPS },
        after: { grace: 30, preStop: {} },
      },
      {
        title: 'the spread of a workload that never runs two pods',
        workload: { replicas: 1, spec: { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } } },
        before: { spread },
        after: { spread: [] },
      },
      {
        title: 'a spread that Argo CD would show as drift',
        workload: { annotations: TRACKED, pod: { topologySpreadConstraints: [] } },
        before: { spread, rollingUpdate },
        after: { spread: [], rollingUpdate },
        clients: [clientSideApply],
      },
      {
        title: 'a surge that Argo CD would show as drift',
        workload: { annotations: TRACKED, spec: { strategy: { type: 'RollingUpdate' } } },
        before: { spread, rollingUpdate },
        after: { spread, rollingUpdate: kubernetesDefaults(deployment()).rollingUpdate },
        clients: [clientSideApply],
      },
    ],
  },
  {
    title: 'where Karpenter makes the nodes',
    nodeLabels: { 'karpenter.sh/nodepool': 'default' },
    changes: [{ title: 'the hostname spread', workload: {}, before: { spread }, after: { spread: [] } }],
  },
];

const HISTORIES = [
  { client: clientSideApply, rollBack: undo },
  { client: serverSideApply, rollBack: redeploy },
  { client: helm3, rollBack: helmRollback(3) },
  { client: helm4, rollBack: helmRollback(4) },
];

const expectSettings = (app: App, some: Partial<ManagedSettings>): Promise<void> =>
  app.expectSettings((live) => ({ ...settingsOf(live), ...some }));

function inCluster({ nodeLabels, changes }: Cluster, build: () => Release): void {
  const cases = changes.flatMap((change) =>
    HISTORIES.filter(({ client }) => change.clients?.includes(client) ?? true).map((history) => ({
      change,
      ...history,
    })),
  );
  let plane: ControlPlane;
  let left: { app: App; templates: KubeObject[] }[];

  /** The controller makes revisions with no replica too, which is much quicker. */
  async function deploy({ change, client }: (typeof cases)[number]) {
    const namespace = await createNamespace(plane, 'enforce');
    const app = new App(plane, client, namespace, [deployment({ replicas: 0, ...change.workload, namespace })]);
    await app.deploy();
    await expectSettings(app, change.before);
    return { app, templates: await app.templates() };
  }

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true });
    await plane.api.create(node({ name: 'node-1', labels: nodeLabels }));
    const webhook = await installWebhook(plane, { program: build().program });
    left = await Promise.all(cases.map(deploy));
    await webhook.restart({ program: PROGRAM });
  });
  afterAll(() => plane?.stop());

  for (const [index, { change, client, rollBack }] of cases.entries()) {
    it.concurrent(`${client.name}: ${change.title} is gone by the next rollout, and a rollback is exact`, async () => {
      const { app, templates } = left[index];
      await app.expectNoRestart(async () => {
        await app.deploy();
        await app.deploy(label('a'));
        await app.touch();
      });

      await app.deploy(image(2));
      await expectSettings(app, change.after);
      expect(await app.revisions()).toHaveLength(2);

      await expectRevision(app, templates, () => rollBack(app, 1));
      await app.expectNoRestart(() => app.touch());
    });
  }
}

export function changedDefaults(build: () => Release): void {
  for (const cluster of CLUSTERS) describe(cluster.title, () => inCluster(cluster, build));
}
