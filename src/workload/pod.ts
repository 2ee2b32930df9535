/** The fields of a pod that steadyroll reads: their types, and the check that a template has that shape. */

import { isEmpty, type Path } from './json.ts';
import { HOSTNAME_KEY } from './names.ts';
import { parseQuantity, thousandths } from './quantity.ts';
import {
  anyMap,
  enforce,
  list,
  listOfMaps,
  map,
  metadata,
  name,
  number,
  required,
  requirements,
  scalar,
  selector,
} from './shape.ts';
import type { LabelSelector, Metadata, Optional, SelectorRequirement, StringMap } from './types.ts';

/** What Kubernetes gives a pod that names no grace period. */
export const KUBERNETES_GRACE_SECONDS = 30;

/** Far above any real pod, and low enough that looking containers up by name stays quick. */
export const MAX_CONTAINERS = 500;

export interface SpreadConstraint {
  readonly maxSkew?: number;
  readonly topologyKey: string;
  readonly whenUnsatisfiable?: string;
  readonly labelSelector?: Optional<LabelSelector>;
  readonly matchLabelKeys?: Optional<readonly string[]>;
  readonly minDomains?: Optional<number>;
  readonly nodeAffinityPolicy?: string;
  readonly nodeTaintsPolicy?: string;
}

export interface EnvVar {
  readonly name: string;
  readonly value?: Optional<string>;
  readonly valueFrom?: unknown;
}

export interface Hook {
  readonly sleep?: Optional<{ readonly seconds?: number }>;
  readonly exec?: Optional<{ readonly command?: Optional<readonly string[]> }>;
  readonly httpGet?: unknown;
  readonly tcpSocket?: unknown;
}

export interface Probe {
  readonly terminationGracePeriodSeconds?: Optional<number>;
}

export type ResourceList = Readonly<Record<string, string | number>>;

export interface ContainerPort {
  readonly name?: string;
  readonly containerPort?: number;
  readonly hostPort?: number;
  readonly hostIP?: string;
  readonly protocol?: string;
}

export interface Container {
  readonly name: string;
  readonly image?: string;
  readonly command?: Optional<readonly string[]>;
  readonly args?: Optional<readonly string[]>;
  readonly env?: Optional<readonly EnvVar[]>;
  readonly envFrom?: Optional<readonly { readonly prefix?: string }[]>;
  readonly ports?: Optional<readonly ContainerPort[]>;
  readonly readinessProbe?: unknown;
  readonly livenessProbe?: Optional<Probe>;
  readonly startupProbe?: Optional<Probe>;
  readonly restartPolicy?: string;
  readonly lifecycle?: Optional<{ readonly preStop?: Optional<Hook> }>;
  readonly resources?: Optional<Resources>;
  readonly volumeMounts?: Optional<readonly VolumeMount[]>;
  readonly volumeDevices?: Optional<readonly { readonly name: string }[]>;
}

export interface VolumeMount {
  readonly name: string;
  readonly readOnly?: boolean;
  readonly mountPropagation?: string;
}

export interface Resources {
  readonly requests?: Optional<ResourceList>;
  readonly limits?: Optional<ResourceList>;
}

export interface Volume {
  readonly name: string;
  readonly hostPath?: Optional<{ readonly path?: string }>;
  readonly persistentVolumeClaim?: Optional<{ readonly claimName?: string }>;
  readonly [source: string]: unknown;
}

export interface PodAffinityTerm {
  readonly topologyKey?: string;
  readonly namespaces?: Optional<readonly string[]>;
  readonly namespaceSelector?: Optional<LabelSelector>;
  readonly labelSelector?: Optional<LabelSelector>;
  readonly matchLabelKeys?: Optional<readonly string[]>;
}

export type Toleration = Readonly<Partial<Record<'key' | 'operator' | 'value' | 'effect', string>>>;

export interface PodAffinity {
  readonly requiredDuringSchedulingIgnoredDuringExecution?: Optional<readonly PodAffinityTerm[]>;
  readonly preferredDuringSchedulingIgnoredDuringExecution?: Optional<
    readonly { readonly podAffinityTerm?: Optional<PodAffinityTerm> }[]
  >;
}

export interface NodeSelectorTerm {
  readonly matchExpressions?: Optional<readonly SelectorRequirement[]>;
  readonly matchFields?: Optional<readonly SelectorRequirement[]>;
}

export interface Affinity {
  readonly podAffinity?: Optional<PodAffinity>;
  readonly podAntiAffinity?: Optional<PodAffinity>;
  readonly nodeAffinity?: Optional<{
    readonly requiredDuringSchedulingIgnoredDuringExecution?: Optional<{
      readonly nodeSelectorTerms?: Optional<readonly NodeSelectorTerm[]>;
    }>;
  }>;
}

export interface PodSpec {
  readonly containers: readonly Container[];
  readonly initContainers?: Optional<readonly Container[]>;
  readonly volumes?: Optional<readonly Volume[]>;
  readonly hostNetwork?: boolean;
  readonly nodeName?: string;
  readonly schedulerName?: string;
  readonly overhead?: Optional<ResourceList>;
  readonly priority?: number;
  readonly priorityClassName?: string;
  readonly preemptionPolicy?: string;
  readonly activeDeadlineSeconds?: Optional<number>;
  readonly nodeSelector?: Optional<StringMap>;
  readonly affinity?: Optional<Affinity>;
  readonly tolerations?: Optional<readonly Toleration[]>;
  readonly readinessGates?: unknown;
  readonly resources?: Optional<Resources>;
  readonly resourceClaims?: Optional<readonly unknown[]>;
  readonly topologySpreadConstraints?: Optional<readonly SpreadConstraint[]>;
  readonly terminationGracePeriodSeconds?: Optional<number>;
}

