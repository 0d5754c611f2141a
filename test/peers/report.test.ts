import { expect, onTestFinished, test } from "vitest";
import { hasSystemTools } from "../../lab/binaries/tools.ts";
import { reportPage } from "../../src/cli/report/page.ts";
import { appObjects, nodesIn, Sketch } from "../cases/testing/sketch.ts";
import { CHROMIUM, launchBrowser, openTab } from "./testing/browser.ts";

test.skipIf(!hasSystemTools([CHROMIUM]))("a report fits a phone, and in print nothing is out of sight", async () => {
  const apps = Array.from({ length: 40 }, (_, index) => appObjects(`${"long".repeat(14)}${index}`, ["w0"]));
  const report = await new Sketch([nodesIn("aa"), apps]).plan();
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const { page } = await openTab(browser, "about:blank", { viewport: { width: 390, height: 800 } });
  await page.setContent(reportPage({ report, order: {} }, "case", 0));
  const clipped = () =>
    page.$$eval(
      "div, dl, pre, details",
      (all) => all.filter((each) => each.tagName === "DETAILS" || each.scrollHeight > each.clientHeight + 1).length,
    );
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  const rightmost = await page.$$eval("td", (all) =>
    Math.max(...all.map((each) => each.getBoundingClientRect().right)),
  );
  expect(rightmost).toBeLessThanOrEqual(390);
  expect(await clipped()).toBeGreaterThan(0);
  await page.emulateMedia({ media: "print" });
  expect(await clipped()).toBe(0);
  expect(await page.getByRole("row", { name: /will be down/ }).count()).toBe(40);
});
