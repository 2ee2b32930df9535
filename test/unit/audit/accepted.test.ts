/** Accepted risks, from a policy to the gate, by the built `audit`. */
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { deployment, runCli, tempDir } from '../../support/index.ts';

const single = (options = {}) => deployment({ replicas: 1, ...options });
const claiming = (strategy) =>
  single({
    spec: { strategy },
    container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
  });
const accepting = (...entries) =>
  JSON.stringify({ accepted: entries.map((entry) => ({ match: { names: ['web'] }, reason: 'Known', ...entry })) });

function audit(objects, policy: string, format = 'json', gate = 'outage,stuck', ...flags: string[]) {
  const cwd = tempDir({ 'all.yaml': objects.map((each) => JSON.stringify(each)).join('\n'), 'policy.yaml': policy });
  return runCli(
    ['audit', 'all.yaml', '--policy=policy.yaml', `--format=${format}`, `--fail-on-outlook=${gate}`, ...flags],
    {
      cwd,
    },
  );
}
const riskIn = ({ stdout }, code) => JSON.parse(stdout).workloads[0].outlook.risks.find((risk) => risk.code === code);

describe('an accepted risk', () => {
  const ONE_REPLICA = accepting({ risk: 'one-replica', until: '2999-01-01' });

  it('is listed with its reason, keeps its outlook, and fails no gate', async () => {
    const result = await audit([single()], ONE_REPLICA);
    expect(result.code).toBe(0);
    expect(riskIn(result, 'one-replica')).toMatchObject({ accepted: true, reason: 'Known', until: '2999-01-01' });
    expect(JSON.parse(result.stdout).workloads[0].outlook.drain).toBe('outage');
    expect((await audit([single()], ONE_REPLICA, 'table', 'stuck', '-v')).stdout).toContain(
      '(accepted until 2999-01-01: Known)',
    );
  });

  it('hides no other risk, and is the only one that SARIF suppresses', async () => {
    const { code, stdout } = await audit([claiming({ type: 'Recreate' })], ONE_REPLICA, 'sarif');
    expect(code).toBe(1);
    expect(JSON.parse(stdout).runs[0].results.filter(({ suppressions }) => suppressions.length > 0)).toMatchObject([
      { ruleId: 'one-replica', suppressions: [{ kind: 'external', status: 'accepted', justification: 'Known' }] },
    ]);
  });

  it('does not cover a graver case of its code, and says so', async () => {
    const under = (outlook) =>
      audit([claiming({})], accepting({ risk: 'single-writer-volume', outlook }), 'json', 'stuck');
    const mild = await under(undefined);
    expect(mild.code).toBe(1);
    expect(riskIn(mild, 'single-writer-volume').whyNotAccepted).toMatch(/only as lossy.*outlook: stuck/);
    expect((await under('stuck')).code).toBe(0);
  });

  it('fails the gate again once it has expired, and is named', async () => {
    const result = await audit([single()], accepting({ risk: 'one-replica', until: '2020-01-01' }));
    expect(result.code).toBe(1);
    expect(riskIn(result, 'one-replica').whyNotAccepted).toContain('expired after 2020-01-01');
    expect(JSON.parse(result.stdout).notes.at(-1)).toMatch(/one-replica of web \(line 1 of the policy\) expired/);
  });
});

it('--format accept starts the gate green, whatever the names, and for no other workload', async () => {
  const names = ['no', '1e3', '012', 'Web_$ENV', '*', 'é😀\n', 'x'.repeat(600)];
  const nameless = { ...single(), metadata: {} };
  const objects = [...names.map((name) => single({ name, namespace: 'on' })), claiming({}), nameless];
  const { code, stdout: policy } = await audit(objects, '', 'accept');
  expect(code).toBe(1);
  expect(parse(policy, { version: '1.1' })).toEqual(parse(policy));
  const again = await audit(objects, policy, 'accept');
  expect([again.code, parse(again.stdout)]).toEqual([0, { accepted: [] }]);
  expect((await audit([single({ name: 'other', namespace: 'on' })], policy)).code).toBe(1);
});
