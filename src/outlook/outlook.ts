/** The outlook: what a deploy and a node drain will do to a workload, today and with the policy's values. No I/O. */
import { isDrained } from '../model/drain/drainers.ts';
import { type DrainedWorkload, drainOfOneNode } from '../model/drain/plan.ts';
import { Preemptions } from '../model/drain/preemption.ts';
import { type Foreseen, FULL_EFFORT, rehearse, victimsOf } from '../model/drain/rehearse.ts';
import type { ClusterState } from '../model/state/cluster.ts';
import { isActive } from '../model/state/pod.ts';
import { groupBy } from '../workload/json.ts';
import { withAcceptance } from './acceptance.ts';
import { gravestOfEach, risksOfIncidents } from './drain.ts';
import type { Profile, Variant, VariantProfile } from './profile.ts';
import {
  type Disruption,
  gravest,
  type Outlook,
  type PartialRisk,
  type Risk,
  type RiskCode,
  survives,
} from './risks.ts';

export interface Outlooks {
  /** Absent for pods that are of no workload. */
  readonly deploy?: Outlook | undefined;
  /** Absent for a DaemonSet, whose pods a drain leaves alone. */
  readonly drain?: Outlook | undefined;
}

export interface WorkloadOutlook extends Outlooks {
  /** With the policy's values in place, as `deploy` and `drain` are. */
  readonly risks: readonly Risk[];
  /** As the workload stands. */
  readonly today: Outlooks;
  /** It would survive a drain, if the policy had evictions held. */
  readonly gainsFromHold?: true;
}

/** What a workload meets in each of the drains that are in question. */
export type Drains = (key: string, variant: Variant) => readonly (readonly Foreseen[])[];

export const drainedIn =
  (profiles: ReadonlyMap<string, Profile>, variant: Variant) =>
  (owner: string): DrainedWorkload =>
    profiles.get(owner)?.[variant].drained ?? {};

/** With what the drains of other workloads' nodes can do to each. */
export const withVictims =
  (drains: Drains, victims: ReadonlyMap<string, Foreseen[]>): Drains =>
  (key, variant) => [...drains(key, variant), victims.get(key) ?? []];

/** The drain of each node by itself, played when a workload on it first asks. */
export class NodeDrains {
  readonly #state: ClusterState;
  readonly #profiles: ReadonlyMap<string, Profile>;
  readonly #effort: number;
  /** By the node and whose evictions are held there, then by workload. */
  readonly #played = new Map<string, Map<string, Foreseen[]>>();

  readonly #preemptions = new Preemptions();

  /** `effort` is shared out among the nodes. */
  constructor(state: ClusterState, profiles: ReadonlyMap<string, Profile>, effort = FULL_EFFORT) {
    this.#effort = effort;
    this.#state = state;
    this.#profiles = profiles;
  }

