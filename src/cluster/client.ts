/** Raw JSON requests to the API server. client-node's typed calls would drop the fields that they do not know. */
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../workload/types.ts';
import { UserError } from '../workload/user-error.ts';
import { Credentials } from './credentials.ts';
import { type Access, type ClusterOptions, loadKubeConfig } from './kubeconfig.ts';

export const CONTENT_TYPES = {
  json: 'application/json',
  jsonPatch: 'application/json-patch+json',
  mergePatch: 'application/merge-patch+json',
  strategicPatch: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
} as const;

/** An `accept` for lists whose items hold only their metadata. */
export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

const DEFAULT_TIMEOUT_MILLISECONDS = 30_000;
/** kubectl's page size. */
const DEFAULT_PAGE_SIZE = 500;
/** The API server counts a page in objects, and each may be over a megabyte. */
const DEFAULT_PAGE_BYTES = 8 * 2 ** 20;
const MAX_RETRIES = 3;

export interface RequestOptions {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Undefined values are left out. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  /** A string is sent as it is, anything else as JSON. */
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  /** For the whole exchange, the answer's body included. In a list, for each page. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal | undefined;
}

export interface ListOptions extends RequestOptions {
  readonly pageSize?: number | undefined;
  readonly pageBytes?: number;
}

export interface Page<Item> {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: { continue?: string; resourceVersion?: string };
  readonly items?: readonly Item[] | null;
}

export interface WatchEvent<Item> {
  readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  readonly object: Item;
}

/** A request to the API server that failed, or never got an answer. */
export class ClusterError extends Error {
  /** The HTTP status. 0 when there was no answer. */
  readonly status: number;
  /** The API server's own reason, such as `Forbidden` or `Conflict`; with no answer, `Timeout` or `Unreachable`. */
  readonly reason: string;

  constructor(message: string, status: number, reason: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }

