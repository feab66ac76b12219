import { get } from "./api";
import { chart, Point, Scale } from "./chart";
import { card, Child, html, meter, table, update } from "./dom";
import { compact, count, duration, sentence, size } from "./format";
import { Moment, Queue, State, Status } from "./types";
import { link, View } from "./view";

const periods: [string, string][] = [
  ["15m", "15 minutes"], ["1h", "Hour"], ["6h", "6 hours"], ["1d", "Day"], ["7d", "Week"], ["30d", "30 days"],
];

function tile(title: string, href: string, value: string, rest: Child, gauge?: Element): HTMLElement {
  return html("a", { class: "card tile", href }, html("span", {}, title), html("strong", {}, value), html("small", {}, rest), gauge ?? null);
}

function tiles(status: Status): HTMLElement[] {
  const { jobs } = status;
  return [
    tile("Cores in use", link("nodes"), count(status.cores_used), `of ${count(status.cores)}`, meter(status.cores_used, status.cores)),
    tile("Memory set aside", link("nodes"), size(status.memory_used), `of ${size(status.memory)}`, meter(status.memory_used, status.memory)),
    tile("Nodes up", link("nodes"), count(status.nodes_up), `of ${count(status.nodes)}`, meter(status.nodes_up, status.nodes)),
    tile("Running", link("jobs", { state: "running" }), count(jobs.running), `and ${count(jobs.suspended)} suspended`),
    tile("Queued", link("jobs", { state: "queued" }), count(jobs.queued), `and ${count(jobs.waiting)} waiting, ${count(jobs.held)} held`),
  ];
}

function charts(moments: Moment[], status: Status, width: number): HTMLElement[] {
  const draw = (title: string, scale: Scale, value: (at: Moment, before: Moment) => number | null) => {
    const points: Point[] = moments.map((at, i) => ({ time: at.time, value: i === 0 ? null : value(at, moments[i - 1]) }));
    return card(title, chart(title, points, scale, width));
  };
  return [
    draw("Cores in use", { text: compact, top: status.cores }, (at) => at.cores_used),
    draw("Jobs queued", { text: compact }, (at) => at.queued),
    draw("Jobs ended in a minute", { text: compact }, (at, before) =>
      // A rate over the first moments of an interval would be mostly noise.
      at.time - before.time < 5 ? null : (60 * Math.max(at.ended - before.ended, 0)) / (at.time - before.time),
    ),
    draw("Mean wait of the jobs that started", { text: duration }, (at, before) =>
      at.started > before.started ? (at.waited - before.waited) / (at.started - before.started) : null,
    ),
  ];
}

function queueTable(queues: Queue[]): HTMLElement {
  const shown: State[] = ["running", "queued", "waiting", "held"];
  return table(
    ["Queue", "Running#", "Queued#", "Waiting#", "Held#", "Longest job#", "Note"],
    queues.map((queue) => [
      html("a", { href: link("jobs", { queue: queue.name }) }, queue.name),
      ...shown.map((state) => count(queue.jobs[state])),
      queue.max_time === null ? "any" : duration(queue.max_time),
      [queue.default && "the default", !queue.enabled && "closed", !queue.started && "stopped"].filter(Boolean).join(", "),
    ]),
  );
}

export function overview(view: View): void {
  const period = view.query.get("period") ?? "1h";
  const problems = html("div", { class: "stack" });
  const summary = html("div", { class: "tiles" });
  const past = html("div", { class: "columns" });
  const queueList = html("div");
  view.root.append(problems, summary, html("div", { class: "toolbar" }, view.selector("Last", "period", periods, period)), past, card("Queues", queueList));

  view.every(3, async () => {
    const [status, moments, queues] = await Promise.all([
      get<Status>("/status"),
      get<Moment[]>("/activity", { period }),
      get<Queue[]>("/queues"),
    ]);
    const review = status.awaits_review && "the server was restored from a backup, and starts no job until an operator has run 'drover review'";
    update(problems, ...[status.refusal, review].map((text) => text && html("p", { class: "banner" }, sentence(text))));
    update(summary, ...tiles(status));
    update(past, ...charts(moments, status, Math.min(600, past.clientWidth)));
    update(queueList, queueTable(queues));
  });
}
