/**
 * `missed-by-webhook`: a template that was written while its namespace was enforcing, and bears no mark of the webhook.
 * Nothing in a cluster records a call that failed open, so this goes by times, and each message gives its evidence.
 */

import { absentOn, METADATA_LIST } from '../../cluster/client.ts';
import {
  type Address,
  CONTROLLER_REVISIONS,
  NAMESPACES,
  pathOf,
  REPLICA_SETS,
  WEBHOOK_CONFIGURATIONS,
} from '../../cluster/discovery.ts';
import type { Session } from '../../cluster/session.ts';
import { createdAt } from '../../cluster/workloads.ts';
import { hasRecord, recordTextOf } from '../../engine/annotation.ts';
import { digestOf } from '../../engine/history.ts';
import { parseWorkloadRecord } from '../../engine/record.ts';
import { type Finding, finding } from '../../rules/finding.ts';
import { getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { fieldPath } from '../../workload/managed-fields.ts';
import { MODE_LABEL } from '../../workload/names.ts';
import type { PodTemplate } from '../../workload/pod.ts';
import type { KubeObject } from '../../workload/types.ts';
import { controllerOf } from '../../workload/workload.ts';

/** Times are in milliseconds, though Kubernetes keeps whole seconds. */
export interface History {
  /** The first moment at which a write is sure to have been sent to the webhook. Undefined when that cannot be told. */
  enforcedSince(namespace: string): Promise<number | undefined>;
  /** When the workload's newest ReplicaSet or ControllerRevision was made. */
  lastRevisionAt(object: KubeObject, kind: Kind): Promise<number | undefined>;
}

const CAUSES = 'the webhook was probably down, unless the workload was reverted or the policy has changed since';
const ADVICE = 'the next rollout adds them, and steadyroll adopt starts one';

/** For a workload in an enforcing namespace that lacks what the policy gives. */
export async function missedByWebhook(object: KubeObject, kind: Kind, history: History): Promise<Finding | undefined> {
  const isRecorded = hasRecord(object, [kind]);
  if (isRecorded && !hasUnrecordedTemplate(object, kind)) return undefined;
  const since = await history.enforcedSince(object.metadata?.namespace ?? '');
  if (since === undefined) return undefined;
  const missed = (event: string, time: number, causes = CAUSES): Finding =>
    finding(
      'missed-by-webhook',
      `${event} at ${stamp(time)}, while its namespace was enforcing, but it lacks the policy's values: ${causes}; ${ADVICE}`,
    );

  const created = createdAt(object);
  if (!isRecorded && created >= since) return missed('created', created);

  const written = lastTemplateWrite(object, kind);
  if (written < since || object.metadata?.generation === 1) return undefined;
  // A manager's time moves with any field that it writes, so only a revision proves that the template changed.
  const revised = await history.lastRevisionAt(object, kind);
  if (revised !== undefined) return revised >= since ? missed('given a new template', revised) : undefined;
  return missed(
    'last written',
    written,
    'the webhook was down, or that write left the template alone (no revision could be read)',
  );
}

/** The record lists the templates that the webhook has seen. */
function hasUnrecordedTemplate(object: KubeObject, kind: Kind): boolean {
  const seen = parseWorkloadRecord(recordTextOf(object) ?? '')?.history ?? [];
  const current = seen.length > 0 && digestOf(getIn(object, kind.template) as PodTemplate);
  return current !== false && seen.every(({ digest }) => digest !== current);
}

function lastTemplateWrite({ metadata }: KubeObject, kind: Kind): number {
  const templateFields = fieldPath(kind.template);
  const writers = (metadata?.managedFields ?? []).filter(({ fieldsV1 }) => getIn(fieldsV1, templateFields));
  return Math.max(0, ...writers.map(({ time }) => Date.parse(time ?? '') || 0));
}

function stamp(time: number): string {
  return new Date(time).toISOString().replace('.000', '');
}

const SECOND = 1000;
const LABEL_FIELD = ['f:metadata', 'f:labels', `f:${MODE_LABEL}`];

/** Reads only when a workload is in doubt, and once for each namespace. */
export function clusterHistory({ client, installation }: Session): History {
  const installedSince = remembered(async (name) => {
    const options = { query: { fieldSelector: `metadata.name=${name}` }, accept: METADATA_LIST };
    for await (const found of client.list(pathOf(WEBHOOK_CONFIGURATIONS), options)) return createdAt(found) + SECOND;
    return undefined;
  });
  const enforcedSince = remembered(async (namespace) => {
    const labelled = labelledSince(await client.request(pathOf(NAMESPACES, undefined, namespace)));
    const installed = installation.name === undefined ? undefined : await installedSince(installation.name);
    return labelled === undefined ? undefined : Math.max(labelled, installed ?? 0);
  });

  const newestByOwner = (address: Address) =>
    remembered(async (namespace) => {
      const times = new Map<string, number>();
      for await (const revision of client.list(pathOf(address, namespace), { accept: METADATA_LIST })) {
        const owner = controllerOf(revision)?.uid;
        if (owner) times.set(owner, Math.max(times.get(owner) ?? 0, createdAt(revision)));
      }
      return times;
    });
  const replicaSets = newestByOwner(REPLICA_SETS);
  const controllerRevisions = newestByOwner(CONTROLLER_REVISIONS);

  return {
    enforcedSince,
    async lastRevisionAt({ metadata }: KubeObject, { behavesLike }) {
      const revisions = behavesLike === 'Deployment' ? replicaSets : controllerRevisions;
      return (await revisions(metadata?.namespace ?? ''))?.get(metadata?.uid ?? '');
    },
  };
}

/** The label is no younger than the last write of any manager that owns it. */
export function labelledSince(namespace: KubeObject): number | undefined {
  const managedFields = namespace.metadata?.managedFields;
  const owners = (managedFields ?? []).filter(({ fieldsV1, time }) => time && getIn(fieldsV1, LABEL_FIELD));
  if (owners.length === 0) return undefined;
  const time = Math.min(...owners.map((owner) => Date.parse(owner.time ?? '')));
  // What else happened in the label's own second may have come before it, unless the namespace was made with it.
  const isFromBirth = managedFields?.length === 1 && time === createdAt(namespace);
  return isFromBirth ? time : time + SECOND;
}

/** What RBAC denies, or what has just been deleted, is undefined. */
function remembered<Value>(read: (name: string) => Promise<Value>): (name: string) => Promise<Value | undefined> {
  const known = new Map<string, Promise<Value | undefined>>();
  return (name) => {
    const reading = known.get(name) ?? read(name).catch(absentOn(403, 404));
    known.set(name, reading);
    return reading;
  };
}
