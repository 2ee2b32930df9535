/** Plays a drain several times with different choices by the scheduler, and keeps everything that any run met. */
import type { ClusterState } from '../state/cluster.ts';
import { choicesFor } from './choices.ts';
import type { DrainedWorkload, DrainPlan, Incident } from './plan.ts';
import { keyOf, type Played, play } from './play.ts';

export interface Foreseen extends Incident {
  /** It happened in every run. Otherwise it depends on the scheduler's choice, or on the order of the evictions. */
  readonly isCertain: boolean;
}

export interface Rehearsed extends Played {
  readonly incidents: readonly Foreseen[];
}

/** The likely, the worst and the best choices are always tried. */
const FEWEST_RUNS = 3;
const MOST_RUNS = 200;
/** About a second's work, in pods moved. */
export const FULL_EFFORT = 20_000;

export function rehearse(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  effort: number = FULL_EFFORT,
): Rehearsed {
  const pods = plan.batches.flat().reduce((sum, node) => sum + state.podsOn(node).length, 1);
  const runs = Math.min(Math.max(Math.floor(effort / pods), FEWEST_RUNS), MOST_RUNS);
  const met = new Map<string, { readonly incident: Incident; runs: number }>();
  let [evictions, addedNodes] = [[] as readonly number[], 0];
  for (let run = 0; run < runs; run++) {
    const played = play(state, plan, workloadOf, choicesFor(run), met);
    for (const incident of played.incidents) {
      const known = met.get(keyOf(incident)) ?? { incident, runs: 0 };
      known.runs++;
      met.set(keyOf(incident), known);
    }
    if (run === 0) evictions = played.evictions;
    addedNodes = Math.max(addedNodes, played.addedNodes);
  }
  const incidents = [...met.values()].map(({ incident, runs: count }) => ({
    isCertain: count === runs && incident.is !== 'preempted' && incident.is !== 'minority',
    ...incident,
  }));
  return { incidents, evictions, addedNodes };
}

/** How many more spare nodes would give a node to every pod that an added node can take. 0 where none lacks one. */
export function sparesNeeded(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
): number | undefined {
  const pendingIn = ({ incidents }: Rehearsed): Set<string> =>
    new Set(incidents.filter(({ is }) => is === 'pending').map(({ owner }) => owner));
  const effort = FULL_EFFORT / 4;
  const withAutoscaler = rehearse(state, { ...plan, addsNodes: true }, workloadOf, effort);
  const { addedNodes } = withAutoscaler;
  if (addedNodes === 0) return 0;
  const incurable = pendingIn(withAutoscaler);
  // Spare nodes go round the zones, so the one that is needed may not be the first.
  for (let more = addedNodes; more < addedNodes + 4; more++) {
    const pending = pendingIn(rehearse(state, { ...plan, spare: plan.spare + more }, workloadOf, effort));
    if ([...pending].every((owner) => incurable.has(owner))) return more;
  }
  return undefined;
}
