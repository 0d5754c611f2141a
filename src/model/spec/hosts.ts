import { z } from "zod";
import { name, poolName, uniqueNames } from "./scalars.ts";

const sshWord = z.string().regex(/^\w[\w.@\\-]*$/, "must be a user name, such as ops");
export const address = z
  .string()
  .regex(/^[\w:][\w.:%-]*$/, "must be a host name or an IP address, with no user or port");

export const login = {
  user: sshWord.optional().describe("Root, or a user with sudo and no password. Default: as ssh would choose."),
  port: z.int().min(1).max(65_535).optional().describe("The SSH port. Default: as ssh would choose."),
};

export const hosts = z.strictObject({
  ssh: z
    .strictObject({
      ...login,
      configFile: z.string().min(1).optional().describe("Takes the place of ~/.ssh/config."),
      identityFile: z.string().min(1).optional().describe("The path of a private key to offer."),
    })
    .prefault({})
    .describe("How to log in, where your ssh configuration does not say."),
  hosts: z
    .array(
      z.strictObject({
        name: name.describe("The name of its Node."),
        address: address.optional().describe("What to give ssh; by default the Node's address, else the name."),
        ...login,
        zone: z.string().optional().describe("Where it stands, for spreading new nodes over zones."),
        pools: z.array(poolName).optional().describe("The pools that it may join as a spare; by default any."),
      }),
    )
    .superRefine(uniqueNames)
    .default([])
    .describe("A listed host that is not a node of the cluster is a spare."),
});
export type HostsSpec = z.output<typeof hosts>;
