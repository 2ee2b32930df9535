import { resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { RISKS } from '../../../src/outlook/risks.ts';
import { phasesOf } from '../../../src/report/shutdown-phases.ts';
import { FINDING_CODES, finding } from '../../../src/rules/finding.ts';
import { entry, OUTLOOK_SAMPLES, rendered, report, reportQuoting, TIMELINE } from './fixtures.ts';

const agent = entry({
  kind: 'DaemonSet',
  namespace: 'edge',
  name: 'agent',
  mode: 'enforce',
  status: 'unchanged',
  changes: [],
  findings: [
    finding('rollout-stalled', 'Stuck on node-3.'),
    finding('surge-host-port', 'Port 80.'),
    { ...finding('sleep-added', 'Sleeps.'), outcome: 'applied' },
  ],
});
const mixed = report([entry(), agent]);

describe('the table', () => {
  it('gives a row to each workload, by namespace, when verbose', async () => {
    const lines = (await rendered(mixed, 'table', { verbose: true })).split('\n');
    expect(lines.filter((line) => /^( {2})?\S/.test(line)).slice(2, 7)).toEqual([
      '  WORKLOAD         DEPLOY  DRAIN  SURGE        SPREAD  SHUTDOWN     NOTES',
      'edge (enforce)',
      '  DaemonSet/agent  -       -      x host-port          = sleep 5s   rollout-stalled',
      'shop',
      '  Deployment/web   -       -      + surge 25%          + grace 60s',
    ]);
    expect(lines).toContain('      error rollout-stalled: Stuck on node-3.');
    expect(lines.at(-2)).toBe('2 workloads: 1 would change, 1 unchanged. 1 with errors.');
  });

  it('shows a few examples of a common warning, and all of them when verbose', async () => {
    const many = report(
      Array.from({ length: 8 }, (_, index) => entry({ findings: [finding('sleep-no-room', `Example ${index}.`)] })),
    );
    const brief = await rendered(many, 'table');
    expect(brief.match(/Example/g)).toHaveLength(3);
    expect(brief).toContain('and 5 more');
    const verbose = await rendered(many, 'table', { verbose: true });
    expect(verbose.match(/Example/g)).toHaveLength(8);
    expect(verbose).toMatch(/\+ +terminationGracePeriodSeconds: 60/);
  });

  it('lines up the same with colours as without', async () => {
    const source = report([agent, ...OUTLOOK_SAMPLES]);
    const coloured = await rendered(source, 'table', { isTTY: true, verbose: true });
    expect(coloured).toContain('\x1b[');
    // biome-ignore lint/suspicious/noControlCharactersInRegex: the colour codes
    expect(coloured.replace(/\x1b\[\d+m/g, '')).toBe(await rendered(source, 'table', { verbose: true }));
  });

  it.each([false, true])("never passes on a control character of the users' (verbose: %s)", async (verbose) => {
    const table = await rendered(reportQuoting('a\x1b[2J\r\nforged\u202e'), 'table', { verbose });
    expect(table.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(table).not.toMatch(/^forged/m);
  });
});

describe('the JSON', () => {
  it('counts workloads by status, level, rule, code and namespace', async () => {
    const json = JSON.parse(await rendered(mixed, 'json'));
    expect(json.schemaVersion).toBe(1);
    expect(json.summary).toMatchObject({
      workloads: 2,
      byStatus: { 'would-change': 1, waiting: 0, 'pod-target': 0, unchanged: 1 },
      byLevel: { info: 1, warning: 0, error: 1 },
      byRule: { surge: { changed: 1, withheld: 1 }, shutdown: { changed: 1, applied: 1 } },
      byCode: { 'surge-added': 1, 'rollout-stalled': 1 },
    });
    expect(json.namespaces).toMatchObject([
      { name: 'edge', mode: 'enforce', summary: { workloads: 1 } },
      { name: 'shop' },
    ]);
    expect(json.workloads[0].changes).toEqual([
      { path: 'spec.template.spec.terminationGracePeriodSeconds', from: 30, to: 60 },
    ]);
  });

  it('is valid with no workload, with thousands, and with any text', async () => {
    expect(JSON.parse(await rendered(report([]), 'json')).workloads).toEqual([]);
    expect(JSON.parse(await rendered(report(Array(2000).fill(entry())), 'json')).workloads).toHaveLength(2000);
    expect(JSON.parse(await rendered(reportQuoting('"\n\\'), 'json')).workloads[0].name).toBe('"\n\\');
  });
});

describe('SARIF', () => {
  const runOf = async (source) => JSON.parse(await rendered(source, 'sarif')).runs[0];
  const at = (file: string, line = 3) => entry({ place: { file, line } });

  it('has a rule for each code, and a result only for what asks for action', async () => {
    const { tool, results } = await runOf(mixed);
    expect(tool.driver.rules.map(({ id }) => id)).toEqual(Object.keys({ ...FINDING_CODES, ...RISKS }));
    expect(results.map(({ ruleIndex, kind, level }) => [tool.driver.rules[ruleIndex].id, kind, level])).toEqual([
      ['surge-added', 'fail', 'note'],
      ['grace-set', 'fail', 'note'],
      ['rollout-stalled', 'fail', 'error'],
    ]);
  });

  it.each([
    ['./k8s/my app#1.yaml', 'k8s/my%20app%231.yaml'],
    [resolve('k8s/web.yaml'), 'k8s/web.yaml'],
    ['/elsewhere/web.yaml', 'file:///elsewhere/web.yaml'],
  ])('locates %s at %s', async (file, uri) => {
    const { results } = await runOf(report([at(file)]));
    expect(results[0].locations[0].physicalLocation).toEqual({ artifactLocation: { uri }, region: { startLine: 3 } });
  });

  it('keeps a fingerprint when the lines move, and gives each result its own', async () => {
    const prints = async (line: number) =>
      (await runOf(report([at('a.yaml', line), at('b.yaml', line)]))).results.map(
        (result) => result.partialFingerprints['steadyroll/v1'],
      );
    expect(await prints(3)).toEqual(await prints(40));
    expect(new Set(await prints(3)).size).toBe(4);
  });

  it("makes no link or placeholder of users' text, and reports what it could not read", async () => {
    const { results, invocations } = await runOf(reportQuoting('[a](b) {0}'));
    expect(results[0].message.text).toContain('\\[a\\](b) {{0}}');
    expect(invocations[0]).toMatchObject({
      executionSuccessful: false,
      toolExecutionNotifications: [{ level: 'error' }],
    });
  });
});

describe('the shutdown timeline', () => {
  it.each([
    ['a full budget', {}, 'sleep 0+5, stop 5+10, drain 15+30, margin 45+15'],
    ['no drain', { grace: 35, drain: undefined, drainFrom: 'none' }, 'sleep 0+5, exit 5+30'],
    ['a drain that fills the grace', { grace: 300, sleep: 0, drain: 300 }, 'drain 0+300'],
    ['a drain longer than the grace', { grace: 30, drain: 45 }, 'sleep 0+5, drain 5+45'],
    ["the owner's hook", { sleep: 0, sleepFrom: 'hook' }, 'hook 0+60'],
    ['grace 0', { grace: 0, sleep: 0, drain: undefined }, ''],
  ])('lays out %s', (_what, changes, expected) => {
    const phases = phasesOf({ ...TIMELINE, ...changes });
    expect(phases.map(({ name, start, seconds }) => `${name} ${start}+${seconds}`).join(', ')).toBe(expected);
  });
});
