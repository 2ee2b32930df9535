/** The report as versioned JSON. Every field is named here, so that no change to the model alters the format unseen. */
import type { WorkloadOutlook } from '../outlook/outlook.ts';
import type { PartialRisk } from '../outlook/risks.ts';
import type { Timeline } from '../rules/shutdown/timeline.ts';
import { printable } from '../terminal/text.ts';
import { type Change, describePath } from './changes.ts';
import type { Gap, RehearsalReport, Report, WorkloadReport } from './report.ts';
import { eventsOf } from './risks.ts';
import { groupByNamespace, summarise } from './summary.ts';
import { drainCommand, verdictOf } from './verdict.ts';

/** Goes up when a field is removed or changes its meaning. New fields and new codes leave it as it is. */
const SCHEMA_VERSION = 1;

export function* renderJson(report: Report): Generator<string> {
  const head = jsonMembers({
    schemaVersion: SCHEMA_VERSION,
    tool: { name: 'steadyroll', version: report.toolVersion },
    source: report.source,
    subject: report.subject,
    node: report.rehearsal?.nodes.length === 1 ? report.rehearsal.nodes[0] : undefined,
    rehearsal: report.rehearsal && shapeRehearsal(report.rehearsal, report.gaps),
    takenAt: report.takenAt,
    notes: report.notes,
    summary: summarise(report.workloads, eventsOf(report)),
    gaps: report.gaps.map(shapeGap),
  });
  yield `{\n${head},\n  "namespaces": [`;
  yield* jsonEntries(groupByNamespace(report.workloads), ([name, workloads]) => ({
    name,
    mode: workloads[0]?.mode,
    excluded: workloads[0]?.excluded,
    summary: summarise(workloads, eventsOf(report)),
  }));
  yield '  ],\n  "workloads": [';
  yield* jsonEntries(report.workloads, shapeWorkload);
  yield '  ]\n}\n';
}

function shapeRehearsal(rehearsal: RehearsalReport, gaps: readonly Gap[]): object {
  const { nodes, pool, atOnce = nodes.length, spare, drainer, blocked, steps, sparesNeeded, whyNoHolds } = rehearsal;
  return {
    nodes,
    pool,
    atOnce,
    spare,
    drainer,
    outlook: verdictOf(rehearsal, gaps),
    blocked: blocked.map(({ node }) => node),
    blockers: blocked.flatMap(({ node, blockers }) =>
      blockers.map((blocker) => ({ node, workload: blocker.workload, pod: blocker.pod, ...shapeRisk(blocker) })),
    ),
    sparesNeeded: sparesNeeded ?? null,
    steps: steps.map((step) => ({
      nodes: step.nodes,
      evictions: step.evictions,
      command: drainCommand(rehearsal, step),
    })),
    command: drainCommand(rehearsal, steps[0]),
    whyNoHolds,
  };
}

function shapeGap({ reason, message, namespaces, file, line }: Gap): object {
  return { reason, message, namespaces, file, line };
}

function shapeWorkload(workload: WorkloadReport): object {
  const { apiVersion, kind, namespace, name, place, mode, status, findings, changes, timeline, outlook } = workload;
  return {
    apiVersion,
    kind,
    namespace,
    name,
    release: workload.release,
    file: place?.file,
    line: place?.line,
    mode,
    status,
    findings: findings.map(({ code, rule, outcome, level, message, line, idle }) => ({
      code,
      rule,
      outcome,
      level,
      message,
      line,
      idle,
    })),
    changes: changes.map(shapeChange),
    shutdown: timeline && shapeTimeline(timeline),
    outlook: outlook && shapeOutlook(outlook),
  };
}

function shapeOutlook({ deploy, drain, risks, today, gainsFromHold }: WorkloadOutlook): object {
  return {
    deploy,
    drain,
    risks: risks.map((risk) => ({ event: risk.event, outlook: risk.outlook, ...shapeRisk(risk) })),
    today: { deploy: today.deploy, drain: today.drain },
    gainsFromHold,
  };
}

function shapeRisk({ code, message, isPossible, remedy, accepted, whyNotAccepted }: PartialRisk): object {
  const acceptance = accepted && { accepted: true, reason: accepted.reason, until: accepted.until };
  return { code, message, possible: isPossible, remedy, ...acceptance, whyNotAccepted };
}

function shapeChange(change: Change): object {
  return { path: describePath(change), from: change.from, to: change.to };
}

function shapeTimeline({ grace, graceFrom, sleep, sleepFrom, stop, drain, drainFrom, margin }: Timeline): object {
  return { grace, graceFrom, sleep, sleepFrom, stop, drain, drainFrom, margin };
}

/** The entries of a JSON array, one a line, so that a long document is written without being built whole. */
export function* jsonEntries<Item>(items: Iterable<Item>, shape: (item: Item) => unknown): Generator<string> {
  let separator = '\n';
  for (const item of items) {
    yield separator + withJsonEscapes(JSON.stringify(shape(item)));
    separator = ',\n';
  }
  yield '\n';
}

/** An object's members without the braces, to be followed by more. */
export function jsonMembers(object: object): string {
  return withJsonEscapes(JSON.stringify(object, null, 2).slice(2, -2));
}

/** `JSON.stringify` leaves C1 and bidirectional controls raw. JSON's own escapes show them, and parse to the same value. */
function withJsonEscapes(json: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return json.replace(/[^\n -~]+/g, (run) => (printable(run) === run ? run : run.split('').map(escaped).join('')));
}
