/** What a trial of drains consists of, and how one is drawn. */
import type { KubeObject } from '../../test/support/index.ts';
import type { Random } from '../random.ts';

/** `real-kubectl` is the program. The others replay what theirs does. */
export type Client = 'real-kubectl' | 'kubectl' | 'kured' | 'karpenter' | 'cluster-autoscaler' | 'descheduler';

/** No new pod turns ready before `start-pods`, or the end of the steps. So each step comes in the middle of a hold. */
export type Step =
  /** A node of the layout, or the spare one that has got a replacement. */
  | { readonly do: 'drain'; readonly client: Client; readonly node: number | 'spare' }
  /** Every client stops. */
  | { readonly do: 'abandon'; readonly uncordon: boolean }
  | { readonly do: 'await-hand-back' | 'start-pods' }
  | { readonly do: 'deploy'; readonly release: 'good' | 'never-ready' }
  | { readonly do: 'scale'; readonly to: number }
  /** The first node's first pods are unready for so long. */
  | { readonly do: 'fail-probe'; readonly seconds: number }
  | { readonly do: 'change-policy'; readonly to: 'no-holds' | 'no-surge' | 'audit' | 'opted-out' }
  | { readonly do: 'restart'; readonly program: 'guard' | 'webhook' };

export interface DrainTrial {
  /** How many of the Deployment's pods each node has. They are full. */
  readonly layout: readonly number[];
  /** Empty nodes, each with room for one pod. */
  readonly spare: number;
  /** The owner's. */
  readonly strategy?: KubeObject;
  readonly budgets?: readonly KubeObject[];
  readonly quota?: number;
  readonly hasAntiAffinity?: boolean;
  /** A validating policy forbids every eviction. */
  readonly isProtected?: boolean;
  /** No further pod of the first release turns ready. */
  readonly neverStarts?: boolean;
  readonly steps: readonly Step[];
}

export const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);
export const isAutoscaler = (client: Client): boolean => client === 'karpenter' || client === 'cluster-autoscaler';

const LAYOUTS = [[1], [1], [1], [1], [1], [1], [1], [1], [2], [2], [1, 1], [1, 1], [2, 1], [1, 2], [3], [2, 2]];
const NO_SURGE = [{ type: 'Recreate' }, { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0 } }];
const PATIENT_CLIENTS = { kubectl: 10, kured: 4, karpenter: 6, 'cluster-autoscaler': 5 };

export const isFrozen = (budget: KubeObject): boolean => budget.maxUnavailable === 0 || budget.minAvailable === '100%';

export function drawTrial(random: Random): DrainTrial {
  const layout = random.pick(LAYOUTS);
  const replicas = sum(layout);
  const budgets = random.pick([
    [{ minAvailable: 1 }],
    [{ minAvailable: 1 }],
    [{ minAvailable: replicas }],
    [{ maxUnavailable: 1 }],
    [{ maxUnavailable: 1 }],
    [{ maxUnavailable: 0 }],
    [{ minAvailable: '100%' }],
    [{ minAvailable: 1 }, { maxUnavailable: 1 }],
  ]);
  const trial: DrainTrial = {
    layout,
    spare: random.pick([0, 1, replicas, replicas + 2, replicas + 2, replicas + 2]),
    ...(random.chance(6) && { strategy: random.pick(NO_SURGE) }),
    ...(random.chance(40) && { budgets }),
    ...(random.chance(8) && { quota: replicas + random.between(0, 1) }),
    ...(replicas === layout.length && random.chance(15) && { hasAntiAffinity: true }),
    ...(random.chance(5) && { isProtected: true }),
    ...(random.chance(8) && { neverStarts: true }),
    steps: drawSteps(random, layout),
  };
  const has = (name: Step['do']): boolean => trial.steps.some((step) => step.do === name);
  const ofSpare = trial.steps.find((step) => step.do === 'drain' && step.node === 'spare');
  const removesSpare = ofSpare?.do === 'drain' && isAutoscaler(ofSpare.client);
  const room = trial.neverStarts ? 0 : Math.min(trial.spare, trial.quota ?? Infinity);
  const outgrowsRoom = trial.steps.some((step) => step.do === 'scale' && step.to > Math.max(replicas, room));
  return {
    ...trial,
    // A known limit: the budget then refuses the held pod's eviction, which it had allowed in the twin.
    ...(outgrowsRoom && budgets[0]?.maxUnavailable === 1 && { budgets: undefined }),
    // A hold gets a pod past its budget onto that node, which stays empty in the twin. The two drains then differ.
    ...(removesSpare && { budgets: undefined }),
    ...(ofSpare && { isProtected: undefined }),
    // A surge or a scale down opens even such a budget for a moment, and whose client hits that moment is chance.
    ...((has('deploy') || has('scale')) && budgets.some(isFrozen) && { budgets: undefined }),
    // So is whether the old or the new ReplicaSet gets the quota that an eviction frees.
    ...(has('deploy') && { quota: undefined }),
  };
}

function drawSteps(random: Random, layout: readonly number[]): Step[] {
  const client = random.weighted({ ...PATIENT_CLIENTS, 'real-kubectl': 2, descheduler: 2 });
  const drain: Step = { do: 'drain', client, node: 0 };
  if (client === 'descheduler') return random.chance(50) ? [drain] : [drain, { do: 'start-pods' }, drain];
  const another = (node: number | 'spare'): Step => ({ do: 'drain', client: random.weighted(PATIENT_CLIENTS), node });
  const abandon: Step = { do: 'abandon', uncordon: random.chance(50) };
  const deploy: Step = { do: 'deploy', release: random.weighted({ good: 2, 'never-ready': 1 }) };
  const perhapsStart: Step[] = random.chance(30) ? [{ do: 'start-pods' }] : [];
  const plots = {
    plain: (): Step[] => [drain],
    abandoned: (): Step[] => [drain, abandon],
    repeated: (): Step[] => [
      drain,
      abandon,
      ...(random.chance(50) ? [{ do: 'await-hand-back' } as const] : []),
      ...perhapsStart,
      drain,
    ],
    overlapping: (): Step[] => [drain, ...perhapsStart, another(random.pick([0, layout.length - 1, 'spare']))],
    deploy: (): Step[] =>
      random.pick([
        [drain, deploy],
        [drain, deploy],
        [deploy, drain],
        [drain, abandon, deploy],
      ]),
    scale: (): Step[] => [drain, { do: 'scale', to: random.between(0, 4) }],
    probe: (): Step[] => [drain, { do: 'fail-probe', seconds: random.pick([1, 12]) }],
    policy: (): Step[] => [
      drain,
      { do: 'change-policy', to: random.pick(['no-holds', 'no-surge', 'audit', 'opted-out']) },
    ],
    restart: (): Step[] => [drain, { do: 'restart', program: random.pick(['guard', 'webhook']) }],
  };
  // From four replicas on, the twin's roll takes an old pod first, and so does part of its drain.
  const deploys = sum(layout) < 4 ? 5 : 0;
  const weights = {
    plain: 3,
    abandoned: 3,
    repeated: 3,
    overlapping: 4,
    deploy: deploys,
    scale: 3,
    probe: 2,
    policy: 2,
    restart: 1,
  };
  return plots[random.weighted(weights)]();
}
