/** Our values, once another controller, a backup, an editor or an old client has carried them somewhere else. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  container,
  type KubeObject,
  kubernetesDefaults,
  pathOf,
  podSpecOf,
  removeDir,
  revisionsOf,
  runCli,
  runOk,
  settingsOf,
  sleepHook,
  tempDir,
  tool,
  waitFor,
} from '../../support/index.ts';
import { type App, image, inContainer, inPod, label, mainContainer, strategy } from './app.ts';
import { clientSideApply, helm3, serverSideApply } from './clients.ts';
import { expectNoDrift } from './no-drift.ts';
import { firstSettings, secondSettings } from './policies.ts';
import type { World } from './world.ts';

const APPLIERS = [clientSideApply, serverSideApply];
const QUIT = { exec: { command: ['/quit'] } };

/** Reads each workload, edits it and writes it back whole, as an editor or a typed client does. */
async function rewrite(app: App, edit: (live: KubeObject) => unknown, fieldManager?: string): Promise<void> {
  for (const live of await app.live()) {
    delete live.metadata.resourceVersion;
    edit(live);
    await app.plane.api.replace(live, { fieldManager });
  }
}

async function expectHookAccepted(app: App, name = 'app'): Promise<void> {
  const patch = { spec: { template: { spec: { containers: [{ name, lifecycle: { preStop: QUIT } }] } } } };
  for (const manifest of app.manifests) {
    const live = await app.plane.api.patch(manifest, patch, { fieldManager: 'kubectl-patch' });
    expect(settingsOf(live).preStop).toEqual({ [name]: QUIT });
  }
}

export function copies(world: World): void {
  operators(world);
  backups(world);
  containers(world);
  exportsAndResets(world);
  replacements(world);
}

function operators(world: World): void {
  /** The parts that Flagger's Deployment controller copies from the canary, at creation and at each promotion. */
  const copyOf = ({ spec: { strategy, template } }: KubeObject, id: string): KubeObject => ({
    strategy,
    template: {
      metadata: { labels: { app: 'primary' }, annotations: { ...template.metadata.annotations, 'flagger-id': id } },
      spec: template.spec,
    },
  });

  it.concurrent("an operator's copy keeps our values, at promotion too, and spreads its own pods", async () => {
    const app = await world.deploy(serverSideApply, { kinds: ['Deployment'] });
    const { api } = app.plane;
    const { namespace } = app;
    const owner = await api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'canary', namespace } });
    const ownerReferences = [
      { apiVersion: 'v1', kind: 'ConfigMap', name: 'canary', uid: owner.metadata.uid, controller: true },
    ];
    const [canary] = await app.live();
    let primary = await api.create(
      {
        ...app.manifests[0],
        metadata: { name: 'primary', namespace, ownerReferences, annotations: canary.metadata.annotations },
        spec: { replicas: 0, selector: { matchLabels: { app: 'primary' } }, ...copyOf(canary, '1') },
      },
      { userAgent: 'flagger' },
    );
    expect(settingsOf(primary)).toEqual(firstSettings(primary));

    const promote = async (id: string) => {
      const spec = { ...primary.spec, ...copyOf((await app.live())[0], id) };
      const metadata = { ...primary.metadata, annotations: {}, resourceVersion: undefined };
      primary = await api.replace({ ...primary, metadata, spec }, { userAgent: 'flagger' });
    };
    await app.deploy(image(2));
    await promote('2');
    expect(settingsOf(primary)).toEqual(firstSettings(primary));
    const revisions = await revisionsOf(api, primary);
    await promote('2');
    expect(await revisionsOf(api, primary)).toEqual(revisions);

    await app.sendTo('second');
    await app.deploy(image(3));
    await promote('3');
    expect(settingsOf(primary)).toEqual(secondSettings(primary));
    await app.deploy(inContainer({ lifecycle: { preStop: QUIT } }));
    await promote('4');
    expect(settingsOf(primary).preStop).toEqual({ app: QUIT });
  });

  it.concurrent("a clone under another name spreads its own pods, not the original's", async () => {
    const app = await world.deploy(serverSideApply, { kinds: ['Deployment'] });
    const [{ apiVersion, kind, spec }] = await app.live();
    spec.template.metadata.labels = { app: 'clone' };
    spec.selector = { matchLabels: { app: 'clone' } };
    const metadata = { name: 'clone', namespace: app.namespace };
    const clone = await app.plane.api.create({ apiVersion, kind, metadata, spec }, { fieldManager: 'kubectl-create' });
    expect(settingsOf(clone).spread).toEqual(firstSettings(clone).spread);
  });
}

