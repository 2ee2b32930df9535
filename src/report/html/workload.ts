/** One workload's row, and what opens under it. */
import { riskWords } from '../../outlook/acceptance.ts';
import type { Disruption } from '../../outlook/risks.ts';
import { LEVELS } from '../../rules/rule.ts';
import { ADDING_RULES, type RuleName } from '../../rules/rules.ts';
import { diffLines } from '../diff-lines.ts';
import type { ReportedFinding, WorkloadReport } from '../report.ts';
import { type MergedRisk, mergedRisks } from '../risks.ts';
import { EFFECTS, isPending } from '../summary.ts';
import { EFFECT_SIGNS, EFFECT_WORDS, IDLE_MEANING, outlookCell, remarks, ruleCell, STATUS_WORDS } from '../wording.ts';
import { html, type Markup } from './markup.ts';
import { timelineFigure } from './timeline.ts';

const DIFF_CLASSES = { ' ': 'context', '+': 'added', '-': 'removed' } as const;

/** The page stores each distinct line of this markup once, so a part that workloads share has a line to itself. */
export function workloadMarkup(workload: WorkloadReport, events: readonly Disruption[]): Markup {
  const { kind, namespace, name, place, timeline } = workload;
  const where = [kind, namespace].filter(Boolean).join(' · ');
  const notes = remarks(workload).map(({ code, level }) => html`<span class="tag ${level}">${code}</span>`);
  const findings = workload.findings.toSorted(
    (left, right) => LEVELS.indexOf(right.level) - LEVELS.indexOf(left.level),
  );
  const risks = mergedRisks(workload, events);
  return html`<details><summary class="row">
<span class="who"><b>${name}</b>
<small>${where}</small></span>
${events.map((event) => outlookTags(workload, event))}
${ADDING_RULES.map((rule) => cell(workload, rule))}
<span class="notes">${notes}</span></summary><div class="body"><div>
${
  risks.length > 0 &&
  html`<h3>${events.includes('deploy') ? 'Risks that remain with steadyroll' : 'Risks of this drain'}</h3><ul class="risks">
${risks.map(riskItem)}</ul>`
}<h3>Findings</h3><ul class="findings">
${findings.map(findingItem)}</ul>${findings.length === 0 && html`<p class="muted">None.</p>`}
${timeline && html`<h3>Shutdown budget</h3>${timelineFigure(timeline)}`}
</div><div>${
    place &&
    html`<h3>Manifest</h3><p><code>
${place.file}
:${place.line}</code></p>`
  }
${diff(workload)}</div></div></details>`;
}

function outlookTags(workload: WorkloadReport, event: Disruption): Markup {
  const found = outlookCell(workload, event);
  if (!found) return html`<span></span>`;
  const today =
    found.today &&
    html`<small>${found.today}<span class="unseen"> today, then</span><span aria-hidden="true"> → </span></small>`;
  return html`<span class="outlook"><small class="event">${event} </small>${today}<span class="tag ${found.planned}">${found.planned}</span></span>`;
}

function cell(workload: WorkloadReport, rule: RuleName): Markup {
  const found = ruleCell(workload, rule);
  if (!found) return html`<span></span>`;
  const { effect, text } = found;
  const sign = html`<span aria-hidden="true">${EFFECT_SIGNS[effect]} </span>`;
  return html`<span><span class="tag ${effect}"><span class="unseen">${rule} ${EFFECT_WORDS[effect]}: </span>${sign}${text}</span></span>`;
}

export const LEGEND = html`<p class="legend" aria-hidden="true"><small>today → with steadyroll</small>${EFFECTS.map(
  (effect) => html`<span class="tag ${effect}">${EFFECT_SIGNS[effect]} ${EFFECT_WORDS[effect]}</span>`,
)}<small>idle: ${IDLE_MEANING}</small></p>`;

function riskItem(risk: MergedRisk): Markup {
  const { outlook, events, code } = risk;
  return html`<li><span><span class="tag ${outlook}">${outlook}</span></span><span><b>In a ${events.join(' or a ')}</b>, ${riskWords(risk)} <code>${code}</code></span></li>
`;
}

function findingItem(found: ReportedFinding): Markup {
  const { code, level, message } = found;
  const effect = found.idle && isPending(found) ? 'idle' : found.outcome;
  const isPlain = level === 'info' && effect !== 'notice';
  const tag = html`<span class="tag ${isPlain ? effect : level}">${isPlain ? EFFECT_WORDS[effect] : level}</span>`;
  return html`<li><span>${tag}</span><span>${message} <code>${code}</code></span></li>
`;
}

function diff({ changes, status }: WorkloadReport): Markup {
  if (changes.length === 0) {
    const why =
      status === 'pod-target' ? 'Each new Pod gets the values, and the workload stays as it is.' : 'Nothing changes.';
    return html`<h3>Diff</h3><p class="muted">${why}</p>`;
  }
  const lines = diffLines(changes).map(
    ({ sign, text }) => html`<span class="${DIFF_CLASSES[sign]}">${sign} ${text}</span>
`,
  );
  return html`<h3>Diff: ${STATUS_WORDS[status]}</h3><pre class="diff" tabindex="0">
${lines}</pre>`;
}
