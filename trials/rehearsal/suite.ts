/** The rehearsal of a drain, beside the real drain of the same cluster. */
import { policyText } from '../../test/support/index.ts';
import type { Outcome, Suite } from '../runner.ts';
import type { Stage } from '../stage.ts';
import { Cluster } from './cluster.ts';
import { drainTogether, type Stuck } from './drain.ts';
import { installHolds } from './install.ts';
import { appName } from './objects.ts';
import { predict } from './prediction.ts';
import { conclude, isFalseAlarm, isMissed, type Observation } from './table.ts';
import { drawTrial, type RehearsalTrial } from './trial.ts';

const DEFAULTS = { eviction: { holdSeconds: 90 } };

async function play(stage: Stage, cluster: Cluster, trial: RehearsalTrial): Promise<Outcome> {
  await cluster.build();
  const story = ['At the start:', ...cluster.describe()];
  const { steps, alarms, ratingOfApp, ratingOfNode } = await predict(stage.plane, cluster.side.namespace, trial);
  story.push('The alarms:', ...alarms.map((alarm) => `  ${alarm}`));

  await cluster.addSpares();
  const stuck: Stuck[] = [];
  for (const { nodes, flags } of steps) {
    const left = await drainTogether(stage, cluster, nodes, flags);
    stuck.push(...left);
    story.push(`After kubectl drain ${[...nodes, ...flags].join(' ')}:`, ...cluster.describe());
    story.push(...left.map(({ app, node, why }) => `  ${app} on ${node} ${why}`));
    if (!trial.atOnce) continue;
    // A node that did not empty is given up, as in the rehearsal.
    await Promise.all(nodes.map((node) => cluster.setCordon(node, false)));
    await cluster.settleOnNewRoom();
  }

  const observe = (name: string): Observation => {
    if (stuck.some(({ app, node }) => app === name || node === name)) return 'stuck';
    return cluster.dark.has(name) ? 'dark' : 'fine';
  };
  const apps = trial.apps.flatMap(({ kind }, index) => (kind === 'DaemonSet' ? [] : appName(index)));
  const comparisons = [
    ...apps.map((name) => ({ name, predicted: ratingOfApp(name), observed: observe(name) })),
    ...steps
      .flatMap(({ nodes }) => nodes)
      .map((name) => ({ name, predicted: ratingOfNode(name), observed: observe(name) })),
  ];
  const told = ({ name, predicted, observed }: (typeof comparisons)[number]): string =>
    `${name}: predicted "${predicted}", observed "${observed}"`;
  const falseAlarms = comparisons.filter(isFalseAlarm).map((pair) => `A false alarm. ${told(pair)}`);
  const seen = [
    trial.atOnce ? 'a pool' : 'nodes that stay out',
    trial.holds && 'holds on',
    cluster.hasHeld && 'a held pod',
    trial.spare > 0 && 'spare nodes',
    trial.isOverQuota && 'a quota over its limit',
    cluster.hasPreempted && 'a preempted pod',
    falseAlarms.length > 0 && 'a false alarm',
  ];
  return {
    failures: comparisons.filter(isMissed).map(told),
    story: [...falseAlarms, ...story, ...comparisons.map(told)],
    seen: seen.filter((what) => typeof what === 'string'),
    comparisons,
  };
}

const installs = new WeakMap<Stage, Promise<void>>();

export const rehearsal: Suite<RehearsalTrial> = {
  stage: { defaults: DEFAULTS },
  // Each audit reads every cluster on the control plane.
  atOnce: 12,
  draw: drawTrial,
  async play(stage, trial) {
    if (!installs.has(stage)) installs.set(stage, installHolds(stage.plane, policyText({ defaults: DEFAULTS })));
    await installs.get(stage);
    return stage.withSide(trial.holds ? 'enforce' : undefined, (side) => {
      const cluster = new Cluster(stage, side, trial);
      return play(stage, cluster, trial).finally(() => cluster.deleteVolumes());
    });
  },
  conclude,
};
