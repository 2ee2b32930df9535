/** An entry of `accepted`. */
import * as z from 'zod';
import { allowing, choice, optional, text } from '../../rules/schema-parts.ts';
import { didYouMean, quote } from '../../workload/wording.ts';
import { OUTLOOKS, RISKS, type RiskCode } from '../risk-codes.ts';
import { matchSchema } from './match.ts';

const CODES = Object.keys(RISKS) as RiskCode[];
const A_CODE = 'a risk code as audit prints it, such as one-replica';

// There are too many codes to list in one line.
const risk = allowing(A_CODE, z.enum(CODES), (value) =>
  typeof value === 'string'
    ? `${quote(value)} is no known risk${didYouMean(value, CODES)}: it must be ${A_CODE}`
    : undefined,
);

export const acceptanceSchema = z.strictObject({
  match: matchSchema.describe('The workloads that may run this risk. Every condition given must hold.'),
  risk: risk.describe("The risk's code."),
  outlook: optional(
    'The gravest outlook to accept. Default: the mildest that the code can give.',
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
