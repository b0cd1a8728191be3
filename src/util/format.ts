/** "1 line", "2 lines". */
export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}

export function formatDollars(cost: number | null): string {
  return cost === null ? "unknown" : `$${cost > 0 && cost < 0.1 ? cost.toPrecision(2) : cost.toFixed(2)}`;
}

/** Like `formatDollars`, for output that has no "cost" label. */
export const formatCostLabel = (cost: number | null): string => (cost === null ? "cost unknown" : formatDollars(cost));

/** An empty `text` stays empty. */
export const ensureNewline = (text: string): string => text.replace(/(?<=[^\n])$/, "\n");

export const escapeRegExp = (text: string): string => text.replace(/\W/g, "\\$&");

export const escapeGlob = (text: string): string => text.replace(/[\\*?[]/g, "\\$&");
