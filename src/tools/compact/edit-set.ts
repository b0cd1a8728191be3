import type { Diagnostic } from "../../syntax/index.ts";
import { applyChanges, type TextChange } from "../edit/change.ts";
import { lintAndRepair } from "../edit/guard.ts";
import { findCommandErrors } from "../edit/lint-command.ts";
import { reportReparenting } from "../edit/reparenting.ts";
import { readTextFile, TextFile, writeTextFile } from "../text-file.ts";
import { Mistake, type ToolContext, type ToolResult } from "../tool.ts";
import { formatDiagnostics } from "./change-linter.ts";
import { formatPath } from "./paths.ts";

/** `before` is undefined for a new file, and `after` for a deleted one. */
interface StagedFile {
  before?: TextFile;
  after?: TextFile;
  /** Set if `after` is `before` with only this change, which indentation repair may then shift. */
  onlyChange?: TextChange;
  /** The file whose mode a moved file keeps, and against which it is linted. */
  movedFrom?: TextFile;
}

/** Edits to any number of files. They are staged in memory, linted, and then all written or none. */
export class EditSet {
  readonly #context: ToolContext;
  readonly #files = new Map<string, StagedFile>();

  constructor(context: ToolContext) {
    this.#context = context;
  }

  /** Returns the file with the changes staged so far. */
  async read(requestedPath: string): Promise<TextFile> {
    const path = await this.#context.resolve(requestedPath);
    if (!this.#files.has(path)) {
      const file = await readTextFile(path, this.#context);
      await this.#rejectAlias(file);
      this.#files.set(path, { before: file, after: file });
    }
    const { after } = this.#files.get(path) as StagedFile;
    if (!after) throw new Mistake(`${requestedPath} is deleted earlier in this call.`);
    return after;
  }

  /** `file` is the result of `read`, and `changes` are in ascending order and do not overlap. */
  change(file: TextFile, changes: TextChange[]): TextFile {
    const staged = this.#files.get(file.path) as StagedFile;
    staged.onlyChange = file === staged.before && changes.length === 1 ? changes[0] : undefined;
    staged.after = applyChanges(file, changes);
    return staged.after;
  }

  async create(requestedPath: string, text: string, { overwrite = false } = {}): Promise<TextFile> {
    const path = await this.#context.resolve(requestedPath);
    const staged = this.#files.get(path);
    const exists = staged ? staged.after !== undefined : (await this.#context.shell.read(path)).kind !== "missing";
    if (exists && !overwrite)
      throw new Mistake(`Nothing was changed: ${requestedPath} exists. Edit it, or set overwrite: true.`);
    if (!exists) {
      if (staged) await this.#rejectSymbolicLink(path);
      const after = new TextFile(path, Buffer.from(text));
      this.#files.set(path, { before: staged?.before, after });
      return after;
    }
    const file = await this.read(path);
    return this.change(file, [{ from: file.getLineOffset(1), to: file.bytes.length, text }]);
  }

  async delete(requestedPath: string): Promise<void> {
    const { path } = await this.read(requestedPath);
    (this.#files.get(path) as StagedFile).after = undefined;
  }

  async move(fromPath: string, toPath: string): Promise<void> {
    const source = await this.read(fromPath);
    await this.#rejectSymbolicLink(source.path);
    const { path } = await this.create(toPath, "");
    const { before, movedFrom = before } = this.#files.get(source.path) as StagedFile;
    Object.assign(this.#files.get(path) as StagedFile, { after: new TextFile(path, source.bytes), movedFrom });
    await this.delete(fromPath);
  }

  /** Writes the files, unless one gains a syntax error or an error of `LINT_COMMAND` and `force` is not set. */
  async commit(isForceRequested = false): Promise<ToolResult> {
    const context = this.#context;
    const force = isForceRequested && context.settings.assists.force_edit;
    const notes: string[] = [];
    for (const staged of force ? [] : this.#files.values()) {
      const errors = await this.#lint(staged, notes);
      if (staged.after && errors.length > 0) return this.#refuse(staged.after, errors);
    }

    const written: [string, StagedFile][] = [];
    // A deleted file is moved to its backup path, so that a rollback keeps its mode or link target.
    const backupPaths = new Map<string, string>();
    let isComplete = false;
    try {
      // Deletions come last, so that a move has its source until its target is written.
      for (const [path, staged] of [...this.#files].sort(([, a], [, b]) => Number(!a.after) - Number(!b.after))) {
        if (staged.before && !staged.after) {
          const backupPath = `${context.shell.directory}/deleted-${backupPaths.size}`;
          await this.#rename(path, backupPath);
          backupPaths.set(path, backupPath);
        } else await this.#write(path, staged.after, staged.before, staged.movedFrom);
        written.push([path, staged]);
      }
      for (const [path, { before, after, movedFrom }] of force ? [] : written) {
        const original = new TextFile(path, (movedFrom ?? before)?.bytes ?? Buffer.alloc(0));
        const errors = after ? await findCommandErrors(original, after, context) : [];
        if (after && errors.length > 0) return this.#refuse(after, errors);
      }
      isComplete = true;
    } finally {
      for (const [path, { before, after }] of isComplete ? [] : written.reverse()) {
        const backupPath = backupPaths.get(path);
        await (backupPath ? this.#rename(backupPath, path) : this.#write(path, before, after));
      }
    }
    if (backupPaths.size > 0) await context.shell.exec(["rm", "-f", ...backupPaths.values()]);

    const rows = written.map(([path, staged]) => `${formatPath(path, context)}: ${describeChange(staged)}`);
    for (const [path, { before }] of written) if (!before) context.createdPaths.add(formatPath(path, context));
    const [[path, { before, after }] = ["", {} as StagedFile], ...others] = written;
    const edited = after && others.length === 0 ? { path, before: before?.bytes } : undefined;
    return { output: [...rows, ...notes].join("\n"), edited };
  }

  /** Returns the new syntax errors. A lone change may be reindented to remove them. */
  async #lint(staged: StagedFile, notes: string[]): Promise<Diagnostic[]> {
    const { before, after, movedFrom, onlyChange } = staged;
    if (!after) return [];
    if (!before || !onlyChange) {
      const original = (movedFrom ?? before)?.bytes.toString() ?? "";
      return (await this.#context.linter.review(after.path, original, after.bytes.toString())).errors;
    }
    const result = await lintAndRepair(before, onlyChange, true, this.#context);
    staged.after = result.after;
    notes.push(...result.notes);
    if (this.#context.settings.assists.moved_definitions)
      notes.push(...(await reportReparenting(before, result.after, result.change)));
    return result.errors;
  }

  async #write(path: string, next?: TextFile, previous?: TextFile, modeSource?: TextFile): Promise<void> {
    const { shell } = this.#context;
    if (!next) {
      const { status, stderr } = await shell.exec(["rm", "-f", path]);
      if (status !== 0) throw new Mistake(`Cannot delete ${path}: ${stderr}`);
      return;
    }
    await writeTextFile(next, previous, this.#context);
    if (modeSource) await shell.exec(["bash", "-c", '[[ ! -x $0 ]] || chmod +x "$1"', modeSource.path, path]);
  }

  async #rename(fromPath: string, toPath: string): Promise<void> {
    const { status, stderr } = await this.#context.shell.exec(["mv", "-f", fromPath, toPath]);
    if (status !== 0) throw new Mistake(`Cannot remove ${fromPath}: ${stderr}`);
  }

  #refuse(file: TextFile, errors: Diagnostic[]): ToolResult {
    const rows = formatDiagnostics(formatPath(file.path, this.#context), file, errors);
    const advice = this.#context.settings.assists.force_edit ? ["If the linter is wrong, add force: true."] : [];
    return {
      output: ["Nothing was changed: it would add these errors.", ...rows, ...advice].join("\n"),
      status: "refused",
    };
  }

  /** Reads and writes follow a link, so a move would copy its target, and a replacement would overwrite it. */
  async #rejectSymbolicLink(path: string): Promise<void> {
    if ((await this.#context.shell.exec(["test", "-L", path])).status === 0)
      throw new Mistake(`Nothing was changed: ${path} is a symbolic link. Use the shell to move or replace it.`);
  }

  /** Two paths to one file would each overwrite the other's edits. */
  async #rejectAlias(file: TextFile): Promise<void> {
    for (const [path, { before }] of this.#files) {
      const isAlias =
        before?.bytes.equals(file.bytes) &&
        (await this.#context.shell.exec(["test", path, "-ef", file.path])).status === 0;
      if (isAlias) throw new Mistake(`Nothing was changed: ${file.path} and ${path} are the same file. Use one path.`);
    }
  }
}

/** Names the range from the first to the last line that differs. */
function describeChange({ before, after }: StagedFile): string {
  if (!after) return "deleted";
  if (!before) return "created";
  const [oldBytes, newBytes] = [before.bytes, after.bytes];
  if (oldBytes.equals(newBytes)) return "unchanged";
  const sharedLength = Math.min(oldBytes.length, newBytes.length);
  let [prefixLength, suffixLength] = [0, 0];
  while (prefixLength < sharedLength && oldBytes[prefixLength] === newBytes[prefixLength]) prefixLength++;
  while (
    suffixLength < sharedLength - prefixLength &&
    oldBytes.at(-1 - suffixLength) === newBytes.at(-1 - suffixLength)
  )
    suffixLength++;
  const [first, last] = [after.getLineNumber(prefixLength), after.getLineNumber(newBytes.length - suffixLength - 1)];
  return last > first ? `lines ${first}-${last}` : `line ${first}`;
}
