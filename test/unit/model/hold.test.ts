import { describe, expect, it } from 'vitest';
import { inputAsWritten } from '../../../src/engine/plan.ts';
import { resolveFor } from '../../../src/engine/scope.ts';
import { budgetOf } from '../../../src/model/budget.ts';
import { holdTermsOf, judgeEviction, judgeHeldPod } from '../../../src/model/hold.ts';
import { handBackTimesOf } from '../../../src/model/state/hold-mark.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { readWorkload } from '../../../src/workload/workload.ts';
import { ago, condition, kindNamed, NOW, podStates, refusedByQuota, rolling } from '../objects.ts';

const nodeOf = (name, spec = {}) =>
  nodeStateOf({ metadata: { name }, spec, status: { allocatable: { cpu: '1', pods: '9' } } });
const CORDONED = { unschedulable: true };
const tainted = (key) => ({ taints: [{ key, effect: 'NoSchedule' }] });
const mark = (age, needs = 1, askedAge = 0) => ({ since: NOW - age * 1000, asked: NOW - askedAge * 1000, needs });

function termsOf({ kind = 'Deployment', holdSeconds = 90, running, ...options }) {
  const object = rolling(kind, { replicas: 1, ...options });
  const workload = readWorkload(object, kindNamed(kind));
  const policy = parsePolicy(`defaults: { eviction: { holdSeconds: ${holdSeconds} } }`, 'policy.yaml');
  const around = { namespace: 'shop', policy, facts: ASSUMED_FACTS };
  const { settings } = resolveFor(workload, around);
  const input = inputAsWritten(workload, around, settings);
  return holdTermsOf(object, { ...input, running: { spec: { ...workload.template.spec, ...running } } }, settings);
}

/** The first of `pods` is judged. `held` has the marks, by the node of their pod. `null` stands for what is not there. */
function stateOf({ pods = 'new@a', held = {}, node = CORDONED, terms = {}, ...options }) {
  const all = podStates('Deployment', pods).map((pod) => ({
    ...pod,
    labels: { ...pod.labels, app: 'web' },
    hold: held[pod.node],
  }));
  return {
    pod: all[0],
    pods: all,
    node: node ? nodeOf('a', node) : undefined,
    terms: terms ? termsOf(options) : undefined,
  };
}

function evict({ budgets = [], eviction, ...options }) {
  const usual = { serviceSelectors: [], hasRoom: true, hasAutoscaler: false, waitingSince: undefined };
  return judgeEviction(stateOf(options), { ...usual, budgets: budgets.map(budgetOf), ...eviction }, NOW);
}

const said = ({ is, why }) => (why ? `${is}: ${why}` : is);
const budget = (spec, currentHealthy = 1, desiredHealthy = 1, status = {}) => ({
  metadata: { name: 'web', generation: 1 },
  spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
  status: { observedGeneration: 1, currentHealthy, desiredHealthy, ...status },
});
const ONE = { minAvailable: 1 };
const UNOBSERVED = budget(ONE, 0, 1, { observedGeneration: 0 });
const UNCOUNTED = budget(ONE, 1, 1, {
  conditions: [condition('DisruptionAllowed', 'False', 1, { reason: 'SyncFailed' })],
});
const FROZEN = budget({ maxUnavailable: 0 });
const BY_REVISION = { matchLabels: { 'pod-template-hash': 'new' } };
const VOLUME = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const APART = {
  podAntiAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: [
      { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } },
    ],
  },
};
const CLAIMS = { resourceClaims: [{ name: 'gpu' }] };
const RECREATE = { spec: { strategy: { type: 'Recreate' } } };
const REFUSED_PODS = { status: { conditions: [refusedByQuota()] } };
const AUTOSCALED = { eviction: { hasAutoscaler: true } };
const strategy = (rollingUpdate) => ({ spec: { strategy: { type: 'RollingUpdate', rollingUpdate } } });
const annotated = (key, value) => ({ annotations: { [`steadyroll.dev/${key}`]: value } });
const waited = (seconds) => ({ eviction: { waitingSince: NOW - seconds * 1000 } });

