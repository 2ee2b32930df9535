/** One process, run from a pod spec of the chart: its arguments, env, mounted files, probe, hook and ServiceAccount. */
import { randomInt, randomUUID, X509Certificate } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import type { KubeObject } from './api-client.ts';
import type { ControlPlane } from './control-plane.ts';
import { PROGRAM } from './paths.ts';
import { Daemon } from './process.ts';
import { tempDir } from './scratch.ts';
import { tool } from './tools.ts';
import { sleep, waitFor } from './wait.ts';

/** Writes files as a kubelet does: into a new folder, which one rename of the `..data` link then brings into view. */
export function projectVolume(dir: string, files: Record<string, string | Buffer>): void {
  const version = `..${randomUUID()}`;
  mkdirSync(join(dir, version), { recursive: true });
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, version, name), content);
  symlinkSync(version, join(dir, '..data_tmp'));
  renameSync(join(dir, '..data_tmp'), join(dir, '..data'));
  for (const name of Object.keys(files)) {
    if (!existsSync(join(dir, name))) symlinkSync(join('..data', name), join(dir, name));
  }
}

const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const POD_MOUNTS = new URL('pod-mounts.mjs', import.meta.url).href;

export class Replica {
  /** Stands in for the pod's address, so that replicas can use the same ports. Always loopback. */
  readonly address = `127.77.${randomInt(256)}.${randomInt(1, 255)}`;
  readonly pod: KubeObject;
  daemon!: Daemon;
  /** As last probed. */
  ready = false;
  private readonly plane: ControlPlane;
  private readonly root = tempDir();
  private readonly mountedVersions = new Map<string, string>();

  /** `pod` is a Pod, or a pod template with a namespace. */
  constructor(plane: ControlPlane, pod: KubeObject) {
    this.plane = plane;
    this.pod = pod;
  }

  private get container(): KubeObject {
    return this.pod.spec.containers[0];
  }

  port(name: string): number {
    return this.container.ports.find((port: KubeObject) => port.name === name).containerPort;
  }

  /** `apiUrl` is for a proxy in front of the API server. */
  async start(program = PROGRAM, apiUrl = this.plane.url): Promise<this> {
    await this.syncVolumes();
    const { namespace } = this.pod.metadata;
    const token = await this.plane.serviceAccountToken(namespace, this.pod.spec.serviceAccountName);
    projectVolume(join(this.root, SERVICE_ACCOUNT_DIR), { token, namespace, 'ca.crt': this.plane.ca });
    const args = (this.container.args as string[])
      .filter((arg) => !arg.startsWith('--host'))
      .map((arg) => arg.replace('=/', `=${this.root}/`));
    const { hostname, port } = new URL(apiUrl);
    const env = {
      ...Object.fromEntries((this.container.env ?? []).map(({ name, value }: KubeObject) => [name, value])),
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      POD_ROOT: this.root,
    };
    const command = ['--import', POD_MOUNTS, program, ...args, `--host=${this.address}`];
    this.daemon = new Daemon(tool('node24'), command, { env, cwd: this.root });
    this.plane.onStop(() => this.daemon.stop());
    return this;
  }

  async syncVolumes(): Promise<void> {
    for (const { name, mountPath } of this.container.volumeMounts ?? []) {
      const { configMap, secret } = this.pod.spec.volumes.find((volume: KubeObject) => volume.name === name);
      const path = configMap ? `configmaps/${configMap.name}` : `secrets/${secret.secretName}`;
      const { data, metadata } = await this.plane.api.get(`/api/v1/namespaces/${this.pod.metadata.namespace}/${path}`);
      if (this.mountedVersions.get(name) === metadata.resourceVersion) continue;
      const files = Object.entries<string>(data).map(([key, text]) => [key, Buffer.from(text, secret && 'base64')]);
      projectVolume(join(this.root, mountPath), Object.fromEntries(files));
      this.mountedVersions.set(name, metadata.resourceVersion);
    }
  }

  async probe(): Promise<boolean> {
    const { path, port } = this.container.readinessProbe.httpGet;
    const response = await fetch(`http://${this.address}:${this.port(port)}${path}`).catch(() => undefined);
    await response?.arrayBuffer().catch(() => undefined);
    this.ready = response?.ok ?? false;
    return this.ready;
  }

  /** In a kubelet's order: the hook, SIGTERM, and SIGKILL at the grace. Resolves with the exit code. */
  async terminate(): Promise<number | null> {
    const deadline = setTimeout(() => this.daemon.stop(), this.pod.spec.terminationGracePeriodSeconds * 1000);
    await sleep((this.container.lifecycle?.preStop.sleep.seconds ?? 0) * 1000);
    return this.daemon.stop('SIGTERM').finally(() => clearTimeout(deadline));
  }

  /** By a new, verified handshake: the API server's kept-alive connections would hide a bad certificate. */
  servedCertificate(servername: string, ca: string): Promise<X509Certificate> {
    return new Promise((resolve, reject) => {
      const socket = connect({ host: this.address, port: this.port('webhook'), servername, ca }, () => {
        resolve(new X509Certificate(socket.getPeerCertificate().raw));
        socket.end();
      }).on('error', reject);
    });
  }

  async metrics(): Promise<string> {
    return (await fetch(`http://${this.address}:${this.port('metrics')}/metrics`)).text();
  }

  /** The sum of the series whose name and labels start with `prefix`. */
  async metric(prefix: string): Promise<number> {
    const lines = (await this.metrics()).split('\n').filter((line) => line.startsWith(prefix));
    return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
  }
}

/** Runs the pod template of an installed Deployment, and waits until it is ready. */
export async function startReplicaOf(
  plane: ControlPlane,
  namespace: string,
  name: string,
  program?: string,
  apiUrl?: string,
): Promise<Replica> {
  const { template } = (await plane.api.get(`/apis/apps/v1/namespaces/${namespace}/deployments/${name}`)).spec;
  const replica = await new Replica(plane, { ...template, metadata: { ...template.metadata, namespace } }).start(
    program,
    apiUrl,
  );
  await waitFor(`a replica of ${name}`, () => replica.probe(), { giveUp: replica.daemon.whyDead });
  return replica;
}
