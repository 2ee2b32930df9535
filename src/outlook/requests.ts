/** What loses requests or work each time that a pod is replaced, by a deploy or by a drain. */

import type { LoadBalancer } from '../model/state/load-balancers.ts';
import type { Service } from '../model/state/neighbours.ts';
import type { FindingCode } from '../rules/finding.ts';
import { labelsOfNamespace } from '../rules/rule.ts';
import { parseSeconds } from '../rules/shutdown/duration.ts';
import {
  findContradiction,
  findEarlySidecar,
  type OwnerShutdown,
  readOwnerShutdown,
  sleepOf,
} from '../rules/shutdown/owner-shutdown.ts';
import { graceWithSleep } from '../rules/shutdown/room.ts';
import { NATIVE_SLEEP_MINOR_VERSION, serves } from '../rules/shutdown/sleep.ts';
import { type JsonObject, setIn } from '../workload/json.ts';
import { ANNOTATIONS } from '../workload/names.ts';
import {
  type Container,
  hasHook,
  KUBERNETES_GRACE_SECONDS,
  nativeSidecars,
  type PodTemplate,
} from '../workload/pod.ts';
import { type PartialRisk, risk } from './risks.ts';
import type { WorkloadState } from './workload-state.ts';

export function requestRisks(workload: WorkloadState): PartialRisk[] {
  const { namespace, cluster, settings } = workload;
  const template = withLeadingSleeps(workload.template);
  const input = { ...workload.input, template };
  const containers = [...template.spec.containers, ...nativeSidecars(template.spec)];
  const services = servicesOf(workload);
  const servicesUnknown = workload.servicesUnknown || cluster.isDenied('services', namespace);
  const isServing = services.length > 0 || (servicesUnknown && containers.some(serves));
  const served = behind(services, containers);
  const balancer = slowestBalancer(workload);

  const owner = readOwnerShutdown(input, settings.shutdown);
  const grace = input.writtenGrace ?? KUBERNETES_GRACE_SECONDS;
  const { stopSeconds } = settings.shutdown;
  const busyFor = Math.min(owner.hooks.sleep + Math.max(stopSeconds, owner.drain ?? 0), grace - stopSeconds);
  const contradiction = findContradiction(input, owner, grace);
  const sidecar = isServing && owner.hooks.sleep > 0 ? findEarlySidecar(input, owner, busyFor) : undefined;
  // A native sidecar stops after the others, and a hook of unknown length is taken to do the sleep's job.
  const sleepers = served.some(({ restartPolicy }) => restartPolicy === 'Always') ? containers : served;
  const sleep = Math.max(0, ...sleepers.map((each) => (hasHook(each) ? (sleepOf(each) ?? Infinity) : 0)));
  const stopper = served.find((container) => LEADING_STOP.test(hookLineOf(container)));
  const sender = services[0] ? `the Service ${services[0].name}` : 'a Service';
  return [
    isServing &&
      served.every(({ readinessProbe }) => readinessProbe == null) &&
      risk('no-readiness-probe', `${sender} sends requests to a new pod before it can answer`, 'add a readinessProbe'),
    isServing &&
      sleep < 1 &&
      risk('no-sleep', `${sender} still sends requests when a pod stops`, sleepAdvice(workload, owner, balancer)),
    isServing &&
      stopper &&
      risk(
        'hook-stops-first',
        `the preStop hook of ${stopper.name} closes its listener while ${sender} still sends requests, and a later sleep protects nothing`,
        `begin the hook with sleep ${wantedSleep(workload, balancer)}, and add that time to terminationGracePeriodSeconds`,
      ),
    contradiction &&
      risk('grace-too-short', contradiction.fact, `${contradiction.advice} (terminationGracePeriodSeconds)`),
    balancer && sleep < balancer.sleepSeconds && lag(workload, owner, balancer, sleep),
    balancer && missingGate(workload, balancer),
    sidecar && risk('sidecar-stops-first', sidecar.fact, sidecar.advice),
  ].filter((found) => !!found);
}

/** A Service may select only some of the pods, such as a leader. */
const servicesOf = ({ cluster, namespace, pod, pods }: WorkloadState): readonly Service[] => [
  ...new Set((pods?.length ? pods : [pod]).flatMap(({ labels }) => cluster.servicesOf(namespace, labels))),
];

