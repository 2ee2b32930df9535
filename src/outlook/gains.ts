/** Values that are added though they change nothing yet: scaling never reaches the webhook, so they must be there first. */

import type { Autoscaler } from '../model/state/neighbours.ts';
import type { Finding } from '../rules/finding.ts';
import { isAddingRule } from '../rules/rules.ts';
import { getIn } from '../workload/json.ts';
import type { Kind } from '../workload/kinds.ts';
import type { KubeObject } from '../workload/types.ts';

/** Below this, Kubernetes' own `maxUnavailable` of 25% rounds down to our 0. */
export const FEWEST_REPLICAS_TO_DIP = 4;

export interface WeighedFinding extends Finding {
  /** The value changes nothing at the most replicas that the workload can have now. */
  readonly idle?: true;
}

/** The findings, with each idle one marked and saying so. */
export function weigh(
  findings: readonly Finding[],
  object: KubeObject,
  kind: Kind,
  autoscaler: Autoscaler | undefined,
): readonly WeighedFinding[] {
  const replicas = Math.max(Number((kind.replicas && getIn(object, kind.replicas)) ?? 1), autoscaler?.max ?? 0);
  if (!kind.replicas) return findings;
  return findings.map((found) => {
    const isSpread = found.code === 'spread-added' || found.code === 'spread-zone-added';
    const from = found.code === 'surge-added' ? FEWEST_REPLICAS_TO_DIP : isSpread ? 2 : 0;
    return replicas < from
      ? { ...found, idle: true, message: `${found.message}; this changes nothing below ${from} replicas` }
      : found;
  });
}

/** It would change, and only by idle values. */
export function gainsNothing(findings: readonly WeighedFinding[]): boolean {
  const changes = findings.filter(({ outcome }) => outcome === 'changed' || outcome === 'waiting');
  return changes.some(({ rule }) => isAddingRule(rule)) && changes.every(({ idle }) => idle);
}
