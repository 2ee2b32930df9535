/** The files outside the input that may patch it. A base does not name its overlays, so its git work tree is searched. */
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { manifestsUnder, realPath, textOfFile } from './files.ts';
import { KUSTOMIZATION_FILES } from './kustomize/tree.ts';
import { type ManifestFile, manifestFileOf } from './read.ts';

interface Patchers {
  /** Those that hold a kustomization. */
  readonly folders: string[];
  /** Those that may hold a ytt overlay, or a Flux Kustomization or an Argo CD Application that patches. */
  readonly files: ManifestFile[];
}

/** Most files fail this test, and need not be parsed. */
const mayPatch = (text: string): boolean =>
  text.includes('#@overlay/match ') ||
  (/kustomize\.toolkit\.fluxcd\.io|argoproj\.io\/v/.test(text) && /patches|components/.test(text));

/** From each work tree that holds one of `inputs`. */
export function patchersAround(inputs: readonly string[]): Patchers {
  const given = new Set(inputs.map(realPath));
  const tops = new Set([...new Set([...given].map(dirname))].flatMap((folder) => workTreeOf(folder) ?? []));
  const found: Patchers = { folders: [], files: [] };
  for (const top of tops) {
    // Hidden folders are searched, since manifests may live in one such as `.deploy`.
    for (const { path } of manifestsUnder(top, (name) => name === '.git')) {
      if (given.has(path)) continue;
      if (KUSTOMIZATION_FILES.includes(basename(path))) found.folders.push(dirname(relative('.', path)));
      const text = textOfFile(path) ?? '';
      if (mayPatch(text) && !given.has(realPath(path))) {
        found.files.push(manifestFileOf(relative('.', path), Buffer.from(text)));
      }
    }
  }
  return found;
}

/** `.git` is a file in a linked work tree or a submodule. git itself is not run: it may be absent, or distrust the folder. */
function workTreeOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : workTreeOf(dirname(folder));
}
