/** What a trial of `model/fit` consists of, and how one is drawn. The values are few, so that they often meet. */
import type { KubeObject } from '../../test/support/index.ts';
import type { Random } from '../random.ts';

/** Stands for the trial's own name in its namespaces and node labels, which keeps trials side by side apart. */
export const OWN = 'own-name';
export const NAMESPACES = [`${OWN}-a`, `${OWN}-b`];
export const OVERHEAD = { cpu: '150m', memory: '100Mi' };
const [HOST, ZONE, SIZE] = ['host', 'zone', 'size'].map((key) => `${OWN}.example.com/${key}`) as [
  string,
  string,
  string,
];
const ZONES = ['east', 'west', 'north'];
const DEVICE = 'example.com/device';

export interface DrawnPod {
  readonly namespace: string;
  readonly labels: Record<string, string>;
  readonly spec: KubeObject;
}

export interface FitTrial {
  readonly nodes: readonly KubeObject[];
  /** The node affinity of each bound volume. Every namespace has a claim `data-0` for the first, and so on. */
  readonly volumes: readonly (KubeObject[] | undefined)[];
  /** Put on a node without the scheduler. */
  readonly residents: readonly (DrawnPod & {
    readonly node: number;
    readonly is: 'running' | 'terminating' | 'gone';
  })[];
  /** A copy of each is offered to every node in turn, and stays where it fits. */
  readonly candidates: readonly DrawnPod[];
}

const some = <Item>(count: number, draw: (index: number) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => draw(index));
const maybe = <Item>(random: Random, percent: number, draw: () => Item): Item | undefined =>
  random.chance(percent) ? draw() : undefined;

export function drawTrial(random: Random): FitTrial {
  const nodes = some(random.between(3, 5), (index) => drawNode(random, index));
  return {
    nodes,
    volumes: some(2, () => maybe(random, 85, () => drawNodeTerms(random, false))),
    residents: some(random.between(1, 5), () => ({
      ...drawPod(random),
      node: random.between(0, nodes.length - 1),
      is: random.weighted({ running: 4, terminating: 2, gone: 1 }),
    })),
    candidates: some(5, () => drawPod(random)),
  };
}

function drawNode(random: Random, index: number): KubeObject {
  const taint = maybe(random, 25, () => ({
    key: random.pick(['team', 'spot']),
    value: random.pick(['yes', undefined]),
    effect: random.pick(['NoSchedule', 'NoExecute', 'PreferNoSchedule']),
  }));
  const unschedulable = random.chance(8);
  // As the node lifecycle controller adds it.
  const cordon = unschedulable && { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
  const allocatable = {
    cpu: random.pick(['1', '1500m', '4']),
    memory: random.pick(['1Gi', '2G', '8Gi']),
    pods: random.pick(['2', '4', '110', '110', '110']),
    'ephemeral-storage': '2Gi',
    [DEVICE]: random.pick(['1', '3', undefined]),
  };
  const labels = {
    [HOST]: `${index}`,
    [ZONE]: maybe(random, 88, () => random.pick(ZONES)),
    [SIZE]: maybe(random, 80, () => random.pick(['2', '4', '16', 'large'])),
  };
  return {
    metadata: { name: `${OWN}-${index}`, labels },
    spec: { unschedulable, taints: [taint, cordon].filter(Boolean) },
    status: { allocatable },
  };
}

function drawPod(random: Random): DrawnPod {
  const labels = {
    app: random.pick(['web', 'web', 'db']),
    ...maybe(random, 60, () => ({ track: random.pick(['1', '2']) })),
  };
  const required = (percent: number): KubeObject =>
    maybe(random, percent, () => ({
      requiredDuringSchedulingIgnoredDuringExecution: some(random.pick([1, 1, 2]), () => drawPodTerm(random)),
    }));
  const hostNetwork = random.chance(6);
  // The API server refuses a pod that asks for one host port twice.
  const ports = [80, 81];
  const drawContainer = (name: string): KubeObject => ({
    name,
    image: 'example.com/app:1',
    resources: drawResources(random),
    ports: maybe(random, 22, () => ports.splice(0, 1).map((port) => drawPort(random, port, hostNetwork))),
  });
  const spec = {
    hostNetwork,
    initContainers: some(random.pick([0, 0, 1, 2, 3]), (index) => ({
      ...drawContainer(`init-${index}`),
      restartPolicy: random.pick(['Always', undefined]),
    })),
    containers: some(random.between(1, 2), (index) => drawContainer(`app-${index}`)),
    resources: maybe(random, 4, () => ({ requests: { cpu: '2500m' } })),
    ...maybe(random, 20, () => ({ runtimeClassName: OWN, overhead: OVERHEAD })),
    tolerations: some(random.pick([0, 1, 1, 2]), () => drawToleration(random)),
    nodeSelector: maybe(random, 10, () => ({ [ZONE]: random.pick(ZONES) })),
    affinity: {
      nodeAffinity: maybe(random, 22, () => ({
        requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: drawNodeTerms(random, true) },
      })),
      podAffinity: required(20),
      podAntiAffinity: required(20),
    },
    topologySpreadConstraints: maybe(random, 45, () =>
      random.pick([[ZONE], [HOST], [ZONE, HOST]]).map((key) => drawSpread(random, key)),
    ),
    volumes: maybe(random, 15, () =>
      random
        .pick([[0], [1], [0, 1]])
        .map((at) => ({ name: `data-${at}`, persistentVolumeClaim: { claimName: `data-${at}` } })),
    ),
  };
  return { namespace: NAMESPACES[Number(random.chance(25))] as string, labels, spec };
}

