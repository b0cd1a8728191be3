export interface Server {
  kind: "github" | "gitlab";
  /** Base URL of the web pages and repositories, without a trailing slash. */
  url: string;
  apiUrl: string;
  /** Set only for the server that the environment configures. */
  token?: string;
}

/** `path` is `owner/name`, or on GitLab `group/subgroup/name`. */
export interface ProjectRef {
  server: Server;
  path: string;
}

export interface IssueRef extends ProjectRef {
  number: number;
}

export interface Project {
  /** The canonical path, which differs from `ProjectRef.path` after a rename. */
  path: string;
  defaultBranch: string;
  archived: boolean;
  /** GitLab's `ci_config_path`, if the project sets one. */
  pipelineFile?: string;
}

export interface Comment {
  author: string;
  body: string;
  /** `path:line`, for a comment on a diff. */
  location?: string;
}

export interface Issue {
  number: number;
  url: string;
  title: string;
  body: string;
  comments: Comment[];
  /** Visible to only some of the users who can see the project. */
  confidential: boolean;
}

/** A pull request, or GitLab's merge request. */
export interface Pull {
  number: number;
  url: string;
  branch: string;
  open: boolean;
  fromFork: boolean;
}

export interface Thread {
  kind: "issue" | "pull";
  number: number;
}

export interface User {
  id: number;
  name: string;
}

/** API client for one project. No method queries the authenticated user, because a CI job's token has none. */
export interface Forge {
  getProject(): Promise<Project>;
  getIssue(number: number): Promise<Issue>;
  canWrite(user: User): Promise<boolean>;
  getPull(number: number): Promise<Pull>;
  findOpenPull(branch: string): Promise<Pull | undefined>;
  openDraft(branch: string, base: string, title: string, body: string): Promise<Pull>;
  updatePullBody(number: number, body: string): Promise<unknown>;
  postComment(thread: Thread, body: string): Promise<unknown>;
}
