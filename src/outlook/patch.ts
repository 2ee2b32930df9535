/** What a remedy has a machine apply, and what `kubectl patch --type strategic` makes of it. */
import { getIn, isObject, withKey } from '../workload/json.ts';
import type { KubeObject } from '../workload/types.ts';

/** A whole new object, or a strategic merge patch that names the object which it changes. */
export type Patch = KubeObject;

/** Only for our own patches: they have no directive, and their one list is of containers that exist. */
export function merged(original: unknown, patch: unknown): unknown {
  if (Array.isArray(patch)) {
    const changeTo = (item: unknown): unknown => patch.find(({ name }) => name === getIn(item, ['name'])) ?? {};
    return (original as unknown[]).map((item) => merged(item, changeTo(item)));
  }
  if (!isObject(patch)) return patch ?? undefined;
  let result = isObject(original) ? original : {};
  for (const [key, value] of Object.entries(patch)) result = withKey(result, key, merged(result[key], value));
  return result;
}
