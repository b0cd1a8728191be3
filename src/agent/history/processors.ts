import * as z from "zod";
import type { Image } from "../../model/types.ts";
import { formatCount } from "../../util/format.ts";
import { elideText, type Turn } from "./turns.ts";

const createTagsSchema = (defaultTag: string) => z.array(z.string()).default([defaultTag]);

export const regexSchema = z.string().check(({ value, issues }) => {
  try {
    new RegExp(value);
  } catch (error) {
    issues.push({ code: "custom", message: (error as Error).message, input: value });
  }
});

const lastNObservationsSchema = z.strictObject({
  type: z.literal("last_n_observations"),
  n: z.int().positive(),
  polling: z.int().positive().default(1),
  always_keep_output_for_tags: createTagsSchema("keep_output"),
  always_remove_output_for_tags: createTagsSchema("remove_output"),
});

const cacheControlSchema = z.strictObject({
  type: z.literal("cache_control"),
  last_n_messages: z.int().default(2),
  last_n_messages_offset: z.int().nonnegative().default(0),
  tagged_roles: z.array(z.string()).default(["user", "tool"]),
});

/** An entry of `agent.history_processors`. */
export const historyProcessorSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("default") }),
  lastNObservationsSchema,
  cacheControlSchema,
  z.strictObject({ type: z.literal("closed_window") }),
  z.strictObject({
    type: z.literal("tag_tool_call_observations"),
    tags: createTagsSchema("keep_output"),
    function_names: z.array(z.string()).default([]),
  }),
  z.strictObject({
    type: z.literal("remove_regex"),
    remove: z.array(regexSchema).default(["<diff>.*</diff>"]),
    keep_last: z.int().nonnegative().default(0),
  }),
  z.strictObject({
    type: z.literal("image_parsing"),
    allowed_mime_types: z.array(z.string()).default(["image/png", "image/jpeg", "image/webp"]),
  }),
]);

/** Applies `processor` without mutating `turns`. */
export function processHistory(turns: Turn[], processor: z.output<typeof historyProcessorSchema>): Turn[] {
  switch (processor.type) {
    case "default":
      return turns;
    case "last_n_observations":
      return keepLastObservations(turns, processor);
    case "cache_control":
      return markForCache(turns, processor);
    case "closed_window":
      return closeOldWindows(turns);
    case "tag_tool_call_observations": {
      const addTags = (turn: Turn) => ({ ...turn, tags: [...(turn.tags ?? []), ...processor.tags] });
      return turns.map((turn) => (processor.function_names.includes(turn.tool ?? "") ? addTags(turn) : turn));
    }
    case "remove_regex":
      return removeMatches(turns, processor.remove, processor.keep_last);
    case "image_parsing":
      return extractImages(turns, processor.allowed_mime_types);
  }
}

function keepLastObservations(turns: Turn[], settings: z.output<typeof lastNObservationsSchema>): Turn[] {
  // The task counts as the first observation and is never elided.
  const total = 1 + turns.filter(({ kind }) => kind === "observation").length;
  let elideCount = Math.floor(total / settings.polling) * settings.polling - settings.n - 1;
  return turns.map((turn) => {
    if (turn.kind !== "observation" || turn.role === "assistant") return turn;
    const hasAnyTag = (tags: string[]) => turn.tags?.some((tag) => tags.includes(tag));
    const isOld = elideCount-- > 0 && !hasAnyTag(settings.always_keep_output_for_tags);
    const isElided = isOld || hasAnyTag(settings.always_remove_output_for_tags);
    return isElided ? { ...turn, text: elideText(turn.text), images: undefined } : turn;
  });
}

function markForCache(turns: Turn[], settings: z.output<typeof cacheControlSchema>): Turn[] {
  const eligible = turns.slice(0, Math.max(0, turns.length - settings.last_n_messages_offset));
  const candidates = eligible.filter(({ role }) => settings.tagged_roles.includes(role));
  const marked = new Set(candidates.reverse().slice(0, Math.max(0, settings.last_n_messages)));
  return turns.map((turn) => (marked.has(turn) ? { ...turn, cache: true } : turn));
}

const WINDOW = /^\[File: (.+) \(\d+ lines total\)\]\n(?:\(.*\)\n)?((?: *\d+[:|].*(?:\n|$))+)/gm;
const INLINE_IMAGE = /!\[([^[\]]*)\]\(data:([\w/+.-]+);base64,([\w+/=]+)\)/g;

/** Elides the lines of every viewer window except the latest for each file. */
function closeOldWindows(turns: Turn[]): Turn[] {
  const seenPaths = new Set<string>();
  const closeWindows = (turn: Turn): Turn => {
    if (turn.kind !== "observation" || turn.role === "assistant") return turn;
    const text = turn.text.replace(WINDOW, (window, path: string, rows: string) => {
      const placeholder = `(old window left out: ${formatCount(rows.trimEnd().split("\n").length, "line")})\n`;
      return seenPaths.has(path) ? window.slice(0, -rows.length) + placeholder : window;
    });
    for (const [, path = ""] of turn.text.matchAll(WINDOW)) seenPaths.add(path);
    return { ...turn, text };
  };
  return turns.toReversed().map(closeWindows).reverse();
}

function removeMatches(turns: Turn[], patterns: string[], keepLast: number): Turn[] {
  const expressions = patterns.map((pattern) => new RegExp(pattern, "gs"));
  const strip = (text: string) => expressions.reduce((rest, expression) => rest.replace(expression, ""), text);
  return turns.map((turn, index) => {
    if (index >= turns.length - keepLast) return turn;
    if (turn.role !== "assistant") return { ...turn, text: strip(turn.text) };
    const parts = turn.parts.map((part) => (part.type === "text" ? { ...part, text: strip(part.text) } : part));
    return { ...turn, parts };
  });
}

/** Converts Markdown images with base64 data URLs into image attachments. */
function extractImages(turns: Turn[], mediaTypes: string[]): Turn[] {
  return turns.map((turn) => {
    if (turn.role !== "user" && turn.role !== "tool") return turn;
    const images: Image[] = [...(turn.images ?? [])];
    const text = turn.text.replace(INLINE_IMAGE, (markdown, label: string, type: string, base64: string) => {
      const mediaType = type === "image/jpg" ? "image/jpeg" : type;
      if (!mediaTypes.includes(mediaType)) return markdown;
      return `[image ${images.push({ mediaType, base64 })}: ${label}]`;
    });
    return images.length > 0 ? { ...turn, text, images } : turn;
  });
}
