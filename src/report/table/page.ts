/** The report for a terminal: the answer and what to act on. Verbose, it has a row for each workload instead. */

import { riskWords } from '../../outlook/acceptance.ts';
import type { Disruption } from '../../outlook/risks.ts';
import { FINDING_CODES } from '../../rules/finding.ts';
import { ADDING_RULES, RULE_NAMES } from '../../rules/rules.ts';
import { alignColumns, type Colours, printable } from '../../terminal/text.ts';
import { actionGroups, otherRiskWords } from '../actions.ts';
import type { Answer } from '../answer.ts';
import { diffLines } from '../diff-lines.ts';
import type { Report, WorkloadReport } from '../report.ts';
import { eventsOf, type MergedRisk, mergedRisks, riskLabel } from '../risks.ts';
import { countedCodes, EFFECTS, type Effect, groupByNamespace, type Summary, summarise } from '../summary.ts';
import { verdictWords } from '../verdict.ts';
import {
  answerWords,
  EFFECT_SIGNS,
  EFFECT_WORDS,
  IDLE_MEANING,
  modeWords,
  NO_NAMESPACE,
  needGroups,
  OUTLOOK_WORDS,
  outlookCell,
  outlooksIn,
  remarks,
  ruleCell,
  totalWords,
  workloadName,
} from '../wording.ts';
import { DIFF_TINTS, EFFECT_TINTS, LEVEL_TINTS, OUTLOOK_TINTS, type TableOptions, type Tint } from './style.ts';
import { verdictHeadline, verdictLines } from './verdict.ts';

/** A longer cell pushes its own row out, and leaves the other rows as they are. */
const MAX_COLUMN_WIDTH = 56;

export function* renderTable(report: Report, options: TableOptions): Generator<string> {
  const { colours, verbose } = options;
  const summary = summarise(report.workloads, eventsOf(report));
  const verdict = report.rehearsal && verdictWords(report.rehearsal, report.gaps);
  const sections = [
    [colours.bold(`steadyroll audit of ${printable(report.subject)}`)],
    verdict ? verdictLines(verdict, options) : [],
    report.notes.map(printable),
    verdict ? [] : answer(report, summary.outlook, colours),
    verbose ? everything(report, summary, colours) : actions(report, summary, colours),
    gaps(report, colours),
    totals(summary, report, options),
    // A long table has pushed it off the screen.
    verdict ? [verdictHeadline(verdict, options)] : [],
  ];
  for (const section of sections) for (const line of section) yield `${line}\n`;
}

function* answer(report: Report, found: Answer, colours: Colours): Generator<string> {
  if (found.workloads === 0) return;
  const [headline = '', ...more] = answerWords(report, found).map(printable);
  yield* ['', colours.bold(headline), ...more];
}

function* actions(report: Report, summary: Summary, colours: Colours): Generator<string> {
  for (const { title, severity, actions: named, more } of actionGroups(report, summary)) {
    yield* ['', colours.bold(colours[{ ...OUTLOOK_TINTS, ...LEVEL_TINTS }[severity]](title))];
    for (const { name, where, messages } of named) {
      yield `  ${printable(name)}${where && colours.dim(` ${printable(where)}`)}`;
      yield* messages.map((message) => `    ${printable(message)}`);
    }
    if (more > 0) yield colours.dim(`  and ${more} more: --verbose shows them all`);
  }
  const others = otherRiskWords(report);
  if (others.length > 0) yield* ['', ...others];
}

function* everything(report: Report, summary: Summary, colours: Colours): Generator<string> {
  if (summary.workloads === 0) return;
  if (!report.rehearsal) yield* remainingNeeds(summary.outlook, colours);
  yield* rows(report, summary, colours);
  yield* reasonsWithheld(summary, colours);
  yield* ruleCounts(summary, colours);
}

function* remainingNeeds(found: Answer, colours: Colours): Generator<string> {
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

function* rows(report: Report, summary: Summary, colours: Colours): Generator<string> {
  const { workloads } = report;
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
      yield* details(workload, mergedRisks(workload, events), colours);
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
  const signs = EFFECTS.filter((effect) => effect !== 'idle').map(sign);
  yield `  ${signs.join('   ')}   ${sign('idle')}: ${IDLE_MEANING}`;
}

function* details(workload: WorkloadReport, risks: readonly MergedRisk[], colours: Colours): Generator<string> {
  const { place, findings, changes } = workload;
  if (place) yield `      ${printable(place.file)}:${place.line}`;
  for (const risk of risks) {
    const label = colours[OUTLOOK_TINTS[risk.outlook]](`${riskLabel(risk)} (${risk.code})`);
    yield `      ${label}: ${printable(riskWords(risk))}`;
  }
  for (const { level, code, message } of findings) {
    yield `      ${colours[LEVEL_TINTS[level]](`${level} ${code}`)}: ${printable(message)}`;
  }
  for (const { sign, text } of diffLines(changes))
    yield `      ${colours[DIFF_TINTS[sign]](`${sign} ${printable(text)}`)}`;
  yield '';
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

function ruleCounts(summary: Summary, colours: Colours): string[] {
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
  return ['', colours.bold(heading), ...lines];
}

function* totals(summary: Summary, report: Report, { colours, verbose }: TableOptions): Generator<string> {
  yield '';
  if (summary.workloads === 0) {
    yield 'No workloads found.';
    return;
  }
  const { byLevel, outlook } = summary;
  // A long table has pushed it off the screen.
  if (verbose && outlook.workloads > 0 && !report.rehearsal) yield printable(answerWords(report, outlook)[0] ?? '');
  const sentences = [
    totalWords(summary),
    byLevel.error > 0 && colours.red(`${byLevel.error} with errors.`),
    byLevel.warning > 0 && colours.yellow(`${byLevel.warning} with warnings.`),
    report.gaps.length > 0 && colours.yellow('The report is incomplete.'),
  ];
  yield colours.bold(sentences.filter(Boolean).join(' '));
  if (!verbose) yield colours.dim('--verbose shows every workload, with its risks, its changes and what is withheld.');
}
