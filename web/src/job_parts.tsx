// What the pages that show jobs have in common.

import type { JSX } from "preact";
import { get, type Query } from "./api";
import { count, duration, moment, now, size } from "./format";
import { Badge, type Column, Table } from "./parts";
import { link } from "./route";
import { describeCounts, hasEnded } from "./states";
import type { Job, JobPage } from "./types";

export function jobPath(id: string): string {
  return `/jobs/${encodeURIComponent(id)}`;
}

export function JobLink({ id }: { id: string }): JSX.Element {
  return <a href={link("jobs", {}, id)}>{id}</a>;
}

export function runTime(job: Job): number | null {
  return job.started === null ? null : Math.max((job.ended ?? now()) - job.started, 0);
}

export function rowText(row: Record<string, string>): string {
  return Object.entries(row).map(([column, value]) => `${column}=${value}`).join(" ");
}

function noteOn(job: Job): string {
  if (job.members) {
    return describeCounts(job.members);
  }
  if (hasEnded(job.state)) {
    return job.state === "succeeded" ? "" : job.detail ?? "";
  }
  return job.started === null || job.hosts.length === 0 ? "" : `on ${job.hosts[0]}${job.hosts.length > 1 ? ` and ${job.hosts.length - 1} more` : ""}`;
}

/** The server may answer with a short page, so this goes on until it has `size` jobs or has seen all. */
export async function fillPage(path: string, query: Query, size: number, isWanted: () => boolean, keeps = (_job: Job): boolean => true): Promise<JobPage> {
  let page = await get<JobPage>(path, { ...query, limit: size });
  const jobs = page.jobs.filter(keeps);
  while (page.next !== null && jobs.length < size && isWanted()) {
    page = await get<JobPage>(path, { ...query, from: page.next, limit: size });
    jobs.push(...page.jobs.filter(keeps));
  }
  return { jobs, next: page.next };
}

export function JobTable({ name, jobs, first = false }: { name: string; jobs: Job[]; first?: Column<Job> | false }): JSX.Element {
  const time = (seconds: number | null): string => (seconds === null ? "" : duration(seconds));
  return (
    <Table
      name={name}
      rows={jobs}
      keyOf={(job) => job.id}
      ifEmpty="No such jobs."
      columns={[
        first,
        { title: "Id", cell: (job) => <JobLink id={job.id} /> },
        { title: "Name", kind: "name", cell: (job) => (job.row ? `${job.name} (${rowText(job.row)})` : job.name) },
        { title: "User", kind: "minor", cell: (job) => job.user },
        { title: "Queue", kind: "minor", cell: (job) => job.queue },
        { title: "State", cell: (job) => <Badge state={job.state} /> },
        { title: "Cores", kind: "number minor", cell: (job) => count(job.cores ?? 0) },
        { title: "Memory", kind: "number minor", cell: (job) => (job.memory ? size(job.memory) : "") },
        { title: "Limit", kind: "number minor", cell: (job) => time(job.time_limit) },
        { title: "Ran", kind: "number minor", cell: (job) => time(runTime(job)) },
        { title: "Submitted", kind: "minor", cell: (job) => moment(job.submitted) },
        { title: "Note", kind: "wraps", cell: noteOn },
      ]}
    />
  );
}
