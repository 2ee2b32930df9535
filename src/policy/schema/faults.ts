/** Walks a value beside its schema, so that each fault is told at its own key and with that key's allowed values. */

import * as z from 'zod';
import { wordings } from '../../rules/schema-parts.ts';
import { isObject, type JsonObject } from '../../workload/json.ts';
import { didYouMean, oneOf, quote } from '../../workload/wording.ts';
import type { KeyPath } from '../../workload/yaml/tree.ts';
import type { Fault } from '../policy-error.ts';
import { SELECTOR_KEYS } from './match.ts';

type Schema = z.core.$ZodType;

const unwrap = (schema: Schema): Schema => (schema instanceof z.ZodOptional ? schema.unwrap() : schema);
const accepts = (schema: Schema, value: unknown): boolean => z.safeParse(schema, value).success;

function allowedBy(schema: Schema): string {
  const keys = schema instanceof z.ZodObject ? ` with ${oneOf(Object.keys(schema.shape))}` : '';
  return wordings.get(schema)?.allowed ?? `a map${keys}`;
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return value.length > 0 ? 'a list' : 'an empty list';
  if (isObject(value)) return 'this map';
  return typeof value === 'string' ? quote(value) : String(value);
}

/** For the slips that YAML invites: quotes too many or too few, a lone item where a list belongs. */
function hint(schema: Schema, value: unknown): string {
  if (typeof value === 'object') return '';
  if (typeof value !== 'string') return accepts(schema, String(value)) ? ' (put it in quotes)' : '';
  const unquoted = /^(true|false)$/.test(value) ? value === 'true' : Number(value.trim() || Number.NaN);
  if (accepts(schema, unquoted)) return ' (leave out the quotes)';
  if (accepts(schema, [value])) return ' (put it in [ ])';
  return schema instanceof z.ZodEnum ? didYouMean(value, schema.options.map(String)) : '';
}

function refusalOf(schema: Schema, value: unknown): string {
  const allowed = allowedBy(schema);
  if (value === undefined) return `is missing: it must be ${allowed}`;
  if (value === null) return `has no value: it must be ${allowed}`;
  return (
    wordings.get(schema)?.refusal?.(value) ??
    `${shown(value)} is not allowed: it must be ${allowed}${hint(schema, value)}`
  );
}

/** A key that belongs one level down is the commonest slip of indentation. */
function belongsUnder(key: string, shape: z.ZodRawShape): string {
  const parent = Object.entries(shape).find(([, child]) => {
    const inner = unwrap(child);
    return inner instanceof z.ZodObject && Object.hasOwn(inner.shape, key);
  });
  return parent ? ` (it belongs under ${parent[0]})` : '';
}

function mapFaults(shape: z.ZodRawShape, value: JsonObject, path: KeyPath): Fault[] {
  const known = Object.keys(shape);
  const unknown = Object.keys(value)
    .filter((key) => !known.includes(key))
    .map((key) => ({
      path: [...path, key],
      message: `unknown key${belongsUnder(key, shape) || didYouMean(key, known)}: it must be ${oneOf(known)}`,
    }));
  return [
    ...unknown,
    ...Object.entries(shape).flatMap(([key, child]) => findFaults(child, value[key], [...path, key])),
  ];
}

/** The option that the author evidently meant, if the value is a list or a map. */
function intendedOption(options: readonly Schema[], value: unknown): Schema | undefined {
  if (Array.isArray(value)) return options.find((option) => option instanceof z.ZodArray);
  if (!isObject(value)) return undefined;
  const isFlat = Object.entries(value).every(([key, item]) => !SELECTOR_KEYS.includes(key) && typeof item !== 'object');
  const record = isFlat ? options.find((option) => option instanceof z.ZodRecord) : undefined;
  return record ?? options.find((option) => option instanceof z.ZodObject);
}

function innerFaults(schema: Schema, value: unknown, path: KeyPath): Fault[] {
  if (schema instanceof z.ZodUnion) {
    const option = intendedOption(schema.options, value);
    return option ? findFaults(option, value, path) : [];
  }
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.flatMap((item, index) => findFaults(schema.element, item, [...path, index]));
  }
  if (!isObject(value)) return [];
  if (schema instanceof z.ZodObject) return mapFaults(schema.shape, value, path);
  if (!(schema instanceof z.ZodRecord)) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    ...findFaults(schema.keyType, key, [...path, key]),
    ...findFaults(schema.valueType, item, [...path, key]),
  ]);
}

export function findFaults(wrapped: Schema, value: unknown, path: KeyPath = []): Fault[] {
  if (value === undefined && wrapped instanceof z.ZodOptional) return [];
  const schema = unwrap(wrapped);
  const inner = innerFaults(schema, value, path);
  if (inner.length > 0 || accepts(schema, value)) return inner;
  return [{ path, message: refusalOf(schema, value) }];
}
