import { expect, it } from 'vitest';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { budget, claim, clusterOf, podOf, service } from './drain-cluster.ts';

const names = (items) => items.map(({ name }) => name);
const WEB = { app: 'web' };

// biome-ignore format: a table
it.each([
  ['a ready pod', podOf('web-0@a'), 1, 0],
  ['a pod that is not ready', podOf('web-0@a:unready'), 1, 0],
  ['a terminating pod', podOf('web-0@a:terminating'), 0, 0],
  ['a failed pod', podOf('web-0@a:failed'), 0, 0],
  ['a pod with no node', podOf('web-0@a:unschedulable'), 0, 1],
  ["a DaemonSet's pod that found no room", podOf('agent-0@a:unschedulable', { kind: 'DaemonSet' }), 0, 1],
])('counts the room of %s until it is removed', (_, pod, placed, pending) => {
  const state = clusterOf({ pods: [pod] });
  const cores = (node) => (state.placement.usedOn(node).requests.cpu ?? 0) / 1000;
  const counts = () => [state.podsOn('a').length, cores('a'), state.pendingPods().length, cores('')];
  expect(counts()).toEqual([placed, placed, pending, 0]);
  state.removePod(pod);
  expect(counts()).toEqual([0, 0, 0, 0]);
});

it('forgets a neighbour that is deleted, and keeps the others', () => {
  const state = clusterOf({ near: [service('web'), service('also', WEB)] });
  expect(names(state.servicesOf('shop', WEB))).toEqual(['web', 'also']);
  state.set('services', 'shop', 'web', undefined);
  expect(names(state.servicesOf('shop', WEB))).toEqual(['also']);
});

it.each([
  [{}, ['web']],
  [undefined, []],
])('a budget with the selector %j selects a pod: %j', (selector, expected) => {
  expect(names(clusterOf({ near: [budget('web', { selector })] }).budgetsOf('shop', WEB))).toEqual(expected);
});

it.each([
  ['shop', 'shop', true],
  ['shop', 'other', false],
  ['shop', '*', true],
  [undefined, 'other', true],
])('what is denied in %s is denied in %s: %s', (denied, asked, expected) => {
  const state = new ClusterState();
  state.deny('pods', denied);
  expect([state.isDenied('pods', asked), state.isDenied('services', asked)]).toEqual([expected, false]);
});

it('takes back a denial in one namespace alone', () => {
  const state = new ClusterState();
  for (const namespace of ['shop', 'bank']) state.deny('services', namespace);
  state.allow('services', 'shop');
  expect(['shop', 'bank'].map((namespace) => state.isDenied('services', namespace))).toEqual([false, true]);
});

const status = (expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed) => ({
  expectedPods,
  currentHealthy,
  desiredHealthy,
  disruptionsAllowed,
});
const SYNC_FAILED = { conditions: [{ reason: 'SyncFailed' }] };

// biome-ignore format: a table
it.each([
  ['the pods that run', { spec: { minAvailable: 1 }, pods: 'web-0@a web-1@a web-2@a:unready web-3@a:failed db-0@a' }, status(3, 2, 1, 1), false],
  ['the pods of files', { spec: { maxUnavailable: 1 }, declared: [2, 1] }, status(3, 3, 2, 1), false],
  ["a Job's pods, for a whole number", { spec: { minAvailable: 1 }, declared: [2, 'unscaled'] }, status(2, 2, 1, 1), false],
  ["a Job's pods, for a share", { spec: { maxUnavailable: 1 }, declared: [2, 'unscaled'] }, status(0, 2, 0, 0), true],
  ['a controller that has failed', { spec: { maxUnavailable: 1 }, stored: SYNC_FAILED, declared: [2] }, status(0, 2, 0, 0), true],
  ['its controller', { spec: { minAvailable: 1 }, stored: { observedGeneration: 1, ...status(5, 4, 1, 3) } }, status(5, 4, 1, 3), false],
])("takes a budget's status from %s", (_, { spec, stored, pods, declared = [] }, expected, cannotCount) => {
  const state = clusterOf({ pods, near: [budget('web', spec, { status: stored })] });
  for (const count of declared) state.declarePods('shop', WEB, count);
  expect(state.observed('shop', state.budgetsOf('shop', WEB)[0])).toMatchObject({ status: expected, cannotCount });
});

it("counts a budget's pods anew when one comes, and none for a budget that it does not have", () => {
  const state = clusterOf({ pods: 'web-0@a', near: [budget('web', { minAvailable: 1 })] });
  const [known] = state.budgetsOf('shop', WEB);
  expect(state.tallyOf('shop', known).total).toBe(1);
  state.addPod(podOf('web-1@a'));
  expect([state.tallyOf('shop', known).total, state.tallyOf('other', known).total]).toEqual([2, 0]);
});

it("keeps a Service's load balancer behind an Ingress that has none", () => {
  const spec = { type: 'LoadBalancer', externalTrafficPolicy: 'Local' };
  const ingress = { kind: 'Ingress', spec: { defaultBackend: { service: { name: 'web' } } } };
  const state = clusterOf({ near: [{ ...service('web'), spec }, service('db'), ingress] });
  expect([state.balancerOf('shop', 'web')?.sleepSeconds, state.balancerOf('shop', 'db')]).toEqual([20, undefined]);
});

it('finds an autoscaler by the kind and name of its target', () => {
  const near = [{ kind: 'ScaledObject', metadata: { name: 'queue' }, spec: { scaleTargetRef: { name: 'web' } } }];
  const found = (kind) => clusterOf({ near }).autoscalerOf('shop', kind, 'web')?.name;
  expect([found('Deployment'), found('StatefulSet')]).toEqual(['queue', undefined]);
});

it("follows a pod's claims to the nodes of their volumes", () => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'rack', operator: 'Exists' }] }];
  const spec = { nodeAffinity: { required: { nodeSelectorTerms } } };
  const near = [claim('data', 'ReadWriteOnce', 'disk'), { kind: 'PersistentVolume', metadata: { name: 'disk' }, spec }];
  expect(clusterOf({ near }).volumesOf({ namespace: 'shop', claims: ['data', 'unknown'] })).toEqual([
    { claim: 'data', nodeTerms: nodeSelectorTerms },
    { claim: 'unknown', nodeTerms: undefined },
  ]);
});

it.each([
  [{ matchLabels: WEB }, ['web', 'web']],
  [{ matchLabels: { ...WEB, tier: 'none' } }, []],
  [{ matchExpressions: [{ key: 'app', operator: 'NotIn', values: ['web'] }] }, ['db']],
])('finds the owners of the pods that %j selects', (selector, expected) => {
  const owners = clusterOf({ pods: 'web-0@a web-1@b db-0@a' }).ownersSelectedBy('shop', selector);
  expect(owners).toEqual(expected.map((name) => `shop/Deployment/${name}`));
});

it('finds each template of the files that a selector selects', () => {
  const state = new ClusterState();
  for (const app of ['web', 'web', 'db']) state.declarePods('shop', { app }, 3);
  expect(state.ownersSelectedBy('shop', { matchLabels: WEB })).toHaveLength(2);
});

it('gives the lowest priority of a pod', () => {
  const pods = [-1, 0, 5].map((priority, index) => podOf(`web-${index}@a`, { spec: { priority } }));
  expect(clusterOf({ pods }).lowestPriority()).toBe(-1);
});
