import type { Evidence } from "./events.ts";

const DESCRIPTIONS: Record<Evidence["result"], string> = {
  "fails-before": "fails before, passes after",
  "passes-either-way": "passes either way",
  "not-run-before": "passes after, and runs no test before",
};

/** Completes a sentence that starts with the evidence's command. */
export function formatEvidence({ result }: Pick<Evidence, "result">): string {
  return DESCRIPTIONS[result];
}
