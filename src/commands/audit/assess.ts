/** What the webhook's own `decide` made of one workload, as an entry of the report. */
import type { Decision, DecisionRequest } from '../../engine/decision.ts';
import { reportedName } from '../../outlook/acceptance.ts';
import type { Settings } from '../../policy/settings.ts';
import { changesBetween } from '../../report/changes.ts';
import type { Status, WorkloadReport } from '../../report/report.ts';
import type { Finding } from '../../rules/finding.ts';
import type { Outcome } from '../../rules/rule.ts';
import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import type { IntOrPercent } from '../../workload/types.ts';
import { helmReleaseOf } from './release.ts';

export interface Assessment {
  readonly kind: Kind;
  readonly settings: Settings | undefined;
  /** It refers to nothing else of the object, which can so be freed with its page or file. */
  readonly entry: WorkloadReport;
}

/**
 * Undefined for an object that is no workload, or is being deleted.
 * `request.mode` is given only where the webhook acts: in an enforcing or a withdrawing namespace.
 */
export function assess(request: Pick<DecisionRequest, 'object' | 'mode'>, decision: Decision): Assessment | undefined {
  const { object } = request;
  const { kind, result, timeline } = decision;
  if (!kind) return undefined;

  const changes = changesBetween(object, result);
  const webhookActs = request.mode !== undefined;
  const entry: WorkloadReport = {
    apiVersion: String(object.apiVersion),
    kind: kind.kind,
    name: reportedName(object),
    release: helmReleaseOf(object),
    status: statusOf(decision, changes.length > 0, webhookActs),
    findings: findingsOf(decision, webhookActs),
    changes,
    maxSurge: kind.strategy && (getIn(result, [...kind.strategy.path, 'maxSurge']) as IntOrPercent | undefined),
    timeline,
  };
  return { kind, settings: decision.resolution?.settings, entry };
}

const targetsPods = ({ findings }: Decision): boolean => findings.some(({ code }) => code === 'pod-target');

function statusOf(decision: Decision, differs: boolean, webhookActs: boolean): Status {
  if (differs) return webhookActs ? 'waiting' : 'would-change';
  return targetsPods(decision) ? 'pod-target' : 'unchanged';
}

/** Where the webhook acts, a change only waits for a rollout. Where it does not, no Pod gets anything yet. */
function findingsOf(decision: Decision, webhookActs: boolean): readonly Finding[] {
  const recast = (from: Outcome, to: Outcome): Finding[] =>
    decision.findings.map((found) => (found.outcome === from ? { ...found, outcome: to } : found));
  if (webhookActs) return recast('changed', 'waiting');
  return targetsPods(decision) ? recast('applied', 'changed') : decision.findings;
}
