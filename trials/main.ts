/** `npm run trials`: random trials of steadyroll beside a twin namespace with no webhook, under the real controllers. */
import { Command, InvalidArgumentError, Option } from 'commander';
import { inParallel } from '../src/commands/adopt-revert/plan.ts';
import { CONTROL_PLANE_TOOLS, findTool, howToGet } from '../test/support/index.ts';
import { builtRelease, RELEASES } from '../test/support/releases.ts';
import { drains } from './drains/suite.ts';
import { fits } from './fit/suite.ts';
import { Random } from './random.ts';
import { rehearsal } from './rehearsal/suite.ts';
import { rolls } from './rolls/suite.ts';
import { type Outcome, outcomeOf, reproduction, type Suite } from './runner.ts';
import { startStage } from './stage.ts';

const SUITES = { rolls, drains, fit: fits, rehearsal } satisfies Record<string, Suite>;

interface Flags {
  suite: keyof typeof SUITES;
  seed: number;
  count: number;
  atOnce?: number;
  release?: string;
  verbose?: true;
}

function positive(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of 1 or more.');
}

const command = new Command('npm run trials --')
  .description('Runs one trial for each seed, and exits with 1 if any fails.')
  .addOption(new Option('--suite <name>', 'what to try').choices(Object.keys(SUITES)).default('rolls'))
  .option('--seed <number>', 'the first seed', positive, 1)
  .option('--count <number>', 'how many seeds in a row', positive, 20)
  .option('--at-once <number>', 'how many trials run side by side (default: what suits the suite)', positive)
  .addOption(new Option('--release <commit>', 'try an earlier release in place of this build').choices(RELEASES))
  .option('--verbose', 'print what each side did in the trials that pass, too')
  .parse();
const flags = command.opts<Flags>();

const missing = CONTROL_PLANE_TOOLS.filter((name) => !findTool(name));
if (missing.length > 0) command.error(howToGet(missing), { exitCode: 2 });

const suite: Suite = SUITES[flags.suite];
const options = (flags.release && suite.earlierStage) || suite.stage;
const stage = await startStage(options, flags.release && builtRelease(flags.release).program);
const began = Date.now();
const seconds = (): number => Math.round((Date.now() - began) / 1000);
const seeds = Array.from({ length: flags.count }, (_, index) => flags.seed + index);
const failed: number[] = [];
const counts = new Map<string, number>();
const outcomes: Outcome[] = [];
let checks = 0;

await inParallel(seeds, flags.atOnce ?? suite.atOnce ?? 45, async (seed) => {
  const trial = suite.draw(new Random(seed));
  const outcome = await outcomeOf(suite, stage, trial);
  const hasFailed = outcome.failures.length > 0;
  if (hasFailed) failed.push(seed);
  if (hasFailed || flags.verbose)
    console.log(`Seed ${seed} ${hasFailed ? 'FAILED' : 'passed'}\n${reproduction(trial, outcome)}\n`);
  for (const what of new Set(outcome.seen)) counts.set(what, (counts.get(what) ?? 0) + 1);
  checks += outcome.checks ?? 0;
  if (outcomes.push(outcome) % 25 === 0)
    console.error(`${outcomes.length} of ${seeds.length} have ended (at ${seconds()} s)`);
}).finally(() => stage.stop());

console.log(
  `Trials with: ${[...counts]
    .sort()
    .map(([what, count]) => `${what} ${count}`)
    .join(', ')}`,
);
console.log(
  `${seeds.length - failed.length} of ${seeds.length} passed in ${seconds()} s, on seeds ${seeds[0]} to ${seeds.at(-1)}.`,
);
if (checks > 0) console.log(`${checks} answers were compared.`);
const { lines = [], failures = [] } = suite.conclude?.(outcomes) ?? {};
for (const line of [...lines, ...failures]) console.log(line);
if (failures.length > 0) process.exitCode = 1;
if (failed.length > 0) {
  console.log(
    `Failed: ${failed.sort((left, right) => left - right).join(', ')}. To run one again: --seed ${failed[0]} --count 1`,
  );
  process.exitCode = 1;
}
