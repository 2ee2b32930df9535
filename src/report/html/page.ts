/**
 * The report as one page that needs nothing else. The workloads travel as data and only one page of them is in the
 * document at a time, which keeps 10,000 of them quick to open and to filter.
 */
import { createHash } from 'node:crypto';
import { type Disruption, OUTLOOKS } from '../../outlook/risks.ts';
import { LEVELS } from '../../rules/rule.ts';
import { ADDING_RULES } from '../../rules/rules.ts';
import { counted, printable } from '../../terminal/text.ts';
import { needKey } from '../answer.ts';
import { jsonEntries } from '../json.ts';
import { type Report, STATUSES, type WorkloadReport } from '../report.ts';
import { eventsOf, mergedRisks } from '../risks.ts';
import { countedCodes, GAINS, gainOf, gravestLevel, groupByNamespace, type Summary, summarise } from '../summary.ts';
import { verdictWords } from '../verdict.ts';
import { GAIN_WORDS, NO_NAMESPACE, STATUS_WORDS, totalWords, workloadName } from '../wording.ts';
import { actionsSection, answerSection, outlooksSection } from './answer.ts';
import { html, type Markup } from './markup.ts';
import { byNamespace, byRule, gaps, totals } from './overview.ts';
import { SCRIPT } from './script.ts';
import { STYLES } from './styles.ts';
import { verdictSection } from './verdict.ts';
import { LEGEND, workloadMarkup } from './workload.ts';

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** What fits a phone's heading. A longer subject, such as a list of paths, gets one small line under it. */
const MAX_TITLE_SUBJECT = 32;

function titleOf({ subject, workloads, rehearsal }: Report): string {
  if (subject.length <= MAX_TITLE_SUBJECT) return subject;
  return rehearsal ? 'a drain' : counted(workloads.length, 'workload');
}

