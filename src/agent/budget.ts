import type { Termination, Totals } from "../events/events.ts";
import type { Reply } from "../model/types.ts";

/** The rate at which a call with no known price counts against a cost limit. */
const UNPRICED_TOKENS_PER_DOLLAR = 1_000_000;
/** The weight of a cached token in that count. Providers charge a twentieth to a tenth of the input price. */
const UNPRICED_CACHE_READ_WEIGHT = 0.1;

/** Tracks spending against a limit. Attempts may share a budget, and a batch's budget is the parent of its runs'. */
export class Budget {
  readonly totals: Totals = { calls: 0, usage: { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 }, cost: 0 };
  readonly #maxDollars: number;
  readonly #parent?: Budget;
  readonly #limitKind: "run_cost" | "batch_cost";
  #spentDollars = 0;

  /** A `maxDollars` of 0 means no limit. */
  constructor(maxDollars: number, parent?: Budget, limit: "run_cost" | "batch_cost" = "run_cost") {
    this.#limitKind = limit;
    this.#maxDollars = maxDollars;
    this.#parent = parent;
  }

  /** The dollars remaining in this budget and all its ancestors. */
  get remainingDollars(): number {
    const remaining = this.#maxDollars === 0 ? Number.POSITIVE_INFINITY : this.#maxDollars - this.#spentDollars;
    return Math.min(remaining, this.#parent?.remainingDollars ?? remaining);
  }

  charge(reply: Pick<Reply, "usage" | "cost">): void {
    this.chargeLocally(reply);
    this.#parent?.charge(reply);
  }

  /** Counts `reply` in this budget only, for a call that its ancestors have already counted. */
  chargeLocally(reply: Pick<Reply, "usage" | "cost">): void {
    const { totals } = this;
    totals.calls++;
    for (const kind of ["input", "cacheRead", "cacheWrite", "output"] as const) totals.usage[kind] += reply.usage[kind];
    totals.cost = totals.cost === null || reply.cost === null ? null : totals.cost + reply.cost;
    const { input, cacheRead, output } = reply.usage;
    const weightedTokens = input - cacheRead + cacheRead * UNPRICED_CACHE_READ_WEIGHT + output;
    this.#spentDollars += reply.cost ?? weightedTokens / UNPRICED_TOKENS_PER_DOLLAR;
  }

  /** Returns a `Termination` if this budget or one of its ancestors is spent. */
  checkLimit(): Termination | undefined {
    if (this.#maxDollars === 0 || this.#spentDollars < this.#maxDollars) return this.#parent?.checkLimit();
    const pricingNote =
      this.totals.cost === null ? ", counting $1 for each million tokens of unknown price ($0.10 if cached)" : "";
    const name = this.#limitKind === "batch_cost" ? "total cost limit" : "cost limit";
    const reason = `The ${name} of $${this.#maxDollars} was reached${pricingNote}.`;
    return { ending: "exit_cost", limit: this.#limitKind, reason };
  }
}
