/** One play of a drain. A pod asks for one core, the nodes a and b have four, and kubectl drains a, unless a row says more. */
import { describe, expect, it } from 'vitest';
import { HOSTNAME_KEY, ZONE_KEY } from '../../../src/workload/names.ts';
import { budget, claim, met, played, podOf, podsOf, service } from './drain-cluster.ts';

const FULL = '1 node: cordoned; 1 node: insufficient cpu';
const TIGHT = { a: 4, b: 1 };
const THREE = { a: 4, b: 4, c: 4 };
const GONE = { a: { taints: ['node.kubernetes.io/unreachable'] }, b: 4 };
const TOLERANT = { spec: { tolerations: [{ operator: 'Exists' }] } };
const inZone = (zone) => ({ spec: { nodeSelector: { [ZONE_KEY]: zone } } });
const members = (text, options = {}) => podsOf(text, { kind: 'StatefulSet', ...options });
const [ORDERED, PARALLEL] = ['OrderedReady', 'Parallel'].map((podManagement) => ({ db: { podManagement } }));
const ONE_AT_A_TIME = [budget('web', { maxUnavailable: 1 })];
const meets = (_, given, expected) => expect(met(given)).toEqual(expected);

describe('evictions', () => {
  // biome-ignore format: a table
  it.each([
    ['the only pod', { pods: 'web-0@a' }, ['web-0 dark on a']],
    ['one of two', { pods: 'web-0@a web-1@b' }, []],
    ['both at once', { pods: 'web-0@a web-1@a' }, ['web-1 dark on a']],
    ['the only ready pod', { pods: 'web-0@a web-1@b:unready' }, ['web-0 dark on a']],
    ['a pod that served nothing', { pods: 'web-0@a:unready' }, []],
    ['a pod twice, which is told once', { pods: 'web-0@a', drain: 'a b', comesBack: true }, ['web-0 dark on a']],
    ['no pod of a DaemonSet', { pods: podsOf('agent-0@a', { kind: 'DaemonSet' }) }, []],
    ['a bare pod, which nothing replaces', { nodes: { a: 4 }, pods: podsOf('tool@a', { kind: 'Pod' }) }, ['tool bare blocks a']],
    ['a bare pod by Karpenter', { drainer: 'karpenter', pods: podsOf('tool@a', { kind: 'Pod' }) }, ['tool bare on a']],
    ['from a node whose kubelet is gone', { nodes: GONE, pods: 'web-0@a web-1@b' }, ['web-0 unreachable blocks a']],
    ['beside a pod that waits for a finalizer', { pods: ['web-0@a:terminating', { ...podOf('db-0@a'), trouble: { is: 'terminating', detail: 'example.com/backup' } }] }, ['db-0 finalizer blocks a: example.com/backup']],
    ['from such a node, once its pods are Terminating', { nodes: GONE, pods: ['web-0@a:terminating web-1@b web-2@b:terminating db-0@a:failed', podOf('agent-0@a:terminating', { kind: 'DaemonSet' })] }, ['web-0 unreachable blocks a']],
    ['by an autoscaler, which does not wait for those', { drainer: 'karpenter', nodes: GONE, pods: 'web-0@a:terminating web-1@b' }, []],
    ['past a Terminating pod whose kubelet is there', { pods: 'web-0@a:terminating web-1@b' }, []],
    ['one of three members', { pods: members('db-0@a db-1@b db-2@b'), workloads: PARALLEL }, []],
    ['two of three members', { pods: members('db-0@a db-1@a db-2@b'), workloads: PARALLEL }, ['db-1 minority on a: 1 of its 3']],
    ['one of three members, of which one is missing', { pods: members('db-0@a db-1@b'), workloads: { db: { podManagement: 'Parallel', replicas: 3 } } }, ['db-0 minority on a: 1 of its 3']],
    ['one of two members', { pods: members('db-0@a db-1@b'), workloads: PARALLEL }, []],
    ["two of a Deployment's three", { pods: 'web-0@a web-1@a web-2@b' }, []],
    ['nothing from a node that an autoscaler leaves alone', { drainer: 'karpenter', pods: ['web-0@a', podOf('job-0@a', { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } })] }, ['job-0 opt-out blocks a: it has karpenter.sh/do-not-disrupt']],
  ])('evicts %s', meets);

  it('counts the pods of each batch, with those that an earlier one moved there', () => {
    expect(played({ pods: 'web-0@a web-1@b', drain: 'a b a', comesBack: true }).evictions).toEqual([1, 2, 2]);
  });
});

