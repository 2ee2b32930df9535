/** Turns a plan into findings, by what became of each of its values. */
import { type ByPlace, byPlace, fieldOf, placeOf } from '../fields/fields.ts';
import { type Finding, finding } from '../rules/finding.ts';
import type { Injection } from '../rules/rules.ts';
import { deepEqual } from '../workload/json.ts';
import type { Mode } from '../workload/names.ts';
import type { UpdateAuthorship } from './claims.ts';
import type { Plan } from './plan.ts';

const includesAll = (places: ByPlace, wanted: readonly Injection[]): boolean =>
  wanted.every((value) => deepEqual(places.get(placeOf(value)), value));

export const sameValues = (left: readonly Injection[], right: readonly Injection[]): boolean =>
  left.length === right.length && includesAll(byPlace(left), right);

const topicOf = (value: Injection): string => fieldOf(value).topic(value);

/** What `from` has in places where `to` has nothing. */
function topicsOnlyIn(from: ByPlace, to: ByPlace): string[] {
  const topics = new Set<string>();
  for (const [place, value] of from) if (!to.has(place)) topics.add(topicOf(value));
  return [...topics];
}

/** `had` and `has` are our values in the object, before and after. */
export function planFindings(plan: Plan, had: readonly Injection[], has: readonly Injection[], mode?: Mode): Finding[] {
  const before = byPlace(had);
  const after = byPlace(has);
  const waiting = new Set<string>();
  const findings = plan.items.map(({ finding: planned, values }): Finding => {
    if (planned.outcome !== 'changed' || !values[0]) return planned;
    if (includesAll(after, values)) return includesAll(before, values) ? { ...planned, outcome: 'applied' } : planned;
    waiting.add(topicOf(values[0]));
    return { ...planned, outcome: 'waiting' };
  });

  const gone = topicsOnlyIn(before, after);
  if (gone.length > 0) findings.push(finding('values-withdrawn', `removal of steadyroll's earlier ${gone.join(', ')}`));
  const toGo = has === plan.values ? [] : topicsOnlyIn(after, byPlace(plan.values));
  if (toGo.length > 0) waiting.add(`removal of ${toGo.join(', ')}`);
  if (waiting.size > 0) {
    // In audit mode no rollout brings them.
    const when = mode === 'audit' ? 'in enforce mode, the next rollout would bring' : 'waiting for the next rollout';
    findings.push(finding('waiting-for-rollout', `${when}: ${[...waiting].join(', ')}`));
  }
  return findings;
}

/** In audit mode nothing is patched, so values that we added earlier stay and can collide with what the owner writes. */
export function findCollisions({ evidence, ours, merged }: UpdateAuthorship, plan: Plan): Finding[] {
  const planned = plan.items.map((item) => item.finding);
  const collisions = new Set(ours.flatMap((value) => fieldOf(value).collision?.(evidence, value, planned) ?? []));
  if (merged) collisions.add('an env entry or spread is merged with yours');
  return [...collisions].map((collision) =>
    finding(
      'leftover-collides',
      `a value that steadyroll added earlier conflicts with this write: ${collision}; remove it with withdraw mode or steadyroll revert`,
    ),
  );
}

export const UNREADABLE_RECORD = finding(
  'record-unreadable',
  'the steadyroll.dev/injected record is broken or from a newer version; values that it listed are now treated as yours',
);

export const NO_ROOM_FOR_RECORD = finding(
  'record-no-room',
  'nothing added: the annotations are too near their 256 KiB limit to hold our record; use server-side apply',
);
