import type { JSX } from "preact";
import { get, post } from "./api";
import { count, counted, duration, moment, now } from "./format";
import { cancel, changeHolds, retry } from "./job_actions";
import { JobLink, jobPath, rowText } from "./job_parts";
import { UseAgainstRequest, UseOverTime } from "./job_use";
import { Members } from "./members";
import { Output } from "./output";
import { ActionButton, Badge, Card, Facts, Hint, Loaded, Table } from "./parts";
import { useGet, usePoll } from "./poll";
import { link, type Route } from "./route";
import { mayChange, useSession } from "./session";
import { describeCounts, hasEnded } from "./states";
import type { Explanation, Job, JobEvent, State, Submitted } from "./types";

const shownAtMost = 20;

function Actions({ job }: { job: Job }): JSX.Element {
  const { caller } = useSession();
  const has = (...states: State[]): boolean => states.some((state) => (job.members ? job.members[state] > 0 : job.state === state));
  const selection = { ids: job.id };
  const submitAgain = async (): Promise<string> => {
    const { ids, warnings } = await post<Submitted>(`${jobPath(job.id)}/resubmit`);
    location.assign(link("jobs", {}, ids[0]));
    return [`submitted job ${ids[0]}`, ...warnings].join("; ");
  };
  return (
    <div class="toolbar">
      <ActionButton isOff={!has("queued", "waiting")} action={() => changeHolds("hold", selection)}>Hold</ActionButton>
      <ActionButton isOff={!has("held")} action={() => changeHolds("release", selection)}>Release</ActionButton>
      <ActionButton isOff={hasEnded(job.state)} isDangerous action={() => cancel(selection)}>Cancel</ActionButton>
      <ActionButton isOff={!has("failed", "cancelled")} action={() => retry({ ...selection, state: has("failed") ? null : "cancelled" })}>Retry</ActionButton>
      {job.user === caller.user && <ActionButton action={submitAgain}>Submit again</ActionButton>}
    </div>
  );
}

function Why({ why }: { why: Explanation }): JSX.Element {
  const about = why.is_estimate ? "about " : "";
  return (
    <>
      <p class="cause">{why.cause}</p>
      {why.jobs_ahead !== null && <p>{why.jobs_ahead === 0 ? "It is first in line." : `It is behind ${about}${counted(why.jobs_ahead, "queued job")}.`}</p>}
      {why.expected_start !== null && (
        <p>{`${why.is_estimate ? "Estimated" : "Expected"} start: ${moment(why.expected_start, false)}, in ${about}${duration(why.expected_start - now())}, if jobs run to their time limits.`}</p>
      )}
      {why.no_estimate_because !== null && <p>No start can be foreseen, because {why.no_estimate_because}.</p>}
      {why.would_start_with.length > 0 && <p>It would start now with {why.would_start_with.join(", or with ")}.</p>}
    </>
  );
}

