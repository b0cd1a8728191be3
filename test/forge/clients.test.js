import { describe, expect, test } from "vitest";
import { createForge } from "../../src/forge/connect.ts";
import { formatIssueStatement, SIGNATURE } from "../../src/forge/problem.ts";
import { parseIssueUrl } from "../../src/forge/reference.ts";
import { startForge, TOKEN } from "../support/forge.js";
import { getUserId } from "../support/forge-gitlab.js";

async function startClient(kind, env = {}, signal = new AbortController().signal) {
  const forge = await startForge(kind);
  return { forge, client: createForge(parseIssueUrl(forge.issueUrl(), { ...forge.env, ...env }), signal) };
}

const NO_TOKEN = { GITHUB_TOKEN: "", GITLAB_TOKEN: "" };

describe.each(["github", "gitlab"])("%s", (kind) => {
  test("reads every page of comments, oldest first", async () => {
    const { forge, client } = await startClient(kind);
    const bodies = Array.from({ length: 205 }, (_, index) => `remark ${index}`);
    forge.issues[7].comments = bodies.map((body) => ({ author: "reporter", body }));
    expect((await client.getIssue(7)).comments.map(({ body }) => body)).toEqual(bodies);
  });

  test("accepts a null body and a deleted author", async () => {
    const { forge, client } = await startClient(kind);
    forge.issues[7] = { title: "Only a title", body: null, comments: [{ author: null, body: "Me too" }] };
    expect(formatIssueStatement(await client.getIssue(7))).toBe("Only a title\n\nComment by ghost:\nMe too");
  });

  test("names the token variables when a private project is not found", async () => {
    const { forge, client } = await startClient(kind, NO_TOKEN);
    await expect(client.getIssue(7)).rejects.toThrow(new RegExp(`404.*set GIT..._TOKEN and \\w+=${forge.url}`));
  });

  test("distinguishes an invalid token from a missing issue", async () => {
    const unauthorized = await startClient(kind, { GITHUB_TOKEN: "stale", GITLAB_TOKEN: "stale" });
    await expect(unauthorized.client.getIssue(7)).rejects.toThrow(/401.*invalid or has expired/);
    await expect((await startClient(kind)).client.getIssue(8)).rejects.toThrow(/404 to GET .*issues\/8/);
  });

  test("follows a renamed project and reports its new name", async () => {
    const forge = await startForge(kind);
    forge.formerPath = "acme/gadgets";
    const ref = parseIssueUrl(forge.issueUrl().replace(forge.path, forge.formerPath), forge.env);
    const client = createForge(ref, new AbortController().signal);
    expect(await client.getProject()).toMatchObject({ path: forge.path, defaultBranch: "trunk" });
    await expect(client.postComment({ kind: "issue", number: 7 }, "Hello")).rejects.toThrow(/307|405/);
  });

  test("grants write access to writers only", async () => {
    const { forge, client } = await startClient(kind);
    forge.members.owner = "admin";
    const names = ["owner", "maintainer", "triager", "stranger"];
    const permissions = await Promise.all(names.map((name) => client.canWrite({ name, id: getUserId(name) })));
    expect(permissions).toEqual([true, true, false, false]);
  });

  test("opens a draft and finds it again, ignoring a fork's branch of the same name", async () => {
    const { forge, client } = await startClient(kind);
    forge.commit("topic", { a: "a" });
    forge.pulls.push({ number: 50, branch: "topic", fork: true });
    expect(await client.findOpenPull("topic")).toBeUndefined();
    const pull = await client.openDraft("topic", "trunk", "Fix", "Description");
    expect(await client.findOpenPull("topic")).toEqual(pull);
    expect(forge.pulls[1]).toMatchObject({ draft: true, base: "trunk", body: "Description" });
    await expect(client.openDraft("topic", "trunk", "Fix", "Description")).rejects.toThrow(/(422|409).*already exists/);
  });
});

