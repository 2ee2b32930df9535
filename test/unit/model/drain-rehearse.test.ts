import { describe, expect, it } from 'vitest';
import { choicesFor } from '../../../src/model/drain/choices.ts';
import { Draft } from '../../../src/model/drain/draft.ts';
import { freedByDrain, pendingDaemonPodsOf } from '../../../src/model/drain/other-pods.ts';
import { rehearse, sparesNeeded } from '../../../src/model/drain/rehearse.ts';
import { ZONE_KEY } from '../../../src/workload/names.ts';
import { clusterOf, nodeOf, planOf, podOf, podsOf, REQUIRED, workloadsIn } from './drain-cluster.ts';

const names = (items) => items.map(({ name }) => name).join(' ');
const inZone = (zone) => ({ spec: { nodeSelector: { [ZONE_KEY]: zone } } });

describe('choices', () => {
  const slots = () => [2, 1, 3].map((cpu) => ({ pod: podOf(`cores-${cpu}@a`, { cpu }) }));
  const answersOf = (run) => {
    const { nodes, placement } = clusterOf({ nodes: { a: 4, b: 4, c: 4 }, pods: 'web-0@a web-1@c web-2@c' });
    const choices = choicesFor(run);
    const seen = (ask) => [...new Set(Array.from({ length: 60 }, ask))].sort();
    return {
      orders: seen(() =>
        choices
          .order(slots())
          .map(({ pod }) => pod.name.at(-1))
          .join(''),
      ),
      picks: seen(() => choices.pick([...nodes.values()], placement).name),
      placesAtOnce: seen(choices.placesAtOnce),
      turnsReady: seen(choices.turnsReady),
      prefersWorstNode: choices.prefersWorstNode,
    };
  };
  const ANY_ORDER = ['123', '132', '213', '231', '312', '321'];
  const EITHER = [false, true];

  it.each([
    [0, ['213'], ['b'], [false], [false], false],
    [1, ['123'], ['b'], [false], [false], true],
    [2, ['321'], ['c'], [false], [true], false],
    [3, ANY_ORDER, ['b'], [false], EITHER, false],
    [4, ANY_ORDER, ['a', 'b', 'c'], EITHER, EITHER, false],
    [5, ANY_ORDER, ['b'], [true], EITHER, false],
  ])('of run %d', (run, orders, picks, placesAtOnce, turnsReady, prefersWorstNode) => {
    expect(answersOf(run)).toEqual({ orders, picks, placesAtOnce, turnsReady, prefersWorstNode });
  });

  it('weighs a node by the share that is taken, not the amount', () => {
    const { nodes, placement } = clusterOf({ nodes: { a: 2, b: 16 }, pods: 'web-0@a web-1@b web-2@b' });
    expect(choicesFor(0).pick([...nodes.values()], placement).name).toBe('b');
  });
});

describe('a rehearsal', () => {
  const rehearsed = (given) => rehearse(clusterOf(given), planOf(given), workloadsIn(given), 0);
  const CROWDED = { nodes: { a: 4, b: 4, c: 4 }, pods: 'web-0@a web-1@b', drain: 'a b' };

  // biome-ignore format: a table
  it.each([
    ['what every run meets', { pods: 'web-0@a' }, { dark: true }],
    ["what the scheduler's choice brings", CROWDED, { dark: false }],
    ['a minority, which may be no quorum', { pods: podsOf('db-0@a db-1@a db-2@b', { kind: 'StatefulSet' }), workloads: { db: { podManagement: 'Parallel' } } }, { minority: false }],
    ['a pod with no node, which may preempt', { nodes: { a: 1, b: 1 }, pods: [podOf('web-0@a', { spec: { priority: 9 } }), 'low-0@b'] }, { dark: true, pending: false }],
    ['a pod with no node and no victim', { nodes: { a: 1, b: 1 }, pods: 'web-0@a low-0@b' }, { dark: true, pending: true }],
  ])('tells how certain it is of %s', (_, given, expected) => {
    expect(Object.fromEntries(rehearsed(given).incidents.map(({ is, isCertain }) => [is, isCertain]))).toEqual(expected);
  });

  it('counts the evictions of the likeliest run', () => {
    expect(rehearsed(CROWDED).evictions).toEqual([1, 1]);
  });

  it('leaves the cluster as it was', () => {
    const given = { pods: 'web-0@a web-1@b', drain: 'a b', spare: 1, comesBack: true };
    const state = clusterOf(given);
    const snapshot = () =>
      [...state.nodes.values()].map((node) => [node, { ...state.placement.usedOn(node.name).requests }]);
    const before = snapshot();
    rehearse(state, planOf(given), workloadsIn(given), 0);
    expect(snapshot()).toEqual(before);
  });

  const zones = (text) => Object.fromEntries([...text].map((zone) => [zone, { zone, cpu: 1 }]));
  const pinned = (text, zone) => ({
    nodes: zones(text),
    drain: [...text].join(),
    pods: podsOf(`web-0@${zone}`, inZone(zone)),
  });

  it.each([
    ['there is room', { pods: 'web-0@a' }, 0],
    ['one node is missing', pinned('a', 'a'), 1],
    ['the second spare is in the right zone', pinned('ab', 'b'), 2],
    ['the right zone is too far round', pinned('abcde', 'e'), undefined],
    ['another pod fits on no new node either', { nodes: { a: 2 }, pods: ['web-0@a', podOf('db-0@a', inZone('z'))] }, 1],
  ])('counts the spare nodes that are needed where %s', (_, given, expected) => {
    expect(sparesNeeded(clusterOf(given), planOf(given), workloadsIn(given))).toBe(expected);
  });

  it.each([
    ['there is room', { pods: 'web-0@a' }, 0],
    ['one node is missing', pinned('a', 'a'), 4],
    [
      'only close packing lacks room',
      {
        nodes: { a: { zone: 'z' }, b: 4, c: { zone: 'z', cpu: 3 } },
        pods: [podOf('web-0@a', { cpu: 2 }), podOf('db-0@a', inZone('z')), 'low-0@c'],
      },
      1,
    ],
    ['the fifth spare is in the right zone', pinned('abcde', 'e'), 5],
  ])('counts them with a margin, if the effort pays for few runs, where %s', (_, given, expected) => {
    expect(sparesNeeded(clusterOf(given), planOf(given), workloadsIn(given), 0)).toBe(expected);
  });
});

