/** Which of a policy's accepted risks are about a workload, and whether they still hold. */
import { compileMatches, type MatchSubject } from './match.ts';
import type { Acceptance, Policy } from './policy.ts';

export interface MatchedAcceptance extends Acceptance {
  readonly isExpired: boolean;
}

export function hasExpired({ until }: Acceptance, now: number): boolean {
  return until !== undefined && now > Date.parse(`${until}T23:59:59.999Z`);
}

/** Built when first asked for, which the webhook never does. */
const matchers = new WeakMap<Policy, (subject: MatchSubject) => Acceptance[]>();

/** In file order. */
export function acceptancesFor(policy: Policy, subject: MatchSubject, now: number): MatchedAcceptance[] {
  const matching = matchers.get(policy) ?? compileMatches(policy.accepted);
  matchers.set(policy, matching);
  return matching(subject).map((entry) => ({ ...entry, isExpired: hasExpired(entry, now) }));
}
