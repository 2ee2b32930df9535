/** The report for a terminal: the answer, a row for each workload, what needs action, and the totals. */
import { riskWords } from '../outlook/acceptance.ts';
import type { Disruption } from '../outlook/risks.ts';
import { FINDING_CODES, type Finding } from '../rules/finding.ts';
import { ADDING_RULES, RULE_NAMES } from '../rules/rules.ts';
import { alignColumns, type Colours, counted, printable } from '../terminal/text.ts';
import type { Answer } from './answer.ts';
import { diffLines } from './diff-lines.ts';
import { type Report, STATUSES, type WorkloadReport } from './report.ts';
import { eventsOf, isGrave, type MergedRisk, mergedRisks } from './risks.ts';
import { countedCodes, EFFECTS, type Effect, GAINS, groupByNamespace, type Summary, summarise } from './summary.ts';
import type { TableOptions } from './table-options.ts';
import { DIFF_TINTS, EFFECT_TINTS, LEVEL_TINTS, OUTLOOK_TINTS, type Tint } from './tints.ts';
import { verdictHeadline, verdictLines } from './verdict-lines.ts';
import { verdictWords } from './verdict-words.ts';
import {
  answerWords,
  EFFECT_SIGNS,
  EFFECT_WORDS,
  GAIN_WORDS,
  IDLE_MEANING,
  modeWords,
  NO_NAMESPACE,
  needGroups,
  OUTLOOK_WORDS,
  outlookCell,
  outlooksIn,
  remarks,
  ruleCell,
  STATUS_WORDS,
  workloadName,
} from './wording.ts';

/** A longer cell pushes its own row out, and leaves the other rows as they are. */
const MAX_COLUMN_WIDTH = 56;
const EXAMPLES_PER_CODE = 5;

export function* renderTable(report: Report, options: TableOptions): Generator<string> {
  const { colours } = options;
  const summary = summarise(report.workloads, eventsOf(report));
  const verdict = report.rehearsal && verdictWords(report.rehearsal, report.gaps);
  const sections = [
    [colours.bold(`steadyroll audit of ${printable(report.subject)}`)],
    verdict ? verdictLines(verdict, options) : [],
    report.notes.map(printable),
    verdict ? [] : answer(report, summary.outlook, colours),
    rows(report, summary, options),
    options.verbose ? [] : attention(report.workloads, summary, colours),
    reasonsWithheld(summary, colours),
    gaps(report, colours),
    totals(summary, report, colours),
    // A long table has pushed it off the screen.
    verdict ? [verdictHeadline(verdict, options)] : [],
  ];
  for (const section of sections) for (const line of section) yield `${line}\n`;
}

function* answer(report: Report, found: Answer, colours: Colours): Generator<string> {
  if (found.workloads === 0) return;
  const [headline = '', ...more] = answerWords(report, found).map(printable);
  yield* ['', colours.bold(headline), ...more];
  const width = String(found.workloads).length + 2;
  for (const { title, needs } of needGroups(found)) {
    yield* ['', colours.bold(title)];
    yield* alignColumns(
      needs.map(({ workloads, need, outlook, code }) => [String(workloads).padStart(width), need, outlook, code]),
    );
  }
}

interface PlainCell {
  readonly text: string;
  readonly tint?: Tint;
}

function plainCells(workload: WorkloadReport, events: readonly Disruption[]): PlainCell[] {
  const outlooks = events.map((event) => {
    const cell = outlookCell(workload, event);
    if (!cell) return { text: '-' };
    return { text: cell.today ? `${cell.today} > ${cell.planned}` : cell.planned, tint: OUTLOOK_TINTS[cell.planned] };
  });
  const rules = ADDING_RULES.map((rule) => {
    const cell = ruleCell(workload, rule);
    if (!cell) return { text: '' };
    return { text: printable(`${EFFECT_SIGNS[cell.effect]} ${cell.text}`), tint: EFFECT_TINTS[cell.effect] };
  });
  return [{ text: `  ${printable(workloadName(workload))}` }, ...outlooks, ...rules];
}

function* rows(report: Report, summary: Summary, options: TableOptions): Generator<string> {
  const { workloads } = report;
  if (workloads.length === 0) return;
  const { colours } = options;
  const events = eventsOf(report);
  const headings = ['  workload', ...events, ...ADDING_RULES].map((heading) => heading.toUpperCase());
  const widths = headings.map((heading) => heading.length);
  for (const workload of workloads) {
    for (const [column, { text }] of plainCells(workload, events).entries()) {
      if (text.length <= MAX_COLUMN_WIDTH) widths[column] = Math.max(widths[column] ?? 0, text.length);
    }
  }
  const padding = (text: string, column: number): string =>
    ' '.repeat(Math.max((widths[column] ?? 0) - text.length, 0) + 2);

  yield '';
  yield colours.bold(`${headings.map((heading, column) => heading + padding(heading, column)).join('')}NOTES`);
  for (const [namespace, group] of groupByNamespace(workloads)) {
    const mode = modeWords(group);
    yield colours.bold(printable(namespace) || NO_NAMESPACE) + (mode ? ` (${mode})` : '');
    for (const workload of group) {
      const cells = plainCells(workload, events).map(
        ({ text, tint }, column) => (tint ? colours[tint](text) : text) + padding(text, column),
      );
      const notes = remarks(workload).map(({ code, level }) => colours[LEVEL_TINTS[level]](code));
      yield (cells.join('') + notes.join(', ')).trimEnd();
      yield* details(workload, mergedRisks(workload, events), options);
    }
  }
  yield* legend(summary, report, colours);
}

