import { describe, expect, it } from 'vitest';
import { digestOf } from '../../../src/engine/history.ts';
import { decide } from '../../../src/guard/decide.ts';
import { digestWorkload } from '../../../src/guard/digest.ts';
import { trackProgress } from '../../../src/guard/progress.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { admitted, edited, withDefaults } from '../../support/decisions.ts';
import { workload } from '../../support/workloads.ts';
import { condition, inRoll, kindNamed, NOW, node, podStates, progressing, refusedByQuota } from '../objects.ts';

/** As the webhook admits it, and then the guard's `order`. A `missed` order is stored without the webhook. */
function stored(kind, { replicas = 4, spec, pod, annotations, image = 'app:2', order, missed }) {
  const manifest = withDefaults(workload(kind, { replicas, spec, pod, annotations, container: { image } }));
  const oldObject = admitted(manifest).result;
  if (!order && !missed) return oldObject;
  const text = JSON.stringify({ revision: digestOf(oldObject.spec.template), ...order, ...missed });
  const written = edited(oldObject, ({ metadata }) => (metadata.annotations['steadyroll.dev/guard'] = text));
  return missed ? written : admitted(written, { oldObject, fieldManager: 'steadyroll-guard' }).result;
}

function guarded(kind, options = {}) {
  const { defaults } = BUILT_IN_POLICY;
  const policy = { ...BUILT_IN_POLICY, defaults: { ...defaults, guard: { ...defaults.guard, ...options.guard } } };
  return digestWorkload(inRoll(stored(kind, options), options), kindNamed(kind), { policy, facts: ASSUMED_FACTS });
}

/** The roll has stood still for `waited` seconds, and every Event has just been read, unless `read` says when. */
function actionsOn(kind, text, options = {}) {
  const {
    waited = 900,
    nodes = [...'abcdefgh'].map((name) => node(name)),
    events = {},
    read = 0,
    whyNoOrder,
  } = options;
  const [workload, pods] = [guarded(kind, options), podStates(kind, text, options.claim)];
  const known = read === 'never' ? [] : [workload, ...pods];
  const state = {
    workload,
    pods,
    nodes: new Map(nodes.map((each) => [each.metadata.name, nodeStateOf(each)])),
    progress:
      waited === 'unknown' ? undefined : { revision: workload.surge.revision, available: 0, at: NOW - waited * 1000 },
    events: new Map(known.map(({ uid }) => [uid, { readAt: NOW - read * 1000, ...events[uid] }])),
    whyNoOrder,
  };
  return decide(state, NOW);
}

function inShort({ uid, order, report }) {
  if (uid) return `read ${uid}`;
  if (!order) return `${report.reason}: ${report.message.split('No automatic action was taken: ')[1].slice(0, -1)}`;
  if (order.rejecting) return `suspend for ${order.rejecting}, maxUnavailable ${order.maxUnavailable}`;
  return order.maxSurge ? `widen by ${order.widenedBy} to ${order.maxSurge}` : Object.keys(order).at(-1);
}

const outcomeOf = (...given) =>
  actionsOn(...given)
    .map(inShort)
    .join('; ') || 'wait';
const stalled = (why) => `RolloutStalled: ${why}`;
const NO_HELP = stalled('removing an old pod would not help');
const NOT_OURS = 'steadyroll did not add a surge to it';
const widened = (widenedBy) => ({ order: { maxSurge: 1 + widenedBy, widenedBy } });
const YIELDED = { order: { yield: true } };
const OWNERS = { spec: { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } } };
const surgeOf = (value) => ({ annotations: { 'steadyroll.dev/max-surge': value } });
const AUDIT = { whyNoOrder: 'audit mode' };
const OVERDUE = { waited: 1200 };
const QUOTA_EVENT = { events: { web: { reason: 'FailedCreate', message: 'forbidden: exceeded quota: cap, used' } } };
const quota = (age?) => ({ status: { conditions: [progressing(), refusedByQuota(age)] } });
const eventOn = (uid, reason, message?) => ({ events: { [uid]: { reason, message } } });

