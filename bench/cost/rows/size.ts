/** Time against size: a real Deployment, grown by containers and by env entries, and reviewed by the API server. */
import { type KubeObject, podSpecOf } from '../../../test/support/index.ts';
import { checkReviews, compareRates } from '../load.ts';
import { allBodies, capture, corpusReviews, type Reviews } from '../reviews.ts';
import type { Rig } from '../rig.ts';
import { judged, type Result, whole } from '../table.ts';

/** At 10 times the size, the fixed cost of a request could still hide a quadratic one. */
const FACTORS = [10, 100];
const TRIAL_COUNT = 10;

type Grow = (manifest: KubeObject, count: number) => void;

const GROWTHS: Record<string, Grow> = {
  containers(manifest, count) {
    const { containers } = podSpecOf(manifest);
    for (let index = 0; index < count; index++) containers.push({ ...containers[0], name: `copy-${index}` });
  },
  'env entries'(manifest, count) {
    const entries = Array.from({ length: count }, (_, index) => ({
      name: `SETTING_${index}`,
      value: `value-${index}`,
    }));
    const [container] = podSpecOf(manifest).containers;
    container.env = [...(container.env ?? []), ...entries];
  },
};

export async function size(rig: Rig): Promise<Result[]> {
  const base = typicalDeployment(await corpusReviews(rig));
  const results: Result[] = [];
  for (const [what, grow] of Object.entries(GROWTHS)) {
    const reviewed = async (count: number): Promise<Buffer[]> => {
      const manifest = structuredClone(base);
      grow(manifest, count);
      const bodies = allBodies(await capture(rig, [manifest]));
      if (bodies.length === 0) throw new Error(`The API server rejects ${count} more ${what}.`);
      return bodies;
    };
    const sets = [await reviewed(0)];
    const baseBytes = bytesOf(sets[0] ?? []);
    const bytesEach = (bytesOf(await reviewed(TRIAL_COUNT)) - baseBytes) / TRIAL_COUNT;
    for (const factor of FACTORS) sets.push(await reviewed(Math.round(((factor - 1) * baseBytes) / bytesEach)));

    const server = await rig.steadyroll();
    const scripts = [];
    for (const bodies of sets) scripts.push(await checkReviews(rig, server, bodies));
    if (scripts.some(({ patched }) => patched === 0)) throw new Error(`A workload of many ${what} got no patch.`);
    const rates = await compareRates(rig, scripts);
    const points = rates.map(({ perSecond }, index) => ({ bytes: bytesOf(sets[index] ?? []), time: 1e6 / perSecond }));
    const shown = ({ bytes, time }: (typeof points)[number]) => `${whole(time)} µs for ${whole(bytes / 1000)} kB`;
    for (const large of points.slice(1)) {
      const small = points[0] ?? large;
      const limit = Number((large.bytes / small.bytes).toFixed(1));
      results.push({
        measure: `Time for a review ${limit} times the size, in ${what}`,
        ours: shown(large),
        other: shown(small),
        ...judged(large.time / small.time, { bound: 'at most', limit }),
      });
    }
  }
  return results;
}

/** The median by size of those that serve traffic and can have their container copied. */
function typicalDeployment({ manifests }: Reviews): KubeObject {
  const fitting = manifests
    .filter((manifest) => manifest.kind === 'Deployment' && podSpecOf(manifest).containers[0].ports)
    .filter((manifest) => !/hostPort|hostNetwork|preStop/.test(JSON.stringify(manifest)))
    .sort((left, right) => JSON.stringify(left).length - JSON.stringify(right).length);
  return fitting[Math.floor(fitting.length / 2)];
}

/** The mean of a CREATE and two UPDATEs. */
function bytesOf(bodies: readonly Buffer[]): number {
  return bodies.reduce((sum, { length }) => sum + length, 0) / bodies.length;
}
