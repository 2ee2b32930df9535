/** Holds as the chart installs them, since the rehearsal counts no other: behind a Service with a ready endpoint. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { issueAuthority, issueServing } from '../../src/webhook/certificates/issue.ts';
import { MODE_LABEL } from '../../src/workload/names.ts';
import {
  admissionSettled,
  type ControlPlane,
  createNamespace,
  freePort,
  rule,
  Webhook,
  webhookConfiguration,
} from '../../test/support/index.ts';

const NAME = 'steadyroll';
const DAY_MS = 86_400_000;

export async function installHolds(plane: ControlPlane, policy: string): Promise<void> {
  const webhook = new Webhook({ policy, kubeconfig: plane.kubeconfig }, await freePort(), await freePort());
  plane.onStop(() => webhook.dispose());
  const validity = { notBefore: new Date(Date.now() - DAY_MS), notAfter: new Date(Date.now() + 365 * DAY_MS) };
  const authority = await issueAuthority(NAME, validity);
  const { cert, key } = await issueServing(authority, [`${NAME}.${NAME}.svc`], validity);
  mkdirSync(webhook.certDir);
  for (const [file, text] of Object.entries({ 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.cert })) {
    writeFileSync(join(webhook.certDir, file), text);
  }
  await webhook.start();

  const metadata = { name: NAME, namespace: await createNamespace(plane, undefined, { name: NAME }) };
  const configuration = webhookConfiguration(`${NAME}-holds`, [
    {
      name: 'evictions.steadyroll.dev',
      clientConfig: {
        service: { ...metadata, path: '/evict', port: webhook.port },
        caBundle: Buffer.from(authority.cert).toString('base64'),
      },
      rules: [rule('', ['pods/eviction'], ['CREATE'])],
      namespaceSelector: { matchLabels: { [MODE_LABEL]: 'enforce' } },
      failurePolicy: 'Ignore',
      sideEffects: 'NoneOnDryRun',
      timeoutSeconds: 30,
    },
  ]);
  configuration.metadata.labels = { 'app.kubernetes.io/name': NAME };
  configuration.metadata.annotations = { 'steadyroll.dev/policy-configmap': `${NAME}/${NAME}` };
  const objects = [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { 'policy.yaml': policy } },
    // The API server calls loopback by this name, and never the endpoint's address.
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { type: 'ExternalName', externalName: 'localhost' } },
    {
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { ...metadata, labels: { 'kubernetes.io/service-name': NAME } },
      addressType: 'IPv4',
      endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready: true } }],
    },
    configuration,
  ];
  for (const object of objects) await plane.api.create(object);
  await admissionSettled(plane);
}
