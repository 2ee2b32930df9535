/** Turns KIND/NAME arguments, or their absence, into workloads. */
import { absentOn } from '../cluster/client.ts';
import { type Address, PODS, pathOf, REPLICA_SETS, type ServedKind } from '../cluster/discovery.ts';
import type { Session } from '../cluster/session.ts';
import { type LiveWorkload, workloadOf } from '../cluster/workloads.ts';
import { printable } from '../terminal/text.ts';
import type { Kind } from '../workload/kinds.ts';
import type { KubeObject } from '../workload/types.ts';
import { UserError } from '../workload/user-error.ts';
import { controllerOf } from '../workload/workload.ts';

export interface Reference {
  /** As typed: `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`. */
  readonly kind: string;
  readonly name: string;
}

/** What Kubernetes accepts as the name of a workload or a Pod. */
const OBJECT_NAME = /^[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?$/;

/** `KIND/NAME...` or, as kubectl also takes, `KIND NAME...`. */
export function parseReferences(words: readonly string[]): Reference[] {
  const [first, ...rest] = words;
  const spaced = rest.length > 0 && words.every((word) => !word.includes('/'));
  return (spaced ? rest.map((name) => `${first}/${name}`) : words).map(parseReference);
}

export function parseReference(word: string): Reference {
  const [kind, name, extra] = word.split('/');
  if (!kind || !name || extra !== undefined) {
    throw new UserError(`"${printable(word)}" is not KIND/NAME. Write, for example, deploy/web.`);
  }
  if (!OBJECT_NAME.test(name)) throw new UserError(`"${printable(name)}" is not a valid Kubernetes name.`);
  return { kind, name };
}

export function namesPod({ kind }: Reference): boolean {
  return ['po', 'pod', 'pods'].includes(kind.toLowerCase());
}

export function matchKind(served: readonly ServedKind[], spelling: string): ServedKind {
  const [name = '', ...rest] = spelling.toLowerCase().split('.');
  const matches = served.filter(({ kind, resource, shortNames, apiVersion }) => {
    const qualifiers = ['', kind.group, `${apiVersion.split('/')[1]}.${kind.group}`];
    return [kind.kind.toLowerCase(), resource, ...shortNames].includes(name) && qualifiers.includes(rest.join('.'));
  });
  // As in kubectl, a bare name that two groups share means the built-in kind.
  const match = matches.find(({ kind }) => kind.builtIn) ?? matches[0];
  if (match) return match;
  const known = served.map(({ kind }) => kindName(kind)).join(', ');
  throw new UserError(
    `"${printable(spelling)}" is not a kind that steadyroll handles in this cluster. Use one of: ${known}.`,
  );
}

export async function getWorkload(
  session: Session,
  served: readonly ServedKind[],
  reference: Reference,
): Promise<LiveWorkload> {
  const kind = matchKind(served, reference.kind);
  return workloadOf(kind, await getNamed(session, kind, reference.name));
}

export async function workloadOfPod(
  session: Session,
  served: readonly ServedKind[],
  name: string,
): Promise<LiveWorkload> {
  let owner = controllerOf(await getNamed(session, PODS, name));
  if (owner?.kind === 'ReplicaSet') owner = controllerOf(await getNamed(session, REPLICA_SETS, owner.name)) ?? owner;
  if (!owner) throw new UserError(`No workload owns pod/${name}, so steadyroll leaves it alone.`);
  const { apiVersion, kind: ownerKind } = owner;
  const match = served.find(({ kind }) => kind.kind === ownerKind && apiVersion.startsWith(`${kind.group}/`));
  if (match) return workloadOf(match, await getNamed(session, match, owner.name));
  throw new UserError(printable(`pod/${name} belongs to ${ownerKind} ${owner.name}, which steadyroll leaves alone.`));
}

async function getNamed(session: Session, address: Address, name: string): Promise<KubeObject> {
  const namespace = session.namespace ?? session.client.namespace;
  const object = await session.client.request(pathOf(address, namespace, name)).catch(absentOn(404));
  if (object) return object;
  throw new UserError(`There is no ${address.resource}/${name} in the namespace ${namespace}. Choose one with -n.`);
}

/** `shop deployment/web`: the second word is what kubectl and steadyroll take as an argument. */
export function workloadTitle({ served, namespace, name }: LiveWorkload): string {
  return `${namespace} ${kindName(served.kind)}/${name}`;
}

function kindName({ kind, group, builtIn }: Kind): string {
  return builtIn ? kind.toLowerCase() : `${kind.toLowerCase()}.${group}`;
}
