import * as z from "zod";
import { createGitHubClient, githubCommentSchema } from "../../forge/github.ts";
import { readServerConfig } from "../../forge/servers.ts";
import type { Comment, ProjectRef, Server, Thread, User } from "../../forge/types.ts";
import type { Env } from "../../model/types.ts";
import { UsageError } from "../../util/errors.ts";
import { parseJson, readUserText } from "../../util/files.ts";
import { parseOrThrow } from "../../util/validate.ts";

/** A request for a run. `user` has not been authorized yet. */
export interface Trigger {
  project: ProjectRef;
  user: User;
  thread: Thread;
  /** The user's comments, if `thread` is a pull request. */
  feedback: Comment[];
}

export interface Ignored {
  ignored: string;
}

export interface TriggerOptions {
  label: string;
  signal: AbortSignal;
}

const NO_COMMAND: Ignored = { ignored: "The comment does not start with /tsugi." };

const isCommand = (comment: string | null | undefined) => /^\s*\/tsugi(\s|$)/i.test(comment ?? "");
const isSameLabel = (a: string | undefined, b: string) => a?.toLowerCase() === b.toLowerCase();

export async function readTrigger(env: Env, options: TriggerOptions): Promise<Trigger | Ignored> {
  const { GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: path, TRIGGER_PAYLOAD: payload } = env;
  if (name && path) return readGitHubTrigger(name, path, readServerConfig("github", env), options);
  if (payload) return readGitLabTrigger(payload, readServerConfig("gitlab", env), options);
  throw new UsageError("GITHUB_EVENT_PATH and TRIGGER_PAYLOAD are unset. Outside CI, use tsugi run --open-pr.");
}

/** Events are read from the file that the CI service wrote, so their text never passes through a shell. */
function readEvent<T>(path: string, schema: z.ZodType<T>): T {
  return parseOrThrow(schema, parseJson(readUserText(path, "event file", 32), path), `The event file ${path}`);
}

const githubEventSchema = z.object({
  action: z.string().optional(),
  repository: z.object({ full_name: z.string() }),
  sender: z.object({ id: z.number(), login: z.string() }),
  label: z.object({ name: z.string() }).optional(),
  issue: z.object({ number: z.number(), pull_request: z.unknown().optional() }).optional(),
  pull_request: z.object({ number: z.number() }).optional(),
  comment: githubCommentSchema.optional(),
  review: z.object({ id: z.number(), state: z.string(), body: z.string().nullish() }).optional(),
});

async function readGitHubTrigger(
  name: string,
  path: string,
  server: Server,
  options: TriggerOptions,
): Promise<Trigger | Ignored> {
  const event = readEvent(path, githubEventSchema);
  const { action, repository, sender, label, issue, pull_request: pull, comment, review } = event;
  const project = { server, path: repository.full_name };
  const toTrigger = (kind: Thread["kind"], number: number, feedback: Comment[] = []): Trigger => ({
    project,
    user: { id: sender.id, name: sender.login },
    thread: { kind, number },
    feedback,
  });

  const eventType = `${name}.${action}`;
  if (eventType === "issues.labeled" && issue) {
    return isSameLabel(label?.name, options.label)
      ? toTrigger("issue", issue.number)
      : { ignored: `The label is not ${options.label}.` };
  }
  if (eventType === "issue_comment.created" && issue && comment) {
    if (!isCommand(comment.body)) return NO_COMMAND;
    return issue.pull_request ? toTrigger("pull", issue.number, [comment]) : toTrigger("issue", issue.number);
  }
  if (eventType === "pull_request_review_comment.created" && pull && comment) {
    return toTrigger("pull", pull.number, [comment]);
  }
  if (eventType === "pull_request_review.submitted" && pull && review) {
    if (review.state === "approved" && !isCommand(review.body)) return { ignored: "The review is an approval." };
    const lineComments = await createGitHubClient(project, options.signal).listReviewComments(pull.number, review.id);
    const feedback = [...(review.body ? [{ author: sender.login, body: review.body }] : []), ...lineComments];
    return feedback.length > 0 ? toTrigger("pull", pull.number, feedback) : { ignored: "The review is empty." };
  }
  return { ignored: `The event ${eventType} starts no run.` };
}

const labelsSchema = z.array(z.object({ title: z.string() })).nullish();
const iidSchema = z.object({ iid: z.number() }).optional();

const gitlabEventSchema = z.object({
  object_kind: z.string(),
  user: z.object({ id: z.number(), username: z.string() }),
  project: z.object({ path_with_namespace: z.string() }),
  object_attributes: z.object({
    iid: z.number().optional(),
    action: z.string().optional(),
    note: z.string().optional(),
    internal: z.boolean().nullish(),
    position: z.object({ new_path: z.string().nullish(), new_line: z.number().nullish() }).nullish(),
  }),
  changes: z.object({ labels: z.object({ previous: labelsSchema, current: labelsSchema }).optional() }).optional(),
  issue: iidSchema,
  merge_request: iidSchema,
});

/** GitLab starts no pipeline for issue events, so `path` holds the payload of a webhook that calls the trigger API. */
function readGitLabTrigger(path: string, server: Server, { label }: TriggerOptions): Trigger | Ignored {
  const event = readEvent(path, gitlabEventSchema);
  const { object_kind: kind, object_attributes: attributes, changes, issue, merge_request } = event;
  const { id, username: author } = event.user;
  const source = { project: { server, path: event.project.path_with_namespace }, user: { id, name: author } };

  if (kind === "issue" && attributes.iid) {
    const hasLabel = (list: z.infer<typeof labelsSchema>) => list?.some(({ title }) => isSameLabel(title, label));
    return hasLabel(changes?.labels?.current) && !hasLabel(changes?.labels?.previous)
      ? { ...source, thread: { kind: "issue", number: attributes.iid }, feedback: [] }
      : { ignored: `The label ${label} was not added.` };
  }
  if (kind === "note" && attributes.action !== "update" && !attributes.internal) {
    const { new_path: file, new_line: line } = attributes.position ?? {};
    if (!file && !isCommand(attributes.note)) return NO_COMMAND;
    const feedback = [{ author, body: attributes.note ?? "", location: [file, line].filter(Boolean).join(":") }];
    if (merge_request) return { ...source, thread: { kind: "pull", number: merge_request.iid }, feedback };
    if (issue) return { ...source, thread: { kind: "issue", number: issue.iid }, feedback: [] };
  }
  return { ignored: `This ${kind} event starts no run.` };
}