describe("a DaemonSet's roll", () => {
  const FULL = 'old@axy new@a:unschedulable';
  // biome-ignore format: a table
  it.each([
    ['one full node', FULL, {}, 'widen by 1 to 2'],
    ['that after 59 s', FULL, { waited: 59 }, 'wait'],
    ['that after 60 s', FULL, { waited: 60 }, 'widen by 1 to 2'],
    ['that under a shorter stalledSeconds', FULL, { waited: 10, guard: { stalledSeconds: 10 } }, 'widen by 1 to 2'],
    ['a shorter unreadySeconds', 'old@a new@a:unready:90', { guard: { unreadySeconds: 90 } }, 'yield'],
    ['no cause, while an old pod leaves', 'old@a:terminating:-9 old@b new@a', OVERDUE, 'wait'],
    ['a full node and no clock yet', FULL, { waited: 'unknown' }, 'wait'],
    ['one node that cannot start it', 'old@axy new@a:unstarted', {}, 'widen by 1 to 2'],
    ['one node that cannot pull it', 'old@axy new@a:unpulled', {}, 'widen by 1 to 2'],
    ['an image that two nodes cannot pull', 'old@abxy new@ab:unpulled', widened(1), NO_HELP],
    ['one node that cannot pull and a full one', 'old@abxy new@a:unpulled new@b:unschedulable', widened(1), 'yield'],
    ['a release that never turns ready, which stays on one node', 'old@abcdefgh new@a:unready', {}, 'yield'],
    ['one unready pod of a release that is ready elsewhere', 'old@axy new@a:unready new@z', {}, 'widen by 1 to 2'],
    ['a second stuck node', 'old@abxy new@ab:unready new@z', widened(1), 'widen by 2 to 3'],
    ['a surge in percent', 'old@abxy new@ab:unready new@z', { ...surgeOf('15%'), replicas: 9 }, 'widen by 2 to 4'],
    ['a pod that is still starting', `${FULL} old@s new@s:unready:100`, widened(1), 'wait'],
    ['a stuck node beside the last that starts', 'old@as new@a:unschedulable new@s:unready:100', surgeOf('2'), 'wait'],
    ['stuck nodes alone', 'old@a new@a:unschedulable', {}, 'yield'],
    ['nodes that the controller passes over', FULL, widened(1), 'yield'],
    ['that beside a new pod that is leaving', `${FULL} new@x:terminating:-9`, widened(1), 'yield'],
    ['more than widenBy', 'old@abcdxy new@abcd:unready new@z', widened(3), 'yield'],
    ['widenBy 0', FULL, { guard: { widenBy: 0 } }, 'yield'],
    ['a missed order', FULL, { missed: { maxSurge: 3, widenedBy: 2 } }, 'widen by 2 to 3'],
    ['a pod that is unready for 599 s', 'old@a new@a:unready:599', {}, 'wait'],
    ['a missing Secret', 'old@axy new@a:unconfigured', {}, NO_HELP],
    ['that beside a full node', `${FULL} old@b new@b:unconfigured:1`, {}, NO_HELP],
    ['that on one node alone', 'old@axy new@a:unconfigured new@z', {}, 'widen by 1 to 2'],
    ['a failed pod that is never deleted', 'old@xy new@a:failed', {}, 'widen by 1 to 2'],
    ['a dead node', 'old@a:terminating new@a:unstarted old@xy', {}, NO_HELP],
    ['a dead node beside one that is slow to start', 'old@d:terminating old@a new@a:unstarted', {}, stalled("Kubernetes' default strategy would wait just the same")],
    ['that where the dead node is no longer to have a pod', 'old@d:terminating old@a new@a:unstarted', { replicas: 1 }, 'yield'],
    ['an unready old pod that uses up a quota', 'old@a:unready old@xy', QUOTA_EVENT, 'yield'],
    ['an unready old pod', 'old@a:unready old@xy', {}, NO_HELP],
    ['a new pod that never leaves', 'old@axy new@a:terminating', {}, NO_HELP],
    ['a quota', 'old@xy', QUOTA_EVENT, 'yield'],
    ["the owner's surge and a missing Secret", 'old@a new@a:unconfigured', OWNERS, stalled(NOT_OURS)],
    ['a quota beside a full node', FULL, QUOTA_EVENT, 'yield'],
    ["the owner's surge", FULL, OWNERS, stalled(NOT_OURS)],
    ['a yield that did not free it', FULL, YIELDED, stalled("Kubernetes' default strategy applies already")],
    ["the owner's surge, set since an order to widen", FULL, { ...OWNERS, missed: widened(1).order }, stalled(NOT_OURS)],
    ['a namespace that is only audited', FULL, AUDIT, stalled('audit mode')],
    ['stalledSeconds 0', FULL, { guard: { stalledSeconds: 0 } }, stalled('guard.stalledSeconds is 0')],
    ['that after 59 s', FULL, { guard: { stalledSeconds: 0 }, waited: 59 }, 'wait'],
    ['unreadySeconds 0', 'old@a new@a:unready', { guard: { unreadySeconds: 0 } }, stalled('guard.unreadySeconds is 0')],
    ['that after 599 s', 'old@a new@a:unready:599', { guard: { unreadySeconds: 0 } }, 'wait'],
    ['that and no cause', 'old@a', { guard: { unreadySeconds: 0 }, ...OVERDUE }, stalled('guard.unreadySeconds is 0')],
    ['that and a full node', FULL, { guard: { unreadySeconds: 0 } }, 'widen by 1 to 2'],
    ['that and a quota', 'old@a', { guard: { unreadySeconds: 0 }, ...QUOTA_EVENT }, 'yield'],
    ['Events that were never read', 'old@a new@a:unstarted', { read: 'never' }, 'read web; read new-a'],
    ['Events that were read a minute ago', FULL, { read: 60 }, 'read web'],
  ])('with %s', (_what, pods, options, expected) => expect(outcomeOf('DaemonSet', pods, options)).toBe(expected));
});

