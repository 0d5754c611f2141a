import { expect, it } from "vitest";
import { fleetText } from "../../bench/fleet.ts";
import { refOf, waitFor } from "../../lab/api/index.ts";
import { describeApiLab } from "../../lab/api/vitest.ts";
import { setsNodeName } from "../../src/model/objects/pod.ts";
import { wipe } from "./testing/cluster.ts";

describeApiLab("the API lab", (lab) => {
  it("holds a real kubectl drain at a budget, and lets it finish once the budget opens", async () => {
    const { api, nodes, workloads } = lab();
    await nodes.add({ name: "old" });
    await workloads.deployment({ name: "web", replicas: 2, budget: { minAvailable: 1 } });
    await lab().settled();
    const observer = await lab().observe();

    // The first replacement has nowhere to go, so the second eviction is refused.
    const drain = lab().kubectl("drain", "old");
    await waitFor("a refused eviction", async () =>
      (await lab().requests()).some(({ resource, code }) => resource === "pods/eviction" && code === 429),
    );
    await nodes.add({ name: "new" });
    expect(await drain).toMatchObject({ code: 0, stderr: expect.stringContaining("disruption budget") });

    await lab().settled();
    expect((await api.list("Pod/default")).map((pod) => pod.spec.nodeName)).toEqual(["new", "new"]);
    expect(await observer.report()).toMatchObject({
      budgets: { "default/web": { lowestHealthy: 1, required: 1, breached: false } },
      evictions: { "Deployment/default/web": 2 },
      nodeChanges: [
        { node: "old", change: "cordoned" },
        { node: "new", change: "added" },
      ],
      mostCordoned: 1,
      marksLeft: ["old: cordon"],
    });
    expect((await lab().requestCounts()).kubectl).toBeGreaterThan(3);
  });

  it("answers 410 after a restart, still plays kubelets, and notices a budget being bypassed", async () => {
    const { api, nodes, workloads } = lab();
    await nodes.add({ name: "spare" });
    await workloads.deployment({ name: "db", namespace: "data", budget: { minAvailable: 1 } });
    await lab().settled();
    const observer = await lab().observe();
    const { items, resourceVersion } = await api.snapshot("Pod/data");

    await lab().expireWatches();
    await expect(api.watch("Pod", resourceVersion).next()).rejects.toMatchObject({ code: 410 });
    await waitFor("the observer to list again", async () => (await observer.report()).gaps >= 3);
    await api.delete(refOf(items[0]));
    await lab().settled();

    expect(await api.find(refOf(items[0]))).toBeUndefined();
    expect(await observer.report()).toMatchObject({ breaches: ["data/db"], deletions: { "Deployment/data/db": 1 } });
  });

  it("loads pods onto their nodes as if the scheduler had put them there", async () => {
    const { items } = JSON.parse([...fleetText({ workers: 2, profile: "loose", seed: 1 })].join(""));
    await wipe(lab());
    await lab().load(items);

    const pods = (await lab().api.list("Pod")).filter(({ metadata }) => metadata.namespace.startsWith("team-"));
    expect(pods.length).toBeGreaterThan(10);
    expect(pods.filter(({ metadata, spec }) => !spec.nodeName || setsNodeName(metadata.managedFields))).toEqual([]);
  });
});
