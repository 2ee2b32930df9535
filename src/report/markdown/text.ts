/**
 * Users' text in Markdown. A backslash does not stop GitHub from making a mention, a reference or an emoji of it, and
 * code does.
 */
import { printable } from '../../terminal/text.ts';

/** So that no one text can fill the page. */
const MAX_TEXT_LENGTH = 800;
const PLAIN_WORD = /^(?!.*(?:www\.|gh-\d))[("']?[\p{L}\d][\p{L}\p{M}\d.%/'=-]*[)"',;:.]*$/iu;

function shown(text: string): string {
  const whole = printable(text);
  return whole.length > MAX_TEXT_LENGTH ? `${whole.slice(0, MAX_TEXT_LENGTH)}...` : whole;
}

/** One backtick more than any run of them in the text. */
function fenceFor(text: string, shortest: number): string {
  const runs = text.match(/`+/g) ?? [];
  return '`'.repeat(runs.reduce((length, run) => Math.max(length, run.length + 1), shortest));
}

function span(text: string): string {
  const fence = fenceFor(text, 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text || ' '}${fence}`;
}

export const code = (text: string): string => span(shown(text));

/** For the rest of a line that has begun. Any word that could be markup becomes code. */
export function prose(text: string): string {
  return shown(text).replace(/\S+/g, (word) => (PLAIN_WORD.test(word) ? word : span(word)));
}

export function yamlBlock(text: string): string[] {
  const fence = fenceFor(text, 3);
  return [`${fence}yaml`, ...text.trimEnd().split('\n').map(printable), fence];
}
