/** Signs that an old pod and its replacement cannot run side by side, so that a roll with surge could wait for ever. */

import { posix } from 'node:path';
import { allContainers, type PodSpec, podAmount, resourcesAskedFor, type Volume } from '../../workload/pod.ts';
import { thousandths } from '../../workload/quantity.ts';
import { mayRefusePod } from '../../workload/quota.ts';
import type { CodeTable, Level, RuleInput } from '../rule.ts';
import { fixedAddressAnnotation } from './fixed-addresses.ts';

export interface SurgeHazard<Code extends string = string> {
  readonly name: string;
  readonly code: Code;
  /** What was found and why it matters, or undefined. */
  readonly detect: (input: RuleInput, limits: PodLimits) => string | undefined;
  readonly level?: Level;
  /** The roll then waits for ever, however much room the cluster has. */
  readonly deadlocks?: boolean;
  /** Completes the code's summary. */
  readonly when: string;
}

/** Kubernetes quantities, as written. */
export interface PodLimits {
  readonly cpu: string | number;
  readonly memory: string | number;
}

/** Keeps each row's code as a literal type. */
const listOf = <const Code extends string>(rows: readonly SurgeHazard<Code>[]): readonly SurgeHazard<Code>[] => rows;

// biome-ignore format: a table, one hazard a line
export const SURGE_HAZARDS = listOf([
  { name: 'hostPort', code: 'surge-host-port', detect: hostPort, deadlocks: true, when: 'a host port, or `hostNetwork` with a declared port.' },
  { name: 'hostNetwork', code: 'surge-host-network', detect: hostNetwork, when: 'the pod may bind a port that it does not declare.' },
  { name: 'hostPath', code: 'surge-host-path', detect: hostPath, when: 'a DaemonSet mounts a host path writable, or a mount is `Bidirectional`.' },
  { name: 'volumeClaim', code: 'surge-volume-claim', detect: volumeClaim, level: 'warning', deadlocks: true, when: 'the old pod may hold the volume.' },
  { name: 'device', code: 'surge-device', detect: device, when: 'a GPU, another extended resource or a resource claim.' },
  { name: 'antiAffinity', code: 'surge-anti-affinity', detect: antiAffinity, deadlocks: true, when: 'required anti-affinity or a hard spread.' },
  { name: 'quota', code: 'surge-quota', detect: quota, when: 'a ResourceQuota may refuse one more pod.' },
  { name: 'largePod', code: 'surge-large-pod', detect: largePod, when: 'the pod requests more than `surge.largePod`.' },
  { name: 'fixedAddress', code: 'surge-fixed-address', detect: fixedAddress, deadlocks: true, when: "a network plugin's annotation fixes the pod's IP or MAC address." },
  { name: 'preemption', code: 'surge-preemption', detect: preemption, when: "a DaemonSet's pod has requests and a priority class." },
]);

export const HAZARD_CODES = Object.fromEntries<CodeTable[string]>(
  SURGE_HAZARDS.map(({ name, code, level = 'info', when }) => [
    code,
    ['withheld', level, `Hazard \`${name}\`: ${when}`],
  ]),
) as Record<(typeof SURGE_HAZARDS)[number]['code'], CodeTable[string]>;

export function hazardsAmong(findings: readonly { readonly code: string }[]): SurgeHazard[] {
  return SURGE_HAZARDS.filter((hazard) => findings.some(({ code }) => code === hazard.code));
}

export const HOST_PORT_REFUSAL = 'hostPort cannot be allowed, since the surge pod could never be placed';

export function hostPort({ template: { spec } }: RuleInput): string | undefined {
  for (const container of allContainers(spec)) {
    const port = container.ports?.find((declared) => declared.hostPort || spec.hostNetwork);
    if (port) return `the old pod holds host port ${port.hostPort || port.containerPort || 0}`;
  }
  return undefined;
}

function hostNetwork(input: RuleInput): string | undefined {
  return input.template.spec.hostNetwork && !hostPort(input)
    ? 'the old pod uses hostNetwork, and may hold a port'
    : undefined;
}

/** It holds no state of the pod's own. `/sys` does: pinned BPF maps, cgroups, probes. */
const PROCESS_TABLE = /^\/proc(\/|$)/;

