import { z } from "zod";
import type { Api } from "../../io/kube/api.ts";
import { pages } from "../../io/kube/collection.ts";
import { withRetries } from "../../io/kube/faults.ts";
import { type Mirror, Reflector } from "../../io/kube/reflector.ts";
import type { Labels } from "../../model/selector.ts";
import type { Namespaces } from "./drainRules.ts";

const NAMESPACES = { path: "/api/v1/namespaces", resource: "namespaces" };
const namespaceSchema = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), z.string()).default({}) }),
});

function entryOf(object: unknown): [name: string, labels: Labels] {
  const { name, labels } = namespaceSchema.parse(object).metadata;
  return [name, labels];
}

/** A MachineDrainRule may choose pods by their namespace's labels. The map that this returns is kept current until the signal. */
export async function watchNamespaces(api: Api, changed: () => void, signal: AbortSignal): Promise<Namespaces> {
  const namespaces = new Map<string, Labels>();
  const mirror: Mirror = {
    async replace(listed) {
      const entries = [];
      for await (const page of listed) entries.push(...page.map(entryOf));
      namespaces.clear();
      for (const entry of entries) namespaces.set(...entry);
      changed();
    },
    put(object) {
      namespaces.set(...entryOf(object));
      changed();
    },
    drop: (object) => namespaces.delete(entryOf(object)[0]),
  };
  await withRetries(async () => {
    for await (const { items } of pages(api, NAMESPACES)) for (const item of items) namespaces.set(...entryOf(item));
  }, api.closed);
  void new Reflector(api, NAMESPACES, mirror, signal).run();
  return namespaces;
}
