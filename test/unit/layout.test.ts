/** The shape of src/: which folder may import which. */
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix, sep } from 'node:path';
import { describe, expect, it } from 'vitest';
import { ROOT } from '../support/paths.ts';

const PURE = ['workload', 'rules', 'policy', 'fields', 'engine', 'model', 'outlook'];
/** Each imports only from itself and from those before it. */
const ORDER = [...PURE, 'cluster', 'terminal', 'manifests', 'report', 'webhook', 'guard', 'commands', 'main.ts'];
/** The modules of Node that only compute. */
const PURE_MODULES = ['node:buffer', 'node:crypto', 'node:path', 'node:util'];

/** Text by path, from src/. */
type Sources = Record<string, string>;

const IMPORT = /(?:^(?:import|export|\}).* from |^import |\bimport\(\s*)'([^']+)'/gm;

const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, first]) => first);
const folderOf = (file: string) => file.split('/')[0];
const rankOf = (file: string) => ORDER.indexOf(folderOf(file));

function importedFiles(sources: Sources, file: string): string[] {
  return captures(sources[file], IMPORT)
    .filter((name) => name.startsWith('.'))
    .map((name) => posix.join(posix.dirname(file), name))
    .filter((target) => target in sources);
}

function unknownPlaces(sources: Sources): string[] {
  return Object.keys(sources).filter((file) => rankOf(file) < 0);
}

function backwardImports(sources: Sources): string[] {
  return Object.keys(sources).flatMap((file) =>
    importedFiles(sources, file)
      .filter((target) => rankOf(target) > rankOf(file))
      .map((target) => `${file} -> ${target}`),
  );
}

function cycles(sources: Sources): string[] {
  const found: string[] = [];
  const visited = new Set<string>();
  function visit(file: string, trail: string[]) {
    if (trail.includes(file)) found.push([...trail.slice(trail.indexOf(file)), file].join(' -> '));
    if (visited.has(file)) return;
    visited.add(file);
    for (const target of new Set(importedFiles(sources, file))) visit(target, [...trail, file]);
  }
  for (const file of Object.keys(sources)) visit(file, []);
  return found;
}

function impureImports(sources: Sources): string[] {
  return Object.keys(sources)
    .filter((file) => PURE.includes(folderOf(file)))
    .flatMap((file) =>
      captures(sources[file], IMPORT)
        .filter((name) => isBuiltin(name) && !PURE_MODULES.includes(name))
        .map((name) => `${file} -> ${name}`),
    );
}

describe('src/', () => {
  const folder = join(ROOT, 'src');
  const sources = Object.fromEntries(
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.ts'))
      .map((file) => [file.replaceAll(sep, '/'), readFileSync(join(folder, file), 'utf8')]),
  );

  it('is reached whole from main.ts', () => {
    const reached = new Set(['main.ts']);
    for (const file of reached) for (const target of importedFiles(sources, file)) reached.add(target);
    expect(Object.keys(sources).filter((file) => !reached.has(file))).toEqual([]);
  });
  it('has only folders with a place in the order', () => expect(unknownPlaces(sources)).toEqual([]));
  it('imports one way', () => expect(backwardImports(sources)).toEqual([]));
  it('has no cycle of imports between files', () => expect(cycles(sources)).toEqual([]));
  it('does no I/O in the pure folders', () => expect(impureImports(sources)).toEqual([]));
});

describe('the checks', () => {
  it.each([
    "import { a } from '../engine/a.ts';",
    "import type { A } from '../engine/a.ts';",
    "import {\n  a,\n} from '../engine/a.ts';",
    "import '../engine/a.ts';",
    "export * from '../engine/a.ts';",
    "const { a } = await import('../engine/a.ts');",
  ])('see %j', (text) => {
    expect(backwardImports({ 'rules/b.ts': text, 'engine/a.ts': '' })).toEqual(['rules/b.ts -> engine/a.ts']);
  });

  it('find each kind of fault', () => {
    const sources = {
      'rules/a.ts': "import './b.ts';\nimport 'node:fs/promises';\nexport type Plan = 1;",
      'rules/b.ts': "import './c.ts';\nimport 'node:crypto';",
      'rules/c.ts': "import './a.ts';\nimport 'net';",
      'utils/d.ts': 'export interface Plan {}',
    };
    expect(unknownPlaces(sources)).toEqual(['utils/d.ts']);
    expect(cycles(sources)).toEqual(['rules/a.ts -> rules/b.ts -> rules/c.ts -> rules/a.ts']);
    expect(impureImports(sources)).toEqual(['rules/a.ts -> node:fs/promises', 'rules/c.ts -> net']);
  });
});
