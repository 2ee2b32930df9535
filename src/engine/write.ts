/** One update, read once. This is the only file of the engine that knows the habits of kubectl, Helm and Terraform. */

import { holds } from '../fields/fields.ts';
import { type DeclaredEnv, envOfClientSideApply, envOfServerSideApply } from '../rules/heal.ts';
import { deepEqual, getIn, type Path } from '../workload/json.ts';
import { mergesListsByKey } from '../workload/kinds.ts';
import {
  annotationPath,
  containerPath,
  fieldPath,
  isApply,
  managersOf,
  owns,
  podSpecPath,
} from '../workload/managed-fields.ts';
import {
  ADOPT_FIELD_MANAGER,
  GUARD_FIELD_MANAGER,
  LAST_APPLIED_ANNOTATION,
  REVISION_ANNOTATION,
} from '../workload/names.ts';
import type { PodSpec } from '../workload/pod.ts';
import type { KubeObject, ManagedFieldsEntry } from '../workload/types.ts';
import { controllerOf, type Workload } from '../workload/workload.ts';
import type { Evidence } from './evidence.ts';

/** How a client came to own a field that holds its default. */
export type Sender =
  /** A client-side apply, whose manifest shows whether it named the field. */
  | 'manifest'
  /** Helm 3, which sends what the chart names, and is given the rest. */
  | 'chart'
  /** A person's own patch or edit. */
  | 'hand'
  | 'tool';

export interface Write {
  /** The applier's entry, when this write is a server-side apply. */
  readonly applier: ManagedFieldsEntry | undefined;
  /** A rollback that sends a stored revision whole. */
  readonly isUndo: boolean;
  /** A manifest takes the object's place: every value in it is one that the owner wrote, or a default. */
  readonly replacesWithManifest: boolean;
  /** The template is a merge of the stored one with the client's. */
  readonly mergesIntoStored: boolean;
  /** The client sends each list entry whole. */
  readonly sendsWholeEntries: boolean;
  /** The client sends what a manifest names, and so copies nothing from the stored object. */
  readonly sendsManifest: boolean;
  /** A person saw the stored object, and saved it. */
  readonly isFromEditor: boolean;
  /** `adopt` asks for the strategy to be planned now. */
  readonly asksForStrategy: boolean;
  readonly isFromGuard: boolean;
  /** Both records came through as stored, so the client edited the live object, and we have not seen this write yet. */
  readonly carriesRecords: boolean;
  /** The incoming record is our own answer to this write, on reinvocation. It holds what we noted the first time. */
  readonly hasFreshRecord: boolean;
  /** The first apply over what `kubectl create` or Helm 3 wrote: what it declares may have been there all along. */
  readonly isFirstApply: boolean;
  /** The pod of a client-side apply made by this very write. An older one may no longer describe the object. */
  readonly justApplied: PodSpec | undefined;
  /** Who owns the path through a patch or an update. */
  senderOf(path: Path): Sender | undefined;
  /** The variables that this write declares, unless it comes from such a manager. Only an apply declares any. */
  declaredEnv(except: (entry: ManagedFieldsEntry) => boolean): DeclaredEnv | undefined;
}

export function readWrite(incoming: Evidence, old: Evidence, fieldManager: string | undefined): Write {
  const entries = managersOf(incoming.object);
  const isThisWrite = fieldManager
    ? (entry: ManagedFieldsEntry): boolean => !entry.subresource && entry.manager === fieldManager
    : hasGained(old);
  const applier = fieldManager ? incoming.appliers.find(isThisWrite) : undefined;
  const justApplied = incoming.applied?.text === old.applied?.text ? undefined : incoming.applied?.template.spec;
  const sendsManifest = applier !== undefined || justApplied !== undefined || isHelm({ manager: fieldManager });
  const isUndo =
    !fieldManager &&
    looksLikeUndo(
      incoming,
      old,
      entries.filter((entry) => !isApply(entry) && isThisWrite(entry)),
    );
  const hasRecord = incoming.recordText !== undefined || incoming.templateRecordText !== undefined;
  const replacesWithManifest = fieldManager === 'kubectl-replace' && !hasRecord;
  const keepsTemplateRecord = incoming.templateRecordText === old.templateRecordText;
  // A manifest with `annotations: null`, as charts often render, takes the template's record away in a merge.
  const dropsTemplateRecord = incoming.templateRecordText === undefined && !replacesWithManifest && !isUndo;
  const isFromEditor = fieldManager === 'kubectl-edit';

  return {
    applier,
    isUndo,
    replacesWithManifest,
    mergesIntoStored: keepsTemplateRecord || dropsTemplateRecord,
    sendsWholeEntries:
      isFromEditor || fieldManager === 'kubectl-replace' || !!applier || !mergesListsByKey(incoming.kind),
    isFromEditor,
    asksForStrategy: fieldManager === ADOPT_FIELD_MANAGER,
    isFromGuard: fieldManager === GUARD_FIELD_MANAGER,
    carriesRecords: keepsTemplateRecord && incoming.recordText === old.recordText,
    hasFreshRecord: !isUndo && knowsRunningTemplate(incoming, old),
    isFirstApply: applier && isHelm(applier) ? dropsDefaults(applier, old) : isFirstWholeApply(incoming, old),
    justApplied,
    sendsManifest,
    senderOf(path) {
      // Once `managedFields` has been reset, no write is tracked until the next server-side apply.
      if (entries.length === 0) return justApplied ? 'manifest' : senderBehind({ manager: fieldManager });
      const entry = entries.find((each) => !isApply(each) && owns(each, path));
      return entry && senderBehind(entry);
    },
    declaredEnv(except) {
      const writers = entries.filter((entry) => !except(entry) && isThisWrite(entry));
      const entry = writers.find(isApply) ?? writers.find(isClientSideApplier);
      return entry && (isApply(entry) || incoming.applied) ? envDeclaredBy(entry, incoming) : undefined;
    },
  };
}