describe('the eviction of a pod that is not held', () => {
  // biome-ignore format: a table
  it.each([
    ['the only pod', {}],
    ['on a node that Karpenter removes', { node: tainted('karpenter.sh/disrupted') }],
    ['on one that cluster-autoscaler removes', { node: tainted('ToBeDeletedByClusterAutoscaler') }],
    ['under a budget that one more pod would meet', { budgets: [budget(ONE)] }],
    ['one of three', { replicas: 3, pods: 'new@abc' }],
    ['the last that is not held', { pods: 'new@ab', held: { b: mark(5) } }],
    ['with a volume that is allowed', { running: VOLUME, ...annotated('allow', 'volumeClaim') }],
    ['with anti-affinity by hostname', { pod: { affinity: APART } }],
    ['with a host port', { container: { ports: [{ containerPort: 80, hostPort: 80 }] } }],
    ["with a host port and a resource claim that is allowed", { pod: { hostNetwork: true, ...CLAIMS }, ...annotated('allow', 'device') }],
    ["with a node's GPU", { container: { resources: { limits: { 'nvidia.com/gpu': 1 } } } }],
    ['behind its own Service', { eviction: { serviceSelectors: [{ matchLabels: { app: 'web' } }] } }],
    ["beside another workload's Service", { eviction: { serviceSelectors: [{ matchLabels: { app: 'db' } }] } }],
    ['whose client has waited for less than holdSeconds', waited(89)],
    ['in a rollout that still needs it', { pods: 'old@a new@b:unready' }],
    ['new, in a rollout that may stop an old pod first', { replicas: 2, pods: 'new@a old@b', ...strategy({ maxSurge: 1, maxUnavailable: 1 }) }],
  ])('is held: %s', (_what, options) => expect(said(evict(options))).toBe('held'));

  // biome-ignore format: a table
  it.each([
    ['by the descheduler, from a node that stays', { node: {} }, 'its node is not being drained'],
    ['from a node that is gone', { node: null }, 'its node is not being drained'],
    ['with holds off', { holdSeconds: 0 }, 'eviction.holdSeconds is 0'],
    ['of no Deployment', { terms: null }, 'it belongs to no Deployment'],
    ['of a StatefulSet', { kind: 'StatefulSet' }, 'it is not a Deployment'],
    ['of a Deployment that is being deleted', { metadata: { deletionTimestamp: ago(1) } }, 'its Deployment is being deleted'],
    ['one of four', { replicas: 4 }, 'it has more replicas than eviction.maxReplicas'],
    ['surplus, after a scale to zero', { replicas: 0 }, 'enough other pods are ready'],
    ['not ready', { pods: 'new@a:unready' }, 'it is not ready'],
    ['under Recreate', RECREATE, 'its strategy never runs an extra pod'],
    ['under maxSurge 0', strategy({ maxSurge: '0%', maxUnavailable: 1 }), 'its strategy never runs an extra pod'],
    ['with surge skipped', annotated('skip', 'surge'), 'surge is switched off for it'],
    ['with surge set to 0', annotated('max-surge', '0'), 'surge is switched off for it'],
    ['with a nodeName', { pod: { nodeName: 'a' } }, 'its nodeName allows no other node'],
    ['with a volume that only the running pod has', { running: VOLUME }, 'it has the hazard volumeClaim'],
    ['with a resource claim', { pod: CLAIMS }, 'it has the hazard device'],
    ['under maxUnavailable 0', { budgets: [FROZEN] }, 'a budget refuses its eviction either way'],
    ['under minAvailable 100%', { budgets: [budget({ minAvailable: '100%' })] }, 'a budget refuses its eviction either way'],
    ['under a budget that wants more', { budgets: [budget({ minAvailable: 2 }, 1, 2)] }, 'a budget refuses its eviction either way'],
    ['under one that cannot count', { budgets: [UNCOUNTED] }, 'a budget refuses its eviction either way'],
    ["under one that counts another workload's pods, whatever it allows", { budgets: [budget(ONE, 5, 1, { disruptionsAllowed: 4 })], eviction: { sharesBudget: true } }, "its budget also counts other workloads' pods"],
    ['under two', { budgets: [budget(ONE), budget(ONE)] }, 'a budget refuses its eviction either way'],
    ['that a Service selects by revision', { eviction: { serviceSelectors: [BY_REVISION] } }, 'a Service or a budget selects it by pod-template-hash'],
    ['that a budget selects by revision', { budgets: [budget({ ...ONE, selector: BY_REVISION })] }, 'a Service or a budget selects it by pod-template-hash'],
    ['with a full quota, or no node', { eviction: { hasRoom: false } }, 'there is no room for a replacement'],
    ['whose ReplicaSet is refused pods', REFUSED_PODS, 'its ReplicaSet cannot create pods'],
    ['beside a pod that has no node', { replicas: 2, pods: 'new@a new@b:unschedulable' }, 'no node can take its replacement'],
  ])('is not held: %s', (_what, options, why) => expect(evict(options)).toEqual({ is: 'notHeld', why }));

  it('starts nothing under a budget that is not yet observed', () => {
    expect(said(evict({ budgets: [UNOBSERVED] }))).toBe('refused: the budget web has no current status yet');
  });

  it('starts no second hold for a client that has waited holdSeconds, as after a tenant has renewed the mark', () => {
    expect(evict(waited(90))).toEqual({ is: 'expired' });
  });

  it('waits for as many pods as were ready, from when the client first asked', () => {
    const verdict = evict({ replicas: 3, pods: 'new@ab new@c:unready', ...waited(8) });
    expect(verdict).toEqual({ is: 'held', hold: mark(8, 2), ready: 1 });
  });
});

