/** Finds the real programs that tests need, and installs missing ones from conda-forge into `.tools`. */
import { spawnSync } from 'node:child_process';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { TOOLS_DIR } from './paths.ts';

/** Folder under `.tools`, and what conda-forge installs there. */
const ENVIRONMENTS = {
  actionlint: ['actionlint', 'shellcheck'],
  'pre-commit': ['pre-commit>=4.7'],
  etcd: ['etcd'],
  'kubernetes-1.34': ['kubernetes-server=1.34', 'kubernetes-client=1.34'],
  'kubernetes-1.29': ['kubernetes-server=1.29'],
  'helm-3': ['kubernetes-helm=3'],
  'helm-4': ['kubernetes-helm=4'],
  kustomize: ['kustomize'],
  flux: ['flux=2'],
  helmfile: ['helmfile=1'],
  'node-24': ['nodejs=24'],
  opentofu: ['opentofu', 'terraform-provider-kubernetes', 'terraform-provider-helm'],
  wrk: ['wrk'],
};

interface Tool {
  binary: string;
  environment: keyof typeof ENVIRONMENTS;
  versionArgs: string[];
  /** What a copy that we did not install must print to be used. */
  fits: RegExp;
}

const row = (binary: string, environment: Tool['environment'], versionArgs: string, fits: RegExp): Tool => ({
  binary,
  environment,
  versionArgs: versionArgs.split(' '),
  fits,
});

const TOOLS = {
  actionlint: row('actionlint', 'actionlint', '--version', /^v?1\.([7-9]|\d\d)\./),
  shellcheck: row('shellcheck', 'actionlint', '--version', /version: 0\.(9|\d\d)\./),
  'pre-commit': row('pre-commit', 'pre-commit', '--version', /^pre-commit 4\.([7-9]|\d\d)\./),
  etcd: row('etcd', 'etcd', '--version', /Version: 3\.([5-9]|\d\d)\./),
  'kube-apiserver': row('kube-apiserver', 'kubernetes-1.34', '--version', /v1\.34\./),
  'kube-controller-manager': row('kube-controller-manager', 'kubernetes-1.34', '--version', /v1\.34\./),
  'kube-scheduler': row('kube-scheduler', 'kubernetes-1.34', '--version', /v1\.34\./),
  kubectl: row('kubectl', 'kubernetes-1.34', 'version --client', /Client Version: v1\.34\./),
  'kube-apiserver-1.29': row('kube-apiserver', 'kubernetes-1.29', '--version', /v1\.29\./),
  helm3: row('helm', 'helm-3', 'version --short', /^v3\./),
  helm4: row('helm', 'helm-4', 'version --short', /^v4\./),
  kustomize: row('kustomize', 'kustomize', 'version', /^v?5\./),
  flux: row('flux', 'flux', '--version', /version v?2\./),
  helmfile: row('helmfile', 'helmfile', '--version', /version v?1\./),
  node24: row('node', 'node-24', '--version', /^v24\./),
  tofu: row('tofu', 'opentofu', 'version', /^OpenTofu v1\./),
  wrk: row('wrk', 'wrk', '--version', /^wrk /),
};

export type ToolName = keyof typeof TOOLS | 'chromium' | 'promtool';
/** Only a benchmark needs wrk, and installs it when it runs. */
export const INSTALLABLE_TOOLS = Object.keys(TOOLS).filter((name) => name !== 'wrk') as ToolName[];
export const CONTROL_PLANE_TOOLS: ToolName[] = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
];

const found = new Map<ToolName, string | undefined>();

/** The program's path, or `undefined` when it can be neither found nor installed. */
export function findTool(name: ToolName): string | undefined {
  if (!found.has(name)) found.set(name, search(name));
  return found.get(name);
}

function search(name: ToolName): string | undefined {
  if (name === 'chromium') return findChromium();
  return name === 'promtool' ? findPromtool() : locate(TOOLS[name]);
}

/** The program's path. Throws when it cannot be had. */
export function tool(name: ToolName): string {
  const path = findTool(name);
  if (!path) throw new Error(howToGet([name]));
  return path;
}

