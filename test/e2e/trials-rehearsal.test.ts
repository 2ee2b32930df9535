/** The rehearsal beside real drains: fixed cases, and a few seeds. `npm run trials -- --suite rehearsal` runs many more. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Random } from '../../trials/random.ts';
import { CASES } from '../../trials/rehearsal/cases.ts';
import { rehearsal } from '../../trials/rehearsal/suite.ts';
import { isFalseAlarm } from '../../trials/rehearsal/table.ts';
import { outcomeOf, reproduction } from '../../trials/runner.ts';
import { type Stage, startStage } from '../../trials/stage.ts';
import { describeWith } from '../support/suite.ts';

const SEEDS = [5, 6, 8];
const TIMEOUT = { timeout: 600_000 };

describeWith(['control-plane'], 'a rehearsal beside the real drain', () => {
  let stage: Stage;
  beforeAll(async () => {
    stage = await startStage(rehearsal.stage);
  });
  afterAll(() => stage?.stop());

  it.concurrent.for(Object.entries(CASES))('%s', TIMEOUT, async ([, { observed, ...trial }]) => {
    const outcome = await outcomeOf(rehearsal, stage, trial);
    const [{ failures, comparisons = [] }, story] = [outcome, reproduction(trial, outcome)];
    expect([...failures, ...comparisons.filter(isFalseAlarm)], story).toEqual([]);
    expect(comparisons.map((each) => each.observed).slice(0, observed.length), story).toEqual(observed);
  });

  it.concurrent.for(SEEDS)('seed %i', TIMEOUT, async (seed) => {
    const trial = rehearsal.draw(new Random(seed));
    const outcome = await outcomeOf(rehearsal, stage, trial);
    expect(outcome.failures, reproduction(trial, outcome)).toEqual([]);
  });
});