  /** The API server is away or busy, so the same request may work later. */
  get isTransient(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Whether `error` is an answer from the API server with one of these statuses. */
export function hasStatus(error: unknown, ...statuses: number[]): error is ClusterError {
  return error instanceof ClusterError && statuses.includes(error.status);
}

/** For `catch`: an answer with one of these statuses gives undefined. */
export function absentOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

const MAX_QUOTED_CHARACTERS = 200;

/** The body is a `Status` object, unless a proxy answered. */
function errorFromAnswer(status: number, body: string): ClusterError {
  try {
    const { message, reason } = JSON.parse(body);
    if (typeof message === 'string') return new ClusterError(message, status, String(reason ?? 'Unknown'));
  } catch {}
  const quoted = body.slice(0, MAX_QUOTED_CHARACTERS).replace(/[\s\p{Cc}]+/gu, ' ');
  return new ClusterError(`the API server answered ${status}: ${quoted.trim()}`, status, 'Unknown');
}

/** Undefined past `maxBytes`. */
async function textUpTo(maxBytes: number, response: IncomingMessage): Promise<string | undefined> {
  let body = '';
  for await (const chunk of response.setEncoding('utf8')) {
    body += chunk;
    if (body.length > maxBytes) return undefined;
  }
  return body;
}

/** Makes no request. Throws a `UserError` when there is no usable kubeconfig. */
export async function connect(options: ClusterOptions = {}, env = process.env): Promise<ClusterClient> {
  return new ClusterClient(await loadKubeConfig(options, env));
}

export class ClusterClient {
  readonly server: string;
  readonly context: string;
  /** The context's or the pod's namespace, or else `default`. */
  readonly namespace: string;
  readonly #credentials: Credentials;
  readonly #route: string;

  constructor(access: Access) {
    const { config } = access;
    const proxy = config.getCurrentCluster()?.proxyUrl;
    this.#route = proxy ? ` through the proxy ${new URL(proxy).host}` : '';
    this.server = config.getCurrentCluster()?.server ?? '';
    this.context = config.getCurrentContext();
    this.namespace = config.getContextObject(this.context)?.namespace?.trim() || 'default';
    this.#credentials = new Credentials(access);
  }

  /** Throws a `ClusterError`. Names inside `path` must be URL-encoded already. */
  async request<Answer = KubeObject>(path: string, options: RequestOptions = {}): Promise<Answer> {
    return this.#parse(path, await this.#receive(path, options, text));
  }

  /** A JSON merge patch, unless `options` names another `contentType`. Gives the object as it was stored. */
  patch(path: string, body: object, fieldManager: string, options: RequestOptions = {}): Promise<KubeObject> {
    const query = { ...options.query, fieldManager };
    return this.request(path, { contentType: CONTENT_TYPES.mergePatch, ...options, method: 'PATCH', query, body });
  }

  #parse<Answer>(path: string, body: string): Answer {
    try {
      return JSON.parse(body);
    } catch {
      throw new ClusterError(`${this.server} answered ${path} with something other than JSON`, 0, 'NotJson');
    }
  }

  async #receive<Body>(
    path: string,
    options: RequestOptions,
    read: (response: IncomingMessage) => Promise<Body>,
  ): Promise<Body> {
    await this.#credentials.logIn();
    const deadline = new Deadline(options.timeoutMs ?? DEFAULT_TIMEOUT_MILLISECONDS, options.signal);
    try {
      return await read(await this.#open(path, options, deadline.signal));
    } catch (error) {
      throw this.#explain(error, deadline);
    } finally {
      deadline.end();
    }
  }

  /** A page that is too large is dropped, and asked for again with fewer objects. */
  async *pages<Answer extends Page<unknown> = Page<KubeObject>>(path: string, options: ListOptions = {}) {
    const { pageSize = DEFAULT_PAGE_SIZE, pageBytes = DEFAULT_PAGE_BYTES } = options;
    for (let limit = pageSize, next: string | undefined; ; ) {
      const query = { ...options.query, limit, continue: next };
      const body = await this.#receive(path, { ...options, query }, (response) =>
        textUpTo(limit > 1 ? pageBytes : Infinity, response),
      );
      if (body === undefined) {
        limit = Math.ceil(limit / 8);
        continue;
      }
      if (body.length < pageBytes / 2) limit = Math.min(limit * 2, pageSize);
      const page = this.#parse<Answer>(path, body);
      next = page.metadata?.continue;
      yield page;
      if (!next) return;
    }
  }

  /** Every item, a page in memory at a time. Items of built-in kinds get the `apiVersion` and `kind` that lists omit. */
  async *list<Item extends object = KubeObject>(path: string, options: ListOptions = {}): AsyncGenerator<Item> {
    for await (const page of this.pages<Page<Item>>(path, options)) {
      const type = { apiVersion: page.apiVersion, kind: page.kind?.replace(/List$/, '') };
      for (const item of page.items ?? []) yield { ...type, ...item } as Item;
    }
  }

  /** For a list that is small enough to hold whole. */
  async listAll<Item extends object = KubeObject>(path: string, options: ListOptions = {}): Promise<Item[]> {
    const items: Item[] = [];
    for await (const item of this.list<Item>(path, options)) items.push(item);
    return items;
  }

  /**
   * Ends when the API server ends the watch. Give it `timeoutSeconds` in the query, and a longer `timeoutMs`. Give it a
   * `resourceVersion` too: with none, an API server on an older etcd may time out waiting for its own cache.
   */
  async *watch<Item = KubeObject>(path: string, options: RequestOptions = {}): AsyncGenerator<WatchEvent<Item>> {
    await this.#credentials.logIn();
    const deadline = new Deadline(options.timeoutMs ?? DEFAULT_TIMEOUT_MILLISECONDS, options.signal);
    try {
      const input = await this.#open(path, { ...options, query: { ...options.query, watch: true } }, deadline.signal);
      // Leaving the loop early aborts the response, and readline passes that error on when the loop no longer listens.
      for await (const line of createInterface({ input }).on('error', () => {})) {
        const event = JSON.parse(line);
        if (event.type === 'ERROR') throw errorFromAnswer(event.object.code, JSON.stringify(event.object));
        yield event;
      }
    } catch (error) {
      throw this.#explain(error, deadline);
    } finally {
      deadline.abort();
    }
  }

