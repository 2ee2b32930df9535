/** The risks that the outlook knows. Codes are a public interface: add new ones, and never rename or reuse one. */

/** From the mildest. `unknown` stands where a neighbour could not be read, and nothing graver than `lossy` was seen. */
export const OUTLOOKS = ['safe', 'lossy', 'unknown', 'outage', 'stuck'] as const;
export type Outlook = (typeof OUTLOOKS)[number];

type RiskRow = readonly [outlook: Exclude<Outlook, 'safe'>, need: string, summary: string];

/** `need` is what the workload lacks, in a few words. A code's outlook is the gravest that it gives. */
// biome-ignore format: a table, one code a line
export const RISKS = {
  'recreate': ['outage', 'a planned gap, or a rolling update if safe', 'Deploy: under `Recreate`, every old pod stops before a new one starts.'],
  'stops-first': ['outage', 'a planned gap, or surge if safe', 'Deploy: the strategy lets the last ready pod stop before its successor starts.'],
  'node-gap': ['lossy', 'surge on each node', 'Deploy: each node of a DaemonSet is without a ready pod for a time.'],
  'manual-rollout': ['stuck', 'someone to roll it', 'Deploy: under `OnDelete` or a full partition, or while paused, no pod is replaced.'],
  'surge-deadlock': ['stuck', 'room for the new pod', 'Deploy: the new pod needs the port, address, node or quota that the old one keeps until it is ready.'],
  'single-writer-volume': ['stuck', 'Recreate', 'Deploy: a rolling update starts a second pod for a volume that takes one node or one pod.'],
  'shared-host': ['lossy', 'one writer on each node', 'Deploy: two pods share a host path or the host network, and with it any lock or port.'],
  'replicas-reset': ['lossy', 'replicas left to its autoscaler', "Deploy: the manifest's `replicas` is below its autoscaler's minimum, and applying it can scale the workload down."],
  'no-readiness-gate': ['lossy', "the load balancer's readiness gate", 'Deploy: a new pod is Ready before an AWS load balancer has it as a target.'],
  'no-readiness-probe': ['lossy', 'a readiness probe', 'A serving pod has no readiness probe, so it gets requests before it can answer.'],
  'no-sleep': ['lossy', 'a preStop sleep', 'A serving pod has no `preStop` hook, so it stops while requests still come.'],
  'hook-stops-first': ['lossy', 'a hook that sleeps first', 'The `preStop` hook begins by stopping the program, as in `nginx -s quit; sleep 15`.'],
  'grace-too-short': ['lossy', 'a longer grace period', 'The sleep and the drain timeout need more than the grace period.'],
  'load-balancer-lag': ['lossy', 'a longer sleep', 'A cloud load balancer sends requests for longer than the pod sleeps.'],
  'sidecar-stops-first': ['lossy', 'a sidecar that stays', 'An injected sidecar leaves while the program still needs it.'],
  'one-replica': ['outage', 'a planned gap, or a second pod if safe', 'Drain: the only pod is evicted before another starts.'],
  'one-node': ['outage', 'a second node, or a disruption budget', 'Drain: every ready pod is on one node, and no budget keeps one.'],
  'no-budget': ['lossy', 'a disruption budget', 'Drain: no budget keeps a pod, so drains of several nodes can take them all.'],
  'budget-selects-nothing': ['lossy', 'a budget that selects its pods', 'Drain: it has no budget, and one that has its name or label values selects no pod.'],
  'budget-allows-nothing': ['stuck', 'a budget that allows an eviction', "Drain: the budget allows no eviction, also by rounding or at an autoscaler's minimum."],
  'budget-cannot-count': ['stuck', 'a narrower budget', 'Drain: a budget with `maxUnavailable` or a percentage also selects the pods of a Job or DaemonSet.'],
  'budgets-overlap': ['stuck', 'one budget only', 'Drain: two budgets select the same pod, and the API server refuses its eviction.'],
  'unready-pods-block': ['stuck', 'ready pods, or AlwaysAllow', 'Drain: pods that are not ready have used up the budget.'],
  'nowhere-to-go': ['stuck', 'another node to go to', 'Drain: no other node can take an evicted pod.'],
  'not-replaced': ['stuck', 'a controller that can create pods', "Drain: an evicted pod's controller is refused new pods, or waits for a pod that is not ready."],
  'webhook-down': ['stuck', 'an admission webhook that stays up', 'Drain: a webhook on pods with `failurePolicy: Fail` loses all its own pods, so no replacement can be created.'],
  'comes-back': ['stuck', 'a pod that stays off drained nodes', 'Drain: the new pod tolerates the cordon or names its node, and is put back there.'],
  'bare-pod': ['stuck', 'a controller', 'Drain: kubectl refuses a pod with no controller. With `--force`, nothing replaces it.'],
  'do-not-disrupt': ['stuck', 'no opt-out from its autoscaler', 'Drain: an annotation on the pod or its node keeps Karpenter or cluster-autoscaler from removing the node.'],
  'not-safe-to-evict': ['stuck', 'the safe-to-evict annotation', 'Drain: cluster-autoscaler leaves the node for local data, an unknown controller, or a kube-system pod with no budget.'],
  'node-unreachable': ['stuck', 'a node that answers', 'Drain: no kubelet confirms that the pod has stopped.'],
  'finalizer': ['stuck', 'its finalizer removed', 'Drain: a pod is Terminating already and has a finalizer. kubectl waits until it is gone.'],
  'quorum': ['outage', 'a budget that keeps a majority', 'Drain: half or more of a StatefulSet of three or more can go at once.'],
  'preempted': ['stuck', 'room for pods of higher priority', 'Drain: a displaced pod of higher priority fits on no node, and can take the place of these.'],
  'local-data': ['lossy', 'no data in an emptyDir', 'Drain: the contents of an `emptyDir` are lost. kubectl needs `--delete-emptydir-data`.'],
  'job-interrupted': ['lossy', 'time to finish', "Drain: a Job's pod is evicted, and its work starts again."],
  'switchover': ['lossy', 'clients that reconnect', 'Drain: CloudNativePG promotes a replica in place of the primary.'],
  'unseen': ['unknown', 'rights to its neighbours, or rendered files', 'A neighbour could not be read, or a later tool fills in the replica count.'],
} as const satisfies Record<string, RiskRow>;

export type RiskCode = keyof typeof RISKS;

/** The codes whose outlook depends on the case. */
const MILDEST: Readonly<Partial<Record<RiskCode, Outlook>>> = {
  'single-writer-volume': 'lossy',
  'nowhere-to-go': 'lossy',
  'not-replaced': 'lossy',
  'webhook-down': 'lossy',
  'comes-back': 'outage',
  'bare-pod': 'outage',
  quorum: 'lossy',
};

export const mildestOutlook = (code: RiskCode): Outlook => MILDEST[code] ?? RISKS[code][0];

export const isGraver = (outlook: Outlook, than: Outlook): boolean =>
  OUTLOOKS.indexOf(outlook) > OUTLOOKS.indexOf(than);
