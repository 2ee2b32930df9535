import fc from 'fast-check';
import { expect, it } from 'vitest';
import { auditFiles } from '../../../src/commands/audit/files.ts';
import { manifestFileOf, STDIN_NAME } from '../../../src/manifests/read.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { deployment } from '../../support/workloads.ts';

const object = (apiVersion, kind, spec, annotations = {}) => ({
  apiVersion,
  kind,
  metadata: { name: 'web', namespace: 'default', annotations },
  spec,
});
const selector = { matchLabels: { app: 'web' }, matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] };
const scaleTargetRef = { kind: 'Deployment', name: 'web' };
const backend = { service: { name: 'web' } };

// biome-ignore format: a table, one object a line
const NEIGHBOURS = [
  object('v1', 'Service', { selector: { app: 'web' } }, { 'cloud.google.com/neg': '{"ingress": true}' }),
  object('v1', 'PersistentVolumeClaim', { accessModes: ['ReadWriteMany'] }),
  object('policy/v1', 'PodDisruptionBudget', { selector, minAvailable: 2, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
  object('policy/v1', 'PodDisruptionBudget', { selector, maxUnavailable: '0%' }),
  object('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef, minReplicas: 1, maxReplicas: 5 }),
  object('keda.sh/v1alpha1', 'ScaledObject', { scaleTargetRef, minReplicaCount: 1, maxReplicaCount: 5 }),
  object('networking.k8s.io/v1', 'Ingress', { defaultBackend: backend, rules: [{ http: { paths: [{ backend }] } }] }, { 'alb.ingress.kubernetes.io/target-type': 'ip' }),
  object('elbv2.k8s.aws/v1beta1', 'TargetGroupBinding', { targetType: 'ip', serviceRef: { name: 'web' } }),
];

const WORKLOAD = deployment({
  pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'web' } }] },
  container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
});

/** A map with its own `toString` throws when it is made a string or a number. */
const UNPRINTABLE = { toString: 1, valueOf: 1 };
const ODD_VALUES = [undefined, null, true, -1, 0.5, 1e30, '', '$N', {}, [], [null], UNPRINTABLE, [UNPRINTABLE]];

const pathsIn = (value) =>
  typeof value === 'object'
    ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])])
    : [];
const PLACES = NEIGHBOURS.flatMap((neighbour) => pathsIn(neighbour).map((path) => ({ neighbour, path })));

function damaged({ neighbour, path }, value) {
  const copy = JSON.parse(JSON.stringify(neighbour));
  path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
  return copy;
}

async function audit(neighbours) {
  const text = [WORKLOAD, ...neighbours].map((each) => JSON.stringify(each)).join('\n---\n');
  async function* files() {
    // A file's name would have each audit search this repository for overlays.
    yield manifestFileOf(STDIN_NAME, Buffer.from(`---\n${text}`));
  }
  return auditFiles(files(), { policy: parsePolicy('', ''), facts: ASSUMED_FACTS, now: 0, namespace: undefined });
}

async function expectAnOutlook(neighbours) {
  const { workloads } = await audit(neighbours);
  expect(workloads[0].outlook.risks.map(({ message }) => message).join()).not.toMatch(/NaN|\[object /);
}

it('gives an outlook with an odd value in any place of a neighbour', async () => {
  const failures = [];
  for (const place of PLACES) {
    for (const value of ODD_VALUES) {
      await expectAnOutlook([damaged(place, value)]).catch(({ message }) =>
        failures.push(`${place.neighbour.kind} ${place.path.join('.')}=${JSON.stringify(value)}: ${message}`),
      );
    }
  }
  expect(failures).toEqual([]);
});

it('gives one with random damage to several', async () => {
  const neighbour = fc.tuple(fc.constantFrom(...PLACES), fc.jsonValue({ maxDepth: 2 }));
  await fc.assert(
    fc.asyncProperty(fc.array(neighbour, { minLength: 1, maxLength: 4 }), (damages) =>
      expectAnOutlook(damages.map(([place, value]) => damaged(place, value))),
    ),
    { numRuns: 300 },
  );
});

it.each([
  [2, 'minAvailable', { percent: 50 }, 'spec.minAvailable must be a number or a percentage'],
  [3, 'maxUnavailable', '$N', 'spec.maxUnavailable must be a number or a percentage'],
  [4, 'minReplicas', 'two', 'spec.minReplicas must be a number'],
])('names what it cannot read in neighbour %d, at %s', async (index, key, value, problem) => {
  const { gaps } = await audit([damaged({ neighbour: NEIGHBOURS[index], path: ['spec', key] }, value)]);
  expect(gaps).toMatchObject([{ reason: 'skipped', message: expect.stringContaining(problem) }]);
});
