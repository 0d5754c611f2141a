import {
  isPackaged,
  isSystemNamespace,
  LEFT_BEHIND,
  LOOK_ALIKES,
  MESH_PROXIES,
  OWN_IMAGES,
} from "../../knowledge/addons/packaged.ts";
import { compareLines, type InstalledAddon, type KnownAddon } from "../../model/addons.ts";
import { groupBy } from "../../model/groupBy.ts";
import { refOf } from "../../model/names.ts";
import { NAME_LABEL, VERSION_LABEL } from "../../model/objects/origin.ts";
import { tagOf } from "../../model/objects/pod.ts";
import type { ChartRelease, Survey } from "../../model/survey.ts";
import type { Origin, PodInfo } from "../../model/world/objects.ts";
import type { World } from "../../model/world/world.ts";
import { keysOf, matcherOf, versionIn } from "./images.ts";
import { type Table, tableWith } from "./table.ts";

/** The pods of one workload that run the same images. */
interface Unit extends Origin {
  readonly object: string;
  readonly namespace: string;
  readonly ofJob: boolean;
  /** For a static pod: the same on every node. */
  readonly family?: string;
}

interface Sighting {
  readonly addon: KnownAddon;
  readonly unit: Unit;
  readonly image: string;
  readonly version: string | undefined;
}

export interface Inventory {
  readonly addons: InstalledAddon[];
  /** Workloads in system namespaces that are of no add-on. */
  readonly unrecognised: string[];
  /** Helm releases of charts that are not in the table. */
  readonly otherReleases: ChartRelease[];
}

/** A CronJob names each Job after the minute that it is for. */
function objectOf(world: World, pod: PodInfo): string {
  const object = world.workloadRefOf(pod);
  return pod.owner?.kind === "Job" && /-\d{8,}$/.test(object) ? `Cron${object.replace(/-\d+$/, "")}` : object;
}

/** One look at each pod, since equal lists of images are one object; all else is done once for a workload. */
function unitsOf(world: World): Unit[] {
  const units: Unit[] = [];
  const seen = new Map<string, Set<readonly string[]>>();
  for (const pod of world.pods.all.values()) {
    const { images, namespace, labels, owner, phase } = pod;
    const ended = phase === "Succeeded" || phase === "Failed";
    if (!images || pod.terminating || (ended && owner?.kind !== "Job")) continue;
    const known = seen.get(owner?.uid ?? pod.uid) ?? new Set();
    if (known.has(images)) continue;
    seen.set(owner?.uid ?? pod.uid, known.add(images));
    const origin = world.workloadOf(pod)?.origin;
    const [app, version] = [labels[NAME_LABEL] ?? origin?.app, labels[VERSION_LABEL] ?? origin?.version];
    units.push({
      release: origin?.release,
      manager: origin?.manager,
      app,
      version,
      images,
      namespace,
      object: objectOf(world, pod),
      family: pod.mirror ? refOf("Pod", pod).replace(`-${pod.node}`, "") : undefined,
      ofJob: owner?.kind === "Job",
    });
  }
  // A dump may hold workloads without their pods.
  const running = new Set(units.map(({ object }) => object));
  for (const workload of world.workloads.values()) {
    const { origin, namespace, replicas, kind } = workload;
    const object = refOf(kind, workload);
    if (origin && replicas !== 0 && !running.has(object)) units.push({ ...origin, namespace, object, ofJob: false });
  }
  return units;
}

const chartsOf = ({ name, charts = [] }: KnownAddon): string[] => [name, ...charts];
const idOf = ({ namespace, name }: ChartRelease): string => `${namespace}/${name}`;
const placeOf = (addon: KnownAddon, namespace: string): string => `${addon.name} ${namespace}`;

const isLookAlike = ({ images: [first = ""] }: Unit): boolean => LOOK_ALIKES.test(first);

/** A label or an appVersion holds the release's number or, as in Bitnami's charts, the image's. */
function releaseIn({ releaseOfTag }: KnownAddon, text: string | undefined): string | undefined {
  const version = versionIn(text);
  return version && (releaseOfTag?.(version) ?? version);
}

function sightingsOf(units: readonly Unit[], table: Table): { sightings: Sighting[]; claimed: Set<string> } {
  const match = matcherOf(table);
  const claimed = new Set<string>();
  const byImage = units.flatMap((unit) =>
    unit.images
      .filter((image) => !MESH_PROXIES.test(image))
      .flatMap((image, index) => {
        const { addon, isPart } = match(image) ?? {};
        if (!addon || (addon.alsoSidecar && index > 0)) return [];
        claimed.add(unit.object);
        if (isPart || (unit.ofJob && !addon.periodic) || LEFT_BEHIND.test(unit.object)) return [];
        const tagged = versionIn(tagOf(image));
        const ofTag = tagged && addon.releaseOfTag ? addon.releaseOfTag(tagged) : tagged;
        // Where the image is a sidecar, the pod's label is another program's version.
        const isOwnLabel = index === 0 || chartsOf(addon).includes(unit.app ?? "");
        return { addon, unit, image, version: ofTag ?? (isOwnLabel ? releaseIn(addon, unit.version) : undefined) };
      }),
  );
  // Labels speak only where no image does, since a chart puts them on its helpers too.
  const places = new Set(byImage.map(({ addon, unit }) => placeOf(addon, unit.namespace)));
  const byApp = new Map(
    [...table.values()].flatMap((addon) => chartsOf(addon).map((chart) => [chart, addon] as const)),
  );
  const byLabel = units.flatMap((unit) => {
    const addon = byApp.get(unit.app ?? "");
    if (!addon || claimed.has(unit.object) || unit.ofJob || isLookAlike(unit)) return [];
    claimed.add(unit.object);
    if (places.has(placeOf(addon, unit.namespace))) return [];
    return { addon, unit, image: unit.images[0] ?? "", version: versionIn(unit.version) };
  });
  const isWhole = ({ addon, unit }: Sighting): boolean => !places.has(`${addon.partOf} ${unit.namespace}`);
  return { sightings: [...byImage, ...byLabel].filter(isWhole), claimed };
}

