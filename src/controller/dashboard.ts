import { type Policy, UI_ACTIONS } from "../model/controller.ts";
import { SnapshotBoard } from "../ui/state/source.ts";
import type { Reconciler } from "./reconciler.ts";

/** The token is one for all clusters, and is often given to people who should only watch. */
export const boardOf = ({ uiAllow }: Policy, reconcilerOf: (key: string) => Reconciler): SnapshotBoard =>
  new SnapshotBoard(async (key, verb, node) => reconcilerOf(key).control(verb, node), {
    withheld: UI_ACTIONS.filter((action) => !uiAllow.includes(action)),
    logs: async (key, node) => reconcilerOf(key).logs(node),
  });
