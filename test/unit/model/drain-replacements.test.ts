/** The steps of a replacement, one at a time. */
import { expect, it } from 'vitest';
import { choicesFor } from '../../../src/model/drain/choices.ts';
import { Draft } from '../../../src/model/drain/draft.ts';
import { Replacements } from '../../../src/model/drain/replacements.ts';
import { CORDON } from '../../../src/model/state/node.ts';
import { clusterOf, planOf, podsOf } from './drain-cluster.ts';

/** The first of `pods` has just been evicted from the node a. The node b has 4 cores, and c has 8. */
function afterEviction({ pods, workload = {}, choices = {}, toDrain = [] }) {
  const [first] = pods;
  const draft = new Draft(clusterOf({ nodes: { a: { taints: [CORDON.key] }, b: 4, c: 8 }, pods }));
  const replacements = new Replacements({
    draft,
    plan: planOf({}),
    choices: { ...choicesFor(0), ...choices },
    workloadOf: () => workload,
    draining: new Set(['a']),
    toDrain: new Set(toDrain),
    note: () => {},
  });
  draft.remove(draft.slotOf(first));
  replacements.replace(first, 'a');
  const added = () => [...draft.slotsOf(first.owner)].map(({ pod }) => pod).slice(pods.length - 1);
  return { replacements, added };
}

it.each([
  [undefined, false],
  ['Parallel', true],
])("under the podManagementPolicy %s, a replacement has the old pod's name: %s", (podManagement, expected) => {
  const { added } = afterEviction({ pods: podsOf('web-0@a'), workload: { podManagement } });
  expect(added().map(({ name }) => name === 'web-0')).toEqual([expected]);
});

it.each([
  [false, [true, false]],
  [true, [false, false]],
])('where the scheduler places at once: %s, two tries place something: %j', (atOnce, expected) => {
  const { replacements } = afterEviction({ pods: podsOf('web-0@a'), choices: { placesAtOnce: () => atOnce } });
  expect([replacements.place(), replacements.place()]).toEqual(expected);
});

it.each([
  [['b'], 'b'],
  [[], 'c'],
])('with %j still to drain, the worst node for a replacement is %s', (toDrain, expected) => {
  const pods = podsOf('web-0@a web-1@b');
  const { replacements, added } = afterEviction({ pods, toDrain, choices: { prefersWorstNode: true } });
  replacements.place();
  expect(added().map(({ node }) => node)).toEqual([expected]);
});

it.each([
  ['OrderedReady', 'db-0@a db-1@b', ['db-0', 'db-2', 'db-3']],
  ['OrderedReady', 'db-0@a db-1@b:unready', ['db-0']],
  ['Parallel', 'db-0@a db-1@b', ['db-0']],
])('a StatefulSet of 4 under %s with %s goes on to create %j', (podManagement, text, expected) => {
  const pods = podsOf(text, { kind: 'StatefulSet' });
  const { replacements, added } = afterEviction({ pods, workload: { podManagement, replicas: 4 } });
  replacements.settle();
  expect(added().map(({ name }) => name)).toEqual(expected);
});
