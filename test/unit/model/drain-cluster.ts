/** Small clusters, and what one play of a drain meets in them, for the tables of the drain model. */
import { choicesFor } from '../../../src/model/drain/choices.ts';
import { play } from '../../../src/model/drain/play.ts';
import { Preemptions } from '../../../src/model/drain/preemption.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { NEIGHBOUR_RESOURCES, NEIGHBOURS } from '../../../src/model/state/neighbours.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { HOSTNAME_KEY, ZONE_KEY } from '../../../src/workload/names.ts';
import { controlledBy, pod as storedPod } from '../objects.ts';

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

/** A number stands for its cores. */
export function nodeOf(name, options = {}) {
  const {
    cpu = 4,
    memory,
    zone,
    labels,
    annotations,
    taints,
  } = typeof options === 'number' ? { cpu: options } : options;
  return nodeStateOf({
    metadata: { name, annotations, labels: { [HOSTNAME_KEY]: name, ...(zone && { [ZONE_KEY]: zone }), ...labels } },
    spec: { taints: taints?.map((key) => ({ key, effect: 'NoSchedule' })) },
    status: { allocatable: { cpu, pods: 110, ...(memory && { memory }) } },
  });
}

/** `web-0@a:unready` is a pod of the Deployment web on the node a. It asks for one core. `kind: 'Pod'` has no controller. */
export function podOf(text, options = {}) {
  const { kind = 'Deployment', namespace = 'shop', cpu = 1, memory, labels, annotations, claim, spec, hold } = options;
  const [name, node, state] = text.split(/[@:]/);
  const app = name.replace(/-\d+$/, '');
  const stored = storedPod(kind, 'new', node, state, 900, claim);
  const owners = { Pod: [], Deployment: controlledBy('ReplicaSet', `${app}-new`) }[kind] ?? controlledBy(kind, app);
  const metadata = { namespace, name, annotations, ownerReferences: owners };
  const containers = [{ name: 'app', resources: { requests: { cpu, ...(memory && { memory }) } } }];
  const object = {
    metadata: { ...stored.metadata, ...metadata, labels: { ...stored.metadata.labels, app, ...labels } },
    spec: { ...stored.spec, containers, ...spec },
    status: stored.status,
  };
  return { ...podStateOf(object, KNOWN_KINDS), hold };
}

export const podsOf = (text, options = {}) => text.split(' ').map((word) => podOf(word, options));

const named = (kind, name, spec, more = {}) => ({ kind, metadata: { name }, spec, ...more });
export const budget = (app, spec, more = {}) =>
  named('PodDisruptionBudget', spec.name ?? app, { selector: { matchLabels: { app } }, ...spec }, more);
export const service = (app, selector = { app }) => named('Service', app, { selector });
export const claim = (name, mode, volumeName = undefined) =>
  named('PersistentVolumeClaim', name, { accessModes: [mode], volumeName });

/** `pods` is what `podsOf` takes, or a list of that and of pods. */
export function clusterOf({ nodes = { a: 4, b: 4 }, pods = [], near = [], denied = [], cluster = {} }) {
  const state = Object.assign(new ClusterState(), cluster);
  for (const [name, options] of Object.entries(nodes)) state.nodes.set(name, nodeOf(name, options));
  for (const resource of denied) state.deny(resource);
  for (const object of near) {
    const resource = NEIGHBOUR_RESOURCES.find((name) => NEIGHBOURS[name].kind === object.kind);
    state.add(resource, NEIGHBOURS[resource].is === 'cluster-wide' ? '' : 'shop', object);
  }
  for (const pod of [pods].flat(2).flatMap((each) => (typeof each === 'string' ? podsOf(each) : each)))
    state.addPod(pod);
  return state;
}

/** `a,b c` drains a and b together, and then c. */
export const planOf = ({ drain = 'a', comesBack = false, spare = 0, drainer = 'kubectl', addsNodes = false }) => ({
  batches: drain.split(' ').map((batch) => batch.split(',')),
  comesBack,
  spare,
  drainer,
  addsNodes,
});

/** `workloads` is by name. */
export const workloadsIn =
  ({ workloads = {} }) =>
  (owner) =>
    workloads[owner.split('/')[2]] ?? {};

/** With the scheduler's likeliest choices, but for those in `choices`. */
export function played(given) {
  const [state, preemptions] = [clusterOf(given), new Preemptions()];
  const result = play(
    state,
    planOf(given),
    workloadsIn(given),
    { ...choicesFor(0), ...given.choices },
    { preemptions },
  );
  return { ...result, incidents: [...result.incidents, ...preemptions.incidents(state)] };
}

export const told = ({ is, pod, node, blocks, detail }) =>
  `${pod} ${is} ${blocks ? 'blocks' : 'on'} ${node}${detail ? `: ${detail}` : ''}`;

export const met = (given) => played(given).incidents.map(told);
