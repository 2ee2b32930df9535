/** What kubectl's merge cannot show: who counts as tracked, custom kinds, server-side syncs, files and live objects. */
import { describe, expect, it } from 'vitest';
import { LAST_APPLIED_ANNOTATION } from '../../../src/workload/names.ts';
import { admitted, decided, withDefaults } from '../../support/decisions.ts';
import { deployment, type KubeObject, rollout } from '../../support/index.ts';

const TRACKED = { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/web' } };
const TYPE_ONLY = { spec: { strategy: { type: 'RollingUpdate' } } };
const BY_ENV = { shutdown: { drain: { env: 'DRAIN_SECONDS' } } };
const BY_ARG = { shutdown: { drain: { arg: '--drain={seconds}' } } };
const RACK = { maxSkew: 1, topologyKey: 'rack', whenUnsatisfiable: 'ScheduleAnyway' };

function applied(manifest: KubeObject, managedFields: KubeObject[] = []): KubeObject {
  const object = withDefaults(manifest);
  const annotations = { ...object.metadata.annotations, [LAST_APPLIED_ANNOTATION]: JSON.stringify(manifest) };
  return { ...object, metadata: { ...object.metadata, annotations, managedFields } };
}

const withheld = ({ codes }: { codes: string[] }) => codes.filter((code) => /argo-diff|schema/.test(code));

describe('hazard argoDiff', () => {
  const instance = { labels: { 'app.kubernetes.io/instance': 'shop' } };
  it.each([
    ['the annotation', TRACKED, 'kubectl', true],
    ["Argo CD's own label", { labels: { 'argocd.argoproj.io/instance': 'shop' } }, 'kubectl', true],
    ['the instance label, written by Argo CD', instance, 'argocd-controller', true],
    ["a chart's instance label", instance, 'kubectl', false],
  ])('tells a tracked workload: %s', (_name, marks, manager, isTracked) => {
    const object = applied(deployment({ ...TYPE_ONLY, ...marks }), [{ manager, operation: 'Update' }]);
    for (const source of ['admission', 'live'] as const) {
      const { codes } = decided(object, { source });
      expect([codes.includes('surge-argo-diff'), codes.includes('surge-added')]).toEqual([isTracked, !isTracked]);
    }
  });

  it('says what in the manifest causes it, and what to do', () => {
    const { findings } = admitted(applied(deployment({ ...TYPE_ONLY, ...TRACKED })));
    expect(findings[0].message).toMatch(
      /^no surge: Argo CD .*add rollingUpdate: \{\} beside strategy\.type.*allow argoDiff/,
    );
  });

  it('withholds nothing from a file, whose values go into git', () => {
    expect(decided(deployment({ ...TYPE_ONLY, ...TRACKED })).codes).toContain('surge-added');
  });

  it.each([
    ['no list of its own', {}, []],
    ['env', { container: { env: [{ name: 'A', value: 'b' }] } }, ['drain-argo-diff']],
    ['a spread', { pod: { topologySpreadConstraints: [RACK] } }, ['spread-argo-diff']],
  ])("appends to none of a Rollout's lists: %s", (_name, options, codes) => {
    const manifest = rollout({ ...TRACKED, ...options });
    for (const object of [applied(manifest), manifest]) {
      const decision = admitted(object, { settings: BY_ENV });
      expect(withheld(decision)).toEqual(codes);
      expect(decision.codes).toEqual(expect.arrayContaining(['surge-added', 'sleep-added']));
    }
  });

  it('still names a field that the schema lacks', () => {
    const object = applied(rollout({ ...TRACKED, pod: { topologySpreadConstraints: [RACK] } }));
    const prunedFields = new Map([['argoproj.io/v1alpha1/Rollout', new Set(['sleep'])]]);
    expect(withheld(admitted(object, { facts: { prunedFields } })).sort()).toEqual([
      'schema-lacks-field',
      'spread-argo-diff',
    ]);
  });

  it('adds no sleep where the grace period cannot grow for it', () => {
    const decision = admitted(applied(deployment({ ...TRACKED, pod: { terminationGracePeriodSeconds: null } })));
    expect(withheld(decision)).toEqual(['grace-argo-diff']);
    // The longest of these messages, held to the length of every other.
    expect(decision.findings.find(({ code }) => code === 'grace-argo-diff').message.length).toBeLessThanOrEqual(140);
    expect(decision.findings.find(({ code }) => code.startsWith('sleep-')).message).toBe(
      'no sleep: it would take 5s of the default grace of 30s, which steadyroll cannot raise here',
    );
    expect(decision.pod.terminationGracePeriodSeconds).toBe(30);
    expect(decision.pod.containers[0].lifecycle).toBeUndefined();
  });

  it('withholds only what is in an atomic list under a server-side sync', () => {
    const synced = (manifest: KubeObject, containers: object): KubeObject => {
      const fieldsV1 = { 'f:spec': { 'f:template': { 'f:spec': { 'f:containers': containers } } } };
      const managedFields = [{ manager: 'argocd-controller', operation: 'Apply', fieldsV1 }];
      return withDefaults({ ...manifest, metadata: { ...manifest.metadata, managedFields } });
    };
    const builtIn = synced(deployment({ ...TYPE_ONLY, container: { args: ['serve'] } }), {
      'k:{"name":"app"}': { 'f:args': {} },
    });
    expect(withheld(admitted(builtIn, { settings: BY_ARG }))).toEqual(['drain-argo-diff']);
    const custom = admitted(synced(rollout(), {}));
    expect(withheld(custom)).toEqual(['sleep-argo-diff']);
    expect(custom.pod.terminationGracePeriodSeconds).toBeUndefined();
  });
});
