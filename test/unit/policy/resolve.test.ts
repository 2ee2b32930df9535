import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileGlob } from '../../../src/policy/glob.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { MAX_CACHED_RESOLUTIONS, resolveSettings } from '../../../src/policy/resolve.ts';
import { budgetConflict } from '../../../src/rules/shutdown/budget.ts';
import { errorsOf, policyOf, resolve, subject } from './helpers.ts';

const run = { seed: 1, numRuns: 300 };
const wordOf = (alphabet: string, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...alphabet), minLength: 1, maxLength });

describe('merging', () => {
  it('lays matching overrides over the defaults in file order: maps by key, lists and drain whole', () => {
    const { settings, overrides } = resolve(`
defaults:
  allow: [quota]
  surge: { largePod: { cpu: 4 } }
  shutdown: { stopSeconds: 1, drain: { env: A, containers: [a] } }
overrides:
  - match: { names: [web] }
    allow: [device]
    surge: { deployment: 1, largePod: { memory: 8Gi } }
  - match: { names: [other] }
    target: pod
  - surge: { deployment: 2 }
    shutdown: { drain: { profile: uvicorn } }`);
    expect(overrides).toEqual([
      { index: 0, line: 7 },
      { index: 2, line: 12 },
    ]);
    expect(settings).toMatchObject({
      target: 'workload',
      allow: ['device'],
      surge: { daemonSet: 1, deployment: 2, largePod: { cpu: 4, memory: '8Gi' } },
      shutdown: { stopSeconds: 1 },
    });
    expect(settings.shutdown.drain).toEqual({ profile: 'uvicorn' });
  });

  it("keeps the last override's timings when two clash, and says so", () => {
    const { settings, problems } = resolve(`overrides:
- { skip: [heal], shutdown: { graceSeconds: 300, drain: { env: A } } }
- { shutdown: { maxGraceSeconds: 140 } }
- { target: pod }`);
    expect(settings).toMatchObject({
      skip: ['heal'],
      target: 'pod',
      shutdown: { graceSeconds: 'auto', maxGraceSeconds: 140, drain: { env: 'A' } },
    });
    expect(problems).toEqual([
      expect.stringMatching(/line 3 clashes .* graceSeconds 300 is out of range: it must be from 45 to 140$/),
    ]);
  });

  it('never yields an impossible budget', () => {
    const seconds = fc.integer({ min: 1, max: 60 });
    const grace = fc.integer({ min: 45, max: 200 });
    const timings = fc.oneof(
      fc.record({ graceSeconds: grace }),
      fc.record({ maxGraceSeconds: grace }),
      fc.record({ preStopSeconds: seconds, minDrainSeconds: seconds }),
    );
    fc.assert(
      fc.property(fc.array(timings, { maxLength: 4 }), grace, (layers, annotated) => {
        const source = { overrides: layers.map((shutdown) => ({ shutdown })) };
        fc.pre(errorsOf(source).length === 0);
        const { settings } = resolve(source, { annotations: { 'steadyroll.dev/grace-seconds': `${annotated}` } });
        expect(budgetConflict(settings.shutdown)).toBeUndefined();
      }),
      run,
    );
  });

  it('shares one result among workloads that match alike', () => {
    const policy = policyOf({ overrides: [{ match: { names: ['web-*'] }, target: 'pod' }] });
    const annotations = { 'steadyroll.dev/injected': '{}', team: 'a' };
    expect(resolveSettings(policy, subject({ name: 'web-1', annotations }))).toBe(
      resolveSettings(policy, subject({ name: 'web-2' })),
    );
    expect(resolveSettings(BUILT_IN_POLICY, subject({ annotations }))).toBe(
      resolveSettings(BUILT_IN_POLICY, subject()),
    );
  });

  it('forgets results past the bound of its cache, and gives the same again', () => {
    const names = Array.from({ length: MAX_CACHED_RESOLUTIONS + 1 }, (_, i) => `web-${i}`);
    const policy = policyOf({
      overrides: names.map((name, i) => ({ match: { names: [name] }, spread: { minReplicas: i } })),
    });
    const results = names.map((name) => resolveSettings(policy, subject({ name })));
    expect(results.map(({ settings }) => settings.spread.minReplicas)).toEqual([...names.keys()]);
    const again = resolveSettings(policy, subject({ name: 'web-0' }));
    expect(again).toEqual(results[0]);
    expect(again).not.toBe(results[0]);
  });
});

describe('matching', () => {
  const labels = { tier: 'web', env: 'prod', empty: '' };
  it.each([
    [{}, true],
    [{ namespaces: ['a', 'sh?p'] }, true],
    [{ namespaces: ['sho'] }, false],
    [{ namespaces: ['shop'], names: ['api'] }, false],
    [{ kinds: ['DaemonSet'] }, false],
    [{ kinds: ['DaemonSet', 'Deployment'], names: ['*'] }, true],
    [{ images: ['example.com/*:1'] }, true],
    [{ images: ['proxy:*'] }, true],
    [{ images: ['example.com/team/app'] }, false],
    [{ images: ['examplexcom/*', 'e.ample.com/*'] }, false],
    [{ labels: { tier: 'web', env: 'prod' } }, true],
    [{ labels: { tier: 'web', env: 'dev' } }, false],
    [{ labels: { matchLabels: { empty: '' } } }, true],
    [{ labels: { matchLabels: { absent: '' } } }, false],
    [{ labels: { matchExpressions: [{ key: 'absent', operator: 'NotIn', values: ['a'] }] } }, true],
    [{ labels: { matchLabels: { tier: 'web' }, matchExpressions: [{ key: 'env', operator: 'DoesNotExist' }] } }, false],
    [{ labels: 'tier == web, env in (stage, prod),!canary,empty,empty=' }, true],
    [{ labels: 'env notin (stage,prod)' }, false],
    [{ labels: 'tier!=web' }, false],
    [{ labels: 'constructor' }, false],
  ])('%j: %s', (match, expected) => {
    const images = ['example.com/team/app:1', 'proxy:2'];
    expect(resolve({ overrides: [{ match }] }, { labels, images }).overrides.length === 1).toBe(expected);
  });

  it('reads a glob as the same regular expression would', () => {
    fc.assert(
      fc.property(wordOf('ab*?', 7), wordOf('ab', 7), (glob, text) => {
        const pattern = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`);
        expect(compileGlob(glob)(text)).toBe(pattern.test(text));
      }),
      { ...run, numRuns: 5000 },
    );
  });

  it('answers a glob that a backtracking matcher never would', () => {
    expect(compileGlob(`${'*a'.repeat(100)}*b*`)('a'.repeat(100_000))).toBe(false);
  });
});
