import type { Colours } from '../terminal/text.ts';

export interface TableOptions {
  readonly colours: Colours;
  /** Every risk, every finding and the diff, under each row. */
  readonly verbose: boolean;
}
