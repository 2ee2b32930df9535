import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BUILT_IN_POLICY, MAX_POLICY_BYTES, MAX_POLICY_DEPTH } from '../../../src/policy/policy.ts';
import { BUILT_IN_SETTINGS } from '../../../src/policy/settings.ts';
import { RULE_NAMES } from '../../../src/rules/rules.ts';
import { drainSeconds, floorSeconds } from '../../../src/rules/shutdown/budget.ts';
import { errorsOf, policyOf } from './helpers.ts';

describe('a valid policy', () => {
  it.each([
    '',
    '# nothing yet\n',
    '---\n',
    '{}',
    'null',
    'apiVersion: steadyroll.dev/v1alpha1\nkind: Policy',
    'defaults:\noverrides:\nkinds:\n',
    'defaults:\n  surge:\n    largePod:\n  shutdown:\n    # graceSeconds: 60\n',
  ])('that says nothing is the built-in one: %j', (text) => {
    expect(policyOf(text)).toEqual(BUILT_IN_POLICY);
  });

  it('changes only the keys that it names', () => {
    expect(policyOf('defaults: { surge: { largePod: { cpu: 500m } } }').defaults).toEqual({
      ...BUILT_IN_SETTINGS,
      surge: { ...BUILT_IN_SETTINGS.surge, largePod: { cpu: '500m', memory: '2Gi' } },
    });
  });

  it.each(['all', '[all]', '[heal, all]'])('reads skip: %s as every rule', (skip) => {
    expect(policyOf(`defaults: { skip: ${skip} }`).defaults.skip).toEqual(RULE_NAMES);
  });

  it('reads 0% as 0', () => {
    expect(policyOf('defaults: { surge: { daemonSet: 0% } }').defaults.surge.daemonSet).toBe(0);
  });

  it('lists each distinct drain once, and knows whether Pods are wanted', () => {
    const drains = [{ env: 'A' }, { profile: 'uvicorn' }, { env: 'A' }, 'none', { env: 'A', containers: ['b'] }];
    const policy = policyOf({ overrides: drains.map((drain) => ({ shutdown: { drain } })) });
    expect(policy.drains).toEqual([{ env: 'A' }, { profile: 'uvicorn' }, { env: 'A', containers: ['b'] }]);
    expect(policy.usesPodTarget).toBe(false);
    expect(policyOf({ overrides: [{ target: 'pod' }] }).usesPodTarget).toBe(true);
    expect(policyOf({ defaults: { target: 'pod' } }).usesPodTarget).toBe(true);
  });

  const clean = 'defaults:\n  skip: [heal]\noverrides:\n  - match: { names: [no] }\n    target: pod\n';
  it.each([
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['a BOM', `\uFEFF${clean}`],
    ['empty documents after it', `${clean}---\n# the end\n---\n`],
    ['no final newline', clean.trimEnd()],
  ])('reads the same with %s', (_, text) => {
    expect(policyOf(text)).toEqual(policyOf(clean));
  });

  it('follows anchors and merges, however many overrides share one', () => {
    const first = '- shutdown: &slow { graceSeconds: 90, stopSeconds: 20 }\n';
    const { overrides } = policyOf(`overrides:\n${first}${'- shutdown: { <<: *slow, stopSeconds: 1 }\n'.repeat(999)}`);
    expect(overrides[999]).toMatchObject({ line: 1001, settings: { shutdown: { graceSeconds: 90, stopSeconds: 1 } } });
  });

  it('lets a key beat a merge below it, and the first of two merged maps the second', () => {
    const bases = '[{ stopSeconds: 2, marginSeconds: 3 }, { marginSeconds: 4 }]';
    const { shutdown } = policyOf(`defaults: { shutdown: { stopSeconds: 1, <<: ${bases} } }`).defaults;
    expect(shutdown).toMatchObject({ stopSeconds: 1, marginSeconds: 3 });
  });

  it('does not count a chain of merges as nesting', () => {
    const links = Array.from({ length: 2 * MAX_POLICY_DEPTH }, (_, i) => `- &o${i + 1} { <<: *o${i} }\n`);
    const { overrides } = policyOf(`overrides:\n- &o0 { target: pod }\n${links.join('')}`);
    expect(overrides.at(-1)?.settings).toEqual({ target: 'pod' });
  });
});

