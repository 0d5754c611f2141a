// Every code that a reason or a finding can have, with its class and its tags. docs/codes.md explains each to users.

/**
 * - `progress`: the ordinary course of a run, which its counts and events already show.
 * - `waiting`: it passes by itself, and is worth showing meanwhile.
 * - `notice`: it was asked for, or is only worth knowing.
 * - `blocks`: a person may have to act before a run can go on.
 * - `halts`: the run has stopped until a person acts.
 */
export type CodeClass = "progress" | "waiting" | "notice" | "blocks" | "halts";

/**
 * - `waivable`: `--accept` takes it. For any other code a waiver would only move the stop from the plan into the run.
 * - `inviolable`: skew, quorum or the impossible. No waiver of something else covers it.
 * - `holdsEveryNode`: it holds a waiting node although it names neither that node nor its pool.
 * - `waitedOut`: an open run brings it about or waits it out, so it does not keep the run from being resumed.
 * - `consequence`: it follows from another reason or a request, and is news only when nothing else says why.
 */
export type CodeTag = "waivable" | "inviolable" | "holdsEveryNode" | "waitedOut" | "consequence";

type CodeEntry = readonly [CodeClass, ...CodeTag[]];

/** Users' scripts match on these names, so none is ever renamed. */
export const CODES = {
  // Why a run waits or stops.
  ApiUnreachable: ["blocks", "holdsEveryNode", "waitedOut"],
  Paused: ["notice", "holdsEveryNode"],
  Stopping: ["waiting", "holdsEveryNode"],
  NodeFailed: ["halts", "holdsEveryNode", "waitedOut"],
  NodeInProgress: ["progress"],
  NodeSkipped: ["notice", "consequence"],
  NodeUnfinished: ["notice"],
  NodeHeldOut: ["notice"],
  ControlPlaneHeldOut: ["blocks", "inviolable", "holdsEveryNode"],
  CannotHoldOut: ["blocks", "inviolable"],
  CannotReturn: ["blocks"],
  NodeNotReady: ["blocks", "waivable", "holdsEveryNode", "waitedOut"],
  ControlPlaneUnhealthy: ["blocks", "inviolable", "holdsEveryNode", "waitedOut"],
  ControlPlaneRestarting: ["waiting", "inviolable", "holdsEveryNode", "waitedOut"],
  ControlPlaneSettling: ["waiting", "holdsEveryNode", "waitedOut"],
  Checking: ["progress"],
  EtcdUnhealthy: ["blocks", "inviolable", "holdsEveryNode", "waitedOut"],
  CriticalPodNotReady: ["blocks", "waivable", "holdsEveryNode", "waitedOut"],
  ValidationTimedOut: ["blocks", "waitedOut", "consequence"],
  Preparing: ["waiting", "holdsEveryNode"],
  PreparationFailed: ["halts", "holdsEveryNode"],
  AddonUpgrading: ["waiting", "holdsEveryNode"],
  AddonFailed: ["halts", "waivable", "holdsEveryNode"],
  AddonNotUpgradable: ["blocks", "holdsEveryNode"],
  ActionFailing: ["blocks"],
  TargetWaits: ["waiting", "holdsEveryNode", "consequence"],
  Downgrade: ["blocks", "inviolable", "holdsEveryNode"],
  Reversible: ["notice", "holdsEveryNode"],
  NotReversible: ["blocks", "holdsEveryNode"],
  Soaking: ["waiting", "holdsEveryNode"],
  PatchUnknown: ["blocks"],
  VersionSkew: ["blocks", "inviolable", "holdsEveryNode"],
  WaitingForControlPlane: ["progress", "consequence"],
  WaitingForPool: ["progress", "consequence"],
  WaitingForTurn: ["progress", "consequence"],
  WaitingForCanary: ["waiting", "holdsEveryNode"],
  WaitingForWorkload: ["waiting", "holdsEveryNode", "waitedOut"],
  WorkloadRegressed: ["halts", "waivable", "holdsEveryNode", "waitedOut"],
  PoolDeferred: ["notice", "consequence"],
  LimitSpent: ["blocks", "waitedOut"],
  NoSpareMachine: ["blocks"],
  StrategyUnsupported: ["blocks", "inviolable"],
  MaintenanceUnsupported: ["blocks", "inviolable"],
  SelectionUnsafe: ["blocks", "inviolable"],
  TemplateNotUpdated: ["blocks"],
  TemplateAhead: ["blocks"],
  WaitingForGroup: ["waiting"],
  MachineNotJoined: ["blocks"],
  RepairBraked: ["blocks"],
  HookBlocking: ["blocks", "holdsEveryNode"],
  HookFailing: ["blocks", "holdsEveryNode"],
  GateFailing: ["blocks", "holdsEveryNode"],
  WaitingForStorage: ["waiting", "waivable"],
  StorageDegraded: ["blocks", "waitedOut"],
  OutsideWindow: ["blocks"],
  BudgetBusy: ["waiting"],
  BudgetNeverAllows: ["blocks", "waivable"],
  BudgetsOverlap: ["blocks", "waivable"],
  WorkloadUnhealthy: ["blocks", "waivable", "waitedOut"],
  LastReadyPod: ["blocks", "waivable"],
  WaitingForReplica: ["waiting"],
  DoNotDisrupt: ["blocks", "waivable"],
  EvictionDenied: ["blocks", "waivable"],
  PodPinned: ["notice", "waivable"],
  WorkWillBeLost: ["notice", "waivable"],
  WorkloadWillBeDown: ["notice", "waivable"],
  PodHasNoController: ["blocks"],
  PodHasLocalData: ["blocks"],
  PodHasNowhereToGo: ["blocks", "waivable"],
  PodTerminating: ["progress"],
  VolumeAttached: ["waiting"],
  LoadBalancerDraining: ["waiting"],
  DrainTimedOut: ["blocks"],
  NotRunning: ["progress"],

  // What only a plan reports.
  NotChecked: ["notice"],
  AcceptUnused: ["notice"],
  SelectorExcludesNothing: ["notice"],
  StallPredicted: ["blocks", "waivable"],
  PodsPreempted: ["notice"],
  LongGracePeriod: ["notice"],
  BudgetOperatorManaged: ["notice", "waivable"],
  DataWillBeLost: ["notice", "waivable"],
  FilesRestored: ["notice"],
  TemplateNotUndone: ["notice"],
  RecordTooLarge: ["blocks"],
  NodeLeftOut: ["notice", "waivable"],
  ControlPlaneSplit: ["blocks"],
  NodeInNoPool: ["notice", "waivable"],
  PoolGrows: ["notice", "waivable"],
  PoolShrinks: ["notice", "waivable"],
  PoolStaysBehind: ["notice"],
  PoolTakenAlong: ["notice"],
  ApiRemoved: ["blocks", "waivable"],
  EtcdUpgradeUnsafe: ["blocks", "waivable"],
  ControlPlaneOutage: ["notice", "waivable"],
  EndpointNotShared: ["blocks", "waivable"],
  KubeletOrderNotKept: ["notice", "waivable"],
  AddonsLeftBehind: ["notice"],
  AddonUnsupported: ["notice", "waivable"],
  AddonBreaks: ["blocks", "waivable"],
  AddonRetired: ["notice", "waivable"],
  WebhookAtRisk: ["blocks", "waivable"],
  CertificateExpiring: ["blocks", "waivable"],
  CertificateNotLoaded: ["blocks"],
  RuntimeUnsupported: ["blocks", "waivable"],
  CgroupV1: ["blocks", "waivable"],
  SELinuxMountChanges: ["notice"],
  KubeletFlagRemoved: ["blocks", "waivable"],
  SettingRefused: ["blocks", "waivable"],
  BundledComponentChanges: ["notice"],
  DiskLow: ["blocks", "waivable"],
  HostUnreachable: ["blocks", "waivable"],
  AlphaFeatureOn: ["blocks", "waivable"],
  KubeletGoesBack: ["notice"],
  TrialFailed: ["blocks", "waivable"],
  TrialSkipped: ["notice"],
  TrialPassed: ["notice"],
  HostObstacle: ["blocks", "waivable"],
  HandEdits: ["blocks", "waivable"],
  ConfigurationChanged: ["blocks", "waivable"],
  ConfigurationDiffers: ["blocks", "waivable"],
  ConfigurationRefused: ["blocks", "waivable"],
  SettingNotCarried: ["notice"],
  LeftToProvider: ["notice"],
  ManagedElsewhere: ["blocks", "waivable"],
  WrongDistribution: ["blocks"],
  NoSnapshot: ["notice"],
  CommandMissing: ["blocks"],
  GateInvalid: ["blocks"],

  // Cluster API.
  CountsDisagree: ["notice"],
  NoServerToBind: ["blocks"],
  RolloutStalled: ["blocks"],
  PoolNotCreated: ["blocks"],
  PoolBehind: ["notice"],
  TopologyFailing: ["blocks"],
  DrainBlocked: ["blocks"],
  MachineDeleting: ["waiting"],
  GateLeftBehind: ["blocks"],
  HeldByDrainRule: ["waiting"],
  ClusterDeleting: ["blocks", "inviolable", "holdsEveryNode"],

  // kOps and AWS.
  AwsUnreachable: ["blocks"],
  GroupCannotRefill: ["blocks"],
  LaunchFailing: ["blocks"],
  GroupsOfOtherCluster: ["blocks"],
  BastionNotRolled: ["notice"],
  GroupPassedOver: ["notice"],

  // Bare metal.
  NoBmc: ["notice"],
  PowerCycleNeeded: ["blocks"],
  ServerUnusable: ["blocks"],
  UnknownServerClass: ["notice"],

  // Talos.
  TalosContractOnly: ["notice"],
  TalosUnsupported: ["blocks"],
  TalosUpgradePath: ["blocks"],
  TalosTemplateNotApplied: ["blocks"],
  TalosNameClash: ["blocks"],
  TalosManifestsLeft: ["notice"],

  // The controller.
  SpecInvalid: ["blocks"],
  NotPermitted: ["blocks"],
  ClusterTaken: ["blocks"],
  PoolDropped: ["blocks"],
  RunEndedEarly: ["blocks"],
  ReconcileFailed: ["blocks"],
} as const satisfies Record<string, CodeEntry>;

export type ReasonCode = keyof typeof CODES;

export const isCode = (code: string): code is ReasonCode => Object.hasOwn(CODES, code);

const entryOf = (code: string): CodeEntry | undefined => (isCode(code) ? CODES[code] : undefined);

/** A code from a later release's record is taken to block. */
export const classOfCode = (code: string): CodeClass => entryOf(code)?.[0] ?? "blocks";

export const hasTag = (code: string, tag: CodeTag): boolean => entryOf(code)?.includes(tag) ?? false;
