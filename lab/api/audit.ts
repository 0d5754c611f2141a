import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CERTIFICATE_USER, TOKEN_USER } from "./credentials.ts";

export interface ApiRequest {
  userAgent: string;
  user: string;
  /** get, list, watch, create, update, patch or delete. */
  verb: string;
  /** Such as "nodes" or "pods/eviction"; empty for discovery and health checks. */
  resource: string;
  uri: string;
  atMs: number;
  /** Undefined until the server has logged its answer. */
  code: number | undefined;
}

/** Returns the API server's flags for logging what the two kubeconfigs' users and service accounts ask. */
export async function auditFlags(folder: string): Promise<Record<string, string | number>> {
  const rules = [
    { level: "Metadata", users: [CERTIFICATE_USER, TOKEN_USER] },
    { level: "Metadata", userGroups: ["system:serviceaccounts"] },
    // The user in the kubeconfig that Cluster API issues.
    { level: "Metadata", users: ["kubernetes-admin"], resources: [{ group: "", resources: ["pods/eviction"] }] },
  ];
  await writeFile(join(folder, "audit.json"), JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
  return { "audit-policy-file": "audit.json", "audit-log-path": "audit.log", "audit-log-maxsize": 10_000 };
}

export async function readRequests(folder: string): Promise<ApiRequest[]> {
  // What follows the last newline is still being written.
  const lines = (await readFile(join(folder, "audit.log"), "utf8")).split("\n").slice(0, -1);
  const requests = new Map<string, ApiRequest>();
  for (const line of lines) {
    const event = JSON.parse(line);
    requests.set(event.auditID, {
      userAgent: event.userAgent ?? "",
      user: event.user.username,
      verb: event.verb,
      resource: [event.objectRef?.resource, event.objectRef?.subresource].filter(Boolean).join("/"),
      uri: event.requestURI,
      atMs: Date.parse(event.requestReceivedTimestamp),
      code: event.responseStatus?.code,
    });
  }
  return [...requests.values()];
}

/** By the user agent's product name: "kubectl/v1.33.4 (linux/amd64)" counts under "kubectl". */
export function countByAgent(requests: ApiRequest[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { userAgent } of requests) {
    const product = userAgent.split(/[/ ]/)[0] ?? "";
    counts[product] = (counts[product] ?? 0) + 1;
  }
  return counts;
}
