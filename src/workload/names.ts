/** Labels and annotations that steadyroll reads or writes. */

export const MODE_LABEL = 'steadyroll.dev/mode';
export const MODES = ['enforce', 'audit', 'withdraw'] as const;
export type Mode = (typeof MODES)[number];

export const ANNOTATIONS = {
  skip: 'steadyroll.dev/skip',
  allow: 'steadyroll.dev/allow',
  maxSurge: 'steadyroll.dev/max-surge',
  graceSeconds: 'steadyroll.dev/grace-seconds',
  sleepSeconds: 'steadyroll.dev/sleep-seconds',
  drain: 'steadyroll.dev/drain',
} as const;

export const RECORD_ANNOTATION = 'steadyroll.dev/injected';

/** The guard sets it, under its own field manager, to have the webhook move our surge for one rollout. */
export const GUARD_ANNOTATION = 'steadyroll.dev/guard';
export const GUARD_FIELD_MANAGER = 'steadyroll-guard';
/** The guard hands a pod back under this name where something else refused its eviction. */
export const REFUSED_FIELD_MANAGER = 'steadyroll-eviction-refused';

export const DELETION_COST_ANNOTATION = 'controller.kubernetes.io/pod-deletion-cost';
/** The lowest there is. The guard gives it to a replacement that is no longer needed. */
export const SURPLUS_COST = '-2147483647';

/** On a pod that is detached from its ReplicaSet while its eviction waits. */
export const HELD_LABEL = 'steadyroll.dev/held';
export const HOLD_ANNOTATION = 'steadyroll.dev/hold';

/** `revert` writes under this name, and the webhook lets such a write through as sent. */
export const OWN_FIELD_MANAGER = 'steadyroll';

/** `adopt` writes under this name to have the strategy planned now, with no restart. */
export const ADOPT_FIELD_MANAGER = 'steadyroll-adopt';

/** `adopt` restarts by this template annotation. kubectl's own may be the owner's, and `revert` could not remove it. */
export const RESTART_ANNOTATION = 'adopt.steadyroll.dev/restartedAt';

/** The Deployment controller stamps it on the Deployment and on each ReplicaSet. */
export const REVISION_ANNOTATION = 'deployment.kubernetes.io/revision';

export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';
export const DEFAULT_CONTAINER_ANNOTATION = 'kubectl.kubernetes.io/default-container';
/** The API server puts it on every namespace. */
export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';
export const HOSTNAME_KEY = 'kubernetes.io/hostname';
export const ZONE_KEY = 'topology.kubernetes.io/zone';
