import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type { OxcError, ParserOptions, Program } from "oxc-parser";
import { createParserProcess } from "./parser-process.ts";

type Request = { path: string; text: string; options: ParserOptions; includeAst: boolean };
type Reply = { errors: OxcError[]; isModule: boolean; astJson: string };

/** The raw bindings return the AST as JSON, the cheapest form for IPC. Each result field can be read only once. */
export const oxc = createParserProcess<Request, Reply>(() => {
  const file = createRequire(import.meta.url).resolve("oxc-parser/src-js/bindings");
  return `
    const { parseSync } = await import(${JSON.stringify(pathToFileURL(file))});
    return ({ path, text, options, includeAst }) => {
      const { errors, module, program, comments } = parseSync(path, text, options);
      return { errors, isModule: module.hasModuleSyntax, astJson: includeAst ? program : "" };
    };`;
});

export async function getScriptErrors(text: string, path: string): Promise<OxcError[]> {
  return (await parseScript(text, path, false)).errors;
}

export async function parseScriptAst(text: string, path: string): Promise<Program> {
  return JSON.parse((await parseScript(text, path, true)).astJson).node;
}

/** `path` does not determine the source type, so this returns the parse with fewer errors. */
async function parseScript(text: string, path: string, includeAst: boolean): Promise<Reply> {
  // Many projects keep JSX in .js files. In .ts files `<T>value` is a cast.
  const options: ParserOptions = { lang: /\.[cm]?js$/.test(path) ? "jsx" : undefined, showSemanticErrors: !includeAst };
  const detected = await oxc.request({ path, text, options, includeAst });
  if (detected.errors.length === 0 || detected.isModule) return detected;
  const commonJs = await oxc.request({ path, text, options: { ...options, sourceType: "commonjs" }, includeAst });
  return commonJs.errors.length < detected.errors.length ? commonJs : detected;
}
