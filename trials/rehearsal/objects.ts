/** A drawn cluster as Kubernetes objects. Its pods select its nodes by the label `pool`, which keeps the clusters apart. */
import { HOSTNAME_KEY, ZONE_KEY } from '../../src/workload/names.ts';
import { container, type KubeObject, node, workload } from '../../test/support/index.ts';
import type { App, DrawnBudget, DrawnNode, RehearsalTrial, Rule } from './trial.ts';

/** On the nodes that are to be drained. Like `pool`, its value is the cluster's namespace. */
export const DRAINED_LABEL = 'drained';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const DEDICATED = { key: 'dedicated', value: 'yes', effect: 'NoSchedule' };

export const appName = (index: number): string => `app${index}`;
export const nodeName = (namespace: string, index: number): string => `${namespace}-${`${index}`.padStart(2, '0')}`;

export function nodeFor(namespace: string, index: number, drawn: DrawnNode, isDrained: boolean): KubeObject {
  const { zone, cpu, isDedicated } = drawn;
  const labels = {
    pool: namespace,
    ...(isDrained && { [DRAINED_LABEL]: namespace }),
    ...(isDedicated && { dedicated: 'yes' }),
  };
  const object = node({ name: nodeName(namespace, index), zone, labels, capacity: { cpu: `${cpu}m` } });
  return { ...object, spec: { taints: isDedicated ? [DEDICATED] : [] } };
}

function ruleFor(rule: Rule, app: string, { nodes }: RehearsalTrial): KubeObject {
  const term = (topologyKey: string, of = app) => ({ topologyKey, labelSelector: { matchLabels: { app: of } } });
  const affinity = (kind: string, required: unknown) => ({ affinity: { [kind]: { [REQUIRED]: required } } });
  const spread = (topologyKey: string, more = {}) => ({
    topologySpreadConstraints: [{ ...term(topologyKey), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...more }],
  });
  const on = (key: string, value: unknown) => affinity('nodeAffinity', termsFor(key, value));
  const rules: Record<Rule, KubeObject> = {
    'apart-by-node': affinity('podAntiAffinity', [term(HOSTNAME_KEY)]),
    'apart-by-zone': affinity('podAntiAffinity', [term(ZONE_KEY)]),
    'spread-by-node': spread(HOSTNAME_KEY),
    'spread-by-zone': spread(ZONE_KEY),
    'spread-over-open-zones': spread(ZONE_KEY, { nodeTaintsPolicy: 'Honor', minDomains: 2 }),
    'beside-first-app': affinity('podAffinity', [term(HOSTNAME_KEY, appName(0))]),
    'in-zone-of-first-app': affinity('podAffinity', [term(ZONE_KEY, appName(0))]),
    'in-first-zone': on(ZONE_KEY, nodes[0]?.zone),
    'on-dedicated': { ...on('dedicated', 'yes'), tolerations: [DEDICATED] },
    'tolerates-dedicated': { tolerations: [DEDICATED] },
    'tolerates-all': { tolerations: [{ operator: 'Exists' }] },
    'host-port': {},
  };
  return rules[rule];
}

const termsFor = (key: string, value: unknown): KubeObject => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }],
});

const hasClaims = ({ volume }: App): boolean => volume === 'local' || volume === 'zonal';
/** As the StatefulSet controller names them. */
const claimName = (app: string, ordinal: number): string => `data-${app}-${ordinal}`;
const CLAIM = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

function podSpecFor(namespace: string, index: number, trial: RehearsalTrial): KubeObject {
  const app = trial.apps[index] as App;
  const ports = [{ containerPort: 8080, hostPort: app.rule === 'host-port' ? 8080 : undefined }];
  const claim = { name: 'data', persistentVolumeClaim: { claimName: claimName(appName(index), 0) } };
  return {
    nodeSelector: { pool: namespace },
    priorityClassName: app.kind === 'DaemonSet' ? 'system-node-critical' : app.isUrgent && 'system-cluster-critical',
    containers: [container({ ports, resources: { requests: { cpu: `${app.cpu}m` } } })],
    ...(app.volume === 'emptyDir' && { volumes: [{ name: 'scratch', emptyDir: {} }] }),
    ...(hasClaims(app) && app.kind !== 'StatefulSet' && { volumes: [claim] }),
    ...(app.rule && ruleFor(app.rule, appName(index), trial)),
  };
}

/** For an app with no built-in controller: one of its pods. */
export function objectFor(namespace: string, index: number, trial: RehearsalTrial): KubeObject {
  const app = trial.apps[index] as App;
  const [{ kind, replicas, isParallel }, name] = [app, appName(index)];
  const pod = podSpecFor(namespace, index, trial);
  if (kind === 'Pod' || kind === 'Cache') {
    const owner = { apiVersion: 'example.com/v1', kind, name, uid: `${namespace}-${name}`, controller: true };
    const identity = kind === 'Pod' ? { name } : { generateName: `${name}-`, ownerReferences: [owner] };
    return { apiVersion: 'v1', kind: 'Pod', metadata: { ...identity, namespace, labels: { app: name } }, spec: pod };
  }
  const spec = kind === 'StatefulSet' && {
    podManagementPolicy: isParallel ? 'Parallel' : 'OrderedReady',
    volumeClaimTemplates: hasClaims(app) ? [{ metadata: { name: 'data' }, spec: CLAIM }] : undefined,
  };
  return workload(kind, { name, namespace, replicas, pod, spec });
}

/** Bound, as the volume controller would leave them. They go round the nodes that take any pod. */
export function volumesFor(namespace: string, index: number, { apps, nodes }: RehearsalTrial): KubeObject[] {
  const app = apps[index] as App;
  const open = [...nodes.entries()].filter(([, { isDedicated }]) => !isDedicated);
  return Array.from({ length: hasClaims(app) ? app.replicas : 0 }, (_, ordinal) => {
    const [at, { zone }] = open[(index + ordinal) % open.length] as [number, DrawnNode];
    const name = claimName(appName(index), ordinal);
    const required =
      app.volume === 'local' ? termsFor(HOSTNAME_KEY, nodeName(namespace, at)) : termsFor(ZONE_KEY, zone);
    const { accessModes, resources } = CLAIM;
    return [
      {
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name: `${namespace}-${name}` },
        spec: { accessModes, capacity: resources.requests, hostPath: { path: '/data' }, nodeAffinity: { required } },
      },
      {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name, namespace, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
        spec: { ...CLAIM, volumeName: `${namespace}-${name}` },
      },
    ];
  }).flat();
}

export function budgetFor(namespace: string, index: number, { apps, ...limits }: DrawnBudget): KubeObject {
  const selector = { matchExpressions: [{ key: 'app', operator: 'In', values: apps.map(appName) }] };
  return {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: `budget${index}`, namespace },
    spec: { selector, ...limits },
  };
}
