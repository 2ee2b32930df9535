/** What the guard needs to know of a workload, under today's policy and facts. It does no I/O. */
import type { Involved } from '../cluster/notices.ts';
import { decide } from '../engine/decide.ts';
import type { Decision, DecisionRequest } from '../engine/decision.ts';
import { type MovableSurge, movableSurge } from '../engine/guard-order.ts';
import { type DaemonNodes, daemonNodesOf } from '../model/daemon-nodes.ts';
import { type Roll, rollOf } from '../model/roll.ts';
import type { GuardSettings } from '../policy/settings.ts';
import type { Kind } from '../workload/kinds.ts';
import { MalformedObjectError } from '../workload/shape.ts';
import type { KubeObject } from '../workload/types.ts';
import { readWorkload } from '../workload/workload.ts';

/** `applied`: it has our values. `waiting`: its next rollout changes them. `withheld`: it gets none. */
export const VALUE_STATES = ['applied', 'waiting', 'withheld'] as const;

export interface GuardedWorkload extends Involved {
  readonly resourceVersion: string | undefined;
  readonly values: (typeof VALUE_STATES)[number];
  readonly settings: GuardSettings;
  readonly roll: Roll;
  readonly surge: MovableSurge;
  /** Of a DaemonSet. Where it is absent, any node may get a pod. */
  readonly daemonNodes?: DaemonNodes | undefined;
}

const NO_SURGE: MovableSurge = { revision: '', isOurs: false, order: undefined, isOrderMissed: false };

export function digestWorkload(
  object: KubeObject,
  kind: Kind,
  { policy, facts }: Pick<DecisionRequest, 'policy' | 'facts'>,
): GuardedWorkload {
  const { namespace = '', name = '', uid, resourceVersion } = object.metadata ?? {};
  const known = { kind, namespace, name, uid, resourceVersion, roll: rollOf(object, kind) };
  try {
    const decision = decide({ source: 'live', object, namespace, policy, facts });
    const workload = readWorkload(object, kind);
    const { guard: settings } = decision.resolution?.settings ?? policy.defaults;
    return {
      ...known,
      values: stateOf(decision),
      settings,
      surge: workload ? movableSurge(workload, policy) : NO_SURGE,
      daemonNodes: workload && kind.behavesLike === 'DaemonSet' ? daemonNodesOf(workload.template.spec) : undefined,
    };
  } catch (error) {
    if (!(error instanceof MalformedObjectError)) throw error;
    return { ...known, values: 'withheld', settings: policy.defaults.guard, surge: NO_SURGE };
  }
}

function stateOf({ patch, findings }: Decision): GuardedWorkload['values'] {
  if (patch.length > 0) return 'waiting';
  return findings.some(({ outcome }) => outcome === 'applied') ? 'applied' : 'withheld';
}
