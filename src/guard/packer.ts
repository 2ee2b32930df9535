/** Keeps whole workloads compressed, so that a change of policy or facts needs no request. */
import { deflateRawSync, inflateRawSync, type ZlibOptions } from 'node:zlib';
import type { KubeObject } from '../workload/types.ts';

/** Several times the largest workload of real charts. */
const MAX_PACKED_BYTES = 32_768;
/** zlib keeps its last chunk until V8's next full collection, and the default of 16 kB adds up. */
const CHUNK_BYTES = 512;
/** zlib looks no further back. */
const DICTIONARY_BYTES = 32_768;

export class Packer {
  /** Most of a stored workload is field names and defaults, so the first one is the dictionary for all. */
  #options: ZlibOptions | undefined;

  /** Text, since a small Buffer would keep the whole chunk that it was cut from. Undefined for a very large object. */
  pack(object: KubeObject): string | undefined {
    const json = JSON.stringify(object);
    this.#options ??= { chunkSize: CHUNK_BYTES, dictionary: Buffer.from(json.slice(0, DICTIONARY_BYTES)) };
    const bytes = deflateRawSync(json, this.#options);
    return bytes.length > MAX_PACKED_BYTES ? undefined : bytes.toString('latin1');
  }

  unpack(packed: string): KubeObject {
    return JSON.parse(inflateRawSync(Buffer.from(packed, 'latin1'), this.#options).toString());
  }
}
