// Changes to jobs. Each is one request on a selection, and returns a sentence on what really changed.

import { ApiError, get, post, type Query } from "./api";
import { count, counted } from "./format";
import { liveIn } from "./states";
import type { Changed, Retried, Summary } from "./types";

async function summaryOf(selection: Query): Promise<Pick<Summary, "jobs" | "steps">> {
  try {
    return await get<Summary>("/selection/summary", selection);
  } catch (error) {
    if (error instanceof ApiError && error.status === 404) {
      return { jobs: {}, steps: [] };
    }
    throw error;
  }
}

function withRefusals(text: string, { refused, refusals }: Changed): string {
  if (refused > 0) {
    throw new Error(`${text}, and ${refused} refused: ${refusals.slice(0, 3).map(({ error }) => error).join("; ")}`);
  }
  return text;
}

/** The server accepts the release of a job that is not held, so the held ones are counted before and after. */
export async function changeHolds(verb: "hold" | "release", selection: Query): Promise<string> {
  const before = (await summaryOf(selection)).jobs.held ?? 0;
  const answer = await post<Changed>(`/selection/${verb}`, selection);
  const after = (await summaryOf(selection)).jobs.held ?? 0;
  const changed = verb === "hold" ? after - before : before - after;
  const stillHeld = verb === "release" && after > 0 ? `; ${counted(after, "job")} still held` : "";
  const nothing = verb === "hold" ? "no job was waiting to be held" : after > 0 ? "released no job" : "no job was held";
  return withRefusals((changed > 0 ? `${verb === "hold" ? "held" : "released"} ${counted(changed, "job")}` : nothing) + stillHeld, answer);
}

/** Asks first. The count and the names are the server's own for the selection, which has each member of an array
 * that is in the state, even if the array as a whole is not. */
export async function cancel(selection: Query): Promise<string> {
  const { jobs, steps } = await summaryOf(selection);
  const live = liveIn(jobs);
  if (live === 0) {
    return "there is nothing to cancel";
  }
  const names = steps.filter((step) => liveIn(step.jobs) > 0).map((step) => `${count(liveIn(step.jobs))} of ${step.name}`);
  if (!confirm(`Cancel ${counted(live, "job")}: ${names.slice(0, 12).join(", ")}${names.length > 12 ? ", …" : ""}?`)) {
    return "nothing was cancelled";
  }
  const answer = await post<Changed>("/selection/cancel", selection);
  return withRefusals(`cancelled ${counted(answer.refused > 0 ? answer.changed : live, "job")}`, answer);
}

export async function retry(selection: Query): Promise<string> {
  const { retried, restored } = await post<Retried>("/selection/retry", selection);
  return `queued ${counted(retried, "job")} again${restored > 0 ? `, and ${restored} that had been skipped` : ""}`;
}
