import { describe, expect, it } from 'vitest';
import { isPaused, paceOf } from '../../../src/model/pace.ts';
import { rolloutStatusOf } from '../../../src/model/rollout-status.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';

const kindNamed = (name) => KNOWN_KINDS.find(({ kind }) => kind === name);
const cloneSet = { ...kindNamed('Rollout'), group: 'apps.kruise.io', kind: 'CloneSet' };
const kinds = { CloneSet: cloneSet };
const object = (spec, status) => ({ metadata: { generation: 2 }, spec, status });
const counts = (replicas, updatedReplicas, availableReplicas, more = {}) => ({
  observedGeneration: 2,
  replicas,
  updatedReplicas,
  availableReplicas,
  ...more,
});
const daemons = (updatedNumberScheduled, numberAvailable) => ({
  observedGeneration: 2,
  desiredNumberScheduled: 3,
  currentNumberScheduled: 3,
  updatedNumberScheduled,
  numberAvailable,
});
const gaveUpAt = (lastUpdateTime) => ({ conditions: [{ reason: 'ProgressDeadlineExceeded', lastUpdateTime }] });
const three = { replicas: 3 };
const partitioned = { ...three, updateStrategy: { rollingUpdate: { partition: 2 } } };

describe('rolloutStatusOf', () => {
  it.each([
    ['Deployment', three, counts(3, 3, 3, { observedGeneration: 1 }), 'rolling', 'to see the change'],
    ['Deployment', three, {}, 'rolling', 'to see the change'],
    ['Deployment', three, counts(4, 1, 3), 'rolling', '1 of 3 pods updated'],
    ['Deployment', three, counts(4, 3, 3), 'rolling', '1 old pod still running'],
    ['Deployment', three, counts(3, 3, 2), 'rolling', '2 of 3 pods available'],
    ['Deployment', three, counts(3, 3, 3), 'done', 'rolled out'],
    ['Deployment', three, counts(4, 1, 3, gaveUpAt('10:00')), 'failed', 'progressDeadlineSeconds'],
    ['Deployment', { replicas: 0 }, { observedGeneration: 2 }, 'done', 'rolled out'],
    ['DaemonSet', {}, daemons(2, 3), 'rolling', '2 of 3 pods updated'],
    ['DaemonSet', {}, daemons(3, 2), 'rolling', '2 of 3 pods available'],
    ['DaemonSet', {}, daemons(3, 3), 'done', 'rolled out'],
    ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }, daemons(0, 3), 'done', 'rolled out'],
    ['StatefulSet', partitioned, counts(3, undefined, 3), 'rolling', '0 of 1 pod updated'],
    ['StatefulSet', partitioned, counts(3, 1, 3), 'done', 'rolled out'],
    ['Rollout', three, { observedGeneration: '1', phase: 'Healthy' }, 'rolling', 'to see the change'],
    ['Rollout', three, { observedGeneration: '2', phase: 'Healthy' }, 'done', 'rolled out'],
    ['Rollout', three, { observedGeneration: '2', phase: 'Paused', message: 'Step' }, 'rolling', 'Paused: Step'],
    ['Rollout', three, { observedGeneration: '2', phase: 'Degraded' }, 'failed', 'Degraded'],
    ['CloneSet', { ...three, updateStrategy: { partition: '50%' } }, counts(3, 1, 3), 'done', 'rolled out'],
    ['CloneSet', three, counts(3, 2, 3, { phase: 'constructor' }), 'rolling', '2 of 3 pods updated'],
    ['CloneSet', three, { observedGeneration: 2, updatedReplicas: 3, readyReplicas: 3 }, 'done', 'rolled out'],
    ['CloneSet', three, counts(3, 2, 3, { phase: ['Healthy'] }), 'rolling', '2 of 3 pods updated'],
    ['Deployment', three, { observedGeneration: 2, updatedReplicas: 3, readyReplicas: 3 }, 'rolling', '0 of 3 pods'],
    ['Deployment', three, counts(3, 2, 3, { phase: 'Healthy' }), 'rolling', '2 of 3 pods updated'],
    ['Deployment', three, counts(3, 3, 3, { conditions: [{ reason: 'NewReplicaSetAvailable' }] }), 'done', 'rolled'],
    ['CloneSet', three, undefined, 'unreported', 'does not report'],
  ])('%s %j with %j is %s', (kind, spec, status, state, detail) => {
    const progress = rolloutStatusOf(object(spec, status), kinds[kind] ?? kindNamed(kind));
    expect(progress).toEqual({ state, detail: expect.stringContaining(detail) });
  });

  it('gives the phase alone where there is no message', () => {
    const status = { observedGeneration: '2', phase: 'Paused' };
    expect(rolloutStatusOf(object(three, status), kindNamed('Rollout')).detail).toBe('Paused');
  });

  it('does not blame a write for the deadline that the rollout before it missed', () => {
    const written = object(three, counts(4, 1, 3, gaveUpAt('10:00')));
    const again = object(three, counts(4, 1, 3, gaveUpAt('10:20')));
    expect(rolloutStatusOf(written, kindNamed('Deployment'), written).state).toBe('rolling');
    expect(rolloutStatusOf(object(three, counts(3, 3, 3)), kindNamed('Deployment'), written).state).toBe('done');
    expect(rolloutStatusOf(again, kindNamed('Deployment'), written).state).toBe('failed');
  });
});

it.each([
  [{ paused: true }, true],
  [{ updateStrategy: { paused: true } }, true],
  [{ updateStrategy: { rollingUpdate: { paused: true } } }, true],
  [{ paused: false }, false],
])('%j is paused: %s', (spec, paused) => {
  expect(isPaused({ spec })).toBe(paused);
});

it('reads Recreate, and takes a partition that is no number for none', () => {
  const spec = { strategy: { type: 'Recreate', partition: 'half' } };
  expect(paceOf({ spec }, cloneSet)).toMatchObject({ strategy: 'Recreate', partition: 0 });
});

it('passes over a condition that is null', () => {
  const status = { observedGeneration: 1, phase: 'Healthy', conditions: [null] };
  expect(rolloutStatusOf({ status }, kindNamed('Rollout')).state).toBe('done');
});
