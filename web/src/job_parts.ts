// What the list of jobs and a job's own page have in common.

import { post } from "./api";
import { badge, Child, html, table } from "./dom";
import { count, counted, duration, moment, now, size } from "./format";
import { Job, State, states } from "./types";
import { link, View } from "./view";

export function hasEnded(state: State): boolean {
  return states.indexOf(state) >= states.indexOf("succeeded");
}

export function jobPath(id: string): string {
  return `/jobs/${encodeURIComponent(id)}`;
}

export function jobLink(id: string): HTMLElement {
  return html("a", { href: link(`jobs/${id}`) }, id);
}

export function runTime(job: Job): number | null {
  return job.started === null ? null : Math.max((job.ended ?? now()) - job.started, 0);
}

export function noteOn(job: Job): string {
  const { members } = job;
  if (members) {
    return states.flatMap((state) => (members[state] > 0 ? `${count(members[state])} ${state}` : [])).join(", ");
  }
  if (hasEnded(job.state)) {
    return job.state === "succeeded" ? "" : job.detail ?? "";
  }
  return job.started === null ? "" : `on ${job.hosts[0]}${job.hosts.length > 1 ? ` and ${job.hosts.length - 1} more` : ""}`;
}

/** If `first` is given, each row starts with the cell that it returns. */
export function jobTable(jobs: Job[], first?: (job: Job) => Child): HTMLElement {
  const headings = ["Id", "Name", "User", "Queue", "State", "Cores#", "Memory#", "Limit#", "Ran#", "Submitted", "Note"];
  const rows = jobs.map((job) => {
    const ran = runTime(job);
    return [
      ...(first ? [first(job)] : []),
      jobLink(job.id),
      job.row ? `${job.name} (${rowText(job.row)})` : job.name,
      job.user,
      job.queue,
      badge(job.state),
      count(job.cores ?? 0),
      job.memory ? size(job.memory) : "",
      job.time_limit === null ? "" : duration(job.time_limit),
      ran === null ? "" : duration(ran),
      moment(job.submitted),
      noteOn(job),
    ];
  });
  return table(first ? [html("span", { class: "unseen" }, "Chosen"), ...headings] : headings, rows);
}

const verbs = { hold: ["Hold", "Held"], release: ["Release", "Released"], cancel: ["Cancel", "Cancelled"] };
export type Verb = keyof typeof verbs;

export function actionButton(view: View, verb: Verb, chosen: () => string[], onDone?: (id: string) => void): HTMLElement {
  const [label, done] = verbs[verb];
  const carryOut = async (): Promise<string> => {
    const ids = chosen();
    if (ids.length === 0) {
      throw new Error("choose some jobs first");
    }
    if (verb === "cancel" && !confirm(`Cancel ${ids.length === 1 ? `job ${ids[0]}` : counted(ids.length, "job")}?`)) {
      return "nothing was cancelled";
    }
    const refusals: string[] = [];
    for (const id of ids) {
      await post(`${jobPath(id)}/${verb}`).then(() => onDone?.(id), (error: Error) => refusals.push(error.message));
    }
    if (refusals.length > 0) {
      throw new Error(ids.length === 1 ? refusals[0] : `${done} ${ids.length - refusals.length} of ${ids.length}: ${refusals[0]}`);
    }
    return `${done} ${counted(ids.length, "job")}`;
  };
  return html("button", { type: "button", class: verb === "cancel" && "danger", click: () => view.act(carryOut) }, label);
}

export function rowText(row: Record<string, string>): string {
  return Object.entries(row)
    .map(([column, value]) => `${column}=${value}`)
    .join(" ");
}
