/** Whose pods a displaced pod of higher priority may preempt. The pod vip-0 needs two cores, and kubectl drains its node a. */
import { expect, it } from 'vitest';
import { HOSTNAME_KEY, ZONE_KEY } from '../../../src/workload/names.ts';
import { budget, met, podOf, podsOf, REQUIRED } from './drain-cluster.ts';

const apartFrom = (app, topologyKey = HOSTNAME_KEY) => ({
  affinity: { podAntiAffinity: { [REQUIRED]: [{ topologyKey, labelSelector: { matchLabels: { app } } }] } },
});
const onPort = (hostPort) => ({ containers: [{ name: 'app', ports: [{ containerPort: 80, hostPort }] }] });
const spreadOver = (app) => ({
  topologySpreadConstraints: [
    {
      topologyKey: HOSTNAME_KEY,
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app } },
    },
  ],
});
const ranked = (text, priority, spec = {}, cpu = 1) => podsOf(text, { cpu, spec: { priority, ...spec } });
const vip = (spec = {}, text = 'vip-0@a') => ranked(text, 9, spec, 2);
const FULL = { a: 4, b: 2, c: 2 };
const ROOMY = { a: 4, b: 9 };
const ALL = ['low-0 preempted on a'];
const SOME = ['low-0 partly-preempted on a'];
const IN_ZONE = { a: { zone: '1' }, b: { cpu: 2, zone: '1' } };
const LATER = {
  nodes: { a: 2, b: 4, c: 0, d: 0, e: { taints: ['gpu'] } },
  drain: 'a c,d,e',
  comesBack: true,
  pods: [vip(), 'job-0@b db-0@b', ranked('pin-0@b', 0, { nodeSelector: { [HOSTNAME_KEY]: 'b' } }), 'low-0@b'],
  near: ['db', 'pin', 'low'].map((app) => budget(app, { minAvailable: 1 })),
};

