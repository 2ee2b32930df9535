import { expect, it } from 'vitest';
import { fit, hasNodeFor, whyNoNode } from '../../../src/model/fit.ts';
import { Placement } from '../../../src/model/placement.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';

const taint = (more) => ({ taints: [{ key: 'gpu', effect: 'NoSchedule', ...more }] });
const ZONES = { a: { zone: '1', cores: '4' }, b: { zone: '1', cores: '8' }, c: { zone: '2' }, d: {} };
const podOf = ({ app = 'web', namespace = 'shop', container, ...spec } = {}) =>
  podStateOf(
    {
      metadata: { namespace, labels: { app } },
      spec: { containers: [{ name: 'app', ...container }], ...spec },
    },
    [],
  );

/** Each node has one core and takes two pods. `placed` and `specs` are by node. */
function clusterOf({ placed = [], removed = [], specs = {} } = {}) {
  const status = { allocatable: { cpu: '1', pods: '2' } };
  const nodes = Object.entries(ZONES).map(([name, labels]) =>
    nodeStateOf({ metadata: { name, labels }, spec: specs[name], status }),
  );
  const placement = new Placement(new Map(nodes.map((node) => [node.name, node])), new Map([['other', { team: 'x' }]]));
  const gone = removed.map(([node, options]) => [podOf(options), node]);
  for (const [node, options] of placed) placement.add(podOf(options), node);
  for (const [pod, node] of gone) placement.add(pod, node);
  for (const [pod, node] of gone) placement.remove(pod, node);
  return { nodes, placement };
}

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const onNodes = (...nodeSelectorTerms) => ({ affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } });
const where = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const term = (app, more?) => ({ topologyKey: 'zone', labelSelector: { matchLabels: { app } }, ...more });
const beside = (...terms) => ({ affinity: { podAffinity: { [REQUIRED]: terms } } });
const apart = (...terms) => ({ affinity: { podAntiAffinity: { [REQUIRED]: terms } } });
const spread = (more?) => ({
  topologySpreadConstraints: [term('web', { maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more })],
});
const tolerating = (toleration) => ({ tolerations: [toleration] });
const port = (more?) => ({ container: { ports: [{ containerPort: 80, hostPort: 80, ...more }] } });
const cpu = (amount) => ({ container: { resources: { requests: { cpu: amount } } } });
const onA = (...pods) => ({ placed: pods.map((pod) => ['a', pod]) });
const tainted = (more?) => ({ specs: { a: taint(more) } });
const [DB, ELSEWHERE] = [{ app: 'db' }, { namespace: 'other' }];
const IN_ZONE_1 = { nodeSelector: { zone: '1' } };
const ON_BOTH = { placed: [['a'], ['c']] };

