/** Reads a cluster's workloads: all of them a page at a time, as far as RBAC lets the user see, or one afresh. */

import { decide } from '../engine/decide.ts';
import type { Decision } from '../engine/decision.ts';
import { getIn, groupBy } from '../workload/json.ts';
import type { Mode } from '../workload/names.ts';
import type { KubeObject } from '../workload/types.ts';
import { type ClusterClient, hasStatus, type ListOptions } from './client.ts';
import { type Address, discoverKinds, pathOf, type ServedKind } from './discovery.ts';
import { retryWhile } from './retry.ts';
import type { Session } from './session.ts';

export interface LiveWorkload {
  /** As stored: with `apiVersion`, `kind` and `managedFields`. */
  readonly object: KubeObject;
  readonly served: ServedKind;
  readonly namespace: string;
  readonly name: string;
}

export interface Denial {
  readonly resource: string;
  /** Absent: every namespace that the user cannot name, as they may not list namespaces either. */
  readonly namespace?: string;
}

export interface ScopeOptions extends ListOptions {
  readonly selector?: string | undefined;
  readonly onDenied: (denial: Denial) => void;
}

/** The API server cannot parse the `selector` that it was given. */
export class SelectorError extends Error {}

export function workloadOf(served: ServedKind, object: KubeObject): LiveWorkload {
  return { object, served, namespace: object.metadata?.namespace ?? '', name: object.metadata?.name ?? '' };
}

export function workloadPath({ served, namespace, name }: LiveWorkload): string {
  return pathOf(served, namespace, name);
}

/** In milliseconds. Every stored object has one. */
export function createdAt(object: KubeObject): number {
  return Date.parse(String(getIn(object, ['metadata', 'creationTimestamp'])));
}

export function decideLive(session: Session, { object, namespace }: LiveWorkload, mode: Mode): Decision {
  return decide({ source: 'live', object, namespace, policy: session.policy, facts: session.facts, mode });
}

/** Kind by kind, in the session's scope. `kinds` absent: all in the policy's table that the cluster serves. */
export async function* listWorkloads(
  session: Session,
  options: ScopeOptions & { readonly kinds?: readonly ServedKind[] },
): AsyncGenerator<LiveWorkload> {
  for (const served of options.kinds ?? (await discoverKinds(session.client, session.policy.kinds))) {
    for await (const object of listInScope(session, served, options)) yield workloadOf(served, object);
  }
}

/** Any namespaced resource. Where the whole cluster's list is denied, it goes namespace by namespace. */
export async function* listInScope(
  session: Session,
  address: Address,
  options: ScopeOptions,
): AsyncGenerator<KubeObject> {
  const query = { labelSelector: options.selector, ...options.query };
  /** Returns whether it was allowed. A denial half-way is an error: listing again would repeat items. */
  async function* list(namespace?: string): AsyncGenerator<KubeObject, boolean> {
    let started = false;
    try {
      for await (const item of session.client.list(pathOf(address, namespace), { ...options, query })) {
        started = true;
        yield item;
      }
      return true;
    } catch (error) {
      if (!started && options.selector !== undefined && hasStatus(error, 400)) {
        throw new SelectorError(`"${options.selector}" is not a label selector: ${error.message}`);
      }
      if (started || !hasStatus(error, 403)) throw error;
      return false;
    }
  }

  if (session.namespace === undefined && (yield* list())) return;
  const { resource } = address;
  for (const namespace of session.namespaces.modes.keys()) {
    if (!(yield* list(namespace))) options.onDenied({ resource, namespace });
  }
  if (!session.namespaces.complete) options.onDenied({ resource });
}

/** One entry for each set of denied resources, so that a thousand namespaces do not take a thousand lines. */
export function groupDenials(denials: readonly Denial[]): { text: string; denials: Denial[] }[] {
  const resourcesOf = (own: Denial[] = []): string => own.map(({ resource }) => resource).join(', ');
  const byNamespace = groupBy(denials, ({ namespace }) => namespace).values();
  return [...groupBy(byNamespace, resourcesOf).values()].map((groups) => {
    const namespaces = groups.map(([first]) => first?.namespace ?? 'any other namespace');
    return { text: `may not list ${resourcesOf(groups[0])} in ${namespaces.join(', ')}`, denials: groups.flat() };
  });
}

export async function readAgain(client: ClusterClient, workload: LiveWorkload): Promise<LiveWorkload> {
  return workloadOf(workload.served, await client.request(workloadPath(workload)));
}

/** After a conflict, `attempt` runs again on the workload as it then is. */
export async function retryOnConflict<Result>(
  client: ClusterClient,
  first: LiveWorkload,
  attempt: (workload: LiveWorkload) => Promise<Result>,
): Promise<Result> {
  return retryWhile(409, async (isFirst) => attempt(isFirst ? first : await readAgain(client, first)));
}
