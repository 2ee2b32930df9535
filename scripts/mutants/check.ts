/** Runs the tables once as they are, and then, for each mutant, the cases that reached it, until one fails. */
import { setMaxListeners } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, inject, it, type RunnerTestCase, TestRunner } from 'vitest';
import { ROOT } from '../../test/support/paths.ts';
import { EQUIVALENT } from './equivalent.ts';
import type { Mutant } from './instrument.ts';

const TABLES = ['test/unit/model', 'test/unit/guard'];
/** A case that passes this many times its usual number of switches, and this many more, is in an endless loop. */
const ENDLESS = { times: 100, more: 200_000 };

const mutants: Mutant[] = [];
const reachedBy = new Map<Mutant, Set<RunnerTestCase>>();
/** How many switches each case passes with no mutant. */
const steps = new Map<RunnerTestCase, number>();
const stepsOf = (test: RunnerTestCase): number => steps.get(test) ?? 0;
let stepsLeft = Infinity;
let running: RunnerTestCase | undefined;
let switchedOn: Mutant | undefined;

function isMutantOn(mutant: Mutant): boolean {
  if (running) {
    reachedBy.set(mutant, (reachedBy.get(mutant) ?? new Set()).add(running));
    steps.set(running, stepsOf(running) + 1);
  }
  if (--stepsLeft < 0) throw new Error('The case does not end');
  return mutant === switchedOn;
}

async function isNoticed(mutant: Mutant): Promise<boolean> {
  switchedOn = mutant;
  const shortestFirst = [...(reachedBy.get(mutant) ?? [])].sort((left, right) => stepsOf(left) - stepsOf(right));
  for (const test of shortestFirst) {
    stepsLeft = stepsOf(test) * ENDLESS.times + ENDLESS.more;
    try {
      await TestRunner.getTestFn(test)();
    } catch {
      return true;
    }
  }
  return false;
}

// Each run of a case listens for its end anew.
setMaxListeners(0);
Object.assign(globalThis, { mutants, isMutantOn });
// A file that no test imports has mutants too.
for (const file of inject('mutated')) await import(join(ROOT, file));

describe('with no mutant', async () => {
  beforeEach(({ task }) => {
    running = task;
    return () => {
      running = undefined;
    };
  });
  for (const folder of TABLES) {
    const files = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
    for (const file of files.filter((name) => name.endsWith('.test.ts'))) await import(join(ROOT, folder, file));
  }
});

it('each mutant fails a test, unless it is listed as equivalent', { timeout: 600_000 }, async () => {
  // A case that cannot run twice would seem to notice every mutant.
  for (const test of new Set([...reachedBy.values()].flatMap((tests) => [...tests])))
    await TestRunner.getTestFn(test)();
  const survivors: Mutant[] = [];
  for (const mutant of mutants) if (!(await isNoticed(mutant))) survivors.push(mutant);
  console.log(`${mutants.length - survivors.length} of ${mutants.length} mutants failed a test.`);

  // An entry excuses one mutant, though two in a file may read the same.
  const listed = EQUIVALENT.map(([name]) => name).filter((name) =>
    inject('mutated').some((file) => name.startsWith(`${file}: `)),
  );
  const unnoticed: string[] = [];
  for (const { file, change, line } of survivors) {
    const index = listed.indexOf(`${file}: ${change}`);
    if (index >= 0) listed.splice(index, 1);
    else unnoticed.push(`${file}: ${change} (line ${line})`);
  }
  expect(mutants).not.toEqual([]);
  expect({ unnoticed, listedInVain: listed }).toEqual({ unnoticed: [], listedInVain: [] });
});
