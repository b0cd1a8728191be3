import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { exportInspector, startInspector } from "../inspector/command.js";
import {
  createRunDirectory,
  makeEndEvent,
  makeFinishedRun,
  makeLongRun,
  makeReport,
  makeStartEvent,
  makeStepEvents,
  makeTwoAttemptRun,
  toJsonl,
} from "../inspector/samples.js";
import { expectPolled, getTexts, useChromium } from "./pages.js";

const openPage = useChromium();

async function openInspector(files, options) {
  const directory = createRunDirectory(files);
  onTestFinished(directory.remove);
  const server = await startInspector(directory.root);
  onTestFinished(server.stop);
  return { ...directory, server, page: await openPage(server.url, options) };
}

const BATCH = {
  "cheap/cheap.jsonl": makeFinishedRun("cheap", { cost: 0.02 }),
  "expensive/expensive.jsonl": makeLongRun("expensive", 12, { status: "submitted (exit_cost)", cost: 3 }),
  "medium/medium.jsonl": makeLongRun("medium", 5, { cost: 0.5 }),
  "unpriced/unpriced.jsonl": makeFinishedRun("unpriced", { cost: null }),
  "logs/cheap/report.json": makeReport("cheap", true),
  "logs/expensive/report.json": makeReport("expensive", false, ["test_half"]),
};
const expectRunNames = (page) => expectPolled(() => getTexts(page, "tbody a"));
const expectCurrentStep = (page) => expectPolled(() => getTexts(page, ".step[aria-current] h3"));
const expectHeading = (page) => expectPolled(() => getTexts(page, "h1"));

