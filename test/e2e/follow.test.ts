/** Lists and watches of a real API server, with objects that are large or cannot be read. */
import { setMaxListeners } from 'node:events';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { type ClusterClient, connect } from '../../src/cluster/client.ts';
import { Inventory } from '../../src/guard/inventory.ts';
import { followNeighbours } from '../../src/guard/neighbours.ts';
import { ClusterState } from '../../src/model/state/cluster.ts';
import { BUILT_IN_POLICY } from '../../src/policy/policy.ts';
import { HELD_LABEL, HOLD_ANNOTATION, OWN_FIELD_MANAGER } from '../../src/workload/names.ts';
import {
  type ControlPlane,
  container,
  crd,
  createNamespace,
  installCrds,
  node,
  runCli,
  startControlPlane,
  startGuard,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const podIn = (namespace, metadata) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace, ...metadata },
  spec: { containers: [container()] },
});

describeWith(['control-plane'], 'reading a cluster', () => {
  let plane: ControlPlane;
  let client: ClusterClient;
  beforeAll(async () => {
    plane = await startControlPlane();
    client = await connect({ kubeconfig: plane.kubeconfig });
  });
  afterAll(() => plane?.stop());

  function untilTheEnd(): AbortSignal {
    const stopped = new AbortController();
    setMaxListeners(0, stopped.signal);
    onTestFinished(() => stopped.abort());
    return stopped.signal;
  }

  /** No object is known to make it throw, so its listeners do. */
  async function inventoryWith(listeners) {
    const [errors, warnings] = [[], []];
    const inventory = new Inventory({
      client,
      policy: () => BUILT_IN_POLICY,
      excluded: [],
      signal: untilTheEnd(),
      log: { info() {}, warn: ({ key }) => warnings.push(key) },
      onError: (reason) => errors.push(reason),
      onPod() {},
      onNode() {},
      ...listeners,
    });
    await waitFor('the lists', () => inventory.isCaughtUp(), { timeoutMs: 20_000 });
    return { inventory, errors, warnings };
  }

  it('bounds a page in bytes, unless one object alone is larger', async () => {
    const namespace = await createNamespace(plane);
    const names = [...'abcdefghijkl'];
    for (const name of names) {
      const data = { text: 'x'.repeat(name === 'f' ? 80_000 : 10_000) };
      await plane.api.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data });
    }
    const pageBytes = 50_000;
    const pages = [];
    for await (const page of client.pages(`/api/v1/namespaces/${namespace}/configmaps`, { pageBytes }))
      pages.push(page);
    const namesOn = ({ items }) => items.map(({ metadata }) => metadata.name);
    expect(pages.flatMap(namesOn)).toEqual(names);
    expect(pages.filter((page) => JSON.stringify(page).length > pageBytes).map(namesOn)).toEqual([['f']]);
    expect(pages.length).toBeLessThan(names.length);
  });

  it('leaves a namespace alone while it cannot read a pod there, and follows the others', async () => {
    const [bad, good] = [await createNamespace(plane, 'enforce'), await createNamespace(plane, 'enforce')];
    const odd = (name) => plane.api.create(podIn(bad, { name, labels: { odd: 'true' } }));
    const [mended, deleted] = [await odd('mended'), await odd('deleted')];
    const { inventory, errors, warnings } = await inventoryWith({
      onPod(_before, after) {
        if (after?.labels.odd) throw new Error('odd');
      },
    });
    expect([inventory.modeOf(bad), inventory.modeOf(good)]).toEqual([undefined, 'enforce']);

    await plane.api.patch(mended, { metadata: { annotations: { note: 'still odd' } } });
    await waitFor('the next version', () => errors.length === 3);
    expect([new Set(errors), warnings]).toEqual([new Set(['internal']), [`${bad}/deleted`, `${bad}/mended`]]);

    await plane.api.patch(mended, { metadata: { labels: { odd: null } } });
    await waitFor('the mended pod', () => !inventory.state.podsOf(`${bad}/Pod/mended`)[0].labels.odd);
    expect([inventory.isCaughtUp(), inventory.modeOf(bad)]).toEqual([true, undefined]);
    await plane.api.delete(deleted);
    await waitFor('the namespace', () => inventory.modeOf(bad) === 'enforce');
    expect(inventory.state.podsIn(bad).map(({ name }) => name)).toEqual(['mended']);
  });

  it('knows which pods are on a node that it cannot read', async () => {
    const odd = await plane.api.create(node({ name: 'odd' }));
    const { inventory } = await inventoryWith({
      onNode() {
        throw new Error('odd');
      },
    });
    const knows = (node) => inventory.knowsNodesOf([{ node }]);
    expect([knows('odd'), knows('other')]).toEqual([false, true]);
    await plane.api.delete(odd);
    await waitFor('the node to go', () => knows('odd'));
  });

  it('takes a neighbour that it cannot read for unseen, in that namespace alone', async () => {
    const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    const definition = crd('elbv2.k8s.aws', 'TargetGroupBinding', { name: 'v1beta1', schema: { openAPIV3Schema } });
    await installCrds(plane, definition);
    const namespace = await createNamespace(plane);
    const binding = await plane.api.create({
      apiVersion: 'elbv2.k8s.aws/v1beta1',
      kind: 'TargetGroupBinding',
      metadata: { name: 'web', namespace },
      spec: 'no map',
    });
    const state = new ClusterState();
    const isCurrent = followNeighbours({ client, signal: untilTheEnd(), state, onChange() {} });
    await waitFor('the lists', isCurrent, { timeoutMs: 20_000 });
    const isUnseen = (where) => state.isDenied('targetgroupbindings', where);
    expect([isUnseen(namespace), isUnseen('default')]).toEqual([true, false]);
    await plane.api.delete(binding);
    await waitFor('it to go', () => !isUnseen(namespace));
  });

  it('audits, guards and hands back beside a mark whose time is a map', async () => {
    const marks = {
      generateName: 'web-5f-',
      labels: { [HELD_LABEL]: 'true' },
      annotations: { [HOLD_ANNOTATION]: '{"v":1,"needs":1,"since":{"toString":0}}' },
    };
    const pod = await plane.api.create(podIn(await createNamespace(plane), marks), { fieldManager: OWN_FIELD_MANAGER });
    const run = (...args) => runCli([...args, '--kubeconfig', plane.kubeconfig]);
    expect(await run('audit', '--cluster')).toMatchObject({ code: 0 });
    const guard = await startGuard(plane, { args: ['--dry-run'] });
    expect(await guard.metric('steadyroll_guard_errors_total{reason="internal"}')).toBeFalsy();
    expect(await run('guard', '--hand-back')).toMatchObject({ code: 0 });
    expect((await plane.api.get(pod)).metadata.labels).toEqual({ 'pod-template-hash': '5f' });
  });
});
