import type { ApiClient, KubeObject } from '../test/support/index.ts';

/** Every change to a collection, in order. It throws sooner than miss one, since a trial counts on seeing each. */
export async function follow(
  api: ApiClient,
  path: string,
  signal: AbortSignal,
  onChange: (object: KubeObject, isGone: boolean) => void,
): Promise<void> {
  // The API server ends a watch that falls behind. The next goes on from there.
  let version = 0;
  while (!signal.aborted) {
    for await (const { type, object } of api.watch(path, signal, version)) {
      version = Math.max(version, Number(object.metadata.resourceVersion));
      onChange(object, type === 'DELETED');
    }
  }
}
