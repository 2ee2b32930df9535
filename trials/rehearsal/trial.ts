/** A cluster, and the drain that is asked of it. */
import type { Random } from '../random.ts';

export interface DrawnNode {
  readonly zone: string;
  /** In thousandths of a core. */
  readonly cpu: number;
  /** It has the taint and the label `dedicated`. */
  readonly isDedicated?: boolean;
}

export type Rule =
  | 'apart-by-node'
  | 'apart-by-zone'
  | 'spread-by-node'
  | 'spread-by-zone'
  | 'spread-over-open-zones'
  | 'beside-first-app'
  | 'in-zone-of-first-app'
  | 'in-first-zone'
  | 'on-dedicated'
  | 'tolerates-dedicated'
  | 'tolerates-all'
  | 'host-port';

export interface DrawnBudget {
  readonly minAvailable?: number | string;
  readonly maxUnavailable?: number | string;
  readonly unhealthyPodEvictionPolicy?: 'AlwaysAllow';
  /** The indexes of the apps that it selects. */
  readonly apps: readonly number[];
}

export interface App {
  /** A `Cache` is an operator's own kind, and a `Pod` has no controller. */
  readonly kind: 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'Cache' | 'Pod';
  readonly replicas: number;
  readonly cpu: number;
  readonly rule?: Rule | undefined;
  /** The last two give each pod a volume that is tied to a node, or to its zone. */
  readonly volume?: 'emptyDir' | 'local' | 'zonal' | undefined;
  /** `one`: a pod is not ready, and its replacement will be. `all`: none ever is. */
  readonly unready?: 'one' | 'all' | undefined;
  readonly isParallel?: boolean | undefined;
  /** Its pods have a higher priority, and preempt. */
  readonly isUrgent?: boolean | undefined;
}

export interface RehearsalTrial {
  readonly nodes: readonly DrawnNode[];
  readonly apps: readonly App[];
  readonly budgets: readonly DrawnBudget[];
  readonly holds: boolean;
  /** How many of the nodes are drained, from the first. */
  readonly drained: number;
  /** For a pool. Without it the nodes are drained together, and stay out. */
  readonly atOnce?: number | undefined;
  readonly spare: number;
  /** Once its pods run, a quota allows fewer than there are. */
  readonly isOverQuota?: boolean | undefined;
}

const RULES: Record<Rule, number> = {
  'apart-by-node': 5,
  'apart-by-zone': 2,
  'spread-by-node': 3,
  'spread-by-zone': 3,
  'spread-over-open-zones': 2,
  'beside-first-app': 2,
  'in-zone-of-first-app': 2,
  'in-first-zone': 2,
  'on-dedicated': 2,
  'tolerates-dedicated': 2,
  'tolerates-all': 1,
  'host-port': 2,
};

function drawApp(random: Random, nodes: readonly Omit<DrawnNode, 'cpu'>[]): App {
  const kind = random.weighted({ Deployment: 16, StatefulSet: 6, Cache: 2, Pod: 1 });
  const drawn = random.chance(50) ? random.weighted(RULES) : undefined;
  const rule = drawn === 'on-dedicated' && !nodes.some(({ isDedicated }) => isDedicated) ? undefined : drawn;
  const most = rule === 'apart-by-zone' ? new Set(nodes.map(({ zone }) => zone)).size : nodes.length;
  const replicas = kind === 'Pod' ? 1 : Math.min(random.pick([1, 2, 2, 2, 3, 3, 4, 5]), most);
  const takesClaims = kind === 'StatefulSet' || (kind === 'Deployment' && replicas === 1);
  const claim = takesClaims && random.chance(40) ? random.pick(['zonal', 'zonal', 'local']) : undefined;
  return {
    kind,
    replicas,
    cpu: random.pick([100, 200, 300, 500, 800]),
    rule,
    volume: claim ?? (random.chance(10) ? 'emptyDir' : undefined),
    unready: random.chance(8) ? random.pick(['one', 'one', 'all']) : undefined,
    isParallel: kind === 'StatefulSet' ? random.chance(50) : undefined,
    isUrgent: random.chance(10) || undefined,
  };
}

function drawBudget(random: Random, { replicas }: App, apps: readonly number[]): DrawnBudget {
  const usual = [{ maxUnavailable: 1 }, { minAvailable: Math.max(replicas - 1, 1) }, { minAvailable: 1 }];
  const rare = [
    { maxUnavailable: 0 },
    { maxUnavailable: 2 },
    { maxUnavailable: '25%' },
    { minAvailable: '50%' },
    { minAvailable: '80%' },
    { minAvailable: replicas },
  ];
  const policy = random.chance(20) ? ({ unhealthyPodEvictionPolicy: 'AlwaysAllow' } as const) : {};
  return { ...random.pick<object>(random.chance(75) ? usual : rare), ...policy, apps };
}

export function drawTrial(random: Random): RehearsalTrial {
  const zones = ['a', 'b', 'c'].slice(0, random.between(1, 3));
  const sites = Array.from({ length: random.between(3, 12) }, (_, index) => ({
    zone: random.pick(zones),
    ...(index > 0 && random.chance(15) && { isDedicated: true }),
  }));
  const apps = Array.from({ length: random.between(3, 7) }, () => drawApp(random, sites));
  const budgets = apps.flatMap((app, index) => {
    // Now and then a budget takes in the next app too, which may have one of its own.
    const selected = random.chance(6) ? [index, index + 1] : [index];
    return random.chance(app.replicas > 1 ? 60 : 20) ? drawBudget(random, app, selected) : [];
  });
  const agent = random.chance(25) ? random.pick([100, 300]) : 0;

  const open = sites.filter(({ isDedicated }) => !isDedicated).length;
  const share = apps.reduce((sum, { replicas, cpu }) => sum + replicas * cpu, 0) / open;
  const usual = Math.max(share * random.pick([1.2, 1.4, 1.7, 3, 3]), ...apps.map(({ cpu }) => cpu));
  const isPool = random.chance(45);
  return {
    nodes: sites.map((site) => ({
      ...site,
      cpu: agent + Math.ceil((usual * random.pick([1, 1, 1, 1.5])) / 100) * 100,
    })),
    apps: agent ? [...apps, { kind: 'DaemonSet', replicas: 0, cpu: agent, rule: 'tolerates-all' }] : apps,
    budgets,
    holds: random.chance(40),
    drained: isPool ? random.between(2, Math.min(sites.length, 5)) : Math.min(random.between(1, 3), sites.length - 1),
    atOnce: isPool ? random.pick([1, 1, 2, 3]) : undefined,
    spare: random.chance(20) ? random.between(1, 2) : 0,
    // The simulated operator does not try again.
    isOverQuota: (random.chance(6) && apps.every(({ kind }) => kind !== 'Cache')) || undefined,
  };
}
