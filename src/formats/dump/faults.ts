import { isResource } from "../../model/clusterApi/slim.ts";
import { conditionOf, type Fields, fields, text } from "../../model/objects/fields.ts";
import { isOfWorldKind, WORLD_KINDS } from "../../model/objects/slim.ts";
import { quote } from "../problems.ts";

const STATUS = /^([Tt]rue|[Ff]alse|Unknown|)$/;
const COUNT = /^(\d+%?)?$/;

function badValueIn({ kind, spec, status }: Fields): string | undefined {
  const ready = text(conditionOf(fields(status), "Ready").status);
  if (!STATUS.test(ready)) return `the status of its Ready condition is ${quote(ready)}, not True, False or Unknown`;
  if (kind !== "PodDisruptionBudget") return undefined;
  const limit = ["minAvailable", "maxUnavailable"].find((name) => !COUNT.test(text(fields(spec)[name])));
  return limit && `spec.${limit} is ${quote(text(fields(spec)[limit]))}, not a number or a percentage`;
}

/** Names are printed in commands for the user to run. An API server takes none with more in it than this. */
const WORD = /^(\w[\w./-]*)?$/;

function badNameIn(object: Fields): string | undefined {
  const { name, namespace, annotations } = fields(object.metadata);
  const ofClusterApi = !isOfWorldKind(object);
  // Budgets and autoscalers may have almost any name, and are named in no command.
  const own = ofClusterApi || object.kind === "Node" || object.kind === "Pod" ? name : "";
  const keys = ofClusterApi ? Object.keys(fields(annotations)) : [];
  const bad = [own, namespace, fields(object.spec).nodeName, ...keys].map(text).find((each) => !WORD.test(each));
  return bad && `${quote(bad)} is not a valid name`;
}

const folded = (kind: string): string => kind.normalize("NFKC").toLowerCase().replace(/\W/g, "");
const MEANT = new Map([...WORLD_KINDS, "Cluster", "Machine", "MachineDeployment"].map((kind) => [folded(kind), kind]));
const isRead = (object: Fields): boolean => isOfWorldKind(object) || isResource(object);

function misspeltKindOf(object: Fields): string | undefined {
  const kind = MEANT.get(folded(text(object.kind)));
  if (!kind || kind === object.kind || !isRead({ ...object, kind })) return undefined;
  return `${quote(text(object.kind))} is an unknown kind; did you mean ${quote(kind)}?`;
}

/** A slip that no API server makes but an editor may, and that would otherwise change a plan without a word. */
export function faultIn(object: Fields): string | undefined {
  const misspelt = isOfWorldKind(object) ? undefined : misspeltKindOf(object);
  if (misspelt || !isRead(object)) return misspelt;
  const name = text(fields(object.metadata).name);
  if (name === "") return `this ${text(object.kind)} has no metadata.name`;
  const bad = badNameIn(object) ?? badValueIn(object);
  return bad && `${text(object.kind)} ${quote(name)}: ${bad}`;
}
