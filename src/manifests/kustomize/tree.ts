/** Follows kustomizations, to find the files that are patches and the workloads that get one. */

import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { POLICY_API_VERSION } from '../../policy/policy.ts';
import { STAY_ANNOTATIONS } from '../../rules/shutdown/sidecars.ts';
import { mayFixAddress } from '../../rules/surge/fixed-addresses.ts';
import { getIn, groupBy, isObject, type JsonObject } from '../../workload/json.ts';
import { ANNOTATIONS } from '../../workload/names.ts';
import type { KubeObject } from '../../workload/types.ts';
import { parseDocuments } from '../documents.ts';
import { realPath, statOf, textOfFile } from '../files.ts';
import { EVERYTHING, type Resource, renamed, resourceOf, selects, targetOf } from './targets.ts';

export const KUSTOMIZATION_FILES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
const STEERING_ANNOTATIONS: readonly string[] = [...Object.values(ANNOTATIONS), ...STAY_ANNOTATIONS];
/** Past this many copies of one workload in one build, its names are no longer followed. */
const MAX_COPIES = 100;

/** kustomize's own transformers, each as the part of a kustomization that does the same. */
const TRANSFORMERS: Readonly<Record<string, (config: JsonObject) => JsonObject>> = {
  PatchTransformer: (config) => ({ patches: [config] }),
  PatchJson6902Transformer: (config) => ({ patches: [config] }),
  PatchStrategicMergeTransformer: ({ paths, patches }) => ({ patches: [...listOf(paths), patches] }),
  ReplacementTransformer: ({ replacements }) => ({ replacements }),
  PrefixSuffixTransformer: ({ prefix, suffix }) => ({ namePrefix: prefix, nameSuffix: suffix }),
  PrefixTransformer: ({ prefix }) => ({ namePrefix: prefix }),
  SuffixTransformer: ({ suffix }) => ({ nameSuffix: suffix }),
  LabelTransformer: ({ labels }) => ({ commonLabels: labels }),
  AnnotationsTransformer: ({ annotations }) => ({ commonAnnotations: annotations }),
  NamespaceTransformer: () => ({}),
  ImageTagTransformer: () => ({}),
  ReplicaCountTransformer: ({ replica }) => ({ replicas: [replica] }),
  HashTransformer: () => ({}),
};
const PATCHES_EVERYTHING = { patches: [{ target: EVERYTHING }] };

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const keysOf = (value: unknown): string[] => (isObject(value) ? Object.keys(value) : []);

interface Kustomization {
  /** For messages. */
  readonly file: string;
  /** What its paths are relative to. */
  readonly folder: string;
  readonly body: JsonObject;
}

export class KustomizeTree {
  /** From a patch file's real path, and from a workload, to the kustomization that is the cause. */
  readonly #patchFiles = new Map<string, string>();
  readonly #patched = new Map<KubeObject, string>();
  readonly #rescaled = new Set<KubeObject>();
  readonly #workloads = new Map<string, Resource[]>();
  readonly #built = new Map<string, readonly Resource[]>();

  /** `workloads` and `deployers` are by file. Each of `folders` is built, if it has a kustomization. */
  constructor(
    workloads: ReadonlyMap<string, readonly KubeObject[]>,
    deployers: readonly [string, KubeObject][],
    folders: readonly string[],
  ) {
    for (const [file, objects] of workloads) this.#workloads.set(realPath(file), objects.map(resourceOf));
    for (const folder of new Set(folders)) this.#build(folder);
    for (const [file, object] of deployers) this.#deploy(file, object);
  }

  /** How kustomize changes or uses this workload, or undefined. */
  useOf(file: string, object: KubeObject): string | undefined {
    const user = this.#patchFiles.size > 0 ? this.#patchFiles.get(realPath(file)) : undefined;
    if (user) return `${user} uses it as a patch`;
    return this.#patched.has(object) ? `${this.#patched.get(object)} patches it` : undefined;
  }

  isRescaled(object: KubeObject): boolean {
    return this.#rescaled.has(object);
  }

