/** Where the cluster serves each resource: the fixed ones, and each kind of the policy's table. */
import { findKind, type Kind } from '../workload/kinds.ts';
import { absentOn, type ClusterClient } from './client.ts';

/** What an API path needs. */
export interface Address {
  readonly apiVersion: string;
  /** The plural name. */
  readonly resource: string;
}

export interface ServedKind extends Address {
  readonly kind: Kind;
  readonly shortNames: readonly string[];
}

interface ApiGroup {
  readonly versions?: readonly { readonly version: string }[];
}

interface ApiResourceList {
  readonly resources?: readonly { readonly name: string; readonly kind: string; readonly shortNames?: string[] }[];
}

export const PODS: Address = { apiVersion: 'v1', resource: 'pods' };
export const NODES: Address = { apiVersion: 'v1', resource: 'nodes' };
export const SERVICES: Address = { apiVersion: 'v1', resource: 'services' };
export const EVENTS: Address = { apiVersion: 'v1', resource: 'events' };
export const REPLICA_SETS: Address = { apiVersion: 'apps/v1', resource: 'replicasets' };
export const CONTROLLER_REVISIONS: Address = { apiVersion: 'apps/v1', resource: 'controllerrevisions' };
export const BUDGETS: Address = { apiVersion: 'policy/v1', resource: 'poddisruptionbudgets' };
export const ENDPOINT_SLICES: Address = { apiVersion: 'discovery.k8s.io/v1', resource: 'endpointslices' };
export const QUOTAS: Address = { apiVersion: 'v1', resource: 'resourcequotas' };
export const CONFIG_MAPS: Address = { apiVersion: 'v1', resource: 'configmaps' };
export const SECRETS: Address = { apiVersion: 'v1', resource: 'secrets' };
export const NAMESPACES: Address = { apiVersion: 'v1', resource: 'namespaces' };
export const WEBHOOK_CONFIGURATIONS: Address = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  resource: 'mutatingwebhookconfigurations',
};

/** Of one of Kubernetes' own kinds. */
export const addressOf = ({ group, resource }: Kind): Address => ({ apiVersion: `${group}/v1`, resource });

/** With no namespace, the path lists the whole cluster. */
export function pathOf({ apiVersion, resource }: Address, namespace?: string, name?: string): string {
  const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
  const collection = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}${scope}/${resource}`;
  return name === undefined ? collection : `${collection}/${encodeURIComponent(name)}`;
}

/** RBAC answers a list before the API server looks for the kind, while discovery is open to all. */
export async function isServed(client: ClusterClient, apiVersion: string): Promise<boolean> {
  return !!(await client.request(`/apis/${apiVersion}`).catch(absentOn(404)));
}

/** Each kind once, in the table's order, at the most preferred version that one of its rows fits. */
export async function discoverKinds(client: ClusterClient, kinds: readonly Kind[]): Promise<ServedKind[]> {
  const discover = <Answer>(path: string) => client.request<Answer>(`/apis/${path}`).catch(absentOn(404));
  const served: ServedKind[] = [];
  for (const group of new Set(kinds.map((row) => row.group))) {
    for (const { version } of (await discover<ApiGroup>(group))?.versions ?? []) {
      const apiVersion = `${group}/${version}`;
      for (const { name, kind, shortNames } of (await discover<ApiResourceList>(apiVersion))?.resources ?? []) {
        const row = findKind(kinds, { apiVersion, kind });
        const known = served.some((other) => other.kind.group === group && other.kind.kind === kind);
        const isSubresource = name.includes('/');
        if (row && !known && !isSubresource) {
          served.push({ kind: row, apiVersion, resource: name, shortNames: shortNames ?? [] });
        }
      }
    }
  }
  return served.sort((left, right) => kinds.indexOf(left.kind) - kinds.indexOf(right.kind));
}
