import { expect, it } from 'vitest';
import { GuardMetrics } from '../../../src/guard/metrics.ts';

const open = (outlook) => ({ event: 'drain', outlook, isAccepted: false });
const accepted = (outlook) => ({ ...open(outlook), isAccepted: true });

it.each([
  ['no risk', [], ['safe']],
  ['several risks', [open('lossy'), open('outage')], ['outage']],
  ['only accepted risks', [accepted('stuck'), accepted('lossy')], []],
  ['an accepted risk and a milder one', [accepted('outage'), open('lossy')], ['lossy']],
  ['an accepted risk and a graver one', [accepted('outage'), open('stuck')], ['stuck']],
])('counts the drain of a workload with %s', async (_what, risks, expected) => {
  const metrics = new GuardMetrics();
  metrics.take(true, [], [{ namespace: 'shop', hasDrain: true, risks }]);
  const { values } = await metrics.registry.getSingleMetric('steadyroll_guard_risks').get();
  const outlooksOf = (event) =>
    values.filter(({ labels }) => labels.event === event).map(({ labels }) => labels.outlook);
  expect([outlooksOf('deploy'), outlooksOf('drain')]).toEqual([['safe'], expected]);
});