function Details({ job }: { job: Job }): JSX.Element {
  const array = /^(\d+)\[/.exec(job.id)?.[1];
  const gpus = job.gpu_share ? `${job.gpu_share} of a GPU` : job.gpus && counted(job.gpus, "GPU");
  const hosts = job.hosts.slice(0, shownAtMost).map((node) => <a key={node} href={link("nodes", { node })}>{node}</a>);
  return (
    <Facts
      of={{
        User: <a href={link("jobs", { user: job.user })}>{job.user}</a>,
        Queue: <a href={link("jobs", { queue: job.queue })}>{job.queue}</a>,
        Account: job.account,
        Campaign: job.campaign && <a href={link("campaigns", { user: job.user }, job.campaign)}>{job.campaign}</a>,
        Step: job.step,
        Array: array && <JobLink id={array} />,
        Members: job.members && describeCounts(job.members),
        Row: job.row && rowText(job.row),
        "Asks for": [counted(job.nodes, "node"), counted(job.cores ?? 0, "core"), gpus].filter(Boolean).join(", "),
        Container: job.container,
        Nodes: hosts.length > 0 && <span class="words">{hosts}{job.hosts.length > shownAtMost && "…"}</span>,
        Attempts: job.attempts > 1 && count(job.attempts),
      }}
    />
  );
}

function Timeline({ events, most }: { events: JobEvent[]; most: number }): JSX.Element {
  const rows = events.map((event, number) => ({ ...event, number, until: events[number + 1]?.time ?? now() })).slice(-most);
  return (
    <Table
      name="The job's states"
      rows={rows}
      keyOf={(event) => event.number}
      columns={[
        { title: "Time", cell: (event) => moment(event.time) },
        { title: "State", cell: (event) => <Badge state={event.state} /> },
        { title: "For", kind: "number", cell: (event) => !hasEnded(event.state) && duration(event.until - event.time) },
        { title: "Note", kind: "wraps", cell: (event) => event.note ?? (event.reason === "exited" || event.reason === "members" ? "" : event.reason?.replace("_", " ")) },
      ]}
    />
  );
}

function Dependencies({ job }: { job: Job }): JSX.Element {
  const shown = job.dependencies.slice(0, shownAtMost);
  const parents = usePoll(shown.map(({ id }) => id).join(), 3, () => Promise.all(shown.map(({ id }) => get<Job>(jobPath(id)).catch(() => null)))).value;
  const more = job.dependencies.length - shown.length;
  return (
    <Card title="Dependencies">
      <Table
        name="The jobs that it waits for"
        rows={shown.map((dependency, i) => ({ ...dependency, parent: parents?.[i] }))}
        keyOf={(_row, index) => index}
        columns={[
          { title: "Job", cell: ({ id }) => <JobLink id={id} /> },
          { title: "Name", kind: "name", cell: ({ parent }) => parent?.name },
          { title: "Until it", kind: "wraps", cell: ({ until, each }) => `has ${until.replace("_", " ")}${each ? ", member by member" : ""}` },
          { title: "Now", cell: ({ parent }) => parent && <Badge state={parent.state} /> },
        ]}
      />
      {more > 0 && <Hint>And {count(more)} more.</Hint>}
    </Card>
  );
}

function JobInFull({ job, query }: { job: Job; query: URLSearchParams }): JSX.Element {
  const { caller } = useSession();
  const path = jobPath(job.id);
  // These two cost the server more, so they are fetched less often, and at once when the state changes.
  const why = usePoll(job.state, job.state === "running" && !job.members ? 1.5 : 10, () => get<Explanation>(`${path}/why`));
  const events = usePoll(job.state, 10, () => get<JobEvent[]>(`${path}/events`));
  const hasFile = (file: string | null): boolean => file !== null && file !== "/dev/null" && job.attempts > 0 && !job.members && !caller.read_only;
  return (
    <>
      <div class="toolbar apart">
        <h1>Job {job.id} <span class="name">{job.name}</span> <Badge state={job.state} /></h1>
        {mayChange(caller, job.user) && <Actions job={job} />}
      </div>
      <div class="columns">
        <Card title="Why"><Loaded from={why}>{(value) => <Why why={value} />}</Loaded></Card>
        <Card title="Job"><Details job={job} /></Card>
        <Card title="Timeline"><Loaded from={events}>{(value) => <Timeline events={value} most={job.members ? 4 : 50} />}</Loaded></Card>
        <UseAgainstRequest job={job} />
      </div>
      {job.started !== null && job.ended === null && !job.members && <UseOverTime job={job} />}
      {job.dependencies.length > 0 && <Dependencies job={job} />}
      {job.members && <Members array={job} query={query} />}
      {hasFile(job.output) && <Output key={`output ${job.attempts}`} job={job} isError={false} />}
      {hasFile(job.error) && <Output key={`error ${job.attempts}`} job={job} isError />}
    </>
  );
}

export function JobPage({ subject, query }: Route): JSX.Element {
  const job = useGet<Job>(1.5, jobPath(subject));
  return <>{!job.value && <h1>Job {subject}</h1>}<Loaded from={job}>{(value) => <JobInFull job={value} query={query} />}</Loaded></>;
}
