/** What the chart does for holds: the upgrade, the fenced rights, and leaving. The cases run in order. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { detachment, handBack, holdOn } from '../../src/model/state/hold-mark.ts';
import { HELD_LABEL, HOLD_ANNOTATION } from '../../src/workload/names.ts';
import type { ApiClient } from '../support/api-client.ts';
import { DrainCluster, EVICTED, GUARD, OWN_NAMESPACE, type Pool, podPath } from '../support/chart-drains.ts';
import { Replica } from '../support/chart-replica.ts';
import { admissionSettled, type ControlPlane, waitFor } from '../support/index.ts';
import { builtRelease } from '../support/releases.ts';
import { describeWith } from '../support/suite.ts';

const REGISTRATION = '/apis/admissionregistration.k8s.io/v1';
const REVISION = 'pod-template-hash';
const JOB = 'steadyroll-hand-back';
const holding = (eviction) => ({ policy: { defaults: { eviction } } });
const fenced = (words) => ({ text: expect.stringMatching(`ValidatingAdmissionPolicy.*${words}`) });
const UNGRANTED = { status: 403, text: expect.stringMatching(/cannot \w+ resource/) };

describeWith(['control-plane', 'helm4', 'node24', 'releases'], 'the chart, with holds', () => {
  const cluster = new DrainCluster();
  let plane: ControlPlane;
  let asWebhook: ApiClient;
  let asGuard: ApiClient;
  /** Its pod is never really evicted. */
  let bystander: Pool;

  const tryPatch = (pod, patch, api = asWebhook) =>
    api.request('PATCH', podPath(pod), patch, { contentType: 'application/merge-patch+json', dryRun: true });
  const detaching = ({ before, originals: [pod] }) => detachment(pod, before, { since: 0, asked: 0, needs: 1 });
  const eventIn = (namespace, component) => ({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: 'note', namespace },
    source: { component },
    involvedObject: { kind: 'Deployment', namespace, name: 'web' },
  });

  async function clearManagers(pod) {
    const options = { contentType: 'application/merge-patch+json' };
    const { body } = await plane.api.request('PATCH', podPath(pod), { metadata: { managedFields: [{}] } }, options);
    expect(body.metadata).not.toHaveProperty('managedFields');
    return body;
  }

  async function accountOf(name) {
    const api = plane.clientFor(await plane.serviceAccountToken(OWN_NAMESPACE, name));
    plane.onStop(() => api.close());
    return api;
  }

  const holdsAgain = () =>
    waitFor('the entry', async () => (await bystander.evict(undefined, { dryRun: true })).warnings.length);

  /** Plays the kubelet for the hook's pod, while Helm waits for it. No guard runs meanwhile. */
  async function runHook(helm: Promise<unknown>, pool: Pool) {
    const pods = `/api/v1/namespaces/${OWN_NAMESPACE}/pods`;
    const found = async () =>
      (await plane.api.list(pods, `job-name=${JOB}`)).find(({ status }) => status.phase === 'Pending');
    const pod = await Promise.race([waitFor("the hook's pod", found), helm]);
    const asJob = await accountOf(JOB);
    await waitFor('its fence', async () =>
      (await tryPatch(bystander.originals[0], {}, asJob)).text.includes('has detached'),
    );
    expect(await pool.pods(HELD_LABEL)).toHaveLength(1);
    const { daemon } = await new Replica(plane, pod).start();
    expect(await daemon.exited, daemon.output).toBe(0);
    await plane.api.patch(`${podPath(pod)}/status`, { status: { phase: 'Succeeded' } });
    await helm;
    await pool.handedBack();
    expect(pool.fewestEndpoints).toBe(1);
    const kinds =
      'jobs,serviceaccounts,clusterroles,clusterrolebindings,validatingadmissionpolicies,validatingadmissionpolicybindings';
    expect((await plane.kubectl(['get', kinds, '-n', OWN_NAMESPACE, '-o', 'name'])).stdout).not.toContain(JOB);
  }

  beforeAll(async () => {
    const { chart, program } = builtRelease('8785b6a');
    await cluster.start({ webhook: { timeoutSeconds: 30 }, ...holding({ holdSeconds: 90 }) }, chart);
    plane = cluster.plane;
    cluster.serveBy(await cluster.startReplica(undefined, program));
    [asWebhook, asGuard] = await Promise.all(['steadyroll', GUARD].map(accountOf));
    bystander = await cluster.leavingPool();
    await holdsAgain();
  });
  afterAll(() => cluster.plane?.stop());

  test('after the upgrade, a pod that 8785b6a held is evicted or handed back', async () => {
    const [drained, abandoned] = await Promise.all([cluster.midHold(), cluster.midHold({ name: 'abandoned' })]);
    const overrides = [{ match: { names: ['abandoned'] }, eviction: { handBackSeconds: 2 } }];
    await cluster.upgrade({ policy: { overrides } });
    await cluster.serving[0].daemon.stop();
    const [webhook, guard] = await Promise.all([cluster.startReplica(), cluster.startReplica(GUARD)]);
    cluster.serveBy(webhook);
    expect((await drained.pool.evict()).status).toBe(429);
    drained.resume();
    await waitFor('the eviction', async () => (await drained.pool.evict()).status === 201, { intervalMs: 500 });
    await Promise.all([drained.pool.settled(), abandoned.pool.handedBack()]);
    expect([drained.pool.fewestEndpoints, abandoned.pool.fewestEndpoints]).toEqual([1, 1]);
    await guard.daemon.stop();
  });

  test('the fences have no type error', async () => {
    const fences = await plane.api.list(`${REGISTRATION}/validatingadmissionpolicies`);
    expect(fences.map(({ status }) => status.typeChecking)).toEqual(Array(5).fill({}));
  });

  test('neither account may delete or evict a pod, and the webhook reads one ConfigMap', async () => {
    const path = podPath(bystander.originals[0]);
    for (const api of [asWebhook, asGuard]) {
      expect(await api.request('DELETE', path)).toMatchObject(UNGRANTED);
      expect(await api.request('POST', `${path}/eviction`, {})).toMatchObject(UNGRANTED);
    }
    const read = async (namespace, name) =>
      (await asWebhook.request('GET', `/api/v1/namespaces/${namespace}/configmaps/${name}`)).status;
    expect(await read('kube-system', 'cluster-autoscaler-status')).toBe(404);
    expect(await read('kube-system', 'other')).toBe(403);
    expect(await read('default', 'cluster-autoscaler-status')).toBe(403);
  });

  test("the webhook's token can detach a pod, and do nothing else to it", async () => {
    const [pod] = bystander.originals;
    const { metadata } = detaching(bystander);
    const [owner] = metadata.ownerReferences;
    const also = (key, more) => ({ metadata: { ...metadata, [key]: { ...metadata[key], ...more } } });
    const owned = (...ownerReferences) => ({ metadata: { ...metadata, ownerReferences } });
    expect(await tryPatch(pod, { metadata })).toMatchObject({ status: 200 });
    for (const [patch, words] of [
      [{ metadata, spec: { containers: [{ ...pod.spec.containers[0], image: 'other' }] } }, 'nothing in the object'],
      [{ metadata: { ...metadata, finalizers: ['example.com/stay'] } }, 'nothing in metadata but'],
      [also('labels', { app: 'other' }), 'nothing in metadata.labels'],
      [also('labels', { app: null }), 'nothing in metadata.labels'],
      [also('annotations', { note: 'a' }), 'nothing in metadata.annotations'],
      [also('labels', { [REVISION]: 'other' }), 'only to mark it'],
      [also('labels', { [HELD_LABEL]: null }), 'only to mark it'],
      [also('annotations', { [HOLD_ANNOTATION]: null }), 'only to mark it'],
      [owned(), 'only hand a pod'],
      [owned(...pod.metadata.ownerReferences), 'only hand a pod'],
      [owned({ ...owner, name: 'other' }), 'only hand a pod'],
      [owned({ ...owner, kind: 'StatefulSet' }), 'only hand a pod'],
      [owned(owner, { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'a' }), 'only hand a pod'],
    ]) {
      expect(await tryPatch(pod, patch), JSON.stringify(patch)).toMatchObject(fenced(words));
      expect(await tryPatch(pod, patch, plane.api)).toMatchObject({ status: 200 });
    }
  });

  test("the webhook's token writes only under enforce, and only its own Events", async () => {
    const audited = await cluster.pool({ mode: 'audit' });
    const tryEvent = ({ namespace }, component) => asWebhook.tryCreate(eventIn(namespace, component), { dryRun: true });
    expect(await tryPatch(audited.originals[0], detaching(audited))).toMatchObject(fenced('only where'));
    expect(await tryEvent(audited, 'steadyroll')).toMatchObject(fenced('only where'));
    expect(await tryEvent(bystander, 'kubelet')).toMatchObject(fenced('only Events whose source'));
  });

  test("the webhook's token renews a mark, and the guard's hands the pod back, and neither does more", async () => {
    const { pool } = await cluster.midHold();
    const [pod] = await pool.pods(HELD_LABEL);
    const renewal = detachment(pod, pool.before, { since: 0, asked: 1000, needs: 1 });
    expect(await tryPatch(pod, renewal)).toMatchObject({ status: 200 });
    const elsewhere = detachment(pod, { metadata: { name: 'other', uid: 'a' } }, { since: 0, asked: 0, needs: 1 });
    expect(await tryPatch(pod, elsewhere)).toMatchObject(fenced('only hand a pod'));

    const { metadata } = handBack(pod, undefined);
    const [owner] = metadata.ownerReferences;
    const also = (key, more) => ({ metadata: { ...metadata, [key]: { ...metadata[key], ...more } } });
    const owned = (...ownerReferences) => ({ metadata: { ...metadata, ownerReferences } });
    expect(await tryPatch(pod, { metadata }, asGuard)).toMatchObject({ status: 200 });
    expect(await tryPatch(pod, { metadata })).toMatchObject(fenced('only to mark it'));
    for (const [patch, words] of [
      [renewal, 'only hand a pod back'],
      [{ metadata, spec: { containers: [{ ...pod.spec.containers[0], image: 'other' }] } }, 'nothing in the object'],
      [also('labels', { app: 'other' }), 'nothing in metadata.labels'],
      [also('annotations', { note: 'a' }), 'nothing in metadata.annotations'],
      [also('labels', { [REVISION]: 'other' }), 'only hand a pod back'],
      [also('labels', { [HELD_LABEL]: 'true' }), 'only hand a pod back'],
      [owned(), 'only hand a pod back'],
      [owned({ ...owner, name: `other-${owner.name}` }), 'only hand a pod back'],
      [owned({ ...owner, kind: 'StatefulSet' }), 'only hand a pod back'],
      [owned(owner, { apiVersion: 'v1', kind: 'ConfigMap', name: 'other', uid: 'a' }), 'only hand a pod back'],
    ]) {
      expect(await tryPatch(pod, patch, asGuard), JSON.stringify(patch)).toMatchObject(fenced(words));
      expect(await tryPatch(pod, patch, plane.api)).toMatchObject({ status: 200 });
    }
    const [unheld] = bystander.originals;
    expect(await tryPatch(unheld, handBack(unheld, undefined), asGuard)).toMatchObject(fenced('has detached'));
    const costing = (cost) => ({ metadata: { annotations: { 'controller.kubernetes.io/pod-deletion-cost': cost } } });
    expect(await tryPatch(unheld, costing('-2147483647'), asGuard)).toMatchObject({ status: 200 });
    expect(await tryPatch(unheld, costing('5'), asGuard)).toMatchObject(fenced('has detached'));
    await plane.api.patch(podPath(unheld), costing('-2147483647'));
    expect(await tryPatch(unheld, costing(null), asGuard)).toMatchObject({ status: 200 });
    await plane.api.patch(podPath(unheld), costing('5'));
    expect(await tryPatch(unheld, costing(null), asGuard)).toMatchObject(fenced('has detached'));
    await plane.api.patch(podPath(unheld), costing(null));
  });

  test("without managedFields, the guard's token hands back just the pods that it takes for held", async () => {
    const { namespace, before } = await cluster.pool();
    const owned = (apiVersion, kind) => [{ apiVersion, kind, name: 'web', uid: before.metadata.uid, controller: true }];
    const byDeployment = owned('apps/v1', 'Deployment');
    const held = { [HELD_LABEL]: 'true' };
    const spec = { containers: [{ name: 'app', image: 'example.com/app:1' }], nodeSelector: { absent: 'label' } };
    for (const [metadata, isCleared, isHeld] of [
      [{ labels: held, ownerReferences: byDeployment }, true, true],
      [{ labels: held }, true, true],
      [{ labels: held, ownerReferences: byDeployment }, false, false],
      [{ ownerReferences: byDeployment }, true, false],
      [{}, true, false],
      [{ labels: { ...held, [REVISION]: '5f' } }, true, false],
      [{ labels: held, ownerReferences: owned('example.com/v1', 'Deployment') }, true, false],
    ]) {
      const named = { namespace, generateName: 'web-5f-', ...metadata };
      const made = await plane.api.create({ apiVersion: 'v1', kind: 'Pod', metadata: named, spec });
      const pod = isCleared ? await clearManagers(made) : made;
      // The scheduler may have written its status since.
      const patch = handBack({ metadata: { ...pod.metadata, resourceVersion: undefined } }, undefined);
      const what = JSON.stringify([metadata, isCleared]);
      expect(await tryPatch(pod, patch, asGuard), what).toMatchObject(
        isHeld ? { status: 200 } : fenced('has detached'),
      );
      expect(holdOn(pod) !== undefined, what).toBe(isHeld);
      await plane.api.delete(pod);
    }
  });

  test('switched off with the guard, it leaves no detached pod, entry, right or fence', async () => {
    const { pool } = await cluster.midHold();
    await runHook(cluster.upgrade({ ...holding({ holdSeconds: 0 }), guard: { enabled: false } }), pool);
    const { webhooks } = await plane.api.get(`${REGISTRATION}/mutatingwebhookconfigurations/steadyroll`);
    expect(JSON.stringify(webhooks)).not.toContain('eviction');
    expect(await plane.api.list(`${REGISTRATION}/validatingadmissionpolicies`)).toEqual([]);
    expect(await asWebhook.request('GET', podPath(bystander.originals[0]))).toMatchObject(UNGRANTED);
    expect(await bystander.evict(undefined, { dryRun: true })).toMatchObject(EVICTED);
  });

  test('switched to dryRun, it hands back, and then only warns', async () => {
    await cluster.upgrade({ ...holding({ holdSeconds: 90 }), guard: { enabled: true } });
    await holdsAgain();
    const { pool } = await cluster.midHold();
    await runHook(cluster.upgrade({ dryRun: true }), pool);
    expect(await tryPatch(pool.originals[0], detaching(pool))).toMatchObject(UNGRANTED);
    await waitFor('the hand-back to age', async () => (await pool.evict(undefined, { dryRun: true })).warnings.length);
    expect(await pool.evict()).toMatchObject({ status: 201, warnings: [expect.stringContaining('would start')] });
  });

  test('an uninstall leaves no detached pod, even one whose managedFields were cleared', async () => {
    await cluster.upgrade({ dryRun: false });
    await admissionSettled(plane);
    const { pool } = await cluster.midHold();
    await clearManagers(pool.originals[0]);
    await runHook(plane.helm(4, ['uninstall', 'steadyroll', '-n', OWN_NAMESPACE]), pool);
  });
});
