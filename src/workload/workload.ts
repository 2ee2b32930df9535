/** A workload and its strategy, seen through its row in the table of kinds. */
import { deepEqual, getIn, isEmpty, isObject, setIn } from './json.ts';
import { isValidated, type Kind, type SurgeValues } from './kinds.ts';
import { checkTemplate, type PodTemplate } from './pod.ts';
import { checkConvertible, checkMetadata, checkSections, checkSelector } from './shape.ts';
import type { IntOrPercent, KubeObject, LabelSelector, OwnerReference } from './types.ts';

/** The parts of a workload that steadyroll edits. Only a change to the template restarts pods. */
export interface Editable {
  readonly template: PodTemplate;
  readonly surge: SurgeValues;
}

export interface Workload extends Editable {
  readonly object: KubeObject;
  readonly kind: Kind;
  readonly selector: LabelSelector | undefined;
}

/** Undefined for a custom resource that has no template of its own. */
export function readWorkload(object: KubeObject, kind: Kind): Workload | undefined {
  // The API server validates the metadata of every kind.
  if (!isValidated(kind)) checkConvertible({ ...object, metadata: undefined });
  const template = getIn(object, kind.template);
  const containers = getIn(template, ['spec', 'containers']);
  if (!isValidated(kind) && (containers == null || (Array.isArray(containers) && containers.length === 0)))
    return undefined;
  checkMetadata(object.metadata);
  checkTemplate(template, kind.template);
  if (kind.strategy) checkSections(object, kind.strategy.path);
  const selector = getIn(object, kind.selector);
  checkSelector(selector, kind.selector);
  return {
    object,
    kind,
    template,
    surge: surgeValuesOf(object, kind),
    selector: isObject(selector) ? selector : undefined,
  };
}

/** Where an update leaves the template alone, both sides get the same one, and a later comparison is by reference. */
export function readOldWorkload(object: KubeObject, { kind, template, selector }: Workload): Workload | undefined {
  const isSame = deepEqual(getIn(object, kind.template), template) && deepEqual(getIn(object, kind.selector), selector);
  if (!isSame) return readWorkload(object, kind);
  checkMetadata(object.metadata);
  return { object, kind, template, surge: surgeValuesOf(object, kind), selector };
}

/** The workload's object with these parts in place of its own. */
export function withEdits({ object, kind, surge: present }: Workload, { template, surge }: Editable): KubeObject {
  let result = setIn(object, kind.template, template);
  const { strategy } = kind;
  const changed = SURGE_FIELDS.filter((name) => surge[name] !== present[name]);
  if (!strategy || changed.length === 0) return result;
  for (const name of changed) result = setIn(result, [...strategy.path, name], surge[name]);
  // In a custom resource, the sections that held only our values go with them.
  for (let { path } = strategy; path.length > 1 && !strategy.mustExist; path = path.slice(0, -1)) {
    const section = getIn(result, path);
    if (!isObject(section) || !isEmpty(section)) break;
    result = setIn(result, path, undefined);
  }
  return result;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata?.ownerReferences?.find((owner) => owner.controller === true);
}

export const SURGE_FIELDS = ['maxSurge', 'maxUnavailable'] as const;

export const sameSurge = (left: SurgeValues, right: SurgeValues): boolean =>
  SURGE_FIELDS.every((name) => left[name] === right[name]);

export function surgeValuesOf(object: unknown, kind: Kind): SurgeValues {
  const block = kind.strategy && getIn(object, kind.strategy.path);
  if (!isObject(block)) return {};
  return { maxSurge: block.maxSurge ?? undefined, maxUnavailable: block.maxUnavailable ?? undefined } as SurgeValues;
}

export function strategyTypeOf(object: unknown, kind: Kind): string | undefined {
  const type = kind.strategy?.typePath && getIn(object, kind.strategy.typePath);
  return typeof type === 'string' && type !== '' ? type : undefined;
}

/** Whether `maxSurge` and `maxUnavailable` are what pace this workload's roll. */
export function isRolling(object: KubeObject, kind: Kind): boolean {
  const { strategy } = kind;
  if (!strategy) return false;
  if (strategy.mustExist && !isObject(getIn(object, strategy.path))) return false;
  if (strategy.unless?.some((path) => getIn(object, path) != null)) return false;
  if (strategy.unlessEqual?.some(({ path, value }) => getIn(object, path) === value)) return false;
  const type = strategyTypeOf(object, kind);
  return type === undefined || (strategy.rollingTypes?.includes(type) ?? true);
}

export function isZero(value: unknown): boolean {
  return value === 0 || (typeof value === 'string' && /^0+%?$/.test(value));
}

/** A count, or a percentage of `total` rounded as the field in question is. */
export function scaledCount(value: IntOrPercent, total: number, rounding: 'up' | 'down'): number {
  if (typeof value === 'number') return value;
  return Math[rounding === 'up' ? 'ceil' : 'floor']((total * Number.parseInt(value, 10)) / 100);
}
