import { expect, it } from 'vitest';
import { desiredPods, paceOf } from '../../../src/model/pace.ts';
import { kindNamed } from '../objects.ts';

const custom = (behavesLike, path, defaults?) => ({ builtIn: false, behavesLike, strategy: { path, defaults } });
const KINDS = {
  CloneSet: custom('Deployment', ['spec', 'updateStrategy'], { maxSurge: 0, maxUnavailable: '20%' }),
};
const strategy = (rollingUpdate) => ({ strategy: { type: 'RollingUpdate', rollingUpdate } });
const update = (rollingUpdate) => ({ updateStrategy: { type: 'RollingUpdate', rollingUpdate } });

it.each([
  ['Deployment', 3, {}, 1, 0],
  ['Deployment', 10, {}, 3, 2],
  ['Deployment', 10, strategy({ maxSurge: 1, maxUnavailable: 0 }), 1, 0],
  ['Deployment', 3, strategy({ maxSurge: 0, maxUnavailable: '10%' }), 0, 1],
  ['Deployment', 3, strategy({ maxSurge: 'later', maxUnavailable: 2 }), 0, 2],
  ['Deployment', 3, { strategy: { type: 'Recreate' } }, 0, 3],
  ['DaemonSet', 9, {}, 0, 1],
  ['DaemonSet', 9, update({ maxUnavailable: '15%' }), 0, 2],
  ['DaemonSet', 9, update({ maxSurge: '15%' }), 2, 0],
  ['DaemonSet', 9, { updateStrategy: { type: 'OnDelete' } }, 0, 0],
  ['DaemonSet', 9, { updateStrategy: { type: 'Later' } }, 0, 1],
  ['StatefulSet', 5, {}, 0, 1],
  ['StatefulSet', 5, update({ maxUnavailable: '50%' }), 0, 2],
  ['CloneSet', 1, {}, 0, 1],
  ['CloneSet', 10, {}, 0, 2],
  ['Rollout', 8, { strategy: { canary: {} } }, 2, 2],
  ['Rollout', 8, { strategy: { blueGreen: {} } }, 8, 0],
  ['Rollout', 8, { strategy: { canary: { trafficRouting: {} } } }, 8, 0],
])('a %s of %i with %j may add %i and take %i', (kind, pods, spec, maxSurge, maxUnavailable) => {
  const object = { spec: { replicas: pods, ...spec }, status: { desiredNumberScheduled: pods } };
  expect(paceOf(object, KINDS[kind] ?? kindNamed(kind))).toMatchObject({ maxSurge, maxUnavailable });
});

it('reads the partition and minReadySeconds, past a null', () => {
  const spec = { minReadySeconds: 5, strategy: { partition: null }, ...update({ partition: 2 }) };
  expect(paceOf({ spec }, kindNamed('StatefulSet'))).toMatchObject({ partition: 2, minReadySeconds: 5 });
  expect(paceOf({}, kindNamed('StatefulSet'))).toMatchObject({ partition: 0, minReadySeconds: 0 });
});

it('wants one pod where no count is written', () => expect(desiredPods({ spec: {} }, kindNamed('Deployment'))).toBe(1));
