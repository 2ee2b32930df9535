/** Clusters whose drain ends the same wherever the scheduler puts the pods, each with what must be observed of its apps. */
import type { Observation } from './table.ts';
import type { App, RehearsalTrial } from './trial.ts';

interface Case extends RehearsalTrial {
  readonly observed: readonly Observation[];
}

const nodes = (...cpus: number[]): RehearsalTrial['nodes'] => cpus.map((cpu) => ({ zone: 'a', cpu }));
const web = (replicas: number, more?: Partial<App>): App => ({ kind: 'Deployment', replicas, cpu: 500, ...more });
const USUAL = { budgets: [], holds: false, drained: 1, spare: 0 };
/** Its one pod is on the first node, since no other is large enough. */
const ALONE = { ...USUAL, nodes: nodes(500, 100, 100), apps: [web(1)], spare: 1 };

export const CASES: Record<string, Case> = {
  'one replica goes dark': { ...ALONE, observed: ['dark'] },
  'one replica that is held does not': { ...ALONE, holds: true, observed: ['fine'] },
  'a bare pod needs --force': { ...ALONE, apps: [web(1, { kind: 'Pod' })], observed: ['stuck'] },
  "a spare node runs the DaemonSet's pod too, and so has room for one pod less": {
    ...USUAL,
    nodes: nodes(1100, 1100, 1100, 300),
    apps: [web(3), { kind: 'DaemonSet', replicas: 0, cpu: 300 }],
    budgets: [{ minAvailable: 2, apps: [0] }],
    drained: 3,
    spare: 1,
    observed: ['stuck'],
  },
  'a Pending pod takes the spare node first, and then serves': {
    ...ALONE,
    apps: [web(2)],
    observed: ['fine'],
  },
  'a StatefulSet creates its missing pod once the unready one is replaced, and so meets its budget': {
    ...USUAL,
    nodes: nodes(500, 500, 500),
    apps: [web(2, { kind: 'StatefulSet', unready: 'one' })],
    budgets: [{ minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', apps: [0] }],
    drained: 3,
    atOnce: 1,
    observed: ['fine'],
  },
  "a budget that cannot count an operator's pods keeps the unready one too": {
    ...USUAL,
    nodes: nodes(500, 500, 500),
    apps: [web(3, { kind: 'Cache', unready: 'one' })],
    budgets: [{ maxUnavailable: 1, apps: [0] }],
    drained: 3,
    atOnce: 1,
    observed: ['stuck'],
  },
};
