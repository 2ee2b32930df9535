/** An exported object, a missing, edited or newer record, and a write made while we were down all end well. */
import { expect, it } from 'vitest';
import { RECORD_ANNOTATION } from '../../../src/workload/names.ts';
import {
  container,
  type KubeObject,
  kubernetesDefaults,
  podSpecOf,
  podsOf,
  settingsOf,
  waitFor,
} from '../../support/index.ts';
import { type App, image, inContainer, inPod, label, recordsOf } from './app.ts';
import { CLIENTS, clientSideApply, patch, replace, serverSideApply } from './clients.ts';
import { firstSettings, secondSettings } from './policies.ts';
import type { World } from './world.ts';

/** What `kubectl get -o json` shows, less what ties it to its cluster. */
function exported({ apiVersion, kind, metadata, spec }: KubeObject, namespace: string): KubeObject {
  return { apiVersion, kind, metadata: { name: metadata.name, namespace, annotations: metadata.annotations }, spec };
}

type Damage = (record: string) => string | null;

const DAMAGES: Record<string, Damage> = {
  missing: () => null,
  'cut short': (record) => record.slice(0, -3),
  'of another type': () => '[1, null]',
  'from a future version': (record) => JSON.stringify({ ...JSON.parse(record), v: 99 }),
};

async function damageRecords(app: App, damage: Damage): Promise<void> {
  for (const object of await app.live()) {
    const [workload, template] = recordsOf(object).map((record) => ({
      annotations: record === undefined ? {} : { [RECORD_ANNOTATION]: damage(record) },
    }));
    await app.plane.api.patch(object, { metadata: workload, spec: { template: { metadata: template } } });
  }
}

export function damagedRecords(world: World): void {
  for (const client of [clientSideApply, serverSideApply, replace]) {
    it.concurrent(`${client.name}: an export, deployed under another policy, has one policy's values and stays steady`, async () => {
      const source = await world.deploy(serverSideApply);
      const copy = await world.draft(client, { webhook: 'second' });
      copy.manifests = (await source.live()).map((object) => exported(object, copy.namespace));
      await copy.deploy();
      // An apply makes the exported values the owner's own. A create shows no author, so the record decides.
      const ownersNow = (object: KubeObject) => ({
        ...firstSettings(object),
        env: expect.objectContaining(firstSettings(object).env),
      });
      const expected = client.showsAuthorship ? ownersNow : secondSettings;
      await copy.expectSettings(expected);
      await copy.expectNoRestart(() => copy.deploy(label('a')));
      await copy.deploy(image(2));
      await copy.expectSettings(expected);
    });

    it.concurrent(`${client.name}: an export, deployed back over its source, restarts nothing`, async () => {
      const app = await world.deploy(client);
      app.manifests = (await app.live()).map((object) => exported(object, app.namespace));
      await app.expectNoRestart(() => app.deploy());
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.expectSettings(firstSettings);
    });
  }

  for (const [title, damage] of Object.entries(DAMAGES)) {
    it.concurrent(`records ${title} in a write are made good from the old object`, async () => {
      const app = await world.deploy(serverSideApply);
      await app.expectNoRestart(() => damageRecords(app, damage));
      await app.sendTo('second');
      await app.deploy(image(2));
      await app.expectSettings(secondSettings);
    });

    it.concurrent(`stored records ${title} leave the values in place, with nothing added twice`, async () => {
      const app = await world.deploy(serverSideApply);
      await app.sendTo('down');
      await damageRecords(app, damage);
      await app.sendTo('first');
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.deploy(image(2));
      await app.expectSettings(firstSettings);
    });
  }

  it.concurrent("a record edited to name the owner's variable removes nothing of theirs", async () => {
    const env = [{ name: 'WORKER_COUNT', value: '30' }];
    const app = await world.deploy(serverSideApply, { container: { env } });
    await app.sendTo('down');
    await damageRecords(app, (record) => record.replaceAll('DRAIN_SECONDS', 'WORKER_COUNT'));
    await app.sendTo('first');
    await app.setMode('withdraw');
    await app.deploy(image(2));
    for (const object of await app.live()) expect(settingsOf(object).env).toMatchObject({ 'app.WORKER_COUNT': '30' });
  });

  for (const client of CLIENTS) {
    it.concurrent(`${client.name}: created while we were down`, async () => {
      const app = await world.deploy(client, { webhook: 'down' });
      await app.expectSettings(kubernetesDefaults);
      await app.sendTo('first');
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.deploy(image(2));
      await app.expectSettings(firstSettings);
    });

    it.concurrent(`${client.name}: a new container and the owner's own grace while we were down`, async () => {
      const app = await world.deploy(client);
      await app.sendTo('down');
      await app.deploy(inPod({ terminationGracePeriodSeconds: 120 }), (manifest) =>
        podSpecOf(manifest).containers.push(container({ name: 'log', ports: undefined })),
      );
      await app.sendTo('second');
      await app.expectNoRestart(() => app.deploy(label('a')));
      await app.deploy(image(2));
      await app.expectSettings((object) => ({
        ...secondSettings(object),
        grace: 120,
        // Nothing shows how much of the owner's grace the new container needs.
        preStop: {},
        env: { 'app.STOP_SECONDS': '95' },
      }));
    });
  }

  it.concurrent('a roll that a host port stalled while we were down moves on at the next write', async () => {
    const ports = inContainer({ ports: [{ containerPort: 8080, hostPort: 81 }] });
    const app = await world.deploy(serverSideApply, { kinds: ['DaemonSet'], withPods: true });
    await app.sendTo('down');
    await app.deploy(ports);
    await app.rolledOut();
    await app.deploy(image(2));
    const isUnplaced = (pod: KubeObject) => pod.status.conditions?.[0]?.reason === 'Unschedulable';
    await waitFor('a surge pod with no room', async () =>
      (await podsOf(world.plane.api, app.manifests[0])).some(isUnplaced),
    );

    await app.sendTo('first');
    await app.expectNoRestart(() => app.touch());
    await app.expectSettings((object) => ({
      ...firstSettings(object),
      rollingUpdate: kubernetesDefaults(object).rollingUpdate,
    }));
    await app.rolledOut();
  });

  it.concurrent('the limit: while we are down, a hook that collides with ours is refused', async () => {
    const app = await world.deploy(patch, { kinds: ['Deployment'] });
    await app.sendTo('down');
    const ownHook = inContainer({ lifecycle: { preStop: { exec: { command: ['/quit'] } } } });
    await expect(app.deploy(ownHook)).rejects.toThrow('may not specify more than 1 handler type');
    await app.sendTo('first');
    await app.deploy();
    expect(settingsOf((await app.live())[0]).preStop).toEqual({ app: { exec: { command: ['/quit'] } } });
  });
}
