/** The replacement's deletion cost, when something else writes in the middle of a hand-back. No controller runs. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { connect } from '../../src/cluster/client.ts';
import { handAllBack } from '../../src/guard/hand-back.ts';
import { detachment } from '../../src/model/state/hold-mark.ts';
import { DELETION_COST_ANNOTATION, HELD_LABEL, OWN_FIELD_MANAGER, SURPLUS_COST } from '../../src/workload/names.ts';
import { podPath } from '../support/chart-drains.ts';
import { type ControlPlane, createNamespace, deployment, startControlPlane } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['control-plane'], 'a hand-back', () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await startControlPlane();
  });
  afterAll(() => plane?.stop());

  const newClient = () => connect({ kubeconfig: plane.kubeconfig });
  const costOf = async (pod) => (await plane.api.get(pod)).metadata.annotations?.[DELETION_COST_ANNOTATION];
  const isHeld = async (pod) => HELD_LABEL in (await plane.api.get(pod)).metadata.labels;

  async function midHold() {
    const namespace = await createNamespace(plane);
    const web = await plane.api.create(deployment({ namespace, replicas: 1 }));
    const { selector, template } = web.spec;
    const [apiVersion, kind, name] = ['apps/v1', 'ReplicaSet', 'web-5f'];
    const spec = { replicas: 1, selector, template };
    const { uid } = (await plane.api.create({ apiVersion, kind, metadata: { name, namespace }, spec })).metadata;
    const metadata = {
      namespace,
      generateName: `${name}-`,
      labels: { ...template.metadata.labels, 'pod-template-hash': '5f' },
      ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
    };
    const newPod = () => plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata, spec: template.spec });
    const [first, replacement] = [await newPod(), await newPod()];
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const held = await plane.api.patch(`${podPath(first)}/status`, { status });
    const patch = detachment(held, web, { since: 0, asked: 0, needs: 1 });
    await (await newClient()).patch(podPath(held), patch, OWN_FIELD_MANAGER);
    return { held, replacement };
  }

  /** Runs `meanwhile` just before each of its writes to the held pod. */
  async function handBackWith(held, meanwhile) {
    const client = await newClient();
    const patch = client.patch.bind(client);
    client.patch = async (path, ...rest) => {
      if (path === podPath(held)) await meanwhile();
      return patch(path, ...rest);
    };
    return handAllBack(client, expect.unreachable);
  }

  it('leaves the cost where another guard has handed the pod back', async () => {
    const { held, replacement } = await midHold();
    const other = await newClient();
    expect(await handBackWith(held, () => handAllBack(other, expect.unreachable))).toEqual([]);
    expect([await isHeld(held), await costOf(replacement)]).toEqual([false, SURPLUS_COST]);
  });

  it('removes the cost where the pod is gone', async () => {
    const { held, replacement } = await midHold();
    const results = await handBackWith(held, async () => {
      expect(await costOf(replacement)).toBe(SURPLUS_COST);
      await plane.api.delete(held);
    });
    expect(results).toEqual([]);
    expect(await costOf(replacement)).toBeUndefined();
  });

  it('removes the cost where the pod is still held', async () => {
    const { held, replacement } = await midHold();
    const costs = [];
    const results = await handBackWith(held, async () => {
      const round = costs.push(await costOf(replacement));
      await plane.api.patch(held, { metadata: { annotations: { note: `${round}` } } });
    });
    expect([results.length, new Set(costs)]).toEqual([1, new Set([SURPLUS_COST])]);
    expect([await isHeld(held), await costOf(replacement)]).toEqual([true, undefined]);
  });
});
