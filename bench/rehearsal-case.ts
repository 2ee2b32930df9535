/** One case of `rehearsal-scale.ts`: builds the cluster, asks the model, and prints what that cost. */
import { decide } from '../src/engine/decide.ts';
import { ClusterState } from '../src/model/state/cluster.ts';
import { nodeStateOf } from '../src/model/state/node.ts';
import { podStateOf } from '../src/model/state/pod.ts';
import { NodeDrains, outlookOf } from '../src/outlook/outlook.ts';
import { type Profile, profileOf } from '../src/outlook/profile.ts';
import { rehearsalOf } from '../src/outlook/rehearsal.ts';
import { parsePolicy } from '../src/policy/parse.ts';
import { ASSUMED_FACTS } from '../src/rules/rule.ts';
import { KNOWN_KINDS } from '../src/workload/kinds.ts';
import type { KubeObject } from '../test/support/api-client.ts';
import { node } from '../test/support/nodes.ts';
import { policyText } from '../test/support/program.ts';
import { deployment } from '../test/support/workloads.ts';
import { apart, hardSpread } from './outlook/cases.ts';

const PODS_A_NODE = 30;
/** Each pod asks for a core. A tight cluster has less room in all than one node's pods need. */
const tight = (index: number): number => (index % 25 === 0 ? 31 : 30);
const CORES = { roomy: () => 40, tight, preempting: tight };
/** In turn. They add up to a node's pods. */
const REPLICAS = [1, 1, 2, 2, 3, 3, 6, 12];

type Room = keyof typeof CORES;

function workloadAt(index: number, room: Room): KubeObject {
  const name = `app-${index}`;
  const selector = { matchLabels: { app: name } };
  const placements = [{}, { affinity: apart(selector) }, {}, { topologySpreadConstraints: hardSpread(selector) }, {}];
  return deployment({
    name,
    namespace: `team-${Math.floor(index / 40)}`,
    replicas: REPLICAS[index % REPLICAS.length],
    pod: { ...placements[index % placements.length], priority: room === 'preempting' && index % 7 === 0 ? 1000 : 0 },
    container: { readinessProbe: { tcpSocket: { port: 8080 } }, resources: { requests: { cpu: '1' } } },
  });
}

function clusterOf(size: number, room: Room): { cluster: ClusterState; workloads: KubeObject[] } {
  const cluster = new ClusterState();
  cluster.holdService = { namespace: 'steadyroll', name: 'steadyroll' };
  for (let index = 0; index < size; index++) {
    const capacity = { cpu: String(CORES[room](index)) };
    const state = nodeStateOf(node({ name: `node-${index}`, zone: `zone-${index % 3}`, capacity }));
    cluster.nodes.set(state.name, state);
  }
  const workloads = Array.from({ length: size * REPLICAS.length }, (_, index) => workloadAt(index, room));
  let placed = 0;
  for (const { metadata, spec } of workloads) {
    const { name, namespace } = metadata;
    cluster.add('services', namespace, { metadata, spec: { selector: spec.selector.matchLabels } });
    if (spec.replicas > 1)
      cluster.add('poddisruptionbudgets', namespace, {
        metadata,
        spec: { selector: spec.selector, maxUnavailable: 1 },
      });
    for (let replica = 0; replica < spec.replicas; replica++) {
      const pod = {
        metadata: {
          name: `${name}-${replica}`,
          namespace,
          uid: `${name}-${replica}`,
          creationTimestamp: '2026-01-01T00:00:00Z',
          labels: { app: name, 'pod-template-hash': 'new' },
          ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: `${name}-new`, controller: true }],
        },
        spec: { ...spec.template.spec, nodeName: `node-${placed++ % size}` },
        status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
      };
      cluster.addPod(podStateOf(pod, KNOWN_KINDS));
    }
  }
  return { cluster, workloads };
}

/** From the workloads' profiles to every outlook. Reading the cluster is not the model's time. */
function measure(size: number, room: Room, question: string) {
  const { cluster, workloads } = clusterOf(size, room);
  const policy = parsePolicy(policyText({ defaults: { eviction: { holdSeconds: 90 } } }), 'policy.yaml');
  const isRehearsed = question === 'upgrade';
  const [started, startedAt] = [process.cpuUsage(), performance.now()];
  const profiles = new Map<string, Profile>();
  for (const object of workloads) {
    const { name, namespace } = object.metadata;
    const around = { object, namespace, policy, now: 0, facts: ASSUMED_FACTS };
    const decision = decide({ ...around, source: 'file' });
    const pods = cluster.podsOf(`${namespace}/Deployment/${name}`);
    const profile = profileOf({ ...around, decision, cluster, pods, isRehearsed, isEnforced: true }) as Profile;
    profiles.set(profile.key, profile);
  }
  const request = { nodes: [...cluster.nodes.keys()], atOnce: 1, spare: 0, drainer: 'kubectl' } as const;
  const drains = isRehearsed
    ? rehearsalOf(cluster, profiles, request).drains
    : new NodeDrains(cluster, profiles).ofCluster();
  const outlooks = [...profiles.values()].map((profile) => outlookOf(profile, drains).drain);
  const { user, system } = process.cpuUsage(started);
  return {
    pods: size * PODS_A_NODE,
    seconds: (performance.now() - startedAt) / 1000,
    cpuSeconds: (user + system) / 1e6,
    mebibytes: process.resourceUsage().maxRSS / 1024,
    alarms: outlooks.filter((outlook) => outlook === 'outage' || outlook === 'stuck').length,
  };
}

const [size, room, question] = process.argv.slice(2);
console.log(JSON.stringify(measure(Number(size), room as Room, question)));
