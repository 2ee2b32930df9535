import { expect, it } from 'vitest';
import { prunedFieldsOf } from '../../../src/cluster/schemas.ts';
import { ALL_FIELDS } from '../../../src/fields/fields.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { rolloutCrd } from '../../support/crds.ts';

const PRUNABLE_FIELDS = ALL_FIELDS.flatMap(({ needs }) => Object.keys(needs));

const ROLLOUT = KNOWN_KINDS.find(({ kind }) => kind === 'Rollout');
const OPEN = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const schemaOf = (crd) => crd.spec.versions[0].schema.openAPIV3Schema;

it.each([
  ['a full schema', schemaOf(rolloutCrd()), []],
  ['an older schema', schemaOf(rolloutCrd({ pruning: true })), ['sleep', 'matchLabelKeys']],
  ['a schema that keeps everything', OPEN, []],
  ['an open template beside no strategy', { properties: { spec: { properties: { template: OPEN } } } }, ['surge']],
  ['a map of open values', { properties: { spec: { additionalProperties: OPEN } } }, []],
  ['a closed spec under an open root', { ...OPEN, properties: { spec: { type: 'object' } } }, PRUNABLE_FIELDS],
])('finds what %s would drop', (_name, schema, pruned) => {
  expect([...prunedFieldsOf(schema, ROLLOUT)]).toEqual(pruned);
});
