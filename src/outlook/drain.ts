/** What `kubectl drain` does to a workload: whether a pod stays ready, and whether the drain can end. */

import { allowsNoEviction, evictionAnswer, needsReplicaCount, statusFor } from '../model/budget.ts';
import { holdTermsOf } from '../model/hold.ts';
import { listNames } from '../workload/wording.ts';
import { looserBudget, secondReplica } from './advice.ts';
import type { CountedBudget as Budget } from './neighbours.ts';
import { domainsOf, huddles } from './placement.ts';
import { type Peril, peril } from './risks.ts';
import { atMinimum, type Scene } from './scene.ts';
import { whyStateful } from './single-writer.ts';

/** What a budget comes to, with this many of the workload's pods. */
interface Allowance {
  readonly expected: number;
  readonly desired: number;
  /** Evictions, while every pod is ready. */
  readonly allowed: number;
}

export function drainPerils(scene: Scene): Peril[] {
  const { neighbours, namespace, template, fewest } = scene;
  const budgets = neighbours.budgetsOf(namespace, template.metadata?.labels);
  const [budget, second] = budgets;
  if (second) {
    const names = listNames(budgets.map(({ name }) => name));
    return [
      peril(
        'budgets-overlap',
        `the budgets ${names} select the same pods, so no eviction is accepted: narrow a selector, or delete one`,
      ),
    ];
  }
  if (budget?.pods.unscaled && needsReplicaCount(budget)) return [uncountable(budget)];
  if (scene.holdsEvictions && holdHelps(scene, budget)) {
    const { maxReplicas } = scene.settings.eviction;
    // An autoscaler can take it past the size that is held.
    return scene.replicas > maxReplicas ? drainPerils({ ...scene, fewest: maxReplicas + 1 }) : [];
  }
  const blocked = budget && (allowsNothing(scene, budget) ?? usedUp(scene, budget));
  if (blocked) return [blocked];

  const allowed = budget ? allowanceOf(scene, budget, fewest).allowed : Infinity;
  const isProtected = allowed < fewest;
  const together = mostOnOneNode(scene);
  const isDark = !isProtected && together.isAll;
  const nowhere = whyNowhere(scene);
  const perils = isDark ? [goesDark(scene, nowhere !== undefined)] : isProtected ? [] : unprotected(scene, budget);
  if (!nowhere) return perils;
  const outlook =
    Math.min(together.count, scene.replicas - nowhere.room) > allowed ? 'stuck' : isDark ? 'outage' : 'lossy';
  const waits = outlook === 'stuck' ? `, and the budget ${budget?.name} waits for it` : '';
  return [
    ...perils,
    peril('nowhere-to-go', `an evicted pod stays Pending until its node is back${waits}: ${nowhere.cause}`, outlook),
  ];
}

function uncountable({ name }: Budget): Peril {
  const fact = `the budget ${name} also selects pods with no replica count, such as a Job's, so it refuses every eviction`;
  return peril('budget-cannot-count', `${fact}: narrow its selector, or give it a number for minAvailable`);
}

/** A replacement must be able to start beside the old pod, and be enough for the budget. */
function holdHelps(scene: Scene, budget: Budget | undefined): boolean {
  const { input, settings, fewest, replicas } = scene;
  if (fewest > settings.eviction.maxReplicas || holdTermsOf(scene.object, input, settings).whyNoExtraPod) return false;
  if (whyNowhere(scene) || whyTogether(scene)) return false;
  if (!budget) return true;
  if (allowsNoEviction(budget)) return false;
  const unready = budget.pods.total - budget.pods.ready;
  return allowanceOf(scene, budget, fewest).allowed >= 0 && allowanceOf(scene, budget, replicas).allowed >= unready;
}

function goesDark(scene: Scene, hasNowhereToGo: boolean): Peril {
  if (scene.fewest === 1) {
    return peril(
      'one-replica',
      `its only pod${atMinimum(scene)} is evicted before another starts: ${secondReplica(scene)}`,
    );
  }
  const advice = hasNowhereToGo
    ? 'they need a second node that can take them'
    : 'add a PodDisruptionBudget with maxUnavailable: 1';
  const fact = mayBePacked(scene)
    ? 'Karpenter may put all its pods on one node, where they are evicted together'
    : 'all its ready pods are on one node, and are evicted together';
  return peril('one-node', `${fact}: ${advice}`);
}

function unprotected({ node, neighbours, namespace }: Scene, budget: Budget | undefined): Peril[] {
  if (node || neighbours.isDenied('poddisruptionbudgets', namespace)) return [];
  const [fact, advice] = budget
    ? [`the budget ${budget.name} keeps no pod`, 'change it to']
    : ['it has no disruption budget', 'add a PodDisruptionBudget with'];
  return [peril('no-budget', `${fact}, so drains of several nodes can take all its pods: ${advice} maxUnavailable: 1`)];
}

