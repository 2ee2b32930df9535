/** Time added to a write through the real API server: dry-run creates, so that etcd adds no noise of its own. */
import { admissionSettled, collectionPath, createNamespace, type KubeObject } from '../../../test/support/index.ts';
import { installAdmissionPolicy } from '../../peers/admission-policy.ts';
import { checkReviews, rotated, warmUp } from '../load.ts';
import { corpusReviews, hookConfiguration, placed } from '../reviews.ts';
import type { Rig } from '../rig.ts';
import type { Server } from '../server.ts';
import { judged, median, note, type Result } from '../table.ts';

const TIMES_THE_POLICY = { bound: 'at most', limit: 1.25 } as const;
const WAY_LABEL = 'example.com/webhook';

export async function latency(rig: Rig): Promise<Result[]> {
  const { plane } = rig;
  const { manifests, bodies } = await corpusReviews(rig);
  const servers = [await rig.steadyroll(), await rig.pepr(), await rig.floor()];
  for (const server of servers) await warmUp(rig, await checkReviews(rig, server, bodies.CREATE));
  const configurations = servers.map((server) => configurationFor(rig, server));
  const untouched = await createNamespace(plane);
  const namespaces = [await createNamespace(plane, undefined, { labels: await installAdmissionPolicy(plane) })];
  for (const configuration of configurations) {
    await plane.api.create(configuration);
    namespaces.push(await createNamespace(plane, undefined, { labels: { [WAY_LABEL]: configuration.metadata.name } }));
  }
  await admissionSettled(plane);

  const usable = await acceptedByAll(rig, manifests, untouched, namespaces);
  const [bare, added] = [[] as number[], namespaces.map((): number[] => [])];
  for (let pass = 0, turn = 0; pass < rig.options.rounds; pass++) {
    for (const manifest of usable) {
      const [plain, ...others] = await inEach(rig, manifest, [untouched, ...namespaces], turn++);
      if (!plain?.spec || !others.every(({ spec }) => spec)) throw new Error('A write that was accepted now fails.');
      bare.push(plain.milliseconds);
      for (const [way, { milliseconds }] of others.entries()) added[way]?.push(milliseconds - plain.milliseconds);
    }
  }
  for (const configuration of configurations) await plane.api.delete(configuration);
  await admissionSettled(plane);

  const [policy, ours, pepr, floor] = added.map(median) as [number, number, number, number];
  const shown = (milliseconds: number): string => `${milliseconds.toFixed(2)} ms`;
  const row = { measure: `Median time added to a write of ${shown(median(bare))}`, ours: shown(ours) };
  return [
    { ...row, other: `MutatingAdmissionPolicy ${shown(policy)}`, ...judged(ours / policy, TIMES_THE_POLICY) },
    { ...row, other: `Pepr ${shown(pepr)}`, ratio: ours / pepr },
    { ...row, other: `floor ${shown(floor)}`, ratio: ours / floor },
  ];
}

/** Add-if-missing gets some real workloads rejected. Those are left out for all. */
async function acceptedByAll(rig: Rig, manifests: readonly KubeObject[], untouched: string, namespaces: string[]) {
  const usable: KubeObject[] = [];
  const mutated = namespaces.map(() => 0);
  for (const manifest of manifests) {
    const [plain, ...others] = await inEach(rig, manifest, [untouched, ...namespaces], 0);
    if (!plain?.spec || !others.every(({ spec }) => spec)) continue;
    usable.push(manifest);
    for (const [way, { spec }] of others.entries()) mutated[way] = (mutated[way] ?? 0) + Number(spec !== plain.spec);
  }
  note(`${usable.length} of ${manifests.length} workloads are accepted in every way; mutated: ${mutated.join(', ')}`);
  if (!mutated.every((count) => count > usable.length / 2)) throw new Error('A peer is not doing the work.');
  return usable;
}

function configurationFor(rig: Rig, server: Server): KubeObject {
  const name = server.name.toLowerCase();
  return hookConfiguration(rig, name, `https://127.0.0.1:${server.port}${server.path}`, {
    namespaceSelector: { matchLabels: { [WAY_LABEL]: name } },
    reinvocationPolicy: 'IfNeeded',
  });
}

/** The same manifest in each namespace, one after the other. `spec` is absent where it was rejected. */
async function inEach({ plane }: Rig, manifest: KubeObject, namespaces: readonly string[], turn: number) {
  const writes: { milliseconds: number; spec: string | undefined }[] = [];
  for (const [index, namespace] of rotated([...namespaces.entries()], turn)) {
    const object = placed(manifest, namespace);
    const [path, text] = [collectionPath(object), JSON.stringify(object)];
    const started = performance.now();
    const { ok, body } = await plane.api.request('POST', path, text, { dryRun: true });
    writes[index] = { milliseconds: performance.now() - started, spec: ok ? JSON.stringify(body.spec) : undefined };
  }
  return writes;
}
