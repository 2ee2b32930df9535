/** What an owner may write over our values, and how the result differs from the first policy's. */
import { HOSTNAME_KEY } from '../../../src/workload/names.ts';
import {
  container,
  type KubeObject,
  kubernetesDefaults,
  type ManagedSettings,
  podSpecOf,
  sleepHook,
  type WorkloadKind,
} from '../../support/index.ts';
import { type Edit, inContainer, inPod, strategy } from './app.ts';
import { type Client, helm3, replace } from './clients.ts';

export interface OwnerEdit {
  /** Also names the workload, with dashes for spaces. */
  title: string;
  kind: WorkloadKind;
  edit: Edit;
  result: Partial<ManagedSettings>;
  /** Clients whose write does not show that the owner wrote a default. */
  invisibleTo?: Client[];
}

const grace = (seconds: number): Edit => inPod({ terminationGracePeriodSeconds: seconds });
const preStop = (hook: KubeObject): Edit => inContainer({ lifecycle: { preStop: hook } });
const drain = (seconds: number, name = 'app') => ({ [`${name}.DRAIN_SECONDS`]: String(seconds) });
const rolling = (rollingUpdate: KubeObject): Edit => strategy({ type: 'RollingUpdate', rollingUpdate });
const defaultRoll = (kind: WorkloadKind): KubeObject => kubernetesDefaults({ kind }).rollingUpdate;

/** A DaemonSet that rolls in place gets no sleep. A change to its strategy alone leaves the template as it is. */
const IN_PLACE = { grace: 55, preStop: {} };
const QUIT = { exec: { command: ['/quit'] } };
const FROM_CONFIG = { configMapKeyRef: { name: 'timings', key: 'drain' } };
export const spread = (whenUnsatisfiable: string, maxSkew: number, matchLabels: KubeObject): KubeObject[] => [
  { maxSkew, topologyKey: HOSTNAME_KEY, whenUnsatisfiable, labelSelector: { matchLabels } },
];
const HARD_SPREAD = spread('DoNotSchedule', 1, { app: 'a-hard-hostname-spread' });
const SOFT_SPREAD = spread('ScheduleAnyway', 3, { app: 'a-soft-hostname-spread' });
const proxy = container({ name: 'proxy', ports: undefined });

// biome-ignore format: a table
export const OWNER_EDITS: OwnerEdit[] = [
  { title: 'a grace of their own', kind: 'StatefulSet', edit: grace(120), result: { grace: 120, env: drain(90) } },
  { title: 'a grace equal to the default', kind: 'Deployment', edit: grace(30), result: { grace: 30, preStop: {}, env: {} },
    invisibleTo: [replace, helm3] },
  { title: 'a grace of 3', kind: 'Deployment', edit: grace(3), result: { grace: 3, preStop: {}, env: {} } },
  { title: 'a grace of 0', kind: 'DaemonSet', edit: grace(0), result: { grace: 0, preStop: {}, env: {} } },
  { title: 'an exec hook', kind: 'Deployment', edit: preStop(QUIT),
    result: { grace: 30, preStop: { app: QUIT }, env: {} } },
  { title: 'a sleep of their own', kind: 'StatefulSet', edit: preStop(sleepHook(20)),
    result: { grace: 75, preStop: { app: sleepHook(20) } } },
  { title: 'our variable, with their value', kind: 'Deployment', edit: inContainer({ env: [{ name: 'DRAIN_SECONDS', value: '100' }] }),
    result: { grace: 130, env: drain(100) } },
  { title: 'our variable, with valueFrom', kind: 'DaemonSet', edit: inContainer({ env: [{ name: 'DRAIN_SECONDS', valueFrom: FROM_CONFIG }] }),
    result: { grace: 35, env: { 'app.DRAIN_SECONDS': FROM_CONFIG } } },
  { title: 'a hard hostname spread', kind: 'Deployment', edit: inPod({ topologySpreadConstraints: HARD_SPREAD }),
    result: { spread: HARD_SPREAD, rollingUpdate: defaultRoll('Deployment') } },
  { title: 'a soft hostname spread', kind: 'Deployment', edit: inPod({ topologySpreadConstraints: SOFT_SPREAD }),
    result: { spread: SOFT_SPREAD } },
  { title: 'maxUnavailable 2 on a DaemonSet', kind: 'DaemonSet', edit: rolling({ maxUnavailable: 2 }),
    result: { rollingUpdate: { maxSurge: 0, maxUnavailable: 2 } } },
  { title: 'the default maxUnavailable on a DaemonSet', kind: 'DaemonSet', edit: rolling({ maxUnavailable: 1 }),
    result: { rollingUpdate: defaultRoll('DaemonSet') }, invisibleTo: [replace, helm3] },
  { title: 'only maxSurge on a DaemonSet', kind: 'DaemonSet', edit: rolling({ maxSurge: 3 }),
    result: { rollingUpdate: { maxSurge: 3, maxUnavailable: 0 } } },
  { title: 'maxSurge 0 on a Deployment', kind: 'Deployment', edit: rolling({ maxSurge: 0 }),
    result: { rollingUpdate: { maxSurge: 0, maxUnavailable: '25%' } } },
  { title: 'Recreate', kind: 'Deployment', edit: strategy({ type: 'Recreate' }), result: { rollingUpdate: undefined } },
  { title: 'a host port', kind: 'DaemonSet', edit: inContainer({ ports: [{ containerPort: 8080, hostPort: 8080 }] }),
    result: { ...IN_PLACE, rollingUpdate: defaultRoll('DaemonSet') } },
  { title: 'a container added', kind: 'Deployment', edit: (manifest) => podSpecOf(manifest).containers.push(proxy),
    result: { preStop: { app: sleepHook(5), proxy: sleepHook(5) } } },
  { title: 'a container added in front', kind: 'StatefulSet', edit: (manifest) => podSpecOf(manifest).containers.unshift(proxy),
    result: { preStop: { app: sleepHook(5), proxy: sleepHook(5) }, env: drain(30, 'proxy') } },
  { title: 'the container renamed', kind: 'Deployment', edit: inContainer({ name: 'server' }),
    result: { preStop: { server: sleepHook(5) }, env: drain(30, 'server') } },
];
