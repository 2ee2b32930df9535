import { expect, it } from 'vitest';
import { SortedNodes, WatchedNodes } from '../../../src/model/sorted-nodes.ts';
import { nodeOf } from './drain-cluster.ts';

it('keeps the order of a fresh sort, through any series of changes', () => {
  const nodes = new WatchedNodes((name) => sorted.changed.add(name));
  const sorted = new SortedNodes(nodes, ({ allocatable }) => allocatable.cpu);
  for (let step = 1; step < 200; step++) {
    const name = `n${(step * step + (step >> 2)) % 7}`;
    if (step % 5 === 0) nodes.delete(name);
    else nodes.set(name, nodeOf(name, (step % 11) % 4));
    if (step % 3 === 1) continue;
    const expected = [...nodes.values()].map(({ name, allocatable }) => `${allocatable.cpu} ${name}`).sort();
    expect(sorted.refresh().entries.map(({ key, node }) => `${key} ${node.name}`)).toEqual(expected);
    expect(sorted.countUpTo(1000)).toBe(expected.filter((entry) => entry < '2').length);
  }
});
