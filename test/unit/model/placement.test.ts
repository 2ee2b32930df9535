import { expect, it } from 'vitest';
import { clusterOf, nodeOf, podOf, REQUIRED } from './drain-cluster.ts';

const named = (name) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });

it.each([
  [{}, ['shop']],
  [{ namespaces: ['one'] }, ['one']],
  [{ namespaces: ['one', 'two'] }, ['one', 'two']],
  [{ namespaces: ['one'], namespaceSelector: named('two') }, ['one', 'two']],
  [{ namespaceSelector: {} }, ['shop', 'one', 'two']],
])("a placed pod's anti-affinity with %j repels the pods of %j", (scope, expected) => {
  const term = { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'web' } }, ...scope };
  const spec = { affinity: { podAntiAffinity: { [REQUIRED]: [term] } } };
  const { placement } = clusterOf({ pods: [podOf('db-0@a', { spec })] });
  const isRepelled = (namespace) => placement.repelling(podOf('web-0@b', { namespace })).length > 0;
  expect(['shop', 'one', 'two'].filter(isRepelled)).toEqual(expected);
});

/** The nodes that a search for a pod of one core and one gibibyte tries. */
function tried(nodes, pods = [], most = 9, turn = 0) {
  const { placement } = clusterOf({ nodes, pods });
  const found = placement.findNodes(podOf('web-0@a', { memory: '1Gi' }).needs, () => true, most, turn);
  return found.map(({ name }) => name).join('');
}
const sized = (cpu, gibibytes = 8) => ({ cpu, memory: `${gibibytes}Gi` });

it.each([
  ['the emptiest first', { a: sized(2), b: sized(4), c: sized(3), d: sized(0) }, ['db-0@c'], 'bac'],
  ['none that is short of CPU', { a: sized(1), b: sized(1) }, ['db-0@a'], 'b'],
  ['none that is short of memory', { a: sized(2, 0), b: sized(1) }, [], 'b'],
])('a search tries %s', (_, nodes, pods, expected) => expect(tried(nodes, pods)).toBe(expected));

it('a search for a few takes the emptiest, and the others in turn', () => {
  const nodes = { a: sized(1), b: sized(1), c: sized(1), d: sized(1) };
  expect([0, 1, 2].map((turn) => tried(nodes, [], 2, turn))).toEqual(['ab', 'ac', 'ad']);
});

it('a search ends after 100 nodes, unless it has found none', () => {
  const nodes = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [100 + index, 4]));
  const { placement } = clusterOf({ nodes });
  const among = (...names) =>
    placement.findNodes(podOf('web-0@a').needs, ({ name }) => names.includes(name), 24).length;
  expect([among('110', '120', '390'), among('390')]).toEqual([2, 1]);
});

it('a search sees the pods and nodes that have come and gone since the last', () => {
  const { placement, nodes } = clusterOf({ nodes: { a: 1, b: 1 } });
  const pod = podOf('web-0@a');
  const search = () => placement.findNodes(pod.needs, () => true, 9).map(({ name }) => name);
  expect(search()).toEqual(['a', 'b']);
  placement.add(pod, 'a');
  nodes.set('c', nodeOf('c', 1));
  expect(search()).toEqual(['b', 'c']);
  placement.remove(pod, 'a');
  nodes.delete('b');
  expect(search()).toEqual(['a', 'c']);
});
