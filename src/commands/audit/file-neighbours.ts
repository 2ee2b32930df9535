/** The neighbours that a set of files holds. One that the files do not settle makes its namespace's outlooks unknown. */
import type { KustomizeTree } from '../../manifests/kustomize/tree.ts';
import { type Manifest, namespaceOf, type Problem } from '../../manifests/manifest.ts';
import { desiredPods } from '../../model/pace.ts';
import { ClusterState } from '../../model/state/cluster.ts';
import { type NeighbourResource, neighbourResourceOf, replicaRange } from '../../model/state/neighbours.ts';
import { getIn, isObject, type Path } from '../../workload/json.ts';
import { findKind, type Kind } from '../../workload/kinds.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import type { KubeObject, StringMap } from '../../workload/types.ts';

export interface Found {
  readonly file: string;
  readonly manifest: Manifest;
}

/** Another version of one of these turns the outlook round. That of a Service or a claim hardly does. */
const DECISIVE = ['PodDisruptionBudget', 'HorizontalPodAutoscaler', 'ScaledObject'];

/** Where the kinds that have no replica count keep their pod template. */
const UNSCALED_TEMPLATES: ReadonlyMap<unknown, Path> = new Map([
  ['DaemonSet', ['spec', 'template']],
  ['Job', ['spec', 'template']],
  ['CronJob', ['spec', 'jobTemplate', 'spec', 'template']],
]);

/** `fallback` is the namespace of those that name none. */
export function readNeighbours(
  found: readonly Found[],
  tree: KustomizeTree,
  fallback: string,
): { cluster: ClusterState; problems: Problem[] } {
  const cluster = new ClusterState();
  const problems: Problem[] = [];
  const files = new Map<string, string>();

  function whyUnsettled(file: string, object: KubeObject, namespace: string): string | undefined {
    if (!DECISIVE.includes(String(object.kind))) return undefined;
    const id = JSON.stringify([object.kind, namespace, object.metadata?.name]);
    const earlier = files.get(id);
    files.set(id, earlier ?? file);
    return tree.useOf(file, object) ?? (earlier && `${earlier} has another of that name`);
  }

  function add(resource: NeighbourResource, object: KubeObject, namespace: string): string | undefined {
    try {
      return void cluster.add(resource, namespace, object);
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      return error.message;
    }
  }

  for (const { file, manifest } of found) {
    const { object, line } = manifest;
    const namespace = namespaceOf(object, fallback);
    const resource = neighbourResourceOf(object);
    if (!resource) continue;
    const fault = whyUnsettled(file, object, namespace) ?? add(resource, object, namespace);
    if (!fault) continue;
    cluster.deny(resource === 'scaledobjects' ? 'horizontalpodautoscalers' : resource, namespace);
    problems.push({ file, line, message: `the outlook leaves out this ${object.kind}: ${fault}` });
  }
  return { cluster, problems };
}

/** A budget may select the pods of several workloads, and of Jobs. */
export function countPods(cluster: ClusterState, object: KubeObject, kinds: readonly Kind[], fallback: string): void {
  const namespace = namespaceOf(object, fallback);
  const kind = findKind(kinds, object);
  const unscaled = UNSCALED_TEMPLATES.get(object.kind);
  const template = kind?.template ?? unscaled;
  const labels = template && getIn(object, [...template, 'metadata', 'labels']);
  if (!isObject(labels)) return;
  if (unscaled) cluster.declarePods(namespace, labels as StringMap, 'unscaled');
  if (!kind) return;
  const autoscaler = cluster.autoscalerOf(namespace, kind.kind, String(object.metadata?.name));
  const { fewest } = replicaRange(desiredPods(object, kind), autoscaler);
  cluster.declarePods(namespace, labels as StringMap, fewest);
}
