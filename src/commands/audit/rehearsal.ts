/** What a rehearsal needs of a cluster beyond an audit: its nodes, which workloads to list, and every right. */

import { hasStatus, METADATA_LIST } from '../../cluster/client.ts';
import { NODES, pathOf } from '../../cluster/discovery.ts';
import type { Session } from '../../cluster/session.ts';
import { listWorkloads, SelectorError } from '../../cluster/workloads.ts';
import { workloadKey } from '../../model/owner.ts';
import type { RehearsalRequest } from '../../outlook/rehearsal.ts';
import { type Gap, keyOf, type WorkloadReport } from '../../report/report.ts';
import { listed, printable } from '../../terminal/text.ts';
import { UserError } from '../../workload/user-error.ts';
import type { ClusterContext } from './cluster-workload.ts';
import type { AuditFlags } from './flags.ts';

/** Throws a `UserError` for a node that does not exist, and for a selector that matches none. */
export async function rehearsalRequest(session: Session, flags: AuditFlags): Promise<RehearsalRequest> {
  const { node: named = [], pool, atOnce, spare, drainer } = flags;
  const found = await listNodeNames(session, pool);
  const where = `in the cluster at ${session.client.server}`;
  const missing = found ? named.filter((name) => !found.includes(name)) : [];
  if (missing.length > 0) throw new UserError(printable(`There is no node ${listed(missing)} ${where}.`));
  if (found?.length === 0) throw new UserError(printable(`--pool ${pool} matches no node ${where}.`));
  return pool === undefined
    ? { nodes: named, atOnce: undefined, spare, drainer }
    : { nodes: found ?? [], atOnce, spare, drainer };
}

/** Undefined where RBAC hides them. */
async function listNodeNames({ client }: Session, labelSelector: string | undefined): Promise<string[] | undefined> {
  const names: string[] = [];
  try {
    for await (const { metadata } of client.list(pathOf(NODES), { query: { labelSelector }, accept: METADATA_LIST }))
      names.push(String(metadata?.name));
    return names;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    if (hasStatus(error, 400)) throw new SelectorError(`"${labelSelector}" is not a label selector: ${error.message}`);
    throw error;
  }
}

/** A drain takes no notice of `-n` and `-l`, so in a rehearsal they only choose what is listed. */
export async function listingFilter(
  session: Session,
  { namespace, selector }: AuditFlags,
): Promise<(entry: WorkloadReport) => boolean> {
  const { namespaces, client } = session;
  if (namespace !== undefined && namespaces.complete && !namespaces.modes.has(namespace))
    throw new UserError(`There is no namespace ${namespace} in the cluster at ${client.server}.`);
  const isInNamespace = (entry: WorkloadReport): boolean => entry.namespace === (namespace ?? entry.namespace);
  if (selector === undefined) return isInNamespace;
  const selected = new Set<string>();
  // The audit itself meets the same denials, and reports them.
  for await (const found of listWorkloads(session, { selector, accept: METADATA_LIST, onDenied() {} }))
    selected.add(workloadKey(found.namespace, found.served.kind.kind, found.name));
  return (entry) => isInNamespace(entry) && selected.has(keyOf(entry));
}

/** Any pod may take the room or the budget that another needs, so whatever is unseen leaves the verdict open. */
export function rehearsalGaps(
  gaps: readonly Gap[],
  unjudged: readonly string[],
  { session, missingRights }: ClusterContext,
): Gap[] {
  const namespaces = !session.namespaces.complete && 'list namespaces';
  const rights = [...missingRights, session.policyDenial, namespaces].filter(Boolean);
  const all = [...gaps];
  if (rights.length > 0)
    all.push({ reason: 'denied', hidesWorkloads: false, message: `You may not ${rights.join(', or ')}.` });
  if (unjudged.length > 0) {
    const message = `The drain affects pods of ${listed(unjudged)}, whose controller could not be found or read.`;
    all.push({ reason: 'skipped', hidesWorkloads: false, message });
  }
  return all.map((gap) => ({ ...gap, outlook: 'unknown' }));
}
