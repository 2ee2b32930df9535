/** What `explain` prints. No I/O. */

import type { KubeEvent } from '../../cluster/events.ts';
import type { NamespaceMode } from '../../cluster/namespaces.ts';
import type { LiveWorkload } from '../../cluster/workloads.ts';
import type { Decision } from '../../engine/decision.ts';
import type { FieldAuthor } from '../../engine/field-authors.ts';
import { isPaused } from '../../model/pace.ts';
import { riskWords } from '../../outlook/acceptance.ts';
import type { WorkloadOutlook } from '../../outlook/outlook.ts';
import { DISRUPTIONS } from '../../outlook/risks.ts';
import type { Resolution } from '../../policy/annotations.ts';
import { BUILT_IN_SETTINGS } from '../../policy/settings.ts';
import { changeLine, listChanges } from '../../report/field-changes.ts';
import { partsOf, SOURCES } from '../../report/shutdown-phases.ts';
import type { Finding } from '../../rules/finding.ts';
import { describeDrain, drainSeconds, type Timings } from '../../rules/shutdown/budget.ts';
import type { Timeline } from '../../rules/shutdown/timeline.ts';
import { alignColumns, type Colours, printable } from '../../terminal/text.ts';
import { deepEqual, getIn, isObject } from '../../workload/json.ts';
import { controllerOf } from '../../workload/workload.ts';
import { workloadTitle } from '../select.ts';

export interface Explanation {
  readonly workload: LiveWorkload;
  /** The Pod that the user asked about. */
  readonly pod: string | undefined;
  readonly mode: NamespaceMode;
  readonly decision: Decision;
  readonly outlook: WorkloadOutlook | undefined;
  readonly authors: readonly FieldAuthor[];
  /** Ours alone. Undefined when they may not be listed. */
  readonly events: readonly KubeEvent[] | undefined;
}

const MODE_TEXT: Readonly<Record<NamespaceMode, string>> = {
  enforce: 'enforce',
  audit: 'audit: the webhook only warns. Below is what enforcing would do',
  withdraw: 'withdraw: our values leave with the next rollout',
  off: 'not opted in: the webhook is not called. Below is what enforcing would do',
  excluded: "cannot opt in: the webhook's namespaceSelector leaves it out. Below is what enforcing would do",
  unknown: 'unknown. Below is what enforcing would do',
};

export function explanationLines(explanation: Explanation, colours: Colours): string[] {
  const { workload, mode, decision, authors } = explanation;
  const { resolution, timeline, findings } = decision;
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ['', colours.bold(heading), ...lines] : [];
  const authorRows = authors.map(({ field, value, author, evidence }) => [field, shown(value), author, evidence]);
  const isTerraforms = findings.some(({ code }) => code === 'terraform-managed');
  const viaPods = resolution?.settings.target === 'pod' || controllerOf(workload.object) !== undefined || isTerraforms;
  const changes = listChanges(workload.object, decision.result, workload.served.kind);
  const unchanged = viaPods ? '  nothing: the workload is never edited, and only its Pods can be reached' : '  nothing';
  const budget = resolution && timeline ? budgetLines(timeline, resolution.settings.shutdown) : [];
  return [
    `Mode:    ${MODE_TEXT[mode]}`,
    '',
    colours.bold(printable(title(explanation))),
    ...section('Outlook', outlookLines(explanation.outlook)),
    ...section('Policy entries, weakest first', resolution ? table(entryRows(resolution, workload)) : []),
    ...section('Settings that differ from the built-in ones', table(settingRows(resolution?.settings))),
    ...section('Who wrote each field', table(authorRows)),
    ...section(
      'The next rollout changes',
      changes.length > 0 ? changes.map((change) => changeLine(change, colours)) : [unchanged],
    ),
    ...section('Findings', findingLines(findings, colours)),
    ...section(viaPods ? 'Shutdown budget of a Pod under target: pod' : 'Shutdown budget, as planned', budget),
    ...section('Events from steadyroll', eventLines(explanation.events)),
  ];
}

function title({ workload, pod }: Explanation): string {
  const owner = controllerOf(workload.object);
  const remarks = [
    pod && `the workload of pod/${pod}`,
    owner && `owned by ${owner.kind} ${owner.name}`,
    isPaused(workload.object) && 'paused',
    workload.object.metadata?.deletionTimestamp && 'being deleted',
  ];
  return [workloadTitle(workload), ...remarks.filter(Boolean)].join(', ');
}

