/** The patches that are worth trying on a workload. This file says what is safe to try, and the model whether it helps. */
import { statusFor } from '../model/budget.ts';
import { hazardsAmong } from '../rules/surge/hazards.ts';
import { findHazards } from '../rules/surge/surge.ts';
import { getIn, type JsonObject, type Path, setIn } from '../workload/json.ts';
import { mergesListsByKey } from '../workload/kinds.ts';
import type { KubeObject, LabelSelector, Optional } from '../workload/types.ts';
import { controllerOf } from '../workload/workload.ts';
import type { Patch } from './patch.ts';
import { sleepChange } from './requests.ts';
import type { RiskCode } from './risks.ts';
import { mayActAlone } from './single-writer.ts';
import type { WorkloadState } from './workload-state.ts';

export interface Proposal {
  readonly mends: readonly RiskCode[];
  readonly patches: readonly Patch[];
  /** The workload then has one more pod. */
  readonly addsPod?: boolean;
}

/** Undefined for a patch that cannot be written safely, which rules out the whole set. */
type Patches = readonly (Patch | undefined)[] | undefined;

/** `known` are the risks that show without a drain of its pods. */
export function proposalsFor(workload: WorkloadState, known: ReadonlySet<RiskCode>): Proposal[] {
  const { kind, subject, fewest, pods, replicas } = workload;
  const propose = (mends: RiskCode[], patches: Patches, addsPod = false): Proposal[] =>
    patches?.every((patch) => patch !== undefined) ? [{ mends, patches, addsPod }] : [];
  const ifKnown = (mends: RiskCode[], change: () => JsonObject | undefined): Proposal[] =>
    mends.some((code) => known.has(code)) ? propose(mends, [ofWorkload(workload, change())]) : [];

  // Recreate is the one change that can only lower the number of writers.
  if (subject.whySingleWriter) return ifKnown(['single-writer-volume'], () => recreate(workload));
  const inPlace = { ...(kind.behavesLike === 'DaemonSet' && { maxSurge: 0 }), maxUnavailable: 1 };
  const ofOwnObject = [
    ...ifKnown(['stops-first'], () =>
      canAddPod(workload) ? at(kind.strategy?.path, { maxSurge: 1, maxUnavailable: 0 }) : undefined,
    ),
    ...ifKnown(['surge-deadlock'], () => at(kind.strategy?.path, inPlace)),
    ...ifKnown(['replicas-reset'], () => at(kind.replicas, subject.autoscaler?.min)),
    ...ifKnown(['no-sleep', 'load-balancer-lag'], () => sleepChange(workload)),
  ];
  if (kind.behavesLike !== 'Deployment' || replicas === 0) return ofOwnObject;
  const ofDrain =
    fewest === 1
      ? propose(['one-replica', 'budget-allows-nothing'], secondReplica(workload), !!pods && replicas === 1)
      : [];
  const mendedByBudget: RiskCode[] = ['no-budget', 'one-node', 'budget-allows-nothing'];
  return [...ofOwnObject, ...ofDrain, ...(replicas > 1 ? propose(mendedByBudget, [oneAtATime(workload)]) : [])];
}

const at = (path: Path | undefined, value: unknown): JsonObject | undefined => path && setIn({}, path, value);

/** In the workload's namespace, or like it in none. */
function named({ object }: WorkloadState, apiVersion: unknown, kind: string, name: string, change: JsonObject): Patch {
  const { namespace } = object.metadata ?? {};
  const metadata = { name, ...(namespace && { namespace }), ...Object(change.metadata) };
  return { apiVersion, kind, metadata, ...(!!change.spec && { spec: change.spec }) } as KubeObject;
}

/** A custom kind takes no strategic merge patch, and a controller would undo one. */
function ofWorkload(workload: WorkloadState, change: JsonObject | undefined): Patch | undefined {
  const { object, kind } = workload;
  if (!change || !mergesListsByKey(kind) || controllerOf(object)) return undefined;
  return named(workload, object.apiVersion, kind.kind, String(object.metadata?.name), change);
}

