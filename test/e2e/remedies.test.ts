/** Each kind of remedy, as `audit --cluster` offers it: applied by the real kubectl, and then really drained or rolled. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import {
  type ControlPlane,
  createNamespace,
  deployment,
  installWebhook,
  isServing,
  type KubeObject,
  podsOf,
  rolledOut,
  runCli,
  type SimulatedNodes,
  simulateNodes,
  startControlPlane,
  type WorkloadOptions,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const named = (apiVersion: string, kind: string, spec: object) => ({
  apiVersion,
  kind,
  metadata: { name: 'web' },
  spec,
});
const selector = { matchLabels: { app: 'web' } };
const rolling = (rollingUpdate) => ({ strategy: { rollingUpdate } });
const service = (spec?) => named('v1', 'Service', { selector: selector.matchLabels, ports: [{ port: 80 }], ...spec });
const VOLUME = { accessModes: ['ReadWriteOncePod'], storageClassName: '' };
const STORAGE = { storage: '1Gi' };
const LONG = { timeoutMs: 120_000 };

interface Case {
  readonly workload: WorkloadOptions;
  readonly near?: readonly KubeObject[];
  readonly code: string;
  /** What is then done to it. */
  readonly event: 'drain' | 'deploy';
  /** The webhook's own values are on it. */
  readonly mode?: 'enforce';
  readonly goesDark?: true;
  /** Of each pod at the end. */
  readonly pod?: object;
}

const sleeping = (seconds: number, terminationGracePeriodSeconds: number) => ({
  terminationGracePeriodSeconds,
  containers: [{ image: 'example.com/app:1', lifecycle: { preStop: { sleep: { seconds } } } }],
});

