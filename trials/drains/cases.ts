/** Trials that once failed, by what each shows. To add one, paste the JSON that a failure prints. */
import type { DrainTrial, Step } from './trial.ts';

const drain: Step = { do: 'drain', client: 'kubectl', node: 0 };

export const CASES: Record<string, DrainTrial> = {
  'one replica with anti-affinity stays up through a drain that is abandoned and repeated': {
    layout: [1],
    spare: 3,
    hasAntiAffinity: true,
    steps: [drain, { do: 'abandon', uncordon: true }, drain],
  },
  'two drains that overlap cost no ready pod': {
    layout: [1, 2],
    spare: 5,
    steps: [drain, { do: 'drain', client: 'karpenter', node: 1 }],
  },
  'a deploy during a hold finishes, and costs no ready pod': {
    layout: [1, 2],
    spare: 5,
    steps: [
      { do: 'drain', client: 'cluster-autoscaler', node: 0 },
      { do: 'deploy', release: 'good' },
    ],
  },
  'a probe that fails during a hold does not block the drain': {
    layout: [3],
    spare: 1,
    budgets: [{ maxUnavailable: 1 }],
    steps: [
      { do: 'drain', client: 'cluster-autoscaler', node: 0 },
      { do: 'fail-probe', seconds: 1 },
    ],
  },
  'a client that keeps asking for a forbidden eviction starts one hold, and no more': {
    layout: [1],
    spare: 1,
    isProtected: true,
    steps: [
      { do: 'drain', client: 'karpenter', node: 0 },
      { do: 'scale', to: 3 },
    ],
  },
  'a hold that a budget keeps waiting ends, though its client goes on asking': {
    layout: [2],
    spare: 4,
    budgets: [{ minAvailable: 2 }],
    neverStarts: true,
    steps: [drain],
  },
  'protected pods that share a node are all still there after their hand-back': {
    layout: [2, 1],
    spare: 3,
    isProtected: true,
    steps: [{ do: 'drain', client: 'karpenter', node: 0 }],
  },
  'a namespace that opts out during a hold keeps the pod that its budget protects': {
    layout: [1],
    spare: 3,
    budgets: [{ minAvailable: 1 }],
    steps: [
      { do: 'drain', client: 'kured', node: 0 },
      { do: 'change-policy', to: 'opted-out' },
    ],
  },
  'a bad release during three holds does not have them end and start over and over': {
    layout: [3],
    spare: 1,
    steps: [
      { do: 'drain', client: 'karpenter', node: 0 },
      { do: 'deploy', release: 'never-ready' },
    ],
  },
  'held pods that are scaled down to one do not all go, nor does their replacement': {
    layout: [3],
    spare: 5,
    steps: [
      { do: 'drain', client: 'karpenter', node: 0 },
      { do: 'scale', to: 1 },
    ],
  },
  'scaling down in a drain with no room costs no more ready pods than in the twin': {
    layout: [1, 2],
    spare: 0,
    steps: [drain, { do: 'scale', to: 2 }],
  },
};
