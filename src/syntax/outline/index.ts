import { detectLanguage, MAX_CHARACTERS } from "../languages.ts";
import { normalizeText } from "../text.ts";
import type { Definition } from "../types.ts";
import { findMarkdownHeadings } from "./markdown.ts";
import { findPythonDefinitions } from "./python.ts";

/** Returns the definitions in source order, or none if the language is unknown or the parser fails. */
export async function findDefinitions(path: string, text: string): Promise<Definition[]> {
  return text.length > MAX_CHARACTERS ? [] : extractDefinitions(path, normalizeText(text)).catch(() => []);
}

async function extractDefinitions(path: string, text: string): Promise<Definition[]> {
  const language = detectLanguage(path);
  if (!language) return /\.(md|markdown)$/.test(path) ? findMarkdownHeadings(text) : [];
  if (["json", "yaml", "toml"].includes(language)) return [];
  if (language === "python") return findPythonDefinitions(text);
  if (language === "javascript" || language === "typescript")
    return (await import("./javascript.ts")).findScriptDefinitions(text, path);
  return (await import("./grammar.ts")).findTreeDefinitions(text, path);
}
