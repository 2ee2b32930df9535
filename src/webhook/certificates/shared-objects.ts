/** The only two objects that the webhook writes: its Secret and its webhook configuration. */
import { randomUUID } from 'node:crypto';
import { absentOn, type ClusterClient, CONTENT_TYPES } from '../../cluster/client.ts';
import { pathOf, SECRETS, WEBHOOK_CONFIGURATIONS } from '../../cluster/discovery.ts';
import { follow } from '../../cluster/follow.ts';
import { readStore, type SecretContent, type Store, writeStore } from './secret-format.ts';

const FIELD_MANAGER = 'steadyroll-certificates';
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
  publish(bundle: string): Promise<unknown>;
  save(store: Store): Promise<unknown>;
}

export async function readShared(client: ClusterClient, names: SharedNames, signal: AbortSignal): Promise<Reading> {
  const { service, namespace, webhookConfiguration } = names;
  const configurationPath = pathOf(WEBHOOK_CONFIGURATIONS, undefined, webhookConfiguration);
  const secretPath = pathOf(SECRETS, namespace, names.secret);
  const options = { timeoutMs: REQUEST_TIMEOUT_MS, signal };
  // In this order, a bundle from an outdated Secret can never be published over a newer one.
  const configuration = await client.request<Configuration>(configurationPath, options);
  const secret = await client.request<Secret>(secretPath, options).catch(absentOn(404));
  const entries = (configuration.webhooks ?? []).filter(
    ({ clientConfig }) => clientConfig.service?.name === service && clientConfig.service.namespace === namespace,
  );
  if (entries.length === 0)
    throw new Error(
      `no webhook in the MutatingWebhookConfiguration ${webhookConfiguration} calls Service ${namespace}/${service}`,
    );

  return {
    store: readStore(secret),
    bundles: entries.map(({ clientConfig }) => Buffer.from(clientConfig.caBundle ?? '', 'base64').toString()),

    publish(bundle) {
      const clientConfig = { caBundle: Buffer.from(bundle).toString('base64') };
      const metadata = { resourceVersion: configuration.metadata.resourceVersion };
      const body = { metadata, webhooks: entries.map(({ name }) => ({ name, clientConfig })) };
      const contentType = CONTENT_TYPES.strategicPatch;
      return client.patch(configurationPath, body, FIELD_MANAGER, { ...options, contentType });
    },

    save(store) {
      if (secret) return client.patch(secretPath, secretUpdate(secret, store), FIELD_MANAGER, options);
      // A role limited to one name may not POST, but may apply. Under a field manager of its own and without force,
      // the second of two replicas gets a conflict instead of overwriting the first.
      const body = newSecret(names.secret, configuration, store);
      const manager = `${FIELD_MANAGER}-${randomUUID()}`;
      return client.patch(secretPath, body, manager, { ...options, contentType: CONTENT_TYPES.apply });
    },
  };
}

function newSecret(secretName: string, { metadata: { name, uid } }: Configuration, store: Store): object {
  const content = writeStore(store);
  const { apiVersion } = WEBHOOK_CONFIGURATIONS;
  const metadata = {
    ...content.metadata,
    name: secretName,
    labels: { 'app.kubernetes.io/name': 'steadyroll', 'app.kubernetes.io/managed-by': 'steadyroll' },
    // Helm does not know of this Secret: the garbage collector removes it after an uninstall.
    ownerReferences: [{ apiVersion, kind: 'MutatingWebhookConfiguration', name, uid }],
  };
  return { apiVersion: 'v1', kind: 'Secret', type: 'Opaque', metadata, data: content.data };
}

function secretUpdate({ metadata: { resourceVersion } }: Secret, store: Store): object {
  const { metadata, data } = writeStore(store);
  return { metadata: { ...metadata, resourceVersion }, data };
}

/** It reports no error: polling meets, and reports, whatever can break this for long. */
export function watchConfiguration(client: ClusterClient, name: string, signal: AbortSignal, onChange: () => void) {
  void follow(client, signal, {
    path: pathOf(WEBHOOK_CONFIGURATIONS),
    query: { fieldSelector: `metadata.name=${name}` },
    watchSeconds: WATCH_SECONDS,
    keep: ({ metadata }) => metadata?.resourceVersion,
    onChange,
  });
}
