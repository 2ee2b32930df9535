/** One type for every reason that steadyroll gives: in warnings, logs, metrics and reports. */
import type { CodeTable, Level, Outcome } from './rule.ts';
import { RULES, type RuleCode, type RuleName } from './rules.ts';

type CodeRow = readonly [...CodeTable[string], about?: RuleName];

/** What the engine and the commands find. Each rule has its own codes; a fourth column files one of these with them. */
// biome-ignore format: a table, one code a line
const OTHER_CODES = {
  'rule-skipped': ['withheld', 'info', 'The policy or an annotation skips one or more rules.'],
  'operator-owned': ['withheld', 'info', 'A controller owns the workload, so its template is left alone.'],
  'terraform-managed': ['withheld', 'warning', "Terraform's or OpenTofu's Kubernetes provider deploys the workload, and would fail or show a diff for an added value. Use `target: pod`."],
  'pod-target': ['withheld', 'info', 'The policy says `target: pod`, so the workload is left alone.'],
  'template-elsewhere': ['withheld', 'info', 'The workload has no pod template of its own, as with `workloadRef`.'],
  'value-unknown': ['withheld', 'warning', 'In a file: the rule depends on a value that a later tool fills in.'],
  'schema-lacks-field': ['withheld', 'info', "The custom resource's schema would drop the field."],
  'surge-argo-diff': ['withheld', 'info', "Hazard `argoDiff`: Argo CD's default diff would show the surge as drift.", 'surge'],
  'spread-argo-diff': ['withheld', 'info', "Hazard `argoDiff`: Argo CD's default diff would show the spread as drift.", 'spread'],
  'sleep-argo-diff': ['withheld', 'info', "Hazard `argoDiff`: Argo CD's default diff would show the sleep as drift.", 'shutdown'],
  'drain-argo-diff': ['withheld', 'info', "Hazard `argoDiff`: Argo CD's default diff would show the drain's variable or flag as drift.", 'shutdown'],
  'grace-argo-diff': ['withheld', 'info', "Hazard `argoDiff`: Argo CD's default diff would show the grace period as drift.", 'shutdown'],
  'record-no-room': ['withheld', 'warning', "The object's annotations are too large to add the record."],
  'values-copied': ['notice', 'info', "The write already contains steadyroll's values, so they stay. This happens when an operator such as Flagger copies a workload, and with Terraform's `kubernetes_manifest`. A copied spread counts this workload's own pods."],
  'restored-as-stored': ['notice', 'info', 'The workload is being restored from a backup, so it stays as it was stored.'],
  'surge-widened': ['changed', 'info', "The guard widened our `maxSurge`, so that this roll can pass stuck nodes.", 'surge'],
  'surge-yielded': ['withheld', 'info', "Our surge held up this roll, so the guard restored Kubernetes' default strategy until the roll ends.", 'surge'],
  'surge-suspended': ['withheld', 'info', "A node rejects the DaemonSet's pods, so the guard set our `maxSurge` to 0 until the node accepts them again.", 'surge'],
  'values-withdrawn': ['changed', 'info', 'Values that steadyroll added are no longer wanted, and were removed.'],
  'value-still-needed': ['withheld', 'warning', 'A value of ours stays, since the API server would reject the workload without it.'],
  'revision-restored': ['notice', 'info', 'A rollback got exactly what that revision had.'],
  'waiting-for-rollout': ['waiting', 'warning', 'The workload differs from the policy, and is brought up to date at its next rollout. In audit mode, this is what `enforce` would do.'],
  'leftover-collides': ['notice', 'warning', 'In audit mode, a value that steadyroll once added collides with this write.'],
  'record-unreadable': ['notice', 'warning', 'The `steadyroll.dev/injected` record is broken or from a newer version.'],
  'annotation-invalid': ['notice', 'warning', 'A `steadyroll.dev/` annotation is unknown or has a bad value, or the timings of two matching overrides clash. It was ignored.'],
  'pod-owner-unknown': ['withheld', 'warning', "A Pod's owning workload could not be read in time."],
  'spread-copy-mended': ['notice', 'info', "The API server would reject this copied or restored Pod, so steadyroll removed the `matchLabelKeys` expression that had been merged into its spread's `labelSelector`.", 'spread'],
  'pod-target-suggested': ['notice', 'info', 'The pods of a workload that an operator or Terraform writes would gain from `target: pod`.'],

  'replicas-on-one-node': ['notice', 'warning', '`audit --cluster`: every replica runs on the same node.', 'spread'],
  'rollout-stalled': ['notice', 'error', '`audit --cluster`: a roll is held up by a pod that cannot be placed, started or made ready, or by a quota.', 'surge'],
  'stale-env': ['notice', 'warning', '`audit --cluster`: a former field manager left env entries behind.', 'heal'],
  'namespace-excluded': ['withheld', 'info', '`audit --cluster`: the installed webhook leaves the namespace out, so it cannot opt in.'],
  'missed-by-webhook': ['notice', 'warning', '`audit --cluster`: a template was written in an enforcing namespace without the webhook.'],
} as const satisfies Record<string, CodeRow>;

export type FindingCode = RuleCode | keyof typeof OTHER_CODES;

export interface CodeInfo {
  readonly rule: RuleName | 'general';
  readonly outcome: Outcome;
  readonly level: Level;
  readonly summary: string;
}

function infoOf(codes: Readonly<Record<string, CodeRow>>, filedUnder: CodeInfo['rule']): [string, CodeInfo][] {
  return Object.entries(codes).map(([code, [outcome, level, summary, rule = filedUnder]]) => [
    code,
    { rule, outcome, level, summary },
  ]);
}

export const FINDING_CODES = Object.fromEntries([
  ...RULES.flatMap(({ name, codes }) => infoOf(codes, name)),
  ...infoOf(OTHER_CODES, 'general'),
]) as Readonly<Record<FindingCode, CodeInfo>>;

export interface Finding extends Omit<CodeInfo, 'summary'> {
  readonly code: FindingCode;
  /** One line that says what happened and what to do. It may quote names from the object, never env values. */
  readonly message: string;
}

export function finding(code: FindingCode, message: string, level: Level = FINDING_CODES[code].level): Finding {
  const { rule, outcome } = FINDING_CODES[code];
  return { code, rule, outcome, level, message };
}
