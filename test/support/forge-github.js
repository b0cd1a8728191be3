const createError = (status, message, errors) => ({ status, json: { message, errors, status: String(status) } });
const createValidationError = (message) =>
  createError(422, "Validation Failed", [{ resource: "PullRequest", code: "custom", message }]);
const NOT_FOUND = createError(404, "Not Found");
const TOO_LONG = createValidationError("body is too long (maximum is 65536 characters)");

/** Mocks GitHub's REST API for a workflow's built-in token, which has no user and no meaningful `permissions`. */
export function handleGitHubRequest(forge, { route, query, body, token, paginate }, validToken) {
  if (token && token !== validToken) return createError(401, "Bad credentials");
  if (route === "GET /api/v3/user") return createError(403, "Resource not accessible by integration");
  if (!token && forge.private) return NOT_FOUND;
  if (forge.formerPath && route.includes(`/repos/${forge.formerPath}`)) {
    const location = `${forge.url}${route.split(" ")[1].replace(forge.formerPath, forge.path)}?${query}`;
    return { ...createError(route.startsWith("GET") ? 301 : 307, "Moved Permanently"), headers: { location } };
  }
  if (!token && !route.startsWith("GET")) return createError(401, "Requires authentication");
  if (body?.body?.length > 65_536) return TOO_LONG;

  const repo = { full_name: forge.path };
  const toCommentJson = ({ author, body, path, line }) => ({
    user: author ? { login: author } : null,
    body,
    path,
    line,
  });
  const toPullJson = (pull) => ({
    number: pull.number,
    html_url: `${forge.url}/${forge.path}/pull/${pull.number}`,
    state: pull.closed ? "closed" : "open",
    head: { ref: pull.branch, repo: pull.fork ? { full_name: "stranger/widgets" } : repo },
    base: { ref: pull.base ?? "trunk", repo },
  });
  const findPull = (number) => forge.pulls.find((pull) => pull.number === Number(number));

  const routes = {
    "GET ": () => ({
      json: { ...repo, default_branch: "trunk", archived: Boolean(forge.archived), permissions: { push: false } },
    }),
    "GET /issues/(\\d+)": (number) => {
      const pull = findPull(number);
      if (pull) return { json: { ...toPullJson(pull), title: pull.title, body: pull.body, pull_request: {} } };
      const issue = forge.issues[number];
      return issue && { json: { number, html_url: forge.issueUrl(number), title: issue.title, body: issue.body } };
    },
    "GET /issues/(\\d+)/comments": (number) => paginate(forge.issues[number].comments.map(toCommentJson), 30),
    "POST /issues/(\\d+)/comments": (number) => {
      forge.posted.push({ on: findPull(number) ? "pull" : "issue", number: Number(number), body: body.body });
      forge.issues[number]?.comments.push({ author: "github-actions[bot]", body: body.body });
      return { status: 201, json: { id: forge.posted.length } };
    },
    "GET /collaborators/([^/]+)/permission": (name) => {
      const role = forge.members[name];
      return role && { json: { permission: role === "triage" ? "read" : role, role_name: role } };
    },
    "GET /pulls": () => {
      const getHeadLabel = (pull) => `${pull.fork ? "stranger" : "acme"}:${pull.branch}`;
      return paginate(
        forge.pulls.filter((pull) => !pull.closed && getHeadLabel(pull) === query.get("head")).map(toPullJson),
        30,
      );
    },
    "GET /pulls/(\\d+)": (number) => findPull(number) && { json: toPullJson(findPull(number)) },
    "GET /pulls/\\d+/reviews/(\\d+)/comments": (id) => paginate((forge.reviews[id] ?? []).map(toCommentJson), 30),
    "POST /pulls": () => {
      const { head: branch, base, title, draft = false } = body;
      const missing = ["head", "base"].find((field) => !forge.branches().includes(body[field]));
      if (missing)
        return createError(422, "Validation Failed", [{ resource: "PullRequest", field: missing, code: "invalid" }]);
      if (title.length > 256) return createValidationError("title is too long (maximum is 256 characters)");
      if (draft && forge.noDrafts)
        return createValidationError("Draft pull requests are not supported in this repository.");
      if (forge.pulls.some((pull) => pull.branch === branch && !pull.closed && !pull.fork)) {
        return createValidationError(`A pull request already exists for acme:${branch}.`);
      }
      forge.pulls.push({ number: 100 + forge.pulls.length, branch, base, title, body: body.body, draft });
      return { status: 201, json: toPullJson(forge.pulls.at(-1)) };
    },
    "PATCH /pulls/(\\d+)": (number) => ({ json: toPullJson(Object.assign(findPull(number), body)) }),
  };
  return dispatchRoute(routes, route.replace(`/api/v3/repos/${forge.path}`, "")) ?? NOT_FOUND;
}

export function dispatchRoute(routes, route) {
  for (const [pattern, handle] of Object.entries(routes)) {
    const match = route.match(`^${pattern}$`);
    if (match) return handle(...match.slice(1));
  }
}
