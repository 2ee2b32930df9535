/** The `steadyroll.dev/` annotations: the last word on a workload's settings. A bad one is reported and ignored. */

import { ALLOWABLE_HAZARDS, RULE_NAMES } from '../rules/rules.ts';
import { budgetConflict, floorSeconds, graceProblem } from '../rules/shutdown/budget.ts';
import { PROFILE_NAMES } from '../rules/shutdown/drain-profiles.ts';
import { WRITTEN_GRACE } from '../rules/shutdown/room.ts';
import { HOST_PORT_REFUSAL } from '../rules/surge/hazards.ts';
import { allowedSurge, MAX_SURGE_COUNT, SURGE_PERCENT } from '../rules/surge/settings.ts';
import type { Kind } from '../workload/kinds.ts';
import { ANNOTATIONS, GUARD_ANNOTATION, MODE_LABEL, RECORD_ANNOTATION } from '../workload/names.ts';
import type { StringMap } from '../workload/types.ts';
import { didYouMean, excerpt, oneOf, quote } from '../workload/wording.ts';
import type { MatchSubject } from './match.ts';
import { mergeSettings, type Settings, type SettingsLayer } from './settings.ts';

/** What overrides and annotations are matched against. */
export interface Subject extends MatchSubject {
  readonly annotations: StringMap | null | undefined;
  /** These outrank the workload's. */
  readonly templateAnnotations: StringMap | null | undefined;
}

export interface MatchedOverride {
  /** Position in `overrides`, from 0. */
  readonly index: number;
  readonly line: number;
}

export interface Resolution {
  readonly settings: Settings;
  readonly overrides: readonly MatchedOverride[];
  /** Keys of the annotations that took effect. */
  readonly annotations: readonly string[];
  /** One line for each annotation that was ignored: its key, why, and the allowed values. Also one for overrides whose timings clash. */
  readonly problems: readonly string[];
}

const PREFIX = 'steadyroll.dev/';
const SHORT_NAMES = Object.values(ANNOTATIONS).map((key) => key.slice(PREFIX.length));

/** The API server cuts warnings past 4,096 characters in all, and these must not crowd out the rest. */
const MAX_UNKNOWN_REPORTED = 5;

interface Context {
  /** As the policy and the annotations before this one leave them. */
  readonly settings: Settings;
  readonly surgesLikeDaemonSet: boolean;
}

/** What the annotation says, or why it is ignored. */
type Reader = (text: string, context: Context) => SettingsLayer | string;

const wordsOf = (text: string): string[] => text.split(/[\s,]+/).filter(Boolean);

function unknownWord(words: readonly string[], choices: readonly string[]): string | undefined {
  const word = words.find((candidate) => !choices.includes(candidate));
  return word === undefined ? undefined : `${quote(word)} must be ${oneOf(choices)}`;
}

const readSkip: Reader = (text, { settings }) => {
  const words = wordsOf(text);
  const skip = RULE_NAMES.filter(
    (rule) => words.includes(rule) || words.includes('all') || settings.skip.includes(rule),
  );
  return unknownWord(words, ['all', ...RULE_NAMES]) ?? { skip };
};

const readAllow: Reader = (text, { settings }) => {
  const words = wordsOf(text);
  if (words.includes('hostPort')) return HOST_PORT_REFUSAL;
  const allow = ALLOWABLE_HAZARDS.filter((hazard) => words.includes(hazard) || settings.allow.includes(hazard));
  return unknownWord(words, ALLOWABLE_HAZARDS) ?? { allow };
};

const readMaxSurge: Reader = (text, { surgesLikeDaemonSet }) => {
  const key = surgesLikeDaemonSet ? 'daemonSet' : 'deployment';
  const isCount = /^\d+$/.test(text) && Number(text) <= MAX_SURGE_COUNT;
  if (!isCount && !SURGE_PERCENT[key].test(text)) return `${quote(text)} must be ${allowedSurge(key)}`;
  const surge = isCount || text === '0%' ? Number.parseInt(text, 10) : text;
  // Two kinds of one name may behave differently, and then the stricter value serves both.
  return { surge: surgesLikeDaemonSet ? { daemonSet: surge, deployment: surge } : { deployment: surge } };
};

const readGrace: Reader = (text, { settings: { shutdown } }) => {
  if (text === 'auto') return { shutdown: { graceSeconds: 'auto' } };
  if (!/^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i.test(text)) {
    return `${quote(text)} must be auto or a whole number from ${floorSeconds(shutdown)} to ${shutdown.maxGraceSeconds}`;
  }
  return graceProblem(shutdown, Number(text)) ?? { shutdown: { graceSeconds: Number(text) } };
};

