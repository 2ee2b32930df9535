import { describe, expect, it } from 'vitest';
import { stalledRollout } from '../../../src/commands/audit/pods.ts';
import { samePatience } from '../../../src/guard/stall.ts';
import { kindNamed, NOW, podStates, progressing, refusedByQuota, rolling } from '../objects.ts';

const patience = { now: NOW, seconds: { ...samePatience(300), unschedulable: 0 } };
const messageOf = (kind, pods, options = {}) =>
  stalledRollout(rolling(kind, options), kindNamed(kind), podStates(kind, pods, options.claim), patience)?.message;
const withConditions = (...conditions) => ({ status: { conditions } });
const QUOTA = withConditions(progressing(), refusedByQuota());
const partition = (partition) => ({ spec: { updateStrategy: { rollingUpdate: { partition } } } });

describe('rollout-stalled', () => {
  it('names every stuck node, and the pod with the most telling trouble', () => {
    expect(messageOf('DaemonSet', 'new@x:unready old@y:terminating:7200 new@z:unready:5 old@xz new@abcd')).toContain(
      'stuck on y, x, with 4 of 9 nodes updated: the pod old-y is still terminating 2h after its grace period',
    );
  });

  it('does not send anyone to the node of a pod that has none', () => {
    const [old, gated] = podStates('Deployment', 'old@a new@b:unready');
    const pods = [old, { ...gated, node: undefined }];
    expect(stalledRollout(rolling('Deployment'), kindNamed('Deployment'), pods, patience)?.message).toMatch(
      /check that pod$/,
    );
  });

  it('names a quota, and quotes no more of the refusal', () => {
    expect(messageOf('Deployment', 'old@a', QUOTA)).toBe(
      'the roll waits for room, with 1 old pod left: the ResourceQuota cap refuses the new pod; raise the quota',
    );
  });

  it.each([
    ['a Deployment', 'Deployment', 'old@a', {}],
    ['a Deployment with no old pod left', 'Deployment', '', {}],
    ['a Deployment with no progress deadline', 'Deployment', 'old@a', withConditions()],
    ['a StatefulSet', 'StatefulSet', 'old@a', {}],
    ['a DaemonSet while an old pod leaves another node', 'DaemonSet', 'old@b old@a:terminating:-9', {}],
    ['a Deployment whose old pod never leaves', 'Deployment', 'old@a:terminating', {}],
  ])('names %s whose new pod never turns ready', (_what, kind, others, options) => {
    expect(messageOf(kind, `${others} new@b:unready`, options)).toMatch(
      /the roll is stuck.*: the pod new-b has not been ready for 15m; check that pod and its node$/,
    );
  });

  // biome-ignore format: a table
  it.each([
    ['a pod that has only just started', 'DaemonSet', 'old@a new@a:unready:299', {}],
    ['a pod within its grace period', 'DaemonSet', 'old@a:terminating:-600', {}],
    ['an unhealthy pod with no roll', 'DaemonSet', 'new@a:unready', {}],
    ['OnDelete', 'DaemonSet', 'old@a new@a:unschedulable', { spec: { updateStrategy: { type: 'OnDelete' } } }],
    ['scaling past the cluster', 'Deployment', 'new@a:unschedulable', withConditions(progressing('NewReplicaSetAvailable'))],
    ['a paused roll', 'Deployment', 'old@a new@a:unschedulable', { spec: { paused: true } }],
    ['a spec that is not yet observed', 'Deployment', 'old@a new@a:unschedulable', { status: { observedGeneration: 1 } }],
    ['an old pod that is about to make room', 'Deployment', 'old@a:terminating:-9 new@a:unschedulable', {}],
    ["a Deployment's unhealthy old pod", 'Deployment', 'old@a:unready new@b', {}],
    ['an old pod that a partition keeps', 'StatefulSet', 'old@a:unready new@b', partition(1)],
  ])('says nothing of %s', (_what, kind, pods, options) => {
    expect(messageOf(kind, pods, options)).toBeUndefined();
  });

  const [IN_PLACE, OWN] = [
    /; make room, or roll in place with .*max-surge: "0"$/,
    /, or set maxUnavailable to 1 or more/,
  ];
  const CLAIM = { claim: 'data' };
  // biome-ignore format: a table
  it.each([
    ['Deployment', 'old@abcd new@a:unschedulable', {}, /^the roll waits for room.* unschedulable for 15m \(0\/9 nodes are available: 9 Insufficient cpu\); make room, or set maxUnavailable/],
    ['Deployment', 'old@abc new@d new@a:unschedulable', {}, OWN],
    ['Deployment', 'old@abcd', QUOTA, OWN],
    ['Deployment', 'old@abc new@ab:unschedulable', {}, /; make room$/],
    ['Deployment', 'new@abcd new@e:unschedulable', {}, /; make room$/],
    ['StatefulSet', 'old@abcd new@e:unschedulable', {}, /; make room$/],
    ['DaemonSet', 'old@a new@a:unschedulable', {}, IN_PLACE],
    ['DaemonSet', 'old@b new@a:unschedulable', {}, /; make room$/],
    ['DaemonSet', 'old@a', QUOTA, /^the roll is stuck, with 0 of 9 .*; raise the quota, or roll in place/],
    ['DaemonSet', 'old@a new@a:failed', {}, /has failed, and Kubernetes has yet to delete it \(Evicted\)/],
    ['Deployment', 'old@a new@a:unpulled', {}, /unable to start for 15m \(ImagePullBackOff\); check the image name/],
    ['Deployment', 'old@a new@a:unconfigured', {}, /; create the missing ConfigMap or Secret/],
    ['StatefulSet', 'old@a new@b:unbound', CLAIM, /, and waits for the PersistentVolumeClaim data; check that claim/],
    ['StatefulSet', 'old@a new@b:unbound', {}, /Claims\); make room$/],
    ['StatefulSet', 'old@a new@b:unstarted', CLAIM, /, and mounts the PersistentVolumeClaim data; check that pod/],
    ['StatefulSet', 'old@a new@b:unstarted', {}, /\(ContainerCreating\); check that pod/],
    ['StatefulSet', 'old@a new@b:unready', CLAIM, /ready for 15m; check that pod/],
    ['Deployment', 'old@a new@a:unschedulable:119', {}, /for 119s /],
    ['Deployment', 'old@a new@a:unschedulable:172800', {}, /for 2d /],
  ])('of a %s with %s and %j says %s', (kind, pods, options, expected) => {
    expect(messageOf(kind, pods, options)).toMatch(expected);
  });
});