describe('the eviction of a held pod', () => {
  const RELEASED = 'released: enough other pods are ready';

  // biome-ignore format: a table
  it.each([
    ['while the replacement starts', { pods: 'new@a new@b:unready', held: { a: mark(89) } }, 'held'],
    ['as that has just turned ready', { pods: 'new@a new@b:ready:1' }, 'held'],
    ['within minReadySeconds', { pods: 'new@a new@b:ready:4', spec: { minReadySeconds: 5 } }, 'held'],
    ['once it is ready', { pods: 'new@a new@b:ready:2' }, RELEASED],
    ['once it is ready, however late', { pods: 'new@ab', held: { a: mark(900) } }, RELEASED],
    ['beside a pod that was held before it', { pods: 'new@ab', held: { a: mark(9), b: mark(10) } }, 'held'],
    ['beside one that was held after it', { pods: 'new@ba', held: { b: mark(9), a: mark(5) } }, RELEASED],
    ['first by name of two held in one instant', { replicas: 2, pods: 'new@abc', held: { a: mark(9, 2), b: mark(9, 2) } }, RELEASED],
    ['second by name of those', { replicas: 2, pods: 'new@bac', held: { a: mark(9, 2), b: mark(9, 2) } }, 'held'],
    ['after a scale up', { replicas: 9 }, 'held'],
    ['after a scale to zero', { replicas: 0 }, 'handBack: its Deployment was scaled to zero'],
    ['after a scale down that still needs it', { held: { a: mark(9, 2) } }, 'held'],
    ['after a scale down', { pods: 'new@ab', held: { a: mark(9, 2) } }, 'handBack: its Deployment was scaled down'],
    ['once its replacement is refused', REFUSED_PODS, 'handBack: its ReplicaSet cannot create pods'],
    ['once that finds no node', { pods: 'new@a new@b:unschedulable' }, 'released: no node can take its replacement'],
    ['while an autoscaler brings one', { pods: 'new@a new@b:unschedulable', ...AUTOSCALED }, 'held'],
    ['under a budget that is not yet observed', { budgets: [UNOBSERVED] }, 'held'],
    ['under a new maxUnavailable 0', { pods: 'new@ab', budgets: [FROZEN] }, 'refused: the budget web allows no eviction'],
    ['under that, when it is not ready', { pods: 'new@a:unready', budgets: [FROZEN] }, 'handBack: it is not ready'],
    ['after holdSeconds', { held: { a: mark(90) } }, 'expired'],
    ['with a mark that is younger than the wait', waited(90), 'expired'],
    ["with a mark from a replica's clock that is ahead", { held: { a: mark(-5) } }, 'held'],
    ['with a mark from the future', { held: { a: mark(-6) } }, 'expired'],
  ])('%s', (_what, options, expected) => expect(said(evict({ held: { a: mark(9) }, ...options }))).toBe(expected));

  it('renews only the time at which the client asked', () => {
    expect(evict({ replicas: 2, held: { a: mark(30, 2, 20) }, ...waited(40) }).hold).toEqual(mark(30, 2));
  });
});

