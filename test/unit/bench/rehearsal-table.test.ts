import { expect, it } from 'vitest';
import { conclude, isMissed } from '../../../trials/rehearsal/table.ts';

const clusters = (count: number, predicted: string, observed: string) =>
  Array(count).fill({ failures: [], story: [], seen: [], comparisons: [{ predicted, observed }] });

it.each([
  ['safe or lossy', 'dark', true],
  ['not listed', 'stuck', true],
  ['node empties', 'stuck', true],
  ['safe or lossy', 'fine', false],
  ['can', 'dark', false],
])('fails a trial that predicted %s and observed %s: %s', (predicted, observed, isFailed) => {
  expect(isMissed({ predicted, observed })).toBe(isFailed);
});

it.each([
  [[...clusters(95, 'outage', 'dark'), ...clusters(5, 'stuck', 'fine'), ...clusters(50, 'can', 'fine')], []],
  [
    [...clusters(94, 'outage', 'dark'), ...clusters(6, 'stuck', 'fine')],
    ['Over 5% of the alarms for workloads were false.'],
  ],
  [
    [...clusters(33, 'outage', 'dark'), ...clusters(67, 'safe or lossy', 'fine')],
    ['Under a third of the clusters went wrong.'],
  ],
])('judges the shares of a whole run (%#)', (outcomes, failures) => {
  expect(conclude(outcomes).failures).toEqual(failures);
});
