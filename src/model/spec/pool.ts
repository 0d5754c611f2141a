import { z } from "zod";
import { CONTROL_PLANE } from "../names.ts";
import { argv, labels, limit, poolName, replicas, selector, version } from "./scalars.ts";
import { talosTemplate } from "./talos.ts";
import { windows } from "./windows.ts";

export const template = z
  .strictObject({
    kubeletArgs: z
      .record(z.string().regex(/^[a-z][a-z0-9-]*$/), z.string())
      .optional()
      .describe("Extra kubelet flags, without their dashes."),
    files: z
      .array(
        z.strictObject({
          path: z.string().startsWith("/", "must be an absolute path"),
          content: z.string(),
          mode: z
            .string()
            .regex(/^0?[0-7]{3}$/, 'must be an octal mode in quotes, such as "0644"')
            .optional(),
        }),
      )
      .optional()
      .describe("Files to write on the host. They are kept in the record, so they must hold no secrets."),
    commands: z.array(argv).optional().describe("Programs to run on the drained host. They must be safe to repeat."),
    machine: z.record(z.string(), z.json()).optional().describe("What the provider needs, such as an image or a size."),
    talos: talosTemplate.optional().describe("For the `talos` distribution."),
  })
  .describe("How the pool's machines are set up. Any change here rolls the pool.");
export type Template = z.output<typeof template>;

/** The template's patches of a machine's configuration, each as text. */
export const machinePatchesOf = ({ talos }: Template): string[] => [
  ...(talos?.strategicPatches ?? []),
  ...(talos?.configPatches ?? []).map((operation) => JSON.stringify(operation)),
];

const strategyType = z
  .enum(["InPlace", "Replace"])
  .default("InPlace")
  .describe("Change each host where it is, or swap it for a new machine.");
const reboot = z.boolean().default(false).describe("Reboot each host after an in-place change.");

const shared = {
  template: template.default({}),
  labels: labels.default({}).describe("Labels kept on the nodes. Changing them rolls nothing."),
  zones: z.array(z.string()).default([]).describe("Zones to spread new machines over; by default those in use."),
  windows: windows.optional().describe("Takes the place of spec.windows for these nodes."),
};

export const controlPlane = z.strictObject({
  replicas: replicas.min(1).optional().describe("Left out, refit never changes the count."),
  strategy: z
    .strictObject({
      type: strategyType,
      maxSurge: z.literal([0, 1]).default(1).describe("With Replace: 1 adds before it removes, 0 removes first."),
      reboot,
    })
    .prefault({}),
  defer: z.boolean().optional().describe("Leave the control plane unchanged, unless it needs a newer version."),
  ...shared,
});

export const pool = z.strictObject({
  name: poolName.refine((text) => text !== CONTROL_PLANE, "is the name of the control plane; choose another"),
  replicas: replicas.optional().describe("The number of nodes. Left out, refit never changes it."),
  selector: selector.optional().describe("Which nodes belong here; by default those whose pool label has this name."),
  strategy: z
    .strictObject({
      type: strategyType,
      maxUnavailable: limit
        .optional()
        .describe(
          "How many nodes may be out of service; rounds down. Default: 10% and at least 1 in place, 0 with Replace.",
        ),
      maxSurge: limit
        .optional()
        .describe("With Replace: how many extra machines the pool may have; rounds up. Default: 1."),
      reboot,
    })
    .prefault({}),
  version: version.optional().describe("Holds the pool at this version instead of the cluster's."),
  holdUntilSkew: z
    .boolean()
    .optional()
    .describe("Upgrade the pool despite its `version`, if it would otherwise break the version skew policy."),
  defer: z.boolean().default(false).describe("Keep the pool's version and template for now."),
  ...shared,
});
export type PoolSpec = z.output<typeof pool>;
