/** What the page of a rehearsal opens with: the verdict, what is in the way, and the steps. */
import { listed } from '../../terminal/text.ts';
import type { Trouble, TroubleGroup, VerdictWords } from '../verdict.ts';
import { html, type Markup } from './markup.ts';

const MOST_NODES = 50;

/** A browser would break a line at the dashes of a flag. */
const unbroken = (text: string): Markup[] =>
  text
    .split(/(?<= )(?=--)|(?<= --\S+)(?= )/)
    .map((part) => html`<span class="${part.startsWith('--') && 'flag'}">${part}</span>`);

export function verdictSection({ outlook, headline, advice, groups, steps, command }: VerdictWords): Markup {
  const commandPart =
    command &&
    html`<h3>${command.label}</h3><pre class="command">${unbroken(command.text)}</pre>${command.warnings.map((warning) => html`<p class="muted">${warning}</p>`)}`;
  const stepsCard =
    steps.length > 0 &&
    html`<div class="card"><h3>Steps</h3><ol tabindex="0">${steps.map((step) => html`<li>${unbroken(step)}</li>`)}</ol>${commandPart}</div>`;
  return html`<section class="answer verdict"><h2><span class="tag ${outlook}">${outlook}</span> ${headline}</h2>
${advice.map((sentence) => html`<p>${sentence}</p>`)}
<div class="cards">${groups.length > 0 && html`<div class="troubles">${groups.map(groupCard)}</div>`}${stepsCard}</div></section>`;
}

function groupCard({ title, outlook, troubles }: TroubleGroup): Markup {
  return html`<div class="card ${outlook}"><h3>${title}</h3><ul tabindex="0">${troubles.map(troubleItem)}</ul></div>`;
}

function troubleItem({ nodes, causes }: Trouble): Markup {
  return html`<li>${nodes && html`<b class="nodes">${listed(nodes, MOST_NODES)}</b>`}${causes.map(
    ({ workload, code, message }) => html`<p><b>${workload}</b>: ${message} <code>${code}</code></p>`,
  )}</li>`;
}
