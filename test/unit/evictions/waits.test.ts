import { expect, it } from 'vitest';
import { Waits } from '../../../src/webhook/evictions/waits.ts';

const LIMITS = { holdSeconds: 90, handBackSeconds: 60 };

it.each([
  [[60], 0],
  [[61], undefined],
  [[50, 100, 150], 0],
  [[50, 111], undefined],
])('a client that waits from 0 and asks at %j s has waited since %s', (times, since) => {
  const waits = new Waits();
  waits.note('shop/web', LIMITS, 0);
  expect(times.map((seconds) => waits.find('shop/web', seconds * 1000)).at(-1)?.since).toBe(since);
  expect(waits.find('shop/db', 0)).toBeUndefined();
});

it.each([
  [60_000, 0],
  [60_001, 60_001],
])('a wait that is noted again at %i ms dates from %i, and takes the new limits', (now, since) => {
  const waits = new Waits();
  const limits = { ...LIMITS, holdSeconds: 30 };
  waits.note('shop/web', LIMITS, 0);
  expect(waits.note('shop/web', limits, now)).toMatchObject({ since, limits });
});

it('keeps 10,000 waits, and forgets the one that was noted longest ago', () => {
  const waits = new Waits();
  for (let index = 0; index < 10_000; index++) waits.note(`${index}`, LIMITS, 0);
  for (const key of ['0', 'new']) waits.note(key, LIMITS, 1);
  expect(['0', '1', '2', 'new'].map((key) => waits.find(key, 2)?.since)).toEqual([0, undefined, 0, 1]);
});

it('has no time left for a client that has given up three times', () => {
  const waits = new Waits();
  const found = [1, 2, 3, 4].map((hour) => {
    const since = waits.find('shop/web', hour * 3_600_000)?.since;
    waits.note('shop/web', LIMITS, hour * 3_600_000);
    return since;
  });
  expect(found).toEqual([undefined, undefined, undefined, 0]);
});
