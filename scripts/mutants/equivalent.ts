/** The mutants that change no result, each with the reason. */
const NARROWS = 'it only narrows a type';
const FREES = 'it only frees memory';

export const EQUIVALENT: readonly (readonly [mutant: string, why: string])[] = [
  ["src/guard/decide.ts: 'rejecting' in surge.order -> true", NARROWS],
  ['src/guard/decide.ts: surge.order -> true', 'an order is only closed where there is one'],
  ['src/guard/decide.ts: surge.order -> true', 'an order is only missed where there is one'],
  ['src/guard/remedy.ts: wider !== undefined -> true', NARROWS],
  ["src/guard/shutdown.ts: value.field === 'sleep' -> true", NARROWS],
  ['src/guard/shutdown.ts: grace -> undefined', 'a grace is less neither than itself nor than undefined'],
  ['src/model/fit.ts: affinity.length > 0 -> true', 'nodesWith finds no node for no terms'],
  ['src/model/hold.ts: !terms -> false', NARROWS],
  ['src/model/placement.ts: first -> true', 'its callers give a term'],
  ['src/model/placement.ts: term.namespaceSelector -> true', 'it only saves time'],
  ['src/model/placement.ts: used.requests.pods === 0 -> false', FREES],
  ['src/model/placement.ts: siblings.all.size === 0 -> false', FREES],
  ['src/model/placement.ts: byLabels.size === 0 -> false', FREES],
  ['src/model/placement.ts: counts.size === 0 -> false', FREES],
  ['src/model/state/cluster.ts: siblings?.size === 0 -> false', FREES],
  ['src/model/state/hold-mark.ts: replicaSet -> true', NARROWS],
  ['src/model/state/hold-mark.ts: name -> true', NARROWS],
  ['src/model/state/node.ts: 0 -> false', 'false counts as 0'],
  ['src/model/state/pod.ts: readySince !== undefined -> true', NARROWS],
];
