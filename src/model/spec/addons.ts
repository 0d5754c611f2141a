import { z } from "zod";
import { compareReleases, installedAs } from "../addonUpgrades.ts";
import { argv, name, publicUrl, timeoutSeconds, uniqueNames } from "./scalars.ts";

/** Exact, since Helm would take a range for leave to choose. */
const release = z
  .string('must be a version in quotes, such as "1.12.3"')
  .regex(/^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/, "must be an exact version, such as 1.12.3");
const MINOR = "must be a minor version of Kubernetes, such as v1.34";
const minor = z.string(MINOR).regex(/^v1\.\d{1,2}$/, MINOR);
const WORKLOAD = /^(Deployment|DaemonSet|StatefulSet)\/[a-z0-9-]+\/[a-z0-9.-]+$/;

const helm = z.strictObject({
  release: name.describe("As `helm list` names it."),
  namespace: name.describe("The release's namespace."),
  chart: z
    .string()
    .regex(/^[\w./][^\s?@]*$/, "must be a chart as `helm upgrade` takes it, with no login or digest")
    .describe("Its name in `repository`; or else REPO/NAME, an oci:// address or a path."),
  repository: publicUrl(/^https?$/, "must be an http:// or https:// address", "`helm repo add`, and chart: REPO/NAME")
    .optional()
    .describe("The address of a chart repository that needs no login."),
});
export type HelmRelease = z.output<typeof helm>;

const upgrade = z
  .strictObject({
    version: release.describe("The add-on's own version, which is a chart's appVersion."),
    chartVersion: release.optional().describe("With `helm`. Default: the same as `version`."),
    before: minor.optional().describe("Install it before the control plane moves to this minor."),
    after: minor.optional().describe("Install it once the control plane runs this minor."),
  })
  .refine(({ before, after }) => (before === undefined) !== (after === undefined), "needs either before or after");
export type AddonVersion = z.output<typeof upgrade>;

/** Orders the points of a run: before v1.34, after v1.34, before v1.35. */
export const pointOf = ({ before, after }: AddonVersion): number =>
  2 * Number((before ?? after ?? "").slice("v1.".length)) + (before === undefined ? 1 : 0);

const addon = z
  .strictObject({
    name: name.describe("As `refit addons` names it, or any name for one of your own."),
    helm: helm.optional().describe("refit upgrades this release, and keeps its values."),
    command: argv.optional().describe("refit runs this, with $REFIT_ADDON_VERSION. It must be safe to repeat."),
    waitFor: z.enum(["Flux", "ArgoCD"]).optional().describe("refit changes nothing, and waits for the version to run."),
    workloads: z
      .array(z.string().regex(WORKLOAD, "must be Deployment, DaemonSet or StatefulSet, then /NAMESPACE/NAME"))
      .min(1)
      .optional()
      .describe("Each Kind/NAMESPACE/NAME must be rolled out. With `helm`, the release's own are added."),
    image: z
      .string()
      .regex(/^[\w./-]+$/, "must be the end of an image's name, with no tag, such as calico/node")
      .optional()
      .describe("The image whose tag is the version. Default, without `helm`: the first workload's first image."),
    timeoutSeconds: timeoutSeconds.default(600).describe("How long each upgrade may take, until it is healthy."),
    versions: z
      .array(upgrade)
      .min(1)
      .describe("The upgrades, oldest first. refit skips one if that version or a newer one is installed."),
  })
  .superRefine(({ helm, command, waitFor, workloads, versions }, context) => {
    const refuse = (message: string, ...path: (string | number)[]): void =>
      context.addIssue({ code: "custom", path, message });
    if ([helm, command, waitFor].filter(Boolean).length !== 1) refuse("needs exactly one of helm, command and waitFor");
    else if (!helm && !workloads) refuse("needs workloads, which show the version that runs");
    for (const [index, entry] of versions.entries()) {
      const last = versions[index - 1];
      if (!helm && entry.chartVersion) refuse("is only for helm", "versions", index, "chartVersion");
      if (last && pointOf(entry) < pointOf(last)) refuse("is due earlier than the one above it", "versions", index);
      if (last && compareReleases(installedAs(entry), installedAs(last)) <= 0)
        refuse("must be newer than the one above it", "versions", index);
    }
  });
export type AddonSpec = z.output<typeof addon>;

export const addons = z.array(addon).superRefine(uniqueNames);
