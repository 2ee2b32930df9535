/** What must hold in any cluster, on clusters that are drawn from a seed. */
import { expect, it } from 'vitest';
import { DRAINERS } from '../../../src/model/drain/plan.ts';
import { rehearse, sparesNeeded } from '../../../src/model/drain/rehearse.ts';
import { fit } from '../../../src/model/fit.ts';
import { HOSTNAME_KEY, ZONE_KEY } from '../../../src/workload/names.ts';
import { budget, clusterOf, planOf, podOf, REQUIRED } from './drain-cluster.ts';

const SEEDS = Array.from({ length: 100 }, (_, index) => index + 1);
const EFFORT = 100;
const roll = { behavesLike: 'Deployment', desired: 2, minReadySeconds: 0, maxUnavailable: 0, revision: 'new' };
const HELD = { hold: { holdSeconds: 90, handBackSeconds: 60, maxReplicas: 3, roll } };

function draw(seed) {
  let last = Math.imul(seed, 0x9e3779b1);
  const oneOf = (...items) => {
    last = (Math.imul(last, 1_664_525) + 1_013_904_223) >>> 0;
    return items[Math.floor((last / 2 ** 32) * items.length)];
  };
  const names = [...'abcdef'].slice(0, oneOf(3, 4, 6));
  const apps = ['web', 'db', 'api', 'cache'];
  const pods = apps.flatMap((app) => {
    const term = { topologyKey: oneOf(HOSTNAME_KEY, ZONE_KEY), labelSelector: { matchLabels: { app } } };
    const spec = oneOf(
      {},
      { priority: 9 },
      { tolerations: [{ operator: 'Exists' }] },
      { affinity: { [oneOf('podAffinity', 'podAntiAffinity')]: { [REQUIRED]: [term] } } },
      { topologySpreadConstraints: [term] },
      { containers: [{ name: 'app', ports: [{ hostPort: 80 }] }] },
    );
    const options = { spec, cpu: oneOf(1, 2, 3), kind: oneOf('Deployment', 'Deployment', 'StatefulSet', 'DaemonSet') };
    return Array.from({ length: oneOf(1, 2, 4) }, (_, index) =>
      podOf(
        `${app}-${index}@${oneOf(...names)}:${oneOf('ready', 'ready', 'ready', 'unready', 'unschedulable')}`,
        options,
      ),
    );
  });
  const nodes = Object.fromEntries(names.map((name) => [name, { cpu: oneOf(4, 6), zone: oneOf('x', 'y') }]));
  const near = apps.filter(() => oneOf(true, false)).map((app) => budget(app, { maxUnavailable: 1 }));
  const drainer = oneOf('kubectl', ...DRAINERS);
  const plan = planOf({
    drain: oneOf('a', 'a,b', 'a b c'),
    comesBack: oneOf(true, false),
    spare: oneOf(0, 0, 1),
    drainer,
    addsNodes: drainer !== 'kubectl',
  });
  const workload = oneOf({}, HELD);
  return { state: clusterOf({ nodes, pods, near }), pods, plan, workloadOf: () => workload };
}

it('a rehearsal changes no answer of the cluster, nor of the next rehearsal', () => {
  for (const seed of SEEDS) {
    const { state, pods, plan, workloadOf } = draw(seed);
    const { nodes, placement } = state;
    const answers = () =>
      [...nodes.values()].map((node) => [
        node,
        { ...placement.usedOn(node.name).requests, cpu: placement.usedOn(node.name).requests.cpu ?? 0 },
        pods.map((pod) => fit(pod, placement)(node)),
      ]);
    const before = answers();
    const first = rehearse(state, plan, workloadOf, EFFORT);
    expect(answers(), `seed ${seed}`).toEqual(before);
    expect(rehearse(state, plan, workloadOf, EFFORT), `seed ${seed}`).toEqual(first);
  }
}, 60_000);

it('the sorted nodes give those that a scan of all nodes gives, after a rehearsal too', () => {
  for (const seed of SEEDS) {
    const { state, pods, plan, workloadOf } = draw(seed);
    rehearse(state, plan, workloadOf, 0);
    for (const pod of pods) {
      const fits = (node) => !fit(pod, state.placement)(node);
      const found = state.placement.findNodes(pod.needs, fits, 7, seed);
      expect(new Set(found), `seed ${seed}`).toEqual(new Set([...state.nodes.values()].filter(fits)));
    }
  }
}, 60_000);

it('the spare nodes that are asked for make room in every run of the rehearsal', () => {
  for (const seed of SEEDS) {
    const { state, plan: drawn, workloadOf } = draw(seed);
    // These make the drain as costly as a large one, which is played less often.
    const filler = podOf('filler-0@elsewhere');
    for (let index = 0; index < 1000; index++) state.addPod({ ...filler });
    const plan = { ...drawn, batches: [...drawn.batches, ['elsewhere']] };
    const pendingWith = (changes) =>
      rehearse(state, { ...plan, ...changes }, workloadOf)
        .incidents.filter(({ is }) => is === 'pending')
        .map(({ owner }) => owner);
    const more = sparesNeeded(state, plan, workloadOf);
    if (more === undefined) continue;
    expect(pendingWith({ addsNodes: true }), `seed ${seed}`).toEqual(
      expect.arrayContaining(pendingWith({ spare: plan.spare + more })),
    );
  }
}, 60_000);
