/** A drain evicts all of a node's pods at once, and most of what is read for them is the same. */

interface Flight {
  readonly current: Promise<unknown>;
  next?: Promise<unknown>;
}

export class SharedReads {
  readonly #flights = new Map<string, Flight>();

  /** The answer is never older than the call: whoever comes during a read shares the next one. */
  read<Value>(key: string, load: () => Promise<Value>): Promise<Value> {
    const flight = this.#flights.get(key);
    if (!flight) return this.#start(key, load);
    const again = (): Promise<Value> => this.#start(key, load);
    flight.next ??= flight.current.then(again, again);
    return flight.next as Promise<Value>;
  }

  #start<Value>(key: string, load: () => Promise<Value>): Promise<Value> {
    const flight: Flight = { current: load() };
    this.#flights.set(key, flight);
    const end = (): void => void (flight.next || this.#flights.delete(key));
    flight.current.then(end, end);
    return flight.current as Promise<Value>;
  }
}
