import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { generatedChartFiles } from '../../scripts/chart/generated.ts';
import { GUARD_METRIC_NAMES } from '../../src/guard/metrics.ts';
import { parsePolicy } from '../../src/policy/parse.ts';
import { DEFAULT_LIFETIMES, timingFor } from '../../src/webhook/certificates/timing.ts';
import { EVICTION_MILLISECONDS } from '../../src/webhook/evictions/evict.ts';
import {
  LOOKUP_MILLISECONDS,
  SHUTDOWN_DELAY_SECONDS,
  SHUTDOWN_FINISH_SECONDS,
} from '../../src/webhook/server/limits.ts';
import { METRIC_NAMES } from '../../src/webhook/server/metrics.ts';
import { CHART_DIR, helmTemplate, renderChart } from '../support/chart-render.ts';
import { podSpecOf, ROOT, runCli, runOk, tool } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const read = (...path) => readFileSync(join(...path), 'utf8');
const defaults = parse(read(CHART_DIR, 'values.yaml'));
const EVERYTHING = {
  alerts: { enabled: true },
  dashboard: { enabled: true, annotations: { grafana_folder: 'Platform' } },
  serviceMonitor: { enabled: true, labels: { release: 'prometheus' } },
  networkPolicy: { enabled: true, webhookFrom: [{ ipBlock: { cidr: '10.0.0.0/28' } }] },
  spreadAcrossZones: true,
  image: { repository: 'example.com/steadyroll', tag: '7', pullSecrets: ['pull'] },
  tolerations: [{ operator: 'Exists' }],
  podAnnotations: { note: 'a: "b"' },
  extraEnv: [{ name: 'TZ', value: 'UTC' }],
  extraArgs: ['--log-level=warn'],
};

describe('the chart is held to the program', () => {
  test.each(Object.entries(generatedChartFiles()))('%s is current (npm run generate:chart)', (name, text) => {
    expect(read(CHART_DIR, name)).toBe(text);
  });

  test('versions, lifetimes and the timeout', () => {
    expect(parse(read(CHART_DIR, 'Chart.yaml'))).toMatchObject({
      version: manifest.version,
      appVersion: manifest.version,
    });
    expect(defaults.certificates.selfManaged).toEqual({
      lifetime: DEFAULT_LIFETIMES.cert,
      caLifetime: DEFAULT_LIFETIMES.ca,
    });
    expect(defaults.webhook.timeoutSeconds * 1000).toBeGreaterThan(
      Math.max(2 * LOOKUP_MILLISECONDS, EVICTION_MILLISECONDS),
    );
  });

  test('the operations page names every alert, and gives the real timings', () => {
    const page = read(ROOT, 'docs', 'operations.md');
    const alerts = (text) => new Set(text.match(/Steadyroll[A-Z]\w+/g));
    expect(alerts(page)).toEqual(alerts(read(CHART_DIR, 'templates', 'alerts.yaml')));
    const { certMs, caMs, pollMs, settleMs, overlapMs } = timingFor();
    const timings = [
      `${certMs / 864e5} days`,
      `${caMs / 864e5} days`,
      `every ${pollMs / 1000} s`,
      `for ${settleMs / 1000} s`,
    ];
    for (const text of [...timings, `${overlapMs / 60_000} minutes`]) expect(page).toContain(text);
  });
});

