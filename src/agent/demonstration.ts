import * as z from "zod";
import type { ToolCall } from "../model/types.ts";
import { UsageError } from "../util/errors.ts";
import { readUserText } from "../util/files.ts";
import { parseYaml } from "../util/yaml.ts";

const toolCallSchema = z.object({ function: z.object({ name: z.string(), arguments: z.unknown() }) });
const messageSchema = z.object({
  role: z.string(),
  content: z.union([z.string(), z.array(z.object({ text: z.string().default("") }))]).nullish(),
  tool_calls: z.array(toolCallSchema).nullish(),
  is_demo: z.boolean().nullish(),
  /** The message applies only if the agent has (`with`) or lacks (`without`) the named tool. */
  with: z.string().optional(),
  without: z.string().optional(),
});

interface RecordedMessage extends Pick<z.output<typeof messageSchema>, "with" | "without"> {
  role: "user" | "assistant" | "tool";
  text: string;
  calls: ToolCall[];
  isDemo: boolean;
}

/** Parses the `history` of a `.traj` or demonstration, without system messages. `path` is for the error message. */
export function parseHistory(document: unknown, path: string): RecordedMessage[] {
  const { data } = z.object({ history: z.array(messageSchema) }).safeParse(document);
  if (!data) throw new UsageError(`${path} needs a "history": a list of messages, each with a role and content.`);
  return data.history
    .filter(({ role }) => role !== "system")
    .map(({ role, content, tool_calls, is_demo, ...conditions }, index) => ({
      ...conditions,
      role: role === "assistant" || role === "tool" ? role : "user",
      text: Array.isArray(content) ? content.map(({ text }) => text).join("") : (content ?? ""),
      calls: (tool_calls ?? []).map(({ function: { name, arguments: args = {} } }, callIndex) => ({
        type: "tool-call",
        // Recorded ids can repeat, and providers reject duplicates.
        id: `recorded_${index}_${callIndex}`,
        name,
        arguments: typeof args === "string" ? args : JSON.stringify(args),
      })),
      isDemo: Boolean(is_demo),
    }));
}

export function readDemonstration(path: string, toolNames: string[]): RecordedMessage[] {
  const messages = parseHistory(parseYaml(readUserText(path, "demonstration", 64), path), path);
  const hasTool = (name = "") => toolNames.includes(name);
  return messages.filter((message) => (!message.with || hasTool(message.with)) && !hasTool(message.without));
}