describe('budgets', () => {
  const FAILED = { status: { conditions: [{ reason: 'SyncFailed' }] } };
  const STRICT = [budget('web', { minAvailable: '100%' })];

  // biome-ignore format: a table
  it.each([
    ['lets pods go one by one', { pods: 'web-0@a web-1@a', near: ONE_AT_A_TIME }, []],
    ['allows none, on each node', { pods: 'web-0@a web-1@b', near: STRICT, drain: 'a b' }, ['web-0 budget-strict blocks a', 'web-1 budget-strict blocks b']],
    ['keeps an autoscaler from starting', { drainer: 'karpenter', pods: 'web-0@a db-0@a', near: STRICT }, ['web-0 budget-strict blocks a']],
    ["protects no pod that tolerates Karpenter's taint", { drainer: 'karpenter', pods: podsOf('web-0@a web-1@a', TOLERANT), near: STRICT }, ['web-1 dark on a']],
    ['is not needed where such a pod ends only after its sibling has moved', { drainer: 'karpenter', pods: [podOf('web-0@a', TOLERANT), 'web-1@a'] }, []],
    ['overlaps another', { pods: 'web-0@a web-1@b', near: [...ONE_AT_A_TIME, budget('web', { name: 'too', minAvailable: 0 })] }, ['web-0 budgets-overlap blocks a']],
    ['cannot count', { pods: 'web-0@a web-1@b', near: [budget('web', { maxUnavailable: 1 }, FAILED)] }, ['web-0 budget-uncountable blocks a']],
    ['is spent on an unready pod', { pods: 'web-0@a web-1@b:unready', near: ONE_AT_A_TIME }, ['web-0 budget-unready blocks a']],
    ['waits for a replacement with no node', { nodes: { a: 4, b: 0 }, pods: 'web-0@a web-1@a', near: ONE_AT_A_TIME }, [`web-0 pending on a: ${FULL}`, 'web-1 budget-waits blocks a']],
    ["does not wait for another budget's replacement", { nodes: TIGHT, pods: 'web-0@a web-1@b:unready db-0@a', near: [...ONE_AT_A_TIME, budget('db', { minAvailable: 0 })] }, ['db-0 dark on a', `db-0 pending on a: ${FULL}`, 'web-0 budget-unready blocks a']],
    ['does not blame the drain for a pod that was Pending before', { nodes: { a: 1 }, comesBack: true, pods: ['web-0@a', podOf('web-1@a:unschedulable', { cpu: 2 })], near: ONE_AT_A_TIME }, ['web-0 budget-unready blocks a']],
    ['stays spent when an unready pod is replaced by another', { pods: 'web-0@a:unready web-1@a', near: ONE_AT_A_TIME }, ['web-1 budget-unready blocks a']],
    ['opens when the replacement of an unready pod turns ready', { pods: 'web-0@a:unready web-1@a', near: ONE_AT_A_TIME, choices: { turnsReady: () => true } }, []],
  ])('a budget that %s', meets);
});

