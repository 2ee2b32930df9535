/** Sibling pods have equal labels and needs. Keeping one copy of each halves a large cluster's memory. */

/** Far above any real pod's. More is not kept, so that a few huge pods cannot fill the memory. */
const MAX_CHARACTERS = 16_384;
const MAX_REMEMBERED = 2048;
const remembered = new Map<string, object>();

/** An earlier value that equals this one, or else this one. Undefined where it is too large. */
export function shared<Value extends object>(value: Value): Value | undefined {
  const key = JSON.stringify(value);
  if (key.length > MAX_CHARACTERS) return undefined;
  const earlier = remembered.get(key);
  if (earlier) return earlier as Value;
  if (remembered.size >= MAX_REMEMBERED) remembered.clear();
  remembered.set(key, value);
  return value;
}