function slowestBalancer(workload: WorkloadState): LoadBalancer | undefined {
  return servicesOf(workload)
    .flatMap(({ name }) => workload.cluster.balancerOf(workload.namespace, name) ?? [])
    .sort((left, right) => right.sleepSeconds - left.sleepSeconds)[0];
}

/** Commands that close the program's listener, at the start of a hook. A signal such as USR1 may only begin a drain. */
const LEADING_STOP =
  /^(?:\S*sh -\w*c\s+)?(?:exec )?(?:\S*\/)?(?:(?:nginx|openresty) (?:-c \S+ )?-s (?:quit|stop)|(?:apache2?ctl|httpd) (?:-k )?(?:graceful-)?stop|(?:p?kill|killall) (?:(?:-s |-)(?:SIG)?(?:TERM|QUIT|INT|15|3|2) )?[^-\s])/;

const hookLineOf = ({ lifecycle }: Container): string =>
  lifecycle?.preStop?.exec?.command?.join(' ').slice(0, 100) ?? '';

const wantedSleep = ({ settings }: WorkloadState, balancer: LoadBalancer | undefined): number =>
  Math.max(settings.shutdown.preStopSeconds, balancer?.sleepSeconds ?? 0);

/** The containers that get the requests. A port need not be declared, so where one is not, any may. */
function behind(services: readonly Service[], containers: readonly Container[]): readonly Container[] {
  const targets = services.flatMap(({ targetPorts }) => targetPorts);
  const declaring = (target: unknown): Container[] =>
    containers.filter(({ ports }) =>
      ports?.some(({ name, containerPort }) => target === (typeof target === 'string' ? name : containerPort)),
    );
  const found = targets.map(declaring);
  if (found.length > 0) return found.every(({ length }) => length > 0) ? found.flat() : containers;
  return containers.some(serves) ? containers.filter(serves) : containers;
}

const LEADING_SLEEP = /^\S*sh -\w*c\s+(?:\S*\/)?sleep (\w+) ?(?:;|&&|\n)/;

/** A hook such as `sleep 5 && nginx -s quit` keeps the program serving for just that sleep. */
function withLeadingSleeps(template: PodTemplate): PodTemplate {
  const containers = template.spec.containers.map((container) => {
    const [, duration] = LEADING_SLEEP.exec(hookLineOf(container)) ?? [];
    const seconds = duration && parseSeconds(duration);
    return seconds ? { ...container, lifecycle: { preStop: { sleep: { seconds } } } } : container;
  });
  return { ...template, spec: { ...template.spec, containers } };
}

const hasFinding = ({ findings }: WorkloadState, ...codes: FindingCode[]): boolean =>
  findings.some(({ code }) => codes.includes(code));

/** steadyroll withholds its sleep because of a grace period, which only the owner can raise. */
const lacksRoom = (workload: WorkloadState): boolean =>
  hasFinding(workload, 'sleep-written-grace', 'sleep-no-room', 'sleep-unknown-drain');

/** A grace of ours grows with the sleep. Any other does not. */
const hasOwnersGrace = (workload: WorkloadState): boolean =>
  workload.input.writtenGrace !== undefined && !hasFinding(workload, 'grace-set');

/** The grace periods that leave each program the time that it has today, once its sleep goes from `now` to `wanted`. */
function gracesFor(
  { input, settings, template }: WorkloadState,
  owner: OwnerShutdown,
  now: number,
  wanted: number,
): string {
  const raised = (grace: number, drain: number | undefined): string =>
    `terminationGracePeriodSeconds: ${graceWithSleep(settings.shutdown, wanted, grace - now, drain)}`;
  const ofProbes = template.spec.containers.flatMap((container) =>
    (['livenessProbe', 'startupProbe'] as const).flatMap((probe) => {
      const grace = container[probe]?.terminationGracePeriodSeconds;
      const drain = owner.drains.get(container.name)?.seconds;
      return grace == null ? [] : `${probe}.${raised(grace, drain)} on ${container.name}`;
    }),
  );
  return [raised(input.writtenGrace ?? KUBERNETES_GRACE_SECONDS, owner.drain), ...ofProbes].join(', and ');
}

function writeSleep(workload: WorkloadState, owner: OwnerShutdown, wanted: number): string {
  // A hook has one handler, so a sleep would replace the owner's.
  const which = workload.template.spec.containers.some(hasHook) ? ' that has no preStop hook' : '';
  return `write lifecycle.preStop.sleep.seconds: ${wanted} on each container${which}, and ${gracesFor(workload, owner, 0, wanted)}`;
}

