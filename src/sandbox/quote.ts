/** Quotes `text` as one single-line bash argument. Drops NUL, which bash cannot represent. */
export function quoteShell(text: string): string {
  if (/^[\w./:@%+,-]+$/.test(text)) return text;
  const escaped = text.replace(/[\\'\n\r\0]/g, (character) => ESCAPES[character] ?? "");
  // Prefers POSIX quotes, since users paste some results into shells that lack $'...'.
  return escaped === text ? `'${text}'` : `$'${escaped}'`;
}

const ESCAPES: Record<string, string> = { "\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r" };
