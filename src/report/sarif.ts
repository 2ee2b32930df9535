/** The report as SARIF 2.1.0, for code scanning. Each finding code and each risk code is a rule. */

import { createHash } from 'node:crypto';
import { isAbsolute, normalize, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { riskWords } from '../outlook/acceptance.ts';
import { type Disruption, type Outlook, RISKS, type Risk } from '../outlook/risks.ts';
import { FINDING_CODES } from '../rules/finding.ts';
import type { Level } from '../rules/rule.ts';
import { printable } from '../terminal/text.ts';
import { jsonEntries, jsonMembers } from './json.ts';
import type { Gap, Report, ReportedFinding, WorkloadReport } from './report.ts';
import { eventsOf, mergedRisks, riskLabel } from './risks.ts';
import { workloadName } from './wording.ts';

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';
const SARIF_LEVELS: Readonly<Record<Level, string>> = { info: 'note', warning: 'warning', error: 'error' };
/** No risk is an `error`, which by default would fail a pull request: `--fail-on-outlook` is the gate. */
const RISK_LEVELS: Readonly<Record<Outlook, Level>> = {
  safe: 'info',
  lossy: 'info',
  unknown: 'info',
  outage: 'warning',
  stuck: 'warning',
};

interface SarifRule {
  readonly id: string;
  readonly summary: string;
  readonly level: Level;
  readonly tag: string;
}

const RULES: readonly SarifRule[] = [
  ...Object.entries(FINDING_CODES).map(([id, { summary, level, rule }]) => ({ id, summary, level, tag: rule })),
  ...Object.entries(RISKS).map(([id, [outlook, , summary]]) => ({
    id,
    summary,
    level: RISK_LEVELS[outlook],
    tag: 'outlook',
  })),
];
const RULE_INDEXES = new Map(RULES.map(({ id }, index) => [id, index]));

/** A finding or a risk. */
interface Alert {
  readonly code: string;
  readonly level: Level;
  readonly message: string;
  readonly line?: number | undefined;
  readonly needsAction: boolean;
  readonly accepted?: Risk['accepted'];
  readonly properties: object;
}

export function* renderSarif(report: Report): Generator<string> {
  const rules = RULES.map(shapeRule);
  const run = jsonMembers({
    tool: { driver: { name: 'steadyroll', version: report.toolVersion, rules } },
    invocations: [
      {
        executionSuccessful: report.gaps.every((gap) => gap.reason !== 'unreadable'),
        startTimeUtc: report.takenAt,
        toolConfigurationNotifications: report.notes.map((note) => ({ level: 'note', message: sarifMessage(note) })),
        toolExecutionNotifications: report.gaps.map(shapeGap),
      },
    ],
  });
  yield `{"$schema": "${SCHEMA}", "version": "2.1.0", "runs": [{\n${run},\n  "results": [`;
  yield* jsonEntries(results(report), (result) => result);
  yield '  ]\n}]}\n';
}

function shapeRule({ id, summary, level, tag }: SarifRule): object {
  const description = { text: summary.replaceAll('`', ''), markdown: summary };
  return {
    id,
    shortDescription: { text: description.text },
    fullDescription: description,
    help: description,
    defaultConfiguration: { level: SARIF_LEVELS[level] },
    properties: { tags: ['kubernetes', tag] },
  };
}

function* results(report: Report): Generator<object> {
  for (const workload of report.workloads) {
    const seen = new Map<string, number>();
    for (const alert of alertsOf(workload, eventsOf(report))) {
      const occurrence = (seen.get(alert.code) ?? 0) + 1;
      seen.set(alert.code, occurrence);
      if (alert.needsAction) yield shapeResult(workload, alert, occurrence);
    }
  }
}

function* alertsOf(workload: WorkloadReport, asked: readonly Disruption[]): Generator<Alert> {
  for (const found of workload.findings) {
    const { code, level, message, line, outcome, idle } = found;
    yield { code, level, message, line, needsAction: needsAction(found), properties: { outcome, idle } };
  }
  for (const risk of mergedRisks(workload, asked)) {
    const { code, outlook, events, line, accepted } = risk;
    const message = `${riskLabel(risk)}: ${riskWords(risk)}`;
    yield {
      code,
      level: RISK_LEVELS[outlook],
      message,
      line,
      needsAction: true,
      accepted,
      properties: { outlook, events },
    };
  }
}

function shapeResult(workload: WorkloadReport, found: Alert, occurrence: number): object {
  const { place, namespace, name } = workload;
  const fullName = [namespace, workloadName(workload)].filter(Boolean).join('/');
  // With no line in it, an alert keeps its identity when the file is edited around it.
  const identity = [place && fileUri(place.file), fullName, found.code, occurrence];
  return {
    ruleId: found.code,
    ruleIndex: RULE_INDEXES.get(found.code),
    kind: 'fail',
    level: SARIF_LEVELS[found.level],
    message: sarifMessage(`${fullName}: ${found.message}`),
    locations: [
      {
        physicalLocation: place && physicalLocation(place.file, found.line ?? place.line),
        logicalLocations: [{ name: printable(name), fullyQualifiedName: printable(fullName), kind: 'resource' }],
      },
    ],
    partialFingerprints: { 'steadyroll/v1': createHash('sha256').update(JSON.stringify(identity)).digest('hex') },
    // SARIF wants the list on every result of a run, or on none.
    suppressions: found.accepted
      ? [{ kind: 'external', status: 'accepted', justification: printable(found.accepted.reason) }]
      : [],
    properties: found.properties,
  };
}

/** GitHub ignores a result's `kind`, and would raise an alert for what is in place or was rightly withheld. */
function needsAction({ outcome, level }: ReportedFinding): boolean {
  return level !== 'info' || (outcome !== 'applied' && outcome !== 'withheld');
}

function shapeGap(gap: Gap): object {
  return {
    level: gap.reason === 'unreadable' ? 'error' : 'warning',
    message: sarifMessage(gap.message),
    locations: gap.file === undefined ? undefined : [{ physicalLocation: physicalLocation(gap.file, gap.line) }],
  };
}

/** In a SARIF message, brackets make links and braces make placeholders. */
function sarifMessage(text: string): object {
  return {
    text: printable(text)
      .replace(/[\\[\]]/g, '\\$&')
      .replace(/[{}]/g, '$&$&'),
  };
}

function physicalLocation(file: string, startLine: number | undefined): object {
  return { artifactLocation: { uri: fileUri(file) }, region: startLine === undefined ? undefined : { startLine } };
}

/** Relative to the working directory wherever the file is inside it, since that is how viewers find it in a checkout. */
function fileUri(file: string): string {
  const path = isAbsolute(file) ? relative('.', file) : normalize(file);
  const steps = path.split(sep);
  return steps[0] === '..' || isAbsolute(path) ? pathToFileURL(file).href : steps.map(encodeURIComponent).join('/');
}
