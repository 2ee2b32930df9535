import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import {
  CORPUS_DIR,
  corpusObjects,
  deployment,
  PROGRAM,
  policyText,
  ROOT,
  run,
  runCli,
  statefulSet,
  tempDir,
} from '../../support/index.ts';
import { describeWith } from '../../support/suite.ts';

const DOC = readFileSync(join(ROOT, 'docs', 'audit.md'), 'utf8');
const FLEET = { group: 'example.com', kind: 'Fleet', resource: 'fleets', behavesLike: 'Deployment' };
const yamlOf = (...objects: object[]): string => objects.map((object) => stringify(object)).join('---\n');
const codesOf = (workload) => workload.findings.map(({ code }) => code);

function audit(files: Record<string, string>, ...args: string[]) {
  return runCli(['audit', ...args], { cwd: tempDir(files), stdin: files['-'] });
}

async function auditJson(files: Record<string, string>, ...args: string[]) {
  const result = await audit(files, '--format', 'json', ...args);
  return { ...result, ...JSON.parse(result.stdout) };
}

describe.concurrent('audit on files', () => {
  it('prints the table that the docs show for the sample workloads', async () => {
    const { code, stdout, stderr } = await runCli(['audit', 'examples/workloads'], { cwd: ROOT });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const verbose = await runCli(['audit', 'examples/workloads', '-v'], { cwd: ROOT });
    const [brief, rows] = [...DOC.matchAll(/```text\n(.*?)```/gs)].map(([, sample]) => sample.split('...\n'));
    for (const excerpt of brief) expect(stdout).toContain(excerpt);
    for (const excerpt of rows) expect(verbose.stdout).toContain(excerpt);
    expect(stdout).toContain('warning timings-contradict');
  });

  it('documents each field of the JSON', async () => {
    const json = JSON.parse((await audit({ '-': yamlOf(deployment()) }, '-', '--format', 'json')).stdout);
    const [workload] = json.workloads;
    const fields = [
      json,
      json.summary,
      json.summary.outlook,
      workload.outlook,
      workload,
      workload.findings[0],
      workload.changes[0],
      workload.shutdown,
    ].flatMap(Object.keys);
    for (const name of fields) expect(DOC).toContain(`\`${name}\``);
  });

  it('points SARIF at the lines of the strategy, the pod, the grace and the replicas', async () => {
    const slow = deployment({
      spec: { replicas: 1, strategy: { type: 'RollingUpdate' } },
      pod: { terminationGracePeriodSeconds: 3 },
    });
    const text = `# two\n${yamlOf({ kind: 'ConfigMap' }, slow, statefulSet({ pod: { terminationGracePeriodSeconds: 3 } }))}`;
    const { results } = JSON.parse((await audit({ 'k8s/web.yaml': text }, 'k8s', '--format', 'sarif')).stdout).runs[0];
    const lineOf = (code: string): string => {
      const { artifactLocation, region } = results.find(({ ruleId }) => ruleId === code).locations[0].physicalLocation;
      return `${artifactLocation.uri}:${text.split('\n')[region.startLine - 1]}`;
    };
    expect(lineOf('surge-added')).toBe('k8s/web.yaml:  strategy:');
    expect(lineOf('spread-added')).toBe('k8s/web.yaml:    spec:');
    expect(lineOf('one-replica')).toBe('k8s/web.yaml:  replicas: 1');
    expect(lineOf('sleep-no-room')).toBe('k8s/web.yaml:      terminationGracePeriodSeconds: 3');
  });

  it.each(['table', 'json', 'sarif', 'html'])("keeps the owner's env values out of %s", async (format) => {
    const env = [{ name: 'TOKEN', value: 'hunter2-token' }];
    const text = yamlOf(deployment({ annotations: { 'steadyroll.dev/drain': 'spring-boot' }, container: { env } }));
    const { stdout } = await audit({ 'a.yaml': text }, 'a.yaml', '--format', format, '--verbose');
    expect(stdout).toContain('SPRING_LIFECYCLE_TIMEOUTPERSHUTDOWNPHASE');
    expect(stdout).not.toContain('hunter2');
  });

  it.each([
    ['error', 3, 0],
    ['warning', 3, 1],
    ['warning', undefined, 0],
    ['change', undefined, 1],
  ])('--fail-on %s with grace %s exits %s', async (level, terminationGracePeriodSeconds, expected) => {
    const text = yamlOf(deployment({ pod: { terminationGracePeriodSeconds } }));
    const { code, stdout } = await audit({ '-': text }, '--fail-on', level);
    expect(code).toBe(expected);
    expect(stdout).toContain('1 workload');
  });

  it('has nothing left to change in what `fix` gives', async () => {
    const fixed = await runCli(['fix', 'examples/workloads'], { cwd: ROOT });
    const { summary } = await auditJson({ '-': fixed.stdout });
    expect(summary.byStatus).toMatchObject({ 'would-change': 0, unchanged: 8 });
  });

  it('names what it cannot read, reports the rest, and exits 2', async () => {
    const files = {
      'broken.yaml': 'kind: Deployment\nspec: [\n',
      'good.yaml': `\ufeff${yamlOf(deployment()).replaceAll('\n', '\r\n')}`,
      'odd.yaml': `\n\n${yamlOf(deployment({ pod: { containers: 'app' } }))}`,
    };
    const { code, stderr, workloads, gaps } = await auditJson(files, ...Object.keys(files), 'absent.yaml');
    expect(code).toBe(2);
    expect(workloads).toMatchObject([{ file: 'good.yaml', line: 1, status: 'would-change' }]);
    expect(gaps.map(({ file }) => file).sort()).toEqual(['absent.yaml', 'broken.yaml', 'odd.yaml']);
    expect(stderr).toMatch(/^odd\.yaml:3: .*containers/m);
  });

  it('skips what `fix` leaves alone, and refuses a template that is valid YAML', async () => {
    const patch = deployment({ container: { image: undefined } });
    const skipped = await auditJson({ '-': yamlOf(patch, { ...deployment(), kind: 'deployment' }) });
    expect(skipped).toMatchObject({ code: 0, workloads: [], gaps: [{ reason: 'skipped' }, { reason: 'skipped' }] });
    const templated = await auditJson({ '-': yamlOf(deployment({ container: { image: '{{ .Values.image }}' } })) });
    expect(templated).toMatchObject({ code: 2, workloads: [], gaps: [{ reason: 'unreadable' }] });
  });

  it('gives advice on patches and templates that does not send its user to `fix`', async () => {
    const files = {
      'patch.yaml': yamlOf(deployment({ container: { image: undefined } })),
      'quoted.yaml': yamlOf(deployment({ container: { image: '{{ .Values.image }}' } })),
      'raw.yaml': '{{- if .Values.on }}\nkind: Service\n',
    };
    const advice = (await auditJson(files, '.')).gaps.map(
      ({ message }) => /ipe in the output of `(.*)`$/.exec(message)?.[1],
    );
    expect(advice).toEqual(['kustomize build', 'helm template', 'helm template']);
  });

  it('goes by a quota in a later file, by -n, and by the assumed cluster', async () => {
    const quota = {
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'cap', namespace: 'shop' },
      spec: { hard: { pods: 9 } },
    };
    const files = { 'a.yaml': yamlOf(deployment()), 'b.yaml': yamlOf(quota) };
    const { workloads } = await auditJson(files, '.', '-n', 'shop', '--kube-version', '1.29', '--zones');
    expect(codesOf(workloads[0])).toEqual(
      expect.arrayContaining(['surge-quota', 'sleep-unsupported', 'spread-zone-added']),
    );
  });

  it('covers a kind that the policy declares, and a Rollout', async () => {
    const as = (apiVersion: string, kind: string, spec = {}) => ({ ...deployment({ spec }), apiVersion, kind });
    const files = {
      'all.yaml': yamlOf(
        as('argoproj.io/v1alpha1', 'Rollout', { strategy: { canary: {} } }),
        as('example.com/v1', 'Fleet'),
      ),
      'policy.yaml': policyText({ kinds: [FLEET] }),
    };
    const { workloads } = await auditJson(files, 'all.yaml', '--policy', 'policy.yaml');
    expect(workloads.map(({ kind, status }) => `${kind} ${status}`)).toEqual([
      'Rollout would-change',
      'Fleet would-change',
    ]);
    expect(workloads[0].changes).toContainEqual({ path: 'spec.strategy.canary.maxUnavailable', to: 0 });
  });

  it.each([
    [['a.yaml', '--cluster'], 'either paths or --cluster'],
    [['a.yaml', '--context', 'prod'], '--context is for a live cluster'],
    [['a.yaml', '--format', 'xml'], 'table, json, sarif, html'],
    [['--cluster', '--stalled-after', '5m'], 'whole number of seconds'],
    [['--cluster', '--kube-version', 'new'], 'not a Kubernetes version'],
  ])('refuses %j', async (args, message) => {
    const { code, stdout, stderr } = await audit({}, ...args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toContain(message);
  });

  it('colours only when asked to, and never under NO_COLOR', async () => {
    const output = async (env) => (await runCli(['audit', 'examples/workloads'], { cwd: ROOT, env })).stdout;
    expect(await output({ FORCE_COLOR: '1', NO_COLOR: undefined })).toContain('\x1b[');
    expect(await output({ FORCE_COLOR: '1', NO_COLOR: '1' })).not.toContain('\x1b[');
  });

  it('ends quietly when its reader leaves early', async () => {
    const stdin = JSON.stringify({ kind: 'List', items: Array(1000).fill(deployment()) });
    const script = 'set -o pipefail; "$0" "$1" audit - --verbose | head -n 1';
    const result = await run('bash', ['-c', script, process.execPath, PROGRAM], { stdin, env: { NO_COLOR: '1' } });
    expect(result).toEqual({ code: 0, stdout: 'steadyroll audit of standard input\n', stderr: '' });
  });
});

describeWith(['corpus'], 'audit on the corpus', () => {
  it('reports every workload, each with a reason', async () => {
    const { workloads, gaps } = JSON.parse((await runCli(['audit', CORPUS_DIR, '--format', 'json'])).stdout);
    expect(gaps).toEqual([]);
    expect(workloads).toHaveLength(
      corpusObjects(['Deployment', 'DaemonSet', 'StatefulSet', 'Rollout'], { bundles: true }).length,
    );
    expect(workloads.filter(({ findings }) => findings.length === 0)).toEqual([]);
  });
});