function backups(world: World): void {
  const withoutIdentity = ({ uid, resourceVersion, managedFields, ownerReferences, ...metadata }: KubeObject) =>
    metadata;
  const RESTORERS: Record<string, (object: KubeObject) => KubeObject> = {
    velero: ({ status, ...object }) => {
      const labels = { ...object.metadata.labels, 'velero.io/restore-name': 'nightly' };
      return { ...object, metadata: { ...object.metadata, labels } };
    },
    'kubectl-create': (object) => object,
  };

  for (const [fieldManager, prepare] of Object.entries(RESTORERS)) {
    for (const mode of ['none', 'enforce'] as const) {
      const past = mode === 'none' ? 'that has not rolled since the opt-in' : 'of an earlier policy';
      it.concurrent(`${fieldManager} restores a workload ${past} as it was stored`, async () => {
        const source = await world.deploy(serverSideApply, { mode });
        const { api } = source.plane;
        await source.revisions();
        const sets = await api.list(`/apis/apps/v1/namespaces/${source.namespace}/replicasets`);
        const backup = [
          ...sets.map((set) => ({ ...set, apiVersion: 'apps/v1', kind: 'ReplicaSet' })),
          ...(await source.live()),
        ];

        const target = await world.draft(serverSideApply, { webhook: 'second' });
        for (const object of backup) {
          const metadata = { ...withoutIdentity(object.metadata), namespace: target.namespace };
          await api.create(prepare({ ...object, metadata }), { fieldManager });
        }
        expect((await target.live()).map(({ spec }) => spec)).toEqual((await source.live()).map(({ spec }) => spec));
        expect(await revisionsOf(api, target.manifests[0])).toEqual(sets.map(({ metadata }) => metadata.name));
        await target.kubectl('set image', 'app=example.com/app:2');
        await target.expectSettings(secondSettings);
      });
    }
  }

  it.concurrent('a manifest with a stale revision stamp is a first deploy like any other', async () => {
    const app = await world.deploy(clientSideApply, { annotations: { 'deployment.kubernetes.io/revision': '7' } });
    await app.expectSettings(firstSettings);
  });
}

function containers(world: World): void {
  const proxy = container({ name: 'proxy', ports: undefined });
  const EDITS: Record<string, (pod: KubeObject) => unknown> = {
    'renamed, with another put in front': (pod) => {
      pod.containers = [proxy, { ...pod.containers[0], name: 'server' }];
    },
    copied: (pod) => pod.containers.push({ ...pod.containers[0], name: 'server', ports: undefined }),
    'made an init container': (pod) => {
      Object.assign(pod, { initContainers: pod.containers, containers: [container({ name: 'server' })] });
    },
  };
  for (const [title, edit] of Object.entries(EDITS)) {
    it.concurrent(`a container ${title} leaves nothing of ours behind`, async () => {
      const app = await world.deploy(clientSideApply);
      await rewrite(app, (live) => edit(podSpecOf(live)), 'kubectl-edit');
      await expectHookAccepted(app, 'server');
      await app.expectSettings((live) => ({ ...firstSettings(live), grace: 30, env: {}, preStop: { server: QUIT } }));
    });
  }

  it.concurrent("a chart's new container keeps its own sleep, though it equals ours", async () => {
    const app = await world.deploy(helm3, { kinds: ['Deployment'] });
    await app.deploy((manifest) =>
      podSpecOf(manifest).containers.push({ ...proxy, lifecycle: { preStop: sleepHook(5) } }),
    );
    await app.setMode('withdraw');
    await app.kubectl('rollout restart');
    expect(settingsOf((await app.live())[0]).preStop).toEqual({ proxy: sleepHook(5) });
  });

  it.concurrent("the owner's hook is accepted while a finalizer holds the workload", async () => {
    const app = await world.draft(clientSideApply);
    await app.deploy(({ metadata }) => Object.assign(metadata, { finalizers: ['example.com/hold'] }));
    await app.kubectl('delete', '--wait=false');
    await expectHookAccepted(app);
    await app.kubectl('patch', '--type=merge', '--patch={"metadata":{"finalizers":null}}');
    await waitFor(
      'the deletion',
      async () => (await app.plane.api.request('GET', pathOf(app.manifests[0]))).status === 404,
    );
  });
}

