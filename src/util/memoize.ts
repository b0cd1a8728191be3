type Cache<Key, Value> = { get(key: Key): Value | undefined; set(key: Key, value: Value): Cache<Key, Value> };

export function memoize<Key, Value>(compute: (key: Key) => Value, cache: Cache<Key, Value> = new Map()) {
  return (key: Key): Value => cache.get(key) ?? (cache.set(key, compute(key)).get(key) as Value);
}

/** Holds each key weakly. A key must not be mutated. */
export function memoizeByIdentity<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  return memoize(compute, new WeakMap<Key, Value>());
}