// biome-ignore format: a table, one case a line
const CASES: Record<string, Case> = {
  'new-budget': { workload: {}, code: 'one-node', event: 'drain', mode: 'enforce' },
  'looser-budget': { workload: {}, near: [named('policy/v1', 'PodDisruptionBudget', { selector, minAvailable: 2 })], code: 'budget-allows-nothing', event: 'drain' },
  'second-replica': { workload: { replicas: 1 }, code: 'one-replica', event: 'drain', mode: 'enforce' },
  'autoscaler-minimum': { workload: { replicas: 1 }, near: [named('autoscaling/v2', 'HorizontalPodAutoscaler', { scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' }, maxReplicas: 4 })], code: 'one-replica', event: 'drain' },
  'surge': { workload: { replicas: 1, spec: rolling({ maxUnavailable: 1 }) }, code: 'stops-first', event: 'deploy', mode: 'enforce' },
  'in-place': { workload: { container: { ports: [{ containerPort: 80, hostPort: 80 }] } }, code: 'surge-deadlock', event: 'deploy', mode: 'enforce' },
  'recreate': {
    workload: { replicas: 1, pod: { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'web' } }] } },
    near: [named('v1', 'PersistentVolumeClaim', { ...VOLUME, volumeName: 'web', resources: { requests: STORAGE } })],
    code: 'single-writer-volume', event: 'deploy', mode: 'enforce', goesDark: true,
  },
  'sleep': { workload: { pod: { terminationGracePeriodSeconds: 10 } }, near: [service()], code: 'no-sleep', event: 'deploy', mode: 'enforce', pod: sleeping(5, 15) },
  'annotation': { workload: {}, near: [service({ type: 'LoadBalancer', externalTrafficPolicy: 'Local' })], code: 'load-balancer-lag', event: 'deploy', mode: 'enforce', pod: sleeping(20, 50) },
};

describeWith(['control-plane'], 'a remedy with patches', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;

  async function kubectl(args: string[], stdin?: string): Promise<string> {
    const { code, stdout, stderr } = await plane.kubectl(args, { stdin });
    expect(code, stderr).toBe(0);
    return stdout;
  }

  async function risksIn(namespace: string) {
    const env = { KUBECONFIG: plane.kubeconfigForUser('admin') };
    const { stdout } = await runCli(['audit', '--cluster', '-n', namespace, '--format=json'], { env });
    return JSON.parse(stdout).workloads[0].outlook.risks;
  }

  /** As docs/outlook.md says. */
  async function apply(patch: KubeObject): Promise<void> {
    const text = JSON.stringify(patch);
    const exists = await kubectl(['get', '-f-', '--ignore-not-found', '-oname'], text);
    await kubectl(exists ? ['patch', '-f-', '--type=strategic', '-p', text] : ['apply', '-f-'], text);
  }

  const settled = (object: KubeObject) =>
    waitFor(
      'its budgets to count its pods',
      async () => {
        const { spec } = await rolledOut(plane.api, object, LONG);
        const budgets = await plane.api.list(
          `/apis/policy/v1/namespaces/${object.metadata.namespace}/poddisruptionbudgets`,
        );
        return budgets.every(
          ({ metadata, status }) =>
            status.observedGeneration === metadata.generation && status.currentHealthy === spec.replicas,
        );
      },
      LONG,
    );

  /** On the nodes `NAME-a` and `NAME-b`. Where `-b` is cordoned at first, all its pods are on `-a`. */
  async function start(name: string, { workload, near = [], mode }: Pick<Case, 'workload' | 'near' | 'mode'>) {
    const namespace = await createNamespace(plane, mode, { name });
    const object = deployment({ ...workload, namespace, pod: { ...workload.pod, nodeSelector: { pool: name } } });
    for (const each of near) await plane.api.apply({ ...each, metadata: { ...each.metadata, namespace } });
    await kubectl(['apply', '-f-'], JSON.stringify(object));
    await settled(object);
    await plane.api.patch(`/api/v1/nodes/${name}-b`, { spec: { unschedulable: false } });
    return object;
  }

  beforeAll(async () => {
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    const pair = (pool: string, unschedulable: boolean, capacity?) => [
      { name: `${pool}-a`, labels: { pool }, capacity },
      { name: `${pool}-b`, labels: { pool }, capacity, unschedulable },
    ];
    nodes = await simulateNodes(plane, [
      ...Object.entries(CASES).flatMap(([name, { event }]) => pair(name, event === 'drain')),
      ...pair('full', false, { pods: '1' }),
    ]);
    await installWebhook(plane);
    await plane.api.create(
      named('v1', 'PersistentVolume', { ...VOLUME, capacity: STORAGE, hostPath: { path: '/data' } }),
    );
  });
  afterAll(() => plane?.stop());

  it.concurrent.each(Object.keys(CASES))('works: %s', async (name) => {
    const { code, event, goesDark = false, pod = {} } = CASES[name];
    const object = await start(name, CASES[name]);
    const { patches } = (await risksIn(name)).find((risk) => risk.code === code).remedy;
    for (const patch of patches) await apply(patch);
    if (code === 'one-replica')
      await waitFor('a second replica', async () => (await plane.api.get(object)).spec.replicas === 2, LONG);
    await settled(object);
    expect((await risksIn(name)).map((risk) => risk.code)).not.toContain(code);

    const before = await podsOf(plane.api, object);
    let wentDark = false;
    nodes.onChange(() => {
      wentDark ||= ![...nodes.pods.values()].some((each) => each.metadata.namespace === name && isServing(each));
    });
    if (event === 'drain') await kubectl(['drain', `${name}-a`, '--timeout=120s']);
    else await kubectl(['rollout', 'restart', '-n', name, 'deployment/web']);
    await rolledOut(plane.api, object, LONG);
    const after = (await podsOf(plane.api, object)).filter(isServing);
    expect(after.map(({ metadata }) => metadata.name)).not.toEqual(before.map(({ metadata }) => metadata.name));
    for (const { spec } of after) expect(spec).toMatchObject(pod);
    if (!goesDark) expect(wentDark).toBe(false);
  });

  it.concurrent('adds no pod that would take the last room', async () => {
    await start('full', { workload: { replicas: 1 } });
    const { remedy } = (await risksIn('full')).find(({ code }) => code === 'one-replica');
    expect(remedy).toEqual({ summary: expect.stringContaining('set replicas to 2') });
  });
});
