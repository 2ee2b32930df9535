/** The `match` of an override, or of an accepted risk. */

import * as z from 'zod';
import { allowing, choice, labelKey, optional, someOf, text } from '../../rules/schema-parts.ts';
import {
  LABEL_KEY,
  LABEL_OPERATORS,
  LABEL_VALUE,
  type LabelRequirement,
  parseSelectorText,
  requirementsOf,
} from '../../workload/label-selector.ts';
import type { LabelSelector } from '../../workload/types.ts';
import type { Match } from '../policy.ts';
import { kindName } from './kinds.ts';

export const SELECTOR_KEYS = ['matchLabels', 'matchExpressions'];

const labelValue = text('a label value: up to 63 letters, digits, -, _ or ., with no wildcard', LABEL_VALUE, 63);

const expression = allowing(
  'an expression with values for In and NotIn, and with none for Exists and DoesNotExist',
  z
    .strictObject({
      key: labelKey.describe("The label's key."),
      operator: choice(LABEL_OPERATORS).describe('How the label is compared.'),
      values: optional('For In and NotIn.', allowing('a list of label values', z.array(labelValue))),
    })
    .refine(({ operator, values = [] }) => values.length > 0 === (operator === 'In' || operator === 'NotIn')),
);

const selector = z.strictObject({
  matchLabels: optional(
    'Labels that must all be present.',
    allowing('a map of labels', z.record(labelKey, labelValue)),
  ),
  matchExpressions: optional('Expressions that must all hold.', allowing('a list of expressions', z.array(expression))),
});

const plainKey = labelKey
  .refine((key) => !SELECTOR_KEYS.includes(key))
  .meta({ pattern: LABEL_KEY.source, not: { enum: SELECTOR_KEYS } });

const labels = allowing(
  'a label selector: matchLabels and matchExpressions, a map of labels, or text such as "tier=web,env in (prod,stage)"',
  z.union([
    selector,
    z.record(plainKey, labelValue),
    z.string().refine((line) => parseSelectorText(line) !== undefined),
  ]),
);

export const MAX_GLOB_LENGTH = 512;
export const NAMESPACE_GLOB = /^[a-z0-9*?-]+$/;
export const NAME_GLOB = /^[a-z0-9.*?-]+$/;

// Characters that no name can hold are refused, so a regular expression or a {a,b} set cannot silently match nothing.
const globs = (characters: string, pattern: RegExp) =>
  someOf('globs', text(`a glob of ${characters}, with * and ? as the only wildcards`, pattern, MAX_GLOB_LENGTH));

export const matchSchema = z.strictObject({
  namespaces: optional('Globs for the namespace.', globs('lower-case letters, digits and -', NAMESPACE_GLOB)),
  kinds: optional('Known or declared kinds, such as Deployment.', someOf('kinds', kindName)),
  names: optional("Globs for the workload's name.", globs('lower-case letters, digits, . and -', NAME_GLOB)),
  labels: optional("A label selector for the workload's own labels.", labels),
  namespaceLabels: optional("A label selector for the labels of the workload's namespace.", labels),
  images: optional(
    'Globs for the image of any ordinary container, as it is written. * crosses / and :.',
    globs('the characters of an image name', /^[A-Za-z0-9._:/@+*?-]+$/),
  ),
});

function readSelector(written: z.infer<typeof labels>): LabelRequirement[] | undefined {
  if (typeof written === 'string') return parseSelectorText(written);
  const full = SELECTOR_KEYS.some((key) => key in written) ? written : { matchLabels: written };
  return requirementsOf(full as LabelSelector);
}

export function toMatch({ labels: own, namespaceLabels, ...lists }: z.infer<typeof matchSchema> = {}): Match {
  return {
    ...lists,
    ...(own !== undefined && { labels: readSelector(own) }),
    ...(namespaceLabels !== undefined && { namespaceLabels: readSelector(namespaceLabels) }),
  };
}
