/** Whatever text a user writes, wherever we read it, `decide` answers with a patch that applies. */
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { decide } from '../../../src/engine/decide.ts';
import { parsePolicy } from '../../../src/policy/parse.ts';
import { BUILT_IN_POLICY } from '../../../src/policy/policy.ts';
import { PolicyError } from '../../../src/policy/policy-error.ts';
import { ASSUMED_FACTS } from '../../../src/rules/rule.ts';
import { PROFILE_NAMES } from '../../../src/rules/shutdown/drain-profiles.ts';
import { ANNOTATIONS, LAST_APPLIED_ANNOTATION, RECORD_ANNOTATION } from '../../../src/workload/names.ts';
import { MAX_MANAGERS, MAX_SELECTOR_LABELS, MalformedObjectError } from '../../../src/workload/shape.ts';
import { design, KINDS, manifestOf, settings } from '../../support/arbitraries.ts';
import { decided, withDefaults } from '../../support/decisions.ts';
import { APPLIER, HOSTILE_POLICY, HOSTILE_SHAPES } from '../../support/hostile.ts';
import { patched } from '../../support/reviews.ts';
import { deployment } from '../../support/workloads.ts';

// biome-ignore format: grouped by the reader that they aim at
const PIECES = [
  'sh', '-c', '/bin/', '--', 'exec ', 'sleep', 'sleep ', 'tini', '-t', 'traefik', 'envoy', ...PROFILE_NAMES,
  '--shutdown-timeout', '--graceful-timeout', 'SHUTDOWN_TIMEOUT', 'DRAIN', 'JAVA_OPTS', 'SPRING_APPLICATION_JSON', '_MS',
  '0', '5', '30', '-1', '1e999', '9'.repeat(400), '.', 's', 'ms', 'm', 'PT', '%', 'Gi', 'NaN',
  'all', 'surge', 'auto', 'app', '__proto__', 'constructor', 'toString', '$(DRAIN)', '$(', '$&', '{seconds}',
  ' ', '=', ',', ';', '"', "'", '\\', '/', '~', '*', '?', '[', '{', '\n', '\0', '\ud800', '😀',
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(''));
const words = fc.array(text, { maxLength: 5 });
const json = fc.oneof(text, fc.constantFrom(null, true, 0, -1, 1.5, 1e21, [], {}, [null], { toString: 0 }));
const optional = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
const annotationKey = fc.oneof(
  fc.constantFrom(...Object.values(ANNOTATIONS), RECORD_ANNOTATION, LAST_APPLIED_ANNOTATION),
  fc.constantFrom('kubectl.kubernetes.io/default-container', 'proxy.istio.io/config', 'ovn.kubernetes.io/ip_pool'),
  fc.constantFrom('config.alpha.linkerd.io/proxy-wait-before-exit-seconds', 'deployment.kubernetes.io/revision'),
  text.map((name) => `steadyroll.dev/${name}`),
);
const annotations = fc.dictionary(annotationKey, text, { maxKeys: 3 });
const spring = json.map((value) => JSON.stringify({ spring: { lifecycle: { 'timeout-per-shutdown-phase': value } } }));

/** Picks one value inside some JSON, and says what takes its place. */
const damage = fc.option(fc.tuple(fc.nat(), json), { freq: 2 });

const write = fc.record({
  design,
  container: optional({
    image: text,
    command: words,
    args: words,
    env: fc.array(fc.record({ name: text, value: fc.oneof(text, spring) }), { maxLength: 3 }),
    lifecycle: words.map((command) => ({ preStop: { exec: { command } } })),
    resources: text.map((cpu) => ({ requests: { cpu } })),
  }),
  annotations,
  templateAnnotations: annotations,
  manager: fc.constantFrom('kubectl', 'helm', 'kubectl-client-side-apply', 'kustomize-controller'),
  damage: fc.record({ record: damage, templateRecord: damage, lastApplied: damage, fields: damage, object: damage }),
});

const slotsOf = (node) =>
  typeof node === 'object' && node ? Object.keys(node).flatMap((key) => [[node, key], ...slotsOf(node[key])]) : [];
const copyOf = (value) => JSON.parse(JSON.stringify(value));

function damaged(value, how) {
  const root = [copyOf(value)];
  const slots = slotsOf(root);
  if (how) Reflect.set(...slots[how[0] % slots.length], how[1]);
  return root[0];
}

function fieldsOf(node) {
  if (Array.isArray(node))
    return Object.fromEntries(node.map((item) => [`k:${JSON.stringify({ name: item.name })}`, fieldsOf(item)]));
  const entries = typeof node === 'object' && node ? Object.entries(node) : [];
  return Object.fromEntries(entries.map(([key, value]) => [`f:${key}`, fieldsOf(value)]));
}

