import { describe, expect, it } from 'vitest';
import { countFailing, FAIL_LEVELS } from '../../../src/commands/audit/gates.ts';
import { labelledSince, missedByWebhook } from '../../../src/commands/audit/missed.ts';
import { replicasOnOneNode } from '../../../src/commands/audit/pods.ts';
import { ClusterState } from '../../../src/model/state/cluster.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { finding } from '../../../src/rules/finding.ts';
import { progressOn } from '../../../src/terminal/progress.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { entry } from '../report/fixtures.ts';

const [DEPLOYMENT] = KNOWN_KINDS;
const at = (seconds: number): string => new Date(seconds * 1000).toISOString();

describe('replicas-on-one-node', () => {
  function judge(pods: object[], { replicas = 2, findings = [] } = {}) {
    const state = new ClusterState();
    for (const { node, owner = 'web-abc', ...metadata } of pods) {
      const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: owner, controller: true }];
      const labels = { 'pod-template-hash': 'abc' };
      const pod = {
        metadata: { namespace: 'shop', labels, ownerReferences, ...metadata },
        spec: { nodeName: node, containers: [] },
      };
      state.addPod(podStateOf(pod, KNOWN_KINDS));
    }
    const placement = { kind: DEPLOYMENT, replicas, pods: state.podsOf('shop/Deployment/web') };
    return replicasOnOneNode(placement, entry({ findings }))?.message;
  }
  const [a, b] = [{ node: 'a' }, { node: 'b' }];

  it('counts neither pending nor terminating pods', () => {
    expect(judge([a, {}, { ...b, deletionTimestamp: at(0) }, a])).toContain('all 2 running replicas are on the node a');
  });

  it.each([
    ['two nodes', [a, b, a, a], {}],
    ['one replica and its surge pod', [a, a], { replicas: 1 }],
    ["another workload's pod", [a, { ...a, owner: 'web-admin-abc' }], {}],
    ["another namespace's pod", [a, { ...a, namespace: 'other' }], {}],
    ['pods pinned on purpose', [a, a], { findings: [finding('spread-pinned', '')] }],
  ])('says nothing of %s', (_what, pods, options) => {
    expect(judge(pods, options)).toBeUndefined();
  });
});

describe('missed-by-webhook', () => {
  it.each([
    ['created under enforcement', { created: 100, written: 100 }, 'created at 1970-01-01T00:01:40Z'],
    [
      'given a new template since',
      { created: 1, written: 200, revised: 150 },
      'given a new template at 1970-01-01T00:02:30Z',
    ],
    ['written since, with no revision to go by', { created: 1, written: 200 }, 'or that write left the template alone'],
    ['only labelled since', { created: 1, written: 200, revised: 1 }, undefined],
    ['with its first spec', { created: 1, written: 200, generation: 1 }, undefined],
    ['untouched since', { created: 1, written: 99 }, undefined],
  ])('judges a workload %s', async (_what, { created, written, revised, generation = 2 }, expected) => {
    const managedFields = [
      { time: at(written), fieldsV1: { 'f:spec': { 'f:template': {} } } },
      { time: at(999), fieldsV1: { 'f:status': {} } },
    ];
    const history = { enforcedSince: async () => 100_000, lastRevisionAt: async () => revised && revised * 1000 };
    const found = await missedByWebhook(
      { metadata: { creationTimestamp: at(created), generation, managedFields } },
      DEPLOYMENT,
      history,
    );
    expect(found?.message).toEqual(expected && expect.stringContaining(expected));
  });

  it("trusts the label's own second only when the namespace was made with it", () => {
    const label = { time: at(5), fieldsV1: { 'f:metadata': { 'f:labels': { 'f:steadyroll.dev/mode': {} } } } };
    const since = (...managedFields: object[]) =>
      labelledSince({ metadata: { creationTimestamp: at(5), managedFields } });
    expect(since(label)).toBe(5000);
    expect(since({ time: at(5), fieldsV1: {} }, label)).toBe(6000);
    expect(since()).toBeUndefined();
  });
});

it('each --fail-on level takes in those before it', () => {
  const unchanged = (...codes: string[]) =>
    entry({ status: 'unchanged', findings: codes.map((code) => finding(code, '')) });
  const workloads = [
    unchanged('rollout-stalled'),
    unchanged('stale-env'),
    entry(),
    unchanged('surge-quota'),
    unchanged(),
  ];
  expect(FAIL_LEVELS.map((level) => countFailing(workloads, level))).toEqual([0, 1, 2, 3, 4]);
});

it('shows progress on a terminal only, at a bounded rate, and wipes it', () => {
  const written = (isTTY: boolean): string[] => {
    const texts: string[] = [];
    let now = 0;
    const progress = progressOn({ isTTY, write: (text) => texts.push(text) }, {}, () => now);
    for (; now <= 100; now += 10) progress.count('pod', now);
    progress.clear();
    return texts;
  };
  expect(written(true)).toEqual(['\r\x1b[KReading: 0 pods', '\r\x1b[KReading: 100 pods', '\r\x1b[K']);
  expect(written(false)).toEqual([]);
});