// biome-ignore format: a table
it.each([
  ['all the pods on one node', { nodes: { a: 4, b: 2 }, pods: [vip(), 'low-0@b low-1@b'] }, ALL],
  ['some of those on two nodes', { nodes: FULL, pods: [vip(), 'low-0@b low-1@c'] }, SOME],
  ['all of those, with a second preemptor', { nodes: FULL, pods: [vip({}, 'vip-0@a vip-1@a'), 'low-0@b low-1@c'] }, ALL],
  ['some of those, where the second has no higher priority', { nodes: FULL, pods: [vip(), ranked('big-0@a', 0, {}, 2), 'low-0@b low-1@c'] }, ['big-0 preempted on a', ...SOME]],
  ['all that are ready', { nodes: FULL, pods: [vip(), 'low-0@b low-1@c:unready'] }, ALL],
  ['all but the one that the drain is replacing', { nodes: { a: 4, b: 1, c: 1 }, pods: [vip(), 'low-1@b low-0@a'] }, ALL],
  ['all, where a victim may preempt in turn', { nodes: FULL, pods: [vip(), ranked('mid-0@b', 5), 'low-0@b low-1@c'] }, ['mid-0 preempted on a', ...ALL]],
  ['some, where that victim never preempts', { nodes: FULL, pods: [vip(), ranked('mid-0@b', 5, { preemptionPolicy: 'Never' }), 'low-0@b low-1@c'] }, ['mid-0 preempted on a', ...SOME]],
  ['the pods that only the higher of two preemptors outranks', { nodes: { a: 4, b: 1 }, pods: [ranked('mid-0@a', 5), vip(), ranked('low-0@b', 5), ranked('idle-0@gone', 0)] }, ['mid-0 preempted on a', ...ALL]],
  ['all of those on two nodes, where more nodes are drained later', { nodes: { ...FULL, d: 0 }, drain: 'a d', pods: [vip(), 'low-0@b low-1@c'] }, ALL],
  ['a pod whose budget then blocks this node', { nodes: { a: 4, b: 1 }, pods: [vip(), 'low-1@b low-0@a', ranked('db-0@a', 9, { preemptionPolicy: 'Never' })], near: ['low', 'db'].map((app) => budget(app, { minAvailable: 0 })) }, [...ALL, 'low-0 budget-preempted blocks a']],
  ['a pod whose budget blocks nothing, since it has no pod to evict', { nodes: { a: 4, b: 1 }, pods: [vip(), 'low-0@b'], near: [budget('low', { minAvailable: 1 })] }, ALL],
  ['pods whose budgets then block each later node that they may move to', LATER, ['job-0 preempted on a', 'db-0 preempted on a', 'pin-0 preempted on a', ...ALL, 'db-0 budget-preempted blocks a', 'low-0 budget-preempted blocks a', 'db-0 budget-preempted blocks c', 'db-0 budget-preempted blocks d']],
  ['those that a later preemptor of lower priority does not outrank', { nodes: { a: 4, b: 1 }, pods: [vip(), ranked('mid-0@a', 5, {}, 2), ranked('low-0@b', 5), ranked('idle-0@gone', 0)] }, ['mid-0 preempted on a', ...ALL]],
  ['only those on a node that it may use', { nodes: { a: 4, b: 1, c: { taints: ['gpu'] } }, pods: [vip(), 'low-0@b db-0@c'] }, ALL],
  ['none where it fits', { nodes: ROOMY, pods: [vip(), 'low-0@b'] }, []],
  ['none on a node that its own kind keeps it off', { nodes: ROOMY, pods: [vip(apartFrom('vip'), 'vip-0@a vip-1@b'), 'low-0@b'] }, []],
  ['the pod that it keeps apart from', { nodes: ROOMY, pods: [vip(apartFrom('low')), 'low-0@b'] }, ALL],
  ['none for a pod of its own priority that it keeps apart from', { nodes: ROOMY, pods: [vip(apartFrom('peer')), ranked('top-0@a', 20, { nodeSelector: { no: 'where' } }), ranked('peer-0@b', 9), 'low-0@b'] }, []],
  ['the pod that keeps apart from it', { nodes: ROOMY, pods: [vip(), ranked('low-0@b', 0, apartFrom('vip'))] }, ALL],
  ['the pods that its spread counts', { nodes: ROOMY, pods: [vip(spreadOver('low')), 'low-0@b low-1@b'] }, ALL],
  ['the pod that has its host port', { nodes: ROOMY, pods: [vip(onPort(80)), ranked('low-0@b', 0, onPort(80))] }, ALL],
  ['none that has another port', { nodes: ROOMY, pods: [vip(onPort(80), 'vip-0@a vip-1@b'), ranked('low-0@b', 0, onPort(81))] }, []],
  ['none that has its port on a node that it may not use', { nodes: { a: 4, b: { taints: ['gpu'] } }, pods: [vip(onPort(80)), ranked('low-0@b', 0, onPort(80))] }, []],
  ['them before an autoscaler has added a node', { nodes: { a: 4, b: 2 }, addsNodes: true, pods: [vip(), 'low-0@b'] }, ALL],
  ['them while it waits for the node that is added for another pod', { nodes: { a: 4, b: 1 }, addsNodes: true, pods: [ranked('big-0@a', 9, { preemptionPolicy: 'Never' }, 2), vip(), 'low-0@b'] }, ALL],
  ['them in the zone of the node that it gets in the end', { nodes: IN_ZONE, addsNodes: true, pods: [vip(apartFrom('vip', ZONE_KEY)), 'low-0@b'] }, ALL],
  ['none where it fits without the added node', { nodes: { a: 9, b: 3 }, addsNodes: true, pods: [podOf('big-0@a', { cpu: 4 }), vip(), 'low-0@b'] }, []],
  ['none where a spare node is there first', { nodes: { a: 4, b: 2 }, spare: 1, pods: [vip(), 'low-0@b'] }, []],
  ['none where Karpenter has the node ready first', { drainer: 'karpenter', nodes: { a: 4, b: 2 }, addsNodes: true, pods: [vip(), 'low-0@b'] }, []],
])('it can preempt %s', (_, given, expected) => {
  expect(met(given).filter((line) => line.includes('preempted'))).toEqual(expected);
});
