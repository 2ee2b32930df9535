/** Shares the guard's time among namespaces, so that one which is busy or slow holds up no other. */
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

/** It must not reject. */
type Task = () => Promise<void>;

/** Each namespace's tasks run one after another, and the namespaces side by side. */
export class Lanes {
  readonly #lanes = new Map<string, Map<string, Task>>();

  /** A task that still waits under the same key is replaced, and keeps its place. */
  add(namespace: string, key: string, task: Task): void {
    const running = this.#lanes.get(namespace);
    if (running) running.set(key, task);
    else void this.#run(namespace, new Map([[key, task]]));
  }

  waiting(namespace: string): number {
    return this.#lanes.get(namespace)?.size ?? 0;
  }

  async #run(namespace: string, lane: Map<string, Task>): Promise<void> {
    this.#lanes.set(namespace, lane);
    for (const [key, task] of lane) {
      lane.delete(key);
      await task();
      await nextTurn();
    }
    this.#lanes.delete(namespace);
  }
}

/** Returns a function that waits for the caller's turn. A lane waits for one at a time, so the turns go round. */
export function throttle(perSecond: number): () => Promise<void> {
  let next = 0;
  return async () => {
    const now = performance.now();
    const wait = Math.max(next - now, 0);
    next = now + wait + 1000 / perSecond;
    await sleep(wait);
  };
}
