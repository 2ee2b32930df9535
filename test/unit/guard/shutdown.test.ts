import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import type { FollowedPod } from '../../../src/guard/inventory.ts';
import { reportShutdown } from '../../../src/guard/kills.ts';
import { GuardMetrics, MAX_NAMESPACES } from '../../../src/guard/metrics.ts';
import { shutdownOf } from '../../../src/guard/shutdown.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { CORPUS_DIR } from '../../support/corpus.ts';
import { describeWith } from '../../support/suite.ts';

/** What the guard says of these versions of a pod. */
function replay(pods) {
  const said = { messages: [], shares: [] };
  const parts = {
    inventory: { modeOf: () => 'enforce', workloads: { get: (key) => ({ key }) } },
    metrics: { countEvent() {}, podEnded: (_namespace, share) => said.shares.push(Number(share.toFixed(2))) },
    tell: ({ message }) => said.messages.push(message),
  };
  let last: FollowedPod;
  for (const pod of pods) {
    const before = last?.uid === pod.metadata.uid ? last : undefined;
    const next = { ...podStateOf(pod, KNOWN_KINDS), shutdown: shutdownOf(pod, before?.shutdown) };
    reportShutdown(parts, KNOWN_KINDS, before, next);
    last = next;
  }
  return said;
}

describeWith(['corpus'], "a real kubelet's events", () => {
  it.each([
    ['clean', [], [0.17]],
    ['slow', [], [0.54]],
    ['own137', [], [0.17]],
    ['forced', [], []],
    [
      'killed',
      [expect.stringMatching(/app was killed .* of 35s, of which steadyroll's sleep took 5s.*grace-seconds/)],
      [1.09],
    ],
  ])('for the pod %s', (name, messages, shares) => {
    const lines = readFileSync(join(CORPUS_DIR, '..', 'cases', 'terminations', `${name}.jsonl`), 'utf8')
      .trim()
      .split('\n');
    expect(replay(lines.map((line) => JSON.parse(line).object))).toEqual({ messages, shares });
  });
});

describe('a kill', () => {
  const at = (seconds) => new Date(seconds * 1000).toISOString();
  const version = ({
    grace = 30,
    set = [],
    statuses = 'containerStatuses',
    finished = 100,
    uid = 'a',
    phase,
    ...ending
  }) => ({
    metadata: {
      name: 'db-0',
      uid,
      deletionTimestamp: at(100),
      deletionGracePeriodSeconds: grace,
      annotations: { 'steadyroll.dev/injected': JSON.stringify({ v: 1, set }) },
      ownerReferences: [{ kind: 'StatefulSet', name: 'db', controller: true }],
    },
    spec: { terminationGracePeriodSeconds: 30, containers: [{ name: 'app' }] },
    status: {
      phase,
      [statuses]: [{ name: 'app', state: { terminated: { exitCode: 137, finishedAt: at(finished), ...ending } } }],
    },
  });

  it.each([
    [{}, /of 30s\. .*set terminationGracePeriodSeconds above 30\.$/],
    [{ statuses: 'initContainerStatuses' }, /Container app was killed/],
    [
      { set: [{ field: 'sleep', container: 'app', seconds: 5 }] },
      /took 5s.*above 30, or steadyroll.dev\/sleep-seconds: "0"/,
    ],
    [{ grace: 35, finished: 99, reason: 'Error' }, /killed at the end of its grace period of 35s/],
    [{ set: [{ field: 'sleep', container: 'other', seconds: 5 }] }, /of 30s\. .*above 30\.$/],
    [
      {
        set: [
          { field: 'sleep', container: 'app', seconds: 5 },
          { field: 'grace', seconds: 30 },
        ],
      },
      /annotation steadyroll.dev\/grace-seconds above 30\.$/,
    ],
    [{ grace: 5 }, /allowed less than its own 30s/],
  ])('with %j says what to set, once', (options, expected) => {
    expect(replay([version(options), version(options)]).messages).toEqual([expect.stringMatching(expected)]);
  });

  it.each([
    ['a memory kill', { reason: 'OOMKilled' }],
    ['another exit code', { exitCode: 143 }],
    ['an exit in the first half of a short grace', { grace: 2, finished: 98 }],
  ])('is not %s', (_what, options) => expect(replay([version(options)]).messages).toEqual([]));

  it.each([
    ['once its containers have ended', [{ phase: 'Failed', finished: 85 }], [0.5]],
    ['by the grace that it was first given', [{ finished: 0 }, { phase: 'Succeeded', finished: 85, grace: 0 }], [0.5]],
    ['not while one runs', [{ finished: 85 }], []],
    ['not if they had ended before', [{ phase: 'Failed', finished: 69 }], []],
    ['not after a deletion by force', [{ phase: 'Failed', grace: 0 }], []],
  ])("counts a pod's share of its grace %s", (_what, versions, shares) => {
    expect(replay(versions.map(version)).shares).toEqual(shares);
  });

  it('keeps the first deadline, and has none without a deletion', () => {
    const earlier = { deadline: 90_000, graceSeconds: 30, kills: [] };
    expect(shutdownOf(version({}), earlier).deadline).toBe(90_000);
    expect(shutdownOf({ metadata: { deletionGracePeriodSeconds: 30 } }, undefined)).toBeUndefined();
  });

  it('is not an exit before the deadline, nor carried over to the next pod of that name', () => {
    expect(replay([version({ finished: 96 }), version({ uid: 'b', grace: 0 })]).messages).toEqual([]);
  });
});

it('bounds the namespaces in its metrics, and frees the place of one that leaves', async () => {
  const metrics = new GuardMetrics();
  const names = Array.from({ length: MAX_NAMESPACES + 50 }, (_, index) => `ns-${index}`);
  const series = async () => (await metrics.registry.metrics()).match(/^steadyroll_guard_kills_total.*/gm);
  metrics.setNamespaces(names);
  metrics.countEvent('KilledAtGrace', names.at(-1));
  expect(await series()).toHaveLength(MAX_NAMESPACES + 1);
  expect(await series()).toContain('steadyroll_guard_kills_total{workload_namespace="(other)"} 1');
  metrics.setNamespaces(['late']);
  expect((await series()).join()).toMatch(/^[^,]*\(other\)[^,]*,[^,]*"late"} 0$/);
});
