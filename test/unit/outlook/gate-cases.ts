/** Drains that went wrong in the field, and some that only look as if they would. Each drains node a, unless it says more. */
import { node } from '../../support/nodes.ts';
import { deployment, statefulSet } from '../../support/workloads.ts';
import { refusedByQuota } from '../objects.ts';

const selector = { matchLabels: { app: 'web' } };
const object = (kind, spec, name = 'web') => ({ kind, metadata: { name }, spec });
const budget = (spec, name?) => object('PodDisruptionBudget', { selector, ...spec }, name);
const ONE_OUT = budget({ maxUnavailable: 1 });
const counted = (each, expectedPods, currentHealthy, desiredHealthy) => ({
  ...each,
  status: { observedGeneration: 1, expectedPods, currentHealthy, desiredHealthy, disruptionsAllowed: 0 },
});

const calm = { readinessProbe: { tcpSocket: { port: 8080 } }, lifecycle: { preStop: { sleep: { seconds: 5 } } } };
const web = (replicas, pod = {}, container = {}, make = deployment) =>
  make({ replicas, pod, container: { ...calm, ...container } });
const ownedBy = (kind, apiVersion) => ({ ...web(1), kind, apiVersion });
const cores = (cpu) => ({ resources: { requests: { cpu } } });
const sized = (...cpus) => cpus.map((cpu, index) => ({ name: 'abc'[index], capacity: { cpu } }));
const zoned = (...zones) => zones.map((zone, index) => ({ name: 'abc'[index], zone }));
const ZONE = 'topology.kubernetes.io/zone';
const spread = (more) => ({
  topologySpreadConstraints: [{ topologyKey: ZONE, maxSkew: 1, labelSelector: selector, ...more }],
});

const claiming = (replicas) =>
  web(
    replicas,
    { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] },
    { volumeMounts: [{ name: 'v' }] },
  );
const IN_EAST = [
  object('PersistentVolumeClaim', { accessModes: ['ReadWriteOnce'], volumeName: 'disk' }, 'data'),
  object(
    'PersistentVolume',
    {
      nodeAffinity: {
        required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: ['east'] }] }] },
      },
    },
    'disk',
  ),
];
const SCRATCH = { volumes: [{ name: 'tmp', emptyDir: {} }] };

const DO_NOT_DISRUPT = { 'karpenter.sh/do-not-disrupt': 'true' };
const undisturbed = web(2);
undisturbed.spec.template.metadata.annotations = DO_NOT_DISRUPT;
const keptNode = node({ name: 'a' });
keptNode.metadata.annotations = DO_NOT_DISRUPT;
const by = (drainer) => ({ drain: { nodes: ['a'], drainer } });

const HELD = {
  defaults: { eviction: { holdSeconds: 90 } },
  isEnforced: true,
  isInstalled: true,
  holdService: { namespace: 'steadyroll', name: 'steadyroll' },
};
const byHash = object('Service', { selector: { app: 'web', 'pod-template-hash': 'new' } });
const refused = { ...web(1), status: { conditions: [refusedByQuota()] } };

const GATEKEEPER = {
  beside: [[deployment({ name: 'gate', replicas: 1 }), 'a']],
  near: [
    object('Service', { selector: { app: 'gate' } }, 'gate'),
    {
      ...object('ValidatingWebhookConfiguration', undefined, 'gate'),
      webhooks: [
        {
          name: 'gate.example.com',
          failurePolicy: 'Fail',
          clientConfig: { service: { namespace: 'shop', name: 'gate' } },
          rules: [{ apiGroups: [''], operations: ['CREATE'], resources: ['pods'] }],
        },
      ],
    },
  ],
};

const postgres = ownedBy('Cluster', 'postgresql.cnpg.io/v1');
const role = (name) => ({ 'cnpg.io/cluster': 'web', 'cnpg.io/instanceRole': name });
const roles = (index) => role(index === 0 ? 'primary' : 'replica');
const ofRole = (name) => budget({ selector: { matchLabels: role(name) }, minAvailable: 1 }, name);
const quota = (hard, used) => ({
  ...object('ResourceQuota', { hard: { pods: hard } }),
  status: { used: { pods: used } },
});
const VIP = {
  nodes: sized('3', '3', '2'),
  near: [ONE_OUT],
  beside: [[deployment({ name: 'vip', replicas: 1, pod: { priority: 9 }, container: cores(3) }), 'a']],
};
const POSTGRES = { near: [ofRole('primary'), ofRole('replica')] };

