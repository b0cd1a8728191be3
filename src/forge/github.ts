import * as z from "zod";
import { getErrorMessage, UsageError } from "../util/errors.ts";
import { createRestClient, isHttpError } from "./rest.ts";
import type { Comment, Forge, ProjectRef, Pull } from "./types.ts";

const repositorySchema = z.object({
  full_name: z.string(),
  default_branch: z.string(),
  archived: z.boolean().default(false),
});

const issueSchema = z.object({
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  pull_request: z.unknown().optional(),
});

export const githubCommentSchema = z
  .object({
    user: z.object({ login: z.string() }).nullish(),
    body: z.string().nullish(),
    path: z.string().optional(),
    line: z.number().nullish(),
  })
  .transform(
    ({ user, body, path, line }): Comment => ({
      author: user?.login ?? "ghost",
      body: body ?? "",
      location: path && line ? `${path}:${line}` : path,
    }),
  );

/** `repo` is null if the fork was deleted. */
const branchSchema = z.object({ ref: z.string(), repo: z.object({ full_name: z.string() }).nullish() });

const pullSchema = z
  .object({ number: z.number(), html_url: z.string(), state: z.string(), head: branchSchema, base: branchSchema })
  .transform(
    ({ number, html_url, state, head, base }): Pull => ({
      number,
      url: html_url,
      branch: head.ref,
      open: state === "open",
      fromFork: head.repo?.full_name !== base.repo?.full_name,
    }),
  );

type GitHub = Forge & { listReviewComments(pullNumber: number, reviewId: number): Promise<Comment[]> };

export function createGitHubClient({ server, path }: ProjectRef, signal: AbortSignal): GitHub {
  const api = createRestClient(server, `/repos/${path}`, signal);
  return {
    async getProject() {
      const { full_name, default_branch, archived } = await api.get("", repositorySchema);
      return { path: full_name, defaultBranch: default_branch, archived };
    },

    async getIssue(number) {
      const { html_url: url, title, body, pull_request } = await api.get(`/issues/${number}`, issueSchema);
      if (pull_request) throw new UsageError(`${url} is a pull request, not an issue.`);
      const comments = await api.list(`/issues/${number}/comments`, githubCommentSchema);
      return { number, url, title, body: body ?? "", comments, confidential: false };
    },

    async canWrite({ name }) {
      const route = `/collaborators/${encodeURIComponent(name)}/permission`;
      // The maintain role is reported as write, and triage as read.
      const collaborator = await api.find(route, z.object({ permission: z.string() }));
      return collaborator?.permission === "admin" || collaborator?.permission === "write";
    },

    getPull: (number) => api.get(`/pulls/${number}`, pullSchema),

    async findOpenPull(branch) {
      const pulls = await api.list("/pulls", pullSchema, { state: "open", head: `${path.split("/")[0]}:${branch}` });
      return pulls.find((pull) => pull.branch === branch && !pull.fromFork);
    },

    async openDraft(head, base, title, body) {
      try {
        return await api.send("POST", "/pulls", { head, base, title, body, draft: true }, pullSchema);
      } catch (error) {
        if (isHttpError(error, 403, /Actions is not permitted/)) {
          throw new UsageError(`${getErrorMessage(error)} Allow that under Settings, Actions, General.`);
        }
        // Some GitHub plans do not support drafts in private repositories.
        if (!isHttpError(error, 422, /draft pull requests are not supported/i)) throw error;
        return api.send("POST", "/pulls", { head, base, title: `Draft: ${title}`, body }, pullSchema);
      }
    },

    updatePullBody: (number, body) => api.send("PATCH", `/pulls/${number}`, { body }, z.unknown()),

    postComment: ({ number }, body) => api.send("POST", `/issues/${number}/comments`, { body }, z.unknown()),

    listReviewComments: (number, review) =>
      api.list(`/pulls/${number}/reviews/${review}/comments`, githubCommentSchema),
  };
}
