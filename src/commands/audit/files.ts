/** The audit of manifests in files. */

import type { Decision } from '../../engine/decision.ts';
import { isMeantAsWorkload, LeftAlone, unrenderedTemplate } from '../../manifests/left-alone.ts';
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
import { outlookOf } from '../../outlook/outlook.ts';
import { type OutlookRequest, profileOf } from '../../outlook/profile.ts';
import { trialsOf, withPatches } from '../../outlook/remedies.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Gap, Report, WorkloadReport } from '../../report/report.ts';
import type { ClusterFacts } from '../../rules/rule.ts';
import type { Kind } from '../../workload/kinds.ts';
import { MalformedObjectError } from '../../workload/shape.ts';
import type { KubeObject } from '../../workload/types.ts';
import { entryOf } from './entry.ts';
import { countPods, type Found, readNeighbours } from './file-neighbours.ts';
import { sectionOfFinding, sectionOfRisk } from './sections.ts';

interface FileAuditOptions {
  readonly policy: Policy;
  readonly facts: ClusterFacts;
  readonly now: number;
  readonly showsPatches?: boolean;
  /** For manifests that name none. */
  readonly namespace: string | undefined;
}

/** A quota in the last file bears on a workload in the first, so all are read before any is judged. */
async function readAll(files: AsyncIterable<ManifestFile>, policy: Policy) {
  const leftAlone = new LeftAlone(policy);
  const standIns = new StandIns();
  const fileOrder = new Map<string | undefined, number>();
  const gaps: Gap[] = [];
  const kept: Found[] = [];
  for await (const file of files) {
    fileOrder.set(file.name, fileOrder.size);
    for (const problem of file.problems) gaps.push(unreadable(problem));
    // The rest, such as a repository's CRDs, is freed with its file.
    for (const manifest of file.objects) if (matters(manifest.object, policy)) kept.push({ file: file.name, manifest });
    leftAlone.add(file);
    standIns.add(file);
  }
  return { kept, leftAlone, fileOrder, gaps: [...gaps, ...standIns.unseen().map(skipped)] };
}

function matters(object: KubeObject, { kinds }: Policy): boolean {
  const isNeighbour = neighbourResourceOf(object) !== undefined || object.apiVersion === 'batch/v1';
  return isMeantAsWorkload(object, kinds) || isNeighbour || statesFact(object);
}

export async function auditFiles(
  files: AsyncIterable<ManifestFile>,
  options: FileAuditOptions,
): Promise<Pick<Report, 'workloads' | 'gaps'>> {
  const { kinds } = options.policy;
  const { kept, leftAlone, fileOrder, gaps } = await readAll(files, options.policy);
  const fallback = options.namespace ?? DEFAULT_NAMESPACE;
  const objects = kept.map(({ manifest }) => manifest.object);
  const facts = withFactsFrom(options.facts, objects, fallback);
  const { cluster, problems } = readNeighbours(kept, leftAlone.tree, fallback);
  for (const object of objects) countPods(cluster, object, kinds, fallback);
  // None is a fault of any workload's, so they leave the exit status alone.
  for (const problem of problems) gaps.push({ ...skipped(problem), outlook: undefined });
  const withServices = new Set(kept.flatMap(({ file, manifest }) => (manifest.object.kind === 'Service' ? file : [])));

  const workloads: WorkloadReport[] = [];
  for (const { file, manifest } of kept.filter(({ manifest }) => isMeantAsWorkload(manifest.object, kinds))) {
    const gap = whyNotJudged(file, manifest, leftAlone, kinds);
    if (gap) {
      gaps.push(gap);
      continue;
    }
    const around = { servicesUnknown: !withServices.has(file), isRescaled: leftAlone.tree.isRescaled(manifest.object) };
    try {
      const entry = auditManifest(file, manifest, { ...options, ...around, facts, cluster });
      if (entry) workloads.push(entry);
    } catch (error) {
      if (!(error instanceof MalformedObjectError)) throw error;
      gaps.push(unreadable({ file, line: manifest.line, message: error.message }));
    }
  }
  gaps.sort((left, right) => (fileOrder.get(left.file) ?? 0) - (fileOrder.get(right.file) ?? 0));
  return { workloads, gaps };
}

/** What `fix` would not touch gets no verdict here either. */
function whyNotJudged(file: string, manifest: Manifest, leftAlone: LeftAlone, kinds: readonly Kind[]): Gap | undefined {
  const template = unrenderedTemplate(file, manifest, kinds);
  if (template) return unreadable(template);
  const reason = leftAlone.why(file, manifest);
  if (!reason) return undefined;
  return skipped({ file, line: manifest.line, message: `this ${manifest.object.kind} is left alone: ${reason}` });
}

function auditManifest(
  file: string,
  manifest: Manifest,
  options: FileAuditOptions & Pick<OutlookRequest, 'cluster' | 'servicesUnknown' | 'isRescaled'>,
): WorkloadReport | undefined {
  const { object, line, lineOf } = manifest;
  const namespace = namespaceOf(object, '') || options.namespace;
  const context = { ...options, namespace: namespace ?? DEFAULT_NAMESPACE };
  const decideOn = (one: KubeObject): Decision => decideOnManifest({ ...manifest, object: one }, context);
  const decision = decideOn(object);
  const { kind } = decision;
  if (!kind) return undefined;
  const request = { ...context, object, decision };
  const entry = entryOf(request, decision, false);
  const profile = profileOf(request);
  const trials = options.showsPatches ? trialsOf(request, profile, decideOn) : [];
  const outlook = profile && withPatches(outlookOf(profile), trials);
  return {
    ...entry,
    namespace,
    place: { file, line },
    outlook: outlook && {
      ...outlook,
      risks: outlook.risks.map((risk) => ({ ...risk, line: lineOf(sectionOfRisk(risk.code, kind)) })),
    },
    findings: entry.findings.map((found) => ({ ...found, line: lineOf(sectionOfFinding(found, kind)) })),
  };
}

function unreadable(problem: Problem): Gap {
  const { file, line } = problem;
  return { reason: 'unreadable', hidesWorkloads: true, message: describeProblem(problem), file, line };
}

function skipped(problem: Problem): Gap {
  return { ...unreadable(problem), reason: 'skipped', hidesWorkloads: false, outlook: 'unknown' };
}
