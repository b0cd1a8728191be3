import { McpServer, type StandardSchemaWithJSON } from "@modelcontextprotocol/server";
import { checkArguments, toFunctionSchema } from "../../tools/arguments.ts";
import type { FileTool } from "../../tools/tool.ts";
import { getPackageVersion } from "../../util/package.ts";
import type { LocalTools } from "./local-tools.ts";

type Arguments = Record<string, unknown>;

export function createMcpServer({ root, tools, call }: LocalTools): McpServer {
  const instructions = `These tools view, search and edit the files in ${root}. Relative paths start there. An edit that would add a syntax error or an undefined name is refused.`;
  const server = new McpServer({ name: "tsugi", version: getPackageVersion() }, { instructions });
  for (const tool of tools) {
    const annotations = { readOnlyHint: !tool.writes, openWorldHint: false };
    const definition = { description: tool.description, inputSchema: createInputSchema(tool), annotations };
    server.registerTool(tool.name, definition, async (args, { mcpReq }) => {
      const { output, status = "ok" } = await call(tool, args, mcpReq.signal);
      return { content: [{ type: "text", text: output }], isError: status !== "ok" };
    });
  }
  return server;
}

/** Uses the same JSON Schema, argument coercion and error messages as a run. */
function createInputSchema(tool: FileTool): StandardSchemaWithJSON<Arguments> {
  const getJsonSchema = () => toFunctionSchema(tool).parameters;
  return {
    "~standard": {
      version: 1,
      vendor: "tsugi",
      jsonSchema: { input: getJsonSchema, output: getJsonSchema },
      validate(input) {
        const result = checkArguments(tool, input as Arguments);
        return "args" in result ? { value: result.args } : { issues: [{ message: result.problem }] };
      },
    },
  };
}
