/** A report's notes: what was assumed of the cluster, and which accepted risks no longer do anything. */

import { hasExpired } from '../../policy/match.ts';
import type { Acceptance, Policy } from '../../policy/policy.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import { listed } from '../../terminal/text.ts';

function describe({ line, risk, match: { names, namespaces } }: Acceptance): string {
  const where = `${names ? ` of ${listed(names)}` : ''}${namespaces ? ` in ${listed(namespaces)}` : ''}`;
  return `The accepted risk ${risk}${where} (line ${line} of the policy)`;
}

/** `used` holds the indexes of those that some workload has. Only an audit of a whole cluster knows that. */
export function staleAcceptanceNotes({ accepted }: Policy, now: number, used?: ReadonlySet<number>): string[] {
  return accepted.flatMap((entry) => {
    if (hasExpired(entry, now)) return `${describe(entry)} expired after ${entry.until}: renew it, or remove it.`;
    if (!used || used.has(entry.index)) return [];
    return `${describe(entry)} matches no risk in the cluster: remove it, unless a rehearsal needs it.`;
  });
}

export function describeFacts({ minorVersion, zoneCount, hasKarpenter }: ClusterFacts): string {
  return `Kubernetes 1.${minorVersion}, ${zoneCount > 1 ? 'several zones' : 'one zone'}${hasKarpenter ? ', Karpenter' : ''}`;
}
