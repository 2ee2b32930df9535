import { expect, it } from 'vitest';
import { isUnderWay, podsByRevision, rollOf } from '../../../src/model/roll.ts';
import { kindNamed, NOW, podStates, progressing, refusedByQuota, rolling } from '../objects.ts';

const rollIn = (kind, options = {}) => rollOf(rolling(kind, options), kindNamed(kind));
const withConditions = (...conditions) => ({ status: { conditions } });
const DONE = withConditions(progressing('NewReplicaSetAvailable'));
const AVAILABLE = {
  type: 'Progressing',
  reason: 'NewReplicaSetAvailable',
  message: 'ReplicaSet "web-last" has successfully progressed.',
};
const RESUMED = progressing('DeploymentResumed', 'Deployment is resumed');
const ALL_UPDATED = { status: { updatedNumberScheduled: 9 } };

// biome-ignore format: a table
it.each([
  ['Deployment', {}, { id: '2', revision: 'new', isUnfinished: true, isObserved: true, isPaused: false, quota: undefined }],
  ['Deployment', DONE, { isUnfinished: false }],
  ['Deployment', { status: { conditions: 'none' } }, { isUnfinished: false, revision: undefined }],
  ['Deployment', withConditions(RESUMED), { revision: '' }],
  ['Deployment', { status: { conditions: [RESUMED], updatedReplicas: 1 } }, { revision: undefined }],
  ['Deployment', { status: { conditions: [AVAILABLE], replicas: 4, updatedReplicas: 4 } }, { revision: 'last', isUnfinished: false }],
  ['Deployment', { status: { conditions: [AVAILABLE], replicas: 4 } }, { revision: '', isUnfinished: true }],
  ['Deployment', { status: { conditions: [{ ...AVAILABLE, reason: 'ReplicaSetUpdated' }], replicas: 4 } }, { revision: 'last' }],
  ['Deployment', { status: { currentPodHash: 'argo' } }, { revision: 'argo' }],
  ['Deployment', withConditions(refusedByQuota(5)), { quota: { name: 'cap', since: NOW - 5000 } }],
  ['Deployment', withConditions({ ...refusedByQuota(), lastTransitionTime: undefined }), { quota: { since: 0 } }],
  ['Deployment', withConditions({ ...refusedByQuota(), status: 'False' }), { quota: undefined, isRefusedPods: false }],
  ['Deployment', withConditions({ ...refusedByQuota(), message: 'denied' }), { quota: undefined, isRefusedPods: true }],
  ['DaemonSet', {}, { id: '2', isUnfinished: true }],
  ['DaemonSet', ALL_UPDATED, { isUnfinished: false }],
  ['StatefulSet', {}, { id: 'new', isUnfinished: true }],
  ['StatefulSet', { status: { currentRevision: 'new' } }, { isUnfinished: false }],
])('the roll of a %s with %j', (kind, options, expected) => expect(rollIn(kind, options)).toMatchObject(expected));

// biome-ignore format: a table
it.each([
  ['Deployment', 'old@a new@b old@c:failed', {}, 'old-a', 'new-b'],
  ['Deployment', 'old@a new@b next@c:terminating:1', withConditions(), 'old-a next-c', 'new-b'],
  ['Deployment', 'last@a new@b:unready', withConditions(), 'last-a', 'new-b'],
  ['Deployment', 'old@a new@b', { status: { conditions: [RESUMED], updatedReplicas: 1 } }, 'old-a', 'new-b'],
  ['DaemonSet', 'old@a:failed:1 new@b', {}, 'old-a', 'new-b'],
  ['DaemonSet', 'old@a new@b:failed', ALL_UPDATED, 'old-a', 'new-b'],
  ['DaemonSet', 'old@ab', {}, 'old-a old-b', ''],
  ['DaemonSet', 'old@ab', ALL_UPDATED, '', 'old-a old-b'],
])('in a %s with %s and %j, the old pods are "%s" and the new "%s"', (kind, pods, options, ...expected) => {
  const { oldPods, newPods } = podsByRevision(rollIn(kind, options), podStates(kind, pods));
  expect([oldPods, newPods].map((each) => each.map(({ name }) => name).join(' '))).toEqual(expected);
});

it('does not count a held pod', () => {
  const pods = podStates('Deployment', 'old@a').map((pod) => ({ ...pod, hold: { deployment: 'web' } }));
  expect(podsByRevision(rollIn('Deployment'), pods)).toEqual({ oldPods: [], newPods: [] });
});

it("takes a DaemonSet's earlier pods of the same hash for new, after a rollback", () => {
  const pods = podStates('DaemonSet', 'old@a new@a:unschedulable').map((pod) => ({ ...pod, revision: 'same' }));
  expect(isUnderWay(rollIn('DaemonSet'), pods)).toBe(false);
});

it.each([
  ['Deployment', 'new@a', {}, true],
  ['Deployment', 'old@a new@b', DONE, true],
  ['Deployment', 'old@a:terminating new@b', DONE, false],
  ['DaemonSet', 'old@a:terminating new@b', {}, true],
  ['DaemonSet', 'old@a:failed new@b', {}, false],
])('the roll of a %s with %s and %j is under way: %s', (kind, pods, options, expected) => {
  expect(isUnderWay(rollIn(kind, options), podStates(kind, pods))).toBe(expected);
});
