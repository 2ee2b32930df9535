/** A roll that our surge holds up, and the guard that frees it. The controllers and the scheduler are real. */
import { deployOnOwnNodes, isNew, withNewImage } from '../bench/outcomes/roll.ts';
import { FILLS_NODE } from '../bench/outcomes/troubles.ts';
import { coloursFor } from '../src/terminal/text.ts';
import { GUARD_ANNOTATION } from '../src/workload/names.ts';
import {
  type ControlPlane,
  createNamespace,
  deployment,
  isReady,
  type KubeObject,
  ourEvents,
  podsOf,
  rolledOut,
  type SimulatedNodes,
  startGuard,
  strategyOf,
  waitFor,
} from '../test/support/index.ts';

const { bold, yellow } = coloursFor(process.stdout);
const SIZE = 4;

const isUnschedulable = (pod: KubeObject): boolean =>
  pod.status.conditions?.some(({ reason }: KubeObject) => reason === 'Unschedulable');

async function show(plane: ControlPlane, manifest: KubeObject, moment: string): Promise<void> {
  const { maxUnavailable } = strategyOf(await plane.api.get(manifest)).rollingUpdate;
  const pods = (await podsOf(plane.api, manifest)).filter(({ metadata }) => !metadata.deletionTimestamp);
  const ready = pods.filter(isReady);
  const updated = ready.filter(isNew).length;
  const counts = `${ready.length - updated} old pods ready, ${updated} new, ${pods.filter(isUnschedulable).length} unschedulable`;
  console.log(`  ${bold(moment)}: ${counts}; maxUnavailable ${maxUnavailable}`);
}

export async function stalledRoll(plane: ControlPlane, nodes: SimulatedNodes, policy: string): Promise<void> {
  console.log(
    bold(
      `\nIn namespace full, ${SIZE} replicas fill ${SIZE} simulated nodes: the guard frees a roll with no room to surge`,
    ),
  );
  const namespace = await createNamespace(plane, 'enforce', { name: 'full' });
  const workload = deployment({ replicas: SIZE, container: FILLS_NODE });
  const manifest = await deployOnOwnNodes({ plane, nodes, namespace }, workload, SIZE);

  await plane.api.apply(withNewImage(manifest));
  await waitFor('the roll to stall', async () => (await podsOf(plane.api, manifest)).some(isUnschedulable));
  await show(plane, manifest, 'With a new image');

  await startGuard(plane, { policy });
  const { reason, message } = await waitFor('its Event', async () => (await ourEvents(plane.api, namespace))[0]);
  console.log(`    ${yellow(`Event ${reason}: ${message}`)}`);
  await rolledOut(plane.api, manifest);
  const hasOrder = async () => GUARD_ANNOTATION in (await plane.api.get(manifest)).metadata.annotations;
  await waitFor('our surge to return', async () => !(await hasOrder()));
  await show(plane, manifest, 'After the guard');
}
