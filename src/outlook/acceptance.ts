/** Marks the risks that the policy accepts. It removes none, and changes no outlook. */
import { acceptancesFor, type MatchedAcceptance } from '../policy/match.ts';
import type { Policy } from '../policy/policy.ts';
import { isGraver } from '../policy/risk-codes.ts';
import { labelsOfNamespace } from '../rules/rule.ts';
import type { KubeObject } from '../workload/types.ts';
import type { PartialRisk } from './risks.ts';
import type { WorkloadState } from './workload-state.ts';

/** As a report lists it, so that every name there can be accepted. */
export const reportedName = ({ metadata }: KubeObject): string =>
  String(metadata?.name ?? metadata?.generateName ?? '(no name)');

export function acceptancesOf(workload: WorkloadState, policy: Policy, now: number): MatchedAcceptance[] {
  const { object, kind, template, namespace, facts } = workload;
  const subject = {
    namespace,
    kind: kind.kind,
    name: reportedName(object),
    // Of a Job or an operator we read only the pods.
    labels: (kind.resource ? object : template).metadata?.labels,
    namespaceLabels: labelsOfNamespace(facts, namespace),
    images: template.spec.containers.map(({ image }) => String(image ?? '')),
  };
  return acceptancesFor(policy, subject, now);
}

export function withAcceptance<Found extends PartialRisk>(
  risk: Found,
  acceptances: readonly MatchedAcceptance[],
): Found {
  const entries = acceptances.filter((entry) => entry.risk === risk.code);
  const current = entries.filter(({ isExpired }) => !isExpired);
  const holding = current.findLast(({ outlook }) => !isGraver(risk.outlook, outlook));
  if (holding) return { ...risk, accepted: { reason: holding.reason, until: holding.until } };
  const nearest = current.at(-1) ?? entries.at(-1);
  if (!nearest) return risk;
  const why = nearest.isExpired
    ? `expired after ${nearest.until}`
    : `accepts it only as ${nearest.outlook}, so give that entry outlook: ${risk.outlook} to accept this`;
  return { ...risk, whyNotAccepted: `the policy's entry at line ${nearest.line} ${why}` };
}

/** A risk's message, and what the policy says of it. */
export function riskWords({ message, accepted, whyNotAccepted }: PartialRisk): string {
  if (accepted) return `${message} (accepted${accepted.until ? ` until ${accepted.until}` : ''}: ${accepted.reason})`;
  return whyNotAccepted ? `${message} (not accepted: ${whyNotAccepted})` : message;
}
