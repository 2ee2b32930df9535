/** The colours of a terminal report. */
import type { Outlook } from '../outlook/risks.ts';
import type { Level } from '../rules/rule.ts';
import type { Effect } from './summary.ts';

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
