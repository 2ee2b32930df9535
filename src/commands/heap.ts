import { setFlagsFromString } from 'node:v8';

/**
 * For a command that lists a whole cluster. V8 lets a heap grow fourfold between collections, and the pages that have
 * been read would fill that with garbage. This takes a quarter or more off the peak.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=20');
}
