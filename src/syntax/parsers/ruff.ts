import { createRequire } from "node:module";
import type { Diagnostic } from "@astral-sh/ruff-wasm-nodejs";
import { createParserProcess, type ParserProcess } from "./parser-process.ts";
import { BASELINE_WASM_FLAGS } from "./wasm.ts";

export type RuffDiagnostic = Pick<Diagnostic, "code" | "message"> & { row: number; column: number };

/** Wasm functions are compiled lazily, so checking this source at start-up speeds up the first real check. */
const WARM_UP_SOURCE = `"""Text."""
from __future__ import annotations
import a.b as c
from .d import e
__all__ = ["F"]
@e
class F(c):
    def g(self, h: int = 1, *i, **j) -> list[str]:  # note
        try:
            for k in [l for l in i if l is not None and -l < 2.5]:
                with e(k, m={"n": (h,)}) as o:
                    h += o[1:] if o else f"{h}\\n" % j
        except e as p:
            raise c(lambda q: q) from p
        while h:
            assert h, "r"
        if h:
            pass
        else:
            return unknown
`;

export function createRuffProcess(settings: object): ParserProcess<{ text: string }, RuffDiagnostic[]> {
  return createParserProcess(() => {
    const file = createRequire(import.meta.url).resolve("@astral-sh/ruff-wasm-nodejs");
    return `
      const [file, flags, settings, sample] = ${JSON.stringify([file, BASELINE_WASM_FLAGS, settings, WARM_UP_SOURCE])};
      for (const flag of flags) require("node:v8").setFlagsFromString(flag);
      const { Workspace, PositionEncoding } = require(file);
      gc(); // Frees the 10 MB wasm file buffer for the compiler to reuse.
      const workspace = new Workspace(settings, PositionEncoding.Utf16);
      workspace.check(sample);
      return ({ text }) => workspace.check(text).map(({ code, message, start_location }) => ({ code, message, ...start_location }));`;
  });
}
