import { describe, expect, it } from 'vitest';
import { movableSurge } from '../../../src/engine/guard-order.ts';
import { digestOf } from '../../../src/engine/history.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { readWorkload } from '../../../src/workload/workload.ts';
import { admitted, decided, edited, withDefaults } from '../../support/decisions.ts';
import { daemonSet, strategyOf } from '../../support/workloads.ts';
import { kindNamed } from '../objects.ts';

const GUARD = 'steadyroll.dev/guard';
const manifest = withDefaults(daemonSet());
const stored = admitted(manifest).result;
const rollOf = (object) => strategyOf(object).rollingUpdate;
const annotated = (object, text) =>
  edited(object, ({ metadata }) => Object.assign(metadata.annotations, { [GUARD]: text }));
const ordered = (object, order) =>
  admitted(annotated(object, JSON.stringify({ revision: digestOf(object.spec.template), ...order })), {
    oldObject: object,
  });

describe.each([
  [{ maxSurge: 3, widenedBy: 2 }, { maxSurge: 3, maxUnavailable: 0 }, 'surge-widened'],
  [{ yield: true }, { maxSurge: 0, maxUnavailable: 1 }, 'surge-yielded'],
])('the order %j', (order, roll, code) => {
  const { result: moved, codes } = ordered(stored, order);

  it('moves the strategy alone, and says so', () => {
    expect([rollOf(moved), moved.spec.template]).toEqual([roll, stored.spec.template]);
    expect(codes).toContain(code);
    expect(codes).not.toContain('waiting-for-rollout');
    expect(codes).not.toContain('annotation-invalid');
  });

  it('stands through reinvocation, an unrelated write and a replacement by the manifest', () => {
    expect(admitted(moved, { oldObject: stored }).patch).toEqual([]);
    expect(admitted(moved, { oldObject: moved }).patch).toEqual([]);
    expect(admitted(manifest, { oldObject: moved, fieldManager: 'kubectl-replace' }).result).toEqual(moved);
  });

  it('ends with the next rollout, and with revert', () => {
    const next = edited(moved, (_copy, pod) => Object.assign(pod.containers[0], { image: 'app:2' }));
    const { result } = admitted(next, { oldObject: moved });
    expect([rollOf(result), result.metadata.annotations[GUARD]]).toEqual([rollOf(stored), undefined]);
    expect(decided(moved, { source: 'live', mode: 'withdraw' }).result).toEqual(manifest);
  });

  it("never reaches the owner's surge", () => {
    const spec = { updateStrategy: { rollingUpdate: { maxSurge: 2 } } };
    const theirs = admitted(withDefaults(daemonSet({ spec }))).result;
    expect(rollOf(ordered(theirs, order).result)).toEqual({ maxSurge: 2, maxUnavailable: 0 });
  });
});

it.each([
  '{"revision":"another","yield":true}',
  '[',
  '{"rejecting":["a"],"maxUnavailable":102}',
  '{"rejecting":"a","maxUnavailable":2}',
  JSON.stringify({ revision: digestOf(stored.spec.template), maxSurge: -1, widenedBy: 1 }),
])('drops the order %s, which is stale or broken', (text) =>
  expect(admitted(annotated(stored, text), { oldObject: stored }).result).toEqual(stored),
);

const FROM_GUARD = { fieldManager: 'steadyroll-guard' };
const byGuard = (object, order) =>
  admitted(annotated(object, JSON.stringify(order)), { oldObject: object, ...FROM_GUARD });
const withNextImage = (object) => edited(object, (_copy, pod) => Object.assign(pod.containers[0], { image: 'app:2' }));
const surgeOf = (object) => movableSurge(readWorkload(object, kindNamed('DaemonSet')), BUILT_IN_POLICY);
const owners = admitted(
  withDefaults(daemonSet({ spec: { updateStrategy: { rollingUpdate: { maxSurge: 2 } } } })),
).result;
const revision = digestOf(stored.spec.template);
const REJECTING = { rejecting: ['a'], maxUnavailable: 2 };

describe('the order for a node that rejects pods', () => {
  const { result: moved, codes } = byGuard(stored, REJECTING);
  const SUSPENDED = { maxSurge: 0, maxUnavailable: 2 };

  it('takes the surge away, and says so', () => {
    expect([rollOf(moved), moved.spec.template]).toEqual([SUSPENDED, stored.spec.template]);
    expect(codes).toContain('surge-suspended');
    expect(surgeOf(moved)).toMatchObject({ isOurs: true, order: REJECTING, isOrderMissed: false });
  });

  it('stands through reinvocation, an unrelated write and a replacement by the manifest', () => {
    expect(admitted(moved, { oldObject: stored, ...FROM_GUARD }).patch).toEqual([]);
    expect(admitted(moved, { oldObject: moved }).patch).toEqual([]);
    expect(admitted(manifest, { oldObject: moved, fieldManager: 'kubectl-replace' }).result).toEqual(moved);
  });

  it.each([
    ['an edit', moved, 'kubectl-edit'],
    ['a replacement', manifest, 'kubectl-replace'],
  ])('stands through a new template by %s', (_how, object, fieldManager) => {
    const { result } = admitted(withNextImage(object), { oldObject: moved, fieldManager });
    expect([rollOf(result), surgeOf(result).order]).toEqual([SUSPENDED, REJECTING]);
    expect(admitted(result, { oldObject: moved, fieldManager }).patch).toEqual([]);
  });

  it('ends with revert', () => expect(decided(moved, { source: 'live', mode: 'withdraw' }).result).toEqual(manifest));

  it("never reaches the owner's surge", () =>
    expect(rollOf(byGuard(owners, REJECTING).result)).toEqual(rollOf(owners)));
});

describe('the order to lift', () => {
  it.each([REJECTING, { revision, yield: true }, { revision, maxSurge: 3, widenedBy: 2 }])(
    'undoes %j, on reinvocation too',
    (order) => {
      const moved = byGuard(stored, order).result;
      const lifted = byGuard(moved, { lift: true }).result;
      expect(lifted).toEqual(stored);
      expect(admitted(lifted, { oldObject: moved, ...FROM_GUARD }).patch).toEqual([]);
    },
  );

  it("leaves the owner's surge", () => expect(byGuard(owners, { lift: true }).result).toEqual(owners));

  it('is carried out by the next write, if the webhook missed it', () => {
    const missed = annotated(byGuard(stored, REJECTING).result, '{"lift":true}');
    expect(surgeOf(missed).isOrderMissed).toBe(true);
    expect(admitted(missed, { oldObject: missed }).result).toEqual(stored);
  });
});

it.each([
  [`{"revision":"${revision}","maxSurge":3,"widenedBy":2}`, { maxSurge: 3, maxUnavailable: 0 }],
  [`{"revision":"${revision}","yield":true}`, { maxSurge: 0, maxUnavailable: 1 }],
])('honours %s, in the form that 8785b6a stored', (text, roll) => {
  const missed = annotated(stored, text);
  expect(surgeOf(missed)).toMatchObject({ order: JSON.parse(text), isOrderMissed: true });
  const { result } = admitted(missed, { oldObject: missed });
  expect([rollOf(result), surgeOf(result).isOrderMissed]).toEqual([roll, false]);
});
