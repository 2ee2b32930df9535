/** A write under review: withdraw our values, compare what is left with what was there, and plan only what is new. */

import { holds, inTemplate } from '../fields/fields.ts';
import { finding } from '../rules/finding.ts';
import type { Injection } from '../rules/rules.ts';
import type { Workload } from '../workload/workload.ts';
import { type Authorship, readAuthorship, type Update } from './authorship.ts';
import { readUpdateAuthorship, unmerge } from './claims.ts';
import type { DecisionRequest, Draft } from './decision.ts';
import { findCollisions, planFindings, sameValues, UNREADABLE_RECORD } from './findings.ts';
import { withOrder } from './guard-order.ts';
import { healUpdate } from './healing.ts';
import { type Plan, planWorkload, ruleInput } from './plan.ts';
import { appliesExport, asExport, readEvidence, readStored } from './read-evidence.ts';
import { type Comparison, compare } from './revision.ts';
import { readRollback } from './rollback.ts';
import { annotatesSurge, type Scope } from './scope.ts';
import { firstRecordText, nextRecordText, objectToStore, type Settled, settlePlan } from './store.ts';
import { settleStrategy } from './strategy.ts';
import { isRestore, readWrite } from './write.ts';

const AS_STORED = finding(
  'restored-as-stored',
  'a restored workload stays as it was stored, so that no rollout starts',
);

/** It may bring our values along: as an export, as a copy, or as our own answer on reinvocation. */
export function admitCreate(request: DecisionRequest, workload: Workload, scope: Scope): Draft {
  const { settings } = scope.resolution;
  const evidence = Object.assign(readEvidence(workload), { mayBeCopy: true });
  const authorship = readAuthorship(evidence, request.policy, []);
  const planned = planWorkload(ruleInput(request, authorship, settings), scope, authorship, authorship.ours);
  if (isRestore(evidence, request.fieldManager)) {
    const { ours } = authorship;
    const result = objectToStore(authorship, { template: evidence.template, ours }, evidence.recordText);
    return { result, findings: [AS_STORED, ...planFindings(planned, ours, ours, request.mode)] };
  }
  const settled = settlePlan(authorship.authored, planned, evidence);

  const findings = planFindings(planned, authorship.ours, settled.ours);
  if (evidence.unreadable) findings.push(UNREADABLE_RECORD);
  // An export whose values are all the owner's now is stored as sent, records too, or its applier would see drift.
  else if (authorship.ours.length === 0 && settled.ours.length === 0) return { result: evidence.object, findings };
  return { result: objectToStore(authorship, settled, firstRecordText(authorship, settled)), findings };
}

const RESTORED = finding('revision-restored', 'rollback: the template is exactly as it was in that revision');

export function admitUpdate(request: DecisionRequest, workload: Workload, oldWorkload: Workload, scope: Scope): Draft {
  const { policy } = request;
  const { settings } = scope.resolution;
  const sent = readUpdate(request, workload, oldWorkload);
  const { incoming: evidence, old, before } = sent;
  const healed = healUpdate(sent, scope.skip.includes('heal') ? undefined : settings.heal);
  const read: Update = { ...sent, incoming: healed.incoming };

  const withdrawn = readUpdateAuthorship(read, policy);
  const comparison = compare(read, withdrawn);
  const authorship =
    comparison.is === 'stored' ? readRollback(read, withdrawn, comparison.revision, policy) : withdrawn;
  const update: Update = { ...read, incoming: authorship.evidence };
  const running = comparison.is === 'unchanged' ? undefined : before.authored.template;
  const input = Object.assign(ruleInput(request, authorship, settings), { running });
  const asksForStrategy =
    running !== undefined || sent.write.asksForStrategy || annotatesSurge(request, workload, oldWorkload, scope);
  const plan = planWorkload(input, scope, authorship, before.ours);
  if (
    scope.keepsAsSent &&
    healed.incoming === evidence &&
    !withdrawn.merged &&
    sameValues(plan.values, authorship.ours)
  )
    return { result: workload.object, findings: planFindings(plan, plan.values, plan.values) };
  const { values, planned, order } = settleStrategy(update, authorship, plan, asksForStrategy);
  const settled = settle(update, authorship, comparison, planned, values);
  const recordText = needsNoRecord(update, scope, settled)
    ? undefined
    : nextRecordText(update, authorship, comparison, settled);

  const findings = [...healed.findings, ...planFindings(planned, before.ours, settled.ours, request.mode)];
  if (comparison.is === 'stored' || comparison.is === 'remembered') findings.push(RESTORED);
  if (evidence.unreadable || old.unreadable) findings.push(UNREADABLE_RECORD);
  if (request.mode === 'audit' && comparison.is !== 'stored') {
    findings.unshift(
      ...findCollisions(healed.incoming === evidence ? withdrawn : readUpdateAuthorship(sent, policy), planned),
    );
  }
  return { result: withOrder(objectToStore(authorship, settled, recordText, before.ours), order), findings };
}

function readUpdate({ policy, fieldManager }: DecisionRequest, workload: Workload, oldWorkload: Workload): Update {
  const old = readStored(oldWorkload);
  const before = readAuthorship(old, policy, old.record.history);
  const asSent = readEvidence(workload, old);
  // An export that came from elsewhere is the owner's manifest, values and all.
  const exportsInPlace = old.isExport || (before.ours.length > 0 && !appliesExport(old));
  const incoming = exportsInPlace ? asExport(asSent) : asSent;
  const write = readWrite(incoming, old, fieldManager);
  const mayBePruned = incoming.mayBePruned || (write.carriesRecords && !write.sendsManifest && !write.isFromEditor);
  return { incoming: Object.assign(incoming, { mayBePruned }), old, before, write };
}

/** A workload that we leave alone keeps its record only while a rollback could still need it. */
function needsNoRecord({ old, before }: Update, scope: Scope, settled: Settled): boolean {
  if (!scope.handsOff || settled.ours.length > 0) return false;
  return scope.viaPods || (before.given.length === 0 && old.record.history.every(({ given }) => given.length === 0));
}

function settle(
  update: Update,
  authorship: Authorship,
  comparison: Comparison,
  planned: Plan,
  strategy: readonly Injection[],
): Settled {
  const { incoming, old, before } = update;
  if (comparison.is === 'new') {
    // An entry that was merged with ours while the webhook was away can be parted only now that the pods roll anyway.
    const missed = before.listed.filter((value) => !holds(old, value, old));
    return settlePlan(unmerge(update, authorship.authored, missed), planned, incoming);
  }
  if (comparison.is === 'stored') {
    return { template: incoming.template, ours: [...strategy, ...authorship.ours.filter(inTemplate)] };
  }
  const given = comparison.is === 'remembered' ? comparison.revision.given : before.ours.filter(inTemplate);
  const stillOurs = given.filter((value) => !holds(authorship.authored, value, incoming));
  return { template: comparison.template, ours: [...strategy, ...stillOurs] };
}
