/** The program's JSON Schema, adjusted so that Helm takes a policy exactly when the program does. */
import { type JsonSchema, policyJsonSchema } from '../../src/policy/schema/document.ts';
import { SECTIONS } from '../../src/policy/settings.ts';
import { LABEL_KEY, LABEL_VALUE } from '../../src/workload/label-selector.ts';

const QUANTITY = '^\\+?([0-9]+(\\.[0-9]*)?|\\.[0-9]+)([eE][+-]?[0-9]+)?([numkMGTPE]|[KMGTPE]i)?$';

/** kubectl's one-line selector, as `parseSelectorText` reads it. */
function selectorPattern(): string {
  const [key, value] = [LABEL_KEY, LABEL_VALUE].map((pattern) => pattern.source.slice(1, -1));
  const values = `\\((\\s+|\\s*${value}\\s*(,\\s*${value}\\s*)*)\\)`;
  const term = `\\s*(!\\s*${key}|${key}(\\s*(!=|==?)\\s*${value}|\\s+(in|notin)\\s*${values})?)\\s*`;
  return `^${term}(,${term})*$`;
}

/** Throws when the program's schema has moved, so that no adjustment is lost unnoticed. */
function at(schema: JsonSchema, path: string): JsonSchema {
  return path.split('.').reduce((parent, key) => {
    const child = key === '[]' ? parent.items : (parent.properties?.[key] ?? parent.anyOf?.[Number(key)]);
    if (typeof child !== 'object') throw new Error(`The policy schema has no ${path}`);
    return child as JsonSchema;
  }, schema);
}

/** A section whose keys are all commented out is null, and says nothing. */
function allowNull(section: JsonSchema): void {
  Object.assign(section, { type: [section.type, 'null'] });
}

function adjustSettings(settings: JsonSchema): void {
  // Its range depends on the other timings: a template checks it, in the program's words.
  at(settings, 'shutdown.graceSeconds').anyOf?.splice(1, 1, { type: 'number' });
  for (const key of ['cpu', 'memory']) at(settings, `surge.largePod.${key}.1`).pattern = QUANTITY;
  for (const path of SECTIONS) allowNull(at(settings, path.join('.')));
}

function adjustSelector(labels: JsonSchema): void {
  at(labels, '2').pattern = selectorPattern();
  Object.assign(at(labels, '0.matchExpressions.[]'), {
    anyOf: [
      { properties: { operator: { enum: ['In', 'NotIn'] }, values: { minItems: 1 } }, required: ['values'] },
      { properties: { operator: { enum: ['Exists', 'DoesNotExist'] }, values: { maxItems: 0 } } },
    ],
  });
}

export function chartPolicySchema(): JsonSchema {
  const { $schema: _draft, ...policy } = JSON.parse(JSON.stringify(policyJsonSchema())) as JsonSchema;
  adjustSettings(at(policy, 'defaults'));
  adjustSettings(at(policy, 'overrides.[]'));

  for (const list of ['overrides', 'accepted'])
    for (const key of ['labels', 'namespaceLabels']) adjustSelector(at(policy, `${list}.[].match.${key}`));
  at(policy, 'kinds.[].kind').not = { enum: ['Pod', 'ReplicaSet', 'Job', 'CronJob'] };
  at(policy, 'kinds.[].strategy').dependencies = { rollingTypes: ['typePath'] };
  for (const path of ['defaults', 'overrides', 'kinds', 'accepted']) allowNull(at(policy, path));
  allowNull(policy);
  return policy;
}
