/** Which overrides and accepted risks are about a workload. */
import { meetsRequirement } from '../workload/label-selector.ts';
import type { StringMap } from '../workload/types.ts';
import { compileGlob, type TextTest } from './glob.ts';
import type { Acceptance, Match, Policy } from './policy.ts';

export interface MatchSubject {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
  /** The workload's own labels. */
  readonly labels: StringMap | null | undefined;
  /** Absent where the policy does not ask for them. */
  readonly namespaceLabels?: StringMap | undefined;
  /** Of the ordinary containers. */
  readonly images: readonly string[];
}

function anyOf(globs: readonly string[] | undefined): TextTest | undefined {
  const tests = globs?.map(compileGlob);
  return tests && ((text) => tests.some((test) => test(text)));
}

function compileMatch(match: Match): (subject: MatchSubject) => boolean {
  const [namespace, kind, name, image] = [match.namespaces, match.kinds, match.names, match.images].map(anyOf);
  const { labels = [], namespaceLabels = [] } = match;
  return (subject) =>
    (!namespace || namespace(subject.namespace)) &&
    (!kind || kind(subject.kind)) &&
    (!name || name(subject.name)) &&
    (!image || subject.images.some(image)) &&
    labels.every((requirement) => meetsRequirement(subject.labels, requirement)) &&
    namespaceLabels.every((requirement) => meetsRequirement(subject.namespaceLabels, requirement));
}

/** The function that it returns gives the entries that match, in file order. */
export function compileMatches<Entry extends { readonly match: Match }>(
  entries: readonly Entry[],
): (subject: MatchSubject) => Entry[] {
  const tests = entries.map(({ match }) => compileMatch(match));
  return (subject) => entries.filter((_entry, index) => tests[index]?.(subject));
}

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
