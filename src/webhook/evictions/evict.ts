/** Reads what an eviction's ruling needs, and detaches the pod. Whatever goes wrong on the way, the eviction is allowed. */
import { absentOn, type ClusterClient, ClusterError, CONTENT_TYPES, hasStatus } from '../../cluster/client.ts';
import { PODS, pathOf } from '../../cluster/discovery.ts';
import { sparePods, wouldLeaveService } from '../../cluster/held-pods.ts';
import { readLabelsNow } from '../../cluster/namespaces.ts';
import { writeNotice } from '../../cluster/notices.ts';
import { readControllers } from '../../cluster/owners.ts';
import { listAllPods } from '../../cluster/pods.ts';
import { workloadOf } from '../../cluster/workloads.ts';
import { DEPLOYMENT, detachment } from '../../engine/hold.ts';
import { type Pod, podStateOf } from '../../model/state/pod.ts';
import { getIn } from '../../workload/json.ts';
import { MODE_LABEL, OWN_FIELD_MANAGER, REVISION_ANNOTATION } from '../../workload/names.ts';
import type { PodTemplate } from '../../workload/pod.ts';
import type { OwnerReference } from '../../workload/types.ts';
import { controllerOf, readWorkload } from '../../workload/workload.ts';
import type { Admitter } from '../admission/admit.ts';
import type { ReviewRequest } from '../admission/review.ts';
import { type EvictionRuling, ruleOnEviction } from './ruling.ts';

/** `would-hold` is `held` in audit mode, and in a dry run. */
export const EVICTION_RESULTS = ['allowed', 'held', 'would-hold', 'released', 'expired', 'error'] as const;

export interface EvictionVerdict {
  readonly result: (typeof EVICTION_RESULTS)[number];
  /** For `held`, why; for `would-hold`, the warning; for `error`, the problem. */
  readonly message?: string;
}

export interface Evictor extends Pick<Admitter, 'policy' | 'facts'> {
  readonly client: ClusterClient | undefined;
  readonly onLostEvent: (problem: string) => void;
}

/** For all the reads and the write together, so that the answer comes within the chart's timeout. */
export const EVICTION_MILLISECONDS = 4000;
/** A conflict means that the pod's status was just written, or that another replica has detached it. */
const MAX_ATTEMPTS = 3;
const OBJECT_NAME = /^[a-z0-9][-.a-z0-9]*$/;
const DEPLOYMENTS = { apiVersion: 'apps/v1', resource: DEPLOYMENT.resource, kind: DEPLOYMENT, shortNames: [] };
const ALLOWED = { result: 'allowed' } as const;

export const isEviction = ({ subResource, operation }: ReviewRequest): boolean =>
  subResource === 'eviction' && operation === 'CREATE';

/** Never rejects. */
export async function judgeEviction(
  request: ReviewRequest,
  onlyWarns: boolean,
  evictor: Evictor,
): Promise<EvictionVerdict> {
  const { client } = evictor;
  if (!client || !OBJECT_NAME.test(request.name)) return ALLOWED;
  const signal = AbortSignal.timeout(EVICTION_MILLISECONDS);
  for (let attempt = 1; ; attempt++) {
    try {
      return await judge(request, onlyWarns, { ...evictor, client }, signal);
    } catch (error) {
      if (hasStatus(error, 409) && attempt < MAX_ATTEMPTS) continue;
      // An unforeseen error's message may quote the object.
      return { result: 'error', message: error instanceof ClusterError ? error.message : (error as Error).name };
    }
  }
}

type Connected = Evictor & { readonly client: ClusterClient };

async function judge(
  request: ReviewRequest,
  onlyWarns: boolean,
  evictor: Connected,
  signal: AbortSignal,
): Promise<EvictionVerdict> {
  const { namespace, name, object } = request;
  const { client } = evictor;
  const [labels, pod] = await Promise.all([
    readLabelsNow(client, namespace, EVICTION_MILLISECONDS),
    client.request<Pod>(pathOf(PODS, namespace, name), { signal }).catch(absentOn(404)),
  ]);
  const [mode, facts, policy] = [labels[MODE_LABEL], evictor.facts(), evictor.policy()];
  const meant = getIn(object, ['deleteOptions', 'preconditions', 'uid']) ?? pod?.metadata?.uid;
  if (!pod || !facts || meant !== pod.metadata?.uid || (mode !== 'enforce' && mode !== 'audit')) return ALLOWED;
  const state = podStateOf(pod, [DEPLOYMENT]);
  const controller = state.trouble ? undefined : controllerOf(pod);
  const reading =
    controller && readControllers(client, controller, namespace, [DEPLOYMENT], () => EVICTION_MILLISECONDS);
  const { replicaSet, workload: stored } = (await reading?.catch(absentOn(404))) ?? {};
  const deployment = stored && readWorkload(stored, DEPLOYMENT);
  if (!deployment) return ALLOWED;
  const owner = {
    apiVersion: 'apps/v1',
    kind: DEPLOYMENT.kind,
    name: String(stored.metadata?.name),
    uid: String(stored.metadata?.uid),
  };
  const template = getIn(replicaSet, ['spec', 'template']) as PodTemplate | undefined;
  const revision = replicaSet?.metadata?.annotations?.[REVISION_ANNOTATION];

  const [pods = [], spare, leavesService] = await Promise.all([
    listAllPods(client, workloadOf(DEPLOYMENTS, stored), { signal }),
    sparePods(client, namespace, pod.metadata?.labels, { signal }),
    wouldLeaveService(client, namespace, pod.metadata?.labels, { signal }),
  ]);
  const around = { namespace, policy, facts: { ...facts, namespaceLabels: new Map([[namespace, labels]]) } };
  const ruling = ruleOnEviction({
    ...around,
    pod: state,
    // A network plugin notes on each running pod the address that it gave it, as an author would note a fixed one.
    running: { ...template, spec: pod.spec } as PodTemplate,
    revision,
    deployment,
    pods,
    spare,
    wouldLeaveService: leavesService,
    now: Date.now(),
  });
  if (ruling.result !== 'held') return ruling;

  // `kubectl drain --dry-run=server` says so only inside the Eviction.
  const isDryRun = request.dryRun || [getIn(object, ['deleteOptions', 'dryRun']) ?? []].flat().length > 0;
  if (onlyWarns || isDryRun || mode === 'audit') {
    return {
      result: 'would-hold',
      message: `would start a replacement for pod ${name} first, and hold this eviction until it is ready`,
    };
  }
  if (!state.hold) await detach(pod, owner, ruling, evictor, signal);
  return ruling;
}

async function detach(
  pod: Pod,
  owner: OwnerReference,
  { hold, message }: Extract<EvictionRuling, { result: 'held' }>,
  { client, onLostEvent }: Connected,
  signal: AbortSignal,
): Promise<void> {
  const { namespace = '', name, uid = '' } = pod.metadata ?? {};
  await client.request(pathOf(PODS, namespace, name), {
    method: 'PATCH',
    contentType: CONTENT_TYPES.mergePatch,
    query: { fieldManager: OWN_FIELD_MANAGER },
    body: detachment(pod, owner, hold),
    signal,
  });
  const about = { kind: DEPLOYMENT, namespace, name: owner.name, uid: owner.uid };
  const notice = { about, reason: 'EvictionHeld', topic: uid, message: `An eviction is held: ${message}.` } as const;
  writeNotice(client, OWN_FIELD_MANAGER, notice).catch((error) => onLostEvent(error.message));
}
