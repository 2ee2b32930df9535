/**
 * spread: replicas prefer different nodes, and different zones where the cluster has them.
 *
 * Appends `ScheduleAnyway` constraints only, so no pod can become unschedulable.
 */

import { isEmpty } from '../workload/json.ts';
import { HOSTNAME_KEY, ZONE_KEY } from '../workload/names.ts';
import { isPinned, podAffinityTerms } from '../workload/pod.ts';
import type { LabelSelector } from '../workload/types.ts';
import { type CodeTable, type Rule, type RuleInput, type Ruling, repeatsApart, schemaLacks } from './rule.ts';
import { claimedVolume } from './surge/hazards.ts';
import { replacesInPlace } from './surge/surge.ts';

/** Its label selector is always the workload's own. */
export interface SpreadInjection {
  readonly field: 'spread';
  readonly topologyKey: string;
  readonly maxSkew: number;
  readonly revisionLabel?: string;
}

const CHOICES = ['auto', 'always', 'never'] as const;
type Choice = (typeof CHOICES)[number];

interface SpreadSettings {
  readonly maxSkew: number;
  readonly hostname: Choice;
  readonly zone: Choice;
  readonly minReplicas: number;
  /** Replaces the kind's own label, for a Deployment whose pods a Rollout makes through `workloadRef`. */
  readonly revisionLabel?: string;
}

// biome-ignore format: a table, one code a line
const CODES = {
  'spread-added': ['changed', 'info', 'A soft spread across nodes was added.'],
  'spread-zone-added': ['changed', 'info', 'A soft spread across zones was added.'],
  'spread-owner-set': ['withheld', 'info', 'The owner has a constraint on that topology key.'],
  'spread-karpenter': ['withheld', 'info', 'Karpenter makes the nodes, and would launch one for each replica to meet a spread across them.'],
  'spread-hostname-disabled': ['withheld', 'info', 'The policy sets `spread.hostname: never`.'],
  'spread-single-pod': ['withheld', 'info', 'Hazard `singlePod`: the workload never runs two pods, and taking a spread out again would be an outage.'],
  'spread-affinity': ['withheld', 'info', 'The owner places pods by affinity or anti-affinity on the hostname.'],
  'spread-pinned': ['withheld', 'info', 'The pods are pinned to one node.'],
  'spread-volume-claim': ['withheld', 'info', 'Hazard `volumeClaim`: replicas that share a volume may have to share a node.'],
  'spread-mixed-zones': ['withheld', 'warning', 'The cluster has several zones, and nodes with no zone label.'],
  'spread-few-replicas': ['withheld', 'info', 'The workload has fewer replicas than `spread.minReplicas`.'],
  'spread-no-selector': ['withheld', 'info', 'The workload has no selector to count its pods by.'],
  'spread-repeated-key': ['withheld', 'info', "The owner's constraints repeat a key, so a merge would reorder them beside ours."],
  'spread-per-node': ['withheld', 'info', 'A DaemonSet already runs one pod on each node.'],
} as const satisfies CodeTable;

type SpreadRuling = Ruling<typeof CODES, SpreadInjection>;

export const spread: Rule<'spread', SpreadSettings, typeof CODES, SpreadInjection> = {
  name: 'spread',
  summary: 'Prefer different nodes and zones for the replicas.',
  defaults: { maxSkew: 1, hostname: 'auto', zone: 'auto', minReplicas: 0 },
  keys: ({ optional, wholeNumber, choice, labelKey }) => ({
    maxSkew: optional('The maxSkew of each constraint.', wholeNumber(1)),
    hostname: optional(
      'Whether to spread across nodes: auto (unless Karpenter makes them), always or never.',
      choice(CHOICES),
    ),
    zone: optional(
      'Whether to spread across zones too: auto (with two or more zones, all nodes labelled), always or never.',
      choice(CHOICES),
    ),
    minReplicas: optional('A workload with fewer replicas gets no spread.', wholeNumber(0)),
    revisionLabel: optional("The pod label that tells revisions apart, in place of the kind's own.", labelKey),
  }),
  codes: CODES,
  hazards: ['singlePod'],
  sectionOf: (kind) => [...kind.template, 'spec', 'topologySpreadConstraints'],
  adds: { purpose: 'Replicas apart, by node and zone', toPods: 'a spread', plan },
};

function plan(input: RuleInput, settings: SpreadSettings): SpreadRuling[] {
  const reason = reasonToWithhold(input, settings);
  if (reason) return [reason];
  // Any constraint turns the scheduler's built-in zone spreading off, so a hostname one must not come alone.
  const byZone = settings.zone === 'always' || (settings.zone === 'auto' && input.facts.zoneCount > 1);
  return (byZone ? [HOSTNAME_KEY, ZONE_KEY] : [HOSTNAME_KEY]).map((key) => spreadOver(key, input, settings));
}

