/** The section of a manifest that the owner would change. For one that is absent, the line is that of its nearest parent. */
import type { RiskCode } from '../../outlook/risks.ts';
import type { Finding } from '../../rules/finding.ts';
import { ruleNamed } from '../../rules/rules.ts';
import type { Path } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';

export function sectionOfFinding({ rule, code }: Finding, kind: Kind): Path {
  return ruleNamed(rule)?.sectionOf(kind, code) ?? ['metadata'];
}

/** A risk that a neighbour causes, such as a budget, points at the selector or the count that the neighbour goes by. */
export function sectionOfRisk(code: RiskCode, { strategy, template, selector, replicas = ['spec'] }: Kind): Path {
  const pod = [...template, 'spec'];
  // biome-ignore format: a table, one section a line
  const sections: [Path, RiskCode[]][] = [
    [strategy?.typePath ?? ['spec'], ['recreate', 'manual-rollout']],
    [strategy?.path ?? replicas, ['stops-first', 'node-gap', 'surge-deadlock', 'shared-host']],
    [pod, ['nowhere-to-go', 'comes-back']],
    [[...pod, 'volumes'], ['single-writer-volume', 'local-data']],
    [[...pod, 'containers'], ['no-readiness-probe', 'no-sleep', 'hook-stops-first']],
    [[...pod, 'terminationGracePeriodSeconds'], ['grace-too-short']],
    [[...template, 'metadata', 'annotations'], ['sidecar-stops-first', 'do-not-disrupt']],
    [replicas, ['replicas-reset', 'one-replica', 'one-node', 'budget-allows-nothing', 'unready-pods-block', 'unseen']],
    [selector, ['no-budget', 'budget-selects-nothing', 'quorum', 'budget-cannot-count', 'budgets-overlap']],
  ];
  return sections.find(([, codes]) => codes.includes(code))?.[0] ?? ['metadata'];
}