describe('a bad policy', () => {
  it('gets every problem at once, in file order, with line and key', () => {
    const text = [
      'overrides:',
      '  - match: { kinds: [deployment] }',
      '    shutdown:',
      '      graceSeconds: 20',
      'defaults:',
      '  spread:',
      '    zone: never',
      '    zone: always',
      '    maxskew: 2',
    ].join('\n');
    expect(errorsOf(text)).toEqual([
      'policy.yaml:2: overrides[0].match.kinds[0]: "deployment" is not a known kind (did you mean Deployment?): it must be Deployment, DaemonSet, StatefulSet, Rollout or one declared under kinds',
      'policy.yaml:4: overrides[0].shutdown.graceSeconds: 20 is out of range: it must be from 45 to 600 (preStop 5 + stop 10 + margin 15 + minDrain 15 = 45)',
      'policy.yaml:8: defaults.spread.zone: repeats the key at line 7: keep one',
      'policy.yaml:9: defaults.spread.maxskew: unknown key (did you mean maxSkew?): it must be maxSkew, hostname, zone, minReplicas or revisionLabel',
    ]);
  });

  it.each([
    ['target: pods', 'target', 'workload or pod (did you mean pod?)'],
    ['skip: surge', 'skip', 'put it in [ ]'],
    ['skip: [sleep]', 'skip[0]', 'surge, spread, shutdown, heal or all'],
    ['allow: [hostPort]', 'allow[0]', 'hostPort cannot be allowed'],
    ['assumeOmitted: no', 'assumeOmitted', 'true or false'],
    ['graceSeconds: 60', 'graceSeconds', 'it belongs under shutdown'],
    ['__proto__: { target: pod }', '__proto__', 'unknown key'],
    ['surge: 2', 'surge', 'a map with daemonSet, deployment or largePod'],
    ['surge: { daemonSet: 101% }', 'surge.daemonSet', 'from 0% to 100%'],
    ['surge: { daemonSet: -1 }', 'surge.daemonSet', 'from 0 to 100000'],
    ['surge: { deployment: 12.5% }', 'surge.deployment', 'from 0% to 1000%'],
    ['surge: { deployment: "2" }', 'surge.deployment', 'leave out the quotes'],
    ['surge: { largePod: { memory: 2GB } }', 'surge.largePod.memory', 'such as 2Gi'],
    ['spread: { maxSkew: 0 }', 'spread.maxSkew', 'from 1 to 2147483647'],
    ['spread: { maxSkew: 2147483648 }', 'spread.maxSkew', 'from 1 to 2147483647'],
    ['spread: { revisionLabel: a/b/c }', 'spread.revisionLabel', 'a label key'],
    [`spread: { revisionLabel: ${'a'.repeat(254)}/b }`, 'spread.revisionLabel', 'a label key'],
    ['shutdown: { grace_seconds: 60 }', 'shutdown.grace_seconds', 'did you mean graceSeconds?'],
    ['shutdown: { graceSeconds: }', 'shutdown.graceSeconds', 'has no value'],
    ['shutdown: { graceSeconds: 60s }', 'shutdown.graceSeconds', 'auto, or a whole number of seconds'],
    ['shutdown: { graceSeconds: .inf }', 'shutdown.graceSeconds', 'auto, or a whole number of seconds'],
    ['shutdown: { graceSeconds: 1e6 }', 'shutdown.graceSeconds', '1000000 is out of range: it must be from 45 to 600'],
    ['shutdown: { graceSeconds: 0.5 }', 'shutdown.graceSeconds', '0.5 is out of range'],
    ['shutdown: { graceSeconds: 60.5 }', 'shutdown.graceSeconds', 'must be a whole number from 45 to 600'],
    ['shutdown: { minDrainSeconds: 0 }', 'shutdown.minDrainSeconds', 'would let the drain be zero or less'],
    ['shutdown: { marginSeconds: -1 }', 'shutdown.marginSeconds', 'from 0 to'],
    ['shutdown: { maxGraceSeconds: 44 }', 'shutdown.maxGraceSeconds', 'it must be at least 45'],
    [
      'shutdown: { stopSeconds: 590 }',
      'shutdown.stopSeconds',
      'the inherited maxGraceSeconds 600 leaves no valid grace',
    ],
    ['shutdown: { drain: gunicorn }', 'shutdown.drain', '{ profile: NAME }'],
    ['shutdown: { drain: { containers: [a] } }', 'shutdown.drain', 'exactly one of env, arg or profile'],
    ['shutdown: { drain: { env: A, profile: uvicorn } }', 'shutdown.drain', 'exactly one of env, arg or profile'],
    ['shutdown: { drain: { env: A=B } }', 'shutdown.drain.env', 'a variable name'],
    ['shutdown: { drain: { env: 1A } }', 'shutdown.drain.env', 'a variable name'],
    ['shutdown: { drain: { arg: --wait=30 } }', 'shutdown.drain.arg', 'holds {seconds} once'],
    ['shutdown: { drain: { arg: "--wait {seconds}" } }', 'shutdown.drain.arg', 'has no space'],
    ['shutdown: { drain: { arg: "-a{seconds}{seconds}" } }', 'shutdown.drain.arg', 'holds {seconds} once'],
    ['shutdown: { drain: { profile: spring } }', 'shutdown.drain.profile', 'did you mean spring-boot?'],
    ['heal: { legacyManagers: [3] }', 'heal.legacyManagers[0]', 'put it in quotes'],
  ])('is refused for %s, in the defaults and in an override', (setting, key, advice) => {
    for (const [text, place] of [
      [`defaults:\n  ${setting}`, 'defaults'],
      [`overrides:\n- ${setting}`, 'overrides[0]'],
    ]) {
      const errors = errorsOf(text);
      expect(errors).toEqual([expect.stringContaining(`policy.yaml:2: ${place}.${key}: `)]);
      expect(errors[0]).toContain(advice);
    }
  });

  it.each([
    ['', 'match: has no value'],
    ['{ namespaces: }', 'namespaces: has no value'],
    ['{ namespaces: [] }', 'namespaces: an empty list is not allowed'],
    ['{ namespace: [a] }', 'did you mean namespaces?'],
    ['{ namespaces: ["team-{a,b}"] }', '* and ? as the only wildcards'],
    ['{ names: ["^web.*$"] }', '* and ? as the only wildcards'],
    ['{ namespaces: [*-prod] }', 'a glob that starts with * needs quotes'],
    ['{ namespaces: [!kube-system ] }', 'a value that starts with ! needs quotes'],
    ['{ kinds: [Job] }', '"Job" is not a known kind'],
    ['{ labels: { version: 1.10 } }', 'put it in quotes'],
    ['{ labels: { app: "web-*" } }', 'with no wildcard'],
    ['{ labels: { matchLabels: a } }', 'a map of labels'],
    ['{ labels: { matchLabel: { a: b } } }', 'did you mean matchLabels?'],
    ['{ labels: { matchLabels: { a: b }, tier: web } }', 'labels.tier: unknown key'],
    ['{ labels: { matchExpressions: [{ key: a, operator: In }] } }', 'values for In and NotIn'],
    ['{ labels: { matchExpressions: [{ key: a, operator: Exists, values: [b] }] } }', 'none for Exists'],
    ['{ labels: { matchExpressions: [{ operator: Exists }] } }', 'key: is missing'],
    ...['', 'a in (b', 'a=b,', 'a b', 'a>1', 'a in ()'].map((text) => [`{ labels: "${text}" }`, 'a label selector']),
  ])('is refused for match: %s', (match, advice) => {
    expect(errorsOf(`overrides:\n- match: ${match}`)).toEqual([expect.stringContaining(advice)]);
  });

  it('checks an override on top of the defaults, and blames a key that the override wrote', () => {
    const defaults = { shutdown: { graceSeconds: 50, maxGraceSeconds: 900 } };
    expect(errorsOf({ defaults, overrides: [{ shutdown: { graceSeconds: 900 } }] })).toEqual([]);
    expect(errorsOf({ defaults, overrides: [{ shutdown: { preStopSeconds: 20 } }] })).toEqual([
      expect.stringContaining(
        'preStopSeconds: with 20 here, the inherited graceSeconds 50 is out of range: it must be from 60 to 900',
      ),
    ]);
  });

  it('does not repeat a fault of the defaults for each override', () => {
    const overrides = [{ skip: 'all' }, { shutdown: { stopSeconds: 5 } }];
    expect(errorsOf({ defaults: { shutdown: { graceSeconds: 10 } }, overrides })).toHaveLength(1);
  });

  it.each([
    ['defaults:\n\tskip: all', /^policy.yaml:2: not valid YAML: a tab indents/],
    [
      'defaults:\n  shutdown:\n    stopSeconds: 1\n\t\tmarginSeconds: 1',
      /^policy.yaml:4: not valid YAML: a tab indents/,
    ],
    ['kind:\u00a0Policy\ndefaults: {}', /^policy.yaml:1: not valid YAML: .*no-break space/],
    ['defaults: !!pairs\n- a', /^policy.yaml:1: not valid YAML: Unresolved tag/],
    ['defaults:\n  skip: [a\n', /not valid YAML/],
    ['defaults: {}\n---\noverrides: []', /^policy.yaml:3: a second YAML document/],
    ['defaults:\n  skip: {{ .Values.skip }}', /^policy.yaml:2: defaults.skip: .*template that was not rendered/],
    ['- match: {}', /^policy.yaml:1: a list is not allowed: it must be a map with apiVersion/],
    ['defaults: &loop\n  surge: *loop', /^policy.yaml:2: .*no anchor before it/],
    ['kind: ConfigMap', /"ConfigMap" is not allowed: it must be Policy/],
  ])('names the place in %j', (text, message) => {
    expect(errorsOf(text)[0]).toMatch(message);
  });

  it("shows the user's text short and harmless", () => {
    const errors = errorsOf({ 'a\n\u001b[2J': 1, defaults: { target: 'x'.repeat(5000) } });
    expect(errors).toHaveLength(2);
    for (const line of errors) expect(line).toMatch(/^[ -~]{1,160}$/);
  });
});

