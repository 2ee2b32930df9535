/** Text on its way to a terminal. Names and messages come from other people's objects, so they must stay text. */
import { fstatSync, writeFileSync } from 'node:fs';
import { getSystemErrorMap } from 'node:util';
import picocolors from 'picocolors';
import { UserError } from '../workload/user-error.ts';

export { printable } from '../workload/wording.ts';

export type Colours = ReturnType<typeof picocolors.createColors>;

/** Colours for a terminal and none for a pipe. `NO_COLOR` outranks `FORCE_COLOR`, which outranks the stream. */
export function coloursFor(stream: { readonly isTTY?: boolean }, env: NodeJS.ProcessEnv = process.env): Colours {
  if (env.NO_COLOR) return picocolors.createColors(false);
  if (env.FORCE_COLOR) return picocolors.createColors(!['0', 'false'].includes(env.FORCE_COLOR));
  return picocolors.createColors(stream.isTTY === true && env.TERM !== 'dumb');
}

/** `1 pod`, `2 pods`. */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

/** `a, b and 3 more`. */
export function listed(names: readonly string[], limit = 5): string {
  const shown = names.slice(0, limit).join(', ');
  return names.length > limit ? `${shown} and ${names.length - limit} more` : shown;
}

/** Rows of plain cells as lines, each column as wide as its widest cell. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** The system's words alone, such as "permission denied": Node's message repeats the code, the call and the path. */
export function describeSystemError(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
}

type Piece = Buffer | string;

/** A stream reports a failed write twice: to the write's callback, and by an event that would end the process. */
const ignore = (): void => {};

/** One piece at a time. A reader that leaves early, as `head` does, is no fault; a full disk is a `UserError`. */
export async function print(
  pieces: AsyncIterable<Piece> | Iterable<Piece>,
  stream: NodeJS.WritableStream,
): Promise<void> {
  stream.off('error', ignore).on('error', ignore);
  const write = writerTo(stream);
  try {
    for await (const piece of pieces) await write(piece);
  } catch (error) {
    const { code, errno } = error as NodeJS.ErrnoException;
    if (code === 'EPIPE') return;
    throw errno === undefined ? error : new UserError(`The output is incomplete: ${describeSystemError(error)}.`);
  }
}

/** To a regular file, Node's standard output takes a write that the disk cut short for a whole one. */
function writerTo(stream: NodeJS.WritableStream & { readonly fd?: unknown }): (piece: Piece) => Promise<void> {
  const { fd } = stream;
  if (typeof fd === 'number' && fstatSync(fd).isFile()) return async (piece) => writeFileSync(fd, piece);
  return (piece) =>
    new Promise((resolve, reject) => stream.write(piece, (error) => (error ? reject(error) : resolve())));
}

export function printLines(lines: readonly string[], stream: NodeJS.WritableStream): Promise<void> {
  return print([`${lines.join('\n')}\n`], stream);
}
