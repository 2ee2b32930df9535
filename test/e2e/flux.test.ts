/** Flux's own drift check, beside the real controllers. Its controller is not run: we apply what `flux build` gives, as it does. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { HELD_LABEL } from '../../src/workload/names.ts';
import {
  type ControlPlane,
  createNamespace,
  daemonSet,
  deployment,
  installCrds,
  installWebhook,
  ourEvents,
  parseObjects,
  podSpecOf,
  podsOf,
  policyText,
  revisionsOf,
  rolledOut,
  run,
  runCli,
  runOk,
  type SimulatedNodes,
  simulateNodes,
  startControlPlane,
  startGuard,
  statefulSet,
  strategyOf,
  tempDir,
  tool,
  type Webhook,
  waitFor,
} from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const DEFAULTS = { guard: { stalledSeconds: 2 }, eviction: { holdSeconds: 90 } };
const POLICY = policyText({ defaults: DEFAULTS });
const NEW_IMAGE = { image: 'example.com/app:2' };

describeWith(['control-plane', 'flux'], 'flux', () => {
  let plane: ControlPlane;
  let nodes: SimulatedNodes;
  let webhook: Webhook;

  beforeAll(async () => {
    const exporting = ['install', '--export', '--components=source-controller,kustomize-controller,helm-controller'];
    const exported = runOk(tool('flux'), exporting, { env: { KUBECONFIG: '/dev/null' } });
    plane = await startControlPlane({ controllerManager: true, scheduler: true });
    const crds = parseObjects((await exported).stdout).filter(({ spec }) =>
      ['Kustomization', 'HelmRelease'].includes(spec?.names?.kind),
    );
    [nodes, webhook] = await Promise.all([
      simulateNodes(plane, 2),
      installWebhook(plane, { policy: POLICY, evictions: true }),
      startGuard(plane, { policy: POLICY }),
      installCrds(plane, ...crds),
    ]);
  });
  afterAll(() => plane?.stop());

  /** A folder in git, and the Kustomization that deploys it to a namespace of its own. */
  async function deployed(...workloads) {
    const namespace = await createNamespace(plane, 'enforce');
    const kustomization = {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name: 'app', namespace },
      spec: {
        interval: '1h',
        prune: true,
        targetNamespace: namespace,
        sourceRef: { kind: 'GitRepository', name: 'git' },
      },
    };
    await plane.api.create(kustomization);
    const cwd = tempDir({ 'flux.yaml': JSON.stringify(kustomization), 'app/all.yaml': '' });
    const args = ['kustomization', 'app', '-n', namespace, '--path=app', '--kustomization-file=flux.yaml'];
    const options = { cwd, env: { KUBECONFIG: plane.kubeconfig } };
    const diff = () => run(tool('flux'), ['diff', ...args, '--progress-bar=false'], options);
    const app = {
      namespace,
      diff,
      commit: (...objects) =>
        writeFileSync(join(cwd, 'app', 'all.yaml'), objects.map((one) => `---\n${JSON.stringify(one)}\n`).join('')),
      async reconcile() {
        const { stdout } = await runOk(tool('flux'), ['build', ...args], options);
        const asFlux = { fieldManager: 'kustomize-controller', force: true };
        return Promise.all(parseObjects(stdout).map((object) => plane.api.apply(object, asFlux)));
      },
      expectNoDrift: async () => expect(await diff()).toMatchObject({ code: 0, stdout: '' }),
    };
    app.commit(...workloads);
    const live = await Promise.all((await app.reconcile()).map((object) => rolledOut(plane.api, object)));
    return { ...app, live };
  }

  describe.concurrent('finds no drift', () => {
    it('after a deploy, though it sees a change in git', async () => {
      const workloads = (container) =>
        [deployment, daemonSet, statefulSet].map((make, index) => make({ name: `web-${index}`, container }));
      const app = await deployed(...workloads({}));
      expect(app.live.map((live) => podSpecOf(live).terminationGracePeriodSeconds)).toEqual([35, 35, 35]);
      await app.expectNoDrift();

      app.commit(...workloads(NEW_IMAGE));
      const { code, stdout } = await app.diff();
      expect([code, stdout.match(/^spec\..*/gm)]).toEqual([
        1,
        Array(3).fill('spec.template.spec.containers.app.image'),
      ]);
      await app.reconcile();
      await app.expectNoDrift();
    });

    it('after a policy edit, which waits for the next change', async () => {
      const app = await deployed(deployment());
      const edit = {
        match: { namespaces: [app.namespace] },
        surge: { deployment: 3 },
        shutdown: { preStopSeconds: 9 },
      };
      writeFileSync(webhook.policyFile, policyText({ defaults: DEFAULTS, overrides: [edit] }));
      const probe = deployment({ name: 'probe', namespace: app.namespace });
      const surgeOf = (object) => strategyOf(object).rollingUpdate.maxSurge;
      await waitFor('the new policy', async () => surgeOf(await plane.api.apply(probe, { dryRun: true })) === 3);
      await app.expectNoDrift();

      app.commit(deployment({ container: NEW_IMAGE }));
      const [next] = await app.reconcile();
      expect([surgeOf(next), podSpecOf(next).terminationGracePeriodSeconds]).toEqual([3, 39]);
      await app.expectNoDrift();
    });

    it('after the guard has yielded', async () => {
      const app = await deployed(deployment({ replicas: 4 }));
      const release = nodes.keepWaiting('ContainerCreating', ({ metadata }) => metadata.namespace === app.namespace);
      app.commit(deployment({ replicas: 4, container: NEW_IMAGE }));
      const [next] = await app.reconcile();
      const hasYielded = async () =>
        (await ourEvents(plane.api, app.namespace)).some(({ reason }) => reason === 'SurgeYielded');
      await waitFor('the yield', hasYielded);
      await app.expectNoDrift();

      const [again] = await app.reconcile();
      expect([next, again].map((object) => strategyOf(object).rollingUpdate.maxUnavailable)).toEqual([0, '25%']);
      release();
      await rolledOut(plane.api, next);
      await app.expectNoDrift();
    });

    it('during and after a held eviction', async () => {
      const app = await deployed(deployment({ replicas: 1 }));
      const [live] = app.live;
      const revisions = await revisionsOf(plane.api, live);
      const [{ metadata, spec }] = await podsOf(plane.api, live);
      const path = `/api/v1/namespaces/${app.namespace}/pods/${metadata.name}`;
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
      const evict = async () => (await plane.api.request('POST', `${path}/eviction`, eviction)).status;
      const release = nodes.keepWaiting('ContainerCreating', (pod) => pod.metadata.namespace === app.namespace);
      await plane.kubectl(['cordon', spec.nodeName]);
      expect(await evict()).toBe(429);
      expect((await plane.api.get(path)).metadata.labels).toHaveProperty([HELD_LABEL]);
      await app.expectNoDrift();

      release();
      await waitFor('the eviction', async () => (await evict()) === 201);
      await plane.kubectl(['uncordon', spec.nodeName]);
      await app.expectNoDrift();
      expect(await revisionsOf(plane.api, live)).toEqual(revisions);
    });
  });

  it("takes the output of fix --format flux as a HelmRelease's postRenderers", async () => {
    const { stdout } = await runCli(['fix', '--format=flux'], { stdin: JSON.stringify(deployment()) });
    const head = 'apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: default}';
    const spec = `interval: 1h\nchartRef: {kind: OCIRepository, name: web}\n${stdout}`;
    const [release] = parseObjects(`${head}\nspec:\n${spec.replace(/^/gm, '  ')}`);
    const stored = await plane.api.create(release, { query: { fieldValidation: 'Strict' } });
    expect(stored.spec.postRenderers[0].kustomize.patches).toEqual(release.spec.postRenderers[0].kustomize.patches);
  });
});
