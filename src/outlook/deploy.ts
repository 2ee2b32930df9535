/** What a change of the pod template does: whether a pod stays ready, and whether the roll can end. */

import { isPaused, type Pace, paceOf } from '../model/pace.ts';
import { fixedAddressAnnotation } from '../rules/surge/fixed-addresses.ts';
import { writableHostVolume } from '../rules/surge/hazards.ts';
import { ANNOTATIONS } from '../workload/names.ts';
import { whyQuotaRefuses } from '../workload/quota.ts';
import * as advice from './advice.ts';
import { domainsOf } from './placement.ts';
import { type Peril, peril } from './risks.ts';
import { atMinimum, type Scene } from './scene.ts';

const IN_PLACE = 'maxSurge: 0 and maxUnavailable: 1';

export function deployPerils(scene: Scene): Peril[] {
  const { object, kind, fewest } = scene;
  const pace = paceOf(object, kind, fewest);
  if (pace.strategy === 'OnDelete') {
    const todo = 'delete its pods one at a time, in the order that the program needs';
    return [peril('manual-rollout', `under OnDelete no pod changes until you delete it: ${todo}`)];
  }
  if (isPaused(object)) return [peril('manual-rollout', 'it is paused, so no pod changes: set spec.paused to false')];
  if (paceOf(object, kind, scene.replicas).partition >= scene.replicas)
    return [peril('manual-rollout', 'its partition keeps every pod as it is: lower it')];
  if (pace.strategy === 'Recreate') {
    return [
      peril('recreate', `under Recreate every pod stops before a new one starts: ${advice.rollingUpdate(scene)}`),
    ];
  }
  const isDark = pace.maxUnavailable >= fewest;
  const perNode = kind.behavesLike === 'DaemonSet';
  return [
    isDark ? stopsFirst(scene) : undefined,
    perNode && pace.maxSurge === 0 && !isDark
      ? peril('node-gap', `each node is without a ready pod for a time: ${advice.surge(scene)}`)
      : undefined,
    (perNode ? deadlockOnNode(scene, pace) : deadlockInPool(scene, pace)) ?? fullQuota(scene, pace),
    sharedVolume(scene, pace),
    sharedHost(scene, pace),
  ].filter((found) => found !== undefined);
}

function stopsFirst(scene: Scene): Peril {
  const { kind, fewest } = scene;
  const fact = `${fewest === 1 ? 'its only pod stops' : 'all its pods may stop'} before a new one is ready${atMinimum(scene)}`;
  return peril('stops-first', `${fact}: ${kind.strategy ? advice.surge(scene) : advice.secondReplica(scene)}`);
}

function surgeDeadlock({ kind, fewest }: Scene, cause: string): Peril {
  const values = kind.behavesLike === 'DaemonSet' ? IN_PLACE : 'maxUnavailable: 1';
  const cost = fewest === 1 ? ', and the only pod is then down during a deploy' : '';
  return peril('surge-deadlock', `${cause}, and no old pod may stop first: set ${values}${cost}`);
}

function heldAddress(scene: Scene, { maxUnavailable }: Pace): Peril | undefined {
  const annotation = maxUnavailable === 0 && fixedAddressAnnotation(scene.template.metadata?.annotations);
  return annotation ? surgeDeadlock(scene, `the new pod needs the address in ${annotation}`) : undefined;
}

/** A file does not say what is used, so there only the workload's own pods count. */
function fullQuota(scene: Scene, { maxUnavailable }: Pace): Peril | undefined {
  const { neighbours, namespace, kind, replicas, template } = scene;
  if (maxUnavailable > 0) return undefined;
  const own = kind.behavesLike === 'DaemonSet' ? 0 : replicas;
  const cause = whyQuotaRefuses(neighbours.quotasOf(namespace), template.spec, own);
  return cause ? surgeDeadlock(scene, cause) : undefined;
}

function deadlockOnNode(scene: Scene, pace: Pace): Peril | undefined {
  const cap = pace.maxSurge > 0 && scene.caps.find(({ bindsRoll }) => bindsRoll);
  return cap ? surgeDeadlock(scene, `${cap.cause} keeps the new pod off the old one's node`) : heldAddress(scene, pace);
}

function deadlockInPool(scene: Scene, pace: Pace): Peril | undefined {
  const { hosts, caps, replicas } = scene;
  for (const { topologyKey, bindsRoll, cause } of caps) {
    const places = hosts && bindsRoll ? domainsOf(hosts, topologyKey).count : Infinity;
    const fact = `${cause} leaves ${places} ${places === 1 ? 'place' : 'places'} for its pods`;
    if (places < replicas) return peril('surge-deadlock', `${fact}, and it asks for ${replicas}: add a node`);
    if (places === replicas && pace.maxUnavailable === 0) return surgeDeadlock(scene, `${fact}, all taken`);
  }
  return heldAddress(scene, pace);
}

function sharedVolume({ kind, claim, hosts }: Scene, { maxSurge, maxUnavailable }: Pace): Peril | undefined {
  if (!claim || maxSurge === 0) return undefined;
  const todo =
    kind.behavesLike === 'DaemonSet' ? `set ${IN_PLACE}` : 'set strategy.type to Recreate, and plan for the gap';
  const sharesNode = !claim.takesOnePod && (hosts?.length === 1 || kind.behavesLike === 'DaemonSet');
  if (maxUnavailable === 0 && !sharesNode) {
    const when = claim.takesOnePod ? '' : ', unless it lands on the same node';
    return peril(
      'single-writer-volume',
      `the new pod waits for volume ${claim.volume}, which the old one keeps${when}: ${todo}`,
    );
  }
  return peril(
    'single-writer-volume',
    `two pods may write to volume ${claim.volume}, or wait on its lock: ${todo}`,
    'lossy',
  );
}

/** Whoever allows such a hazard knows that the program can take it. */
function sharedHost({ kind, template: { spec }, caps, settings }: Scene, { maxSurge }: Pace): Peril | undefined {
  if (maxSurge === 0 || caps.some(({ bindsRoll }) => bindsRoll)) return undefined;
  const volume = !settings.allow.includes('hostPath') && writableHostVolume(spec);
  const network = !settings.allow.includes('hostNetwork') && spec.hostNetwork && kind.behavesLike === 'DaemonSet';
  if (!volume && !network) return undefined;
  const [what, hazard] = volume ? [`host volume ${volume.name}`, 'hostPath'] : ["the host's network", 'hostNetwork'];
  const todo = `set ${IN_PLACE}; or, if the program is built for that, the annotation ${ANNOTATIONS.allow}: ${hazard}`;
  return peril('shared-host', `an old and a new pod may share ${what}, and any lock or port there: ${todo}`);
}
