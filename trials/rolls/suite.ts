/** Rolls on pools that are full or have bad nodes, with other events in the middle. */
import type { Suite } from '../runner.ts';
import { PATIENCE, Play } from './play.ts';
import { drawTrial, type RollTrial } from './trial.ts';

export const rolls: Suite<RollTrial> = {
  stage: { defaults: { guard: PATIENCE } },
  draw: drawTrial,
  play: (stage, trial) => stage.withTwins((twins) => new Play(stage, twins, trial).run()),
};
