import { z } from "zod";
import { listOf } from "./reason.ts";
import { shellWord } from "./text.ts";

// What one run is asked beyond its spec. It is kept with the run, so none of it carries over to the next.

const argv = z.array(z.string()).min(1);

export const maintenanceSchema = z.strictObject({
  /** The run does nothing else: no version, template or size changes, whatever the spec says. */
  only: z.literal(true).optional(),
  /** `test` takes the place of the host's own signals: exit status 0 says that it needs a reboot, and 1 that it does not. */
  reboot: z.strictObject({ when: z.enum(["always", "if-needed"]), test: argv.optional() }).optional(),
  patch: z.strictObject({ updates: z.enum(["all", "security"]), runtime: z.boolean() }).optional(),
  /** With `withinDays`, only on nodes with a certificate that expires as soon as that. */
  certificates: z.strictObject({ withinDays: z.number().optional() }).optional(),
  command: z.strictObject({ argv, drain: z.boolean() }).optional(),
});
export type Maintenance = z.output<typeof maintenanceSchema>;

/** Each is also the `when` of the phase that does it. */
export const MAINTENANCE_KINDS = ["certificates", "patch", "command", "reboot"] as const;
export type MaintenanceKind = (typeof MAINTENANCE_KINDS)[number];

export const kindsOf = (maintenance: Maintenance | undefined): MaintenanceKind[] =>
  MAINTENANCE_KINDS.filter((kind) => maintenance?.[kind] !== undefined);

const requirement = z.strictObject({
  key: z.string(),
  operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
  values: z.array(z.string()).optional(),
});

/** The nodes that a run may change: those that meet every part that is given. */
export const selectionSchema = z.strictObject({
  nodes: z.array(z.string()).optional(),
  selector: z.array(requirement).optional(),
  pools: z.array(z.string()).optional(),
});
export type Selection = z.output<typeof selectionSchema>;

/** On a node, names the run in which that kind of maintenance is still to be done there. It goes with the run (S11). */
export const dueAnnotation = (kind: MaintenanceKind): string => `refit.dev/due-${kind}`;

/** The host step that refreshes the lists of packages and downloads the updates. It changes nothing that runs. */
export const FETCH_UPDATES = "fetch-updates";

/** What a host says that it needs. Each part is there only when it was asked for, and is needed. */
export interface Needs {
  /** Why, such as "/run/reboot-required exists". */
  readonly reboot?: string;
  /** The names of the packages. */
  readonly updates?: readonly string[];
  /** When the first of those that are due expires. */
  readonly certificatesExpireAt?: number;
}

/** The part of the maintenance that only a host can say is due. Undefined when there is none. */
export function questionsIn(
  { reboot, patch, certificates }: Maintenance,
  controlPlane: boolean,
): Maintenance | undefined {
  const questions = {
    ...(reboot?.when === "if-needed" && { reboot }),
    ...(patch && { patch }),
    ...(controlPlane && certificates?.withinDays !== undefined && { certificates }),
  };
  return kindsOf(questions).length > 0 ? questions : undefined;
}

/** In words, such as "install security updates, and reboot where needed". */
export function maintenanceText({ certificates, patch, command, reboot }: Maintenance): string {
  const within = certificates?.withinDays === undefined ? "" : ` that expire within ${certificates.withinDays} days`;
  const test = reboot?.test ? `, by \`${commandText(reboot.test)}\`` : "";
  return [
    certificates && `renew certificates${within}`,
    patch && `install ${patch.updates} updates, ${patch.runtime ? "with" : "but for"} the container runtime's`,
    command && `run \`${commandText(command.argv)}\`${command.drain ? "" : " without a drain"}`,
    reboot && (reboot.when === "always" ? "reboot" : `reboot where needed${test}`),
  ]
    .filter(Boolean)
    .join("; ");
}

const commandText = (words: readonly string[]): string => words.map(shellWord).join(" ");

export function requirementText({ key, operator, values = [] }: z.output<typeof requirement>): string {
  if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists" ? key : `!${key}`;
  if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
}

export const selectionText = ({ nodes, selector, pools }: Selection): string =>
  [
    nodes && listOf(nodes),
    pools && `in pool ${listOf(pools)}`,
    selector && `with ${selector.map(requirementText).join(",")}`,
  ]
    .filter(Boolean)
    .join(", ");