/** The one that its workloads name; else its chart's in its namespace; else its chart's, if there is just one. */
function releaseOf(
  sightings: readonly [Sighting, ...Sighting[]],
  releases: readonly ChartRelease[],
  isOnlyCopy: boolean,
): ChartRelease | undefined {
  const [{ addon, unit }] = sightings;
  const named = sightings.find((each) => each.unit.release)?.unit.release;
  if (named) {
    const [namespace = "", name = ""] = named.split("/");
    return releases.find((release) => idOf(release) === named) ?? { name, namespace, chart: "" };
  }
  const own = releases.filter(({ chart }) => chartsOf(addon).includes(chart));
  return (
    own.find(({ namespace }) => namespace === unit.namespace) ?? (isOnlyCopy && own.length === 1 ? own[0] : undefined)
  );
}

export const asRelease = ({ name, namespace, chart, chartVersion, kubeVersion }: ChartRelease) => ({
  release: { name, namespace, chart: chart || undefined, chartVersion, kubeVersion },
  namespace,
  objects: [`HelmRelease/${namespace}/${name}`],
});

function installationOf(
  sightings: readonly [Sighting, ...Sighting[]],
  release: ChartRelease | undefined,
  kubelet: string,
): InstalledAddon {
  const [{ addon, unit }] = sightings;
  const all = [...new Set(sightings.flatMap(({ version }) => version ?? []))].sort(compareLines);
  // The Jobs of a CronJob outlive its upgrade.
  const told = sightings.every((each) => each.unit.ofJob) ? all.slice(-1) : all;
  const ofChart = release && chartsOf(addon).includes(release.chart) ? releaseIn(addon, release.appVersion) : undefined;
  const versions = told.length === 0 && ofChart ? [ofChart] : told;
  const packaged = sightings.some(({ image, unit: { object, namespace } }) =>
    isPackaged({
      addon: addon.name,
      namespace,
      workload: object.split("/")[2] ?? "",
      image,
      release: release?.name,
      kubelet,
    }),
  );
  return {
    name: addon.name,
    version: versions[0],
    versions,
    objects: [...new Set(sightings.map((each) => each.unit.object))].sort(),
    namespace: unit.namespace,
    release: release && asRelease(release).release,
    managedBy: sightings.find((each) => each.unit.manager)?.unit.manager ?? (packaged ? "distribution" : undefined),
  };
}

export function inventoryOf(world: World, survey: Survey | undefined, table: Table): Inventory {
  const units = unitsOf(world);
  const { sightings, claimed } = sightingsOf(units, table);
  const releases = survey?.releases ?? [];
  const kubelet = [...world.nodes.values()].find(({ controlPlane }) => controlPlane)?.kubeletVersion ?? "";
  // One chart may be installed twice in a namespace, as an inner and an outer ingress.
  const copyOf = ({ addon, unit }: Sighting): string => placeOf(addon, unit.namespace);
  const copies = [...groupBy(sightings, copyOf).values()].flatMap((same) =>
    same.every(({ unit }) => unit.release) ? [...groupBy(same, ({ unit }) => unit.release ?? "").values()] : [same],
  );
  const seen = copies.map((same) => {
    const isOnlyCopy = copies.filter(([{ addon }]) => addon === same[0].addon).length === 1;
    return installationOf(same, releaseOf(same, releases, isOnlyCopy), kubelet);
  });
  const taken = new Set(seen.map(({ release }) => `${release?.namespace}/${release?.name}`));
  const ofLookAlikes = new Set(units.filter(isLookAlike).map(({ release }) => release));
  const otherReleases: ChartRelease[] = [];
  const unseen = releases.flatMap((release): InstalledAddon[] => {
    if (taken.has(idOf(release))) return [];
    const addon = ofLookAlikes.has(idOf(release))
      ? undefined
      : [...table.values()].find((each) => chartsOf(each).includes(release.chart));
    if (!addon) otherReleases.push(release);
    if (!addon || seen.some(({ name, namespace }) => name === addon.name && namespace === release.namespace)) return [];
    const version = versionIn(release.appVersion);
    return [{ name: addon.name, version, versions: version ? [version] : [], ...asRelease(release) }];
  });
  const addons = [...seen, ...unseen].sort((a, b) =>
    `${a.name} ${a.objects}`.localeCompare(`${b.name} ${b.objects}`, "en"),
  );

  const homes = new Set(addons.map(({ namespace }) => namespace).filter((namespace) => namespace !== "kube-system"));
  const isStranger = ({ object, namespace, images, release, ofJob }: Unit): boolean =>
    isSystemNamespace(namespace) &&
    !(ofJob || homes.has(namespace) || claimed.has(object) || taken.has(release ?? "")) &&
    !OWN_IMAGES.test(keysOf(images[0] ?? "pause")[1]);
  const strangers = groupBy(units.filter(isStranger), ({ family, object }) => family ?? object);
  return {
    addons,
    unrecognised: [...strangers.values()].map(([{ object }]) => object).sort(),
    otherReleases,
  };
}

/** The add-ons that run, by name. Without a survey, their charts are not known. */
export const installedAddons = (world: World, survey?: Survey): InstalledAddon[] =>
  inventoryOf(world, survey, tableWith()).addons;
