/** Reads custom kinds' schemas from /openapi/v3, which any authenticated user may read, unlike the CRDs themselves. */
import { ALL_FIELDS } from '../fields/fields.ts';
import type { Path } from '../workload/json.ts';
import { type Kind, mayPruneFields } from '../workload/kinds.ts';
import { absentOn, type ClusterClient } from './client.ts';

/** By `apiVersion/kind`. A kind that the cluster serves always has an entry, even an empty one. */
export type PrunedFields = ReadonlyMap<string, ReadonlySet<string>>;

interface Schema {
  readonly type?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly 'x-kubernetes-preserve-unknown-fields'?: boolean;
  readonly 'x-kubernetes-group-version-kind'?: readonly { readonly kind: string }[];
}

interface Index {
  readonly paths?: Readonly<Record<string, { readonly serverRelativeURL: string }>>;
}

interface Document {
  readonly components?: { readonly schemas?: Readonly<Record<string, Schema>> };
}

export class SchemaReader {
  readonly #client: ClusterClient;
  /** By the document's URL, which holds its hash, and the rows that were asked about. A document may be megabytes. */
  #known = new Map<string, PrunedFields>();

  constructor(client: ClusterClient) {
    this.#client = client;
  }

  async read(kinds: readonly Kind[], signal?: AbortSignal): Promise<PrunedFields> {
    const custom = kinds.filter(mayPruneFields);
    if (custom.length === 0) return new Map();
    const index = await this.#client.request<Index>('/openapi/v3', { signal });
    const known = new Map<string, PrunedFields>();
    for (const [path, { serverRelativeURL }] of Object.entries(index.paths ?? {})) {
      const [, group, version = ''] = path.split('/');
      const rows = custom.filter(
        (kind) => kind.group === group && (kind.versions?.includes(version) ?? version !== ''),
      );
      if (rows.length === 0) continue;
      const key = JSON.stringify([serverRelativeURL, rows]);
      const fields = this.#known.get(key) ?? (await this.#readDocument(`${group}/${version}`, rows, signal));
      if (fields) known.set(key, fields);
    }
    this.#known = known;
    return new Map([...known.values()].flatMap((fields) => [...fields]));
  }

  async #readDocument(apiVersion: string, rows: readonly Kind[], signal?: AbortSignal) {
    // Without the hash: one that has just gone stale would be answered with a redirect.
    const path = `/openapi/v3/apis/${apiVersion}`;
    const document = await this.#client.request<Document>(path, { signal }).catch(absentOn(404));
    if (!document) return undefined;
    const fields = new Map<string, ReadonlySet<string>>();
    for (const schema of Object.values(document.components?.schemas ?? {})) {
      const names = schema['x-kubernetes-group-version-kind']?.map(({ kind }) => kind);
      const row = rows.find(({ kind }) => names?.includes(kind));
      if (row) fields.set(`${apiVersion}/${row.kind}`, prunedFieldsOf(schema, row));
    }
    return fields;
  }
}

const NEEDS = ALL_FIELDS.flatMap(({ needs }) => Object.entries(needs));

/** Which of steadyroll's fields the schema lacks, so that the API server would drop them. */
export function prunedFieldsOf(schema: Schema, kind: Kind): Set<string> {
  return new Set(NEEDS.filter(([, paths]) => !paths(kind).every((path) => keeps(schema, path))).map(([name]) => name));
}

/** Lists are stepped through, so a path names no index. */
function keeps(schema: Schema, path: Path): boolean {
  const [key, ...rest] = path;
  if (key === undefined) return true;
  const node = schema.items ?? schema;
  const child = node.properties?.[key] ?? node.additionalProperties;
  if (typeof child === 'object') return keeps(child, rest);
  if (schema['x-kubernetes-preserve-unknown-fields'] || node['x-kubernetes-preserve-unknown-fields']) return true;
  return child === true && rest.length === 0;
}
