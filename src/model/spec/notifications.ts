import { z } from "zod";
import { caBundle, name, uniqueNames } from "./scalars.ts";

const OCCASIONS = ["Started", "Blocked", "Failed", "Finished"] as const;
export type Occasion = (typeof OCCASIONS)[number];

/** A webhook's address is all that it takes to post to it, so the spec says only where the address is kept. */
const webhook = z
  .strictObject({
    name: name.describe("The name that refit uses in warnings about this webhook."),
    urlEnv: z
      .string()
      .regex(/^[A-Z_][A-Z0-9_]*$/, "must be the name of an environment variable in capitals, not the address")
      .optional()
      .describe("The environment variable that holds the address."),
    urlSecret: z
      .strictObject({
        name: name.describe("In the RefitCluster's own namespace."),
        key: z
          .string()
          .regex(/^[\w.-]+$/, "must be a key of the Secret, not the address")
          .default("url")
          .describe("The key whose value is the address."),
      })
      .optional()
      .describe("The Secret that holds the address. Only the controller reads it."),
    format: z.enum(["JSON", "Slack"]).default("JSON").describe("The body: refit's own fields, or a Slack message."),
    on: z
      .array(z.enum(OCCASIONS))
      .min(1)
      .default([...OCCASIONS])
      .describe("The events to send."),
    caBundle: caBundle.optional(),
  })
  .refine(({ urlEnv, urlSecret }) => urlEnv !== undefined || urlSecret !== undefined, "needs urlEnv or urlSecret");
export type NotificationWebhook = z.output<typeof webhook>;

export const notifications = z.array(webhook).superRefine(uniqueNames);
