import { z } from "zod";

export const DAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"] as const;

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

const timeOfDay = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time of day, such as "02:00"');

const window = z.strictObject({
  days: z.array(z.enum(DAYS)).min(1).optional().describe("The days on which it opens; by default every day."),
  start: timeOfDay.describe('A time of day, such as "22:00".'),
  end: timeOfDay.describe("A time of day. If it is not after `start`, it is on the next day."),
  timeZone: z
    .string()
    .refine((text) => text === "UTC" || isTimeZone(text), "must be an IANA time zone, such as Europe/Berlin")
    .default("UTC")
    .describe("An IANA name, such as Europe/Berlin."),
});
export type Window = z.output<typeof window>;

export const windows = z.array(window);
