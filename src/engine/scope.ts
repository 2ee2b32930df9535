/** Which settings apply to a workload, and which rules may touch it at all. */
import type { Resolution } from '../policy/annotations.ts';
import { resolveSettings } from '../policy/resolve.ts';
import { type Finding, finding } from '../rules/finding.ts';
import { labelsOfNamespace } from '../rules/rule.ts';
import { ADDING_RULES, ARGO_DIFF_HAZARD, POD_RULES, RULE_NAMES, type RuleName } from '../rules/rules.ts';
import { deepEqual } from '../workload/json.ts';
import { ANNOTATIONS, type Mode } from '../workload/names.ts';
import type { StringMap } from '../workload/types.ts';
import { controllerOf, type Workload } from '../workload/workload.ts';
import { isTrackedByArgo } from './argo-diff.ts';
import type { DecisionRequest } from './decision.ts';
import { type ExactClient, exactClientOf } from './write.ts';

export interface Scope {
  readonly resolution: Resolution;
  readonly skip: readonly RuleName[];
  /** No rule may add anything. */
  readonly handsOff: boolean;
  /** The template is not ours to edit, but the Pods could be reached. */
  readonly viaPods: boolean;
  /** The client sends our values itself: an operator copies them from another workload, Terraform from its state. */
  readonly keepsCopies?: boolean;
  /** Not even a record may change, unless a value of ours has to make way. */
  readonly keepsAsSent?: boolean;
  /** Values that Argo CD would show as drift are withheld. */
  readonly avoidsArgoDrift?: boolean;
  readonly findings: readonly Finding[];
}

type ScopeInput = Pick<DecisionRequest, 'policy' | 'namespace' | 'facts'>;

export function resolveFor(
  { object, kind, template }: Workload,
  { policy, namespace, facts }: ScopeInput,
  templateAnnotations: StringMap | null | undefined = template.metadata?.annotations,
): Resolution {
  return resolveSettings(policy, {
    namespace,
    kind: kind.kind,
    name: String(object.metadata?.name ?? object.metadata?.generateName ?? ''),
    labels: object.metadata?.labels,
    namespaceLabels: policy.usesNamespaceLabels ? labelsOfNamespace(facts, namespace) : undefined,
    images: template.spec.containers.map((container) => String(container.image ?? '')),
    annotations: object.metadata?.annotations,
    templateAnnotations,
  });
}

/** Annotations that were ignored, and rules that the settings skip. */
export function settingsFindings({ problems, settings: { skip } }: Resolution): Finding[] {
  const findings = problems.map((problem) => finding('annotation-invalid', problem));
  if (skip.length > 0)
    findings.push(finding('rule-skipped', `skipped by the policy or an annotation: ${skip.join(', ')}`));
  return findings;
}

export function scopeOf(workload: Workload, request: DecisionRequest, mode: Mode | undefined): Scope {
  // What is written into a manifest is no drift to any client.
  if (request.source === 'file') return scopeUnder(workload, request, mode);
  const client = exactClientOf(workload, request.fieldManager);
  const scope = scopeUnder(workload, request, mode, client);
  if (client?.checksThisWrite) return { ...scope, keepsCopies: true, keepsAsSent: true };
  const isAllowed = scope.resolution.settings.allow.includes(ARGO_DIFF_HAZARD);
  return !isAllowed && isTrackedByArgo(workload.object, request.fieldManager)
    ? { ...scope, avoidsArgoDrift: true }
    : scope;
}

const TERRAFORM_MANAGED = finding(
  'terraform-managed',
  'nothing added: Terraform would fail or show a diff; set target: pod in the policy to reach its Pods',
);

function scopeUnder(workload: Workload, request: ScopeInput, mode: Mode | undefined, client?: ExactClient): Scope {
  const resolution = resolveFor(workload, request);
  if (mode === 'withdraw') return { resolution, skip: RULE_NAMES, handsOff: true, viaPods: false, findings: [] };

  const { skip, target } = resolution.settings;
  const findings = settingsFindings(resolution);
  if (target === 'pod') {
    findings.push(
      finding('pod-target', `the workload is left alone: ${POD_RULES.join(' and ')} go into its Pods (target: pod)`),
    );
    return { resolution, skip: RULE_NAMES, handsOff: true, viaPods: true, findings };
  }
  const controller = controllerOf(workload.object);
  if (controller) {
    const message = `the workload is left alone: ${controller.kind} ${controller.name} would write it back`;
    findings.push(finding('operator-owned', message));
    return { resolution, skip: [...ADDING_RULES, ...skip], handsOff: true, viaPods: true, keepsCopies: true, findings };
  }
  if (client) {
    if (!POD_RULES.every((rule) => skip.includes(rule))) findings.push(TERRAFORM_MANAGED);
    return { resolution, skip: RULE_NAMES, handsOff: true, viaPods: true, keepsCopies: client.sendsBack, findings };
  }
  return { resolution, skip, handsOff: ADDING_RULES.every((rule) => skip.includes(rule)), viaPods: false, findings };
}

/** Whether the write edits annotations so that the surge rule is asked something else. */
export function annotatesSurge(request: DecisionRequest, now: Workload, old: Workload, { resolution }: Scope): boolean {
  const [ours, theirs] = [now, old].map(({ object }) => object.metadata?.annotations);
  if (Object.values(ANNOTATIONS).every((key) => ours?.[key] === theirs?.[key])) return false;
  const asked = ({ settings: { skip, allow, surge } }: Resolution): unknown => [skip.includes('surge'), allow, surge];
  return !deepEqual(asked(resolution), asked(resolveFor(old, request)));
}
