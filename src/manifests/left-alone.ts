/** Files hold things that never reach a webhook as they stand: patches, templates, sealed files, and slips. */

import { dirname } from 'node:path';
import { neighbourResourceOf } from '../model/state/neighbours.ts';
import type { Policy } from '../policy/policy.ts';
import { getIn, isObject, type JsonObject, listAt } from '../workload/json.ts';
import { findKind, isValidated, type Kind } from '../workload/kinds.ts';
import type { KubeObject } from '../workload/types.ts';
import { UNRENDERED_TEMPLATE } from './documents.ts';
import { resourceOf, selects } from './kustomize/targets.ts';
import { isDeployer, KustomizeTree } from './kustomize/tree.ts';
import type { Manifest, Problem } from './manifest.ts';
import { type ManifestFile, STDIN_NAME } from './read.ts';
import { whyUnfinished } from './unknowns.ts';
import { patchersAround } from './work-tree.ts';

const SEALED = 'SOPS has sealed this file, and an edit would break its MAC. Pipe in the output of `sops decrypt`';
const AFTER_KUSTOMIZE = 'Pipe in the output of `kustomize build`, or run `fix` as a kustomize function';

/** One file may patch another, so all of the input is added before any of it is asked about. */
export class LeftAlone {
  readonly #policy: Policy;
  readonly #sealed = new Set<string>();
  readonly #workloads = new Map<string, KubeObject[]>();
  readonly #deployers: [string, KubeObject][] = [];
  readonly #overlays: { file: string; target: JsonObject }[] = [];
  #tree: KustomizeTree | undefined;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  add(file: ManifestFile): void {
    const { name, documents, objects } = file;
    const { kinds } = this.#policy;
    if (documents.some(({ root }) => getIn(root.value, ['sops']) !== undefined)) this.#sealed.add(name);
    const followed = objects
      .map(({ object }) => object)
      .filter((one) => findKind(kinds, one) || neighbourResourceOf(one));
    if (name !== STDIN_NAME) this.#workloads.set(name, followed);
    this.#notePatchers(file);
  }

  /** It follows the workloads' neighbours too. */
  get tree(): KustomizeTree {
    if (!this.#tree) {
      const inputs = [...this.#workloads.keys()];
      const { files, folders } = patchersAround(inputs);
      for (const file of files) this.#notePatchers(file);
      this.#tree = new KustomizeTree(this.#workloads, this.#deployers, [...inputs.map(dirname), ...folders]);
    }
    return this.#tree;
  }

  #notePatchers({ name, text, objects }: ManifestFile): void {
    for (const target of yttOverlayTargets(text)) this.#overlays.push({ file: name, target });
    if (name === STDIN_NAME) return;
    for (const { object } of objects) if (isDeployer(object)) this.#deployers.push([name, object]);
  }

  /** Why it must be neither edited nor judged, or undefined. */
  why(file: string, manifest: Manifest): string | undefined {
    const { object } = manifest;
    const kind = findKind(this.#policy.kinds, object);
    if (!kind) return whyNoWorkload(object, this.#policy.kinds);
    if (this.#sealed.has(file) || 'sops' in object) return SEALED;
    const use = this.tree.useOf(file, object);
    if (use) return `${use}. ${AFTER_KUSTOMIZE}`;
    const overlay = this.#overlays.find(({ target }) => selects(target, resourceOf(object)));
    if (overlay) return `a ytt overlay in ${overlay.file} patches it. Pipe in the output of \`ytt\``;
    return whyUnfinished(manifest, kind, this.#policy) ?? whyPartial(object, kind);
  }
}

/** An overlay picks its documents by code. The kind that this names, if it names just one, is all that is read of it. */
function yttOverlayTargets(text: string): JsonObject[] {
  return (text.match(/^#@overlay\/match .*/gm) ?? [])
    .filter((line) => line.includes('by='))
    .map((line) => ({ kind: /_op\(/.test(line) ? undefined : /["']kind["']: ?["'](\w+)/.exec(line)?.[1] }));
}

/** A patch does not show the hazards in its base, and would override the owner's values there. */
const PATCH = 'so it looks like a patch or an unfinished base. Pipe in the output of `kustomize build`';

function whyPartial(object: KubeObject, kind: Kind): string | undefined {
  if (isValidated(kind) && getIn(object, kind.selector) == null) return `it has no selector, ${PATCH}`;
  const template = getIn(object, kind.template);
  if (!isValidated(kind) && template == null) return undefined;
  const containers = getIn(template, ['spec', 'containers']);
  if (containers == null) return `it has no containers, ${PATCH}`;
  const lacksImage = Array.isArray(containers) && containers.some((item) => isObject(item) && item.image === undefined);
  return lacksImage ? `a container has no image, ${PATCH}` : undefined;
}

export const isMeantAsWorkload = (object: KubeObject, kinds: readonly Kind[]): boolean =>
  findKind(kinds, object) !== undefined || whyNoWorkload(object, kinds) !== undefined;

/** A slip in `kind` or `apiVersion` would otherwise pass in silence. */
function whyNoWorkload({ apiVersion, kind = '' }: KubeObject, kinds: readonly Kind[]): string | undefined {
  if (kind.startsWith('ENC[')) return SEALED;
  const letters = kind
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
  const meant = kinds.find((row) => row.builtIn && [row.kind.toLowerCase(), row.resource].includes(letters));
  const isOtherGroup = typeof apiVersion === 'string' && apiVersion.includes('.');
  if (!meant || isOtherGroup) return undefined;
  return meant.kind === kind
    ? `its apiVersion is not ${meant.group}/${meant.versions?.[0]}`
    : `its kind is not spelt "${meant.kind}"`;
}

/** Quoted or inside a word, `{{` is valid YAML. In these fields it is never valid Kubernetes. */
export function unrenderedTemplate(
  file: string,
  { object, lineOf }: Manifest,
  kinds: readonly Kind[],
): Problem | undefined {
  const kind = findKind(kinds, object);
  if (!kind) return undefined;
  const containers = [...kind.template, 'spec', 'containers'];
  const image = listAt(object, containers).findIndex((item) => hasBraces(getIn(item, ['image'])));
  const fields = [['metadata', 'name'], ['metadata', 'namespace'], ['metadata', 'labels'], kind.selector];
  const path =
    fields.find((field) => hasBraces(getIn(object, field))) ?? (image >= 0 && [...containers, image, 'image']);
  return path ? { file, line: lineOf(path), message: UNRENDERED_TEMPLATE } : undefined;
}

function hasBraces(value: unknown): boolean {
  return isObject(value) ? Object.values(value).some(hasBraces) : typeof value === 'string' && value.includes('{{');
}
