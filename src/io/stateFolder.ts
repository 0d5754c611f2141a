import { constants } from "node:fs";
import { access, stat, statfs } from "node:fs/promises";
import { homedir, hostname, userInfo } from "node:os";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf } from "../model/errors.ts";
import { sizeText } from "../model/outputLimits.ts";
import { digestOf } from "../model/revision.ts";
import type { HostFacts } from "../model/world/machines.ts";

export function stateFolder(): string {
  const { REFIT_STATE_DIR, XDG_STATE_HOME } = process.env;
  return resolve(REFIT_STATE_DIR || join(XDG_STATE_HOME || join(homedir(), ".local", "state"), "refit"));
}

/** For what only saves time, and may be deleted at any moment. */
export const cacheFolder = (): string => resolve(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "refit");

/** By address, since the folder must be found while the API is away. */
export const liveFolder = (server: string): string => join(stateFolder(), "clusters", digestOf(server));
export const simulatedFolder = (name: string): string => join(stateFolder(), "simulated", name);
export const createdFolder = (name: string): string => join(stateFolder(), "created", name);

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a UID that has no name.
    return `uid-${process.getuid?.()}`;
  }
}

export const whoAmI = (): string => `${userName()}@${hostname()}`;
export const processIdentity = (): string => `${whoAmI()} (pid ${process.pid})`;

const LEAST_FREE_BYTES = 1024 * 1024;
const CAUSES: Readonly<Record<string, string>> = {
  EROFS: "its file system is read-only",
  EACCES: "permission is denied",
  ENOTDIR: "a part of its path is a file",
};

/** A folder that does not exist yet is judged by the nearest one above it, in which it would be made. */
async function problemWith(folder: string): Promise<string | undefined> {
  try {
    if (!(await stat(folder)).isDirectory()) return CAUSES.ENOTDIR;
    await access(folder, constants.W_OK | constants.X_OK);
  } catch (error) {
    const isMissing = codeOf(error) === "ENOENT" && dirname(folder) !== folder;
    return isMissing ? problemWith(dirname(folder)) : (CAUSES[codeOf(error)] ?? messageOf(error));
  }
  // Some network and FUSE file systems report no size at all.
  const disk = await statfs(folder).catch(() => undefined);
  const isFull = disk !== undefined && disk.blocks > 0 && disk.bavail * disk.bsize < LEAST_FREE_BYTES;
  return isFull ? `its disk has less than ${sizeText(LEAST_FREE_BYTES)} free` : undefined;
}

/** For the preflight of a driver that cannot run a step without keeping its state in this folder. It writes nothing. */
export async function stateFolderObstacles(folder: string): Promise<HostFacts["obstacles"][number][]> {
  const problem = await problemWith(folder);
  if (!problem) return [];
  const message = `refit cannot keep the state of its steps in ${folder}: ${problem}.`;
  return [{ message, fix: "Make room there and let refit write to it, or set REFIT_STATE_DIR to another folder." }];
}
