/** The answer and what to act on, which open the page; and the outlooks in figures, which are folded away. */
import { type Disruption, OUTLOOKS } from '../../outlook/risks.ts';
import { type ActionGroup, actionGroups, otherRiskWords } from '../actions.ts';
import { type Answer, type Need, needKey, type OutlookCounts } from '../answer.ts';
import type { Report } from '../report.ts';
import { eventsOf } from '../risks.ts';
import type { Summary } from '../summary.ts';
import { answerWords, figure, needGroups, OUTLOOK_WORDS, outlooksIn } from '../wording.ts';
import { html, type Markup } from './markup.ts';
import { bar } from './overview.ts';

const TITLES: Readonly<Record<Disruption, string>> = { deploy: 'A deploy', drain: 'A node drain' };
const LEFT_OUT: Readonly<Record<Disruption, string>> = {
  deploy: 'without the pods of no workload',
  drain: 'leaves DaemonSets alone',
};

export function answerSection(report: Report, answer: Answer): Markup | undefined {
  if (answer.workloads === 0) return undefined;
  const [headline, ...more] = answerWords(report, answer);
  return html`<section class="answer"><h2>${headline}</h2><p>${more.join(' ')}</p></section>`;
}

export function actionsSection(report: Report, summary: Summary): Markup {
  const others = otherRiskWords(report).map((sentence) => html`<p>${sentence}</p>`);
  return html`<section class="troubles actions">${actionGroups(report, summary).map(actionCard)}<div>${others}</div></section>`;
}

function actionCard({ title, severity, actions, more }: ActionGroup): Markup {
  const items = actions.map(
    ({ name, where, messages }) =>
      html`<li><b>${name}</b> <small>${where}</small>${messages.map((message) => html`<p>${message}</p>`)}</li>`,
  );
  const rest = more > 0 && html`<li class="muted">and ${figure(more)} more in the list below</li>`;
  return html`<div class="card ${severity}"><h3>${title}</h3><ul>${items}${rest}</ul></div>`;
}

export function outlooksSection(report: Report, answer: Answer): Markup | undefined {
  if (answer.workloads === 0 || report.rehearsal) return undefined;
  const key = outlooksIn(answer).map(
    (outlook) => html`<span class="count"><i class="${outlook}"></i><b>${outlook}</b> ${OUTLOOK_WORDS[outlook]}</span>`,
  );
  return html`<section class="answer">
<div class="cards">${eventsOf(report).map((event) => eventCard(event, answer))}</div><p class="key muted">${key}</p>
<div class="cards">${needGroups(answer).map(({ title, needs }) => html`<div class="card"><h3>${title}</h3><ul class="needs">${needs.map(needItem)}</ul></div>`)}</div></section>`;
}

function eventCard(event: Disruption, answer: Answer): Markup | undefined {
  const [today, planned] = [answer.today[event], answer[event]];
  if (!today || !planned) return undefined;
  const total = OUTLOOKS.reduce((sum, outlook) => sum + planned[outlook], 0);
  if (total === 0) return undefined;
  const line = (label: string, counts: OutlookCounts, filter?: Disruption): Markup => {
    const parts = OUTLOOKS.map((outlook) => [outlook, counts[outlook]] as const).filter(([, count]) => count > 0);
    const labels = parts.map(([outlook, count]) => {
      const words = html`<i class="${outlook}"></i>${figure(count)} ${outlook}`;
      return filter
        ? html`<button type="button" class="count" data-filter="${filter}" data-value="${outlook}">${words}</button>`
        : html`<span class="count">${words}</span>`;
    });
    return html`<p class="tally"><span class="muted">${label}</span><span>${labels}</span></p>${bar(parts, total)}`;
  };
  const aside = total < answer.workloads && html` <small>${LEFT_OUT[event]}</small>`;
  return html`<div class="card"><h3>${TITLES[event]}${aside}</h3>${line('Today', today)}${line('With steadyroll', planned, event)}</div>`;
}

function needItem(each: Need): Markup {
  const { workloads, need, code, outlook } = each;
  return html`<li><button type="button" class="${outlook}" data-filter="risk" data-value="${needKey(each)}"><b>${figure(workloads)}</b> <span>${need}</span> <code>${code}</code></button></li>`;
}
