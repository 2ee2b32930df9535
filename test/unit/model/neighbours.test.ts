import { expect, it } from 'vitest';
import { balancerIn } from '../../../src/model/state/load-balancers.ts';
import {
  interceptsCreation,
  neighbourOf,
  neighbourResourceOf,
  replicaRange,
} from '../../../src/model/state/neighbours.ts';
import { ZONE_KEY } from '../../../src/workload/names.ts';

// biome-ignore format: a table
it.each([
  ['services', { metadata: { annotations: 'text' } }, 'metadata.annotations'],
  ['services', { metadata: { annotations: { a: {} } } }, 'metadata.annotations must be a map of strings'],
  ['services', { spec: { selector: { app: ['web'] } } }, 'spec.selector must be a map of strings'],
  ['poddisruptionbudgets', { spec: { minAvailable: 'half' } }, 'spec.minAvailable must be a number or a percentage'],
  ['poddisruptionbudgets', { spec: { minAvailable: ['50%'] } }, 'spec.minAvailable must be a number or a percentage'],
  ['poddisruptionbudgets', { spec: { selector: { matchLabels: 'web' } } }, 'spec.selector.matchLabels'],
])('refuses one of the %s with %j', (resource, object, message) => {
  expect(() => neighbourOf(resource, object)).toThrow(message);
});

it.each([1, '50%'])('takes a budget of %j', (minAvailable) => {
  expect(neighbourOf('poddisruptionbudgets', { spec: { minAvailable } })).toMatchObject({ minAvailable });
});

it.each([
  [{ app: 'web' }, { matchLabels: { app: 'web' } }],
  [{}, undefined],
  [undefined, undefined],
])('a Service with the selector %j selects %j', (selector, expected) => {
  expect(neighbourOf('services', { spec: { selector } }).selector).toEqual(expected);
});

it("takes a Service's port for a targetPort that is left out", () => {
  const ports = [{ port: 80, targetPort: 'http' }, { port: 443 }];
  expect(neighbourOf('services', { spec: { ports } }).targetPorts).toEqual(['http', 443]);
});

it.each([
  [['ReadWriteOnce'], 'node'],
  [['ReadWriteOncePod'], 'pod'],
  [['ReadWriteOnce', 'ReadWriteMany'], 'all'],
  [['ReadOnlyMany'], 'all'],
])('a claim with %j is shared by: %s', (accessModes, sharedBy) => {
  const spec = { accessModes, volumeName: 'disk' };
  expect(neighbourOf('persistentvolumeclaims', { spec })).toEqual({ sharedBy, volume: 'disk' });
});

const inZones = (...values) => [{ matchExpressions: [{ key: ZONE_KEY, operator: 'In', values }] }];

it.each([
  [{}, undefined],
  [{ spec: { nodeAffinity: { required: { nodeSelectorTerms: inZones('1') } } } }, inZones('1')],
  [{ metadata: { labels: { [ZONE_KEY]: '1__2' } } }, inZones('1', '2')],
])('the volume %j is reached from %j', (volume, nodeTerms) => {
  expect(neighbourOf('persistentvolumes', volume)).toEqual({ nodeTerms });
});

// biome-ignore format: a table
it.each([
  ['horizontalpodautoscalers', { minReplicas: 2, maxReplicas: 5 }, { min: 2, max: 5, wakes: false }],
  ['horizontalpodautoscalers', { maxReplicas: 5 }, { min: 1, max: 5, wakes: false }],
  ['scaledobjects', { minReplicaCount: 3, maxReplicaCount: 7 }, { min: 3, max: 7, wakes: true }],
  ['scaledobjects', {}, { min: 1, max: 100, wakes: true }],
])('reads one of the %s with %j', (resource, spec, expected) => {
  expect(neighbourOf(resource, { spec })).toMatchObject(expected);
});

it.each([
  [3, undefined, 3, 3],
  [0, { min: 2, max: 5, wakes: false }, 0, 0],
  [0, { min: 2, max: 5, wakes: true }, 2, 2],
  [3, { min: 2, max: 5, wakes: false }, 3, 2],
  [9, { min: 2, max: 5, wakes: false }, 5, 2],
])('%d replicas under the autoscaler %j are %d, and at least %d', (stated, autoscaler, now, fewest) => {
  expect(replicaRange(stated, autoscaler)).toEqual({ now, fewest });
});

const rule = (changes = {}) => ({ apiGroups: [''], operations: ['CREATE'], resources: ['pods'], ...changes });

it.each([
  [{}, true, false],
  [{ apiGroups: ['*'], operations: ['*'], resources: ['*'] }, true, false],
  [{ resources: ['pods/eviction'] }, false, true],
  [{ resources: ['*/*'] }, true, true],
  [{ apiGroups: ['apps'] }, false, false],
  [{ operations: ['UPDATE'] }, false, false],
  [{ resources: ['services'] }, false, false],
])('a rule with %j sees new pods: %s, and evictions: %s', (changes, ...expected) => {
  const webhook = { rules: [rule(changes)] };
  expect([interceptsCreation(webhook, 'pods'), interceptsCreation(webhook, 'pods/eviction')]).toEqual(expected);
});