describe('replacements', () => {
  const PAIR = 'web-0@a web-1@b';
  const LOW = ['low-0@b', podOf('agent-0@b', { kind: 'DaemonSet' }), podOf('peer-0@b', { spec: { priority: 9 } })];
  const urgent = (spec) => ({
    nodes: { a: 4, b: 4 },
    pods: [podsOf(PAIR, { spec: { priority: 9, ...spec } }), ...LOW],
  });
  const HOST = { [HOSTNAME_KEY]: 'short' };
  const onLabelled = (value) => ({
    nodes: { a: { labels: { ...HOST, 'example.com/node': value } } },
    pods: podsOf('web-0@a:unready', { spec: { nodeSelector: { 'example.com/node': value } } }),
    addsNodes: true,
  });
  const NO_SUCH_LABEL = 'web-0 pending on a: 1 node: cordoned';
  const afterFirst = (text, changes = {}) => ({
    nodes: { a: 4, b: 9, c: GONE.a },
    pods: [{ ...members(text)[0], ...changes }, members('db-1@a db-2@b db-3@b db-4@b')],
    workloads: ORDERED,
  });
  const FINALIZED = { trouble: { is: 'terminating', detail: 'example.com/backup' } };
  const AWAITS_FIRST = 'db-1 refused on a: its controller waits for the pod db-0 to be ready';
  const ZONES = { a: { zone: '1' }, b: { zone: '1' }, c: { zone: '2' } };

  // biome-ignore format: a table
  it.each([
    ['finds no room', { nodes: TIGHT, pods: PAIR }, [`web-0 pending on a: ${FULL}`]],
    ['gets a node from the autoscaler', { nodes: TIGHT, pods: PAIR, addsNodes: true }, []],
    ['gets a node from Karpenter, after its own has ended', { drainer: 'karpenter', nodes: TIGHT, pods: podsOf(PAIR, TOLERANT), addsNodes: true }, []],
    ['gets a spare node besides one that is called new-node-1', { nodes: { a: 1, 'new-node-1': 1 }, spare: 1, pods: 'web-0@a web-1@new-node-1' }, []],
    ['returns to a node whose hostname label is not its name', { nodes: { a: { labels: HOST }, b: 4 }, drain: 'a b', comesBack: true, pods: [podOf('web-0@a', { spec: { nodeSelector: HOST } }), 'web-1@b'] }, ['web-0 pending on a: 1 node: cordoned; 1 node: excluded by its nodeSelector or node affinity']],
    ['fits nowhere, so an autoscaler evicts nothing from that node', { drainer: 'cluster-autoscaler', nodes: THREE, drain: 'a,b', pods: [podOf('web-0@a', inZone('9')), 'db-0@a job-0@b'], addsNodes: true }, ['web-0 pending blocks a: 2 nodes: untolerated taint ToBeDeletedByClusterAutoscaler; 1 node: excluded by its nodeSelector or node affinity', 'job-0 dark on b']],
    ['is refused, which an autoscaler cannot know beforehand', { drainer: 'karpenter', pods: PAIR, workloads: { web: { whyNoPods: 'no' } } }, ['web-0 refused on a: no']],
    ["gets no node with the old one's name in a label", onLabelled('a'), [NO_SUCH_LABEL]],
    ["gets no node with the old one's hostname in a label", onLabelled('short'), [NO_SUCH_LABEL]],
    ['gets a node with its other labels', onLabelled('blue'), []],
    ['gets no node that it would not fit on', { nodes: TIGHT, pods: podsOf(PAIR, inZone('9')), addsNodes: true }, ['web-0 pending on a: 1 node: cordoned; 1 node: excluded by its nodeSelector or node affinity']],
    ['gets a spare node in each zone first', { nodes: ZONES, drain: 'a,b,c', spare: 2, pods: podsOf('web-0@c:unready', inZone('2')) }, []],
    ['is ready on the node that came back before the next goes', { nodes: { a: 1, b: 1 }, pods: PAIR, drain: 'a b', comesBack: true }, [`web-0 pending on a: ${FULL}`]],
    ['has no node that comes back', { nodes: { a: 1, b: 1 }, pods: PAIR, drain: 'a b' }, [`web-0 pending on a: ${FULL}`, 'web-1 dark on b']],
    ['tolerates the cordon', { pods: podsOf(PAIR, TOLERANT) }, ['web-0 comes-back blocks a']],
    ["tolerates cluster-autoscaler's taint", { drainer: 'cluster-autoscaler', pods: podsOf(PAIR, TOLERANT) }, ['web-0 comes-back on a']],
    ['names its node', { pods: PAIR, workloads: { web: { nodeName: 'a' } } }, ['web-0 comes-back blocks a']],
    ['has another scheduler', { pods: podsOf(PAIR, { spec: { schedulerName: 'gang' } }) }, ['web-0 unknown on a: the scheduler gang places it']],
    ['is none, since the pod was Pending before', { nodes: { a: 1 }, spare: 2, pods: ['db-0@a:unready', podOf('web-0@a:unschedulable', { spec: { schedulerName: 'gang' } })] }, []],
    ['comes after a pod that the scheduler has not tried yet', { nodes: { a: 1, b: 1 }, comesBack: true, pods: ['web-0@a:unready', podOf('late-0@a:unstarted', { spec: { nodeName: undefined } })] }, [`web-0 pending on a: ${FULL}`]],
    ['is refused', { pods: PAIR, workloads: { web: { whyNoPods: 'its controller cannot create pods' } } }, ['web-0 refused on a: its controller cannot create pods']],
    ['preempts', urgent({}), [`web-0 pending on a: ${FULL}`, 'low-0 preempted on a']],
    ['preempts none of its own priority, beside one that may', { nodes: { a: 2, b: { cpu: 1, labels: { pool: 'b' } } }, pods: [podOf('web-0@a', { spec: { priority: 9, nodeSelector: { pool: 'a' } } }), 'db-0@a low-0@b'] }, ['web-0 dark on a', 'db-0 dark on a', 'web-0 pending on a: 1 node: cordoned; 1 node: excluded by its nodeSelector or node affinity', `db-0 pending on a: ${FULL}`]],
    ['preempts none on a node that is gone', { nodes: { a: 1 }, pods: [podOf('web-0@a', { spec: { priority: 9 } }), 'low-0@gone'] }, ['web-0 dark on a', 'web-0 pending on a: 1 node: cordoned']],
    ['preempts pods that the drain has moved', { nodes: { a: 4, b: 2, c: 4, d: 0 }, drain: 'a,c', pods: ['low-0@a low-1@a', podsOf('web-0@c web-1@d', { cpu: 2, spec: { priority: 9 } })], near: [budget('low', { maxUnavailable: 1 })] }, ['web-0 pending on c: 2 nodes: cordoned; 2 nodes: insufficient cpu', 'low-0 preempted on c', 'low-1 budget-preempted blocks a']],
    ['never preempts', urgent({ preemptionPolicy: 'Never' }), [`web-0 pending on a: ${FULL}`]],
    ['preempts on no node that it cannot use', { ...urgent({}), nodes: { a: 4, b: { taints: ['gpu'] } } }, ['web-0 pending on a: 1 node: cordoned; 1 node: untolerated taint gpu']],
    ['preempts nothing while it is refused', { ...urgent({}), workloads: { web: { whyNoPods: 'its controller cannot create pods' } } }, ['web-0 refused on a: its controller cannot create pods']],
    ['waits for an earlier member', { pods: members('db-0@b:unready db-1@a db-2@b db-3@b db-4@c'), nodes: THREE, workloads: ORDERED }, ['db-1 refused on a: its controller waits for the pod db-0 to be ready']],
    ['waits for no earlier member under Parallel', { pods: members('db-0@b:unready db-1@a db-2@b db-3@b db-4@c'), nodes: THREE, workloads: PARALLEL }, []],
    ['waits for an earlier member on a node whose kubelet is gone', afterFirst('db-0@c:terminating'), [AWAITS_FIRST]],
    ['waits for no earlier member that is about to end', afterFirst('db-0@b:terminating'), []],
    ['waits for no earlier member whose node is deleted', afterFirst('db-0@gone:terminating'), []],
    ['waits for no earlier member that is ready on such a node', afterFirst('db-0@c'), []],
    ['waits for no later member on such a node', afterFirst('db-9@c:terminating'), []],
    ['may wait for an earlier member with a finalizer', afterFirst('db-0@b', FINALIZED), [AWAITS_FIRST]],
    ['may not wait for it', { ...afterFirst('db-0@b', FINALIZED), choices: { turnsReady: () => true } }, []],
    ['waits for no later member', { pods: members('db-0@b db-1@a db-2@b:unready db-3@b db-4@c'), nodes: THREE, workloads: ORDERED }, []],
    ['goes to the emptiest node', { nodes: THREE, pods: PAIR, drain: 'a b' }, []],
    ['may go to its sibling, on a node that is drained later', { nodes: THREE, pods: PAIR, drain: 'a b', choices: { prefersWorstNode: true } }, ['web-0 dark on b']],
    ['may go back where it is tolerated', { nodes: THREE, pods: [podsOf(PAIR, TOLERANT), podOf('agent-0@a', { kind: 'DaemonSet' })], choices: { prefersWorstNode: true } }, ['web-0 comes-back blocks a']],
  ])('a replacement that %s', meets);

  it.each([
    [{ addsNodes: true }, 1],
    [{ addsNodes: true, spare: 1 }, 0],
    [{}, 0],
  ])('with %j, adds %d nodes besides the spare ones', (plan, expected) => {
    expect(played({ nodes: TIGHT, pods: 'web-0@a web-1@a web-2@b', ...plan }).addedNodes).toBe(expected);
  });

  const nodesOf = (count, optionsOf) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`n${index}`, optionsOf(index)]));

  it.each([0, 7, 60, 107, 119])('finds the one node of 120 with room, at place %d', (roomy) => {
    const nodes = nodesOf(120, (index) => Number(index === roomy));
    expect(met({ nodes: { ...nodes, a: 4 }, pods: 'web-0@a:unready' })).toEqual([]);
  });

  it.each([
    ['all of 20', 20, () => 1, 20],
    ['24 of 200', 200, () => 1, 24],
  ])('chooses among %s nodes', (_, count, coresOf, expected) => {
    let offered = [];
    const pick = (nodes) => {
      offered = nodes;
      return nodes[0];
    };
    played({ nodes: { a: 4, ...nodesOf(count, coresOf) }, pods: 'web-0@a', choices: { pick } });
    expect(new Set(offered).size).toBe(expected);
  });
});

