/** What becomes of our strategy values in an update. Under an unchanged template they stay, so that a dry run shows no drift. */

import { defaultedFields, holds, inStrategy, placeOf } from '../fields/fields.ts';
import type { Injection } from '../rules/rules.ts';
import { hazardsAmong } from '../rules/surge/hazards.ts';
import { isRolling, sameSurge, strategyTypeOf } from '../workload/workload.ts';
import { hasRoomFor } from './annotation.ts';
import { type Authorship, proofOfOwner, type Update } from './authorship.ts';
import { resetsStrategy } from './claims.ts';
import { followOrder, type GuardOrder, orderFor, planUnderOrder } from './guard-order.ts';
import { digestOf } from './history.ts';
import type { Plan } from './plan.ts';

export interface SettledStrategy {
  readonly values: readonly Injection[];
  /** The plan, as the guard's order leaves it. */
  readonly planned: Plan;
  readonly order?: GuardOrder;
}

/** `isAskedFor`: the write starts a rollout, or asks for the strategy to be planned now. Either ends a roll's order. */
export function settleStrategy(
  update: Update,
  authorship: Authorship,
  planned: Plan,
  isAskedFor: boolean,
): SettledStrategy {
  const { incoming, old, before, write } = update;
  // A replacement drops the annotation, while the roll still needs it. On reinvocation, we have dropped a lift.
  const order =
    orderFor(incoming.object, old.template) ??
    (write.isFromGuard ? { lift: true } : orderFor(old.object, old.template));
  const isLifted = order !== undefined && 'lift' in order;
  const kept = resetsStrategy(update) ? [] : before.ours;
  const isPlanned = isAskedFor || isLifted || mustPlanStrategy(update, authorship, planned);
  const values = (isPlanned ? planned.values : kept).filter(inStrategy);
  if (!order || isLifted || (isAskedFor && 'revision' in order)) return { values, planned };
  return { values: followOrder(values, order), planned: planUnderOrder(planned, order), order };
}

/** What makes our stored values wrong, though the template is unchanged. */
function mustPlanStrategy(update: Update, authorship: Authorship, planned: Plan): boolean {
  const { incoming, old } = update;
  return (
    ownerChangedStrategy(update, authorship) ||
    gainedHazardUnseen(update, planned) ||
    isDroppedAsDrift(update, planned) ||
    !hasRoomFor(incoming.object, old.recordText)
  );
}

function ownerChangedStrategy({ incoming, old, before }: Update, authorship: Authorship): boolean {
  const { kind, object } = incoming;
  if (!kind.strategy) return false;
  if (strategyTypeOf(object, kind) !== strategyTypeOf(old.object, kind)) return true;
  if (isRolling(object, kind) !== isRolling(old.object, kind)) return true;
  if (!sameSurge(authorship.authored.surge, before.authored.surge)) return true;
  const places = before.ours.filter(inStrategy).map(placeOf);
  return defaultedFields(kind).some(
    (field) => places.includes(field.place) && proofOfOwner(authorship, field, field.read(incoming)),
  );
}

/** A template written while the webhook was away may have a hazard, and its roll is then stuck on our surge. */
function gainedHazardUnseen({ old, before }: Update, planned: Plan): boolean {
  if (!before.ours.some(inStrategy) || planned.values.some(inStrategy)) return false;
  const hasHazard = hazardsAmong(planned.items.map((item) => item.finding)).length > 0;
  return hasHazard && old.record.history[0]?.digest !== digestOf(old.template);
}

/** Argo CD's sync has taken our surge out. Putting it back would start the next sync, and leaving it restarts nothing. */
function isDroppedAsDrift({ incoming, before }: Update, planned: Plan): boolean {
  if (!planned.items.some((item) => item.finding.code === 'surge-argo-diff')) return false;
  return before.ours.some((value) => inStrategy(value) && !holds(incoming, value, incoming));
}
