/** The files outside the input that may patch it. A base does not name its overlays, so its git work tree is searched. */
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { decode } from '../workload/file-text.ts';
import { MANIFEST_NAME } from './files.ts';
import { KUSTOMIZATION_FILES } from './kustomize/tree.ts';
import { orUndefined, readSmallFile, realPath } from './probe.ts';
import { type ManifestFile, manifestFileOf } from './read.ts';

/** Hidden folders are searched, since manifests may live in one such as `.deploy`. */
const NOT_SEARCHED = ['.git', 'node_modules'];
/** Flux's Kustomization, Argo CD's Application, or a ytt overlay. Most files have none, and need not be parsed. */
const MAY_PATCH = /kustomize\.toolkit\.fluxcd\.io|argoproj\.io\/v|#@overlay\/match /;

/** Kustomizations, and what else may patch, from each work tree that holds one of `inputs`. */
export function* patchersAround(inputs: readonly string[]): Generator<ManifestFile> {
  const given = new Set(inputs.map(realPath));
  const folders = new Set([...given].map(dirname));
  for (const top of new Set([...folders].flatMap((folder) => workTreeOf(folder) ?? []))) {
    for (const path of manifestsUnder(top)) {
      const bytes = given.has(realPath(path)) ? undefined : readSmallFile(path);
      if (bytes && (KUSTOMIZATION_FILES.includes(basename(path)) || MAY_PATCH.test(decode(bytes)?.text ?? ''))) {
        yield manifestFileOf(relative('.', path), bytes);
      }
    }
  }
}

/** `.git` is a file in a linked work tree or a submodule. git itself is not run: it may be absent, or distrust the folder. */
function workTreeOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : workTreeOf(dirname(folder));
}

/** Links to folders are not followed, so there are no cycles. */
function* manifestsUnder(folder: string): Generator<string> {
  const entries = orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
    if (NOT_SEARCHED.includes(entry.name)) continue;
    if (entry.isDirectory()) yield* manifestsUnder(join(folder, entry.name));
    else if (MANIFEST_NAME.test(entry.name)) yield join(folder, entry.name);
  }
}
