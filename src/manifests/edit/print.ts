/** Prints new values in a document's style. Lines come without their common indentation. */
import { isObject } from '../../workload/json.ts';
import { readPlainScalar } from '../kubectl-yaml.ts';
import type { BlockStyle, Style } from './style.ts';

/** Text that is printed as it stands: an alias, or a number with more digits than a double keeps. */
export class Verbatim {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A map's entry, or with no key a list's item. */
export type Member = readonly [key: string | undefined, value: unknown];

export interface FlowLayout {
  readonly style: Style;
  /** JSON's rules: every key and string in double quotes. */
  readonly quoted: boolean;
  readonly multiline: boolean;
}

/** A string to every YAML reader and in any context, unless it is a word such as `on`. Some take `e5` for a number. */
const SAFE_UNQUOTED = /^(?!-?[eE]-?\d+$)(?:-{0,2}[A-Za-z][\w./=%-]*|\d+[%s])$/;

/** Empty for a scalar, and for an empty map or list. */
export function membersOf(value: unknown): Member[] {
  if (Array.isArray(value)) return value.map((item) => [undefined, item]);
  if (!isObject(value) || value instanceof Verbatim) return [];
  return Object.entries(value).filter(([, member]) => member !== undefined);
}

export function printLeaf(value: unknown, quoted = false): string {
  if (value instanceof Verbatim) return value.text;
  if (typeof value !== 'string') return JSON.stringify(value);
  if (!quoted && SAFE_UNQUOTED.test(value) && readPlainScalar(value) === value) return value;
  // Escaped to ASCII: YAML forbids or folds some characters that JSON leaves raw.
  return JSON.stringify(value).replace(/[\u007f-\ud7ff\ue000-\uffff]/g, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

function printKey([key, value]: Member, quoted = false): string {
  return key === '<<' && value instanceof Verbatim ? key : printLeaf(key, quoted);
}

export function blockLines(members: readonly Member[], style: BlockStyle): string[] {
  return members.flatMap((member) => {
    const [key, value] = member;
    const inner = blockLines(membersOf(value), style);
    if (key === undefined) {
      const [first = printLeaf(value), ...rest] = inner;
      return ['-'.padEnd(style.itemIndent) + first, ...indented(rest, ' '.repeat(style.itemIndent))];
    }
    const head = `${printKey(member)}:`;
    if (inner.length === 0) return [`${head} ${printLeaf(value)}`];
    return [head, ...indented(inner, ' '.repeat(indentUnderKey(value, style)))];
  });
}

export function indentUnderKey(value: unknown, style: BlockStyle): number {
  return Array.isArray(value) ? style.listIndent : style.mapIndent;
}

export function flowValueLines(value: unknown, layout: FlowLayout): string[] {
  const lines = flowLines(membersOf(value), layout);
  if (lines.length === 0) return [printLeaf(value, layout.quoted)];
  const [open, close] = Array.isArray(value) ? ['[', ']'] : ['{', '}'];
  return layout.multiline ? [open, ...indented(lines, layout.style.flowIndent), close] : [open + lines[0] + close];
}

/** With commas between the members and none after the last. One line at most, unless the layout is multiline. */
export function flowLines(members: readonly Member[], layout: FlowLayout): string[] {
  const space = layout.style.spaced ? ' ' : '';
  const lines = members.flatMap((member, index) => {
    const [first, ...rest] = flowValueLines(member[1], layout);
    const head = member[0] === undefined ? '' : `${printKey(member, layout.quoted)}:${space}`;
    const own = [head + first, ...rest];
    return index < members.length - 1 ? withComma(own) : own;
  });
  return layout.multiline || lines.length === 0 ? lines : [lines.join(space)];
}

export function withComma(lines: readonly string[]): string[] {
  return lines.with(-1, `${lines.at(-1)},`);
}

function indented(lines: readonly string[], indent: string): string[] {
  return lines.map((line) => indent + line);
}
