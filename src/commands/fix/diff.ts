/** A fixed file as a unified diff: exact for `patch` and `git apply`, or coloured and harmless for a terminal. */

import { relative, sep } from 'node:path';
import { formatPatch, OMIT_HEADERS, type StructuredPatchHunk, structuredPatch } from 'diff';
import { applyEdits, type TextEdit } from '../../manifests/edit/text.ts';
import { type Colours, printable } from '../../terminal/text.ts';
import type { FixedFile } from './fix-file.ts';

/** A run of whole lines, in the old text and in the new. */
interface Stretch {
  readonly before: string;
  readonly after: string;
}

const CONTEXT_LINES = 3;
/** Among equal lines the library places a change as late as it can, and it still needs context there. */
const LINES_AHEAD = 30;

/** Without `colours` it is exact, for `patch -p0` or `git apply -p0`. With them, even if off, controls are spelt out. */
export function diffOf({ file, edits }: FixedFile, colours: Colours | undefined): Buffer {
  const hasMark = !colours && file.encoding === 'utf-8';
  const stretches = stretchesOf(file.text, edits).map(({ before, after }, index) => {
    return hasMark && index === 0 ? { before: `\uFEFF${before}`, after: `\uFEFF${after}` } : { before, after };
  });
  return Buffer.from(formatHunks(diffHunks(stretches), shortestPath(file.name), colours));
}

/** `git apply` refuses a path that is absolute or starts with `./`. */
function shortestPath(name: string): string {
  const inside = relative('.', name);
  return inside.split(sep)[0] === '..' ? name : inside;
}

/** The text cut at line ends, into stretches with edits and stretches without. None is empty. */
function stretchesOf(text: string, edits: readonly TextEdit[]): Stretch[] {
  const groups: { start: number; end: number; edits: TextEdit[] }[] = [];
  for (const edit of edits) {
    let group = groups.at(-1);
    if (!group || (edit.start >= group.end && group.end < text.length)) {
      const start = edit.start === 0 ? 0 : text.lastIndexOf('\n', edit.start - 1) + 1;
      group = { start, end: start, edits: [] };
      groups.push(group);
    }
    group.edits.push(edit);
    if (edit.end >= group.end) group.end = text.indexOf('\n', edit.end) + 1 || text.length;
  }
  const stretches: Stretch[] = [];
  let position = 0;
  for (const { start, end, edits: own } of [...groups, { start: text.length, end: text.length, edits: [] }]) {
    const [kept, before] = [text.slice(position, start), text.slice(start, end)];
    stretches.push({ before: kept, after: kept }, { before, after: applyEdits(before, own, start) });
    position = end;
  }
  return stretches.filter(({ before, after }) => before !== '' || after !== '');
}

/** The library's search is quadratic in the number of changes, so it is given one changed stretch at a time. */
export function diffHunks(stretches: readonly Stretch[]): StructuredPatchHunk[] {
  const lines: string[] = [];
  const changed: (Stretch & { start: number; end: number })[] = [];
  for (const { before, after } of stretches) {
    const start = lines.length;
    for (const line of before.match(/[^\n]*\n|[^\n]+/g) ?? []) lines.push(line);
    if (before !== after) changed.push({ before, after, start, end: lines.length });
  }
  const hunks: StructuredPatchHunk[] = [];
  let [shown, growth] = [0, 0];
  for (const [index, { before, after, start, end }] of changed.entries()) {
    const from = Math.max(shown, start - CONTEXT_LINES);
    const to = Math.min(end + LINES_AHEAD, changed[index + 1]?.start ?? lines.length);
    const around = (text: string): string => lines.slice(from, start).join('') + text + lines.slice(end, to).join('');
    const patch = structuredPatch('', '', around(before), around(after), '', '', { context: CONTEXT_LINES });
    for (const hunk of patch.hunks) {
      const oldStart = from + hunk.oldStart;
      const last = hunks.at(-1);
      if (last && oldStart === shown + 1) extend(last, hunk);
      else hunks.push({ ...hunk, oldStart, newStart: oldStart + growth });
      shown = oldStart + hunk.oldLines - 1;
      growth += hunk.newLines - hunk.oldLines;
    }
  }
  return hunks;
}

function extend(hunk: StructuredPatchHunk, next: StructuredPatchHunk): void {
  hunk.oldLines += next.oldLines;
  hunk.newLines += next.newLines;
  for (const line of next.lines) hunk.lines.push(line);
}

/** Empty when there are none. */
export function formatHunks(hunks: StructuredPatchHunk[], name: string, colours?: Colours): string {
  if (hunks.length === 0) return '';
  // `patch` ends a name at its first space, unless a tab follows it. The library writes none.
  const heading = printable(name) + (name.includes(' ') ? '\t' : '');
  const names = [`--- ${heading}`, `+++ ${heading}`];
  const patch = formatPatch({ oldFileName: '', newFileName: '', oldHeader: '', newHeader: '', hunks }, OMIT_HEADERS);
  if (!colours) return [...names, patch].join('\n');
  return [...names.map(colours.bold), ...patch.split(/\r?\n/).map((line) => forTerminal(line, colours))].join('\n');
}

function forTerminal(line: string, { green, red, cyan }: Colours): string {
  const colour = { '+': green, '-': red, '@': cyan }[line.charAt(0)] ?? String;
  return colour(line.split('\t').map(printable).join('\t'));
}
