import { expect, test } from "vitest";
import { RunDisplay } from "./runDisplay.ts";
import { Screen } from "./terminal/screen.ts";

test("only work that has ended well gets a check mark", () => {
  const lines = [];
  const display = new RunDisplay(new Screen({ write: (text) => lines.push(text) }));
  display.event({ at: 0, kind: "milestone", message: "Upgrading add-on certs to 4.0.0" });
  display.event({ at: 0, kind: "milestone", message: "Add-on certs is at 4.0.0", addon: { name: "certs" } });
  display.event({ at: 0, kind: "finished", message: "w-1: done" });
  expect(lines.map(([glyph]) => glyph)).toEqual(["►", "✔", "✔"]);
});