export interface PodTemplate {
  readonly metadata?: Optional<Metadata>;
  readonly spec: PodSpec;
}

const resources = map({ requests: anyMap, limits: anyMap });
const probe = map({ terminationGracePeriodSeconds: number });

const containers = listOfMaps(
  {
    name: required(name),
    image: scalar,
    command: list(scalar),
    args: list(scalar),
    env: listOfMaps({ name: required(name), value: scalar }),
    envFrom: listOfMaps({ prefix: scalar }),
    ports: listOfMaps({ containerPort: scalar, hostPort: scalar }),
    volumeMounts: listOfMaps({ name: scalar }),
    volumeDevices: listOfMaps({ name: scalar }),
    lifecycle: map({ preStop: map({ sleep: map({ seconds: number }), exec: map({ command: list(scalar) }) }) }),
    livenessProbe: probe,
    startupProbe: probe,
    resources,
  },
  MAX_CONTAINERS,
);

const podAffinity = map({
  requiredDuringSchedulingIgnoredDuringExecution: listOfMaps(),
  preferredDuringSchedulingIgnoredDuringExecution: listOfMaps(),
});

const nodeAffinity = map({
  requiredDuringSchedulingIgnoredDuringExecution: map({
    nodeSelectorTerms: listOfMaps({ matchExpressions: requirements, matchFields: requirements }),
  }),
});

const podSpec = map({
  containers: required(containers),
  initContainers: containers,
  volumes: listOfMaps({ name: scalar, hostPath: map({ path: scalar }) }),
  affinity: map({ podAffinity, podAntiAffinity: podAffinity, nodeAffinity }),
  topologySpreadConstraints: listOfMaps({ labelSelector: selector }),
  terminationGracePeriodSeconds: number,
  resources,
});

const template = required(map({ metadata, spec: required(podSpec) }));

export function checkTemplate(value: unknown, path: Path): asserts value is PodTemplate {
  enforce(template, value, path);
}

const terms = map({
  requiredDuringSchedulingIgnoredDuringExecution: listOfMaps({ labelSelector: selector, namespaceSelector: selector }),
});
const scheduling = map({
  spec: map({
    tolerations: listOfMaps(),
    nodeSelector: anyMap,
    overhead: anyMap,
    affinity: map({ podAffinity: terms, podAntiAffinity: terms }),
  }),
});

/** The fields that only the outlook reads, of a template that `checkTemplate` has passed. */
export function checkScheduling(value: PodTemplate, path: Path): void {
  enforce(scheduling, value, path);
}

/** Init containers with `restartPolicy: Always`: they run as long as the pod, and stop after its other containers. */
export function nativeSidecars(spec: PodSpec): readonly Container[] {
  return spec.initContainers?.filter((container) => container.restartPolicy === 'Always') ?? [];
}

export function allContainers(spec: PodSpec): readonly Container[] {
  return spec.initContainers ? [...spec.containers, ...spec.initContainers] : spec.containers;
}

/** The resources with a request or limit that is not zero, in a container or in the pod as a whole. */
export function resourcesAskedFor(spec: PodSpec): Set<string> {
  const asked = new Set<string>();
  for (const { resources } of [...allContainers(spec), spec]) {
    for (const amounts of [resources?.limits, resources?.requests]) {
      for (const resource in amounts) if (parseQuantity(amounts[resource]) !== 0) asked.add(resource);
    }
  }
  return asked;
}

/** In thousandths, as the scheduler and a quota count: the most that runs at one time, and the runtime's overhead. */
export function podAmount(spec: PodSpec, of: keyof Resources, resource: string): number {
  // A limit with no request is the request.
  const amount = ({ resources }: Pick<Container, 'resources'>): number =>
    thousandths(resources?.[of]?.[resource] ?? resources?.limits?.[resource]);
  let [running, peak] = [0, 0];
  for (const container of spec.initContainers ?? []) {
    peak = Math.max(peak, running + amount(container));
    if (container.restartPolicy === 'Always') running += amount(container);
  }
  for (const container of spec.containers) running += amount(container);
  return Math.max(peak, running, amount(spec)) + thousandths(spec.overhead?.[resource]);
}

export function hasHook(container: Container): boolean {
  const hook = container.lifecycle?.preStop;
  return hook != null && !isEmpty(hook);
}

/** Names a handler, and never quotes its command or URL. */
export function describeHook(hook: Hook): string {
  return hook.sleep ? `sleep ${hook.sleep.seconds}s` : Object.keys(hook).join(', ');
}

/** Of pod affinity and anti-affinity, both required and preferred. */
export function podAffinityTerms({ affinity }: PodSpec): Optional<PodAffinityTerm>[] {
  if (!affinity) return [];
  return [affinity.podAffinity, affinity.podAntiAffinity].flatMap((rules) => [
    ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
    ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
  ]);
}

/** Of the required node affinity. A node must meet any one of them. */
export const nodeTermsOf = ({ affinity }: PodSpec): readonly NodeSelectorTerm[] | undefined =>
  affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? undefined;

/** Whether the pod can run on only one node. */
export function isPinned(spec: PodSpec): boolean {
  if (spec.nodeName || spec.nodeSelector?.[HOSTNAME_KEY] !== undefined) return true;
  const terms = nodeTermsOf(spec);
  return terms?.length === 1 && terms.every(namesOneNode);
}

function namesOneNode(term: NodeSelectorTerm): boolean {
  return [...(term.matchExpressions ?? []), ...(term.matchFields ?? [])].some(
    ({ key, operator, values }) =>
      (key === HOSTNAME_KEY || key === 'metadata.name') && operator === 'In' && values?.length === 1,
  );
}
