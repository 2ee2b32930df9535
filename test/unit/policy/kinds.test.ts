import { describe, expect, it } from 'vitest';
import { findKind, KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { errorsOf, policyOf } from './helpers.ts';

const webApp = { group: 'example.com', kind: 'WebApp' };
const rowOf = (changes: object) => policyOf({ kinds: [{ ...webApp, ...changes }] }).kinds[0];

describe('a declared kind', () => {
  it('needs only its group and kind, and comes before the known ones', () => {
    expect(policyOf({ kinds: [webApp] }).kinds).toEqual([
      {
        ...webApp,
        resource: 'webapps',
        behavesLike: 'Deployment',
        builtIn: false,
        template: ['spec', 'template'],
        selector: ['spec', 'selector'],
      },
      ...KNOWN_KINDS,
    ]);
  });

  it('has its dotted paths split', () => {
    const strategy = { path: 'spec.roll', typePath: 'spec.roll.type', mustExist: true, unless: ['spec.roll.manual'] };
    expect(rowOf({ template: 'spec.a.pods', replicas: 'spec.size', resource: 'apps', strategy })).toMatchObject({
      resource: 'apps',
      template: ['spec', 'a', 'pods'],
      replicas: ['spec', 'size'],
      strategy: {
        path: ['spec', 'roll'],
        typePath: ['spec', 'roll', 'type'],
        rollingTypes: ['RollingUpdate'],
        mustExist: true,
        unless: [['spec', 'roll', 'manual']],
      },
    });
  });

  it.each([
    ['Proxy', 'proxies'],
    ['Gateway', 'gateways'],
    ['Redis', 'redises'],
    ['Search', 'searches'],
  ])('%s is served as %s', (kind, resource) => {
    expect(rowOf({ kind }).resource).toBe(resource);
  });

  it('can be matched by an override', () => {
    const overrides = [{ match: { kinds: ['WebApp', 'Rollout'] } }];
    expect(errorsOf({ overrides, kinds: [webApp] })).toEqual([]);
    expect(errorsOf({ overrides })).toEqual([expect.stringContaining('"WebApp" is not a known kind')]);
  });

  it("may replace the Rollout's row, or share a name with a built-in kind", () => {
    const { kinds } = policyOf({
      kinds: [
        { group: 'argoproj.io', kind: 'Rollout' },
        { group: 'apps.kruise.io', kind: 'DaemonSet' },
      ],
    });
    expect(findKind(kinds, { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout' })).toBe(kinds[0]);
    expect(findKind(kinds, { apiVersion: 'apps/v1', kind: 'DaemonSet' })?.builtIn).toBe(true);
  });

  it.each([
    [{ group: 'apps', kind: 'Deployment' }, 'group: built-in kinds cannot be declared'],
    [{ group: '', kind: 'ReplicationController' }, 'group: built-in kinds cannot be declared'],
    [{ group: 'example.com/v1' }, 'group: "example.com/v1" is not allowed'],
    [{ group: undefined }, 'group: is missing'],
    ...['Pod', 'ReplicaSet', 'Job', 'CronJob'].map((kind) => [{ kind }, `kind: ${kind} cannot be declared`]),
    [{ resource: '*' }, 'resource: "*" is not allowed'],
    [{ resource: 'webapps/status' }, 'a lower-case plural'],
    [{ behavesLike: 'Job' }, 'Deployment, DaemonSet or StatefulSet'],
    ...[
      'metadata.annotations',
      'spec',
      'spec.',
      'specs.a',
      'spec.__proto__.a',
      'spec.constructor',
      'spec.a.prototype',
      'spec.toString',
      'spec.pods[0]',
      'spec.a/b',
    ].map((template) => [{ template }, 'plain field names under spec']),
    [{ strategy: {} }, 'strategy.path: is missing'],
    [{ strategy: { path: 'spec.a', unless: ['status.b'] } }, 'strategy.unless[0]'],
    [{ strategy: { path: 'spec.a', rollingTypes: ['B'] } }, 'has typePath wherever it has rollingTypes'],
    [{ strategy: { path: 'spec.template.spec' } }, 'strategy.path: must lie outside template (spec.template)'],
    [{ strategy: { path: 'spec.selector' } }, 'strategy.path: must lie outside selector'],
    [{ selector: 'spec.template.metadata.labels' }, 'selector: must lie outside template'],
  ])('is refused with %j', (changes, message) => {
    expect(errorsOf({ kinds: [{ ...webApp, ...changes }] })).toEqual([expect.stringContaining(message)]);
  });

  it.each([
    [['v1'], ['v2'], 0],
    [['v1'], undefined, 0],
    [['v1', 'v2'], ['v2'], 1],
    [undefined, ['v2'], 1],
    [undefined, undefined, 1],
  ])('with versions %j and then %j has %i entries that could never apply', (first, second, count) => {
    expect(
      errorsOf({
        kinds: [
          { ...webApp, versions: first },
          { ...webApp, versions: second },
        ],
      }),
    ).toEqual(Array(count).fill(expect.stringContaining('kinds[1].kind: WebApp.example.com is already declared')));
  });
});
