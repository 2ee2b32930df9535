/** Drains with holds on: by five kinds of client, abandoned, repeated and overlapping, with other events in the middle. */
import { PATIENCE } from '../rolls/play.ts';
import type { Suite } from '../runner.ts';
import type { StageOptions } from '../stage.ts';
import { HOLDS, LONG_HOLDS, NO_HOLDS } from './objects.ts';
import { Play } from './play.ts';
import { type DrainTrial, drawTrial } from './trial.ts';

function stageWith(eviction: object): StageOptions {
  return {
    defaults: { guard: { stalledSeconds: PATIENCE.stalledSeconds }, eviction },
    overrides: [
      { match: { namespaceLabels: { matchLabels: LONG_HOLDS } }, eviction: { holdSeconds: 3600 } },
      { match: { namespaceLabels: { matchLabels: NO_HOLDS } }, eviction: { holdSeconds: 0 } },
    ],
    evictions: true,
    // As in the chart, so that both try each hand-back.
    guards: 2,
  };
}

export const drains: Suite<DrainTrial> = {
  stage: stageWith(HOLDS),
  earlierStage: stageWith({ holdSeconds: HOLDS.holdSeconds }),
  draw: drawTrial,
  play: (stage, trial) => stage.withTwins((twins) => new Play(stage, twins, trial).run()),
};
