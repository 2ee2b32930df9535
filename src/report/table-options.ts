import type { Colours } from '../terminal/text.ts';

export interface TableOptions {
  readonly colours: Colours;
  /** A row for every workload, with its risks, findings and diff. */
  readonly verbose: boolean;
}
