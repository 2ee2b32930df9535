/** Fixed files as one stream of manifests. */
import { applyEdits, type TextEdit } from '../../manifests/edit/text.ts';
import type { ManifestFile } from '../../manifests/read.ts';
import { encode } from '../../workload/file-text.ts';
import type { FixedFile } from './fix-file.ts';

export function fixedBytes({ file, edits }: FixedFile): Buffer {
  return encode(applyEdits(file.text, edits), file.encoding);
}

/** One file comes out in its own encoding; several as one UTF-8 stream that kubectl reads. Broken ones pass through. */
export async function* manifestStream(results: readonly FixedFile[]): AsyncGenerator<Buffer | string> {
  const allJson = results.every(({ file }) => isJson(file));
  for (const [index, result] of results.entries()) {
    const { file } = result;
    // kubectl takes a stream that starts with a brace for JSON throughout.
    if (results.length > 1 && !allJson && (index > 0 || /^\s*\{/.test(file.text))) yield '---\n';
    if (file.unread) yield* file.unread();
    if (results.length === 1) yield fixedBytes(result);
    else if (file.unread) yield '\n';
    else yield withFinalBreak(applyEdits(file.text, allJson ? result.edits : withSeparators(result)));
  }
}

function isJson(file: ManifestFile): boolean {
  return file.documents[0]?.format === 'json';
}

/** Inside YAML, JSON values that follow each other need a `---` between them. */
function withSeparators({ file, edits }: FixedFile): readonly TextEdit[] {
  if (!isJson(file)) return edits;
  const separators = file.documents.slice(1).map(({ offset }) => ({ start: offset, end: offset, text: '\n---\n' }));
  return [...edits, ...separators].sort((left, right) => left.start - right.start);
}

function withFinalBreak(text: string): string {
  return text === '' || text.endsWith('\n') ? text : `${text}\n`;
}
