/** Keeps the cluster facts fresh in the background, and the last known ones while the API server is away. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { ASSUMED_FACTS, type ClusterFacts } from '../rules/rule.ts';
import type { Kind } from '../workload/kinds.ts';
import { quotasByNamespace } from '../workload/quota.ts';
import type { StringMap } from '../workload/types.ts';
import { readHasKarpenter } from './autoscalers.ts';
import type { ClusterClient } from './client.ts';
import { NAMESPACES, pathOf, QUOTAS } from './discovery.ts';
import { placedQuota, readMinorVersion } from './facts.ts';
import { follow, repeat, type Troubles } from './follow.ts';
import { labelsOf, readLabelsNow } from './namespaces.ts';
import { type PrunedFields, SchemaReader } from './schemas.ts';
import { readZones } from './zones.ts';

export interface FactSource {
  /** Undefined until every fact has been read once. */
  current(): ClusterFacts | undefined;
  ageSeconds(): number;
  /** A promise only when this kind's schema is unknown, as just after its CRD was made. It never rejects. */
  learnSchema(apiVersion: string, kind: string): Promise<void> | undefined;
  /** As they are now, or else as last seen. Undefined when neither can be had. It never rejects. */
  namespaceLabels(namespace: string): Promise<StringMap | undefined>;
  stop(): void;
}

export function fixedFacts(facts: ClusterFacts): FactSource {
  return {
    current: () => facts,
    ageSeconds: () => 0,
    learnSchema: () => undefined,
    namespaceLabels: async () => ({}),
    stop() {},
  };
}

export interface LiveFactsOptions {
  readonly intervalSeconds: number;
  readonly learnMilliseconds: number;
  readonly kinds: () => readonly Kind[];
  readonly usesNamespaceLabels: () => boolean;
  /** Lets flags outrank what the cluster says. */
  readonly adjust: (facts: ClusterFacts) => ClusterFacts;
  readonly log: Pick<Logger, 'info' | 'warn'>;
  readonly onError: () => void;
}

/** Readiness need not wait for schemas: a custom kind's first object asks for its own. */
const NEEDED_PARTS = ['version', 'nodes', 'resourcequotas'] as const;
const PARTS = [...NEEDED_PARTS, 'schemas'] as const;
/** Namespaces count for neither readiness nor age: only some policies use them, and each review reads its own. */
type Part = (typeof PARTS)[number] | 'namespaces';

const LEARN_POLL_MILLISECONDS = 150;
/** The fields that are newer than many CRDs, and so are not risked on a kind whose schema cannot be had. */
const RECENT_FIELDS: ReadonlySet<string> = new Set(['sleep', 'matchLabelKeys']);
/** The version in a key comes from a request, so their number needs a bound. */
const MAX_UNPUBLISHED_KINDS = 64;

export class LiveFacts implements FactSource {
  readonly #options: LiveFactsOptions;
  readonly #client: ClusterClient;
  readonly #schemas: SchemaReader;
  readonly #stopping = new AbortController();
  readonly #startedAt = performance.now();
  readonly #readAt = new Map<Part, number>();
  readonly #learning = new Map<string, Promise<void>>();
  readonly #unpublished = new Map<string, ReadonlySet<string>>();
  #published: PrunedFields = new Map();
  #read: ClusterFacts = ASSUMED_FACTS;
  #current: ClusterFacts | undefined;
  #watchedLabels: ReadonlyMap<string, StringMap> | undefined;
  #lastLogged = '';