const LAST_APPLIED_PATH = annotationPath(LAST_APPLIED_ANNOTATION);

const isClientSideApplier = (entry: ManagedFieldsEntry): boolean => !isApply(entry) && owns(entry, LAST_APPLIED_PATH);

/** Also Flux's `helm-controller` and Terraform's Helm provider. */
const isHelm = (entry: ManagedFieldsEntry): boolean => entry.manager?.includes('helm') ?? false;

/**
 * Terraform's and OpenTofu's Kubernetes provider. Its typed resources write as `HashiCorp`, and `kubernetes_manifest`
 * applies as `Terraform` unless it is given another name. A review has no user agent, so the name is all that tells.
 */
const TERRAFORM = /^HashiCorp$|terraform|tofu/i;

const isTerraform = (entry: ManagedFieldsEntry): boolean => TERRAFORM.test(entry.manager ?? '') && !isHelm(entry);

/** `kubernetes_manifest` applies all that it last read, defaults and our values too, so its entry proves nothing. */
export const appliersOf = (object: KubeObject): ManagedFieldsEntry[] =>
  managersOf(object).filter((entry) => isApply(entry) && !isTerraform(entry));

/** A client that holds the stored workload to its own plan, so that a value of ours is an error or a lasting diff. */
export interface ExactClient {
  /** It keeps what it has read, and sends it back with each write. */
  readonly sendsBack: boolean;
  /** This write is its own, and fails unless it is stored as it was sent. */
  readonly checksThisWrite: boolean;
}

/** Undefined unless Terraform is the last tool to have deployed the workload. A change by hand is no deploy. */
export function exactClientOf({ object, kind }: Workload, fieldManager: string | undefined): ExactClient | undefined {
  const entries = managersOf(object);
  if (!entries.some(isTerraform)) return undefined;
  // An apply without the selector is of a few fields, as from `kubernetes_env` or `kubernetes_annotations`.
  const deploys = (entry: ManagedFieldsEntry): boolean =>
    isApply(entry)
      ? owns(entry, fieldPath(kind.selector))
      : isTerraform(entry) || isHelm(entry) || isClientSideApplier(entry);
  const tools = entries.filter((entry) => !entry.subresource && deploys(entry));
  const writer = tools.find(({ manager }) => manager === fieldManager);
  // Times are whole seconds. In a tie, adding nothing is the side that breaks nothing.
  const byTime = (left: ManagedFieldsEntry, right: ManagedFieldsEntry): number =>
    (left.time ?? '').localeCompare(right.time ?? '') || +isTerraform(left) - +isTerraform(right);
  const last = writer ?? tools.toSorted(byTime).at(-1);
  if (!last || !isTerraform(last)) return undefined;
  return { sendsBack: isApply(last), checksThisWrite: isApply(last) && last === writer };
}

function senderBehind(entry: ManagedFieldsEntry): Sender {
  if (isHelm(entry)) return 'chart';
  if (isClientSideApplier(entry) || entry.manager === 'kubectl-client-side-apply') return 'manifest';
  return entry.manager === 'kubectl-patch' || entry.manager === 'kubectl-edit' ? 'hand' : 'tool';
}

/** With no field manager named, the write's entry is one that is new, newer or larger. Others only lose fields to it. */
function hasGained(old: Evidence): (entry: ManagedFieldsEntry) => boolean {
  const idOf = ({ manager, operation, subresource }: ManagedFieldsEntry): string =>
    `${manager}/${operation}/${subresource}`;
  const sizeOf = ({ fieldsV1 = {} }: ManagedFieldsEntry): number => JSON.stringify(fieldsV1).length;
  const earlier = new Map(managersOf(old.object).map((entry) => [idOf(entry), entry]));
  return (entry) => {
    const before = earlier.get(idOf(entry));
    if (entry.subresource || deepEqual(before, entry)) return false;
    return !before || before.time !== entry.time || sizeOf(entry) >= sizeOf(before);
  };
}

/** `rollout undo` is the one kubectl write that names no field manager, so it is recorded under the binary's name. */
const KUBECTL_BINARY = /^(kubectl([-_.]?v?\d[\d.]*)?|oc|k|k0s|k3s)(\.exe|\.bin)?$/;

