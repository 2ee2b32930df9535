/** Writes a report in one of its formats, a piece at a time, so that a large one is never held whole. */
import { print } from '../terminal/text.ts';
import { renderAccept } from './accept.ts';
import { renderHtml } from './html/page.ts';
import { renderJson } from './json.ts';
import { renderMarkdown } from './markdown/page.ts';
import type { Report } from './report.ts';
import { renderSarif } from './sarif.ts';
import { renderTable } from './table/page.ts';
import type { TableOptions } from './table/style.ts';

const RENDERERS = {
  table: renderTable,
  json: renderJson,
  sarif: renderSarif,
  html: renderHtml,
  markdown: renderMarkdown,
  accept: renderAccept,
};
export type Format = keyof typeof RENDERERS;
export const FORMATS = Object.keys(RENDERERS) as Format[];

const CHUNK_CHARACTERS = 64 * 1024;

export function writeReport(
  report: Report,
  format: Format,
  options: TableOptions,
  output: NodeJS.WritableStream,
): Promise<void> {
  return print(chunked(RENDERERS[format](report, options)), output);
}

function* chunked(pieces: Iterable<string>): Generator<string> {
  let chunk = '';
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_CHARACTERS) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}
