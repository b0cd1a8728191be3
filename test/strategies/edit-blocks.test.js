import { expect, test } from "vitest";
import { parseEditBlocks } from "../../src/strategies/pipelines/edit-blocks.ts";
import { formatEditBlock } from "./helpers.js";

const HEADING = "Options\n=======\n";

test.each([
  ["keeps", `${HEADING}old\n`, `${HEADING}new\n`],
  ["adds", "old\n", `${HEADING}new\n`],
  ["puts in a new file", "", HEADING + HEADING],
])("an underline that an edit %s is not parsed as the divider", (_, oldText, newText) => {
  expect(parseEditBlocks(formatEditBlock("a.rst", oldText, newText)).blocks).toEqual([
    { path: "a.rst", oldText, newText },
  ]);
});
