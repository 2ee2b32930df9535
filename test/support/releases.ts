/** Earlier releases, built from git history into `.tools`. */
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, TOOLS_DIR } from './paths.ts';
import { removeDir } from './scratch.ts';
import { installOnce } from './tools.ts';

/** The commit of every release that this build must be able to replace. A new release is added here. */
export const RELEASES = ['4411e84', '8785b6a'];

export interface Release {
  /** Its source tree. */
  dir: string;
  program: string;
  chart: string;
}

/** What to do about the releases that this clone lacks. Undefined when it has them all. */
export function whyNoReleases(): string | undefined {
  const isMissing = (commit: string): boolean =>
    spawnSync('git', ['cat-file', '-e', `${commit}^{commit}`], { cwd: ROOT }).status !== 0;
  const missing = RELEASES.filter(isMissing);
  if (missing.length === 0) return undefined;
  return `The git history here lacks ${missing.join(', ')}. Use a full clone, or run: git fetch --unshallow`;
}

/** Built on first use, with the libraries of its own lockfile. */
export function builtRelease(commit: string): Release {
  const dir = join(TOOLS_DIR, `release-${commit}`);
  installOnce(dir, () => {
    process.stderr.write(`Building release ${commit} into ${dir}\n`);
    mkdirSync(dir);
    const input = execFileSync('git', ['archive', commit], { cwd: ROOT, maxBuffer: Number.POSITIVE_INFINITY });
    execFileSync('tar', ['-xf', '-'], { cwd: dir, input });
    const flags = ['--include=dev', '--ignore-scripts', '--prefer-offline', '--no-audit', '--no-fund'];
    execFileSync('npm', ['ci', ...flags], { cwd: dir });
    execFileSync('npm', ['run', 'build'], { cwd: dir });
    // The bundle needs none of them.
    removeDir(join(dir, 'node_modules'));
    return true;
  });
  return { dir, program: join(dir, 'dist', 'steadyroll.js'), chart: join(dir, 'charts', 'steadyroll') };
}
