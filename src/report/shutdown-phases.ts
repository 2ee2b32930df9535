/** How a pod's grace period is spent, from the delete to SIGKILL: for the page's figure, and for `explain`. */
import type { Timeline } from '../rules/shutdown/timeline.ts';

export interface Phase {
  readonly name: 'sleep' | 'hook' | 'stop' | 'drain' | 'exit' | 'margin';
  readonly label: string;
  readonly start: number;
  readonly seconds: number;
  readonly source: string;
}

export const SOURCES = {
  owner: 'written by the owner',
  steadyroll: 'set by steadyroll',
  default: "Kubernetes' default",
  hook: "the owner's hook, of unknown length",
  none: '',
} as const;

/** Only the sleep and the drain are real settings. Stop and margin are allowances, so they give way when time is short. */
export function phasesOf({ grace, sleep, sleepFrom, stop, drain, drainFrom, margin }: Timeline): Phase[] {
  const phases: Phase[] = [];
  let now = 0;
  const add = (name: Phase['name'], label: string, seconds: number, source: string): void => {
    if (seconds <= 0) return;
    phases.push({ name, label, start: now, seconds, source });
    now += seconds;
  };

  if (sleepFrom === 'hook') {
    add('hook', 'hook and exit', grace, SOURCES.hook);
    return phases;
  }
  add('sleep', 'sleep', sleep, SOURCES[sleepFrom]);
  if (drain === undefined) {
    const source = drainFrom === 'owner' ? "with the owner's drain timeout, which cannot be read" : 'after SIGTERM';
    add('exit', 'time to exit', grace - now, source);
    return phases;
  }
  add('stop', 'stop', Math.min(stop, grace - now - drain), 'to stop taking work');
  add('drain', 'drain', drain, SOURCES[drainFrom]);
  add('margin', 'margin', grace - now, grace - now < margin ? `less than the policy's ${margin}s` : 'left unused');
  return phases;
}

/** The phases as far as SIGKILL lets them run, so that they add up to the grace period. */
export function partsOf(timeline: Timeline): Phase[] {
  return phasesOf(timeline).flatMap((phase) => {
    const seconds = Math.min(phase.seconds, timeline.grace - phase.start);
    if (seconds === phase.seconds) return phase;
    return seconds > 0 ? { ...phase, seconds, source: `of ${phase.seconds}s, ${phase.source}` } : [];
  });
}
