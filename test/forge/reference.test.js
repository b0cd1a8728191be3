import { expect, test } from "vitest";
import { parseIssueUrl, parseProjectUrl } from "../../src/forge/reference.ts";
import { listKnownServers } from "../../src/forge/servers.ts";

const TOKENS = { GITHUB_TOKEN: "github-token", GITLAB_TOKEN: "gitlab-token" };
const SELF_HOSTED = {
  ...TOKENS,
  GITHUB_SERVER_URL: "https://hub.example/",
  CI_SERVER_URL: "https://corp.example:8443/lab",
};

test.each([
  ["https://github.com/a/b.js/issues/12#issuecomment-3", TOKENS, "https://api.github.com", "a/b.js", "github-token"],
  [
    "http://www.GitHub.com/a/b/issues/12/?x=1",
    { GH_TOKEN: " github-token\r\n" },
    "https://api.github.com",
    "a/b",
    "github-token",
  ],
  ["https://gitlab.com/a/b/c/-/issues/12", TOKENS, "https://gitlab.com/api/v4", "a/b/c", "gitlab-token"],
  ["https://gitlab.com/a/b/-/work_items/12", TOKENS, "https://gitlab.com/api/v4", "a/b", "gitlab-token"],
  ["https://hub.example/a/b/issues/12", SELF_HOSTED, "https://hub.example/api/v3", "a/b", "github-token"],
  [
    "https://corp.example:8443/lab/a/b/-/issues/12",
    SELF_HOSTED,
    "https://corp.example:8443/lab/api/v4",
    "a/b",
    "gitlab-token",
  ],
  [
    "https://a.ghe.com/a/b/issues/12",
    { ...TOKENS, GH_HOST: "a.ghe.com" },
    "https://api.a.ghe.com",
    "a/b",
    "github-token",
  ],
  [
    "https://h.example/a/b/issues/12",
    { ...TOKENS, GITHUB_API_URL: "https://h.example/api/v3" },
    "https://h.example/api/v3",
    "a/b",
    "github-token",
  ],
  ["https://github.com/a/b/issues/12", SELF_HOSTED, "https://api.github.com", "a/b", undefined],
  ["https://gitlab.com/a/b/-/issues/12", SELF_HOSTED, "https://gitlab.com/api/v4", "a/b", undefined],
  ["https://github.com.example/a/b/issues/12", TOKENS, "https://github.com.example/api/v3", "a/b", undefined],
  ["https://github.com@x.example/a/b/issues/12", TOKENS, "https://x.example/api/v3", "a/b", undefined],
  ["https://corp.example/a/b/-/issues/12", SELF_HOSTED, "https://corp.example/api/v4", "a/b", undefined],
])("%s resolves to its server's API URL and token", (url, env, api, path, token) => {
  const ref = parseIssueUrl(url, env);
  expect([ref.server.apiUrl, ref.path, ref.number, ref.server.token]).toEqual([api, path, 12, token]);
});

test.each([
  "https://github.com/a/b",
  "https://github.com/a/b/pull/3",
  "https://github.com/a/b%2F..%2Fc/issues/3",
  "https://gitlab.com/a/b/-/merge_requests/3",
  "https://me:secret@github.com/a/b/issues/new",
])("%s is rejected without echoing a password", (url) => {
  expect(() => parseIssueUrl(url, {})).toThrow(/^https:\/\/git\S+ is not an issue URL/);
});

test.each([
  ["git@github.com:a/b.git", "https://github.com", "a/b"],
  ["ssh://git@github.com/a/b", "https://github.com", "a/b"],
  ["https://user:secret@gitlab.com/a/b/c.git/", "https://gitlab.com", "a/b/c"],
  ["ssh://git@corp.example:2222/a/b.git", "https://corp.example:8443/lab", "a/b"],
  ["https://corp.example:8443/lab/a/b.git", "https://corp.example:8443/lab", "a/b"],
  ["git@github.com:../b.git", undefined, undefined],
  ["https://elsewhere.example/a/b.git", undefined, undefined],
  ["/srv/git/a/b.git", undefined, undefined],
])("the remote %s resolves to its server and project path", (remote, server, path) => {
  const project = parseProjectUrl(remote, listKnownServers(SELF_HOSTED));
  expect([project?.server.url, project?.path]).toEqual([server, path]);
});

test("the error for a malformed variable names it and omits the token", () => {
  expect(() => listKnownServers({ GITHUB_API_URL: "ftp://x" })).toThrow("GITHUB_API_URL is not an http or https URL.");
  expect(() => listKnownServers({ GITLAB_TOKEN: "a\nb" })).toThrow(
    /^GITLAB_TOKEN contains whitespace, control or non-ASCII characters\.$/,
  );
});
