/**
 * `npm run check:mutants`: switching off any one branch of the model or of the guard's decision must fail a unit test.
 * `MUTATE='src/model/hold.ts src/model/budget.ts' npm run check:mutants` checks only those files.
 */
import { readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { defineConfig } from 'vitest/config';
import { ROOT } from '../../test/support/paths.ts';
import { instrument, type SyntaxNode } from './instrument.ts';

const DECISIONS = ['causes', 'decide', 'messages', 'progress', 'rejections', 'remedy', 'shutdown', 'stall'];
const CHECKED = [
  ...readdirSync(join(ROOT, 'src/model'), { recursive: true, encoding: 'utf8' }).map((file) => join('src/model', file)),
  ...DECISIONS.map((name) => join('src/guard', `${name}.ts`)),
].filter((file) => file.endsWith('.ts'));

const MUTATED = process.env.MUTATE?.match(/\S+/g)?.map((file) => relative(ROOT, file)) ?? CHECKED;
const unknown = MUTATED.find((file) => !CHECKED.includes(file));
if (unknown) throw new Error(`MUTATE: ${unknown} is not a file of the model or of the guard's decision`);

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
  test: { testTimeout: 60_000, include: ['scripts/mutants/check.ts'], provide: { mutated: MUTATED }, reporters: 'dot' },
});
