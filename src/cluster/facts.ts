/** Reads the cluster facts once. `serve` keeps them fresh with the same readers. */
import { ASSUMED_FACTS, type ClusterFacts } from '../rules/rule.ts';
import type { Kind } from '../workload/kinds.ts';
import { type Quota, quotasByNamespace, readQuota } from '../workload/quota.ts';
import type { KubeObject } from '../workload/types.ts';
import { readHasKarpenter } from './autoscalers.ts';
import { absentOn, type ClusterClient, ClusterError } from './client.ts';
import { pathOf, QUOTAS } from './discovery.ts';
import { SchemaReader } from './schemas.ts';
import { readZones } from './zones.ts';

export interface FactsReading {
  readonly facts: ClusterFacts;
  /** One line for each fact that RBAC denied, with what was assumed in its place. */
  readonly denied: readonly string[];
}

/**
 * `namespaces`: whose quotas to read when those of the whole cluster are denied. `kinds`: the policy's table, whose
 * custom kinds have their schemas read. Throws a `ClusterError` when the cluster cannot be reached, or does not know the user.
 */
export async function readClusterFacts(
  client: ClusterClient,
  namespaces: readonly string[],
  kinds: readonly Kind[],
): Promise<FactsReading> {
  const denied: string[] = [];
  async function unlessDenied<Value>(reading: Promise<Value>, note: string): Promise<Value | undefined> {
    const value = await reading.catch(absentOn(403));
    if (value === undefined) denied.push(note);
    return value;
  }

  async function readQuotas(): Promise<KubeObject[]> {
    const all = await client.listAll(pathOf(QUOTAS)).catch(absentOn(403));
    if (all) return all;
    const found: KubeObject[] = [];
    for (const namespace of namespaces) {
      const note = `may not list resourcequotas in ${namespace}: assuming none`;
      found.push(...((await unlessDenied(client.listAll(pathOf(QUOTAS, namespace)), note)) ?? []));
    }
    return found;
  }

  const assumed = ASSUMED_FACTS;
  const [minorVersion, zones, hasKarpenter, quotas, prunedFields] = await Promise.all([
    unlessDenied(readMinorVersion(client), `may not read /version: assuming 1.${assumed.minorVersion}`),
    unlessDenied(readZones(client), 'may not list nodes: assuming one zone'),
    // The note on nodes covers this denial too.
    readHasKarpenter(client).catch(absentOn(403)),
    readQuotas(),
    unlessDenied(
      new SchemaReader(client).read(kinds),
      'may not read /openapi/v3: assuming that custom kinds keep every field',
    ),
  ]);
  const facts = {
    ...assumed,
    ...zones,
    hasKarpenter,
    prunedFields,
    minorVersion: minorVersion ?? assumed.minorVersion,
    quotas: quotasByNamespace(quotas.map(placedQuota)),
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
