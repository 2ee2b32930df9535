import { UNRENDERED_TEMPLATE } from '../../manifests/documents.ts';
import { LeftAlone, templatedPath } from '../../manifests/left-alone.ts';
import {
  DEFAULT_NAMESPACE,
  describeProblem,
  type Manifest,
  namespaceOf,
  type Problem,
  statesFact,
  withFactsFrom,
} from '../../manifests/manifest.ts';
import type { ManifestFile } from '../../manifests/read.ts';
import { StandIns } from '../../manifests/stand-ins.ts';
import { decideOnManifest } from '../../manifests/unknowns.ts';
import { neighbourResourceOf } from '../../model/state/neighbours.ts';
import { weigh } from '../../outlook/gains.ts';
import { outlookOf } from '../../outlook/outlook.ts';
import { profileOf } from '../../outlook/profile.ts';
import { trialsOf, withPatches } from '../../outlook/remedies.ts';
import type { Context } from '../../outlook/workload-state.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Gap, Report, WorkloadReport } from '../../report/report.ts';
import { sectionOfRisk } from '../../report/risks.ts';
import type { Finding } from '../../rules/finding.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import { ruleNamed } from '../../rules/rules.ts';
import type { Path } from '../../workload/json.ts';
import { findKind, type Kind } from '../../workload/kinds.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import type { KubeObject } from '../../workload/types.ts';
import { assess } from './assess.ts';
import { countPods, type Found, readNeighbours } from './file-neighbours.ts';

export interface FileAuditOptions {
  readonly policy: Policy;
  readonly facts: ClusterFacts;
  readonly now: number;
  readonly showsPatches?: boolean;
  /** For manifests that name none. */
  readonly namespace: string | undefined;
}

/** What a set of files holds. A quota in the last file bears on a workload in the first, so all are read before any is judged. */
interface Inventory {
  readonly gaps: Gap[];
  readonly workloads: Found[];
  readonly neighbours: Found[];
  readonly jobs: KubeObject[];
  readonly stated: KubeObject[];
  readonly leftAlone: LeftAlone;
  readonly fileOrder: Map<string | undefined, number>;
  readonly withServices: Set<string>;
}

async function takeInventory(files: AsyncIterable<ManifestFile>, policy: Policy): Promise<Inventory> {
  const standIns = new StandIns();
  const all: Inventory = {
    gaps: [],
    workloads: [],
    neighbours: [],
    jobs: [],
    stated: [],
    leftAlone: new LeftAlone(policy),
    fileOrder: new Map(),
    withServices: new Set(),
  };
  for await (const file of files) {
    const { name, objects, problems } = file;
    all.fileOrder.set(name, all.fileOrder.size);
    for (const problem of problems) all.gaps.push(gapOf(problem));
    for (const manifest of objects) {
      const { object } = manifest;
      if (statesFact(object)) all.stated.push(object);
      if (neighbourResourceOf(object)) all.neighbours.push({ file: name, manifest });
      if (object.kind === 'Service') all.withServices.add(name);
      if (object.apiVersion === 'batch/v1') all.jobs.push(object);
    }
    for (const manifest of all.leftAlone.add(file)) all.workloads.push({ file: name, manifest });
    standIns.add(file);
  }
  for (const problem of standIns.unseen()) all.gaps.push(skipped(problem));
  return all;
}

export async function auditFiles(
  files: AsyncIterable<ManifestFile>,
  options: FileAuditOptions,
): Promise<Pick<Report, 'workloads' | 'gaps'>> {
  const inventory = await takeInventory(files, options.policy);
  const { gaps, workloads: found, leftAlone, fileOrder, withServices } = inventory;
  const fallback = options.namespace ?? DEFAULT_NAMESPACE;
  const facts = withFactsFrom(options.facts, inventory.stated, fallback);
  const { cluster, problems } = readNeighbours(inventory.neighbours, leftAlone.tree, fallback);
  // None is a fault of any workload's, so they leave the exit status alone.
  for (const problem of problems) gaps.push({ ...skipped(problem), outlook: undefined });
  for (const object of [...found.map(({ manifest }) => manifest.object), ...inventory.jobs])
    countPods(cluster, object, options.policy.kinds, fallback);
  const workloads: WorkloadReport[] = [];
  for (const { file, manifest } of found) {
    const gap = whyNotJudged(file, manifest, leftAlone, options.policy);
    if (gap) {
      gaps.push(gap);
      continue;
    }
    try {
      const entry = auditManifest(file, manifest, {
        ...options,
        facts,
        cluster,
        servicesUnknown: !withServices.has(file),
        isRescaled: leftAlone.tree.isRescaled(manifest.object),
      });
      if (entry) workloads.push(entry);
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      gaps.push(gapOf({ file, line: manifest.line, message: error.message }));
    }
  }
  gaps.sort((left, right) => (fileOrder.get(left.file) ?? 0) - (fileOrder.get(right.file) ?? 0));
  return { workloads, gaps };
}

const skipped = (problem: Problem): Gap => ({
  ...gapOf(problem),
  reason: 'skipped',
  hidesWorkloads: false,
  outlook: 'unknown',
});

/** What `fix` would not touch gets no verdict here either. */
function whyNotJudged(file: string, manifest: Manifest, leftAlone: LeftAlone, policy: Policy): Gap | undefined {
  const { object, line } = manifest;
  const kind = findKind(policy.kinds, object);
  const templated = kind && templatedPath(object, kind);
  if (templated) return gapOf({ file, line: manifest.lineOf(templated), message: UNRENDERED_TEMPLATE });
  const reason = leftAlone.why(file, manifest);
  if (!reason) return undefined;
  const message = `this ${object.kind} is left alone: ${reason}`;
  return skipped({ file, line, message });
}

function auditManifest(
  file: string,
  manifest: Manifest,
  options: FileAuditOptions & Pick<Context, 'cluster' | 'servicesUnknown' | 'isRescaled'>,
): WorkloadReport | undefined {
  const { object, line } = manifest;
  const namespace = namespaceOf(object, '') || options.namespace;
  const around = { ...options, namespace: namespace ?? DEFAULT_NAMESPACE };
  const decision = decideOnManifest(manifest, around);
  const assessment = assess({ object }, decision);
  if (!assessment) return undefined;
  const { entry, kind } = assessment;
  const autoscaler = options.cluster.autoscalerOf(around.namespace, kind.kind, entry.name);
  const request = { ...around, object, decision };
  const profile = profileOf(request);
  const decideAgain = (patched: KubeObject) => decideOnManifest({ ...manifest, object: patched }, around);
  const trials = options.showsPatches ? trialsOf(request, profile, decideAgain) : [];
  const outlook = profile && withPatches(outlookOf(profile), trials);
  return {
    ...entry,
    namespace,
    place: { file, line },
    outlook: outlook && {
      ...outlook,
      risks: outlook.risks.map((risk) => ({ ...risk, line: manifest.lineOf(sectionOfRisk(risk.code, kind)) })),
    },
    findings: weigh(entry.findings, object, kind, autoscaler).map((found) => ({
      ...found,
      line: manifest.lineOf(sectionOf(found, kind)),
    })),
  };
}

/** Where the owner would make the change. For a section that is absent, the line is that of its nearest parent. */
function sectionOf({ rule, code }: Finding, kind: Kind): Path {
  return ruleNamed(rule)?.sectionOf(kind, code) ?? ['metadata'];
}

function gapOf(problem: Problem): Gap {
  return {
    reason: 'unreadable',
    hidesWorkloads: true,
    message: describeProblem(problem),
    file: problem.file,
    line: problem.line,
  };
}
