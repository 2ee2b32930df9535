import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../test/support/index.ts';

const DOCKERFILE = readFileSync(join(ROOT, 'Dockerfile'), 'utf8');

function settingOf(name: string): string {
  const value = new RegExp(`^ENV ${name}=(\\S+)$`, 'm').exec(DOCKERFILE)?.[1];
  if (!value) throw new Error(`The Dockerfile has no line \`ENV ${name}=...\` to start the program with.`);
  return value;
}

/** What the image sets that bears on memory. */
export const IMAGE_ENV = { NODE_OPTIONS: settingOf('NODE_OPTIONS'), MALLOC_ARENA_MAX: settingOf('MALLOC_ARENA_MAX') };
