/** The whole policy file, also as JSON Schema and as a commented file. What passes the schema is used as written. */

import * as z from 'zod';
import { allowing, choice, optional, text } from '../../rules/schema-parts.ts';
import { isObject, type JsonObject } from '../../workload/json.ts';
import { didYouMean, quote } from '../../workload/wording.ts';
import { POLICY_API_VERSION, POLICY_KIND } from '../policy.ts';
import { OUTLOOKS, RISKS, type RiskCode } from '../risk-codes.ts';
import { BUILT_IN_SETTINGS } from '../settings.ts';
import { kindSchema } from './kinds.ts';
import { matchSchema } from './match.ts';
import { settingsSchema } from './settings.ts';

const CODES = Object.keys(RISKS) as RiskCode[];
const A_CODE = 'a risk code as audit prints it, such as one-replica';

// There are too many codes to list in one line.
const risk = allowing(A_CODE, z.enum(CODES), (value) =>
  typeof value === 'string'
    ? `${quote(value)} is not a known risk${didYouMean(value, CODES)}: it must be ${A_CODE}`
    : undefined,
);

const acceptanceSchema = z.strictObject({
  match: matchSchema.describe('The workloads that may run this risk. Every condition given must hold.'),
  risk: risk.describe("The risk's code."),
  outlook: optional(
    'The worst outlook to accept. Default: the mildest that the code can give.',
    choice(OUTLOOKS.filter((outlook) => outlook !== 'safe')),
  ),
  reason: text('text of up to 500 characters that says why the risk is accepted', /\S/, 500).describe(
    'Why. Reports show it.',
  ),
  until: optional(
    'The last day on which it is accepted, in UTC.',
    allowing('a date, such as 2027-06-30', z.iso.date()),
  ),
});

const overrideSchema = z.strictObject({
  match: optional('The workloads that this override is for. Every condition given must hold.', matchSchema),
  ...settingsSchema.shape,
});

export const documentSchema = z.strictObject({
  apiVersion: optional('The version of this format.', choice([POLICY_API_VERSION])),
  kind: optional('What this file is.', choice([POLICY_KIND])),
  defaults: optional('Settings for every workload.', settingsSchema),
  overrides: optional(
    'Each has match {namespaces, kinds, names, labels, images} and any key of defaults. Later ones win.',
    allowing('a list of overrides, each starting with "- match:"', z.array(overrideSchema)),
  ),
  kinds: optional(
    'Custom resources to treat as workloads, each by its group, kind and paths.',
    allowing('a list of kinds, each starting with "- group:"', z.array(kindSchema)),
  ),
  accepted: optional(
    'Known risks that fail no gate. Each has match, risk and reason, and may have outlook and until.',
    allowing('a list of accepted risks, each starting with "- match:"', z.array(acceptanceSchema)),
  ),
});

export type PolicyDocument = z.infer<typeof documentSchema>;

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/**
 * The policy format for editors and for the chart's values. It is draft 7, with no `$ref` and only patterns that Go can
 * read, so that it can be pasted into a schema for Helm 3. Whether the timings add up is beyond it: `parsePolicy` checks that.
 */
export function policyJsonSchema(): JsonSchema {
  return { ...z.toJSONSchema(documentSchema, { target: 'draft-7' }), title: 'steadyroll policy' };
}

function commentedLines(values: JsonObject, schema: JsonSchema, indent: string): string[] {
  return Object.entries(values).flatMap(([key, value]) => {
    const property = schema.properties?.[key] as JsonSchema;
    const comment = `${indent}# ${property.description}`;
    if (isObject(value)) return [comment, `${indent}${key}:`, ...commentedLines(value, property, `${indent}  `)];
    return [comment, `${indent}${key}: ${Array.isArray(value) ? `[${value.join(', ')}]` : value}`];
  });
}

/** The built-in policy as a commented file. Values come from the constants, and comments from the schema. */
export function defaultPolicyText(): string {
  return [
    '# The built-in policy. Every key is optional: keep only those that you change.',
    `apiVersion: ${POLICY_API_VERSION}`,
    `kind: ${POLICY_KIND}`,
    ...commentedLines({ defaults: BUILT_IN_SETTINGS, overrides: [], kinds: [], accepted: [] }, policyJsonSchema(), ''),
    '',
  ].join('\n');
}
