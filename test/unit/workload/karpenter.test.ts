import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { showsKarpenter } from '../../../src/workload/karpenter.ts';
import { deployment, runCli, tempDir } from '../../support/index.ts';

const CAPACITY = 'karpenter.sh/capacity-type';
const NODE_POOL = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'default' } };
const term = (key) => ({ matchExpressions: [{ key, operator: 'Exists' }] });
const placed = (pod) => deployment({ name: 'other', pod });
const withAffinity = (nodeAffinity) => placed({ affinity: { nodeAffinity } });
const onSpot = placed({ nodeSelector: { [CAPACITY]: 'spot' } });

describe('a sign of Karpenter in a manifest', () => {
  it.each([
    ['a NodePool', NODE_POOL, true],
    ['a node class', { apiVersion: 'karpenter.k8s.aws/v1', kind: 'EC2NodeClass' }, true],
    ['a node selector', onSpot, true],
    ["a CronJob's node selector", { kind: 'CronJob', spec: { jobTemplate: onSpot } }, true],
    ["a Pod's node selector", { kind: 'Pod', ...onSpot.spec.template }, true],
    [
      'required affinity',
      withAffinity({ requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term(CAPACITY)] } }),
      true,
    ],
    [
      'preferred affinity',
      withAffinity({
        preferredDuringSchedulingIgnoredDuringExecution: [{ preference: term('karpenter.azure.com/sku-name') }],
      }),
      true,
    ],
    ['a spread', placed({ topologySpreadConstraints: [{ topologyKey: CAPACITY }] }), true],
    ["another project's NodePool", { ...NODE_POOL, apiVersion: 'hypershift.openshift.io/v1beta1' }, false],
    [
      'a toleration, which charts carry for any cluster',
      placed({ tolerations: [{ key: 'karpenter.sh/disrupted' }] }),
      false,
    ],
    ['a label that only looks like one', placed({ nodeSelector: { 'not-karpenter.sh/pool': 'a' } }), false],
    [
      'nonsense',
      placed({ nodeSelector: 'a', affinity: [], topologySpreadConstraints: [null, { topologyKey: 1 }] }),
      false,
    ],
  ])('%s', (_name, object, shows) => {
    expect(showsKarpenter(object)).toBe(shows);
  });
});

describe.concurrent('audit and fix on files', () => {
  it.each([
    ['no sign', [], [], true],
    ['a NodePool in a later file', [NODE_POOL], [], false],
    ["another workload's selector", [onSpot], [], false],
    ['--karpenter', [], ['--karpenter'], false],
  ])('with %s', async (_name, others, flags, byNode) => {
    const cwd = tempDir(
      Object.fromEntries([deployment(), ...others].map((object, i) => [`${i}.yaml`, stringify(object)])),
    );
    const [web] = JSON.parse((await runCli(['audit', '.', '--format', 'json', ...flags], { cwd })).stdout).workloads;
    expect(web.findings.map(({ code }) => code)).toContain(byNode ? 'spread-added' : 'spread-karpenter');
    const { stdout } = await runCli(['fix', '.', '--zones', ...flags], { cwd });
    expect(stdout).toContain('topology.kubernetes.io/zone');
    expect(stdout.includes('kubernetes.io/hostname')).toBe(byNode);
  });
});
