import { expect, it } from 'vitest';
import {
  allowsNoEviction,
  budgetOf,
  countsMoreThan,
  evictionAnswer,
  needsReplicaCount,
  statusFor,
  withHealthy,
} from '../../../src/model/budget.ts';
import { condition, podStates } from '../objects.ts';

const budget = (spec, status?) => budgetOf({ metadata: { name: 'web', generation: 2 }, spec, status });
const observed = (currentHealthy, desiredHealthy, disruptionsAllowed, spec = {}, observedGeneration = 2) =>
  budget(spec, { observedGeneration, currentHealthy, desiredHealthy, disruptionsAllowed });

it.each([
  [{ minAvailable: 1 }, 3, 3, 1, 2],
  [{ minAvailable: '50%' }, 3, 3, 2, 1],
  [{ minAvailable: 2 }, 3, 1, 2, 0],
  [{ maxUnavailable: '10%' }, 3, 3, 2, 1],
  [{ maxUnavailable: 0 }, 3, 3, 3, 0],
  [{ maxUnavailable: 5 }, 3, 3, 0, 3],
  [{ maxUnavailable: 1 }, 0, 2, 0, 0],
  [{}, 3, 3, 3, 0],
])(
  '%j, of %i pods with %i ready, wants %i and allows %i',
  (spec, expected, currentHealthy, desiredHealthy, disruptionsAllowed) => {
    expect(statusFor(budget(spec), expected, currentHealthy)).toEqual({
      expectedPods: expected,
      currentHealthy,
      desiredHealthy,
      disruptionsAllowed,
    });
  },
);

it.each([
  [{ minAvailable: 1 }, false],
  [{ minAvailable: '50%' }, true],
  [{ maxUnavailable: 1 }, true],
])('%j needs a replica count: %s', (spec, expected) => expect(needsReplicaCount(budget(spec))).toBe(expected));

it.each([
  ['SyncFailed', true],
  ['InsufficientPods', false],
])('a budget in %s cannot count: %s', (reason, expected) => {
  expect(budget({}, { conditions: [condition('DisruptionAllowed', 'False', 1, { reason })] }).cannotCount).toBe(
    expected,
  );
});

it('reads a count that the status leaves out as 0', () => {
  expect(observed(2, 2, undefined).status).toEqual({
    expectedPods: 0,
    currentHealthy: 2,
    desiredHealthy: 2,
    disruptionsAllowed: 0,
  });
});

const ALWAYS = { unhealthyPodEvictionPolicy: 'AlwaysAllow' };
it.each([
  ['ready', 'no budget', () => [], 'allowed'],
  ['ready', 'a budget with room', () => [observed(3, 2, 1)], 'allowed'],
  ['ready', 'one with none', () => [observed(2, 2, 0)], 'refused'],
  ['ready', 'one whose room a pod in disruptedPods has taken', () => [observed(3, 2, 0)], 'refused'],
  ['ready', 'one that is not yet observed', () => [observed(3, 2, 1, {}, 1)], 'refused'],
  ['ready', 'AlwaysAllow', () => [observed(2, 2, 0, ALWAYS)], 'refused'],
  ['ready', 'one that cannot count', () => [{ ...observed(3, 2, 1), cannotCount: true }], 'refused'],
  ['ready', 'two budgets', () => [observed(3, 2, 1), observed(3, 2, 1)], 'overlap'],
  ['unready', 'a budget that is met', () => [observed(2, 2, 0)], 'allowed'],
  ['unready', 'one that is not', () => [observed(1, 2, 0)], 'refused'],
  ['unready', 'one that wants no pod', () => [observed(0, 0, 0)], 'refused'],
  ['unready', 'AlwaysAllow', () => [observed(1, 2, 0, ALWAYS)], 'allowed'],
  ['unstarted', 'a budget that is not met', () => [observed(1, 2, 0)], 'allowed'],
  ['terminating', 'a budget that is not met', () => [observed(1, 2, 0)], 'allowed'],
])('the eviction of a pod that is %s, under %s', (state, _what, budgets, expected) => {
  expect(evictionAnswer(podStates('Deployment', `new@a:${state}`)[0], budgets())).toBe(expected);
});

it.each([
  [{ maxUnavailable: '0%' }, true],
  [{ maxUnavailable: 1 }, false],
  [{ minAvailable: '100%' }, true],
  [{}, true],
  [{ minAvailable: 1 }, false],
])('%j allows no eviction: %s', (spec, expected) => expect(allowsNoEviction(budget(spec))).toBe(expected));

it.each([
  [3, 4, 2],
  [3, 1, 0],
  [0, 4, 0],
])(
  'a budget that wants 2 of %i pods, and then counts %i ready, allows %i',
  (expectedPods, currentHealthy, disruptionsAllowed) => {
    const before = budget(
      {},
      { observedGeneration: 2, expectedPods, desiredHealthy: 2, currentHealthy: 3, disruptionsAllowed: 1 },
    );
    expect(withHealthy(before, currentHealthy).status).toEqual({
      expectedPods,
      desiredHealthy: 2,
      currentHealthy,
      disruptionsAllowed,
    });
  },
);

it.each([
  [2, true],
  [1, false],
])('a budget with %i healthy pods counts more than one ready and one unready: %s', (currentHealthy, expected) => {
  const counting = budget({ minAvailable: 1 }, { observedGeneration: 2, currentHealthy });
  expect(countsMoreThan(counting, podStates('Deployment', 'new@a new@b:unready'))).toBe(expected);
});
