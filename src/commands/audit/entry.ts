/** What the webhook's own `decide` made of one workload, as an entry of the report. */

import type { Decision } from '../../engine/decision.ts';
import { reportedName } from '../../outlook/acceptance.ts';
import type { OutlookRequest } from '../../outlook/profile.ts';
import { changesBetween } from '../../report/changes.ts';
import type { Status, WorkloadReport } from '../../report/report.ts';
import type { Finding } from '../../rules/finding.ts';
import type { Outcome } from '../../rules/rule.ts';
import { getIn } from '../../workload/json.ts';
import type { IntOrPercent, KubeObject } from '../../workload/types.ts';
import { weighedFindings } from '../live-outlook.ts';

/**
 * The entry refers to nothing else of the object, which can so be freed with its page or file.
 * `webhookActs` in an enforcing or a withdrawing namespace.
 */
export function entryOf(request: OutlookRequest, decision: Decision, webhookActs: boolean): WorkloadReport {
  const { object } = request;
  const { kind, result, timeline } = decision;
  const changes = changesBetween(object, result);
  return {
    apiVersion: String(object.apiVersion),
    kind: String(object.kind),
    name: reportedName(object),
    release: helmReleaseOf(object),
    status: statusOf(decision, changes.length > 0, webhookActs),
    findings: findingsOf({ ...decision, findings: weighedFindings({ ...request, decision }) }, webhookActs),
    changes,
    maxSurge: kind?.strategy && (getIn(result, [...kind.strategy.path, 'maxSurge']) as IntOrPercent | undefined),
    timeline,
  };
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

/** Helm annotates what it installs. What it only renders, as for Argo CD, has just the labels that charts set by convention. */
export function helmReleaseOf({ metadata }: Pick<KubeObject, 'metadata'>): string | undefined {
  const labels = metadata?.labels ?? {};
  const isOfChart =
    !!labels['helm.sh/chart'] || [labels['app.kubernetes.io/managed-by'], labels.heritage].includes('Helm');
  const labelled = isOfChart ? (labels['app.kubernetes.io/instance'] ?? labels.release) : undefined;
  const name = metadata?.annotations?.['meta.helm.sh/release-name'] ?? labelled;
  return name ? String(name) : undefined;
}
