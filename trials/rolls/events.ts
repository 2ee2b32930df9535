/** Makes one event happen to both sides alike. */
import type { KubeObject } from '../../test/support/index.ts';
import type { Stage, Twins } from '../stage.ts';
import type { App } from './app.ts';
import { type Release, releaseOf, roomFor } from './objects.ts';
import type { Event } from './trial.ts';

export const onBoth = ({ ours, twin }: Twins<App>, act: (app: App) => unknown): Promise<unknown> =>
  Promise.all([act(ours), act(twin)]);

/** Ready pods on sound nodes, of the oldest release that serves on both sides, and as many on each. */
function victims({ ours, twin }: Twins<App>, count: number): (app: App) => KubeObject[] {
  const candidates = ({ side, fates }: App, release: Release): KubeObject[] => {
    const company = (pod: KubeObject): number =>
      side.pods.filter(({ spec }) => spec.nodeName === pod.spec.nodeName).length;
    return side.readyPods
      .filter((pod) => releaseOf(pod) === release && !fates.isFaulty(pod.spec.nodeName))
      .sort((left, right) => company(left) - company(right) || placeOf(left).localeCompare(placeOf(right)));
  };
  // A StatefulSet rolls by ordinal, and a DaemonSet's full nodes are its last.
  const placeOf = ({ metadata, spec }: KubeObject): string => (ours.isPerNode ? spec.nodeName : metadata.name);
  const shared = (release: Release): number =>
    Math.min(count, ...[ours, twin].map((app) => candidates(app, release).length));
  const release = twin.side.readyPods.map(releaseOf).sort().find(shared);
  const chosen = new Map(
    [ours, twin].map((app) => [app, release ? candidates(app, release).slice(0, shared(release)) : []]),
  );
  return (app) => chosen.get(app) ?? [];
}

function onOneNode(apps: Twins<App>, act: (app: App, node: string) => Promise<void>): Promise<unknown> {
  const victimsOf = victims(apps, 1);
  return onBoth(apps, async (app) => {
    for (const { spec } of victimsOf(app)) {
      app.uncovered.add(spec.nodeName);
      await act(app, spec.nodeName);
    }
  });
}

/** More than the widest surge that the guard gives ten replicas. */
const SURGE_ROOM = 6;

/**
 * Scaling in a roll changes old and new pods at once, and which of them gets a free node is chance. So the pool grows
 * before it scales up, and takes no pod while it scales down.
 */
async function scale(stage: Stage, apps: Twins<App>, to: number): Promise<void> {
  const { ours, twin } = apps;
  const isRolling = !(ours.isFinished && twin.isFinished);
  const freesNodes = isRolling && to < ours.replicas;
  if (isRolling && to > ours.replicas) {
    await onBoth(apps, async ({ side }) => {
      while (side.nodes.size < to + SURGE_ROOM) await side.addNode(roomFor(1));
    });
  }
  if (freesNodes) await cordonPool(stage, apps, true);
  await stage.write(() =>
    onBoth(apps, (app) => {
      app.replicas = to;
      return app.apply();
    }),
  );
  if (freesNodes) await cordonPool(stage, apps, false);
}

async function cordonPool(stage: Stage, apps: Twins<App>, unschedulable: boolean): Promise<void> {
  const sides = Object.values(apps).map(({ side }) => side);
  const rest = (): Promise<void> => {
    for (const side of sides) side.touch();
    return stage.until('the pool to come to rest', () => sides.every((side) => side.isAtRest));
  };
  await rest();
  for (const { api, nodes } of sides) {
    for (const node of nodes.keys()) await api.patch(`/api/v1/nodes/${node}`, { spec: { unschedulable } });
  }
  if (unschedulable) await rest();
}

/** `releases` are those deployed so far, in order. A deploy or a rollback adds to them. */
export function fire(stage: Stage, apps: Twins<App>, event: Event, releases: Release[]): Promise<unknown> {
  switch (event.do) {
    case 'deploy':
    case 'roll-back': {
      const release: Release =
        event.do === 'deploy' ? `${releases.length + 1}-${event.release}` : (releases.at(-2) ?? '1-good');
      releases.push(release);
      // Where ours got further, it has further to go back, and only ours would meet a node that has broken since.
      const serving = ({ side }: App): number => side.readyPods.filter((pod) => releaseOf(pod) === release).length;
      if (serving(apps.ours) < serving(apps.twin)) for (const { fates } of Object.values(apps)) fates.heal();
      // The twin's roll replaces an unready pod that ours leaves alone, and so has cured it by the time of a rollback.
      const unready = ({ side, fates }: App): number =>
        side.pods.filter((pod) => releaseOf(pod) === release && fates.unready.has(pod.metadata.uid)).length;
      if (unready(apps.ours) > unready(apps.twin)) for (const { fates } of Object.values(apps)) fates.unready.clear();
      return stage.write(() => onBoth(apps, (app) => app.deploy(release)));
    }
    case 'scale':
      return scale(stage, apps, event.to);
    case 'edit': {
      const patch = { metadata: { annotations: { 'example.com/edited': `${Date.now()}` } } };
      return stage.write(() => onBoth(apps, ({ side, manifest }) => side.api.patch(manifest, patch)));
    }
    case 'turn-unready': {
      const victimsOf = victims(apps, event.pods);
      return onBoth(apps, (app) => {
        for (const { metadata, spec } of victimsOf(app)) {
          app.fates.unready.add(metadata.uid);
          app.uncovered.add(spec.nodeName);
        }
      });
    }
    case 'wedge':
    case 'break-pulls': {
      // The default strategy starts more pods at once, so the twin may have none left to meet the fault.
      const hasAll = ({ pods, release, replicas }: App): boolean =>
        pods.filter((pod) => releaseOf(pod) === release && pod.spec.nodeName).length >= replicas;
      if (!apps.ours.isPerNode && hasAll(apps.twin) && !hasAll(apps.ours)) return Promise.resolve();
      return onBoth(apps, ({ fates }) => fates.addFault(event.do === 'wedge' ? 'creating' : 'unpullable', event.at));
    }
    case 'kill-node':
    case 'reject-pods':
      return onOneNode(apps, ({ side }, node) => side.setHealth(node, event.do === 'kill-node' ? 'dead' : 'rejecting'));
    case 'remove-node':
      return onOneNode(apps, ({ side }, node) => side.removeNode(node));
    case 'add-node':
      return onBoth(apps, async (app) => app.uncovered.add(await app.side.addNode(roomFor(app.isPerNode ? 3 : 1))));
    case 'heal-nodes':
      return onBoth(apps, async ({ side, fates }) => {
        for (const [node, health] of side.nodes) if (health !== 'healthy') await side.setHealth(node, 'healthy');
        fates.heal();
      });
    case 'restart':
      return stage.restart(event.program);
  }
}