it("sees evictions by a rule for every one of a pod's subresources", () => {
  expect(interceptsCreation({ rules: [rule({ resources: ['pods/*'] })] }, 'pods/eviction')).toBe(true);
});

it.each([
  [{}, ['gate']],
  [{ failurePolicy: 'Fail' }, ['gate']],
  [{ failurePolicy: 'Ignore' }, []],
  [{ rules: [rule({ operations: ['DELETE'] })] }, []],
  [{ clientConfig: { url: 'https://gate.example' } }, []],
])('a webhook with %j needs pods in the cluster: %j', (changes, expected) => {
  const clientConfig = { service: { namespace: 'shop', name: 'gate' } };
  const webhooks = [{ name: 'gate', rules: [rule()], clientConfig, ...changes }];
  expect(neighbourOf('validatingwebhookconfigurations', { webhooks }).map(({ name }) => name)).toEqual(expected);
});

it.each([
  ['v1', 'Service', 'services'],
  ['autoscaling/v2', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers'],
  ['serving.knative.dev/v1', 'Service', undefined],
  ['v1', 'ConfigMap', undefined],
  ['v1', 'PersistentVolume', undefined],
  [undefined, 'Service', undefined],
])('a manifest of %s %s is one of the %s', (apiVersion, kind, expected) => {
  expect(neighbourResourceOf({ apiVersion, kind })).toBe(expected);
});

const NLB = 'service.beta.kubernetes.io/aws-load-balancer';
const AUTO_MODE = { loadBalancerClass: 'eks.amazonaws.com/nlb' };
const AWS = { name: expect.stringContaining('AWS'), gateLabel: 'elbv2.k8s.aws/pod-readiness-gate-inject' };
const [GOOGLE, AZURE, LOCAL] = ['Google', 'Azure', 'Local'].map((word) => ({ name: expect.stringContaining(word) }));

// biome-ignore format: a table
it.each([
  ['Service', {}, {}, undefined],
  ['Service', {}, { type: 'LoadBalancer', externalTrafficPolicy: 'Local' }, LOCAL],
  ['Service', {}, { type: 'LoadBalancer', externalTrafficPolicy: 'Cluster' }, undefined],
  ['Service', {}, { type: 'NodePort', externalTrafficPolicy: 'Local' }, undefined],
  ['Service', { [`${NLB}-nlb-target-type`]: 'ip' }, {}, AWS],
  ['Service', { [`${NLB}-type`]: 'nlb-ip' }, {}, AWS],
  ['Service', {}, AUTO_MODE, { gateLabel: 'eks.amazonaws.com/pod-readiness-gate-inject' }],
  ['Service', { [`${NLB}-nlb-target-type`]: 'instance' }, AUTO_MODE, undefined],
  ['Service', { 'cloud.google.com/neg': '{"ingress": true}' }, {}, GOOGLE],
  ['Service', { 'cloud.google.com/neg': '{"ingress": false}' }, {}, undefined],
  ['Service', { 'cloud.google.com/neg-status': '{"zones":["1"]}' }, {}, GOOGLE],
  ['Ingress', { 'alb.ingress.kubernetes.io/target-type': 'ip' }, {}, AWS],
  ['Ingress', { 'kubernetes.io/ingress.class': 'azure/application-gateway' }, {}, AZURE],
  ['Ingress', {}, { ingressClassName: 'azure-application-gateway' }, AZURE],
  ['TargetGroupBinding', {}, { targetType: 'ip' }, AWS],
  ['TargetGroupBinding', {}, { targetType: 'instance' }, undefined],
])('finds the load balancer of a %s with %j and %j', (kind, annotations, spec, expected) => {
  const { balancer } = balancerIn({ kind, metadata: { annotations }, spec });
  expect(balancer).toEqual(expected && expect.objectContaining(expected));
});

const backend = (name) => ({ service: { name } });
const FORWARD = '{"forwardConfig":{"targetGroups":[{"serviceName":"canary"}]}}';

// biome-ignore format: a table
it.each([
  ['Service', {}, {}, ['own']],
  ['TargetGroupBinding', {}, { serviceRef: { name: 'web' } }, ['web']],
  ['Ingress', {}, { defaultBackend: backend('web'), rules: [{ http: { paths: [{ backend: backend('api') }] } }] }, ['web', 'api']],
  ['Ingress', { 'alb.ingress.kubernetes.io/actions.split': FORWARD }, { defaultBackend: backend('web') }, ['web', 'canary']],
  ['Ingress', { note: FORWARD }, { defaultBackend: backend('web') }, ['web']],
])('finds the Services behind a %s with %j and %j', (kind, annotations, spec, expected) => {
  expect(balancerIn({ kind, metadata: { name: 'own', annotations }, spec }).services).toEqual(expected);
});
