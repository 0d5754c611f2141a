import { listOf } from "../../model/reason.ts";
import { visible } from "../problems.ts";

/** Every cluster has these. Nothing runs in the idle ones, so nobody asks for them by name. */
const IN_USE = ["default", "kube-system"];
const IDLE = ["kube-public", "kube-node-lease"];

/**
 * Whether the pods are those of every namespace. `kubectl cluster-info dump` takes only kube-system and the current
 * one unless told otherwise, and does not say which it took; but it prints one PodList for each, even if empty.
 */
export class NamespaceCoverage {
  readonly #inhabited = new Set<string>();
  #podLists = 0;
  #isClusterInfo = false;
  #hasOtherPods = false;

  /** `kubectl get` prints a plain `List`, never a typed one. */
  seeObject(kind: string, namespace: string, inTypedList: boolean): void {
    if (inTypedList && namespace !== "") this.#inhabited.add(namespace);
    if (!inTypedList && kind === "Pod") this.#hasOtherPods = true;
  }

  seeTypedList(kind: string): void {
    if (kind === "Pod") this.#podLists++;
    if (kind === "Event" || kind === "ReplicationController") this.#isClusterInfo = true;
  }

  seeLogs(): void {
    this.#isClusterInfo = true;
  }

  /** A sentence on what is missing. Each part is one file, or one folder. */
  static gapIn(parts: readonly NamespaceCoverage[]): string | undefined {
    const dumps = parts.filter((part) => part.#isClusterInfo);
    if (dumps.length === 0 || parts.some((part) => part.#hasOtherPods || part.#isWhole())) return undefined;
    const names = [...new Set(dumps.flatMap((part) => [...part.#inhabited]))].sort().map(visible);
    const held = names.length > 0 ? `pods outside ${listOf(names)} are` : "the cluster's pods are";
    return `This \`kubectl cluster-info dump\` was made without --all-namespaces, so ${held} missing.`;
  }

  #isWhole(): boolean {
    const busy = [...this.#inhabited].filter((name) => !IDLE.includes(name));
    return this.#podLists >= new Set([...busy, ...IN_USE]).size + IDLE.length && this.#inhabited.has("default");
  }
}
