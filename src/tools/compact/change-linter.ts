import type { Diagnostic } from "../../syntax/index.ts";
import { detectLanguage } from "../../syntax/languages.ts";
import { UNCHECKED_CODE } from "../../syntax/text.ts";
import type { Linter } from "../../syntax/types.ts";
import { listDifferingPaths } from "../../workspace/patch.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { TextFile } from "../text-file.ts";
import { formatTruncatedList } from "../truncated-list.ts";
import { truncateLine } from "../view/window.ts";

const MAX_LINTED_FILES = 50;
const MAX_DIAGNOSTICS = 5;
/** Errors in code that parses. A later edit in the same reply may fix them, so they never refuse an edit. */
const DEFERRED_CODES = ["F821", "F822", "E111"];

/** Returns a linter that reports only syntax errors. */
export function restrictToSyntax(linter: Linter): Linter {
  return {
    warm: linter.warm,
    async review(path, before, after) {
      const { errors } = await linter.review(path, before, after);
      return { errors: errors.filter(({ code }) => !DEFERRED_CODES.includes(code)), warnings: [] };
    },
  };
}

export function formatDiagnostics(path: string, file: TextFile, diagnostics: Diagnostic[]): string[] {
  const formatRow = ({ line, message }: Diagnostic) =>
    `${path}:${line}: ${truncateLine(message)} | ${truncateLine(file.getLine(line).trim(), 120)}`;
  return formatTruncatedList(diagnostics, MAX_DIAGNOSTICS, formatRow);
}

/** Lints the files of the patch against their originals, whichever tool changed them, and reports each finding once. */
export class ChangeLinter {
  readonly #linter: Linter;
  readonly #workspace: Workspace;
  /** Each file's baseline text, and the messages that it had when it was last linted. */
  readonly #files = new Map<string, { original: string; messages: string[] }>();
  #lintedPatch: Buffer;

  constructor(linter: Linter, workspace: Workspace) {
    this.#linter = linter;
    this.#workspace = workspace;
    this.#lintedPatch = workspace.snapshots.patch;
  }

  /** Returns the findings since the previous call, if there are any. */
  async lintChanges(): Promise<{ text: string; hasErrors: boolean } | undefined> {
    const { shell, root, snapshots } = this.#workspace;
    if (snapshots.patch.equals(this.#lintedPatch)) return undefined;
    const paths = listDifferingPaths(this.#lintedPatch.toString(), snapshots.patch.toString()).filter(detectLanguage);
    this.#lintedPatch = snapshots.patch;

    const rows: string[] = [];
    let hasErrors = false;
    for (const path of paths.slice(0, MAX_LINTED_FILES)) {
      const current = await shell.read(`${root}/${path}`);
      if (current.kind !== "file") continue;
      const previous = this.#files.get(path);
      const original = previous?.original ?? (await snapshots.readBaselineFile(path))?.toString() ?? "";
      const { errors, warnings } = await this.#linter.review(`${root}/${path}`, original, current.bytes.toString());
      const diagnostics = [...errors, ...warnings].filter(({ code }) => code !== UNCHECKED_CODE);
      const unreported = diagnostics.filter(({ message }) => !previous?.messages.includes(message));
      this.#files.set(path, { original, messages: diagnostics.map(({ message }) => message) });
      hasErrors ||= unreported.some(({ severity }) => severity === "error");
      rows.push(...formatDiagnostics(path, new TextFile(path, current.bytes), unreported));
    }
    return rows.length > 0 ? { text: ["Warning, your changes add:", ...rows].join("\n"), hasErrors } : undefined;
  }
}
