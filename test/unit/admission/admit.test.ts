import { describe, expect, it } from 'vitest';
import { decide } from '../../../src/engine/decide.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { finding } from '../../../src/rules/finding.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { admit } from '../../../src/webhook/admission/admit.ts';
import { MAX_WARNING_CHARACTERS, responseText, warningFor } from '../../../src/webhook/admission/response.ts';
import { parseReview } from '../../../src/webhook/admission/review.ts';
import { MalformedObjectError } from '../../../src/workload/shape.ts';
import { rollout } from '../../support/crds.ts';
import { withDefaults } from '../../support/decisions.ts';
import { reviewOf } from '../../support/reviews.ts';
import { deployment } from '../../support/workloads.ts';

const PATCH = [{ op: 'add', path: '/spec/paused', value: true }];
const POD = { apiVersion: 'v1', kind: 'Pod', metadata: { generateName: 'web-' } };
const throwing = (error) => () => {
  throw error;
};
const mustNotRun = throwing(new Error('asked the engine'));

async function answer({ object = deployment(), request = {}, mode = 'enforce', ...overrides } = {}) {
  const admitter = {
    policy: () => BUILT_IN_POLICY,
    facts: () => ASSUMED_FACTS,
    learnSchema: () => undefined,
    decide: () => ({ patch: PATCH, findings: [finding('grace-set', 'grace 35s')] }),
    decidePod: mustNotRun,
    ...overrides,
  };
  const review = parseReview(JSON.stringify(reviewOf(object, { uid: 'a"b', ...request })));
  const verdict = await admit(review, mode, admitter);
  return { verdict, response: JSON.parse(responseText(review, verdict)).response };
}

describe('admit', () => {
  it('sends the patch with its type, and the codes for the audit log', async () => {
    expect((await answer()).response).toEqual({
      uid: 'a"b',
      allowed: true,
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(PATCH)).toString('base64'),
      auditAnnotations: { mode: 'enforce', result: 'patched', findings: 'grace-set' },
    });
  });

  it('warns in place of patching in audit mode', async () => {
    expect((await answer({ mode: 'audit' })).response).toEqual({
      uid: 'a"b',
      allowed: true,
      warnings: ['steadyroll (audit, not applied): Deployment/web: grace 35s'],
      auditAnnotations: { mode: 'audit', result: 'would-patch', findings: 'grace-set' },
    });
  });

  it.each([
    ['enforce', 'steadyroll: Deployment/web: waiting for the next rollout: surge, spread, sleep, grace'],
    [
      'audit',
      'steadyroll (audit, not applied): Deployment/web: in enforce mode, the next rollout would bring: surge, spread, sleep, grace',
    ],
  ])('says what a write that changes no template leaves undone, in %s mode', async (mode, warning) => {
    const request = { operation: 'UPDATE', oldObject: withDefaults(deployment()) };
    const { response } = await answer({ object: withDefaults(deployment({ replicas: 3 })), request, mode, decide });
    expect(response.warnings).toEqual([warning]);
  });

  it("gives the engine the request's namespace, field manager and old object", async () => {
    const seen = [];
    const request = { operation: 'UPDATE', oldObject: deployment({ replicas: 9 }), options: { fieldManager: 'helm' } };
    await answer({ request, mode: 'withdraw', decide: (given) => seen.push(given) && { patch: [], findings: [] } });
    expect(seen).toMatchObject([
      { namespace: 'shop', fieldManager: 'helm', mode: 'withdraw', oldObject: { spec: { replicas: 9 } } },
    ]);
  });

  it.each([
    ['a delete', { object: null, request: { operation: 'DELETE' } }],
    ['a connect', { request: { operation: 'CONNECT' } }],
    ['a subresource', { request: { subResource: 'status' } }],
    ['a Job', { object: { apiVersion: 'batch/v1', kind: 'Job' } }],
    ['a Pod, when the policy has no pod target', { object: POD }],
    ['an update of a Pod', { object: POD, request: { operation: 'UPDATE' }, policy: () => ({ usesPodTarget: true }) }],
  ])('ignores %s', async (_name, options) => {
    const { verdict, response } = await answer({ decide: mustNotRun, ...options });
    expect(verdict.result).toBe('ignored');
    expect(response).toEqual({ uid: 'a"b', allowed: true });
  });

  const patching = (operation) => ({ decide: () => ({ patch: [operation], findings: [] }) });
  it.each([
    ['no object', { object: 'hunter2' }, 'malformed-object'],
    ['an update with no old object', { request: { operation: 'UPDATE' } }, 'malformed-object'],
    ['a mangled object', { decide: throwing(new MalformedObjectError('spec is no object')) }, 'malformed-object'],
    ['a rule that throws', { decide: throwing(new SyntaxError('"hunter2" is not valid JSON')) }, 'rule-failed'],
    ['a thrown string', { decide: throwing('hunter2') }, 'rule-failed'],
    ['a patch under a missing parent', patching({ op: 'add', path: '/spec/a/b', value: 'hunter2' }), 'bad-patch'],
    ['a patch that removes what is absent', patching({ op: 'remove', path: '/spec/absent' }), 'bad-patch'],
    ['a patch with no value', patching({ op: 'add', path: '/spec/a', value: undefined }), 'bad-patch'],
    ['facts that are yet unknown', { facts: () => undefined }, 'not-ready'],
    ['a failure on a Pod', { object: POD, policy: () => ({ usesPodTarget: true }) }, 'rule-failed'],
  ])('allows the object unchanged after %s, and quotes no value', async (_name, options, reason) => {
    const object = deployment({ container: { env: [{ name: 'PASSWORD', value: 'hunter2' }] } });
    const { verdict, response } = await answer({ object, ...options });
    expect(response).toEqual({
      uid: 'a"b',
      allowed: true,
      auditAnnotations: { mode: 'enforce', result: 'error', error: reason },
    });
    expect(JSON.stringify(verdict)).not.toContain('hunter2');
  });

  it("decides on a custom kind only after its schema's arrival", async () => {
    let facts = ASSUMED_FACTS;
    const learnSchema = async () => {
      await Promise.resolve();
      facts = { ...facts, learnt: true };
    };
    const decide = (request) => ({ patch: request.facts.learnt ? PATCH : [], findings: [] });
    expect((await answer({ object: rollout(), learnSchema, facts: () => facts, decide })).verdict.result).toBe(
      'patched',
    );
  });
});

