import { describe, expect, it } from 'vitest';
import { manifestFileOf } from '../../../src/manifests/read.ts';
import { StandIns } from '../../../src/manifests/stand-ins.ts';
import { runCli, tempDir } from '../../support/index.ts';
import { PLAIN } from '../fix/samples.ts';

const object = (type: string, spec, metadata = {}) => {
  const [group, kind] = type.split(' ');
  return { apiVersion: `${group}/v1`, kind, metadata: { name: 'web', namespace: 'shop', ...metadata }, spec };
};
const RELEASE = 'helm.toolkit.fluxcd.io HelmRelease';
const release = (spec = {}, chart = {}) =>
  object(RELEASE, {
    chart: { spec: { chart: 'nginx', version: '>=1.2', sourceRef: { kind: 'HelmRepository', name: 'web' }, ...chart } },
    ...spec,
  });
const repository = (url: string, metadata = {}) => object('source.toolkit.fluxcd.io HelmRepository', { url }, metadata);
const fluxFolder = (path: string) => object('kustomize.toolkit.fluxcd.io Kustomization', { path, sourceRef: {} });
const application = (source) => object('argoproj.io Application', { source, destination: { namespace: 'prod' } });

function namedIn(...objects) {
  const standIns = new StandIns();
  for (const one of objects) standIns.add(manifestFileOf('my apps/web.yaml', Buffer.from(JSON.stringify(one))));
  return standIns.unseen().map(({ message }) => message.split(' stands for ')[0]);
}

it.each([
  ['HelmRelease/web', release()],
  ['HelmRelease/web', object(RELEASE, { chartRef: { kind: 'OCIRepository', name: 'web' } })],
  ['HelmChart/web', object('helm.cattle.io HelmChart', { chart: 'nginx' })],
  ['Release/web', object('helm.crossplane.io Release', { forProvider: { chart: { name: 'nginx' } } })],
  ['Kustomization/web', fluxFolder('./away')],
  ['Application/web', application({ chart: 'nginx' })],
  ['ApplicationSet/web', object('argoproj.io ApplicationSet', { generators: [] })],
  ['Kustomization', { apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', helmCharts: [] }],
])('names %s', (name, standIn) => {
  expect(namedIn(standIn)).toEqual([name]);
});

it('passes over a patch to a HelmRelease, a namesake of another group, and any shape', () => {
  const odd = [object(RELEASE, 3), { ...release(), apiVersion: { toString: 1 } }];
  expect(namedIn(object(RELEASE, { values: {} }), object('app.k8s.io Application', { source: {} }), ...odd)).toEqual(
    [],
  );
});

describe('audit', () => {
  async function audit(objects, files = {}) {
    const cwd = tempDir({ 'cluster/all.yaml': objects.map((one) => JSON.stringify(one)).join('\n'), ...files });
    const { code, stdout } = await runCli(['audit', '.', '--format=json'], { cwd });
    return { code, gaps: JSON.parse(stdout).gaps };
  }

  it('names each as a gap, and exits with 0', async () => {
    const message = expect.stringMatching(/all.yaml:2: HelmRelease\/web stands for workloads .* `steadyroll audit`/);
    expect(await audit([repository('https://example.com'), release()])).toMatchObject({
      code: 0,
      gaps: [{ reason: 'skipped', line: 2, message }],
    });
  });

  it('has no gap for a folder that it has read, unless that is the top of some repository', async () => {
    const objects = [fluxFolder('./apps'), application({ path: 'apps' }), fluxFolder('./'), fluxFolder('./away')];
    expect((await audit(objects, { 'apps/web.yaml': PLAIN })).gaps.map(({ line }) => line)).toEqual([3, 4]);
  });

  it('has a gap for a folder that is a chart', async () => {
    const { gaps } = await audit([application({ path: 'apps' })], { 'apps/Chart.yaml': 'name: wrapper' });
    expect(gaps).toMatchObject([{ message: expect.stringContaining('Application/web stands for') }]);
  });
});
