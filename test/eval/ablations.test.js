import { expect, test } from "vitest";
import { runScript } from "../support/cli.js";

const FILES = { "long.py": Array.from({ length: 300 }, (_, index) => `x${index + 1} = 0\n`).join("") };
const BROKEN_EDIT = "edit 1:1\nx1 = (\nend_of_edit";
const COMMANDS = ["open long.py", BROKEN_EDIT, "search_dir x300", ...Array(5).fill("echo on"), "submit"];
const SCRIPT = COMMANDS.map((command) => ({ text: `Next.\n\`\`\`\n${command}\n\`\`\`` }));

/** Runs `SCRIPT` with `overlays` on the `paper` preset, and returns the observed tool and prompt behaviour. */
async function observeBehavior(...overlays) {
  const { steps, prompts, patch } = await runScript(FILES, SCRIPT, { config: ["paper", ...overlays] });
  const initialPrompt = prompts[0].messages.map(({ content }) => content).join("\n");
  return {
    window: steps[0].output.match(/\| x\d+/g)?.length ?? 0,
    edit: steps[1].status === "refused" ? "linted" : patch.includes("x1 = (") ? "unchecked" : "absent",
    canSearch: steps[2].status === "ok",
    elidesHistory: !JSON.stringify(prompts.at(-1)).includes(JSON.stringify(steps[0].output).slice(1, -1)),
    hasDemonstration: initialPrompt.includes("<example>"),
    mentions: ["open ", "goto", "search_", "end_of_edit"].filter((command) => initialPrompt.includes(command)),
  };
}

const PAPER = {
  window: 100,
  edit: "linted",
  canSearch: true,
  elidesHistory: true,
  hasDemonstration: true,
  mentions: ["open ", "goto", "search_", "end_of_edit"],
};

test.each([
  [[], {}],
  [["no-lint"], { edit: "unchecked" }],
  [["no-edit"], { edit: "absent", mentions: ["open ", "goto", "search_"] }],
  [["full-file"], { window: 300, mentions: ["open ", "search_", "end_of_edit"] }],
  [["window-30"], { window: 30 }],
  [["no-search"], { canSearch: false, mentions: ["open ", "goto", "end_of_edit"] }],
  [["full-history"], { elidesHistory: false }],
  [["no-demo"], { hasDemonstration: false }],
  [["shell-only"], { window: 0, edit: "absent", canSearch: false, mentions: [] }],
  [["no-edit", "no-search"], { edit: "absent", canSearch: false, mentions: ["open ", "goto"] }],
])("paper with %j changes only the ablated behaviour", async (overlays, difference) => {
  expect(await observeBehavior(...overlays)).toEqual({ ...PAPER, ...difference });
});
