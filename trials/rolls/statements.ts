/** The six statements that hold beside a twin, for a roll. Each function gives those that do not hold now. */
import { isDeepStrictEqual } from 'node:util';
import { strategyOf } from '../../test/support/index.ts';
import { failing } from '../runner.ts';
import type { Twins } from '../stage.ts';
import type { App } from './app.ts';

/** What the events so far entitle our side to. */
export interface Allowances {
  /** A DaemonSet was rolling while a node rejected its pods. The twin then stands still, and ours goes on in place. */
  rolledInPlace: boolean;
  /** How often a node began to reject pods. */
  rejections: number;
  mostReplicas: number;
}

/** A loop of rejections must end before it has made this many. */
const PODS_OF_A_LOOP = 20;

function policySurge({ trial }: App, replicas: number): number {
  if (trial.kind === 'DaemonSet') return Number(trial.annotations?.['steadyroll.dev/max-surge'] ?? 1);
  return trial.kind === 'Deployment' ? Math.ceil(replicas / 4) : 0;
}

/** What time may yet mend. */
export function shortfalls({ ours, twin }: Twins<App>): string[] {
  const isOver = twin.isFinished && ours.isFinished && !ours.hasSickNode;
  const strategy = strategyOf(ours.live);
  const [allowed, allowedInTwin] = [ours, twin].map(
    ({ side }) => side.all('PodDisruptionBudget')[0]?.status.disruptionsAllowed,
  );
  return failing([
    [twin.isFinished && !ours.isFinished, "Statement 1: the twin's roll has finished, and ours has not"],
    [
      ours.updated < twin.updated,
      `Statement 1: ${ours.updated} updated pods are ready, and ${twin.updated} in the twin`,
    ],
    [
      isOver && allowed > allowedInTwin,
      `Statement 5: the budget allows ${allowed} disruptions, and ${allowedInTwin} in the twin`,
    ],
    [isOver && ours.order, `Statement 6: the guard's annotation is left: ${ours.order}`],
    [
      isOver && !isDeepStrictEqual(strategy, ours.firstStrategy),
      `Statement 6: the strategy is left at ${JSON.stringify(strategy)}`,
    ],
    [
      isOver && ours.pods.length > twin.pods.length,
      `Statement 6: ${ours.pods.length} pods are left, and ${twin.pods.length} in the twin`,
    ],
  ]);
}

/** What has happened, and cannot be undone. */
export function harms({ ours, twin }: Twins<App>, { rolledInPlace, rejections, mostReplicas }: Allowances): string[] {
  const mostBad = Math.max(twin.mostBad, policySurge(ours, mostReplicas));
  // Ours may get through each release where the twin stands still, and start each pod again after a yield.
  const mostPods = twin.podsMade.size + 2 * mostReplicas * ours.revisions.size + rejections * PODS_OF_A_LOOP;
  const releases = new Set([...ours.revisions].map((revision) => revision.split(' ')[0]));
  return failing([
    [
      ours.fewestReady < twin.fewestReady - Number(rolledInPlace),
      `Statement 2: ready pods fell to ${ours.fewestReady}, and to ${twin.fewestReady} in the twin`,
    ],
    [
      ours.mostBad > mostBad,
      `Statement 3: a bad release ran on ${ours.mostBad} nodes, and on ${twin.mostBad} in the twin`,
    ],
    [
      ours.podsMade.size > mostPods,
      `Statement 4: ${ours.podsMade.size} pods were made, and ${twin.podsMade.size} in the twin`,
    ],
    [
      ours.revisions.size > releases.size,
      `Statement 4: one release was rolled out as two revisions: ${[...ours.revisions].join(', ')}`,
    ],
    [
      ours.leastStopSeconds < twin.leastStopSeconds,
      `Statement 4: a program had ${ours.leastStopSeconds} s to stop, and ${twin.leastStopSeconds} s in the twin`,
    ],
    [
      ours.trial.strategy && !isDeepStrictEqual(ours.strategies, twin.strategies),
      `Statement 5: the owner's strategy became ${[...ours.strategies].join(', ')}`,
    ],
  ]);
}
