import * as z from "zod";
import { createRestClient } from "./rest.ts";
import type { Forge, ProjectRef, Pull } from "./types.ts";

const DEVELOPER_ACCESS_LEVEL = 30;

const projectSchema = z.object({
  path_with_namespace: z.string(),
  default_branch: z.string(),
  archived: z.boolean().nullish(),
  ci_config_path: z.string().nullish(),
});

const issueSchema = z.object({
  web_url: z.string(),
  title: z.string(),
  description: z.string().nullish(),
  confidential: z.boolean().nullish(),
});

const noteSchema = z.object({
  author: z.object({ username: z.string() }),
  body: z.string(),
  system: z.boolean().nullish(),
  internal: z.boolean().nullish(),
  confidential: z.boolean().nullish(),
});

const mergeRequestSchema = z
  .object({
    iid: z.number(),
    web_url: z.string(),
    state: z.string(),
    source_branch: z.string(),
    source_project_id: z.number().nullable(),
    target_project_id: z.number(),
  })
  .transform(
    (request): Pull => ({
      number: request.iid,
      url: request.web_url,
      branch: request.source_branch,
      open: request.state === "opened",
      fromFork: request.source_project_id !== request.target_project_id,
    }),
  );

export function createGitLabClient({ server, path }: ProjectRef, signal: AbortSignal): Forge {
  const api = createRestClient(server, `/projects/${encodeURIComponent(path)}`, signal);
  return {
    async getProject() {
      const project = await api.get("", projectSchema);
      return {
        path: project.path_with_namespace,
        defaultBranch: project.default_branch,
        archived: project.archived ?? false,
        pipelineFile: project.ci_config_path || undefined,
      };
    },

    async getIssue(number) {
      const { web_url: url, title, description, confidential } = await api.get(`/issues/${number}`, issueSchema);
      const notes = await api.list(`/issues/${number}/notes`, noteSchema, { order_by: "created_at", sort: "asc" });
      // Model input can end up in a merge request, which is visible to more users than an internal note.
      const comments = notes
        .filter((note) => !note.system && !note.internal && !note.confidential)
        .map(({ author, body }) => ({ author: author.username, body }));
      return { number, url, title, body: description ?? "", comments, confidential: confidential ?? false };
    },

    async canWrite({ id }) {
      const member = await api.find(`/members/all/${id}`, z.object({ access_level: z.number() }));
      return member !== undefined && member.access_level >= DEVELOPER_ACCESS_LEVEL;
    },

    getPull: (number) => api.get(`/merge_requests/${number}`, mergeRequestSchema),

    async findOpenPull(branch) {
      const requests = await api.list("/merge_requests", mergeRequestSchema, {
        state: "opened",
        source_branch: branch,
      });
      return requests.find((request) => !request.fromFork);
    },

    openDraft(source_branch, target_branch, title, body) {
      const request = { source_branch, target_branch, title: `Draft: ${title}`, description: body };
      return api.send("POST", "/merge_requests", { ...request, remove_source_branch: true }, mergeRequestSchema);
    },

    updatePullBody: (number, description) => api.send("PUT", `/merge_requests/${number}`, { description }, z.unknown()),

    async postComment({ kind, number }, body) {
      const collection = kind === "pull" ? "merge_requests" : "issues";
      await api.send("POST", `/${collection}/${number}/notes`, { body }, z.unknown());
    },
  };
}
