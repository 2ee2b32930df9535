/** Plays a drain several times with different choices by the scheduler, and keeps everything that any run met. */
import type { ClusterState } from '../state/cluster.ts';
import { choicesFor, WORST_RUN } from './choices.ts';
import type { DrainedWorkload, DrainPlan, Incident, IncidentKind } from './plan.ts';
import { keyOf, type Played, play } from './play.ts';
import { Preemptions } from './preemption.ts';

export interface Foreseen extends Incident {
  /** It happened in every run. Otherwise it depends on the scheduler's choice, or on the order of the evictions. */
  readonly isCertain: boolean;
}

export interface Rehearsed extends Pick<Played, 'evictions'> {
  readonly incidents: readonly Foreseen[];
}

/** They depend on programs that the model does not play. */
const NEVER_CERTAIN: readonly IncidentKind[] = ['minority', 'finalizer'];
/** A pod that preempts gets a node after all. */
const CURED_BY_PREEMPTION: readonly IncidentKind[] = ['pending', 'budget-waits'];

/** The likely, the worst and the best choices are always tried. */
const FEWEST_RUNS = 3;
const MANY_RUNS = 16;
const MOST_RUNS = 200;
/** About a second's work, in pods moved. */
export const FULL_EFFORT = 20_000;

/** Spare nodes go round the zones, so the one that is needed may come this many later. */
const OTHER_ZONES = 3;

/** The numbers of the runs that this effort pays for. */
function runsFor(state: ClusterState, { batches }: DrainPlan, effort: number): number[] {
  const pods = batches.flat().reduce((sum, node) => sum + state.podsOn(node).length, 1);
  const length = Math.min(Math.max(Math.floor(effort / pods), FEWEST_RUNS), MOST_RUNS);
  return Array.from({ length }, (_, run) => run);
}

/** The pods that may be preempted are not among its incidents: `victimsOf` names them. */
export function rehearse(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  effort: number = FULL_EFFORT,
  preemptions = new Preemptions(),
): Rehearsed {
  const runs = runsFor(state, plan, effort);
  const met = new Map<string, { readonly incident: Incident; runs: number }>();
  let evictions: Played['evictions'] = [];
  let preempts = false;
  for (const run of runs) {
    const played = play(state, plan, workloadOf, choicesFor(run), { met, preemptions });
    preempts ||= played.preempts;
    for (const incident of played.incidents) {
      const known = met.get(keyOf(incident)) ?? { incident, runs: 0 };
      known.runs++;
      met.set(keyOf(incident), known);
    }
    if (run === 0) evictions = played.evictions;
  }
  const uncertain = preempts ? [...NEVER_CERTAIN, ...CURED_BY_PREEMPTION] : NEVER_CERTAIN;
  const incidents = [...met.values()].map(({ incident, runs: count }) => ({
    isCertain: count === runs.length && !uncertain.includes(incident.is),
    ...incident,
  }));
  return { incidents, evictions };
}

export const victimsOf = (preemptions: Preemptions, state: ClusterState): Foreseen[] =>
  preemptions.incidents(state).map((incident) => ({ isCertain: false, ...incident }));

/**
 * How many more spare nodes would give a node to every pod that an added node can take. 0 where none lacks one. It takes the
 * rehearsal's effort, since a run that it left out could still lack room.
 */
export function sparesNeeded(
  state: ClusterState,
  plan: DrainPlan,
  workloadOf: (owner: string) => DrainedWorkload,
  effort: number = FULL_EFFORT,
): number | undefined {
  const pendingIn = ({ incidents }: Played): string[] =>
    incidents.filter(({ is }) => is === 'pending').map(({ owner }) => owner);
  const playWith = (changes: Partial<DrainPlan>, run: number): Played =>
    play(state, { ...plan, ...changes }, workloadOf, choicesFor(run));
  const runs = runsFor(state, plan, effort);
  // The nodes that an autoscaler adds are a first guess. In a large pool, one run and a margin cost less than a close one.
  const worst = playWith({ addsNodes: true }, WORST_RUN);
  const isRough = runs.length < MANY_RUNS && worst.addedNodes > 0;
  const guesses = isRough ? [worst] : runs.map((run) => playWith({ addsNodes: true }, run));
  const added = Math.max(...guesses.map(({ addedNodes }) => addedNodes)) + (isRough ? OTHER_ZONES : 0);
  if (added === 0) return 0;
  const incurable = new Set(guesses.flatMap(pendingIn));
  const counts = Array.from({ length: OTHER_ZONES + 1 }, (_, extra) => added + extra);
  return counts.find((more) =>
    runs.every((run) => pendingIn(playWith({ spare: plan.spare + more }, run)).every((owner) => incurable.has(owner))),
  );
}
