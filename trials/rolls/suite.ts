/** Rolls on pools that are full or have bad nodes, with other events in the middle. */
import type { Outcome, Suite } from '../runner.ts';
import type { Stage } from '../stage.ts';
import { PATIENCE, Play } from './play.ts';
import { drawTrial, type RollTrial } from './trial.ts';

const MAX_PLAYS = 3;

async function play(stage: Stage, trial: RollTrial): Promise<Outcome> {
  for (let plays = 1; ; plays++) {
    const { outcome, isSpoilt } = await stage.withTwins(async (twins) => {
      const played = new Play(stage, twins, trial);
      return { outcome: await played.run(), isSpoilt: played.isSpoilt };
    });
    if (!isSpoilt || plays === MAX_PLAYS)
      return plays > 1 ? { ...outcome, seen: [...outcome.seen, 'a replay'] } : outcome;
  }
}

export const rolls: Suite<RollTrial> = {
  stage: { defaults: { guard: PATIENCE }, guards: 2 },
  draw: drawTrial,
  play,
};
