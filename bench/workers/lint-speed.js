// Takes one measurement for bench/lint-speed.js, and prints it as JSON. Arguments: FILE outline|cold|warmed
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createLinter, findDefinitions } from "../../src/syntax/index.ts";
import { median } from "../median.js";

async function measureDuration(operation) {
  const start = performance.now();
  await operation();
  return performance.now() - start;
}

async function measureFile(path, mode) {
  const text = readFileSync(path, "utf8");
  const linter = createLinter();
  const timeEdit = (blankLines) => measureDuration(() => linter.review(path, text, text + "\n".repeat(blankLines)));
  if (mode === "outline") return { "first outline": await measureDuration(() => findDefinitions(path, text)) };
  if (mode === "cold") return { "first edit, cold": await timeEdit(1) };
  linter.warm(path);
  await sleep(1000);
  const times = [];
  for (let count = 1; count <= 10; count++) times.push(await timeEdit(count));
  return { "first edit, warmed": times[0], "later edits": median(times.slice(1)) };
}

console.log(JSON.stringify(await measureFile(...process.argv.slice(2))));
