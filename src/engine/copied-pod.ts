/**
 * From 1.34 the API server merges a Pod's `matchLabelKeys` into its spread's selector, and then rejects that same spec
 * when it is created again, as by `kubectl debug --copy-to` or a restore. This takes the merged part out again.
 */
import { finding } from '../rules/finding.ts';
import { isObject, setIn, withKey } from '../workload/json.ts';
import { HOSTNAME_KEY, ZONE_KEY } from '../workload/names.ts';
import type { PodTemplate, SpreadConstraint } from '../workload/pod.ts';
import type { KubeObject, Optional, SelectorRequirement, StringMap } from '../workload/types.ts';
import type { Decision } from './decision.ts';
import { diff } from './diff.ts';

const MENDED = finding(
  'spread-copy-mended',
  "removed the merged matchLabelKeys from the copied Pod's spread, so that the API server accepts it",
);

/** Undefined for a Pod that needs nothing, or is not shaped as one. */
export function mendCopiedPod(pod: KubeObject): Decision | undefined {
  const entries = (pod as Partial<PodTemplate>).spec?.topologySpreadConstraints;
  if (!Array.isArray(entries)) return undefined;
  const mended = entries.map((entry) => (isObject(entry) ? unmerged(entry as never, pod.metadata?.labels) : entry));
  if (mended.every((entry, index) => entry === entries[index])) return undefined;
  const result = setIn(pod, ['spec', 'topologySpreadConstraints'], mended);
  return { patch: diff(pod, result), findings: [MENDED], result, changesTemplate: false };
}

function unmerged(entry: SpreadConstraint, labels: Optional<StringMap>): SpreadConstraint {
  const { labelSelector: selector, matchLabelKeys } = entry;
  if (!Array.isArray(matchLabelKeys) || !Array.isArray(selector?.matchExpressions)) return entry;
  const keys = new Set(matchLabelKeys);
  const isOurs = looksLikeOurs(entry);
  // The owner's loses only what the API server is about to put back, so that it is stored with the same meaning.
  const wasMerged = (expression: Optional<SelectorRequirement>): boolean =>
    expression?.operator === 'In' &&
    keys.has(expression.key) &&
    expression.values?.length === 1 &&
    (isOurs || expression.values[0] === labels?.[expression.key]);
  const rest = selector.matchExpressions.filter((expression) => !wasMerged(expression));
  if (rest.length === selector.matchExpressions.length) return entry;
  return { ...entry, labelSelector: withKey(selector, 'matchExpressions', rest.length > 0 ? rest : undefined) };
}

/** By its shape, since a copy may come without the record, and without its labels. */
function looksLikeOurs(entry: SpreadConstraint): boolean {
  const { topologyKey, whenUnsatisfiable, matchLabelKeys, maxSkew: _skew, labelSelector: _selector, ...others } = entry;
  return (
    (topologyKey === HOSTNAME_KEY || topologyKey === ZONE_KEY) &&
    whenUnsatisfiable === 'ScheduleAnyway' &&
    matchLabelKeys?.length === 1 &&
    Object.keys(others).length === 0
  );
}
