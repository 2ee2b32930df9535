import { expect, it } from 'vitest';
import { detachment, handBack, holdOn, originOf } from '../../../src/model/state/hold-mark.ts';
import { podStateOf } from '../../../src/model/state/pod.ts';
import { KNOWN_KINDS } from '../../../src/workload/kinds.ts';
import { controlledBy, NOW } from '../objects.ts';

const HOLD = { since: NOW, asked: NOW + 20_000, needs: 2 };
const OVER = { since: 0, asked: 0, needs: 1 };
const MARK =
  '{"v":1,"deployment":"my-web","since":"2026-01-10T12:00:00.000Z","asked":"2026-01-10T12:00:20.000Z","needs":2}';
const MARK_OF_8785B6A = '{"v":1,"deployment":"my-web","since":"2026-01-10T12:00:00.000Z","needs":2,"revision":"3"}';
const OTHER_OWNER = { apiVersion: 'v1', kind: 'ConfigMap', name: 'lease', uid: 'c' };
const REPLICA_SET = controlledBy('ReplicaSet', 'my-web-5f');

const marked = (text) => ({ annotations: { 'steadyroll.dev/hold': text } });
const writerOfMark = (manager) => ({
  manager,
  fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:steadyroll.dev/hold': {} } } },
});
const heldPod = (changes = {}) => ({
  metadata: {
    namespace: 'shop',
    generateName: 'my-web-5f-',
    resourceVersion: '7',
    labels: { 'steadyroll.dev/held': 'true' },
    ownerReferences: [OTHER_OWNER, ...controlledBy('Deployment', 'my-web')],
    managedFields: [{ manager: 'kube-controller-manager' }, writerOfMark('steadyroll')],
    ...marked(MARK),
    ...changes,
  },
});

// biome-ignore format: a table
it.each([
  ['as written', {}, HOLD],
  ['as 8785b6a wrote it', marked(MARK_OF_8785B6A), { ...HOLD, asked: NOW }],
  ['on an orphan', { ownerReferences: [] }, HOLD],
  ['on a pod that was given its revision back', { labels: { 'steadyroll.dev/held': 'true', 'pod-template-hash': '5f' } }, HOLD],
  ['renewed by a tenant', { managedFields: [{ manager: 'steadyroll' }, writerOfMark('kubectl-annotate')] }, OVER],
  ['without its label', { labels: {} }, OVER],
  ['without its annotation', { annotations: undefined }, OVER],
  ['damaged', marked('['), OVER],
  ['of another version', marked(MARK.replace('"v":1', '"v":2')), OVER],
  ['with no count', marked(MARK.replace('"needs":2', '"needs":"2"')), OVER],
  ['with no times', marked('{"v":1,"needs":2}'), { ...OVER, needs: 2 }],
  ['with a map for a time', marked('{"v":1,"needs":2,"since":{"toString":0}}'), { ...OVER, needs: 2 }],
  ['with text that is no time', marked('{"v":1,"needs":2,"since":"soon"}'), { ...OVER, needs: 2 }],
  ['whose managedFields were cleared', { managedFields: [] }, OVER],
  ['that is not there, on an orphan with no managedFields', { managedFields: [], ownerReferences: [], labels: {}, annotations: {} }, undefined],
  ['made by someone else', { managedFields: [writerOfMark('kubectl-edit')] }, undefined],
  ["under another group's Deployment", { ownerReferences: controlledBy('Deployment', 'my-web', 'example.com/v1') }, undefined],
  ['inherited from a template', { ownerReferences: REPLICA_SET }, undefined],
  ['on an orphan that a ReplicaSet would adopt', { ownerReferences: [], labels: { 'pod-template-hash': '5f' } }, undefined],
  ['on a pod that no ReplicaSet named', { generateName: undefined }, undefined],
])('reads a mark %s', (_what, changes, expected) => expect(holdOn(heldPod(changes))).toEqual(expected));

it.each([
  ['my-web-5f-', { kind: 'Deployment', name: 'my-web', revision: '5f', replicaSet: 'my-web-5f' }],
  ['web-', undefined],
  ['web-5f', undefined],
])('the origin of a pod with the prefix %s', (generateName, expected) => {
  expect(originOf({ metadata: { generateName } })).toEqual(expected);
});

it("counts a held pod as its Deployment's, and of its revision", () => {
  expect(podStateOf(heldPod(), KNOWN_KINDS)).toMatchObject({
    owner: 'shop/Deployment/my-web',
    revision: '5f',
    hold: HOLD,
  });
});

it('detaches a pod only as it was read, keeps its other owners, and stores the mark in this form', () => {
  const pod = { metadata: { resourceVersion: '7', ownerReferences: [...REPLICA_SET, OTHER_OWNER] } };
  expect(detachment(pod, { metadata: { name: 'my-web', uid: 'd' } }, HOLD)).toEqual({
    metadata: {
      resourceVersion: '7',
      labels: { 'pod-template-hash': null, 'steadyroll.dev/held': 'true' },
      ...marked(MARK),
      ownerReferences: [OTHER_OWNER, { ...controlledBy('Deployment', 'my-web')[0], uid: 'd' }],
    },
  });
});

it.each([
  ['its ReplicaSet', { metadata: { name: 'my-web-5f', uid: 'r' } }, 'r'],
  ['the garbage collector, once that is gone', undefined, '00000000-0000-0000-0000-000000000000'],
])('hands a pod of 8785b6a or of today back, unmarked, to %s', (_what, replicaSet, uid) => {
  for (const text of [MARK_OF_8785B6A, MARK]) {
    expect(handBack(heldPod(marked(text)), replicaSet)).toEqual({
      metadata: {
        resourceVersion: '7',
        labels: { 'pod-template-hash': '5f', 'steadyroll.dev/held': null },
        ...marked(null),
        ownerReferences: [OTHER_OWNER, { ...REPLICA_SET[0], uid, blockOwnerDeletion: true }],
      },
    });
  }
});
