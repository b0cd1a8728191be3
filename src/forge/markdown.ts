import { stripVTControlCharacters } from "node:util";

/** A zero-width character that stops a forge from parsing a mention or a reference. */
const WORD_JOINER = "\u2060";

/** Matches mentions, targets of closing keywords (`#1`, `!1`, `GH-1`, `[issue:1]`, URLs) and `[skip ci]`. */
const REFERENCE =
  /@(?=\w)|(?:[#!]|G[HL]-|issue:|\/(?:issues|pull|work_items)\/)(?=\d)|\[(?=(?:skip|ci|no|actions)\W)/gi;
const CONTROL_CHARACTERS = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;
const CODE_SPAN = /((?<!`)`[^`\n]+`(?!`))/;

/**
 * Disables mentions and issue references in `text`. Code formatting is not enough: GitLab matches closing keywords
 * in the raw text, and a squash merge turns the description into a commit message.
 */
function neutralizeReferences(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, "\n")
    .replace(CONTROL_CHARACTERS, "")
    .replace(REFERENCE, (prefix) => prefix + WORD_JOINER);
}

/** Collapses `text` to one line, for a title or a commit subject. */
export function formatLine(text: string, maxLength: number): string {
  return truncateEnd(neutralizeReferences(text).replace(/\s+/g, " ").trim(), maxLength);
}

export function formatCodeSpan(text: string): string {
  const line = formatLine(text, 200);
  const delimiter = "`".repeat(getMaxBacktickRun(line) + 1);
  return line.includes("`") ? `${delimiter} ${line} ${delimiter}` : `\`${line || " "}\``;
}

/** Keeps the end of `text`. The indent is not rendered; it stops GitLab from running quick actions such as `/merge`. */
export function formatCodeBlock(text: string, maxLength: number): string {
  const code = truncateStart(neutralizeReferences(text).trimEnd(), maxLength);
  const fence = "`".repeat(Math.max(3, getMaxBacktickRun(code) + 1));
  return [`${fence}text`, ...code.split("\n"), fence].map((line) => ` ${line}`).join("\n");
}

/** Escapes all markup except code spans, so that the block quote has no link, image, heading or HTML. */
export function formatQuote(text: string, maxLength: number): string {
  return truncateEnd(neutralizeReferences(text).trim(), maxLength)
    .split("\n")
    .map((line) => `> ${escapeMarkup(line.trim())}`.trimEnd())
    .join("\n");
}

function escapeMarkup(line: string): string {
  const markup = /[\\`*_[\]<>#|~&$=-]|:(?=\/\/)|(?<=www)\./gi;
  return line
    .split(CODE_SPAN)
    .map((part, index) => (index % 2 === 1 ? part : part.replace(markup, "\\$&")))
    .join("")
    .replace(/^\\[-*] (?=\w|`)/, "- ");
}

function getMaxBacktickRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

function truncateEnd(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;
}

function truncateStart(text: string, maxLength: number): string {
  return text.length > maxLength ? `…${text.slice(1 - maxLength).toWellFormed()}` : text;
}
