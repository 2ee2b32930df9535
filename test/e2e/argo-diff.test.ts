/**
 * Argo CD itself is not run. Its default diff is the three-way merge of `kubectl apply` with no webhook in the way, so
 * each workload is applied under Argo CD's name, and then merged again by a dry run in a namespace that has opted out.
 */
import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import {
  type ControlPlane,
  corpusObjects,
  createNamespace,
  daemonSet,
  deployment,
  installWebhook,
  type KubeObject,
  podSpecOf,
  policyText,
  setMode,
  startControlPlane,
  strategyOf,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const drainBy = (drain: object) => ({ shutdown: { drain } });
const BY_ARG = drainBy({ arg: '--drain={seconds}' });
const BY_ENV = drainBy({ env: 'DRAIN_SECONDS' });
const POLICIES = { plain: {}, arg: BY_ARG, env: BY_ENV };
type PolicyName = keyof typeof POLICIES;

const POLICY = policyText({
  overrides: Object.entries(POLICIES).flatMap(([name, settings]) => [
    { match: { namespaceLabels: { policy: name } }, skip: [], ...settings },
    { match: { namespaceLabels: { policy: name, allowed: 'true' } }, allow: ['argoDiff'] },
  ]),
});

let plane: ControlPlane;

async function start(): Promise<void> {
  plane = await startControlPlane();
  await installWebhook(plane, { policy: POLICY });
}

async function sync(namespace: string, items: KubeObject[], ...flags: string[]): Promise<KubeObject[]> {
  const stdin = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const args = ['apply', '-n', namespace, '--field-manager=argocd-controller', '--validate=false', '-o', 'json'];
  const { stdout, stderr } = await plane.kubectl([...args, ...flags, '-f', '-'], { stdin });
  const printed = JSON.parse(stdout || '{"items":[]}');
  const stored = printed.items ?? [printed];
  expect(stored.length, stderr).toBe(items.length);
  return stored;
}

/** Argo CD passes the new manifest, but not the last applied one, through its Go type. That omits what is empty. */
function asArgoReads(manifest: KubeObject): KubeObject {
  const isOmitted = (key: string, value: unknown) =>
    value === null || isDeepStrictEqual(value, []) || (key === 'annotations' && isDeepStrictEqual(value, {}));
  return JSON.parse(JSON.stringify(manifest, (key, value) => (isOmitted(key, value) ? undefined : value)));
}

interface Synced {
  name: string;
  live: KubeObject;
  drifts: boolean;
}

async function diffs(namespace: string, manifests: KubeObject[], live: KubeObject[]): Promise<Synced[]> {
  const merged = await sync(namespace, manifests.map(asArgoReads), '--dry-run=server');
  return live.map((object, index) => ({
    name: object.metadata.name,
    live: object,
    drifts: !isDeepStrictEqual(object.spec, merged[index].spec),
  }));
}

async function syncAndDiff(manifests: KubeObject[], policy: PolicyName, allowed = false): Promise<Synced[]> {
  const namespace = await createNamespace(plane, 'enforce', { labels: { policy, allowed: String(allowed) } });
  const live = await sync(namespace, manifests);
  await setMode(plane, namespace, undefined);
  return diffs(namespace, manifests, live);
}

const drifting = (synced: Synced[]): string[] => synced.filter(({ drifts }) => drifts).map(({ name }) => name);

function valuesIn(object: KubeObject): string {
  const { containers, topologySpreadConstraints, terminationGracePeriodSeconds } = podSpecOf(object);
  const { lifecycle, args = [], env = [] } = containers[0];
  return [
    strategyOf(object).rollingUpdate.maxUnavailable === 0 && 'surge',
    topologySpreadConstraints?.some(({ topologyKey }) => topologyKey === 'kubernetes.io/hostname') && 'spread',
    lifecycle?.preStop && 'sleep',
    /drain/i.test(JSON.stringify([args, env])) && 'drain',
    terminationGracePeriodSeconds,
  ]
    .filter(Boolean)
    .join(' ');
}

function withTemplateAnnotations(annotations: object | null): KubeObject {
  const manifest = deployment();
  manifest.spec.template.metadata.annotations = annotations;
  return manifest;
}

const RACK = { maxSkew: 1, topologyKey: 'rack', whenUnsatisfiable: 'ScheduleAnyway' };
const withStrategy = (strategy: object | null) => deployment({ spec: { strategy } });
const TYPE_ONLY = { type: 'RollingUpdate' };

// biome-ignore format: a table, one case a line
const CASES: [name: string, policy: PolicyName, manifest: KubeObject, values: string][] = [
  ['plain', 'plain', deployment(), 'surge spread sleep 35'],
  ['type-only', 'plain', withStrategy(TYPE_ONLY), 'spread sleep 35'],
  ['empty-strategy', 'plain', withStrategy({}), 'surge spread sleep 35'],
  ['null-strategy', 'plain', withStrategy(null), 'spread sleep 35'],
  ['empty-rolling-update', 'plain', withStrategy({ ...TYPE_ONLY, rollingUpdate: {} }), 'surge spread sleep 35'],
  ['daemon-type-only', 'plain', daemonSet({ spec: { updateStrategy: TYPE_ONLY } }), 'surge sleep 35'],
  ['daemon-sleep-needs-surge', 'plain', daemonSet({ spec: { updateStrategy: { rollingUpdate: null } } }), '30'],
  ['empty-spread', 'plain', deployment({ pod: { topologySpreadConstraints: [] } }), 'surge sleep 35'],
  ['null-spread', 'plain', deployment({ pod: { topologySpreadConstraints: null } }), 'surge sleep 35'],
  ['own-spread', 'plain', deployment({ pod: { topologySpreadConstraints: [RACK] } }), 'surge spread sleep 35'],
  ['empty-lifecycle', 'plain', deployment({ container: { lifecycle: {} } }), 'surge spread sleep 35'],
  ['null-lifecycle', 'plain', deployment({ container: { lifecycle: null } }), 'surge spread 30'],
  ['null-annotations', 'plain', withTemplateAnnotations(null), 'surge 30'],
  ['empty-annotations', 'plain', withTemplateAnnotations({}), 'surge 30'],
  ['own-args', 'arg', deployment({ container: { args: ['serve'] } }), 'surge spread sleep 35'],
  ['command-only', 'arg', deployment({ container: { command: ['serve'] } }), 'surge spread sleep drain 60'],
  ['own-env', 'env', deployment({ container: { env: [{ name: 'A', value: 'b' }] } }), 'surge spread sleep drain 60'],
  ['empty-env', 'env', deployment({ container: { env: [] } }), 'surge spread sleep 35'],
  ['null-env', 'env', deployment({ container: { env: null } }), 'surge spread sleep 35'],
];

const named = (manifest: KubeObject, name: string): KubeObject => ({
  ...manifest,
  metadata: { ...manifest.metadata, name, namespace: undefined },
});

describeWith(['etcd', 'kube-apiserver', 'kubectl'], "Argo CD's default diff", () => {
  beforeAll(start);
  afterAll(() => plane?.stop());

  it.each(Object.keys(POLICIES) as PolicyName[])('withholds exactly what would drift: %s policy', async (policy) => {
    const cases = CASES.filter((row) => row[1] === policy);
    const manifests = cases.map(([name, , manifest]) => named(manifest, name));
    const [synced, allowed] = await Promise.all([syncAndDiff(manifests, policy), syncAndDiff(manifests, policy, true)]);
    expect(synced.map(({ name, live }) => [name, valuesIn(live)])).toEqual(cases.map((row) => [row[0], row[3]]));
    expect(drifting(synced)).toEqual([]);
    const differing = allowed.filter(({ live }, index) => valuesIn(live) !== cases[index][3]);
    expect(drifting(allowed)).toEqual(differing.map(({ name }) => name));
  });

  it('ends the drift of a running workload: the surge at the next sync, the spread at the next rollout', async () => {
    const namespace = await createNamespace(plane, 'enforce');
    const options = { spec: { strategy: TYPE_ONLY }, pod: { topologySpreadConstraints: [] } };
    const [before] = await sync(namespace, [
      deployment({ ...options, annotations: { 'steadyroll.dev/allow': 'argoDiff' } }),
    ]);
    expect(valuesIn(before)).toBe('surge spread sleep 35');

    const [synced] = await sync(namespace, [deployment(options)]);
    expect(synced.spec.template).toEqual(before.spec.template);
    expect(valuesIn(synced)).toBe('spread sleep 35');

    const release = [deployment({ ...options, container: { image: 'example.com/app:2' } })];
    const live = await sync(namespace, release);
    expect(valuesIn(live[0])).toBe('sleep 35');
    await setMode(plane, namespace, undefined);
    expect(drifting(await diffs(namespace, release, live))).toEqual([]);
  });

  it('leaves the surge out once a sync has dropped it, and restarts nothing', async () => {
    const namespace = await createNamespace(plane, 'enforce');
    const [before] = await sync(namespace, [deployment()]);
    const [after] = await sync(namespace, [withStrategy(TYPE_ONLY)]);
    expect([before, after].map(valuesIn)).toEqual(['surge spread sleep 35', 'spread sleep 35']);
    expect(after.spec.template).toEqual(before.spec.template);
  });
});

describeWith(['etcd', 'kube-apiserver', 'kubectl', 'corpus'], "the corpus under Argo CD's default diff", () => {
  let manifests: KubeObject[];

  beforeAll(async () => {
    await start();
    const twin = await createNamespace(plane);
    manifests = [];
    for (const [index, { object }] of corpusObjects(undefined, { bundles: true }).entries()) {
      const manifest = named(object, `w${index}-${object.metadata.name}`.slice(0, 40).replace(/\W+$/, ''));
      const inTwin = { ...manifest, metadata: { ...manifest.metadata, namespace: twin } };
      if ((await plane.api.tryCreate(inTwin, { dryRun: true })).ok) manifests.push(manifest);
    }
  });
  afterAll(() => plane?.stop());

  it.each(['plain', 'arg'] as const)('shows no drift because of us: %s policy', async (policy) => {
    const [synced, allowed] = await Promise.all([syncAndDiff(manifests, policy), syncAndDiff(manifests, policy, true)]);
    expect(drifting(synced)).toEqual([]);

    // With the hazard allowed the drift shows, and on just those workloads that otherwise go without a value.
    const given = allowed.filter(({ live }, index) => !isDeepStrictEqual(live.spec, synced[index].live.spec));
    expect(drifting(allowed)).toEqual(given.map(({ name }) => name));
    expect(drifting(allowed).length).toBeGreaterThan(0);
    console.log(
      `${policy} policy: of ${manifests.length} workloads, ${drifting(allowed).length} drift with argoDiff allowed`,
    );
  });
});