function* legend({ outlook: found }: Summary, { rehearsal }: Report, colours: Colours): Generator<string> {
  const outlooks = outlooksIn(found);
  const width = Math.max(...outlooks.map((outlook) => outlook.length));
  yield '';
  if (outlooks.length > 0 && !rehearsal) yield '  Where two outlooks are given: today > with steadyroll';
  for (const outlook of outlooks)
    yield `  ${colours[OUTLOOK_TINTS[outlook]](outlook.padEnd(width))}  ${OUTLOOK_WORDS[outlook]}`;
  const sign = (effect: Effect): string =>
    colours[EFFECT_TINTS[effect]](`${EFFECT_SIGNS[effect]} ${EFFECT_WORDS[effect]}`);
  yield `  ${EFFECTS.filter((effect) => effect !== 'idle')
    .map(sign)
    .join('   ')}   ${sign('idle')}: ${IDLE_MEANING}`;
}

function* details(
  workload: WorkloadReport,
  risks: readonly MergedRisk[],
  { colours, verbose }: TableOptions,
): Generator<string> {
  const { place, findings, changes } = workload;
  if (verbose && place) yield `      ${printable(place.file)}:${place.line}`;
  for (const risk of risks) {
    const { outlook, events, code } = risk;
    if (!verbose && !isGrave(outlook)) continue;
    yield `      ${colours[OUTLOOK_TINTS[outlook]](`${events.join(' and ')} ${outlook} (${code})`)}: ${printable(riskWords(risk))}`;
  }
  if (!verbose) return;
  for (const { level, code, message } of findings) {
    yield `      ${colours[LEVEL_TINTS[level]](`${level} ${code}`)}: ${printable(message)}`;
  }
  for (const { sign, text } of diffLines(changes))
    yield `      ${colours[DIFF_TINTS[sign]](`${sign} ${printable(text)}`)}`;
  yield '';
}

/** The warnings, then the errors, so that the gravest end up nearest to the prompt. */
function* attention(workloads: readonly WorkloadReport[], summary: Summary, colours: Colours): Generator<string> {
  for (const level of ['warning', 'error'] as const) {
    for (const [code] of countedCodes(summary)) {
      const matches = (found: Finding): boolean => found.code === code && found.level === level;
      const affected = workloads.filter(({ findings }) => findings.some(matches));
      if (affected.length === 0) continue;
      yield `\n${colours[LEVEL_TINTS[level]](colours.bold(`${level} ${code}`))} (${counted(affected.length, 'workload')})`;
      for (const workload of affected.slice(0, EXAMPLES_PER_CODE)) yield* example(workload, matches, colours);
      const more = affected.length - EXAMPLES_PER_CODE;
      if (more > 0) yield colours.dim(`  and ${more} more: --verbose shows them all`);
    }
  }
}

function* example(workload: WorkloadReport, matches: (found: Finding) => boolean, colours: Colours): Generator<string> {
  const { place, namespace } = workload;
  const where = place ? `${place.file}:${place.line}` : `in ${namespace}`;
  yield `  ${printable(workloadName(workload))} ${colours.dim(printable(where))}`;
  for (const { message } of workload.findings.filter(matches)) yield `    ${printable(message)}`;
}

function reasonsWithheld(summary: Summary, colours: Colours): string[] {
  const reasons = countedCodes(summary).filter(([code]) => FINDING_CODES[code].outcome === 'withheld');
  if (reasons.length === 0) return [];
  const width = String(reasons[0]?.[1]).length + 2;
  const lines = reasons.map(([code, count]) => [
    String(count).padStart(width),
    code,
    FINDING_CODES[code].summary.replaceAll('`', ''),
  ]);
  return ['', colours.bold('Withheld, and why'), ...alignColumns(lines)];
}

function gaps(report: Report, colours: Colours): string[] {
  if (report.gaps.length === 0) return [];
  return ['', colours.yellow(colours.bold('Not audited')), ...report.gaps.map((gap) => `  ${printable(gap.message)}`)];
}

function* totals(summary: Summary, report: Report, colours: Colours): Generator<string> {
  yield '';
  if (summary.workloads === 0) {
    yield 'No workloads found.';
    return;
  }
  const headings = EFFECTS.map((effect) => EFFECT_WORDS[effect].toUpperCase());
  const [heading = '', ...lines] = alignColumns([
    ['RULE', ...headings],
    ...RULE_NAMES.map((rule) => [
      rule,
      ...EFFECTS.map((effect, column) =>
        String(summary.byEffect[rule][effect]).padStart(headings[column]?.length ?? 0),
      ),
    ]),
  ]);
  yield* [colours.bold(heading), ...lines, ''];

  const { byStatus, byLevel, byGain } = summary;
  // A long table has pushed it off the screen.
  if (summary.outlook.workloads > 0 && !report.rehearsal)
    yield printable(answerWords(report, summary.outlook)[0] ?? '');
  if (byGain.idle > 0)
    yield `Of those that get values: ${GAINS.map((gain) => `${byGain[gain]} ${GAIN_WORDS[gain]}`).join(', ')}.`;
  const statuses = STATUSES.filter((status) => byStatus[status] > 0);
  const sentences = [
    `${counted(summary.workloads, 'workload')}: ${statuses.map((status) => `${byStatus[status]} ${STATUS_WORDS[status]}`).join(', ')}.`,
    byLevel.error > 0 && colours.red(`${byLevel.error} with errors.`),
    byLevel.warning > 0 && colours.yellow(`${byLevel.warning} with warnings.`),
    report.gaps.length > 0 && colours.yellow('The report is incomplete.'),
  ];
  yield colours.bold(sentences.filter(Boolean).join(' '));
}
