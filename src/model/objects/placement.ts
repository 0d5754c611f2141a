import type { Labels } from "../selector.ts";
import { NAMESPACE_NAME_LABEL } from "../world/drainRules.ts";
import type { HostPort, Placement, PodTerm, Spread, Toleration } from "../world/objects.ts";
import { type Fields, fields, flag, items, labels, number, optionalText, text, texts, unlessEmpty } from "./fields.ts";
import { nodeTermsOf, selectorOf } from "./metadata.ts";
import { isSidecar } from "./resources.ts";
import { share } from "./share.ts";

const required = (affinity: unknown): unknown => fields(affinity).requiredDuringSchedulingIgnoredDuringExecution;

const tolerationOf = ({ key, operator, value, effect }: Fields): Toleration => ({
  key: optionalText(key),
  operator: optionalText(operator),
  value: optionalText(value),
  effect: optionalText(effect),
});

/** Namespaces' labels are not observed, so a selector narrows a term only where it lists them by name. */
function namespacesOf(term: Fields, own: string): PodTerm["namespaces"] {
  const [listed, selector] = [texts(term.namespaces), selectorOf(term.namespaceSelector)];
  if (!selector) return unlessEmpty(listed) ?? [own];
  const one = selector.matchLabels?.[NAMESPACE_NAME_LABEL];
  const some = selector.matchExpressions?.find(
    ({ key, operator }) => key === NAMESPACE_NAME_LABEL && operator === "In",
  );
  const named = one === undefined ? some?.values : [one];
  return named ? [...new Set([...listed, ...named])] : "all";
}

/** The API server has already merged a term's `matchLabelKeys` into its selector. */
function podTermsOf(affinity: unknown, namespace: string): readonly PodTerm[] | undefined {
  const terms = items(required(affinity)).map(
    (term): PodTerm => ({
      selector: selectorOf(term.labelSelector),
      topologyKey: text(term.topologyKey),
      namespaces: namespacesOf(term, namespace),
    }),
  );
  return unlessEmpty(terms);
}

function spreadOf(constraint: Fields, podLabels: Labels): Spread {
  const selector = selectorOf(constraint.labelSelector);
  const keys = texts(constraint.matchLabelKeys);
  const own = Object.entries(podLabels).filter(([key]) => keys.includes(key));
  const matchLabels = { ...selector?.matchLabels, ...Object.fromEntries(own) };
  return {
    selector: selector && own.length > 0 ? { ...selector, matchLabels } : selector,
    topologyKey: text(constraint.topologyKey),
    maxSkew: number(constraint.maxSkew) ?? 1,
    minDomains: number(constraint.minDomains) ?? 1,
    honoursAffinity: constraint.nodeAffinityPolicy !== "Ignore",
    honoursTaints: constraint.nodeTaintsPolicy === "Honor",
  };
}

function hostPortsOf(spec: Fields): HostPort[] {
  return [...items(spec.initContainers).filter(isSidecar), ...items(spec.containers)]
    .flatMap((container) => items(container.ports))
    .map(({ hostPort, containerPort, protocol, hostIP }) => ({
      port: number(hostPort) || (flag(spec.hostNetwork) ? (number(containerPort) ?? 0) : 0),
      protocol: text(protocol) || "TCP",
      ip: text(hostIP) || "0.0.0.0",
    }))
    .filter(({ port }) => port > 0);
}

export function placementOf(spec: Fields, namespace: string, podLabels: Labels): Placement {
  const { nodeAffinity, podAffinity, podAntiAffinity } = fields(spec.affinity);
  const nodeSelector = labels(spec.nodeSelector);
  const spread = items(spec.topologySpreadConstraints).filter((each) => each.whenUnsatisfiable !== "ScheduleAnyway");
  return share({
    nodeSelector: Object.keys(nodeSelector).length > 0 ? nodeSelector : undefined,
    nodeAffinity: nodeTermsOf(required(nodeAffinity)),
    tolerations: unlessEmpty(items(spec.tolerations).map(tolerationOf)),
    affinity: podTermsOf(podAffinity, namespace),
    antiAffinity: podTermsOf(podAntiAffinity, namespace),
    spread: unlessEmpty(spread.map((constraint) => spreadOf(constraint, podLabels))),
    hostPorts: unlessEmpty(hostPortsOf(spec)),
  });
}
