/** `helm upgrade` beside a stand-in for AKS's admissions enforcer. The tests run in order. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHART_DIR } from '../support/chart-render.ts';
import { type ControlPlane, createNamespace, startControlPlane } from '../support/index.ts';
import { describeWith } from '../support/suite.ts';

const OWN = 'steadyroll-system';
const CONFIGURATION = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/steadyroll';
const OPT_OUT = 'admissions.enforcer/disabled';
const AKS_TERM = { key: 'kubernetes.azure.com/managedby', operator: 'NotIn', values: ['aks'] };

describeWith(['control-plane', 'helm4'], 'the chart on AKS', () => {
  let plane: ControlPlane;
  beforeAll(async () => {
    plane = await startControlPlane();
    await createNamespace(plane, undefined, { name: OWN });
  });
  afterAll(() => plane?.stop());

  /** Helm's write, and then the enforcer's. */
  async function upgrade(values, ...flags) {
    const args = ['upgrade', '--install', 'steadyroll', CHART_DIR, '-n', OWN, '--reset-values', '-f', '-', ...flags];
    await plane.helm(4, args, { stdin: JSON.stringify(values) });
    const configuration = await plane.api.get(CONFIGURATION);
    if (configuration.metadata.annotations[OPT_OUT] === 'true') return configuration;
    for (const { namespaceSelector } of configuration.webhooks) namespaceSelector.matchExpressions.push(AKS_TERM);
    return plane.api.replace(configuration, { userAgent: 'admissionsenforcer' });
  }

  test('a second upgrade works', async () => {
    await upgrade({});
    const { webhooks } = await upgrade({ webhook: { excludeNamespaces: ['tools'] } });
    expect(webhooks[0].namespaceSelector.matchExpressions).toEqual([
      { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['kube-system', OWN, 'tools'] },
    ]);
  });

  test('once the enforcer has edited it, one upgrade needs --force-conflicts', async () => {
    await upgrade({ webhook: { annotations: { [OPT_OUT]: 'false' } } });
    await expect(upgrade({})).rejects.toThrow(/conflicts? with "admissionsenforcer"/);
    await upgrade({}, '--force-conflicts');
    const { webhooks } = await upgrade({});
    expect(webhooks[0].namespaceSelector.matchExpressions).not.toContainEqual(AKS_TERM);
  });
});