  /** The drains of its own nodes. */
  readonly of: Drains = (key, variant) => {
    const nodes = new Set(
      this.#state
        .podsOf(key)
        .filter(isActive)
        .map(({ node = '' }) => node),
    );
    return [...nodes]
      .filter((node) => this.#state.nodes.has(node))
      .map((node) => this.#play(node, variant).get(key) ?? []);
  };

  /** A pod from this node may preempt a pod on any other, whose workload would never ask about this one. */
  findPreemptors(node: string): void {
    const lowest = this.#state.lowestPriority();
    if (this.#state.podsOn(node).some((pod) => isDrained(pod) && pod.eviction.priority > lowest))
      this.#play(node, 'today');
  }

  /** Of the preemptors found so far, by `workloadKey`. */
  victims(): Map<string, Foreseen[]> {
    return groupBy(victimsOf(this.#preemptions, this.#state), ({ owner }) => owner);
  }

  /** The drains of every node. */
  ofCluster(): Drains {
    for (const node of [...this.#state.nodes.keys()]) this.findPreemptors(node);
    return withVictims(this.of, this.victims());
  }

  #play(node: string, variant: Variant): Map<string, Foreseen[]> {
    const state = this.#state;
    const workloadOf = drainedIn(this.#profiles, variant);
    const owners = state.podsOn(node).map(({ owner }) => owner);
    const key = `${node} ${owners.map((owner) => workloadOf(owner).hold?.holdSeconds ?? 0)}`;
    const known = this.#played.get(key);
    if (known) return known;
    const plan = drainOfOneNode(node, state.hasAutoscaler);
    const { incidents } = rehearse(state, plan, workloadOf, this.#effort / state.nodes.size, this.#preemptions);
    const byOwner = groupBy(incidents, ({ owner }) => owner);
    this.#played.set(key, byOwner);
    return byOwner;
  }
}

/** With no other pod for the requests to go to, waiting for them to move gains nothing. */
const NEEDS_ANOTHER_POD: readonly RiskCode[] = ['no-sleep', 'hook-stops-first', 'load-balancer-lag'];

function withRequestRisks(event: Disruption, own: readonly PartialRisk[], { requests }: VariantProfile): Risk[] {
  const hasGap = own.some(({ code, outlook }) => outlook === 'outage' || code === 'node-gap');
  const applies = ({ code }: PartialRisk): boolean =>
    !(hasGap && NEEDS_ANOTHER_POD.includes(code)) && (event === 'deploy' || code !== 'no-readiness-gate');
  return [...own, ...requests.filter(applies)].map((found) => ({ event, ...found }));
}

/** Every risk of one variant. */
export function risksOf(profile: Profile, variant: Variant, drains?: Drains): Risk[] {
  return foreseenRisks(profile, variant, drains).map((risk) => withAcceptance(risk, profile.acceptances));
}

function foreseenRisks(profile: Profile, variant: Variant, drains?: Drains): Risk[] {
  const { deploy, drain } = profile[variant];
  const ofDeploy = deploy ? withRequestRisks('deploy', deploy, profile[variant]) : [];
  if (!drain) return ofDeploy;
  // The count is that of now, whatever an autoscaler may do later.
  const subject = { ...profile.subject, fewest: profile.subject.replicas };
  const met =
    profile.hasPods && drains
      ? drains(profile.key, variant).flatMap((incidents) => risksOfIncidents(incidents, subject))
      : [];
  const isSpreadOut = profile.willSpread && variant !== 'today' && !met.some(({ code }) => code === 'nowhere-to-go');
  const all = gravestOfEach([...met.filter(({ code }) => !(isSpreadOut && code === 'one-node')), ...drain]);
  const isGrave = all.some(({ outlook }) => outlook === 'outage' || outlook === 'stuck');
  return [
    ...ofDeploy,
    ...withRequestRisks(
      'drain',
      all.filter(({ code }) => !(isGrave && code === 'no-budget')),
      profile[variant],
    ),
  ];
}

function outlooksOf({ planned }: Profile, risks: readonly Risk[]): Outlooks {
  const of = (event: Disruption): Outlook => gravest(risks.filter((risk) => risk.event === event));
  return { deploy: planned.deploy && of('deploy'), drain: planned.drain && of('drain') };
}

/** `drains` is needed where the workload has running pods. */
export function outlookOf(profile: Profile, drains?: Drains): WorkloadOutlook {
  const risks = risksOf(profile, 'planned', drains);
  const outlook = {
    ...outlooksOf(profile, risks),
    risks,
    today: outlooksOf(profile, risksOf(profile, 'today', drains)),
  };
  if (survives(outlook.drain) || profile.withHolds === profile.planned) return outlook;
  if (!survives(outlooksOf(profile, risksOf(profile, 'withHolds', drains)).drain)) return outlook;
  const advise = (risk: Risk): Risk =>
    risk.event === 'drain' && !survives(risk.outlook)
      ? {
          ...risk,
          message: `${risk.message}; ${HOLD_ADVICE}`,
          remedy: { ...risk.remedy, summary: `${risk.remedy.summary}; ${HOLD_ADVICE}` },
        }
      : risk;
  return { ...outlook, risks: risks.map(advise), gainsFromHold: true };
}

const HOLD_ADVICE = 'or have steadyroll hold evictions, by eviction.holdSeconds in the policy';
