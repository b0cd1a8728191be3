import { dispatchRoute } from "./forge-github.js";

const createError = (status, message) => ({ status, json: { message } });
const UNAUTHORIZED = createError(401, "401 Unauthorized");
const ACCESS_LEVELS = { triage: 20, write: 30, admin: 50 };

/** A GitLab user's id, for webhook payloads. */
export const getUserId = (name) => Buffer.from(name).readUInt16BE();

export function handleGitLabRequest(forge, { route, query, body, token, paginate }, validToken) {
  if (token && token !== validToken) return UNAUTHORIZED;
  if (!token && forge.private) return createError(404, "404 Project Not Found");
  if (!token && !route.startsWith("GET")) return UNAUTHORIZED;
  const [path, formerPath] = [forge.path, forge.formerPath].map(encodeURIComponent);
  if (route.includes(`/projects/${formerPath}`)) {
    if (!route.startsWith("GET")) return createError(405, "Non GET methods are not allowed for moved projects");
    const location = `${forge.url}${route.split(" ")[1].replace(formerPath, path)}?${query}`;
    return { status: 301, headers: { location }, text: `This resource has been moved permanently to ${location}` };
  }

  const toMergeRequestJson = (pull) => ({
    iid: pull.number,
    web_url: `${forge.url}/${forge.path}/-/merge_requests/${pull.number}`,
    state: pull.closed ? "closed" : "opened",
    source_branch: pull.branch,
    source_project_id: pull.fork ? 2 : 1,
    target_project_id: 1,
  });
  const findPull = (number) => forge.pulls.find((pull) => pull.number === Number(number));

  const routes = {
    "GET ": () => ({
      json: {
        path_with_namespace: forge.path,
        default_branch: "trunk",
        archived: Boolean(forge.archived),
        ci_config_path: forge.pipelineFile ?? null,
      },
    }),
    "GET /issues/(\\d+)": (number) => {
      const { title, body: description, confidential = false } = forge.issues[number] ?? {};
      return title && { json: { iid: number, web_url: forge.issueUrl(number), title, description, confidential } };
    },
    "GET /issues/(\\d+)/notes": (number) => {
      if (!token) return UNAUTHORIZED;
      const notes = forge.issues[number].comments.map(({ author, body, system = false, internal = false }) => ({
        author: { username: author ?? "ghost" },
        body,
        system,
        internal,
      }));
      return paginate(query.get("sort") === "asc" ? notes : notes.reverse(), 20);
    },
    "POST /(issues|merge_requests)/(\\d+)/notes": (collection, number) => {
      forge.posted.push({ on: collection === "issues" ? "issue" : "pull", number: Number(number), body: body.body });
      if (collection === "issues") forge.issues[number].comments.push({ author: "project_1_bot", body: body.body });
      return { status: 201, json: { id: forge.posted.length } };
    },
    "GET /members/all/(\\d+)": (id) => {
      const name = Object.keys(forge.members).find((member) => getUserId(member) === Number(id));
      return name && { json: { username: name, access_level: ACCESS_LEVELS[forge.members[name]] } };
    },
    "GET /merge_requests": () =>
      paginate(
        forge.pulls
          .filter((pull) => !pull.closed && pull.branch === query.get("source_branch"))
          .map(toMergeRequestJson),
        20,
      ),
    "GET /merge_requests/(\\d+)": (number) => findPull(number) && { json: toMergeRequestJson(findPull(number)) },
    "POST /merge_requests": () => {
      const { source_branch: branch, target_branch: base, title, description } = body;
      if (title.length > 255) return createError(400, { title: ["is too long (maximum is 255 characters)"] });
      const duplicate = forge.pulls.find((pull) => pull.branch === branch && !pull.closed && !pull.fork);
      if (duplicate)
        return createError(409, [
          `Another open merge request already exists for this source branch: !${duplicate.number}`,
        ]);
      const draft = title.startsWith("Draft:");
      forge.pulls.push({ number: 100 + forge.pulls.length, branch, base, title, body: description, draft });
      return { status: 201, json: toMergeRequestJson(forge.pulls.at(-1)) };
    },
    "PUT /merge_requests/(\\d+)": (number) => ({
      json: toMergeRequestJson(Object.assign(findPull(number), { body: body.description })),
    }),
  };
  return dispatchRoute(routes, route.replace(`/api/v4/projects/${path}`, "")) ?? createError(404, "404 Not found");
}
