/** What `adopt` and `revert` each supply. Planning, asking, writing and waiting are the same for both. */
import type { LiveWorkload } from '../../cluster/workloads.ts';
import { type FieldChange, listChanges } from '../../report/field-changes.ts';
import { deepEqual, getIn } from '../../workload/json.ts';
import type { Kind } from '../../workload/kinds.ts';
import { type Mode, RESTART_ANNOTATION } from '../../workload/names.ts';
import type { KubeObject } from '../../workload/types.ts';

export interface PlannedWrite {
  readonly action: 'write';
  /** The workload as the write will leave it. Its strategy, not the present one, paces the roll. */
  readonly result: KubeObject;
  readonly changes: readonly FieldChange[];
  readonly changesTemplate: boolean;
  readonly notes: readonly string[];
  /** Fails with a 409 if the workload is no longer the one that was assessed. Gives the stored object. */
  send(): Promise<KubeObject>;
}

export type Proposal =
  | PlannedWrite
  /** It is as it should be. */
  | { readonly action: 'none' }
  /** `leave`: not ours to touch. `refuse`: it should be done and cannot be, so the command fails. */
  | { readonly action: 'leave' | 'refuse'; readonly reason: string };

export interface Operation {
  readonly command: 'adopt' | 'revert';
  /** For a workload that needs nothing, such as "up to date". */
  readonly settled: string;
  /** The mode whose result it brings about. */
  readonly mode: Mode;
  /** Whether `-A` takes in a namespace. */
  covers(namespace: string): boolean;
  /** What the user should know before these workloads are changed. */
  notesOn(workloads: readonly LiveWorkload[]): string[];
  /** Changes nothing in the cluster. */
  assess(workload: LiveWorkload): Promise<Proposal>;
  /** Whether an earlier run may have started the rollout that is under way. */
  mayHaveStarted(workload: LiveWorkload): Promise<boolean>;
}

/** A step that went wrong in a way that the API server did not report. */
export class StepError extends Error {}

/** Where `adopt` stamps a template to restart it. */
export function stampPath(kind: Kind): string[] {
  return [...kind.template, 'metadata', 'annotations', RESTART_ANNOTATION];
}

/** What a write would do, going by the result of its dry run. */
export function differenceOf({ object, served: { kind } }: LiveWorkload, dryRunResult: KubeObject) {
  const changesTemplate = !deepEqual(getIn(object, kind.template), getIn(dryRunResult, kind.template));
  return { result: dryRunResult, changes: listChanges(object, dryRunResult, kind), changesTemplate };
}