export function* renderHtml(report: Report): Generator<string> {
  const summary = summarise(report.workloads, eventsOf(report));
  // Should any text ever get past the escaping, the browser still runs and fetches nothing for it.
  const policy = `default-src 'none'; style-src ${hashOf(STYLES)}; script-src ${hashOf(SCRIPT)}; base-uri 'none'; form-action 'none'`;
  yield html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<title>steadyroll audit of ${titleOf(report)}</title>`.text;
  yield `<style>${STYLES}</style></head><body>\n`;
  yield body(report, summary).text;
  if (summary.workloads > 0) {
    yield '<script type="application/json" id="data">';
    for (const piece of data(report)) yield piece.replaceAll('<', '\\u003c');
    yield `</script>\n<script>${SCRIPT}</script>`;
  }
  yield '</body></html>\n';
}

function body(report: Report, summary: Summary): Markup {
  const { subject } = report;
  const title = titleOf(report);
  const takenAt = report.takenAt && `, ${report.takenAt.slice(0, 16).replace('T', ' ')} UTC`;
  const { rehearsal } = report;
  const opening = rehearsal
    ? verdictSection(verdictWords(rehearsal, report.gaps))
    : answerSection(report, summary.outlook);
  const sections =
    summary.workloads === 0
      ? html`<p class="empty">No workloads found.</p>`
      : html`<details class="fold" id="all"><summary>${totalWords(summary)}</summary>${list(report, summary)}</details>
<details class="fold"><summary>Counts by outlook, rule and namespace</summary>${outlooksSection(report, summary.outlook)}${totals(summary)}${byRule(summary)}${byNamespace(report, summary)}</details>`;
  return html`${summary.workloads > 0 && html`<a class="skip" href="#workloads">Skip to the workloads</a>`}
<header><p class="brand">steadyroll <span>${report.toolVersion}${takenAt}</span></p>
<h1>Audit of ${title}</h1>${title !== subject && html`<p class="subject muted" title="${subject}">${subject}</p>`}<p class="muted">${report.notes.join(' ')}</p></header>
<main>${opening}${actionsSection(report, summary)}${gaps(report)}${sections}</main>`;
}

function list(report: Report, summary: Summary): Markup {
  const { workloads } = report;
  const events = eventsOf(report);
  const select = (name: string, label: string, values: readonly string[], show = (value: string) => value): Markup =>
    html`<label><span>${label}</span><select name="${name}"><option value="">All</option>${values.map(
      (value) => html`<option value="${value}">${show(value)}</option>`,
    )}</select></label>`;
  const namespaces = groupByNamespace(workloads).map(([name]) => name || NO_NAMESPACE);
  const kinds = [...new Set(workloads.map(({ kind }) => kind))].sort();
  const codes = countedCodes(summary).map(([code]) => code);
  const words: Readonly<Record<string, string>> = { ...STATUS_WORDS, ...GAIN_WORDS };
  const inWords = (value: string): string => words[value] ?? value;
  return html`<section id="workloads" tabindex="-1"><div class="titled"><h2>Workloads</h2>${LEGEND}</div>
<form id="filters" role="search"><label class="wide">Search<input type="search" name="search" placeholder="Name or file" aria-keyshortcuts="/" autocomplete="off"></label>
${events.map((event) => select(event, event, OUTLOOKS.toReversed()))}${select('risk', 'Risk', summary.outlook.needs.map(needKey).sort())}
${select('namespace', 'Namespace', namespaces)}${select('kind', 'Kind', kinds)}
${select('status', 'Status', STATUSES, inWords)}${select('gain', 'Gain', GAINS, inWords)}
${select('level', 'Worst finding', LEVELS.toReversed())}${select('code', 'Finding', codes.sort())}
<button type="button" id="clear">Clear</button></form>
<div class="list ${events.length === 1 && 'one-event'}"><div class="row heads" aria-hidden="true"><span>Workload</span>${[...events, ...ADDING_RULES].map((head) => html`<span>${head}</span>`)}<span>Notes</span></div>
<div id="rows"></div><noscript><p class="empty">The list of workloads needs JavaScript.</p></noscript></div>
<nav class="pager" aria-label="Pages"><span id="range" role="status"></span>
<button type="button" id="previous">Previous</button><button type="button" id="next">Next</button></nav></section>`;
}

/** An error is happening now, so it outranks any outlook. Within one outlook, warnings come first. */
function rankOf({ findings, outlook }: WorkloadReport, events: readonly Disruption[]): number {
  const level = gravestLevel(findings);
  if (level === 'error') return OUTLOOKS.length;
  const gravity = Math.max(...events.map((event) => OUTLOOKS.indexOf(outlook?.[event] ?? 'safe')));
  return gravity + (level === 'warning' ? 0.5 : 0);
}

/** `rows` holds what the filters read and the row's markup. All text is stored once, in `texts`, and given by index. */
function* data(report: Report): Generator<string> {
  const events = eventsOf(report);
  const indexes = new Map<string, number>();
  const indexOf = (text: string): number => {
    // A copy, since a piece of a split string would keep the whole string in memory.
    if (!indexes.has(text)) indexes.set(Buffer.from(text).toString(), indexes.size);
    return indexes.get(text) ?? indexes.size - 1;
  };
  const indexesOf = (text: string | undefined): number[] => (text ? [indexOf(text)] : []);
  const ranked = report.workloads
    .map((workload) => ({ workload, rank: rankOf(workload, events) }))
    .sort((left, right) => right.rank - left.rank);

  yield '{"rows":[';
  yield* jsonEntries(ranked, ({ workload }) => {
    const { namespace, kind, status, findings, place, outlook } = workload;
    return {
      search: printable([workloadName(workload), namespace, place?.file].filter(Boolean).join(' ')).toLowerCase(),
      namespace: [indexOf(printable(namespace || NO_NAMESPACE))],
      kind: [indexOf(printable(kind))],
      status: [indexOf(status)],
      level: [indexOf(gravestLevel(findings))],
      code: findings.map(({ code }) => indexOf(code)),
      deploy: indexesOf(outlook?.deploy),
      drain: indexesOf(outlook?.drain),
      risk: mergedRisks(workload, events).map((risk) => indexOf(needKey(risk))),
      gain: indexesOf(gainOf(findings)),
      markup: workloadMarkup(workload, events).text.split('\n').map(indexOf),
    };
  });
  yield '],"texts":[';
  yield* jsonEntries(indexes.keys(), (text) => text);
  yield ']}';
}