  /** The workloads of the input that a file or a kustomization's folder gives. */
  #build(path: string): readonly Resource[] {
    const real = realPath(path);
    const known = this.#workloads.get(real) ?? this.#built.get(real);
    if (known) return known;
    this.#built.set(real, []);
    const kustomization = kustomizationIn(path);
    const resources = kustomization ? this.#run(kustomization, [], new Set([real])) : [];
    this.#built.set(real, resources);
    return resources;
  }

  /** A component is run on what its parent has so far. `seen` ends a cycle. */
  #run(kustomization: Kustomization, inherited: readonly Resource[], seen: Set<string>): readonly Resource[] {
    const { body, folder } = kustomization;
    const listed = pathsIn(folder, [...listOf(body.resources), ...listOf(body.bases)]);
    let resources = withFewCopies([...inherited, ...listed.flatMap((path) => this.#build(path))]);
    for (const path of pathsIn(folder, listOf(body.components))) {
      const component = !seen.has(realPath(path)) && kustomizationIn(path);
      seen.add(realPath(path));
      if (component) resources = this.#run(component, resources, seen);
    }
    const transformers = listOf(body.transformers).flatMap((entry) => configsOf(folder, entry, new Set()));
    for (const step of [body, ...transformers.map(asKustomization)]) {
      resources = this.#transform({ ...kustomization, body: step }, resources);
    }
    return resources;
  }

  #transform({ body, folder, file }: Kustomization, before: readonly Resource[]): readonly Resource[] {
    const patches = [body.patches, body.patchesStrategicMerge, body.patchesJson6902].flatMap(listOf);
    for (const path of pathsIn(folder, patches.map(sourceOf))) this.#patchFiles.set(realPath(path), file);
    // Most kustomizations of a work tree build nothing of the input, so their patches need not be read.
    if (before.length === 0) return before;

    const labels = [body.commonLabels, ...listOf(body.labels).map((entry) => getIn(entry, ['pairs']))];
    const keys = [...labels, body.commonAnnotations].flatMap(keysOf);
    const resources = before.map((one) =>
      renamed({ ...one, setKeys: [...one.setKeys, ...keys] }, body.namePrefix, body.nameSuffix),
    );
    const targets = [
      ...patches.flatMap((patch) => targetsOfPatch(folder, patch)),
      ...listOf(body.replacements).flatMap((replacement) => targetsOfReplacement(folder, replacement)),
      ...(keys.some((key) => STEERING_ANNOTATIONS.includes(key) || mayFixAddress(key)) ? [EVERYTHING] : []),
    ];
    for (const resource of resources) {
      if (!this.#patched.has(resource.object) && targets.some((target) => selects(target, resource)))
        this.#patched.set(resource.object, file);
      if (listOf(body.replicas).some((entry) => selects({ name: getIn(entry, ['name']) }, resource)))
        this.#rescaled.add(resource.object);
    }
    return resources;
  }

  /** A deployer names its folder from the top of the repository. */
  #deploy(file: string, { spec }: KubeObject): void {
    for (const source of [spec, getIn(spec, ['source']), ...listOf(getIn(spec, ['sources']))].filter(isObject)) {
      const body = isObject(source.kustomize) ? source.kustomize : source;
      if (!body.patches && !body.components) continue;
      const folder = findUpwards(resolve(file), String(source.path ?? '.'));
      if (!folder) continue;
      const inside = realPath(folder) + sep;
      const resources = kustomizationIn(folder)
        ? this.#build(folder)
        : [...this.#workloads].flatMap(([path, own]) => (path.startsWith(inside) ? own : []));
      this.#run({ file, folder, body }, resources, new Set());
    }
  }
}

/** `GROUP KIND`, for a kind outside the core group. */
export const typeOf = ({ apiVersion, kind }: KubeObject): string =>
  `${typeof apiVersion === 'string' && apiVersion.split('/')[0]} ${kind}`;

/** Flux's Kustomization and Argo CD's Application deploy a folder, and may patch it. */
export function isDeployer(object: KubeObject): boolean {
  return ['kustomize.toolkit.fluxcd.io Kustomization', 'argoproj.io Application'].includes(typeOf(object));
}

function kustomizationIn(folder: string): Kustomization | undefined {
  if (!statOf(folder)?.isDirectory()) return undefined;
  const name = KUSTOMIZATION_FILES.find((each) => statOf(join(folder, each))?.isFile());
  const body = name && documentsOf(folder, name)?.find(isObject);
  return body ? { file: join(folder, name), folder, body } : undefined;
}

/** The configurations that an entry of `transformers` stands for. Undefined for one that cannot be read. */
function configsOf(folder: string, entry: unknown, seen: Set<string>): unknown[] {
  const [path] = pathsIn(folder, [entry]);
  const nested = path && kustomizationIn(path);
  if (!nested) return documentsOf(folder, entry) ?? [undefined];
  if (seen.has(realPath(path))) return [];
  seen.add(realPath(path));
  return listOf(nested.body.resources).flatMap((inner) => configsOf(path, inner, seen));
}

/** A plugin may change anything, unless it is our own function. */
function asKustomization(config: unknown): JsonObject {
  if (!isObject(config)) return PATCHES_EVERYTHING;
  if (config.apiVersion === POLICY_API_VERSION) return {};
  const isKnown = config.apiVersion === 'builtin' && Object.hasOwn(TRANSFORMERS, String(config.kind));
  return (isKnown && TRANSFORMERS[String(config.kind)]?.(config)) || PATCHES_EVERYTHING;
}

/** The path of a patch, or the patch itself. */
const sourceOf = (entry: unknown): unknown => (isObject(entry) ? entry.path || entry.patch : entry);

function targetsOfPatch(folder: string, entry: unknown): unknown[] {
  if (isObject(entry) && isObject(entry.target)) return [entry.target];
  const source = sourceOf(entry);
  return source ? (documentsOf(folder, source)?.flatMap(itemsOf).map(targetOf) ?? [EVERYTHING]) : [];
}

function targetsOfReplacement(folder: string, entry: unknown): unknown[] {
  const path = getIn(entry, ['path']);
  const replacements = path ? documentsOf(folder, path)?.flat() : [entry];
  const targets = replacements?.flatMap((replacement) => listOf(getIn(replacement, ['targets'])));
  return targets?.map((target) => getIn(target, ['select'])) ?? [EVERYTHING];
}

/** Bases that include each other twice over would double the copies at each level. */
function withFewCopies(resources: readonly Resource[]): readonly Resource[] {
  const copies = groupBy(resources, ({ object }) => object);
  return [...copies].flatMap(([object, all]) =>
    all.length > MAX_COPIES
      ? { object, names: undefined, setKeys: [...new Set(all.flatMap((one) => one.setKeys))] }
      : all,
  );
}

const itemsOf = (document: unknown): unknown[] =>
  getIn(document, ['kind']) === 'List' ? listOf(getIn(document, ['items'])) : [document];

/** Of a file, or of YAML that is written in place of a path. Undefined when it cannot be read. */
function documentsOf(folder: string, source: unknown): unknown[] | undefined {
  const [path] = pathsIn(folder, [source]);
  const text = path ? textOfFile(path) : String(source);
  if (text === undefined) return undefined;
  const { documents, faults } = parseDocuments(text);
  const values = documents.map(({ root }) => root.value).filter((value) => value !== null);
  return faults.length === 0 && values.every((value) => typeof value === 'object') ? values : undefined;
}

/** Those that exist. A remote base is none of the input, and is never fetched. */
function pathsIn(folder: string, entries: readonly unknown[]): string[] {
  return entries
    .flatMap((entry) => (typeof entry !== 'string' || !entry ? [] : isAbsolute(entry) ? entry : join(folder, entry)))
    .filter(statOf);
}

/** The folder that `path` names, from the nearest folder above `start` that has it. */
export function findUpwards(start: string, path: string): string | undefined {
  const parent = dirname(start);
  if (statOf(join(parent, path))?.isDirectory()) return join(parent, path);
  return parent === start ? undefined : findUpwards(parent, path);
}
