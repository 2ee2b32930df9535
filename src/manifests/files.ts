/** The files that a command line names. */
import { readdir, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';

export const STDIN_PATH = '-';

interface FoundFile {
  readonly path: string;
  /** Why it cannot be read. */
  readonly error?: unknown;
}

/** kustomize also takes its file with no ending, and an overlay may be nothing else. */
export const MANIFEST_NAME = /\.(?:ya?ml|json)$|^Kustomization$/i;

/** In the order given, folders by name and to any depth. A file that is reached twice comes once. */
export async function* findFiles(paths: readonly string[]): AsyncGenerator<FoundFile> {
  const seen = new Set<string>();
  for (const path of paths) {
    for await (const file of expand(path)) {
      const identity = file.path === STDIN_PATH ? file.path : await realpath(file.path).catch(() => file.path);
      if (!seen.has(identity)) yield file;
      seen.add(identity);
    }
  }
}

async function* expand(path: string): AsyncGenerator<FoundFile> {
  if (path === STDIN_PATH || !(await stat(path).catch(() => undefined))?.isDirectory()) {
    yield { path };
    return;
  }
  let found = false;
  for await (const file of walk(path)) {
    found = true;
    yield file;
  }
  if (!found) yield { path, error: new Error('this folder has no .yaml, .yml or .json files') };
}

/** Links to folders are not followed, so there are no cycles. Pipes and devices are read only when named. */
async function* walk(folder: string): AsyncGenerator<FoundFile> {
  try {
    const entries = await readdir(folder, { withFileTypes: true });
    for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
      if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
      const path = join(folder, entry.name);
      if (entry.isDirectory()) yield* walk(path);
      else if (MANIFEST_NAME.test(entry.name) && (entry.isFile() || (await isFileOrBrokenLink(path)))) yield { path };
    }
  } catch (error) {
    yield { path: folder, error };
  }
}

async function isFileOrBrokenLink(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isFile() ?? true;
}
