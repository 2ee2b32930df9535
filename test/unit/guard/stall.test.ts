import { describe, expect, it } from 'vitest';
import { stalledRollout } from '../../../src/commands/audit/pods.ts';
import { patienceOf, remedyFor } from '../../../src/guard/remedy.ts';
import { findStall, samePatience } from '../../../src/guard/stall.ts';
import { rollOf } from '../../../src/model/roll.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { BUILT_IN_SETTINGS } from '../../../src/policy/settings.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';

const [DEPLOYMENT, DAEMON_SET, STATEFUL_SET] = KNOWN_KINDS;
const now = 10_000_000;
const pod = (revision, node, is?, age = 900) => ({
  name: 'p',
  node,
  revision,
  generation: revision === 'new' ? '2' : '1',
  created: revision === 'new' ? 2 : 1,
  trouble: is && { is, since: now - age * 1000 },
});
const on = (revision, ...nodes) => nodes.map((node) => pod(revision, node));
const daemonSet = (desired = 9, spec = {}) => ({
  metadata: { annotations: { 'deprecated.daemonset.template.generation': '2' } },
  spec,
  status: { desiredNumberScheduled: desired },
});
const progressing = (reason) => ({ type: 'Progressing', reason, message: 'ReplicaSet "my-web-new" is progressing.' });
const deployment = (replicas = 4, conditions = [progressing('ReplicaSetUpdated')], spec = {}) => ({
  spec: { replicas, ...spec },
  status: { conditions },
});
const statefulSet = (partition = 0) => ({
  spec: { replicas: 2, updateStrategy: { rollingUpdate: { partition } } },
  status: { currentRevision: 'old', updateRevision: 'new' },
});
const QUOTA = { type: 'ReplicaFailure', status: 'True', message: 'secret: exceeded quota: cap, requested' };

describe('rollout-stalled', () => {
  const patience = { now, seconds: { ...samePatience(300), unschedulable: 0 } };
  const messageOf = (object, kind, pods) => stalledRollout(object, kind, pods, patience)?.message;

  it('names every stuck node, and the pod with the most telling trouble', () => {
    const troubled = [
      pod('new', 'n1', 'unready'),
      pod('old', 'n2', 'terminating', 7200),
      pod('new', 'n3', 'unready', 5),
    ];
    const pods = [...troubled, ...on('old', 'n1', 'n3'), ...on('new', 'a', 'b', 'c', 'd')];
    expect(messageOf(daemonSet(), DAEMON_SET, pods)).toContain(
      'stuck on n2, n1, with 4 of 9 nodes updated: the pod p is still terminating 2h after its grace period',
    );
  });

  it('names a quota, and quotes no more of the refusal', () => {
    const message = messageOf(deployment(4, [progressing('ReplicaSetUpdated'), QUOTA]), DEPLOYMENT, on('old', 'a'));
    expect(message).toContain('ResourceQuota cap refuses');
    expect(message).not.toContain('secret');
  });

  it.each([
    ['a Deployment', deployment(), DEPLOYMENT, on('old', 'a')],
    ['a Deployment with no old pod left', deployment(), DEPLOYMENT, []],
    ['a Deployment with no progress deadline', deployment(4, []), DEPLOYMENT, on('old', 'a')],
    ['a StatefulSet', statefulSet(), STATEFUL_SET, on('old', 'a')],
  ])('names %s whose new pod never turns ready', (_what, object, kind, others) => {
    expect(messageOf(object, kind, [...others, pod('new', 'b', 'unready')])).toContain('has not been ready for 15m');
  });

  const [old, unplaced] = [pod('old', 'a'), pod('new', 'a', 'unschedulable')];
  it.each([
    ['a pod that has only just started', daemonSet(), DAEMON_SET, [old, pod('new', 'a', 'unready', 299)]],
    ['a pod within its grace period', daemonSet(), DAEMON_SET, [pod('old', 'a', 'terminating', -600)]],
    ['an unhealthy pod with no roll', daemonSet(), DAEMON_SET, [pod('new', 'a', 'unready')]],
    ['a rollback that is over', daemonSet(), DAEMON_SET, [unplaced, { ...old, revision: 'new' }]],
    ['OnDelete', daemonSet(9, { updateStrategy: { type: 'OnDelete' } }), DAEMON_SET, [old, unplaced]],
    ['scaling past the cluster', deployment(4, [progressing('NewReplicaSetAvailable')]), DEPLOYMENT, [unplaced]],
    ['a paused roll', deployment(4, [], { paused: true }), DEPLOYMENT, [old, unplaced]],
    ['an old pod that is about to make room', deployment(), DEPLOYMENT, [pod('old', 'a', 'terminating', -9), unplaced]],
    ['an old pod that a partition keeps', statefulSet(1), STATEFUL_SET, [pod('old', 'a', 'unready'), pod('new', 'b')]],
  ])('says nothing of %s', (_what, object, kind, pods) => {
    expect(messageOf(object, kind, pods)).toBeUndefined();
  });
});

