import { expect, test } from "vitest";
import { slim } from "../../model/objects/slim.ts";
import { OBJECTS } from "../testing/cluster.ts";
import { splitJson } from "./json.ts";
import { Parser } from "./parsing.ts";
import { packPods } from "./podBatch.ts";

const podNamed = (name, { namespace = "shop", node = "n1", ready = "True" } = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, namespace, uid: `uid-${name}`, resourceVersion: "7", labels: { app: "web" } },
  spec: { nodeName: node, containers: [{ name: "main", image: "web:1" }] },
  status: { conditions: [{ type: "Ready", status: ready }] },
});

/** With a reader that copies what it is sent and what it answers, as a thread would. */
async function piecesOf(lines, read = async (batch) => structuredClone(packPods(structuredClone(batch)))) {
  const pieces = [];
  const readers = { count: 2, read, close: async () => {} };
  const text = `{"kind":"List","items":[\n${lines.join(",\n")}\n]}`;
  const parser = new Parser(
    (piece) => pieces.push(piece),
    () => readers,
    0,
  );
  await splitJson("dump.json", [Buffer.from(text)], parser);
  return pieces.slice(1, -1);
}

test("pods that another thread has read are those that this one would, in order, and share their parts", async () => {
  const alike = [podNamed("a"), podNamed("b", { node: "n2" }), podNamed("c", { ready: "False" })];
  const objects = [...alike, ...OBJECTS];
  const pieces = await piecesOf(objects.map((object) => JSON.stringify(object)));
  expect(pieces.map((piece) => piece.pod ?? slim(piece.value)?.put)).toStrictEqual(
    objects.map((each) => slim(each)?.put),
  );
  expect(pieces[0].resourceVersion).toBe("7");
  expect(pieces[2].pod.labels).toBe(slim(alike[0]).put.labels);
});

test("the pods of kube-system, and those with a fault, are left to be read in full", async () => {
  const objects = [podNamed("a", { namespace: "kube-system" }), podNamed("b", { ready: "Yes" })];
  const pieces = await piecesOf(objects.map((object) => JSON.stringify(object)));
  expect(pieces.map(({ value }) => value)).toEqual(objects);
});

test("the first fault in the file is the one reported, with its line", async () => {
  const good = JSON.stringify(podNamed("a"));
  await expect(piecesOf([good, '{"kind":"Pod", nonsense}', good, "text"])).rejects.toThrow(/line 3 is not valid JSON/);
});

test("a thread that fails, fails the reading", async () => {
  const read = () => Promise.reject(new Error("out of memory"));
  await expect(piecesOf([JSON.stringify(podNamed("a"))], read)).rejects.toThrow("out of memory");
});
