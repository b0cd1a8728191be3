// Times the inspector end to end, in Chromium, on synthetic runs. Usage: npm run build && node bench/inspector.js
// Timing starts at process spawn, so each result includes Node startup and the first read of every file.

import { launchChromium } from "../test/browser/chromium.js";
import { startInspector } from "../test/inspector/command.js";
import { createRunDirectory, makeLongRun } from "../test/inspector/samples.js";
import { median } from "./median.js";

const REPEATS = 5;
const browser = await launchChromium();

/** `milestones` is an ordered list of [name, page predicate]. Prints the median time until each is true. */
async function measureLoadTime(label, runs, steps, milestones) {
  const directory = createRunDirectory({});
  for (let run = 0; run < runs; run++) directory.write(`run-${run}/run-${run}.jsonl`, makeLongRun(`run-${run}`, steps));
  const times = milestones.map(() => []);
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    const page = await browser.newPage();
    const start = performance.now();
    const server = await startInspector(directory.root);
    await page.goto(server.url);
    for (const [index, [, predicate]] of milestones.entries()) {
      await page.waitForFunction(predicate, { runs, steps });
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
      times[index].push(performance.now() - start);
    }
    await page.close();
    await server.stop();
  }
  directory.remove();
  console.log(
    `${label}: ${milestones.map(([name], index) => `${name} ${median(times[index]).toFixed(0)} ms`).join(", ")}`,
  );
}

const tableMilestones = [
  ["first rows", () => document.querySelector("tbody tr")],
  ["all runs", ({ runs }) => document.querySelector(".tile .value").textContent === String(runs)],
];
await measureLoadTime("500 runs of 25 steps", 500, 25, tableMilestones);
await measureLoadTime("5,000 runs of 25 steps", 5000, 25, tableMilestones);
await measureLoadTime("1 run of 1,500 steps", 1, 1500, [
  ["all steps", ({ steps }) => document.querySelectorAll(".step").length === steps],
]);
await browser.close();
