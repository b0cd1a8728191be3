import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { it, onTestFinished } from "vitest";
import { startInspector } from "../inspector/command.js";
import { createRunDirectory } from "../inspector/samples.js";
import { expectPolled, getTexts, useChromium } from "./pages.js";

const DATA_DIRECTORY = resolve(process.env.TSUGI_TEST_DATA ?? "../shared/data");
const openPage = useChromium();

function extractArchive(archive, destination) {
  execFileSync("tar", ["xzf", join(DATA_DIRECTORY, archive), "-C", destination]);
}

/** Computes the expected counts from the trajectory, independently of the inspector's parsers. */
function getExpectedCounts({ trajectory, messages, info }) {
  const observations = trajectory?.map((step) => step.observation) ?? [];
  return {
    steps: (trajectory ?? messages.filter((message) => message.role === "assistant")).length,
    refused: observations.filter((text) => text?.includes("introduced new syntax error")).length,
    added: (info.submission ?? "").match(/^\+(?!\+\+ )/gm)?.length ?? 0,
  };
}

it.each([
  ["gpt4-paper-commands", 102],
  ["mini-swe-agent-gemini", 50],
  ["swe-agent-samples", 4],
])("shows every step, refusal and added line of %s", { timeout: 600_000 }, async (name, count) => {
  const { root, remove } = createRunDirectory({});
  onTestFinished(remove);
  extractArchive(`trajectories/${name}.tar.gz`, root);
  const server = await startInspector(root);
  onTestFinished(server.stop);
  const page = await openPage(server.url);
  await expectPolled(async () => (await getTexts(page, ".tile .value"))[0]).toBe(String(count));

  for (const file of readdirSync(root)) {
    await page.goto(`${server.url}#run=${file}`);
    await page.getByRole("heading", { name: file.split(".traj")[0], exact: true }).waitFor();
    await page
      .locator("details.file")
      .evaluateAll((files) => files.map((details) => details.toggleAttribute("open", true)));
    const getRenderedCounts = () =>
      page.evaluate(() => ({
        steps: document.querySelectorAll(".step").length,
        refused: document.querySelectorAll('.step[data-tone="error"]').length,
        added: document.querySelectorAll('[data-kind="added"]').length,
      }));
    const expected = getExpectedCounts(JSON.parse(readFileSync(join(root, file), "utf8")));
    await expectPolled(async () => ({ file, ...(await getRenderedCounts()) })).toEqual({ file, ...expected });
  }
});

it("assigns the verdicts of recorded reports to their batch", async () => {
  const { root, write, remove } = createRunDirectory({});
  onTestFinished(remove);
  extractArchive("eval-logs.tar.gz", root);
  for (const batch of readdirSync(root)) {
    for (const id of readdirSync(join(root, batch))) {
      write(`${batch}/${id}/${id}.traj`, { trajectory: [], info: { exit_status: "submitted" } });
    }
  }
  const server = await startInspector(root);
  onTestFinished(server.stop);
  const page = await openPage(server.url);
  await expectPolled(() => getTexts(page, ".tile .detail")).toContain("103 of 184 graded");
});
