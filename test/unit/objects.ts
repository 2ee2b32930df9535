/** Pods, nodes and rolling workloads as the API server stores them, for the tables of the model and the guard. */
import { podStateOf } from '../../src/model/state/pod.ts';
import { KNOWN_KINDS } from '../../src/workload/kinds.ts';
import { withDefaults } from '../support/decisions.ts';
import { container, workload } from '../support/workloads.ts';

export const NOW = Date.parse('2026-01-10T12:00:00Z');
export const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
export const kindNamed = (name) => KNOWN_KINDS.find(({ kind }) => kind === name);
export const controlledBy = (kind, name, apiVersion = 'apps/v1') => [{ apiVersion, kind, name, controller: true }];
export const condition = (type, status, age, more = {}) => ({ type, status, lastTransitionTime: ago(age), ...more });
export const waiting = (reason, restartCount = 0) => [{ name: 'app', state: { waiting: { reason } }, restartCount }];
export const RUNNING = [{ name: 'app', state: { running: {} }, restartCount: 0 }];

const LONG_AGO = 500_000;
const scheduled = (phase, ready, containerStatuses) => (age) => ({
  phase,
  conditions: [condition('PodScheduled', 'True', age), condition('Ready', ready, age)],
  containerStatuses,
});
const unschedulable = (message) => (age) => ({
  phase: 'Pending',
  conditions: [condition('PodScheduled', 'False', age, { reason: 'Unschedulable', message })],
});
const STATUSES = {
  ready: scheduled('Running', 'True', RUNNING),
  terminating: scheduled('Running', 'True', RUNNING),
  unready: scheduled('Running', 'False', RUNNING),
  unstarted: scheduled('Pending', 'False', waiting('ContainerCreating')),
  unpulled: scheduled('Pending', 'False', waiting('ImagePullBackOff')),
  unconfigured: scheduled('Pending', 'False', waiting('CreateContainerConfigError')),
  unschedulable: unschedulable('0/9 nodes are available: 9 Insufficient cpu. preemption: not eligible.'),
  unbound: unschedulable('0/9 nodes are available: pod has unbound immediate PersistentVolumeClaims.'),
  failed: () => ({ phase: 'Failed', reason: 'Evicted' }),
};

/** `age` is how long it has been in that state, in seconds. A terminating pod's counts from the end of its grace. */
export function pod(kind, revision, node, state = 'ready', age = 900, claim = undefined) {
  const name = `${revision}-${node}`;
  const status = STATUSES[state](age);
  const isPlaced = status.conditions?.[0].status !== 'False';
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
  const isPerNode = kind === 'DaemonSet';
  return {
    metadata: {
      namespace: 'shop',
      name,
      uid: name,
      creationTimestamp: ago(revision === 'old' && state !== 'failed' ? LONG_AGO : age),
      deletionTimestamp: state === 'terminating' ? ago(age) : undefined,
      labels: {
        [kind === 'Deployment' ? 'pod-template-hash' : 'controller-revision-hash']: revision,
        ...(isPerNode && { 'pod-template-generation': revision === 'old' ? '1' : '2' }),
      },
      ownerReferences:
        kind === 'Deployment' ? controlledBy('ReplicaSet', `web-${revision}`) : controlledBy(kind, 'web'),
    },
    spec: {
      containers: [container()],
      nodeName: isPlaced ? node : undefined,
      affinity: isPerNode
        ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } }
        : undefined,
      volumes: claim && [{ name: 'data', persistentVolumeClaim: { claimName: claim } }],
    },
    status,
  };
}

/** `old@ab new@a:unready:30` is ready old pods on the nodes a and b, and a new one on a that has been unready for 30 s. */
export function podStates(kind, text, claim = undefined) {
  return (text.match(/\S+/g) ?? []).flatMap((word) => {
    const [revision, nodes, state, age] = word.split(/[@:]/);
    return [...nodes].map((node) =>
      podStateOf(pod(kind, revision, node, state, age && Number(age), claim), KNOWN_KINDS),
    );
  });
}

export const node = (name, ...conditions) => ({ metadata: { name }, status: { conditions } });

export const progressing = (reason = 'ReplicaSetUpdated', message = 'ReplicaSet "web-new" is progressing.') =>
  condition('Progressing', 'True', 900, { reason, message });
export const refusedByQuota = (age = 900) =>
  condition('ReplicaFailure', 'True', age, { message: 'pods "secret" is forbidden: exceeded quota: cap, requested' });

/** What its controller has written in the middle of the roll from `old` to `new`, with `changes` laid over it. */
export function inRoll(object, { metadata, status, replicas = 9 } = {}) {
  const [annotations, rolling] = {
    Deployment: [{ 'deployment.kubernetes.io/revision': '2' }, { conditions: [progressing()] }],
    DaemonSet: [{ 'deprecated.daemonset.template.generation': '2' }, { desiredNumberScheduled: replicas }],
    StatefulSet: [{}, { currentRevision: 'old', updateRevision: 'new' }],
  }[object.kind];
  return {
    ...object,
    metadata: {
      ...object.metadata,
      namespace: 'shop',
      uid: 'web',
      generation: 2,
      annotations: { ...object.metadata.annotations, ...annotations },
      ...metadata,
    },
    status: { observedGeneration: 2, ...rolling, ...status },
  };
}

/** Without steadyroll. A Deployment or StatefulSet has 4 replicas, and a DaemonSet 9 nodes. */
export const rolling = (kind, options = {}) =>
  inRoll(withDefaults(workload(kind, { replicas: 4, ...options })), options);
