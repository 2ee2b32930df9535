import { expect, it } from 'vitest';
import { surplusAmong } from '../../../src/model/surplus.ts';

const COST = 'controller.kubernetes.io/pod-deletion-cost';
const pod = (name, day, { ready = 'True', cost, ...metadata } = {}) => ({
  metadata: { name, creationTimestamp: `2026-01-0${day}T00:00:00Z`, annotations: { [COST]: cost }, ...metadata },
  spec: { containers: [] },
  status: { phase: 'Running', conditions: [{ type: 'Ready', status: ready }] },
});
const [HELD, OLD, NEW] = [pod('held', 1), pod('old', 2), pod('new', 5)];

it.each([
  ['the replacement, and no old pod', [NEW, OLD], HELD, 2, ['new']],
  ['none after a scale up', [NEW, OLD], HELD, 3, []],
  [
    'an unready replacement, which may turn ready meanwhile',
    [pod('new', 5, { ready: 'False' }), OLD],
    HELD,
    2,
    ['new'],
  ],
  [
    'the newer, where neither is ready',
    [pod('new', 5, { ready: 'False' })],
    pod('held', 1, { ready: 'False' }),
    1,
    ['new'],
  ],
  ['no pod that is going already', [pod('new', 5, { deletionTimestamp: '2026-01-06T00:00:00Z' })], HELD, 1, []],
  ['none where the returning pod is not ready', [NEW, OLD], pod('held', 1, { ready: 'False' }), 2, []],
  ['the unready one of two replacements', [pod('other', 4, { ready: 'False' }), NEW], HELD, 2, ['other']],
  ['none where one is marked already', [pod('marked', 6, { cost: '-2147483647' }), NEW], HELD, 2, []],
  ['no pod whose owner gave it a cost', [pod('new', 5, { cost: '7' }), OLD], HELD, 2, []],
  ['no old pod, where the returning one is back already', [HELD, NEW, OLD], HELD, 2, ['new']],
  ['never the returning pod', [OLD], pod('held', 3), 1, []],
])('marks %s', (_what, siblings, returning, replicas, names) => {
  expect(surplusAmong(siblings, [returning], returning, replicas)).toEqual(names);
});

const [FIRST, SECOND, NEWER] = [pod('a', 1), pod('b', 1), pod('newer', 6)];
const MARKED = pod('newer', 6, { cost: '-2147483647' });

// biome-ignore format: a table
it.each([
  ['the first takes the newest', [OLD, NEW, NEWER], [FIRST, SECOND], FIRST, ['newer']],
  ['the second takes the other', [OLD, NEW, NEWER], [FIRST, SECOND], SECOND, ['new']],
  ['also once the newest is marked', [OLD, NEW, MARKED], [FIRST, SECOND], SECOND, ['new']],
  ['the second takes both, where the first came back with no mark', [OLD, NEW, NEWER, FIRST], [FIRST, SECOND], SECOND, ['new', 'newer']],
  ['also once the first is back', [OLD, NEW, MARKED, FIRST], [FIRST, SECOND], SECOND, ['new']],
  ['the second takes the newest, where the first is being evicted', [OLD, NEW, NEWER], [pod('a', 1, { deletionTimestamp: '2026-01-07T00:00:00Z' }), SECOND], SECOND, ['newer']],
  ['the second takes none, where its return makes no pod too many', [OLD, NEW], [FIRST, SECOND], SECOND, []],
])('of two held pods, %s', (_what, siblings, held, returning, names) => {
  expect(surplusAmong(siblings, held, returning, 3)).toEqual(names);
});
