/** Since when each pod's client has been kept waiting. It bounds a wait that no mark on the pod does. */

export interface Wait {
  /** In milliseconds. */
  readonly since: number;
  askedAt: number;
  /** How many waits for this pod came before, and were given up. */
  readonly abandoned: number;
  /** The pod's `holdSeconds` and `handBackSeconds`, or the policy's longest while those are not known. */
  limits: { readonly holdSeconds: number; readonly handBackSeconds: number };
}

/** A client that never comes back in time would otherwise start a new hold with each try, and never get its eviction. */
const MAX_ABANDONED = 3;
const MAX_WAITS = 10_000;

export class Waits {
  readonly #waits = new Map<string, Wait>();

  /** A client that comes back after `handBackSeconds` has begun another drain. */
  find(key: string, now: number): Wait | undefined {
    const wait = this.#waits.get(key);
    if (!wait) return undefined;
    if (now - wait.askedAt > wait.limits.handBackSeconds * 1000) {
      return wait.abandoned + 1 >= MAX_ABANDONED ? { ...wait, since: 0 } : undefined;
    }
    wait.askedAt = now;
    return wait;
  }

  note(key: string, limits: Wait['limits'], now: number): Wait {
    const [earlier, current] = [this.#waits.get(key), this.find(key, now)];
    const abandoned = earlier ? earlier.abandoned + Number(!current) : 0;
    const wait = { since: current?.since ?? now, askedAt: now, limits, abandoned };
    this.#waits.delete(key);
    for (const oldest of this.#waits.keys()) {
      if (this.#waits.size < MAX_WAITS) break;
      this.#waits.delete(oldest);
    }
    this.#waits.set(key, wait);
    return wait;
  }
}
