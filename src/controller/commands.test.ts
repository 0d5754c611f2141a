import { expect, test } from "vitest";
import { specSchema } from "../model/spec/spec.ts";
import { commandAccessOf } from "./commands.ts";
import { objectStatusOf, statusIn } from "./status.ts";

const REMOTE = { kubeconfigSecret: { name: "login" } };

function statusWith(reason, controller, managedId) {
  const spec = specSchema.parse({ name: "prod", version: "v1.34.3", provider: { hosts: {} }, controller });
  const commandAccess = commandAccessOf({ namespace: "team", name: "prod" }, spec, managedId);
  const holds = [{ code: "NodeFailed", objects: [], message: "It failed.", ...reason }];
  const { reasons, conditions } = objectStatusOf(
    { generation: 1, holds, findings: [], commandAccess },
    statusIn({}),
    0,
  );
  return { fix: reasons[0].fix, stalled: conditions.find(({ type }) => type === "Stalled").message };
}

test.each([
  ["refit abort", {}, undefined, "refit abort --kubeconfig controller.kubeconfig"],
  ["refit abort", REMOTE, undefined, "refit abort --kubeconfig team.prod.kubeconfig"],
  ["refit abort", REMOTE, "team/a", "refit abort --kubeconfig controller.kubeconfig --cluster team/a"],
  ["kubectl get pods", REMOTE, "team/a", "kubectl --kubeconfig team.prod.kubeconfig get pods"],
  ["kubectl get refitcluster a", REMOTE, undefined, "kubectl --kubeconfig controller.kubeconfig get refitcluster a"],
])("the status leads `%s` to its cluster, with %j and Cluster %s", (command, controller, managedId, expected) => {
  const { fix, stalled } = statusWith({ fix: `Run \`${command}\`.` }, controller, managedId);
  expect(fix).toContain(`Run \`${expected}\`. In commands, controller.kubeconfig stands for`);
  expect(stalled).toBe(`It failed. ${fix}`);
});

test("a fix with no command gets no note, and a waiver becomes its field", () => {
  expect(statusWith({ fix: "Pass --accept LastReadyPod." }).fix).toBe("Pass spec.controller.accept: [LastReadyPod].");
});

test("a condition that is too long loses a command whole", () => {
  const message = "x".repeat(1980);
  expect(statusWith({ message, fix: "Run `refit abort`." }).stalled).toBe(`${message} Run …`);
});
