/** The chart's values.schema.json. It is closed, so a misspelt value fails the install. values.yaml explains each. */
import * as z from 'zod';
import { DNS_LABEL } from '../../src/workload/label-selector.ts';
import { chartPolicySchema } from './policy-schema.ts';

const port = z.int().min(1).max(65_535);
const strings = z.record(z.string(), z.string()).optional();
/** Kubernetes' own structures, which the API server checks. */
const object = z.looseObject({}).optional();
const objects = z.array(z.looseObject({})).optional();
const lifetime = z.string().regex(/^[0-9]+[smhd]$/);
const name = z.string().min(1);
const issuerRef = z.strictObject({ name, kind: name.optional(), group: name.optional() });

const values = z.strictObject({
  image: z.strictObject({
    repository: name,
    // `--set` gives an exact integer. A number from a values file is refused by the templates, which can say why.
    tag: z.union([z.string(), z.number()]).nullish(),
    digest: z
      .string()
      .regex(/^(sha256:[0-9a-f]{64})?$/)
      .nullish(),
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
    pullSecrets: z.array(name).optional(),
  }),
  dryRun: z.boolean(),
  webhook: z.strictObject({
    failurePolicy: z.enum(['Ignore', 'Fail']),
    timeoutSeconds: z.int().min(1).max(30),
    excludeNamespaces: z.array(z.string().regex(DNS_LABEL)).optional(),
    annotations: strings,
  }),
  certificates: z.strictObject({
    mode: z.enum(['selfManaged', 'certManager', 'existingSecret']),
    selfManaged: z.strictObject({ lifetime, caLifetime: lifetime }),
    certManager: z.strictObject({ issuerRef: z.union([issuerRef, z.strictObject({})]).optional() }),
    existingSecret: z.strictObject({
      name: z.string(),
      caBundle: z.string().regex(/^$|-----BEGIN CERTIFICATE-----/),
    }),
  }),
  replicas: z.int().min(0).max(1000),
  spreadAcrossZones: z.boolean(),
  podDisruptionBudget: z.strictObject({
    enabled: z.boolean(),
    maxUnavailable: z.union([z.int().min(0).max(1000), z.string().regex(/^[0-9]{1,3}%$/)]),
  }),
  listen: z.strictObject({ address: name, port, metricsPort: port }),
  service: z.strictObject({ port }),
  resources: object,
  podSecurityContext: object,
  securityContext: object,
  priorityClassName: z.string().nullish(),
  nodeSelector: strings,
  tolerations: objects,
  affinity: object,
  podLabels: strings,
  podAnnotations: strings,
  extraArgs: z.array(z.string()).optional(),
  extraEnv: objects,
  fullnameOverride: z
    .string()
    .regex(/^([a-z]([a-z0-9-]{0,48}[a-z0-9])?)?$/)
    .nullish(),
  serviceMonitor: z.strictObject({
    enabled: z.boolean(),
    interval: z.string().regex(/^([0-9]+(ms|[smh]))+$/),
    labels: strings,
  }),
  alerts: z.strictObject({ enabled: z.boolean(), labels: strings }),
  networkPolicy: z.strictObject({
    enabled: z.boolean(),
    webhookFrom: objects,
    metricsFrom: objects,
    apiServerPorts: z.array(port).min(1),
  }),
  hostNetwork: z.boolean(),
  guard: z.strictObject({
    enabled: z.boolean(),
    replicas: z.int().min(1).max(10).optional(),
    resources: object,
    extraArgs: z.array(z.string()),
  }),
  dashboard: z.strictObject({ enabled: z.boolean(), labels: strings, annotations: strings }),
  // As another chart's dependency, it is passed `global`, and often its condition.
  global: object,
  enabled: z.boolean().optional(),
});

export function valuesSchema(): object {
  const schema = z.toJSONSchema(values, { target: 'draft-7' });
  return { ...schema, properties: { ...schema.properties, policy: chartPolicySchema() } };
}
