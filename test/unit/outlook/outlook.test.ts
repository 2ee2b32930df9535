import { describe, expect, it } from 'vitest';
import { decide } from '../../../src/engine/decide.ts';
import { SelectorIndex } from '../../../src/model/state/selector-index.ts';
import { gainsNothing, weigh } from '../../../src/outlook/gains.ts';
import { RISKS } from '../../../src/outlook/risks.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { isGraver, mildestOutlook } from '../../../src/policy/risk-codes.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { requirementsOf } from '../../../src/workload/label-selector.ts';
import { daemonSet, deployment, statefulSet } from '../../support/workloads.ts';
import { foresee } from './cluster.ts';
import { GATE_CASES } from './gate-cases.ts';

const namespace = 'shop';
const selector = { matchLabels: { app: 'web' } };
const object = (kind, spec, metadata = {}) => ({ kind, metadata: { name: 'web', ...metadata }, spec });
const service = (annotations?) => object('Service', { selector: { app: 'web' } }, { annotations });
const budget = (spec, name = 'web') => object('PodDisruptionBudget', { selector, ...spec }, { name });
const autoscaler = (minReplicas) =>
  object('HorizontalPodAutoscaler', {
    scaleTargetRef: { kind: 'Deployment', name: 'web' },
    minReplicas,
    maxReplicas: 9,
  });
const claim = (mode) => object('PersistentVolumeClaim', { accessModes: [mode] }, { name: 'data' });
const ONE_OUT = budget({ maxUnavailable: 1 });

const container = { readinessProbe: { tcpSocket: { port: 8080 } } };
const web = (options = {}, make = deployment) =>
  make({ ...options, container: { ...container, ...options.container } });
const rolling = (maxSurge, maxUnavailable) => ({ strategy: { rollingUpdate: { maxSurge, maxUnavailable } } });
const SURGING = { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } };
const HOST_PORT = { ports: [{ containerPort: 80, hostPort: 80 }] };
const apart = (more = {}) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'kubernetes.io/hostname', labelSelector: selector, ...more },
      ],
    },
  },
});
const mounting = (volume, replicas = 1) => ({
  replicas,
  pod: { volumes: [{ name: 'v', ...volume }] },
  container: { volumeMounts: [{ name: 'v' }] },
});
const CLAIMED = { persistentVolumeClaim: { claimName: 'data' } };

/** With `pods` it is in a cluster, and without in a file. `others` more pods share its labels. */
function outlookOf(workload, { near = [service(), ONE_OUT], pods, nodes = pods ? ABC : [], node, ...rest } = {}) {
  const drain = node && { nodes: [node] };
  return foresee({ workloads: [[workload, pods]], near, nodes, drain, ...rest }).outlooks.web;
}

const ABC = ['a', 'b', 'c'];
const nlb = { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'ip' };
const alb = object(
  'Ingress',
  { rules: [{ http: { paths: [{ backend: { service: { name: 'web' } } }] } }] },
  { annotations: { 'alb.ingress.kubernetes.io/target-type': 'ip' } },
);
const neg = service({ 'cloud.google.com/neg': '{"ingress": true}' });
const meshed = web();
meshed.spec.template.metadata.labels['sidecar.istio.io/inject'] = 'true';
const quota = (hard, used?) => ({ ...object('ResourceQuota', { hard }), status: { used } });
const HALF_CORE = { container: { resources: { requests: { cpu: '500m' } } } };
const to8080 = object('Service', { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] });
const hook = (script) => ({ lifecycle: { preStop: { exec: { command: ['/bin/sh', '-c', script] } } } });
function beside(other, app = {}) {
  const workload = web({ container: app });
  workload.spec.template.spec.containers.push({ name: 'other', ...other });
  return workload;
}
const balanced = (externalTrafficPolicy) =>
  object('Service', { selector: { app: 'web' }, type: 'LoadBalancer', externalTrafficPolicy });
const keda = object('ScaledObject', { scaleTargetRef: { name: 'web' }, minReplicaCount: 1 });
const ingress = (annotations, spec = alb.spec) => object('Ingress', spec, { annotations });
const ACTION = { ...alb.metadata.annotations, 'alb.ingress.kubernetes.io/actions.a': '[{"serviceName": "web"}]' };

