/** What every row shares: a control plane, one set of certificates, the captured reviews, and a way to start each server. */
import { readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type ControlPlane,
  freePort,
  node,
  PROGRAM,
  startControlPlane,
  tempDir,
  uniqueName,
} from '../../test/support/index.ts';
import { IMAGE_ENV } from '../image-env.ts';
import type { Options } from './options.ts';
import { PEPR_API_PATH, PEPR_ENV, preparePepr } from './pepr.ts';
import { type Launch, Server } from './server.ts';

export interface SteadyrollOptions {
  readonly name?: string;
  /** Another build than this one. */
  readonly program?: string;
  readonly plane?: ControlPlane;
  readonly policy?: string;
  readonly args?: readonly string[];
  readonly nodeArgs?: readonly string[];
}

export const ZONES = ['zone-a', 'zone-b', 'zone-c'];

const script = (name: string): string => fileURLToPath(new URL(`servers/${name}`, import.meta.url));

export class Rig {
  readonly options: Options;
  readonly plane: ControlPlane;
  private readonly dir = tempDir();
  private readonly certDir = join(this.dir, 'certs');
  private readonly running: Server[] = [];
  private peprPrepared: Promise<void> | undefined;

  static async start(options: Options): Promise<Rig> {
    const rig = new Rig(options, await startControlPlane({ mutatingAdmissionPolicy: true }));
    for (const zone of ZONES) await rig.plane.api.create(node({ name: `node-${zone}`, zone }));
    // The first start makes the certificates, which every server then uses.
    await rig.steadyroll();
    await rig.stopServers();
    return rig;
  }

  private constructor(options: Options, plane: ControlPlane) {
    this.options = options;
    this.plane = plane;
  }

  certificate(file: 'ca.crt' | 'tls.crt' | 'tls.key'): string {
    return readFileSync(join(this.certDir, file), 'utf8');
  }

  /** The built program as the image starts it: the log at `info`, metrics on, and facts from the cluster. */
  async steadyroll(options: SteadyrollOptions = {}): Promise<Server> {
    const { name = 'steadyroll', program = PROGRAM, plane = this.plane, policy, args = [], nodeArgs = [] } = options;
    const [port, metricsPort] = [await freePort(), await freePort()];
    const flags = ['--port', `${port}`, '--metrics-port', `${metricsPort}`, '--cert-dir', this.certDir];
    if (policy !== undefined) {
      const file = join(this.dir, `${uniqueName('policy')}.yaml`);
      writeFileSync(file, policy);
      flags.push('--policy', file);
    }
    return this.launch({
      name,
      args: [...nodeArgs, program, 'serve', '--kubeconfig', plane.kubeconfig, ...flags, ...args],
      env: IMAGE_ENV,
      port,
      path: '/mutate',
      isReady: async () => (await fetch(`http://127.0.0.1:${metricsPort}/readyz`)).ok,
    });
  }

  async pepr(): Promise<Server> {
    this.peprPrepared ??= preparePepr(this.plane);
    await this.peprPrepared;
    const env = { ...PEPR_ENV, KUBECONFIG: this.plane.kubeconfig };
    return this.peer('Pepr', 'pepr-module.cjs', `/mutate/${PEPR_API_PATH}`, env);
  }

  floor(): Promise<Server> {
    return this.peer('floor', 'floor.mjs', '/mutate', {});
  }

  /** Each row gets fresh processes, so that none inherits another's heap. */
  async stopServers(): Promise<void> {
    await Promise.all(this.running.splice(0).map((server) => server.stop()));
  }

  private async peer(name: string, file: string, path: string, own: Record<string, string>): Promise<Server> {
    const port = await freePort();
    const keys = { SSL_KEY_PATH: join(this.certDir, 'tls.key'), SSL_CERT_PATH: join(this.certDir, 'tls.crt') };
    const isReady = (): Promise<boolean> =>
      new Promise((resolve, reject) => {
        const options = { ca: this.certificate('ca.crt') };
        get(`https://127.0.0.1:${port}/healthz`, options, (answer) => resolve(answer.resume().statusCode === 200)).on(
          'error',
          reject,
        );
      });
    return this.launch({ name, args: [script(file)], env: { PORT: `${port}`, ...keys, ...own }, port, path, isReady });
  }

  private async launch(launch: Omit<Launch, 'node'>): Promise<Server> {
    const server = await Server.start({ ...launch, node: this.options.node });
    this.running.push(server);
    return server;
  }
}