describe("a Deployment's roll", () => {
  const UNSTARTED = 'old@abcd new@a:unstarted:100';
  const PULLING = eventOn('new-a', 'Pulling');
  const SECRET = 'MountVolume.SetUp failed for volume "v" : secret "tls" not found';
  // biome-ignore format: a table
  it.each([
    ['no room', 'old@abcd new@a:unschedulable', {}, 'yield'],
    ['a full pool, where all 8 old pods are unready and this is the fix', 'old@abcdefgh:unready new@ab:unschedulable', { replicas: 8 }, 'yield'],
    ['a lock', 'old@abcd new@a:unready', {}, 'yield'],
    ['a quota', 'old@abcd', quota(), 'yield'],
    ['a quota for 59 s', 'old@abcd', quota(59), 'wait'],
    ['3 replicas', 'old@abc new@a:unschedulable', { replicas: 3 }, stalled("Kubernetes' default strategy would wait just the same")],
    ['a missing Secret', 'old@abcd new@a:unconfigured', {}, NO_HELP],
    ['no old pod', 'new@a:unready', {}, NO_HELP],
    ['one node that cannot pull', 'old@abcd new@a:unpulled', {}, 'widen by 1 to 2'],
    ['that once the others are updated', 'old@a new@a:unpulled new@bcd', widened(1), NO_HELP],
    ['an image that no node can pull, which costs no old pod', 'old@abcd new@ab:unpulled', widened(1), NO_HELP],
    ['that when it is overdue', 'old@abcd new@ab:unpulled', { ...widened(1), ...OVERDUE }, NO_HELP],
    ['one pod that cannot pull and one with no room', 'old@abcd new@a:unpulled new@b:unschedulable', widened(1), 'yield'],
    ['one pod that cannot pull and a quota', 'old@abcd new@a:unpulled', { ...widened(1), ...quota() }, 'yield'],
    ['a missing Secret while an old pod leaves', 'old@abc old@d:terminating:-9 new@a:unconfigured', {}, NO_HELP],
    ['two nodes that cannot pull what another has', 'old@abc new@ab:unpulled new@c', widened(1), 'widen by 2 to 3'],
    ['the last pod short of a Secret, when it is overdue', 'old@a new@a:unconfigured new@bcd', OVERDUE, NO_HELP],
    ['the last pod unready', 'old@a new@a:unready new@bcd', {}, 'yield'],
    ['widenBy 0', UNSTARTED, { guard: { widenBy: 0 } }, 'yield'],
    ['a second pod that is still starting', 'old@abcd new@a:unstarted new@b:unready:9', widened(1), 'wait'],
    ['a new pod that never leaves', 'old@abcd new@a:terminating', {}, NO_HELP],
    ['a pod that flaps', 'old@abcd new@a:unready:5', { waited: 1199 }, 'wait'],
    ['that when it is overdue', 'old@abcd new@a:unready:5', OVERDUE, 'yield'],
    ['that while an old pod leaves', 'old@abc old@d:terminating:-9 new@a:unready:5', OVERDUE, 'wait'],
    ['no cause that shows', 'old@abcd', OVERDUE, 'yield'],
    ['that within minReadySeconds', 'old@abcd new@a', { ...OVERDUE, spec: { minReadySeconds: 30 } }, 'wait'],
    ['a pod that has not started', UNSTARTED, {}, 'widen by 1 to 2'],
    ['that before its Events are read', UNSTARTED, { read: 'never' }, 'read new-a'],
    ['a slow pull', UNSTARTED, PULLING, 'wait'],
    ['that when it is overdue', UNSTARTED, { ...PULLING, ...OVERDUE }, 'wait'],
    ['a pull of 6 minutes', 'old@abcd new@a:unstarted:360', PULLING, 'widen by 1 to 2'],
    ['the Event of a pull that is over', 'old@abcd new@a:unready', PULLING, 'yield'],
    ['a Secret that does not mount', UNSTARTED, eventOn('new-a', 'FailedMount', SECRET), NO_HELP],
    ['those words in another Event', UNSTARTED, eventOn('new-a', 'Other', SECRET), 'widen by 1 to 2'],
  ])('with %s', (_what, pods, options, expected) => expect(outcomeOf('Deployment', pods, options)).toBe(expected));
});

