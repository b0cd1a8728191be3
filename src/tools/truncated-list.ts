/** Formats the first `limit` items, followed by an entry with the omitted count and `advice`. */
export function formatTruncatedList<T>(
  items: T[],
  limit: number,
  format: (item: T) => string,
  advice?: string,
): string[] {
  const shown = items.slice(0, limit).map((item) => format(item));
  if (items.length <= limit) return shown;
  return [...shown, `and ${items.length - limit} more${advice ? `. ${advice}` : ""}`];
}
