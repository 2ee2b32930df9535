import { expect, it } from 'vitest';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import {
  CORDON,
  isLeaving,
  isRemovedByAutoscaler,
  isUnreachable,
  nodeStateOf,
  replacementFor,
} from '../../../src/model/state/node.ts';
import { SelectorIndex } from '../../../src/model/state/selector-index.ts';
import { shared } from '../../../src/model/state/shared.ts';
import { condition, NOW, node, podStates } from '../objects.ts';

it("keeps each workload's pods until they are removed", () => {
  const state = new ClusterState();
  const [a, b, other] = [...podStates('Deployment', 'new@ab'), ...podStates('DaemonSet', 'new@a')];
  for (const pod of [a, b, other]) state.addPod(pod);
  state.removePod(a);
  expect(state.podsOf('shop/Deployment/web')).toEqual([b]);
  state.removePod(b);
  expect([state.podsOf('shop/Deployment/web'), state.podsOf('shop/DaemonSet/web')]).toEqual([[], [other]]);
});

it.each([
  [[], 0],
  [[condition('MemoryPressure', 'True', 9)], 0],
  [[condition('DiskPressure', 'True', 9)], Infinity],
  [[condition('DiskPressure', 'False', 9), condition('PIDPressure', 'False', 5)], NOW - 5000],
  [[{ type: 'DiskPressure', status: 'Unknown' }], 0],
])('a node with %j rejects pods until %d', (conditions, until) => {
  expect(nodeStateOf(node('a', ...conditions)).pressureUntil).toBe(until);
});

it('counts a cordon among the taints', () => {
  const taints = [{ key: 'gpu', effect: 'NoSchedule' }];
  expect(nodeStateOf({ spec: { taints } }).taints).toEqual(taints);
  expect(nodeStateOf({ spec: { taints, unschedulable: true } }).taints).toEqual([...taints, CORDON]);
});

it.each([
  [{ app: 'web' }, ['all', 'not-db', 'web', 'web-too']],
  [{ app: 'web', tier: 'front' }, ['all', 'not-db', 'tiered', 'web', 'web-front', 'web-too']],
  [{ app: 'db' }, ['all']],
  [undefined, ['all', 'not-db']],
])('finds the selectors that match %j', (labels, expected) => {
  const web = { key: 'app', operator: 'In', values: ['web', 'web'] };
  const selectors = {
    all: [],
    web: [web],
    'web-too': [web],
    'web-front': [web, { key: 'tier', operator: 'In', values: ['front'] }],
    tiered: [{ key: 'tier', operator: 'Exists' }],
    'not-db': [{ key: 'app', operator: 'NotIn', values: ['db'] }],
  };
  const index = new SelectorIndex();
  for (const [name, requirements] of Object.entries(selectors)) index.add(requirements, name);
  expect(index.matching(labels).sort()).toEqual(expected);
});

it.each([
  ['gpu', false, false, ['gpu']],
  [CORDON.key, true, false, []],
  ['karpenter.sh/disrupted', true, true, []],
  ['node.kubernetes.io/disk-pressure', false, false, []],
])('a node with the taint %s is leaving: %s, by an autoscaler: %s', (key, ...expected) => {
  const state = nodeStateOf({ spec: { taints: [{ key, effect: 'NoSchedule' }] } });
  const inherited = replacementFor(state, 'next').taints.map((taint) => taint.key);
  expect([isLeaving(state), isRemovedByAutoscaler(state), inherited]).toEqual(expected);
});

it('keeps one copy of equal values, within a bound on their size and number', () => {
  const run = Math.random();
  const first = shared({ run });
  shared({ run, other: true });
  expect(first).toEqual({ run });
  expect(shared({ run })).toBe(first);
  expect(shared({ run, text: 'x'.repeat(20_000) })).toBeUndefined();
  for (let index = 0; index < 3000; index++) shared({ run, index });
  expect(shared({ run })).not.toBe(first);
});

it.each([
  ['In', ['web']],
  ['Exists', undefined],
])('does not try a selector with %s on labels that lack its key', (operator, values) => {
  let reads = 0;
  const requirement = new Proxy({ key: 'app', operator, values }, { get: (target, key) => ++reads && target[key] });
  const index = new SelectorIndex();
  index.add([requirement], 'web');
  reads = 0;
  expect([index.matching({ tier: 'front' }), reads]).toEqual([[], 0]);
});

// biome-ignore format: a table
it.each([
  ['karpenter.sh/do-not-disrupt', 'true', ['karpenter']],
  ['karpenter.sh/do-not-disrupt', '30m', ['karpenter']],
  ['karpenter.sh/do-not-disrupt', 'false', []],
  ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'true', ['cluster-autoscaler']],
  ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'false', []],
])('a node with %s: %s opts out of %j', (key, value, expected) => {
  const { optOuts } = nodeStateOf({ metadata: { annotations: { [key]: value } } });
  expect(Object.keys(optOuts).filter((autoscaler) => optOuts[autoscaler])).toEqual(expected);
});

it.each([
  ['node.kubernetes.io/unreachable', true],
  ['node.kubernetes.io/not-ready', false],
])('a node with the taint %s is unreachable: %s', (key, expected) => {
  expect(isUnreachable(nodeStateOf({ spec: { taints: [{ key, effect: 'NoExecute' }] } }))).toBe(expected);
});