describe('a node that rejects pods', () => {
  const pressure = (status, age = 100) => ({ nodes: [node('a', condition('DiskPressure', status, age)), node('b')] });
  const SUSPENDED = { order: { rejecting: ['a'], maxUnavailable: 2 } };
  const SUSPEND = 'suspend for a, maxUnavailable 2';
  const LOOP = 'new@b new@aa:failed:1';
  const tainted = (key) => ({
    nodes: [
      { ...node('a', condition('DiskPressure', 'True', 100)), spec: { taints: [{ key, effect: 'NoSchedule' }] } },
    ],
  });
  const HUGE = { pod: { tolerations: Array(2000).fill({ key: 'broken', operator: 'Exists' }) } };
  // biome-ignore format: a table
  it.each([
    ['under disk pressure, with no roll', 'new@b new@a:failed:1', pressure('True'), SUSPEND],
    ['while its old pod still serves', 'old@ab new@a:failed:1', pressure('True'), 'suspend for a, maxUnavailable 1'],
    ['that has rejected none yet', 'new@ab', pressure('True'), 'wait'],
    ['with no cause, after one failure', 'new@b new@a:failed:1', {}, 'wait'],
    ['with no cause, after two', LOOP, {}, SUSPEND],
    ['that has started a pod since', 'new@aa:failed:9 new@a:unready:5', {}, 'wait'],
    ['whose pressure has ended since', LOOP, pressure('False', 0), 'wait'],
    ['that has left the cluster', LOOP, { nodes: [] }, 'wait'],
    ['once the surge is suspended', LOOP, SUSPENDED, 'wait'],
    ['between two tries', 'new@b', { ...SUSPENDED, ...pressure('True') }, 'wait'],
    ['after one more failure', 'new@a:failed:1', SUSPENDED, 'wait'],
    ['while it is tried again', 'new@a:unstarted:1', SUSPENDED, 'wait'],
    ['and then a second', 'new@aabb:failed:1', SUSPENDED, 'suspend for a,b, maxUnavailable 3'],
    ['once it has started a pod', 'new@a', SUSPENDED, 'lift'],
    ['once it has, in the middle of a roll', 'new@a old@b', SUSPENDED, 'lift'],
    ['once it has, of a release that no node has proven', 'new@a:unready:5 old@b', SUSPENDED, 'yield'],
    ['once it has, of a pod that is not ready, with no roll', 'new@a:unready:5', SUSPENDED, 'lift'],
    ['once its pressure ends, though failed pods linger', LOOP, { ...SUSPENDED, ...pressure('False', 0) }, 'lift'],
    ['once it is to have no pod', 'new@b', SUSPENDED, 'lift'],
    ['once a taint keeps the DaemonSet off it, though the pressure stays', 'new@b', { ...SUSPENDED, ...tainted('broken') }, 'lift'],
    ['once its labels do, though failed pods linger', LOOP, { ...SUSPENDED, ...pressure('True'), pod: { nodeSelector: { pool: 'a' } } }, 'lift'],
    ['under the taint of its pressure', 'new@b', { ...SUSPENDED, ...tainted('node.kubernetes.io/disk-pressure') }, 'wait'],
    ['under a taint, with tolerations too many to keep', 'new@b', { ...SUSPENDED, ...tainted('broken'), ...HUGE }, 'wait'],
    ['after a missed order', LOOP, { missed: SUSPENDED.order }, SUSPEND],
    ['in a roll that was widened', `old@b ${LOOP}`, widened(1), SUSPEND],
    ['after a yield', `old@b ${LOOP}`, { ...YIELDED, waited: 0 }, 'wait'],
    ["under the owner's surge", LOOP, OWNERS, `PodsRejected: ${NOT_OURS}`],
    ['in a namespace that is only audited', LOOP, AUDIT, 'PodsRejected: audit mode'],
    ['there, with no surge left', 'new@aabb:failed:1', { ...SUSPENDED, ...AUDIT }, 'wait'],
    ['there, once it has recovered and the roll stalls', 'old@abc new@a:unschedulable new@b:unready:9', { ...SUSPENDED, ...AUDIT }, stalled('audit mode')],
    ['with no surge, in a roll that it holds up', 'old@b new@aa:failed', surgeOf('0'), stalled(NOT_OURS)],
  ])('%s', (_what, pods, options, expected) => expect(outcomeOf('DaemonSet', pods, options)).toBe(expected));

  it("reports the loop where the owner has set a surge since the guard's order", () => {
    const options = { ...pressure('True'), ...OWNERS, order: { rejecting: ['a'], maxUnavailable: 2 } };
    expect(outcomeOf('DaemonSet', LOOP, options)).toContain('PodsRejected');
  });

  it('leaves a Deployment its surge', () => expect(outcomeOf('Deployment', LOOP, pressure('True'))).toBe('wait'));
});