function entryRows({ overrides, annotations }: Resolution, { object, served }: LiveWorkload): string[][] {
  const annotationRow = (key: string): string[] => {
    const onTemplate = getIn(object, [...served.kind.template, 'metadata', 'annotations', key]);
    const place = onTemplate === undefined ? 'workload' : 'pod template';
    return [`${key}: ${onTemplate ?? object.metadata?.annotations?.[key]}`, `annotation on the ${place}`];
  };
  return [
    ['defaults', overrides.length > 0 ? '' : 'no override matches'],
    ...overrides.map(({ index, line }) => [`overrides[${index}]`, `line ${line} of the policy`]),
    ...annotations.map(annotationRow),
  ];
}

function settingRows(settings: unknown, builtIn: unknown = BUILT_IN_SETTINGS, key = ''): string[][] {
  if (settings === undefined || deepEqual(settings, builtIn)) return [];
  if (!isObject(settings)) return [[key, shown(settings)]];
  return Object.entries(settings).flatMap(([name, value]) =>
    settingRows(value, getIn(builtIn, [name]) ?? null, key ? `${key}.${name}` : name),
  );
}

function findingLines(findings: readonly Finding[], colours: Colours): string[] {
  const lines = table(findings.map(({ outcome, code, message }) => [outcome, code, message]));
  const colourOf = { info: String, warning: colours.yellow, error: colours.red };
  return findings.map(({ level }, index) => colourOf[level](lines[index] ?? ''));
}

function outlookLines(outlook: WorkloadOutlook | undefined): string[] {
  return DISRUPTIONS.flatMap((event) => {
    if (!outlook?.[event]) return [];
    const today =
      outlook.today[event] === outlook[event] ? '' : ` with the policy's values, and ${outlook.today[event]} today`;
    const rows = outlook.risks
      .filter((risk) => risk.event === event)
      .map((risk) => [risk.outlook, risk.code, riskWords(risk)]);
    return [`  A ${event}: ${outlook[event]}${today}`, ...table(rows).map((line) => `  ${line}`)];
  });
}

function eventLines(events: Explanation['events']): string[] {
  if (!events) return ['  you may not list events'];
  const row = ({ lastTimestamp, reason, count = 1, message }: KubeEvent): string[] => [
    String(lastTimestamp),
    count > 1 ? `${reason} (x${count})` : String(reason),
    String(message),
  ];
  return table(events.map(row));
}

function table(rows: readonly (readonly string[])[]): string[] {
  return alignColumns(rows.map((row) => row.map(printable))).map((line) => `  ${line}`);
}

function shown(value: unknown): string {
  return typeof value === 'object' ? JSON.stringify(value) : String(value ?? 'not set');
}

/** A pod's grace period as a list of its parts, and the sum that they come from. */
export function budgetLines(timeline: Timeline, timings: Timings): string[] {
  const rows = [
    ['grace', `${timeline.grace}s`, `${SOURCES[timeline.graceFrom]}; SIGKILL comes at its end`],
    ...partsOf(timeline).map(({ name, seconds, source }) => [
      name,
      `${seconds}s`,
      name === 'sleep' ? `${source}; SIGTERM follows` : source,
    ]),
  ];
  return [...alignColumns(rows), ...arithmetic(timeline, timings)].map((line) => `  ${line}`);
}

function arithmetic({ grace, sleep, sleepFrom, drain, drainFrom }: Timeline, timings: Timings): string[] {
  if (sleepFrom === 'hook') return [`The hook and the program share ${grace}s.`];
  const left = grace - sleep;
  const lines = [`The program has grace ${grace} - sleep ${sleep} = ${left}s from SIGTERM to SIGKILL.`];
  if (drainFrom === 'steadyroll' || drainSeconds(timings, grace, sleep) >= 0) {
    lines.push(`Room for a drain: ${describeDrain(timings, grace, sleep)}.`);
  }
  if (drain !== undefined && drain > left) lines.push(`Its drain of ${drain}s is cut short by ${drain - left}s.`);
  return lines;
}
