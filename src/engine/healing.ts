/** Carries out the heal rule on an update, before anything else looks at it, and finds what it could heal for `audit`. */
import { inStrategy } from '../fields/fields.ts';
import { type Finding, finding } from '../rules/finding.ts';
import { findStaleEnv, type HealSettings, hasLeftoverRollingUpdate, type StaleEnv } from '../rules/heal.ts';
import { setIn, withKey } from '../workload/json.ts';
import { findKind, type Kind } from '../workload/kinds.ts';
import { containerPath, disown, fieldPath, isApply, managersOf, namedItem } from '../workload/managed-fields.ts';
import type { PodSpec } from '../workload/pod.ts';
import type { KubeObject, ManagedFieldsEntry } from '../workload/types.ts';
import { listNames } from '../workload/wording.ts';
import { readWorkload } from '../workload/workload.ts';
import type { Update } from './authorship.ts';
import type { Evidence } from './evidence.ts';
import { readEvidence } from './read-evidence.ts';
import { deployToolsOf } from './write.ts';

export interface Healed {
  readonly incoming: Evidence;
  readonly findings: readonly Finding[];
}

/** `settings` is undefined where the rule is skipped. */
export function healUpdate(update: Update, settings: HealSettings | undefined): Healed {
  let { incoming } = update;
  const findings: Finding[] = [];

  // A block that holds our own values goes whatever the settings say.
  const mayDropBlock = settings?.recreate || update.before.ours.some(inStrategy);
  if (mayDropBlock && hasLeftoverRollingUpdate(incoming, update.old, incoming.applied)) {
    const path = incoming.kind.strategy?.path ?? [];
    const object = disown(setIn(incoming.object, path, undefined), [fieldPath(path)], (entry) => !isApply(entry));
    incoming = { ...incoming, object, surge: {} };
    findings.push(finding('heal-recreate', 'leftover rollingUpdate block removed: Recreate is rejected beside it'));
  }

  const stale = settings?.legacyManagers.length ? staleEnvOf(update, settings.legacyManagers) : [];
  if (stale.length > 0) {
    incoming = withoutEnv(incoming, stale);
    const names = listNames(stale.map(({ container, name }) => `${container}/${name}`));
    const managers = listNames([...new Set(stale.flatMap((entry) => entry.managers))]);
    findings.push(
      finding(
        'heal-stale-env',
        `removed env entries that ${managers} left behind, which rolls the pods once: ${names}`,
      ),
    );
  }
  return { incoming, findings };
}

/** Only an apply says which variables belong. A label or a scale says nothing, and must not roll the pods. */
function staleEnvOf({ incoming, write }: Update, legacyManagers: readonly string[]): StaleEnv[] {
  const isLegacy = (entry: ManagedFieldsEntry): boolean => legacyManagers.includes(entry.manager ?? '');
  const declared = write.declaredEnv(isLegacy);
  return declared ? findStaleEnv(incoming, declared, isLegacy) : [];
}

/** For `audit`: env entries of a stored workload that only earlier deploy tools own. */
export function staleEnv(object: KubeObject, kinds: readonly Kind[]): StaleEnv[] {
  const kind = findKind(kinds, object);
  const workload = kind && managersOf(object).length > 1 ? readWorkload(object, kind) : undefined;
  const tools = workload && deployToolsOf(readEvidence(workload));
  return tools ? findStaleEnv(workload, tools.declared, tools.isFormer) : [];
}

function withoutEnv(evidence: Evidence, stale: readonly StaleEnv[]): Evidence {
  const { kind } = evidence;
  const pruneList = (spec: PodSpec, list: StaleEnv['list']): PodSpec => {
    const containers = spec[list]?.map((container) => {
      const names = new Set(
        stale.filter((at) => at.list === list && at.container === container.name).map((at) => at.name),
      );
      const env = container.env?.filter(({ name }) => !names.has(name));
      return names.size === 0 ? container : withKey(container, 'env', env?.length ? env : undefined);
    });
    return containers ? { ...spec, [list]: containers } : spec;
  };
  const template = {
    ...evidence.template,
    spec: pruneList(pruneList(evidence.template.spec, 'containers'), 'initContainers'),
  };
  const paths = stale.map(({ list, container, name }) => [
    ...containerPath(kind, container, list),
    'f:env',
    namedItem(name),
  ]);
  const object = disown(setIn(evidence.object, kind.template, template), paths, () => true);
  return { ...evidence, object, template };
}
