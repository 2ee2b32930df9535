/**
 * Hazard `argoDiff`: which of our values Argo CD's default diff would show as drift for ever.
 *
 * That diff calls no webhook. It merges the manifest into the live object, and reports whatever the merge changes. The
 * merge is `kubectl apply`'s three-way one, or server-side apply's where Argo CD syncs that way.
 */
import { fieldOf, inTemplate, managedPathOf } from '../fields/fields.ts';
import { type Finding, type FindingCode, finding } from '../rules/finding.ts';
import { ARGO_DIFF_HAZARD, type Injection } from '../rules/rules.ts';
import { getIn, isEmpty, isObject, type JsonObject, type Path } from '../workload/json.ts';
import { isNormalised, type Kind, mergesListsByKey } from '../workload/kinds.ts';
import { managersOf, owns, ownsEnclosingList } from '../workload/managed-fields.ts';
import type { KubeObject, ManagedFieldsEntry } from '../workload/types.ts';
import { withEdits } from '../workload/workload.ts';
import type { Authorship } from './authorship.ts';

const TRACKING_ANNOTATION = 'argocd.argoproj.io/tracking-id';
const TRACKING_LABEL = 'argocd.argoproj.io/instance';
const FIELD_MANAGERS = ['argocd-controller', 'argocd-application-controller'];

const isArgo = ({ manager = '' }: ManagedFieldsEntry): boolean => FIELD_MANAGERS.includes(manager);

/** Argo CD may track by `app.kubernetes.io/instance`, but so many charts set that label that only its writes tell. */
export function isTrackedByArgo(object: KubeObject, fieldManager?: string): boolean {
  const { annotations, labels } = object.metadata ?? {};
  if (annotations?.[TRACKING_ANNOTATION] || labels?.[TRACKING_LABEL]) return true;
  return isArgo({ manager: fieldManager }) || managersOf(object).some(isArgo);
}

/** Each field's code, and its name to `schemaLacks`. */
const WITHHELD = {
  surge: ['surge-argo-diff', 'surge'],
  spread: ['spread-argo-diff', 'spread'],
  sleep: ['sleep-argo-diff', 'sleep'],
  env: ['drain-argo-diff', 'env'],
  arg: ['drain-argo-diff', 'args'],
  grace: ['grace-argo-diff', 'grace'],
} as const satisfies Record<Injection['field'], readonly [FindingCode, string]>;

export interface Drift {
  readonly field: Injection['field'];
  /** The name under which the rules can be told to do without the field. */
  readonly lacking: string;
  readonly finding: Finding;
}

/**
 * The first value that would drift, leaving aside the fields `known` to be lacking. The grace period comes last: it is
 * sized for the other values, and may not be needed once they are withheld.
 */
export function findDrift(
  authorship: Authorship,
  values: readonly Injection[],
  known?: ReadonlySet<string>,
): Drift | undefined {
  const isLast = ({ field }: Injection): number => Number(field === 'grace');
  for (const value of values.toSorted((left, right) => isLast(left) - isLast(right))) {
    const [code, lacking] = WITHHELD[value.field];
    const cause = !known?.has(lacking) && causeOfDrift(authorship, value);
    if (!cause) continue;
    const advice = `with ServerSideDiff, allow ${ARGO_DIFF_HAZARD}`;
    const message = `no ${fieldOf(value).topic(value)}: Argo CD would stay OutOfSync; ${cause} (${advice})`;
    return { field: value.field, lacking, finding: finding(code, message) };
  }
  return undefined;
}

/** In words for the owner: what to edit, where an edit helps. */
function causeOfDrift({ evidence, authored }: Authorship, value: Injection): string | undefined {
  const { kind, applied, appliers } = evidence;
  const path = managedPathOf(value, evidence);
  const applier = appliers.find(isArgo);
  if (applier) {
    const isInAtomicList = mergesListsByKey(kind)
      ? fieldOf(value).isInAtomicList && owns(applier, path)
      : ownsEnclosingList(applier, path);
    return isInAtomicList ? 'its server-side apply replaces the whole list' : undefined;
  }
  // A sync with `Replace=true` leaves no copy of the manifest. The owner's part of the object is the nearest thing.
  const manifest = applied?.manifest ?? withEdits(evidence, authored);
  return (
    (inTemplate(value) ? dropsTemplateRecord(manifest, kind) : dropsRollingUpdate(manifest, kind)) ??
    dropsPath(manifest, path, kind)
  );
}

/** No value goes into a template without its record. Argo CD reads a built-in kind's empty map as one to delete. */
function dropsTemplateRecord(manifest: unknown, kind: Kind): string | undefined {
  const metadata = getIn(manifest, [...kind.template, 'metadata']);
  const annotations = isObject(metadata) ? metadata.annotations : undefined;
  const isDropped = annotations === null || (isNormalised(kind) && isObject(annotations) && isEmpty(annotations));
  return isDropped ? "remove the pod template's empty annotations key" : undefined;
}

/** A Deployment's strategy is merged with `$retainKeys`: once the manifest names one key, the others go. */
function dropsRollingUpdate(manifest: unknown, kind: Kind): string | undefined {
  if (!mergesListsByKey(kind) || kind.behavesLike !== 'Deployment') return undefined;
  const strategy = getIn(manifest, ['spec', 'strategy']);
  const isDropped = isObject(strategy) && strategy.type != null && strategy.rollingUpdate === undefined;
  return isDropped ? 'add rollingUpdate: {} beside strategy.type' : undefined;
}

/** Follows a `managedFields` path through the manifest. The merge keeps whatever the manifest says nothing of. */
function dropsPath(node: unknown, [segment, ...rest]: Path, kind: Kind, key = ''): string | undefined {
  if (node === null) return `remove ${key}: null from the manifest`;
  // After its prefix, a segment is a field's name, or the keys of a list entry as JSON.
  const step = segment?.slice(2);
  if (!Array.isArray(node)) return step && isObject(node) ? dropsPath(node[step], rest, kind, step) : undefined;

  const entry = step && segment?.startsWith('k:') && node.find(hasKeys(JSON.parse(step)));
  if (entry) return dropsPath(entry, rest, kind, key);
  if (node.length === 0) return `remove ${key}: [] from the manifest`;
  return step && mergesListsByKey(kind) ? undefined : `it compares the whole ${key} list`;
}

function hasKeys(keys: JsonObject): (entry: unknown) => boolean {
  return (entry) => isObject(entry) && Object.entries(keys).every(([key, value]) => entry[key] === value);
}
