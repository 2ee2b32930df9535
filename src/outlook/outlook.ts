/** The outlook: what a deploy and a node drain will do to a workload, today and with the policy's values. No I/O. */
import type { Decision } from '../engine/decision.ts';
import { isClaimed } from '../rules/surge/hazards.ts';
import { getIn } from '../workload/json.ts';
import { MalformedObjectError } from '../workload/shape.ts';
import type { KubeObject } from '../workload/types.ts';
import { readWorkload } from '../workload/workload.ts';
import { deployPerils } from './deploy.ts';
import { drainPerils } from './drain.ts';
import type { NeighbourResource } from './neighbours.ts';
import { requestPerils } from './requests.ts';
import {
  type Disruption,
  gravest,
  type Outlook,
  type Peril,
  peril,
  type Risk,
  type RiskCode,
  survives,
} from './risks.ts';
import { type Scene, type Surroundings, sceneOf } from './scene.ts';
import { whySingleWriter } from './single-writer.ts';

export interface Prospects {
  readonly deploy: Outlook;
  /** Absent for a DaemonSet, whose pods a drain leaves alone. */
  readonly drain?: Outlook | undefined;
}

export interface Forecast extends Prospects {
  /** With the policy's values in place, as `deploy` and `drain` are. */
  readonly risks: readonly Risk[];
  /** As the workload stands. */
  readonly today: Prospects;
  /** It would survive a drain, if the policy had evictions held. */
  readonly gainsFromHold?: true;
}

export interface Case extends Surroundings {
  readonly object: KubeObject;
  readonly decision: Decision;
  /** The webhook acts on it already, so what it gives to Pods and evictions holds today. */
  readonly isEnforced?: boolean;
  /** Its namespace withdraws, or cannot opt in. */
  readonly isOutOfReach?: boolean;
}

/** Undefined for a workload with no pod template of its own, or none that can be read yet. */
export function forecast({
  object,
  decision,
  isEnforced = false,
  isOutOfReach = false,
  ...around
}: Case): Forecast | undefined {
  const { kind, resolution, findings, result, podTemplate } = decision;
  if (!kind || !resolution) return undefined;
  const sceneFor = (state: KubeObject, isPlanned: boolean): Scene | undefined => {
    const workload = readWorkload(state, kind);
    const isReached = isPlanned ? !isOutOfReach : isEnforced;
    const template = isReached && podTemplate;
    const holdsEvictions = isReached && resolution.settings.eviction.holdSeconds > 0;
    const spreads = findings.some(({ code, outcome }) => code === 'spread-added' && outcome === 'changed');
    const given = {
      settings: resolution.settings,
      findings,
      willSpread: isPlanned && spreads,
      onPod: !!template,
      holdsEvictions,
    };
    return workload && sceneOf(template ? { ...workload, template } : workload, around, given);
  };
  try {
    const [planned, today] = [sceneFor(result, true), sceneFor(object, false)];
    if (!planned || !today) return undefined;
    const risks = risksOf(planned);
    const outlook = { ...prospectsOf(planned, risks), risks, today: prospectsOf(today, risksOf(today)) };
    return isOutOfReach || survives(outlook.drain) || whySingleWriter(planned)
      ? outlook
      : withHoldAdvice(outlook, planned);
  } catch (error) {
    if (error instanceof MalformedObjectError) return undefined;
    throw error;
  }
}

function withHoldAdvice(outlook: Forecast, scene: Scene): Forecast {
  if (!survives(prospectsOf(scene, risksOf({ ...scene, holdsEvictions: true })).drain)) return outlook;
  const advise = (risk: Risk): Risk =>
    risk.event === 'drain' && !survives(risk.outlook)
      ? { ...risk, message: `${risk.message}; or set eviction.holdSeconds in the policy` }
      : risk;
  return { ...outlook, risks: outlook.risks.map(advise), gainsFromHold: true };
}

const hasDrain = ({ kind }: Scene): boolean => kind.behavesLike !== 'DaemonSet';

function prospectsOf(scene: Scene, risks: readonly Risk[]): Prospects {
  const of = (event: Disruption): Outlook => gravest(risks.filter((risk) => risk.event === event));
  return { deploy: of('deploy'), drain: hasDrain(scene) ? of('drain') : undefined };
}

/** With no other pod for the requests to go to, waiting for them to move gains nothing. */
const NEEDS_ANOTHER_POD: readonly RiskCode[] = ['no-sleep', 'load-balancer-lag'];

function risksOf(scene: Scene): Risk[] {
  if (scene.replicas === 0) return [];
  const count = scene.kind.replicas && getIn(scene.object, scene.kind.replicas);
  const isCounted = (!scene.isRescaled && (count == null || typeof count === 'number')) || !!scene.autoscaler;
  const requests = requestPerils(scene);
  function under(event: Disruption, perilsOf: (scene: Scene) => Peril[]): Risk[] {
    const own = isCounted
      ? perilsOf(scene)
      : [peril('unseen', "a later tool fills in replicas: audit that tool's output")];
    const hasGap = own.some(({ code, outlook }) => outlook === 'outage' || code === 'node-gap');
    const applies = ({ code }: Peril): boolean =>
      !(hasGap && NEEDS_ANOTHER_POD.includes(code)) && (event === 'deploy' || code !== 'no-readiness-gate');
    return [...own, ...unseen(scene, event), ...requests.filter(applies)].map(({ code, outlook, message }) => ({
      code,
      event,
      outlook,
      message,
    }));
  }
  return [...under('deploy', deployPerils), ...(hasDrain(scene) ? under('drain', drainPerils) : [])];
}

/** A neighbour that could not be read may hold any risk. */
function unseen(scene: Scene, event: Disruption): Peril[] {
  const { neighbours, namespace, template, caps } = scene;
  const needed: (NeighbourResource | false)[] = [
    'services',
    'ingresses',
    'targetgroupbindings',
    hasDrain(scene) && 'horizontalpodautoscalers',
    !!template.spec.volumes?.some(isClaimed) && 'persistentvolumeclaims',
    (event === 'drain' || caps.length > 0) && 'nodes',
    event === 'deploy' && 'resourcequotas',
    event === 'drain' && 'poddisruptionbudgets',
    event === 'drain' && 'pods',
  ];
  const denied = needed.filter((resource) => resource && neighbours.isDenied(resource, namespace));
  if (denied.length === 0) return [];
  const names = denied.join(', ');
  const message = scene.pods
    ? `you may not list ${names}: ask for that right`
    : `the files do not settle its ${names}: audit one environment, as rendered`;
  return [peril('unseen', message)];
}
