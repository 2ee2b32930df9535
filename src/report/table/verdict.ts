/** A rehearsal's verdict for a terminal. Unless it is verbose, each list is cut short so that it stays on one screen. */
import { listed, printable } from '../../terminal/text.ts';
import type { Trouble, VerdictWords } from '../verdict.ts';
import { OUTLOOK_TINTS, type TableOptions } from './style.ts';

const MOST_ITEMS = 5;

export function verdictHeadline({ outlook, headline }: VerdictWords, { colours }: TableOptions): string {
  return colours.bold(`${colours[OUTLOOK_TINTS[outlook]](outlook.toUpperCase())}: ${printable(headline)}`);
}

export function* verdictLines(words: VerdictWords, options: TableOptions): Generator<string> {
  const { colours, verbose } = options;
  const limit = verbose ? Number.POSITIVE_INFINITY : MOST_ITEMS;
  function* some<Item>(
    items: readonly Item[],
    linesOf: (item: Item, index: number) => Iterable<string>,
    indent = '  ',
  ): Generator<string> {
    for (const [index, item] of items.slice(0, limit).entries()) yield* linesOf(item, index);
    if (items.length > limit) yield colours.dim(`${indent}and ${items.length - limit} more: --verbose shows them all`);
  }
  function* troubleLines({ nodes, causes }: Trouble): Generator<string> {
    if (nodes) yield `  ${printable(listed(nodes, limit))}`;
    const indent = nodes ? '    ' : '  ';
    yield* some(
      causes,
      ({ workload, code, message }) => [indent + printable(`${workload} (${code}): ${message}`)],
      indent,
    );
  }

  yield* ['', verdictHeadline(words, options), ...words.advice.map(printable)];
  for (const { title, outlook, troubles } of words.groups) {
    yield* ['', colours.bold(colours[OUTLOOK_TINTS[outlook]](title)), ...some(troubles, troubleLines)];
  }
  const { steps, command } = words;
  if (steps.length > 0)
    yield* ['', colours.bold('Steps'), ...some(steps, (step, index) => [`  ${index + 1}. ${printable(step)}`])];
  if (command)
    yield* [
      '',
      colours.bold(command.label),
      `  ${printable(command.text)}`,
      ...command.warnings.map((warning) => colours.yellow(`  # ${warning}`)),
    ];
  yield '';
}
