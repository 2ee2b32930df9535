/** In the page's last fold: the totals, each rule, and each namespace. Its buttons set the list's filters. */
import { FINDING_CODES, type FindingCode } from '../../rules/finding.ts';
import { LEVELS } from '../../rules/rule.ts';
import { ADDING_RULES, isAddingRule, RULE_NAMES, type RuleName, ruleNamed } from '../../rules/rules.ts';
import { type Report, STATUSES } from '../report.ts';
import { eventsOf } from '../risks.ts';
import { countedCodes, EFFECTS, GAINS, groupByNamespace, type Summary, summarise } from '../summary.ts';
import { EFFECT_WORDS, figure, GAIN_WORDS, modeWords, NO_NAMESPACE, STATUS_WORDS } from '../wording.ts';
import { html, type Markup } from './markup.ts';

export function totals({ workloads, byStatus, byLevel, byGain }: Summary): Markup {
  const tile = (count: number, words: string, filter: string, value: string): Markup =>
    html`<button type="button" class="tile ${count > 0 && value}" data-filter="${filter}" data-value="${value}"><b>${figure(count)}</b> ${words}</button>`;
  const statuses = STATUSES.filter((status) => byStatus[status] > 0 || status === 'would-change');
  return html`<section class="tiles" aria-label="Totals">
${tile(workloads, workloads === 1 ? 'workload' : 'workloads', 'status', '')}
${statuses.map((status) => tile(byStatus[status], STATUS_WORDS[status], 'status', status))}
${byGain.idle > 0 && GAINS.map((gain) => tile(byGain[gain], GAIN_WORDS[gain], 'gain', gain))}
${tile(byLevel.warning, 'with warnings', 'level', 'warning')}
${tile(byLevel.error, 'with errors', 'level', 'error')}
</section>`;
}

export function gaps(report: Report): Markup | undefined {
  if (report.gaps.length === 0) return undefined;
  return html`<section class="gaps"><h2>Not audited</h2><ul tabindex="0">${report.gaps.map((gap) => html`<li>${gap.message}</li>`)}</ul></section>`;
}

/** Each part is a class, which gives its colour, and a count. */
export function bar(parts: readonly (readonly [string, number])[], total: number): Markup {
  const percent = (count: number): string => `${((count / total) * 100).toFixed(1)}%`;
  let before = 0;
  const rects = parts.map(([name, count]) => {
    before += count;
    return (
      count > 0 && html`<rect class="${name}" x="${percent(before - count)}" width="${percent(count)}" height="100%"/>`
    );
  });
  return html`<svg class="bar" aria-hidden="true">${rects}</svg>`;
}

function ruleBar({ workloads, byEffect }: Summary, rule: RuleName): Markup {
  return bar(Object.entries(byEffect[rule]), workloads);
}

function counts({ byEffect }: Summary, rule: RuleName, withWords: boolean): Markup[] {
  return EFFECTS.filter((effect) => byEffect[rule][effect] > 0).map((effect) => {
    const words = EFFECT_WORDS[effect];
    return html`<span class="count" title="${words}"><i class="${effect}"></i>${figure(byEffect[rule][effect])}<span class="${!withWords && 'unseen'}"> ${words}</span></span>`;
  });
}

const gravity = (code: FindingCode): number => LEVELS.indexOf(FINDING_CODES[code].level);

function codeButtons(summary: Summary, rules: readonly string[]): Markup[] {
  return countedCodes(summary)
    .filter(([code]) => rules.includes(FINDING_CODES[code].rule))
    .sort(([left], [right]) => gravity(right) - gravity(left))
    .map(([code, count]) => {
      const { level, summary: meaning } = FINDING_CODES[code];
      return html`<li><button type="button" class="${level}" data-filter="code" data-value="${code}" title="${meaning.replaceAll('`', '')}"><code>${code}</code> <span>${figure(count)}</span></button></li>`;
    });
}

export function byRule(summary: Summary): Markup {
  const cards = ADDING_RULES.map(
    (rule) => html`<div class="card"><h3>${rule}</h3><p class="muted">${ruleNamed(rule)?.adds?.purpose}</p>
${ruleBar(summary, rule)}<p>${counts(summary, rule, true)}</p><ul class="codes">${codeButtons(summary, [rule])}</ul></div>`,
  );
  const others = codeButtons(summary, [...RULE_NAMES.filter((rule) => !isAddingRule(rule)), 'general']);
  const rest =
    others.length > 0 &&
    html`<div class="card"><h3>heal and general</h3><p class="muted">Leftovers, owners, missed calls</p><ul class="codes">${others}</ul></div>`;
  return html`<section><h2>By rule</h2><div class="cards">${cards}${rest}</div></section>`;
}

export function byNamespace(report: Report, summary: Summary): Markup {
  const hasModes = report.source === 'cluster';
  const rules = RULE_NAMES.filter(
    (rule) => isAddingRule(rule) || EFFECTS.some((effect) => summary.byEffect[rule][effect] > 0),
  );
  const failing = ({ outlook }: Summary): number => outlook.workloads - outlook.survive;
  // The table scrolls, so what needs action comes first.
  const namespaces = groupByNamespace(report.workloads)
    .map(([name, workloads]) => ({
      name: name || NO_NAMESPACE,
      mode: modeWords(workloads),
      own: summarise(workloads, eventsOf(report)),
    }))
    .sort(
      ({ own: left }, { own: right }) =>
        right.byLevel.error - left.byLevel.error ||
        failing(right) - failing(left) ||
        right.byLevel.warning - left.byLevel.warning,
    );
  const row = ({ name, mode, own }: (typeof namespaces)[number]): Markup => {
    const alarms = (['warning', 'error'] as const).map(
      (level) =>
        html`<td class="number">${own.byLevel[level] > 0 && html`<b class="${level}">${figure(own.byLevel[level])}</b>`}</td>`,
    );
    return html`<tr><th scope="row"><button type="button" data-filter="namespace" data-value="${name}">${name}</button></th>${
      hasModes && html`<td>${mode ?? html`<span class="muted">none</span>`}</td>`
    }<td class="number">${figure(own.workloads)}</td><td class="number">${failing(own) > 0 && html`<b class="error">${figure(failing(own))}</b>`}</td>${rules.map((rule) => html`<td><div class="split">${ruleBar(own, rule)}${counts(own, rule, false)}</div></td>`)}${alarms}</tr>
`;
  };
  return html`<section><h2>By namespace <span class="muted">(${figure(namespaces.length)})</span></h2><div class="scroll" tabindex="0" role="region" aria-label="Summary by namespace"><table>
<thead><tr><th>Namespace</th>${hasModes && html`<th>Mode</th>`}<th class="number">Workloads</th><th class="number" title="Those that are not known to survive, even with steadyroll">At&nbsp;risk</th>${rules.map((rule) => html`<th>${rule}</th>`)}<th class="number">Warnings</th><th class="number">Errors</th></tr></thead>
<tbody>${namespaces.map(row)}</tbody></table></div></section>`;
}
