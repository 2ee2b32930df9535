/** Pieces of the one-line messages about a policy, an annotation or a workload. */

const QUOTED_LENGTH = 40;

/** Controls start escape sequences and lines; format characters reorder or hide the text around them. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const NOT_PLAIN_ASCII = /[^ -~]/gu;
const SHORT_ESCAPES: Readonly<Record<string, string>> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

const spelledOut = (character: string): string =>
  SHORT_ESCAPES[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** One line that a terminal, a page or a log viewer shows and does not obey. Apply it before colouring. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, spelledOut);
}

/** A user's text, cut short. All but plain ASCII is spelled out, since a look-alike letter may be the fault. */
export function excerpt(text: string, length: number = QUOTED_LENGTH): string {
  const shown = text.slice(0, length).replace(NOT_PLAIN_ASCII, spelledOut);
  return text.length > length ? `${shown}...` : shown;
}

export function quote(text: string): string {
  return `"${excerpt(text)}"`;
}

/** `a, b or c` */
export function oneOf(choices: readonly string[]): string {
  return choices.length < 2 ? choices.join('') : `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
}

function editDistance(left: string, right: string): number {
  let above = Array.from({ length: right.length + 1 }, (_, column) => column);
  for (let row = 0; row < left.length; row++) {
    const current = [row + 1];
    for (let column = 0; column < right.length; column++) {
      const replace = (above[column] as number) + (left[row] === right[column] ? 0 : 1);
      current.push(Math.min(replace, (above[column + 1] as number) + 1, (current[column] as number) + 1));
    }
    above = current;
  }
  return above[right.length] as number;
}

const letters = (text: string): string => text.toLowerCase().replace(/[-_ ]/g, '');

/** ` (did you mean x?)` for a typo, another case style or a shortened name. Otherwise nothing. */
export function didYouMean(written: string, choices: readonly string[]): string {
  const word = letters(written.slice(0, QUOTED_LENGTH));
  let best = choices.find((choice) => word.length > 3 && letters(choice).startsWith(word));
  let bestDistance = word.length > 3 ? 3 : 2;
  for (const choice of choices) {
    const distance = editDistance(word, letters(choice));
    if (distance < bestDistance) [best, bestDistance] = [choice, distance];
  }
  return best === undefined ? '' : ` (did you mean ${best}?)`;
}

/** Keeps a message short however many containers a pod has. */
export function listNames(names: readonly string[]): string {
  return names.length <= 3 ? names.join(', ') : `${names.slice(0, 2).join(', ')} and ${names.length - 2} more`;
}
