/**
 * The trials' clock. One beat is an edit of an empty workload of each kind, seen by its controller. Controllers work in
 * order, so what has not changed for a whole beat is at rest, however busy the machine is.
 */
import { type ApiClient, type KubeObject, sleep, waitFor, workload } from '../test/support/index.ts';

export const HEARTBEAT_NAMESPACE = 'default';
const KINDS = ['Deployment', 'ReplicaSet', 'DaemonSet', 'StatefulSet'];
const SHORTEST_BEAT_MS = 200;

function emptyWorkload(kind: string): KubeObject {
  const options = {
    name: kind.toLowerCase(),
    namespace: HEARTBEAT_NAMESPACE,
    replicas: 0,
    pod: { nodeSelector: { pool: 'none' } },
    // It then makes no ReplicaSet.
    spec: kind === 'Deployment' ? { paused: true } : {},
  };
  return { ...workload(kind === 'DaemonSet' ? kind : 'Deployment', options), kind };
}

export class Heartbeat {
  /** How many beats have begun. */
  count = 0;
  readonly #api: ApiClient;
  readonly #workloads = KINDS.map(emptyWorkload);
  readonly #observed = new Map<string, number>();

  constructor(api: ApiClient) {
    this.#api = api;
  }

  async start(): Promise<void> {
    await Promise.all(this.#workloads.map((each) => this.#api.create(each)));
  }

  note({ kind, status }: KubeObject): void {
    this.#observed.set(kind, status?.observedGeneration);
  }

  async beat(): Promise<void> {
    const patch = { spec: { minReadySeconds: ++this.count % 2 } };
    const roundTrip = async (each: KubeObject): Promise<void> => {
      const { generation } = (await this.#api.patch(each, patch, { type: 'merge' })).metadata;
      await waitFor(`the ${each.kind} controller`, () => this.#observed.get(each.kind) === generation, {
        intervalMs: 20,
      });
    };
    await Promise.all([sleep(SHORTEST_BEAT_MS), ...this.#workloads.map(roundTrip)]);
  }
}
