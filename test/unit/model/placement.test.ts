import { expect, it } from 'vitest';
import { clusterOf, podOf, REQUIRED } from './drain-cluster.ts';

const named = (name) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });

it.each([
  [{}, ['shop']],
  [{ namespaces: ['one'] }, ['one']],
  [{ namespaces: ['one', 'two'] }, ['one', 'two']],
  [{ namespaces: ['one'], namespaceSelector: named('two') }, ['one', 'two']],
  [{ namespaceSelector: {} }, ['shop', 'one', 'two']],
])("a placed pod's anti-affinity with %j repels the pods of %j", (scope, expected) => {
  const term = { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'web' } }, ...scope };
  const spec = { affinity: { podAntiAffinity: { [REQUIRED]: [term] } } };
  const { placement } = clusterOf({ pods: [podOf('db-0@a', { spec })] });
  const isRepelled = (namespace) => placement.repelling(podOf('web-0@b', { namespace })).length > 0;
  expect(['shop', 'one', 'two'].filter(isRepelled)).toEqual(expected);
});
