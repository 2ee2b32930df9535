/** All that must be known of a cluster before its first workload is judged. */
import type { ClusterFacts } from '../rules/rule.ts';
import type { ClusterClient } from './client.ts';
import { readClusterFacts } from './facts.ts';
import { type ChosenPolicy, findInstallation, type Installation, readInstalledPolicy } from './installation.ts';
import { type NamespaceMode, type Namespaces, readNamespaces } from './namespaces.ts';

export interface Session extends ChosenPolicy {
  readonly client: ClusterClient;
  /** The one namespace in scope. Absent: all. */
  readonly namespace: string | undefined;
  readonly namespaces: Namespaces;
  readonly installation: Installation;
  readonly facts: ClusterFacts;
  /** One line for each thing that could not be read, with what was assumed. Not yet made printable. */
  readonly notes: readonly string[];
  /** What the webhook does there. A `dry-run` installation only audits, whichever mode the label names. */
  modeOf(namespace: string): NamespaceMode;
}

/** `namespace` absent: all of them. `whatIf` takes the place of the installed policy. */
export async function openSession(client: ClusterClient, namespace?: string, whatIf?: ChosenPolicy): Promise<Session> {
  const notes: string[] = [];
  const installation = await findInstallation(client, notes);
  const chosen = whatIf ?? (await readInstalledPolicy(client, installation));
  const namespaces = await readNamespaces(client, namespace, notes, installation);
  const { facts, denied } = await readClusterFacts(client, [...namespaces.modes.keys()], chosen.policy.kinds);
  if (installation.state === 'dry-run') notes.push('steadyroll is installed as a dry run: it only audits');
  if (chosen.policy.usesNamespaceLabels && (!namespaces.complete || namespaces.labels.size < namespaces.modes.size)) {
    notes.push(
      'some namespaces cannot be read: assuming that they have no labels, so match.namespaceLabels may match wrongly',
    );
  }
  return {
    ...chosen,
    client,
    namespace,
    namespaces,
    installation,
    facts: { ...facts, namespaceLabels: namespaces.labels },
    notes: [...notes, ...denied],
    modeOf(name) {
      const labelled = namespaces.modes.get(name) ?? 'unknown';
      return installation.state === 'dry-run' && labelled !== 'off' && labelled !== 'excluded' ? 'audit' : labelled;
    },
  };
}
