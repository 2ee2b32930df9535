/** The Kubernetes objects in a file's text, each with its place, and what they say about their cluster. */
import type { ClusterFacts } from '../rules/rule.ts';
import { lineFinder } from '../workload/file-text.ts';
import { isObject, type JsonObject } from '../workload/json.ts';
import { showsKarpenter } from '../workload/karpenter.ts';
import { type Quota, quotasByNamespace, readQuota } from '../workload/quota.ts';
import type { KubeObject, StringMap } from '../workload/types.ts';
import { type KeyPath, offsetOf, type SourceDocument } from '../workload/yaml/tree.ts';
import { parseDocuments } from './documents.ts';

export interface Manifest {
  /** Plain values, as kubectl reads them. Aliases share structure: do not mutate. */
  readonly object: KubeObject;
  /** Where the object starts, from 1. */
  readonly line: number;
  /** The line of a key or item inside the object; for one that is absent, that of its nearest ancestor. */
  lineOf(path: KeyPath): number;
  readonly document: SourceDocument;
  /** From the document's root to the object: empty, or through the `items` of lists. */
  readonly path: KeyPath;
}

export interface Problem {
  readonly file: string;
  /** Absent when the file as a whole cannot be read. */
  readonly line?: number | undefined;
  /** May quote the user's text: pass it through `printable` for a terminal. */
  readonly message: string;
}

export interface ParsedManifests {
  readonly documents: readonly SourceDocument[];
  /** Of the documents that could be read, in order, with lists flattened. What has no `kind` is left out. */
  readonly objects: readonly Manifest[];
  readonly problems: readonly Problem[];
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}

export function parseManifests(text: string, file: string): ParsedManifests {
  const { documents, faults } = parseDocuments(text);
  const lineAt = lineFinder(text);
  const objects: Manifest[] = [];
  for (const document of documents) {
    for (const { object, path } of objectsIn(document.root.value, [])) {
      const lineOf = (inner: KeyPath): number => lineAt(document.offset + offsetOf(document.root, [...path, ...inner]));
      objects.push({ object, line: lineOf([]), lineOf, document, path });
    }
  }
  const problems = faults.map(({ offset, message }) => ({ file, line: lineAt(offset), message }));
  return { documents, objects, problems };
}

function* objectsIn(value: unknown, path: KeyPath): Generator<{ object: KubeObject; path: KeyPath }> {
  if (Array.isArray(value) && path.length === 0) {
    for (const [index, item] of value.entries()) yield* objectsIn(item, [index]);
  }
  if (!isObject(value) || typeof value.kind !== 'string') return;
  if (!value.kind.endsWith('List') || !Array.isArray(value.items)) {
    yield { object: value, path };
    return;
  }
  for (const [index, item] of value.items.entries())
    yield* objectsIn(withKindOf(value, item), [...path, 'items', index]);
}

/** The API server leaves the kind out of the items of a typed list, such as a `DeploymentList`. */
function withKindOf(list: JsonObject, item: unknown): unknown {
  const kind = String(list.kind).slice(0, -'List'.length);
  if (!isObject(item) || kind === '' || 'kind' in item || 'apiVersion' in item) return item;
  return { apiVersion: list.apiVersion, kind, ...item };
}

export const DEFAULT_NAMESPACE = 'default';

/** `fallback` is what `--namespace` gave. */
export function namespaceOf(object: KubeObject, fallback: string): string {
  const namespace = object.metadata?.namespace;
  return typeof namespace === 'string' && namespace !== '' ? namespace : fallback;
}

const isQuotaOrNamespace = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === 'v1' && (kind === 'ResourceQuota' || kind === 'Namespace');

/** Whether `withFactsFrom` has a use for this object. */
export const statesFact = (object: KubeObject): boolean => isQuotaOrNamespace(object) || showsKarpenter(object);

/** A ResourceQuota, a Namespace or a sign of Karpenter counts as one in the cluster. Pass the objects of all files. */
export function withFactsFrom(facts: ClusterFacts, objects: readonly KubeObject[], fallback: string): ClusterFacts {
  const quotas: [string, Quota][] = [];
  const namespaceLabels = new Map<string, StringMap>();
  for (const object of objects.filter(isQuotaOrNamespace)) {
    const { name, labels } = object.metadata ?? {};
    if (object.kind === 'ResourceQuota') quotas.push([namespaceOf(object, fallback), readQuota(object)]);
    else if (typeof name === 'string' && isObject(labels)) {
      namespaceLabels.set(name, Object.assign(namespaceLabels.get(name) ?? {}, labels));
    }
  }
  const hasKarpenter = facts.hasKarpenter || objects.some(showsKarpenter);
  return { ...facts, hasKarpenter, quotas: quotasByNamespace(quotas), namespaceLabels };
}
