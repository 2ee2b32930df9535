import { describe, expect, it } from 'vitest';
import { blockIn } from '../../../src/guard/blocks.ts';
import { describeOutage, isLastDeleted, lossOf, outageOf, revise } from '../../../src/guard/outages.ts';
import { CORDON, KARPENTER_TAINT, nodeStateOf } from '../../../src/model/state/node.ts';
import { NOW, podStates } from '../objects.ts';

const podOf = (text, kind = 'Deployment') => podStates(kind, text)[0];

it.each([
  ['it is deleted', 'old@a', 'old@a:terminating', '', true],
  ['it is deleted by force', 'old@a', '', '', true],
  ['the others are not ready', 'old@a', 'old@a:terminating', 'new@b:unready', true],
  ['another is ready, as in a held drain', 'old@a', 'old@a:terminating', 'old@b', false],
  ['it crashes', 'old@a', 'old@a:unready', '', false],
  ['its kubelet fails it', 'old@a', 'old@a:failed', '', false],
  ['it was not ready', 'old@a:unready', 'old@a:terminating', '', false],
])('whether the last ready pod was deleted, when %s', (_when, before, after, others, expected) => {
  expect(isLastDeleted(podOf(before), podOf(after), podStates('Deployment', `${after} ${others}`))).toBe(expected);
});

describe('an outage', () => {
  const RECREATE = { code: 'recreate', event: 'deploy', outlook: 'outage', isAccepted: false };
  const ONE_REPLICA = { code: 'one-replica', event: 'drain', outlook: 'outage', isAccepted: false };
  const STRICT = { code: 'budget-allows-nothing', event: 'drain', outlook: 'stuck', isAccepted: false };
  const cordoned = [CORDON];
  const atRest = revise(undefined, 'first', 'old', NOW);
  const edited = revise(atRest, 'second', 'old', NOW);
  const rolled = revise(edited, 'second', 'new', NOW);

  function judge({
    kind = 'Deployment',
    lost = 'old@a',
    left = '',
    taints = [],
    before = [],
    after = before,
    revisions = atRest,
    ...roll
  }) {
    const loss = lossOf(podOf(lost, kind), nodeStateOf({ spec: { taints } }), before);
    const outage = outageOf(loss, {
      roll: { behavesLike: kind, desired: 1, id: '2', revision: revisions.named, ...roll },
      pods: podStates(kind, left),
      revisions,
      risks: after,
    });
    return outage && `${outage.event}: ${outage.foretoldBy?.code ?? 'not foretold'}`;
  }

  // biome-ignore format: a table, one case a line
  it.each([
    ['a drain', { taints: cordoned, before: [RECREATE, ONE_REPLICA] }, 'drain: one-replica'],
    ["Karpenter's drain", { taints: [{ key: KARPENTER_TAINT }], before: [ONE_REPLICA] }, 'drain: one-replica'],
    ['a drain that was to be stuck', { taints: cordoned, before: [STRICT] }, 'drain: not foretold'],
    ['a drain whose risk shows only afterwards', { taints: cordoned, after: [ONE_REPLICA] }, 'drain: not foretold'],
    ['Recreate, before the status shows it', { revisions: edited, before: [RECREATE] }, 'deploy: recreate'],
    ['a deploy that brings its own risk', { revisions: edited, after: [RECREATE] }, 'deploy: recreate'],
    ['a roll that began before the guard', { revision: 'new', before: [ONE_REPLICA] }, 'deploy: not foretold'],
    ["a DaemonSet's roll", { kind: 'DaemonSet', revision: undefined, left: 'new@a:unstarted', taints: cordoned }, 'deploy: not foretold'],
    ["a DaemonSet's pod on a cordoned node", { kind: 'DaemonSet', revision: undefined, lost: 'new@a', taints: cordoned }, undefined],
    ['a plain delete', { before: [RECREATE, ONE_REPLICA] }, undefined],
    ['a delete of a pod that a roll made at once', { lost: 'new@a', revisions: rolled }, undefined],
    ['a delete during the first rollout', { isUnfinished: true }, undefined],
    ['a delete while it is paused', { revisions: edited, isPaused: true }, undefined],
    ['a scale to zero', { desired: 0, taints: cordoned, revisions: edited }, undefined],
  ])('in %s', (_what, given, expected) => expect(judge(given)).toBe(expected));

  it.each([
    [ONE_REPLICA, 'foretold this, as the risk one-replica'],
    [{ ...ONE_REPLICA, isAccepted: true }, 'as the accepted risk one-replica'],
    [undefined, 'No risk in the outlook foretold this'],
  ])('is described with what foretold it', (foretoldBy, words) => {
    expect(describeOutage(podOf('old@a'), { event: 'drain', foretoldBy })).toContain(words);
  });
});

describe('a block', () => {
  const incident = (is, more = {}) => ({ is, pod: 'web-1', node: 'a', blocks: true, isCertain: true, ...more });
  it.each([
    ['a certain one', [incident('budgets-overlap')], 'budgets-overlap'],
    ['one that may not happen', [incident('budgets-overlap', { isCertain: false })], undefined],
    ['an outage', [incident('dark', { blocks: false })], undefined],
    ['a pod that comes back', [incident('comes-back')], undefined],
    ['one beside a pod that comes back', [incident('comes-back'), incident('unreachable')], 'node-unreachable'],
    [
      'a budget that waits for a Pending pod',
      [incident('pending', { blocks: false }), incident('budget-waits')],
      'nowhere-to-go',
    ],
  ])('for %s', (_what, incidents, code) => {
    expect(blockIn(incidents, { kind: 'Deployment', replicas: 2, fewest: 2 })?.risk.code).toBe(code);
  });
});
