import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { announceInstall, WEBHOOK_CONFIGURATION, whileDryRun } from '../support/announce.ts';
import { installCrds, rollout, rolloutCrd } from '../support/crds.ts';
import {
  admissionSettled,
  type ControlPlane,
  container as containerOf,
  createNamespace,
  daemonSet,
  deployment,
  installWebhook,
  type KubeObject,
  policyText,
  ROOT,
  revisionsOf,
  rolledOut,
  runCli,
  type SimulatedNodes,
  setMode,
  simulateNodes,
  sleep,
  startControlPlane,
  statefulSet,
  tempDir,
  type Webhook,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const DOCUMENTED_ROLE = parse(
  /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs', 'audit.md'), 'utf8'))?.[1] ?? '',
);
const RBAC = 'rbac.authorization.k8s.io';
const POLICY = policyText({
  overrides: [
    { match: { names: ['by-pod'] }, target: 'pod' },
    { match: { names: ['healed'] }, heal: { legacyManagers: ['old-operator'] } },
  ],
});

const codesOf = (workload: KubeObject): string[] => workload.findings.map(({ code }) => code);
const messageOf = (workload: KubeObject, wanted: string) =>
  workload.findings.find(({ code }) => code === wanted)?.message;
const NEW_IMAGE = { spec: { template: { spec: { containers: [{ name: 'app', image: 'example.com/app:2' }] } } } };
/** Kubernetes keeps times in whole seconds. */
const nextSecond = () => sleep(1100);

describeWith(['control-plane'], 'audit --cluster, with the rights that the docs list', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let webhook: Webhook;

  function grant(user: string, role: string, namespace?: string) {
    return plane.api.create({
      apiVersion: `${RBAC}/v1`,
      kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
      metadata: { name: `${user}-${role}`, namespace },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
    });
  }

  async function audit(args: string[], user = 'auditor') {
    const result = await runCli([
      'audit',
      '--cluster',
      '--format',
      'json',
      '--kubeconfig',
      plane.kubeconfigForUser(user),
      ...args,
    ]);
    const report = JSON.parse(result.stdout || '{"workloads": []}');
    return { ...result, ...report, named: Object.fromEntries(report.workloads.map((each) => [each.name, each])) };
  }

  /** Waits for `code` on the workload `web`. */
  function auditUntil(code: string, args: string[]) {
    return waitFor(
      code,
      async () => {
        const report = await audit(args);
        return codesOf(report.named.web).includes(code) && report;
      },
      { intervalMs: 300 },
    );
  }

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true, users: ['auditor', 'tenant'] });
    nodes = await simulateNodes(plane, [
      { name: 'node-1', labels: { pool: 'small' } },
      { name: 'node-2' },
      { name: 'node-3', capacity: { cpu: '1' }, labels: { pool: 'tight' } },
    ]);
    webhook = await installWebhook(plane, { policy: POLICY, failurePolicy: 'Ignore' });
    await announceInstall(plane, POLICY);
    await plane.api.create(DOCUMENTED_ROLE);
    await grant('auditor', DOCUMENTED_ROLE.metadata.name);
    await waitFor('the rights', async () => (await audit([])).code === 0);
  });
  afterAll(() => plane?.stop());

  it('shows a namespace that the webhook leaves out as one that cannot opt in, whatever its label', async () => {
    const namespace = await createNamespace(plane, 'enforce');
    const { webhooks } = await plane.api.get(WEBHOOK_CONFIGURATION);
    const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: [namespace] }];
    for (const { namespaceSelector } of webhooks) Object.assign(namespaceSelector, { matchExpressions });
    await plane.api.patch(WEBHOOK_CONFIGURATION, { webhooks });
    await admissionSettled(plane);
    await plane.api.create(deployment({ namespace }));

    const { code, named, namespaces } = await audit(['-n', namespace, '--fail-on', 'change']);
    expect(code).toBe(0);
    expect(named.web).toMatchObject({ status: 'unchanged', changes: [], findings: [{ code: 'namespace-excluded' }] });
    expect(namespaces).toMatchObject([{ name: namespace, excluded: true }]);
    const { stdout } = await runCli(['audit', '--cluster', '-v', '-n', namespace, '--kubeconfig', plane.kubeconfig]);
    expect(stdout).toContain(`${namespace} (cannot opt in)`);
  });

  describe.concurrent('with the webhook up', () => {
    it('tells what would change, what waits and what is in place, in every namespace', async () => {
      const [plain, late, enforcing, leaving] = await Promise.all(
        [undefined, undefined, 'enforce', 'enforce'].map((mode) => createNamespace(plane, mode)),
      );
      for (const [name, namespace] of Object.entries({ plain, late, enforcing, leaving })) {
        await plane.api.apply(deployment({ name, namespace, replicas: 1, labels: { test: 'statuses' } }));
      }
      await nextSecond();
      await setMode(plane, late, 'enforce');
      await setMode(plane, leaving, 'withdraw');

      const { named, gaps, notes, stderr } = await audit(['-A', '-l', 'test=statuses']);
      expect({ gaps, stderr }).toEqual({ gaps: [], stderr: '' });
      expect(notes).toEqual([expect.stringContaining('Policy: installed'), 'Cluster: Kubernetes 1.34, one zone.']);
      const outline = Object.values(named).map(({ name, mode, status, findings }) => [
        name,
        mode,
        status,
        findings.find(({ code }) => code === 'sleep-added')?.outcome,
      ]);
      expect(outline.sort()).toEqual([
        ['enforcing', 'enforce', 'unchanged', 'applied'],
        ['late', 'enforce', 'waiting', 'waiting'],
        ['leaving', 'withdraw', 'waiting', undefined],
        ['plain', undefined, 'would-change', 'changed'],
      ]);
      expect(codesOf(named.late)).not.toContain('missed-by-webhook');
      expect(named.leaving.changes).toContainEqual({
        path: 'spec.template.spec.terminationGracePeriodSeconds',
        from: 35,
        to: 30,
      });

      const policy = join(
        tempDir({ 'next.yaml': policyText({ defaults: { shutdown: { preStopSeconds: 8 } } }) }),
        'next.yaml',
      );
      const whatIf = await audit(['-n', enforcing, '--policy', policy]);
      expect(whatIf.workloads).toMatchObject([
        { name: 'enforcing', status: 'waiting', shutdown: { sleep: 8, grace: 38 } },
      ]);
      expect(codesOf(whatIf.workloads[0])).not.toContain('missed-by-webhook');
    });

    it('names the node that holds every replica', async () => {
      const namespace = await createNamespace(plane, 'enforce');
      const pod = { nodeSelector: { pool: 'small' } };
      const workloads = [
        deployment({ namespace, pod }),
        statefulSet({ name: 'db', namespace, pod }),
        deployment({ name: 'apart', namespace }),
      ];
      for (const workload of workloads) await rolledOut(plane.api, await plane.api.apply(workload));
      const { named } = await audit(['-n', namespace]);
      expect(messageOf(named.web, 'replicas-on-one-node')).toContain('all 2 running replicas are on the node node-1');
      expect(codesOf(named.db)).toContain('replicas-on-one-node');
      expect(codesOf(named.apart)).not.toContain('replicas-on-one-node');
    });

    it.each([
      ['keepUnready', 'enforce', 'app:2', 'has not been ready'],
      ['keepTerminating', undefined, 'app:1', 'is still terminating'],
    ])("names the node where a DaemonSet's roll is stuck (%s)", async (hold, mode, image, words) => {
      const namespace = await createNamespace(plane, mode);
      const agent = await plane.api.apply(daemonSet({ namespace, pod: { terminationGracePeriodSeconds: 1 } }));
      await rolledOut(plane.api, agent);
      // The controller counts a node by its oldest pod, to the second. In a tie, the stuck new pod may count as updated.
      await sleep(1100);
      const release = nodes[hold](
        ({ metadata, spec }) =>
          metadata.namespace === namespace && spec.nodeName === 'node-2' && spec.containers[0].image.endsWith(image),
      );
      await plane.api.patch(agent, NEW_IMAGE);
      const args = ['-n', namespace, '--stalled-after', '1', '--fail-on', 'error'];
      const { code, named } = await waitFor('the stall', async () => {
        const report = await auditUntil('rollout-stalled', args);
        return messageOf(report.named.web, 'rollout-stalled').includes('stuck on node-2,') && report;
      });
      expect(messageOf(named.web, 'rollout-stalled')).toContain(words);
      expect(code).toBe(1);
      expect((await audit(['-n', namespace, '--fail-on', 'error'])).code).toBe(0);

      release();
      await rolledOut(plane.api, agent);
      expect((await audit(args)).code).toBe(0);
    });

    it('names the rolls whose surge pod finds no room', async () => {
      const namespace = await createNamespace(plane, 'enforce');
      const options = {
        namespace,
        replicas: 1,
        pod: { nodeSelector: { pool: 'tight' } },
        container: { resources: { requests: { cpu: '400m' } } },
      };
      const workloads = [deployment({ ...options, name: 'api' }), daemonSet(options)];
      for (const workload of workloads) await rolledOut(plane.api, await plane.api.apply(workload));
      for (const workload of workloads) await plane.api.patch(workload, NEW_IMAGE);
      const { named } = await waitFor('both stalls', async () => {
        const report = await auditUntil('rollout-stalled', ['-n', namespace]);
        return codesOf(report.named.api).includes('rollout-stalled') && report;
      });
      expect(messageOf(named.web, 'rollout-stalled')).toMatch(
        /stuck on node-3, with 0 of 1 node updated.*Insufficient cpu/,
      );
      expect(messageOf(named.api, 'rollout-stalled')).toMatch(/waits for room, with 1 old pod left.*Insufficient cpu/);
    });

    it('names env that a former manager left behind, and never its value', async () => {
      const namespace = await createNamespace(plane);
      for (const name of ['web', 'healed']) {
        const of = (...names: string[]) =>
          deployment({
            name,
            namespace,
            replicas: 0,
            container: { env: names.map((name) => ({ name, value: 'hunter2' })) },
          });
        await plane.api.create(of('KEPT', 'STALE'), { fieldManager: 'old-operator' });
        await plane.api.apply(of('KEPT'), { fieldManager: 'new-operator' });
      }
      const { named, stdout } = await audit(['-n', namespace]);
      expect(messageOf(named.web, 'stale-env')).toMatch(/old-operator.*STALE/);
      expect(messageOf(named.web, 'stale-env')).not.toContain('KEPT');
      expect(codesOf(named.healed)).toContain('stale-env');
      expect(stdout).not.toContain('hunter2');
    });

    it('says which operator-owned workloads would gain from target: pod, and what their Pods get under it', async () => {
      const namespace = await createNamespace(plane, 'enforce');
      const owner = await plane.api.create({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: 'operator', namespace },
      });
      for (const name of ['db', 'by-pod']) {
        const owned = statefulSet({ name, namespace, replicas: 0 });
        owned.metadata.ownerReferences = [
          { apiVersion: 'v1', kind: 'ConfigMap', name: 'operator', uid: owner.metadata.uid, controller: true },
        ];
        await plane.api.apply(owned);
      }
      const { named } = await audit(['-n', namespace]);
      expect(named.db).toMatchObject({ status: 'unchanged', changes: [] });
      expect(codesOf(named.db)).toEqual(expect.arrayContaining(['operator-owned', 'pod-target-suggested']));
      expect(named['by-pod']).toMatchObject({ status: 'pod-target', changes: [], shutdown: { sleep: 5, grace: 35 } });
      expect(codesOf(named['by-pod'])).not.toContain('missed-by-webhook');
    });

    it('names the namespaces that RBAC denies, and reports the rest', async () => {
      const [open, closed] = [await createNamespace(plane), await createNamespace(plane)];
      for (const namespace of [open, closed]) await plane.api.apply(deployment({ namespace, replicas: 0 }));
      const rules = [{ apiGroups: [''], resources: ['namespaces'], verbs: ['list'] }];
      await plane.api.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'ClusterRole',
        metadata: { name: 'namespaces' },
        rules,
      });
      await grant('tenant', 'namespaces');
      await grant('tenant', DOCUMENTED_ROLE.metadata.name, open);

      const { workloads, gaps, notes, stderr } = await waitFor('the rights', async () => {
        const report = await audit([], 'tenant');
        return report.code === 0 && report.gaps.every(({ namespaces }) => !namespaces.includes(open)) && report;
      });
      expect(workloads).toMatchObject([{ namespace: open, status: 'would-change' }]);
      const gap = gaps.find(({ namespaces }) => namespaces.includes(closed));
      expect(gap).toMatchObject({
        reason: 'denied',
        message: expect.stringContaining('may not list pods, deployments'),
      });
      expect(stderr).toContain(closed);
      expect(notes.join()).toMatch(/Policy: built-in.*may not list nodes/);
    });

    it('exits 2 for a user who may list nothing, and for a namespace that does not exist', async () => {
      expect(await audit([], 'nobody')).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('No workload could be audited'),
      });
      expect(await audit(['-n', 'absent'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('no namespace absent'),
      });
    });
  });

  it('lists what was deployed while every replica of the webhook was down, and nothing else', async () => {
    const namespace = await createNamespace(plane);
    const apply = (name: string, options = {}) =>
      plane.api.apply(deployment({ name, namespace, replicas: 1, ...options }));
    const applyAgent = (container = {}) => plane.api.apply(daemonSet({ name: 'agent', namespace, container }));
    for (const name of ['untouched', 'scaled', 'updated']) await revisionsOf(plane.api, await apply(name));
    await revisionsOf(plane.api, await applyAgent());
    await nextSecond();
    await setMode(plane, namespace, 'enforce');
    await nextSecond();
    for (const name of ['handled', 'grown']) await revisionsOf(plane.api, await apply(name));
    await webhook.stop();

    await apply('created');
    await apply('scaled', { replicas: 2 });
    const container = { image: 'example.com/app:2' };
    await revisionsOf(plane.api, await apply('updated', { container }));
    await revisionsOf(plane.api, await applyAgent(container));
    const containers = [containerOf(), containerOf({ name: 'proxy', ports: [] })];
    await revisionsOf(plane.api, await apply('grown', { pod: { containers } }));
    await webhook.start();

    const missed = async () =>
      (await audit(['-n', namespace])).workloads
        .filter((workload) => codesOf(workload).includes('missed-by-webhook'))
        .map((workload) => `${workload.name}: ${messageOf(workload, 'missed-by-webhook').split(' at ')[0]}`);
    expect(await missed()).toEqual([
      'agent: given a new template',
      'created: created',
      'grown: given a new template',
      'updated: given a new template',
    ]);
    await plane.kubectl([
      'rollout',
      'restart',
      '-n',
      namespace,
      'deployment/created',
      'deployment/updated',
      'deployment/grown',
      'daemonset/agent',
    ]);
    expect(await missed()).toEqual([]);
  });

  it('counts every opted-in namespace as audit under a dry-run install, so nothing waits or was missed', async () => {
    const labels = { test: 'dry-run' };
    for (const mode of ['enforce', 'withdraw', undefined]) {
      const namespace = await createNamespace(plane);
      await plane.api.apply(deployment({ name: mode ?? 'off', namespace, replicas: 0, labels }));
      if (mode) await setMode(plane, namespace, mode);
    }
    const { named, workloads, notes } = await whileDryRun(plane, () => audit(['-l', 'test=dry-run']));
    expect(notes).toContain('Note: steadyroll is installed as a dry run: it only audits.');
    expect([named.enforce.mode, named.withdraw.mode, named.off.mode]).toEqual(['audit', 'audit', undefined]);
    expect(workloads.map(({ status }) => status)).toEqual(['would-change', 'would-change', 'would-change']);
    expect(workloads.flatMap(codesOf)).not.toContain('missed-by-webhook');
  });

  it('pages through a long list, of a custom kind', async () => {
    await installCrds(plane, rolloutCrd());
    const namespace = await createNamespace(plane);
    const create = (index: number) => plane.api.create(rollout({ name: `web-${index}`, namespace }));
    await create(0);
    for (let start = 1; start <= 200; start += 50) {
      await Promise.all(Array.from({ length: 50 }, (_, index) => create(start + index)));
    }
    const { summary, named, gaps } = await audit(['-n', namespace]);
    expect(gaps).toEqual([]);
    expect(Object.keys(named)).toHaveLength(201);
    expect(summary.byRule.surge.changed).toBe(201);
  });
});
