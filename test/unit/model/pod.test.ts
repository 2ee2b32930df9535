import { describe, expect, it } from 'vitest';
import { ownerOf } from '../../../src/model/owner.ts';
import { hasStarted, isActive, isAvailable, ownerKindOf, podStateOf } from '../../../src/model/state/pod.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { condition, controlledBy, NOW, pod, podStates, RUNNING, waiting } from '../objects.ts';

const stateOf = (object) => podStateOf(object, KNOWN_KINDS);

describe("a pod's trouble", () => {
  const conditions = [condition('PodScheduled', 'True', 90), condition('Ready', 'False', 10)];
  const unplaced = (status, reason) => ({ conditions: [condition('PodScheduled', status, 90, { reason })] });
  const INITIALIZING = { containerStatuses: waiting('PodInitializing') };

  // biome-ignore format: a table
  it.each([
    ['Pending', { containerStatuses: waiting('ContainerCreating') }, 'unstarted', 90],
    ['Pending', {}, 'unstarted', 90],
    ['Pending', { conditions: [] }, 'unstarted', 900],
    ['Pending', { containerStatuses: waiting('ImagePullBackOff') }, 'unpulled', 10],
    ['Pending', { containerStatuses: waiting('CreateContainerConfigError') }, 'unconfigured', 10],
    ['Pending', { initContainerStatuses: waiting('ErrImagePull'), ...INITIALIZING }, 'unpulled', 10],
    ['Pending', { initContainerStatuses: RUNNING, ...INITIALIZING }, 'unready', 10],
    ['Pending', { initContainerStatuses: waiting('CrashLoopBackOff', 1), ...INITIALIZING }, 'unready', 10],
    ['Pending', unplaced('False', 'Unschedulable'), 'unschedulable', 90],
    ['Pending', unplaced('True', 'Unschedulable'), 'unstarted', 90],
    ['Running', {}, 'unready', 10],
    ['Running', { containerStatuses: RUNNING }, 'unready', 10],
    ['Running', { containerStatuses: waiting('CrashLoopBackOff', 5) }, 'unready', 90],
    ['Failed', {}, 'failed', 900],
    ['Succeeded', {}, 'failed', 900],
  ])('in phase %s with %j is %s', (phase, status, is, age) => {
    const { trouble } = stateOf({ ...pod('Deployment', 'new', 'a'), status: { phase, conditions, ...status } });
    expect(trouble).toMatchObject({ is, since: NOW - age * 1000 });
  });

  it('behind a scheduling gate is no want of room', () => {
    const { trouble } = stateOf({ status: { phase: 'Pending', ...unplaced('False', 'SchedulingGated') } });
    expect(trouble).toMatchObject({ is: 'unready', detail: 'SchedulingGated' });
  });
});

it.each([
  ['ready', true, true, true],
  ['ready:29', true, true, false],
  ['unready', true, true, false],
  ['unstarted', true, false, false],
  ['terminating', false, false, false],
  ['failed', false, false, false],
])('a pod that is %s is active: %s, has started: %s, is available after 30 s: %s', (state, ...expected) => {
  const [each] = podStates('Deployment', `new@a:${state}`);
  expect([isActive(each), hasStarted(each), isAvailable(each, 30, NOW)]).toEqual(expected);
});

it('keeps where a pod runs, whose it is, and its claims', () => {
  expect(stateOf(pod('Deployment', 'new', 'a', 'ready', 5, 'data'))).toMatchObject({
    owner: 'shop/Deployment/web',
    node: 'a',
    phase: 'Running',
    claims: ['data'],
    readySince: NOW - 5000,
  });
  expect(stateOf({})).toMatchObject({ node: undefined, phase: 'Pending', claims: [] });
});

it.each([
  [{}, 'a'],
  [{ operator: 'NotIn' }, undefined],
  [{ key: 'metadata.uid' }, undefined],
])('an unscheduled pod whose affinity has %j is meant for %s', (changes, node) => {
  const object = pod('DaemonSet', 'new', 'a', 'unschedulable');
  const [term] = object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;
  Object.assign(term.matchFields[0], changes);
  expect(stateOf(object).node).toBe(node);
});

