import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BRANCH, FILES, FIX_SCRIPT, startForgeProject, submitAction, writeAction } from "../forge/support.js";
import { callBash, callTool } from "../support/cli.js";
import { getUserId } from "../support/forge-gitlab.js";
import { hasBubblewrap } from "../support/host.js";
import { writeFiles } from "../support/repositories.js";

/** Equivalent webhook payloads for each forge. GitHub's include the event name. */
const EVENTS = {
  github: {
    label: (name) => ({ name: "issues", action: "labeled", label: { name }, issue: { number: 7 } }),
    comment: (body, number = 7) => ({
      name: "issue_comment",
      action: "created",
      issue: { number, ...(number !== 7 && { pull_request: {} }) },
      comment: { body, user: { login: "maintainer" } },
    }),
    review(body, forge, state = "commented") {
      forge.reviews[5] = [{ author: "maintainer", body, path: "total.txt", line: 1 }];
      const review = { id: 5, state, body: null };
      return { name: "pull_request_review", action: "submitted", review, pull_request: { number: 100 } };
    },
    getCommonFields: (forge, login) => ({ repository: { full_name: forge.path }, sender: { login, id: 1 } }),
    getEnv: (path, { name }) => ({ GITHUB_ACTIONS: "true", GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: path }),
  },
  gitlab: {
    label: (title) => ({
      object_kind: "issue",
      object_attributes: { iid: 7, action: "update" },
      changes: { labels: { previous: [], current: [{ title }] } },
    }),
    comment: (note, iid = 7) => ({
      object_kind: "note",
      object_attributes: { note, action: "create", position: null },
      [iid === 7 ? "issue" : "merge_request"]: { iid },
    }),
    review: (note) => ({
      object_kind: "note",
      object_attributes: { note, action: "create", position: { new_path: "total.txt", new_line: 1 } },
      merge_request: { iid: 100 },
    }),
    getCommonFields: (forge, username) => ({
      project: { path_with_namespace: forge.path },
      user: { username, id: getUserId(username) },
    }),
    getEnv: (path) => ({ TRIGGER_PAYLOAD: path }),
  },
};

async function runJob(forge, event, script, { sender = "maintainer", flags = [] } = {}) {
  const { getCommonFields, getEnv } = EVENTS[forge.kind];
  const cwd = writeFiles(forge.directory(), {
    event: JSON.stringify({ ...event, ...getCommonFields(forge, sender) }),
    summary: "",
    output: "",
  });
  const files = { GITHUB_STEP_SUMMARY: join(cwd, "summary"), GITHUB_OUTPUT: join(cwd, "output") };
  const run = await forge.tsugi(["ci", ...flags], script, {
    cwd,
    env: { ...files, ...getEnv(join(cwd, "event"), event) },
  });
  const [summary, output] = Object.values(files).map((path) => readFileSync(path, "utf8"));
  return { ...run, cwd, summary, output };
}

const IGNORED = { code: 0, prompts: [], output: "outcome=ignored\npull-request=\n" };

describe.each(["github", "gitlab"])("a job on %s", (kind) => {
  const { label, comment, review } = EVENTS[kind];

  test("turns a label into a checked draft, and a review into a commit on the branch's current head", async () => {
    const settings = {
      env: { post_startup_commands: ["echo ready > marker"] },
      checks: { test_command: "bash test.sh", lint_command: "cat marker" },
    };
    const forge = await startForgeProject(kind, { ...FILES, ".tsugi.yaml": JSON.stringify(settings) });
    const first = await runJob(forge, label("agent-fix"), FIX_SCRIPT);
    expect(first).toMatchObject({
      code: 0,
      output: expect.stringMatching(/^outcome=opened\npull-request=http.*100\n$/),
    });
    expect(first.summary).toMatch(/Tsugi opened.*`cat marker` passes.*`bash test.sh` passes, and failed before/s);
    expect(() => forge.showFile("marker")).toThrow(/path 'marker' does not exist/);

    const script = (_, index) => {
      if (index === 0) forge.commit(BRANCH, { "notes.txt": "pushed meanwhile" });
      return [callBash("echo euros >> total.txt"), submitAction("Added the unit.")][index];
    };
    const second = await runJob(forge, review("Add the unit", forge), script);
    expect(second.prompts[0]).toContain("Comment by maintainer on total.txt:1:\nAdd the unit");
    expect([second.code, forge.showFile("total.txt"), forge.listSubjects().length]).toEqual([0, "42\neuros", 3]);
    expect(forge.posted).toMatchObject([
      { on: "pull", number: 100, body: expect.stringMatching(/moved.*Added the unit/s) },
    ]);
  });

  test("does nothing for anyone without write access, another label or an ordinary comment", async () => {
    const forge = await startForgeProject(kind);
    const runs = await Promise.all([
      runJob(forge, comment("/tsugi"), FIX_SCRIPT, { sender: "stranger" }),
      runJob(forge, label("agent-fix"), FIX_SCRIPT, { sender: "triager" }),
      runJob(forge, label("bug"), FIX_SCRIPT),
      runJob(forge, comment("Should we try /tsugi?"), FIX_SCRIPT),
    ]);
    expect(runs).toMatchObject(Array(4).fill(IGNORED));
    expect(forge.posted).toEqual([]);
  });

  test("ignores a pull request that Tsugi did not open, is from a fork or is closed", async () => {
    const forge = await startForgeProject(kind);
    forge.pulls.push(
      { number: 1, branch: "feature" },
      { number: 2, branch: BRANCH, fork: true },
      { number: 3, branch: BRANCH, closed: true },
    );
    const runs = await Promise.all(
      [1, 2, 3].map((number) => runJob(forge, comment("/tsugi more", number), FIX_SCRIPT)),
    );
    expect(runs).toMatchObject(Array(3).fill(IGNORED));
  });

  test("posts the agent's last message when there is no fix", async () => {
    const forge = await startForgeProject(kind);
    const run = await runJob(forge, comment("/tsugi"), [
      callTool("exit", {}, { text: "I need the input that fails." }),
    ]);
    expect(run).toMatchObject({ code: 0, output: "outcome=no-fix\npull-request=\n" });
    expect(forge.posted).toMatchObject([
      { on: "issue", number: 7, body: expect.stringMatching(/no fix.*> I need the input.*\/tsugi/s) },
    ]);
  });
});