/** What it is; the workload and its pods; what is around it; its drain's outlook and codes; words of a message. */
// biome-ignore format: a table, one case a line
export const GATE_CASES = [
  ['two nodes at once', [web(2), 'a b'], { drain: { nodes: ['a', 'b'] } }, 'outage one-node', 'add a PodDisruptionBudget'],
  ['that under a budget that keeps no pod', [web(2), 'a b'], { drain: { nodes: ['a', 'b'] }, near: [budget({ maxUnavailable: 2 })] }, 'outage one-node', 'change the budget web'],
  ['full nodes', [web(1, {}, cores(2)), 'a'], { nodes: sized('2', '1', '1') }, 'outage one-replica nowhere-to-go', 'add a node before the drain'],
  ['room for each pod, and not for all', [web(3, {}, cores(2)), 'a a b'], { nodes: sized('4', '2', '3') }, 'lossy nowhere-to-go', 'insufficient cpu'],
  ['that under a budget', [web(3, {}, cores(2)), 'a a a'], { nodes: sized('6', '1', '3'), near: [ONE_OUT] }, 'stuck nowhere-to-go', 'its budget will wait'],
  ['a volume in a zone with no other node', [claiming(1), 'a'], { nodes: zoned('east', 'west'), near: IN_EAST }, 'outage one-replica nowhere-to-go', 'a node that can reach its volume'],
  ['pods that share a volume', [claiming(2), 'a a'], {}, 'outage one-node nowhere-to-go', 'volume v keeps them on one node, so plan for the gap'],
  ["the pool's only node", [web(1, { nodeSelector: { pool: 'x' } }), 'a'], { nodes: [{ name: 'a', labels: { pool: 'x' } }, 'b'] }, 'outage one-replica nowhere-to-go', 'nodeSelector'],
  ['a bare pod', [ownedBy('Pod', 'v1'), 'a'], {}, 'stuck bare-pod', 'with --force nothing replaces it'],
  ['an emptyDir', [web(2, SCRATCH), 'a b'], {}, 'lossy local-data', '--delete-emptydir-data'],
  ['that under cluster-autoscaler', [web(2, SCRATCH), 'a b'], by('cluster-autoscaler'), 'stuck not-safe-to-evict local-data', 'safe-to-evict'],
  ['a budget on a label that only the pods have', [web(2), 'a b', () => ({ role: 'leader' })], { near: [budget({ selector: { matchLabels: { role: 'leader' } }, maxUnavailable: 0 })] }, 'stuck budget-allows-nothing', 'maxUnavailable to 1'],
  ['2 of 3 replicas', [web(3), 'a b'], { near: [counted(ONE_OUT, 3, 2, 2)] }, 'stuck unready-pods-block', '2 of the 3'],
  ['the only pod, unready', [web(1), 'a!'], { near: [ONE_OUT] }, 'stuck unready-pods-block', 'AlwaysAllow'],
  ['an unready pod that the Eviction API lets go', [web(2), 'a! b'], { near: [ONE_OUT] }, 'safe', ''],
  ['that under Karpenter', [web(2), 'a! b'], { near: [ONE_OUT], ...by('karpenter') }, 'stuck unready-pods-block', '1 of the 2'],
  ['that under cluster-autoscaler', [web(2), 'a! b'], { near: [ONE_OUT], ...by('cluster-autoscaler') }, 'stuck unready-pods-block', '1 of the 2'],
  ['a hold', [web(1), 'a'], HELD, 'safe', ''],
  ['a hold whose webhook is down', [web(1), 'a'], { ...HELD, holdService: undefined }, 'outage one-replica', 'its only pod will be evicted'],
  ["a hold shorter than the probe's delay", [web(1, {}, { readinessProbe: { ...calm.readinessProbe, initialDelaySeconds: 120 } }), 'a'], HELD, 'outage one-replica', 'holdSeconds'],
  ['a hold behind a Service that selects by hash', [web(1), 'a'], { ...HELD, near: [byHash] }, 'outage one-replica', 'pod-template-hash'],
  ['a hold whose ReplicaSet is refused pods', [refused, 'a'], HELD, 'outage one-replica not-replaced', 'cannot create pods'],
  ['do-not-disrupt on a pod', [undisturbed, 'a b'], by('karpenter'), 'stuck do-not-disrupt', 'it has karpenter.sh/do-not-disrupt'],
  ['that on a node', [web(2), 'a b'], { ...by('karpenter'), nodes: [keptNode, 'b'] }, 'stuck do-not-disrupt', 'its node has'],
  ['that under kubectl', [undisturbed, 'a b'], {}, 'safe', ''],
  ['a toleration of every taint', [web(2, { tolerations: [{ operator: 'Exists' }] }), 'a b'], {}, 'stuck comes-back', 'can be put back'],
  ['a hard spread', [web(3, spread({})), 'a b c'], { nodes: zoned('x', 'y', 'z') }, 'lossy nowhere-to-go', 'topology spread'],
  ['minDomains', [web(3, spread({ minDomains: 3, nodeTaintsPolicy: 'Honor' })), 'a b c'], { nodes: zoned('x', 'y', 'z') }, 'lossy nowhere-to-go', 'topology spread'],
  ['a webhook whose own pods all go', [web(1), 'a'], GATEKEEPER, 'outage one-replica webhook-down', 'gate.example.com'],
  ['five under minAvailable: 2', [web(5, {}, {}, statefulSet), 'a a a b c'], { near: [budget({ minAvailable: 2 })] }, 'outage quorum', 'change the budget web'],
  ['an unreachable node', [web(2), 'a b'], { nodes: [{ ...node({ name: 'a' }), spec: { taints: [{ key: 'node.kubernetes.io/unreachable', effect: 'NoExecute' }] } }, 'b'] }, 'stuck node-unreachable', 'power it off'],
  ['a displaced pod of higher priority', [web(1, {}, cores(2)), 'b'], { nodes: sized('2', '2'), beside: [[deployment({ name: 'vip', replicas: 1, pod: { priority: 9 }, container: cores(2) }), 'a']] }, 'outage preempted', 'can preempt'],
  ["that in the whole cluster's outlook", [web(2, {}, cores(1)), 'b b'], { ...VIP, drain: undefined }, 'outage preempted', 'can preempt its pods'],
  ['that with pods on two nodes', [web(2, {}, cores(1)), 'b c'], { ...VIP, drain: undefined }, 'lossy preempted', 'can preempt some of its pods'],
  ['that with a pod on the drained node too', [web(3, {}, cores(1)), 'a b c'], { ...VIP, nodes: sized('4', '3', '2') }, 'stuck preempted', 'under the budget web'],
  ['that with room for it', [web(2, {}, cores(1)), 'b b'], { ...VIP, nodes: sized('3', '3', '3'), drain: undefined }, 'safe', ''],
  ['a pod that no node can take, under cluster-autoscaler', [web(1, { nodeSelector: { 'kubernetes.io/hostname': 'a' } }), 'a'], by('cluster-autoscaler'), 'stuck nowhere-to-go', 'will leave its node in place'],
  ['a StatefulSet that is one pod short already', [web(3, {}, {}, statefulSet), 'a b'], {}, 'outage quorum', '1 of its 3'],
  ['a quota that was lowered under its usage', [web(2), 'a a'], { near: [ONE_OUT, quota(1, 2)] }, 'stuck not-replaced', 'pods in the ResourceQuota web is over its limit'],
  ['a quota that is just full', [web(2), 'a a'], { near: [ONE_OUT, quota(2, 2)] }, 'safe', ''],
  ['a Service that selects only a later pod', [statefulSet({ replicas: 3 }), 'b a c', (index) => ({ role: index === 1 ? 'leader' : 'follower' })], { near: [object('Service', { selector: { role: 'leader' } })] }, 'lossy no-readiness-probe no-sleep', 'the Service web'],
  ['a Terminating pod with a finalizer', [web(2), 'a~ b c'], {}, 'stuck finalizer', 'example.com/backup'],
  ['that with an emptyDir', [web(2, SCRATCH), 'a~ b c'], {}, 'stuck finalizer local-data', 'example.com/backup'],
  ['a Job', [ownedBy('Job', 'batch/v1'), 'a b'], {}, 'lossy job-interrupted', 'wait for the Job'],
  ['CloudNativePG with three instances', [postgres, 'a b c', roles], POSTGRES, 'lossy switchover', 'will promote a replica'],
  ['that with a replica on the same node', [postgres, 'a a c', roles], POSTGRES, 'lossy switchover', 'promote a replica'],
  ['that with a replica that is not ready', [postgres, 'a b! c', roles], POSTGRES, 'stuck budget-allows-nothing', 'have every other pod ready'],
  ['CloudNativePG with one instance', [postgres, 'a', roles], POSTGRES, 'stuck budget-allows-nothing', 'ask for one in the Cluster'],
  ["an operator's pod, in the whole cluster's outlook", [ownedBy('Kafka', 'example.com/v1'), 'a'], { drain: undefined }, 'outage one-replica', 'ask for one in the Kafka'],
  ['a budget that selects no pod', [web(2), 'a b'], { drain: undefined, near: [budget({ selector: { matchLabels: { name: 'web' } }, maxUnavailable: 1 }, 'keep')] }, 'lossy budget-selects-nothing', 'the budget keep selects no pod'],
  ["one that is another's", [web(2), 'a b'], { drain: undefined, near: [budget({ selector: { matchLabels: { app: 'api' } }, maxUnavailable: 1 }, 'api')] }, 'lossy no-budget', 'add a PodDisruptionBudget'],
];
