/** Decides on each workload in a file, and gives the edits to its text. */

import { type ChangedObject, rewriteDocument } from '../../manifests/edit/rewrite.ts';
import type { TextEdit } from '../../manifests/edit/text.ts';
import { type LeftAlone, unrenderedTemplate } from '../../manifests/left-alone.ts';
import { type Manifest, namespaceOf, type Problem } from '../../manifests/manifest.ts';
import type { ManifestFile } from '../../manifests/read.ts';
import { decideOnManifest } from '../../manifests/unknowns.ts';
import type { Policy } from '../../policy/policy.ts';
import type { ClusterFacts, Level } from '../../rules/rule.ts';
import { lineFinder } from '../../workload/file-text.ts';
import { groupBy } from '../../workload/json.ts';
import { findKind, type Kind } from '../../workload/kinds.ts';
import { MalformedObjectError } from '../../workload/shape.ts';

export interface FixContext {
  readonly policy: Policy;
  readonly facts: ClusterFacts;
  /** For objects that name none. */
  readonly namespace: string;
}

export interface Remark extends Problem {
  readonly level: Level;
}

export interface FixedWorkload extends ChangedObject {
  readonly kind: Kind;
}

export interface FixedFile {
  readonly file: ManifestFile;
  /** In order, with offsets into the file's text. */
  readonly edits: readonly TextEdit[];
  readonly remarks: readonly Remark[];
  readonly workloads: number;
  /** The workloads that the edits change. */
  readonly changes: readonly FixedWorkload[];
  /** Whether some of it could not be read, or could not be edited. */
  readonly failed: boolean;
}

type Note = (level: Level, line: number | undefined, message: string) => void;

export function fixFile(file: ManifestFile, context: FixContext, leftAlone: LeftAlone): FixedFile {
  const { kinds } = context.policy;
  const remarks: Remark[] = [];
  const note: Note = (level, line, message) => void remarks.push({ file: file.name, line, level, message });
  const templates = file.objects.flatMap((manifest) => unrenderedTemplate(file.name, manifest, kinds) ?? []);
  const faults = file.problems.length > 0 ? file.problems : templates;
  for (const { line, message } of faults) note('error', line, message);

  // What did parse in a broken file may be half of a template, so none of it is touched.
  const manifests = faults.length > 0 ? [] : file.objects;
  const wanted = manifests.flatMap((manifest) => {
    const reason = leftAlone.why(file.name, manifest);
    if (!reason) return changeFor(manifest, context, note) ?? [];
    note('warning', manifest.line, `${subjectOf(manifest)} is left alone: ${reason}`);
    return [];
  });
  return {
    file,
    ...editsFor(file, wanted, note),
    remarks: remarks.sort((left, right) => (left.line ?? 0) - (right.line ?? 0)),
    workloads: manifests.filter(({ object }) => findKind(kinds, object)).length,
    failed: remarks.some(({ level }) => level === 'error'),
  };
}

function subjectOf({ object }: Manifest): string {
  const name = object.metadata?.name ?? object.metadata?.generateName;
  return `${object.kind}/${typeof name === 'string' ? name : '(unnamed)'}`;
}

/** Undefined for an object that is no workload, needs nothing, or is malformed. */
function changeFor(
  manifest: Manifest,
  { policy, facts, namespace }: FixContext,
  note: Note,
): FixedWorkload | undefined {
  const { object, line } = manifest;
  const kind = findKind(policy.kinds, object);
  if (!kind) return undefined;
  try {
    const decision = decideOnManifest(manifest, { namespace: namespaceOf(object, namespace), policy, facts });
    for (const { level, message, code } of decision.findings)
      note(level, line, `${subjectOf(manifest)}: ${message} [${code}]`);
    return decision.patch.length > 0 ? { manifest, result: decision.result, kind } : undefined;
  } catch (error) {
    if (!(error instanceof MalformedObjectError)) throw error;
    note('error', line, `${subjectOf(manifest)} is left alone: ${error.message}`);
    return undefined;
  }
}

/** A document gets all of its changes, or none. */
function editsFor(
  file: ManifestFile,
  wanted: readonly FixedWorkload[],
  note: Note,
): Pick<FixedFile, 'edits' | 'changes'> {
  const lineAt = lineFinder(file.text);
  const edits: TextEdit[] = [];
  const changes: FixedWorkload[] = [];
  for (const [document, own] of groupBy(wanted, ({ manifest }) => manifest.document)) {
    const { offset } = document;
    const plan = rewriteDocument(document, own);
    if (typeof plan === 'string') {
      const advice = 'Add the values by hand: `steadyroll audit` lists them';
      note('error', lineAt(offset + document.root.start), `this document is left unchanged: ${plan}. ${advice}`);
      continue;
    }
    for (const { start, end, text } of plan.edits) edits.push({ start: offset + start, end: offset + end, text });
    for (const { start, end } of plan.rewrittenAliases) {
      const alias = document.text.slice(start, end);
      note('warning', lineAt(offset + start), `the alias ${alias} is rewritten: it needs other values than its anchor`);
    }
    for (const change of own) changes.push(change);
  }
  return { edits, changes };
}