  /** Idle connections never keep the process alive, so a short command need not call this. */
  close(): void {
    this.#credentials.close();
  }

  async #open(path: string, options: RequestOptions, signal: AbortSignal): Promise<IncomingMessage> {
    for (let retries = 0; ; retries++) {
      const response = await this.#send(path, options, signal);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const error = errorFromAnswer(status, await text(response));
      // Both mean that nothing was done, so a write is as safe to repeat as a read.
      if (status === 401 && retries === 0) {
        this.#credentials.forget();
        await this.#credentials.logIn();
      } else if (status !== 429 || retries >= MAX_RETRIES) throw error;
      else await sleep(1000 * (Number(response.headers['retry-after']) || 1), undefined, { signal });
    }
  }

  async #send(path: string, options: RequestOptions, signal: AbortSignal): Promise<IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(options.query ?? {})) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const { method = 'GET', accept = CONTENT_TYPES.json, contentType = CONTENT_TYPES.json, body } = options;
    const payload = body === undefined || typeof body === 'string' ? body : JSON.stringify(body);
    const headers = {
      accept,
      'user-agent': 'steadyroll',
      ...(payload !== undefined && { 'content-type': contentType, 'content-length': Buffer.byteLength(payload) }),
    };
    return new Promise((resolve, reject) => {
      // The deadline also covers an auth-provider that hangs.
      signal.throwIfAborted();
      signal.addEventListener('abort', () => reject(signal.reason), { once: true });
      const attempt = (access: https.RequestOptions): void => {
        let answered = false;
        const all = { ...access, method, signal, headers: { ...access.headers, ...headers } };
        const request = (url.protocol === 'http:' ? http : https).request(url, all, (response) => {
          answered = true;
          resolve(response);
        });
        request.on('error', (error: NodeJS.ErrnoException) => {
          // The other side may close a kept-alive connection just as it is reused.
          if (!answered && method === 'GET' && request.reusedSocket && error.code === 'ECONNRESET') attempt(access);
          else reject(error);
        });
        // With a string, Node would encode the headers as UTF-8 along with it.
        request.end(payload && Buffer.from(payload));
      };
      this.#credentials.get().then(attempt).catch(reject);
    });
  }

  #explain(error: unknown, deadline: Deadline): Error {
    if (error instanceof ClusterError || error instanceof UserError) return error;
    if (deadline.expired) {
      return new ClusterError(
        `${this.server} did not answer${this.#route} within ${deadline.milliseconds / 1000}s`,
        0,
        'Timeout',
      );
    }
    const { message, code } = error as NodeJS.ErrnoException;
    return new ClusterError(`cannot reach ${this.server}${this.#route}: ${message?.trim() || code}`, 0, 'Unreachable');
  }
}

/** A signal that fires at a deadline or with the caller's. `AbortSignal.any` would leak on a long-lived signal. */
class Deadline {
  readonly milliseconds: number;
  expired = false;
  readonly #controller = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #outer: AbortSignal | undefined;

  constructor(milliseconds: number, outer?: AbortSignal) {
    this.milliseconds = milliseconds;
    this.#outer = outer;
    this.#timer = setTimeout(() => {
      this.expired = true;
      this.abort();
    }, milliseconds);
    if (outer?.aborted) this.abort();
    else outer?.addEventListener('abort', this.abort);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  readonly abort = (): void => {
    this.end();
    this.#controller.abort();
  };

  end(): void {
    clearTimeout(this.#timer);
    this.#outer?.removeEventListener('abort', this.abort);
  }
}
