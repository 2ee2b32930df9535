import { expect, it } from 'vitest';
import { touchedBy } from '../../../src/guard/touched.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { podStates } from '../objects.ts';

const state = new ClusterState();
for (const app of ['web', 'api']) {
  for (const pod of podStates('Deployment', 'old@ab'))
    state.addPod({ ...pod, owner: `shop/Deployment/${app}`, labels: { app } });
}
const selecting = (app) => ({ selector: { matchLabels: { app } } });

it.each([
  ['a new budget', [selecting('web')], ['web'], []],
  ['a selector that moves', [selecting('web'), selecting('api')], ['web', 'api'], []],
  ['a Service with no selector', [{ selector: undefined }], [], []],
  ['an autoscaler', [{ target: 'Deployment/api' }], ['api'], []],
  ['a claim', [{ sharedBy: 'node' }], [], ['shop']],
  ['very many selectors', Array(51).fill(selecting('web')), [], ['shop']],
])('what %s touches', (_what, versions, names, namespaces) => {
  expect(touchedBy([{ namespace: 'shop', versions }], state)).toEqual({
    workloads: names.map((name) => `shop/Deployment/${name}`),
    namespaces: new Set(namespaces),
  });
});

it('touches nothing in another namespace', () => {
  expect(touchedBy([{ namespace: 'other', versions: [selecting('web')] }], state).workloads).toEqual([]);
});

it('touches the whole namespace of a neighbour that could not be read', () => {
  const change = { resource: 'services', namespace: 'shop', versions: [] };
  expect(touchedBy([change], new ClusterState()).namespaces).toEqual(new Set(['shop']));
});