describe('the remedy', () => {
  function remedy(object, kind, pods, { surge = {}, ...changes } = {}) {
    const settings = { ...BUILT_IN_SETTINGS.guard, ...changes };
    const stall = findStall(rollOf(object, kind), pods, { now, seconds: patienceOf(settings) });
    const found = stall && remedyFor(stall, { revision: 'r', maxSurge: 1, ...surge }, settings);
    if (!found?.order) return found?.why;
    return found.order.yield ? 'yield' : `widen to ${found.order.maxSurge}`;
  }
  const stuck = (is, ...nodes) => nodes.flatMap((node) => [pod('old', node), pod('new', node, is)]);
  const widened = (widenedBy) => ({ maxSurge: 1 + widenedBy, order: { maxSurge: 1 + widenedBy, widenedBy } });
  const rest = on('old', 'x', 'y');
  const full = stuck('unschedulable', 'a');
  const starting = [pod('old', 's'), pod('new', 's', 'unready', 100)];
  const NO_HELP = 'removing an old pod cannot help';

  it.each([
    ['one full node', [...full, ...rest], {}, 'widen to 2'],
    ['one node that cannot start it', [...stuck('unstarted', 'a'), ...rest], {}, 'widen to 2'],
    ['a second stuck node', [...stuck('unready', 'a', 'b'), ...rest], { surge: widened(1) }, 'widen to 3'],
    ['a surge in percent', [...stuck('unready', 'a', 'b'), ...rest], { surge: { maxSurge: '15%' } }, 'widen to 4'],
    ['a pod that is still starting', [...full, ...starting, ...rest], { surge: widened(1) }, undefined],
    ['a stuck node beside the last that starts', [...full, ...starting], { surge: { maxSurge: 2 } }, undefined],
    ['stuck nodes alone', full, { surge: widened(1) }, 'yield'],
    ['nodes that the controller passes over', [...full, ...rest], { surge: widened(1) }, 'yield'],
    ['more than widenBy', [...stuck('unready', 'a', 'b', 'c', 'd'), ...rest], { surge: widened(3) }, 'yield'],
    ['widenBy 0', [...full, ...rest], { widenBy: 0 }, 'yield'],
    ['a missed order', [...full, ...rest], { surge: { order: { maxSurge: 3, widenedBy: 2 } } }, 'widen to 3'],
    ['a pod that is unready for 599 s', [pod('old', 'a'), pod('new', 'a', 'unready', 599)], {}, undefined],
    ['an image that cannot be pulled', [...stuck('lacking', 'a'), ...rest], {}, NO_HELP],
    ['that beside a full node', [...full, pod('old', 'b'), pod('new', 'b', 'lacking', 1)], {}, NO_HELP],
    ['a dead node', [pod('old', 'a', 'terminating'), pod('new', 'a', 'unstarted'), ...rest], {}, NO_HELP],
    ["the owner's surge", full, { surge: { maxSurge: undefined } }, 'the roll has no surge from steadyroll'],
    ['stalledSeconds 0', full, { stalledSeconds: 0 }, 'guard.stalledSeconds is 0'],
    ['unreadySeconds 0', stuck('unready', 'a'), { unreadySeconds: 0 }, 'guard.unreadySeconds is 0'],
  ])('for a DaemonSet with %s', (_what, pods, options, expected) => {
    expect(remedy(daemonSet(), DAEMON_SET, pods, options)).toBe(expected);
  });

  it.each([
    ['no room', deployment(), full, 'yield'],
    ['a lock', deployment(), stuck('unready', 'a'), 'yield'],
    ['a quota', deployment(4, [progressing('ReplicaSetUpdated'), QUOTA]), rest, 'yield'],
    ['3 replicas', deployment(3), full, "Kubernetes' default would wait just the same"],
    ['a missing Secret', deployment(), stuck('lacking', 'a'), NO_HELP],
    ['no old pod', deployment(), [pod('new', 'a', 'unready')], NO_HELP],
  ])('for a Deployment with %s', (_what, object, pods, expected) => {
    expect(remedy(object, DEPLOYMENT, pods)).toBe(expected);
  });
});

describe("a pod's trouble", () => {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const conditions = [
    { type: 'PodScheduled', status: 'True', lastTransitionTime: at(1) },
    { type: 'Ready', status: 'False', lastTransitionTime: at(9) },
  ];
  const waiting = (reason, restartCount = 0) => [{ state: { waiting: { reason } }, restartCount }];
  const running = [{ state: { running: {} } }];

  it.each([
    ['Pending', { containerStatuses: waiting('ContainerCreating') }, 'unstarted', 1],
    ['Pending', {}, 'unstarted', 1],
    ['Pending', { containerStatuses: waiting('ImagePullBackOff') }, 'lacking', 9],
    ['Pending', { containerStatuses: waiting('CreateContainerConfigError') }, 'lacking', 9],
    [
      'Pending',
      { initContainerStatuses: waiting('ErrImagePull'), containerStatuses: waiting('PodInitializing') },
      'lacking',
      9,
    ],
    ['Pending', { initContainerStatuses: running, containerStatuses: waiting('PodInitializing') }, 'unready', 9],
    ['Running', { containerStatuses: running }, 'unready', 9],
    ['Running', { containerStatuses: waiting('CrashLoopBackOff', 5) }, 'unready', 1],
  ])('in phase %s with %j is %s', (phase, statuses, is, since) => {
    const state = podStateOf({ spec: { nodeName: 'a' }, status: { phase, conditions, ...statuses } }, KNOWN_KINDS);
    expect(state.trouble).toMatchObject({ is, since: since * 1000 });
  });
});