function sleepAdvice(workload: WorkloadState, owner: OwnerShutdown, balancer: LoadBalancer | undefined): string {
  const wanted = wantedSleep(workload, balancer);
  if (lacksRoom(workload)) return writeSleep(workload, owner, wanted);
  if (hasFinding(workload, 'sleep-not-serving')) {
    // With a port declared, a written grace would be the next reason to withhold it.
    return hasOwnersGrace(workload)
      ? writeSleep(workload, owner, wanted)
      : 'declare its port, and steadyroll adds a sleep';
  }
  const withheld = workload.findings.find(({ code, outcome }) => code.startsWith('sleep-') && outcome === 'withheld');
  if (withheld && withheld.code !== 'sleep-owner-hook') return `steadyroll adds ${withheld.message}`;
  const graces = hasOwnersGrace(workload) ? `, and write ${gracesFor(workload, owner, 0, wanted)}` : '';
  return `add lifecycle.preStop.sleep.seconds: ${wanted} to the container that serves${graces}`;
}

function lagAdvice(workload: WorkloadState, owner: OwnerShutdown, now: number, wanted: number): string {
  if (lacksRoom(workload)) return writeSleep(workload, owner, wanted);
  const graces = hasOwnersGrace(workload) ? `, and write ${gracesFor(workload, owner, now, wanted)}` : '';
  return hasFinding(workload, 'sleep-owner-hook')
    ? `raise its preStop sleep to ${wanted}s${graces || ' or more'}`
    : `set the annotation ${ANNOTATIONS.sleepSeconds}: "${wanted}"${graces || ', or more'}`;
}

/** The advice on a sleep, as a change to the workload. None beside an owner's hook, or a probe's own grace period. */
export function sleepChange(workload: WorkloadState): JsonObject | undefined {
  const { kind, input, settings, template, facts } = workload;
  const { containers } = template.spec;
  const probes = containers.flatMap(({ livenessProbe, startupProbe }) => [livenessProbe, startupProbe]);
  if (probes.some((probe) => probe?.terminationGracePeriodSeconds != null)) return undefined;
  if (facts.minorVersion < NATIVE_SLEEP_MINOR_VERSION || hasFinding(workload, 'sleep-owner-hook')) return undefined;
  const seconds = wantedSleep(workload, slowestBalancer(workload));
  const now = Math.max(...containers.map((container) => sleepOf(container) ?? 0));
  const had = (input.writtenGrace ?? KUBERNETES_GRACE_SECONDS) - now;
  const { drain } = readOwnerShutdown(input, settings.shutdown);
  const grace = { terminationGracePeriodSeconds: graceWithSleep(settings.shutdown, seconds, had, drain) };
  const inPod = (spec: JsonObject): JsonObject => setIn({}, [...kind.template, 'spec'], spec);
  if (!containers.some(hasHook)) {
    const lifecycle = { preStop: { sleep: { seconds } } };
    return inPod({ ...grace, containers: containers.map(({ name }) => ({ name, lifecycle })) });
  }
  // The sleep is ours, and stays so.
  const metadata = { annotations: { [ANNOTATIONS.sleepSeconds]: String(seconds) } };
  return { metadata, ...(hasOwnersGrace(workload) && inPod(grace)) };
}

function lag(
  workload: WorkloadState,
  owner: OwnerShutdown,
  { name, sleepSeconds }: LoadBalancer,
  sleep: number,
): PartialRisk {
  const advice = lagAdvice(workload, owner, sleep, sleepSeconds);
  return risk(
    'load-balancer-lag',
    `${name} sends requests for ${sleepSeconds}s or longer, and the pod sleeps ${sleep}s`,
    advice,
  );
}

function missingGate(
  { facts, namespace, template }: WorkloadState,
  { name, gateLabel }: LoadBalancer,
): PartialRisk | undefined {
  if (!gateLabel || labelsOfNamespace(facts, namespace)[gateLabel] === 'enabled' || template.spec.readinessGates)
    return undefined;
  return risk(
    'no-readiness-gate',
    `a new pod is Ready before ${name} uses it`,
    `label the namespace ${gateLabel}=enabled`,
  );
}
