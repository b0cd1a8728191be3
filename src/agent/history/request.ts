import type { RunEvent } from "../../events/events.ts";
import type { ModelRequest } from "../../model/types.ts";
import { filterVisibleTools, toFunctionSchema } from "../../tools/arguments.ts";
import type { Session } from "../session.ts";
import { processHistory } from "./processors.ts";
import { buildConversation } from "./turns.ts";

export function renderRequest(events: readonly RunEvent[], { settings, tools }: Session): ModelRequest {
  const usesFunctions = settings.tools.parse_function.type === "function_calling";
  return {
    messages: settings.history_processors.reduce(processHistory, buildConversation(events)),
    tools: usesFunctions ? filterVisibleTools(tools.all).map(toFunctionSchema) : [],
    ...(settings.compaction && { manageContext: true }),
  };
}
