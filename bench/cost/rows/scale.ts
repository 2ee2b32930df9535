/** A large cluster and a large policy, each beside a small one. */

import { stringify } from 'yaml';
import {
  type ControlPlane,
  type KubeObject,
  node,
  policyText,
  startControlPlane,
} from '../../../test/support/index.ts';
import { checkReviews, compareRates } from '../load.ts';
import { allBodies, corpusReviews } from '../reviews.ts';
import { type Rig, type SteadyrollOptions, ZONES } from '../rig.ts';
import { judged, type Result, whole } from '../table.ts';
import { shownRate } from './throughput.ts';

const NODES = 5000;
const OVERRIDES = 1000;
const OF_THE_SMALL_CASE = { bound: 'at least', limit: 0.8 } as const;
const MEMORY_LIMIT_MEBIBYTES = 128;
/** Far more often than by default, so that even a short run has the facts read again under load. */
const FREQUENT_FACTS = ['--facts-interval', '5'];
const NODES_AT_ONCE = 20;

export async function manyNodes(rig: Rig): Promise<Result[]> {
  await corpusReviews(rig);
  const plane = await startControlPlane();
  try {
    await addNodes(plane);
    const small = { name: `${ZONES.length} nodes`, args: FREQUENT_FACTS };
    return await beside(rig, small, { name: `${whole(NODES)} nodes`, args: FREQUENT_FACTS, plane });
  } finally {
    await plane.stop();
  }
}

export async function manyOverrides(rig: Rig): Promise<Result[]> {
  const { manifests } = await corpusReviews(rig);
  const overrides = Array.from({ length: OVERRIDES }, (_, index) => override(index, manifests));
  return beside(
    rig,
    { name: 'no overrides' },
    { name: `${whole(OVERRIDES)} overrides`, policy: stringify(JSON.parse(policyText({ overrides }))) },
  );
}

async function beside(rig: Rig, small: SteadyrollOptions, large: SteadyrollOptions): Promise<Result[]> {
  const bodies = allBodies(await corpusReviews(rig));
  const [usual, measured] = [await rig.steadyroll(small), await rig.steadyroll(large)];
  const scripts = [await checkReviews(rig, usual, bodies), await checkReviews(rig, measured, bodies)] as const;
  const [before, after] = await compareRates(rig, scripts);
  const [usualPeak, peak] = [usual.mebibytes('VmHWM'), measured.mebibytes('VmHWM')];
  return [
    {
      measure: `Reviews a second with ${large.name}`,
      ours: shownRate(after),
      other: `${small.name}: ${shownRate(before)}`,
      ...judged(after.perSecond / before.perSecond, OF_THE_SMALL_CASE),
    },
    {
      measure: `Peak memory with ${large.name}`,
      ours: `${whole(peak)} MiB (${whole(measured.mebibytes())} at the end)`,
      other: `${small.name}: ${whole(usualPeak)} MiB`,
      ratio: peak / usualPeak,
      target: `under ${MEMORY_LIMIT_MEBIBYTES} MiB`,
      met: peak < MEMORY_LIMIT_MEBIBYTES,
    },
  ];
}

async function addNodes({ api }: ControlPlane): Promise<void> {
  for (let first = 0; first < NODES; first += NODES_AT_ONCE) {
    await Promise.all(Array.from({ length: NODES_AT_ONCE }, (_, offset) => api.create(realisticNode(first + offset))));
  }
}

/** Most of a real Node is the list of its images, of which a kubelet reports 50. */
function realisticNode(index: number): KubeObject {
  const bare = node({ name: `node-${index}`, zone: ZONES[index % ZONES.length] });
  const images = Array.from({ length: 50 }, (_, image) => ({
    names: [`example.com/team/image-${image}@sha256:${'0'.repeat(64)}`, `example.com/team/image-${image}:1.2.3`],
    sizeBytes: 100_000_000,
  }));
  return { ...bare, status: { ...bare.status, images } };
}

/** Every way of matching, with and without globs. One in ten names a workload that is really sent. */
function override(index: number, manifests: readonly KubeObject[]): object {
  const real = manifests[Math.floor(index / 10) % manifests.length];
  const matches = [
    { names: [real.metadata.name] },
    { namespaces: [`team-${index}`] },
    { namespaces: [`team-${index}-*`], kinds: ['Deployment'] },
    { namespaces: [`*-stage-${index}`] },
    { names: [`service-${index}`] },
    { names: [`*-worker-${index}-*`] },
    { images: [`example.com/team-${index}/*`] },
    { images: [`*/image-${index}:*`] },
    { labels: { matchLabels: { team: `team-${index}` } } },
    { labels: { matchExpressions: [{ key: 'tier', operator: 'In', values: [`tier-${index}`] }] } },
  ];
  return { match: matches[index % matches.length], shutdown: { graceSeconds: 60 + (index % 100) } };
}
