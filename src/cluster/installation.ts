/** Finds the steadyroll that is installed in a cluster, and the policy that it runs with. */

import { interceptsCreation, type ServiceName } from '../model/state/neighbours.ts';
import { parsePolicy } from '../policy/parse.ts';
import { BUILT_IN_POLICY, type Policy } from '../policy/policy.ts';
import { PolicyError } from '../policy/policy-error.ts';
import { getIn, listAt } from '../workload/json.ts';
import { type LabelRequirement, meetsRequirement, requirementsOf } from '../workload/label-selector.ts';
import { MODE_LABEL } from '../workload/names.ts';
import type { KubeObject, LabelSelector, StringMap } from '../workload/types.ts';
import { UserError } from '../workload/user-error.ts';
import { absentOn, type ClusterClient, hasStatus } from './client.ts';
import { CONFIG_MAPS, ENDPOINT_SLICES, pathOf, WEBHOOK_CONFIGURATIONS } from './discovery.ts';

const INSTALL_SELECTOR = 'app.kubernetes.io/name=steadyroll';
const CONFIGMAP_ANNOTATION = 'steadyroll.dev/policy-configmap';
const DRY_RUN_ANNOTATION = 'steadyroll.dev/dry-run';
const POLICY_KEY = 'policy.yaml';
const CONFIGMAP_REFERENCE = /^([a-z0-9][-a-z0-9]*)\/([a-z0-9][-.a-z0-9]*)$/;

export interface Installation {
  /** `dry-run`: installed, but every route only audits. `unknown`: RBAC hides it. */
  readonly state: 'installed' | 'dry-run' | 'absent' | 'unknown';
  /** Of its MutatingWebhookConfiguration. */
  readonly name?: string | undefined;
  /** `NAMESPACE/NAME`. */
  readonly configMap?: string | undefined;
  /** The Service that the API server sends evictions to. */
  readonly evictionService?: ServiceName | undefined;
  /** What each of its webhooks asks of a namespace's labels, besides the mode. */
  readonly conditions?: readonly (readonly LabelRequirement[])[];
}

export interface ChosenPolicy {
  readonly policy: Policy;
  readonly policySource: 'installed' | 'file' | 'built-in';
  /** Which policy this is and why, to follow "Policy: ". */
  readonly policyLine: string;
  /** The right that was lacking to read the installed one. */
  readonly policyDenial?: string;
}

export async function findInstallation(client: ClusterClient, notes: string[]): Promise<Installation> {
  const query = { labelSelector: INSTALL_SELECTOR };
  const found = await client.listAll(pathOf(WEBHOOK_CONFIGURATIONS), { query }).catch(absentOn(403));
  if (!found) return { state: 'unknown' };
  const onlyAudits = (item: KubeObject): boolean => item.metadata?.annotations?.[DRY_RUN_ANNOTATION] === 'true';
  // A trial install may stand beside the real one.
  const chosen = found.find((item) => !onlyAudits(item)) ?? found[0];
  if (!chosen) return { state: 'absent' };
  const name = chosen.metadata?.name;
  if (found.length > 1) notes.push(`steadyroll is installed ${found.length} times: using ${name}`);
  const configMap = chosen.metadata?.annotations?.[CONFIGMAP_ANNOTATION];
  const forEvictions = listAt(chosen, ['webhooks']).find((webhook) => interceptsCreation(webhook, 'pods/eviction'));
  const evictionService = getIn(forEvictions, ['clientConfig', 'service']) as ServiceName | undefined;
  return {
    state: onlyAudits(chosen) ? 'dry-run' : 'installed',
    name,
    configMap,
    conditions: conditionsOf(chosen),
    evictionService,
  };
}

/**
 * A hold fails open, so it protects nothing unless the webhook is registered for evictions and has a ready endpoint.
 * Undefined where it does protect.
 */
export async function readWhyNoHolds(
  client: ClusterClient,
  { state, evictionService: service }: Installation,
  onDenied: (right: string) => void,
): Promise<string | undefined> {
  if (state === 'unknown') return 'you may not list mutatingwebhookconfigurations';
  if (state === 'dry-run') return 'steadyroll is installed as a dry run';
  if (!service) return 'the webhook is not registered for evictions';
  const query = { labelSelector: `kubernetes.io/service-name=${service.name}` };
  const slices = await client.listAll(pathOf(ENDPOINT_SLICES, service.namespace), { query }).catch(absentOn(403));
  if (!slices) {
    const right = `list endpointslices in ${service.namespace}`;
    onDenied(right);
    return `you may not ${right}`;
  }
  const endpoints = slices.flatMap((slice) => listAt(slice, ['endpoints']));
  if (endpoints.some((endpoint) => getIn(endpoint, ['conditions', 'ready']) !== false)) return undefined;
  return `the webhook's Service ${service.namespace}/${service.name} has no ready endpoint`;
}

function conditionsOf({ webhooks }: KubeObject): LabelRequirement[][] {
  return ((webhooks ?? []) as { namespaceSelector?: LabelSelector }[]).map(({ namespaceSelector = {} }) =>
    requirementsOf(namespaceSelector).filter(({ key }) => key !== MODE_LABEL),
  );
}

/** Whether no mode label would bring a namespace with these labels to the webhook. */
export function excludes({ conditions = [] }: Installation, labels: StringMap | null | undefined): boolean {
  return conditions.length > 0 && !conditions.some((all) => all.every((one) => meetsRequirement(labels, one)));
}

/** The built-in policy stands in wherever the installed one cannot be had. */
export async function readInstalledPolicy(client: ClusterClient, installation: Installation): Promise<ChosenPolicy> {
  if (installation.state === 'absent') return builtIn('steadyroll is not installed in this cluster');
  if (installation.state === 'unknown') {
    return builtIn('you may not list mutatingwebhookconfigurations, so an installed one cannot be found');
  }
  const [reference, namespace, name] = CONFIGMAP_REFERENCE.exec(installation.configMap ?? '') ?? [];
  if (!reference) return builtIn(`the install ${installation.name} has no ${CONFIGMAP_ANNOTATION}: NAMESPACE/NAME`);
  let text: string | undefined;
  try {
    const path = pathOf(CONFIG_MAPS, namespace, name);
    text = (await client.request<{ data?: Record<string, string> }>(path)).data?.[POLICY_KEY];
  } catch (error) {
    if (hasStatus(error, 403)) {
      const policyDenial = `get configmaps/${name} in ${namespace}`;
      return { ...builtIn(`you may not read the installed one, in ConfigMap ${reference}`), policyDenial };
    }
    if (!hasStatus(error, 404)) throw error;
  }
  if (text === undefined) return builtIn(`the installed one, ${POLICY_KEY} in ConfigMap ${reference}, is missing`);
  const policy = parseInstalled(text, reference);
  return { policy, policySource: 'installed', policyLine: `installed (ConfigMap ${reference})` };
}

function parseInstalled(text: string, reference: string): Policy {
  try {
    return parsePolicy(text, POLICY_KEY);
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    const advice = 'Use the version of steadyroll that is installed, or pass --policy FILE.';
    throw new UserError(`Cannot read the policy in ConfigMap ${reference}. ${advice}\n${error.message}`);
  }
}

function builtIn(why: string): ChosenPolicy {
  return { policy: BUILT_IN_POLICY, policySource: 'built-in', policyLine: `built-in (${why})` };
}
