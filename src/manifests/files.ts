/** Finds manifest files: those that a command line names, and those that lie around them. */
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { decode } from '../workload/file-text.ts';
import { LIMITS } from './kubectl-yaml.ts';

export const STDIN_PATH = '-';

interface FoundFile {
  readonly path: string;
  /** Why it cannot be read. */
  readonly error?: unknown;
}

/** kustomize also takes its file with no ending, and an overlay may be nothing else. */
const MANIFEST_NAME = /\.(?:ya?ml|json)$|^Kustomization$/i;

/** In the order given. A file that is reached twice comes once. */
export function* findFiles(paths: readonly string[]): Generator<FoundFile> {
  const seen = new Set<string>();
  for (const file of paths.flatMap(filesAt)) {
    const identity = file.path === STDIN_PATH ? file.path : realPath(file.path);
    if (!seen.has(identity)) yield file;
    seen.add(identity);
  }
}

function filesAt(path: string): FoundFile[] {
  if (path === STDIN_PATH || !statOf(path)?.isDirectory()) return [{ path }];
  const found = [...manifestsUnder(path, (name) => name.startsWith('.'))];
  return found.length > 0 ? found : [{ path, error: new Error('this folder has no .yaml, .yml or .json files') }];
}

/** By name and to any depth. Links to folders are not followed, so there are no cycles. */
export function* manifestsUnder(folder: string, isSkipped: (name: string) => boolean): Generator<FoundFile> {
  try {
    const entries = readdirSync(folder, { withFileTypes: true });
    for (const entry of entries.sort((left, right) => (left.name < right.name ? -1 : 1))) {
      if (entry.name === 'node_modules' || isSkipped(entry.name)) continue;
      const path = join(folder, entry.name);
      if (entry.isDirectory()) yield* manifestsUnder(path, isSkipped);
      else if (MANIFEST_NAME.test(entry.name) && (entry.isFile() || isFileOrBrokenLink(path))) yield { path };
    }
  } catch (error) {
    yield { path: folder, error };
  }
}

/** Pipes and devices are read only when they are named. */
const isFileOrBrokenLink = (path: string): boolean => statOf(path)?.isFile() ?? true;

export const statOf = (path: string) => orUndefined(() => statSync(path, { throwIfNoEntry: false }));
export const realPath = (path: string): string => orUndefined(() => realpathSync.native(path)) ?? path;

/** For a file that the user did not name: one that is missing, too large or not text is no error. */
export function textOfFile(path: string): string | undefined {
  const stats = statOf(path);
  const bytes = stats?.isFile() && stats.size <= LIMITS.fileBytes && orUndefined(() => readFileSync(path));
  return bytes ? decode(bytes)?.text : undefined;
}

function orUndefined<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
