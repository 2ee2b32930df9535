/** Room that is taken in a drain by pods that it does not evict, or has not evicted yet. */
import { expect, it } from 'vitest';
import { rehearse, sparesNeeded } from '../../../src/model/drain/rehearse.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { condition, controlledBy } from '../objects.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const RUNS = { phase: 'Running', conditions: [condition('Ready', 'True', 900)] };
const WAITS = { phase: 'Pending', conditions: [condition('PodScheduled', 'False', 900, { reason: 'Unschedulable' })] };

/** A node is `[zone, cores]`. A pod is `[app, node, cores, spec]`, Pending with no node, and `agent` is a DaemonSet. */
function clusterOf(nodes: Record<string, unknown[]>, pods: unknown[][]) {
  const state = new ClusterState();
  for (const [name, [zone, cpu]] of Object.entries(nodes)) {
    const status = { allocatable: { cpu, pods: 9 } };
    state.nodes.set(name, nodeStateOf({ metadata: { name, labels: { zone } }, status }));
  }
  for (const [index, [app, nodeName, cpu, spec]] of pods.entries()) {
    const ownerReferences = controlledBy(app === 'agent' ? 'DaemonSet' : 'ReplicaSet', app);
    const pod = {
      metadata: { namespace: 'shop', name: `${app}-${index}`, labels: { app }, ownerReferences },
      spec: { nodeName, containers: [{ name: 'app', resources: { requests: { cpu } } }], ...spec },
      status: nodeName ? RUNS : WAITS,
    };
    state.addPod(podStateOf(pod, []));
  }
  return state;
}

const planOf = (batches, more = {}) => ({
  batches,
  comesBack: false,
  spare: 0,
  drainer: 'kubectl',
  addsNodes: false,
  ...more,
});
const met = (state, plan, kind) =>
  rehearse(state, plan, () => ({}))
    .incidents.filter(({ is }) => is === kind)
    .map(({ owner, isCertain }) => `${owner.split('/')[2]} ${isCertain ? 'will' : 'can'}`);

it("counts a DaemonSet's pod on each node that is added", () => {
  const pods = ['a', 'b'].flatMap((node) => [
    ['agent', node, 1],
    ['web', node, 1],
  ]);
  const state = clusterOf({ a: ['1', 2], b: ['1', 2] }, pods);
  expect(met(state, planOf([['a', 'b']], { spare: 1 }), 'pending')).toEqual(['web will']);
  expect(sparesNeeded(state, planOf([['a', 'b']]), () => ({}))).toBe(2);
});

it("gives a node that comes back to the DaemonSet's pod that was Pending for it", () => {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] }];
  const agent = ['agent', undefined, 1, { affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } }];
  const upgrade = (...pods) =>
    met(clusterOf({ a: ['1', 2], b: ['1', 2] }, pods), planOf([['a'], ['b']], { comesBack: true }), 'pending');
  expect(upgrade(['web', 'a', 2])).toEqual([]);
  expect(upgrade(['web', 'a', 2], agent)).toEqual(['web will']);
});

it('lets a Pending pod take the spare node first, where it may turn ready', () => {
  const state = clusterOf({ a: ['1', 1] }, [
    ['web', 'a', 1],
    ['web', undefined, 1],
  ]);
  const plan = planOf([['a']], { spare: 1 });
  expect([met(state, plan, 'pending'), met(state, plan, 'dark')]).toEqual([['web will'], ['web can']]);
});

it('gives no room to a pod that the scheduler refuses for a reason that we do not see', () => {
  const state = clusterOf({ a: ['1', 1], b: ['1', 1] }, [
    ['web', 'a', 1],
    ['unbound', undefined, 1],
  ]);
  expect(met(state, planOf([['a']], { comesBack: true }), 'pending')).toEqual([]);
});

it('may place a pod beside a partner that is not evicted yet, and so in the way of another', () => {
  const beside = {
    podAffinity: { [REQUIRED]: [{ topologyKey: 'zone', labelSelector: { matchLabels: { app: 'db' } } }] },
  };
  const state = clusterOf({ a: ['1', 4], b: ['1', 1], c: ['2', 3] }, [
    ['db', 'a', 2],
    ['follower', 'a', 1, { affinity: beside }],
    ['web', 'a', 1, { nodeSelector: { zone: '1' } }],
  ]);
  expect(met(state, planOf([['a']]), 'pending')).toEqual(['web can']);
});

it('lets a StatefulSet create its missing pods, once the one that it waited for is ready', () => {
  const state = clusterOf({ a: ['1', 1] }, [
    ['db', undefined, 1],
    ['web', 'a', 1],
  ]);
  const pending = (replicas) => {
    const workloadOf = (owner) => (owner.endsWith('db') ? { podManagement: 'OrderedReady', replicas } : {});
    return rehearse(state, planOf([['a']], { spare: 2 }), workloadOf).incidents.filter(({ is }) => is === 'pending');
  };
  expect(pending(1)).toEqual([]);
  expect(pending(2)).toMatchObject([{ pod: 'web-1', isCertain: false }]);
});
