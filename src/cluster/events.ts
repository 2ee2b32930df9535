/** Reads the Events of one object. */
import { GUARD_FIELD_MANAGER } from '../workload/names.ts';
import type { KubeObject } from '../workload/types.ts';
import type { ClusterClient } from './client.ts';
import { EVENTS, pathOf } from './discovery.ts';

export interface KubeEvent extends KubeObject {
  readonly reason?: string;
  readonly message?: string;
  readonly count?: number;
  readonly lastTimestamp?: string | null;
  readonly source?: { readonly component?: string };
}

export const timeOf = ({ lastTimestamp }: KubeEvent): number => Date.parse(lastTimestamp ?? '') || 0;

/** Oldest first. `about` holds fields of the `involvedObject`. */
export async function listEvents(
  client: ClusterClient,
  namespace: string,
  about: Readonly<Record<string, string | undefined>>,
): Promise<KubeEvent[]> {
  const fieldSelector = Object.entries(about)
    .map(([field, value]) => `involvedObject.${field}=${value}`)
    .join(',');
  const events = await client.listAll<KubeEvent>(pathOf(EVENTS, namespace), { query: { fieldSelector } });
  return events.sort((left, right) => timeOf(left) - timeOf(right));
}

/** The latest from Kubernetes itself. Within one second the order is unknown, so a failure wins a tie. */
export async function readLastEvent(
  client: ClusterClient,
  namespace: string,
  uid: string,
): Promise<KubeEvent | undefined> {
  const events = (await listEvents(client, namespace, { uid })).filter(
    ({ reason, source }) => reason !== 'Scheduled' && source?.component !== GUARD_FIELD_MANAGER,
  );
  const latest = events.filter((event) => timeOf(event) === timeOf(events.at(-1) ?? {}));
  return latest.findLast(({ reason }) => reason?.startsWith('Failed')) ?? latest.at(-1);
}
