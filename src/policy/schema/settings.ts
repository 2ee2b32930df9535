/** The keys of `defaults`, which every override has too. Each rule brings its own section. */
import * as z from 'zod';
import { ALLOWABLE_HAZARDS, RULE_NAMES, RULES, type RuleName } from '../../rules/rules.ts';
import * as parts from '../../rules/schema-parts.ts';
import { HOST_PORT_REFUSAL } from '../../rules/surge/hazards.ts';
import { oneOf } from '../../workload/wording.ts';
import type { SettingsLayer } from '../settings.ts';

const { allowing, choice, flag, optional, wholeNumber } = parts;

const sections = Object.fromEntries<unknown>(
  RULES.map(({ name, summary, keys }) => [name, optional(summary, z.strictObject({ ...keys(parts) }))]),
) as { [Name in RuleName]: z.ZodOptional<z.ZodType<SettingsLayer[Name]>> };

const hazard = choice(ALLOWABLE_HAZARDS, (value) => (value === 'hostPort' ? HOST_PORT_REFUSAL : undefined));

export const settingsSchema = z.strictObject({
  target: optional(
    'workload edits the pod template. pod leaves the workload alone and edits each Pod as it is created.',
    choice(['workload', 'pod']),
  ),
  skip: optional(
    `Rules to leave out: all, or a list of ${RULE_NAMES.join(', ')}.`,
    allowing(
      `all, or a list of ${oneOf(RULE_NAMES)}`,
      z.union([z.literal('all'), z.array(choice([...RULE_NAMES, 'all']))]),
    ),
  ),
  allow: optional(
    `Hazards to accept: ${ALLOWABLE_HAZARDS.join(', ')}.`,
    allowing(`a list of ${oneOf(ALLOWABLE_HAZARDS)}`, z.array(hazard)),
  ),
  assumeOmitted: optional(
    "kubectl create and Helm 3 do not show who wrote a value. true: one at Kubernetes' default counts as omitted. false: as the owner's.",
    flag,
  ),
  ...sections,
  guard: optional(
    'When the guard changes a surge that steadyroll added, because it has stalled a roll.',
    z.strictObject({
      stalledSeconds: optional(
        'How long a roll may make no progress, and a new pod wait to be placed or started. With 0 the guard only reports.',
        wholeNumber(0),
      ),
      unreadySeconds: optional(
        'How long a new pod may run and not be ready. With 0 the guard never acts on that.',
        wholeNumber(0),
      ),
      drainBlockedSeconds: optional(
        'How long a node may be cordoned or marked for removal before the guard reports what blocks its drain.',
        wholeNumber(1),
      ),
      widenBy: optional(
        'How many stuck nodes of a DaemonSet, or stuck pods of a Deployment, the guard may widen a roll past.',
        wholeNumber(0),
      ),
    }),
  ),
  eviction: optional(
    "Start a Deployment's replacement pod before an eviction goes ahead.",
    z.strictObject({
      holdSeconds: optional(
        'How long an eviction may wait for the replacement. 0 is off, and 90 suits most clusters.',
        wholeNumber(0),
      ),
      handBackSeconds: optional(
        'A held pod goes back to its ReplicaSet when no client has asked to evict it for this long.',
        wholeNumber(1),
      ),
      maxReplicas: optional('A Deployment with more replicas can spare a pod, and is not held.', wholeNumber(1)),
    }),
  ),
});

export type WrittenSettings = z.infer<typeof settingsSchema>;
