/** The only two objects that the webhook writes: its Secret and its webhook configuration. */
import { randomUUID } from 'node:crypto';
import { type ClusterClient, CONTENT_TYPES, hasStatus, type RequestOptions } from '../../cluster/client.ts';
import { follow } from '../../cluster/follow.ts';
import { readStore, type SecretContent, type Store, writeStore } from './secret-format.ts';

const FIELD_MANAGER = 'steadyroll-certificates';
const REGISTRATION = 'admissionregistration.k8s.io/v1';
const CONFIGURATIONS = `/apis/${REGISTRATION}/mutatingwebhookconfigurations`;
const REQUEST_TIMEOUT_MS = 10_000;
const WATCH_SECONDS = 300;

export interface SharedNames {
  readonly namespace: string;
  readonly secret: string;
  readonly service: string;
  readonly webhookConfiguration: string;
}

interface Configuration {
  readonly metadata: { readonly name: string; readonly uid: string; readonly resourceVersion: string };
  readonly webhooks?: readonly {
    readonly name: string;
    readonly clientConfig: {
      readonly caBundle?: string;
      readonly service?: { readonly name: string; readonly namespace: string };
    };
  }[];
}

type Secret = SecretContent & { readonly metadata: { readonly resourceVersion: string } };

/** One reading of both objects. A write is refused if its object has changed since. */
interface Reading {
  readonly store: Store;
  readonly bundles: readonly string[];
  publish(bundle: string): Promise<void>;
  save(store: Store): Promise<void>;
}

export class SharedObjects {
  readonly #client: ClusterClient;
  readonly #names: SharedNames;
  readonly #signal: AbortSignal;
  readonly #secretPath: string;
  readonly #configurationPath: string;

  constructor(client: ClusterClient, names: SharedNames, signal: AbortSignal) {
    this.#client = client;
    this.#names = names;
    this.#signal = signal;
    this.#secretPath = `/api/v1/namespaces/${encodeURIComponent(names.namespace)}/secrets/${encodeURIComponent(names.secret)}`;
    this.#configurationPath = `${CONFIGURATIONS}/${encodeURIComponent(names.webhookConfiguration)}`;
  }

  async read(): Promise<Reading> {
    // In this order, a bundle from an outdated Secret can never be published over a newer one.
    const configuration = await this.#request<Configuration>(this.#configurationPath);
    const secret = await this.#request<Secret>(this.#secretPath).catch((error) => {
      if (!hasStatus(error, 404)) throw error;
    });
    const { service, namespace, webhookConfiguration } = this.#names;
    const entries = (configuration.webhooks ?? []).filter(
      ({ clientConfig }) => clientConfig.service?.name === service && clientConfig.service.namespace === namespace,
    );
    if (entries.length === 0)
      throw new Error(`no entry of ${webhookConfiguration} calls Service ${namespace}/${service}`);
    return {
      store: readStore(secret || undefined),
      bundles: entries.map(({ clientConfig }) => Buffer.from(clientConfig.caBundle ?? '', 'base64').toString()),
      publish: (bundle) => {
        const clientConfig = { caBundle: Buffer.from(bundle).toString('base64') };
        const metadata = { resourceVersion: configuration.metadata.resourceVersion };
        const body = { metadata, webhooks: entries.map(({ name }) => ({ name, clientConfig })) };
        return this.#patch(this.#configurationPath, CONTENT_TYPES.strategicPatch, body);
      },
      save: (store) => (secret ? this.#update(secret, store) : this.#create(configuration, store)),
    };
  }

  /** Polling meets, and reports, whatever can break this for long. */
  followConfiguration(onChange: () => void): void {
    void follow(this.#client, this.#signal, {
      path: CONFIGURATIONS,
      query: { fieldSelector: `metadata.name=${this.#names.webhookConfiguration}` },
      watchSeconds: WATCH_SECONDS,
      keep: ({ metadata }) => metadata?.resourceVersion,
      onChange,
    });
  }

  /**
   * A role limited to one name may not POST, but may apply. Under a field manager of its own and without force,
   * the second of two replicas gets a conflict instead of overwriting the first.
   */
  #create({ metadata: { name, uid } }: Configuration, store: Store): Promise<void> {
    const content = writeStore(store);
    const metadata = {
      ...content.metadata,
      name: this.#names.secret,
      labels: { 'app.kubernetes.io/name': 'steadyroll', 'app.kubernetes.io/managed-by': 'steadyroll' },
      // Helm does not know of this Secret: the garbage collector removes it after an uninstall.
      ownerReferences: [{ apiVersion: REGISTRATION, kind: 'MutatingWebhookConfiguration', name, uid }],
    };
    const body = { apiVersion: 'v1', kind: 'Secret', type: 'Opaque', metadata, data: content.data };
    return this.#patch(this.#secretPath, CONTENT_TYPES.apply, body, `${FIELD_MANAGER}-${randomUUID()}`);
  }

  #update({ metadata: { resourceVersion } }: Secret, store: Store): Promise<void> {
    const { metadata, data } = writeStore(store);
    return this.#patch(this.#secretPath, CONTENT_TYPES.mergePatch, {
      metadata: { ...metadata, resourceVersion },
      data,
    });
  }

  async #patch(path: string, contentType: string, body: object, fieldManager = FIELD_MANAGER): Promise<void> {
    await this.#request(path, { method: 'PATCH', contentType, body, query: { fieldManager } });
  }

  #request<Answer>(path: string, options: RequestOptions = {}): Promise<Answer> {
    return this.#client.request<Answer>(path, { ...options, timeoutMs: REQUEST_TIMEOUT_MS, signal: this.#signal });
  }
}
