import { setFlagsFromString } from "node:v8";

/** Disables V8's eager validation and optimizing compiler, which cost more CPU than a run's few checks save. */
export const BASELINE_WASM_FLAGS = ["--no-wasm-tier-up", "--no-wasm-dynamic-tiering", "--wasm-lazy-validation"];

const DEFAULT_WASM_FLAGS = ["--wasm-tier-up", "--wasm-dynamic-tiering", "--no-wasm-lazy-validation"];

/** Restores the defaults on exit, because V8 rejects a compile cache that was written under other flags. */
export function enableBaselineWasm(): void {
  setFlagsFromString(BASELINE_WASM_FLAGS.join(" "));
  process.prependOnceListener("exit", () => setFlagsFromString(DEFAULT_WASM_FLAGS.join(" ")));
}