describe('webhooks', () => {
  const gate = (more = {}) => ({
    kind: 'ValidatingWebhookConfiguration',
    webhooks: [
      {
        name: 'gate.example',
        rules: [{ apiGroups: [''], operations: ['CREATE'], resources: ['pods'] }],
        clientConfig: { service: { namespace: 'shop', name: 'gate' } },
        ...more,
      },
    ],
  });
  const only = (key, value) => ({ matchLabels: { [key]: value } });
  const DARK = 'gate-0 dark on a';
  const DOWN = 'gate-0 webhook-down on a: gate.example';

  // biome-ignore format: a table
  it.each([
    ['loses its only pod', { pods: 'gate-0@a web-0@b', near: [gate(), service('gate')] }, [DARK, DOWN]],
    ['comes after one that is not called', { pods: 'gate-0@a', near: [{ ...gate({ objectSelector: only('app', 'other') }), metadata: { name: 'first' } }, gate(), service('gate')] }, [DARK, DOWN]],
    ['keeps a pod', { pods: 'gate-0@a gate-1@b', near: [gate(), service('gate')] }, []],
    ['keeps only a pod that its Service leaves out', { pods: [podOf('gate-0@a', { labels: { role: 'leader' } }), 'gate-1@b'], near: [gate(), service('gate', { role: 'leader' })] }, [DOWN]],
    ['has a Service with no selector', { pods: 'gate-0@a', near: [gate(), service('gate', {})] }, [DARK]],
    ['has no Service', { pods: 'web-0@a web-1@b', near: [gate()] }, ['web-0 refused on a: the admission webhook gate.example calls the Service shop/gate, which does not exist']],
    ['has a Service that we may not list', { pods: 'web-0@a web-1@b', near: [gate()], denied: ['services'] }, []],
    ['selects the namespace', { pods: 'gate-0@a', near: [gate({ namespaceSelector: only('kubernetes.io/metadata.name', 'shop') }), service('gate')] }, [DARK, DOWN]],
    ['selects other namespaces', { pods: 'gate-0@a', near: [gate({ namespaceSelector: only('team', 'other') }), service('gate')] }, [DARK]],
    ['selects other pods', { pods: 'gate-0@a', near: [gate({ objectSelector: only('app', 'other') }), service('gate')] }, [DARK]],
    ['goes down after a pod was created', { nodes: { a: 1, b: 2 }, drain: 'a b', pods: 'web-0@a:unready gate-0@b db-0@b', near: [gate({ objectSelector: only('app', 'web') }), service('gate')] }, [`web-0 pending on a: ${FULL}`, 'gate-0 dark on b', 'db-0 dark on b', 'gate-0 pending on b: 2 nodes: cordoned', 'db-0 pending on b: 2 nodes: cordoned']],
  ])('a webhook that %s', meets);
});

