import type { Comment, Issue } from "./types.ts";

/** Appended to every post, so that later runs can exclude Tsugi's reports from the problem statement. */
export const SIGNATURE = "<!-- tsugi -->";

export const SUMMARY_PROMPT =
  "Your change becomes a pull request. When you submit it, tell the reviewer in a few sentences what was " +
  "wrong and what you changed. If you give up, say what you found and what is missing.";

/** About 15,000 tokens, which are resent with every model call. */
const MAX_COMMENT_CHARS = 60_000;

export function formatIssueStatement({ title, body, comments }: Issue): string {
  const discussion = comments.filter((comment) => comment.body.trim() && !comment.body.endsWith(SIGNATURE));
  return joinParagraphs(`${title}\n${body}`.trim(), ...selectWithinBudget(discussion.map(formatComment)));
}

/** Formats the problem statement for a branch that already has a proposed fix. */
export function formatFollowUp(problem: string, comments: Comment[]): string {
  return joinParagraphs(
    problem,
    "The repository is on a branch that already holds a proposed fix for this issue, and your changes are added to it.",
    comments.length > 0 ? "A maintainer has reviewed it. Make the changes asked for:" : "Finish whatever is missing.",
    ...comments.map(formatComment),
  );
}

function formatComment({ author, body, location }: Comment): string {
  return `Comment by ${author}${location ? ` on ${location}` : ""}:\n${body.trim()}`;
}

/** Omits the middle comments: the first ones usually clarify the report, and the last ones record decisions. */
function selectWithinBudget(comments: string[]): string[] {
  const head: string[] = [];
  const tail: string[] = [];
  let remainingChars = MAX_COMMENT_CHARS;
  for (let index = 0; index < comments.length && remainingChars > 0; index++) {
    const fromEnd = index % 2 === 0;
    const comment = comments.at(fromEnd ? -1 - tail.length : head.length) ?? "";
    const text =
      comment.length > MAX_COMMENT_CHARS / 4 ? `${comment.slice(0, MAX_COMMENT_CHARS / 4)}\n(cut short)` : comment;
    (fromEnd ? tail : head).push(text.toWellFormed());
    remainingChars -= text.length;
  }
  const omittedCount = comments.length - head.length - tail.length;
  return [...head, ...(omittedCount > 0 ? [`(${omittedCount} comments are left out here)`] : []), ...tail.reverse()];
}

function joinParagraphs(...parts: string[]): string {
  return parts.join("\n\n").replaceAll("\r\n", "\n");
}
