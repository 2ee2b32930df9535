/** The ways to run a scenario. They share a control plane, and each opts its own namespaces in. */
import { MODE_LABEL } from '../../src/workload/names.ts';
import {
  type ControlPlane,
  type ControlPlaneOptions,
  createNamespace,
  installWebhook,
  policyText,
  startControlPlane,
  startGuard,
} from '../../test/support/index.ts';
import { type AdmissionPolicyOptions, installAdmissionPolicy } from '../peers/admission-policy.ts';
import type { Options } from './options.ts';
import { NO_WEBHOOK, PEER, STEADYROLL } from './results.ts';

/** By name, the labels that opt a namespace in. */
export type Ways = Readonly<Record<string, Record<string, string>>>;

interface PlaneOptions extends ControlPlaneOptions, Partial<Options> {
  /** The webhook's. A guard whose policy has no holds would hand every held pod back. */
  readonly eviction?: object;
}

/** With the guard, which minds only the namespaces that opt in to steadyroll. */
export async function withControlPlane<Result>(
  use: (plane: ControlPlane) => Promise<Result>,
  { stalledSeconds, unreadySeconds, eviction, ...options }: PlaneOptions = {},
): Promise<Result> {
  const plane = await startControlPlane({
    controllerManager: true,
    scheduler: true,
    mutatingAdmissionPolicy: true,
    ...options,
  });
  try {
    await startGuard(plane, {
      policy: policyText({ defaults: { guard: { stalledSeconds, unreadySeconds }, eviction } }),
    });
    return await use(plane);
  } finally {
    await plane.stop();
  }
}

interface Variant {
  name?: string;
  /** steadyroll's `defaults`, and the options that give the peer the same values. */
  defaults?: object;
  peer?: AdmissionPolicyOptions;
  evictions?: boolean;
}

/** Create the nodes first, so that steadyroll starts with the cluster's true facts. */
export async function installWays(
  plane: ControlPlane,
  { name = 'built-in', defaults, peer, evictions = false }: Variant = {},
): Promise<Ways> {
  const namespaceLabels = { 'example.com/variant': name };
  const [peerLabels] = await Promise.all([
    installAdmissionPolicy(plane, { name, ...peer }),
    installWebhook(plane, { name, namespaceLabels, evictions, policy: policyText({ defaults }) }),
  ]);
  return { [NO_WEBHOOK]: {}, [PEER]: peerLabels, [STEADYROLL]: { [MODE_LABEL]: 'enforce', ...namespaceLabels } };
}

export async function forEachWay<Result>(
  ways: Ways,
  trial: (labels: Record<string, string>) => Promise<Result>,
): Promise<Record<string, Result>> {
  return Object.fromEntries(
    await Promise.all(Object.entries(ways).map(async ([way, labels]) => [way, await trial(labels)])),
  );
}

/** Runs the trial for all ways at once, each in a new namespace. */
export function inEachWay<Result>(
  plane: ControlPlane,
  ways: Ways,
  trial: (namespace: string) => Promise<Result>,
): Promise<Record<string, Result>> {
  return forEachWay(ways, async (labels) => trial(await createNamespace(plane, undefined, { labels })));
}
