import type { MessageEvent } from "../events/events.ts";
import { filterEvents } from "../events/log.ts";
import { quoteShell } from "../sandbox/quote.ts";
import { isWithin } from "../util/paths.ts";
import { readState, type Session } from "./session.ts";
import { render } from "./template.ts";

const NOTES_FILES = ["AGENTS.md", "CLAUDE.md"];
const MAX_NOTES_BYTES = 12_000;

/** Logs the system prompt, any demonstrations and the task. */
export async function startConversation(session: Session): Promise<void> {
  const { templates } = session.settings;
  const appendMessage = (kind: MessageEvent["kind"], role: MessageEvent["role"], text: string) => {
    if (text) session.log.append({ type: "message", kind, role, text });
  };

  appendMessage("system", "system", await render(templates.system_template, session.variables));
  for (const [index, path] of templates.demonstrations.entries()) await appendDemonstration(path, index, session);
  const variables = { ...session.variables, ...(await readState(session)) };
  const parts = await Promise.all([
    render(templates.instance_template, variables),
    render(templates.strategy_template, variables),
    render(templates.scratch_template, variables),
    renderProjectNotes(session),
  ]);
  appendMessage("task", "user", parts.filter(Boolean).join("\n"));
}

async function renderProjectNotes({ settings, context: { shell, root } }: Session): Promise<string> {
  const template = settings.templates.project_notes_template;
  for (const file of template ? NOTES_FILES : []) {
    const read = await shell.read(`${root}/${file}`);
    if (read.kind !== "file") continue;
    const truncationNotice = read.bytes.length > MAX_NOTES_BYTES ? `\n(open ${file} for the rest)` : "";
    const notes = new TextDecoder().decode(read.bytes.subarray(0, MAX_NOTES_BYTES)).trim();
    if (notes) return render(template, { file, notes: notes + truncationNotice });
  }
  return "";
}

async function appendDemonstration(path: string, index: number, { settings, log, tools }: Session): Promise<void> {
  const { templates } = settings;
  const toolNames = tools.all.map(({ name }) => name);
  const messages = (await import("./demonstration.ts")).readDemonstration(path, toolNames);
  const baseEvent = { type: "message", kind: "demonstration" } as const;
  if (!templates.put_demos_in_history) {
    const demonstration = messages.map(({ text }) => text).join("\n");
    const text = await render(templates.demonstration_template ?? "{{demonstration}}", { demonstration });
    if (text) log.append({ ...baseEvent, role: "user", text });
    return;
  }
  const usesFunctions = settings.tools.parse_function.type === "function_calling";
  for (const { role, text, calls: recorded } of messages) {
    const hasCalls = usesFunctions && recorded.length > 0;
    const calls = hasCalls ? recorded.map((call) => ({ ...call, id: `${call.id}_${index}` })) : undefined;
    if (text || calls || role === "tool")
      log.append({ ...baseEvent, role: role === "tool" ? "user" : role, text, calls });
  }
}

/** Restores the logged working directory and open file, and tells the model which state the new sandbox lacks. */
export async function resumeConversation({ log, context, variables }: Session): Promise<void> {
  const { shell, viewer, root } = context;
  const { state } = log.events.findLast((event) => event.type === "observation") ?? {};
  const oldRoots = filterEvents(log.events, "sandbox_ready").map((event) => event.root);
  const rebasePath = (path = "") => {
    const oldRoot = oldRoots.find((candidate) => isWithin(path, candidate));
    return oldRoot && root + path.slice(oldRoot.length);
  };

  viewer.path = rebasePath(state?.open_file);
  await shell.run(`cd ${quoteShell(rebasePath(state?.working_dir) ?? root)}`, { seconds: 10, maxBytes: 0 });
  const text = [
    `The run was interrupted and has been resumed in a new sandbox. The repository is at ${root}, with your changes.`,
    `Shell variables, background jobs and other files are gone. The scratch directory is now ${variables.scratch_dir}.`,
  ];
  const withheldPaths = new Set(filterEvents(log.events, "note").flatMap((note) => note.withheldPaths ?? []));
  if (withheldPaths.size > 0)
    text.push(`Changes that added a credential were not stored, so check ${[...withheldPaths].join(", ")}.`);
  log.append({ type: "message", kind: "notice", role: "user", text: text.join(" ") });
}
