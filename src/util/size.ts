/**
 * Whether `value` is larger than `maxSize` when shared references are expanded. A value counts 1, plus the length of
 * its string or keys. Takes O(`maxSize`) time at most, also for circular values.
 */
export function exceedsExpandedSize(value: unknown, maxSize: number): boolean {
  const pending = [value];
  let size = 0;
  while (pending.length > 0 && size <= maxSize) {
    const item = pending.pop();
    if (typeof item === "string") size += item.length;
    else if (ArrayBuffer.isView(item)) size += item.byteLength;
    else if (typeof item === "object" && item !== null) {
      const isList = Symbol.iterator in item;
      if (!isList) for (const key of Object.keys(item)) size += key.length;
      for (const child of isList ? (item as Iterable<unknown>) : Object.values(item)) {
        pending.push(child);
        size++;
      }
    }
  }
  return size > maxSize;
}
