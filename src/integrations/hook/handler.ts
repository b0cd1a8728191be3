import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { detectLanguage, MAX_CHARACTERS } from "../../syntax/languages.ts";
import { createLinter } from "../../syntax/linter.ts";
import { formatDiagnostics } from "../../tools/edit/feedback.ts";
import { applyEditInput, type EditInput, revertEditInput } from "./edits.ts";

/** The part of Claude Code's hook input that the guard reads. */
export interface HookEvent {
  hook_event_name: string;
  session_id: string;
  cwd: string;
  tool_name: string;
  tool_input: EditInput;
  /** `originalFile` is null for a new file, and for one too large to include. */
  tool_response?: { type?: string; originalFile?: string | null };
}

/** There is no "allow": that would skip the user's own permission prompt. */
type HookOutput = { permissionDecision: "deny"; permissionDecisionReason: string } | { additionalContext: string };
type HookHandler = (path: string, content: string, event: HookEvent) => Promise<HookOutput | undefined>;

const EDIT_TOOL_NAMES = ["Edit", "MultiEdit", "Write"];
const HANDLERS = new Map<string, HookHandler>([
  ["PreToolUse", onPreToolUse],
  ["PostToolUse", onPostToolUse],
]);
const REFUSAL_ADVICE =
  "Send a corrected edit; an import or definition must go in before its use. If the linter is wrong, or your next edit will clear the errors, send exactly this edit again and it will pass.";

/** Returns the JSON response to `event`, or undefined to leave Claude Code's behaviour unchanged. */
export async function handleHookEvent(event: HookEvent): Promise<object | undefined> {
  const handle = HANDLERS.get(event.hook_event_name);
  if (!handle || !EDIT_TOOL_NAMES.includes(event.tool_name)) return undefined;
  const path = resolve(event.cwd, event.tool_input.file_path);
  const content = detectLanguage(path) && readSource(path);
  const output = content === undefined ? undefined : await handle(path, content, event);
  return output && { hookSpecificOutput: { hookEventName: event.hook_event_name, ...output } };
}

async function onPreToolUse(path: string, before: string, event: HookEvent): Promise<HookOutput | undefined> {
  const after = applyEditInput(before, event.tool_input);
  if (after === undefined) return undefined;
  const { errors } = await createLinter().review(path, before, after);
  if (errors.length === 0) return undefined;
  if (!(await recordRefusal([event.session_id, path, before, after]))) return undefined;
  const heading = `The edit was refused, and ${path} is unchanged. It would add these errors:`;
  const diagnostics = formatDiagnostics(heading, errors);
  return { permissionDecision: "deny", permissionDecisionReason: [...diagnostics, REFUSAL_ADVICE].join("\n") };
}

async function onPostToolUse(path: string, after: string, event: HookEvent): Promise<HookOutput | undefined> {
  const { type, originalFile } = event.tool_response ?? {};
  const before = type === "create" ? "" : (originalFile ?? revertEditInput(after, event.tool_input));
  if (before === undefined) return undefined;
  const { errors, warnings } = await createLinter().review(path, before, after);
  const diagnostics = [
    ...formatDiagnostics(`The edit added these errors to ${path}:`, errors),
    ...formatDiagnostics(`The edit added these warnings to ${path}:`, warnings),
  ];
  return diagnostics.length > 0 ? { additionalContext: diagnostics.join("\n") } : undefined;
}

/** Returns false if `key` was already recorded. Each hook is a new process, so the record is a temporary file. */
async function recordRefusal(key: string[]): Promise<boolean> {
  const { createHash } = await import("node:crypto");
  const markerPath = join(tmpdir(), `tsugi-refused-${createHash("sha256").update(JSON.stringify(key)).digest("hex")}`);
  if (existsSync(markerPath)) return false;
  writeFileSync(markerPath, "", { flag: "wx" });
  return true;
}

/** Returns "" for a new file, and undefined for a non-file or one too large to lint (3 bytes per UTF-16 unit). */
function readSource(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return "";
  return stats.isFile() && stats.size <= 3 * MAX_CHARACTERS ? readFileSync(path, "utf8") : undefined;
}
