/** A real etcd and kube-apiserver on loopback, with the controller manager and scheduler on request. */
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ApiClient, type KubeObject } from './api-client.ts';
import { Daemon, type RunOptions, type RunResult, run, runOk } from './process.ts';
import { freePort, removeDir, tempDir } from './scratch.ts';
import { tool } from './tools.ts';
import { waitFor } from './wait.ts';

export interface ControlPlaneOptions {
  /** Of the API server. */
  version?: '1.34' | '1.29';
  controllerManager?: boolean;
  /** The only controllers to run, where CPU is scarce. */
  controllers?: string[];
  controllerManagerArgs?: string[];
  scheduler?: boolean;
  mutatingAdmissionPolicy?: boolean;
  /** Records writes to workloads, for `auditEvents`. */
  auditLog?: boolean;
  /** Names that `kubeconfigForUser` accepts, besides `nobody`. They have no rights until a test binds a role. */
  users?: string[];
  apiServerArgs?: string[];
}

/** A non-zero exit throws, unless `allowFailure` is set. */
export type ClientOptions = RunOptions & { allowFailure?: boolean };

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch'], resources: [{ group: 'apps' }] }],
};

/** With no kubelet to report, the node lifecycle controller would mark every simulated node dead. */
const CONTROLLERS = '*,-node-lifecycle-controller';
const COMPONENT_ARGS = ['--leader-elect=false', '--secure-port=0', '--kube-api-qps=1000', '--kube-api-burst=2000'];

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const plane = new ControlPlane(options, await freePort());
  try {
    await plane.start();
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}

export class ControlPlane {
  readonly dir = tempDir();
  readonly url: string;
  /** The API server's certificate chain, as PEM. */
  ca = '';
  /** Path of the admin's kubeconfig. */
  kubeconfig = '';
  /** The admin's client. */
  api!: ApiClient;
  etcdUrl = '';

  private readonly options: ControlPlaneOptions;
  private readonly tokens: Map<string, string>;
  private readonly daemons: Daemon[] = [];
  private readonly cleanups: (() => unknown)[] = [];
  private apiServer?: Daemon;

  constructor(options: ControlPlaneOptions, port: number) {
    this.options = options;
    this.url = `https://127.0.0.1:${port}`;
    this.tokens = new Map(['admin', 'nobody', ...(options.users ?? [])].map((user) => [user, randomUUID()]));
  }

  async start(): Promise<void> {
    this.writeCredentials();
    await this.startEtcd();
    await this.startApiServer();
    this.kubeconfig = this.kubeconfigForUser('admin');
    const args = [`--kubeconfig=${this.kubeconfig}`, ...COMPONENT_ARGS];
    if (this.options.scheduler) this.spawn(tool('kube-scheduler'), args);
    if (this.options.controllerManager) {
      const only = this.options.controllers?.concat('serviceaccount-controller').join();
      const manager = this.spawn(tool('kube-controller-manager'), [
        ...args,
        `--controllers=${only ?? CONTROLLERS}`,
        ...(this.options.controllerManagerArgs ?? []),
      ]);
      const firstAccount = '/api/v1/namespaces/default/serviceaccounts/default';
      await waitFor('the controller manager', () => this.api.get(firstAccount), { giveUp: manager.whyDead });
    }
  }