export function howToGet(names: ToolName[]): string {
  if (names.includes('promtool')) return `Missing: ${names.join(', ')}. Put promtool on PATH, or run apt-get update.`;
  const advice = names.includes('chromium')
    ? 'Put Chromium on PATH, or set STEADYROLL_CHROMIUM to its path.'
    : 'Put a fitting version on PATH or in KUBEBUILDER_ASSETS, or install micromamba so that it can be fetched.';
  return `Missing: ${names.join(', ')}. ${advice}`;
}

function onPath(...binaries: string[]): string[] {
  const dirs = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return binaries.flatMap((binary) => dirs.map((dir) => join(dir, binary))).filter((path) => existsSync(path));
}

function findChromium(): string | undefined {
  const chosen = process.env.STEADYROLL_CHROMIUM;
  if (chosen) return existsSync(chosen) ? chosen : undefined;
  return onPath('chromium', 'chromium-browser', 'google-chrome')[0];
}

/** conda-forge's Prometheus has none. Debian's is only unpacked, since installing it would start a server. */
function findPromtool(): string | undefined {
  const prefix = join(TOOLS_DIR, 'promtool');
  const unpack = (): boolean => {
    mkdirSync(prefix);
    // Later releases give it a package of its own.
    const script = '(apt-get download promtool || apt-get download prometheus) && dpkg-deb -x ./*.deb . && rm ./*.deb';
    return spawnSync('sh', ['-c', script], { cwd: prefix }).status === 0;
  };
  return onPath('promtool')[0] ?? (installOnce(prefix, unpack) ? join(prefix, 'usr', 'bin', 'promtool') : undefined);
}

function locate({ binary, environment, versionArgs, fits }: Tool): string | undefined {
  const isFitting = (path: string): boolean =>
    fits.test(spawnSync(path, versionArgs, { encoding: 'utf8' }).stdout ?? '');
  const assets = process.env.KUBEBUILDER_ASSETS;
  if (assets && isFitting(join(assets, binary))) return join(assets, binary);

  const prefix = join(TOOLS_DIR, environment);
  const ours = join(prefix, 'bin', binary);
  if (isInstalled(prefix)) return ours;
  return onPath(binary).find(isFitting) ?? (install(prefix, ENVIRONMENTS[environment]) ? ours : undefined);
}

/** Written last, so that an interrupted install is made again. */
const markerOf = (prefix: string): string => join(prefix, '.installed');
const isInstalled = (prefix: string): boolean => existsSync(markerOf(prefix));

function install(prefix: string, packages: string[]): boolean {
  const [installer] = onPath('micromamba', 'mamba', 'conda');
  if (!installer) return false;
  return installOnce(prefix, () => {
    process.stderr.write(`Installing ${packages.join(' ')} from conda-forge into ${prefix}\n`);
    const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
    const { status, stderr } = spawnSync(installer, args, { encoding: 'utf8' });
    if (status !== 0) process.stderr.write(stderr);
    return status === 0;
  });
}

/** Unless the folder `prefix` is complete, has `make` make it anew. Returns whether it is complete now. */
export function installOnce(prefix: string, make: () => boolean): boolean {
  return withLock(`${prefix}.lock`, () => {
    if (isInstalled(prefix)) return true;
    rmSync(prefix, { recursive: true, force: true });
    if (make()) writeFileSync(markerOf(prefix), '');
    return isInstalled(prefix);
  });
}

/** Test workers start together. The lock is linked into place, so it never exists without its holder's pid. */
function withLock<T>(lock: string, action: () => T): T {
  const claim = `${lock}.${process.pid}`;
  mkdirSync(dirname(lock), { recursive: true });
  writeFileSync(claim, String(process.pid));
  while (!tryLink(claim, lock)) {
    if (holderIsDead(lock)) rmSync(lock, { force: true });
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 250);
  }
  try {
    return action();
  } finally {
    for (const path of [lock, claim]) rmSync(path, { force: true });
  }
}

function tryLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

function holderIsDead(lock: string): boolean {
  try {
    process.kill(Number(readFileSync(lock, 'utf8')), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
