/** The outlook's flags, neighbours and rights, with the built program and a real API server. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  type ControlPlane,
  crd,
  createNamespace,
  daemonSet,
  deployment,
  type KubeObject,
  parseObjects,
  rolledOut,
  runCli,
  simulateNodes,
  startControlPlane,
  waitFor,
} from '../support/index.ts';
import { builtRelease } from '../support/releases.ts';
import { describeWith } from '../support/suite.ts';

const RBAC = 'rbac.authorization.k8s.io';
const BEFORE_THE_OUTLOOK = '4411e84';

const BINDING_CRD = crd('elbv2.k8s.aws', 'TargetGroupBinding', {
  name: 'v1beta1',
  schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
});

const container = { readinessProbe: { tcpSocket: { port: 8080 } } };
const service = (name, namespace) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, namespace },
  spec: { selector: { app: name }, ports: [{ port: 80 }] },
});
const budget = (name, namespace, spec) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name, namespace },
  spec: { selector: { matchLabels: { app: name } }, ...spec },
});
const codesOf = ({ outlook }, event) => outlook.risks.filter((risk) => risk.event === event).map(({ code }) => code);

describeWith(['control-plane', 'releases'], 'the outlook of a cluster', () => {
  let plane: ControlPlane;

  const cli = (args: string[], user = 'admin', program?: string) =>
    runCli(args, { env: { KUBECONFIG: plane.kubeconfigForUser(user) } }, program);

  async function audit(args: string[], user?: string, program?: string) {
    const result = await cli(['audit', '--cluster', '--format', 'json', ...args], user, program);
    const report = JSON.parse(result.stdout || '{"workloads": []}');
    return { ...result, ...report, named: Object.fromEntries(report.workloads.map((each) => [each.name, each])) };
  }

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true, users: ['auditor'] });
    await simulateNodes(plane, [
      { name: 'node-1', labels: { pool: 'a' } },
      { name: 'node-2', labels: { pool: 'b' } },
      { name: 'empty', unschedulable: true },
    ]);
    const namespace = await createNamespace(plane, undefined, { name: 'shop' });
    const single = (name, pool) =>
      deployment({ name, namespace, replicas: 1, container, pod: { nodeSelector: { pool } } });
    const spread = { maxSkew: 1, topologyKey: 'pool', whenUnsatisfiable: 'ScheduleAnyway' };
    const topologySpreadConstraints = [{ ...spread, labelSelector: { matchLabels: { app: 'web' } } }];
    const workloads = [
      deployment({ namespace, container, pod: { topologySpreadConstraints } }),
      single('lonely', 'a'),
      single('guarded', 'b'),
      daemonSet({ name: 'agent', namespace }),
    ];
    const neighbours = [
      service('web', namespace),
      budget('web', namespace, { maxUnavailable: 1 }),
      budget('guarded', namespace, { minAvailable: 1 }),
    ];
    for (const object of [BINDING_CRD, ...neighbours, ...workloads]) await plane.api.apply(object);
    for (const object of workloads) await rolledOut(plane.api, object);
  });
  afterAll(() => plane?.stop());

  describe('--node', () => {
    it('gives the workloads that a drain of that node would move, and no DaemonSet', async () => {
      const drains = async (node) =>
        Object.fromEntries((await audit(['--node', node])).workloads.map((each) => [each.name, each.outlook.drain]));
      // A rehearsal takes things as they stand, and web has no sleep yet.
      expect(await drains('node-1')).toEqual({ web: 'lossy', lonely: 'outage' });
      expect(await drains('node-2')).toEqual({ web: 'lossy', guarded: 'stuck' });
    });

    it('passes a node that has nothing to move', async () => {
      expect(await audit(['--node', 'empty', '--fail-on-outlook', 'outage,stuck'])).toMatchObject({
        code: 0,
        workloads: [],
      });
    });

    it('exits 2 for an unknown node', async () => {
      expect(await audit(['--node', 'node-9'])).toMatchObject({
        code: 2,
        stdout: '',
        stderr: expect.stringContaining('There is no node node-9'),
      });
    });
  });

  it.each([
    [[], 0, ''],
    [['--fail-on-outlook', 'stuck'], 1, '--fail-on-outlook stuck: 1 workload failed.'],
    [['--fail-on-outlook', 'outage,stuck'], 1, '2 workloads failed.'],
    [['--fail-on-outlook', 'stuck', '--node', 'node-1'], 0, ''],
    [['--fail-on-outlook', 'unknown'], 0, ''],
    [['--fail-on-outlook', 'safe'], 2, 'Name one or more of'],
  ])('with %j exits %d', async (args, code, message) => {
    expect(await audit(['-n', 'shop', ...args])).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });

  it('is the same in explain', async () => {
    const { outlook } = (await audit(['-n', 'shop'])).named.guarded;
    const { code, stdout } = await cli(['explain', 'deployment/guarded', '-n', 'shop']);
    expect(code).toBe(0);
    expect(stdout).toContain('A deploy: safe');
    expect(stdout).toContain('A drain: stuck');
    expect(outlook.risks).toMatchObject([{ code: 'budget-allows-nothing' }]);
    expect(stdout.replace(/\s+/g, ' ')).toContain(`budget-allows-nothing ${outlook.risks[0].message}`);
  });

  it('sees a load balancer in a TargetGroupBinding with IP targets', async () => {
    const namespace = await createNamespace(plane);
    for (const name of ['ip', 'instance']) {
      await plane.api.create(deployment({ name, namespace, container, pod: { nodeSelector: { pool: 'none' } } }));
      await plane.api.create(service(name, namespace));
      await plane.api.create({
        apiVersion: 'elbv2.k8s.aws/v1beta1',
        kind: 'TargetGroupBinding',
        metadata: { name, namespace },
        spec: { targetType: name, serviceRef: { name, port: 80 } },
      });
    }
    const { named } = await audit(['-n', namespace]);
    expect(codesOf(named.ip, 'deploy')).toEqual(['load-balancer-lag', 'no-readiness-gate']);
    expect(codesOf(named.instance, 'deploy')).toEqual([]);
  });

  it('reads a budget with more labels than a workload may select by', async () => {
    const namespace = await createNamespace(plane);
    const matchLabels = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`label-${index}`, 'x']));
    await plane.api.create(budget('wide', namespace, { selector: { matchLabels }, maxUnavailable: 1 }));
    expect(await audit([])).toMatchObject({ code: 0, gaps: [] });
  });

  it("names a Job's pod whose budget refuses it, and the Deployment that shares a budget which cannot count", async () => {
    const namespace = await createNamespace(plane);
    const web = deployment({ namespace, container, pod: { nodeSelector: { pool: 'a' } } });
    const { metadata, spec } = web.spec.template;
    const template = { metadata, spec: { ...spec, nodeSelector: { pool: 'b' }, restartPolicy: 'Never' } };
    await plane.api.create({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'dump', namespace },
      spec: { template },
    });
    await plane.api.create(web);
    await rolledOut(plane.api, web);
    await plane.api.create(budget('web', namespace, { maxUnavailable: 1 }));
    const budgets = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets/web`;
    await waitFor('the budget to give up', async () =>
      JSON.stringify(await plane.api.request('GET', budgets)).includes('SyncFailed'),
    );

    expect(codesOf((await audit(['-n', namespace])).named.web, 'drain')).toContain('budget-cannot-count');
    const { code, named } = await audit(['-n', namespace, '--node', 'node-2', '--fail-on-outlook', 'stuck']);
    expect([code, named.dump.kind]).toEqual([1, 'Job']);
    expect(codesOf(named.dump, 'drain')).toEqual(['budget-cannot-count', 'job-interrupted']);
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    for (const { metadata } of await plane.api.list(pods)) {
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
      expect(await plane.api.request('POST', `${pods}/${metadata.name}/eviction`, eviction)).toMatchObject({
        status: 429,
      });
    }
  });

  it("calls a deploy stuck where a full quota leaves no room for the owner's surge", async () => {
    const namespace = await createNamespace(plane);
    const web = deployment({ namespace, replicas: 1, container });
    await plane.api.create(web);
    await rolledOut(plane.api, web);
    const deploy = async () => (await audit(['-n', namespace])).named.web.outlook.today.deploy;
    expect(await deploy()).toBe('safe');
    await plane.api.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'full', namespace },
      spec: { hard: { pods: '1' } },
    });
    await waitFor('the quota to be counted', async () => (await deploy()) === 'stuck');
  });

  describe('with the rights that the docs listed before it', () => {
    let release: ReturnType<typeof builtRelease>;

    beforeAll(async () => {
      release = builtRelease(BEFORE_THE_OUTLOOK);
      const page = readFileSync(join(release.dir, 'docs', 'audit.md'), 'utf8');
      const [role] = parseObjects(/```yaml\n(apiVersion: rbac.*?)```/s.exec(page)?.[1] ?? '');
      await plane.api.create(role);
      await plane.api.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRoleBinding',
        metadata: { name: 'auditor' },
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role.metadata.name },
        subjects: [{ apiGroup: RBAC, kind: 'User', name: 'auditor' }],
      });
      await waitFor('the rights', async () => (await audit([], 'auditor')).code === 0);
    });

    it.each([
      ['never', 0],
      ['warning', 0],
      ['change', 1],
    ])("gives that release's findings, and its exit status under --fail-on %s", async (level, code) => {
      const args = ['-n', 'shop', '--fail-on', level];
      const [before, now] = [await audit(args, 'auditor', release.program), await audit(args, 'auditor')];
      expect([before.code, now.code]).toEqual([code, code]);
      expect(before.workloads).toHaveLength(4);
      // A message may be reworded.
      const unworded = ({ findings, ...rest }: KubeObject) => ({
        ...rest,
        findings: findings.map(({ message: _, ...found }) => found),
      });
      expect(now.workloads).toMatchObject(before.workloads.map(unworded));
    });

    it.each([[[]], [['-n', 'shop']]])(
      'names the denied neighbours in a gap, and calls nothing safe: %j',
      async (args) => {
        const { gaps, stderr, workloads, named } = await audit(args, 'auditor');
        expect(new Set(gaps.map(({ reason }) => reason))).toEqual(new Set(['denied']));
        for (const resource of ['services', 'poddisruptionbudgets', 'horizontalpodautoscalers', 'targetgroupbindings'])
          expect(gaps[0].message).toContain(resource);
        expect(stderr).toContain(gaps[0].message);
        const outlooks = workloads.flatMap(({ outlook }) => [outlook, outlook.today]);
        expect(outlooks.flatMap(({ deploy, drain }) => [deploy, drain])).not.toContain('safe');
        expect(named.web.outlook).toMatchObject({ deploy: 'unknown', drain: 'unknown' });
        expect(named.lonely.outlook.drain).toBe('outage');
      },
    );
  });
});
