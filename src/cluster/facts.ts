/** Reads the cluster facts once. `serve` keeps them fresh with the same readers. */
import { ASSUMED_FACTS, type ClusterFacts } from '../rules/rule.ts';
import { type Kind, KNOWN_KINDS } from '../workload/kinds.ts';
import { type Quota, quotasByNamespace, readQuota } from '../workload/quota.ts';
import type { KubeObject } from '../workload/types.ts';
import { absentOn, type ClusterClient, ClusterError, hasStatus } from './client.ts';
import { pathOf, QUOTAS } from './discovery.ts';
import { readHasKarpenter } from './karpenter.ts';
import { SchemaReader } from './schemas.ts';
import { readZones } from './zones.ts';

export interface FactOptions {
  /** Whose quotas to read when those of the whole cluster are denied. */
  readonly namespaces?: readonly string[] | undefined;
  /** The policy's table. The schemas of its custom kinds give `prunedFields`. */
  readonly kinds?: readonly Kind[];
  readonly signal?: AbortSignal;
}

export interface FactsReading {
  readonly facts: ClusterFacts;
  /** One line for each fact that RBAC denied, with what was assumed in its place. */
  readonly denied: readonly string[];
}

/** Throws a `ClusterError` when the cluster cannot be reached, or does not know the user. */
export async function readClusterFacts(client: ClusterClient, options: FactOptions = {}): Promise<FactsReading> {
  const { signal, kinds = KNOWN_KINDS } = options;
  const denied: string[] = [];
  async function unlessDenied<Value>(reading: Promise<Value>, note: string): Promise<Value | undefined> {
    try {
      return await reading;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      denied.push(note);
      return undefined;
    }
  }

  async function readQuotas(): Promise<PlacedQuota[]> {
    try {
      return await listQuotas(client, undefined, signal);
    } catch (error) {
      if (!hasStatus(error, 403) || !options.namespaces) throw error;
    }
    const found: PlacedQuota[] = [];
    for (const namespace of options.namespaces) {
      const note = `may not list resourcequotas in ${namespace}: assuming none`;
      found.push(...((await unlessDenied(listQuotas(client, namespace, signal), note)) ?? []));
    }
    return found;
  }

  const assumed = ASSUMED_FACTS;
  const [minorVersion, zones, hasKarpenter, quotas, prunedFields] = await Promise.all([
    unlessDenied(readMinorVersion(client, signal), `may not read /version: assuming 1.${assumed.minorVersion}`),
    unlessDenied(readZones(client, signal), 'may not list nodes: assuming one zone'),
    // The note on nodes covers this denial too.
    readHasKarpenter(client, signal).catch(absentOn(403)),
    unlessDenied(readQuotas(), 'may not list resourcequotas: assuming none'),
    unlessDenied(
      new SchemaReader(client).read(kinds, signal),
      'may not read /openapi/v3: assuming that custom kinds keep every field',
    ),
  ]);
  const facts = {
    ...assumed,
    ...zones,
    hasKarpenter,
    prunedFields,
    minorVersion: minorVersion ?? assumed.minorVersion,
    quotas: quotasByNamespace(quotas ?? []),
  };
  return { facts, denied: denied.sort() };
}

export async function readMinorVersion(client: ClusterClient, signal?: AbortSignal): Promise<number> {
  const version = await client.request<Record<string, string | undefined>>('/version', { signal });
  // Managed clusters say "34+", and a server that emulates an older version has only that version's features.
  const minor = version.emulationMinor || version.minor || /^v?1\.(\d+)/.exec(version.gitVersion ?? '')?.[1];
  const parsed = Number.parseInt(minor ?? '', 10);
  if (Number.isNaN(parsed)) throw new ClusterError(`${client.server} reports no Kubernetes version`, 0, 'NoVersion');
  return parsed;
}

type PlacedQuota = readonly [namespace: string, quota: Quota];

export const placedQuota = (object: KubeObject): PlacedQuota => [object.metadata?.namespace ?? '', readQuota(object)];

async function listQuotas(client: ClusterClient, namespace?: string, signal?: AbortSignal): Promise<PlacedQuota[]> {
  const found: PlacedQuota[] = [];
  for await (const object of client.list(pathOf(QUOTAS, namespace), { signal })) found.push(placedQuota(object));
  return found;
}
