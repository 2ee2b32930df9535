import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { whyAtRisk } from '../../../src/commands/audit/gates.ts';
import { OUTLOOKS, RISKS } from '../../../src/outlook/risks.ts';
import { finding } from '../../../src/rules/finding.ts';
import { ROOT } from '../../support/index.ts';
import { entry, OUTLOOK_SAMPLES, outlookOf, rehearsed, rendered, report } from './fixtures.ts';

const whole = report(OUTLOOK_SAMPLES);
const ofNode = rehearsed(OUTLOOK_SAMPLES);
const tableOf = async (source, options = {}) => (await rendered(source, 'table', options)).replace(/ +/g, ' ');

describe('the outlook in the table', () => {
  it('opens with the answer, names what to act on with the worst first, and counts the rest', async () => {
    const findings = [finding('sleep-no-room', 'No room.'), finding('rollout-stalled', 'Stalled.')];
    const source = report([entry({ findings }), ...OUTLOOK_SAMPLES]);
    expect((await tableOf(source)).split('\n').slice(3, -2)).toEqual([
      'With steadyroll, 2 of 6 workloads lose no request in a deploy or a node drain (1 today). 1 more survives a drain.',
      'Not counted: 2 with no pod template to judge.',
      '',
      'A deploy or a drain gets stuck (1 workload)',
      ' Deployment/paused in shop',
      ' deploy stuck (manual-rollout): Mend manual-rollout.',
      '',
      'A deploy or a drain leaves no pod ready (1 workload)',
      ' Deployment/single in shop',
      ' deploy outage (recreate): Mend recreate.',
      ' drain outage (one-replica): Mend one-replica.',
      '',
      'error rollout-stalled (1 workload)',
      ' Deployment/web in shop',
      ' Stalled.',
      '',
      'warning sleep-no-room (1 workload)',
      ' Deployment/web in shop',
      ' No room.',
      '',
      '1 workload could not be fully judged (unseen).',
      '1 workload can still lose requests or work (no-sleep).',
      '',
      '8 workloads: 7 would change, 1 unchanged. 1 would gain nothing until scaled up. 1 with errors.',
    ]);
  });

  it('only counts an accepted risk, and lists its workload under the worst risk that is left', async () => {
    const outlook = outlookOf({ deploy: ['manual-rollout'], drain: ['one-replica'] });
    const [stuck, outage] = outlook.risks;
    const risks = [{ ...stuck, accepted: { reason: 'Known', until: undefined } }, outage];
    const table = await tableOf(report([entry({ outlook: { ...outlook, risks } })]));
    expect(table).toContain('leaves no pod ready (1 workload)');
    expect(table).toContain('1 workload with risks that the policy accepts (manual-rollout).');
    expect(table).not.toContain('stuck');
  });

  it('gives the needs, both outlooks of each row, and each risk once when verbose', async () => {
    const table = await tableOf(whole, { verbose: true });
    expect(table).toContain(`need to survive\n 1 ${RISKS['manual-rollout'][1]} stuck manual-rollout\n`);
    expect(table).toContain(` 1 ${RISKS.unseen[1]} unknown unseen\n\nWhat workloads need to lose no request`);
    expect(table).toContain('Deployment/saved safe outage > safe ');
    expect(table).toContain('single outage outage o nodes\n deploy outage (recreate): Mend recreate.\n');
    expect(table.match(/.*Mend no-sleep/g)).toEqual([' deploy and drain lossy (no-sleep): Mend no-sleep']);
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
    expect(await tableOf(whole, { verbose: true })).toContain('\nspread 0 0 1 0 0\n');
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
  expect(doc.match(/^\| `[\w-]+` \| `\w+` \|.*/gm)).toEqual(
    Object.entries(RISKS).map(
      ([code, [outlook, need, summary]]) => `| \`${code}\` | \`${outlook}\` | ${summary} | ${need} |`,
    ),
  );
});
