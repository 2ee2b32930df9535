/** Looks at paths that the user did not name. One that is missing or unreadable is no error. */
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { LIMITS } from './kubectl-yaml.ts';

export const statOf = (path: string) => orUndefined(() => statSync(path));
export const realPath = (path: string): string => orUndefined(() => realpathSync.native(path)) ?? path;

export function readSmallFile(path: string): Buffer | undefined {
  const stats = statOf(path);
  return stats?.isFile() && stats.size <= LIMITS.fileBytes ? orUndefined(() => readFileSync(path)) : undefined;
}

export function orUndefined<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
