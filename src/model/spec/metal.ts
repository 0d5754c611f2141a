import { z } from "zod";
import { caBundle, labels, name, publicUrl, selector, uniqueBy, uniqueNames } from "./scalars.ts";
import { jsonPatches, strategicPatches } from "./talos.ts";

const port = z.int().min(1).max(65_535);
const address = z.string().regex(/^[\w:][\w.:%-]*$/, "must be a host name or an IP address, with no login or port");
const lowerName = name.overwrite((text) => text.toLowerCase());

const secretSource = z
  .strictObject({
    env: z.string().min(1).optional().describe("An environment variable of refit."),
    file: z.string().min(1).optional().describe("A file where refit runs."),
    secret: z
      .strictObject({ namespace: name, name, key: z.string().min(1) })
      .optional()
      .describe("A key of a Secret in the management cluster, else in the cluster itself."),
  })
  .refine((source) => Object.values(source).filter(Boolean).length === 1, "needs exactly one of env, file and secret");
export type SecretSource = z.output<typeof secretSource>;

export const bmc = z.strictObject({
  protocol: z.enum(["IPMI", "Redfish"]).default("IPMI").describe("IPMI needs ipmitool. Redfish uses HTTPS."),
  address: address.describe("Its host name or IP address."),
  port: port.optional().describe("Default: 623 for IPMI, 443 for Redfish."),
  user: z.string().min(1).optional().describe("Who to log in as."),
  userFrom: secretSource.optional().describe("Where the user's name is, in place of `user`."),
  passwordFrom: secretSource.optional().describe("Left out, the password that `refit servers add` stored is used."),
  interface: z.enum(["lanplus", "lan"]).optional().describe("For IPMI. Default: lanplus."),
  cipherSuite: z.int().min(1).max(17).optional().describe("For IPMI. Default: as ipmitool would choose."),
  caBundle: caBundle.optional().describe("For Redfish: base64 of the PEM certificates to trust."),
  fingerprint: z
    .string()
    .regex(/^([0-9a-f]{2}:?){32}$/i, "must be a SHA-256 fingerprint in hex")
    .optional()
    .describe("For Redfish: the SHA-256 fingerprint of the one certificate to trust, such as a self-signed one."),
});
export type Bmc = z.output<typeof bmc>;

const hardware = z.record(z.string(), z.json());

/** What a server sets for itself, or takes from its class. */
const booting = {
  environment: name.optional().describe("What it boots to be installed or wiped. Default: `default`."),
  bootFromDisk: z
    .enum(["ipxe-exit", "ipxe-sanboot", "http-404"])
    .optional()
    .describe("How an installed server that boots from the network is sent on to its disk. Default: ipxe-exit."),
  configPatches: jsonPatches.optional(),
  strategicPatches: strategicPatches.optional(),
};

/** A server but for its UUID, as the spec of a RefitServer. */
export const serverSettings = z.strictObject({
  hostname: lowerName.optional().describe("The name of its Node. Default: the UUID."),
  accepted: z.boolean().default(false).describe("refit may power it and wipe it."),
  cordoned: z.boolean().default(false).describe("No new machine may take it."),
  inUse: z.boolean().optional().describe("It runs something already, and is no spare until it has been released."),
  labels: labels.default({}).describe("For classes to select by. The topology.kubernetes.io/zone label is its zone."),
  hardware: hardware.optional().describe("Hardware details for classes to select by, laid out as in a Sidero Server."),
  bmc: bmc.optional().describe("Left out, the server is rebooted through Talos or by hand."),
  pxeMode: z.enum(["uefi", "bios"]).default("uefi").describe("For IPMI: how it is told to boot from the network."),
  ...booting,
});

export const server = z.strictObject({
  uuid: lowerName.describe("Its SMBIOS UUID, by which it is known when it boots."),
  ...serverSettings.shape,
});
export type ServerSpec = z.output<typeof server>;

export const serverClass = z.strictObject({
  name: name.describe("What `template.machine.serverClass` calls it. The class `any` always exists."),
  selector: selector.optional().describe("On the servers' labels."),
  anyLabels: z.array(labels).optional().describe("A server must have at least one of these labels, from any entry."),
  hardware: z
    .array(hardware)
    .optional()
    .describe("A server's `hardware` must match every value in one of these entries."),
  ...booting,
});
export type ServerClass = z.output<typeof serverClass>;

const asset = {
  url: publicUrl(/^https?$/, "must be an http or https address", "an address that needs none").describe(
    "refit downloads it, and serves it to the servers.",
  ),
  sha512: z
    .string()
    .regex(/^[0-9a-f]{128}$/i, "must be 128 hex digits")
    .optional()
    .describe("A download that differs is refused."),
};

/** A value that starts with `$` is a variable, which iPXE or Talos fills in. */
const SECRET_ARGUMENT = /(token|secret|password)=[^$&\s]|:\/\/[^/\s]*:[^/\s]*@|talos\.config\.(inline|early)=/i;
export const withNoSecret = (argument: z.ZodString): z.ZodString =>
  argument.refine((text) => !SECRET_ARGUMENT.test(text), "holds a secret, which refit would keep in the record");

/** iPXE would read anything else as more than one word of the `kernel` command. */
const kernelArgument = z.string().regex(/^[\w-][!-[\]-~]*$/, "must be one kernel argument, with no blank or backslash");

export const environment = z.strictObject({
  name: name.describe("What servers and classes call it."),
  kernel: z.strictObject({
    ...asset,
    args: z.array(withNoSecret(kernelArgument)).default([]).describe("refit adds `talos.config`."),
  }),
  initrd: z.strictObject(asset),
});
export type Environment = z.output<typeof environment>;

export const metal = z.strictObject({
  inventory: z
    .string()
    .min(1)
    .optional()
    .describe("The inventory's folder. Default: the management cluster if there is one, else refit's state folder."),
  boot: z
    .strictObject({
      address: address.default("0.0.0.0").describe("The local address to listen on."),
      port: port.default(8081).describe("The port that DHCP sends iPXE to."),
    })
    .prefault({})
    .describe("The boot service. It listens while a server is being installed or wiped, and for two minutes after."),
  servers: z.array(server).superRefine(uniqueBy("uuid")).default([]).describe("Servers besides the inventory's own."),
  classes: z.array(serverClass).superRefine(uniqueNames).default([]).describe("Named selections of servers."),
  environments: z.array(environment).superRefine(uniqueNames).default([]).describe("Talos kernels to boot."),
});
export type MetalSpec = z.output<typeof metal>;
