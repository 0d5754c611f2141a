import { setTimeout as sleep } from "node:timers/promises";
import { TimedOut } from "../../io/deadline.ts";
import { type HttpRequest, send, statusText } from "../../io/hooks/http.ts";
import { shortened } from "../../model/printedCommands.ts";
import type { Reason } from "../../model/reason.ts";
import type { Outcome } from "../../model/report.ts";
import type { NotificationWebhook, Occasion } from "../../model/spec/notifications.ts";

/** The JSON that a webhook gets, so fields are added and never removed. */
export interface Notice {
  readonly event: Occasion;
  readonly cluster: string;
  readonly simulated: boolean;
  /** Null when it failed before a run was opened. */
  readonly run: string | null;
  readonly target: string;
  /** RFC 3339. */
  readonly time: string;
  readonly message: string;
  /** With `Finished`. */
  readonly result?: Outcome["result"];
  readonly reasons: readonly Reason[];
}

const SIGNS: Readonly<Record<Occasion, string>> = { Started: "▶️", Blocked: "⏸️", Failed: "❌", Finished: "🏁" };
const MOST_SLACK_CHARACTERS = 500;
/** Its commands grow by the flags that name the cluster. */
const MOST_FIX_CHARACTERS = 2000;

/** Slack makes mentions and links of what stands in angle brackets. Cut first, so that no escape is cut in two. */
function slackText(text: string, most = MOST_SLACK_CHARACTERS): string {
  return shortened(text, most).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function slackMessage({ event, message, reasons }: Notice): object {
  const causes = reasons.map(
    (reason) => `• ${reason.code}: ${slackText(reason.message)}\n   ${slackText(reason.fix, MOST_FIX_CHARACTERS)}`,
  );
  const text = [`${SIGNS[event]} ${slackText(message)}`, ...causes].join("\n");
  return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}

const bodyOf = (notice: Notice, format: NotificationWebhook["format"]): string =>
  JSON.stringify(format === "Slack" ? slackMessage(notice) : notice);

const TIMEOUT_SECONDS = 10;
const RETRY_AFTER_MS = [1000, 3000];

/** Finds a webhook's address. What it throws is shown to the user, and must not hold the address. */
export type WebhookAddress = (webhook: NotificationWebhook) => Promise<string>;

export const fromEnvironment: WebhookAddress = async ({ urlEnv }) => {
  if (urlEnv === undefined) throw new Error("only the controller reads urlSecret; add urlEnv for the command line");
  const address = process.env[urlEnv];
  if (!address) throw new Error(`${urlEnv} is not set`);
  return address;
};

interface Miss {
  readonly why: string;
  readonly mayPass: boolean;
}

/** An error's message or an answer's body may repeat the address, so only codes are passed on. */
async function post(request: HttpRequest, signal: AbortSignal): Promise<Miss | undefined> {
  try {
    const { status } = await send(request, signal);
    if (status >= 200 && status < 300) return undefined;
    return { why: `it answered ${statusText(status)}`, mayPass: status === 429 || status >= 500 };
  } catch (error) {
    const hasCode = error instanceof Error && "code" in error && !signal.aborted && !(error instanceof TimedOut);
    return { why: `it did not answer${hasCode ? ` (${error.code})` : " in time"}`, mayPass: true };
  }
}

/** Throws why the notice did not arrive. */
export async function deliver(
  webhook: NotificationWebhook,
  address: string,
  notice: Notice,
  signal: AbortSignal,
): Promise<void> {
  const url = URL.canParse(address.trim()) ? new URL(address.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("its address is not an http:// or https:// URL");
  const request = {
    url,
    body: bodyOf(notice, webhook.format),
    headers: { "content-type": "application/json" },
    caBundle: webhook.caBundle,
    timeoutSeconds: TIMEOUT_SECONDS,
    maxBytes: 1024,
  };
  let miss = await post(request, signal);
  for (const waitMs of RETRY_AFTER_MS) {
    if (!miss?.mayPass || !(await sleep(waitMs, true, { signal }).catch(() => false))) break;
    miss = await post(request, signal);
  }
  if (miss) throw new Error(miss.why);
}
