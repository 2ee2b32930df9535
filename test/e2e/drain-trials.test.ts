/** The trials of drains and of `model/fit`: the cases that once failed, and a few seeds. `npm run trials` runs many more. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { CASES } from '../../trials/drains/cases.ts';
import { drains } from '../../trials/drains/suite.ts';
import { fits } from '../../trials/fit/suite.ts';
import { Random } from '../../trials/random.ts';
import { type Outcome, outcomeOf, reproduction, type Suite } from '../../trials/runner.ts';
import { type Stage, startStage } from '../../trials/stage.ts';
import { describeWith } from '../support/suite.ts';

type Named = [name: string, suite: Suite, trial: unknown];

const drawn = (name: string, suite: Suite, seeds: number[]): Named[] =>
  seeds.map((seed) => [`${name}, seed ${seed}`, suite, suite.draw(new Random(seed))]);

const TRIALS = [
  ...Object.entries(CASES).map(([name, trial]): Named => [name, drains, trial]),
  ...drawn('drains', drains, [1, 10, 13, 20]),
  ...drawn('fit', fits, [1, 2, 3, 4, 5, 6, 7, 8]),
];

describeWith(['control-plane'], 'a drain beside its twin, and the model beside the scheduler', () => {
  let stage: Stage;
  let outcomes: Promise<Outcome>[];
  beforeAll(async () => {
    stage = await startStage(drains.stage);
    // They mostly wait, so all run at once.
    outcomes = TRIALS.map(([, suite, trial]) => outcomeOf(suite, stage, trial));
  });
  afterAll(() => stage?.stop());

  for (const [index, [name, , trial]] of TRIALS.entries()) {
    it(name, { timeout: 600_000 }, async () => {
      const outcome = await outcomes[index];
      expect(outcome.failures, reproduction(trial, outcome)).toEqual([]);
    });
  }
});
