/** `npm run check:mutants`: switching off any one branch of the model or of the guard's decision must fail a unit test. */
import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { defineConfig } from 'vitest/config';
import { ROOT } from '../../test/support/paths.ts';
import { instrument, type SyntaxNode } from './instrument.ts';

const DECISIONS = ['causes', 'decide', 'messages', 'progress', 'rejections', 'remedy', 'shutdown', 'stall'];
const MUTATED = [
  ...readdirSync(join(ROOT, 'src/model'), { recursive: true, encoding: 'utf8' }).map((file) => join('src/model', file)),
  ...DECISIONS.map((name) => join('src/guard', `${name}.ts`)),
].filter((file) => file.endsWith('.ts'));

export default defineConfig({
  root: ROOT,
  plugins: [
    {
      name: 'mutants',
      enforce: 'pre',
      transform(source, path) {
        const file = relative(ROOT, path);
        if (!MUTATED.includes(file)) return undefined;
        return instrument(file, source, this.parse(source, { lang: 'ts' }) as unknown as SyntaxNode);
      },
    },
  ],
  test: { include: ['scripts/mutants/check.ts'], provide: { mutated: MUTATED }, reporters: 'dot' },
});
