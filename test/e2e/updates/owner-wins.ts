/** Whatever the owner writes later wins, and the write is accepted. */
import { expect, it } from 'vitest';
import {
  container,
  type KubeObject,
  kubernetesDefaults,
  podSpecOf,
  podsOf,
  sleepHook,
  strategyOf,
} from '../../support/index.ts';
import { type Edit, image, inContainer, inPod, label, strategy } from './app.ts';
import { CLIENTS, clientSideApply, helm3, patch, replace, serverSideApply } from './clients.ts';
import { OWNER_EDITS, spread } from './owner-edits.ts';
import { firstSettings, secondSettings } from './policies.ts';
import type { World } from './world.ts';

export function ownerWins(world: World): void {
  for (const client of CLIENTS) {
    // One deploy carries a workload for each edit, since starting the client is most of the cost.
    it.concurrent(`${client.name}: each of the owner's edits over our values`, async () => {
      const edits = OWNER_EDITS.filter(({ invisibleTo }) => !invisibleTo?.includes(client));
      const names = edits.map(({ title }) => title.toLowerCase().replace(/\W+/g, '-'));
      const editOf = ({ metadata }: KubeObject) => edits[names.indexOf(metadata.name)];
      const expected = (object: KubeObject) => ({ ...firstSettings(object), ...editOf(object).result });

      const app = await world.deploy(client, { kinds: edits.map(({ kind }) => kind), names });
      await app.deploy((manifest) => editOf(manifest).edit(manifest));
      await app.expectSettings(expected);
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectSettings(expected);
    });

    it.concurrent(`${client.name}: containers reordered`, async () => {
      const pod = { containers: [container(), container({ name: 'proxy', ports: undefined })] };
      const app = await world.deploy(client, { pod });
      await app.deploy((manifest) => podSpecOf(manifest).containers.reverse());
      await app.expectSettings((object) => ({
        ...firstSettings(object),
        preStop: { app: sleepHook(5), proxy: sleepHook(5) },
        env: { 'proxy.DRAIN_SECONDS': '30' },
      }));
    });

    it.concurrent(`${client.name}: a switch to OnDelete`, async () => {
      const app = await world.deploy(client, { kinds: ['DaemonSet'] });
      await app.expectNoRestart(() => app.deploy(strategy({ type: 'OnDelete' })));
      const { type, rollingUpdate } = strategyOf((await app.live())[0]);
      expect(type).toBe('OnDelete');
      expect([undefined, kubernetesDefaults({ kind: 'DaemonSet' }).rollingUpdate]).toContainEqual(rollingUpdate);
    });

    it.concurrent(`${client.name}: ours come back when the owner takes theirs out`, async () => {
      const app = await world.deploy(client);
      await app.deploy(inPod({ terminationGracePeriodSeconds: 3 }));
      await app.deploy(inPod({ terminationGracePeriodSeconds: undefined }), image(2));
      // A limit: a patch to null arrives just like a patch to 30.
      const claimed = client === patch && { grace: 30, preStop: {}, env: {} };
      await app.expectSettings((object) => ({ ...firstSettings(object), ...claimed }));
    });

    it.concurrent(`${client.name}: a spread that counts other pods than ours does`, async () => {
      const app = await world.deploy(client, { kinds: ['StatefulSet'] });
      await app.deploy(inPod({ topologySpreadConstraints: spread('ScheduleAnyway', 2, { tier: 'front' }) }));
      // A limit: a bare strategic merge joins the two selectors, and arrives as if the owner had written both labels.
      const merged = [patch, helm3].includes(client) && { app: 'statefulset' };
      const theirs = spread('ScheduleAnyway', 2, { tier: 'front', ...merged });
      await app.expectSettings((object) => ({ ...firstSettings(object), spread: theirs }));
    });
  }

  for (const client of CLIENTS.filter(({ showsAuthorship }) => showsAuthorship)) {
    it.concurrent(`${client.name}: values equal to ours restart nothing, and outlast a policy edit`, async () => {
      const app = await world.deploy(client, { kinds: ['Deployment', 'DaemonSet'] });
      const sameSurge: Edit = (manifest) =>
        strategy({ rollingUpdate: firstSettings(manifest).rollingUpdate })(manifest);
      const sameSleep = inContainer({ lifecycle: { preStop: sleepHook(5) } });
      await app.expectNoRestart(() => app.deploy(inPod({ terminationGracePeriodSeconds: 60 }), sameSleep, sameSurge));
      await app.sendTo('second');
      await app.deploy(image(2));
      await app.expectSettings((object) => ({
        ...firstSettings(object),
        spread: [],
        env: { 'app.STOP_SECONDS': '30' },
      }));
    });
  }

  for (const client of [clientSideApply, serverSideApply, replace]) {
    it.concurrent(`kubectl patch to grace 30 is a claim that outlasts later rollouts, after ${client.name}`, async () => {
      const app = await world.deploy(client);
      app.client = patch;
      await app.deploy(inPod({ terminationGracePeriodSeconds: 30 }));
      await app.expectSettings((object) => ({ ...firstSettings(object), grace: 30, preStop: {}, env: {} }));
      await app.sendTo('second');
      await app.kubectl('set image', 'app=example.com/app:2');
      await app.expectSettings((object) => ({ ...secondSettings(object), grace: 30, preStop: {}, env: {} }));
    });
  }

  it.concurrent('a DaemonSet that gains a host port after it got surge finishes its rolls', async () => {
    const app = await world.deploy(serverSideApply, { kinds: ['DaemonSet'], withPods: true });
    await app.rolledOut();
    await app.deploy(inContainer({ ports: [{ containerPort: 8080, hostPort: 80 }] }));
    await app.rolledOut();
    // Only now does an old pod hold the port that its successor needs.
    await app.deploy(image(2));
    const [daemonSet] = await app.rolledOut();
    const pods = await podsOf(world.plane.api, daemonSet);
    expect(pods.map((pod) => pod.spec.containers[0].image)).toEqual(Array(3).fill('example.com/app:2'));
  });
}