async function pressKeys(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

describe("the batch view", () => {
  it("renders batch statistics and charts", async () => {
    const { page } = await openInspector(BATCH);
    expect(await getTexts(page, ".tile dd")).toEqual([
      ...["4", "0 unfinished", "50%", "1 of 2 graded"],
      ...["$3.52", "1 run not priced", "4", "3 actions refused"],
    ]);
    expect(await getTexts(page, ".outcome")).toEqual(["submitted3", "submitted (exit_cost)1"]);
    const [widest, narrowest] = await page
      .locator(".outcome .stack")
      .evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
    expect(widest / narrowest).toBeCloseTo(3, 1);
  });

  it("sorts in both directions, with unknown values last", async () => {
    const { page } = await openInspector(BATCH);
    const sortBy = (name) => page.locator("thead").getByRole("button", { name }).click();
    await sortBy("Cost");
    await expectRunNames(page).toEqual(["expensive", "medium", "cheap", "unpriced"]);
    await sortBy("Cost");
    await expectRunNames(page).toEqual(["cheap", "medium", "expensive", "unpriced"]);
    await sortBy("Verdict");
    await expectRunNames(page).toEqual(["cheap", "expensive", "medium", "unpriced"]);
  });

  it.each([
    ["name", (page) => page.getByLabel("Filter", { exact: true }).fill("EXPENSIVE"), ["expensive"]],
    ["status", (page) => page.getByLabel("Status").selectOption("submitted"), ["cheap", "medium", "unpriced"]],
    ["a bar of the chart", (page) => page.locator(".outcome").last().click(), ["expensive"]],
    ["verdict", (page) => page.getByLabel("Verdict").selectOption("resolved"), ["cheap"]],
    ["cost", (page) => page.getByLabel("Cost, max").fill("0.5"), ["cheap", "medium"]],
    ["steps", (page) => page.getByLabel("Steps, min").fill("5"), ["expensive", "medium"]],
  ])("filters by %s", async (_, filter, expected) => {
    const { page } = await openInspector(BATCH);
    await filter(page);
    await expectRunNames(page).toEqual(expected);
  });

  it("renders the remaining rows of a large batch on scroll", async () => {
    const { page } = await openInspector(
      Object.fromEntries(Array.from({ length: 250 }, (_, i) => [`${i}.jsonl`, makeFinishedRun(`run-${i}`)])),
    );
    await expectPolled(async () => {
      await page.locator(".footer").scrollIntoViewIfNeeded();
      return (await getTexts(page, "tbody a")).at(-1);
    }).toBe("run-249");
  });

  it("shows the parse error of a corrupt run", async () => {
    const { page } = await openInspector({ ...BATCH, "broken.traj": "{" });
    await page.getByRole("link", { name: "broken" }).click();
    await expectPolled(() => page.getByRole("alert").textContent()).toMatch(/broken\.traj.*JSON/);
  });
});

describe("the run view", () => {
  it("shows each step, marks the refused one, plots usage and colours the diff", async () => {
    const { page } = await openInspector({ "a.jsonl": makeFinishedRun("a") });
    await expectPolled(() => getTexts(page, ".step .badge")).toEqual(["refused"]);
    expect(await getTexts(page, '[data-step="2"] :is(.prose, pre)')).toEqual([
      "Look closer.",
      "edit 12:12\nfactor = (\nend_of_edit",
      "'(' was never closed",
    ]);
    await page.getByRole("img", { name: "Tokens by step" }).hover();
    expect(await getTexts(page, ".tooltip")).toContain("Step 2 · 1.5k cached · 500 new input · 80 output");
    await page.getByRole("img", { name: "Cost by step" }).click();
    await expectCurrentStep(page).toEqual(["Step 2"]);
    const colours = await page
      .locator(".line")
      .evaluateAll((lines) => lines.map((element) => getComputedStyle(element).background));
    expect(new Set(colours.slice(1)).size).toBe(3);
    expect(await getTexts(page, '[data-kind="added"]')).toEqual(["+    factor = servings / base"]);
  });

  it("shows why an attempt was chosen, its tests, and each attempt's own steps and diff", async () => {
    const { page } = await openInspector({ "a.jsonl": makeTwoAttemptRun("a") });
    await expectPolled(() => getTexts(page, ".step .command")).toEqual(["echo second", "submit"]);
    expect(await page.locator(".selection").textContent()).toMatch(
      /Only its patch passes.*fails pytest.*passes pytest/,
    );
    expect(await page.locator(".tests").textContent()).toMatch(/after the change.*passed.*pytest -q.*7 passed/);
    await pressKeys(page, "a");
    expect(await getTexts(page, ".step .command")).toEqual(["echo first"]);
    expect(await page.locator(".diff").textContent()).toMatch(/Diff of attempt 1.*wrong/);
  });

  it("supports keyboard navigation, and restores the step from the URL", async () => {
    const { page } = await openInspector(BATCH);
    await pressKeys(page, "j", "j", "Enter");
    await expectHeading(page).toEqual(["expensive"]);
    expect(await page.locator(".run").textContent()).toContain("test_half");
    await pressKeys(page, "j", "j", "j", "k");
    await expectCurrentStep(page).toEqual(["Step 2"]);
    await pressKeys(page, "r", "o");
    await expectCurrentStep(page).toEqual(["Step 9"]);
    expect(await page.locator(".step details[open]").count()).toBe(1);
    await page.reload();
    await expectCurrentStep(page).toEqual(["Step 9"]);
    await pressKeys(page, "]");
    await expectHeading(page).toEqual(["medium"]);
    await pressKeys(page, "Escape");
    await expectPolled(() => getTexts(page, ":focus")).toEqual(["medium"]);
    await pressKeys(page, "/", "u", "n", "p");
    await expectRunNames(page).toEqual(["unpriced"]);
  });

  it("navigates 1,500 steps, and updates the current step on scroll", async () => {
    const { page } = await openInspector({ "a.jsonl": makeLongRun("a", 1500) });
    await expectHeading(page).toEqual(["a"]);
    const expectInViewport = (selector) =>
      expectPolled(() =>
        page.locator(selector).evaluate((element) => Math.abs(element.getBoundingClientRect().y - 300) < 400),
      );
    await pressKeys(page, "G");
    await expectInViewport('[data-step="1500"]').toBe(true);
    await page.locator('[data-step="700"]').evaluate((card) => card.scrollIntoView());
    await expectCurrentStep(page).toEqual(["Step 700"]);
    await pressKeys(page, "j");
    await expectCurrentStep(page).toEqual(["Step 701"]);
    await pressKeys(page, "d");
    await expectInViewport(".diff").toBe(true);
  });

  it("updates a live run, keeps expanded output, and reports a stopped server", async () => {
    const [start, ...events] = makeFinishedRun("a");
    const { root, page, server } = await openInspector({ "a.jsonl": [start, ...events.slice(0, 2)] });
    await page.getByText("28 more lines").click();
    const rest = toJsonl(events.slice(2));
    const splitIndex = rest.lastIndexOf("patch");
    appendFileSync(join(root, "a.jsonl"), rest.slice(0, splitIndex));
    await expectPolled(() => getTexts(page, ".step h3, .headline .badge")).toEqual([
      "unfinished",
      "Step 1",
      "Step 2",
      "Step 3",
    ]);
    appendFileSync(join(root, "a.jsonl"), rest.slice(splitIndex));
    await expectPolled(() => getTexts(page, ".headline .badge, .path")).toEqual(["submitted", "pantry/units.py"]);
    expect(await page.getByText("line 40").isVisible()).toBe(true);
    await server.stop();
    await expectPolled(() => page.getByRole("alert").textContent()).toMatch(/has stopped/);
  });
});

it("uses the system colour scheme until the theme is toggled", async () => {
  const { page } = await openInspector(BATCH, { colorScheme: "dark" });
  const getRedChannel = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
  expect(await getRedChannel()).toBeLessThan(60);
  await pressKeys(page, "t");
  expect(await getRedChannel()).toBeGreaterThan(200);
});

it("does not overflow a 360 px viewport", async () => {
  const longText = "w".repeat(300);
  const run = [
    makeStartEvent(longText),
    ...makeStepEvents(longText, { thought: longText, output: longText }),
    makeEndEvent({ patch: longText }),
  ];
  const { page } = await openInspector({ ...BATCH, "w.jsonl": run }, { viewport: { width: 360, height: 700 } });
  const getScrollWidth = () => page.evaluate(() => document.documentElement.scrollWidth);
  expect(await getScrollWidth()).toBe(360);
  await page.getByRole("link", { name: longText }).click();
  await expectHeading(page).toEqual([longText]);
  expect(await getScrollWidth()).toBe(360);
});

describe("run text that contains HTML", () => {
  const text = `</script><!-- <b class="injected">"bold" & $& more</b>`;
  const files = {
    "odd #1 50% <b>.jsonl": [
      { ...makeStartEvent(text), problem: text, model: text },
      ...makeStepEvents(text, { thought: text, output: `\x1b[31m${text}\x1b[0m` }),
      { type: "note", text },
      makeEndEvent({ patch: text }),
    ],
    "plain.jsonl": makeFinishedRun("plain"),
  };

  async function expectText(page) {
    await page.getByRole("link", { name: text }).click();
    await expectPolled(() => getTexts(page, "h1, .problem, .prose, .command, .observation, .note, .line")).toEqual(
      Array(7).fill(text),
    );
    expect(await page.locator(".injected").count()).toBe(0);
  }

  it("is escaped in the served page", async () => {
    await expectText((await openInspector(files)).page);
  });

  it("is escaped in an export, which loads no other resource", async () => {
    const directory = createRunDirectory(files);
    onTestFinished(directory.remove);
    const page = await openPage(pathToFileURL(exportInspector(directory.root)).href, { offline: true });
    await expectText(page);
    expect(await page.evaluate(() => performance.getEntriesByType("resource").length)).toBe(0);
  });
});