// biome-ignore format: a table
it.each([
  ['a taint', {}, tainted(), 'bcd'],
  ['a taint that only prefers', {}, tainted({ effect: 'PreferNoSchedule' }), 'abcd'],
  ['a toleration of everything', tolerating({ operator: 'Exists' }), tainted({ value: 'x' }), 'abcd'],
  ['one of that taint', tolerating({ key: 'gpu', effect: 'NoSchedule' }), tainted(), 'abcd'],
  ['one of another key', tolerating({ key: 'ssd' }), tainted(), 'bcd'],
  ['one of another effect', tolerating({ key: 'gpu', effect: 'NoExecute' }), tainted(), 'bcd'],
  ['one of another value', tolerating({ key: 'gpu', value: 'y' }), tainted({ value: 'x' }), 'bcd'],
  ['a nodeSelector', IN_ZONE_1, {}, 'ab'],
  ['either of two terms', onNodes(where('cores', 'Gt', '4'), where('zone', 'In', '2')), {}, 'bc'],
  ['a term with Lt', onNodes(where('cores', 'Lt', '8')), {}, 'a'],
  ['a term on the name', onNodes({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['c'] }] }), {}, 'c'],
  ['an empty term', onNodes({}), {}, ''],
  ['a volume in one zone', {}, { volumes: [{ claim: 'data', nodeTerms: [where('zone', 'In', '2')] }] }, 'c'],
  ['just enough cpu', cpu('500m'), onA(cpu('500m')), 'abcd'],
  ['too little', cpu('501m'), onA(cpu('500m')), 'bcd'],
  ['a request of 0 on an overfull node', cpu('0'), onA(cpu('2')), 'abcd'],
  ['a device that no node has', { container: { resources: { limits: { 'example.com/gpu': 1 } } } }, {}, ''],
  ['a host port that is taken', port(), onA(port()), 'bcd'],
  ['another port', port({ hostPort: 81 }), onA(port()), 'abcd'],
  ['another protocol', port({ protocol: 'UDP' }), onA(port()), 'abcd'],
  ['another address', port({ hostIP: '127.0.0.1' }), onA(port({ hostIP: '127.0.0.2' })), 'abcd'],
  ['the same address', port({ hostIP: '127.0.0.1' }), onA(port({ hostIP: '127.0.0.1' })), 'bcd'],
  ['an empty address', port({ hostIP: '' }), onA(port({ hostIP: '127.0.0.1' })), 'bcd'],
  ['every address', port({ hostIP: '0.0.0.0' }), onA(port({ hostIP: '127.0.0.1' })), 'bcd'],
  ['one address of a port that is taken on all', port({ hostIP: '127.0.0.1' }), onA(port()), 'bcd'],
  ['the host network', { ...port({ hostPort: undefined }), hostNetwork: true }, onA(port()), 'bcd'],
  ['container ports alone', port({ hostPort: undefined }), onA(port({ hostPort: undefined })), 'abcd'],
  ['a port that was freed', port(), { ...onA(DB), removed: [['a', port()]] }, 'abcd'],
  ['cpu that a removed pod does not free', cpu('1'), { ...onA(cpu('1m')), removed: [['a', DB]] }, 'bcd'],
  ['a hard spread', spread(), onA({}), 'c'],
  ['that when it is even', spread(), ON_BOTH, 'abc'],
  ['that with too few domains', spread({ minDomains: 3 }), ON_BOTH, ''],
  ['that for a pod that it does not select', { ...spread(), ...DB }, onA({}), 'abc'],
  ['that with an empty selector', spread({ labelSelector: {} }), onA({}), 'abc'],
  ['that within a nodeSelector', { ...spread(), ...IN_ZONE_1 }, onA({}), 'ab'],
  ['that ignoring it', { ...spread({ nodeAffinityPolicy: 'Ignore' }), ...IN_ZONE_1 }, onA({}), ''],
  ['that beside a tainted zone', spread(), { ...onA({}), specs: { c: taint() } }, ''],
  ['that honouring taints', spread({ nodeTaintsPolicy: 'Honor' }), { ...onA({}), specs: { c: taint() } }, 'ab'],
  ['that honouring taints, with none', spread({ nodeTaintsPolicy: 'Honor' }), onA({}), 'c'],
  ['that beside a pod on a node that it cannot use', { ...spread(), nodeSelector: { cores: '8' } }, { placed: [['a'], ['a'], ['c']] }, 'b'],
  ['that beside a pod on a node that is gone', spread(), { placed: [['gone']] }, 'abc'],
  ['a soft spread', spread({ whenUnsatisfiable: 'ScheduleAnyway' }), onA({}), 'abcd'],
  ['affinity', beside(term('db')), onA(DB), 'ab'],
  ['affinity to a pod that is not there', beside(term('db')), {}, ''],
  ['affinity to its own, as the first', beside(term('web')), {}, 'abc'],
  ['that as the second', beside(term('web')), onA({}), 'ab'],
  ['two terms that no one pod meets', beside(term('db'), term('web')), onA(DB, {}), ''],
  ['anti-affinity', apart(term('web')), onA({}), 'cd'],
  ['that on a node in no zone', apart(term('web')), { placed: [['d']] }, 'abcd'],
  ['that and a spread that is met', { ...apart(term('db')), ...spread() }, onA(DB), 'c'],
  ['that with no selector', apart({ topologyKey: 'zone' }), onA({}), 'abcd'],
  ['that beside another app', apart(term('web')), onA(DB), 'abcd'],
  ['that after one pod of two is removed', apart(term('web')), { ...onA({}), removed: [['c']] }, 'cd'],
  ['that beside another namespace', apart(term('web')), onA(ELSEWHERE), 'abcd'],
  ['that naming it', apart(term('web', { namespaces: ['other'] })), { placed: [['a', ELSEWHERE], ['c']] }, 'cd'],
  ['that selecting it', apart(term('web', { namespaceSelector: { matchLabels: { team: 'x' } } })), { placed: [['a', ELSEWHERE], ['c']] }, 'cd'],
  ['that by matchLabelKeys', apart(term('', { labelSelector: {}, matchLabelKeys: ['app', 'absent'] })), { placed: [['a'], ['c', DB]] }, 'cd'],
  ["another pod's anti-affinity", {}, onA(apart(term('web'))), 'cd'],
  ['that against another app', DB, onA(apart(term('web'))), 'abcd'],
  ['that in another namespace', ELSEWHERE, onA(apart(term('web'))), 'abcd'],
])('the nodes for a pod with %s', (_what, pod, around, expected) => {
  const { nodes, placement } = clusterOf(around);
  const whyNot = fit(podOf(pod), placement, around.volumes);
  expect(nodes.flatMap((node) => (whyNot(node) ? [] : node.name)).join('')).toBe(expected);
});

