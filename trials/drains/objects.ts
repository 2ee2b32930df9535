/** What the owner and the cluster's administrator write, and the policy's times. */
import { HOSTNAME_KEY } from '../../src/workload/names.ts';
import { deployment, type KubeObject } from '../../test/support/index.ts';
import { roomFor } from '../rolls/objects.ts';
import type { DrainTrial } from './trial.ts';

/** The clients' pauses are shortened as much as `handBackSeconds` is. */
export const HOLDS = { holdSeconds: 30, handBackSeconds: 30 };
export const TIME_SCALE = HOLDS.handBackSeconds / 60;

/** Labels of a namespace: its holds never run out; it has no holds; no pod in it may be evicted. */
export const LONG_HOLDS = { holds: 'long' };
export const NO_HOLDS = { holds: 'off' };
export const PROTECTED = { evictions: 'forbidden' };

export type Release = 'first' | 'good' | 'never-ready';
export const releaseOf = (pod: KubeObject): Release => pod.spec.containers[0].image.split(':')[1];

const selector = { matchLabels: { app: 'web' } };

export function manifestOf(trial: DrainTrial, namespace: string, release: Release, replicas: number): KubeObject {
  const apart = {
    requiredDuringSchedulingIgnoredDuringExecution: [{ topologyKey: HOSTNAME_KEY, labelSelector: selector }],
  };
  return deployment({
    namespace,
    replicas,
    annotations: trial.quota ? { 'steadyroll.dev/allow': 'quota' } : {},
    container: { image: `example.com/app:${release}`, resources: { requests: roomFor(1) } },
    pod: { nodeSelector: { pool: namespace }, affinity: trial.hasAntiAffinity && { podAntiAffinity: apart } },
    spec: { strategy: trial.strategy },
  });
}

export function limitsOf({ budgets = [], quota }: DrainTrial, namespace: string): KubeObject[] {
  const limits: KubeObject[] = budgets.map((budget, index) => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: `web-${index}`, namespace },
    spec: { ...budget, selector },
  }));
  const metadata = { name: 'web', namespace };
  return quota
    ? [...limits, { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: quota } } }]
    : limits;
}

const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'no-evictions' } };
const evictions = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] };

export const PROTECTION: KubeObject[] = [
  {
    ...admission,
    kind: 'ValidatingAdmissionPolicy',
    spec: {
      matchConstraints: { resourceRules: [evictions], namespaceSelector: { matchLabels: PROTECTED } },
      validations: [{ expression: 'false', reason: 'Forbidden' }],
    },
  },
  {
    ...admission,
    kind: 'ValidatingAdmissionPolicyBinding',
    spec: { policyName: admission.metadata.name, validationActions: ['Deny'] },
  },
];