describe('limits', () => {
  it('refuses a file past the size, and takes one at it', () => {
    expect(errorsOf('#'.repeat(MAX_POLICY_BYTES))).toEqual([]);
    expect(errorsOf('#'.repeat(MAX_POLICY_BYTES + 1))).toEqual([
      'policy.yaml:1: the file is larger than the limit of 1 MiB',
    ]);
  });

  it.each(['[', '{a: ', '- ', '? '])('refuses endless nesting by %j', (opening) => {
    expect(errorsOf(opening.repeat(100_000))).toEqual(['policy.yaml:1: nested deeper than the limit of 32 levels']);
  });

  it('draws the line at the stated depth', () => {
    const nested = (depth: number) => errorsOf(`${'['.repeat(depth)}1${']'.repeat(depth)}`).join();
    expect(nested(MAX_POLICY_DEPTH)).not.toContain('nested deeper');
    expect(nested(MAX_POLICY_DEPTH + 1)).toContain('nested deeper');
  });

  it('refuses aliases that multiply', () => {
    const levels = Array.from({ length: 30 }, (_, i) => `k${i + 1}: &k${i + 1} [${`*k${i}, `.repeat(9)}]`);
    expect(errorsOf(['k0: &k0 x', ...levels].join('\n'))).toEqual([expect.stringContaining('limit of 200000 values')]);
  });

  it('refuses aliases that multiply a long text', () => {
    const text = `overrides:\n- &a { match: { labels: "${'a,'.repeat(200_000)}a" } }\n${'- *a\n'.repeat(50)}`;
    expect(errorsOf(text)).toEqual([expect.stringContaining('limit of 200000 values')]);
  });

  it('cuts a flood of problems short, and says so', () => {
    const errors = errorsOf(Array.from({ length: 5000 }, (_, i) => `key${i}: 1`).join('\n'));
    expect(errors).toHaveLength(201);
    expect(errors.at(-1)).toBe('policy.yaml: and 4800 more problems');
  });
});

