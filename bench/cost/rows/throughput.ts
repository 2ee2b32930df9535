/** Reviews a second, and the memory that is left in use by them. */
import { builtRelease } from '../../../test/support/releases.ts';
import { checkReviews, compareRates, type Rate } from '../load.ts';
import { allBodies, corpusReviews, WRITES, type Write } from '../reviews.ts';
import type { Rig } from '../rig.ts';
import type { Server } from '../server.ts';
import { judged, type Result, type Target, whole } from '../table.ts';

export const BASELINE = '8785b6a';
export const OF_THE_BASELINE = { bound: 'at least', limit: 1 } as const;
const OF_PEPRS_MEMORY = { bound: 'at most', limit: 0.5 } as const;

export const shownRate = ({ perSecond, cpuMicroseconds }: Rate): string =>
  `${whole(perSecond)} (${whole(cpuMicroseconds)} µs of CPU each)`;

export async function throughput(rig: Rig): Promise<Result[]> {
  const [steadyroll, pepr, floor] = [await rig.steadyroll(), await rig.pepr(), await rig.floor()];
  const results: Result[] = [];
  for (const write of WRITES) {
    const [ours, ofPepr, ofFloor] = await ratesFor(rig, write, [steadyroll, pepr, floor]);
    results.push(compared(write, ours, ofPepr), compared(write, ours, ofFloor));
  }
  return results;
}

/** This build beside an earlier one, so that a change which costs speed shows. */
export async function release(rig: Rig): Promise<Result[]> {
  const { program } = builtRelease(BASELINE);
  const servers = [await rig.steadyroll(), await rig.steadyroll({ name: `release ${BASELINE}`, program })];
  const results: Result[] = [];
  for (const write of ['CREATE', 'unchanged UPDATE'] as const) {
    const [ours, earlier] = await ratesFor(rig, write, servers);
    results.push(compared(write, ours, earlier, OF_THE_BASELINE));
  }
  return results;
}

type NamedRate = Rate & { readonly name: string };

async function ratesFor(rig: Rig, write: Write, servers: readonly Server[]): Promise<NamedRate[]> {
  const bodies = (await corpusReviews(rig)).bodies[write];
  const scripts = [];
  for (const server of servers) scripts.push(await checkReviews(rig, server, bodies));
  const idle = write === 'CREATE' && scripts.find(({ patched }) => patched < bodies.length / 2);
  if (idle)
    throw new Error(`${idle.server.name} patched only ${idle.patched} new workloads: it is not doing the work.`);
  return (await compareRates(rig, scripts)).map((rate, index) => ({ ...rate, name: servers[index].name }));
}

function compared(write: Write, ours: Rate, other: NamedRate, target?: Target): Result {
  const ratio = ours.perSecond / other.perSecond;
  return {
    measure: `Reviews a second, ${write}`,
    ours: shownRate(ours),
    other: `${other.name} ${shownRate(other)}`,
    ...(target ? judged(ratio, target) : { ratio }),
  };
}

export async function memory(rig: Rig): Promise<Result[]> {
  const bodies = allBodies(await corpusReviews(rig));
  const servers = [await rig.steadyroll(), await rig.pepr(), await rig.floor()];
  const scripts = [];
  for (const server of servers) scripts.push(await checkReviews(rig, server, bodies));
  await compareRates(rig, scripts);
  const [ours, pepr, floor] = servers.map((server) => server.mebibytes()) as [number, number, number];
  const row = { measure: 'Resident memory after load', ours: `${whole(ours)} MiB` };
  return [
    { ...row, other: `Pepr ${whole(pepr)} MiB`, ...judged(ours / pepr, OF_PEPRS_MEMORY) },
    { ...row, other: `floor ${whole(floor)} MiB`, ratio: ours / floor },
  ];
}
