import { applyPatch, structuredPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { diffHunks, formatHunks } from '../../../src/commands/fix/diff.ts';
import { coloursFor } from '../../../src/terminal/text.ts';

const unifiedDiff = (before, after, colours?) => formatHunks(diffHunks([{ before, after }]), 'a.yaml', colours);

describe('unified diff', () => {
  it('is empty for equal texts', () => {
    expect(unifiedDiff('a\n', 'a\n')).toBe('');
  });

  it('shows three lines of context, and an open last line', () => {
    expect(unifiedDiff('1\n2\n3\n4\n5', '1\n2\n3\n4\n5\n6')).toBe(
      '--- a.yaml\n+++ a.yaml\n@@ -2,4 +2,5 @@\n 2\n 3\n 4\n-5\n\\ No newline at end of file\n+5\n+6\n\\ No newline at end of file\n',
    );
  });

  it.each([1, 3, 4, 6, 7, 40])('gives the hunks of the whole text for changes %i lines apart', (count) => {
    const kept = (name: string) => {
      const text = Array.from({ length: count }, (_, line) => `${name}${line}\n`).join('');
      return { before: text, after: text };
    };
    const stretches = [
      kept('a'),
      { before: 'x\n', after: 'new\nx\n' },
      kept('b'),
      { before: 'y\n', after: 'y\nmore\n' },
      kept('c'),
      { before: 'z\n', after: 'other\n' },
      kept('d'),
    ];
    const [before, after] = ['before', 'after'].map((side) => stretches.map((one) => one[side]).join(''));
    expect(diffHunks(stretches)).toEqual(structuredPatch('', '', before, after, '', '', { context: 3 }).hunks);
  });

  it('applies as a patch, however the text is cut into stretches', () => {
    const text = fc.array(fc.constantFrom('a\n', 'b\n', '\n', '-- c\n')).map((lines) => lines.join(''));
    const stretch = fc.oneof(
      fc.record({ before: text, after: text }),
      text.map((same) => ({ before: same, after: same })),
    );
    const property = fc.property(fc.array(stretch), (stretches) => {
      const [before, after] = (['before', 'after'] as const).map((side) => stretches.map((one) => one[side]).join(''));
      expect(applyPatch(before as string, formatHunks(diffHunks(stretches), 'a.yaml'))).toBe(after);
    });
    fc.assert(property, { seed: 1 });
  });

  it('colours a terminal, and lets no control character through', () => {
    const diff = (env: NodeJS.ProcessEnv) => unifiedDiff('', '\tx\u001b[2J\r\n', coloursFor({ isTTY: true }, env));
    expect(diff({})).toContain('\u001b[32m+\tx\\u{1b}[2J\u001b[39m\n');
    expect(diff({ NO_COLOR: '1' })).toBe('--- a.yaml\n+++ a.yaml\n@@ -0,0 +1,1 @@\n+\tx\\u{1b}[2J\n');
  });
});