describe('a held pod, between evictions,', () => {
  function look(options) {
    const state = stateOf({ held: { a: mark(9) }, ...options });
    return judgeHeldPod(state, state.pod.hold, NOW);
  }

  // biome-ignore format: a table
  it.each([
    ['with no replacement, while its client asks', { pods: 'new@a new@b:unready', held: { a: mark(150) } }],
    ['while its client may come back', { pods: 'new@a new@b:ready:61', held: { a: mark(70, 1, 60) } }],
    ["with a mark from a replica's clock that is ahead", { held: { a: mark(-5, 1, -5) } }],
    ['in a rollout that keeps every pod', { pods: 'old@a new@b:unready' }],
    ['in a rollout, while only its own replacement waits for a node', { pods: 'old@a old@c:unschedulable new@b:unready' }],
    ['with holds switched off, until its client has had a turn', { holdSeconds: 0, pods: 'old@a new@b', held: { a: mark(70, 1, 60) } }],
    ['in a paused one', { pods: 'old@a new@b:unschedulable', spec: { paused: true } }],
    ['under a strategy that may stop a pod first, with no rollout', { pods: 'new@a new@b:unready', ...strategy({ maxSurge: 1, maxUnavailable: 1 }) }],
    ['after a scale down, until its client has had a turn', { pods: 'new@ab', held: { a: mark(70, 2, 60) } }],
    ['after a scale down that still needs it', { held: { a: mark(9, 2) } }],
  ])('stays %s', (_what, options) => expect(said(look(options))).toBe('held'));

  // biome-ignore format: a table
  it.each([
    ['when it fails its probe', { pods: 'new@a:unready:10' }, 'it is not ready'],
    ['after an uncordon', { node: {} }, 'its node is not being drained'],
    ['when holds are switched off', { holdSeconds: 0, held: { a: mark(70, 1, 61) } }, 'holds are switched off for it'],
    ['when its Deployment left it an orphan', { terms: null }, 'its Deployment is gone'],
    ['under Recreate', RECREATE, 'its strategy never runs an extra pod'],
    ['at zero replicas', { replicas: 0 }, 'its Deployment was scaled to zero'],
    ['after a scale down', { pods: 'new@ab', held: { a: mark(70, 2, 61) } }, 'its Deployment was scaled down'],
    ["when it may have a rollout's room", { pods: 'old@a new@b:unschedulable' }, 'it is in the way of a rollout'],
    ['in a rollout that may stop a pod first', { pods: 'old@a new@b:unready', ...strategy({ maxSurge: 1, maxUnavailable: 1 }) }, 'it is in the way of a rollout'],
    ['when its drain is abandoned', { held: { a: mark(70, 1, 61) } }, 'no client has asked to evict it for 60s'],
    ['with a mark from the future', { held: { a: mark(9, 1, -6) } }, 'no client has asked to evict it for 60s'],
  ])('is handed back %s', (_what, options, why) => expect(look(options)).toEqual({ is: 'handBack', why }));

  it('is handed back as refused when its budget still refuses, handBackSeconds after its time', () => {
    const why = 'eviction.holdSeconds have passed, and something else refuses its eviction';
    expect(look({ pods: 'new@a new@b:unready', held: { a: mark(151) } })).toEqual({
      is: 'handBack',
      why,
      isRefused: true,
    });
  });

  it('is handed back as refused when a validating policy forbids its eviction', () => {
    const why = 'its replacement is ready, and something else refuses its eviction';
    expect(look({ pods: 'new@a new@b:ready:62' })).toEqual({ is: 'handBack', why, isRefused: true });
  });
});

