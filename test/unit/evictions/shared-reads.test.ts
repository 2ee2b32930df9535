import { expect, it } from 'vitest';
import { SharedReads } from '../../../src/webhook/evictions/shared-reads.ts';

/** Each load answers with its number. */
function reader(failing = 0) {
  const shared = new SharedReads();
  let loads = 0;
  return (key = 'nodes') =>
    shared.read(key, async () => {
      if (++loads === failing) throw new Error('refused');
      return loads;
    });
}

it('reads twice for 110 callers at once, and gives none an answer from before its call', async () => {
  const read = reader();
  expect(await Promise.all(Array.from({ length: 110 }, () => read()))).toEqual([1, ...Array(109).fill(2)]);
});

it('keeps no answer', async () => {
  const read = reader();
  expect([await read(), await read()]).toEqual([1, 2]);
});

it('shares nothing between keys', async () => {
  const read = reader();
  expect(await Promise.all(['a', 'b', 'c'].map((key) => read(key)))).toEqual([1, 2, 3]);
});

it.each([
  [1, ['refused', 2, 2]],
  [2, [1, 'refused', 'refused']],
])('fails only the callers of read %i, and reads again afterwards', async (failing, expected) => {
  const read = reader(failing);
  expect(await Promise.all([read(), read(), read()].map((each) => each.catch(({ message }) => message)))).toEqual(
    expected,
  );
  expect(await read()).toBe(3);
});
