import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { whyAtRisk } from '../../../src/commands/audit/gates.ts';
import { drainCommand } from '../../../src/report/verdict.ts';
import { FORMATS } from '../../../src/report/write.ts';
import { entry, outlookOf, rehearsalQuoting, rehearsed, rendered, report, riskOf } from './fixtures.ts';

const SINGLE = entry({ name: 'wiki', outlook: outlookOf({ drain: ['one-replica'] }) });
const BLOCKING = entry({ outlook: outlookOf({ drain: ['budget-allows-nothing'] }) });
const BUDGET = { ...riskOf('budget-allows-nothing'), workload: 'shop/Deployment/web', pod: 'web-1' };
const DENIED = {
  reason: 'denied',
  hidesWorkloads: false,
  outlook: 'unknown',
  message: 'You may not list nodes.',
} as const;

const linesOf = async (source, options = {}) => (await rendered(source, 'table', options)).split('\n');

describe('the verdict of a rehearsal', () => {
  it('opens the table, and covers workloads that are not listed', async () => {
    const nodes = ['a', 'b', 'c'];
    const pool = rehearsed([BLOCKING, SINGLE], {
      nodes,
      atOnce: 2,
      spare: 1,
      sparesNeeded: 2,
      steps: [
        { nodes: ['a', 'b'], evictions: 3, kubectlFlags: ['--ignore-daemonsets'] },
        { nodes: ['c'], evictions: 1, kubectlFlags: ['--force'] },
      ],
      blocked: ['a', 'c'].map((node) => ({ node, blockers: [BUDGET] })),
      whyNoHolds: 'the webhook is not registered for evictions',
    });
    expect((await linesOf({ ...pool, workloads: [] })).slice(2, 21)).toEqual([
      'STUCK: 2 of 3 nodes will not empty; 1 workload will go dark.',
      '2 more spare nodes would make enough room: rehearse with --spare 3.',
      'The policy turns holds on, but this report assumes that no eviction is held: the webhook is not registered for evictions.',
      '',
      'Nodes that do not empty',
      '  a, c',
      '    Deployment/web in shop (budget-allows-nothing): Mend budget-allows-nothing.',
      '',
      'Workloads that go dark',
      '  Deployment/wiki in shop (one-replica): Mend one-replica.',
      '',
      'Steps',
      '  1. Add 1 spare node',
      '  2. Drain a, b (3 evictions) with --ignore-daemonsets, and bring them back empty',
      '  3. Drain c (1 eviction) with --force, and bring it back empty',
      '',
      'The first drain',
      '  kubectl drain a b --ignore-daemonsets',
      expect.stringContaining('--force deletes'),
    ]);
  });

  it.each([
    [rehearsed([]), 'SAFE: node-3 will empty, and no workload goes dark.'],
    [
      rehearsed([entry({ outlook: outlookOf({ drain: ['no-sleep'] }) })]),
      'LOSSY: node-3 will empty, and no workload goes dark, but requests or work can be lost.',
    ],
    [{ ...rehearsed([]), gaps: [DENIED] }, 'UNKNOWN: Something that decides this drain could not be read.'],
    [
      rehearsed([entry({ outlook: outlookOf({ drain: ['nowhere-to-go'] }) })]),
      'STUCK: 1 workload will be left short of pods.',
    ],
    [
      rehearsed([], { blocked: [{ node: 'node-3', blockers: [{ ...BUDGET, isPossible: true }] }] }),
      'STUCK: node-3 can fail to empty.',
    ],
  ])('is the first line and the last, %#', async (source, headline) => {
    const lines = await linesOf(source);
    expect([lines[2], lines.at(-2)]).toEqual([headline, headline]);
  });

  it('cuts a long list short, unless verbose', async () => {
    const many = rehearsed(Array.from({ length: 8 }, (_, index) => ({ ...SINGLE, name: `wiki-${index}` })));
    expect(await linesOf(many)).toContain('  and 3 more: --verbose shows them all');
    expect((await linesOf(many, { verbose: true })).filter((line) => line.includes(' in shop ('))).toHaveLength(8);
  });

  it('fails the gate for a blocked node or a missing right, though no workload is to blame', () => {
    const source = { ...rehearsed([], { blocked: [{ node: 'node-3', blockers: [] }] }), gaps: [DENIED] };
    expect((['stuck', 'unknown', 'outage'] as const).map((outlook) => whyAtRisk(source, [outlook]))).toEqual([
      'the drain is stuck',
      'the drain is unknown',
      undefined,
    ]);
  });

  it.each(FORMATS)('keeps control characters out of %s', async (format) => {
    const text = await rendered(rehearsalQuoting('a\x1b[2J\u202eb'), format);
    expect([text.includes('\x1b'), text.includes('\u202e')]).toEqual([false, false]);
  });
});

describe('the drain command', () => {
  it('reaches a shell word for word', () => {
    const connection = [`--context=it's $(echo x) "a" \`b\` *;`];
    const command = drainCommand(rehearsed([], { connection }).rehearsal, {
      nodes: ['node-3'],
      evictions: 0,
      kubectlFlags: [],
    });
    const words = execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' });
    expect(words.trimEnd().split('\n')).toEqual(['kubectl', 'drain', 'node-3', ...connection]);
  });

  it('is left out where an autoscaler drains', async () => {
    expect(await rendered(rehearsed([], { drainer: 'karpenter' }), 'table')).not.toContain('kubectl');
  });
});

describe('pods of no workload', () => {
  const { drain, risks } = outlookOf({ drain: ['bare-pod'] });
  const source = report([entry({ kind: 'Pod', findings: [], outlook: { drain, risks, today: { drain } } })]);

  it('count under no outlook of a deploy', async () => {
    const { summary, workloads } = JSON.parse(await rendered(source, 'json'));
    expect(summary.outlook).toMatchObject({ survive: 0, deploy: { safe: 0, stuck: 0 }, drain: { stuck: 1 } });
    expect(workloads[0].outlook).not.toHaveProperty('deploy');
  });

  it.each(FORMATS)('are in %s', async (format) => {
    const text = await rendered(source, format);
    expect(text).toContain(format === 'accept' ? 'risk: bare-pod' : 'Mend bare-pod');
    expect(text).not.toMatch(/Pod\/web.*undefined|>undefined<|NaN/);
  });
});
