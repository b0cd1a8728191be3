import { join } from "node:path";
import * as z from "zod";
import { readUserText } from "../util/files.ts";
import { parseOrThrow } from "../util/validate.ts";
import { parseYaml } from "../util/yaml.ts";

const nameSchema = z.string().regex(/^[A-Za-z_][\w-]*$/, "must be letters, digits, _ and -");
const typeSchema = z.enum(["string", "integer", "number", "boolean", "array", "object"]);

const argumentSchema = z.object({
  name: nameSchema,
  type: typeSchema,
  description: z.string(),
  required: z.boolean(),
  enum: z.array(z.union([z.string(), z.number()])).nullish(),
  items: z.object({ type: typeSchema.optional() }).nullish(),
  argument_format: z.string().nullish(),
});

const commandSchema = z.object({
  docstring: z.string().nullable(),
  signature: z.string().nullish(),
  end_name: nameSchema.nullish(),
  end_marker: nameSchema.nullish(),
  arguments: z.array(argumentSchema).nullish(),
});

const toolsSchema = z.record(nameSchema, commandSchema).nullable();
const manifestSchema = z.object({ tools: toolsSchema, state_command: z.string().nullish() });

export type ArgumentEntry = z.output<typeof argumentSchema>;
export type CommandEntry = z.output<typeof commandSchema>;

/** Reads and validates `config.yaml` in the bundle `directory`. */
export function readManifest(directory: string): { tools: [string, CommandEntry][]; stateCommand?: string } {
  const path = join(directory, "config.yaml");
  const document = parseYaml(readUserText(path, "bundle file"), path);
  const { tools, state_command } = parseOrThrow(manifestSchema, document, path);
  return { tools: Object.entries(tools ?? {}), stateCommand: state_command ?? undefined };
}
