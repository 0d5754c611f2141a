// The only entry to the core. All of it is pure: nothing here does I/O or reads a clock.

export { type AddonEvidence, addonRunFindings, addonsOnTheWay } from "./addonRun/checks.ts";
export { installedAddons } from "./addons/installed.ts";
export { addonsOnPath, reviewAddons } from "./addons/review.ts";
export {
  type CertificateState,
  certificateFindings,
  type HostCertificates,
  isControlPlaneHost,
  quorumRisk,
  type Rescue,
  renewalRefusal,
  rescueOf,
  stateOf,
  withPastRun,
} from "./certificates.ts";
export { censusOf } from "./cluster/census.ts";
export { isChanging } from "./cluster/changing.ts";
export { componentVersionsOf, controlPlaneVersions } from "./cluster/components.ts";
export { damagedNodes } from "./cluster/corrections.ts";
export { configurationWork, dueChanges, withConfigurationWork } from "./cluster/drift/configuration.ts";
export { curesFor, isOutdated } from "./cluster/drift/index.ts";
export { dueOn, isHalfUpgraded } from "./cluster/drift/maintenance.ts";
export { probedProblem, validateCluster, watchedProblem } from "./cluster/health.ts";
export { discoverPools, fleetOf, goalAt, type Pool, poolNameOf, zoneOf } from "./cluster/pools.ts";
export { passesPointOfNoReturn, reversibleOf } from "./cluster/reversible.ts";
export { isChosen } from "./cluster/selection.ts";
export { unusedSpares } from "./cluster/spares.ts";
export { windowsNeeded } from "./cluster/windows.ts";
export { type Decision, decide, unique } from "./decide.ts";
export { isOperatorManaged } from "./drain/budgets.ts";
export { mustLeave, podsToLeave } from "./drain/pods.ts";
export { MOST_IN_BASELINE } from "./drain/replicas.ts";
export { surgeFor } from "./drain/surge.ts";
export { afterReturn } from "./errands/findings.ts";
export { holderOf } from "./errands/heldOut.ts";
export { withErrands } from "./errands/orders.ts";
export { limitsOf, resolveLimit } from "./guard/limits.ts";
export { regressionsOf } from "./guard/regressions.ts";
export { canRollTogether, poolsAtOnce, sharedLimitOf } from "./guard/sharedLimit.ts";
export { isAskedAlready, onlyMaintains, SURVEYED } from "./maintenance/asked.ts";
export { unsupportedMaintenance } from "./maintenance/refusals.ts";
export { asSurveyed, type Subject, subjectsOf } from "./maintenance/survey.ts";
export { refuseBadAccepts } from "./preflight/accepts.ts";
export { isDownWhileMoved } from "./preflight/disruptions.ts";
export type { EtcdUpgrade } from "./preflight/etcd.ts";
export { type Evidence, preflight, unrehearsableBudgets } from "./preflight/index.ts";
export { fellShort, forResuming, isBlocker, withOutcome } from "./preflight/outcome.ts";
export { preemptionFindings, withPlaced, withStalls } from "./preflight/predictions.ts";
export { type PoolChange, type Scope, scopeOf } from "./preflight/scope.ts";
export { type Stall, stallsIn, stallsOfDrain } from "./preflight/stalls.ts";
export { asSupposed, type Supposition, supposeMore } from "./preflight/supposing.ts";
export { asksTheSame, hasLooseEnds, isWorthApplying, mayNeedRun } from "./report/due.ts";
export { nodesToDrain } from "./report/moves.ts";
export { runProgressOf, withForecast } from "./report/progress.ts";
export { conditionsOf, isUpdated, messagesOf, statusOf } from "./report/status.ts";
export { explain } from "./report/why.ts";
export { abort, type Brake, braking, forgetNode, pause, resume, retryNode, skipNode } from "./run/commands.ts";
export { aftermath, refuseImpossibleRollback, rolledBack, wayBackOfControlPlane } from "./run/rollback.ts";
export {
  beginRun,
  idleRecord,
  leftoverNodes,
  type Stranded,
  strandedNodes,
  summaryOf,
  takeOver,
  withStranded,
} from "./run/runs.ts";
export {
  type Termination,
  terminationsInFlight,
  withTerminationsBegun,
  withTerminationsEnded,
} from "./run/terminations.ts";
export { isWithdrawable, type Withdrawals, withdrawalsOf } from "./run/withdrawals.ts";
export { minorsPassed, pathOf } from "./upgrade/path.ts";
export { withPoolsTakenAlong } from "./upgrade/takenAlong.ts";
export { firstTrialOf, trialErrorCause, trialFindings } from "./upgrade/trial.ts";
export type { View } from "./view.ts";
