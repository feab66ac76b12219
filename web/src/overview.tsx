import type { JSX } from "preact";
import { Chart } from "./chart";
import { compact, count, duration, sentence, size } from "./format";
import { Badge, Card, type Children, type Column, Loaded, Meter, Selector, Table } from "./parts";
import { useGet } from "./poll";
import { link, type Route } from "./route";
import type { Moment, Queue, Server, Status } from "./types";

const periods: [string, string][] = [["15m", "15 minutes"], ["1h", "Hour"], ["6h", "6 hours"], ["1d", "Day"], ["7d", "Week"], ["30d", "30 days"]];

function problemsOf(status: Status, queues: Queue[]): string[] {
  const running = queues.filter((queue) => !queue.routes);
  const paused = running.filter((queue) => queue.max_running === 0);
  const isShutOut = (queue: Queue): boolean => {
    const causes = status.waiting.filter((one) => one.queue === queue.name);
    return causes.length > 0 && causes.every((one) => one.cause === "reserved_nodes");
  };
  const stoppages =
    paused.length === running.length
      ? ["no job can start, because scheduling is off or every queue is paused"]
      : paused.map((queue) => `the queue ${queue.name} is paused, so its jobs do not start`);
  return [
    ...(status.refusal ? [status.refusal] : []),
    ...(status.awaits_review ? ["the server was restored from a backup, and starts no job until an operator has run 'drover review'"] : stoppages),
    ...running.filter(isShutOut).map((queue) => `a reservation keeps every queued job of ${queue.name} from starting`),
  ];
}

function Tile({ title, href, value, rest, children }: { title: string; href: string; value: string; rest: string } & Children): JSX.Element {
  return <a class="card tile" href={href}><span>{title}</span><strong>{value}</strong><small>{rest}</small>{children}</a>;
}

function Tiles({ status }: { status: Status }): JSX.Element {
  const { jobs } = status;
  const part = (title: string, used: number, all: number, text: (value: number) => string): JSX.Element => (
    <Tile title={title} href={link("nodes")} value={text(used)} rest={`of ${text(all)}`}><Meter used={used} all={all} /></Tile>
  );
  return (
    <div class="tiles">
      {part("Cores in use", status.cores_used, status.cores, count)}
      {part("Memory set aside", status.memory_used, status.memory, size)}
      {part("Nodes up", status.nodes_up, status.nodes, count)}
      <Tile title="Running" href={link("jobs", { state: "running" })} value={count(jobs.running)} rest={`and ${count(jobs.suspended)} suspended`} />
      <Tile title="Queued" href={link("jobs", { state: "queued" })} value={count(jobs.queued)} rest={`and ${count(jobs.waiting)} waiting, ${count(jobs.held)} held`} />
    </div>
  );
}

function Charts({ moments, cores }: { moments: Moment[]; cores?: number }): JSX.Element {
  const times = moments.map((at) => at.time);
  const over = (value: (at: Moment, before: Moment) => number | null): (number | null)[] => moments.map((at, i) => (i === 0 ? null : value(at, moments[i - 1])));
  // A rate over the first moments of an interval would be mostly noise.
  const rate = (total: (at: Moment) => number): (number | null)[] =>
    over((at, before) => (60 * Math.max(total(at) - total(before), 0)) / Math.max(at.time - before.time, 10));
  const gauge = (title: string, mean: (at: Moment) => number, peak: (at: Moment) => number, top?: number): JSX.Element => (
    <Chart title={title} times={times} text={compact} top={top} series={[{ name: "mean", colour: "accent", values: over(mean) }, { name: "peak", colour: "faint", values: over(peak), isDashed: true }]} />
  );
  const results = [
    { name: "succeeded", colour: "good", values: rate((at) => at.ended - at.failed - at.cancelled) },
    { name: "failed", colour: "bad", values: rate((at) => at.failed) },
    { name: "cancelled", colour: "faint", values: rate((at) => at.cancelled), isDashed: true },
  ];
  const waits = over((at, before) => (at.started > before.started ? (at.waited - before.waited) / (at.started - before.started) : null));
  return (
    <div class="columns">
      {gauge("Cores in use", (at) => at.cores_mean, (at) => at.cores_peak, cores)}
      {gauge("Jobs queued", (at) => at.queued_mean, (at) => at.queued_peak)}
      <Chart title="Jobs ended in a minute" times={times} text={compact} series={results} />
      <Chart title="Wait of the jobs that started" times={times} text={duration} top={1} series={[{ name: "mean", colour: "accent", values: waits }]} />
    </div>
  );
}

function QueueTable({ queues, waiting }: { queues: Queue[]; waiting: Status["waiting"] }): JSX.Element {
  const inState = (title: string, kind: string): Column<Queue> => ({ title, kind, cell: (queue) => count(queue.jobs[title.toLowerCase()]) });
  const causes = (queue: Queue): string =>
    waiting.flatMap((one) => (one.queue === queue.name ? `${one.is_estimate ? "about " : ""}${count(one.jobs)} ${one.text}` : [])).join("; ");
  const note = (queue: Queue): string => [queue.default && "the default", !queue.enabled && "closed", queue.max_running === 0 && "paused"].filter(Boolean).join(", ");
  return (
    <Table
      name="The queues"
      rows={queues}
      keyOf={(queue) => queue.name}
      columns={[
        { title: "Queue", cell: (queue) => <a href={link("jobs", { queue: queue.name })}>{queue.name}</a> },
        inState("Running", "number"),
        inState("Queued", "number"),
        inState("Waiting", "number minor"),
        inState("Held", "number minor"),
        { title: "Longest job", kind: "number minor", cell: (queue) => (queue.max_time === null ? "any" : duration(queue.max_time)) },
        { title: "Note", kind: "wraps", cell: (queue) => [note(queue), causes(queue)].filter(Boolean).join("; ") },
      ]}
    />
  );
}

function ServerTable({ servers }: { servers: Server[] }): JSX.Element {
  return (
    <Table
      name="The servers"
      rows={servers}
      keyOf={(server) => server.name}
      columns={[
        { title: "Server", cell: (server) => server.name },
        { title: "State", cell: (server) => <><Badge state={server.state} />{server.percent_copied !== null && ` ${server.percent_copied}%`}</> },
        { title: "Commits behind", kind: "number", cell: (server) => server.commits_behind !== null && count(server.commits_behind) },
        { title: "Lag", kind: "number", cell: (server) => server.lag !== null && duration(server.lag) },
      ]}
    />
  );
}

export function OverviewPage({ query }: Route): JSX.Element {
  const period = query.get("period") ?? "1h";
  const status = useGet<Status>(3, "/status");
  const moments = useGet<Moment[]>(3, "/activity", { period });
  const queues = useGet<Queue[]>(3, "/queues");
  const servers = useGet<Server[]>(3, "/servers").value ?? [];
  const problems = status.value && queues.value ? problemsOf(status.value, queues.value) : [];
  return (
    <>
      <div class="stack">{problems.map((text) => <p key={text} class="banner">{sentence(text)}</p>)}</div>
      <Loaded from={status}>{(value) => <Tiles status={value} />}</Loaded>
      <div class="toolbar"><Selector label="Last" name="period" options={periods} chosen={period} /></div>
      <Loaded from={moments}>{(value) => <Charts moments={value} cores={status.value?.cores} />}</Loaded>
      <Card title="Queues"><Loaded from={queues}>{(value) => <QueueTable queues={value} waiting={status.value?.waiting ?? []} />}</Loaded></Card>
      {servers.length > 0 && <Card title="Servers"><ServerTable servers={servers} /></Card>}
    </>
  );
}
