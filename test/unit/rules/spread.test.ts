import { describe, expect, it } from 'vitest';
import { rollout } from '../../support/crds.ts';
import { decided } from '../../support/decisions.ts';
import { daemonSet, deployment, statefulSet } from '../../support/workloads.ts';

const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';
const soft = { maxSkew: 1, topologyKey: HOSTNAME, whenUnsatisfiable: 'ScheduleAnyway' };
const claim = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const recreate = { strategy: { type: 'Recreate' } };
const keysOf = ({ pod }) => pod.topologySpreadConstraints?.map(({ topologyKey }) => topologyKey);
const preferring = (kind, topologyKey) => ({
  affinity: {
    [kind]: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, podAffinityTerm: { topologyKey } }] },
  },
});
const onNodes = (...values) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: HOSTNAME, operator: 'In', values }] }],
      },
    },
  },
});

describe('spread', () => {
  const expressions = { matchLabels: { app: 'web' }, matchExpressions: [{ key: 'tier', operator: 'Exists' }] };
  it.each([
    ['a Deployment', deployment({ replicas: 1 }), ['pod-template-hash']],
    ['a selector with expressions', deployment({ spec: { selector: expressions } }), ['pod-template-hash']],
    ['a StatefulSet with a claim', statefulSet({ pod: claim }), undefined],
    ['a Rollout', rollout(), ['rollouts-pod-template-hash']],
    ['a choice of two nodes', deployment({ pod: onNodes('a', 'b') }), ['pod-template-hash']],
    ['anti-affinity by zone', deployment({ pod: preferring('podAntiAffinity', ZONE) }), ['pod-template-hash']],
    [
      'a selector on the hash',
      deployment({ spec: { selector: { matchLabels: { 'pod-template-hash': 'x' } } } }),
      undefined,
    ],
    [
      'an expression on the hash',
      deployment({ spec: { selector: { matchExpressions: [{ key: 'pod-template-hash', operator: 'Exists' }] } } }),
      undefined,
    ],
  ])('uses the whole selector of %s', (_name, object, matchLabelKeys) => {
    const expected = { ...soft, labelSelector: object.spec.selector, matchLabelKeys };
    expect(decided(object).pod.topologySpreadConstraints).toEqual([expected]);
  });

  it.each([
    ['auto', 1, false, [HOSTNAME]],
    ['auto', 0, true, [HOSTNAME]],
    ['auto', 1, true, [HOSTNAME]],
    ['auto', 3, false, [HOSTNAME, ZONE]],
    ['auto', 2, true, undefined],
    ['always', 0, true, [HOSTNAME, ZONE]],
    ['never', 3, true, [HOSTNAME]],
  ])('with zone %s, %i zones and unlabelled nodes %s, spreads over %j', (zone, zoneCount, hasUnzonedNodes, keys) => {
    expect(
      keysOf(decided(deployment(), { settings: { spread: { zone } }, facts: { zoneCount, hasUnzonedNodes } })),
    ).toEqual(keys);
  });

  it.each([
    ['auto', true, 3, [ZONE], 'spread-karpenter'],
    ['auto', true, 1, undefined, 'spread-karpenter'],
    ['auto', false, 3, [HOSTNAME, ZONE], 'spread-added'],
    ['always', true, 3, [HOSTNAME, ZONE], 'spread-added'],
    ['never', false, 3, [ZONE], 'spread-hostname-disabled'],
  ])(
    'with hostname %s, Karpenter %s and %i zones, spreads over %j',
    (hostname, hasKarpenter, zoneCount, keys, code) => {
      const decision = decided(deployment(), {
        settings: { spread: { hostname } },
        facts: { hasKarpenter, zoneCount },
      });
      expect(keysOf(decision)).toEqual(keys);
      expect(decision.codes).toContain(code);
    },
  );

  it.each([
    ['two replicas under Recreate', deployment({ spec: recreate })],
    ['a StatefulSet that is scaled to zero', statefulSet({ replicas: 0 })],
    ['one replica that surges', deployment({ replicas: 1, spec: { strategy: { rollingUpdate: { maxSurge: 1 } } } })],
    ['a single pod that allows it', statefulSet({ replicas: 1, annotations: { 'steadyroll.dev/allow': 'singlePod' } })],
  ])('is added to %s', (_name, object) => {
    expect(keysOf(decided(object))).toEqual([HOSTNAME]);
  });

  it.each([
    ['spread-single-pod', statefulSet({ replicas: 1 })],
    ['spread-single-pod', deployment({ replicas: 1, spec: recreate })],
    ['spread-single-pod', deployment({ replicas: 1, spec: { strategy: { rollingUpdate: { maxSurge: '0%' } } } })],
    ['spread-per-node', daemonSet()],
    [
      'spread-owner-set',
      deployment({ pod: { topologySpreadConstraints: [{ ...soft, whenUnsatisfiable: 'DoNotSchedule' }] } }),
    ],
    ['spread-affinity', deployment({ pod: preferring('podAntiAffinity', HOSTNAME) })],
    ['spread-affinity', deployment({ pod: preferring('podAffinity', HOSTNAME) })],
    ['spread-pinned', deployment({ pod: { nodeName: 'a' } })],
    ['spread-pinned', deployment({ pod: { nodeSelector: { [HOSTNAME]: 'a' } } })],
    ['spread-pinned', deployment({ pod: onNodes('a') })],
    ['spread-volume-claim', deployment({ pod: claim })],
    [
      'spread-repeated-key',
      deployment({
        pod: { topologySpreadConstraints: [ZONE, 'rack', ZONE].map((topologyKey) => ({ ...soft, topologyKey })) },
      }),
    ],
    ['spread-no-selector', rollout({ spec: { selector: undefined } })],
    ['spread-few-replicas', deployment({ replicas: 1 }), { spread: { minReplicas: 2 } }],
  ])('is withheld as %s (case %#)', (code, object, settings) => {
    const decision = decided(object, { settings });
    expect(decision.pod.topologySpreadConstraints).toEqual(object.spec.template.spec.topologySpreadConstraints);
    expect(decision.codes).toContain(code);
  });

  it("appends to the owner's constraint on another key", () => {
    const object = deployment({ pod: { topologySpreadConstraints: [{ ...soft, topologyKey: ZONE, maxSkew: 4 }] } });
    const decision = decided(object, { facts: { zoneCount: 3 } });
    expect(decision.pod.topologySpreadConstraints.map(({ maxSkew }) => maxSkew)).toEqual([4, 1]);
    expect(keysOf(decision)).toEqual([ZONE, HOSTNAME]);
  });

  it("takes the policy's skew and revision label", () => {
    const { pod } = decided(deployment(), {
      settings: { spread: { maxSkew: 2, revisionLabel: 'rollouts-pod-template-hash' } },
    });
    expect(pod.topologySpreadConstraints).toMatchObject([
      { maxSkew: 2, matchLabelKeys: ['rollouts-pod-template-hash'] },
    ]);
  });
});