it('keeps a pod of a stuck rollout held for its client, once its replacement of the same revision is ready', () => {
  const state = stateOf({ pods: 'old@a old@b:ready:10 new@c:unready', held: { a: mark(20) } });
  expect(said(judgeHeldPod(state, state.pod.hold, NOW))).toBe('held');
});

it.each([
  [3599, 'notHeld: something else refused its eviction during its last hold'],
  [3600, 'held'],
])('a pod that was handed back %i s ago, since its eviction was refused, is %s', (seconds, expected) => {
  const managedFields = [
    { manager: 'kubelet', time: new Date(NOW).toISOString() },
    { manager: 'steadyroll-eviction-refused', time: new Date(NOW - seconds * 1000).toISOString() },
  ];
  const state = stateOf({});
  const pod = { ...state.pod, ...handBackTimesOf({ metadata: { managedFields } }) };
  const eviction = { budgets: [], serviceSelectors: [], hasRoom: true };
  expect(said(judgeEviction({ ...state, pod }, eviction, NOW))).toBe(expected);
});

it.each([
  ['its ReplicaSet is about to remove one of the two', { pods: 'new@ab' }, 'held'],
  [
    'the other is of a newer revision',
    { pods: 'old@a new@b', spec: { paused: true } },
    'notHeld: enough other pods are ready',
  ],
  ['none is wanted', { pods: 'new@ab', replicas: 0 }, 'notHeld: enough other pods are ready'],
  ['it is held already', { pods: 'new@abc', held: { a: mark(9) } }, 'released: enough other pods are ready'],
])('with more ready pods than replicas, where %s', (_what, options, expected) => {
  expect(said(evict(options))).toBe(expected);
});

it.each([
  ['held', { pods: 'old@ac new@b', held: { c: mark(9) } }],
  ['not ready', { pods: 'old@a old@c:unready new@b' }],
])('a sibling that is %s is none that the ReplicaSet is about to remove', (_what, options) => {
  expect(said(evict({ ...options, spec: { paused: true } }))).toBe('notHeld: enough other pods are ready');
});

it('finds no times on a pod that was never handed back', () => {
  expect(handBackTimesOf({ metadata: {} })).toEqual({});
});

describe('just after a hand-back,', () => {
  const REFUSED = 'refused: its ReplicaSet has just got a held pod back';

  // biome-ignore format: a table
  it.each([
    ['the pod waits for its budget to stop counting the replacement', 'a', 4, { pods: 'new@a new@b:terminating' }, REFUSED],
    ['also where its eviction was refused', 'a', 4, { manager: 'steadyroll-eviction-refused' }, REFUSED],
    ['also on a node that stays', 'a', 4, { node: {} }, REFUSED],
    ["also by an API server's clock that is ahead", 'a', -4, {}, REFUSED],
    ['a held pod does not count on it, since its eviction may be under way', 'b', 0, { pods: 'new@ab', held: { a: mark(9, 2) } }, REFUSED],
    ['the wait ends', 'a', 5, {}, 'held'],
    ['a time from the future delays nothing', 'a', -5, {}, 'held'],
    ['a client whose hold took its whole time waits too', 'a', 0, waited(154), REFUSED],
    ['a tenant who keeps renewing the time blocks no drain', 'a', 0, waited(155), 'expired'],
  ])('%s', (_what, node, seconds, { manager = 'steadyroll-guard', eviction, ...options }, expected) => {
    const managedFields = [{ manager, time: new Date(NOW - seconds * 1000).toISOString() }];
    const state = stateOf(options);
    const times = handBackTimesOf({ metadata: { managedFields } });
    const pods = state.pods.map((pod) => (pod.node === node ? { ...pod, ...times } : pod));
    const usual = { budgets: [], serviceSelectors: [], hasRoom: true };
    expect(said(judgeEviction({ ...state, pod: pods[0], pods }, { ...usual, ...eviction }, NOW))).toBe(expected);
  });
});
