import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.js";

/** Returns a function that opens a page. An uncaught error or a CSP violation fails the test. */
export function useChromium() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  return async (url, options) => {
    const page = await browser.newPage(options);
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && errors.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(errors).toEqual([]);
    });
    await page.goto(url);
    await page.locator(".tile").first().waitFor();
    return page;
  };
}

export const getTexts = (page, selector) => page.locator(selector).allTextContents();

export const expectPolled = (getValue) => expect.poll(getValue, { timeout: 30_000 });
