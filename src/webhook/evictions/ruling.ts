/** Whether one eviction goes ahead or waits. All that it goes by is read from the cluster, so any replica says the same. */

import { countReplacements } from '../../cluster/held-pods.ts';
import { type Hold, mayDouble } from '../../engine/hold.ts';
import { inputAsWritten } from '../../engine/plan.ts';
import { resolveFor } from '../../engine/scope.ts';
import { paceOf } from '../../model/pace.ts';
import type { Condition, PodState } from '../../model/state/pod.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import { listAt } from '../../workload/json.ts';
import type { PodTemplate } from '../../workload/pod.ts';
import type { Workload } from '../../workload/workload.ts';

export interface Eviction {
  readonly pod: PodState;
  /** The pod as it runs, which may be of an older revision, or have had volumes injected. */
  readonly running: PodTemplate;
  /** Of its ReplicaSet. */
  readonly revision: string | undefined;
  readonly deployment: Workload;
  /** All of the Deployment's pods, this one among them. */
  readonly pods: readonly PodState[];
  /** What each budget that selects the pod has to spare. */
  readonly spare: readonly number[];
  readonly wouldLeaveService: boolean;
  readonly namespace: string;
  readonly policy: Policy;
  readonly facts: ClusterFacts;
  readonly now: number;
}

/** `allowed`: it was never held. `released`: its replacement is ready, refused or unwanted. `expired`: time is up. */
export type EvictionRuling =
  | { readonly result: 'allowed' | 'released' | 'expired' }
  | { readonly result: 'held'; readonly hold: Hold; readonly message: string };

/** The clocks of two replicas may differ. A hold from further in the future was not made by one. */
const SKEW_MILLISECONDS = 5000;

export function ruleOnEviction(eviction: Eviction): EvictionRuling {
  const { pod, running, revision, deployment, pods, spare, now } = eviction;
  const { settings } = resolveFor(deployment, eviction);
  const { holdSeconds, maxReplicas } = settings.eviction;
  const input = { ...inputAsWritten(deployment, eviction, settings), running };
  const letGo = { result: pod.hold ? 'released' : 'allowed' } as const;
  const { replicas } = input;
  const isDying = deployment.object.metadata?.deletionTimestamp;
  if (holdSeconds === 0 || pod.trouble || isDying || eviction.wouldLeaveService || !mayDouble(input, settings))
    return letGo;
  // A ReplicaSet that is refused tries again ever more rarely, so each second of waiting would prolong the gap.
  if (isRefusedPods(deployment)) return letGo;
  // Where one more ready pod would not satisfy the budgets either, the answer is theirs, and nothing need be started.
  if (!pod.hold && (replicas > maxReplicas || spare.length > 1 || spare.some((count) => count < 0))) return letGo;

  const ready = pods.filter(({ trouble }) => !trouble).length;
  const name = String(deployment.object.metadata?.name);
  const hold = pod.hold ?? { deployment: name, since: now, needs: Math.min(ready, replicas), revision };
  const needs = Math.min(hold.needs, replicas);
  const replacements = countReplacements(pod, pods, now, paceOf(deployment.object, deployment.kind).minReadySeconds);
  if (replacements >= needs) return letGo;
  const left = hold.since + holdSeconds * 1000 - now;
  if (left <= 0 || hold.since > now + SKEW_MILLISECONDS) return { result: 'expired' };
  const message =
    `pod ${pod.name} goes on serving until its replacement is ready: Deployment ${name} has ${replacements} of the ${needs} ready ` +
    `that it needs without it. Waiting ${Math.ceil(left / 1000)}s more at most (eviction.holdSeconds is ${holdSeconds})`;
  return { result: 'held', hold, message };
}

function isRefusedPods({ object }: Workload): boolean {
  const conditions = listAt(object, ['status', 'conditions']) as Condition[];
  return conditions.some(({ type, status }) => type === 'ReplicaFailure' && status === 'True');
}
