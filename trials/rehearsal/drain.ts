/**
 * Nodes drained together for real, each by a `kubectl drain` of its own. A new pod takes longer to start than kubectl
 * takes to try again, so none turns ready while a pod can be evicted.
 */
import { type ControlPlane, type Daemon, type KubeObject, pathOf, sleep } from '../../test/support/index.ts';
import type { Stage } from '../stage.ts';
import { appOf, type Cluster, isHeld } from './cluster.ts';

/** A pod that keeps its node from emptying. */
export interface Stuck {
  readonly node: string;
  readonly app: string;
  readonly why: string;
}

const LONGEST_DRAIN_MS = 240_000;

export async function drainTogether(
  stage: Stage,
  cluster: Cluster,
  nodes: readonly string[],
  flags: readonly string[],
): Promise<Stuck[]> {
  const { plane } = stage;
  const pods = cluster.podsOn(nodes);
  const stuck = await refusedUnlessForced(plane, pods, flags);
  await Promise.all(nodes.map((node) => cluster.setCordon(node, true)));
  // The scheduler is to know of every cordon before the first pod goes.
  await stage.nextBeat();
  const clients = nodes.map((node) => plane.drain(node, ...flags));
  try {
    await stage.until('kubectl', () => clients.every((each) => each.whyDead() || each.output.includes('evicting pod')));
    const refused = clients.find(({ output }) => /cannot delete|unknown flag/.test(output));
    if (refused) throw new Error(`kubectl refused the report's flags: ${refused.output}`);
    await untilNothingMoves(cluster, new Set(pods.map(({ metadata }) => metadata.uid)), clients);
  } finally {
    await Promise.all(clients.map((client) => client.stop()));
  }
  return [...stuck, ...cluster.podsOn(nodes).map((pod) => stuckAs(pod, 'is there at the end'))];
}

const stuckAs = (pod: KubeObject, why: string): Stuck => ({ node: pod.spec.nodeName, app: appOf(pod), why });

/** `--force` loses a pod for good, so a node that needs it counts as blocked. */
async function refusedUnlessForced(
  plane: ControlPlane,
  pods: KubeObject[],
  flags: readonly string[],
): Promise<Stuck[]> {
  const stuck: Stuck[] = [];
  for (const pod of pods.filter(({ metadata }) => !metadata.ownerReferences)) {
    const args = ['drain', pod.spec.nodeName, '--dry-run=client', ...flags.filter((flag) => flag !== '--force')];
    const { stderr } = await plane.kubectl(args, { allowFailure: true });
    if (stderr.includes('use --force')) stuck.push(stuckAs(pod, 'needs --force'));
  }
  return stuck;
}

/** kubectl tries for ever. The drain is over when the cluster rests, and a dry run of each eviction is refused. */
async function untilNothingMoves(cluster: Cluster, uids: ReadonlySet<string>, clients: Daemon[]): Promise<void> {
  let last: string[] = [];
  for (const deadline = Date.now() + LONGEST_DRAIN_MS; Date.now() < deadline; ) {
    await cluster.rest();
    const { snapshot, side } = cluster;
    const left = side.pods.filter(({ metadata }) => uids.has(metadata.uid));
    const answers = await Promise.all(left.map((pod) => dryEviction(cluster, pod)));
    last = left.map(({ metadata }, index) => `${metadata.name}: ${answers[index]}`);
    if (cluster.snapshot !== snapshot || (!answers.includes('moves') && cluster.startPods())) continue;
    if (answers.every((answer) => answer === 'refused')) {
      // An eviction that was under way shows by now.
      if (left.length > 0) await cluster.rest();
      if (cluster.snapshot === snapshot) return;
    }
    for (let tenths = 0; tenths < 60 && cluster.snapshot === snapshot; tenths++) await sleep(100);
  }
  const said = clients.map(({ output }) => output.slice(-600));
  throw new Error(['The drain neither ended nor stuck.', ...last, ...said].join('\n'));
}

/** `moves`: kubectl's next try will evict the pod, or start its hold. */
async function dryEviction({ side }: Cluster, pod: KubeObject): Promise<'moves' | 'held' | 'refused'> {
  const { name, namespace } = pod.metadata;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
  const { status, warnings } = await side.api.request('POST', `${pathOf(pod)}/eviction`, eviction, { dryRun: true });
  if (warnings.some((text) => text.includes('hold this eviction'))) return isHeld(pod) ? 'held' : 'moves';
  return status === 429 || status === 500 ? 'refused' : 'moves';
}
