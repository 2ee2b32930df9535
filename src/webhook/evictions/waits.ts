/** Since when each pod's client has been kept waiting. It bounds a wait that no mark on the pod does. */

export interface Wait {
  /** In milliseconds. */
  readonly since: number;
  askedAt: number;
  /** The pod's `holdSeconds` and `handBackSeconds`, or the policy's longest while those are not known. */
  limits: { readonly holdSeconds: number; readonly handBackSeconds: number };
}

const MAX_WAITS = 10_000;

export class Waits {
  readonly #waits = new Map<string, Wait>();

  /** A client that comes back after `handBackSeconds` has begun another drain. */
  find(key: string, now: number): Wait | undefined {
    const wait = this.#waits.get(key);
    if (!wait || now - wait.askedAt > wait.limits.handBackSeconds * 1000) return undefined;
    wait.askedAt = now;
    return wait;
  }

  note(key: string, limits: Wait['limits'], now: number): Wait {
    const wait = { since: this.find(key, now)?.since ?? now, askedAt: now, limits };
    this.#waits.delete(key);
    for (const oldest of this.#waits.keys()) {
      if (this.#waits.size < MAX_WAITS) break;
      this.#waits.delete(oldest);
    }
    this.#waits.set(key, wait);
    return wait;
  }
}
