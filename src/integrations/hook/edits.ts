// Simulates Claude Code's edit tools on a string.

interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

/** The input of `Write`, `MultiEdit` or `Edit`. */
export type EditInput = { file_path: string } & ({ content: string } | { edits: Replacement[] } | Replacement);

const normalizeNewlines = (text: string) => text.replaceAll("\r\n", "\n");
const getReplacements = (input: { edits: Replacement[] } | Replacement) => ("edits" in input ? input.edits : [input]);

/** Returns undefined if `input` does not apply to `before`. The tool reports that error itself. */
export function applyEditInput(before: string, input: EditInput): string | undefined {
  return "content" in input ? input.content : applyReplacements(before, getReplacements(input));
}

/** Returns undefined if the original text cannot be reconstructed unambiguously from `after`. */
export function revertEditInput(after: string, input: EditInput): string | undefined {
  if ("content" in input) return undefined;
  const reversed = getReplacements(input)
    .map((edit) => ({ ...edit, old_string: edit.new_string, new_string: edit.old_string }))
    .reverse();
  return applyReplacements(after, reversed);
}

function applyReplacements(original: string, replacements: Replacement[]): string | undefined {
  let text = normalizeNewlines(original);
  for (const { old_string, new_string, replace_all } of replacements) {
    // An empty `old_string` is valid only for a new or blank file.
    if (old_string === "" && text.trim() !== "") return undefined;
    const pieces = old_string === "" ? ["", ""] : text.split(normalizeNewlines(old_string));
    if (pieces.length < 2 || (pieces.length > 2 && !replace_all)) return undefined;
    text = pieces.join(normalizeNewlines(new_string));
  }
  return text;
}
