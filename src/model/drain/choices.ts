/** What Kubernetes leaves to chance in a drain: the order of the pods, and which of the fitting nodes each one gets. */
import type { Placement } from '../placement.ts';
import type { NodeState } from '../state/node.ts';
import type { PodState } from '../state/pod.ts';

export interface Choices {
  order<Item extends { readonly pod: PodState }>(items: Iterable<Item>): Item[];
  pick(nodes: readonly NodeState[], placement: Placement): NodeState | undefined;
  /** Before any other, it takes a node that is being drained, or one that will be and has a sibling. */
  readonly prefersWorstNode: boolean;
  /** Whether the scheduler gets to a replacement before the next pod is evicted. */
  placesAtOnce(): boolean;
  /** Whether a pod turns ready that has never run, or replaces one that is not ready. */
  turnsReady(): boolean;
}

export const WORST_RUN = 1;

/** A gibibyte weighs as much as a quarter of a core, as on most nodes. */
const sizeOf = ({ needs: { requests } }: PodState): number => (requests.cpu ?? 0) + (requests.memory ?? 0) / 2 ** 32;

const share = (used = 0, allocatable = 0): number => used / (allocatable || 1);

function loadOf({ name, allocatable }: NodeState, placement: Placement): number {
  const { requests } = placement.usedOn(name);
  return (
    share(requests.cpu, allocatable.cpu) +
    share(requests.memory, allocatable.memory) +
    share(requests.pods, allocatable.pods)
  );
}

function lowest<Item>(items: readonly Item[], scoreOf: (item: Item) => number): Item | undefined {
  let [best, least] = [items[0], Infinity];
  for (const item of items) {
    const score = scoreOf(item);
    if (score < least) [best, least] = [item, score];
  }
  return best;
}

/**
 * The first is as the scheduler prefers: the emptiest node. The second is the worst that we know, which scatters the small
 * pods before the large ones come. The third packs as well as it can. The rest are random, and the same each time.
 */
export function choicesFor(run: number): Choices {
  let seed = run * 0x9e3779b1;
  const random = (): number => {
    seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0;
    return seed / 2 ** 32;
  };
  const rank = [() => 0, sizeOf, (pod: PodState) => -sizeOf(pod)][run] ?? random;
  const isRandom = run > 2 && run % 2 === 0;
  return {
    order: (items) =>
      [...items]
        .map((item) => ({ item, rank: rank(item.pod) }))
        .sort((left, right) => left.rank - right.rank)
        .map(({ item }) => item),
    pick: (nodes, placement) =>
      lowest(nodes, isRandom ? random : (node) => loadOf(node, placement) * (run === 2 ? -1 : 1)),
    prefersWorstNode: run === WORST_RUN,
    placesAtOnce: () => run > 2 && random() < (run % 3) / 2,
    turnsReady: () => (run > 2 ? random() < 0.5 : run === 2),
  };
}
