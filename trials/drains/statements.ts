/** The six statements that hold beside a twin, for a drain, and the purpose of a hold. Each function gives those that do not hold now. */
import { GUARD_ANNOTATION } from '../../src/workload/names.ts';
import { failing } from '../runner.ts';
import type { Twins } from '../stage.ts';
import { type App, isDetached } from './app.ts';
import type { Drain } from './drain.ts';
import { type DrainTrial, isAutoscaler, isFrozen, type Step, sum } from './trial.ts';

const MAX_REPLICAS = 3;
const OWNERS_STOP_SECONDS = 30;

const has = ({ steps }: DrainTrial, ...names: Step['do'][]): boolean => steps.some((step) => names.includes(step.do));
const drainsOf = ({ steps }: DrainTrial) => steps.filter((step) => step.do === 'drain');
const isDescheduled = (trial: DrainTrial): boolean => drainsOf(trial).some(({ client }) => client === 'descheduler');

/** Its owner or the administrator has said that no pod may be evicted. */
const isForbidden = ({ isProtected, budgets = [] }: DrainTrial): boolean =>
  isProtected || budgets.length > 1 || budgets.some(isFrozen);

/** How many pods the holds must keep ready throughout. It follows from the trial alone, and not from what we answered. */
export function promisedPods(trial: DrainTrial): number {
  const { layout, spare, steps, strategy, quota, neverStarts } = trial;
  const counts = [sum(layout), ...steps.flatMap((step) => (step.do === 'scale' ? step.to : []))];
  const drains = drainsOf(trial);
  const drained = new Set(drains.map(({ node }) => node));
  const displaced = sum([...drained].map((node) => (node === 'spare' ? 1 : (layout[node] as number))));
  const added = Math.max(...counts) - sum(layout) + Number(has(trial, 'deploy'));
  // A rollout's pod that waits for a node ends a hold, even where an autoscaler is bringing one.
  const getsNodes = drains.every(({ client }) => isAutoscaler(client)) && !has(trial, 'deploy');
  const hasRoom = spare >= displaced + added || getsNodes;
  const isEligible = sum(layout) <= MAX_REPLICAS && !strategy && !quota && !isForbidden(trial) && !isDescheduled(trial);
  const isUpset = neverStarts || has(trial, 'fail-probe', 'change-policy');
  return isEligible && hasRoom && !isUpset ? Math.min(...counts) : 0;
}

/** What time may yet mend, while the clients are at work. */
export function shortfalls({ ours, twin }: Twins<App>, drains: readonly Twins<Drain>[]): string[] {
  const isAbandoned =
    ours.trial.steps.findLast((step) => step.do === 'drain' || step.do === 'abandon')?.do === 'abandon';
  const last = drains.at(-1);
  const isBehind = ({ ours, twin }: Twins<Drain>): boolean =>
    twin.state === 'finished' && ours.state !== 'finished' && ours.state !== 'stopped';
  // The autoscalers do not ask where a budget allows nothing.
  const mustFinish =
    promisedPods(ours.trial) > 0 &&
    !isAbandoned &&
    last &&
    !isAutoscaler(last.ours.client) &&
    !has(ours.trial, 'scale', 'deploy');
  const [left, leftInTwin] = [ours, twin].map(({ firstPods }) => firstPods.length) as [number, number];
  return failing([
    [drains.some(isBehind), "Statement 1: the twin's drain has finished, and ours has not"],
    [!isAbandoned && left > leftInTwin, `Statement 1: ${left} pods have not moved, and ${leftInTwin} in the twin`],
    [twin.isRolledOut && !ours.isRolledOut, "Statement 1: the twin's Deployment is whole, and ours is not"],
    [
      ours.updated < twin.updated,
      `Statement 1: ${ours.updated} updated pods are ready, and ${twin.updated} in the twin`,
    ],
    [
      mustFinish && last?.ours.state !== 'finished',
      'The purpose: the drain has not finished, though a replacement could start',
    ],
  ]);
}

/** What must be gone some time after the last client. */
export function leftovers({ ours, twin }: Twins<App>): string[] {
  const [pods, podsInTwin] = [ours, twin].map(({ side }) => side.pods.length) as [number, number];
  const order = ours.live.metadata.annotations?.[GUARD_ANNOTATION];
  return failing([
    [ours.side.pods.some(isDetached), 'Statement 6: a pod is still detached, or marked'],
    [pods > podsInTwin, `Statement 4: ${pods} pods keep their place on a node, and ${podsInTwin} in the twin`],
    [ours.isRolledOut && order, `Statement 6: the guard's annotation is left: ${order}`],
  ]);
}

/** What has happened, and cannot be undone. */
export function harms({ ours, twin }: Twins<App>, promised: number): string[] {
  const { trial } = ours;
  // Each step may cost each replica one replacement that the twin does without.
  const mostMade = twin.podsMade.size + Math.max(sum(trial.layout), ours.replicas) * trial.steps.length;
  const [left, leftInTwin] = [ours, twin].map(({ firstPods }) => firstPods.length) as [number, number];
  const isLimited = (isForbidden(trial) && !has(trial, 'deploy')) || isDescheduled(trial);
  return failing([
    [
      ours.fewestReady < promised,
      `The purpose: ready pods fell to ${ours.fewestReady}, and holds should keep ${promised}`,
    ],
    [
      ours.fewestReady < twin.fewestReady,
      `Statement 2: ready pods fell to ${ours.fewestReady}, and to ${twin.fewestReady} in the twin`,
    ],
    [
      ours.mostBad > Math.max(twin.mostBad, 1),
      `Statement 3: ${ours.mostBad} pods of a bad release ran, and ${twin.mostBad} in the twin`,
    ],
    [
      ours.podsMade.size > mostMade,
      `Statement 4: ${ours.podsMade.size} pods were made, and ${twin.podsMade.size} in the twin`,
    ],
    [ours.leastStopSeconds < OWNERS_STOP_SECONDS, `Statement 4: a program had ${ours.leastStopSeconds} s to stop`],
    [isLimited && left < leftInTwin, `Statement 5: ${left} pods have stayed, and ${leftInTwin} in the twin`],
    [isDescheduled(trial) && ours.podsHeld.size > 0, 'Statement 5: a pod was held on a node that stays'],
    [
      trial.strategy && ours.mostPods > twin.mostPods,
      `Statement 5: ${ours.mostPods} pods ran at once, against the owner's strategy`,
    ],
  ]);
}
