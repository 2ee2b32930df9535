/** A workload's changes as a YAML diff whose only context is the keys that lead to each one. */

import { blockLines, printLeaf } from '../manifests/edit/print.ts';
import { DEFAULT_STYLE } from '../manifests/edit/style.ts';
import type { Change, PathStep } from './changes.ts';

interface SignedLine {
  readonly sign: ' ' | '+' | '-';
  readonly text: string;
}

const INDENT = '  ';

export function diffLines(changes: readonly Change[]): SignedLine[] {
  const lines: SignedLine[] = [];
  let opened: readonly string[] = [];
  for (const { path, isEntry, from, to } of changes) {
    const context = (isEntry ? path : path.slice(0, -1)).map(heading);
    const firstNew = context.findIndex((text, depth) => text !== opened[depth]);
    if (firstNew >= 0) lines.push(...context.slice(firstNew).map((text): SignedLine => ({ sign: ' ', text })));
    opened = context;

    const indent = INDENT.repeat(context.length);
    for (const [sign, value] of [['-', from] as const, ['+', to] as const]) {
      if (value === undefined) continue;
      // The yaml library would do, but on 10,000 workloads it takes longer than all the rest of the audit.
      const block = blockLines([[isEntry ? undefined : String(path.at(-1)), value]], DEFAULT_STYLE);
      for (const text of block) lines.push({ sign, text: indent + text });
    }
  }
  return lines;
}

function heading(step: PathStep, depth: number): string {
  return INDENT.repeat(depth) + (typeof step === 'string' ? `${printLeaf(step)}:` : `- name: ${printLeaf(step.name)}`);
}
