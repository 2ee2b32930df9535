/** What the shutdown rule can answer: its values and its codes. */
import type { CodeTable, FieldValue, Ruling } from '../rule.ts';

export interface GraceInjection {
  readonly field: 'grace';
  readonly seconds: number;
}

export interface SleepInjection {
  readonly field: 'sleep';
  readonly container: string;
  readonly seconds: number;
  /** The owner wrote `lifecycle: {}`, which has to be there again when the sleep leaves. */
  readonly emptyLifecycle?: true;
}

export interface EnvInjection {
  readonly field: 'env';
  readonly container: string;
  readonly name: string;
  readonly value: string;
}

export interface ArgInjection {
  readonly field: 'arg';
  readonly container: string;
  readonly value: string;
}

export type ShutdownInjection = GraceInjection | SleepInjection | EnvInjection | ArgInjection;

export const isGrace = (value: FieldValue): value is GraceInjection => value.field === 'grace';
export const isDrain = (value: FieldValue): value is EnvInjection | ArgInjection =>
  value.field === 'env' || value.field === 'arg';

// biome-ignore format: a table, one code a line
export const SHUTDOWN_CODES = {
  'sleep-added': ['changed', 'info', 'A `preStop` sleep was added.'],
  'grace-set': ['changed', 'info', 'The grace period was set.'],
  'drain-added': ['changed', 'info', 'The drain timeout was passed as a variable or a flag.'],
  'sleep-not-serving': ['withheld', 'info', 'No container declares a port or a readiness probe.'],
  'sleep-owner-hook': ['withheld', 'info', 'The owner has a `preStop` hook of their own.'],
  'sleep-recreate': ['withheld', 'info', 'Under `Recreate` a sleep only makes the outage longer.'],
  'sleep-in-place': ['withheld', 'info', 'Hazard `inPlace`: the pod stops before its successor starts, so a sleep only makes the gap longer.'],
  'sleep-unsupported': ['withheld', 'info', 'The cluster is older than 1.30 and has no native sleep.'],
  'sleep-written-grace': ['withheld', 'info', 'Hazard `writtenGrace`: the owner wrote a grace period, and no known drain timeout shows that a sleep fits into it.'],
  'sleep-no-room': ['withheld', 'warning', 'The grace period has no room for the sleep.'],
  'sleep-unknown-drain': ['withheld', 'info', "The owner's drain timeout cannot be read, so a sleep might cut it short."],
  'grace-owner-set': ['withheld', 'info', 'The owner wrote a grace period other than the one that the policy asks for.'],
  'drain-owner-set': ['withheld', 'info', 'The container has its own drain timeout, or already sets the variable or flag.'],
  'drain-owner-hook': ['withheld', 'info', "The owner's hook takes an unknown part of the grace period."],
  'drain-no-room': ['withheld', 'warning', 'The grace period leaves less than `minDrainSeconds`.'],
  'drain-env-from': ['withheld', 'warning', 'Hazard `envFrom`: a ConfigMap or Secret may set the variable.'],
  'drain-shared-env': ['withheld', 'warning', "The variable carries other settings, and setting it would replace the image's value."],
  'drain-repeated-env': ['withheld', 'warning', 'The env list repeats a name, so a merge would reorder it beside ours.'],
  'drain-arg-unsafe': ['withheld', 'warning', "The flag would replace the image's CMD, or never reach the program."],
  'drain-no-container': ['withheld', 'warning', 'The pod has none of the containers in `drain.containers`, or it is unclear which is the app.'],
  'timings-contradict': ['notice', 'warning', "The owner's sleep and drain need more time than the grace period gives."],
  'drain-zero': ['notice', 'warning', "The owner's drain timeout is 0, which gives open requests no time."],
  'drain-doubtful': ['notice', 'info', 'A setting is named like a drain timeout, but is too long to size the grace period by.'],
  'sidecar-leaves-early': ['notice', 'warning', 'A sidecar that is injected into the Pod gets no sleep, and leaves before the app.'],
} as const satisfies CodeTable;

export type ShutdownRuling = Ruling<typeof SHUTDOWN_CODES, ShutdownInjection>;
