/** Plays a drain several times with different choices by the scheduler, and keeps everything that any run met. */
import type { ClusterState } from '../state/cluster.ts';
import { choicesFor } from './choices.ts';
import type { DrainedWorkload, DrainPlan, Incident } from './plan.ts';
import { keyOf, type Played, play } from './play.ts';

export interface Foreseen extends Incident {
  /** It happened in every run. Otherwise it depends on the scheduler's choice, or on the order of the evictions. */
  readonly isCertain: boolean;
}

export interface Rehearsed extends Pick<Played, 'evictions'> {
  readonly incidents: readonly Foreseen[];
}

/** The likely, the worst and the best choices are always tried. */
const FEWEST_RUNS = 3;
const MOST_RUNS = 200;
/** About a second's work, in pods moved. */
export const FULL_EFFORT = 20_000;

/** The numbers of the runs that this effort pays for. */
function runsFor(state: ClusterState, { batches }: DrainPlan, effort: number): number[] {
  const pods = batches.flat().reduce((sum, node) => sum + state.podsOn(node).length, 1);
  const length = Math.min(Math.max(Math.floor(effort / pods), FEWEST_RUNS), MOST_RUNS);
  return Array.from({ length }, (_, run) => run);
}

export function rehearse(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  effort: number = FULL_EFFORT,
): Rehearsed {
  const runs = runsFor(state, plan, effort);
  const met = new Map<string, { readonly incident: Incident; runs: number }>();
  let evictions: Played['evictions'] = [];
  for (const run of runs) {
    const played = play(state, plan, workloadOf, choicesFor(run), met);
    for (const incident of played.incidents) {
      const known = met.get(keyOf(incident)) ?? { incident, runs: 0 };
      known.runs++;
      met.set(keyOf(incident), known);
    }
    if (run === 0) evictions = played.evictions;
  }
  const incidents = [...met.values()].map(({ incident, runs: count }) => ({
    isCertain: count === runs.length && incident.is !== 'preempted' && incident.is !== 'minority',
    ...incident,
  }));
  return { incidents, evictions };
}

/** How many more spare nodes would give a node to every pod that an added node can take. 0 where none lacks one. */
export function sparesNeeded(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
): number | undefined {
  const pendingIn = ({ incidents }: Played): string[] =>
    incidents.filter(({ is }) => is === 'pending').map(({ owner }) => owner);
  const playWith = (changes: Partial<DrainPlan>, run: number): Played =>
    play(state, { ...plan, ...changes }, workloadOf, choicesFor(run));
  const runs = runsFor(state, plan, FULL_EFFORT / 4);
  const withAutoscaler = runs.map((run) => playWith({ addsNodes: true }, run));
  const added = Math.max(...withAutoscaler.map(({ addedNodes }) => addedNodes));
  if (added === 0) return 0;
  const incurable = new Set(withAutoscaler.flatMap(pendingIn));
  // Spare nodes go round the zones, so the one that is needed may not be the first.
  return [added, added + 1, added + 2, added + 3].find((more) =>
    runs.every((run) => pendingIn(playWith({ spare: plan.spare + more }, run)).every((owner) => incurable.has(owner))),
  );
}
