import { describe, expect, test } from "vitest";
import { historyProcessorSchema, processHistory } from "../../src/agent/history/processors.ts";

const createObservation = (text, tool = "bash") => ({ kind: "observation", role: "user", text, tool });
const applyProcessors = (turns, ...settings) =>
  settings.map((processor) => historyProcessorSchema.parse(processor)).reduce(processHistory, turns);
const processToTexts = (...args) => applyProcessors(...args).map((turn) => turn.text ?? turn.parts[0].text);

describe("history processors", () => {
  test("closed_window keeps the latest window on each file, in either format", () => {
    const a = "[File: /a (9 lines total)]\n(2 more lines above)\n3:x\n4:y\n(5 more lines below)";
    const b = "[File: /b (1 lines total)]\n  1| z";
    expect(
      processToTexts(
        [
          createObservation(a),
          createObservation(b),
          createObservation("1:not a window"),
          createObservation(b),
          createObservation(a),
        ],
        { type: "closed_window" },
      ),
    ).toEqual([
      "[File: /a (9 lines total)]\n(2 more lines above)\n(old window left out: 2 lines)\n(5 more lines below)",
      "[File: /b (1 lines total)]\n(old window left out: 1 line)\n",
      "1:not a window",
      b,
      a,
    ]);
  });

  test("a tagged tool's output is kept by last_n_observations", () => {
    const longText = "a line that is longer than its stub would be";
    const turns = [createObservation(longText, "open"), createObservation(longText), createObservation(longText)];
    const tag = { type: "tag_tool_call_observations", function_names: ["open"] };
    const kept = processToTexts(turns, tag, { type: "last_n_observations", n: 1 });
    expect(kept).toEqual([longText, "(old output left out: 1 line)", longText]);
  });

  test("remove_regex spans lines and skips the last messages", () => {
    const text = "a<diff>\n1\n</diff>b";
    const assistantTurn = { kind: "action", role: "assistant", parts: [{ type: "text", text }] };
    expect(
      processToTexts([createObservation(text), assistantTurn, createObservation(text)], {
        type: "remove_regex",
        keep_last: 1,
      }),
    ).toEqual(["ab", "ab", text]);
  });

  test("remove_regex rejects an invalid pattern", () => {
    expect(() => applyProcessors([], { type: "remove_regex", remove: ["("] })).toThrow("Invalid regular expression");
  });

  test("image_parsing extracts the images of the allowed types", () => {
    const other = "![b](data:image/gif;base64,R0lG)";
    const [turn] = applyProcessors([createObservation(`See ![a](data:image/jpg;base64,/9j+) ${other}`)], {
      type: "image_parsing",
    });
    expect(turn).toMatchObject({
      text: `See [image 1: a] ${other}`,
      images: [{ mediaType: "image/jpeg", base64: "/9j+" }],
    });
  });
});
