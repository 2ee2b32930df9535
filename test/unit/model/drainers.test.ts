import { expect, it } from 'vitest';
import { isPostgresPrimary, standbyAmong, whyLeftAlone } from '../../../src/model/drain/drainers.ts';
import { nodeOf, podOf, podsOf } from './drain-cluster.ts';

const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };
const safeToEvict = (value) => ({ 'cluster-autoscaler.kubernetes.io/safe-to-evict': value });
const BOTH = { ...DO_NOT_DISRUPT, ...safeToEvict('false') };
const SCRATCH = { volumes: [{ name: 'scratch', emptyDir: {} }] };
const allowing = (disruptionsAllowed, more = {}) => ({
  status: { expectedPods: 2, currentHealthy: 1 + disruptionsAllowed, desiredHealthy: 1, disruptionsAllowed },
  ...more,
});
const [SPENT, OPEN] = [[allowing(0)], [allowing(1)]];
const _ = undefined;

// biome-ignore format: a table
it.each([
  ['a plain pod', {}, _, _],
  ["a node with Karpenter's annotation", { node: { annotations: DO_NOT_DISRUPT } }, 'opt-out', _],
  ["a node with cluster-autoscaler's annotation", { node: { annotations: { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' } } }, _, 'opt-out'],
  ['a pod that opts out', { annotations: BOTH }, 'opt-out', 'opt-out'],
  ["a DaemonSet's pod that opts out", { kind: 'DaemonSet', annotations: BOTH }, 'opt-out', _],
  ['a bare pod', { kind: 'Pod' }, _, 'unmovable'],
  ['a bare pod that is safe to evict', { kind: 'Pod', annotations: safeToEvict('true') }, _, _],
  ['a held pod', { hold: { since: 0, asked: 0, needs: 1 } }, _, 'unmovable'],
  ['a pod in kube-system', { namespace: 'kube-system' }, _, 'unmovable'],
  ['a pod in kube-system with a budget', { namespace: 'kube-system', budgets: OPEN }, _, _],
  ['a pod with an emptyDir', { spec: SCRATCH }, _, 'unmovable'],
  ['a spent budget', { budgets: SPENT }, 'budget', 'budget'],
  ['two budgets', { budgets: [...OPEN, ...OPEN] }, 'budget', 'budget'],
  ['a spent budget on a pod that is safe to evict', { budgets: SPENT, annotations: safeToEvict('true') }, 'budget', 'budget'],
  ['a spent budget on an unready pod', { state: 'unready', budgets: SPENT }, 'budget', 'budget'],
  ['a spent budget on an unready pod that is safe to evict', { state: 'unready', budgets: SPENT, annotations: safeToEvict('true') }, 'budget', _],
  ['AlwaysAllow on an unready pod', { state: 'unready', budgets: [allowing(0, { evictsUnready: true })] }, _, 'budget'],
  ['a budget that cannot count, on an unready pod', { state: 'unready', budgets: [allowing(1, { cannotCount: true })] }, 'budget', 'budget'],
  ["a spent budget on a DaemonSet's pod", { kind: 'DaemonSet', budgets: SPENT }, 'budget', _],
  ["AlwaysAllow on a DaemonSet's ready pod", { kind: 'DaemonSet', budgets: [allowing(0, { evictsUnready: true })] }, 'budget', _],
  ["a spent budget on a DaemonSet's pod that tolerates all", { kind: 'DaemonSet', budgets: SPENT, spec: { tolerations: [{ operator: 'Exists' }] } }, _, _],
  ['a spent budget on a static pod', { kind: 'Node', budgets: SPENT }, _, _],
])('%s keeps a node from Karpenter or cluster-autoscaler, and never from kubectl', (_name, given, ...expected) => {
  const { state = 'ready', node, budgets = [] } = given;
  const answers = ['kubectl', 'karpenter', 'cluster-autoscaler'].map((drainer) =>
    whyLeftAlone(drainer, podOf(`web-0@a:${state}`, given), nodeOf('a', node), budgets),
  );
  expect(answers.map((answer) => answer?.is ?? answer)).toEqual([undefined, ...expected]);
});

it.each([
  ['db-1@b db-2@c', 'db-1'],
  ['db-1@a db-2@c', undefined],
  ['db-1@b:unready db-2@c', undefined],
  ['db-1@b:unschedulable db-2@c', 'db-2'],
])('while a is drained, CloudNativePG promotes of %s: %s', (replicas, expected) => {
  expect(standbyAmong(podsOf(replicas), new Set(['a']))?.name).toBe(expected);
});

it.each([
  [{ 'cnpg.io/cluster': 'db', 'cnpg.io/instanceRole': 'primary' }, true],
  [{ 'cnpg.io/cluster': 'db', role: 'primary' }, true],
  [{ 'cnpg.io/cluster': 'db', 'cnpg.io/instanceRole': 'replica' }, false],
  [{ role: 'primary' }, false],
])('a pod with %j is a primary of CloudNativePG: %s', (labels, expected) => {
  expect(isPostgresPrimary({ labels })).toBe(expected);
});
