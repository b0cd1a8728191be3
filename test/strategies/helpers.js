import { callBash } from "../support/cli.js";

/** `sh test.sh` passes once `answer.txt` holds 42. */
export const FILES = { "answer.txt": "41\n", "test.sh": "grep -qx 42 answer.txt\n" };

export const writeAnswer = (text) => callBash(`echo ${text} > answer.txt`);
export const getPromptText = ({ messages }) => messages.map(({ content }) => content).join("\n");
export const getScratchDirectory = (body) => /throwaway \w+ in (\S+)\./.exec(getPromptText(body))[1];

/**
 * Assigns one of `scripts` to each conversation, in arrival order. A step may be a function of the request body, and
 * the last step repeats. `judge` handles requests without tools.
 */
export function createAttemptResponder(scripts, judge = () => ({ status: 400, error: "No judge was expected." })) {
  const firstRequestIndexes = [];
  return (body, index) => {
    if (!body.tools?.length) return judge(body);
    const replies = body.messages.filter(({ role }) => role === "assistant");
    if (replies.length === 0) firstRequestIndexes.push(index);
    const firstRequestIndex = replies.length === 0 ? index : Number(replies[0].tool_calls[0].id.split("_")[1]);
    const script = scripts[firstRequestIndexes.indexOf(firstRequestIndex)];
    const step = script[replies.length] ?? script.at(-1);
    return typeof step === "function" ? step(body) : step;
  };
}

export const formatEditBlock = (path, oldText, newText) =>
  `${path}\n<<<<<<< SEARCH\n${oldText}=======\n${newText}>>>>>>> REPLACE\n`;
