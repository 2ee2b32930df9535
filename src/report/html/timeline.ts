/** A pod's shutdown budget, drawn to scale from the delete to SIGKILL. */

import type { Timeline } from '../../rules/shutdown/timeline.ts';
import { partsOf, phasesOf, SOURCES } from '../shutdown-phases.ts';
import { html, type Markup } from './markup.ts';

/** The share of the bar that one letter needs. A phase too narrow for its label is named only in the key. */
const LETTER_PERCENT = 1.6;

export function timelineFigure(timeline: Timeline): Markup {
  const { grace, graceFrom, sleep, sleepFrom } = timeline;
  const phases = phasesOf(timeline);
  const end = Math.max(grace, ...phases.map(({ start, seconds }) => start + seconds), 1);
  const share = (seconds: number): number => Math.round((Math.max(seconds, 0) / end) * 1000) / 10;
  const at = (seconds: number): string => `${share(seconds)}%`;
  const anchor = (seconds: number): string => (share(seconds) > 50 ? 'end' : 'start');

  const bars = phases.map(({ name, label, start, seconds }) => {
    const text = html`<text x="${at(start + seconds / 2)}" y="40" text-anchor="middle">${label}</text>`;
    return html`<rect class="${name}" x="${at(start)}" y="22" width="${at(seconds)}" height="28"/>${
      share(seconds) >= label.length * LETTER_PERCENT && text
    }`;
  });
  const overrun =
    end > grace && html`<rect class="overrun" x="${at(grace)}" y="22" width="${at(end - grace)}" height="28"/>`;
  const sigterm =
    sleepFrom !== 'hook' &&
    sleep < grace &&
    html`<line x1="${at(sleep)}" x2="${at(sleep)}" y1="16" y2="50"/><text x="${at(sleep)}" y="12" text-anchor="${anchor(sleep)}">SIGTERM at ${sleep}s</text>`;
  const sigkill = html`<line class="kill" x1="${at(grace)}" x2="${at(grace)}" y1="22" y2="56"/><text class="kill" x="${at(grace)}" y="69" text-anchor="${anchor(grace)}">SIGKILL at ${grace}s</text>`;
  const key = partsOf(timeline).map(
    ({ name, label, seconds, source }) => html`<li><i class="${name}"></i><b>${label} ${seconds}s</b> ${source}</li>`,
  );
  const cutShort =
    end > grace &&
    grace > 0 &&
    html`<li class="error"><i class="overrun"></i><b>${end - grace}s</b> cut off by SIGKILL</li>`;

  return html`<figure class="timeline"><svg height="74" aria-hidden="true">${bars}${overrun}${sigterm}${sigkill}</svg>
<figcaption><ul>${key}${cutShort}<li><i></i><b>grace ${grace}s</b> ${SOURCES[graceFrom]}</li></ul></figcaption></figure>`;
}