// biome-ignore format: a table, one case a line
const DEPLOYS = [
  ['a plain Deployment', web(), {}, 'safe'],
  ['one replica', web({ replicas: 1 }), {}, 'safe'],
  ['no replicas', web({ replicas: 0, spec: { strategy: { type: 'Recreate' } } }), {}, 'safe'],
  ['Recreate', web({ spec: { strategy: { type: 'Recreate' } } }), {}, 'outage recreate'],
  ['one replica that may be unavailable', web({ replicas: 1, spec: rolling(1, 1) }), {}, 'outage stops-first'],
  ['one replica whose zeros round to 1', web({ replicas: 1, spec: rolling(0, '25%') }), {}, 'outage stops-first'],
  ["that at an autoscaler's minimum", web({ replicas: 5, spec: rolling(1, 1) }), { near: [autoscaler(1)] }, 'outage stops-first'],
  ['that deployed now', web({ replicas: 5, spec: rolling(1, 1) }), { near: [autoscaler(1)], isNow: true }, 'safe'],
  ['a StatefulSet of one', web({ replicas: 1 }, statefulSet), {}, 'outage stops-first'],
  ['OnDelete', web({ spec: { updateStrategy: { type: 'OnDelete' } } }, statefulSet), {}, 'stuck manual-rollout'],
  ['a DaemonSet', web({}, daemonSet), {}, 'safe'],
  ['a DaemonSet in place', web({ container: HOST_PORT }, daemonSet), {}, 'lossy node-gap'],
  ["the owner's surge beside a host port", web({ container: HOST_PORT, spec: SURGING }, daemonSet), {}, 'stuck surge-deadlock'],
  ["the owner's surge on a host path", web({ ...mounting({ hostPath: { path: '/var/lib/x' } }), spec: SURGING }, daemonSet), {}, 'lossy shared-host'],
  ['anti-affinity on every node', web({ replicas: 3, pod: apart() }), { pods: 'a b c' }, 'stuck surge-deadlock'],
  ['that with a spare node', web({ pod: apart() }), { pods: 'a b' }, 'safe'],
  ['that with the spare cordoned', web({ pod: apart() }), { pods: 'a b', nodes: ['a', 'b', { name: 'c', unschedulable: true }] }, 'stuck surge-deadlock'],
  ['that within a revision', web({ replicas: 3, pod: apart({ matchLabelKeys: ['pod-template-hash'] }) }), { pods: 'a b c' }, 'safe'],
  ['that where one may stop first', web({ replicas: 3, pod: apart(), spec: rolling(1, 1) }), { pods: 'a b c' }, 'safe'],
  ['a claim that the files lack', web(mounting(CLAIMED)), {}, 'stuck single-writer-volume'],
  ['a claim used as a block device', web({ ...mounting(CLAIMED), container: { volumeDevices: [{ name: 'v' }] } }), {}, 'stuck single-writer-volume'],
  ['a shared claim', web(mounting(CLAIMED)), { near: [claim('ReadWriteMany')] }, 'safe'],
  ['a claim on the only node', web(mounting(CLAIMED)), { nodes: ['a'] }, 'lossy single-writer-volume'],
  ['a claim for one pod there', web(mounting(CLAIMED)), { nodes: ['a'], near: [claim('ReadWriteOncePod')] }, 'stuck single-writer-volume'],
  ['no probe', deployment(), {}, 'lossy no-readiness-probe'],
  ['no probe and no Service', deployment(), { near: [] }, 'safe'],
  ['no probe, and a Service that may be elsewhere', deployment(), { near: [], servicesUnknown: true }, 'lossy no-readiness-probe'],
  ['no room for a sleep', web({ pod: { terminationGracePeriodSeconds: 5 } }), {}, 'lossy no-sleep'],
  ['a written grace', web({ pod: { terminationGracePeriodSeconds: 30 } }), {}, 'lossy no-sleep'],
  ['that, allowed', web({ pod: { terminationGracePeriodSeconds: 30 } }), { defaults: { allow: ['writtenGrace'] } }, 'safe'],
  ['target: pod', web(), { defaults: { target: 'pod' } }, 'safe'],
  ['a drain past the grace', web({ pod: { terminationGracePeriodSeconds: 10 }, container: { args: ['--graceful-timeout=60'] } }), { near: [] }, 'lossy grace-too-short'],
  ['an NLB', web(), { near: [service(nlb)] }, 'lossy load-balancer-lag no-readiness-gate'],
  ['an ALB', web(), { near: [service(), alb] }, 'lossy load-balancer-lag no-readiness-gate'],
  ['a binding', web(), { near: [service(), object('TargetGroupBinding', { serviceRef: { name: 'web' } })] }, 'lossy load-balancer-lag no-readiness-gate'],
  ['an endpoint group', web(), { near: [neg] }, 'lossy load-balancer-lag'],
  ['that with a long sleep', web({ annotations: { 'steadyroll.dev/sleep-seconds': '60' } }), { near: [neg] }, 'safe'],
  ['a classic sidecar', meshed, {}, 'lossy sidecar-stops-first'],
  ['a full quota', web(), { near: [quota({ pods: 2 })] }, 'stuck surge-deadlock'],
  ['that where one may stop first', web({ spec: rolling(1, 1) }), { near: [quota({ pods: 2 })] }, 'safe'],
  ['a quota with room', web(HALF_CORE), { near: [quota({ pods: 3, cpu: 1.5, memory: 0 })] }, 'safe'],
  ['that filled by others', web(HALF_CORE), { near: [quota({ 'requests.cpu': 4 }, { 'requests.cpu': '3600m' })] }, 'stuck surge-deadlock'],
  ['a full partition', web({ spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }, statefulSet), {}, 'stuck manual-rollout'],
  ['Recreate that KEDA wakes', web({ replicas: 0, spec: { strategy: { type: 'Recreate' } } }), { near: [keda] }, 'outage recreate'],
  ['a hook of unknown length', web({ container: hook('/deregister') }), { near: [neg] }, 'safe'],
  ['one that starts with a short sleep', web({ container: hook('sleep 5 && nginx -s quit') }), { near: [neg] }, 'lossy load-balancer-lag'],
  ['one that sleeps past the grace', web({ container: hook('sleep 60; quit'), pod: { terminationGracePeriodSeconds: 30 } }), {}, 'lossy grace-too-short'],
  ["a hook on another container alone", beside(hook('/flush')), { near: [to8080] }, 'lossy no-sleep'],
  ['a probe on another container alone', beside(container, { readinessProbe: undefined }), { near: [to8080] }, 'lossy no-readiness-probe'],
  ["an ALB's action", web(), { near: [service(), ingress(ACTION, {})] }, 'lossy load-balancer-lag no-readiness-gate'],
  ['an Application Gateway', web(), { near: [service(), ingress({ 'kubernetes.io/ingress.class': 'azure/application-gateway' })] }, 'lossy load-balancer-lag'],
  ['a hook that quits and then sleeps', web({ container: hook('nginx -s quit; sleep 15') }), {}, 'lossy hook-stops-first'],
  ['one that only quits', web({ container: { lifecycle: { preStop: { exec: { command: ['/usr/sbin/nginx', '-s', 'quit'] } } } } }), {}, 'lossy hook-stops-first'],
  ['one that kills and then sleeps', web({ container: hook('kill -SIGTERM 1 && sleep 15') }), {}, 'lossy hook-stops-first'],
  ['one that signals a drain', web({ container: hook('kill -USR1 1; sleep 15') }), {}, 'safe'],
  ['one that sleeps and then quits', web({ container: hook('sleep 15; nginx -s quit') }), {}, 'safe'],
  ['externalTrafficPolicy: Local', web({ container: hook('sleep 5') }), { near: [balanced('Local')] }, 'lossy load-balancer-lag'],
  ['that with a long sleep', web({ container: hook('sleep 20') }), { near: [balanced('Local')] }, 'safe'],
  ['externalTrafficPolicy: Cluster', web({ container: hook('sleep 5') }), { near: [balanced('Cluster')] }, 'safe'],
  ["replicas below an autoscaler's minimum", web({ replicas: 1 }), { near: [autoscaler(8)] }, 'lossy replicas-reset'],
  ['replicas at it', web({ replicas: 8 }), { near: [autoscaler(8)] }, 'safe'],
  ['replicas left to it', web({ spec: { replicas: undefined } }), { near: [autoscaler(8)] }, 'safe'],
  ['denied Services', web(), { near: [], denied: ['services'] }, 'unknown unseen'],
  ['denied budgets', web(), { denied: ['poddisruptionbudgets'] }, 'safe'],
  ['replicas from a later tool', web({ replicas: '$N' }), {}, 'unknown unseen'],
];

