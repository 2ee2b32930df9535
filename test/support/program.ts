/** The built program, run as a user runs it. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { KubeObject } from './api-client.ts';
import { PROGRAM } from './paths.ts';
import { Daemon, type RunOptions, type RunResult, run } from './process.ts';
import { freePort, removeDir, tempDir } from './scratch.ts';
import { waitFor } from './wait.ts';

/** The developer's own cluster and colour settings never reach the program, unless `env` passes them. */
export const CLEAN_ENV = {
  KUBECONFIG: '/dev/null',
  KUBERNETES_SERVICE_HOST: undefined,
  KUBERNETES_SERVICE_PORT: undefined,
  FORCE_COLOR: undefined,
};

export function runCli(args: string[], options: RunOptions = {}, program = PROGRAM): Promise<RunResult> {
  return run(process.execPath, [program, ...args], { ...options, env: { ...CLEAN_ENV, ...options.env } });
}

export interface WebhookOptions {
  /** The policy file's text. Without it the built-in policy applies. */
  policy?: string;
  kubeconfig?: string;
  args?: string[];
  env?: RunOptions['env'];
  /** Another Node binary to run it with. */
  node?: string;
  /** Another build of it. */
  program?: string;
}

/** A policy file's text, from its `defaults`, `overrides` and other top-level keys. */
export function policyText(body: object): string {
  return JSON.stringify({ apiVersion: 'steadyroll.dev/v1alpha1', kind: 'Policy', ...body }, null, 2);
}

/** Runs `steadyroll serve` on free ports, and waits until it is ready. */
export async function startWebhook(options: WebhookOptions = {}): Promise<Webhook> {
  const webhook = new Webhook(options, await freePort(), await freePort());
  try {
    await webhook.start();
    return webhook;
  } catch (error) {
    await webhook.dispose();
    throw error;
  }
}

export class Webhook {
  readonly port: number;
  readonly metricsPort: number;
  readonly url: string;
  readonly metricsUrl: string;
  private readonly dir = tempDir();
  readonly certDir = join(this.dir, 'certs');
  readonly policyFile = join(this.dir, 'policy.yaml');
  /** The current process, or the last one. */
  daemon!: Daemon;
  private options: WebhookOptions;

  constructor(options: WebhookOptions, port: number, metricsPort: number) {
    this.options = options;
    this.port = port;
    this.metricsPort = metricsPort;
    this.url = `https://127.0.0.1:${port}`;
    this.metricsUrl = `http://127.0.0.1:${metricsPort}`;
  }

  /** The CA that `serve` made, as PEM. */
  get ca(): string {
    return readFileSync(join(this.certDir, 'ca.crt'), 'utf8');
  }

  /** The current process's structured log lines. */
  logs(): KubeObject[] {
    const completeLines = this.daemon.output.split('\n').slice(0, -1);
    return completeLines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }

  async metrics(): Promise<string> {
    return (await fetch(`${this.metricsUrl}/metrics`)).text();
  }

  /** Starts again after `stop`, with the same ports and certificates, and with `changes` to its options. */
  async start(changes: WebhookOptions = {}): Promise<void> {
    this.options = { ...this.options, ...changes };
    const { policy, kubeconfig, args = [], env, node = process.execPath, program = PROGRAM } = this.options;
    const flags = ['--port', `${this.port}`, '--metrics-port', `${this.metricsPort}`];
    if (!args.includes('--cert-dir')) flags.push('--cert-dir', this.certDir);
    if (policy !== undefined) {
      writeFileSync(this.policyFile, policy);
      flags.push('--policy', this.policyFile);
    }
    if (kubeconfig) flags.push('--kubeconfig', kubeconfig);
    this.daemon = new Daemon(node, [program, 'serve', ...flags, ...args], { env: { ...CLEAN_ENV, ...env } });
    const isReady = async (): Promise<boolean> => (await fetch(`${this.metricsUrl}/readyz`)).ok;
    await waitFor('the webhook', isReady, { giveUp: this.daemon.whyDead, intervalMs: 50 });
  }

  /** Kills it at once; pass `SIGTERM` for the graceful way. Resolves with the exit code. */
  stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    return this.daemon.stop(signal);
  }

  async restart(changes: WebhookOptions = {}): Promise<void> {
    await this.stop();
    await this.start(changes);
  }

  /** Stops it for good and removes its files. */
  async dispose(): Promise<void> {
    await this.daemon?.stop();
    removeDir(this.dir);
  }
}