describe('the warning', () => {
  const WEB = { kind: 'Deployment', name: 'web' };
  const act = finding('sleep-no-room', 'no sleep: raise the grace');
  const routine = [finding('surge-added', 'maxSurge 1: a reason'), finding('surge-quota', 'b')];

  it('shows what the owner should act on, once, and nothing else', () => {
    expect(warningFor(WEB, [...routine, act, act], 'enforce')).toBe(
      'steadyroll: Deployment/web: no sleep: raise the grace',
    );
    expect(warningFor(WEB, routine, 'enforce')).toBeUndefined();
  });

  it('puts the gravest first, and in audit mode the changes last', () => {
    expect(warningFor(WEB, [...routine, act, finding('sleep-no-room', 'broken', 'error')], 'audit')).toBe(
      'steadyroll (audit, not applied): Deployment/web: broken | no sleep: raise the grace | maxSurge 1',
    );
  });

  it('is one line of well-formed text, in which a long name leaves room for the message', () => {
    const findings = [finding('sleep-no-room', 'a\nb\u001b[2J'), finding('sleep-no-room', '😀'.repeat(900))];
    const line = warningFor({ kind: 'Deployment', name: `\n${'n'.repeat(252)}` }, findings, 'enforce');
    expect(line.slice(0, 256)).toMatch(/^steadyroll: Deployment\/\\nn+\.\.\.: a\\nb\\u\{1b\}\[2J \| /);
    expect(line).toMatch(/😀\.\.\.$/u);
  });

  it('stays inside its limit, and says when there is more', () => {
    const many = Array.from({ length: 99 }, (_, i) => finding('sleep-no-room', `${i}`.repeat(30)));
    const line = warningFor(WEB, many, 'audit');
    expect(line.length).toBeLessThanOrEqual(MAX_WARNING_CHARACTERS);
    expect(line).toContain('there is more');
  });
});