describe("a job", () => {
  const { label, comment, review } = EVENTS.github;

  test("reads the variables of the file that env_var_path names", async () => {
    const forge = await startForgeProject("github");
    const keys = writeFiles(forge.directory(), { keys: "MODEL_KEY=a-key-from-a-file\n" });
    const flags = ["--env_var_path", join(keys, "keys"), "--agent.model.api_key", "$MODEL_KEY"];
    expect(await runJob(forge, label("agent-fix"), FIX_SCRIPT, { flags })).toMatchObject({ code: 0 });
  });

  test("stops at --max-steps and mentions the unfinished patch", async () => {
    const forge = await startForgeProject("github");
    await runJob(forge, label("agent-fix"), FIX_SCRIPT, { flags: ["--max-steps", "1"] });
    expect(forge.posted[0].body).toMatch(/limit of 1 step was reached.*among the job's artifacts/s);
    expect(forge.pulls).toEqual([]);
  });

  test("treats the event's text as data, for the shell and for the runner", async () => {
    const forge = await startForgeProject("github");
    const text = `/tsugi "'; touch pwned $(touch pwned)\n::set-output name=a::b\n##[error]x`;
    forge.issues[7].comments.push({ author: "maintainer", body: text });
    const run = await runJob(forge, comment(text), [callBash("echo '##[error]x'"), ...FIX_SCRIPT]);
    expect(run.prompts[0]).toContain(text);
    expect(run.stdout).toMatch(/^::stop-commands::(\S{36})\n.*##\[error\]x.*\n::\1::\n$/s);
    expect(existsSync(join(run.cwd, "pwned"))).toBe(false);
  });

  test.runIf(hasBubblewrap)("gives the agent no way to reach the forge", async () => {
    const forge = await startForgeProject("github");
    const run = await runJob(forge, label("agent-fix"), [
      callBash(`git ls-remote ${forge.url}/from-the-sandbox`),
      ...FIX_SCRIPT,
    ]);
    expect(run.prompts[1]).toMatch(/unable to access.*from-the-sandbox/);
    expect(forge.requests.filter(({ line }) => line.includes("from-the-sandbox"))).toEqual([]);
  });

  test.each([
    ["a misspelt setting", "checks: {test_comand: x}", 2, /Did you mean test_command/],
    ["a set-up that fails", "env: {post_startup_commands: [echo no such package; exit 3]}", 2, /no such package/],
  ])("fails, and comments on the issue, for %s", async (_, settings, code, message) => {
    const forge = await startForgeProject("github", { ...FILES, ".tsugi.yaml": settings });
    expect(await runJob(forge, label("agent-fix"), FIX_SCRIPT)).toMatchObject({ code, prompts: [] });
    expect(forge.posted[0].body).toMatch(message);
  });

  test("reports a push that it blocks or that the server rejects", async () => {
    const forge = await startForgeProject("github");
    const blocked = await runJob(forge, label("agent-fix"), [
      writeAction(".github/workflows/x.yml", "on: push"),
      submitAction(),
    ]);
    const rejected = await runJob(
      forge,
      label("agent-fix"),
      (_, index) => Object.assign(forge, { tokenCanPush: false }) && FIX_SCRIPT[index],
    );
    expect([blocked.code, rejected.code, forge.branches()]).toEqual([1, 1, ["trunk"]]);
    expect(forge.posted.map(({ body }) => body)).toEqual([
      expect.stringContaining("changes what CI runs"),
      expect.stringContaining("403"),
    ]);
  });

  test("ignores an approving review", async () => {
    const forge = await startForgeProject("github");
    forge.pulls.push({ number: 100, branch: BRANCH });
    expect(await runJob(forge, review("Nice", forge, "approved"), FIX_SCRIPT)).toMatchObject(IGNORED);
  });

  test.runIf(hasBubblewrap)("reuses the previous job's set-up cache", async () => {
    const forge = await startForgeProject("github", {
      ...FILES,
      ".tsugi.yaml": "env: {post_startup_commands: [echo $RANDOM$RANDOM > ~/stamp]}",
    });
    // A private TMPDIR keeps the clone path stable while other tests allocate clone paths concurrently.
    const env = { TMPDIR: forge.directory() };
    const readStamp = async () =>
      (
        await forge.tsugi(
          ["run", "--issue", forge.issueUrl()],
          [callBash("echo stamp $(cat ~/stamp)"), submitAction()],
          {
            env,
          },
        )
      ).prompts[1].match(/stamp \d+/)[0];
    expect(await readStamp()).toBe(await readStamp());
  });
});
