/** Predicted against observed: for one workload or node, and over a whole run. */
import type { Comparison, Conclusion, Outcome } from '../runner.ts';

/** What each rating promises. A `can` depends on the scheduler's choice, and is right either way. */
const RATINGS = {
  'not listed': 'calm',
  'safe or lossy': 'calm',
  unknown: 'neither',
  can: 'neither',
  outage: 'alarm',
  stuck: 'alarm',
  'node empties': 'calm',
  'node can be blocked': 'neither',
  'node blocked': 'alarm',
} as const;
export type Rating = keyof typeof RATINGS;

/** A workload that both went dark and stuck counts as stuck. */
const OBSERVATIONS = ['fine', 'dark', 'stuck'] as const;
export type Observation = (typeof OBSERVATIONS)[number];

const MOST_FALSE_ALARMS = 0.05;
const FEWEST_GOING_WRONG = 1 / 3;
/** The shares of a shorter run are mostly chance. */
const FEWEST_TO_JUDGE = 100;

const promiseOf = ({ predicted }: Comparison): string => RATINGS[predicted as Rating];
const wentWrong = ({ observed }: Comparison): boolean => observed !== 'fine';
export const isMissed = (pair: Comparison): boolean => promiseOf(pair) === 'calm' && wentWrong(pair);
export const isFalseAlarm = (pair: Comparison): boolean => promiseOf(pair) === 'alarm' && !wentWrong(pair);

export function conclude(outcomes: readonly Outcome[]): Conclusion {
  const pairs = outcomes.flatMap(({ comparisons = [] }) => comparisons);
  const rows = Object.keys(RATINGS).map((rating) => [
    rating,
    ...OBSERVATIONS.map((what) => pairs.filter((pair) => pair.predicted === rating && pair.observed === what).length),
  ]);
  const lines = [['predicted', ...OBSERVATIONS], ...rows].map(
    ([first, ...cells]) => `${first}`.padEnd(20) + cells.map((cell) => `${cell}`.padStart(7)).join(''),
  );
  const failures: string[] = [];
  for (const subject of ['workloads', 'nodes']) {
    const alarms = pairs.filter(
      (pair) => promiseOf(pair) === 'alarm' && pair.predicted.startsWith('node') === (subject === 'nodes'),
    );
    const wrong = alarms.filter(isFalseAlarm).length;
    lines.push(`${wrong} of ${alarms.length} alarms for ${subject} were false.`);
    if (wrong > alarms.length * MOST_FALSE_ALARMS) failures.push(`Over 5% of the alarms for ${subject} were false.`);
  }
  const troubled = outcomes.filter(({ comparisons }) => comparisons?.some(wentWrong)).length;
  lines.push(`${troubled} of ${outcomes.length} clusters went wrong.`);
  if (troubled < outcomes.length * FEWEST_GOING_WRONG) failures.push('Under a third of the clusters went wrong.');
  return { lines, failures: outcomes.length < FEWEST_TO_JUDGE ? [] : failures };
}
