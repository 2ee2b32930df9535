/** The chart's alerts, evaluated by Prometheus' own rule tester. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Metrics } from '../../src/webhook/server/metrics.ts';
import { dashboardQueries, renderChart } from '../support/chart-render.ts';
import { run, tempDir, tool } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const API_SERVER = 'job="apiserver",instance="a"';
const OURS = 'namespace="steadyroll-system",job="steadyroll"';
const GUARD = 'namespace="steadyroll-system",job="steadyroll-guard"';
const ALERTING = { alerts: { enabled: true }, policy: { defaults: { eviction: { holdSeconds: 90 } } } };
const calls = (counter, name = 'enforce.steadyroll.dev') =>
  `apiserver_admission_webhook_${counter}{${API_SERVER},name="${name}"}`;

describeWith(['helm4', 'promtool'], "the chart's alerts", () => {
  const dir = tempDir();
  beforeAll(async () => {
    const { spec } = (await renderChart(ALERTING)).one('PrometheusRule');
    writeFileSync(join(dir, 'rules.json'), JSON.stringify(spec));
  });

  /** `series` has a sample a minute. `firing` says, by minute, whether the alert is to fire. */
  async function check(alert, series, firing) {
    const cases = Object.entries(firing).map(([minute, fires]) => ({
      expr: `count(ALERTS{alertname="${alert}",alertstate="firing"})`,
      eval_time: `${minute}m`,
      exp_samples: fires ? [{ labels: '{}', value: 1 }] : [],
    }));
    const input = Object.entries(series).map(([name, values]) => ({ series: name, values }));
    const tests = [{ interval: '1m', input_series: input, promql_expr_test: cases }];
    writeFileSync(join(dir, 'test.json'), JSON.stringify({ rule_files: ['rules.json'], tests }));
    const { code, stdout, stderr } = await run(tool('promtool'), ['test', 'rules', join(dir, 'test.json')]);
    expect(code, stdout + stderr).toBe(0);
  }

  const absent = (minutes) => '_ '.repeat(minutes);
  test.each(['fail_open_count', 'rejection_count'])('fires for the first and the next %s, and ends', (counter) =>
    check(
      'SteadyrollCallsFailing',
      { [calls(counter)]: `${absent(20)}1+0x19 2+0x20` },
      { 19: false, 20: true, 29: true, 31: false, 40: true, 51: false },
    ),
  );

  test.each([
    ['no_error', false],
    ['calling_webhook_error', true],
    ['apiserver_internal_error', true],
  ])('for rejections of type %s, firing is %s', (type, fires) => {
    const rejections = calls('rejection_count', 'evictions.steadyroll.dev').replace('}', `,error_type="${type}"}`);
    return check('SteadyrollCallsFailing', { [rejections]: `${absent(20)}1+1x20` }, { 20: fires, 35: fires });
  });

  test('fires for the first failure after the API server restarts', () =>
    check(
      'SteadyrollCallsFailing',
      { [calls('fail_open_count')]: `1+0x19 stale ${absent(19)}1+0x20` },
      { 39: false, 40: true, 51: false },
    ));

  test("is silent about another webhook's failures, and about old ones after a failed scrape", () =>
    check(
      'SteadyrollCallsFailing',
      {
        [calls('fail_open_count', 'other.example.com')]: '1+1x40',
        [calls('fail_open_count')]: '3+0x19 stale 3+0x20',
        [`up{${API_SERVER}}`]: '1+0x19 0 1+0x20',
      },
      { 19: false, 21: false, 30: false, 31: false },
    ));

  test('fires for errors that go on, and not for one', async () => {
    const errors = `steadyroll_errors_total{${OURS},reason="rule-failed"}`;
    await check('SteadyrollErrors', { [errors]: '0+1x30' }, { 10: false, 17: true });
    await check('SteadyrollErrors', { [errors]: '0 1+0x30' }, { 17: false });
  });

  test('fires for one expired hold and ends, and not for holds that end well', () => {
    const evictions = (result) => `steadyroll_evictions_total{${OURS},result="${result}"}`;
    const series = { [evictions('expired')]: '0+0x9 1+0x39', [evictions('released')]: '0+1x49' };
    return check('SteadyrollHoldExpired', series, { 9: false, 10: true, 38: true, 41: false });
  });

  test('a guard that is up does not hide a webhook that is down', () =>
    check('SteadyrollDown', { [`up{${OURS}}`]: '1+0x9 0+0x20', [`up{${GUARD}}`]: '1+0x30' }, { 9: false, 16: true }));

  test('fires for a roll that stays stalled, and not for one that is soon freed', async () => {
    const stalled = (name) => `steadyroll_guard_stalled_rollouts{${GUARD},workload_namespace="${name}"}`;
    const series = { [stalled('shop')]: '0+0x9 1+0x19 0+0x9', [stalled('search')]: '1+0x9 0+0x30' };
    await check('SteadyrollRolloutStalled', series, { 9: false, 24: false, 25: true, 29: true, 30: false });
  });

  test.each([
    ['a loop that goes on', 'rejection_loops', '0+0x9 1+0x19 0+0x19', 30],
    ['a loop that the guard ended', 'suspensions_total', '0+0x9 1+0x39', 41],
  ])('fires for %s', (_what, name, values, end) =>
    check(
      'SteadyrollPodsRejected',
      { [`steadyroll_guard_${name}{${GUARD},workload_namespace="shop"}`]: values },
      { 9: false, 10: true, 29: true, [end]: false },
    ),
  );

  test('fires for one kill and ends, and not when the guard restarts', async () => {
    const kills = `steadyroll_guard_kills_total{${GUARD},workload_namespace="shop"}`;
    const firing = { 9: false, 10: true, 38: true, 41: false, 51: false };
    await check('SteadyrollKilledAtGrace', { [kills]: '0+0x9 1+0x39 0+0x9' }, firing);
  });

  test('fires for one outage that was not foretold and ends, and not for those that were', () => {
    const outages = (pod, foretold) =>
      `steadyroll_guard_outages_total{${GUARD},pod="${pod}",workload_namespace="shop",foretold="${foretold}"}`;
    const once = '0+0x9 1+0x39';
    const series = { [outages('a', false)]: once, [outages('b', false)]: once, [outages('a', true)]: '0+1x49' };
    return check('SteadyrollOutageNotForetold', series, { 9: false, 10: true, 38: true, 41: false });
  });

  test('fires once for a drain that stays blocked, though two guards see it', () => {
    const blocked = (pod) => `steadyroll_guard_blocked_drains{${GUARD},pod="${pod}",workload_namespace="shop"}`;
    const values = '0+0x9 1+0x9 0+0x9';
    const firing = { 9: false, 14: false, 15: true, 19: true, 20: false };
    return check('SteadyrollDrainBlocked', { [blocked('a')]: values, [blocked('b')]: values }, firing);
  });

  test.each([
    ['outage', true],
    ['stuck', true],
    ['lossy', false],
    ['safe', false],
  ])('after an hour with the outlook %s, firing is %s', (outlook, fires) =>
    check(
      'SteadyrollWorkloadsAtRisk',
      {
        [`steadyroll_guard_risks{${GUARD},workload_namespace="shop",event="drain",outlook="${outlook}"}`]:
          '1+0x69 stale',
      },
      { 59: false, 60: fires, 71: false },
    ),
  );

  test.each([
    ['is out of sync', '1+0x9 0+0x19 1+0x9', true],
    ['is gone', `1+0x9 stale ${absent(19)}1+0x9`, true],
    ['only restarts', '1+0x9 stale _ 0 0 1+0x30', false],
  ])('knows when the guard %s', (_state, values, fires) =>
    check(
      'SteadyrollGuardDown',
      { [`steadyroll_guard_synced{${GUARD}}`]: values },
      { 9: false, 14: false, 21: fires, 30: false },
    ),
  );

  test("fires for the guard's errors that go on, and not for one", async () => {
    const errors = `steadyroll_guard_errors_total{${GUARD},reason="patch"}`;
    await check('SteadyrollGuardErrors', { [errors]: '0+1x30' }, { 10: false, 17: true });
    await check('SteadyrollGuardErrors', { [errors]: '0 1+0x30' }, { 17: false });
  });

  test("Prometheus takes each of the dashboard's queries", async () => {
    const queries = dashboardQueries(await renderChart({ dashboard: { enabled: true } }));
    const rules = queries.map((expr, index) => ({ record: `panel:${index}`, expr }));
    writeFileSync(join(dir, 'panels.json'), JSON.stringify({ groups: [{ name: 'panels', rules }] }));
    const { stdout, stderr } = await run(tool('promtool'), ['check', 'rules', join(dir, 'panels.json')]);
    expect(stdout + stderr).toMatch(/SUCCESS: [1-9]/);
  });

  test("each of the webhook's counters that an alert reads is there, at 0, before its first event", async () => {
    const { text } = await renderChart(ALERTING);
    const counters = [...text.matchAll(/(?:rate|increase)\((steadyroll_(?!guard_)\w+)/g)].map(([, name]) => name);
    expect(counters).not.toEqual([]);
    const exposed = await new Metrics().registry.metrics();
    for (const name of counters) expect(exposed).toMatch(new RegExp(`^${name}\\{.*\\} 0$`, 'm'));
  });
});
