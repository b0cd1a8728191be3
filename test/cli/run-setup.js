import { callTool, serveScript } from "../support/cli.js";
import { TEST_SANDBOX_TYPE } from "../support/host.js";
import { createRepository, createTemporaryDirectory } from "../support/repositories.js";

export const CHANGE = callTool("replace", { path: "a.txt", old_text: "1", new_text: "2" });
export const ISSUE = ["--issue", "Fix it."];
export const ID = "690cc5";

export async function setUpRun(script, outputDirectory = createTemporaryDirectory()) {
  const repo = createRepository({ "a.txt": "1\n" });
  const model = await serveScript(script);
  const runFlags = ["--repo", repo, "--sandbox", TEST_SANDBOX_TYPE, "--output-dir", outputDirectory];
  return { repo, model, outputDirectory, runFlags, args: ["run", ...ISSUE, ...model.flags, ...runFlags] };
}