describeWith(['helm3', 'helm4'], 'the rendered chart', () => {
  test.each([3, 4])('passes lint, and renders the same every time, under Helm %i', async (helm) => {
    await runOk(tool(`helm${helm}`), ['lint', '--strict', CHART_DIR], { env: { KUBECONFIG: '/dev/null' } });
    const [first, second] = await Promise.all([renderChart(EVERYTHING, { helm }), renderChart(EVERYTHING, { helm })]);
    expect(second.text).toBe(first.text);
    expect(first.text).not.toContain('caBundle:');
    expect(first.objects).toEqual((await renderChart(EVERYTHING, { helm: 7 - helm })).objects);
    expect(podSpecOf(first.one('Deployment')).containers[0].image).toBe('example.com/steadyroll:7');
  });

  test('has an entry for each mode that fails open and spares kube-system and its own namespace', async () => {
    const chart = await renderChart({ webhook: { excludeNamespaces: ['123'] } });
    const { metadata, webhooks } = chart.one('MutatingWebhookConfiguration');
    const [forWorkloads, forCopies] = [webhooks.slice(0, 3), webhooks.slice(3)];
    for (const key of ['clientConfig', 'namespaceSelector'])
      expect(forCopies.map((entry) => entry[key])).toEqual(forWorkloads.map((entry) => entry[key]));
    const routes = forWorkloads.map((entry) => [
      entry.namespaceSelector.matchLabels['steadyroll.dev/mode'],
      entry.clientConfig.service.path,
    ]);
    expect(Object.fromEntries(routes)).toEqual({ enforce: '/mutate', audit: '/audit', withdraw: '/withdraw' });
    for (const entry of forWorkloads) {
      expect(entry).toMatchObject({ failurePolicy: 'Ignore', sideEffects: 'None', reinvocationPolicy: 'IfNeeded' });
      expect(entry.namespaceSelector.matchExpressions[0].values).toEqual(['kube-system', 'steadyroll-system', '123']);
      expect(entry.rules.flatMap((rule) => rule.resources)).toEqual([
        'deployments',
        'daemonsets',
        'statefulsets',
        'rollouts',
      ]);
    }
    expect(metadata.labels['app.kubernetes.io/name']).toBe('steadyroll');
    expect(metadata.annotations).toEqual({
      'admissions.enforcer/disabled': 'true',
      'steadyroll.dev/policy-configmap': `steadyroll-system/${chart.one('ConfigMap').metadata.name}`,
    });
  });

  test('dryRun sends every mode to /audit, and says so', async () => {
    const { metadata, webhooks } = (await renderChart({ dryRun: true })).one('MutatingWebhookConfiguration');
    expect(webhooks.map((entry) => entry.clientConfig.service.path)).toEqual(Array(6).fill('/audit'));
    expect(metadata.annotations['steadyroll.dev/dry-run']).toBe('true');
  });

  test.each([
    [{}, false],
    [{ defaults: { target: 'pod' } }, true],
    [{ overrides: [{ match: { names: ['a'] } }, { match: { names: ['b'] }, target: 'pod' }] }, true],
    [{ overrides: [{ match: { names: ['pod'] }, target: 'workload' }] }, false],
  ])('registers Pods and reads their owners only when the policy asks: %j', async (policy, wanted) => {
    const chart = await renderChart({ policy });
    const podRules = chart
      .one('MutatingWebhookConfiguration')
      .webhooks.filter((entry) => !entry.matchConditions)
      .flatMap(({ name, rules }) =>
        rules.filter((rule) => rule.resources[0] === 'pods').map((rule) => `${name} ${rule.operations}`),
      );
    expect(podRules).toEqual(wanted ? ['audit.steadyroll.dev CREATE', 'enforce.steadyroll.dev CREATE'] : []);
    const grants = [...chart.one('ClusterRole').rules, ...chart.one('Role').rules].map(
      ({ verbs, resources, resourceNames = [] }) => [verbs, resources, ...resourceNames].join(' '),
    );
    const owners = ['replicasets', 'deployments', 'daemonsets', 'statefulsets', 'rollouts'].map(
      (name) => `get ${name}`,
    );
    expect(grants).toEqual([
      'list nodes',
      'list,watch resourcequotas',
      ...(wanted ? owners : []),
      'get,list,watch,patch mutatingwebhookconfigurations steadyroll',
      'get,create,patch secrets steadyroll-certificates',
    ]);
  });

  test.each([3, 4])('grants namespaces only to a policy with namespaceLabels, under Helm %i', async (helm) => {
    const policy = { overrides: [{ skip: ['heal'] }, { match: { namespaceLabels: 'env in (prod)' } }] };
    const { rules } = (await renderChart({ policy }, { helm })).one('ClusterRole');
    expect(rules).toContainEqual({ apiGroups: [''], resources: ['namespaces'], verbs: ['list', 'watch'] });
  });

  const holding = (holdSeconds) => ({ eviction: { holdSeconds } });
  const HOLDING = { policy: { defaults: holding(90) } };
  const grantsOf = (part) =>
    part
      .one('ClusterRole')
      .rules.flatMap(({ verbs, resources }) => resources.flatMap((name) => verbs.map((verb) => `${verb} ${name}`)));

  test.each([
    [{}, false],
    [{ defaults: { eviction: null }, overrides: [{ eviction: { maxReplicas: 2 } }] }, false],
    [{ defaults: holding(0), overrides: [holding(0)] }, false],
    [{ defaults: holding(90), overrides: [holding(0)] }, true],
    [{ defaults: holding(0), overrides: [holding(1), { skip: ['heal'] }] }, true],
  ])('may never delete, and has a word on evictions only when the policy asks: %j', async (policy, wanted) => {
    for (const helm of [3, 4]) {
      const { objects } = await renderChart({ policy }, { helm });
      const others = JSON.stringify(objects.filter(({ kind }) => kind !== 'ConfigMap'));
      for (const word of ['pods/eviction', 'helm.sh/hook']) expect(others.includes(word), word).toBe(wanted);
      // The guard reads these for its outlook, with holds on or off.
      const ofWebhook = JSON.stringify(
        objects.filter(({ kind, metadata }) => kind !== 'ConfigMap' && !metadata.name.includes('guard')),
      );
      for (const word of ['poddisruptionbudgets', 'cluster-autoscaler-status'])
        expect(ofWebhook.includes(word), word).toBe(wanted);
      expect(others).not.toMatch(/"delete(collection)?"/);
    }
  });

  test.each([false, true])('holding adds two entries that fail open, and these rights; dryRun %s', async (dryRun) => {
    const caBundle = '-----BEGIN CERTIFICATE-----';
    const certificates = { mode: 'existingSecret', existingSecret: { name: 'own', caBundle } };
    const values = { dryRun, certificates, webhook: { failurePolicy: 'Fail', excludeNamespaces: ['123'] } };
    const [off, on] = await Promise.all([renderChart(values), renderChart({ ...values, ...HOLDING })]);
    const [before, after] = [off, on].map((chart) => chart.one('MutatingWebhookConfiguration').webhooks);
    expect(after.slice(0, -2)).toEqual(before);
    expect(after.slice(-2)).toMatchObject(
      ['/audit', dryRun ? '/audit' : '/evict'].map((path, index) => ({
        clientConfig: { caBundle: btoa(caBundle), service: { path } },
        namespaceSelector: before[index].namespaceSelector,
        rules: [{ resources: ['pods/eviction'], operations: ['CREATE'] }],
        failurePolicy: 'Ignore',
        timeoutSeconds: 15,
        sideEffects: 'NoneOnDryRun',
      })),
    );
    const added = (part, earlier) => grantsOf(part).filter((grant) => !grantsOf(earlier).includes(grant));
    const reads = [
      'get pods',
      'list pods',
      'list namespaces',
      'list services',
      'get replicasets',
      'get deployments',
      'list poddisruptionbudgets',
    ];
    expect(added(on, off)).toEqual(dryRun ? reads : [...reads, 'patch pods', 'create events']);
    expect(on.guard.one('ClusterRole')).toEqual(off.guard.one('ClusterRole'));
    expect(grantsOf(on.guard).includes('patch pods')).toBe(!dryRun);
    expect(on.all('Job')).toHaveLength(dryRun ? 0 : 1);
    expect(on.one('Deployment')).toEqual(off.one('Deployment'));
  });

  test('refuses to hold evictions without the guard, or without fences', async () => {
    const refusal = (words) => ({ code: 1, stderr: expect.stringContaining(`eviction.holdSeconds needs ${words}`) });
    expect(await helmTemplate({ ...HOLDING, guard: { enabled: false } })).toMatchObject(refusal('guard.enabled'));
    expect(await helmTemplate(HOLDING, { kubeVersion: '1.29.4' })).toMatchObject(refusal('Kubernetes 1.30'));
  });

  test('registers declared kinds under the names that the program gives them', async () => {
    const kinds = [
      ...['CloneSet', 'Redis', 'Proxy', 'Gateway', 'Mesh'].map((kind) => ({ group: 'example.com', kind })),
      { group: 'example.com', kind: 'Octopus', resource: 'octopodes', versions: ['v1', 'v2'] },
    ];
    const chart = await renderChart({ policy: { kinds } });
    const { rules } = chart.one('MutatingWebhookConfiguration').webhooks[0];
    const rows = parsePolicy(chart.one('ConfigMap').data['policy.yaml'], 'policy.yaml').kinds;
    expect(rules.map((rule) => [rule.apiGroups, rule.resources, rule.apiVersions])).toEqual(
      rows.map((row) => [[row.group], [row.resource], row.versions ?? ['*']]),
    );
  });

  test.each(['1.34', '1.29'])(
    'its own Deployment passes its own policy on %s, and stops inside its grace',
    async (version) => {
      const own = (await renderChart({}, { kubeVersion: `${version}.4-eks-1` })).one('Deployment');
      const stdin = stringify(own);
      expect(await runCli(['fix', '--kube-version', version, '-'], { stdin })).toMatchObject({
        code: 0,
        stdout: stdin,
      });
      const { containers, terminationGracePeriodSeconds } = podSpecOf(own);
      const sleep = containers[0].lifecycle?.preStop.sleep.seconds ?? 0;
      expect(sleep > 0).toBe(version !== '1.29');
      expect(sleep + SHUTDOWN_DELAY_SECONDS + SHUTDOWN_FINISH_SECONDS).toBeLessThan(terminationGracePeriodSeconds);
    },
  );

  test('with cert-manager it mounts the issued Secret, and may write nothing', async () => {
    const chart = await renderChart({ certificates: { mode: 'certManager' } });
    const [serving, authority] = chart.all('Certificate');
    const [caIssuer, selfSigned] = chart.all('Issuer');
    expect(serving.spec.dnsNames).toEqual(['steadyroll.steadyroll-system.svc']);
    expect(serving.spec.issuerRef.name).toBe(caIssuer.metadata.name);
    expect(caIssuer.spec.ca.secretName).toBe(authority.spec.secretName);
    expect(authority.spec.issuerRef.name).toBe(selfSigned.metadata.name);
    expect(podSpecOf(chart.one('Deployment')).volumes[1].secret.secretName).toBe(serving.spec.secretName);
    const { annotations } = chart.one('MutatingWebhookConfiguration').metadata;
    expect(annotations['cert-manager.io/inject-ca-from']).toBe(`steadyroll-system/${serving.metadata.name}`);
    expect(chart.all('Role')).toEqual([]);
    expect(chart.one('ClusterRole').rules.flatMap((rule) => rule.verbs)).not.toContain('patch');

    const issuerRef = { name: 'company', kind: 'ClusterIssuer' };
    const own = await renderChart({ certificates: { mode: 'certManager', certManager: { issuerRef } } });
    expect([...own.all('Certificate'), ...own.all('Issuer')].map(({ spec }) => spec.issuerRef)).toEqual([issuerRef]);
  });

  test('alerts and the dashboard use only metrics that the program has', async () => {
    const chart = await renderChart(EVERYTHING);
    const texts = [chart.one('PrometheusRule'), ...chart.all('ConfigMap')].map((object) => JSON.stringify(object));
    const used = texts
      .flatMap((text) => text.match(/steadyroll_\w+/g) ?? [])
      .map((name) => name.replace(/_bucket$/, ''));
    expect(used.length).toBeGreaterThan(20);
    expect([...Object.values(METRIC_NAMES), ...Object.values(GUARD_METRIC_NAMES)]).toEqual(
      expect.arrayContaining([...new Set(used)]),
    );
  });

  test("the guard's pods are monitored and firewalled, and selected by nothing else of the webhook's", async () => {
    const chart = await renderChart({ ...EVERYTHING, podLabels: { 'app.kubernetes.io/name': 'steadyroll' } });
    const selects = ({ matchLabels, matchExpressions = [] }, { metadata: { labels } }) =>
      Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
      matchExpressions.every(({ key, values }) => values.includes(labels[key]));
    const parts = [chart, chart.guard];
    const pods = (selector) => parts.map((part) => selects(selector, part.one('Deployment').spec.template));
    for (const part of parts) {
      const itsOwn = parts.map((other) => other === part);
      expect(pods(part.one('Deployment').spec.selector)).toEqual(itsOwn);
      expect(pods({ matchLabels: part.one('Service').spec.selector })).toEqual(itsOwn);
      expect(selects(chart.one('ServiceMonitor').spec.selector, part.one('Service'))).toBe(true);
    }
    expect(pods(chart.one('PodDisruptionBudget').spec.selector)).toEqual([true, false]);
    expect(pods(chart.one('NetworkPolicy').spec.podSelector)).toEqual([true, true]);
  });

  test.each([{}, { hostNetwork: true }])('its own install passes its own gate, with %j', async (values) => {
    const { text } = await renderChart(values);
    const audit = await runCli(['audit', '-', '--fail-on-outlook', 'outage,stuck,unknown'], { stdin: text });
    expect(audit).toMatchObject({ code: 0, stdout: expect.stringContaining('2 of 2 workloads') });
  });

  test.each([
    ['a guard that acts', {}, '1.34.0', 1],
    ['no guard', { guard: { enabled: false } }, '1.34.0', 0],
    ['a guard with no fence', {}, '1.29.0', 0],
    ['a guard that is told never to act', { policy: { defaults: { guard: { stalledSeconds: 0 } } } }, '1.34.0', 0],
    [
      'no guard, where the policy asks',
      { guard: { enabled: false }, policy: { defaults: { surge: { daemonSet: 2 } } } },
      '1.34.0',
      2,
    ],
  ])("a DaemonSet's surge with %s", async (_what, values, kubeVersion, expected) => {
    const { data } = (await renderChart(values, { kubeVersion })).one('ConfigMap');
    expect(parsePolicy(data['policy.yaml'], 'policy.yaml').defaults.surge.daemonSet).toBe(expected);
  });

  test("the guard spares the webhook's namespaces, and takes its node affinity alone", async () => {
    const affinity = { nodeAffinity: { a: 'b' }, podAntiAffinity: { c: 'd' } };
    const chart = await renderChart({ affinity, webhook: { excludeNamespaces: ['123'] } });
    const pod = podSpecOf(chart.guard.one('Deployment'));
    expect(pod.containers[0].args.filter((arg) => arg.startsWith('--exclude'))).toEqual(
      ['kube-system', 'steadyroll-system', '123'].map((name) => `--exclude-namespace=${name}`),
    );
    expect(pod.affinity).toEqual({ nodeAffinity: affinity.nodeAffinity });
    expect(podSpecOf(chart.one('Deployment')).affinity).toEqual(affinity);
  });

  test.each([3, 4])('a guard that is off leaves no trace, under Helm %i', async (helm) => {
    const render = async (guard) => (await renderChart({ ...EVERYTHING, guard }, { helm })).text;
    expect(await render({ enabled: false })).not.toMatch(
      /name: steadyroll-guard|job=.{1,2}steadyroll-guard|ValidatingAdmission/,
    );
  });

  test('neither Deployment is restarted for less than five minutes of silence', async () => {
    const chart = await renderChart();
    for (const part of [chart, chart.guard]) {
      const { startupProbe, livenessProbe } = podSpecOf(part.one('Deployment')).containers[0];
      for (const { periodSeconds, failureThreshold, timeoutSeconds } of [startupProbe, livenessProbe]) {
        expect(periodSeconds * failureThreshold).toBeGreaterThanOrEqual(300);
        expect(timeoutSeconds).toBeGreaterThanOrEqual(10);
      }
    }
  });

  test.each([
    ['90d', 7 * 86_400],
    ['8d', 2 * 86_400],
  ])('a certificate that lasts %s raises no alert while it is renewed in time', async (lifetime, seconds) => {
    const chart = await renderChart({ alerts: { enabled: true }, certificates: { selfManaged: { lifetime } } });
    const { expr } = chart.one('PrometheusRule').spec.groups[0].rules.at(-1);
    expect(expr.split(' - time() < ')[1]).toBe(`${seconds}`);
  });

  test.each([3, 4])('keeps a numeric tag from --set exact, and takes blank values, under Helm %i', async (helm) => {
    const blank = 'image: {tag: , digest: , repository: "localhost:5000/a"}\nfullnameOverride:\npriorityClassName:';
    const imageWith = async (...args) =>
      podSpecOf((await renderChart(blank, { helm, args })).one('Deployment')).containers[0].image;
    expect(await imageWith()).toBe(`localhost:5000/a:${manifest.version}`);
    expect(await imageWith('--set=image.tag=20261225')).toBe('localhost:5000/a:20261225');
    expect((await helmTemplate('image: {tag: 20261225}', { helm })).stderr).toContain('image.tag: put it in quotes');
  });

  test('the longest release name gives valid names, and a numeric namespace stays text', async () => {
    const { objects } = await renderChart({}, { release: `9${'a'.repeat(52)}`, namespace: '2024' });
    for (const { metadata } of objects) {
      expect(metadata.name).toMatch(/^[a-z][a-z0-9-]{0,61}[a-z0-9]$/);
      expect([undefined, '2024']).toContain(metadata.namespace);
    }
  });

  test.each([
    [{ replica: 3 }, 'replica'],
    [{ guard: { enable: false } }, 'enable'],
    ['image: {tag: 1.10}', 'put it in quotes'],
    [{ image: { repository: 'example.com/steadyroll:1.2' } }, 'leave out the tag'],
    [{ listen: { port: 9090 } }, 'must differ'],
    [{ service: { port: 9090 } }, 'must differ'],
    [{ fullnameOverride: 'on' }, 'does not read on as text'],
    [{ certificates: { certManager: { issuerRef: { kind: 'ClusterIssuer' } } } }, "missing property 'name'"],
    [{ webhook: { timeoutSeconds: 31 } }, 'timeoutSeconds'],
    [{ certificates: { mode: 'existingSecret' } }, 'existingSecret.'],
    [{ certificates: { mode: 'existingSecret', existingSecret: { name: 'own' } } }, 'caBundle is needed'],
    [{ certificates: { selfManaged: { caLifetime: '179d' } } }, 'at least twice'],
    [{ certificates: { selfManaged: { lifetime: '19s' } } }, 'from 20s to 7300d'],
  ])('refuses %j', async (values, message) => {
    expect(await helmTemplate(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });
});

const shutdown = (timings) => ({ defaults: { shutdown: timings } });
const matching = (match, settings = {}) => ({ overrides: [{ match, ...settings }] });
const declaring = (...rows) => ({ kinds: rows.map((row) => ({ group: 'example.com', kind: 'Thing', ...row })) });
const SINGLE_WRITER = { preStopSeconds: 0, maxGraceSeconds: 140 };

function problemsOf(policy) {
  try {
    parsePolicy(stringify(policy), 'policy.yaml');
    return [];
  } catch (error) {
    return error.problems.map(({ key, message }) => `policy.${key}: ${message}`);
  }
}

describeWith(['helm3', 'helm4'], 'Helm takes a policy exactly when the program does', () => {
  const examples = readdirSync(join(ROOT, 'examples')).filter((name) => name.endsWith('.yaml'));
  const examplePolicies = examples.map((name) => parse(read(ROOT, 'examples', name), { uniqueKeys: false }));
  /** Which Helm alternates, to save time: both run the same templates and schema. */
  const numbered = (policies) =>
    policies.map((policy, index) => ({ policy, helm: 3 + (index % 2), text: JSON.stringify(policy) }));

  test.concurrent.each(
    numbered([
      ...examplePolicies,
      ...[45, 600, 'auto'].map((graceSeconds) => shutdown({ graceSeconds })),
      ...[40, 140].map((graceSeconds) => shutdown({ ...SINGLE_WRITER, graceSeconds })),
      shutdown({ graceSeconds: 1_000_000, maxGraceSeconds: 2_000_000_000 }),
      { defaults: { surge: null, shutdown: null }, overrides: null, accepted: null },
      ...['2027-06-30', '2028-02-29'].map((until) => ({
        accepted: [{ match: { kinds: ['Job'], names: ['no'] }, risk: 'quorum', reason: 'Known: {{ x }}', until }],
      })),
      {
        defaults: {
          surge: { largePod: { cpu: 0.5, memory: '1.5Gi' } },
          heal: { legacyManagers: ['yes', '012', '1e3'] },
        },
      },
      matching({ labels: 'tier=web, env in (prod, stage),!canary,a.b/c!=' }, { shutdown: null }),
      matching({ labels: { matchExpressions: [{ key: 'a', operator: 'Exists' }] } }),
      { ...declaring({ versions: ['v1'] }, {}), ...matching({ kinds: ['Thing', 'Rollout'] }) },
    ]),
  )('takes $text', async ({ policy, helm }) => {
    const installed = (await renderChart({ policy }, { helm })).one('ConfigMap').data['policy.yaml'];
    const meaning = (text) => {
      const parsed = parsePolicy(text, 'policy.yaml');
      const unplaced = (entries) => entries.map(({ line: _line, ...entry }) => entry);
      return { ...parsed, overrides: unplaced(parsed.overrides), accepted: unplaced(parsed.accepted) };
    };
    expect(meaning(installed)).toEqual(meaning(stringify(policy)));
  });

  test.concurrent.each(
    numbered([
      ...[44, 601, 0, -5, 1e6, 45.5, 44.5].map((graceSeconds) => shutdown({ graceSeconds })),
      ...[39, 141].map((graceSeconds) => shutdown({ ...SINGLE_WRITER, graceSeconds })),
      shutdown({ maxGraceSeconds: 44 }),
      shutdown({ marginSeconds: 1_000_000 }),
      {
        ...shutdown({ graceSeconds: 45 }),
        ...matching({ names: ['a'] }, { shutdown: { stopSeconds: 11, preStopSeconds: 6 } }),
      },
      { ...shutdown({ graceSeconds: 1 }), ...matching({ names: ['a'] }, { shutdown: { graceSeconds: 700 } }) },
      matching({ kinds: ['Elephant'] }),
      declaring({}, { versions: ['v1'] }),
      declaring({ strategy: { path: 'spec.template.strategy' } }),
    ]),
  )('refuses in the same words $text', async ({ policy, helm }) => {
    const { stderr } = await helmTemplate({ policy }, { helm });
    expect(problemsOf(policy)).not.toEqual([]);
    expect(stderr.split('\n').filter((line) => line.startsWith('policy.'))).toEqual(problemsOf(policy));
  });

  test.concurrent.each(
    numbered([
      { default: {} },
      shutdown({ minDrainSeconds: 0 }),
      shutdown({ graceSeconds: '60' }),
      shutdown({ drain: { env: 'A', profile: 'uvicorn' } }),
      { defaults: { allow: ['hostPort'] } },
      { defaults: { surge: { largePod: { memory: '2GB' } } } },
      matching(null),
      matching({ labels: 'env in prod' }),
      matching({ labels: { matchExpressions: [{ key: 'a', operator: 'In' }] } }),
      declaring({ kind: 'Job' }),
      declaring({ group: 'apps' }),
      declaring({ strategy: { path: 'spec.strategy', rollingTypes: ['Rolling'] } }),
    ]),
  )('refuses by its schema $text', async ({ policy, helm }) => {
    expect(problemsOf(policy)).not.toEqual([]);
    expect((await helmTemplate({ policy }, { helm })).stderr).toContain("at '/policy");
  });
});
