/** The table of kinds: where each keeps its template, selector and strategy. No rule names a kind. */
import type { Path } from './json.ts';
import { KUBERNETES_GRACE_SECONDS } from './pod.ts';
import type { IntOrPercent, KubeObject } from './types.ts';

export const BEHAVIOURS = ['Deployment', 'DaemonSet', 'StatefulSet'] as const;
export type Behaviour = (typeof BEHAVIOURS)[number];

export interface SurgeValues {
  readonly maxSurge?: IntOrPercent;
  readonly maxUnavailable?: IntOrPercent;
}

export interface StrategyPaths {
  /** The object that holds `maxSurge` and `maxUnavailable`. */
  readonly path: Path;
  /** Where the strategy's name is. When it holds one, surge needs it to be among `rollingTypes`. */
  readonly typePath?: Path;
  readonly rollingTypes?: readonly string[];
  /** The block's presence is what selects the strategy, so it is never created or removed. */
  readonly mustExist?: boolean;
  /** Fields whose presence means that something else paces the roll. */
  readonly unless?: readonly Path[];
  /** Like `unless`, for a field that has one particular value. */
  readonly unlessEqual?: readonly { readonly path: Path; readonly value: string }[];
  /** Where this is present, the controller gives new pods a required anti-affinity to the old ones. */
  readonly antiAffinity?: Path;
  /** What the API server, or a custom resource's own webhook, fills in. */
  readonly defaults?: SurgeValues;
}

export interface Kind {
  readonly group: string;
  readonly kind: string;
  /** The plural name in API paths. */
  readonly resource: string;
  /** The API versions that these paths fit. Absent: all. */
  readonly versions?: readonly string[];
  readonly behavesLike: Behaviour;
  /** False for a custom resource. The functions below name what follows from it. */
  readonly builtIn: boolean;
  /** What is filled in for an omitted grace period. */
  readonly defaultGrace?: number;
  readonly template: Path;
  readonly selector: Path;
  readonly replicas?: Path;
  /** The pod label that tells one revision from the next. */
  readonly revisionLabel?: string;
  readonly strategy?: StrategyPaths;
}

/** The API server rejects a missing template or selector, and strategy fields that contradict each other. */
export const isValidated = (kind: Kind): boolean => kind.builtIn;

/** The stored object has one spelling for each meaning: `0.5` becomes `500m`, and `false` is left out. */
export const isNormalised = (kind: Kind): boolean => kind.builtIn;

/** An apply merges containers, env and spreads entry by entry. Otherwise it owns and replaces such a list whole. */
export const mergesListsByKey = (kind: Kind): boolean => kind.builtIn;

/** Its status, its revisions and the ownership of its pods are those of Kubernetes' own controllers. */
export const hasKnownController = (kind: Kind): boolean => kind.builtIn;

/** Its schema may lack a field that we write, which the API server then drops. */
export const mayPruneFields = (kind: Kind): boolean => !kind.builtIn;

const usualPaths = { template: ['spec', 'template'], selector: ['spec', 'selector'] };
const apps = { group: 'apps', versions: ['v1'], builtIn: true, defaultGrace: KUBERNETES_GRACE_SECONDS, ...usualPaths };
const replicas = ['spec', 'replicas'];

export const KNOWN_KINDS: readonly Kind[] = [
  {
    ...apps,
    kind: 'Deployment',
    resource: 'deployments',
    behavesLike: 'Deployment',
    replicas,
    revisionLabel: 'pod-template-hash',
    strategy: {
      path: ['spec', 'strategy', 'rollingUpdate'],
      typePath: ['spec', 'strategy', 'type'],
      rollingTypes: ['RollingUpdate'],
      defaults: { maxSurge: '25%', maxUnavailable: '25%' },
    },
  },
  {
    ...apps,
    kind: 'DaemonSet',
    resource: 'daemonsets',
    behavesLike: 'DaemonSet',
    strategy: {
      path: ['spec', 'updateStrategy', 'rollingUpdate'],
      typePath: ['spec', 'updateStrategy', 'type'],
      rollingTypes: ['RollingUpdate'],
      defaults: { maxSurge: 0, maxUnavailable: 1 },
    },
  },
  { ...apps, kind: 'StatefulSet', resource: 'statefulsets', behavesLike: 'StatefulSet', replicas },
  {
    ...usualPaths,
    group: 'argoproj.io',
    kind: 'Rollout',
    resource: 'rollouts',
    versions: ['v1alpha1'],
    behavesLike: 'Deployment',
    builtIn: false,
    replicas,
    revisionLabel: 'rollouts-pod-template-hash',
    strategy: {
      path: ['spec', 'strategy', 'canary'],
      mustExist: true,
      unless: [['spec', 'strategy', 'canary', 'trafficRouting']],
      antiAffinity: ['spec', 'strategy', 'canary', 'antiAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'],
    },
  },
];

export const DEPLOYMENT = KNOWN_KINDS.find(({ kind }) => kind === 'Deployment') as Kind;

/** The row for an object, or undefined when it is no workload. The first match wins. */
export function findKind(kinds: readonly Kind[], object: KubeObject): Kind | undefined {
  const { apiVersion, kind } = object;
  if (typeof apiVersion !== 'string') return undefined;
  const slash = apiVersion.indexOf('/');
  const group = apiVersion.slice(0, Math.max(slash, 0));
  const version = apiVersion.slice(slash + 1);
  return kinds.find((row) => row.kind === kind && row.group === group && (row.versions?.includes(version) ?? true));
}