function hostPath({ kind, template: { spec } }: RuleInput): string | undefined {
  if (!spec.volumes) return undefined;
  for (const { volumeMounts } of allContainers(spec)) {
    const propagating = volumeMounts?.find((mount) => mount.mountPropagation === 'Bidirectional');
    if (propagating) return `two pods would share the Bidirectional mount ${propagating.name}`;
  }
  const shared = kind.behavesLike === 'DaemonSet' ? writableHostVolume(spec) : undefined;
  return shared && `two pods would write to host volume ${shared.name}`;
}

export function writableHostVolume(spec: PodSpec): Volume | undefined {
  const mounts = allContainers(spec).flatMap((container) => container.volumeMounts ?? []);
  const writable = new Set(mounts.filter((mount) => !mount.readOnly).map((mount) => mount.name));
  return spec.volumes?.find(
    ({ name, hostPath }) => hostPath && writable.has(name) && !PROCESS_TABLE.test(posix.normalize(`${hostPath.path}`)),
  );
}

/** Disks named in the pod itself, which attach to one node at a time just as a claim's may. */
const INLINE_DISKS = [
  'awsElasticBlockStore',
  'azureDisk',
  'cinder',
  'fc',
  'gcePersistentDisk',
  'iscsi',
  'portworxVolume',
  'rbd',
  'vsphereVolume',
];

export const isClaimed = (volume: Volume): boolean =>
  !!volume.persistentVolumeClaim || INLINE_DISKS.some((disk) => volume[disk]);

export const claimedVolume = (spec: PodSpec): Volume | undefined => spec.volumes?.find(isClaimed);

function volumeClaim({ kind, template }: RuleInput): string | undefined {
  const volume = claimedVolume(template.spec);
  const advice = kind.behavesLike === 'Deployment' ? '; use Recreate if it is ReadWriteOnce' : '';
  return volume && `the old pod holds volume ${volume.name}${advice}`;
}

const ORDINARY_RESOURCES = new Set(['cpu', 'memory', 'ephemeral-storage']);

function device({ template: { spec } }: RuleInput): string | undefined {
  if (spec.resourceClaims?.length) return 'the old pod holds a resource claim';
  const held = [...resourcesAskedFor(spec)].find((name) => !ORDINARY_RESOURCES.has(name));
  return held && `the old pod holds its ${held}`;
}

function antiAffinity({ template: { spec }, controllerRepels }: RuleInput): string | undefined {
  if (controllerRepels) return "the strategy's anti-affinity may leave no node for a new pod";
  if (spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length) {
    return 'required anti-affinity may leave no node for a new pod';
  }
  const hardSpread = spec.topologySpreadConstraints?.some((entry) => entry.whenUnsatisfiable !== 'ScheduleAnyway');
  return hardSpread ? 'a hard spread may leave no node for a new pod' : undefined;
}

function quota({ facts, namespace, template, replicas }: RuleInput): string | undefined {
  const quotas = facts.quotas.get(namespace);
  const mayRefuse = quotas && mayRefusePod(quotas, template.spec, replicas);
  return mayRefuse ? "the namespace's ResourceQuota may have no room" : undefined;
}

function fixedAddress({ template }: RuleInput): string | undefined {
  const annotation = fixedAddressAnnotation(template.metadata?.annotations);
  return annotation && `the old pod holds the address in ${annotation}`;
}

/**
 * A class's value is not in the manifest, so any may outrank a neighbour. Only a DaemonSet: its second pod must fit on
 * one given node, and without us it has none, where a Deployment surges by default.
 */
function preemption({ kind, template: { spec } }: RuleInput): string | undefined {
  const outranks = kind.behavesLike === 'DaemonSet' && spec.priorityClassName && spec.preemptionPolicy !== 'Never';
  return outranks && resourcesAskedFor(spec).size > 0 ? 'on a full node a second pod would preempt others' : undefined;
}

function largePod({ template }: RuleInput, limits: PodLimits): string | undefined {
  for (const resource of ['cpu', 'memory'] as const) {
    const size = limits[resource];
    const limit = thousandths(size);
    if (podAmount(template.spec, 'requests', resource) > limit)
      return `the pod requests over ${size} ${resource}, so a second may not fit`;
  }
  return undefined;
}