describe('volumes', () => {
  const sharing = (mode, text) => ({
    nodes: THREE,
    pods: podsOf(text, { claim: 'data' }),
    near: [claim('data', mode)],
  });
  const IN_USE = 'web-0 volume-in-use on a: data';
  const besideKept = (options, namespace = 'shop') => ({
    nodes: THREE,
    pods: [podOf('web-0@a', { namespace, claim: 'data' }), podOf('web-1@b', { namespace }), podOf('db-0@a', options)],
    near: [budget('db', { minAvailable: 1 })],
  });
  const KEPT = 'db-0 budget-strict blocks a';

  // biome-ignore format: a table
  it.each([
    ['moves with its only pod', sharing('ReadWriteOnce', 'web-0@a'), ['web-0 dark on a']],
    ['stays with a sibling on another node', sharing('ReadWriteOnce', 'web-0@a web-1@b'), [IN_USE]],
    ['is shared on one node', { ...sharing('ReadWriteOnce', 'web-0@a web-1@b'), nodes: { a: 4, b: 4 } }, []],
    ['is for one pod', { ...sharing('ReadWriteOncePod', 'web-0@a web-1@b'), nodes: { a: 4, b: 4 } }, [IN_USE]],
    ['is for every node', sharing('ReadWriteMany', 'web-0@a web-1@b'), []],
    ['stays with a pod of another workload', besideKept({ claim: 'data' }), [IN_USE, KEPT]],
    ['goes with a pod of another workload', { nodes: THREE, pods: podsOf('web-0@a:unready db-0@a:unready', { claim: 'data' }) }, ['db-0 volume-in-use on a: data']],
    ['is free again once that pod is evicted too', { nodes: { a: 2, b: 2, c: 2 }, drain: 'a b', pods: podsOf('web-0@a:unready', { claim: 'data' }) }, []],
    ['is not that of the pod that stays', besideKept({ claim: 'other' }), [KEPT]],
    ['has a namesake in another namespace', besideKept({ claim: 'data' }, 'other'), [KEPT]],
    ['is for one pod, which moves', sharing('ReadWriteOncePod', 'web-0@a'), ['web-0 dark on a']],
  ])('a volume that %s', meets);
});

