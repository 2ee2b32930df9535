/** One line on a terminal that counts what has been read. A pipe or a log gets nothing. */
import { printable } from './text.ts';

export interface ProgressLine {
  show(describe: () => string): void;
  clear(): void;
}

const REDRAW_MILLISECONDS = 100;
const CLEAR_LINE = '\r\x1b[K';

export function progressOn(stream: NodeJS.WriteStream, env = process.env, now = Date.now): ProgressLine {
  const isLive = stream.isTTY === true && env.TERM !== 'dumb';
  let drawnAt: number | undefined;
  return {
    show(describe) {
      if (!isLive || (drawnAt !== undefined && now() - drawnAt < REDRAW_MILLISECONDS)) return;
      drawnAt = now();
      stream.write(CLEAR_LINE + printable(describe()));
    },
    clear() {
      if (drawnAt !== undefined) stream.write(CLEAR_LINE);
      drawnAt = undefined;
    },
  };
}
