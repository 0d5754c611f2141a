import { z } from "zod";
import { name, uniqueNames } from "./scalars.ts";

const MINOR = "must be a minor version of Kubernetes, such as v1.34";
const minor = z.string(MINOR).regex(/^v?1\.\d{1,2}$/, MINOR);
const LINE = "must be a release line or a release, such as 1.9 or 1.9.6";
const release = z.string(LINE).regex(/^v?\d{1,6}\.\d{1,6}(\.\d{1,6})?$/, LINE);
const sentence = z.string().min(1).max(500);

export const minorIn = (text: string): number => Number(text.split(".")[1]);

const line = z
  .strictObject({
    line: release.describe("Such as 1.9; or 1.9.6, for that patch and later ones."),
    oldest: minor.describe("The oldest Kubernetes that it suits."),
    newest: minor.describe("The newest Kubernetes that it suits."),
  })
  .refine(({ oldest, newest }) => !(minorIn(oldest) > minorIn(newest)), "has an oldest that is newer than its newest");

const breakage = z.strictObject({
  below: release.describe("The first release without the fault."),
  from: minor.describe("The first Kubernetes on which older releases fail."),
  why: sentence.describe("A sentence for the finding."),
});

const row = z.strictObject({
  name: name.describe("As `refit addons` names it, or a new name."),
  images: z
    .array(
      z.string().regex(/^([\w.-]+(:\d+)?\/)?[\w./-]*\w$/, "must be an image's name with no tag, such as acme/operator"),
    )
    .optional()
    .describe("More images whose tag is its version. The last two parts of a name count, in any registry."),
  charts: z.array(z.string().min(1)).optional().describe("More charts whose appVersion is its version."),
  lines: z
    .array(line)
    .refine(
      (lines) => new Set(lines.map((each) => each.line.replace(/^v/, ""))).size === lines.length,
      "must not name a line twice",
    )
    .optional()
    .describe("The add-on's minor releases. Each replaces refit's own rows for that release."),
  skipLines: z.boolean().optional().describe("Whether an upgrade may skip a minor release of the add-on."),
  breaks: z.array(breakage).optional().describe("Known failures, in place of those that refit knows."),
  retired: sentence.optional().describe("If the project has ended, a sentence for the finding."),
  source: sentence.optional().describe("Where this is from; findings cite it."),
});
export type AddonRow = z.output<typeof row>;

export const addonTable = z.array(row).superRefine(uniqueNames);
