/** Whether a roll stops a pod before it starts that pod's successor. */
import { isZero } from '../workload/workload.ts';
import type { RuleInput } from './rule.ts';
import type { SurgeInjection } from './surge/surge.ts';

/** It counts our own surge, so it is for the rules that come after that one. */
export function replacesInPlace({ kind, strategyType, rolling, writtenSurge, planned }: RuleInput): boolean {
  if (strategyType === 'Recreate' && !rolling) return true;
  const ours = planned.find(
    (value): value is SurgeInjection => value.field === 'surge' && (value as SurgeInjection).name === 'maxSurge',
  );
  const maxSurge = ours?.value ?? writtenSurge.maxSurge ?? kind.strategy?.defaults?.maxSurge;
  // Where nothing says, only what behaves like a Deployment starts its new pod first.
  return rolling && maxSurge !== undefined ? isZero(maxSurge) : kind.behavesLike !== 'Deployment';
}
