import { expect, it } from 'vitest';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { CORDON, nodeStateOf } from '../../../src/model/state/node.ts';
import { SelectorIndex } from '../../../src/model/state/selector-index.ts';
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
  ['shop', { app: 'web' }, ['all', 'not-db', 'web', 'web-too']],
  ['shop', { app: 'web', tier: 'front' }, ['all', 'not-db', 'tiered', 'web', 'web-front', 'web-too']],
  ['shop', { app: 'db' }, ['all']],
  ['shop', undefined, ['all', 'not-db']],
  ['other', { app: 'web' }, []],
])('finds the selectors in %s that match %j', (namespace, labels, expected) => {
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
  for (const [name, requirements] of Object.entries(selectors)) index.add('shop', requirements, name);
  expect(index.matching(namespace, labels).sort()).toEqual(expected);
});