describe('Pending pods', () => {
  const term = { topologyKey: ZONE_KEY, labelSelector: { matchLabels: { app: 'web' } } };
  const APART = { spec: { affinity: { podAntiAffinity: { [REQUIRED]: [term] } } } };

  it.each([
    ['no node is emptied', {}, {}, ''],
    ['the node comes back', { comesBack: true }, {}, 'late-0'],
    ['there is a spare node', { spare: 1 }, {}, 'late-0'],
    ['the spare node is in another zone', { spare: 1 }, inZone('z'), ''],
    ['a pod that it avoids moves', {}, APART, 'late-0'],
    ['only pods of another namespace move', {}, { ...APART, namespace: 'other' }, ''],
  ])('may find a place where %s: %j', (_, plan, options, expected) => {
    const state = clusterOf({ pods: ['web-0@a', podOf('late-0@a:unschedulable', options)] });
    expect(names(freedByDrain(state, planOf(plan)))).toBe(expected);
  });

  it("takes only a DaemonSet's for those of a node", () => {
    const agents = podsOf('agent-0@a:unschedulable agent-1@b:unschedulable', { kind: 'DaemonSet' });
    const pinned = { ...podOf('web-0@a:unschedulable'), node: 'a' };
    expect(names(pendingDaemonPodsOf('a', clusterOf({ pods: [agents, pinned] })))).toBe('agent-0');
  });
});

describe('a draft', () => {
  const on = (draft, node, isWanted = undefined) => names(draft.slotsOn(node, isWanted).map(({ pod }) => pod));

  it('follows a pod that moves, and one that goes', () => {
    const [first, second, third] = podsOf('web-0@a web-1@a web-2@a');
    const draft = new Draft(clusterOf({ pods: [first, second, third] }));
    expect(on(draft, 'a', (pod) => pod === third)).toBe('web-2');
    draft.update(draft.slotOf(first), { node: 'b' });
    draft.remove(draft.slotOf(second));
    expect([on(draft, 'a'), on(draft, 'b'), draft.slotOf(second)]).toEqual(['web-2', 'web-0', undefined]);
    draft.remove(draft.slotOf(first));
    expect(on(draft, 'b')).toBe('');
  });

  it("takes no room for a DaemonSet's pod that found none", () => {
    const draft = new Draft(clusterOf({}));
    draft.add({ pod: podOf('agent-0@a:unschedulable', { kind: 'DaemonSet' }) });
    const cores = (node) => draft.state.placement.usedOn(node).requests.cpu ?? 0;
    expect([on(draft, 'a'), cores('a'), cores(undefined)]).toEqual(['', 0, 0]);
  });

  it('counts a pod by its new labels, and puts back what it changed and nothing else', () => {
    const [first, second, third] = podsOf('web-0@a web-1@a web-2@b');
    const draft = new Draft(clusterOf({ pods: [first, second, third] }));
    const selector = [{ key: 'app', operator: 'In', values: ['web'] }];
    const counts = () => Object.fromEntries(draft.state.placement.countByNode([{ selector, namespaces: ['shop'] }]));
    draft.update(draft.slotOf(first), { labels: { app: 'db' } });
    draft.update(draft.slotOf(second), { node: 'b' });
    expect(counts()).toEqual({ b: 2 });
    draft.undo();
    expect(counts()).toEqual({ a: 2, b: 1 });
  });

  it('takes away a node that it added', () => {
    const draft = new Draft(clusterOf({}));
    draft.setNode(nodeOf('c'));
    draft.undo();
    expect([...draft.state.nodes.keys()]).toEqual(['a', 'b']);
  });
});
