import type * as z from "zod";
import type { Submission } from "../events/events.ts";
import type { Image } from "../model/types.ts";
import type { Job } from "../sandbox/protocol/job.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { Linter } from "../syntax/types.ts";
import type { JsonSchema } from "../util/json-schema.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ChangeLinter } from "./compact/change-linter.ts";
import type { ToolSettings } from "./settings.ts";
import type { UndoHistory } from "./undo-history.ts";
import type { Viewer } from "./view/viewer.ts";

/** The dependencies of the view, search and edit tools, which can be served without a run. */
export interface FileContext {
  settings: ToolSettings;
  shell: Shell;
  root: string;
  ripgrep?: string;
  /** Whether another process or user may modify the files. */
  isShared?: boolean;
  viewer: Viewer;
  linter: Linter;
  /** Resolves a model-supplied `path` to an absolute path. May throw a `Mistake`. */
  resolve(path: string): string | Promise<string>;
  signal: AbortSignal;
}

export interface ToolContext extends FileContext {
  workspace: Workspace;
  history: UndoHistory;
  jobs: Job[];
  /** Keys of the confirmation prompts already sent to the model, so that none is repeated. */
  sentReviews: Set<string>;
  /** Paths already reported to the model as excluded from the patch. */
  reportedExcludedPaths: Set<string>;
  /** The relative paths of files that an editor created. */
  createdPaths: Set<string>;
  /** Set with the compact tools, whose editors leave all but syntax errors to it. */
  changeLinter?: ChangeLinter;
  /** Whether an earlier action of the current reply reported an error, which the model has not seen yet. */
  hasUnseenErrors?: boolean;
  /** The report of the last accepted `submit`, and the patch that it describes. */
  submission?: Submission & { patch: Buffer };
  /** The `end` of a tool called from a shell command, held until that command finishes. */
  end?: ToolResult["end"];
}

export interface ToolResult {
  output: string;
  /** Shown to the model after `output`. */
  images?: Image[];
  /** `refused` means that a guard rejected the action. The default is `ok`. */
  status?: "ok" | "failed" | "refused" | "timeout";
  /** Ends the run. It is separate from `output`, so that printing a file cannot end a run. */
  end?: "submitted" | "exit_command" | "exit_forfeit";
  /** Set when the tool changed this one file and nothing else. `before` is missing for a new file. */
  edited?: { path: string; before?: Buffer };
}

/** The arguments of a tool: a Zod object, or a JSON Schema of type `object`. */
export type ToolParameters = z.ZodObject | JsonSchema;

/** The function schema, the text command, the docs and the MCP tool are all derived from this definition. */
export interface Tool<Parameters extends ToolParameters = ToolParameters, Context = ToolContext> {
  name: string;
  description: string;
  parameters: Parameters;
  /** The subset of `parameters` for the function schema, if the others are not worth their tokens. */
  advertisedParameters?: ToolParameters;
  /** The only parameter, for providers that accept a tool's input as plain text. */
  textParameter?: string;
  /** A parameter that holds a shell command, which must pass the checks of a `bash` action. */
  commandParameter?: string;
  /** Whether calls in the style of other agents are translated to this tool. */
  acceptsVariants?: boolean;
  /** The text command syntax. Any parameter can also be passed as `--name value`. */
  syntax?: {
    /** Positional parameters; by default the required ones. `a:b` is one argument with two values. */
    positional?: string[];
    /** The parameter that receives the following lines, up to `endMarker`. */
    body?: { parameter: string; endMarker: string };
  };
  /** Whether the tool may modify files, which triggers a checkpoint after it runs. */
  writes?: boolean;
  /** Whether a failure of the tool skips the rest of the reply, which depends on its edit. */
  isEditor?: boolean;
  /** Whether the tool is also available as a shell command. The default is true. */
  stub?: boolean;
  /** Whether to omit the tool from the prompt. It remains callable. */
  hidden?: boolean;
  /** Set for an executable in the sandbox. Its text command is passed to bash unchanged. */
  program?: { signature: string; commandLine(args: Record<string, unknown>): string };
  run(
    args: Parameters extends z.ZodObject ? z.output<Parameters> : Record<string, unknown>,
    context: Context,
  ): Promise<ToolResult>;
}

export type FileTool = Tool<ToolParameters, FileContext>;

/** Returns `tool` unchanged. It exists to infer the argument type of `run` from `parameters`. */
export function defineTool<Parameters extends ToolParameters, Context = ToolContext>(
  tool: Tool<Parameters, Context>,
): Tool<ToolParameters, Context> {
  return tool as Tool<ToolParameters, Context>;
}

/** Returns `shape` if `enabled`, otherwise no parameters. They are optional, so `run` has the same type either way. */
export function includeIf<Shape extends Record<string, z.ZodOptional>>(enabled: boolean, shape: Shape): Shape {
  return enabled ? shape : ({} as Shape);
}

/** An error in the model's input. `runTool` returns its message as a `failed` result. */
export class Mistake extends Error {}

export async function runTool<Context>(
  tool: Tool<ToolParameters, Context>,
  args: Record<string, unknown>,
  context: Context,
): Promise<ToolResult> {
  try {
    return await tool.run(args, context);
  } catch (error) {
    if (error instanceof Mistake) return { output: error.message, status: "failed" };
    throw error;
  }
}
