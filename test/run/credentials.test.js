import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { redactEvent, redactText } from "../../src/events/redaction.ts";
import { readLog, resume } from "../../src/index.ts";
import { createInstanceScript, makeDataset, SOLVE_CALL } from "../eval/helpers.js";
import { callBash, runCli, runScript, SUBMIT, serveScript } from "../support/cli.js";
import { applyToCopy, createTemporaryDirectory, listPatchPaths } from "../support/repositories.js";

const KEY = "sk-dummy-0123456789";
const tools = { propagate_env_variables: ["NPM_TOKEN"], assists: { review_new_files: false } };
const config = { agent: { tools } };

beforeEach(() => vi.stubEnv("NPM_TOKEN", KEY));
afterEach(() => vi.unstubAllEnvs());

function expectIdenticalPatches({ files, textPatch }) {
  const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
  expect([
    readFileSync(files.patch, "utf8"),
    readJson(files.prediction).model_patch,
    readJson(files.trajectory).info.submission,
    readLog(files.log).at(-1).patch,
  ]).toEqual(Array(4).fill(textPatch));
}

function findFilesWithKey(directory) {
  const paths = readdirSync(directory, { recursive: true }).map((path) => join(directory, path));
  return paths.filter((path) => statSync(path).isFile() && readFileSync(path).includes(KEY));
}

describe("redaction", () => {
  test.each([
    ["postgres", 'ENGINE = "postgresql"; user = postgres', 'ENGINE = "postgresql"; user = postgres'],
    ["test_password", "def test_password():", "def test_password():"],
    ["password123", 'login("password123")', 'login("password123")'],
    ["postgres1x", "postgres1xl \x1b[31mpostgres1x", "postgres1xl \x1b[31m[redacted]"],
    ["three-short-words", "is three-short-words", "is [redacted]"],
    ["xKqPzLmWnR", "db://me:xKqPzLmWnR@host", "db://me:[redacted]@host"],
    [KEY, `x${KEY}y`, "x[redacted]y"],
  ])("of %s in %j gives %j", (secret, text, expected) => expect(redactText(text, [secret])).toBe(expected));

  test("keeps numbers, and a call's arguments valid JSON", () => {
    const secrets = ['pa"ss\\0123456789', "1234567890"];
    const parts = [{ type: "tool-call", arguments: JSON.stringify({ text: secrets[0], line: 1234567890 }) }];
    const event = redactEvent({ type: "reply", parts, ms: 1234567890 }, secrets);
    expect([JSON.parse(event.parts[0].arguments), event.ms]).toEqual([
      { text: "[redacted]", line: 1234567890 },
      1234567890,
    ]);
  });

  test("leaves a committed credential on context and removed lines of every stored patch", async () => {
    const files = { a: `${KEY}\n1\n`, b: `${KEY}\n`, [`${KEY}.txt`]: "1\n" };
    const result = await runScript(files, [callBash("cat a; echo 2 | tee -a a sk-*; echo 3 >b"), SUBMIT], { config });
    expect(result.status).toBe("submitted");
    expect(JSON.stringify(result.prompts.at(-1))).not.toContain(KEY);
    expectIdenticalPatches(result);
    expect(readFileSync(join(applyToCopy(result.repo, result.textPatch), "a"), "utf8")).toBe(`${KEY}\n1\n2\n`);
  });

  test("covers a pipeline's prompt", async () => {
    const options = { config: ["rag", config], issue: "Fix the token." };
    const { prompts } = await runScript({ "token.py": `token = "${KEY}"\n` }, [{ text: "No edit." }], options);
    expect(prompts[0].messages.at(-1).content).toContain('token = "[redacted]"');
  });
});

