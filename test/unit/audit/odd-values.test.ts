/** A custom kind's schema may keep any JSON, and so may an annotation. One tenant's object must not end the audit of a cluster. */
import { expect, it } from 'vitest';
import { auditWorkload } from '../../../src/commands/audit/cluster-workload.ts';
import { Entries } from '../../../src/commands/audit/entries.ts';
import { digestOf } from '../../../src/engine/history.ts';
import { rolloutStatusOf } from '../../../src/model/rollout-status.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { NodeDrains } from '../../../src/outlook/outlook.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { GUARD_ANNOTATION, LAST_APPLIED_ANNOTATION, RECORD_ANNOTATION } from '../../../src/workload/names.ts';
import { MalformedObjectError } from '../../../src/workload/shape.ts';
import { rollout } from '../../support/crds.ts';
import { admitted, edited, withDefaults } from '../../support/decisions.ts';
import { container, deployment } from '../../support/workloads.ts';
import { kindNamed, NOW, podStates, progressing, refusedByQuota } from '../objects.ts';

/** A map with its own `toString` throws when it is made a string or a number. */
const UNPRINTABLE = { toString: 0 };
const ODD_VALUES = [null, UNPRINTABLE, [UNPRINTABLE]];

const labelSelector = { matchLabels: { app: 'web' }, matchExpressions: [{ key: 'a', operator: 'In', values: ['b'] }] };
const term = {
  topologyKey: 'kubernetes.io/hostname',
  labelSelector,
  matchLabelKeys: ['app'],
  mismatchLabelKeys: ['tier'],
  namespaces: ['shop'],
  namespaceSelector: labelSelector,
};
const podAffinity = {
  requiredDuringSchedulingIgnoredDuringExecution: [term],
  preferredDuringSchedulingIgnoredDuringExecution: [{ podAffinityTerm: term }],
};
const probe = { initialDelaySeconds: 1, periodSeconds: 1, failureThreshold: 1, httpGet: { port: 80 } };
const nodeSelectorTerms = [{ matchExpressions: [{ key: 'size', operator: 'Gt', values: ['1'] }] }];
const TEMPLATE = {
  metadata: {
    labels: { app: 'web', 'sidecar.istio.io/inject': 'true' },
    annotations: { 'proxy.istio.io/config': '{}', 'linkerd.io/inject': 'enabled', 'steadyroll.dev/skip': 'heal' },
  },
  spec: {
    containers: [
      container({
        ports: [{ name: 'http', containerPort: 80, hostPort: 80, hostIP: '192.0.2.1', protocol: 'TCP' }],
        readinessProbe: probe,
        startupProbe: probe,
        resources: { requests: { cpu: '1' } },
        volumeMounts: [{ name: 'data', mountPath: '/data' }],
      }),
    ],
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
    schedulerName: 'default-scheduler',
    priorityClassName: 'high',
    nodeSelector: { pool: 'a' },
    tolerations: [{ key: 'size', operator: 'Gt', value: '1', effect: 'NoSchedule' }],
    affinity: {
      podAffinity,
      podAntiAffinity: podAffinity,
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    },
    topologySpreadConstraints: [{ ...term, maxSkew: 1, minDomains: 1, whenUnsatisfiable: 'DoNotSchedule' }],
  },
};
const SPEC = {
  replicas: 2,
  minReadySeconds: 1,
  selector: labelSelector,
  strategy: { partition: 0, canary: { maxSurge: 1, maxUnavailable: 0 } },
};
const STATUS = {
  observedGeneration: '2',
  phase: 'Progressing',
  message: 'updating',
  replicas: 2,
  updatedReplicas: 1,
  availableReplicas: 1,
  currentPodHash: 'new',
  conditions: [{ ...progressing('ProgressDeadlineExceeded'), lastUpdateTime: '' }, refusedByQuota()],
};
const metadata = { name: 'web', namespace: 'shop', generation: 2 };
const BODY = JSON.stringify({ spec: { ...SPEC, template: TEMPLATE }, status: STATUS });

const pathsIn = (value) =>
  typeof value === 'object'
    ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])])
    : [];

/** The JSON in `text`, with each odd value in each place. */
function* damagesOf(text) {
  for (const path of pathsIn(JSON.parse(text))) {
    for (const value of ODD_VALUES) {
      const copy = JSON.parse(text);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = value;
      yield { place: `${path.join('.')}=${JSON.stringify(value)}`, copy };
    }
  }
}

async function audit(object) {
  const kind = kindNamed(object.kind);
  const state = new ClusterState();
  for (const name of 'abc') {
    const labels = { pool: 'a', size: '2', 'kubernetes.io/hostname': name };
    const spec = { taints: [{ key: 'size', value: '2', effect: 'NoSchedule' }] };
    const status = { allocatable: { pods: 9, cpu: 9 } };
    state.nodes.set(name, nodeStateOf({ metadata: { name, labels }, spec, status }));
  }
  for (const pod of podStates('Deployment', 'old@ab new@c:unready'))
    state.addPod({ ...pod, owner: `shop/${kind.kind}/web` });
  const session = { policy: BUILT_IN_POLICY, facts: ASSUMED_FACTS, modeOf: () => 'audit' };
  const context = { session, state, flags: { format: 'json', stalledAfter: 60 }, now: NOW };
  const audited = await auditWorkload({ object, ...metadata, served: { kind } }, context);
  if (audited?.profile)
    new Entries().add(audited, new NodeDrains(state, new Map([[audited.profile.key, audited.profile]])).of);
  rolloutStatusOf(object, kind);
  return audited;
}

it('audits a Rollout, or calls it malformed, with an odd value in any place', async () => {
  const withHead = (body) => ({ ...rollout(), metadata, ...body });
  expect((await audit(withHead(JSON.parse(BODY)))).profile).toBeDefined();
  const failures = [];
  for (const { place, copy } of damagesOf(BODY))
    await audit(withHead(copy)).catch((error) => error instanceof MalformedObjectError || failures.push(place));
  expect(failures).toEqual([]);
});

it('calls a Rollout malformed whose field is nested too deep to print', async () => {
  const minReadySeconds = JSON.parse(`${'['.repeat(9000)}${']'.repeat(9000)}`);
  const object = rollout();
  await expect(audit({ ...object, spec: { ...object.spec, minReadySeconds } })).rejects.toThrow(MalformedObjectError);
});

it('audits a Deployment with an odd value in any place of an annotation that holds JSON', async () => {
  const stored = admitted(withDefaults(deployment({ ...metadata, replicas: 4 }))).result;
  const { spec } = stored;
  const order = { revision: digestOf(spec.template), maxSurge: 2, widenedBy: 1 };
  const texts = [
    ['metadata', RECORD_ANNOTATION, stored.metadata.annotations[RECORD_ANNOTATION]],
    ['template', RECORD_ANNOTATION, spec.template.metadata.annotations[RECORD_ANNOTATION]],
    ['metadata', GUARD_ANNOTATION, JSON.stringify(order)],
    ['metadata', GUARD_ANNOTATION, JSON.stringify({ rejecting: ['a'], maxUnavailable: 2 })],
    ['metadata', LAST_APPLIED_ANNOTATION, JSON.stringify(stored)],
  ];
  const failures = [];
  for (const [on, key, text] of texts) {
    for (const { place, copy } of damagesOf(text)) {
      const object = edited(stored, (each) => {
        (on === 'template' ? each.spec.template : each).metadata.annotations[key] = JSON.stringify(copy);
      });
      await audit(object).catch(({ message }) => failures.push(`${key} ${place}: ${message}`));
    }
  }
  expect(failures).toEqual([]);
});