it('widens past a node that cannot pull, though an old pod has most of a long grace period left', () => {
  const outcome = (trouble) => outcomeOf('Deployment', `old@abc old@d:terminating:-3000 new@e:${trouble}`, {});
  expect([outcome('unpulled'), outcome('unschedulable')]).toEqual([expect.stringContaining('widen'), 'wait']);
});

describe('an order', () => {
  // biome-ignore format: a table
  it.each([
    ['to widen, once the roll is over', 'new@ab', widened(1), 'lift'],
    ['to yield, once the roll is over', 'new@ab', YIELDED, 'lift'],
    ['in a roll that goes on', 'old@a new@b', YIELDED, 'wait'],
    ['in a spec that is not yet observed', 'new@ab', { ...YIELDED, status: { observedGeneration: 1 } }, 'wait'],
    ['on a workload that is being deleted', 'new@ab', { ...YIELDED, metadata: { deletionTimestamp: '2026-01-10T11:00:00Z' } }, 'wait'],
    ['where the guard may not write', 'new@ab', { ...YIELDED, ...AUDIT }, 'wait'],
    ['to lift, which the webhook missed', 'old@a new@a:unready', { missed: { lift: true } }, 'lift'],
  ])('%s', (_what, pods, options, expected) => expect(outcomeOf('DaemonSet', pods, options)).toBe(expected));
});