  constructor(client: ClusterClient, options: LiveFactsOptions) {
    this.#options = options;
    this.#client = client;
    this.#schemas = new SchemaReader(client);
    const { signal } = this.#stopping;
    const poll = (part: Part, read: () => Promise<void>): void =>
      void repeat(signal, options.intervalSeconds * 1000, this.#troubles(part), read);
    poll('version', async () => this.#take('version', { minorVersion: await readMinorVersion(client, signal) }));
    poll('nodes', async () =>
      this.#take('nodes', {
        ...(await readZones(client, signal)),
        hasKarpenter: await readHasKarpenter(client, signal),
      }),
    );
    poll('schemas', () => this.#readSchemas());
    const onUnreadable = (key: string, problem: string, isNew: boolean): void => {
      options.onError();
      if (isNew) options.log.warn({ key, problem }, 'cannot read this quota or namespace, and goes on without it');
    };
    void follow(client, signal, {
      ...this.#troubles('resourcequotas'),
      path: pathOf(QUOTAS),
      watchSeconds: options.intervalSeconds,
      keep: placedQuota,
      onUnreadable,
      onCurrent: (kept) => this.#take('resourcequotas', { quotas: quotasByNamespace(kept.values()) }),
    });
    void follow(client, signal, {
      ...this.#troubles('namespaces'),
      path: pathOf(NAMESPACES),
      watchSeconds: options.intervalSeconds,
      isWanted: options.usesNamespaceLabels,
      metadataOnly: true,
      keep: labelsOf,
      onUnreadable,
      onCurrent: (kept) => {
        if (!this.#watchedLabels) options.log.info({ namespaces: kept.size }, 'following namespace labels');
        this.#watchedLabels = kept;
      },
    });
  }

  current(): ClusterFacts | undefined {
    return this.#current;
  }

  ageSeconds(): number {
    return (performance.now() - Math.min(...PARTS.map((part) => this.#readAt.get(part) ?? this.#startedAt))) / 1000;
  }

  learnSchema(apiVersion: string, kind: string): Promise<void> | undefined {
    const key = `${apiVersion}/${kind}`;
    if (!this.#current || this.#current.prunedFields?.has(key)) return undefined;
    if (this.#learning.size + this.#unpublished.size >= MAX_UNPUBLISHED_KINDS) return this.#learning.get(key);
    const learning = this.#learning.get(key) ?? this.#learn(key).finally(() => this.#learning.delete(key));
    this.#learning.set(key, learning);
    return learning;
  }

  /** A watch can lag behind a namespace that was made or relabelled just before this write, so it only stands in. */
  async namespaceLabels(namespace: string): Promise<StringMap | undefined> {
    try {
      return await readLabelsNow(this.#client, namespace, this.#options.learnMilliseconds);
    } catch (error) {
      const watched = this.#watchedLabels?.get(namespace);
      this.#options.onError();
      const consequence = watched ? 'using the last known labels' : 'the object passes unchanged';
      const problem = (error as Error).message;
      this.#options.log.warn({ namespace, problem }, `a namespace's labels cannot be read: ${consequence}`);
      return watched;
    }
  }

  stop(): void {
    this.#stopping.abort();
  }

  /** The API server publishes a schema a moment after it starts to serve the kind. */
  async #learn(key: string): Promise<void> {
    const signal = AbortSignal.timeout(this.#options.learnMilliseconds);
    try {
      for (await this.#readSchemas(signal); !this.#published.has(key); await this.#readSchemas(signal)) {
        await sleep(LEARN_POLL_MILLISECONDS, undefined, { signal });
      }
    } catch {
      this.#options.log.warn(
        { kind: key, withheld: [...RECENT_FIELDS] },
        'no schema is published for this kind yet: some fields are withheld',
      );
      this.#unpublished.set(key, RECENT_FIELDS);
      this.#publish();
    }
  }

  async #readSchemas(signal = this.#stopping.signal): Promise<void> {
    this.#published = await this.#schemas.read(this.#options.kinds(), signal);
    for (const key of this.#published.keys()) this.#unpublished.delete(key);
    this.#take('schemas', {});
  }

  #take(part: Part, facts: Partial<ClusterFacts>): void {
    this.#read = { ...this.#read, ...facts };
    this.#readAt.set(part, performance.now());
    this.#publish();
  }

  #publish(): void {
    if (!NEEDED_PARTS.every((part) => this.#readAt.has(part))) return;
    const prunedFields = new Map([...this.#unpublished, ...this.#published]);
    this.#current = this.#options.adjust({ ...this.#read, prunedFields });
    const { minorVersion, zoneCount, hasUnzonedNodes, hasKarpenter, quotas } = this.#current;
    const line = {
      kubeVersion: `1.${minorVersion}`,
      zoneCount,
      hasUnzonedNodes,
      hasKarpenter,
      quotaNamespaces: quotas.size,
    };
    if (JSON.stringify(line) !== this.#lastLogged) this.#options.log.info(line, 'cluster facts');
    this.#lastLogged = JSON.stringify(line);
  }

  #troubles(fact: Part): Troubles {
    const { log, onError } = this.#options;
    return {
      onRecovered: () => log.info({ fact }, 'the cluster fact can be read again'),
      onProblem: (problem, isNew) => {
        onError();
        const isAwaited = !this.#readAt.has(fact) && NEEDED_PARTS.some((needed) => needed === fact);
        const consequence = isAwaited ? 'the webhook is not ready without it' : 'keeping the last known value';
        if (isNew) log.warn({ fact, problem }, `a cluster fact cannot be read: ${consequence}`);
      },
    };
  }
}
