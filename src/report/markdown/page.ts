/** The risks as Markdown, for a pull request or a ticket: by Helm release, then by namespace, the gravest first. */
import { stringify } from 'yaml';
import { riskWords } from '../../outlook/acceptance.ts';
import { counted } from '../../terminal/text.ts';
import { groupBy } from '../../workload/json.ts';
import { answerOf } from '../answer.ts';
import type { Report, WorkloadReport } from '../report.ts';
import { eventsOf, gravestFirst, type MergedRisk, mergedRisks } from '../risks.ts';
import { verdictWords } from '../verdict.ts';
import { answerWords, figure, workloadName } from '../wording.ts';
import { code, prose, yamlBlock } from './text.ts';

/** GitHub refuses a comment of over 65,536 characters. The rest is for the closing line, and for what a CI job adds. */
const MAX_CHARACTERS = 64_000;
/** For each list that is not of risks, and for one remedy. */
const MAX_PART_CHARACTERS = 6000;
const SEE_JSON = '`--format json` has them all.';

interface Item {
  readonly workload: WorkloadReport;
  readonly risk: MergedRisk;
}

export function* renderMarkdown(report: Report): Generator<string> {
  const opening = `## steadyroll audit of ${prose(report.subject)}\n\n${answerList(report)}`;
  const gaps = report.gaps.map(({ message }) => message);
  const closing = section('Not audited', gaps) + section('Notes', report.notes);
  const items = report.workloads
    .flatMap((workload) => mergedRisks(workload, eventsOf(report)).map((risk) => ({ workload, risk })))
    .sort((left, right) => acceptedLast(left, right) || gravestFirst(left.risk, right.risk));

  // What does not fit is the mildest of the whole report, whichever release it is in.
  const groups = new Map<string, string[]>();
  let room = MAX_CHARACTERS - opening.length - closing.length;
  let shown = 0;
  for (const item of items) {
    const [heading, text] = [headingOf(item.workload), itemOf(item)];
    room -= text.length + (groups.has(heading) ? 0 : heading.length);
    if (room < 0) break;
    groups.set(heading, [...(groups.get(heading) ?? []), text]);
    shown++;
  }
  yield opening;
  for (const [heading, texts] of groups) yield heading + texts.join('');
  yield leftOut(items.slice(shown)) + closing;
}

const acceptedLast = (left: Item, right: Item): number => Number(!!left.risk.accepted) - Number(!!right.risk.accepted);

function answerList(report: Report): string {
  const { rehearsal, workloads, gaps } = report;
  if (!rehearsal) {
    const answer = answerOf(workloads, eventsOf(report));
    const survivors = `Workloads that keep a ready pod and do not get stuck: ${figure(answer.today.survive)} today, ${figure(answer.survive)} with steadyroll.`;
    return workloads.length > 0
      ? bullets(answerWords(report, answer).toSpliced(1, 0, survivors))
      : 'No workloads found.\n';
  }
  const { outlook, headline, advice, groups } = verdictWords(rehearsal, gaps);
  const blocked = groups
    .flatMap(({ troubles }) => troubles)
    .flatMap(({ nodes = [], causes }) => {
      const by = causes.map((cause) => `${cause.workload} (${cause.code})`).join(', ');
      return nodes.map((node) => `Node ${node} is blocked${by && ` by ${by}`}.`);
    });
  return `**${outlook}**: ${prose(headline)}\n\n${bullets([...advice, ...blocked])}`;
}

function bullets(sentences: readonly string[]): string {
  let text = '';
  for (const [index, sentence] of sentences.entries()) {
    // At the start of a line, `1.` would open a list.
    const line = `- ${prose(sentence).replace(/^(\d+)([.)])/, '$1\\$2')}\n`;
    if (text.length + line.length > MAX_PART_CHARACTERS)
      return `${text}- And ${figure(sentences.length - index)} more. ${SEE_JSON}\n`;
    text += line;
  }
  return text;
}

function section(title: string, sentences: readonly string[]): string {
  return sentences.length > 0 ? `\n### ${title}\n\n${bullets(sentences)}` : '';
}

/** Helm tells releases of one name apart by their namespace. */
function headingOf({ release, namespace }: WorkloadReport): string {
  return `\n### ${release ? `Helm release ${code(release)}` : 'No Helm release'}${namespace ? `, in ${code(namespace)}` : ''}\n\n`;
}

function itemOf({ workload, risk }: Item): string {
  const { outlook, events, remedy, accepted } = risk;
  const { place } = workload;
  const where = place ? ` at ${code(`${place.file}:${risk.line ?? place.line}`)}` : '';
  const what = `${accepted ? `accepted ${outlook}` : `**${outlook}**`} in a ${events.join(' or a ')}`;
  const fact = risk.message.replace(`: ${remedy.summary}`, '');
  const lines = [
    `${code(workloadName(workload))}${where}: ${what} (${code(risk.code)}): ${prose(riskWords({ ...risk, message: fact }))}`,
    '',
    `Remedy: ${prose(remedy.summary)}`,
    ...foldedPatches(remedy.patches ?? []),
  ];
  return `- ${lines.map((line, index) => (index > 0 && line ? `  ${line}` : line)).join('\n')}\n\n`;
}

function foldedPatches(patches: readonly unknown[]): string[] {
  if (patches.length === 0) return [];
  // kubectl reads YAML 1.1.
  const text = patches.map((patch) => stringify(patch, { compat: 'yaml-1.1', lineWidth: 0 })).join('---\n');
  if (text.length > MAX_PART_CHARACTERS) return ['', `Its patches are too long to show. ${SEE_JSON}`];
  return ['', '<details><summary>YAML</summary>', '', ...yamlBlock(text), '', '</details>'];
}

function leftOut(items: readonly Item[]): string {
  if (items.length === 0) return '';
  const groups = groupBy(items, ({ risk }) => (risk.accepted ? 'accepted' : risk.outlook));
  const counts = [...groups].map(([word, alike]) => `${figure(alike.length)} ${word}`).join(', ');
  return `\n**Left out for length: ${counted(items.length, 'risk')}** (${counts}). ${SEE_JSON}\n`;
}
