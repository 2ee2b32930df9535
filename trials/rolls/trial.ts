/** What a trial of rolls consists of, and how one is drawn. */
import type { KubeObject, WorkloadKind } from '../../test/support/index.ts';
import type { Random } from '../random.ts';

/** A `locking` release is ready only once it is alone on its node. */
export type Quality = 'good' | 'never-ready' | 'no-image' | 'locking';

export type Event =
  /** With `heldAt`, only that many of its pods turn ready before the next event, which so comes in the middle of the roll. */
  | { readonly do: 'deploy'; readonly release: Quality; readonly heldAt?: number }
  | { readonly do: 'roll-back' }
  | { readonly do: 'scale'; readonly to: number }
  /** An annotation on the workload changes again and again, until the next event. */
  | { readonly do: 'edit' }
  | { readonly do: 'turn-unready'; readonly pods: number }
  /** From now on, the `at`-th node to be updated cannot start new pods. */
  | { readonly do: 'wedge' | 'break-pulls'; readonly at: number }
  | { readonly do: 'kill-node' | 'reject-pods' | 'add-node' | 'remove-node' | 'heal-nodes' }
  | { readonly do: 'restart'; readonly program: 'guard' | 'webhook' };

export interface RollTrial {
  readonly kind: WorkloadKind;
  /** Of a DaemonSet, its nodes. */
  readonly replicas: number;
  /** How many more pods the pool has room for. In a DaemonSet's, how many nodes have room for a second. */
  readonly room: number;
  /** The owner's. */
  readonly strategy?: KubeObject;
  readonly budget?: KubeObject;
  readonly quota?: number;
  readonly graceSeconds?: number;
  readonly annotations?: Record<string, string>;
  readonly events: readonly Event[];
}

const rolling = (rollingUpdate: object): KubeObject => ({ type: 'RollingUpdate', rollingUpdate });

const STRATEGIES: Record<WorkloadKind, KubeObject[]> = {
  Deployment: [
    rolling({ maxSurge: 1, maxUnavailable: 0 }),
    rolling({ maxUnavailable: 1 }),
    rolling({ maxSurge: 0 }),
    { type: 'Recreate' },
  ],
  DaemonSet: [rolling({ maxUnavailable: 2 }), rolling({ maxSurge: 1, maxUnavailable: 0 }), { type: 'OnDelete' }],
  StatefulSet: [rolling({ partition: 1 }), { type: 'OnDelete' }],
};

export function drawTrial(random: Random): RollTrial {
  const kind = random.weighted({ Deployment: 9, DaemonSet: 9, StatefulSet: 2 });
  const replicas = random.pick([1, 2, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 7, 8, 9, 10]);
  const roomy = kind === 'DaemonSet' ? replicas : Math.ceil(replicas / 2) + 2;
  const drawnRoom = random.pick([roomy, roomy, roomy, 0, kind === 'DaemonSet' ? replicas - 1 : 1]);
  const strategy = random.chance(15) ? random.pick(STRATEGIES[kind]) : undefined;
  // An owner's surge stops at the first full node on both sides, and the order of the nodes is chance.
  const room = kind === 'DaemonSet' && strategy?.rollingUpdate?.maxSurge && drawnRoom > 0 ? roomy : drawnRoom;
  const budget = random.chance(20) ? random.pick([{ minAvailable: 1 }, { minAvailable: replicas }]) : undefined;
  const quota = random.chance(15) ? replicas + random.pick([0, 0, 1, 3]) : undefined;
  const graceSeconds = random.chance(25) ? random.pick([3, 30, 60]) : undefined;
  const annotations = {
    ...(quota && random.chance(70) && { 'steadyroll.dev/allow': 'quota' }),
    ...(kind === 'DaemonSet' && random.chance(15) && { 'steadyroll.dev/max-surge': '2' }),
  };
  const trial = { kind, replicas, room, strategy, budget, quota, graceSeconds, annotations, events: [] };
  return { ...trial, events: drawEvents(random, trial) };
}

/** Perhaps a mishap, then a deploy, and up to three more events. */
function drawEvents(random: Random, trial: RollTrial): Event[] {
  const events: Event[] = [];
  if (random.chance(60)) events.push(drawMishap(random, trial));
  events.push(drawDeploy(random, trial));
  for (let more = random.between(0, 3); more > 0; more--) {
    const hasSickNode = events.some((event) => ['wedge', 'break-pulls', 'kill-node', 'reject-pods'].includes(event.do));
    const draws = {
      deploy: (): Event => drawDeploy(random, trial),
      rollBack: (): Event => ({ do: 'roll-back' }),
      mishap: (): Event => drawMishap(random, trial),
      resize: (): Event =>
        trial.kind !== 'DaemonSet' && random.chance(70)
          ? { do: 'scale', to: random.between(1, Math.min(trial.replicas + 3, trial.quota ?? 10, 10)) }
          : { do: random.pick(['add-node', 'remove-node']) },
      edit: (): Event => ({ do: 'edit' }),
      heal: (): Event => ({ do: 'heal-nodes' }),
      restart: (): Event => ({ do: 'restart', program: random.pick(['guard', 'webhook']) }),
    };
    const weights = { deploy: 5, rollBack: 3, mishap: 3, resize: 4, edit: 2, heal: hasSickNode ? 5 : 0, restart: 1 };
    events.push(draws[random.weighted(weights)]());
  }
  return events;
}

function drawDeploy(random: Random, { kind, replicas }: RollTrial): Event {
  const release = random.weighted({ good: 12, 'never-ready': 5, 'no-image': 2, locking: kind === 'DaemonSet' ? 1 : 0 });
  const heldAt = random.chance(45) ? random.between(0, release === 'good' ? replicas - 1 : 0) : undefined;
  return { do: 'deploy', release, heldAt };
}

function drawMishap(random: Random, { kind, replicas, strategy }: RollTrial): Event {
  // With a surge of the owner's, both sides are flooded alike, and never come to rest.
  const rejections = kind !== 'DaemonSet' ? 1 : strategy?.rollingUpdate?.maxSurge ? 0 : 3;
  const mishap = random.weighted({
    wedge: 3,
    'break-pulls': 3,
    'turn-unready': 3,
    'kill-node': 2,
    'reject-pods': rejections,
  });
  if (mishap === 'turn-unready') return { do: mishap, pods: random.pick([1, replicas, random.between(1, replicas)]) };
  if (mishap === 'wedge' || mishap === 'break-pulls')
    return { do: mishap, at: random.pick([1, random.between(1, replicas)]) };
  return { do: mishap };
}
