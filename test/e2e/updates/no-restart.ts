/** A write that leaves the owner's pod template alone creates no revision. */
import { expect, it } from 'vitest';
import {
  builtInSettings,
  type KubeObject,
  kubernetesDefaults,
  podsOf,
  runCli,
  settingsOf,
  waitFor,
} from '../../support/index.ts';
import { type App, type Edit, image, inPod, label } from './app.ts';
import { CLIENTS, clientSideApply, helm3, helm4, helm4ServerSide, replace, serverSideApply } from './clients.ts';
import { firstSettings } from './policies.ts';
import type { World } from './world.ts';

const scale: Edit = ({ kind, spec }) => {
  if (kind !== 'DaemonSet') spec.replicas += 1;
};

const MOVES = [
  [clientSideApply, serverSideApply],
  [serverSideApply, clientSideApply],
  [replace, clientSideApply],
  [replace, serverSideApply],
  [helm3, helm4],
  [helm3, helm4ServerSide],
] as const;

export function noRestart(world: World): void {
  for (const client of CLIENTS) {
    it.concurrent(`${client.name}: after the opt-in`, async () => {
      const app = await world.deploy(client, { mode: 'none' });
      await app.setMode('enforce');
      await app.expectNoRestart(() => app.deploy());
      const { stderr } = await app.expectNoRestart(() => app.deploy(label('a'), scale));
      expect(stderr).toMatch(/next rollout/);
      await app.expectSettings(kubernetesDefaults);
    });

    it.concurrent(`${client.name}: under the same policy, then under a new process with another`, async () => {
      const app = await world.deploy(client);
      const settled = await app.expectNoRestart(() => app.deploy(label('a')));
      expect(settled.stderr).not.toMatch(/next rollout/);
      await app.sendTo('second');
      await app.expectNoRestart(() => app.deploy());
      const { stderr } = await app.expectNoRestart(() => app.deploy(label('b'), scale));
      expect(stderr).toMatch(/next rollout/);
      await app.expectSettings(firstSettings);
    });
  }

  it.concurrent('kubectl annotate, label, and set image to the same image, after a policy edit', async () => {
    const app = await world.deploy(clientSideApply);
    await app.sendTo('second');
    await app.expectNoRestart(async () => {
      await app.kubectl('annotate', 'note=hello');
      await app.kubectl('label', 'team=a');
      await app.kubectl('set image', 'app=example.com/app:1');
    });
  });

  for (const [from, to] of MOVES) {
    it.concurrent(`a move from ${from.name} to ${to.name}`, async () => {
      const app = await world.deploy(from);
      await app.deploy(image(2));
      app.client = to;
      await app.expectNoRestart(() => app.deploy());
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectSettings(firstSettings);

      await app.deploy(inPod({ terminationGracePeriodSeconds: 50 }));
      await app.expectSettings((object) => ({
        ...firstSettings(object),
        grace: 50,
        env: { 'app.DRAIN_SECONDS': '20' },
      }));
    });

    it.concurrent(`a move from ${from.name} to ${to.name}, for a workload older than the opt-in`, async () => {
      const app = await world.deploy(from, { mode: 'none' });
      await app.setMode('enforce');
      app.client = to;
      await app.expectNoRestart(() => app.deploy());
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.kubectl('set image', 'app=example.com/app:2');
      await app.expectSettings(firstSettings);
    });
  }

  it.concurrent('a move from Helm 3 to 4, with a chart that writes the default grace itself', async () => {
    const app = await world.deploy(helm3, { webhook: 'builtIn', pod: { terminationGracePeriodSeconds: 30 } });
    // Helm 3 does not show who wrote the 30.
    await app.expectSettings(builtInSettings);
    await app.expectNoRestart(() => app.deploy(label('a')));
    app.client = helm4ServerSide;
    await app.expectNoRestart(() => app.deploy());
    await app.expectNoRestart(() => app.deploy(label('b')));
    await app.deploy(image(2));
    await app.expectSettings((object) => ({ ...builtInSettings(object), grace: 30, preStop: {} }));
  });

  for (const client of [clientSideApply, serverSideApply]) {
    it.concurrent(`a move from kubectl create to ${client.name}, with the default grace in the manifest`, async () => {
      const app = await world.deploy(replace, { webhook: 'builtIn', pod: { terminationGracePeriodSeconds: 30 } });
      await app.expectSettings(builtInSettings);
      app.client = client;
      await app.expectNoRestart(() => app.deploy());
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectNoRestart(() => app.kubectl('annotate', 'note=hello'));
      await app.kubectl('rollout restart');
      await app.expectSettings((object) => ({ ...builtInSettings(object), grace: 30, preStop: {} }));
      await app.expectNoRestart(() => app.deploy(label('b')));
    });
  }

  it.concurrent("a drain of a StatefulSet's pods after a policy edit leaves one revision", async () => {
    const { api } = world.plane;
    const app = await world.deploy(clientSideApply, { kinds: ['StatefulSet'], withPods: true });
    const [before] = await app.rolledOut();
    await app.sendTo('second');
    await app.deploy(label('a'));

    const evicted = await podsOf(api, before);
    await Promise.all(evicted.map((pod) => api.delete({ ...pod, apiVersion: 'v1', kind: 'Pod' })));
    const isNew = (pod: KubeObject) => evicted.every(({ metadata }) => metadata.uid !== pod.metadata.uid);
    await waitFor('three new pods', async () => (await podsOf(api, before)).filter(isNew).length === 3);

    const [{ status }] = await app.rolledOut();
    const revision = before.status.currentRevision;
    expect(status).toMatchObject({ currentRevision: revision, updateRevision: revision });
    for (const pod of await podsOf(api, before)) expect(pod.spec.terminationGracePeriodSeconds).toBe(60);
  });

  for (const owned of [true, false]) {
    it.concurrent(`an operator writes its Deployment back, ${owned ? 'as its controller' : 'with no owner reference'}`, async () => {
      const { api } = world.plane;
      const app = await world.draft(replace, { kinds: ['Deployment'] });
      if (owned) await giveController(app);
      const [desired] = app.manifests;
      await api.create(desired);
      // As operators do: keep the stored metadata, and assert the spec.
      const writeBack = () =>
        waitFor('a write-back', async () => api.replace({ ...(await api.get(desired)), spec: desired.spec }));
      await app.expectNoRestart(async () => {
        for (let pass = 0; pass < 5; pass++) expect((await writeBack()).metadata.generation).toBe(1);
      });
      await app.expectSettings(owned ? kubernetesDefaults : firstSettings);
    });
  }

  for (const client of CLIENTS) {
    it.concurrent(`${client.name}: the output of fix over the same values`, async () => {
      const app = await world.deploy(client, { webhook: 'builtIn' });
      const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: app.manifests });
      const { stdout, stderr, code } = await runCli(['fix', '-'], { stdin });
      expect(code, stderr).toBe(0);
      app.manifests = JSON.parse(stdout).items;
      for (const manifest of app.manifests) expect(settingsOf(manifest).grace).toBe(35);
      await app.expectNoRestart(() => app.deploy());
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectSettings(builtInSettings);
    });
  }
}

/** A real object, or the garbage collector would delete the workloads. */
export async function giveController(app: App): Promise<void> {
  const owner = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'database', namespace: app.namespace } };
  const { uid } = (await app.plane.api.create(owner)).metadata;
  app.edit(({ metadata }) => {
    metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'database', uid, controller: true }];
  });
}
