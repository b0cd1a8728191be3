import { stripVTControlCharacters, styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

/** Removes escape sequences, control characters and bidirectional overrides from untrusted `text`. */
export function sanitizeTerminalText(text: string): string {
  return stripVTControlCharacters(text)
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** The returned function applies styles only if `stream` is a TTY that supports colour. */
export function createStyler(stream: NodeJS.WriteStream): (style: Style, text: string) => string {
  return stream.isTTY && stream.hasColors() ? (style, text) => styleText(style, text) : (_, text) => text;
}

export function printError(text: string): void {
  process.stderr.write(`tsugi: ${sanitizeTerminalText(text)}\n`);
}
