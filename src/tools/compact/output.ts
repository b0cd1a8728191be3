import type { JobResult } from "../../sandbox/protocol/job.ts";

// Shortens a command's output for the model. Line numbers refer to the saved output file.

/** Output up to this multiple of the limit is not cut, since reading the rest would cost another step. */
const ALLOWED_OVERRUN = 1.25;
const MIN_COLLAPSED_LINES = 5;
const MAX_CUT_LINE_LENGTH = 1000;
/** Shares of the limit. Most runners print their summary last. */
const [HEAD_SHARE, TAIL_SHARE, FAILURE_SHARE] = [0.2, 0.3, 0.15];
const FAILURE =
  /\b(error|errors|fail|fails|failed|failing|failure|failures|fatal|panic|panicked|traceback|exception|not ok)\b|\w(Error|Exception)\b|[✖✗×●]/i;
const PROGRESS =
  /\b(progress|(down|up)?loading|fetching|receiving|resolving|compressing|counting|extracting|updating)\b.*\d ?%|[█▏▎▍▌▋▊▉━]{3}|\[[=#>. -]{10,}\]/i;

interface Line {
  number: number;
  text: string;
}

/** Collapses progress bars and repeated lines. Past `maxBytes`, keeps the head, the tail and the failures between them. */
export function shortenOutput({ output, outputPath, isTruncated }: JobResult, maxBytes: number): string {
  const texts = output.replace(/\n$/, "").split("\n");
  const lines = collapseRepeats(texts.map((text, index) => ({ number: index + 1, text: keepLastRedraw(text) })));
  const whole = joinLines(lines);
  if (!isTruncated && Buffer.byteLength(whole) <= maxBytes * ALLOWED_OVERRUN) return whole;

  const shortLines = lines.map(({ number, text }) => ({ number, text: truncateLongLine(text) }));
  const head = takeWithinBudget(shortLines, maxBytes * HEAD_SHARE);
  const tail = takeWithinBudget(shortLines.slice(head.length).reverse(), maxBytes * TAIL_SHARE).reverse();
  const omitted = shortLines.slice(head.length, shortLines.length - tail.length);
  const [firstOmitted] = omitted;
  if (!firstOmitted) return `${joinLines(shortLines)}\n[full output: ${outputPath}]`;

  const failures = omitted.filter(({ text }) => FAILURE.test(text));
  const shownFailures = takeWithinBudget(failures, maxBytes * FAILURE_SHARE);
  // Line numbers are unknown after a part that the sandbox has already omitted.
  const range = isTruncated
    ? `from ${firstOmitted.number}`
    : `${firstOmitted.number}-${(tail[0]?.number ?? texts.length + 1) - 1}`;
  const failureNote =
    failures.length > 0 ? `; ${shownFailures.length} of ${failures.length} that mention a failure follow` : "";
  return [
    joinLines(head),
    `[lines ${range} omitted${failureNote}; full output: ${outputPath}]`,
    ...shownFailures.map(({ number, text }) => (isTruncated ? text : `${number}: ${text}`)),
    ...(failures.length > 0 ? ["[end of omitted lines]"] : []),
    joinLines(tail),
  ].join("\n");
}

const joinLines = (lines: Line[]) => lines.map(({ text }) => text).join("\n");

/** A terminal shows only the text after the last carriage return. An overwritten failure is kept. */
function keepLastRedraw(text: string): string {
  if (!text.includes("\r")) return text;
  const redraws = text.split("\r").filter((redraw) => redraw.trim());
  const last = redraws.pop() ?? "";
  const failure = FAILURE.test(last) ? undefined : redraws.findLast((redraw) => FAILURE.test(redraw));
  return failure ? `${failure} ${last}` : last;
}

/** Replaces a run of equal lines, or of progress lines that differ only in numbers, with its last line and a count. */
function collapseRepeats(lines: Line[]): Line[] {
  const getKey = ({ text }: Line) =>
    text.length < MAX_CUT_LINE_LENGTH && PROGRESS.test(text) && !FAILURE.test(text)
      ? text.replace(/[\d\s.█▏▎▍▌▋▊▉━=#>-]+/g, "")
      : text;
  const keys = lines.map(getKey);
  const collapsed: Line[] = [];
  for (let start = 0, end = 1; start < lines.length; start = end++) {
    while (end < lines.length && keys[end] === keys[start]) end++;
    const [first, last] = [lines[start] as Line, lines[end - 1] as Line];
    if (end - start < MIN_COLLAPSED_LINES) collapsed.push(...lines.slice(start, end));
    else
      collapsed.push({
        number: first.number,
        text: `${last.text} [last of ${end - start} ${first.text === last.text ? "equal" : "progress"} lines]`,
      });
  }
  return collapsed;
}

function truncateLongLine(text: string): string {
  if (text.length <= MAX_CUT_LINE_LENGTH) return text;
  const [start, end] = [text.slice(0, MAX_CUT_LINE_LENGTH / 2), text.slice(-MAX_CUT_LINE_LENGTH / 2)];
  return `${start} [${text.length - MAX_CUT_LINE_LENGTH} characters omitted] ${end}`.toWellFormed();
}

function takeWithinBudget(lines: Line[], maxBytes: number): Line[] {
  let byteCount = 0;
  const end = lines.findIndex(({ text }) => {
    byteCount += Buffer.byteLength(text) + 1;
    return byteCount > maxBytes;
  });
  return end < 0 ? lines : lines.slice(0, Math.max(1, end));
}
