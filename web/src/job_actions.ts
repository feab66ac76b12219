// Changes to jobs. Each is one request on a selection, and returns a sentence on what really changed.

import { ApiError, get, post, type Query } from "./api";
import { counted } from "./format";
import { liveIn } from "./states";
import type { Changed, JobPage, Retried, StateCounts, Summary } from "./types";

async function countsOf(selection: Query): Promise<StateCounts> {
  try {
    return (await get<Summary>("/selection/summary", selection)).jobs;
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) {
      return {};
    }
    throw error;
  }
}

function withRefusals(text: string, { refused, refusals }: Changed): string {
  if (refused > 0) {
    throw new Error(`${text}, and ${refused} refused: ${refusals[0].error}`);
  }
  return text;
}

/** The server accepts the release of a job that is not held, so the held ones are counted before and after. */
export async function changeHolds(verb: "hold" | "release", selection: Query): Promise<string> {
  const before = (await countsOf(selection)).held ?? 0;
  const answer = await post<Changed>(`/selection/${verb}`, selection);
  const after = (await countsOf(selection)).held ?? 0;
  const changed = verb === "hold" ? after - before : before - after;
  const stillHeld = verb === "release" && after > 0 ? `; ${counted(after, "job")} still held` : "";
  const nothing = verb === "hold" ? "no job was waiting to be held" : after > 0 ? "released no job" : "no job was held";
  return withRefusals((changed > 0 ? `${verb === "hold" ? "held" : "released"} ${counted(changed, "job")}` : nothing) + stillHeld, answer);
}

/** Asks first, with the count and with `what` the jobs are. */
export async function cancel(selection: Query, what: string): Promise<string> {
  const live = liveIn(await countsOf(selection));
  if (live === 0) {
    return `there is nothing to cancel among ${what}`;
  }
  if (!confirm(`Cancel ${counted(live, "job")}: ${what}?`)) {
    return "nothing was cancelled";
  }
  const answer = await post<Changed>("/selection/cancel", selection);
  return withRefusals(`cancelled ${counted(answer.refused > 0 ? answer.changed : live, "job")}`, answer);
}

export function listNames(names: string[], isPartial = false): string {
  const distinct = [...new Set(names)];
  return distinct.slice(0, 8).join(", ") + (isPartial || distinct.length > 8 ? ", …" : "");
}

export async function cancelMatching(selection: Query): Promise<string> {
  const some = await get<JobPage>("/jobs", { ...selection, limit: 500 });
  const names = listNames(some.jobs.map((job) => job.name), some.next !== null);
  return cancel(selection, `those of ${selection.user}${names && ` named ${names}`}`);
}

export async function retry(selection: Query): Promise<string> {
  const { retried, restored } = await post<Retried>("/selection/retry", selection);
  return `queued ${counted(retried, "job")} again${restored > 0 ? `, and ${restored} that had been skipped` : ""}`;
}