const EVEN = {
  topologySpreadConstraints: [{ topologyKey: 'kubernetes.io/hostname', maxSkew: 1, labelSelector: selector }],
};
const NO_SPREAD = { skip: ['spread'] };
const HOLD = { eviction: { holdSeconds: 90 } };
// biome-ignore format: a table, one case a line
const DRAINS = [
  ['Karpenter and no budget', web(), { near: [service()], facts: { hasKarpenter: true } }, 'outage one-node'],
  ['Karpenter and a budget', web(), { facts: { hasKarpenter: true } }, 'safe'],
  ['one held replica', web({ replicas: 1 }), { defaults: HOLD, near: [service()] }, 'safe'],
  ['that under minAvailable 1', web({ replicas: 1 }), { defaults: HOLD, near: [budget({ minAvailable: 1 })] }, 'safe'],
  ['that under minAvailable 2', web({ replicas: 1 }), { defaults: HOLD, near: [budget({ minAvailable: 2 })] }, 'stuck budget-allows-nothing'],
  ['that with no probe', deployment({ replicas: 1 }), { defaults: HOLD }, 'lossy no-readiness-probe'],
  ['that on the only node', web({ replicas: 1 }), { defaults: HOLD, nodes: ['a'] }, 'outage one-replica nowhere-to-go'],
  ['that with a volume', web(mounting(CLAIMED)), { defaults: HOLD }, 'outage one-replica'],
  ['that in a namespace that withdraws', web({ replicas: 1 }), { defaults: HOLD, isOutOfReach: true }, 'outage one-replica'],
  ['more than are held', web({ replicas: 5 }), { defaults: HOLD, near: [autoscaler(1)] }, 'lossy no-budget'],
  ['a budget of one', web(), {}, 'safe'],
  ['one replica', web({ replicas: 1 }), {}, 'outage one-replica'],
  ["one at an autoscaler's minimum", web({ replicas: 4 }), { near: [autoscaler(1)] }, 'outage one-replica'],
  ['replicas left to an autoscaler', web({ spec: { replicas: undefined } }), { near: [autoscaler(2), ONE_OUT] }, 'safe'],
  ['no budget', web(), { near: [] }, 'lossy no-budget'],
  ['a budget with no selector', web(), { near: [budget({ selector: null, maxUnavailable: 0 })] }, 'lossy budget-selects-nothing'],
  ['a budget for every pod', web(), { near: [budget({ selector: {}, maxUnavailable: 0 })] }, 'stuck budget-allows-nothing'],
  ['all on one node', web(), { near: [], pods: 'a a', nodes: ABC, defaults: NO_SPREAD }, 'outage one-node'],
  ['that with a spread to come', web(), { near: [], pods: 'a a', nodes: ABC }, 'lossy no-budget'],
  ['that with a budget', web(), { pods: 'a a', nodes: ABC, defaults: NO_SPREAD }, 'safe'],
  ['minAvailable 1 of 1', web({ replicas: 1 }), { near: [budget({ minAvailable: 1 })] }, 'stuck budget-allows-nothing'],
  ['that shared with another workload', web({ replicas: 1 }), { near: [budget({ minAvailable: 1 })], others: 1 }, 'outage one-replica'],
  ['75% of 3', web({ replicas: 3 }), { near: [budget({ minAvailable: '75%' })] }, 'stuck budget-allows-nothing'],
  ['10% out of 3', web({ replicas: 3 }), { near: [budget({ maxUnavailable: '10%' })] }, 'safe'],
  ["a budget at an autoscaler's minimum", web({ replicas: 5 }), { near: [autoscaler(2), budget({ minAvailable: 2 })] }, 'stuck budget-allows-nothing'],
  ['a budget that Kubernetes cannot count', web(), { near: [{ ...ONE_OUT, status: { conditions: [{ reason: 'SyncFailed' }] } }] }, 'stuck budget-cannot-count'],
  ['pods that must share a node', web({ pod: { affinity: { podAffinity: apart().affinity.podAntiAffinity } } }), {}, 'stuck nowhere-to-go'],
  ['two budgets', web(), { near: [ONE_OUT, budget({ minAvailable: 1 }, 'all')] }, 'stuck budgets-overlap'],
  ['pods that are not ready', web(), { pods: 'a! b!' }, 'stuck unready-pods-block'],
  ['those under AlwaysAllow', web(), { pods: 'a! b!', near: [budget({ maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' })] }, 'safe'],
  ['the last ready pod', web(), { pods: 'a b!' }, 'stuck unready-pods-block'],
  ['the node of the other', web({ container: hook('sleep 5') }), { pods: 'a b!', node: 'b' }, 'safe'],
  ['one node of two, with no budget', web(), { near: [], pods: 'a b', nodes: ABC, node: 'a' }, 'safe'],
  ['pinned pods under a budget', web({ pod: { nodeSelector: { 'kubernetes.io/hostname': 'a' } } }), {}, 'stuck nowhere-to-go'],
  ['a pool of one node', web({ pod: { nodeSelector: { pool: 'x' } } }), { near: [], nodes: ['a', { name: 'b', labels: { pool: 'x' } }] }, 'outage one-node nowhere-to-go'],
  ['anti-affinity on every node', web({ replicas: 3, pod: apart() }), { nodes: ABC, pods: 'a b c' }, 'lossy nowhere-to-go'],
  ['a hard spread with room until the last eviction', web({ replicas: 5, pod: EVEN }), { nodes: ABC, pods: 'a a b b c' }, 'lossy nowhere-to-go'],
  ['a hard spread that fills up before it', web({ replicas: 6, pod: EVEN }), { nodes: ABC, pods: 'a a b b c c' }, 'stuck nowhere-to-go'],
  ['denied budgets', web(), { near: [], denied: ['poddisruptionbudgets'] }, 'unknown unseen'],
];

describe.each([
  ['deploy', DEPLOYS],
  ['drain', DRAINS],
])('a %s', (event, cases) => {
  it.each(cases)('of %s', (_what, workload, around, expected) => {
    const outlook = outlookOf(workload, around);
    const codes = outlook.risks.filter((risk) => risk.event === event).map(({ code }) => code);
    expect([outlook[event], ...codes].join(' ')).toBe(expected);
    // Or an accepted risk with no `outlook` would cover a graver case than the mildest.
    expect(outlook.risks.filter((risk) => isGraver(mildestOutlook(risk.code), risk.outlook))).toEqual([]);
  });
});

describe('advice', () => {
  const RECREATE = { strategy: { type: 'Recreate' } };
  const one = (options, make?) => web({ replicas: 1, ...options }, make);
  const SINGLE_WRITERS = [
    ['a Postgres StatefulSet', one({ container: { image: 'postgres:17' } }, statefulSet)],
    ['a claim', one(mounting(CLAIMED))],
    ['a claim under Recreate', one({ ...mounting(CLAIMED), spec: RECREATE })],
    ['a claim under maxSurge 0', one({ ...mounting(CLAIMED), spec: rolling(0, 1) })],
    ['a host path', one({ ...mounting({ hostPath: { path: '/data' } }), spec: rolling(0, 1) })],
    ['a queue with no volume', one({ container: { image: 'example.com:5000/a/rabbitmq:4@sha256:0' }, spec: RECREATE })],
    ['a controller with no leader election', one({ container: { args: ['--leader-elect=false'] } })],
    ['the same under Recreate', one({ container: { args: ['--leader-elect=false'] }, spec: RECREATE })],
    ['the same under maxSurge 0', one({ container: { args: ['--leader-elect=false'] }, spec: rolling(0, 1) })],
    ['a queue that only its container names', one({ container: { name: 'kafka', image: 'example.com/demo:2' } })],
    ['a database under OnDelete', one({ spec: { updateStrategy: { type: 'OnDelete' } } }, statefulSet)],
  ];
  const ADDS_A_WRITER = /replicas|ReadWriteMany|RollingUpdate|maxSurge: 1|dev\/allow|AlwaysAllow|holdSeconds/;
  const AROUND = [{}, { near: [budget({ minAvailable: 1 })] }, { near: [budget({ minAvailable: 1 })], pods: 'a!' }];

  it.each(SINGLE_WRITERS)('never adds a pod to %s', (_what, workload) => {
    for (const around of AROUND) {
      const { risks } = outlookOf(workload, around);
      expect(risks).not.toEqual([]);
      for (const { message } of risks) expect(message).not.toMatch(ADDS_A_WRITER);
    }
    expect(outlookOf(workload).risks.find(({ code }) => code === 'one-replica').message).toContain('own replication');
  });

  it.each([
    ['a web server', one({})],
    ['a controller with leader election', one({ container: { args: ['--leader-elect'] } })],
    ['an exporter', one({ container: { image: 'example.com/postgres/postgres-exporter:1' } })],
  ])('names the condition for a second replica of %s', (_what, workload) => {
    expect(outlookOf(workload).risks[0].message).toContain('if two of its pods can run at once, set replicas to 2');
  });

  const messageOf = (workload, code, around?) =>
    outlookOf(workload, around).risks.find((risk) => risk.code === code)?.message;

  it("changes the owner's own maxSurge, which no annotation reaches", () => {
    expect(messageOf(one({ pod: apart(), spec: rolling(0, 1) }), 'stops-first')).toMatch(
      /set maxSurge: 1 and maxUnavailable: 0$/,
    );
    expect(messageOf(one({ pod: apart(), spec: rolling(1, 0) }), 'stops-first')).toBeUndefined();
  });

  it('allows every hazard that withheld the surge', () => {
    const large = { pod: { hostNetwork: true }, container: { ports: undefined, resources: { requests: { cpu: 4 } } } };
    const [, allow] = /steadyroll.dev\/allow: (.*)$/.exec(messageOf(web(large, daemonSet), 'node-gap'));
    const followed = web({ ...large, annotations: { 'steadyroll.dev/allow': allow } }, daemonSet);
    expect(outlookOf(followed).deploy).toBe('safe');
  });

  it('offers no rolling update that would wait for a fixed address', () => {
    const workload = one({ spec: RECREATE });
    workload.spec.template.metadata.annotations = { 'cni.projectcalico.org/ipAddrs': '["10.0.0.9"]' };
    expect(messageOf(workload, 'recreate')).toMatch(/keep Recreate: .*plan for the gap$/);
  });

  it('offers no surge to a DaemonSet with a host port', () => {
    expect(messageOf(web({ container: HOST_PORT }, daemonSet), 'node-gap')).toMatch(/plan for the gap$/);
  });

  it("frees a deadlock by a value that differs from Kubernetes' default", () => {
    const around = { near: [quota({ pods: 2 })] };
    expect(messageOf(web(), 'surge-deadlock', around)).toMatch(/: set maxUnavailable: 1$/);
    expect(messageOf(web({ spec: rolling(undefined, 1) }), 'surge-deadlock', around)).toBeUndefined();
  });
});

describe('under a written grace', () => {
  const withGrace = (terminationGracePeriodSeconds, own = {}) =>
    web({ pod: { terminationGracePeriodSeconds }, container: own });
  const probed = (terminationGracePeriodSeconds) => ({ livenessProbe: { terminationGracePeriodSeconds } });
  const sleeps = (seconds) => ({ lifecycle: { preStop: { sleep: { seconds } } } });
  const slow = { args: ['--graceful-timeout=25'] };
  const write = (sleep, grace) =>
    `write lifecycle.preStop.sleep.seconds: ${sleep} on each container, and terminationGracePeriodSeconds: ${grace}`;

  it.each([
    [
      { exec: { command: ['/flush'] } },
      'seconds: 5 to the container that serves, and write terminationGracePeriodSeconds: 35',
    ],
    [{ sleep: { seconds: 10 } }, 'on each container that has no preStop hook, and terminationGracePeriodSeconds: 35'],
  ])("keeps another container's hook, and the program's time: %j", (preStop, advice) => {
    const workload = withGrace(30);
    workload.spec.template.spec.containers.push({ name: 'store', image: 'store', lifecycle: { preStop } });
    expect(outlookOf(workload).risks.find(({ code }) => code === 'no-sleep').message).toContain(advice);
  });

  // biome-ignore format: a table, one case a line
  it.each([
    ['no known drain', withGrace(30), service(), write(5, 35), withGrace(35, sleeps(5))],
    ['no declared port', withGrace(30, { ports: undefined, readinessProbe: undefined }), service(), write(5, 35), withGrace(35, sleeps(5))],
    ['a drain that fills it', withGrace(30, slow), service(), write(5, 40), withGrace(40, { ...slow, ...sleeps(5) })],
    ["a probe's own", withGrace(60, probed(20)), service(), `${write(5, 65)}, and livenessProbe.terminationGracePeriodSeconds: 25 on app`, withGrace(65, { ...probed(25), ...sleeps(5) })],
    ['a slow load balancer', withGrace(30), neg, write(60, 90), withGrace(90, sleeps(60))],
    ["that and the owner's sleep", withGrace(35, sleeps(5)), neg, 'sleep to 60s, and write terminationGracePeriodSeconds: 90', withGrace(90, sleeps(60))],
  ])('with %s, the advice gives values that remove the risk', (_name, workload, near, advice, followed) => {
    const messagesOf = (each) =>
      outlookOf(each, { near: [near, ONE_OUT] }).risks.filter(({ code }) => code !== 'no-readiness-probe').map(({ message }) => message);
    expect(messagesOf(workload)).not.toEqual([]);
    for (const message of messagesOf(workload)) expect(message).toContain(advice);
    expect(messagesOf(followed)).toEqual([]);
  });
});

it('has a case for every risk', () => {
  const named = new Set([...DEPLOYS, ...DRAINS, ...GATE_CASES].flatMap((row) => row[3].split(' ')));
  expect(Object.keys(RISKS).filter((code) => !named.has(code))).toEqual([]);
});

it('tells today from what the policy makes of it, and gives a DaemonSet no drain', () => {
  expect(outlookOf(web())).toEqual({
    deploy: 'safe',
    drain: 'safe',
    risks: [],
    today: { deploy: 'lossy', drain: 'lossy' },
  });
  expect(outlookOf(web({}, daemonSet))).toEqual({ deploy: 'safe', risks: [], today: { deploy: 'lossy' } });
});

it.each([
  [1, undefined, ['surge-added', 'spread-added'], true],
  [3, undefined, ['surge-added'], false],
  [4, undefined, [], false],
  [1, { max: 4 }, [], false],
])('at %d replicas under %j, %j change nothing', (replicas, scaler, idle, isNoGain) => {
  const object = deployment({ replicas, container: { ports: undefined } });
  const { findings, kind } = decide({
    source: 'file',
    object,
    namespace,
    facts: ASSUMED_FACTS,
    policy: parsePolicy('', ''),
  });
  const weighed = weigh(findings, object, kind, scaler);
  expect(weighed.filter((found) => found.idle).map(({ code }) => code)).toEqual(idle);
  expect(gainsNothing(weighed)).toBe(isNoGain);
});

it('tries few selectors for each workload, though all share a label', () => {
  const index = new SelectorIndex();
  const labelsOf = (app) => ({ release: 'one', app: `${app}` });
  for (let app = 0; app < 1000; app++) index.add(requirementsOf({ matchLabels: labelsOf(app) }), app);
  let reads = 0;
  const counting = new Proxy(labelsOf(7), { get: (labels, key) => ++reads && labels[key] });
  expect(index.matching(counting)).toEqual([7]);
  expect(reads).toBeLessThan(10);
});

it('does not advise holds where the policy has them on, and the webhook is down', () => {
  const given = { defaults: { eviction: { holdSeconds: 90 } }, isInstalled: true, isEnforced: true };
  const outlook = outlookOf(web({ replicas: 1 }), given);
  expect([outlook.drain, outlook.gainsFromHold]).toEqual(['outage', undefined]);
  expect(JSON.stringify(outlook)).not.toContain('holdSeconds');
});

it('says which workloads would gain from held evictions', () => {
  const { gainsFromHold, risks } = outlookOf(web({ replicas: 1 }));
  expect([gainsFromHold, risks[0].message]).toEqual([true, expect.stringContaining('eviction.holdSeconds')]);
  expect(outlookOf(web({ replicas: 1 }, statefulSet))).not.toHaveProperty('gainsFromHold');
});
