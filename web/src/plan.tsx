import type { JSX } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { get } from "./api";
import { count, counted, moment, now, sortedByName } from "./format";
import { type Bar, drawGantt, type ReservedWindow, type Schedule } from "./gantt";
import { JobLink } from "./job_parts";
import { Card, Hint, Loaded, Pager, SearchBox, SearchForm, Selector, Table } from "./parts";
import { usePoll } from "./poll";
import { link, linkWith, type Route } from "./route";
import { useSession } from "./session";
import { useAppearance } from "./theme";
import type { ClusterNode, Plan, PlannedRun, Reservation } from "./types";

const horizons: [string, string][] = [["1", "Hour"], ["6", "6 hours"], ["24", "Day"], ["168", "Week"]];
const pageSize = 50;

async function loadSchedule(hours: string): Promise<Schedule> {
  const [plan, nodes, reservations] = await Promise.all([get<Plan>("/plan", { horizon: `${hours}h` }), get<ClusterNode[]>("/nodes"), get<Reservation[]>("/reservations")]);
  const to = now() + 3600 * Number(hours);
  // A reservation that begins later is listed all the same.
  const windowsOf = (one: Reservation): ReservedWindow[] => (one.start < to ? one.windows.filter(({ start }) => start < to).map((window) => ({ ...one, ...window })) : [one]);
  const windows = reservations.flatMap(windowsOf).sort((one, other) => one.start - other.start);
  return { nodes: sortedByName(nodes), planned: plan.jobs, isCutShort: plan.cut_short, windows, from: now(), to };
}

function until(end: number | null): string {
  return end === null ? "no end" : moment(end, false);
}

function describe(subject: PlannedRun | ReservedWindow): string {
  const what = "cores" in subject ? (subject.id ? `Job ${subject.id}, ${subject.name}, of ${subject.user}` : "Another user's job") : `Reservation ${subject.name}`;
  return `${what}: ${moment(subject.start, false)} to ${until(subject.end)}`;
}

function Gantt({ schedule, isWanted }: { schedule: Schedule; isWanted: (run: PlannedRun) => boolean }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const bars = useRef<Bar[]>([]);
  const appearance = useAppearance();
  useEffect(() => void (bars.current = canvas.current ? drawGantt(canvas.current, schedule, isWanted) : []), [schedule, isWanted, appearance]);
  const under = ({ offsetX: x, offsetY: y }: MouseEvent): Bar["subject"] | undefined =>
    bars.current.filter((bar) => x >= bar.x && x < bar.x + bar.width && y >= bar.y && y < bar.y + bar.height).pop()?.subject;
  const onMouseMove = (event: JSX.TargetedMouseEvent<HTMLCanvasElement>): void => {
    const subject = under(event);
    event.currentTarget.title = subject ? describe(subject) : "";
  };
  const onClick = (event: MouseEvent): void => {
    const subject = under(event);
    if (subject && "cores" in subject && subject.id) {
      location.assign(link("jobs", {}, subject.id));
    }
  };
  return (
    <div class="gantt" role="region" aria-label="The plan" tabIndex={0}>
      <canvas ref={canvas} role="img" aria-label="The jobs and reservations on each node over time. The tables list those to come." onMouseMove={onMouseMove} onClick={onClick} />
    </div>
  );
}

function Starts({ runs, from }: { runs: PlannedRun[]; from: string | null }): JSX.Element {
  const first = Number(from);
  return (
    <Card title={`Starts: ${count(runs.length)}`}>
      <Table
        name="The starts"
        rows={runs.slice(first, first + pageSize)}
        keyOf={(_run, index) => index}
        ifEmpty="None can be foreseen in this time."
        columns={[
          { title: "Start", cell: (run) => (run.running ? "running" : moment(run.start, false)) },
          { title: "Job", cell: (run) => run.id && <JobLink id={run.id} /> },
          { title: "Name", kind: "name", cell: (run) => run.name },
          { title: "User", kind: "minor", cell: (run) => run.user },
          { title: "Cores", kind: "number", cell: (run) => count(Object.values(run.cores).reduce((sum, cores) => sum + cores, 0)) },
        ]}
      />
      <Pager from={from} next={first + pageSize < runs.length ? first + pageSize : null} first="First" onward="Later" />
    </Card>
  );
}

function Windows({ windows }: { windows: ReservedWindow[] }): JSX.Element {
  return (
    <Card title="Reservations">
      <Table
        name="The reservations"
        rows={windows}
        keyOf={(one) => `${one.name} ${one.start}`}
        ifEmpty="There are none."
        columns={[
          { title: "Name", kind: "name", cell: (one) => one.name },
          { title: "From", kind: "wraps", cell: (one) => moment(one.start, false) },
          { title: "Until", kind: "wraps", cell: (one) => until(one.end) },
          { title: "Holds", kind: "minor", cell: (one) => counted(one.nodes.length, "node") },
          { title: "Note", kind: "wraps", cell: (one) => one.note },
        ]}
      />
    </Card>
  );
}

export function PlanPage({ query }: Route): JSX.Element {
  const { caller } = useSession();
  const hours = query.get("hours") ?? "6";
  const match = query.get("match") ?? "";
  const user = query.get("user");
  const schedule = usePoll(hours, 15, () => loadSchedule(hours));
  const isWanted = useMemo(() => {
    const fits = (run: PlannedRun): boolean => run.id?.replace(/\[.*/, "") === match.replace("#", "") || [run.name, run.user].some((text) => text?.toLowerCase().includes(match.toLowerCase()));
    return (run: PlannedRun): boolean => (!user || run.user === user) && (!match || fits(run));
  }, [match, user]);
  return (
    <>
      <SearchForm onSearch={(given) => location.assign(linkWith({ ...given, from: null }))}>
        <Selector label="Next" name="hours" options={horizons} chosen={hours} />
        <SearchBox label="Id, name or user" name="match" size={16} given={match} />
        <button>Search</button>
        <a href={linkWith({ user: user ? null : caller.user, from: null })}>{user ? "Everyone's" : "Mine"}</a>
      </SearchForm>
      <Loaded from={schedule}>
        {(value) => (
          <>
            <Card>
              <Gantt schedule={value} isWanted={isWanted} />
              <Hint>
                If every job uses all its time. Each user has a colour: solid runs, and pale is to come. Reservations are hatched.
                {value.isCutShort && ` Only the first ${count(value.planned.length)} jobs are drawn; a later job's own page estimates its start.`}
              </Hint>
            </Card>
            <div class="columns">
              <Starts runs={value.planned.filter((run) => isWanted(run) && (!run.running || match !== ""))} from={query.get("from")} />
              <Windows windows={value.windows} />
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}
