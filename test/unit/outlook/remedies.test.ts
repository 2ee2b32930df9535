/** Which risks get patches, and which must not, by the built `audit`. Each case has a namespace of its own. */
import { beforeAll, expect, it } from 'vitest';
import { daemonSet, deployment, runCli, statefulSet, tempDir } from '../../support/index.ts';

const selector = { matchLabels: { app: 'web' } };
const named = (apiVersion, kind, spec, name = 'web') => ({ apiVersion, kind, metadata: { name }, spec });
const budget = (spec, name?) => named('policy/v1', 'PodDisruptionBudget', { selector, ...spec }, name);
const scaler = (spec) =>
  named('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef: { name: 'web' }, maxReplicas: 9, ...spec });
const keda = named('keda.sh/v1alpha1', 'ScaledObject', { scaleTargetRef: { name: 'web' } });
const one = (options?) => deployment({ replicas: 1, ...options });
const rolling = (rollingUpdate) => ({ strategy: { rollingUpdate } });
const job = named('batch/v1', 'Job', { template: deployment().spec.template }, 'migrate');
const rollout = (object) => ({ ...object, apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' });
const scratch = { volumes: [{ name: 'data', emptyDir: {} }] };
const claim = {
  pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
  container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
};
const grace = { terminationGracePeriodSeconds: 10 };
const owned = (object) => ({
  ...object,
  metadata: {
    name: 'web',
    ownerReferences: [{ apiVersion: 'a.example/v1', kind: 'App', name: 'a', controller: true }],
  },
});
const pinned = { nodeSelector: { 'kubernetes.io/hostname': 'a' } };
const hostPort = { ports: [{ containerPort: 80, hostPort: 80 }] };
const NEW_BUDGET = { maxUnavailable: 1, selector };
const slept = {
  terminationGracePeriodSeconds: 15,
  containers: [{ name: 'app', lifecycle: { preStop: { sleep: { seconds: 5 } } } }],
};

/** The objects, the risk, and the `spec` of each patch. */
// biome-ignore format: a table, one case a line
const CASES: Record<string, [objects: object[], code: string, specs?: object[]]> = {
  'a new budget': [[deployment()], 'no-budget', [NEW_BUDGET]],
  'a new budget for a custom kind': [[rollout(deployment())], 'no-budget', [NEW_BUDGET]],
  'a looser budget': [[deployment(), budget({ minAvailable: 2 })], 'budget-allows-nothing', [{ minAvailable: null, maxUnavailable: 1 }]],
  'a stricter budget': [[deployment(), budget({ maxUnavailable: 2 })], 'no-budget', [{ maxUnavailable: 1 }]],
  'a second replica': [[one()], 'one-replica', [{ replicas: 2 }, NEW_BUDGET]],
  'a second replica under its budget': [[one(), budget({ minAvailable: 1 })], 'budget-allows-nothing', [{ replicas: 2 }]],
  "an autoscaler's minimum": [[deployment(), scaler({})], 'one-replica', [{ minReplicas: 2 }, NEW_BUDGET]],
  'that, with replicas that would undo it': [[one(), scaler({})], 'one-replica', [{ minReplicas: 2 }, { replicas: 2 }, NEW_BUDGET]],
  'replicas at the minimum': [[one(), scaler({ minReplicas: 3 })], 'replicas-reset', [{ replicas: 3 }]],
  'a surge': [[one({ spec: rolling({ maxUnavailable: 1 }) })], 'stops-first', [rolling({ maxSurge: 1, maxUnavailable: 0 })]],
  'a roll in place': [[daemonSet({ container: hostPort, spec: { updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } } })], 'surge-deadlock', [{ updateStrategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } }]],
  'Recreate for a roll that sticks': [[one(claim)], 'single-writer-volume', [{ strategy: { type: 'Recreate', rollingUpdate: null } }]],
  'a sleep with its grace': [[deployment({ pod: grace })], 'no-sleep', [{ template: { spec: slept } }]],
  'no Recreate for a roll that is only lossy': [[deployment({ ...claim, replicas: 8 })], 'single-writer-volume'],
  'no second replica that leaves the budget stuck': [[one(), budget({ minAvailable: '100%' })], 'budget-allows-nothing'],
  'no second replica with nowhere to go': [[one({ pod: pinned })], 'one-replica'],
  'no second database': [[one({ container: { image: 'postgres:17' } })], 'one-replica'],
  'no second writer to a volume': [[one(claim)], 'one-replica'],
  'no second copy of an emptyDir': [[one({ pod: scratch })], 'one-replica'],
  'no second worker': [[one({ container: { ports: undefined } })], 'one-replica'],
  'no second operator': [[one({ container: { image: 'example.com/app-operator:1' } })], 'one-replica'],
  'no rolling update in place of Recreate': [[one({ spec: { strategy: { type: 'Recreate' } } })], 'recreate'],
  'no looser budget for a StatefulSet': [[statefulSet(), budget({ minAvailable: 2 })], 'budget-allows-nothing'],
  'no looser budget over an emptyDir': [[deployment({ pod: scratch }), budget({ minAvailable: 2 })], 'budget-allows-nothing'],
  'no change to a shared budget': [[deployment(), deployment({ name: 'api' }), budget({ selector: {}, maxUnavailable: 0 })], 'budget-allows-nothing'],
  "no budget over a Job's pods": [[deployment(), job], 'no-budget'],
  'no budget in place of another of that name': [[deployment(), deployment({ name: 'api' }), budget({ selector: { matchLabels: { app: 'api' } }, maxUnavailable: 1 })], 'no-budget'],
  'no minimum above the maximum': [[one(), scaler({ maxReplicas: 1 })], 'one-replica'],
  'no patch of a ScaledObject': [[one(), keda], 'one-replica'],
  'no patch of a custom kind': [[rollout(one())], 'one-replica'],
  'no patch that an operator would undo': [[owned(one())], 'one-replica'],
};

let workloads: { namespace: string; name: string; outlook: { risks } }[];
const namespaceOf = (what: string): string => `case-${Object.keys(CASES).indexOf(what)}`;

beforeAll(async () => {
  const objects = Object.entries(CASES).flatMap(([what, [own]]) =>
    own.map((each) => ({ ...each, metadata: { ...Object(each).metadata, namespace: namespaceOf(what) } })),
  );
  const cwd = tempDir({ 'all.yaml': objects.map((each) => JSON.stringify(each)).join('\n') });
  ({ workloads } = JSON.parse((await runCli(['audit', '.', '--format=json'], { cwd })).stdout));
});

it.each(Object.keys(CASES))('offers %s', (what) => {
  const [, code, specs] = CASES[what];
  const { outlook } = workloads.find(({ namespace, name }) => namespace === namespaceOf(what) && name === 'web');
  const { patches } = outlook.risks.find((risk) => risk.code === code).remedy;
  expect(patches?.map(({ spec }) => spec)).toEqual(specs);
  for (const { metadata } of patches ?? []) expect(metadata).toEqual({ name: 'web', namespace: namespaceOf(what) });
});