/** A budget may select other workloads too. Those of this one that it has counted give way to `pods`. */
function allowanceOf(scene: Scene, budget: Budget, pods: number): Allowance {
  const expected = pods + Math.max(budget.pods.total - scene.counted, 0);
  const { desiredHealthy: desired } = statusFor(budget, expected, expected);
  return { expected, desired, allowed: expected - desired };
}

function allowsNothing(scene: Scene, budget: Budget): Peril | undefined {
  const { expected, desired, allowed } = allowanceOf(scene, budget, scene.fewest);
  if (!(allowed <= 0)) return undefined;
  const { name, minAvailable, maxUnavailable } = budget;
  const setting =
    maxUnavailable != null ? `maxUnavailable: ${maxUnavailable}` : `minAvailable: ${minAvailable ?? 'unset'}`;
  const fact = `the budget ${name} (${setting}) keeps ${desired} of ${expected}${atMinimum(scene)}, so it allows no eviction`;
  return peril('budget-allows-nothing', `${fact}: ${looserBudget(scene, maxUnavailable == null)}`);
}

function usedUp(scene: Scene, budget: Budget): Peril | undefined {
  const { total, ready } = budget.pods;
  if (ready === total) return undefined;
  const status = statusFor(budget, allowanceOf(scene, budget, scene.replicas).expected, ready);
  const refused = (scene.pods ?? []).filter(
    (pod) => (pod.node === scene.node || !scene.node) && evictionAnswer(pod, [{ ...budget, status }]) !== 'allowed',
  );
  if (refused.length === 0) return undefined;
  const holdsUnready = refused.some(({ trouble }) => trouble);
  // A database's pod that is not ready may be recovering, and an eviction would start that again.
  const mayEvict = holdsUnready && !whyStateful(scene);
  const advice = `fix the pods that are not ready${mayEvict ? ', or set its unhealthyPodEvictionPolicy: AlwaysAllow' : ''}`;
  return peril(
    'unready-pods-block',
    `${ready} of the ${total} pods under the budget ${budget.name} are ready, so it allows no eviction: ${advice}`,
  );
}

/** The ready pods on the node in question, or else on the fullest. */
function mostOnOneNode(scene: Scene): { readonly count: number; readonly isAll: boolean } {
  const { node, fewest, hosts, willSpread, pods = [] } = scene;
  const counts = new Map<string | undefined, number>();
  for (const pod of pods) if (!pod.trouble) counts.set(pod.node, (counts.get(pod.node) ?? 0) + 1);
  if (node) return { count: counts.get(node) ?? 0, isAll: counts.size === 1 && counts.has(node) };
  if (fewest === 1 || hosts?.length === 1 || whyTogether(scene) || mayBePacked(scene))
    return { count: fewest, isAll: true };
  if (willSpread || counts.size === 0) return { count: Math.ceil(fewest / (hosts?.length ?? fewest)), isAll: false };
  return { count: [...counts.values()].reduce((most, count) => Math.max(most, count)), isAll: counts.size === 1 };
}

/** No ready pod shows where they run, and nothing makes Karpenter part them. */
function mayBePacked({ pods, caps, findings }: Scene): boolean {
  return (
    !pods?.some(({ trouble }) => !trouble) &&
    caps.length === 0 &&
    findings.some(({ code }) => code === 'spread-karpenter')
  );
}

interface Nowhere {
  readonly cause: string;
  /** The most pods that the other nodes take while the last one waits for its eviction. */
  readonly room: number;
}

/** Why its pods can only run on one node at a time. */
function whyTogether({ claim, kind, template }: Scene): string | undefined {
  if (claim && kind.behavesLike === 'Deployment')
    return `volume ${claim.volume} ties its pods to one node; plan for the gap, or give each pod a volume of its own`;
  return huddles(template) ? 'required affinity ties its pods to one node; make that a preference' : undefined;
}

function whyNowhere(scene: Scene): Nowhere | undefined {
  const { hosts, caps, replicas, node, fewest } = scene;
  const tie = fewest > 1 && whyTogether(scene);
  if (tie) return { cause: tie, room: 0 };
  if (!hosts) return undefined;
  // The node in question may have been cordoned already.
  const closes = Number(!node || hosts.some(({ name }) => name === node));
  if (hosts.length === closes) {
    const cause =
      'no other node fits its nodeName, nodeSelector, affinity and tolerations; loosen those, or add a node';
    return { cause, room: 0 };
  }
  const cap = caps.find(({ topologyKey, pods }) => {
    const { count, hasLoneNode } = domainsOf(hosts, topologyKey);
    return hasLoneNode && (count - closes) * pods < replicas;
  });
  if (!cap) return undefined;
  // A spread counts from the emptiest domain, which still has that last pod. No other cap puts two on one node.
  const room = (domainsOf(hosts, cap.topologyKey).count - closes) * (cap.pods + 1);
  return { cause: `${cap.cause} keeps it off the other nodes; add a node, or make that a preference`, room };
}
