import { excerpt } from '../workload/wording.ts';
import type { KeyPath } from '../workload/yaml/tree.ts';

/** A problem that is not yet placed in the file. */
export interface Fault {
  readonly path: KeyPath;
  readonly message: string;
}

export interface PolicyProblem {
  readonly line: number;
  /** Such as `overrides[2].shutdown.graceSeconds`. Empty for a problem with the file as a whole. */
  readonly key: string;
  readonly message: string;
}

/** Past this, the file is no policy at all, and more lines would only bury the first. */
const MAX_PRINTED_PROBLEMS = 200;

export function formatKey(path: KeyPath): string {
  const step = (key: string | number, depth: number): string =>
    typeof key === 'number' ? `[${key}]` : `${depth > 0 ? '.' : ''}${excerpt(key)}`;
  return path.map(step).join('');
}

/** All that is wrong with a policy. The message has one line for each problem: `file:line: key: what to write`. */
export class PolicyError extends Error {
  override readonly name = 'PolicyError';
  readonly problems: readonly PolicyProblem[];

  constructor(fileName: string, problems: readonly PolicyProblem[]) {
    const sorted = problems.toSorted((left, right) => left.line - right.line);
    const lines = sorted
      .slice(0, MAX_PRINTED_PROBLEMS)
      .map(({ line, key, message }) => `${fileName}:${line}: ${key && `${key}: `}${message}`);
    if (sorted.length > lines.length) lines.push(`${fileName}: and ${sorted.length - lines.length} more problems`);
    super(lines.join('\n'));
    this.problems = sorted;
  }
}
