/** `model/fit` beside the real scheduler, for each pod on each node. */
import { type BoundVolume, fit } from '../../src/model/fit.ts';
import { Placement } from '../../src/model/placement.ts';
import { type NodeState, nodeStateOf } from '../../src/model/state/node.ts';
import { type PodState, podStateOf } from '../../src/model/state/pod.ts';
import type { KubeObject } from '../../test/support/index.ts';
import type { Outcome, Suite } from '../runner.ts';
import { Pool } from './pool.ts';
import { type DrawnPod, drawTrial, type FitTrial, NAMESPACES, OWN } from './trial.ts';

/** The model reads pods from files and from a cluster, where the API server has filled in their defaults. */
const FORMS = ['written', 'stored'] as const;
type Forms = Record<(typeof FORMS)[number], KubeObject>;

const FITS = 'fits';

const stateOf = (pod: KubeObject): PodState => podStateOf(pod, []);

type Placements = Record<keyof Forms, Placement>;

async function addResident(
  pool: Pool,
  placements: Placements,
  resident: FitTrial['residents'][number],
  node: string,
): Promise<void> {
  const written = pool.podFor(resident, node);
  const pod: Forms = { written, stored: await pool.put(written, node) };
  if (resident.is !== 'running') pod.stored = await pool.delete(written, resident.is === 'gone' ? 0 : 3600);
  written.metadata.deletionTimestamp = pod.stored.metadata.deletionTimestamp;
  for (const form of FORMS) {
    const state = stateOf(pod[form]);
    placements[form].add(state, node);
    if (resident.is === 'gone') placements[form].remove(state, node);
  }
}

async function compare(
  pool: Pool,
  placements: Placements,
  volumes: readonly BoundVolume[],
  candidate: DrawnPod,
  node: NodeState,
) {
  const written = pool.podFor(candidate, node.name);
  const { stored, refusal } = await pool.offer(written);
  return FORMS.map((form) => {
    const pod = stateOf({ written, stored }[form]);
    const mounted = volumes.filter(({ claim }) => pod.claims.includes(claim));
    const reason = fit(pod, placements[form], mounted)(node);
    if (!refusal) placements[form].add(pod, node.name);
    return { form, model: reason ?? FITS, scheduler: refusal ?? FITS };
  });
}

async function play(pool: Pool, trial: FitTrial, namespaces: readonly string[]): Promise<Outcome> {
  const nodes: NodeState[] = [];
  for (const each of trial.nodes) nodes.push(nodeStateOf(await pool.addNode(each)));
  const volumes = trial.volumes.map((nodeTerms, index) => ({ claim: `data-${index}`, nodeTerms }));
  for (const namespace of namespaces) {
    for (const { claim, nodeTerms } of volumes) await pool.addVolume(namespace, claim, nodeTerms);
  }
  const newPlacement = (): Placement =>
    new Placement(new Map(nodes.map((each) => [each.name, each])), new Map(namespaces.map((team) => [team, { team }])));
  const placements = { written: newPlacement(), stored: newPlacement() };
  for (const each of trial.residents) await addResident(pool, placements, each, (nodes[each.node] as NodeState).name);
  await pool.awaitScheduler();

  const [failures, seen]: [string[], string[]] = [[], []];
  const pairs = trial.candidates.flatMap((candidate, index) => nodes.map((node) => ({ candidate, index, node })));
  for (const { candidate, index, node } of pairs) {
    for (const { form, model, scheduler } of await compare(pool, placements, volumes, candidate, node)) {
      if ((model === FITS) !== (scheduler === FITS)) {
        failures.push(
          `Candidate ${index} on ${node.name}, as ${form}. The model: ${model}. The scheduler: ${scheduler}`,
        );
      }
      seen.push(model.replace(/ (over \S+|data-\d|\d+|team|spot)(?= |$)/, ''));
    }
  }
  return { failures, seen, story: [], checks: pairs.length };
}

let played = 0;

export const fits: Suite<FitTrial> = {
  stage: { defaults: {} },
  draw: drawTrial,
  async play(stage, drawn) {
    const name = `fit${++played}`;
    const [trial, namespaces] = JSON.parse(JSON.stringify([drawn, NAMESPACES]).replaceAll(OWN, name));
    const pool = new Pool(stage.plane.api, name, namespaces);
    try {
      await pool.open();
      return await play(pool, trial, namespaces);
    } finally {
      await pool.close();
    }
  },
};