function reasonToWithhold(input: RuleInput, settings: SpreadSettings): SpreadRuling | undefined {
  const { kind, facts, allow, selector, replicas } = input;
  const { spec } = input.template;
  if (kind.behavesLike === 'DaemonSet')
    return { code: 'spread-per-node', message: 'no spread: a DaemonSet already runs one pod on each node' };
  if (isEmpty(selector?.matchLabels ?? {}) && !selector?.matchExpressions?.length) {
    return { code: 'spread-no-selector', message: 'no spread: the workload has no selector to count its pods by' };
  }
  if (replicas < settings.minReplicas) {
    const { minReplicas } = settings;
    return {
      code: 'spread-few-replicas',
      message: `no spread: replicas is ${replicas}, and spread.minReplicas is ${minReplicas}`,
    };
  }
  if (isPinned(spec)) return { code: 'spread-pinned', message: 'no spread: the pods are pinned to one node' };
  if (podAffinityTerms(spec).some((term) => term?.topologyKey === HOSTNAME_KEY)) {
    return { code: 'spread-affinity', message: "no spread: the owner's affinity already places pods by node" };
  }
  if (
    spec.topologySpreadConstraints &&
    repeatsApart(spec.topologySpreadConstraints.map((entry) => entry.topologyKey))
  ) {
    return {
      code: 'spread-repeated-key',
      message: "no spread: the owner's constraints repeat a topologyKey; list those next to each other",
    };
  }
  const volume = kind.behavesLike === 'Deployment' && !allow.includes('volumeClaim') && claimedVolume(spec);
  if (volume) {
    const message = `no spread: volume ${volume.name} may tie the pods to one node (to add it anyway, allow volumeClaim)`;
    return { code: 'spread-volume-claim', message };
  }
  if (!allow.includes('singlePod') && runsSinglePod(input)) {
    const message = 'no spread: it runs one pod, even during a roll (if it will be scaled up, allow singlePod)';
    return { code: 'spread-single-pod', message };
  }
  if (settings.zone === 'auto' && facts.zoneCount > 1 && facts.hasUnzonedNodes) {
    return {
      code: 'spread-mixed-zones',
      message: 'no spread: some nodes have no zone label; label them, or set spread.zone',
    };
  }
  return schemaLacks(input, 'spread');
}

/**
 * A spread would do nothing there, and each restart, such as the one that takes it out again, is an outage. Zero replicas
 * say nothing of how many will run, and a value that goes into the Pod leaves with no restart.
 */
function runsSinglePod(input: RuleInput): boolean {
  return !input.onPod && !!input.kind.replicas && input.replicas === 1 && replacesInPlace(input);
}

function reasonToSkipNodes({ facts }: RuleInput, { hostname }: SpreadSettings): SpreadRuling | undefined {
  if (hostname === 'never') {
    return { code: 'spread-hostname-disabled', message: 'no spread across nodes: spread.hostname is never' };
  }
  if (hostname === 'always' || !facts.hasKarpenter) return undefined;
  // It first treats `ScheduleAnyway` as required, and can always meet it with one more node.
  const message =
    'no spread across nodes: Karpenter would launch a node for each replica; ' +
    'if its preference policy is Ignore, set spread.hostname: always';
  return { code: 'spread-karpenter', message };
}

function spreadOver(topologyKey: string, input: RuleInput, settings: SpreadSettings): SpreadRuling {
  const { spec } = input.template;
  const across = topologyKey === ZONE_KEY ? 'zones' : 'nodes';
  if (spec.topologySpreadConstraints?.some((entry) => entry.topologyKey === topologyKey)) {
    return { code: 'spread-owner-set', message: `no spread across ${across}: the owner's constraint stays` };
  }
  const skipped = topologyKey === HOSTNAME_KEY && reasonToSkipNodes(input, settings);
  if (skipped) return skipped;
  const { maxSkew } = settings;
  const revisionLabel = usableRevisionLabel(input, settings);
  const injection: SpreadInjection = revisionLabel
    ? { field: 'spread', topologyKey, maxSkew, revisionLabel }
    : { field: 'spread', topologyKey, maxSkew };
  const code = topologyKey === ZONE_KEY ? 'spread-zone-added' : 'spread-added';
  return { code, message: `soft spread across ${across}, maxSkew ${maxSkew}`, values: [injection] };
}

/** Without it, the old revision's pods are counted, and the new ones bunch up where those were not. */
function usableRevisionLabel(
  { kind, selector, prunedFields }: RuleInput,
  settings: SpreadSettings,
): string | undefined {
  const label = settings.revisionLabel ?? kind.revisionLabel;
  // The API server rejects a `matchLabelKeys` entry that repeats a key of the selector.
  return label && !selectsOn(selector, label) && !prunedFields?.has('matchLabelKeys') ? label : undefined;
}

function selectsOn(selector: LabelSelector | undefined, key: string): boolean {
  return selector?.matchLabels?.[key] !== undefined || !!selector?.matchExpressions?.some((term) => term.key === key);
}