describe("rate limits and server errors", () => {
  const createRateLimitHeaders = (reset) => ({
    "x-ratelimit-remaining": "0",
    "x-ratelimit-reset": String(Math.floor(reset)),
  });

  test.each([
    ["a secondary limit", { status: 403, headers: { "retry-after": "0" }, json: { message: "secondary rate limit" } }],
    [
      "a primary limit that has just reset",
      { status: 403, headers: createRateLimitHeaders(Date.now() / 1000), json: {} },
    ],
    ["GitLab's plain-text 429", { status: 429, headers: { "retry-after": "0" }, text: "Retry later" }],
    ["a gateway's error page", { status: 502, text: "<html>Bad gateway</html>" }],
  ])("a GET is retried after %s", async (_, fault) => {
    const { forge, client } = await startClient("github");
    forge.faults.push({ when: /issues/, ...fault });
    expect((await client.getIssue(7)).title).toBe("Totals are wrong");
    expect(forge.faults).toEqual([]);
  });

  test("a long rate limit fails immediately and reports its duration", async () => {
    const { forge, client } = await startClient("github", NO_TOKEN);
    forge.faults.push({ when: /./, status: 403, headers: createRateLimitHeaders(Date.now() / 1000 + 1790), json: {} });
    await expect(client.getIssue(7)).rejects.toThrow(/Wait 30 min .* or set GITHUB_TOKEN/);
  });

  test("a persistent rate limit fails after four attempts", async () => {
    const { forge, client } = await startClient("gitlab");
    forge.faults.push(...Array(9).fill({ when: /./, status: 429, headers: { "retry-after": "0" }, text: "" }));
    await expect(client.getProject()).rejects.toThrow(/429.*rate limit/);
    expect(forge.requests).toHaveLength(4);
  });

  test("the rate limit delay can be aborted", async () => {
    const controller = new AbortController();
    const { forge, client } = await startClient("github", {}, controller.signal);
    forge.faults.push({ when: /./, status: 403, json: { message: "You have exceeded a secondary rate limit" } });
    const pendingRequest = client.getProject();
    await expect.poll(() => forge.requests).toHaveLength(1);
    controller.abort();
    await expect(pendingRequest).rejects.toThrow(/abort/i);
  });

  test.each([
    [403, { message: "Resource not accessible by integration" }, /403.*Resource not accessible by integration/],
    [500, undefined, /500.*no reason given/],
  ])("a write that fails with %i is not retried", async (status, json, message) => {
    const { forge, client } = await startClient("github");
    forge.faults.push({ when: /POST/, status, json });
    await expect(client.postComment({ kind: "issue", number: 7 }, "Hello")).rejects.toThrow(message);
    expect(forge.requests).toHaveLength(1);
  });

  test("an HTML response is reported as an invalid API response", async () => {
    const { forge, client } = await startClient("github");
    forge.faults.push({ when: /./, text: "<html>Sign in</html>" });
    await expect(client.getProject()).rejects.toThrow(/api\/v3 returned an invalid API response/);
  });

  test("the token is not sent to another origin through a redirect or a Link header", async () => {
    const [{ forge, client }, other] = [await startClient("github"), await startForge("github")];
    forge.faults.push({ when: /./, status: 301, headers: { location: `${other.url}/api/v3/repos/${other.path}` } });
    await expect(client.getProject()).rejects.toThrow(/404/);
    forge.faults.push({ when: /comments/, json: [], headers: { link: `<${other.url}/more>; rel="next"` } });
    await expect(client.getIssue(7)).rejects.toThrow(/another server/);
    expect(forge.requests[0].authorization).toBe(`Bearer ${TOKEN}`);
    expect(other.requests.map(({ authorization }) => authorization)).toEqual([undefined]);
  });
});

test("a GitHub plan without drafts gets a pull request with a Draft: title prefix", async () => {
  const { forge, client } = await startClient("github");
  forge.noDrafts = true;
  forge.commit("topic", { a: "a" });
  await client.openDraft("topic", "trunk", "Fix", "Description");
  expect(forge.pulls).toMatchObject([{ title: "Draft: Fix", draft: false }]);
  await expect(client.getIssue(100)).rejects.toThrow(/is a pull request, not an issue/);
});

test("internal notes, system notes and Tsugi's own reports are excluded from the problem statement", async () => {
  const { forge, client } = await startClient("gitlab");
  forge.issues[7].comments = [
    { author: "a", body: "added label", system: true },
    { author: "a", body: "The customer is Initech", internal: true },
    { author: "a", body: `No fix was found.\n${SIGNATURE}` },
    { author: "a", body: "Seen on\r\nWindows" },
  ];
  expect(formatIssueStatement(await client.getIssue(7))).toBe(
    "Totals are wrong\nThe sum is off by one.\n\nComment by a:\nSeen on\nWindows",
  );
});

test("a very long discussion keeps its start and end and reports the omitted count", () => {
  const comments = Array.from({ length: 500 }, (_, index) => ({ author: "a", body: `<${index}>`.padEnd(1000, ".") }));
  const statement = formatIssueStatement({ title: "Title", body: "Body", comments });
  expect(statement).toMatch(/<0>.*<28>.*\(44\d comments are left out here\).*<471>.*<499>/s);
  expect(statement.length).toBeLessThan(65_000);
});
