/** Overlays that are not in the input, but in the same git work tree. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { runCli, tempDir } from '../../support/index.ts';
import { PLAIN } from './samples.ts';

const PATCH = '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {strategy: {type: Recreate}}}';
const GIT = { '.git/HEAD': 'ref: refs/heads/main\n' };
const BASE = { 'base/web.yaml': PLAIN, 'base/kustomization.yaml': 'resources: [web.yaml]' };
const overlay = (folder: string, base: string, patch = PATCH) => ({
  [`${folder}/kustomization.yaml`]: `resources: [${base}]\npatches: [{path: change.yaml}]`,
  [`${folder}/change.yaml`]: patch,
});
const PROD = overlay('envs/prod', '../../base');
const PATCHES = `patches: [{target: {kind: Deployment}, patch: '${PATCH}'}]`;
const FLUX = `apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: ./base, ${PATCHES}}`;
const ARGO = `apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {source: {path: base, kustomize: {${PATCHES}}}}`;
const YTT = '#@overlay/match by=overlay.subset({"kind": "Deployment"})\n---\nspec: {}\n';

async function fix(files: Record<string, string>, input = 'base/', from = '.') {
  const top = tempDir({ ...BASE, ...files });
  const { code, stderr } = await runCli(['fix', '--write', input], { cwd: join(top, from) });
  expect(code, stderr).toBe(0);
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(top, name), 'utf8')).toBe(text);
  return { stderr, isEdited: readFileSync(join(top, 'base/web.yaml'), 'utf8') !== PLAIN };
}

describe.concurrent('fix on a base alone', () => {
  it.each([
    ['an overlay', { ...GIT, ...PROD }, 'envs/prod/kustomization.yaml patches it'],
    ['an overlay in a linked work tree', { '.git': 'gitdir: ../main', ...PROD }, 'envs/prod/kustomization.yaml'],
    ['an overlay in a hidden folder', { ...GIT, ...overlay('.deploy', '../base') }, '.deploy/kustomization.yaml'],
    ['Flux', { ...GIT, 'clusters/web.yaml': FLUX }, 'clusters/web.yaml patches it'],
    ['Argo CD', { ...GIT, 'apps/web.yaml': ARGO }, 'apps/web.yaml patches it'],
    ['ytt', { ...GIT, 'envs/prod.yaml': YTT }, 'a ytt overlay in envs/prod.yaml'],
  ])('leaves alone what %s patches', async (_title, files, reason) => {
    expect(await fix(files)).toEqual({ isEdited: false, stderr: expect.stringContaining(`left alone: ${reason}`) });
  });

  it('leaves alone what a component of Flux patches', async () => {
    const flux = FLUX.replace(PATCHES, 'components: [../recreate]');
    const files = { ...GIT, 'clusters/web.yaml': flux, 'recreate/kustomization.yaml': `kind: Component\n${PATCHES}` };
    expect(await fix(files)).toEqual({
      isEdited: false,
      stderr: expect.stringContaining('recreate/kustomization.yaml patches it'),
    });
  });

  it('leaves alone a patch whose base is not in the input', async () => {
    const files = { ...GIT, ...overlay('prod', '../base', PLAIN) };
    const { stderr } = await fix(files, 'prod/change.yaml');
    expect(stderr).toContain('left alone: prod/kustomization.yaml uses it as a patch');
  });

  it('finds the overlay from inside the base, for one file', async () => {
    expect(await fix({ ...GIT, ...PROD }, 'web.yaml', 'base')).toEqual({
      isEdited: false,
      stderr: expect.stringContaining('../envs/prod/kustomization.yaml patches it'),
    });
  });

  it.each([
    ['the overlay patches another workload', { ...GIT, ...overlay('prod', '../base', PATCH.replace('web', 'api')) }],
    ['the overlay has another base', { ...GIT, 'other/web.yaml': PLAIN, ...overlay('prod', '../other/web.yaml') }],
    ['a file elsewhere is broken', { ...GIT, 'prod/kustomization.yaml': 'resources: [' }],
    ['the overlay is outside the work tree', { 'base/.git': 'gitdir: ../main', ...PROD }],
  ])('edits it when %s', async (_title, files) => {
    expect(await fix(files)).toEqual({ isEdited: true, stderr: expect.stringContaining('Changed 1 of 1 workload,') });
  });
});

it('audit gives such a base no verdict', async () => {
  const { stdout } = await runCli(['audit', '--format', 'json', 'base'], {
    cwd: tempDir({ ...GIT, ...BASE, ...PROD }),
  });
  expect(JSON.parse(stdout)).toMatchObject({
    workloads: [],
    gaps: [{ reason: 'skipped', message: expect.stringContaining('envs/prod/kustomization.yaml patches it') }],
  });
});
