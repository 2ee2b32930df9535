/** Reports what a new version of a pod adds to the story of its shutdown. */
import { hasKnownController, type Kind } from '../workload/kinds.ts';
import type { FollowedPod } from './inventory.ts';
import type { LoopOptions } from './loop.ts';

export function reportShutdown(
  { inventory, metrics, tell }: LoopOptions,
  kinds: readonly Kind[],
  before: FollowedPod | undefined,
  { name: pod, uid, owner = '', shutdown }: FollowedPod,
): void {
  if (!shutdown) return;
  const [namespace = '', kindName, name = ''] = owner.split('/');
  const kind = kinds.find((row) => row.kind === kindName);
  if (!kind || !inventory.modeOf(namespace)) return;
  if (shutdown.share !== undefined && before?.shutdown?.share === undefined)
    metrics.podEnded(namespace, shutdown.share);

  // Custom kinds are not followed, so their Events go by name. A deleted workload has nowhere to show one.
  const about = hasKnownController(kind) ? inventory.workloads.get(owner) : { kind, namespace, name };
  for (const { container, message } of shutdown.kills) {
    if (before?.shutdown?.kills.some((kill) => kill.container === container)) continue;
    metrics.countEvent('KilledAtGrace', namespace);
    if (about)
      tell({ about, reason: 'KilledAtGrace', topic: message, occurrence: uid, message: `Pod ${pod}: ${message}` });
  }
}
