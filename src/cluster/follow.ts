/** The one list-and-watch loop. It keeps a digest of each object in a collection current, until it is told to stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deepEqual } from '../workload/json.ts';
import type { KubeObject } from '../workload/types.ts';
import { type ClusterClient, hasStatus, METADATA_LIST, type RequestOptions } from './client.ts';

const METADATA_EVENTS = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';
/** A watch that the API server has not ended this long after its time is taken for dead. */
const SLACK_SECONDS = 10;
/** Small pages are collected while young. Large ones pile up, and set the peak of the memory. */
const SMALL_PAGES = { pageSize: 50, pageBytes: 2 * 2 ** 20 };
const FIRST_RETRY_MILLISECONDS = 250;
const LAST_RETRY_MILLISECONDS = 4000;

export interface Troubles {
  /** `isNew` unless the last try failed in the same way. */
  readonly onProblem?: (problem: string, isNew: boolean) => void;
  readonly onRecovered?: () => void;
}

export interface Followed<Kept> extends Troubles {
  readonly path: string;
  readonly query?: RequestOptions['query'];
  readonly metadataOnly?: boolean;
  /** How long each watch lasts. Also the longest that a connection which died in silence goes unnoticed. */
  readonly watchSeconds: number;
  /** While this is false, no request is made. */
  readonly isWanted?: () => boolean;
  readonly beforeList?: () => Promise<void>;
  /** The little that stays in memory of each object. */
  readonly keep: (object: KubeObject, earlier: Kept | undefined) => Kept;
  /** Where it stays. Keys are `NAME`, or `NAMESPACE/NAME`. */
  readonly kept?: Map<string, Kept>;
  readonly onChange?: (before: Kept | undefined, after: Kept | undefined, key: string) => void;
  /**
   * The keys of the objects for which `keep` or `onChange` has thrown, until a later version is read or they are gone.
   * The collection is current without them, and what is kept of them is old or missing.
   */
  readonly unreadable?: Set<string>;
  /** `isNew` unless its last version was unreadable too. */
  readonly onUnreadable?: (key: string, problem: string, isNew: boolean) => void;
  /** It has left `unreadable`. */
  readonly onReadable?: (key: string) => void;
  /** Called whenever the collection is known to be current. */
  readonly onCurrent?: (kept: ReadonlyMap<string, Kept>) => void;
}

/** Runs `work` again after each end, and backs off while it fails. Long work calls `works` once it is under way. */
export async function repeat(
  signal: AbortSignal,
  pauseMilliseconds: number,
  { onProblem, onRecovered }: Troubles,
  work: (works: () => void) => Promise<void>,
): Promise<void> {
  let problem: string | undefined;
  let failures = 0;
  function works(): void {
    if (problem !== undefined) onRecovered?.();
    problem = undefined;
  }
  while (!signal.aborted) {
    const started = performance.now();
    try {
      await work(works);
      works();
      failures = 0;
    } catch (error) {
      if (signal.aborted) return;
      const { message } = error as Error;
      onProblem?.(message, message !== problem);
      problem = message;
      failures = performance.now() - started > LAST_RETRY_MILLISECONDS ? 1 : failures + 1;
    }
    const backoff = Math.min(FIRST_RETRY_MILLISECONDS * 2 ** (failures - 1), LAST_RETRY_MILLISECONDS);
    await sleep(failures > 0 ? backoff : pauseMilliseconds, undefined, { signal }).catch(() => {});
  }
}

/** Never rejects. */
export function follow<Kept>(client: ClusterClient, signal: AbortSignal, followed: Followed<Kept>): Promise<void> {
  const { kept = new Map<string, Kept>(), unreadable = new Set<string>(), isWanted = () => true, onCurrent } = followed;
  return repeat(signal, FIRST_RETRY_MILLISECONDS, followed, async (works) => {
    if (!isWanted()) return;
    await followed.beforeList?.();
    const report = (): void => {
      works();
      onCurrent?.(kept);
    };
    await listAndWatch(client, signal, { ...followed, kept, unreadable, isWanted }, report);
  });
}

const keyOf = ({ metadata }: KubeObject): string => [metadata?.namespace, metadata?.name].filter(Boolean).join('/');

/** Ends when a new list is needed. */
async function listAndWatch<Kept>(
  client: ClusterClient,
  signal: AbortSignal,
  followed: Followed<Kept> & Required<Pick<Followed<Kept>, 'kept' | 'unreadable' | 'isWanted'>>,
  report: () => void,
): Promise<void> {
  const { path, query, metadataOnly, watchSeconds, keep, kept, unreadable, onChange } = followed;

  /** Returns whether it differs: a quota's status, for one, changes with every pod. */
  function store(key: string, object: KubeObject | undefined): boolean {
    const before = kept.get(key);
    const after = object && keep(object, before);
    // `onChange` may not have finished for the digest that is kept.
    const isUntold = after !== undefined && unreadable.has(key);
    if (!isUntold && deepEqual(before, after)) return false;
    if (after === undefined) kept.delete(key);
    else kept.set(key, after);
    onChange?.(before, after, key);
    return true;
  }

  /** A throw would fail every list, so that one tenant's object hid the whole cluster. */
  function put(key: string, object: KubeObject | undefined): boolean {
    let differs = true;
    try {
      differs = store(key, object);
    } catch (error) {
      const isNew = !unreadable.has(key);
      unreadable.add(key);
      followed.onUnreadable?.(key, (error as Error).message, isNew);
      if (object) return differs;
    }
    if (unreadable.delete(key)) followed.onReadable?.(key);
    return differs;
  }

  const unlisted = new Set([...kept.keys(), ...unreadable]);
  let resourceVersion: string | undefined;
  const listing = { ...(metadataOnly && { accept: METADATA_LIST }), query, ...SMALL_PAGES, signal };
  for await (const page of client.pages(path, listing)) {
    for (const object of page.items ?? []) {
      put(keyOf(object), object);
      unlisted.delete(keyOf(object));
    }
    resourceVersion = page.metadata?.resourceVersion;
  }
  for (const key of unlisted) put(key, undefined);
  report();

  function take(type: string, object: KubeObject): void {
    signal.throwIfAborted();
    resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
    if (type === 'BOOKMARK') return;
    // An object's last state may come only with its deletion.
    const differs = put(keyOf(object), object);
    if (type === 'DELETED' ? put(keyOf(object), undefined) : differs) report();
  }

  const timeoutMs = (watchSeconds + SLACK_SECONDS) * 1000;
  const watching = { ...(metadataOnly && { accept: METADATA_EVENTS }), timeoutMs, signal };
  while (followed.isWanted()) {
    const started = performance.now();
    const from = { ...query, resourceVersion, allowWatchBookmarks: true, timeoutSeconds: watchSeconds };
    try {
      for await (const { type, object } of client.watch(path, { ...watching, query: from })) take(type, object);
    } catch (error) {
      // The version is too old to resume from, which is routine.
      if (hasStatus(error, 410)) return;
      throw error;
    }
    // Ended early, as by an API server that is shutting down.
    if (performance.now() - started < watchSeconds * 500) return;
    report();
  }
}
