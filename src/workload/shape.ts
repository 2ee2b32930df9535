/** Checks the shape of what the rules read and edit. Nothing has yet: the API server validates after mutation. */
import { MAX_NESTING } from './bounded-json.ts';
import { isObject, type Path } from './json.ts';

/** A workload that is not shaped as its kind requires. The message names the place, and quotes no value. */
export class MalformedObjectError extends Error {}

/** Gives the rest of the path and what is wrong there, or undefined. Null and absent pass, unless `required`. */
type Check = (value: unknown) => string | undefined;

export const scalar: Check = (value) => (typeof value === 'object' && value !== null ? ' must be a string' : undefined);
export const name: Check = (value) => (typeof value === 'string' ? undefined : ' must be a string');
const text: Check = (value) => (value == null ? undefined : name(value));
export const number: Check = (value) =>
  value == null || typeof value === 'number' || typeof value === 'bigint' ? undefined : ' must be a number';
export const required =
  (check: Check): Check =>
  (value) =>
    value == null ? ' is missing' : check(value);

export function map(fields: Readonly<Record<string, Check>> = {}): Check {
  const checks = Object.entries(fields).map(([key, check]) => ({ key, check }));
  return (value) => {
    if (value == null) return undefined;
    if (!isObject(value)) return ' must be a map';
    for (const { key, check } of checks) {
      const problem = check(value[key]);
      if (problem) return `.${key}${problem}`;
    }
    return undefined;
  };
}

export function list(item: Check, limit = Number.POSITIVE_INFINITY): Check {
  return (value) => {
    if (value == null) return undefined;
    if (!Array.isArray(value)) return ' must be a list';
    if (value.length > limit) return ` has more than ${limit} entries`;
    for (let index = 0; index < value.length; index++) {
      const problem = item(value[index]);
      if (problem) return `[${index}]${problem}`;
    }
    return undefined;
  };
}

export const listOfMaps = (fields?: Readonly<Record<string, Check>>, limit?: number): Check =>
  list(required(map(fields)), limit);
export const anyMap = map();
export const requirements = listOfMaps({ values: list(scalar) });

/** Each is searched for each value of ours. The API server keeps ten that update, and any number that apply. */
export const MAX_MANAGERS = 100;
/** A selector is copied into our spread, and compared with each spread entry. */
export const MAX_SELECTOR_LABELS = 100;

export const metadata = map({
  name: scalar,
  generateName: scalar,
  labels: anyMap,
  annotations: anyMap,
  ownerReferences: listOfMaps({ kind: scalar, name: scalar }),
  managedFields: listOfMaps({ manager: text, time: text }, MAX_MANAGERS),
});

const matchLabels: Check = (value) =>
  isObject(value) && Object.keys(value).length > MAX_SELECTOR_LABELS
    ? ` has more than ${MAX_SELECTOR_LABELS} entries`
    : anyMap(value);
export const selector = map({ matchLabels, matchExpressions: requirements });

export function enforce(check: Check, value: unknown, path: Path): void {
  const problem = check(value);
  if (problem) throw new MalformedObjectError(`${path.join('.')}${problem}`.replace(/^\./, ''));
}

export function checkMetadata(value: unknown): void {
  enforce(metadata, value, ['metadata']);
}

export function checkSelector(value: unknown, path: Path): void {
  enforce(selector, value, path);
}

/**
 * A custom kind's schema may keep any JSON in any field. Reading a field as text or as a number throws only for a map
 * with its own `toString`, or for nesting that overflows the stack. So those are refused here, and not at each reader.
 */
export function checkConvertible(value: unknown, depth = 0): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > MAX_NESTING) throw new MalformedObjectError(`it is nested more than ${MAX_NESTING} deep`);
  if (Object.hasOwn(value, 'toString')) throw new MalformedObjectError('a map in it has the key toString');
  for (const child of Object.values(value)) checkConvertible(child, depth + 1);
}

/** Each step of the path is a map, as far as the path exists. */
export function checkSections(root: unknown, path: Path): void {
  let section = root;
  for (let depth = 0; depth < path.length && isObject(section); depth++) {
    section = section[path[depth] as string];
    if (section != null && !isObject(section)) enforce(anyMap, section, path.slice(0, depth + 1));
  }
}
