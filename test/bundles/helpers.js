import { createTemporaryDirectory, writeFiles } from "../support/repositories.js";

export const listStockBundles = (...names) => names.map((name) => ({ path: `tools/${name}` }));

/** Creates a SWE-agent-style configuration with `bundles`. */
export const createSweConfig = (bundles, tools = {}, overrides = {}) => ({
  agent: {
    templates: {
      system_template: "Commands:\n{{command_docs}}",
      instance_template: "{{problem_statement}}",
      ...overrides,
    },
    tools: { bundles, ...tools },
  },
});

export const TEXT_PROTOCOL = { parse_function: { type: "thought_action" } };
export const createTextReply = (command) => ({ text: `Next.\n\`\`\`\n${command}\n\`\`\`` });

/** Writes a bundle directory with `manifest` as its config.yaml. */
export function createBundle(manifest, files = {}) {
  const directory = writeFiles(`${createTemporaryDirectory()}/my tools`, {
    "config.yaml": JSON.stringify(manifest),
    ...files,
  });
  return { path: directory };
}

export const createArgument = (name, overrides) => ({
  name,
  type: "string",
  description: "",
  required: true,
  ...overrides,
});
export const createCommand = (overrides) => ({ docstring: "Does it.", ...overrides });
