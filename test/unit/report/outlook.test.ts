import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { whyAtRisk } from '../../../src/commands/audit/gates.ts';
import { OUTLOOKS, RISKS } from '../../../src/outlook/risks.ts';
import { ROOT } from '../../support/index.ts';
import { OUTLOOK_SAMPLES, rehearsed, rendered, report } from './fixtures.ts';

const whole = report(OUTLOOK_SAMPLES);
const ofNode = rehearsed(OUTLOOK_SAMPLES);
const tableOf = async (source, options = {}) => (await rendered(source, 'table', options)).replace(/ +/g, ' ');

describe('the outlook in the table', () => {
  it('opens with the answer, in which neither an unknown nor a missing outlook survives', async () => {
    expect((await tableOf(whole)).split('\n').slice(3, 15)).toEqual([
      'With steadyroll, 2 of 6 workloads lose no request in a deploy or a node drain (1 today). 1 more survives a drain.',
      'Neither dark nor stuck: 2 today, and 3 with steadyroll.',
      'Not counted: 1 with no pod template to judge.',
      '',
      'To survive, 3 still need',
      ` 1 ${RISKS['manual-rollout'][1]} stuck manual-rollout`,
      ` 1 ${RISKS.recreate[1]} outage recreate`,
      ` 1 ${RISKS['one-replica'][1]} outage one-replica`,
      ` 1 ${RISKS.unseen[1]} unknown unseen`,
      '',
      'To lose no request or work, some need',
      ` 1 ${RISKS['no-sleep'][1]} lossy no-sleep`,
    ]);
  });

  it('gives each row both outlooks and its grave risks, and the others once when verbose', async () => {
    const table = await tableOf(whole);
    expect(table).toContain('Deployment/saved safe outage > safe ');
    expect(table).toContain('single outage outage o nodes\n deploy outage (recreate): Mend recreate.\n');
    expect(table).not.toContain('Mend no-sleep');
    expect((await tableOf(whole, { verbose: true })).match(/.*Mend no-sleep/g)).toEqual([
      ' deploy and drain lossy (no-sleep): Mend no-sleep',
    ]);
  });

  it('says how many would gain from held evictions', async () => {
    const workloads = whole.workloads.map((one) =>
      one.name === 'single' ? { ...one, outlook: { ...one.outlook, gainsFromHold: true } } : one,
    );
    expect((await tableOf({ ...whole, workloads })).split('\n')[3]).toMatch(
      / With holds, 1 more would survive a drain.$/,
    );
  });

  it('counts idle values apart', async () => {
    const table = await tableOf(whole);
    expect(table).toContain('\nspread 0 0 1 0 0\n');
    expect(table).toContain('5 with a real gain, 1 with only idle values');
  });
});

it('adds counts to the JSON, and leaves an idle value in the older ones', async () => {
  expect(JSON.parse(await rendered(whole, 'json')).summary).toMatchObject({
    byStatus: { 'would-change': 6 },
    byRule: { spread: { changed: 1 } },
    byEffect: { spread: { changed: 0, idle: 1 }, surge: { changed: 5, idle: 0 } },
    byGain: { real: 5, idle: 1 },
    outlook: {
      workloads: 6,
      survive: 3,
      drain: { safe: 2, lossy: 1, unknown: 1, outage: 1, stuck: 0 },
      today: { survive: 2, drain: { safe: 1, outage: 2 } },
    },
  });
});

it('gives SARIF one result where a deploy and a drain say the same', async () => {
  const { tool, results } = JSON.parse(await rendered(whole, 'sarif')).runs[0];
  const risks = results.filter(({ ruleId }) => ruleId in RISKS);
  expect(
    risks.map(({ ruleIndex, level, properties }) => `${tool.driver.rules[ruleIndex].id} ${level} ${properties.events}`),
  ).toEqual([
    'no-sleep note deploy,drain',
    'recreate warning deploy',
    'one-replica warning drain',
    'manual-rollout warning deploy',
    'unseen note deploy,drain',
  ]);
});

describe('for one node', () => {
  it('counts only the drain', async () => {
    const table = await tableOf(ofNode);
    expect(table).toContain('OUTAGE: 1 workload will go dark.');
    expect(table).not.toMatch(/\bdeploy\b/i);
    expect([whyAtRisk(whole, ['stuck']), whyAtRisk(ofNode, ['stuck'])]).toEqual(['1 workload failed', undefined]);
  });

  it.each(['table', 'sarif', 'html'] as const)('leaves the risks of a deploy out of %s', async (format) => {
    const text = await rendered(ofNode, format);
    expect(text).toContain('Mend one-replica');
    expect(text).not.toContain('Mend recreate');
  });
});

it('documents each outlook, and each risk as the source has it', () => {
  const doc = readFileSync(join(ROOT, 'docs', 'outlook.md'), 'utf8');
  for (const outlook of OUTLOOKS) expect(doc).toContain(`\n| \`${outlook}\` |`);
  expect(doc.match(/^\| `[\w-]+` \| `.*/gm)).toEqual(
    Object.entries(RISKS).map(
      ([code, [outlook, need, summary]]) => `| \`${code}\` | \`${outlook}\` | ${summary} | ${need} |`,
    ),
  );
});
