/** The twin trials of rolls: the cases that once failed, and a few seeds. `npm run trials` runs many more. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Random } from '../../trials/random.ts';
import { CASES } from '../../trials/rolls/cases.ts';
import { rolls } from '../../trials/rolls/suite.ts';
import { type Outcome, outcomeOf, reproduction } from '../../trials/runner.ts';
import { type Stage, startStage } from '../../trials/stage.ts';
import { describeWith } from '../support/suite.ts';

const SEEDS = [1, 3, 4, 5, 6, 7, 8, 9];
const TRIALS = [
  ...Object.entries(CASES),
  ...SEEDS.map((seed) => [`seed ${seed}`, rolls.draw(new Random(seed))] as const),
];

describeWith(['control-plane'], 'a roll beside its twin', () => {
  let stage: Stage;
  let outcomes: Promise<Outcome>[];
  beforeAll(async () => {
    stage = await startStage(rolls.stage);
    // They mostly wait, so all run at once.
    outcomes = TRIALS.map(([, trial]) => outcomeOf(rolls, stage, trial));
  });
  afterAll(() => stage?.stop());

  for (const [index, [name, trial]] of TRIALS.entries()) {
    it(name, { timeout: 600_000 }, async () => {
      const outcome = await outcomes[index];
      expect(outcome.failures, reproduction(trial, outcome)).toEqual([]);
    });
  }
});
