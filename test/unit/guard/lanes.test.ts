import { expect, it, vi } from 'vitest';
import { Lanes } from '../../../src/guard/lanes.ts';

const recorder = () => {
  const done = [];
  return { done, task: (name) => async () => void done.push(name) };
};

it('runs one task of a namespace at a time, and replaces one that waits in its place', async () => {
  const [lanes, { done, task }] = [new Lanes(), recorder()];
  let release: () => void;
  lanes.add('slow', 'first', () => new Promise((resolve) => (release = resolve)));
  lanes.add('slow', 'a', task('stale a'));
  lanes.add('slow', 'b', task('b'));
  lanes.add('slow', 'a', task('a'));
  lanes.add('other', 'a', task('other'));
  await vi.waitFor(() => expect(done).toEqual(['other']));
  expect([lanes.waiting('slow'), lanes.waiting('idle')]).toEqual([2, 0]);
  release();
  await vi.waitFor(() => expect(done).toEqual(['other', 'a', 'b']));
});

it('gives a quiet namespace its turns beside a busy one, and starts a lane again after it ran empty', async () => {
  const [lanes, { done, task }] = [new Lanes(), recorder()];
  for (const key of 'abcd') lanes.add('busy', key, task('busy'));
  for (const key of 'ab') lanes.add('quiet', key, task('quiet'));
  await vi.waitFor(() => expect(done).toEqual(['busy', 'quiet', 'busy', 'quiet', 'busy', 'busy']));
  lanes.add('quiet', 'a', task('again'));
  await vi.waitFor(() => expect(done.at(-1)).toBe('again'));
});
