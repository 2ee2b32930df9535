/** What an audit found. Every format is a view of this, and nothing in it holds an env value of the owner's. */

import { workloadKey } from '../model/owner.ts';
import type { WeighedFinding } from '../outlook/gains.ts';
import type { WorkloadOutlook } from '../outlook/outlook.ts';
import type { Rehearsal } from '../outlook/rehearsal.ts';
import type { Outlook, Risk } from '../outlook/risks.ts';
import type { Timeline } from '../rules/shutdown/timeline.ts';
import type { Mode } from '../workload/names.ts';
import type { IntOrPercent } from '../workload/types.ts';
import type { Change } from './changes.ts';

/**
 * - `would-change`: nothing happens until the namespace opts in, or `fix` is run.
 * - `waiting`: the namespace enforces or withdraws, so the next rollout brings the changes.
 * - `pod-target`: the workload stays as it is, and its Pods get the values as they are created.
 */
export const STATUSES = ['would-change', 'waiting', 'pod-target', 'unchanged'] as const;
export type Status = (typeof STATUSES)[number];

interface Place {
  readonly file: string;
  readonly line: number;
}

export interface ReportedFinding extends WeighedFinding {
  /** In a file: the line of the section that the finding is about. */
  readonly line?: number;
}

export interface ReportedRisk extends Risk {
  /** In a file: the line of the section to change. */
  readonly line?: number | undefined;
}

interface ReportedOutlook extends WorkloadOutlook {
  readonly risks: readonly ReportedRisk[];
}

export interface WorkloadReport {
  readonly apiVersion: string;
  readonly kind: string;
  /** Absent when neither the manifest nor `-n` names one. */
  readonly namespace?: string | undefined;
  readonly name: string;
  /** The name of the Helm release that it is part of. */
  readonly release?: string | undefined;
  readonly place?: Place | undefined;
  /** The namespace's label. Absent for a file, and in a namespace that has not opted in. */
  readonly mode?: Mode | undefined;
  /** The installed webhook is never called for its namespace, whichever label that gets. */
  readonly excluded?: true;
  readonly status: Status;
  readonly findings: readonly ReportedFinding[];
  readonly changes: readonly Change[];
  /** What the strategy holds once the changes are made. */
  readonly maxSurge?: IntOrPercent | undefined;
  readonly timeline?: Timeline | undefined;
  /** Absent for a workload with no pod template that can be read. */
  readonly outlook?: ReportedOutlook | undefined;
}

export const keyOf = ({ namespace = '', kind, name }: WorkloadReport): string => workloadKey(namespace, kind, name);

/** Something that the audit could not look at. `denied` is RBAC's doing; `unreadable` is bad input; `skipped` is no whole workload. */
export interface Gap {
  readonly reason: 'denied' | 'unreadable' | 'skipped';
  /** It names the place by itself. */
  readonly message: string;
  /** False for what is skipped, and when only pods or neighbours were denied: the workloads are then all there. */
  readonly hidesWorkloads: boolean;
  /** What it counts as for `--fail-on-outlook`. */
  readonly outlook?: Outlook | undefined;
  readonly namespaces?: readonly string[] | undefined;
  readonly file?: string | undefined;
  readonly line?: number | undefined;
}

export interface RehearsalReport extends Omit<Rehearsal, 'affected' | 'drains'> {
  /** The selector that chose the nodes. */
  readonly pool?: string | undefined;
  /** All that the drain moves or meets. */
  readonly workloads: readonly WorkloadReport[];
  /** Why the holds that the policy asks for do not count. */
  readonly whyNoHolds?: string | undefined;
  /** The flags that take kubectl to the cluster that was read. */
  readonly connection: readonly string[];
}

export interface Audit {
  readonly source: 'files' | 'cluster';
  /** What was audited, in a few words: the paths, or the context and its namespaces. */
  readonly subject: string;
  /** Only this drain is in question. */
  readonly rehearsal?: RehearsalReport | undefined;
  /** When the cluster was read. A report on files has no time, so that the same files give the same bytes. */
  readonly takenAt?: string | undefined;
  /** A sentence each: which policy was used, and what was assumed. */
  readonly notes: readonly string[];
  readonly workloads: readonly WorkloadReport[];
  readonly gaps: readonly Gap[];
}

export interface Report extends Audit {
  readonly toolVersion: string;
}
