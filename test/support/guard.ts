/** The built program's guard, run as a user runs it. */
import { join } from 'node:path';
import type { ApiClient, KubeObject } from './api-client.ts';
import type { ControlPlane } from './control-plane.ts';
import { PROGRAM } from './paths.ts';
import { Daemon } from './process.ts';
import { CLEAN_ENV } from './program.ts';
import { freePort, tempDir } from './scratch.ts';
import { waitFor } from './wait.ts';

export interface GuardOptions {
  /** The policy file's text. */
  policy?: string;
  /** The admin's by default. */
  kubeconfig?: string;
  args?: string[];
  env?: Record<string, string>;
  /** Another build of it. */
  program?: string;
}

export interface Guard {
  daemon: Daemon;
  url: string;
  policyFile: string;
  /** The value of the series with exactly this name and these labels. */
  metric(series: string): Promise<number | undefined>;
}

/** Waits until it is ready. It stops with the control plane. */
export async function startGuard(plane: ControlPlane, options: GuardOptions = {}): Promise<Guard> {
  const { policy = 'defaults: {}', kubeconfig = plane.kubeconfig, args = [], env, program = PROGRAM } = options;
  const policyFile = join(tempDir({ 'policy.yaml': policy }), 'policy.yaml');
  const port = await freePort();
  const flags = ['--policy', policyFile, '--kubeconfig', kubeconfig, '--metrics-port', `${port}`, ...args];
  const daemon = new Daemon(process.execPath, [program, 'guard', ...flags], { env: { ...CLEAN_ENV, ...env } });
  plane.onStop(() => daemon.stop());
  const url = `http://127.0.0.1:${port}`;
  await waitFor('the guard', async () => (await fetch(`${url}/readyz`)).ok, { giveUp: daemon.whyDead, intervalMs: 50 });
  async function metric(series: string): Promise<number | undefined> {
    const lines = (await (await fetch(`${url}/metrics`)).text()).split('\n');
    const line = lines.find((each) => each.startsWith(`${series} `));
    return line === undefined ? undefined : Number(line.slice(series.length));
  }
  return { daemon, url, policyFile, metric };
}

/** Our Events in a namespace, oldest first. */
export async function ourEvents(api: ApiClient, namespace: string): Promise<KubeObject[]> {
  return (await api.list(`/api/v1/namespaces/${namespace}/events`))
    .filter(({ source }) => source.component?.startsWith('steadyroll'))
    .sort((left, right) => left.metadata.resourceVersion - right.metadata.resourceVersion);
}

/** Options for a control plane whose audit log holds every request of this user, and no other. */
export function auditing(user: string): { users: string[]; auditLog: true; apiServerArgs: string[] } {
  const policy = {
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['ResponseStarted', 'ResponseComplete'],
    rules: [{ level: 'Metadata', users: [user] }],
  };
  const file = join(tempDir({ 'audit.json': JSON.stringify(policy) }), 'audit.json');
  return { users: [user], auditLog: true, apiServerArgs: [`--audit-policy-file=${file}`] };
}