describe('the Event', () => {
  const onVolume = (reason, message) => ({ claim: 'data', ...eventOn('new-b', reason, message) });
  // biome-ignore format: a table
  it.each([
    ['DaemonSet', 'old@ab new@a:unschedulable', {}, 'SurgeWidened', /^The roll is stuck on a, .* steadyroll raised maxSurge to 2,/],
    ['Deployment', 'old@abcd new@a:unschedulable', {}, 'SurgeYielded', /^The roll waits for room, .* steadyroll removed its surge/],
    ['Deployment', 'old@abcd', { ...OVERDUE, ...AUDIT }, 'RolloutStalled', /^The roll is stuck, .*no new pod has become available\. Check the workload's Events\./],
    ['StatefulSet', 'old@a new@b:unstarted', onVolume('FailedAttachVolume', 'private'), 'RolloutStalled', /\(FailedAttachVolume\), and waits for the PersistentVolumeClaim data\. Check that claim/],
    ['StatefulSet', 'old@a new@b:unstarted', onVolume('FailedMount', 'private: configmap "app" not found'), 'RolloutStalled', /15m \(configmap "app" not found\)\. Create the missing/],
    ['StatefulSet', 'old@a new@b:unstarted', onVolume('Other', 'private'), 'RolloutStalled', /\(ContainerCreating\), and mounts/],
    ['DaemonSet', 'new@aa:failed:1 new@b', {}, 'SurgeSuspended', /^The kubelet on a keeps rejecting this DaemonSet's pods \(Evicted\)\. .* set maxSurge to 0/],
    ['DaemonSet', '', { missed: { rejecting: ['a'], maxUnavailable: 2 }, nodes: [node('a', condition('PIDPressure', 'True', 9))] }, 'SurgeSuspended', /DaemonSet's pods\. With/],
    ['DaemonSet', 'new@b:failed:1 new@a:unstarted:1', { missed: { rejecting: ['a'], maxUnavailable: 2 }, nodes: [node('a', condition('PIDPressure', 'True', 9))] }, 'SurgeSuspended', /on a keeps rejecting this DaemonSet's pods\. With/],
    ['DaemonSet', 'new@aa:failed:1', OWNERS, 'PodsRejected', /Fix the node, or set maxSurge: 0 and maxUnavailable: 1\./],
    ['DaemonSet', 'new@aa:failed:1', AUDIT, 'PodsRejected', /Fix the node, or set the annotation steadyroll.dev\/max-surge: "0"\./],
  ])('for a %s with %s and %j is %s', (kind, pods, options, reason, message) => {
    expect(actionsOn(kind, pods, options)).toMatchObject([{ report: { reason, message: expect.stringMatching(message) } }]);
  });
});

describe('the clock of a stall', () => {
  /** Looks once a minute, from ten minutes ago. Gives the seconds from the first look to the clock's last start. */
  function startOf(...looks) {
    const first = NOW - 600_000;
    const progress = looks.reduce((earlier, look, minute) => {
      const [pods, options] = [look].flat();
      return trackProgress(
        earlier,
        guarded('DaemonSet', options),
        podStates('DaemonSet', pods),
        first + minute * 60_000,
      );
    }, undefined);
    return progress?.at && (progress.at - first) / 1000;
  }
  const [IDLE, STUCK] = ['new@abc', 'old@abc new@a:unschedulable'];
  const MOVED = 'old@bc new@a';

  // biome-ignore format: a table
  it.each([
    ['does not run with no roll', [IDLE], undefined],
    ['starts with the roll', [IDLE, STUCK, STUCK], 60],
    ['runs on when another node leaves', [IDLE, STUCK, ['old@ab new@a:unschedulable', { replicas: 8 }]], 60],
    ['runs on when someone annotates the workload', [IDLE, STUCK, [STUCK, { annotations: { note: 'x' }, metadata: { generation: 3 } }], [STUCK, { annotations: { note: 'x' } }]], 60],
    ['runs on while an edit is not yet observed', [IDLE, STUCK, [MOVED, { status: { observedGeneration: 1 } }], STUCK], 60],
    ['runs on when the stuck pod is replaced', [IDLE, STUCK, 'old@abc', STUCK], 60],
    ['runs on under an order', [IDLE, STUCK, [STUCK, widened(1)]], 60],
    ['starts again when another updated pod is available', [IDLE, STUCK, MOVED], 120],
    ['waits for minReadySeconds', [IDLE, [STUCK, { spec: { minReadySeconds: 900 } }], [MOVED, { spec: { minReadySeconds: 900 } }]], 60],
    ['counts a pod that comes and goes once', [IDLE, MOVED, STUCK, MOVED], 60],
    ['starts again with another template', [IDLE, STUCK, [STUCK, { image: 'app:3' }]], 120],
    ['stops when the roll is over', [IDLE, STUCK, IDLE], undefined],
    ['goes by the newest pod when the guard starts', [STUCK], -300],
    ['starts with the guard when there is no new pod', ['old@abc'], 0],
  ])('%s', (_what, looks, expected) => expect(startOf(...looks)).toBe(expected));
});

it('does not yield for a Deployment of 3, even with an unready old pod', () => {
  const outcome = outcomeOf('Deployment', 'old@ab old@c:unready new@d:unschedulable', { replicas: 3 });
  expect(outcome).toBe(stalled("Kubernetes' default strategy would wait just the same"));
});
