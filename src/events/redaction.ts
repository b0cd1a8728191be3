import { escapeRegExp } from "../util/format.ts";
import { isMap } from "../util/merge.ts";
import type { RunEvent } from "./events.ts";

export const REDACTION_MARKER = "[redacted]";

/** A shorter secret could be part of an identifier by chance, so it matches only as a whole word. */
const MIN_SUBSTRING_LENGTH = 16;
const MAX_PHRASE_LENGTH = 20;
const ONE_OR_TWO_WORDS = /^(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})(?:[-_. ]|$)){1,2}$/;
const SAMPLE_PASSWORD = /^(?:(?:my|super|secret|pass|word|test|admin|example|postgres|root)[-_]?)*\d{0,8}$/i;

/** True for a value such as "postgres" or "password123", whose occurrences cannot be told from source text. */
function isCommonPhrase(value: string): boolean {
  return value.length <= MAX_PHRASE_LENGTH && (ONE_OR_TWO_WORDS.test(value) || SAMPLE_PASSWORD.test(value));
}

export function selectRedactableSecrets(secrets: readonly string[]): string[] {
  return secrets.filter((secret) => !isCommonPhrase(secret));
}

/** `secrets` is sorted longest first, so that one which contains another is replaced whole. */
export function redactText(text: string, secrets: readonly string[]): string {
  return secrets.reduce((result, secret) => {
    if (!result.includes(secret) || isCommonPhrase(secret)) return result;
    if (secret.length >= MIN_SUBSTRING_LENGTH) return result.replaceAll(secret, REDACTION_MARKER);
    // An ANSI colour code, a backslash escape or a percent escape is a word boundary too.
    const start = String.raw`(?<=^|[^A-Za-z\d]|\[[\d;]*[mK]|\\[nrt]|%[\dA-F]{2})`;
    return result.replace(new RegExp(`${start}${escapeRegExp(secret)}(?![A-Za-z\\d])`, "g"), REDACTION_MARKER);
  }, text);
}

/** Copies a JSON value with its strings redacted. Keys and numbers are unchanged. */
export function redactStrings<Value>(value: Value, secrets: readonly string[]): Value {
  if (typeof value === "string") return redactText(value, secrets) as Value;
  if (Array.isArray(value)) return value.map((item) => redactStrings(item, secrets)) as Value;
  if (!isMap(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, redactStrings(item, secrets)])) as Value;
}

/** Identifiers and opaque data. `config` is redacted before it is signed, and `patch` must stay exact. */
const VERBATIM_FIELDS = new Set(
  "type id callId root config seal unredactedSeal patch images providerData sampled".split(" "),
);

/** Copies an event with its text fields redacted. */
export function redactEvent<Event extends RunEvent>(event: Event, secrets: readonly string[]): Event {
  function redactFields(fields: object): object {
    const entries = Object.entries(fields).map(([key, value]) => {
      if (VERBATIM_FIELDS.has(key)) return [key, value];
      if ((key === "parts" || key === "calls") && Array.isArray(value)) return [key, value.map(redactFields)];
      return [key, key === "arguments" ? redactArguments(value, secrets) : redactStrings(value, secrets)];
    });
    return Object.fromEntries(entries);
  }
  return secrets.length > 0 ? (redactFields(event) as Event) : event;
}

/** `json` is a tool call's arguments as the model wrote them. It is serialized again only if it contains a secret. */
function redactArguments(json: string, secrets: readonly string[]): string {
  try {
    const parsed = JSON.parse(json);
    const redacted = JSON.stringify(redactStrings(parsed, secrets));
    return redacted === JSON.stringify(parsed) ? json : redacted;
  } catch {
    return redactText(json, secrets);
  }
}
