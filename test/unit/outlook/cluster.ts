/** Fills a `ClusterState` from objects as the API server stores them, and asks for the outlook as `audit` does. */
import { decide } from '../../../src/engine/decide.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { NEIGHBOUR_RESOURCES, NEIGHBOURS, replicaRange } from '../../../src/model/state/neighbours.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';
import { isActive, podStateOf } from '../../../src/model/state/pod.ts';
import { asWorkload } from '../../../src/outlook/other-pods.ts';
import { NodeDrains, outlookOf } from '../../../src/outlook/outlook.ts';
import { profileOf } from '../../../src/outlook/profile.ts';
import { rehearsalOf } from '../../../src/outlook/rehearsal.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { node } from '../../support/nodes.ts';
import { policyText } from '../../support/program.ts';
import { controlledBy, kindNamed, pod } from '../objects.ts';

const namespace = 'shop';

const STATES = { '!': 'unready', '~': 'terminating' };

/**
 * `a b! c~` is a ready pod on node a, one on b that is not ready, and one on c that is Terminating with a finalizer.
 * `labelsOf` gives those that only a pod has.
 */
function podsOf({ apiVersion, kind, metadata: { name }, spec: { template } }, text, labelsOf = (_index) => ({})) {
  return text.split(' ').map((word, index) => {
    const { metadata, spec, status } = pod(kind, 'new', word.replace(/[!~]/, ''), STATES[word.at(-1)]);
    const owners =
      kind === 'Deployment' ? controlledBy('ReplicaSet', `${name}-new`) : controlledBy(kind, name, apiVersion);
    return {
      metadata: {
        ...metadata,
        name: kind === 'Pod' ? name : `${name}-${index}`,
        uid: `${name}-${index}`,
        labels: { ...metadata.labels, ...template.metadata.labels, ...labelsOf(index) },
        annotations: template.metadata.annotations,
        finalizers: metadata.deletionTimestamp && ['example.com/backup'],
        ownerReferences: kind === 'Pod' ? undefined : owners,
      },
      spec: { ...template.spec, nodeName: spec.nodeName },
      status,
    };
  });
}

/** Each of `workloads` is an object, and what `podsOf` takes. One with no pods is read as from a file. */
export function foresee({
  workloads,
  near = [],
  nodes,
  denied = [],
  others = 0,
  defaults,
  facts,
  drain,
  holdService,
  ...rest
}) {
  const cluster = new ClusterState();
  cluster.holdService = holdService;
  for (const each of nodes) {
    const state = nodeStateOf(each.kind ? each : node(typeof each === 'string' ? { name: each } : each));
    cluster.nodes.set(state.name, state);
  }
  for (const each of near) {
    const resource = NEIGHBOUR_RESOURCES.find((name) => NEIGHBOURS[name].kind === each.kind);
    cluster.add(resource, NEIGHBOURS[resource].is === 'cluster-wide' ? '' : namespace, each);
  }
  for (const resource of denied) cluster.deny(resource);

  const running = workloads.map(([object, text, labelsOf]) => {
    const objects = text && podsOf(object, text, labelsOf);
    const pods = objects?.map((each) => podStateOf(each, KNOWN_KINDS));
    for (const each of pods ?? []) cluster.addPod(each);
    const { fewest } = replicaRange(
      object.spec.replicas ?? 1,
      cluster.autoscalerOf(namespace, object.kind, object.metadata.name),
    );
    if (!pods) cluster.declarePods(namespace, object.spec.template.metadata.labels, fewest + others);
    return { object, pods: pods?.filter(isActive), sample: objects?.[0] };
  });

  const policy = parsePolicy(policyText({ defaults }), 'policy.yaml');
  const around = { namespace, policy, now: 0, facts: { ...ASSUMED_FACTS, ...facts } };
  const profiles = running.map(({ object, pods, sample }) => {
    const subject = kindNamed(object.kind)
      ? { object, decision: decide({ ...around, object, source: 'file', policy }) }
      : { ...asWorkload(sample, pods, policy.defaults), isOutOfReach: true };
    return profileOf({ ...around, cluster, pods, isRehearsed: !!drain, ...rest, ...subject });
  });
  const byKey = new Map(profiles.map((profile) => [profile.key, profile]));
  const rehearsal = drain && rehearsalOf(cluster, byKey, { spare: 0, drainer: 'kubectl', ...drain });
  const drains = rehearsal?.drains ?? new NodeDrains(cluster, byKey).ofCluster();
  const outlooks = profiles.map((profile) => [profile.key.split('/')[2], outlookOf(profile, drains)]);
  return { rehearsal, outlooks: Object.fromEntries(outlooks) };
}