function drawResources(random: Random): KubeObject {
  const amounts = {
    cpu: maybe(random, 60, () => random.pick(['0', '100m', '0.25', '500m'])),
    memory: maybe(random, 45, () => random.pick(['128Mi', '256Mi', '500M'])),
    'ephemeral-storage': maybe(random, 8, () => '1Gi'),
  };
  const device = maybe(random, 6, () => ({ [DEVICE]: random.pick(['1', '2']) }));
  return random.chance(25) ? { limits: { ...amounts, ...device } } : { requests: amounts, limits: device };
}

function drawPort(random: Random, port: number, hostNetwork: boolean): KubeObject {
  return {
    containerPort: port,
    hostPort: hostNetwork ? undefined : port,
    protocol: random.pick([undefined, 'TCP', 'UDP']),
    hostIP: random.pick([undefined, '0.0.0.0', '192.0.2.1', '192.0.2.2']),
  };
}

function drawToleration(random: Random): KubeObject {
  if (random.chance(15)) return { operator: 'Exists' };
  return {
    key: random.pick(['team', 'spot', 'node.kubernetes.io/unschedulable']),
    effect: random.pick([undefined, 'NoSchedule', 'NoExecute']),
    ...random.pick([{ operator: 'Exists' }, { value: 'yes' }, { operator: 'Equal', value: 'no' }, {}]),
  };
}

function drawNodeTerms(random: Random, isOfPod: boolean): KubeObject[] {
  const drawExpression = (): KubeObject =>
    random.pick([
      { key: ZONE, operator: random.pick(['In', 'NotIn']), values: some(2, () => random.pick(ZONES)) },
      { key: SIZE, operator: random.pick(['Exists', 'DoesNotExist']) },
      { key: SIZE, operator: random.pick(['Gt', 'Lt']), values: ['4'] },
    ]);
  const drawField = (): KubeObject => ({
    key: 'metadata.name',
    operator: random.pick(['In', 'NotIn']),
    values: [`${OWN}-${random.between(0, 2)}`],
  });
  return some(random.between(1, 2), () => ({
    matchExpressions: some(random.pick([isOfPod ? 0 : 1, 1, 1, 2]), drawExpression),
    matchFields: maybe(random, isOfPod ? 25 : 0, () => [drawField()]),
  }));
}

function drawSelector(random: Random): KubeObject {
  const byApp = { matchLabels: { app: random.pick(['web', 'web', 'db']) } };
  const byKeys = { labelSelector: byApp, matchLabelKeys: ['track'] };
  const track = random.pick([
    { operator: 'NotIn', values: ['1'] },
    { operator: 'Exists' },
    { operator: 'DoesNotExist' },
  ]);
  const byTrack = { labelSelector: { matchExpressions: [{ key: 'track', ...track }] } };
  return random.pick([
    ...some(4, () => ({ labelSelector: byApp })),
    byKeys,
    byKeys,
    byTrack,
    { labelSelector: {} },
    {},
  ]);
}

function drawPodTerm(random: Random): KubeObject {
  const { labelSelector, matchLabelKeys } = drawSelector(random);
  return {
    topologyKey: random.pick([HOST, ZONE]),
    labelSelector,
    [random.pick(['matchLabelKeys', 'mismatchLabelKeys'])]: matchLabelKeys,
    namespaces: maybe(random, 20, () => [random.pick(NAMESPACES)]),
    namespaceSelector: maybe(random, 25, () => random.pick([{}, { matchLabels: { team: random.pick(NAMESPACES) } }])),
  };
}

function drawSpread(random: Random, topologyKey: string): KubeObject {
  const isHard = random.chance(90);
  return {
    topologyKey,
    maxSkew: random.pick([1, 1, 1, 2]),
    whenUnsatisfiable: isHard ? 'DoNotSchedule' : 'ScheduleAnyway',
    minDomains: maybe(random, isHard ? 25 : 0, () => random.between(2, 4)),
    nodeAffinityPolicy: random.pick([undefined, 'Honor', 'Ignore']),
    nodeTaintsPolicy: random.pick([undefined, 'Honor', 'Ignore']),
    ...drawSelector(random),
  };
}
