import { parseAllDocuments } from "yaml";
import { z } from "zod";
import { nestsTooDeeply } from "../nesting.ts";
import { isFields } from "../objects/fields.ts";
import { name } from "./scalars.ts";

/** Where a machine configuration has its tokens, keys and logins. */
const SECRET_PATH =
  /\/(token|secret|\w+EncryptionSecret|password|passphrase|privateKey|presharedKey|identityToken|auth\/auth|(ca|aggregatorCA|serviceAccount|clientIdentity)\/key)$/;
/** In a file's contents, or in an inline manifest. */
const SECRET_TEXT = /PRIVATE KEY-----|^kind: *["']?Secret\b/m;

export const HOLDS_SECRET =
  "holds a token, key, password or Secret, which refit would keep in the cluster's record; take it out";

/** Patches are kept in the record, where no secret may go. This finds the usual places, and cannot find them all. */
export function holdsSecret(data: unknown, path: string): boolean {
  if (typeof data === "number") return SECRET_PATH.test(path);
  if (typeof data === "string") return data !== "" && (SECRET_PATH.test(path) || SECRET_TEXT.test(data));
  const inner = Array.isArray(data) || isFields(data) ? Object.entries(data) : [];
  return inner.some(([key, value]) => holdsSecret(value, `${path}/${key}`));
}

const RELEASE = /^v?\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?$/;
const CONTRACT = /^v?\d+\.\d+(\.\d+(-[\w.]+)?)?$/;
const withV = (text: string): string => (/^\d/.test(text) ? `v${text}` : text);
const path = z.string().min(1);

export const jsonPatches = z
  .array(
    z
      .strictObject({
        op: z.enum(["add", "remove", "replace", "move", "copy", "test"]),
        path: z.string().startsWith("/", "must be a JSON pointer, such as /machine/install/disk"),
        from: z.string().optional(),
        value: z.json().optional(),
      })
      .refine(({ path, value }) => !holdsSecret(value, path), HOLDS_SECRET),
  )
  .describe("RFC 6902 operations on the machine configuration.");

function dataOf(text: string): unknown[] | undefined {
  if (nestsTooDeeply(text)) return undefined;
  try {
    const documents = parseAllDocuments(text, { logLevel: "silent" });
    return documents.some(({ errors }) => errors.length > 0) ? undefined : documents.map((one) => one.toJS());
  } catch {
    // An alias with no anchor, or too many aliases.
    return undefined;
  }
}

const strategicPatch = z
  .string()
  .refine(dataOf, "must be valid YAML, and hold no secret")
  .refine((text) => !holdsSecret(dataOf(text), ""), HOLDS_SECRET);
export const strategicPatches = z
  .array(strategicPatch)
  .describe("Parts of a machine configuration, each as YAML text.");

/** What shapes one pool's machine configuration. */
export const talosTemplate = z.strictObject({
  talosVersion: z
    .string()
    .overwrite(withV)
    .regex(CONTRACT, "must be a Talos version, such as v1.11")
    .optional()
    .describe("The version of the machine configuration's format, such as v1.11. It never changes the OS."),
  configPatches: jsonPatches.optional(),
  strategicPatches: strategicPatches.optional(),
});
export type TalosTemplate = z.output<typeof talosTemplate>;

const subnets = z.array(z.union([z.cidrv4(), z.cidrv6()], "must be a subnet, such as 10.244.0.0/16")).min(1);

export const talosNetwork = z.strictObject({
  podSubnets: subnets.optional().describe("Default: 10.244.0.0/16."),
  serviceSubnets: subnets.optional().describe("Default: 10.96.0.0/12."),
  dnsDomain: name.optional().describe("Default: cluster.local."),
});

export const talos = z.strictObject({
  osVersion: z
    .string()
    .overwrite(withV)
    .regex(RELEASE, "must be a full Talos version, such as v1.11.5")
    .optional()
    .describe("The Talos version that nodes should run, such as v1.11.5. Left out, the OS is not changed."),
  installer: z
    .string()
    .regex(/^\w[\w.-]*(:\d+)?(\/[\w.-]+)+$/, "must be an image with no tag; osVersion is its tag")
    .optional()
    .describe(
      "The installer image with no tag, such as factory.talos.dev/metal-installer/ID. Default: each node's own.",
    ),
  talosconfig: path.optional().describe("The path of a talosconfig. Default: made from `secrets`, else talosctl's."),
  context: z.string().min(1).optional().describe("The talosconfig's context; by default its current one."),
  secrets: path.optional().describe("The path of a bundle from `talosctl gen secrets`. Only a new cluster needs it."),
  controlPlaneEndpoint: z
    .string()
    .regex(/^https:\/\/[\w.:[\]-]+:\d+$/, "must be https://HOST:PORT")
    .optional()
    .describe("The API's shared address, as https://HOST:PORT. Only a new cluster needs it."),
  network: talosNetwork
    .optional()
    .describe("The network of a new cluster. For a running cluster, refit reads it from the control plane."),
});
export type TalosSpec = z.output<typeof talos>;
