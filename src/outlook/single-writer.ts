/**
 * Signs that a second pod would be a second primary, or would split the data. They only decide which advice is safe to
 * give, and never an outlook. A workload with none may still be such a program, so other advice names that condition.
 */

import { paceOf } from '../model/pace.ts';
import { serves } from '../rules/shutdown/sleep.ts';
import { claimedVolume, writableHostVolume } from '../rules/surge/hazards.ts';
import { isZero, type Workload } from '../workload/workload.ts';

/** By the image's last path segment, or the container's name. Each keeps its own data, with or without a volume. */
const DATA_STORE =
  /^(?:postgres(?:ql)?|postgis|timescaledb|mysql|mariadb|mssql|mongo(?:db)?|redis|valkey|keydb|memcached|etcd|zookeeper|consul|vault|rabbitmq|(?:cp-)?kafka|nats|activemq|mosquitto|eclipse-mosquitto|elasticsearch|opensearch|hazelcast|cassandra|cockroach(?:db)?|couchdb|clickhouse|influxdb|neo4j|minio)(?:-server|-stack)?$/;
const NO_LEADER_ELECTION = /^--?(?:enable-)?leader-elect(?:ion)?=false$/;

const programOf = (image: unknown): string =>
  /([^/:@]*)(?::[^/@]*)?(?:@.*)?$/.exec(String(image).slice(-300))?.[1] ?? '';

/** Why it may lose or split data if two of its pods run on the same data. */
export function whyStateful({ kind, template: { spec } }: Workload): string | undefined {
  const volume = claimedVolume(spec) ?? writableHostVolume(spec);
  if (volume) return `it writes to volume ${volume.name}`;
  if (kind.behavesLike === 'StatefulSet')
    return kind.resource ? `it is a ${kind.kind}` : `it belongs to a ${kind.kind}`;
  const store = spec.containers
    .flatMap(({ image, name }) => [programOf(image), name])
    .find((program) => DATA_STORE.test(program));
  return store && `it runs ${store}`;
}

/** Why two of its pods must not overlap, even for the length of a roll. */
export function whyNoOverlap(workload: Workload): string | undefined {
  const words = workload.template.spec.containers.flatMap(({ command, args }) => [...(command ?? []), ...(args ?? [])]);
  const isUnelected = words.some((word) => NO_LEADER_ELECTION.test(String(word)));
  return isUnelected ? 'its leader election is off' : whyStateful(workload);
}

const ACTS_BY_ITSELF = /operator|controller|scheduler|manager|worker|cron|beat/;

/** It may work unasked, so that a second one would do everything twice. Too weak a sign for advice, but enough to hold back a patch. */
export function mayActAlone({ object, template: { spec } }: Workload): boolean {
  const names = [object.metadata?.name, ...spec.containers.flatMap(({ image, name }) => [programOf(image), name])];
  return !spec.containers.some(serves) || names.some((name) => ACTS_BY_ITSELF.test(String(name)));
}

/** Also where its owner has said that two pods must not run at once. */
export function whySingleWriter(workload: Workload): string | undefined {
  const { object, kind, surge } = workload;
  const isOneAtATime =
    paceOf(object, kind).strategy === 'Recreate' || (kind.behavesLike === 'Deployment' && isZero(surge.maxSurge));
  return whyNoOverlap(workload) ?? (isOneAtATime ? 'its strategy never runs an extra pod' : undefined);
}
