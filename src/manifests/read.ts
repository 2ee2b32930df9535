/** Reads files, folders and standard input into Kubernetes objects. A bad file is a problem in its result, never a throw. */
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { describeSystemError } from '../terminal/text.ts';
import { decode, type Encoding, NOT_TEXT } from '../workload/file-text.ts';
import { findFiles, STDIN_PATH } from './files.ts';
import { FILE_TOO_LARGE, LIMITS } from './kubectl-yaml.ts';
import { type ParsedManifests, parseManifests } from './manifest.ts';

export const STDIN_NAME = '<stdin>';

export interface ManifestFile extends ParsedManifests {
  /** The path as the user gave it, or `<stdin>`. */
  readonly name: string;
  /** Without a byte order mark. */
  readonly text: string;
  readonly encoding: Encoding;
  /** For input that is too large or is not text, where `text` is empty: gives all of its bytes, once. */
  readonly unread?: () => AsyncIterable<Buffer> | Iterable<Buffer>;
}

/** One file at a time. No path at all means standard input, as does `-`. */
export async function* readManifests(
  paths: readonly string[],
  stdin: () => Readable = () => process.stdin,
): AsyncGenerator<ManifestFile> {
  for (const { path, error } of findFiles(paths.length > 0 ? paths : [STDIN_PATH])) {
    if (error) yield refused(path, describeSystemError(error));
    else if (path === STDIN_PATH) yield await readStream(STDIN_NAME, stdin()).catch(unreadable(STDIN_NAME));
    else yield await readPath(path).catch(unreadable(path));
  }
}

export function manifestFileOf(name: string, bytes: Buffer): ManifestFile {
  const decoded = decode(bytes);
  if (!decoded) return refused(name, NOT_TEXT, () => [bytes]);
  return { name, ...decoded, ...parseManifests(decoded.text, name) };
}

async function readPath(path: string): Promise<ManifestFile> {
  const stats = await stat(path);
  if (!stats.isFile()) return readStream(path, createReadStream(path));
  if (stats.size > LIMITS.fileBytes) return refused(path, FILE_TOO_LARGE, () => createReadStream(path));
  return manifestFileOf(path, await readFile(path));
}

async function readStream(name: string, stream: Readable): Promise<ManifestFile> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > LIMITS.fileBytes) break;
  }
  if (size <= LIMITS.fileBytes) return manifestFileOf(name, Buffer.concat(chunks));
  return refused(name, FILE_TOO_LARGE, async function* () {
    yield* chunks;
    yield* stream;
  });
}

function unreadable(name: string): (error: NodeJS.ErrnoException) => ManifestFile {
  return (error) => {
    if (error.errno === undefined) throw error;
    return refused(name, `cannot be read: ${describeSystemError(error)}`);
  };
}

function refused(name: string, message: string, unread?: ManifestFile['unread']): ManifestFile {
  return { name, text: '', encoding: null, documents: [], objects: [], problems: [{ file: name, message }], unread };
}
