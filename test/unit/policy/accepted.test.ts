import { describe, expect, it } from 'vitest';
import { acceptancesFor } from '../../../src/policy/match.ts';
import { resolveSettings } from '../../../src/policy/resolve.ts';
import { errorsOf, policyOf, subject } from './helpers.ts';

const ENTRY = { match: '{ names: [web] }', risk: 'one-replica', reason: 'Internal', until: '2027-06-30' };
const written = (changes = {}) =>
  `accepted:\n  - ${Object.entries({ ...ENTRY, ...changes })
    .flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${value}`))
    .join('\n    ')}\n`;

describe('an accepted risk', () => {
  it.each([
    [
      { risk: 'one-replicas' },
      /^policy.yaml:3: accepted\[0\].risk: "one-replicas" is not a known risk.*mean.*one-replica/,
    ],
    [{ risk: undefined }, /^policy.yaml:2: accepted\[0\].risk: is missing/],
    [{ reason: undefined }, /^policy.yaml:2: accepted\[0\].reason: is missing/],
    [{ reason: '" "' }, /^policy.yaml:4: accepted\[0\].reason: /],
    [{ match: undefined }, /^policy.yaml:2: accepted\[0\].match: is missing/],
    [{ outlook: 'safe' }, /^policy.yaml:6: accepted\[0\].outlook: /],
    ...['2027-02-29', '30/06/2027', '2027-6-30', '20270630', '2027-06-30T12:00:00Z'].map((until) => [
      { until },
      /^policy.yaml:5: accepted\[0\].until: .* must be a date, such as 2027-06-30$/,
    ]),
  ])('is refused with %o', (changes, error) => {
    expect(errorsOf(written(changes))).toEqual([expect.stringMatching(error)]);
  });

  it.each([
    ['2027-06-30T23:59:59.999Z', false],
    ['2027-07-01T00:00:00Z', true],
  ])('at %s has expired: %s', (time, isExpired) => {
    expect(acceptancesFor(policyOf(written()), subject(), Date.parse(time))).toMatchObject([{ line: 2, isExpired }]);
  });

  it('is for the workloads that it matches, of any kind', () => {
    const policy = policyOf(written({ match: '{ kinds: [Job] }' }));
    expect(['Job', 'Deployment'].map((kind) => acceptancesFor(policy, subject({ kind }), 0).length)).toEqual([1, 0]);
  });

  it('costs admission neither a look nor a watch of namespaces', () => {
    const policy = policyOf(written({ match: '{ namespaceLabels: env=dev }' }));
    expect(policy.usesNamespaceLabels).toBe(false);
    Object.defineProperty(policy, 'accepted', { get: () => expect.unreachable() });
    expect(resolveSettings(policy, subject()).settings).toEqual(policy.defaults);
  });
});