/** An undo keeps it while it swaps the other annotations. */
const revisionOf = (object: KubeObject | undefined): string | undefined =>
  object?.metadata?.annotations?.[REVISION_ANNOTATION];

/** Under any other name, an undo shows as a visitor who swaps the template for one with no trace of us. */
function looksLikeUndo(incoming: Evidence, old: Evidence, writers: readonly ManagedFieldsEntry[]): boolean {
  if (writers.some(({ manager = '' }) => KUBECTL_BINARY.test(manager))) return true;
  if (!incoming.kind.builtIn || incoming.templateRecordText !== undefined || incoming.template === old.template)
    return false;
  if (knowsRunningTemplate(incoming, old) || old.listed.some((value) => holds(incoming, value, old))) return false;
  const entries = managersOf(incoming.object);
  const shiftsOwnership = !deepEqual(entries, managersOf(old.object));
  // One that only takes fields away leaves no name at all.
  if (shiftsOwnership && writers.length === 0) return true;
  const keepsRecord = incoming.recordText === old.recordText;
  if (revisionOf(old.object) !== undefined) return !keepsRecord && revisionOf(incoming.object) !== undefined;
  const createdIt = writers.some((entry) => owns(entry, fieldPath(incoming.kind.selector)));
  return keepsRecord && old.listed.length > 0 && (entries.length === 0 || (shiftsOwnership && !createdIt));
}

/**
 * Whether an object that is being created comes back from a backup. Its ReplicaSets or pods may be back already, and any
 * change to its template would start a rollout. A stale stamp in a manifest that somebody deploys shows no such thing.
 */
export function isRestore({ object, applied, appliers }: Evidence, fieldManager = ''): boolean {
  if (controllerOf(object)) return false;
  if (object.metadata?.labels?.['velero.io/restore-name'] || getIn(object, ['status', 'observedGeneration']))
    return true;
  const isDeployed =
    appliers.length > 0 || revisionOf(applied?.manifest) !== undefined || /kubectl|helm/.test(fieldManager);
  return revisionOf(object) !== undefined && !isDeployed;
}

/** A record that a rollback or an export brings is older, and does not know the template that is running now. */
function knowsRunningTemplate(incoming: Evidence, old: Evidence): boolean {
  if (incoming.recordText === old.recordText || incoming.recordText === undefined) return false;
  const running = old.record.history[0];
  return !running || incoming.record.history.some(({ digest }) => digest === running.digest);
}

/** Until a manager's first server-side apply, its entry also owns defaults that no manifest writes. */
function dropsDefaults(applier: ManagedFieldsEntry, old: Evidence): boolean {
  const dropped = ['f:schedulerName', 'f:dnsPolicy', 'f:restartPolicy']
    .map((field) => [...podSpecPath(old.kind), field])
    .filter((path) => !owns(applier, path));
  return managersOf(old.object).some(
    (entry) => entry.manager === applier.manager && dropped.some((path) => owns(entry, path)),
  );
}

/** An apply without the selector is of a few fields, which someone is setting now. */
function isFirstWholeApply({ applied, appliers, kind }: Evidence, old: Evidence): boolean {
  if (old.applied || old.appliers.length > 0 || managersOf(old.object).length === 0) return false;
  const appliesSelector = appliers.some((entry) => owns(entry, fieldPath(kind.selector)));
  return appliesSelector || getIn(applied?.manifest, kind.selector) !== undefined;
}

function envDeclaredBy(entry: ManagedFieldsEntry, evidence: Evidence): DeclaredEnv {
  return !isApply(entry) && evidence.applied
    ? envOfClientSideApply(evidence.applied)
    : envOfServerSideApply(evidence, entry);
}

export interface DeployTools {
  /** The variables that the newest applier declares. */
  readonly declared: DeclaredEnv;
  /** Whether the entry is that of a tool which deployed the workload before, and not a change by hand. */
  readonly isFormer: (entry: ManagedFieldsEntry) => boolean;
}

/** What a stored workload shows of the tools that deployed it. Undefined when none of them applies. */
export function deployToolsOf(evidence: Evidence): DeployTools | undefined {
  const named = [...containerPath(evidence.kind, evidence.template.spec.containers[0]?.name ?? ''), 'f:name'];
  const deployed = (entry: ManagedFieldsEntry): boolean =>
    isClientSideApplier(entry) || isHelm(entry) || owns(entry, named);
  // An apply that changed no value gets no time. It took over what was there, so it came last.
  const timeOf = (entry: ManagedFieldsEntry): string => entry.time ?? '9999';
  const current = managersOf(evidence.object)
    .filter((entry) => deployed(entry) && (isApply(entry) || isClientSideApplier(entry)))
    .toSorted((left, right) => timeOf(left).localeCompare(timeOf(right)) || +isApply(left) - +isApply(right))
    .at(-1);
  if (!current) return undefined;
  return {
    declared: envDeclaredBy(current, evidence),
    isFormer: (entry) => entry !== current && deployed(entry) && timeOf(entry) <= timeOf(current),
  };
}