// biome-ignore format: a table
it.each([
  [controlledBy('ReplicaSet', 'my-web-5f'), { 'pod-template-hash': '5f' }, 'Deployment', 'my-web', '5f'],
  [controlledBy('ReplicaSet', 'web-5f'), { 'rollouts-pod-template-hash': '5f' }, 'Rollout', 'web', '5f'],
  [controlledBy('ReplicaSet', 'web'), { 'pod-template-hash': '5f' }, 'ReplicaSet', 'web', undefined],
  [controlledBy('ReplicaSet', 'web-undefined'), { undefined: 'undefined' }, 'ReplicaSet', 'web-undefined', undefined],
  [controlledBy('ReplicaSet', 'web-5f', 'example.com/v1'), { 'pod-template-hash': '5f' }, 'ReplicaSet', 'web-5f', undefined],
  [controlledBy('StatefulSet', 'db-5f'), { 'pod-template-hash': '5f', 'controller-revision-hash': '7c' }, 'StatefulSet', 'db-5f', '7c'],
])('the owner of a pod of %j with the labels %j is the %s %s', (ownerReferences, labels, kind, name, revision) => {
  expect(ownerOf({ metadata: { ownerReferences, labels } }, KNOWN_KINDS)).toEqual({ kind, name, revision });
});

it.each([
  ['DaemonSet', false],
  ['StatefulSet', true],
])("the node affinity of a %s's pod limits where it may go: %s", (kind, expected) => {
  const { spec } = pod('DaemonSet', 'new', 'a');
  expect(stateOf({ ...pod(kind, 'new', 'a'), spec }).needs.nodeTerms !== undefined).toBe(expected);
});

it('does not know the needs of a pod whose labels are too large to keep', () => {
  const { labels, needs } = stateOf({ metadata: { labels: { huge: 'x'.repeat(20_000) } } });
  expect([labels, needs.unknown]).toEqual([{}, expect.stringContaining('too large')]);
});

it.each([
  [undefined, 'shop/Pod/solo', 'Pod'],
  [controlledBy('Job', 'backup', 'batch/v1'), 'shop/Job/backup', 'Job'],
])('a pod of no workload, with the owners %j, belongs to %s', (ownerReferences, ...expected) => {
  const state = stateOf({ metadata: { namespace: 'shop', name: 'solo', ownerReferences } });
  expect([state.owner, ownerKindOf(state)]).toEqual(expected);
});

const volume = (source) => ({ volumes: [{ name: 'tmp', ...source }] });
const toAutoscaler = (key, value) => ({ [`cluster-autoscaler.kubernetes.io/${key}`]: value });
// biome-ignore format: a table
it.each([
  [volume({ configMap: {} }), {}, { hasEmptyDir: false, hasLocalData: false, isSafeToEvict: false, priority: 0, preempts: true }],
  [volume({ emptyDir: {} }), {}, { hasEmptyDir: true, hasLocalData: true }],
  [volume({ emptyDir: { medium: 'Memory' } }), {}, { hasEmptyDir: true, hasLocalData: false }],
  [volume({ hostPath: { path: '/tmp' } }), {}, { hasEmptyDir: false, hasLocalData: true }],
  [volume({ emptyDir: {} }), toAutoscaler('safe-to-evict-local-volumes', 'cache,tmp'), { hasLocalData: false }],
  [{}, toAutoscaler('safe-to-evict', 'true'), { isSafeToEvict: true }],
  [{}, toAutoscaler('safe-to-evict', 'false'), { optOuts: { 'cluster-autoscaler': 'cluster-autoscaler.kubernetes.io/safe-to-evict: "false"' } }],
  [{ priority: 7, preemptionPolicy: 'Never' }, {}, { priority: 7, preempts: false }],
])('what a drainer goes by in a pod with %j and %j', (spec, annotations, expected) => {
  const { eviction } = stateOf({ metadata: { annotations }, spec: { containers: [], ...spec } });
  expect(eviction).toMatchObject(expected);
});

it.each([
  [undefined, undefined],
  [['batch.kubernetes.io/job-tracking'], undefined],
  [['batch.kubernetes.io/job-tracking', 'example.com/backup'], 'example.com/backup'],
])('a terminating pod with the finalizers %j waits for %s', (finalizers, detail) => {
  const pod = { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z', finalizers }, status: { phase: 'Failed' } };
  expect(podStateOf(pod, []).trouble).toEqual({ is: 'terminating', since: Date.UTC(2026, 0), detail });
});

it('keeps an owner whose name is too long to share', () => {
  const name = 'a'.repeat(20_000);
  expect(podStateOf({ metadata: { name, namespace: 'shop' } }, []).owner).toBe(`shop/Pod/${name}`);
});
