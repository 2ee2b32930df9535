/** A risk that a workload runs. The codes are in `policy/`, since a policy names those that it accepts. */
import { OUTLOOKS, type Outlook, RISKS, type RiskCode } from '../policy/risk-codes.ts';
import type { Patch } from './patch.ts';

export { OUTLOOKS, type Outlook, RISKS, type RiskCode };

export const DISRUPTIONS = ['deploy', 'drain'] as const;
export type Disruption = (typeof DISRUPTIONS)[number];

export interface Remedy {
  /** What to do, in one line that names the field or annotation. */
  readonly summary: string;
  /** To be applied together. The model has done so, and seen the risk go with no graver one coming. */
  readonly patches?: readonly Patch[];
}

export interface Risk {
  readonly code: RiskCode;
  readonly event: Disruption;
  readonly outlook: Outlook;
  /** One line: what will happen, and then the remedy's summary. */
  readonly message: string;
  readonly remedy: Remedy;
  /** It depends on which node the scheduler picks, or on the order of the evictions. The message then says "can". */
  readonly isPossible?: true;
  /** The policy accepts it, so it fails no gate. */
  readonly accepted?: { readonly reason: string; readonly until: string | undefined };
  /** The policy has an entry for it, which has expired or is for a milder outlook. */
  readonly whyNotAccepted?: string;
}

/** A risk before it is filed under a deploy or a drain. */
export type PartialRisk = Omit<Risk, 'event'>;

export function risk(code: RiskCode, fact: string, summary: string, outlook: Outlook = RISKS[code][0]): PartialRisk {
  return { code, outlook, message: `${fact}: ${summary}`, remedy: { summary } };
}

export function gravest(risks: readonly Pick<Risk, 'outlook'>[]): Outlook {
  return OUTLOOKS.findLast((outlook) => risks.some((each) => each.outlook === outlook)) ?? 'safe';
}

/** Some pod stays ready, and it ends. */
export const survives = (outlook: Outlook | undefined): boolean =>
  !outlook || outlook === 'safe' || outlook === 'lossy';
