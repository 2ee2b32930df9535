/** The `kinds` list: custom resources that the user adds to the table of kinds. */
import * as z from 'zod';
import {
  allowing,
  choice,
  flag,
  labelKey,
  MAX_INT32,
  optional,
  someOf,
  text,
  wholeNumber,
} from '../../rules/schema-parts.ts';
import { isEmpty, type Path } from '../../workload/json.ts';
import { BEHAVIOURS, type Kind, type StrategyPaths } from '../../workload/kinds.ts';
import { DNS_LABEL, DOTTED_DNS_NAME } from '../../workload/label-selector.ts';

const BUILT_IN_GROUPS: readonly unknown[] = ['', 'core', 'apps', 'batch', 'extensions'];
/** Editing these creates ReplicaSets without end, or meets a template that is immutable. */
const UNTOUCHABLE_KINDS: readonly unknown[] = ['Pod', 'ReplicaSet', 'Job', 'CronJob'];

export const kindName = text('a kind, such as Deployment or CloneSet', /^[A-Za-z][A-Za-z0-9]*$/, 63);

const declaredKind = allowing(
  'a kind that starts with a capital, such as CloneSet',
  kindName.regex(/^[A-Z]/).refine((kind) => !UNTOUCHABLE_KINDS.includes(kind)),
  (kind) =>
    UNTOUCHABLE_KINDS.includes(kind) ? `${kind} cannot be declared: declare the workload that owns it` : undefined,
);

// Every custom resource's group has a dot, and no group of a built-in workload has one.
const group = allowing(
  "a custom resource's API group, such as apps.kruise.io",
  z.string().max(253, { abort: true }).regex(DOTTED_DNS_NAME),
  (name) =>
    BUILT_IN_GROUPS.includes(name)
      ? "built-in kinds cannot be declared: the group must be a custom resource's, such as apps.kruise.io"
      : undefined,
);

const isPlainField = (segment: string): boolean => !(segment in Object.prototype) && segment !== 'prototype';

const dottedPath = allowing(
  'a dotted path of up to 10 plain field names under spec, such as spec.template',
  z
    .string()
    .regex(/^spec(\.[A-Za-z][A-Za-z0-9_-]{0,62}){1,9}$/)
    .refine((path) => path.split('.').every(isPlainField)),
);

const strategy = allowing(
  'a map that has typePath wherever it has rollingTypes',
  z
    .strictObject({
      path: dottedPath.describe('The map that holds maxSurge and maxUnavailable.'),
      typePath: optional("Where the strategy's name is.", dottedPath),
      rollingTypes: optional(
        'The names at typePath that can surge. Default: RollingUpdate.',
        someOf('strategy names', text("a strategy's name, such as RollingUpdate", /^[!-~]+$/, 63)),
      ),
      mustExist: optional('The presence of the map at path selects the strategy, so it is never created.', flag),
      unless: optional(
        'Paths whose presence means that something else paces the roll.',
        allowing('a list of dotted paths', z.array(dottedPath)),
      ),
      unlessEqual: optional(
        'Like unless, for a field that has one particular value.',
        allowing(
          'a list of maps, each with a path and a value',
          z.array(
            z.strictObject({
              path: dottedPath.describe('The field.'),
              value: text('a word, such as InPlaceOnly', /^[!-~]+$/, 63).describe('Its value.'),
            }),
          ),
        ),
      ),
    })
    .refine(({ typePath, rollingTypes }) => typePath !== undefined || rollingTypes === undefined),
);

const countOrPercent = allowing(
  'a whole number or a percentage, such as 0 or 20%',
  z.union([z.int().min(0).max(MAX_INT32), z.string().regex(/^[0-9]{1,4}%$/)]),
);

const defaults = z.strictObject({
  maxSurge: optional('What is filled in for an omitted maxSurge.', countOrPercent),
  maxUnavailable: optional('What is filled in for an omitted maxUnavailable.', countOrPercent),
  terminationGracePeriodSeconds: optional('What is filled in for an omitted grace period.', wholeNumber(0)),
});

export const kindSchema = z.strictObject({
  group: group.describe('The API group.'),
  kind: declaredKind.describe('The kind.'),
  resource: optional(
    'The name in API paths. Default: the plural of the kind, in lower case.',
    text('a lower-case plural, such as clonesets', DNS_LABEL, 63),
  ),
  versions: optional(
    'The API versions that these paths fit. Default: all.',
    someOf('versions', text('an API version, such as v1beta1', DNS_LABEL, 63)),
  ),
  behavesLike: optional('The built-in kind whose rules apply. Default: Deployment.', choice(BEHAVIOURS)),
  template: optional('Where the pod template is. Default: spec.template.', dottedPath),
  selector: optional('Where the label selector is. Default: spec.selector.', dottedPath),
  replicas: optional('Where the replica count is, for spread.minReplicas.', dottedPath),
  revisionLabel: optional('The pod label that tells one revision from the next.', labelKey),
  strategy: optional('Where the surge goes. Without it the kind gets none.', strategy),
  defaults: optional("What the kind's own webhook or schema fills in. Such a value counts as omitted.", defaults),
});

const split = (path: string): Path => path.split('.');

function pluralOf(kind: string): string {
  const singular = kind.toLowerCase();
  if (/(s|x|z|ch|sh)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}

function toStrategy({
  path,
  typePath,
  rollingTypes = ['RollingUpdate'],
  mustExist,
  unless,
  unlessEqual,
}: z.infer<typeof strategy>): StrategyPaths {
  return {
    path: split(path),
    ...(typePath && { typePath: split(typePath), rollingTypes }),
    ...(mustExist && { mustExist }),
    ...(unless && { unless: unless.map(split) }),
    ...(unlessEqual && { unlessEqual: unlessEqual.map(({ path, value }) => ({ path: split(path), value })) }),
  };
}

export function toKind(written: z.infer<typeof kindSchema>): Kind {
  const {
    template = 'spec.template',
    selector = 'spec.selector',
    replicas,
    strategy: surge,
    defaults: filled = {},
    ...names
  } = written;
  const { terminationGracePeriodSeconds: defaultGrace, ...defaults } = filled;
  return {
    resource: pluralOf(written.kind),
    behavesLike: 'Deployment',
    ...names,
    builtIn: false,
    template: split(template),
    selector: split(selector),
    ...(replicas && { replicas: split(replicas) }),
    ...(surge && { strategy: { ...toStrategy(surge), ...(!isEmpty(defaults) && { defaults }) } }),
    ...(defaultGrace !== undefined && { defaultGrace }),
  };
}
