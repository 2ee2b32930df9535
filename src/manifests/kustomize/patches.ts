/**
 * A workload's changes as kustomize patches. A strategic merge finds containers by name, but overrides whatever the chart
 * sets later. So a JSON patch goes first, which tests each place that we write, and adds what a merge would get wrong.
 */
import jsonPatch from 'fast-json-patch';
import type { PatchOperation } from '../../engine/decision.ts';
import { diff, pointerSegment } from '../../engine/diff.ts';
import { getIn, isObject, type JsonObject, type Path, setIn } from '../../workload/json.ts';
import { type Kind, mergesListsByKey } from '../../workload/kinds.ts';
import type { KubeObject } from '../../workload/types.ts';

interface Test {
  readonly op: 'test';
  readonly path: string;
  /** To kustomize, null equals absent. */
  readonly value: unknown;
}

interface WorkloadPatches {
  readonly operations: readonly (PatchOperation | Test)[];
  /** Absent when the operations do it all. */
  readonly merge?: JsonObject;
}

/** Anywhere in the object, a merge drops an entry of these lists that lacks its key or repeats another's. */
const MERGE_KEYS: ReadonlyMap<string, string> = new Map([
  ...['env', 'volumes', 'imagePullSecrets', 'resourceClaims', 'schedulingGates'].map((list) => [list, 'name'] as const),
  ['ports', 'containerPort'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
]);

export function patchesFor(object: KubeObject, result: KubeObject, kind: Kind): WorkloadPatches {
  const containers = [...kind.template, 'spec', 'containers'];
  const canMerge = mergesListsByKey(kind) && survivesMerge(object);
  const tests = new Map<string, Test>();
  const expect = (path: Path): void => {
    const test = testOf(object, path);
    tests.set(test.path, test);
  };
  const edits: (PatchOperation | Test)[] = [];
  const ends = new Map<string, Test>();
  let merge: JsonObject | undefined;

  for (const change of diff(object, result)) {
    const path = stepsOf(change.path);
    const container = startsWith(path, containers) ? path.slice(0, containers.length + 1) : undefined;
    const isAppended = path.at(-1) === '-';
    if (isAppended) ends.set(change.path, testOfEnd(result, path.slice(0, -1)));
    else expect(sectionOf(path, kind));

    // A merge would put a new variable first, and would replace `args` whole.
    const isInList = path.slice(container?.length).some((step) => /^(?:-|\d+)$/.test(step));
    if (canMerge && !isInList && change.op !== 'remove') {
      merge = withValue(merge ?? headOf(object), path, change.value, container, object);
    } else {
      if (container) expect([...container, 'name']);
      edits.push(change);
    }
  }
  return { operations: [...tests.values(), ...edits, ...ends.values()], merge };
}

/** What must be as it was for a change to be safe: all of the strategy, since its fields depend on each other. */
function sectionOf(path: Path, kind: Kind): Path {
  const strategy = kind.strategy?.typePath?.slice(0, -1);
  return strategy && startsWith(path, strategy) ? strategy : path;
}

/** Our entry is at this index only while the chart's list keeps its length. Testing the list would copy its secrets. */
function testOfEnd(result: KubeObject, list: Path): Test {
  return testOf(result, [...list, String((valueAt(result, list) as unknown[]).length - 1)]);
}

function testOf(object: KubeObject, path: Path): Test {
  return { op: 'test', path: pointerOf(path), value: valueAt(object, path) ?? null };
}

function headOf({ apiVersion, kind, metadata }: KubeObject): JsonObject {
  return { apiVersion, kind, metadata: { name: metadata?.name } };
}

/** A merge moves the containers that it names to the front, so it names all that come before ours too. */
function withValue(
  merge: JsonObject,
  path: Path,
  value: unknown,
  container: Path | undefined,
  object: KubeObject,
): JsonObject {
  if (!container) return setIn(merge, path, value);
  const list = container.slice(0, -1);
  const index = Number(container.at(-1));
  const named = (getIn(merge, list) ?? []) as JsonObject[];
  const more = (getIn(object, list) as JsonObject[]).slice(named.length, index + 1).map(({ name }) => ({ name }));
  const entries: JsonObject[] = [...named, ...more];
  return setIn(merge, list, entries.with(index, setIn(entries[index] ?? {}, path.slice(container.length), value)));
}

function survivesMerge(value: unknown, name = ''): boolean {
  if (isObject(value)) return Object.entries(value).every(([key, member]) => survivesMerge(member, key));
  if (!Array.isArray(value)) return true;
  const mergeKey = MERGE_KEYS.get(name);
  const keys = mergeKey === undefined ? [] : value.map((item) => getIn(item, [mergeKey]));
  return keys.every(Boolean) && new Set(keys).size === keys.length && value.every((item) => survivesMerge(item));
}

const startsWith = (path: Path, prefix: Path): boolean => prefix.every((step, index) => path[index] === step);
const stepsOf = (pointer: string): Path => pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent);
const pointerOf = (path: Path): string => path.map((step) => `/${pointerSegment(step)}`).join('');
const valueAt = (root: unknown, path: Path): unknown =>
  path.reduce((node, step) => (node as JsonObject | undefined)?.[step], root);