describe('CloudNativePG', () => {
  const instance = (text, role) =>
    podOf(text, { kind: 'Cluster', labels: { 'cnpg.io/cluster': 'db', 'cnpg.io/instanceRole': role } });
  const selector = { matchLabels: { 'cnpg.io/instanceRole': 'primary' } };
  const cluster = (primary, ...replicas) => ({
    pods: [instance(primary, 'primary'), ...replicas.map((text) => instance(text, 'replica'))],
    near: [budget('db', { selector, minAvailable: 1 })],
  });

  it.each([
    ['a standby', cluster('db-1@a', 'db-2@b'), ['db-1 switchover on a']],
    ['a standby that moves first', cluster('db-1@a', 'db-2@a'), ['db-1 switchover on a']],
    ['no standby', cluster('db-1@a'), ['db-1 budget-strict blocks a']],
    ['a node that stays', cluster('db-1@b', 'db-2@a'), []],
  ])('a primary with %s', meets);
});

describe('holds', () => {
  const roll = { behavesLike: 'Deployment', desired: 1, minReadySeconds: 0, maxUnavailable: 0, revision: 'new' };
  const held = ({ hold, rollChanges, ...more } = {}) => ({
    web: {
      hold: { holdSeconds: 90, handBackSeconds: 60, maxReplicas: 3, roll: { ...roll, ...rollChanges }, ...hold },
      ...more,
    },
  });
  const one = (given = {}, options = {}) => ({ pods: 'web-0@a', workloads: held(options), ...given });
  const dark = (why) => `web-0 dark on a: ${why}`;
  const NO_ROOM = dark('there is no room for a replacement');
  const EXPIRED = dark('eviction.holdSeconds pass first');
  const NO_PODS = dark('its ReplicaSet cannot create pods');
  const REFUSED = 'web-0 refused on a: its controller cannot create pods';
  const own = (pods) => ({
    pods,
    near: [service('own')],
    cluster: { holdService: { namespace: 'shop', name: 'own' } },
  });
  const alreadyHeld = podOf('web-0@a', { hold: { since: 0, asked: 0, needs: 1 } });

  // biome-ignore format: a table
  it.each([
    ['keeps the only pod until its replacement is ready', one(), []],
    ['is for each of two pods, though one is left', { pods: 'web-0@a web-1@a', workloads: held({ rollChanges: { desired: 2 } }), near: [budget('web', { minAvailable: 2 })] }, []],
    ['starts one replacement only', one({ nodes: TIGHT }), []],
    ['gets a pod past a budget of one', one({ near: [budget('web', { minAvailable: 1 })] }), []],
    ['keeps a new pod in the middle of a rollout', one({ pods: ['web-0@a', { ...podOf('web-1@b:unready'), revision: 'old' }] }, { rollChanges: { maxUnavailable: 1 } }), []],
    ['ends before a slow pod is ready', one({}, { readySeconds: 120 }), [EXPIRED]],
    ['outlasts its time under a budget', one({ near: [budget('web', { minAvailable: 1 })] }, { readySeconds: 148 }), []],
    ['is handed back before a very slow pod satisfies the budget', one({ near: [budget('web', { minAvailable: 1 })] }, { readySeconds: 149 }), ['web-0 budget-strict blocks a']],
    ['ends when the replacement never starts', one({ pods: podsOf('web-0@a', { claim: 'data' }) }), [EXPIRED]],
    ['does not start without room', one({ nodes: { a: 4, b: 0 } }), [NO_ROOM, `web-0 pending on a: ${FULL}`]],
    ['starts where the plan adds nodes', one({ nodes: { a: 4 }, addsNodes: true }), []],
    ["waits in vain for the cluster's autoscaler", one({ nodes: { a: 4, b: 0 }, cluster: { hasAutoscaler: true } }), [EXPIRED, `web-0 pending on a: ${FULL}`]],
    ['goes on above maxReplicas', { pods: [{ ...alreadyHeld, hold: { since: 0, asked: 0, needs: 2 } }, 'web-1@b'], workloads: held({ hold: { maxReplicas: 1 }, rollChanges: { desired: 2 } }), near: [budget('web', { maxUnavailable: 0 }, { status: { observedGeneration: 1, expectedPods: 1, desiredHealthy: 1, currentHealthy: 2, disruptionsAllowed: 1 } })] }, ['web-0 budget-strict blocks a']],
    ['does not start above maxReplicas', one({}, { hold: { maxReplicas: 0 } }), [dark('it has more replicas than eviction.maxReplicas')]],
    ['does not start again after something else refused the eviction', { ...one(), pods: [{ ...podOf('web-0@a'), refusedAt: 1000 }] }, [dark('something else refused its eviction during its last hold')]],
    ['does not start while the status says that pods are refused', one({}, { rollChanges: { isRefusedPods: true } }), [NO_PODS]],
    ['does not start while no pod can be created', one({}, { whyNoPods: 'its controller cannot create pods' }), [NO_PODS, REFUSED]],
    ['does not start where a Service would lose the pod', one({ near: [service('web', { 'pod-template-hash': 'new' })] }), [dark('a Service or a budget selects it by pod-template-hash')]],
    ['needs a pod of steadyroll', one(own('own-0@a web-0@a')), ['own-0 dark on a', dark("steadyroll's own pods are all evicted")]],
    ['has a pod of steadyroll', one(own('own-0@b web-0@a')), []],
    ['began before the rehearsal, and has its whole time again', one({ pods: [alreadyHeld, 'web-1@a:unready'], choices: { turnsReady: () => true } }), []],
    ["is slow, and ends with steadyroll's last pod before its time is up", { ...own('web-0@a own-0@a'), nodes: TIGHT, workloads: { ...held({ readySeconds: 120 }), own: held().web } }, ['own-0 dark on a: no node can take its replacement', dark("steadyroll's own pods are all evicted"), `own-0 pending on a: ${FULL}`]],
    ['began before a budget that allows no eviction', one({ pods: [alreadyHeld, 'web-1@b'], near: [budget('web', { maxUnavailable: 0 }, { status: { observedGeneration: 1, expectedPods: 1, desiredHealthy: 1, currentHealthy: 2, disruptionsAllowed: 1 } })] }), ['web-0 budget-strict blocks a']],
  ])('a hold that %s', meets);
});
