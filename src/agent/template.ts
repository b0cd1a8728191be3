export type Variables = Record<string, unknown>;

const PLAIN_VARIABLE = /\{\{\s*([A-Za-z_]\w*)\s*\}\}/g;

/** Renders a Jinja template. Template syntax inside the values of `variables` is not expanded. */
export async function render(template: string | null | undefined, variables: Variables): Promise<string> {
  if (!template) return "";
  const names = Array.from(template.matchAll(PLAIN_VARIABLE), ([, name = ""]) => name);
  const isPlain =
    !/\{[{%#]/.test(template.replace(PLAIN_VARIABLE, "")) && names.every((name) => typeof variables[name] === "string");
  // Loading the engine would dominate startup time, and the presets use only plain variables.
  if (isPlain) return template.replace(/\n$/, "").replace(PLAIN_VARIABLE, (_, name) => variables[name] as string);
  return (await import("./jinja.ts")).renderJinja(template, variables);
}