describe("a configuration with a redacted value", () => {
  const createConfig = (value) => ({ agent: { tools: { ...tools, env_variables: { URL: `db://${value}` } } } });
  const script = [callBash("echo 1 >a"), callBash("printenv URL | rev"), SUBMIT];
  const startRun = () => runScript({ a: "" }, script, { config: createConfig(KEY), maxSteps: 1 });
  const getLastUrl = ({ log }) => {
    const { output } = readLog(log).findLast(({ tool }) => tool === "bash");
    return [...output.split("\n")[0]].reverse().join("");
  };

  test("resumes with the original value", async () => {
    const { files } = await startRun();
    await resume(files.directory, { maxSteps: 5, env: {} });
    expect(getLastUrl(files)).toBe(`db://${KEY}`);
    expect(findFilesWithKey(files.directory)).toEqual([]);
  });

  test("names the setting once the credential has changed, and takes a new value", async () => {
    const { files } = await startRun();
    vi.stubEnv("NPM_TOKEN", "sk-other-0123456789");
    await expect(resume(files.directory, { env: {} })).rejects.toThrow("pass agent.tools.env_variables.URL again");
    await resume(files.directory, { config: createConfig("new"), maxSteps: 5, env: {} });
    expect(getLastUrl(files)).toBe("db://new");
  });

  test("is the same experiment when a batch continues", async () => {
    const model = await serveScript(createInstanceScript(() => [SOLVE_CALL]));
    const args = ["run-batch", ...makeDataset({ a: {} }).flags, ...model.flags, "--agent.tools.env_variables.A", KEY];
    const runBatch = async () => (await runCli(args, { env: { OPENAI_API_KEY: KEY } })).code;
    expect([await runBatch(), await runBatch(), model.requests.length]).toEqual([0, 0, 2]);
  });
});

describe("a patch that adds a credential", () => {
  const hashes = Array.from({ length: 200 }, (_, index) => createHash("sha256").update(`${index}`).digest());
  const FILES = { a: "0\n", "large.bin": Buffer.concat([Buffer.alloc(1), ...hashes]) };
  const ADD_KEY = "echo 1 >a; printenv NPM_TOKEN >leak";

  test.each([
    ["an added line", "printenv NPM_TOKEN >leak", "leak"],
    ["a literal binary hunk", 'printf "\\0%s" "$NPM_TOKEN" >new.bin', "new.bin"],
    ["a delta binary hunk", 'printf "%0120d%s" 0 "$NPM_TOKEN" >>large.bin', "large.bin"],
    ["a link target", 'ln -s "$NPM_TOKEN" link', "link"],
    ["a file name", 'touch "$NPM_TOKEN.txt"', "[redacted].txt"],
  ])("in %s is refused, and stored without that file", async (_, command, path) => {
    const result = await runScript(FILES, [callBash(`echo 1 >a; ${command}`), SUBMIT], {
      config,
      maxSteps: 2,
      apply: true,
    });
    expect(result.steps[1]).toMatchObject({
      status: "refused",
      output: expect.stringContaining(`credential to ${path}.`),
    });
    expect(result).toMatchObject({ status: "exit_cost", leftOut: [path], reason: expect.stringContaining(path) });
    expect(listPatchPaths(result.patch)).toEqual(["a"]);
    expectIdenticalPatches(result);
    expect(findFilesWithKey(result.files.directory)).toEqual([]);
    expect(readFileSync(join(result.repo, "a"), "utf8")).toBe("0\n");
  });

  test("is never stored mid-run, is refused from the shell, and is accepted once it is removed", async () => {
    const script = [callBash(`${ADD_KEY}; submit`), callBash("echo safe >leak; echo 1 >>large.bin"), SUBMIT];
    const outputDir = createTemporaryDirectory();
    const leakedPaths = [];
    const onEvent = () => leakedPaths.push(...findFilesWithKey(outputDir));
    const result = await runScript(FILES, script, { config, outputDir, onEvent });
    expect(result.steps.map(({ status }) => status)).toEqual(["refused", "ok", "ok"]);
    expect([result.status, listPatchPaths(result.patch), leakedPaths]).toEqual([
      "submitted",
      ["a", "large.bin", "leak"],
      [],
    ]);
  });

  test("is in no attempt's files, and a resumed attempt is told of the file", async () => {
    const result = await runScript(FILES, [callBash(ADD_KEY)], { config, attempts: 2, maxSteps: 1 });
    expect(result).toMatchObject({ status: "exit_cost", leftOut: ["leak"] });
    expect(findFilesWithKey(result.files.directory)).toEqual([]);
    await resume(result.files.directory, { maxSteps: 2, env: {} });
    expect(readFileSync(result.files.log, "utf8")).toContain("were not stored, so check leak.");
  });

  test("from a custom strategy ends as exit_credential", async () => {
    const textPatch = `--- /dev/null\n+++ b/leak\n@@ -0,0 +1 @@\n+${KEY}\n`;
    const strategy = async () => ({ ending: "submitted", patch: Buffer.from(textPatch), textPatch, leftOut: [] });
    const result = await runScript(FILES, [], { config, strategy, apply: true });
    expect(result).toMatchObject({ status: "exit_credential", textPatch: "", leftOut: ["leak"], applied: undefined });
    expect(findFilesWithKey(result.files.directory)).toEqual([]);
  });
});
