/** What a rehearsal is asked, and what it finds. */
import type { Budget } from '../budget.ts';
import type { HoldTerms } from '../hold.ts';

export const DRAINERS = ['kubectl', 'karpenter', 'cluster-autoscaler'] as const;
export type Drainer = (typeof DRAINERS)[number];

export interface DrainPlan {
  /** The nodes of each are drained together, and the batches one after another. */
  readonly batches: readonly (readonly string[])[];
  /** Each batch comes back empty before the next, as in an upgrade. */
  readonly comesBack: boolean;
  /** Empty nodes, like those drained, that are added first. */
  readonly spare: number;
  readonly drainer: Drainer;
  /** A node is added for each pod that fits on none. */
  readonly addsNodes: boolean;
}

export const drainOfOneNode = (node: string, addsNodes: boolean): DrainPlan => ({
  batches: [[node]],
  comesBack: false,
  spare: 0,
  drainer: 'kubectl',
  addsNodes,
});

/** What a drain needs to know of a pod's workload. One that it is not told of just replaces its pods. */
export interface DrainedWorkload {
  /** Absent where its evictions are not held. */
  readonly hold?: HoldTerms | undefined;
  readonly replicas?: number;
  /** The least time that a new pod takes to turn ready. */
  readonly readySeconds?: number;
  /** Its template names the node. */
  readonly nodeName?: string | undefined;
  /** Why its controller cannot create a pod, even in place of an evicted one. */
  readonly whyNoPods?: string | undefined;
  /** A StatefulSet: a new pod has the old one's name. Under `OrderedReady` it waits for those before it. */
  readonly podManagement?: 'OrderedReady' | 'Parallel' | undefined;
}

export type IncidentKind =
  /** The workload has no ready pod, or a StatefulSet half of them or fewer. */
  | 'dark'
  | 'minority'
  /** A replacement does not come: it fits on no node, cannot attach its volume, cannot be created, or we cannot tell. */
  | 'pending'
  | 'volume-in-use'
  | 'refused'
  | 'webhook-down'
  | 'unknown'
  /** A replacement is put on a node that is being drained. */
  | 'comes-back'
  /** Pods of higher priority take the place of all its ready pods, or of some. */
  | 'preempted'
  | 'partly-preempted'
  | 'switchover'
  /** The drainer does not take the pod, or its node. */
  | 'bare'
  | 'opt-out'
  | 'unmovable'
  /** The pod stays Terminating. */
  | 'unreachable'
  | 'finalizer'
  /** The Eviction API refuses for good. */
  | 'budget-strict'
  | 'budget-unready'
  | 'budget-waits'
  | 'budget-preempted'
  | 'budget-uncountable'
  | 'budgets-overlap';

export interface Incident {
  readonly is: IncidentKind;
  /** The `workloadKey` of the pod. */
  readonly owner: string;
  readonly pod: string;
  /** The node that is being drained. */
  readonly node: string;
  /** It keeps that node from emptying. */
  readonly blocks: boolean;
  /** The scheduler's reasons, or the name of what is in the way. */
  readonly detail?: string | undefined;
  /** As they stand by then. */
  readonly budgets?: readonly Budget[] | undefined;
}