/** The API server refuses Recreate beside `rollingUpdate`, which it has filled in by itself. */
const recreate = ({ kind }: WorkloadState): JsonObject | undefined =>
  kind.kind === 'Deployment' ? { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } } : undefined;

const canAddPod = ({ kind, input, settings }: WorkloadState): boolean =>
  kind.behavesLike === 'Deployment' && hazardsAmong(findHazards(input, settings.surge)).length === 0;

/** With a budget, since the scheduler may put both on one node. */
function secondReplica(workload: WorkloadState): Patches {
  const { kind, object, autoscaler, subject, pod, pods } = workload;
  if (pod.eviction.hasEmptyDir || mayActAlone(workload) || !canAddPod(workload)) return undefined;
  const budget = budgetOf(workload);
  if (budget && !selectsItAlone(workload, budget.selector)) return undefined;
  const patches = subject.budget ? [] : [newBudget(workload)];
  const twoReplicas = ofWorkload(workload, at(kind.replicas, 2));
  if (!autoscaler) return [twoReplicas, ...patches];
  // KEDA's kind is a custom one, and KEDA rewrites the autoscaler that it makes.
  if (autoscaler.wakes || autoscaler.name.startsWith('keda-hpa-') || autoscaler.max < 2) return undefined;
  const minimum = named(workload, 'autoscaling/v2', 'HorizontalPodAutoscaler', autoscaler.name, {
    spec: { minReplicas: 2 },
  });
  const wouldReset = !pods && kind.replicas && getIn(object, kind.replicas) === 1;
  return [minimum, ...(wouldReset ? [twoReplicas] : []), ...patches];
}

const budgetOf = ({ cluster, namespace, subject }: WorkloadState) =>
  cluster.get('poddisruptionbudgets', namespace, subject.budget ?? '');

const budgetPatch = (workload: WorkloadState, name: string, spec: JsonObject): Patch =>
  named(workload, 'policy/v1', 'PodDisruptionBudget', name, { spec });

function newBudget(workload: WorkloadState): Patch | undefined {
  const { object, kind, cluster, namespace } = workload;
  const name = String(object.metadata?.name);
  const selector = getIn(object, kind.selector) as Optional<LabelSelector>;
  const isFree = !cluster.get('poddisruptionbudgets', namespace, name) && selectsItAlone(workload, selector);
  return isFree ? budgetPatch(workload, name, { maxUnavailable: 1, selector }) : undefined;
}

function oneAtATime(workload: WorkloadState): Patch | undefined {
  const { cluster, namespace, fewest, replicas, pod } = workload;
  const [budget, second] = cluster.budgetsOf(namespace, pod.labels);
  if (!budget) return workload.subject.budget ? undefined : newBudget(workload);
  const isSound = (count: number): boolean => {
    const { disruptionsAllowed } = statusFor(budget, count, count);
    return disruptionsAllowed > 0 && disruptionsAllowed < count;
  };
  // A strict budget may be all that keeps a lone pod up, or the data in an emptyDir.
  if (second || fewest === 1 || pod.eviction.hasEmptyDir || [fewest, replicas].every(isSound)) return undefined;
  if (!selectsItAlone(workload, budget.selector)) return undefined;
  // The API server refuses a budget that has both.
  return budgetPatch(workload, budget.name, {
    ...(budget.minAvailable != null && { minAvailable: null }),
    maxUnavailable: 1,
  });
}

/** Only this workload is judged again, so a patch must not reach another's pods. */
function selectsItAlone({ cluster, namespace, pod, pods }: WorkloadState, selector: Optional<LabelSelector>): boolean {
  const owners = cluster.ownersSelectedBy(namespace, selector);
  return pods ? owners.every((owner) => owner === pod.owner) : owners.length === 1;
}
