import { expect, it } from 'vitest';
import { daemonNodesOf, makesPodsOn } from '../../../src/model/daemon-nodes.ts';
import { nodeStateOf } from '../../../src/model/state/node.ts';

const tainted = (key, effect = 'NoSchedule') => ({ taints: [{ key, effect }] });
const own = (name, effect?) => tainted(`node.kubernetes.io/${name}`, effect);
function inPool(pool) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: 'pool', operator: 'In', values: [pool] }] }];
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
}

it.each([
  ['any node', {}, {}, true],
  ['a cordoned one', {}, { unschedulable: true }, true],
  ['one under disk pressure', {}, own('disk-pressure'), true],
  ['one under memory pressure', {}, own('memory-pressure'), true],
  ['one under PID pressure', {}, own('pid-pressure'), true],
  ['one that evicts pods for being not ready', {}, own('not-ready', 'NoExecute'), true],
  ['one that evicts them for being unreachable', {}, own('unreachable', 'NoExecute'), true],
  ['one that takes no new pod for being not ready', {}, own('not-ready'), false],
  ['one with no network', {}, own('network-unavailable'), false],
  ["that one, on the host's network", { hostNetwork: true }, own('network-unavailable'), true],
  ["one under disk pressure, on the host's network", { hostNetwork: true }, own('disk-pressure'), true],
  ["one with an operator's taint", {}, tainted('broken'), false],
  ['that one, with a toleration', { tolerations: [{ operator: 'Exists' }] }, tainted('broken'), true],
  ['one that its nodeSelector leaves out', { nodeSelector: { pool: 'other' } }, {}, false],
  ['one that its affinity names', inPool('main'), {}, true],
  ['one that its affinity leaves out', inPool('other'), {}, false],
  ['the one of its nodeName', { nodeName: 'a' }, {}, true],
  ['another', { nodeName: 'b' }, {}, false],
])('whether a DaemonSet makes pods on %s', (_what, pod, spec, expected) => {
  const node = nodeStateOf({ metadata: { name: 'a', labels: { pool: 'main' } }, spec });
  expect(makesPodsOn(daemonNodesOf({ containers: [], ...pod }), node)).toBe(expected);
});