const readSleep: Reader = (text, { settings: { shutdown } }) => {
  const most = shutdown.maxGraceSeconds - floorSeconds({ ...shutdown, preStopSeconds: 0 });
  if (/^\d+$/.test(text) && Number(text) <= most) return { shutdown: { preStopSeconds: Number(text) } };
  return `${quote(text)} must be a whole number from 0 to ${most}`;
};

const readDrain: Reader = (text) => {
  const profile = PROFILE_NAMES.find((name) => name === text);
  if (profile || text === 'none') return { shutdown: { drain: profile ? { profile } : 'none' } };
  // All the names would not fit in a warning.
  return `${quote(text)} must be none or a drain profile${didYouMean(text, PROFILE_NAMES) || `, such as ${PROFILE_NAMES[0]}`}`;
};

const READERS: ReadonlyMap<string, Reader> = new Map([
  [ANNOTATIONS.skip, readSkip],
  [ANNOTATIONS.allow, readAllow],
  [ANNOTATIONS.maxSurge, readMaxSurge],
  // The sleep moves the least grace, so it is read first.
  [ANNOTATIONS.sleepSeconds, readSleep],
  [ANNOTATIONS.graceSeconds, readGrace],
  [ANNOTATIONS.drain, readDrain],
]);

const NO_SETTINGS = [RECORD_ANNOTATION, GUARD_ANNOTATION, MODE_LABEL];
const isSetting = (key: string): boolean => key.startsWith(PREFIX) && !NO_SETTINGS.includes(key);

export function hasSettingAnnotation(annotations: StringMap | null | undefined): boolean {
  for (const key in annotations) if (isSetting(key)) return true;
  return false;
}

function unknownKeyProblems(subject: Subject): string[] {
  return Object.keys({ ...subject.annotations, ...subject.templateAnnotations })
    .filter((key) => isSetting(key) && !READERS.has(key))
    .sort()
    .slice(0, MAX_UNKNOWN_REPORTED)
    .map((key) => {
      const advice = didYouMean(key.slice(PREFIX.length), SHORT_NAMES) || `: the names are ${oneOf(SHORT_NAMES)}`;
      return `${excerpt(key)} is ignored: no such annotation${advice}`;
    });
}

/** The API server admits only strings, but a file may hold anything. */
function read(reader: Reader, value: unknown, context: Context): SettingsLayer | string {
  if (typeof value !== 'string' && typeof value !== 'number') return 'its value must be a string';
  return reader(String(value).trim(), context);
}

export function applyAnnotations(base: Resolution, subject: Subject, kinds: readonly Kind[]): Resolution {
  const surgesLikeDaemonSet = kinds.some((row) => row.kind === subject.kind && row.behavesLike === 'DaemonSet');
  const annotations: string[] = [];
  const problems = new Set(base.problems);
  let { settings } = base;
  for (const [key, reader] of READERS) {
    let strongest: SettingsLayer | undefined;
    for (const value of [subject.annotations?.[key], subject.templateAnnotations?.[key]]) {
      if (value === undefined) continue;
      const result = read(reader, value, { settings, surgesLikeDaemonSet });
      if (typeof result === 'string') problems.add(`${key} is ignored: ${result}`);
      else strongest = result;
    }
    if (!strongest) continue;
    settings = mergeSettings(settings, strongest);
    annotations.push(key);
  }
  const conflict = annotations.includes(ANNOTATIONS.sleepSeconds) && budgetConflict(settings.shutdown);
  if (conflict) {
    const advice = `raise it with ${ANNOTATIONS.graceSeconds}`;
    problems.add(`${ANNOTATIONS.sleepSeconds} is ignored: the policy's grace of ${conflict.message}; ${advice}`);
    settings = mergeSettings(settings, { shutdown: { preStopSeconds: base.settings.shutdown.preStopSeconds } });
    annotations.splice(annotations.indexOf(ANNOTATIONS.sleepSeconds), 1);
  }
  // Whoever asks for a sleep on the workload itself means it to come out of the grace that is written there.
  if (annotations.includes(ANNOTATIONS.sleepSeconds) && !settings.allow.includes(WRITTEN_GRACE)) {
    settings = mergeSettings(settings, { allow: [...settings.allow, WRITTEN_GRACE] });
  }
  return { settings, overrides: base.overrides, annotations, problems: [...problems, ...unknownKeyProblems(subject)] };
}
