/** One JSON line for each event, on standard output. */
import { setTimeout as sleep } from 'node:timers/promises';
import pino, { type Logger } from 'pino';
import { printable } from '../../workload/wording.ts';

/** Lines are written in batches: a write for each would cost more than the event. */
const BATCH_BYTES = 8 * 1024;
const FLUSH_MILLISECONDS = 50;
/** When nobody reads the log, lines past this much are dropped, and the work goes on. */
const MAX_UNWRITTEN_BYTES = 8 * 1024 * 1024;
/** At exit, how long the last lines may take. */
const CLOSE_MILLISECONDS = 1000;

/** JSON leaves C1 and bidirectional controls raw. A log viewer parses the line, so the escape must outlast that. */
const printableJson = (line: string): string =>
  line.replace(/[^\n -~]+/g, (run) => printable(run).replaceAll('\\', '\\\\'));

export function openLog(level: string): { log: Logger; close(): Promise<void> } {
  const destination = pino.destination({ sync: false, minLength: BATCH_BYTES, maxLength: MAX_UNWRITTEN_BYTES });
  let open = true;
  // A full disk, or a reader that has gone, must not stop the process.
  destination.on('error', () => {});
  let flushDue = false;
  function flush(): void {
    flushDue = false;
    // Not the logger's `flush`, which also calls fsync.
    if (open) destination.flush();
  }
  function flushSoon(): void {
    if (!flushDue) setTimeout(flush, FLUSH_MILLISECONDS);
    flushDue = true;
  }
  function write(line: string): void {
    if (open) destination.write(printableJson(line));
    flushSoon();
  }
  // A flush does nothing while a write is under way, so one more follows each write.
  destination.on('write', (bytes: number) => bytes > 0 && flushSoon());
  return {
    log: pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, { write }),
    async close() {
      open = false;
      const closed = new Promise((resolve) => destination.once('close', resolve));
      destination.end();
      await Promise.race([closed, sleep(CLOSE_MILLISECONDS)]);
      // Left open, pino would block the exit until somebody reads.
      destination.destroy();
    },
  };
}
