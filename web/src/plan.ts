import { get } from "./api";
import { card, hint, html, table, update } from "./dom";
import { count, counted, moment, now } from "./format";
import { Bar, drawGantt } from "./gantt";
import { jobLink } from "./job_parts";
import { ClusterNode, Reservation, PlannedRun } from "./types";
import { link, View } from "./view";

const horizons: [string, string][] = [["1", "Hour"], ["6", "6 hours"], ["24", "Day"], ["168", "Week"]];
const listedStarts = 15;

function until(end: number | null): string {
  return end === null ? "no end" : moment(end, false);
}

function describe(subject: PlannedRun | Reservation): string {
  const what = "cores" in subject ? (subject.id ? `Job ${subject.id}, ${subject.name}, of ${subject.user}` : "Another user's job") : `Reservation ${subject.name}`;
  return `${what}: ${moment(subject.start, false)} to ${until(subject.end)}`;
}

function nextStarts(planned: PlannedRun[]): HTMLElement {
  const rows = planned
    .filter((run) => !run.running)
    .slice(0, listedStarts)
    .map((run) => [
      moment(run.start, false),
      run.id && jobLink(run.id),
      run.name,
      run.user,
      count(Object.values(run.cores).reduce((sum, cores) => sum + cores, 0)),
    ]);
  return rows.length > 0 ? table(["Start", "Job", "Name", "User", "Cores#"], rows) : hint("None can be foreseen in this time.");
}

function reservationList(reservations: Reservation[]): HTMLElement {
  const rows = reservations.map((one) => [one.name, moment(one.start, false), until(one.end), counted(one.nodes.length, "node"), one.note]);
  return rows.length > 0 ? table(["Name", "From", "Until", "Holds", "Note"], rows) : hint("There are none.");
}

export function plan(view: View): void {
  const hours = view.query.get("hours") ?? "6";
  let bars: Bar[] = [];
  const under = (event: Event) => {
    const { offsetX: x, offsetY: y } = event as MouseEvent;
    return bars.filter((bar) => x >= bar.x && x < bar.x + bar.width && y >= bar.y && y < bar.y + bar.height).pop()?.subject;
  };
  const canvas = html("canvas", {
    role: "img",
    "aria-label": "The jobs and reservations on each node over time. The tables list those to come.",
    mousemove: (event) => {
      const subject = under(event);
      canvas.title = subject ? describe(subject) : "";
    },
    click: (event) => {
      const subject = under(event);
      if (subject && "cores" in subject && subject.id) {
        location.assign(link(`jobs/${subject.id}`));
      }
    },
  });
  const remark = hint("Working the plan out…");
  const [starts, booked] = [html("div"), html("div")];
  view.root.append(
    html("div", { class: "toolbar apart" }, view.selector("Next", "hours", horizons, hours), remark),
    html("section", { class: "card" }, html("div", { class: "gantt", tabindex: 0 }, canvas)),
    html("div", { class: "columns" }, card("Next starts", starts), card("Reservations", booked)),
  );

  const order = new Intl.Collator(undefined, { numeric: true });
  view.every(15, async () => {
    const [ahead, nodes, reservations] = await Promise.all([
      get<{ jobs: PlannedRun[]; cut_short: boolean }>("/plan", { horizon: `${hours}h` }),
      get<ClusterNode[]>("/nodes"),
      get<Reservation[]>("/reservations"),
    ]);
    nodes.sort((one, other) => order.compare(one.name, other.name));
    bars = drawGantt(canvas, { nodes, planned: ahead.jobs, reservations, from: now(), to: now() + 3600 * Number(hours) });
    remark.textContent =
      "If every job uses all its time. Each user has a colour: solid runs, and pale is to come. Reservations are hatched." +
      (ahead.cut_short ? ` Only the first ${count(ahead.jobs.length)} jobs are drawn.` : "");
    update(starts, nextStarts(ahead.jobs));
    update(booked, reservationList(reservations));
  });
}
