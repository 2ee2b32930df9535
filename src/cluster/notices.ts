/** Writes Events on a workload. An Event's name follows from what it says, so a second writer or a restart adds none. */

import { createHash } from 'node:crypto';
import type { Kind } from '../workload/kinds.ts';
import { OWN_FIELD_MANAGER } from '../workload/names.ts';
import { printable } from '../workload/wording.ts';
import { absentOn, type ClusterClient, hasStatus } from './client.ts';
import { EVENTS, pathOf } from './discovery.ts';
import type { KubeEvent } from './events.ts';

/** The reasons of our Events, each with its type. */
export const EVENT_TYPES = {
  SurgeWidened: 'Normal',
  SurgeYielded: 'Normal',
  SurgeSuspended: 'Warning',
  PodsRejected: 'Warning',
  RolloutStalled: 'Warning',
  WentDark: 'Warning',
  DrainBlocked: 'Warning',
  KilledAtGrace: 'Warning',
  EvictionHeld: 'Normal',
  HandedBack: 'Normal',
  HoldExpired: 'Warning',
} as const;

export interface Involved {
  readonly kind: Kind;
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string | undefined;
}

export interface Notice {
  readonly about: Involved;
  readonly reason: keyof typeof EVENT_TYPES;
  /** Notices with the same reason and topic share one Event. */
  readonly topic: string;
  /** Each distinct one raises the Event's count. */
  readonly occurrence?: string | undefined;
  readonly message: string;
}

const COUNTED_ANNOTATION = 'steadyroll.dev/counted';
/** More than two writers drift apart. */
const REMEMBERED_OCCURRENCES = 100;
const MAX_NAME_PREFIX = 200;
const MAX_ATTEMPTS = 5;

const shortHash = (parts: unknown, length: number): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, length);

export async function writeNotice(client: ClusterClient, component: string, notice: Notice): Promise<void> {
  const { about, reason, topic, occurrence } = notice;
  const message = printable(notice.message);
  const { kind, namespace, uid } = about;
  const prefix = about.name.slice(0, MAX_NAME_PREFIX).replace(/[-.]+$/, '');
  const name = `${prefix}.${shortHash([kind.kind, uid, reason, topic], 16)}`;
  const mark = occurrence && shortHash(occurrence, 8);
  const now = new Date().toISOString();
  const body = {
    metadata: { name, annotations: mark ? { [COUNTED_ANNOTATION]: mark } : undefined },
    involvedObject: {
      apiVersion: `${kind.group}/${kind.versions?.[0] ?? 'v1'}`,
      kind: kind.kind,
      namespace,
      name: about.name,
      uid,
    },
    type: EVENT_TYPES[reason],
    reason,
    message,
    source: { component },
    reportingComponent: component,
    count: 1,
    firstTimestamp: now,
    lastTimestamp: now,
  };

  async function countAgain(): Promise<void> {
    const path = pathOf(EVENTS, namespace, name);
    const { metadata, count = 1 } = await client.request<KubeEvent>(path);
    const counted = metadata?.annotations?.[COUNTED_ANNOTATION]?.split(',') ?? [];
    if (!mark || counted.includes(mark)) return;
    const annotations = { [COUNTED_ANNOTATION]: [mark, ...counted].slice(0, REMEMBERED_OCCURRENCES).join(',') };
    const patch = {
      metadata: { resourceVersion: metadata?.resourceVersion, annotations },
      count: count + 1,
      message,
      lastTimestamp: now,
    };
    await client.patch(path, patch, OWN_FIELD_MANAGER);
  }

  for (let attempt = 1; ; attempt++) {
    try {
      const created = await client.request(pathOf(EVENTS, namespace), { method: 'POST', body }).catch(absentOn(409));
      if (!created && mark) await countAgain();
      return;
    } catch (error) {
      // Another writer has just counted, or the Event has just expired.
      if (!hasStatus(error, 404, 409) || attempt === MAX_ATTEMPTS) throw error;
    }
  }
}