function exportsAndResets(world: World): void {
  const exportOf = ({ apiVersion, kind, metadata: { name, namespace, annotations }, spec }: KubeObject) => ({
    apiVersion,
    kind,
    // With the controller's own stamp in it, a second server-side apply conflicts, with or without us.
    metadata: { name, namespace, annotations: { ...annotations, 'deployment.kubernetes.io/revision': undefined } },
    spec,
  });

  for (const client of APPLIERS) {
    it.concurrent(`${client.name}: our values in an export that is applied in place are still ours`, async () => {
      const app = await world.deploy(client);
      app.manifests = (await app.live()).map(exportOf);
      await app.deploy(image(2));
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectSettings(firstSettings);
      if (client === serverSideApply) await expectNoDrift(app);
      await expectHookAccepted(app);
    });

    it.concurrent(`${client.name}: a value that the owner edits in such an export is theirs`, async () => {
      const app = await world.deploy(client);
      app.manifests = (await app.live()).map(exportOf);
      await app.deploy(inPod({ terminationGracePeriodSeconds: 30 }));
      await app.kubectl('rollout restart');
      await app.expectSettings((live) => ({ ...firstSettings(live), grace: 30, preStop: {}, env: {} }));
    });
  }

  it.concurrent('defaults that the owner applied stay theirs after managedFields is reset', async () => {
    const app = await world.draft(serverSideApply, {
      kinds: ['Deployment'],
      pod: { terminationGracePeriodSeconds: 30 },
    });
    const { rollingUpdate } = kubernetesDefaults({ kind: 'Deployment' });
    await app.deploy(strategy({ rollingUpdate }));
    await app.kubectl('patch', '--type=merge', '--patch={"metadata":{"managedFields":[{}]}}');
    await app.kubectl('rollout restart');
    await app.expectSettings((live) => ({ ...firstSettings(live), rollingUpdate, grace: 30, preStop: {}, env: {} }));
  });

  it.concurrent('Helm 3: a chart that takes in the output of fix keeps it, once the namespace has left', async () => {
    const app = await world.deploy(helm3, { kinds: ['Deployment'], webhook: 'builtIn' });
    const { stdout } = await runCli(['fix', '-'], { stdin: JSON.stringify(app.manifests[0]) });
    app.manifests = [JSON.parse(stdout)];
    await app.expectNoRestart(async () => {
      await app.deploy();
      await app.setMode(undefined);
    });
    await app.kubectl('rollout restart');
    expect(settingsOf((await app.live())[0])).toMatchObject({ grace: 35, preStop: { app: sleepHook(5) } });
    await app.deploy(inContainer({ lifecycle: { preStop: QUIT } }));
    expect(settingsOf((await app.live())[0]).preStop).toEqual({ app: QUIT });
  });
}

function replacements(world: World): void {
  it.concurrent('after a client sends an empty strategy, surge is back at the next rollout, with no conflict', async () => {
    const app = await world.deploy(serverSideApply, { kinds: ['Deployment', 'DaemonSet'] });
    await app.expectNoRestart(() => rewrite(app, strategy({})));
    await app.expectSettings((live) => ({
      ...firstSettings(live),
      rollingUpdate: kubernetesDefaults(live).rollingUpdate,
    }));
    await app.deploy(image(2));
    await app.expectSettings(firstSettings);
    await rewrite(app, strategy({}));
    await app.deploy(strategy({ rollingUpdate: { maxUnavailable: 2 } }));
    for (const live of await app.live()) expect(settingsOf(live).rollingUpdate.maxUnavailable).toBe(2);
  });

  it.concurrent("a patch that puts the manifest's own pod spec in place restarts nothing", async () => {
    const app = await world.deploy(clientSideApply);
    const patch = [{ op: 'replace', path: '/spec/template/spec', value: podSpecOf(app.manifests[0]) }];
    await app.expectNoRestart(() => app.kubectl('patch', '--type=json', `--patch=${JSON.stringify(patch)}`));
  });

  it.concurrent('an old client that drops the fields which it does not know restarts nothing', async () => {
    const app = await world.deploy(serverSideApply);
    const asOldClient = (live: KubeObject) => {
      for (const entry of podSpecOf(live).topologySpreadConstraints ?? []) delete entry.matchLabelKeys;
      delete mainContainer(live).lifecycle.preStop.sleep;
    };
    await app.expectNoRestart(() => rewrite(app, asOldClient));
    await rewrite(app, (live) => [asOldClient(live), image(2)(live)]);
    await app.expectSettings(firstSettings);
  });

  for (const [binary, rolled] of [
    ['oc', false],
    ['kubectl-1.34', false],
    ['kc', true],
  ] as const) {
    it.concurrent(`rollout undo by a binary named ${binary} is exact, to a revision that we never saw`, async () => {
      const app = await world.deploy(clientSideApply, { mode: 'none' });
      const first = await app.templates();
      await app.revisions();
      await app.deploy(image(2));
      await app.revisions();
      await app.setMode('enforce');
      if (rolled) await app.deploy(image(3));
      const revisions = await app.revisions();

      const dir = tempDir();
      symlinkSync(tool('kubectl'), join(dir, binary));
      const names = app.manifests.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
      const where = [`--kubeconfig=${app.plane.kubeconfig}`, `--cache-dir=${dir}`, `--namespace=${app.namespace}`];
      await runOk(join(dir, binary), ['rollout', 'undo', ...names, '--to-revision=1', ...where]).finally(() =>
        removeDir(dir),
      );
      expect(await app.templates()).toEqual(first);
      expect(await app.revisions()).toEqual(revisions);
    });
  }
}
