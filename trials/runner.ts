/** What a suite of trials is, and how many of them run side by side. */
import type { Random } from './random.ts';
import type { Stage, StageOptions } from './stage.ts';

export interface Outcome {
  /** What did not hold. Empty when the trial has passed. */
  readonly failures: readonly string[];
  /** What each side did. */
  readonly story: readonly string[];
  /** What came up in it, to be counted over a run: a run in which the guard never acts shows little. */
  readonly seen: readonly string[];
  /** How many answers it compared, where a trial has many. */
  readonly checks?: number;
  readonly comparisons?: readonly Comparison[];
}

export interface Comparison {
  readonly predicted: string;
  readonly observed: string;
}

/** What only a whole run shows, such as a share of false alarms. */
export interface Conclusion {
  readonly lines: readonly string[];
  readonly failures: readonly string[];
}

/** A trial is plain JSON, so that a failure can be written down as a fixed case. */
export interface Suite<Trial = unknown> {
  readonly stage: StageOptions;
  /** For `--release`, where the policy has keys that an earlier release refuses. */
  readonly earlierStage?: StageOptions;
  /** How many run side by side, where the usual number is too many. */
  readonly atOnce?: number;
  draw(random: Random): Trial;
  play(stage: Stage, trial: Trial): Promise<Outcome>;
  conclude?(outcomes: readonly Outcome[]): Conclusion;
}

/** The messages of the checks that are broken. */
export const failing = (checks: [isBroken: unknown, message: string][]): string[] =>
  checks.filter(([isBroken]) => isBroken).map(([, message]) => message);

/** A trial that cannot be played to its end has failed. */
export function outcomeOf<Trial>(suite: Suite<Trial>, stage: Stage, trial: Trial): Promise<Outcome> {
  return suite
    .play(stage, trial)
    .catch((error) => ({ failures: [`It did not run: ${error.message}`], story: [], seen: [] }));
}

export function reproduction(trial: unknown, { failures, story }: Outcome): string {
  return [...failures, `The trial: ${JSON.stringify(trial)}`, ...story].map((line) => `  ${line}`).join('\n');
}