describe('any input', () => {
  const run = { seed: 1, numRuns: 500 };

  it('gives a policy or a PolicyError', () => {
    const pieces = [
      'defaults',
      'overrides',
      'kinds',
      'match',
      'labels',
      'shutdown',
      'drain',
      'a',
      '1',
      '<<',
      '&a ',
      '*a',
      '!!set ',
      '!!omap ',
      '!!pairs ',
      '!!binary ',
      '? ',
      ': ',
      ':\n  ',
      '- ',
      '\n',
      '[',
      ']',
      '{',
      '}',
      ', ',
      '"',
      '|\n',
      '---\n',
      '%YAML 1.1\n',
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: 'max' }).map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, (source) => errorsOf(source).every((line) => /^policy\.yaml:\d+: [ -~]+$/.test(line))),
      { ...run, numRuns: 3000 },
    );
  });

  it('is accepted only if its shortest grace leaves a drain', () => {
    const seconds = fc.integer({ min: -2, max: 30 });
    const grace = fc.integer({ min: 0, max: 150 });
    const timings = fc.record(
      {
        graceSeconds: grace,
        maxGraceSeconds: grace,
        preStopSeconds: seconds,
        stopSeconds: seconds,
        marginSeconds: seconds,
        minDrainSeconds: seconds,
      },
      { requiredKeys: [] },
    );
    fc.assert(
      fc.property(timings, (written) => {
        fc.pre(errorsOf({ defaults: { shutdown: written } }).length === 0);
        const { shutdown } = policyOf({ defaults: { shutdown: written } }).defaults;
        const shortest = shutdown.graceSeconds === 'auto' ? floorSeconds(shutdown) : shutdown.graceSeconds;
        expect(drainSeconds(shutdown, shortest)).toBeGreaterThan(0);
        expect(shortest).toBeLessThanOrEqual(shutdown.maxGraceSeconds);
      }),
      run,
    );
  });
});
