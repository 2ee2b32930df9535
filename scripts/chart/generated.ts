/** The files of the chart that come from the program. `npm run generate:chart` writes them, and a test holds them. */

import { POLICY_API_VERSION, POLICY_KIND } from '../../src/policy/policy.ts';
import { BUILT_IN_SETTINGS } from '../../src/policy/settings.ts';
import { autoGraceSeconds, BUDGET_KEYS } from '../../src/rules/shutdown/budget.ts';
import { LIFETIME_LIMITS } from '../../src/webhook/certificates/timing.ts';
import { EVICTION_ROUTE, ROUTES } from '../../src/webhook/server/webhook.ts';
import { DEPLOYMENT, KNOWN_KINDS } from '../../src/workload/kinds.ts';
import {
  DELETION_COST_ANNOTATION,
  GUARD_ANNOTATION,
  GUARD_FIELD_MANAGER,
  HELD_LABEL,
  HOLD_ANNOTATION,
  MODE_LABEL,
  OWN_FIELD_MANAGER,
  RECORD_ANNOTATION,
  SURPLUS_COST,
} from '../../src/workload/names.ts';
import { valuesSchema } from './values-schema.ts';

function programConstants(): object {
  const { shutdown } = BUILT_IN_SETTINGS;
  const { preStopSeconds } = shutdown;
  return {
    policyHeader: { apiVersion: POLICY_API_VERSION, kind: POLICY_KIND },
    modeLabel: MODE_LABEL,
    annotations: { guard: GUARD_ANNOTATION, record: RECORD_ANNOTATION },
    guardComponent: GUARD_FIELD_MANAGER,
    routes: Object.fromEntries(Object.entries(ROUTES).map(([path, mode]) => [mode, path])),
    evictions: {
      route: EVICTION_ROUTE,
      component: OWN_FIELD_MANAGER,
      label: HELD_LABEL,
      annotation: HOLD_ANNOTATION,
      surplus: { annotation: DELETION_COST_ANNOTATION, cost: SURPLUS_COST },
      revisionLabel: DEPLOYMENT.revisionLabel,
    },
    kinds: KNOWN_KINDS.map(({ group, kind, resource, versions }) => ({ group, kind, resource, versions })),
    budgetKeys: BUDGET_KEYS,
    budget: Object.fromEntries(BUDGET_KEYS.map((key) => [key, shutdown[key]])),
    lifetimes: LIFETIME_LIMITS,
    ownShutdown: { preStopSeconds, graceSeconds: autoGraceSeconds(shutdown, preStopSeconds, false) },
  };
}

export function generatedChartFiles(): Record<string, string> {
  const text = (content: object): string => `${JSON.stringify(content, null, 2)}\n`;
  return { 'program.json': text(programConstants()), 'values.schema.json': text(valuesSchema()) };
}
