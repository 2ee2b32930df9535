/** Holds docs/policy.md to the schema and the constants, in both directions. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, it } from 'vitest';
import * as limits from '../../../src/policy/policy.ts';
import { type JsonSchema, policyJsonSchema } from '../../../src/policy/schema/document.ts';
import { BUILT_IN_SETTINGS } from '../../../src/policy/settings.ts';
import { autoGraceSeconds, floorSeconds } from '../../../src/rules/shutdown/budget.ts';
import { DRAIN_PROFILES } from '../../../src/rules/shutdown/drain-profiles.ts';
import { MAX_SURGE_COUNT, MAX_SURGE_PERCENT } from '../../../src/rules/surge/settings.ts';
import { getIn } from '../../../src/workload/json.ts';
import { ANNOTATIONS } from '../../../src/workload/names.ts';
import { ROOT } from '../../support/paths.ts';
import { errorsOf } from './helpers.ts';

const page = readFileSync(join(ROOT, 'docs/policy.md'), 'utf8');
const schema = policyJsonSchema();

/** The table rows under a heading that start with a name in backticks, by that name. */
function rowsUnder(heading: string): Map<string, string[]> {
  const section = page.split(/^#{2,3} /m).find((text) => text.startsWith(`${heading}\n`)) ?? '';
  const rows = [...section.matchAll(/^\| `([^`]+)` \|(.*)\|$/gm)];
  return new Map(rows.map(([, name, cells]) => [name, cells.split('|').map((cell) => cell.trim())]));
}

const alternatives = (node): JsonSchema[] => [
  node,
  ...[...(node.anyOf ?? []), ...(node.items ? [node.items] : [])].flatMap(alternatives),
];

function keysOf(node, prefix = ''): [string, JsonSchema][] {
  return alternatives(node).flatMap(({ properties = {} }) =>
    Object.entries(properties).flatMap(([key, child]) => [[prefix + key, child], ...keysOf(child, `${prefix}${key}.`)]),
  );
}

const { defaults, overrides, kinds } = schema.properties;
const sections = {
  Settings: keysOf(defaults).filter(([, node]) => !node.properties),
  Matching: keysOf(overrides.items.properties.match, 'match.').filter(([key]) => key.split('.').length === 2),
  'Top level': keysOf(schema).filter(([key]) => !key.includes('.')),
};

describe('the policy reference', () => {
  it.each(Object.entries(sections))(
    'lists under %s exactly the keys of the schema, with their choices',
    (heading, keys) => {
      const rows = rowsUnder(heading);
      expect([...rows.keys()].sort()).toEqual(keys.map(([key]) => key).sort());
      for (const [key, node] of keys.filter(([name]) => !/^(overrides|kinds|match\..*)$/.test(name))) {
        const choices = alternatives(node).flatMap((option) => option.enum ?? option.const ?? []);
        for (const choice of choices) expect(rows.get(key).join(' '), key).toContain(`\`${choice}\``);
      }
    },
  );

  it('shows every key of a declared kind', () => {
    const sample = /```yaml\nkinds:.*?```/s.exec(page)[0];
    for (const [key] of keysOf(kinds)) expect(sample).toContain(`${key.split('.').at(-1)}:`);
  });

  it('gives the built-in defaults', () => {
    for (const [key, [documented]] of rowsUnder('Settings')) {
      const value = getIn(BUILT_IN_SETTINGS, key.split('.'));
      expect(documented, key).toBe(value === undefined ? '' : `\`${Array.isArray(value) ? `[${value}]` : value}\``);
    }
  });

  it('lists exactly the annotations, profiles and example files', () => {
    expect([...rowsUnder('Annotations').keys()]).toEqual(Object.values(ANNOTATIONS));
    expect([...rowsUnder('Drain profiles')]).toEqual(
      Object.entries(DRAIN_PROFILES).map(([name, { pass, flags }]) => [
        name,
        [`\`${pass.arg ?? `${pass.env}=${pass.value}`}\``, flags.map((flag) => `\`${flag}\``).join(', ')],
      ]),
    );
    const linked = [...page.matchAll(/\]\(\.\.\/examples\/(.+?)\)/g)].map(([, name]) => name);
    expect(linked.sort()).toEqual(readdirSync(join(ROOT, 'examples')).filter((name) => name.endsWith('.yaml')));
  });

  it("states the program's numbers", () => {
    const { shutdown } = BUILT_IN_SETTINGS;
    const auto = (passesDrain: boolean) => autoGraceSeconds(shutdown, shutdown.preStopSeconds, passesDrain);
    for (const text of [
      `a grace may be ${floorSeconds(shutdown)} to ${shutdown.maxGraceSeconds} seconds`,
      `${auto(false)} with the sleep, ${auto(true)} when`,
      ...Object.values(MAX_SURGE_PERCENT).map((max) => `0 to ${MAX_SURGE_COUNT}, or 0% to ${max}%`),
      `${limits.MAX_POLICY_BYTES / 2 ** 20} MiB, ${limits.MAX_POLICY_DEPTH} levels and ${limits.MAX_POLICY_VALUES} values`,
      `each ${limits.CHARACTERS_PER_VALUE} characters of a text`,
      errorsOf('defaults:\n  spread:\n    maxskew: 2\n  shutdown:\n    graceSeconds: 30').join('\n'),
    ]) {
      expect(page).toContain(text);
    }
  });

  it('shows only valid policies', () => {
    const samples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
    expect(samples.length).toBeGreaterThan(0);
    expect(samples.flatMap(errorsOf)).toEqual([]);
  });
});

describe('the JSON Schema', () => {
  it('describes every key, and closes every map of keys', () => {
    const keys = keysOf(schema);
    expect(keys.filter(([, node]) => !node.description)).toEqual([]);
    const maps = [schema, ...keys.flatMap(([, node]) => alternatives(node))].filter((node) => node.properties);
    expect(maps.filter((node) => node.additionalProperties !== false)).toEqual([]);
  });

  it('has no reference and no look-around, so that Helm can take it as it is', () => {
    expect(JSON.stringify(schema)).not.toMatch(/"\$ref"|\(\?[=!<]/);
  });
});

it('resolving a policy loads no library', async () => {
  const entryPoints = [join(ROOT, 'src/policy/resolve.ts')];
  const { metafile } = await build({ entryPoints, bundle: true, write: false, metafile: true, platform: 'node' });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes('node_modules'))).toEqual([]);
});
