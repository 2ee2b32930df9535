/** The drain of given nodes, or the upgrade of a pool, played through: the verdict, and what each workload meets. */
import { isBare, isDrained } from '../model/drain/drainers.ts';
import type { Drainer, DrainPlan } from '../model/drain/plan.ts';
import { Preemptions } from '../model/drain/preemption.ts';
import {
  type Foreseen,
  FULL_EFFORT,
  type Rehearsed,
  rehearse,
  sparesNeeded,
  victimsOf,
} from '../model/drain/rehearse.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import { groupBy } from '../workload/json.ts';
import { withAcceptance } from './acceptance.ts';
import { risksOfIncidents } from './drain.ts';
import { type Drains, drainedIn } from './outlook.ts';
import type { Profile, Variant } from './profile.ts';
import type { PartialRisk } from './risks.ts';

export interface RehearsalRequest {
  readonly nodes: readonly string[];
  /** For a pool, whose nodes come back. Without it they are drained together, and stay out. */
  readonly atOnce: number | undefined;
  readonly spare: number;
  readonly drainer: Drainer;
}

export interface Blocker extends PartialRisk {
  /** The `workloadKey` of the pod. */
  readonly workload: string;
  readonly pod: string;
}

export interface BlockedNode {
  readonly node: string;
  readonly blockers: readonly Blocker[];
  /** Every pod that blocks it does so by an accepted risk. One that could not be judged is not among `blockers`. */
  readonly isAccepted?: boolean;
}

export interface Step {
  readonly nodes: readonly string[];
  readonly evictions: number;
  /** What `kubectl drain` needs for the pods that are on these nodes, or may come to be. */
  readonly kubectlFlags: readonly string[];
}

export interface Rehearsal extends RehearsalRequest {
  readonly steps: readonly Step[];
  /** The nodes that will not empty, or may not. */
  readonly blocked: readonly BlockedNode[];
  /** How many more spare nodes cure the lack of room. Undefined where we found no such number. */
  readonly sparesNeeded: number | undefined;
  /** The `workloadKey`s of all that it moves or meets. */
  readonly affected: ReadonlySet<string>;
  readonly drains: Drains;
}

export function rehearsalOf(
  state: ClusterState,
  profiles: ReadonlyMap<string, Profile>,
  request: RehearsalRequest,
): Rehearsal {
  const { nodes, atOnce = nodes.length, spare, drainer } = request;
  const batches = Array.from({ length: Math.ceil(nodes.length / atOnce) }, (_, index) =>
    nodes.slice(index * atOnce, (index + 1) * atOnce),
  );
  const plan: DrainPlan = {
    batches,
    comesBack: request.atOnce !== undefined,
    spare,
    drainer,
    addsNodes: drainer !== 'kubectl',
  };
  const byOwner = ({ incidents }: Rehearsed): Map<string, Foreseen[]> => groupBy(incidents, ({ owner }) => owner);
  function rehearseAs(variant: Variant): Rehearsed {
    const preemptions = new Preemptions();
    const { incidents, evictions } = rehearse(state, plan, drainedIn(profiles, variant), FULL_EFFORT, preemptions);
    return { incidents: [...incidents, ...victimsOf(preemptions, state)], evictions };
  }
  const now = rehearseAs('today');
  const today = byOwner(now);
  let withHolds: Map<string, Foreseen[]> | undefined;
  const metIn = (variant: Variant): Map<string, Foreseen[]> => {
    if (variant !== 'withHolds') return today;
    withHolds ??= byOwner(rehearseAs(variant));
    return withHolds;
  };

  function blockerOf(incident: Foreseen): Blocker[] {
    const { owner, pod } = incident;
    const { subject, acceptances = [] } = profiles.get(owner) ?? {};
    const others = today.get(owner)?.filter(({ blocks }) => !blocks) ?? [];
    const found =
      subject && risksOfIncidents([incident, ...others], subject).find(({ outlook }) => outlook === 'stuck');
    return found ? [{ ...withAcceptance(found, acceptances), workload: owner, pod }] : [];
  }
  const blocking = groupBy(
    now.incidents.filter(({ blocks }) => blocks),
    ({ node }) => node,
  );
  const moved = nodes.flatMap((node) => state.podsOn(node)).filter(isDrained);
  const lacksRoom = now.incidents.some(({ is }) => is === 'pending');
  return {
    ...request,
    steps: stepsOf(state, batches, now.evictions),
    blocked: nodes.flatMap((node) => {
      const found = blocking.get(node)?.map(blockerOf);
      return found ? { node, blockers: found.flat(), isAccepted: found.every(([blocker]) => blocker?.accepted) } : [];
    }),
    sparesNeeded: lacksRoom ? sparesNeeded(state, plan, drainedIn(profiles, 'today')) : 0,
    affected: new Set([...moved.map(({ owner }) => owner), ...today.keys()]),
    drains: (key, variant) => [metIn(variant).get(key) ?? []],
  };
}

/** A pod with an `emptyDir` may move to a node of a later step. One with no controller never moves. */
function stepsOf(state: ClusterState, batches: DrainPlan['batches'], evictions: readonly number[]): Step[] {
  let hasEmptyDir = false;
  return batches.map((nodes, index) => {
    const pods = nodes.flatMap((node) => [...state.podsOn(node), ...state.terminatingOn(node)]);
    const moved = pods.filter(isDrained);
    hasEmptyDir ||= moved.some(({ eviction }) => eviction.hasEmptyDir);
    const kubectlFlags = [
      ...(pods.length > moved.length ? ['--ignore-daemonsets'] : []),
      ...(hasEmptyDir ? ['--delete-emptydir-data'] : []),
      ...(moved.some(isBare) ? ['--force'] : []),
    ];
    return { nodes, evictions: evictions[index] ?? 0, kubectlFlags };
  });
}
