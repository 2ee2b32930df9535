import { describe, expect, it } from 'vitest';
import { DEPLOYMENT, detachment, holdOn } from '../../../src/engine/hold.ts';
import { fateOf } from '../../../src/guard/leftovers.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { ruleOnEviction } from '../../../src/webhook/evictions/ruling.ts';
import { readWorkload } from '../../../src/workload/workload.ts';
import { deployment } from '../../support/workloads.ts';

const now = 1_000_000;
const ago = (seconds) => now - seconds * 1000;
const ready = (uid, seconds = 60) => ({ uid, name: uid, readySince: ago(seconds) });
const unready = (uid) => ({ uid, trouble: { is: 'unready' } });
const held = (seconds, needs = 1) => ({ ...ready('old'), hold: { deployment: 'web', since: ago(seconds), needs } });
const policy = parsePolicy('defaults: { eviction: { holdSeconds: 90 } }', 'policy.yaml');
const VOLUME = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
const REFUSED = { conditions: [{ type: 'ReplicaFailure', status: 'True' }] };

function ruling({ pod = ready('old'), others = [], spare = [], running, status, wouldLeaveService, ...options }) {
  const workload = readWorkload({ ...deployment({ replicas: 1, ...options }), status }, DEPLOYMENT);
  const around = { namespace: 'shop', policy, facts: ASSUMED_FACTS, now, spare, wouldLeaveService };
  const spec = { ...workload.template.spec, ...running };
  return ruleOnEviction({ ...around, pod, pods: [pod, ...others], deployment: workload, running: { spec } });
}

describe('an eviction', () => {
  it.each([
    ['of the only pod', {}, 'held'],
    ['under a budget that it would meet', { spare: [0] }, 'held'],
    ['of one of three', { replicas: 3, others: [ready('b'), ready('c')] }, 'held'],
    ['of one of four', { replicas: 4 }, 'allowed'],
    ['of a pod that is surplus', { others: [ready('new')] }, 'allowed'],
    ['of a pod that is not ready', { pod: unready('old') }, 'allowed'],
    ['under Recreate', { spec: { strategy: { type: 'Recreate' } } }, 'allowed'],
    ['under maxSurge 0', { spec: { strategy: { rollingUpdate: { maxSurge: '0%' } } } }, 'allowed'],
    ['with surge skipped', { annotations: { 'steadyroll.dev/skip': 'surge' } }, 'allowed'],
    ['with surge set to 0', { annotations: { 'steadyroll.dev/max-surge': '0' } }, 'allowed'],
    ['with a volume that only the running pod has', { running: VOLUME }, 'allowed'],
    ['with that allowed', { running: VOLUME, annotations: { 'steadyroll.dev/allow': 'volumeClaim' } }, 'held'],
    ['under a budget that wants more', { spare: [-1] }, 'allowed'],
    ['under two budgets', { spare: [1, 1] }, 'allowed'],
    ['of a pod that a Service selects by revision', { wouldLeaveService: true }, 'allowed'],
    ['once its replacement is refused', { pod: held(5), status: REFUSED }, 'released'],
    ['while the replacement starts', { pod: held(89), others: [unready('new')] }, 'held'],
    ['as it has just turned ready', { pod: held(9), others: [ready('new', 1)] }, 'held'],
    ['within minReadySeconds', { pod: held(9), others: [ready('new', 4)], spec: { minReadySeconds: 5 } }, 'held'],
    ['beside a pod that was held before it', { pod: held(9), others: [{ ...held(10), uid: 'b' }] }, 'held'],
    ['beside one that was held after it', { pod: held(9), others: [{ ...held(5), uid: 'b' }] }, 'released'],
    ['of the last pod that is not held', { others: [{ ...held(5), uid: 'b' }] }, 'held'],
    ['once it is ready', { pod: held(9), others: [ready('new', 2)] }, 'released'],
    ['after a scale to zero', { pod: held(9), replicas: 0 }, 'released'],
    ['after holdSeconds', { pod: held(90) }, 'expired'],
    ['with a mark from the future', { pod: held(-3600) }, 'expired'],
  ])('%s', (_what, options, result) => expect(ruling(options).result).toBe(result));

  it('lets just one of two pods go that were held in the same instant, when one replacement is ready', () => {
    const [a, b] = ['a', 'b'].map((name) => ({ ...held(9, 2), ...ready(name) }));
    const resultFor = (pod, other) => ruling({ replicas: 2, pod, others: [other, ready('new')] }).result;
    expect([resultFor(a, b), resultFor(b, a)]).toEqual(['released', 'held']);
  });

  it('waits for as many pods as were ready, and says for how long', () => {
    expect(ruling({ replicas: 3, others: [ready('b'), unready('c')] }).hold.needs).toBe(2);
    expect(ruling({ pod: held(30) }).message).toMatch(/0 of the 1 ready.*Waiting 60s more at most/);
  });
});

describe('the mark on a held pod', () => {
  const owner = (kind) => [{ apiVersion: 'apps/v1', kind, name: 'web', uid: 'u', controller: true }];
  const hold = { deployment: 'web', since: now, needs: 2, revision: '3' };
  const { metadata } = detachment({ metadata: { ownerReferences: owner('ReplicaSet') } }, owner('Deployment')[0], hold);

  it('is stored in this form', () => {
    expect(metadata.annotations['steadyroll.dev/hold']).toBe(
      '{"v":1,"deployment":"web","since":"1970-01-01T00:16:40.000Z","needs":2,"revision":"3"}',
    );
  });

  it.each([
    ['as written', {}, hold],
    ['on an orphan', { ownerReferences: [] }, hold],
    ['damaged', { annotations: { 'steadyroll.dev/hold': '[' } }, { deployment: 'web', since: 0, needs: 1 }],
    ['made by someone else', { managedFields: [{ manager: 'kubectl-edit' }] }, undefined],
    ['inherited from a template', { ownerReferences: owner('ReplicaSet') }, undefined],
  ])('is read %s', (_what, changes, expected) => {
    expect(holdOn({ metadata: { ...metadata, managedFields: [{ manager: 'steadyroll' }], ...changes } })).toEqual(
      expected,
    );
  });
});

it.each([
  ['with no replacement, however late', {}, [unready('new')], 'stays'],
  ['while its client may come back', {}, [ready('new', 9)], 'stays'],
  ['after that', {}, [ready('new', 10)], 'replaced'],
  ['after its Deployment left it an orphan', undefined, [ready('new')], 'replaced'],
  ['at zero replicas', { desired: 0 }, [], 'unwanted'],
  ['under Recreate', { strategy: 'Recreate' }, [], 'unwanted'],
  ['in a rollout that keeps every pod', { id: '2' }, [unready('new')], 'stays'],
  ['in one that may stop a pod first', { id: '2', maxUnavailable: 1 }, [unready('new')], 'unwanted'],
  ['under that strategy, with no rollout', { maxUnavailable: 1 }, [unready('new')], 'stays'],
  ['after a scale down', { needs: 2 }, [ready('new')], 'unwanted'],
  ['that has just turned unready', { trouble: { is: 'unready', since: ago(9) } }, [], 'stays'],
  ['that stays unready', { trouble: { is: 'unready', since: ago(10) } }, [], 'unwanted'],
])('a held pod %s', (_what, changes, others, fate) => {
  const pod = { ...held(9999, changes?.needs), trouble: changes?.trouble };
  const roll = changes && { desired: 1, id: '1', isObserved: true, ...changes };
  expect(fateOf(pod, { ...pod.hold, revision: '1' }, roll, [pod, ...others], now)).toBe(fate);
});