it('says why no node takes a pod, the commonest reason first', () => {
  const why = (pod, around) => {
    const { nodes, placement } = clusterOf(around);
    return whyNoNode(fit(podOf(pod), placement, around.volumes), nodes);
  };
  expect(why({}, { volumes: [{ claim: 'data', nodeTerms: [] }] })).toBe(
    '4 nodes: cannot reach the volume of the claim data',
  );
  expect(why(cpu('2'), { specs: { a: { unschedulable: true }, b: taint() } })).toBe(
    '2 nodes: insufficient cpu; 1 node: cordoned; 1 node: untolerated taint gpu',
  );
  expect(why({ nodeSelector: { cores: '4' } }, onA({}, {}))).toMatch(
    /^3 nodes: excluded by .*; 1 node: too many pods$/,
  );
});

it.each([
  [{}, undefined],
  [{ schedulerName: 'batch' }, 'the scheduler batch places it'],
  [{ resourceClaims: [{ name: 'gpu' }] }, 'it has a resource claim'],
])('where a pod with %j fits is unknown: %s', (spec, expected) => expect(podOf(spec).needs.unknown).toBe(expected));

it('keeps no request of 0, and no empty address', () => {
  const resources = { requests: { cpu: '0' }, limits: { cpu: '1' } };
  const { needs } = podOf({ container: { resources, ...port({ hostIP: '' }).container } });
  expect([needs.requests, needs.hostPorts]).toEqual([{ pods: 1000 }, [{ port: 80, protocol: 'TCP' }]]);
});

it.each([
  ['no other node', undefined, false, false],
  ['a free one', {}, false, true],
  ['one that is leaving too', taint({ key: 'karpenter.sh/disrupted' }), false, false],
  ['one whose taint it does not tolerate', taint({}), false, false],
  ['an autoscaler', undefined, true, true],
  ['an autoscaler whose nodes it does not select', undefined, true, false, { pool: 'other' }],
])(
  'a replacement that tolerates a drain, with %s',
  (_what, spec, hasAutoscaler, expected, nodeSelector = undefined) => {
    const nodeOf = (name, spec) => nodeStateOf({ metadata: { name }, spec, status: { allocatable: { pods: '2' } } });
    const nodes = [nodeOf('a', { unschedulable: true }), ...(spec ? [nodeOf('b', spec)] : [])];
    const placement = new Placement(nodes.map((node) => [node.name, node]));
    const tolerations = ['node.kubernetes.io/unschedulable', 'karpenter.sh/disrupted'].map((key) => ({
      key,
      operator: 'Exists',
    }));
    expect(hasNodeFor(podOf({ tolerations, nodeSelector }), placement, nodes[0], hasAutoscaler)).toBe(expected);
    expect([...placement.nodes.values()]).toEqual(nodes);
  },
);
