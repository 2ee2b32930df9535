import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { MODE_LABEL } from '../../src/workload/names.ts';
import { announceInstall, WEBHOOK_CONFIGURATION } from '../support/announce.ts';
import {
  type ControlPlane,
  container,
  daemonSet,
  deployment,
  type KubeObject,
  PROGRAM,
  policyText,
  ROOT,
  run,
  runCli,
  simulateNodes,
  startControlPlane,
  tempDir,
  waitFor,
} from '../support/index.ts';
import { isReady } from '../support/nodes.ts';
import { rule, webhookConfiguration } from '../support/registration.ts';
import { describeWith } from '../support/suite.ts';

const DOCUMENTED_ROLE = parse(
  /```yaml\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs', 'audit.md'), 'utf8'))?.[1] ?? '',
);
const DOC = readFileSync(join(ROOT, 'docs', 'rehearsal.md'), 'utf8');
const RBAC = 'rbac.authorization.k8s.io';

/** Each is a user who has the documented role less this resource, and the right that the report must name. */
const WITHHELD = {
  nodes: 'list nodes',
  pods: 'list pods',
  deployments: 'list deployments',
  namespaces: 'list namespaces',
  poddisruptionbudgets: 'list poddisruptionbudgets',
  persistentvolumes: 'list persistentvolumes',
  validatingwebhookconfigurations: 'list validatingwebhookconfigurations',
  configmaps: 'get configmaps/cluster-autoscaler-status in kube-system',
};

describeWith(['control-plane'], 'a rehearsal, with the rights that the docs list', () => {
  let plane: ControlPlane;

  const runAudit = (args: string[], user = 'auditor') =>
    runCli(['audit', '--cluster', ...args], { env: { KUBECONFIG: plane.kubeconfigForUser(user) } });

  async function audit(args: string[], user?: string) {
    const result = await runAudit(['--format', 'json', ...args], user);
    const report = JSON.parse(result.stdout || '{"workloads": []}');
    return { ...result, ...report, names: report.workloads.map(({ kind, name }) => `${kind}/${name}`) };
  }

  async function grant(name: string, rules: KubeObject[]) {
    await plane.api.create({ ...DOCUMENTED_ROLE, metadata: { name }, rules });
    await plane.api.create({
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects: [{ apiGroup: RBAC, kind: 'User', name }],
    });
  }

  beforeAll(async () => {
    const lacking = [...Object.keys(WITHHELD), 'endpointslices'];
    const users = ['auditor', ...lacking];
    plane = await startControlPlane({ controllerManager: true, scheduler: true, users });
    const nodes = await simulateNodes(plane, [
      ...['full-1', 'full-2'].map((name) => ({ name, labels: { pool: 'full' }, capacity: { cpu: '1' } })),
      ...['misc-1', 'misc-2'].map((name) => ({ name, labels: { pool: 'misc' } })),
      { name: 'empty', labels: { pool: 'empty' } },
    ]);
    for (const resource of lacking) {
      const rules = DOCUMENTED_ROLE.rules.map((rule) => ({
        ...rule,
        resources: rule.resources.filter((each) => each !== resource),
      }));
      await grant(
        resource,
        rules.filter(({ resources }) => resources.length > 0),
      );
    }
    await grant('auditor', DOCUMENTED_ROLE.rules);
    for (const name of ['shop', 'tools']) {
      await plane.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      await waitFor('its account', () =>
        plane.api.get(`/api/v1/namespaces/${name}/serviceaccounts/default`).catch(() => false),
      );
    }
    const objects = [
      deployment({
        namespace: 'shop',
        container: { resources: { requests: { cpu: '600m' } } },
        pod: { nodeSelector: { pool: 'full' } },
      }),
      {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { name: 'web', namespace: 'shop' },
        spec: { maxUnavailable: 1, selector: { matchLabels: { app: 'web' } } },
      },
      deployment({
        name: 'wiki',
        namespace: 'tools',
        replicas: 1,
        labels: { team: 'docs' },
        pod: { nodeSelector: { pool: 'misc' }, volumes: [{ name: 'cache', emptyDir: {} }] },
      }),
      daemonSet({ name: 'agent', namespace: 'tools', pod: { nodeSelector: { pool: 'misc' } } }),
      {
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: 'debug', namespace: 'tools' },
        spec: { nodeName: 'misc-2', containers: [container()] },
      },
    ];
    for (const object of objects) await plane.api.create(object);
    await waitFor('the pods', () => [...nodes.pods.values()].filter(isReady).length === 6);
    await waitFor(
      'the budget',
      async () =>
        (await plane.api.get('/apis/policy/v1/namespaces/shop/poddisruptionbudgets/web')).status.disruptionsAllowed ===
        1,
    );
  });
  afterAll(() => plane?.stop());

  describe.concurrent('as it stands', () => {
    const policyFlag = (text: string) => `--policy=${join(tempDir({ 'policy.yaml': text }), 'policy.yaml')}`;
    const GATE = '--fail-on-outlook=outage,stuck';

    it('passes the gate once its risks are accepted, and still shows the node as blocked', async () => {
      const before = await runAudit(['--pool=pool=misc', '--format=accept', GATE]);
      const after = await audit(['--pool=pool=misc', policyFlag(before.stdout), GATE]);
      expect([before.code, after.code]).toEqual([1, 0]);
      expect(after.rehearsal).toMatchObject({
        outlook: 'stuck',
        blocked: ['misc-2'],
        blockers: [{ code: 'bare-pod', accepted: true }],
      });
    });

    it('names an accepted risk that matches nothing, in an audit of the whole cluster only', async () => {
      const { stdout } = await runAudit(['--format=accept']);
      const policy = policyFlag(`${stdout}  - { match: { names: [wiki] }, risk: recreate, reason: Once }\n`);
      const [whole, part] = await Promise.all([audit([policy, GATE]), audit([policy, '-n', 'shop'])]);
      const unused = ({ notes }) => notes.filter((note) => note.includes('matches no risk'));
      expect([whole.code, unused(whole), unused(part)]).toEqual([0, [expect.stringContaining('recreate of wiki')], []]);
    });

    it('is safe for an empty node, and lacks no right', async () => {
      expect(await audit(['--node', 'empty', '--fail-on-outlook', 'lossy,unknown,outage,stuck'])).toMatchObject({
        code: 0,
        gaps: [],
        node: 'empty',
        rehearsal: { nodes: ['empty'], atOnce: 1, spare: 0, drainer: 'kubectl', outlook: 'safe', blocked: [] },
      });
    });

    it('drains every node that is named, and gives the flags that their pods need', async () => {
      const { rehearsal, node, names } = await audit(['--node', 'misc-2', '--node', 'misc-1']);
      expect(node).toBeUndefined();
      expect(names).toEqual(['Pod/debug', 'Deployment/wiki']);
      expect(rehearsal).toMatchObject({
        nodes: ['misc-2', 'misc-1'],
        outlook: 'stuck',
        blocked: ['misc-2'],
        blockers: [{ node: 'misc-2', workload: 'tools/Pod/debug', code: 'bare-pod' }],
        command: 'kubectl drain misc-2 misc-1 --ignore-daemonsets --delete-emptydir-data --force',
      });
    });

    it('gives --force only to the step that needs it', async () => {
      const { rehearsal } = await audit(['--pool', 'pool=misc']);
      expect(rehearsal.steps.map(({ command }) => command.includes('--force'))).toEqual([false, true]);
    });

    it('says how many spare nodes a full pool needs, and they are enough', async () => {
      const together = ['--pool', 'pool=full', '--at-once', '2'];
      const { rehearsal } = await audit(together);
      expect(rehearsal).toMatchObject({
        outlook: 'stuck',
        atOnce: 2,
        steps: [{ nodes: ['full-1', 'full-2'], evictions: 2 }],
        sparesNeeded: 2,
      });
      for (const cure of [
        ['--spare', '2'],
        ['--drainer', 'karpenter'],
      ]) {
        const cured = await audit([...together, ...cure, '--fail-on-outlook', 'unknown,outage,stuck']);
        expect(cured).toMatchObject({ code: 0, rehearsal: { blocked: [], sparesNeeded: 0 } });
      }
    });

    it.each([
      [['-n', 'shop'], []],
      [['-l', 'team=docs'], ['Deployment/wiki']],
    ])('lists less under %j, with the same verdict and gate', async (filter, names) => {
      expect(await audit(['--pool', 'pool=misc', ...filter, '--fail-on-outlook', 'stuck'])).toMatchObject({
        code: 1,
        names,
        rehearsal: { outlook: 'stuck', blocked: ['misc-2'] },
      });
    });

    it.each([
      [['--node', 'empty', '--node', 'gone'], 'There is no node gone in'],
      [['--pool', 'pool=gone'], '--pool pool=gone matches no node'],
      [['--pool', 'a b c'], '"a b c" is not a label selector'],
      [['--node', 'empty', '-l', 'a b c'], '"a b c" is not a label selector'],
      [['--node', 'empty', '-n', 'gone'], 'There is no namespace gone'],
    ])('exits 2 for %j', async (args, words) => {
      expect(await runAudit(args)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(words) });
    });

    it.each(Object.entries(WITHHELD))('is unknown without the right to %s', async (user, right) => {
      const { code, rehearsal, stderr } = await audit(['--pool', 'pool=empty', '--fail-on-outlook', 'unknown'], user);
      expect(rehearsal.outlook).toBe('unknown');
      expect(stderr).toContain(right);
      expect(code).toBe(user === 'deployments' ? 2 : 1);
    });
  });

  it('opens the table with the verdict, and sends kubectl to the cluster that was read', async () => {
    const { stdout } = await runAudit(['--node', 'misc-2', '--node', 'misc-1', '--kubeconfig', plane.kubeconfig]);
    expect(stdout.split('\n')[2]).toBe('STUCK: 1 of 2 nodes will not empty; 1 workload will go dark.');
    expect(stdout).toContain(`--force --kubeconfig=${plane.kubeconfig}\n`);
  });

  it('shows its progress on a terminal, and clears it before the report', async () => {
    const command = `'${process.execPath}' '${PROGRAM}' audit --cluster --pool pool=full`;
    const env = { KUBECONFIG: plane.kubeconfig, TERM: 'xterm', NO_COLOR: '1' };
    const { stdout } = await run('script', ['-qec', command, '/dev/null'], { env });
    expect(stdout).toContain('Rehearsing the drain of 2 nodes\r\x1b[Ksteadyroll audit of');
  });

  it('names a pod that has ended and waits for a finalizer, as kubectl drain does', async () => {
    const path = '/api/v1/namespaces/tools/pods/backup';
    const metadata = { name: 'backup', namespace: 'tools', finalizers: ['example.com/backup'] };
    await plane.api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata,
      spec: { nodeName: 'empty', containers: [container()] },
    });
    await waitFor('the pod', async () => isReady(await plane.api.get(path)));
    await plane.api.delete(path);
    await plane.api.patch(`${path}/status`, { status: { phase: 'Succeeded' } });
    const { rehearsal, code } = await audit(['--node=empty', '--fail-on-outlook=stuck']);
    const drain = ['drain', 'empty', '--force', '--timeout=2s'];
    expect((await plane.kubectl(drain, { allowFailure: true })).stderr).toContain('waiting for pod "backup"');
    expect(rehearsal.blockers).toMatchObject([{ code: 'finalizer', pod: 'backup', possible: true }]);
    expect(code).toBe(1);

    await plane.api.patch(path, { metadata: { finalizers: null } }, { type: 'merge' });
    await plane.kubectl(['drain', 'empty', '--force']);
    await plane.kubectl(['uncordon', 'empty']);
    expect((await audit(['--node=empty'])).rehearsal.outlook).toBe('safe');
  });

  it('documents each field of its JSON', async () => {
    const { rehearsal } = await audit(['--pool', 'pool=misc']);
    for (const name of [rehearsal, rehearsal.blockers[0], rehearsal.steps[0]].flatMap(Object.keys))
      expect(DOC).toContain(`\`${name}\``);
  });

  it('counts a hold only while the webhook is registered for evictions and has a ready endpoint', async () => {
    const name = 'steadyroll';
    await plane.api.create(webhookConfiguration(name, []));
    await announceInstall(plane, policyText({ defaults: { eviction: { holdSeconds: 90 } } }));
    await plane.api.patch('/api/v1/namespaces/tools', { metadata: { labels: { [MODE_LABEL]: 'enforce' } } });
    const {
      items: [wiki],
    } = await plane.api.get('/api/v1/namespaces/tools/pods?labelSelector=app%3Dwiki');
    async function outcome() {
      const { rehearsal, workloads } = await audit(['--node', wiki.spec.nodeName, '-l', 'team=docs']);
      return [workloads[0].outlook.drain, rehearsal.whyNoHolds];
    }
    expect(await outcome()).toEqual(['outage', 'the webhook is not registered for evictions']);

    // No eviction is made, so nothing is ever sent to this Service.
    const webhook = {
      name: 'evictions.steadyroll.dev',
      admissionReviewVersions: ['v1'],
      sideEffects: 'NoneOnDryRun',
      failurePolicy: 'Ignore',
      rules: [rule('', ['pods/eviction'], ['CREATE'])],
      clientConfig: { service: { namespace: 'default', name } },
    };
    await plane.api.patch(WEBHOOK_CONFIGURATION, { webhooks: [webhook] });
    expect(await outcome()).toEqual(['outage', "the webhook's Service default/steadyroll has no ready endpoint"]);

    await plane.api.create({
      apiVersion: 'discovery.k8s.io/v1',
      kind: 'EndpointSlice',
      metadata: { name, namespace: 'default', labels: { 'kubernetes.io/service-name': name } },
      addressType: 'IPv4',
      endpoints: [{ addresses: ['192.0.2.1'], conditions: { ready: true } }],
    });
    expect(await outcome()).toEqual(['lossy', undefined]);
    const { rehearsal, stderr } = await audit(['--node', 'empty'], 'endpointslices');
    expect([rehearsal.outlook, stderr]).toEqual(['unknown', 'You may not list endpointslices in default.\n']);
  });
});
