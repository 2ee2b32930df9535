/** One line on a terminal that counts what has been read. A pipe or a log gets nothing. */
import { counted } from './text.ts';

export interface ProgressLine {
  show(text: string): void;
  /** It may be called for every object: the line is redrawn only a few times a second. */
  count(noun: string, count: number): void;
  clear(): void;
}

const REDRAW_MILLISECONDS = 100;
const CLEAR_LINE = '\r\x1b[K';

export function progressOn(stream: NodeJS.WriteStream, env = process.env, now = Date.now): ProgressLine {
  const isLive = stream.isTTY === true && env.TERM !== 'dumb';
  let drawnAt: number | undefined;
  function show(text: string): void {
    if (!isLive) return;
    drawnAt = now();
    stream.write(CLEAR_LINE + text);
  }
  return {
    show,
    count(noun, count) {
      if (drawnAt === undefined || now() - drawnAt >= REDRAW_MILLISECONDS) show(`Reading: ${counted(count, noun)}`);
    },
    clear() {
      if (drawnAt !== undefined) stream.write(CLEAR_LINE);
      drawnAt = undefined;
    },
  };
}