  /** Runs `cleanup` at `stop`, before the control plane goes. */
  onStop(cleanup: () => unknown): void {
    this.cleanups.push(cleanup);
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.cleanups.splice(0).map(async (cleanup) => cleanup()));
    this.api?.close();
    await Promise.all(this.daemons.map((daemon) => daemon.stop()));
    removeDir(this.dir);
  }

  async stopApiServer(): Promise<void> {
    await this.apiServer?.stop();
  }

  /** Same port, certificate and data each time. */
  async startApiServer(): Promise<void> {
    const binary = tool(this.options.version === '1.29' ? 'kube-apiserver-1.29' : 'kube-apiserver');
    this.apiServer = this.spawn(binary, this.apiServerArgs());
    const giveUp = this.apiServer.whyDead;
    const readChain = (): string => readFileSync(this.file('apiserver.crt'), 'utf8');
    this.ca = await waitFor("the API server's certificate", readChain, { giveUp });
    this.api ??= this.clientFor(this.tokenOf('admin'));
    await waitFor('the API server', async () => (await this.api.request('GET', '/readyz')).ok, { giveUp });
    await waitFor('the default namespace', () => this.api.get('/api/v1/namespaces/default'), { giveUp });
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  clientFor(token: string): ApiClient {
    return new ApiClient(this.url, this.ca, token);
  }

  kubeconfigForUser(user: string, namespace?: string): string {
    return this.kubeconfigForToken(this.tokenOf(user), namespace);
  }

  /** Writes a kubeconfig whose one context is named `test`, and returns its path. */
  kubeconfigForToken(token: string, namespace?: string): string {
    const cluster = { server: this.url, 'certificate-authority-data': Buffer.from(this.ca).toString('base64') };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
      'current-context': 'test',
    };
    return this.write(`kubeconfig-${randomUUID()}`, JSON.stringify(config));
  }

  async serviceAccountToken(namespace: string, name: string): Promise<string> {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    const { ok, body, text } = await this.api.request('POST', path, { spec: {} });
    if (!ok) throw new Error(`No token for ${namespace}/${name}: ${text}`);
    return body.status.token;
  }

  kubectl(args: string[], options?: ClientOptions): Promise<RunResult> {
    return this.runClient(tool('kubectl'), args, options);
  }

  /** The real `kubectl drain`, left running. It stops with the control plane. */
  drain(node: string, ...flags: string[]): Daemon {
    const kubectl = new Daemon(tool('kubectl'), ['drain', node, ...flags], { env: this.clientEnv() });
    this.onStop(() => kubectl.stop());
    return kubectl;
  }

  helm(major: 3 | 4, args: string[], options?: ClientOptions): Promise<RunResult> {
    return this.runClient(tool(`helm${major}`), args, options);
  }

  auditEvents(): KubeObject[] {
    const completeLines = readFileSync(this.file('audit.log'), 'utf8').split('\n').slice(0, -1);
    return completeLines.map((line) => JSON.parse(line));
  }

  private runClient(binary: string, args: string[], { allowFailure, env, ...options }: ClientOptions = {}) {
    return (allowFailure ? run : runOk)(binary, args, { ...options, env: { ...this.clientEnv(), ...env } });
  }

  /** Clients see only this cluster, and keep their caches and settings out of the user's home. */
  private clientEnv(): Record<string, string> {
    return {
      KUBECONFIG: this.kubeconfig,
      KUBECACHEDIR: this.file('kube-cache'),
      KUBERC: 'off',
      HELM_CACHE_HOME: this.file('helm-cache'),
      HELM_CONFIG_HOME: this.file('helm-config'),
      HELM_DATA_HOME: this.file('helm-data'),
    };
  }

  private async startEtcd(): Promise<void> {
    this.etcdUrl = `http://127.0.0.1:${await freePort()}`;
    const peerUrl = `http://127.0.0.1:${await freePort()}`;
    const etcd = this.spawn(tool('etcd'), [
      `--data-dir=${this.file('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
      '--log-level=error',
    ]);
    await waitFor('etcd', async () => (await fetch(`${this.etcdUrl}/health`)).ok, { giveUp: etcd.whyDead });
  }

  private apiServerArgs(): string[] {
    const { mutatingAdmissionPolicy, auditLog, apiServerArgs = [] } = this.options;
    return [
      `--etcd-servers=${this.etcdUrl}`,
      `--secure-port=${new URL(this.url).port}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--cert-dir=${this.dir}`,
      `--token-auth-file=${this.file('tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${this.file('accounts.key')}`,
      `--service-account-signing-key-file=${this.file('accounts.key')}`,
      '--service-cluster-ip-range=10.96.0.0/16',
      '--allow-privileged',
      // Pods need no ServiceAccount to exist, and new nodes get no taint that only a kubelet's report would lift.
      '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition',
      ...(mutatingAdmissionPolicy
        ? ['--feature-gates=MutatingAdmissionPolicy=true', '--runtime-config=admissionregistration.k8s.io/v1beta1=true']
        : []),
      ...(auditLog
        ? [`--audit-policy-file=${this.file('audit-policy.json')}`, `--audit-log-path=${this.file('audit.log')}`]
        : []),
      ...apiServerArgs,
    ];
  }

  private writeCredentials(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    this.write('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }).toString());
    const rows = [...this.tokens].map(
      ([user, token]) => `${token},${user},${user}${user === 'admin' ? ',system:masters' : ''}\n`,
    );
    this.write('tokens.csv', rows.join(''));
    this.write('audit-policy.json', JSON.stringify(AUDIT_POLICY));
  }

  private tokenOf(user: string): string {
    const token = this.tokens.get(user);
    if (!token) throw new Error(`Unknown user ${user}: name it in startControlPlane({ users })`);
    return token;
  }

  private spawn(binary: string, args: string[]): Daemon {
    // Go's collector takes much of a control plane's CPU time; memory is the cheaper of the two here.
    const daemon = new Daemon(binary, args, { env: { GOGC: '300' } });
    this.daemons.push(daemon);
    return daemon;
  }

  private file(name: string): string {
    return join(this.dir, name);
  }

  private write(name: string, content: string): string {
    writeFileSync(this.file(name), content, { mode: 0o600 });
    return this.file(name);
  }
}
