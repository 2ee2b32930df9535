/** How a terminal report looks: how much it shows, and in which colours. */

import type { Outlook } from '../../outlook/risks.ts';
import type { Level } from '../../rules/rule.ts';
import type { Colours } from '../../terminal/text.ts';
import type { Effect } from '../summary.ts';

export interface TableOptions {
  readonly colours: Colours;
  /** A row for every workload, with its risks, findings and diff. */
  readonly verbose: boolean;
}

export type Tint = 'green' | 'cyan' | 'blue' | 'dim' | 'yellow' | 'red';
export const EFFECT_TINTS: Record<Effect, Tint> = {
  changed: 'green',
  waiting: 'cyan',
  idle: 'dim',
  applied: 'blue',
  withheld: 'dim',
};
export const OUTLOOK_TINTS: Record<Outlook, Tint> = {
  safe: 'green',
  lossy: 'yellow',
  unknown: 'dim',
  outage: 'red',
  stuck: 'red',
};
export const LEVEL_TINTS: Record<Level, Tint> = { info: 'dim', warning: 'yellow', error: 'red' };
export const DIFF_TINTS = { ' ': 'dim', '+': 'green', '-': 'red' } as const;