/** `stored` lends its records, so that the damage hits real ones. */
function objectOf(kind, { design, container, annotations, templateAnnotations, manager, damage }, stored) {
  const manifest = copyOf(manifestOf(kind, design));
  Object.assign(manifest.spec.template.spec.containers[0], container);
  const object = withDefaults(manifest);
  const recordOf = (holder, how) => {
    const record = holder?.metadata?.annotations?.[RECORD_ANNOTATION];
    return record?.startsWith?.('{"v"')
      ? { [RECORD_ANNOTATION]: JSON.stringify(damaged(JSON.parse(record), how)) }
      : {};
  };
  const lastApplied = { [LAST_APPLIED_ANNOTATION]: JSON.stringify(damaged(manifest, damage.lastApplied)) };
  const { metadata, spec } = object;
  metadata.annotations = { ...lastApplied, ...recordOf(stored, damage.record), ...annotations };
  spec.template.metadata.annotations = {
    ...recordOf(stored?.spec?.template, damage.templateRecord),
    ...templateAnnotations,
  };
  metadata.managedFields = [
    { manager, operation: 'Apply', fieldsV1: damaged(fieldsOf(manifest), damage.fields) },
    { manager: 'kubectl-client-side-apply', operation: 'Update', fieldsV1: fieldsOf({ spec }) },
  ].slice(manager === 'kubectl-client-side-apply' ? 1 : 0);
  return damaged(object, damage.object) ?? object;
}

function policyOf(defaults, glob) {
  const overrides = [{ match: { images: [glob] }, skip: ['spread'] }];
  try {
    return parsePolicy(JSON.stringify({ defaults, overrides }), 'policy.yaml');
  } catch (error) {
    if (!(error instanceof PolicyError)) throw error;
    return parsePolicy(JSON.stringify({ defaults }), 'policy.yaml');
  }
}

/** The object as it would be stored, or undefined when it is refused as malformed. */
function resultOf(request) {
  try {
    const { patch } = decide({ namespace: 'shop', policy: BUILT_IN_POLICY, facts: ASSUMED_FACTS, ...request });
    return patched(request.object, copyOf(patch));
  } catch (error) {
    if (error instanceof MalformedObjectError) return undefined;
    throw error;
  }
}

it('throws for no text in args, env, hooks, annotations, records, managedFields or globs', () => {
  const numRuns = Number(process.env.FUZZ_RUNS ?? 300);
  const modes = fc.constantFrom('enforce', 'audit', 'withdraw');
  let updates = 0;
  fc.assert(
    fc.property(
      fc.constantFrom(...KINDS),
      write,
      write,
      settings,
      text,
      modes,
      (kind, first, next, defaults, glob, mode) => {
        const policy = policyOf(defaults, glob);
        const stored = resultOf({ source: 'admission', object: objectOf(kind, first), policy });
        const sent = objectOf(kind, next, stored);
        const given = { policy, mode, fieldManager: next.manager };
        for (const source of ['admission', 'file', 'live'])
          for (const object of [sent, stored ?? sent]) resultOf({ ...given, source, object });
        if (!stored) return;
        if (resultOf({ ...given, source: 'admission', object: sent, oldObject: stored })) updates++;
        resultOf({ ...given, source: 'admission', object: stored, oldObject: sent });
        resultOf({ ...given, source: 'admission', object: sent, oldObject: copyOf(sent) });
      },
    ),
    { seed: 1, numRuns },
  );
  expect(updates, 'too few objects got past the check of their shape').toBeGreaterThan(numRuns / 2);
});

it.each(Object.keys(HOSTILE_SHAPES))('decides on %s', (name) => {
  const object = HOSTILE_SHAPES[name](20_000);
  const stored = resultOf({ source: 'admission', object });
  const policy = parsePolicy(HOSTILE_POLICY, 'policy.yaml');
  expect(resultOf({ source: 'admission', object, oldObject: stored, policy, fieldManager: APPLIER })).toBeDefined();
});

it('takes an annotation that cannot be made text, and refuses a manager whose name is none', () => {
  const object = deployment({ annotations: { note: { toString: 0 } } });
  expect(resultOf({ source: 'admission', object })).toBeDefined();
  object.metadata.managedFields = [{ manager: 5 }];
  expect(() => decided(object)).toThrow('metadata.managedFields[0].manager must be a string');
});

it('refuses one manager or selector label past its limit, and names the place', () => {
  const managed = deployment();
  managed.metadata.managedFields = Array(MAX_MANAGERS + 1).fill({});
  expect(() => decided(managed)).toThrow('metadata.managedFields has more than 100 entries');
  const matchLabels = { ...Array(MAX_SELECTOR_LABELS + 1).fill('v') };
  expect(() => decided(deployment({ spec: { selector: { matchLabels } } }))).toThrow(
    'spec.selector.matchLabels has more than 100 entries',
  );
});

it.each([
  ['a shell flag of 1 MB', 'a shell flag of -ccc…1', 1_000_000],
  ['150,000 drain-like args', 'drain-like args', 4_500_000],
])('decides on %s', (_name, shape, bytes) => {
  expect(resultOf({ source: 'admission', object: HOSTILE_SHAPES[shape](bytes) })).toBeDefined();
});
